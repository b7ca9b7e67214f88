"""Tests of the 3D surface plot."""

import numpy as np
import pytest

from gdviz.ui.plots.mesh import Camera, Mesh
from gdviz.viewmodel.linear_slice import LinearLossSlice
from gdviz.viewmodel.loss_slice import SurfacePatch
from tests.support import make_function_scene


@pytest.mark.usefixtures("five_point_scene")
def test_drag_rotates_surface_camera(driver):
    driver.click_button("3D")
    before = driver.side_plot.grab().toImage()
    driver.drag(driver.side_plot, (0, 0), (0.5, 0.1))
    assert driver.side_plot.grab().toImage() != before
    assert driver.document.scene.view.camera == driver.side_plot.camera_angles


def test_mesh_occludes_points_behind_surface(driver):
    driver.open_scene(make_function_scene("exp(-x^2 - y^2)"))
    loss_slice = driver.frame.loss_slice
    mesh = Mesh(loss_slice, loss_slice.compute_surface_patch(np.zeros((1, 2))), 40)
    points = mesh.map_to_world(np.array([[0, -2.0], [0, 2.0], [2.5, 2.0]]))
    assert mesh.compute_visibility(points, Camera(0, 0.3)).tolist() == [True, False, True]
    assert mesh.compute_visibility(points, Camera(np.pi, 0.3)).tolist() == [False, True, True]
    assert mesh.compute_visibility(points, Camera(0, 1.5)).all()


@pytest.mark.slow
@pytest.mark.parametrize("side_length", [0, np.inf, np.nan])
def test_degenerate_patch_draws_no_mesh(driver, monkeypatch, side_length):
    patch = SurfacePatch(np.zeros(2), np.diag([1, side_length]), 1)
    monkeypatch.setattr(LinearLossSlice, "compute_surface_patch", lambda *_: patch)
    driver.trigger_menu("Examples", "Five points")
    driver.press_keys("D", "End")
    assert (driver.side_plot._mesh, driver.close_message_boxes()) == (None, [])
    assert "Converged" in driver.status_text
