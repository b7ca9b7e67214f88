"""Tests of the 1D loss profile, a slice through the run's current parameters."""

import numpy as np
import pytest
from scipy.special import huber

from gdviz.core import formatting
from tests.support import (
    make_classification,
    make_decay_data,
    make_function_scene,
    make_regression,
    make_scene,
)
from tests.ui.driver import get_curves

X, Y = make_regression()
X = X[:, 0]
(WIDE_X, WIDE_Y) = make_regression(feature_count=3)
(DECAY_X, DECAY_Y) = make_decay_data()
CLASS_X, CLASS_Y = make_classification(3000, feature_count=1)


def compute_half_mse(predicted, y):
    return np.mean((predicted - y) ** 2) / 2


def compute_log_loss(params):
    z = params[0] + params[1] * CLASS_X[:, 0]
    return np.mean(np.logaddexp(0, z) - CLASS_Y * z)


# Name -> (scene factory, loss as a function of the optimizer's parameters).
CASES = {
    "raw": (lambda: make_scene(X, Y, rate=0.01), lambda t: compute_half_mse(t[0] + t[1] * X, Y)),
    "standardised": (
        lambda: make_scene(X, Y, rate=0.1, standardize=True),
        lambda t: compute_half_mse(t[0] + t[1] * (X - X.mean()) / X.std(), Y),
    ),
    "three features": (
        lambda: make_scene(WIDE_X, WIDE_Y, rate=0.002),
        lambda t: compute_half_mse(t[0] + WIDE_X @ t[1:], WIDE_Y),
    ),
    "penalties": (
        lambda: make_scene(X, Y, rate=0.01, ridge=2, lasso=1, standardize=False),
        lambda t: compute_half_mse(t[0] + t[1] * X, Y) + t[1] ** 2 + abs(t[1]),
    ),
    "huber": (
        lambda: make_scene(X, Y, rate=0.01, loss="huber", delta=2),
        lambda t: huber(2, t[0] + t[1] * X - Y).mean(),
    ),
    "sampled log loss": (
        lambda: make_scene(CLASS_X, CLASS_Y, rate=0.1, loss="log"),
        compute_log_loss,
    ),
    "formula": (
        lambda: make_scene(DECAY_X, DECAY_Y, model="a*exp(b*x)", start=(3, -0.2), rate=0.001),
        lambda t: compute_half_mse(t[0] * np.exp(t[1] * DECAY_X), DECAY_Y),
    ),
    "function": (
        lambda: make_function_scene("x^2 + x*y + 3*y^2", start=(2, 1), rate=0.02),
        lambda t: t[0] ** 2 + t[0] * t[1] + 3 * t[1] ** 2,
    ),
}


def open_profile(driver, scene):
    driver.open_scene(scene.with_epoch(5))
    driver.document.update_view(side="coefficient")
    driver.wait_until_idle()


def replace_slope(params, value):
    return np.array([params[0], value, *params[2:]])


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_curve_marker_and_gradient_match_the_run(driver, capture_painted_text, case):
    create_scene, compute_loss = CASES[case]
    open_profile(driver, create_scene())
    params = driver.frame.selected_snapshot.params
    (x, y), (history_x, history_y) = (curve.getData() for curve in get_curves(driver.side_plot)[:2])

    assert np.interp(params[1], x, y) == pytest.approx(compute_loss(params))
    is_visible = y < driver.side_plot.y_range[1]
    expected = [compute_loss(replace_slope(params, value)) for value in x[is_visible]]
    assert len(expected) > 10
    assert y[is_visible] == pytest.approx(expected, rel=0.1 if "sampled" in case else 1e-9)

    param_history = driver.frame.selected_snapshot.run.param_history[:6]
    assert history_x == pytest.approx(param_history[:, 1])
    assert history_y == pytest.approx([compute_loss(row) for row in param_history])
    assert (
        driver.grab_color_sampler()(driver.side_plot, params[1], compute_loss(params))
        == driver.side_plot.theme.run_colors[0]
    )

    above, below = (
        compute_loss(replace_slope(params, params[1] + delta)) for delta in (1e-6, -1e-6)
    )
    (label,) = (
        text for text, _ in capture_painted_text(driver.side_plot) if text.startswith("gradient")
    )
    assert label.endswith(" " + formatting.format_number((above - below) / 2e-6, 4))


def test_each_run_is_drawn_at_its_own_loss(driver):
    scene = make_scene(X, Y, rate=0.01)
    open_profile(
        driver,
        scene.with_added_run(scene.selected_config.apply_options(rate=0.1, standardize=True)),
    )
    for snapshot, curve in zip(
        driver.frame.snapshots, get_curves(driver.side_plot)[1:3], strict=True
    ):
        x, y = curve.getData()
        assert x[-1] == pytest.approx(snapshot.original_params[1] * X.std())
        assert y[-1] == pytest.approx(
            compute_half_mse(snapshot.original_params[0] + snapshot.original_params[1] * X, Y)
        )


def test_click_starts_on_the_displayed_slice(driver):
    open_profile(driver, make_scene(X, Y, rate=0.01))
    intercept = driver.frame.selected_snapshot.params[0]
    driver.click(driver.side_plot, 3, np.mean(driver.side_plot.y_range))
    assert driver.document.scene.selected_config.start[0] == intercept
    assert driver.document.scene.selected_config.start[1] == pytest.approx(3, abs=0.03)
