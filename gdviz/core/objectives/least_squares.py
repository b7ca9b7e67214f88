"""The loss J(θ) = (1/2m) Σ(ŷ − y)² of a linear model, and its gradient."""

import numpy as np

from gdviz.core.objectives.objective import Objective, solve_least_squares
from gdviz.core.types import Array


class LeastSquaresObjective(Objective):
    """‖Aθ − z‖² / (2 · `row_count`), for A of shape (k, n) and z of shape (k,).

    `row_count` is the number of data rows, which exceeds k after row compression.
    """

    __slots__ = ("A", "row_count", "z")

    def __init__(self, A: Array, z: Array, row_count: float) -> None:
        self.A, self.z, self.row_count = A, z, float(row_count)

    @property
    def gradient_cost(self) -> int:
        return 2 * self.A.size

    def compute_residuals(self, params: Array) -> Array:
        """Return Aθ − z, of shape (..., k)."""
        residuals: Array = params.dot(self.A.T) - self.z
        return residuals

    def compute_value(self, params: Array) -> Array:
        loss: Array = np.square(self.compute_residuals(params)).sum(axis=-1) / (2 * self.row_count)
        return loss

    def compute_gradient(self, params: Array) -> Array:
        gradient: Array = self.compute_residuals(params).dot(self.A) / self.row_count
        return gradient

    def with_rows(self, X: Array, y: Array) -> LeastSquaresObjective:
        return LeastSquaresObjective(X, y, len(y))

    def compute_hessian_factor(self, params: Array) -> tuple[Array, Array]:
        """Return B and r such that the Hessian is BᵀB and the gradient at `params` is Bᵀr."""
        return self.compute_constant_hessian_factor(), self.compute_residuals(
            params
        ) / self.row_count**0.5

    def compute_newton_step(self, params: Array) -> Array:
        return solve_least_squares(self.A, -self.compute_residuals(params))

    def compute_excess_loss(self, param_error: Array) -> Array:
        """Return J(θ) − J(θ*) without cancellation, given `param_error` = θ − θ*."""
        output_error = param_error.reshape(-1, param_error.shape[-1]) @ self.A.T
        excess_loss: Array = np.einsum("ij,ij->i", output_error, output_error) / (
            2 * self.row_count
        )
        return excess_loss.reshape(param_error.shape[:-1])

    def compute_constant_hessian_factor(self) -> Array:
        """Return B such that BᵀB is the Hessian, which does not depend on θ."""
        factor: Array = self.A / self.row_count**0.5
        return factor
