"""Tests of parameter trajectories that the user passes as `paths`."""

import numpy as np
import pytest

import gdviz
from gdviz.api import attach_trajectories
from gdviz.io.scene_format import read_archive, save_scene
from tests.support import FIVE_POINTS, make_scene

EXTERNAL_PARAMS = [[0, 0], [1, 0.2], [2, 0.1], [np.inf, 0], [1, 1]]


def get_visible_curve_points(plot):
    return [
        np.column_stack([curve.xData, curve.yData]) for curve in plot._curves if curve.isVisible()
    ]


@pytest.mark.slow
@pytest.mark.parametrize("standardize", [False, True])
def test_external_trajectory_is_drawn_on_landscape_and_loss_plot(driver, standardize):
    driver.open_scene(
        attach_trajectories(
            make_scene(*FIVE_POINTS, standardize=standardize), {"mine": EXTERNAL_PARAMS}
        )
    )
    x, y, param_history = *map(np.array, FIVE_POINTS), np.array(EXTERNAL_PARAMS[:3])
    transform = [[1, 0], [x.mean(), x.std()]] if standardize else np.eye(2)
    assert get_visible_curve_points(driver.side_plot)[-1] == pytest.approx(
        param_history @ transform
    )
    losses = [np.mean((a + b * x - y) ** 2) / 2 for a, b in param_history]
    assert 10 ** get_visible_curve_points(driver.plot_area.loss_card.plot)[-1][
        :, 1
    ] == pytest.approx(losses)
    driver.select_option(driver.window.model_panel.degree_combo, "2")
    assert len(get_visible_curve_points(driver.side_plot)) == 1


def test_external_trajectory_is_saved_and_wrong_shape_is_rejected(tmp_path):
    save_scene(
        attach_trajectories(make_scene(*FIVE_POINTS), {"<b>": EXTERNAL_PARAMS}),
        path := tmp_path / "a.gdviz",
    )
    (saved,) = read_archive(path.read_bytes(), "a").trajectories
    assert (saved.name, saved.param_history.tolist()) == ("<b>", EXTERNAL_PARAMS[:3])
    for paths, message in (
        ({"a": [[1, 2, 3]]}, "2 values .intercept, "),
        ({"a": [1, 2]}, "a row of"),
    ):
        with pytest.raises(ValueError, match=message):
            gdviz.show(*FIVE_POINTS, paths=paths)
