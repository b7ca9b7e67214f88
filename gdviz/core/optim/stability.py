"""Linear stability analysis of a constant full-batch learning rate on a quadratic.

Along each Hessian eigenvector the error follows the optimizer's linear recurrence, whose solution
is a combination of the powers of its two characteristic roots.
"""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdviz.core.objectives.quadratic_model import QuadraticModel
from gdviz.core.optim.optimizers import Optimizer
from gdviz.core.types import Array, Mask

type ConvergenceRegime = Literal["slow", "good", "overshooting", "diverging"]
type Roots = NDArray[np.complex128]

SHORT_RUN_EPOCHS = 1_000  # a run that converges within this is never classified as slow
MAX_AUTO_EPOCHS = 40_000  # a run that needs more is always classified as slow
_LOW_NORMALIZED_RATE = 0.25  # of rate × λmax × gain; a rate below this could be much larger


class RateInterval(NamedTuple):
    """The rates of one regime, from the previous interval's upper bound to this one's."""

    regime: ConvergenceRegime
    max_rate: float


class StabilityAnalysis:
    """Predicts the convergence of `optimizer` on `quadratic_model` from `start`."""

    def __init__(self, quadratic_model: QuadraticModel, optimizer: Optimizer, start: Array) -> None:
        self.quadratic_model, self._optimizer = quadratic_model, optimizer
        self.max_stable_rate = (optimizer.stability_bound or 0) / quadratic_model.max_eigenvalue
        self._initial_errors = quadratic_model.eigenvectors @ (start - quadratic_model.optimum)

    @cached_property
    def momentum_gain(self) -> float:
        """The factor by which momentum multiplies the step under a constant gradient."""
        return max(1.0, float(1 - np.abs(self._compute_roots(np.array([1e-8]))[0][0])) / 1e-8)

    def estimate_epochs(self, rates: Array) -> Array:
        """Estimate the epochs to convergence for each rate. Infinity means never."""
        epoch_counts: Array = self._estimate_axis_epochs(rates).max(axis=1)
        return epoch_counts

    def predict_convergence_epoch(self, rate: float) -> float | None:
        """Refine `estimate_epochs` for one rate, from the exact errors.

        Return None if the run ends in oscillations, since any of them may meet the tolerance.
        """
        axis_epochs = self._estimate_axis_epochs(np.array([rate]))[0]
        estimate = float(axis_epochs.max())
        if not 0 < estimate < np.inf:
            return estimate
        if self._has_complex_roots(rate * self.quadratic_model.eigenvalues)[
            axis_epochs > 0.6 * estimate
        ].any():
            return None
        epochs = np.ceil(estimate * np.linspace(0.5, 1.6, 221))
        has_converged = (
            self.quadratic_model.compute_scaled_error(
                self._compute_errors(rate, epochs[:, None]) @ self.quadratic_model.eigenvectors
            )
            <= 1
        )
        return float(epochs[has_converged][0]) if has_converged.any() else estimate

    def predict_gap(self, rate: float, epochs: int) -> float:
        """Return the optimality gap after `epochs` epochs at `rate`."""
        errors = self._compute_errors(rate, np.array(epochs, dtype=float))
        return float(self.quadratic_model.eigenvalues @ np.square(errors)) / 2

    def is_underdamped(self, rates: Array) -> Mask:
        """Return, for each rate, whether it oscillates even along the smallest curvature."""
        return self._has_complex_roots(rates * self.quadratic_model.min_eigenvalue)

    @cached_property
    def rate_intervals(self) -> tuple[RateInterval, ...]:
        """The regimes in order of increasing rate, which the slider and the diagnosis share."""
        boundaries = [
            self.max_stable_rate / 2,
            min(self.quadratic_model.optimal_rate, self.max_stable_rate),
            self.max_stable_rate,
        ]
        upper_bounds = np.unique(
            [*(self.max_stable_rate * np.geomspace(1e-6, 1, 400)[:-1]), *boundaries]
        )
        regimes = self._classify_rates(
            np.sqrt(upper_bounds * np.append(upper_bounds[0], upper_bounds[:-1]))
        )
        is_last = np.append(regimes[1:] != regimes[:-1], True)
        intervals = map(
            RateInterval, regimes[is_last].tolist(), upper_bounds[is_last].tolist(), strict=True
        )
        return (*intervals, RateInterval("diverging", np.inf))

    def classify_rate(self, rate: float) -> ConvergenceRegime:
        """Return the regime of the interval that contains `rate`."""
        return next(
            interval.regime
            for interval in self.rate_intervals
            if rate <= interval.max_rate * (1 + 1e-12)
        )

    def _classify_rates(self, rates: Array) -> NDArray[np.str_]:
        """Label each of the stable `rates` "overshooting", "slow" or "good", never "diverging"."""
        epoch_counts, quadratic_model = self.estimate_epochs(rates), self.quadratic_model
        is_low = rates * quadratic_model.max_eigenvalue * self.momentum_gain < _LOW_NORMALIZED_RATE
        is_slow = epoch_counts > np.where(is_low, SHORT_RUN_EPOCHS, MAX_AUTO_EPOCHS)
        steep_contraction, flat_contraction = (
            np.abs(self._compute_roots(rates * curvature)[0])
            for curvature in (quadratic_model.max_eigenvalue, quadratic_model.min_eigenvalue)
        )
        is_limited_by_steep_axis = (
            steep_contraction >= flat_contraction
        ) & ~self._has_complex_roots(rates * quadratic_model.max_eigenvalue)
        crosses_optimum = (rates > self.max_stable_rate / 2) & (
            is_limited_by_steep_axis | (~is_slow & (self.momentum_gain < 1.01))
        )
        is_overshooting = crosses_optimum | (
            self.is_underdamped(rates) & (epoch_counts > SHORT_RUN_EPOCHS)
        )
        return np.select([is_overshooting, is_slow], ["overshooting", "slow"], "good")

    def _estimate_axis_epochs(self, rates: Array) -> Array:
        """Return the epochs to reach the tolerance, shape (n_rates, n_eigenvectors)."""
        with np.errstate(all="ignore"):
            scaled_errors = np.abs(
                self._initial_errors
            ) * self.quadratic_model.compute_scaled_error(self.quadratic_model.eigenvectors)
            contraction = np.abs(
                self._compute_roots(rates[:, None] * self.quadratic_model.eigenvalues)[0]
            )
            epochs = np.where(contraction < 1, np.log(scaled_errors) / -np.log(contraction), np.inf)
            axis_epochs: Array = np.ceil(np.where(scaled_errors <= 1, 0, np.fmax(epochs, 1)))
        return axis_epochs

    def _compute_errors(self, rate: float, epochs: Array) -> Array:
        """Return the error along each eigenvector after `epochs` epochs."""
        normalized_rates = rate * self.quadratic_model.eigenvalues
        first_factor = self._optimizer.compute_error_recurrence(normalized_rates)[0]
        large, small = self._compute_roots(normalized_rates)
        small = np.where(np.abs(large - small) < 1e-8, large - 1e-8, small)  # avoids 0/0
        with np.errstate(all="ignore"):
            factor = (
                (first_factor - small) * large**epochs - (first_factor - large) * small**epochs
            ) / (large - small)
            errors: Array = factor.real * self._initial_errors
        return errors

    def _compute_roots(self, normalized_rates: Array) -> tuple[Roots, Roots]:
        return compute_characteristic_roots(self._optimizer, normalized_rates)

    def _has_complex_roots(self, normalized_rates: Array) -> Mask:
        """Return, for each rate × eigenvalue, whether the error recurrence is underdamped."""
        is_complex: Mask = self._compute_roots(normalized_rates)[0].imag != 0
        return is_complex


def compute_characteristic_roots(
    optimizer: Optimizer, normalized_rates: Array
) -> tuple[Roots, Roots]:
    """Return the roots of z² − bz + c = 0 for each rate × eigenvalue, the larger first."""
    with np.errstate(all="ignore"):
        _, b, c = optimizer.compute_error_recurrence(normalized_rates)
        root_difference = np.sqrt(b * b - 4 * c + 0j) * np.where(b < 0, -1, 1)
        return (b + root_difference) / 2, (b - root_difference) / 2
