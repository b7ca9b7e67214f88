"""Seeded property tests of the four learning rates: each run must behave as it is named."""

import numpy as np
import pytest

from gdviz.core.autotune.resolver import ConfigResolver
from gdviz.core.types import ignore_progress
from gdviz.io import library
from gdviz.viewmodel.comparison_presets import create_rate_comparison
from gdviz.viewmodel.frame import compute_runs
from tests.support import (
    make_classification,
    make_decay_data,
    make_function_scene,
    make_outlier_data,
    make_regression,
    make_scene,
)


def make_line_scene(seed, **options):
    """Return a regression whose condition number varies by orders of magnitude with `seed`."""
    rng = np.random.default_rng(seed)
    x = 10 ** rng.uniform(-1, 2) * (rng.normal(size=rng.integers(6, 60)) + rng.uniform(0, 4))
    return make_scene(x, rng.normal() + rng.normal() * x + rng.normal(size=len(x)), **options)


def make_quadratic_function_scene(seed):
    curvature = 10 ** np.random.default_rng(seed).uniform(0, 2)
    return make_function_scene(f"x^2 + {curvature:.2f}*y^2", start=(2, 1))


SCENE_FACTORIES = {
    "huber": lambda seed: make_scene(*make_outlier_data(seed=seed), loss="huber"),
    "absolute": lambda seed: make_scene(*make_outlier_data(seed=seed), loss="absolute"),
    "log": lambda seed: make_scene(*make_classification(seed=seed), loss="log"),
    "lasso": lambda seed: make_scene(*make_regression(40, 3, seed), lasso=0.05),
    "formula": lambda seed: make_scene(*make_decay_data(seed=seed), model="a*exp(b*x)"),
    "quadratic function": make_quadratic_function_scene,
    "quartic function": lambda seed: make_function_scene(
        "(x^2+y-11)^2 + (x+y^2-7)^2", start=(1 + seed, 1)
    ),
}


def compute_comparison_runs(scene):
    resolver = ConfigResolver(scene.data)
    trainer = resolver.create_trainer(scene.selected_config)
    return compute_runs(create_rate_comparison(scene, resolver, trainer, ignore_progress))


def assert_runs_match_names(scene):
    small, good, overshooting, diverging = runs = compute_comparison_runs(scene)
    rates = [run.trainer.rate for run in runs]
    assert rates == sorted(set(rates))
    assert (small.outcome, good.outcome) == ("unfinished", "converged")
    assert diverging.outcome == "diverged"
    assert overshooting.outcome != "diverged"
    assert overshooting.last_epoch > good.last_epoch
    for run in small, overshooting:
        assert run.losses[good.last_epoch] > good.losses[-1]
    steps = np.diff(overshooting.param_history[:61], axis=0)
    is_reversal = (steps[1:] * steps[:-1]).sum(axis=1) < 0
    is_visible = overshooting.gaps[1 : len(steps)] > 0.01 * overshooting.gaps[0]
    assert (is_reversal & is_visible).sum() >= 4


@pytest.mark.slow
@pytest.mark.parametrize("standardize", [None, False, True])
@pytest.mark.parametrize("seed", range(6))
def test_least_squares_runs_match_their_names(seed, standardize):
    assert_runs_match_names(make_line_scene(seed, standardize=standardize))


@pytest.mark.slow
@pytest.mark.parametrize("kind", SCENE_FACTORIES)
@pytest.mark.parametrize("seed", range(2))
def test_other_objectives_runs_match_their_names(kind, seed):
    assert_runs_match_names(SCENE_FACTORIES[kind](seed))


@pytest.mark.slow
def test_rosenbrock_runs_match_their_names():
    assert_runs_match_names(library.open_example("rosenbrock"))


def test_short_epoch_limit_is_raised_and_raw_features_are_kept():
    scene = make_scene([1, 2, 3, 4, 5], [2, 4, 5, 4, 5], rate=0.01, epochs=20)
    good = compute_comparison_runs(scene)[1]
    assert (good.outcome, good.trainer.resolved.standardized) == ("converged", False)
