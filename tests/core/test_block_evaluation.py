"""Blockwise and multithreaded evaluation of objectives on large tables."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdviz
from gdviz.core.objectives import blocks
from gdviz.core.objectives.empirical_risk import create_empirical_risk
from gdviz.core.objectives.losses import AbsoluteError, HuberLoss, LogLoss
from tests.support import (
    add_intercept_column,
    make_classification,
    make_decay_data,
    make_outlier_data,
    make_regression,
    solve_least_squares_exactly,
)


@pytest.mark.slow
@pytest.mark.parametrize("loss", [AbsoluteError(), HuberLoss(0.7), LogLoss()])
@given(
    seed=st.integers(0, 999),
    scale=st.sampled_from([0.01, 1, 5, 40, 900]),
    is_confident=st.booleans(),
)
def test_loss_total_equals_sum_of_pointwise_losses(loss, seed, scale, is_confident):
    rng = np.random.default_rng(seed)
    y = 1.0 * (rng.random(100) < 0.5)
    z = scale * ((2 * y - 1) * rng.uniform(1, 2, 100) if is_confident else rng.normal(size=100))
    with np.errstate(all="ignore"):
        total = loss.compute_total_loss(z, y, loss.compute_gradient(z, y))
    assert total == pytest.approx(loss.compute_loss(z, y).sum(), rel=1e-11, abs=0)


@pytest.mark.parametrize("shape", [(300_001, 2), (20_003, 30)])
def test_log_loss_run_matches_reference_loop(shape):
    x, y = make_classification(*shape)
    result = gdviz.fit(x, y, loss="log", rate=0.002, epochs=4)
    X, params = add_intercept_column(x), np.zeros(shape[1] + 1)
    assert len(result.thetas) == 5
    for actual, loss in zip(result.thetas, result.losses, strict=True):
        p = 1 / (1 + np.exp(-X @ params))
        np.testing.assert_allclose(actual, params, rtol=1e-10)
        assert loss == pytest.approx(-np.mean(y * np.log(p) + (1 - y) * np.log(1 - p)), rel=1e-12)
        params = params - 0.002 * X.T @ (p - y) / len(y)


def test_result_is_independent_of_thread_count(monkeypatch):
    x, y = make_outlier_data(400_000)
    results = []
    for thread_count in 1, 2, 4:
        monkeypatch.setattr(blocks, "_THREAD_COUNT", thread_count)
        objective = create_empirical_risk(add_intercept_column(x), y, HuberLoss(2))
        results.append(
            [objective.compute_value(np.ones(2)), *objective.compute_gradient(np.ones(2))]
        )
    assert results[0] == results[1] == results[2]


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "noise"), [(0, 1), (0, 1e-9), (2000, 1), (1e9, 1e-3)])
def test_least_squares_is_accurate_on_many_rows(shift, noise):
    x, _ = make_regression(9_000, 2)
    x[:, 1] += shift
    y = 3 + x @ [2, -1] + noise * np.random.default_rng(1).normal(size=len(x))
    result, expected = gdviz.fit(x, y, epochs=0), solve_least_squares_exactly(x, y)
    np.testing.assert_allclose(result.exact_theta[1:], expected[1:], rtol=1e-12)
    assert result.lowest_loss == pytest.approx(noise**2 / 2, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("standardize", [False, True])
def test_formula_step_matches_analytic_gradient(standardize):
    x, y = make_decay_data(270_000)
    options = {"model": "a*exp(-b*x)", "start": (4, 0.5), "standardize": standardize}
    result = gdviz.fit(x, y, rate=0.01, epochs=1, **options)
    curve = np.exp(-0.5 * x)
    residuals = 4 * curve - y
    gradient = np.array([residuals @ curve, residuals @ (-4 * x * curve)]) / len(y)
    units = result._problem.predictor.units
    np.testing.assert_allclose(result.theta, (4, 0.5) - 0.01 * units**2 * gradient, rtol=1e-12)
    assert result.losses[0] == pytest.approx(np.mean(residuals**2) / 2, rel=1e-12)
