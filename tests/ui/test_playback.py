"""Tests of playback: stepping, seeking, pausing and speed."""

import pytest
from PySide6.QtTest import QTest

from tests.ui.helpers import approx_params_after


@pytest.mark.usefixtures("five_point_scene")
def test_step_back_reset_and_play_set_epoch(driver):
    driver.press_keys("Right", "Right", "Right", "Left")
    assert driver.frame.selected_snapshot.original_params == approx_params_after(0.01, 2)
    assert driver.plot_area.fit_card.metrics.text().startswith("epoch 2 ")
    driver.click_button("Reset")
    assert driver.frame.selected_snapshot.original_params.tolist() == [0, 0]
    driver.press_keys("Right", "Right", "Right", wait=False)
    driver.wait_until_idle()
    assert driver.frame.scene.epoch == 3
    driver.click_button("Play or pause")
    assert driver.frame.selected_snapshot.original_params == approx_params_after(0.01, 1000)
    assert "Unfinished" in driver.status_text


@pytest.mark.usefixtures("five_point_scene")
def test_pause_holds_epoch_and_play_resumes(driver):
    driver.select_option(driver.transport.speed_combo, "30 / s")
    driver.press_keys("Space", wait=False)
    driver.wait_until(lambda: driver.frame.scene.epoch >= 2)
    driver.press_keys("Space")
    paused_epoch = driver.frame.scene.epoch
    QTest.qWait(120)
    assert driver.frame.scene.epoch == paused_epoch < 1000
    driver.press_keys("Space", wait=False)
    driver.wait_until(lambda: driver.frame.scene.epoch != paused_epoch)
    assert driver.frame.scene.epoch > paused_epoch


@pytest.mark.usefixtures("five_point_scene")
def test_loss_plot_and_epoch_slider_seek(driver):
    driver.click(driver.loss_plot, driver.loss_plot.epoch_axis.map_to_x(40), 0)
    assert driver.frame.scene.epoch == pytest.approx(40, abs=1)
    slider = driver.transport.epoch_slider
    driver.drag(slider, (20, 10), (slider.width() / 2, 10))
    epoch = driver.frame.scene.epoch
    assert epoch == pytest.approx(500, abs=3)
    assert driver.frame.selected_snapshot.original_params == approx_params_after(0.01, epoch)
