"""Tests of the prompts on leaving or closing an unsaved lesson."""

import pytest

from gdviz.io.scene_format import read_archive
from tests.support import FIVE_POINTS_CSV
from tests.ui.helpers import get_captions, read_saved_file, type_caption


def make_recovery_unwritable(driver, tmp_path):
    driver.wait_until_idle()
    (tmp_path / "file").touch()
    driver.workspace.recovery.directory = tmp_path / "file" / "unsaved"


def open_other_csv(driver, stub_file_dialog):
    stub_file_dialog("other.csv", FIVE_POINTS_CSV)
    driver.press_keys("Ctrl+O")


LEAVE_ACTIONS = {
    "leave": lambda driver, stub_file_dialog: driver.click_button("Leave"),
    "course": lambda driver, stub_file_dialog: driver.open_lesson("Momentum"),
    "example": lambda driver, stub_file_dialog: driver.trigger_menu("Examples", "Five"),
    "file": open_other_csv,
}


@pytest.mark.slow
@pytest.mark.parametrize("route", LEAVE_ACTIONS)
@pytest.mark.usefixtures("three_page_lesson")
def test_leaving_lesson_prompts_when_recovery_directory_is_unwritable(
    driver, stub_file_dialog, tmp_path, route
):
    make_recovery_unwritable(driver, tmp_path)
    type_caption(driver, "Only copy")
    driver.click_button("Done")
    for answer, is_open in ("Cancel", True), ("Discard", False):
        questions = driver.queue_dialog_answers(answer)
        LEAVE_ACTIONS[route](driver, stub_file_dialog)
        driver.activate_window()
        assert "cannot be kept" in questions[0]
        assert ("Only copy" in get_captions(driver)) == is_open
    assert driver.window.close()


@pytest.mark.slow
@pytest.mark.usefixtures("three_page_lesson")
def test_leaving_lesson_saves_it_on_request(driver, stub_file_dialog, tmp_path):
    make_recovery_unwritable(driver, tmp_path)
    type_caption(driver, "Only copy")
    path = stub_file_dialog("talk.gdviz")
    driver.queue_dialog_answers("Save")
    driver.click_button("Leave")
    assert not driver.workspace.lesson.pages
    assert read_saved_file(path).pages[2].caption == "Only copy"


@pytest.mark.slow
@pytest.mark.parametrize("is_recovered", [False, True])
@pytest.mark.parametrize("answer", ["Cancel", "Discard", "Save"])
@pytest.mark.usefixtures("three_page_lesson")
def test_closing_prompts_for_never_saved_lesson(driver, stub_file_dialog, answer, is_recovered):
    if is_recovered:
        driver.click_button("Leave")
        driver.trigger_menu("File", "Reopen unsaved", "My lesson")
    path, questions = stub_file_dialog("talk.gdviz"), driver.queue_dialog_answers(answer)
    assert driver.window.close() == (answer != "Cancel")
    assert questions == ["This lesson has never been saved. Save it?"]
    assert path.exists() == (answer == "Save")


@pytest.mark.slow
def test_closing_unedited_builtin_lesson_does_not_prompt(driver):
    driver.open_lesson("Momentum")
    driver.press_keys("Up", "Ctrl+L", "PgDown", "End")
    questions = driver.queue_dialog_answers("Cancel")
    assert (driver.window.close(), questions) == (True, [])


@pytest.mark.slow
@pytest.mark.usefixtures("three_page_lesson")
def test_closing_prompts_for_modified_lesson(driver, stub_file_dialog):
    path = stub_file_dialog("talk.gdviz")
    driver.press_keys("Ctrl+S")
    type_caption(driver, "Last words")
    questions = driver.queue_dialog_answers("Save")
    driver.window.close()
    assert "lesson" in questions[0]
    assert read_archive(path.read_bytes(), "talk").pages[2].caption == "Last words"
