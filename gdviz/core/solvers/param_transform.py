"""The map between the optimizer's coordinates θ and a formula's original parameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import override

import numpy as np

from gdviz.core.expressions.centering import CenteredModel
from gdviz.core.expressions.formula import Formula
from gdviz.core.models.transform import ParamTransform
from gdviz.core.objectives.formula import FormulaModelObjective, apply_transform
from gdviz.core.objectives.losses import HalfSquaredError, Loss
from gdviz.core.types import Array, Mask

_REDUNDANCY_TOLERANCE = 1e-11  # of a normalized Jacobian column's distance from the earlier ones


@dataclass(frozen=True, eq=False)
class FormulaTransform(ParamTransform):
    """A linear map from θ to the parameters of `model.formula`, followed by uncentering.

    `matrix` has shape (n, n), or (n,) if it is diagonal.
    """

    model: CenteredModel
    matrix: Array

    @classmethod
    def from_scales(cls, formula: Formula, scales: Array) -> FormulaTransform:
        """Return the diagonal transform that multiplies θ by `scales`."""
        return cls(CenteredModel(formula, {}), scales)

    @property
    def is_decorrelated(self) -> bool:
        """Whether `matrix` is a full whitening matrix, and not a diagonal of scales."""
        return self.matrix.ndim == 2

    @property
    def scales(self) -> Array:
        """The change in each parameter per unit of its own component of θ."""
        return np.diag(self.matrix) if self.is_decorrelated else self.matrix

    @override
    def to_canonical(self, params: Array) -> Array:
        """Convert θ, of shape (..., n), to the formula's original parameters."""
        with np.errstate(all="ignore"):
            return self.model.to_original(apply_transform(params, self.matrix.T))

    @override
    def from_canonical(self, canonical_params: Array) -> Array:
        """Convert original parameters, of shape (..., n), to θ."""
        with np.errstate(all="ignore"):
            centered = self.model.from_original(canonical_params)
            return centered @ self._inverse.T if self.is_decorrelated else centered / self.matrix

    def create_objective(
        self, x: Array, y: Array, loss: Loss, y_scale: float
    ) -> FormulaModelObjective:
        """Return the mean `loss` on (`x`, `y`) as a function of θ."""
        return FormulaModelObjective(self.model.formula, x, y, loss, y_scale, self.matrix)

    @cached_property
    def _inverse(self) -> Array:
        inverse: Array = np.linalg.inv(self.matrix / self.scales[:, None]) / self.scales
        return inverse


def get_max_condition_number(formula: Formula, loss: Loss) -> float:
    """Return the largest condition number at which a default run converges within its epochs.

    A non-smooth objective needs a decaying learning rate, which stalls if it is ill-conditioned.
    """
    return 150 if loss.curvature_bound and not formula.is_nonsmooth else 4


def standardize_parameters(
    formula: Formula, loss: Loss, original_params: Array, x: Array, scales: Array
) -> FormulaTransform:
    """Return a transform that makes the Jacobian at `original_params` well conditioned.

    It is the diagonal `scales` if that suffices. Otherwise it centers the model and whitens.
    """
    diagonal = FormulaTransform.from_scales(formula, scales)
    jacobian = compute_jacobian(formula, original_params, x)
    condition_number = _compute_condition_number(jacobian)
    if not condition_number > get_max_condition_number(formula, loss):
        return diagonal
    # Each parameter is centered on the x values that it affects most.
    weights = np.square(jacobian / np.abs(jacobian).max(axis=0))
    centers = np.nan_to_num(x @ weights / weights.sum(axis=0), nan=x.mean())
    centers_by_name = dict(zip(formula.param_names, centers.tolist(), strict=True))
    model = diagonal.model
    # Normalizing introduces poles, so it must be clearly better.
    for normalize, min_improvement in (False, 1), (True, 10):
        centered = CenteredModel(formula, centers_by_name, normalize=normalize)
        centered_params = centered.from_original(original_params)
        centered_jacobian = compute_jacobian(centered.formula, centered_params, x)
        centered_condition = _compute_condition_number(centered_jacobian)
        is_valid = np.isfinite(centered_params).all() and centered_jacobian.any(axis=0).all()
        if is_valid and centered_condition * min_improvement < condition_number:
            model, jacobian, condition_number = centered, centered_jacobian, centered_condition
    return whiten_parameters(model, jacobian)


def whiten_parameters(model: CenteredModel, jacobian: Array) -> FormulaTransform:
    """Return coordinates in which the columns of `jacobian` are uncorrelated, with RMS 1.

    The transform is triangular, so each component of θ still belongs to one parameter. The linear
    parameters come first, and compensate for changes in the others.
    """
    linear_indices = model.formula.linear_indices
    order = linear_indices + [
        index for index in range(jacobian.shape[1]) if index not in linear_indices
    ]
    factor, norms, _ = _factorize_jacobian(jacobian[:, order])
    matrix = np.empty_like(factor)
    matrix[np.ix_(order, order)] = np.linalg.inv(factor) / norms[:, None]
    return FormulaTransform(model, matrix)


def compute_jacobian(formula: Formula, params: Array, x: Array) -> Array:
    """Return ∂ŷ/∂parameters, of shape (len(x), n), with 0 in place of non-finite entries."""
    jacobian = FormulaModelObjective(
        formula, x, x, HalfSquaredError(), 1.0
    ).compute_outputs_and_jacobian(params, x)[1]
    return np.where(np.isfinite(jacobian), jacobian, 0).T


def _compute_condition_number(jacobian: Array) -> float:
    """Return the condition number of JᵀJ with normalized columns, ignoring redundant ones."""
    factor, _, is_independent = _factorize_jacobian(jacobian)
    if not is_independent.any():
        return 1.0
    return float(np.linalg.cond(factor[np.ix_(is_independent, is_independent)])) ** 2


def _factorize_jacobian(jacobian: Array) -> tuple[Array, Array, Mask]:
    """Return R from the QR factorization of the normalized columns, their RMS, and a mask.

    The mask is False for a column that depends on earlier ones. Its diagonal entry in R is 1.
    """
    row_count, param_count = jacobian.shape
    norms = np.hypot.reduce(jacobian, axis=0, initial=0) / np.sqrt(row_count)
    norms = np.where(norms > 1e-300, norms, 1.0)
    columns = jacobian / norms / np.sqrt(row_count)
    factor, basis = np.eye(param_count), np.zeros_like(columns)
    for index, column in enumerate(columns.T):
        residual = column - basis @ (column @ basis)
        residual -= basis @ (residual @ basis)  # reorthogonalize, for nearly parallel columns
        factor[:index, index] = (column @ basis)[:index]
        if (distance := np.linalg.norm(residual)) > _REDUNDANCY_TOLERANCE:
            factor[index, index], basis[:, index] = distance, residual / distance
    return factor, norms, np.asarray(basis.any(axis=0))
