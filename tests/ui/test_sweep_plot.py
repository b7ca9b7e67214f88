"""Tests of the sweep plot."""

import numpy as np
import pytest

from gdviz.core.sweeps import optimizer_sweep
from gdviz.state import training_worker
from gdviz.viewmodel.requests import SweepRequest
from tests.support import make_regression, make_scene, make_sine_data
from tests.ui.helpers import record_frames


@pytest.mark.slow
def test_click_on_model_sweep_sets_swept_value(driver):
    driver.open_scene(make_scene(*make_sine_data(24), holdout=0.25))
    driver.press_keys("S")
    driver.select_option(driver.plot_area.side_card.selectors["over"], "degree")
    driver.click(driver.side_plot, 5, np.mean(driver.side_plot.y_range))
    assert driver.document.scene.selected_config.degree == 5
    driver.select_option(driver.plot_area.side_card.selectors["over"], "lasso λ")
    driver.click(driver.side_plot, -1, np.mean(driver.side_plot.y_range))
    assert driver.document.scene.selected_config.lasso == pytest.approx(0.1, rel=0.1)


@pytest.mark.slow
def test_click_on_truncated_sweep_keeps_epoch_limit(driver, monkeypatch):
    monkeypatch.setattr(optimizer_sweep, "_SWEEP_COST_BUDGET", 5_000)
    driver.open_scene(make_scene(*make_regression(300), batch_size=1))
    driver.press_keys("S")
    epoch_limit = driver.frame.selected_snapshot.trainer.resolved.epochs
    frames = record_frames(driver)
    assert driver.frame.get_value(SweepRequest).epoch_limit < epoch_limit
    driver.click(
        driver.side_plot.viewport(), driver.side_plot.width() / 2, driver.side_plot.height() / 3
    )
    assert (
        driver.frame.selected_snapshot.trainer.resolved.epochs
        == driver.frame.get_value(SweepRequest).epoch_limit
        == epoch_limit
    )
    assert {frame.scene.view.side for frame, _ in frames} == {"sweep"}


@pytest.mark.slow
def test_finished_sweep_is_reused_after_slow_config_resolution(driver, monkeypatch):
    driver.open_scene(make_scene(*make_regression(30), ridge=0.1))
    driver.press_keys("S")
    driver.select_option(driver.plot_area.side_card.selectors["over"], "ridge λ")
    before = driver.frame.get_value(SweepRequest)
    frames = record_frames(driver)
    prepare = training_worker.TrainingWorker.prepare_runs

    def prepare_slowly(worker, run_group, target_epoch, report_progress):
        while all(frame.snapshots for frame, _ in frames):
            report_progress(0)
        prepare(worker, run_group, target_epoch, report_progress)

    monkeypatch.setattr(training_worker.TrainingWorker, "prepare_runs", prepare_slowly)
    driver.workspace.run_config.change_options("ridge", ridge=0.5)
    driver.wait_until_idle()
    assert {frame.get_value(SweepRequest) for frame, _ in frames if not frame.snapshots} == {None}
    assert driver.frame.get_value(SweepRequest) is before


@pytest.mark.usefixtures("five_point_scene")
def test_rate_sweep_sets_clicked_rate_and_follows_data(driver):
    driver.click_button("Sweep")
    driver.click(driver.side_plot, -1.5, 0)
    assert driver.document.scene.selected_config.rate == pytest.approx(10**-1.5, rel=0.06)
    driver.drag(driver.fit_plot, (5, 5), (5.2, 3))
    assert (
        driver.frame.get_value(SweepRequest).rate_limit
        == driver.frame.selected_snapshot.run.trainer.rate_analysis.max_stable_rate
        < 0.169
    )
