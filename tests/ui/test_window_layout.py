"""Tests of the layout of the plots in the window."""

import pytest
from PySide6.QtWidgets import QWidget


@pytest.mark.usefixtures("five_point_csv")
def test_enlarging_plot_hides_others_until_escape(driver):
    before = driver.fit_plot.size(), driver.loss_plot.size()
    driver.press_keys("1", "2", "3")
    assert [plot.isVisible() for plot in (driver.fit_plot, driver.side_plot, driver.loss_plot)] == [
        False,
        False,
        True,
    ]
    driver.press_keys("Esc")
    assert (driver.fit_plot.size(), driver.loss_plot.size()) == before


def test_plots_have_object_names(driver):
    for name in "fit_plot", "loss_plot", "landscape_plot":
        assert driver.window.findChild(QWidget, name).isVisible()


@pytest.mark.slow
def test_fit_plot_keeps_height_with_page_list_and_step_view(driver):
    driver.trigger_menu("Examples", "A noisy cloud")
    driver.press_keys("A", "Ctrl+L")
    assert driver.plot_area.step_card.isVisible()
    assert driver.fit_plot.area.height() > 150
    driver.window.resize(1280, 1000)
    driver.wait_until_idle()
    assert driver.plot_area.step_card.isVisible() == driver.loss_plot.isVisible() is True
