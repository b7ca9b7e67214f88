"""Remedies that a diagnosis proposes must reduce the loss."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdviz
from gdviz.core.diagnostics import remedies
from gdviz.core.optim.optimizers import OPTIMIZERS
from tests.core.generators import draw_problem, make_curved_data, make_skewed_data
from tests.support import get_supported_batch_size, make_regression

FIXED_STEP_OPTIMIZERS = [
    name for name, optimizer_class in OPTIMIZERS.items() if not optimizer_class.selects_step_size
]


@pytest.mark.slow
@pytest.mark.parametrize("screening_budget", [0, np.inf], ids=["screened", "unscreened"])
@pytest.mark.parametrize("degree", [3, 5])
def test_remedies_reduce_absolute_loss_on_all_rows(degree, screening_budget, monkeypatch):
    monkeypatch.setattr(remedies, "_MIN_SCREENING_EPOCH_COST", screening_budget)
    x, y = make_curved_data(seed=3)
    options = {"loss": "absolute", "degree": degree, "standardize": True}
    options |= {"rate": 0.03, "schedule": "exponential", "epochs": 1000}
    before = gdviz.fit(x, y, **options)

    assert before.diagnosis.remedies
    for remedy in before.diagnosis.remedies:
        after = gdviz.fit(x, y, **options | remedy.options)
        assert after.loss - before.lowest_loss < (before.loss - before.lowest_loss) / 2


def test_remedy_for_long_mini_batch_run_sets_verified_epoch_count(monkeypatch):
    monkeypatch.setattr(remedies, "_REMEDY_COST_BUDGET", 5_000)
    x, y = make_regression(200)
    options = {"batch_size": 1, "rate": 0.5, "epochs": 100_000}
    before = gdviz.fit(x, y, **options)
    remedy = before.diagnosis.remedies[0]
    after = gdviz.fit(x, y, **options | remedy.options)

    assert before.outcome == "diverged"
    assert remedy.options["epochs"] == 10
    assert after.loss < after.losses[0] / 2


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_remedy_reduces_loss(optimizer):
    checked_remedies = []

    @settings(max_examples=12)
    @given(draw_problem(), st.floats(-2, 2), st.sampled_from([20, 150]))
    def check_remedies(problem, exponent, epochs):
        x, y, options = problem
        options = {**options, "optimizer": optimizer, "epochs": epochs}
        options["batch_size"] = get_supported_batch_size(optimizer, options["batch_size"])
        automatic_result = gdviz.fit(x, y, **options)
        options |= {
            "rate": automatic_result.rate * 10**exponent,
            "standardize": automatic_result.standardized,
        }
        before = gdviz.fit(x, y, **options)
        assert before.diagnosis.remedies or before.outcome != "diverged"
        for remedy in before.diagnosis.remedies:
            if remedy.options.get("epochs", 0) < 100_000:
                after = gdviz.fit(x, y, **options | remedy.options)
                assert after.outcome != "diverged"
                # A run can reach the lowest representable loss before its parameters converge.
                is_completed = after.outcome == "converged" and before.outcome == "unfinished"
                assert after.loss < before.loss or (is_completed and after.loss == before.loss)
                checked_remedies.append(remedy)

    check_remedies()
    assert checked_remedies


def test_remedy_sets_enough_epochs_to_converge():
    options = {"rate": 0.03, "epochs": 50}
    remedies = gdviz.fit(*make_skewed_data(), **options).diagnosis.remedies
    assert remedies[0].options["epochs"] > 1000
    for remedy in remedies:
        assert gdviz.fit(*make_skewed_data(), **options | remedy.options).outcome == "converged"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("optimizer", "extra_options"),
    [
        *product(["gd", "momentum", "nesterov", "rmsprop"], [{"batch_size": 16}]),
        *product([*FIXED_STEP_OPTIMIZERS, "newton"], [{"schedule": "inverse", "rate": 0.08}]),
        *product(FIXED_STEP_OPTIMIZERS, [{"rate": 1e-4, "batch_size": 9}]),
        ("newton", {"rate": 1e-4}),
    ],
)
def test_remedies_reduce_loss_of_unfinished_run(optimizer, extra_options):
    data, options = make_regression(), {"optimizer": optimizer, "epochs": 200, **extra_options}
    before = gdviz.fit(*data, **options)

    assert before.diagnosis.remedies
    for remedy in before.diagnosis.remedies:
        assert gdviz.fit(*data, **options | remedy.options).loss < before.loss


def test_newton_remedy_converges_on_ill_conditioned_problem():
    before = gdviz.fit(*make_regression(), degree=10)
    assert before.outcome == "unfinished"
    remedy = before.diagnosis.remedies[0]
    assert "Newton" in remedy.label
    assert gdviz.fit(*make_regression(), degree=10, **remedy.options).outcome == "converged"
