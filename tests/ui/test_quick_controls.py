"""Tests of the sliders that a scene adds to the control bar."""

import pytest

from gdviz.core.data.edits import RemoveRows
from tests.support import make_regression, make_scene


def test_ridge_slider_appears_when_data_replaces_function(driver):
    driver.trigger_menu("Examples", "Functions", "A saddle")
    driver.document.update_view(controls=("play", "ridge"))
    driver.document.open_scene(driver.document.scene.with_data(make_scene(*make_regression()).data))
    driver.wait_until_idle()
    assert driver.window.quick_controls.controls["ridge"].isVisible()


@pytest.mark.slow
def test_batch_size_slider_stays_visible_when_all_rows_are_removed(driver):
    driver.open_scene(make_scene(*make_regression(), batch_size=4))
    driver.window.menus.actions["projector"].trigger()
    driver.document.edit_table(RemoveRows(((0, len(driver.document.scene.data)),)), "remove points")
    driver.wait_until_idle()
    assert driver.window.quick_controls.controls["batch_size"].isVisible()
