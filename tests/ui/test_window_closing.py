"""Tests of closing the window: prompts and worker shutdown."""

import pytest

from gdviz.io.opening import OpenOptions
from tests.support import FIVE_POINTS, make_scene, open_file


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "should_close", "expected_rate"),
    [("Cancel", False, None), ("Discard", True, None), ("Save", True, 0.3)],
)
@pytest.mark.usefixtures("five_point_csv")
def test_closing_modified_scene_prompts_to_save(
    driver, stub_file_dialog, answer, should_close, expected_rate
):
    path = stub_file_dialog("talk.gdviz")
    driver.press_keys("Ctrl+S", "Right")
    assert not driver.window.isWindowModified()
    driver.type_text(driver.transport.rate_row.rate_edit, "0.3")
    driver.queue_dialog_answers(answer)
    assert driver.window.close() == should_close
    assert open_file(path, OpenOptions()).selected_config.rate == expected_rate


def test_closing_during_run_joins_worker_threads(driver):
    driver.open_scene(make_scene(*FIVE_POINTS, rate=1e-9, epochs=10**7))
    driver.press_keys("S", "Space", wait=False)
    driver.wait_until(lambda: driver.frame.scene.epoch > 3000)
    assert driver.window.close()
    assert not driver.workspace.scheduler.worker.isRunning()
    assert not any(worker.isRunning() for worker in driver.workspace.tasks.get_workers())


@pytest.mark.parametrize("answer", ["Cancel", "Discard", "Save"])
def test_closing_prompts_when_recovery_directory_is_unwritable(driver, stub_file_dialog, answer):
    driver.workspace.recovery.directory.write_text("a file in the way")
    driver.click(driver.fit_plot, 2, 3)
    path, questions = stub_file_dialog("mine.gdviz"), driver.queue_dialog_answers(answer)
    assert driver.window.close() == (answer != "Cancel")
    assert "cannot be kept" in questions[0]
    assert path.exists() == (answer == "Save")


@pytest.mark.slow
@pytest.mark.usefixtures("five_point_csv")
def test_closing_prompts_during_export(driver, stub_file_dialog):
    path = stub_file_dialog("run.gif")
    driver.export_figure("Animated", wait=False)
    questions = driver.queue_dialog_answers("Cancel")
    assert not driver.window.close()
    driver.wait_until_idle()
    assert ("run.gif" in questions[0], path.exists()) == (True, True)
