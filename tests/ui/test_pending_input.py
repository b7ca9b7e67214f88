"""Tests of committing uncommitted field and cell text before an action."""

import re

import pytest

from gdviz.io.opening import OpenOptions
from tests.support import open_file


def type_in_table_cell(driver, text):
    if driver.window.table_panel is None:
        driver.press_keys("Ctrl+T")
    view = driver.window.table_panel.view
    driver.click(view.viewport(), *view.visualRect(view.model().index(0, 1)).center().toTuple())
    driver.press_keys(*text)


@pytest.mark.usefixtures("five_point_csv")
def test_save_commits_pending_cell_and_field(driver, stub_file_dialog):
    path = stub_file_dialog("talk.gdviz")
    type_in_table_cell(driver, "777")
    driver.press_keys("Ctrl+S")
    assert open_file(path, OpenOptions()).data.y[0] == 777
    driver.type_text(driver.transport.rate_row.rate_edit, "0.03", final_key="Ctrl+S")
    assert open_file(path, OpenOptions()).selected_config.rate == 0.03


@pytest.mark.usefixtures("five_point_csv")
def test_invalid_pending_cell_blocks_save(driver, stub_file_dialog):
    path = stub_file_dialog("talk.gdviz")
    type_in_table_cell(driver, "oops")
    driver.press_keys("Ctrl+S")
    assert "oops" in driver.close_message_boxes()[0].lower()
    assert not path.exists()


@pytest.mark.slow
@pytest.mark.usefixtures("five_point_csv")
def test_export_play_and_close_commit_pending_cell(driver, stub_file_dialog):
    driver.press_keys("End")
    type_in_table_cell(driver, "12")
    path = stub_file_dialog("figure.svg")
    driver.export_figure("SVG")
    assert re.search(r"ŷ = 10\.20+ − 1\.40+·x", path.read_text(encoding="utf-8"))
    type_in_table_cell(driver, "3")
    driver.click_button("Play or pause")
    assert driver.points[0] == (1, 3)
    type_in_table_cell(driver, "4")
    assert driver.window.close()
    assert open_file(driver.workspace.recovery.list_files()[0].path, OpenOptions()).data.y[0] == 4
