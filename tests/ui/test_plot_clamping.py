"""A value outside an axis range is not drawn as if it were at the limit."""

import numpy as np
import pytest

from gdviz.viewmodel.requests import SweepRequest
from tests.support import THREE_COLLINEAR_POINTS, make_regression, make_scene, make_sine_data
from tests.ui.driver import get_curves


def get_texts(capture_painted_text, plot):
    return "\n".join(text for text, _ in capture_painted_text(plot))


def test_degree_sweep_draws_only_unclamped_losses(driver, capture_painted_text):
    driver.open_scene(make_scene(*make_sine_data(12), holdout=0.25))
    driver.document.update_view(side="sweep", over="degree")
    driver.wait_until_idle()
    sweep = driver.frame.get_value(SweepRequest)
    assert np.nanmin(sweep.losses) < 1e-10

    x, y = get_curves(driver.side_plot)[0].getData()
    assert len(x) > 2
    assert y == pytest.approx(np.interp(x, sweep.values, np.log10(sweep.losses.clip(1e-300))))
    assert "training loss falls below the axis" in get_texts(capture_painted_text, driver.side_plot)


def test_penalty_sweep_labels_zero_as_best_without_marking_axis(driver, capture_painted_text):
    x = np.arange(20.0)
    driver.open_scene(make_scene(x, 1 + 2 * x, holdout=0.3))
    driver.document.update_view(side="sweep", over="ridge")
    driver.wait_until_idle()

    assert "best 0 (no penalty)" in get_texts(capture_painted_text, driver.side_plot)


def test_loss_plot_labels_a_zero_loss_as_an_upper_bound(driver, capture_painted_text):
    driver.open_scene(make_scene(*THREE_COLLINEAR_POINTS, optimizer="newton"))
    assert "≤" not in get_texts(capture_painted_text, driver.loss_plot)
    driver.press_keys("End")
    assert "≤" in get_texts(capture_painted_text, driver.loss_plot)


def test_clamped_predictions_are_labeled(driver, capture_painted_text):
    x, y = make_regression(feature_count=3)
    driver.open_scene(make_scene(x, y + 1000))
    assert "beyond the axis" in get_texts(capture_painted_text, driver.fit_plot)
    driver.press_keys("End")
    assert "beyond the axis" not in get_texts(capture_painted_text, driver.fit_plot)
