"""The factor by which an optimizer multiplies the error along each Hessian eigenvector."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdviz.core.optim.optimizers import Optimizer
from gdviz.core.optim.stability import compute_characteristic_roots
from gdviz.core.types import Array

_BISECTION_STEPS = 50


@dataclass(frozen=True)
class ConvergenceFactors:
    """The spectral radii of the error recurrence of `optimizer`, which has a `stability_bound`."""

    optimizer: Optimizer
    max_eigenvalue: float
    min_eigenvalue: float

    @property
    def max_stable_rate(self) -> float:
        """The learning rate at which the factor of `max_eigenvalue` reaches 1."""
        return (self.optimizer.stability_bound or 0) / self.max_eigenvalue

    def compute_factors(self, rates: Array | float, eigenvalue: float) -> Array:
        """Return the spectral radius at each of `rates`: |1 − αλ| for gradient descent."""
        return np.abs(
            compute_characteristic_roots(self.optimizer, np.asarray(rates) * eigenvalue)[0]
        )

    @cached_property
    def optimal_rates(self) -> tuple[float, float]:
        """The smallest and largest rate that minimize the largest factor.

        They differ only for heavy-ball momentum β, whose underdamped factors all equal √β.
        """

        def compute_flat_factor(rate: float) -> float:
            return float(self.compute_factors(rate, self.min_eigenvalue))

        def is_above_optimum(rate: float) -> bool:
            factor, next_factor = self.compute_factors(
                np.array([rate, rate * (1 + 1e-9)]), self.max_eigenvalue
            )
            return bool(
                next_factor > factor + 1e-13 and factor >= compute_flat_factor(rate) - 1e-15
            )

        high = _bisect_boundary(is_above_optimum, self.max_stable_rate)
        min_factor = compute_flat_factor(high)
        if compute_flat_factor(0.99 * high) - min_factor >= 1e-9 * (1 - min_factor):
            return high, high
        low = _bisect_boundary(lambda rate: compute_flat_factor(rate) <= min_factor + 1e-12, high)
        return low, high


def _bisect_boundary(is_above: Callable[[float], bool], high: float) -> float:
    """Return the value in [0, `high`] at which the monotone predicate `is_above` becomes true."""
    low = 0.0
    for _ in range(_BISECTION_STEPS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_above(middle) else (middle, high)
    return low
