"""Tests of how diverging runs are drawn on the landscape, the 1D view and the sweep."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support import FIVE_POINTS, add_intercept_column, make_scene, run_reference_descent
from tests.ui.driver import get_curves
from tests.ui.helpers import FIRST_RUN_COLOR

X, Y = add_intercept_column(FIVE_POINTS[0]), np.array(FIVE_POINTS[1])


def open_finished_run(driver, rate, side="landscape"):
    scene = make_scene(*FIVE_POINTS, rate=rate)
    driver.open_scene(replace(scene, view=scene.view.with_options(side=side)))
    driver.press_keys("End")
    return driver.side_plot


def test_landscape_shows_first_iterates_and_ends_path_outside_view(driver):
    plot = open_finished_run(driver, 0.25)
    get_color = driver.grab_color_sampler()
    for epoch in 1, 2, 3:
        params = run_reference_descent(X, Y, 0.25, epoch)
        assert plot.data_area.contains(*params)
        assert get_color(plot, *params) == FIRST_RUN_COLOR
    points = zip(*get_curves(plot)[0].getData(), strict=True)
    assert [plot.data_area.contains(*point) for point in points].count(False) == 1


def test_profile_shows_first_iterates_and_loss_curve(driver):
    plot = open_finished_run(driver, 0.25, "coefficient")
    for epoch in 1, 2:
        params = run_reference_descent(X, Y, 0.25, epoch)
        assert plot.data_area.contains(params[1], np.mean((X @ params - Y) ** 2) / 2)
    slopes, losses = get_curves(plot)[0].getData()
    is_visible = losses < plot.y_range[1]
    assert is_visible.mean() > 0.5
    expected = np.mean((slopes[:, None] * X[:, 1] - Y) ** 2, axis=1) / 2
    assert losses[is_visible] == pytest.approx(expected[is_visible])


def test_sweep_rises_vertically_at_stability_limit(driver):
    plot = open_finished_run(driver, 0.05, "sweep")
    log_limit = np.log10(2 / np.linalg.eigvalsh(X.T @ X / len(X)).max())
    x, y = [curve for curve in get_curves(plot) if curve.isVisible()][-1].getData()
    assert x[-2:] == pytest.approx([log_limit, log_limit])
    assert y[-2] < plot.y_range[1] < y[-1]
