"""The mean loss of a linear model, evaluated on the uncompressed rows."""

import numpy as np

from gdviz.core.objectives.blocks import BLOCK_CELLS, FusedObjective, iter_blocks, sum_over_blocks
from gdviz.core.objectives.cholesky import HIGH_COLLINEARITY, try_cholesky
from gdviz.core.objectives.losses import Loss
from gdviz.core.objectives.objective import Objective, compute_column_scales, solve_least_squares
from gdviz.core.objectives.row_compression import compress_rows
from gdviz.core.types import Array


def create_empirical_risk(X: Array, y: Array, loss: Loss) -> EmpiricalRisk:
    """Return the mean `loss` of Xθ against `y`, evaluated in blocks if there are many rows."""
    return EmpiricalRisk(X, y, loss) if len(y) <= BLOCK_CELLS else _BlockedEmpiricalRisk(X, y, loss)


class EmpiricalRisk(Objective):
    """The mean loss of the outputs z = Xθ. X has shape (m, n), and y has shape (m,)."""

    __slots__ = ("X", "loss", "y")

    def __init__(self, X: Array, y: Array, loss: Loss) -> None:
        self.X, self.y, self.loss = X, y, loss

    @property
    def gradient_cost(self) -> int:
        return 2 * self.X.size + 30 * len(self.y)

    def compute_value(self, params: Array) -> Array:
        param_stack = params.reshape(-1, params.shape[-1])
        total = np.zeros(len(param_stack))
        for stack_slice, rows in iter_blocks(len(param_stack), len(self.y)):
            total[stack_slice] += self.loss.compute_loss(
                param_stack[stack_slice] @ self.X[rows].T, self.y[rows]
            ).sum(axis=-1)
        return total.reshape(params.shape[:-1]) / len(self.y)

    def compute_gradient(self, params: Array) -> Array:
        if params.ndim == 1:
            gradient: Array = self.loss.compute_gradient(self.X.dot(params), self.y).dot(
                self.X
            ) / len(self.y)
            return gradient
        param_stack = params.reshape(-1, params.shape[-1])
        total = np.zeros_like(param_stack)
        for stack_slice, rows in iter_blocks(len(param_stack), len(self.y)):
            X = self.X[rows]
            total[stack_slice] += (
                self.loss.compute_gradient(param_stack[stack_slice] @ X.T, self.y[rows]) @ X
            )
        return total.reshape(params.shape) / len(self.y)

    def with_rows(self, X: Array, y: Array) -> EmpiricalRisk:
        return EmpiricalRisk(X, y, self.loss)

    def compute_change(self, params: Array, baseline: Array) -> Array:
        """Return J(`params`) − J(`baseline`), by row so that outliers cancel no digits."""
        steps = params.reshape(-1, params.shape[-1]) - baseline
        total, baseline_outputs, loss = np.zeros(len(steps)), self.X @ baseline, self.loss
        for stack_slice, rows in iter_blocks(len(steps), len(self.y)):
            old_outputs = baseline_outputs[rows]
            y = self.y[rows]
            step = steps[stack_slice] @ self.X[rows].T
            new_outputs, old_gradient = old_outputs + step, loss.compute_gradient(old_outputs, y)
            # A convex loss with equal slopes at two outputs is linear between them.
            difference = loss.compute_loss(new_outputs, y) - loss.compute_loss(old_outputs, y)
            total[stack_slice] += np.where(
                loss.compute_gradient(new_outputs, y) == old_gradient,
                old_gradient * step,
                difference,
            ).sum(-1)
        return total.reshape(params.shape[:-1]) / len(self.y)

    def compute_hessian_factor(self, params: Array) -> tuple[Array, Array]:
        """Return B and r such that, at `params`, the Hessian is BᵀB and the gradient is Bᵀr."""

        def build_weighted_block(rows: slice) -> tuple[Array, Array]:
            X, y = self.X[rows], self.y[rows]
            return X * np.sqrt(self.loss.compute_hessian(X @ params, y))[:, None], np.zeros(len(y))

        def compute_gram_matrix(rows: slice) -> Array:
            X, _ = build_weighted_block(rows)
            return np.asarray(X.T @ X)

        if not np.isfinite(params).all():
            return np.full((1, len(params)), np.nan), np.full(1, np.nan)
        cholesky = try_cholesky(
            sum_over_blocks(compute_gram_matrix, *self.X.shape) / len(self.y), HIGH_COLLINEARITY
        )
        B = (
            cholesky.R
            if cholesky
            else compress_rows(build_weighted_block, len(self.y)).compute_constant_hessian_factor()
        )
        scales = compute_column_scales(B)
        return B, solve_least_squares((B / scales).T, self.compute_gradient(params) / scales)


class _BlockedEmpiricalRisk(FusedObjective, EmpiricalRisk):
    def compute_block_sums(self, params: Array, rows: slice) -> Array:
        """Return [loss, *gradient] summed over `rows`."""
        X, y = self.X[rows], self.y[rows]
        output_gradients = self.loss.compute_gradient(z := X @ params, y)
        return np.append(self.loss.compute_total_loss(z, y, output_gradients), output_gradients @ X)
