"""Sweeps over the model's hyperparameters: ridge, lasso and degree."""

import numpy as np
import pytest
from scipy import optimize, special

import gdviz
from gdviz.core.sweeps import model_sweep
from tests.core.generators import make_curved_data
from tests.support import add_intercept_column, make_classification, make_regression, make_sine_data


def make_dense_classes(row_count, feature_count, seed):
    """Return classes with many small weights, whose optimal penalty is larger on a sample."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(row_count, feature_count))
    logits = x @ rng.normal(0, 0.15, feature_count)
    return x, 1.0 * (logits + rng.logistic(size=row_count) > 0)


@pytest.mark.slow
@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_best_penalty_is_no_worse_than_zero_on_all_rows(penalty):
    x, y = make_dense_classes(20_000, 60, seed=1)
    options = {"loss": "log", "holdout": 0.2, "standardize": True}
    result = gdviz.sweep(x, y, over=penalty, **options)
    options |= {"optimizer": "newton"}
    best = gdviz.fit(x, y, **options | result.options(result.best))

    assert result.sampled_rows is None
    assert best.held_out_loss <= gdviz.fit(x, y, **options).held_out_loss
    assert best.held_out_loss <= np.nanmin(result.held_out_losses) + 1e-8


def test_warm_started_sweep_matches_scipy_on_all_rows():
    x, y = make_classification(3000)
    X, strengths = add_intercept_column(x), [0.01, 1, 0.1]

    def compute_objective(params, ridge):
        losses = -special.log_expit((2 * y - 1) * (X @ params))
        return losses.mean() + ridge / 2 * params[1:] @ params[1:]

    result = gdviz.sweep(x, y, over="ridge", values=strengths, loss="log", standardize=False)
    expected = [
        optimize.minimize(compute_objective, [0, 0, 0], (strength,), tol=1e-9).x
        for strength in strengths
    ]

    assert result.thetas == pytest.approx(np.array(expected), abs=1e-4)


def test_best_penalty_is_zero_when_every_penalty_raises_validation_loss():
    x = np.arange(20.0)
    result = gdviz.sweep(x, 1 + 2 * x, over="ridge", holdout=0.3)

    assert result.best == 0
    assert result.options(result.best) == {"ridge": 0}


def test_best_degree_is_evaluated_on_all_rows():
    x, y = make_curved_data(seed=0)
    options = {"loss": "huber", "delta": 1, "holdout": 0.2}
    result = gdviz.sweep(x, y, over="degree", values=[1, 2, 3], **options)
    fits = [gdviz.fit(x, y, degree=degree, optimizer="newton", **options) for degree in (1, 2, 3)]

    assert result.held_out_losses == pytest.approx([fit.held_out_loss for fit in fits], rel=1e-5)


def test_penalty_sweep_over_budget_uses_sample_and_has_no_best_value(monkeypatch):
    monkeypatch.setattr(model_sweep, "_MAX_SECONDS", 0)
    x, y = make_classification(3000)
    options = {"loss": "log", "holdout": 0.2}
    result = gdviz.sweep(x, y, over="ridge", **options)

    assert result.sampled_rows == pytest.approx(1000, rel=0.1)
    assert result.best is None
    assert result.message == "No best ridge λ could be confirmed on all the rows."
    assert gdviz.sweep(x, y, over="ridge", values=[1e-4, 10], **options).best == 1e-4


def test_ridge_sweep_matches_normal_equations():
    x, y = make_regression(30, 3)
    validation_mask = np.arange(30) < 10
    sweep_result = gdviz.sweep(x, y, over="ridge", holdout=validation_mask, standardize=False)
    X = np.column_stack([np.ones(30), x])
    X_train = X[~validation_mask]
    assert len(sweep_result.values) == 100
    for index, ridge in enumerate(sweep_result.values):
        hessian = X_train.T @ X_train + 20 * ridge * np.diag([0, 1, 1, 1])
        params = np.linalg.solve(hessian, X_train.T @ y[~validation_mask])
        losses = (X @ params - y) ** 2 / 2
        assert sweep_result.thetas[index] == pytest.approx(params)
        assert sweep_result.losses[index] == pytest.approx(losses[~validation_mask].mean())
        assert sweep_result.held_out_losses[index] == pytest.approx(losses[validation_mask].mean())


def test_lasso_sweep_covers_every_sparsity_level():
    nonzero_counts = np.count_nonzero(
        gdviz.sweep(*make_regression(30, 4), over="lasso").thetas[:, 1:], axis=1
    )
    assert (nonzero_counts[0], nonzero_counts[-1], set(nonzero_counts)) == (4, 0, {0, 1, 2, 3, 4})


def test_degree_sweep_matches_numpy_and_selects_intermediate_degree():
    x, y = make_sine_data(24)
    validation_mask = np.arange(24) % 3 == 1
    sweep_result = gdviz.sweep(x, y, over="degree", holdout=validation_mask, values=range(1, 13))
    for degree, loss in zip(range(1, 13), sweep_result.held_out_losses, strict=True):
        curve = np.polynomial.Polynomial.fit(x[~validation_mask], y[~validation_mask], degree)
        assert loss == pytest.approx(
            np.mean((curve(x[validation_mask]) - y[validation_mask]) ** 2) / 2, rel=1e-6
        )
    assert 3 <= sweep_result.best <= 7


def test_degree_sweep_uses_one_huber_delta():
    x, y = make_sine_data(20)
    options = {"loss": "huber", "holdout": 0.3, "optimizer": "newton"}
    sweep_result = gdviz.sweep(x, y, over="degree", **options)
    assert 3 <= sweep_result.best <= 7
    for degree in 1, 3, 5:
        result = gdviz.fit(x, y, **options | sweep_result.options(degree))
        assert result.delta == gdviz.fit(x, y, **options).delta
        assert result.held_out_loss == pytest.approx(
            sweep_result.held_out_losses[degree - 1], rel=1e-4
        )


def test_degree_sweep_options_include_stable_rate():
    options = {"rate": 1, "standardize": True, "holdout": 0.3}
    sweep_result = gdviz.sweep(*make_sine_data(30), over="degree", **options)
    assert gdviz.fit(*make_sine_data(30), **options, degree=5).outcome == "diverged"
    assert gdviz.fit(*make_sine_data(30), **options | sweep_result.options(5)).r_squared > 0.5
