"""Convergence factors agree with the eigenvalues of each optimizer's update matrix."""

import numpy as np
import pytest

from gdviz.core.optim.convergence_factors import ConvergenceFactors
from gdviz.core.optim.optimizers import GradientDescent, Momentum, Nesterov


def compute_spectral_radius(rate, eigenvalue, beta, is_nesterov):
    """Return the spectral radius of the update of (velocity, error)."""
    velocity = np.array([beta, eigenvalue])
    step = np.array([0, eigenvalue]) + beta * velocity if is_nesterov else velocity
    return np.abs(np.linalg.eigvals([velocity, [0, 1] - rate * step])).max()


@pytest.mark.parametrize(
    ("optimizer", "beta"),
    [(GradientDescent(), 0), (Momentum(momentum=0.3), 0.3), (Nesterov(momentum=0.6), 0.6)],
)
def test_factors_limit_and_optimum_match_update_matrix(optimizer, beta):
    factors = ConvergenceFactors(optimizer, 50, 1)
    rates = np.linspace(0, factors.max_stable_rate, 501)
    steep, flat = (
        [compute_spectral_radius(rate, value, beta, optimizer.name == "nesterov") for rate in rates]
        for value in (50, 1)
    )

    assert factors.compute_factors(rates, 50) == pytest.approx(steep, abs=1e-6)
    assert steep[-1] == pytest.approx(1)
    expected = rates[np.maximum(steep, flat).argmin()]
    assert factors.optimal_rates == pytest.approx((expected, expected), abs=rates[1])


@pytest.mark.parametrize("min_eigenvalue", [4, 1, 1e-12])
def test_optimal_rate_of_gradient_descent_matches_closed_form(min_eigenvalue):
    factors = ConvergenceFactors(GradientDescent(), 4, min_eigenvalue)

    assert factors.optimal_rates == pytest.approx([2 / (4 + min_eigenvalue)] * 2)


def test_underdamped_momentum_has_interval_of_optimal_rates():
    factors = ConvergenceFactors(Momentum(momentum=0.81), 10, 2)

    assert factors.optimal_rates == pytest.approx((0.1**2 / 2, 1.9**2 / 10))
