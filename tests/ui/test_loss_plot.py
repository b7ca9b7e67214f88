"""Tests of the loss curve plot."""

import pytest

import gdviz
from tests.support import FIVE_POINTS, make_regression, make_scene
from tests.ui.driver import get_curves
from tests.ui.helpers import FIRST_RUN_COLOR


def test_loss_plot_draws_every_early_epoch_of_long_run(driver):
    driver.open_scene(make_scene(*FIVE_POINTS, rate=0.05, epochs=2000))
    driver.trigger_menu("View", "Epoch axis", "Linear")
    driver.press_keys(*["Right"] * 6)
    epochs, log_losses = get_curves(driver.loss_plot)[0].getData()
    assert sorted(set(epochs)) == list(range(7))
    assert 10**log_losses == pytest.approx(
        gdviz.fit(*FIVE_POINTS, rate=0.05).losses[epochs.astype(int)]
    )


@pytest.mark.slow
def test_noisy_loss_keeps_thin_opaque_line(driver):
    driver.open_scene(
        make_scene(*make_regression(30), rate=0.2, epochs=3000, standardize=True, batch_size=1)
    )
    driver.press_keys("End")
    image, column = driver.loss_plot.grab().toImage(), driver.loss_plot.width() // 2
    assert (
        2
        <= [image.pixelColor(column, y).name() for y in range(image.height())].count(
            FIRST_RUN_COLOR
        )
        < 15
    )
