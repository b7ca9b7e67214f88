"""Sweeps over the optimizer's hyperparameters: learning rate, momentum and batch size."""

import tracemalloc

import numpy as np
import pytest

import gdviz
from gdviz.core.autotune.resolver import ConfigResolver
from gdviz.core.sweeps import optimizer_sweep
from gdviz.core.sweeps.runner import compute_sweep, iter_sweep_refinements
from gdviz.core.types import ignore_progress
from tests.support import (
    FIVE_POINTS,
    add_intercept_column,
    make_classification,
    make_regression,
    make_scene,
    run_reference_descent,
)


def test_rate_sweep_matches_reference_loop_and_diverges_above_limit():
    sweep_result = gdviz.sweep(*FIVE_POINTS, standardize=False, epochs=100)
    assert len(sweep_result.rates) == 200
    assert sweep_result.rate_limit == pytest.approx(0.169048, abs=1e-6)
    assert (
        np.isnan(sweep_result.losses).tolist()
        == (sweep_result.rates > sweep_result.rate_limit).tolist()
    )
    X = add_intercept_column(FIVE_POINTS[0])
    for rate, loss in zip(sweep_result.rates[:170:13], sweep_result.losses[::13], strict=False):
        residuals = (
            X @ run_reference_descent(X, np.array(FIVE_POINTS[1]), rate, 100) - FIVE_POINTS[1]
        )
        assert loss == pytest.approx(np.mean(residuals**2) / 2)


def test_best_rate_is_near_optimal_rate():
    assert gdviz.sweep(*FIVE_POINTS, standardize=False).best_rate == pytest.approx(1 / 6, rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"optimizer": "nesterov"},
        {"optimizer": "adagrad"},
        {"batch_size": 7, "schedule": "step"},
        {"start": (9, -3, 1)},
    ],
)
def test_rate_sweep_matches_individual_fits(options):
    data, options = make_regression(20, 2), {"standardize": True, "epochs": 150, **options}
    sweep_result = gdviz.sweep(*data, **options)
    for index in range(0, 200, 11):
        result = gdviz.fit(*data, rate=sweep_result.rates[index], **options)
        loss = np.nan if result.outcome == "diverged" else result.loss
        epochs = result.epochs if result.outcome == "converged" else np.nan
        np.testing.assert_allclose(
            [sweep_result.losses[index], sweep_result.epochs[index]], [loss, epochs], rtol=1e-7
        )


def test_best_rate_is_none_when_all_rates_diverge():
    assert gdviz.sweep(*FIVE_POINTS, rates=[1, 2], standardize=False).best_rate is None


@pytest.mark.slow
@pytest.mark.parametrize("over", ["rate", "momentum", "batch-size", "ridge", "degree"])
def test_provisional_results_precede_final_sweep(over, monkeypatch):
    monkeypatch.setattr(optimizer_sweep, "_FIRST_PROVISIONAL_COST", 30)
    scene = make_scene(*make_regression(1500), batch_size=50, epochs=4)
    resolver = ConfigResolver(scene.data)
    trainer = resolver.create_trainer(scene.selected_config)
    *provisional_results, final = iter_sweep_refinements(resolver, trainer, over, ignore_progress)
    assert provisional_results
    np.testing.assert_array_equal(final.losses, compute_sweep(resolver, trainer, over).losses)
    assert (final.is_provisional, final.sampled_rows) == (False, None)
    for provisional in provisional_results:
        assert (provisional.is_provisional, provisional.fixed_options) == (
            True,
            final.fixed_options,
        )
        is_reduced = (
            len(provisional.values) < len(final.values)
            or provisional.epoch_limit < final.epoch_limit
        )
        assert is_reduced or provisional.sampled_rows


@pytest.mark.slow
def test_mini_batch_sweep_over_budget_reduces_epoch_limit(monkeypatch):
    monkeypatch.setattr(optimizer_sweep, "_SWEEP_COST_BUDGET", 20_000)
    x, y = make_regression(2000)
    sweep_result = gdviz.sweep(x, y, batch_size=4, loss="huber")
    assert 3 <= sweep_result.epoch_limit < 10
    result = gdviz.fit(x, y, batch_size=4, loss="huber", **sweep_result.options(sweep_result.best))
    assert (result.epochs, result.loss) == (
        sweep_result.epoch_limit,
        pytest.approx(np.nanmin(sweep_result.losses)),
    )
    assert gdviz.sweep(x, y, batch_size=4, epochs=12).epoch_limit == 12
    assert gdviz.sweep(*make_regression(40), batch_size=1, rates=[0.001, 0.002]).epoch_limit == 1000


@pytest.mark.slow
def test_sweep_memory_is_bounded_on_wide_data():
    x, y = make_regression(12, 5_000)
    tracemalloc.start()
    try:
        sweep_result = gdviz.sweep(x, y, optimizer="adam", standardize=True, epochs=20)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 200 * 1024**2
    result = gdviz.fit(
        x, y, optimizer="adam", standardize=True, epochs=20, rate=sweep_result.rates[150]
    )
    assert sweep_result.losses[150] == pytest.approx(result.loss)


def test_best_rate_of_sample_is_replaced_when_worse_on_all_rows():
    x, y = make_regression(3000)
    x = np.ravel(x).copy()
    unsampled = np.setdiff1d(np.arange(3000), np.random.default_rng(0).choice(3000, 1000, False))
    x[unsampled] *= 3  # the sample underestimates the curvature
    options = {"loss": "huber", "delta": 1e3, "standardize": False, "epochs": 100}
    rates = np.geomspace(0.003, 0.05, 7)
    result = gdviz.sweep(x, y, rates=rates, **options)
    losses = {rate: gdviz.fit(x, y, rate=rate, **options).loss for rate in rates}
    sample_best = rates[np.nanargmin(result.losses)]

    assert losses[sample_best] > 100 * min(losses.values())
    assert losses[result.best] < 1.1 * min(losses.values())


def test_best_rate_is_none_when_confirmation_exceeds_budget(monkeypatch):
    monkeypatch.setattr(optimizer_sweep, "_CONFIRMATION_COST_BUDGET", 100)
    result = gdviz.sweep(*make_classification(3000), loss="log", epochs=50)

    assert np.isfinite(result.losses).any()
    assert result.best is None


@pytest.mark.parametrize("loss", ["squared", "log"])
@pytest.mark.parametrize(
    ("over", "values"), [("rate", [0.01, 0.3]), ("momentum", [0, 0.8]), ("batch-size", [1, 7, 30])]
)
def test_sweep_losses_match_individual_fits(loss, over, values):
    options = {"loss": loss, "holdout": 0.25, "standardize": True, "rate": 0.05, "epochs": 25}
    sweep_result = gdviz.sweep(*make_classification(40), over=over, values=values, **options)
    runs = [
        gdviz.fit(*make_classification(40), **options | sweep_result.options(value))
        for value in values
    ]
    assert sweep_result.losses == pytest.approx([run.loss for run in runs])
    assert sweep_result.held_out_losses == pytest.approx([run.held_out_loss for run in runs])


@pytest.mark.parametrize("values", [3, 0.1, [], "1", [1, None]])
@pytest.mark.parametrize("over", ["rate", "degree"])
def test_sweep_rejects_invalid_values(over, values):
    with pytest.raises(ValueError, match="value"):
        gdviz.sweep(*FIVE_POINTS, over=over, values=values)
