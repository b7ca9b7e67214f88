"""Tests of provisional results, which slow computations show until the final ones are ready."""

import numpy as np
import pytest
from PySide6.QtTest import QTest

import gdviz
from gdviz.core.data.dataset import Dataset
from gdviz.core.optim.config import ResolvedConfig
from gdviz.core.sweeps import optimizer_sweep
from gdviz.core.types import ignore_progress
from gdviz.io.opening import OpenOptions
from gdviz.scene.scene import Scene
from gdviz.state import async_value, training_worker
from gdviz.viewmodel import requests
from gdviz.viewmodel.basins import iter_basin_grids
from gdviz.viewmodel.frame import Frame
from gdviz.viewmodel.requests import BasinsRequest, SweepRequest
from tests.support import make_decay_data, make_outlier_data, make_regression, make_scene, open_file
from tests.ui.helpers import record_frames


def assert_frame_is_final(driver):
    """Assert that the displayed frame equals one computed from scratch."""
    expected = Frame.from_scene(driver.playback.capture_scene())
    assert (
        driver.frame.selected_snapshot.trainer.resolved
        == expected.selected_snapshot.trainer.resolved
    )
    np.testing.assert_array_equal(
        driver.frame.selected_snapshot.params, expected.selected_snapshot.params
    )
    np.testing.assert_array_equal(driver.frame.loss_slice.center, expected.loss_slice.center)


@pytest.fixture
def provisional_run(driver, monkeypatch):
    """Hold the window on a provisional run, which is shorter than the final one."""
    estimate = ResolvedConfig(True, 0.01, 50, "constant")
    monkeypatch.setattr(training_worker, "_estimate_config_if_slow", lambda *_: estimate)
    driver.workspace.scheduler._debounce_timer.setInterval(10**6)
    driver.document.open_scene(make_scene(*make_outlier_data(), loss="absolute"))
    driver.wait_until(lambda: driver.frame.is_provisional)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"model": "a*exp(-b*x)"}, {"optimizer": "adam"}])
def test_drag_reuses_resolved_rate_until_mouse_is_idle(driver, options):
    x, y = make_decay_data(30)
    driver.open_scene(make_scene(x, y, **options))
    driver.press_keys("End")
    before, frames = driver.frame.selected_snapshot, record_frames(driver)
    driver.send_mouse_event(QTest.mousePress, driver.map_to_window(driver.fit_plot, x[0], y[0]))
    driver.move_mouse(target := driver.map_to_window(driver.fit_plot, x[0], y[0] + 2))
    driver.wait_until_idle()
    provisional_frame = next(frame for frame, is_provisional in frames if is_provisional)
    assert provisional_frame.selected_snapshot.trainer.resolved == before.trainer.resolved
    assert provisional_frame.scene.data.y[0] == pytest.approx(y[0] + 2, abs=0.05)
    assert provisional_frame.loss_slice.is_ready
    np.testing.assert_allclose(
        provisional_frame.selected_snapshot.optimum,
        driver.frame.selected_snapshot.optimum,
        rtol=1e-6,
    )
    assert_frame_is_final(driver)
    driver.send_mouse_event(QTest.mouseRelease, target)
    driver.press_keys("Ctrl+Z")
    assert driver.points[0] == (x[0], y[0])
    assert_frame_is_final(driver)


def test_slow_rate_validation_shows_estimate_first(driver, monkeypatch):
    monkeypatch.setattr(training_worker, "_RESOLVE_TIMEOUT_S", 0)
    frames = record_frames(driver)
    driver.open_scene(make_scene(*make_outlier_data(), loss="absolute"))
    states = [(bool(frame.snapshots), is_provisional) for frame, is_provisional in frames]
    assert all(has_runs for has_runs, _ in states[states.index((True, True)) :])
    assert states[-1] == (True, False)
    assert_frame_is_final(driver)


@pytest.mark.slow
def test_slow_sweep_shows_provisional_results_before_final_result(driver, monkeypatch):
    monkeypatch.setattr(async_value, "_PROVISIONAL_DELAY_S", 0)
    monkeypatch.setattr(optimizer_sweep, "_FIRST_PROVISIONAL_COST", 500)
    (x, y), options = make_regression(300), {"batch_size": 1, "epochs": 100, "standardize": True}
    driver.open_scene(make_scene(x, y, **options))
    frames = record_frames(driver)
    driver.press_keys("S")
    limits = [
        (frame.get_value(SweepRequest).epoch_limit, frame.get_value(SweepRequest).is_provisional)
        for frame, _ in frames
        if frame.get_value(SweepRequest)
    ]
    assert limits == sorted(limits, key=lambda limit: (limit[0], not limit[1]))
    assert limits[0][1]
    assert not driver.frame.get_value(SweepRequest).is_provisional
    np.testing.assert_array_equal(
        driver.frame.get_value(SweepRequest).losses, gdviz.sweep(x, y, **options).losses
    )


@pytest.mark.slow
def test_drag_can_move_point_outside_domain_of_previous_start(driver):
    x = np.linspace(2, 10, 15)
    driver.open_scene(make_scene(x, 2 * np.log(x + 5) + np.sin(9 * x) / 100, model="a*log(x+b)"))
    driver.scroll_wheel(driver.fit_plot, -5)
    driver.drag(driver.fit_plot, (2, 2 * np.log(7)), (1, 2 * np.log(6)), (-2, 2 * np.log(3)))
    assert driver.points[0][0] < -1.5
    assert_frame_is_final(driver)


@pytest.mark.usefixtures("provisional_run")
def test_provisional_run_is_labeled_and_neither_saved_nor_exported(driver, stub_file_dialog):
    driver.press_keys("End", wait=False)
    driver.wait_until(lambda: driver.frame.is_finished and "still checking" in driver.status_text)
    scene_path = stub_file_dialog("a.gdviz")
    driver.trigger_menu("File", "Save as", wait=False)
    figure_path = stub_file_dialog("a.svg")
    driver.export_figure("SVG", wait=False)
    driver.wait_until(
        lambda: (
            not driver.workspace.export_worker.is_busy
            and not driver.workspace.persistence.worker.is_busy
        )
    )
    assert open_file(scene_path, OpenOptions()).selected_run.resolved is None
    final_snapshot = Frame.from_scene(driver.playback.capture_scene()).selected_snapshot
    assert final_snapshot.format_equation() != driver.frame.selected_snapshot.format_equation()
    assert final_snapshot.format_equation() in figure_path.read_text(encoding="utf-8")


@pytest.mark.usefixtures("provisional_run")
def test_finished_provisional_run_is_replaced_by_finished_final_run(driver):
    driver.press_keys("End", wait=False)
    driver.wait_until(lambda: driver.frame.is_finished)
    driver.workspace.scheduler._debounce_timer.start(0)
    driver.wait_until_idle()
    assert driver.frame.is_finished
    assert driver.frame.scene.epoch > 50
    assert "still checking" not in driver.status_text


@pytest.mark.slow
def test_slow_basins_show_coarse_grid_first(driver, monkeypatch):
    monkeypatch.setattr(async_value, "_PROVISIONAL_DELAY_S", 0)
    driver.open_scene(
        Scene.from_dataset(Dataset.from_function("x^4 - 2*x^2 + y^2")).with_options(rate=0.02)
    )
    frames, iter_basins = record_frames(driver), requests.iter_basin_grids

    def iter_basins_slowly(trainer, loss_slice, report_progress):
        for basins in iter_basins(trainer, loss_slice, report_progress):
            yield basins
            while len(basins.minimum_indices) == 32 and not any(
                frame.get_value(BasinsRequest) is basins for frame, _ in frames
            ):
                report_progress(0)

    monkeypatch.setattr(requests, "iter_basin_grids", iter_basins_slowly)
    driver.press_keys("I")
    grids = {
        len(frame.get_value(BasinsRequest).minimum_indices): frame.get_value(
            BasinsRequest
        ).minimum_indices
        for frame, _ in frames
        if frame.get_value(BasinsRequest)
    }
    assert len(driver.frame.get_value(BasinsRequest).minimum_indices) == 260
    for basin_indices, middle in (
        (grids[32], 16),
        (grids[260], 130),
    ):  # on each side of the ridge at x = 0
        assert {basin_indices[middle, middle - 2], basin_indices[middle, middle + 1]} == {0, 1}


def test_basins_stay_coarse_when_finer_grid_exceeds_cost_budget(monkeypatch):
    monkeypatch.setattr("gdviz.viewmodel.basins._COST_BUDGET", 2e7)
    scene, grid_sizes = Scene.from_dataset(Dataset.from_function("x^4 - 2*x^2 + y^2")), []
    for rate in 1, 0.01:
        frame = Frame.from_scene(scene.with_options(optimizer="newton", rate=rate, epochs=200))
        grid_sizes.append(
            [
                len(basins.minimum_indices)
                for basins in iter_basin_grids(
                    frame.selected_snapshot.trainer, frame.loss_slice, ignore_progress
                )
            ]
        )
    assert grid_sizes == [[13, 32], [13]]


def test_each_drag_move_displays_one_run_length(driver):
    x, y = make_outlier_data()
    driver.open_scene(make_scene(x, y, loss="huber"))
    driver.press_keys("End")
    driver.workspace.scheduler._debounce_timer.setInterval(60_000)  # the debounce timer never fires
    driver.send_mouse_event(QTest.mousePress, driver.map_to_window(driver.fit_plot, x[0, 0], y[0]))
    before, frames = driver.frame.selected_snapshot, record_frames(driver)
    driver.move_mouse(
        target := driver.map_to_window(driver.fit_plot, x[0, 0], y[0] + 0.1 * np.ptp(y))
    )
    driver.wait_until(
        lambda: driver.playback.current_snapshot and not driver.workspace.scheduler.worker.is_busy
    )
    provisional_epochs = {
        frame.scene.epoch for frame, _ in frames if frame.selected_snapshot.run is not before.run
    }
    assert provisional_epochs == {driver.frame.selected_snapshot.computed_epoch}
    assert (
        driver.frame.selected_snapshot.run.gaps[-1]
        < 1e-3 * driver.frame.selected_snapshot.run.gaps[0]
    )
    driver.workspace.scheduler._debounce_timer.start(0)
    driver.send_mouse_event(QTest.mouseRelease, target)
    driver.wait_until_idle()
    assert (
        driver.frame.selected_snapshot.outcome,
        driver.frame.scene.epoch > min(provisional_epochs),
    ) == (
        "converged",
        True,
    )
    assert_frame_is_final(driver)
