"""Tests of the view of the next step's equations."""

import pytest


@pytest.mark.usefixtures("five_point_scene")
def test_step_view_shows_gradient_and_update_values(driver):
    driver.click_button("Step arithmetic")
    step_view = driver.plot_area.step_card.equation_view
    driver.wait_until(
        lambda: "(−4,\u00a0−13.2)" in step_view.text() and "(0.04,\u00a00.132)" in step_view.text()
    )
    driver.press_keys("Right")
    driver.wait_until(lambda: "(−3.564,\u00a0−11.63)" in step_view.text())
