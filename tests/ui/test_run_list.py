"""Tests of adding, continuing and comparing runs."""

import numpy as np
import pytest

from tests.support import evaluate_equation, make_regression, make_scene
from tests.ui.helpers import approx_params_after


@pytest.mark.slow
@pytest.mark.usefixtures("five_point_scene")
def test_run_list_compares_hides_removes_and_copies_runs(driver):
    driver.click_button("Four rates")
    driver.press_keys("Space")
    outcomes = [snapshot.outcome for snapshot in driver.frame.snapshots]
    assert outcomes == ["unfinished", "converged", "converged", "diverged"]
    assert "diverged at" in driver.window.run_list_panel.list_widget.item(3).text()
    assert driver.loss_plot.view_box.viewRange()[1][1] < 4, (
        "the diverging run must not flatten the others"
    )
    driver.click(driver.window.run_list_panel.list_widget.viewport(), 14, 140)
    assert len(driver.frame.visible_snapshots) == 3
    driver.click_button("Remove")
    for _ in range(6):
        driver.click_button("Copy")
    assert sorted(run_spec.color_index for run_spec in driver.document.scene.runs) == list(range(8))


@pytest.mark.usefixtures("five_point_scene")
def test_continue_from_here_starts_at_current_params(driver):
    driver.press_keys("Right", "Right")
    driver.click_button("Continue from here")
    driver.press_keys("Right")
    assert driver.frame.selected_snapshot.original_params == approx_params_after(0.01, 3)


@pytest.mark.slow
def test_compared_optimizers_get_separate_rates_and_share_start(driver):
    driver.trigger_menu("Examples", "Functions", "A saddle")
    driver.press_keys("Ctrl+5", "End")
    assert [snapshot.outcome for snapshot in driver.frame.snapshots] == ["converged"] * 5
    assert len({snapshot.trainer.resolved.rate for snapshot in driver.frame.snapshots}) >= 4
    driver.click(driver.side_plot, 1.5, -2)
    assert len({run_spec.config.start for run_spec in driver.document.scene.runs}) == 1


@pytest.mark.slow
def test_continued_polynomial_run_keeps_loss_with_offset_x(driver):
    x, y = make_regression(20)
    driver.open_scene(make_scene(x + 2000, y, degree=6))
    driver.press_keys(*["Right"] * 9)
    driver.click_button("Continue from here")
    original, continued = driver.frame.snapshots
    assert continued.run.losses[0] == pytest.approx(original.run.losses[9], rel=1e-9)
    predictions = evaluate_equation(driver.plot_area.fit_card.equation.text(), x=x[:, 0] + 2000)
    assert np.mean((predictions - y) ** 2) / 2 == pytest.approx(original.run.losses[9], rel=0.01)
