"""Tests of projector mode."""

import pytest
from PySide6.QtCore import QSize

from tests.ui.driver import Driver


@pytest.mark.usefixtures("five_point_csv")
def test_closing_in_projector_mode_saves_windowed_layout(driver):
    expected_sizes = driver.plot_area.right_splitter.sizes()
    driver.press_keys("F11", "A")
    assert driver.window.close()
    relaunched = Driver()
    sizes = relaunched.plot_area.right_splitter.sizes()
    relaunched.close()
    assert sizes[0] / sum(sizes) == pytest.approx(expected_sizes[0] / sum(expected_sizes), abs=0.02)


@pytest.mark.slow
def test_lesson_slider_works_in_projector_mode(driver):
    driver.press_keys("F11")
    driver.open_lesson("Momentum")
    driver.press_keys("PgDown")
    slider = driver.window.quick_controls.controls["momentum"].slider
    driver.click(slider, slider.width() - 3, 5)
    assert driver.frame.selected_snapshot.spec.config.optimizer.momentum == 0.99
    assert driver.window.isFullScreen()


@pytest.mark.slow
@pytest.mark.parametrize("route", ["Esc", "F11", "window manager"])
def test_leaving_full_screen_by_any_route_restores_window(driver, route):
    before = driver.window.appearance.theme
    driver.press_keys("F11")
    assert not driver.window.sidebar.isVisible()
    driver.press_keys(route) if len(route) < 5 else driver.window.showNormal()
    driver.wait_until(lambda: driver.window.menuBar().isVisible())
    driver.wait_until_idle()
    assert (driver.window.isFullScreen(), driver.window.sidebar.isVisible()) == (False, True)
    assert driver.window.appearance.theme == before


@pytest.mark.slow
def test_font_scales_with_screen_size_and_zoom_shortcuts(driver):
    appearance, relative_sizes = driver.window.appearance, []
    for screen_size in QSize(1280, 720), QSize(1920, 1080):
        appearance.set_projector_size(screen_size)
        relative_sizes.append(
            driver.window.status_line.text_label.font().pixelSize() / screen_size.height()
        )
    assert relative_sizes[0] == pytest.approx(relative_sizes[1], rel=0.03)
    before = appearance.theme.scale
    driver.press_keys("Ctrl+=")
    assert appearance.theme.scale == pytest.approx(1.1 * before)
    driver.press_keys("Ctrl+-")
    assert appearance.theme.scale == pytest.approx(before)
