"""Tests of the coefficient plot."""

from tests.support import make_regression, make_scene


def test_scrolling_reveals_every_coefficient(driver):
    driver.open_scene(make_scene(*make_regression(200, 30)))
    plot = driver.plot_area.cards["coefficients"].plot
    visible_rows = set(plot.visible_rows)
    assert len(visible_rows) < 31
    for _ in range(31):
        driver.scroll_wheel(plot, -1)
        visible_rows |= set(plot.visible_rows)
    assert visible_rows == set(range(31))
    assert "RMSE" in driver.plot_area.fit_card.metrics.text()
