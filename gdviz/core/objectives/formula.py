"""Objectives defined by a formula. They may be non-convex, and undefined at some parameters."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gdviz.core.expressions.formula import Formula
from gdviz.core.objectives.blocks import FusedObjective, iter_blocks
from gdviz.core.objectives.losses import Loss
from gdviz.core.objectives.objective import Objective
from gdviz.core.types import BLOCK_ROWS, Array


class FormulaObjective(Objective):
    """An objective whose value is NaN outside its domain. Callers suppress NumPy's warnings."""

    def compute_hessian(self, params: Array) -> Array:
        """Return the exact Hessian, of shape (..., n, n)."""
        raise NotImplementedError

    def compute_gradient_and_curvature(self, params: Array) -> tuple[Array, Array]:
        """Return the gradient, and the Hessian or the approximation to it that solvers use."""
        return self.compute_gradient(params), self.compute_hessian(params)

    def compute_param_scales(self, params: Array) -> Array:
        """Return the change in each parameter that has a significant effect, shaped as `params`."""
        raise NotImplementedError

    def compute_newton_step(self, params: Array) -> Array:
        """Return −H⁺g, which leads to a stationary point, even a saddle point or a maximum."""
        hessian, gradient = self.compute_hessian(params), self.compute_gradient(params)
        is_finite = np.isfinite(hessian).all(axis=(-2, -1), keepdims=True)
        hessian = np.where(is_finite, hessian, 0)
        scales = np.sqrt(np.abs(hessian).max(axis=-1))  # makes the step independent of units
        scales[scales == 0] = 1
        scaled_hessian = hessian / scales[..., None] / scales[..., None, :]
        inverse = np.linalg.pinv(scaled_hessian, 1e-14, hermitian=True)
        step = inverse @ (gradient / scales)[..., None]
        return np.asarray(np.where(is_finite, -step, np.nan)[..., 0] / scales)


class FunctionObjective(FormulaObjective):
    """A formula that is minimized directly, with no data. `param_scale` applies to every axis."""

    def __init__(self, formula: Formula, param_scale: float = 1.0) -> None:
        self.formula, self._param_scale = formula, param_scale

    @property
    def gradient_cost(self) -> int:
        return 1_000 * len(self.formula.compute_value_and_gradient)

    def compute_value(self, params: Array) -> Array:
        return _stack_outputs(self.formula.compute_value(*params.T), params)[..., 0]

    def compute_gradient(self, params: Array) -> Array:
        value_and_gradient = _stack_outputs(
            self.formula.compute_value_and_gradient(*params.T), params
        )
        if np.isnan(value_and_gradient).any():
            value_and_gradient = _fill_undefined_derivatives(
                value_and_gradient, value_and_gradient[..., :1]
            )
        return value_and_gradient[..., 1:]

    def compute_hessian(self, params: Array) -> Array:
        return _stack_outputs(self.formula.compute_hessian(*params.T), params).reshape(
            *params.shape, -1
        )

    def compute_param_scales(self, params: Array) -> Array:
        """Return the constant `param_scale` in the shape of `params`."""
        return np.full_like(params, self._param_scale)


class FormulaModelObjective(FormulaObjective):
    """The mean loss of a formula ŷ = f(x), whose parameters are `transform` applied to θ.

    `y_scale` is the change in ŷ that counts as large.
    """

    def __init__(
        self,
        formula: Formula,
        x: Array,
        y: Array,
        loss: Loss,
        y_scale: float,
        transform: Array | None = None,
    ) -> None:
        self.formula, self.x, self.y, self.loss, self.y_scale = formula, x, y, loss, y_scale
        self._transform = np.ones(len(formula.param_names)) if transform is None else transform

    @property
    def gradient_cost(self) -> int:
        return len(self.formula.compute_value_and_gradient) * (1_500 + 10 * len(self.y))

    def with_rows(self, X: Array, y: Array) -> FormulaModelObjective:
        return FormulaModelObjective(
            self.formula, X[:, 0], y, self.loss, self.y_scale, self._transform
        )

    def compute_outputs(self, params: Array, x: Array) -> Array:
        """Return the predictions, of shape (..., m), for `x` of shape (m,)."""
        outputs: Array = self.formula.compute_value(*self._to_formula_params(params), x)[0]
        return outputs

    def compute_outputs_and_jacobian(self, params: Array, x: Array) -> tuple[Array, Array]:
        """Return the predictions, of shape (..., m), and the Jacobian, of shape (..., n, m).

        The derivatives are with respect to the formula's parameters, and not to θ.
        """
        z, *derivatives = self.formula.compute_value_and_gradient(
            *self._to_formula_params(params), x
        )
        jacobian = np.empty((*params.shape, len(x)))
        for index, derivative in enumerate(derivatives):
            jacobian[..., index, :] = derivative
        if np.isnan(jacobian).any():
            jacobian = _fill_undefined_derivatives(jacobian, z[..., None, :])
        return z, jacobian

    def compute_value(self, params: Array) -> Array:
        param_stack = params.reshape(-1, params.shape[-1])
        total = np.zeros(len(param_stack))
        for stack_slice, x, y in self._iter_blocks(len(param_stack)):
            total[stack_slice] += self.loss.compute_loss(
                self.compute_outputs(param_stack[stack_slice], x), y
            ).sum(axis=-1)
        return total.reshape(params.shape[:-1]) / len(self.y)

    def compute_gradient(self, params: Array) -> Array:
        if params.ndim == 1 and len(self.y) <= BLOCK_ROWS:
            z, jacobian = self.compute_outputs_and_jacobian(params, self.x)
            total = jacobian.dot(self.loss.compute_gradient(z, self.y))
            return apply_transform(total, self._transform / len(self.y))
        return self._compute_derivatives(params, order=1)[0]

    def compute_gradient_and_curvature(self, params: Array) -> tuple[Array, Array]:
        """Return the gradient and the Gauss-Newton matrix, which is positive semidefinite."""
        return self._compute_derivatives(params, order=2)

    def compute_hessian(self, params: Array) -> Array:
        return self._compute_derivatives(params, order=3)[1]

    def compute_param_scales(self, params: Array) -> Array:
        """Return the change in each component of θ that moves the curve by `y_scale`, as an RMS."""
        jacobian = self.compute_outputs_and_jacobian(params, self.x[:: 1 + len(self.x) // 200])[1]
        scales: Array = self.y_scale / np.sqrt(
            np.square(self._transform_rows(jacobian)).mean(axis=-1)
        )
        return scales

    def _transform_rows(self, derivatives: Array) -> Array:
        """Convert derivatives by the parameters, of shape (..., n, m), to derivatives by θ."""
        if self._transform.ndim == 2:
            return np.asarray(self._transform.T @ derivatives)
        return np.asarray(derivatives * self._transform[:, None])

    def _compute_derivatives(self, params: Array, order: int) -> tuple[Array, Array]:
        """Return the gradient and, by `order`: 1, zeros; 2, Gauss-Newton; 3, the Hessian."""
        param_stack = params.reshape(-1, n := params.shape[-1])
        gradient, hessian = np.zeros_like(param_stack), np.zeros((len(param_stack), n, n))
        for stack_slice, x, y in self._iter_blocks(len(param_stack)):
            z, jacobian = self.compute_outputs_and_jacobian(param_stack[stack_slice], x)
            output_gradients = self.loss.compute_gradient(z, y)
            gradient[stack_slice] += (jacobian @ output_gradients[..., None])[..., 0]
            if order > 1:
                weights = (
                    self.loss.compute_hessian(z, y)
                    if self.loss.curvature_bound
                    else np.ones_like(z)
                )
                jacobian = self._transform_rows(jacobian)  # before squaring, which loses precision
                hessian[stack_slice] += (jacobian * weights[:, None]) @ jacobian.swapaxes(1, 2)
            if order > 2:
                second_derivatives = self.formula.compute_hessian(
                    *self._to_formula_params(param_stack[stack_slice]), x
                )
                sums = [
                    _fill_undefined_derivatives(output_gradients * derivative, z).sum(axis=-1)
                    for derivative in second_derivatives
                ]
                second_order = self._transform_rows(np.stack(sums, axis=-1).reshape(-1, n, n))
                hessian[stack_slice] += apply_transform(second_order, self._transform)
        gradient = apply_transform(gradient, self._transform / len(self.y))
        hessian *= 1 / len(self.y)
        return gradient.reshape(params.shape), hessian.reshape(*params.shape, n)

    def _to_formula_params(self, params: Array) -> Array:
        """Return the formula's parameters on the first axis, shaped to broadcast against x."""
        formula_params = apply_transform(params, self._transform.T)
        return (
            formula_params
            if formula_params.ndim == 1
            else np.moveaxis(formula_params, -1, 0)[..., None]
        )

    def _iter_blocks(self, stack_size: int) -> Iterator[tuple[slice, Array, Array]]:
        """Yield (parameter stack slice, x, y) for cache-sized blocks of the stack and rows."""
        for stack_slice, rows in iter_blocks(stack_size, len(self.y)):
            yield stack_slice, self.x[rows], self.y[rows]


class BlockedFormulaModelObjective(FusedObjective, FormulaModelObjective):
    """A `FormulaModelObjective` with a fused value and gradient, for large data sets."""

    def compute_block_sums(self, params: Array, rows: slice) -> Array:
        """Return [loss, *gradient] summed over `rows`."""
        (z, jacobian), y = self.compute_outputs_and_jacobian(params, self.x[rows]), self.y[rows]
        output_gradients = self.loss.compute_gradient(z, y)
        gradient = apply_transform(jacobian @ output_gradients, self._transform)
        return np.append(self.loss.compute_total_loss(z, y, output_gradients), gradient)


def apply_transform(vectors: Array, transform: Array) -> Array:
    """Return `vectors @ transform`, where a 1-D `transform` stands for a diagonal matrix."""
    return vectors @ transform if transform.ndim == 2 else vectors * transform


def _stack_outputs(outputs: Sequence[Any], params: Array) -> Array:
    """Broadcast and stack on the last axis the `outputs` of an expression of `params.T`."""
    if params.ndim == 1:
        return np.array(outputs)
    stacked = np.empty((len(outputs), *params.T.shape[1:]))
    for index, output in enumerate(outputs):
        stacked[index] = output
    return stacked.T


def _fill_undefined_derivatives(derivatives: Array, values: Array) -> Array:
    """Replace a NaN derivative, as at a cone's apex, by 0, where `values` is finite."""
    return np.where(np.isfinite(values), np.where(np.isnan(derivatives), 0, derivatives), np.nan)
