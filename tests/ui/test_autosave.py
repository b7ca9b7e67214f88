"""Tests of autosave and the recovery of unsaved work."""

import tracemalloc
from dataclasses import replace

import pytest
from PySide6.QtWidgets import QApplication

from gdviz.core.data.edits import RemoveRows
from gdviz.io import recovery
from gdviz.io.opening import OpenOptions
from gdviz.io.scene_format import save_scene
from tests.support import FIVE_POINTS, make_regression, make_scene, open_file
from tests.ui.driver import Driver


@pytest.mark.slow
def test_edited_examples_do_not_evict_clicked_points(driver, monkeypatch):
    monkeypatch.setattr(recovery, "_MAX_FILE_COUNT", 2)
    driver.click(driver.fit_plot, 2, 3)
    for menu_path in [("Examples", "Five"), ("Lessons", "Fitting", "One step")] * 2:
        driver.trigger_menu(*menu_path)
        driver.press_keys("Up")
        driver.drag(driver.fit_plot, (3, 5), (3, 3))
        driver.workspace.persistence.flush_autosave()
    driver.wait_until_idle()
    driver.trigger_menu("File", "Reopen unsaved work", "Placed points")
    assert driver.points == [pytest.approx((2, 3), abs=0.04)]


@pytest.mark.slow
def test_small_file_edits_do_not_evict_pasted_table(driver, stub_file_dialog, monkeypatch):
    monkeypatch.setattr(recovery, "_MAX_FILE_COUNT", 2)
    rows = [f"{index},{index % 7}\n" for index in range(100)]
    QApplication.clipboard().setText("x,y\n" + "".join(rows[:30]))
    driver.press_keys("Ctrl+V")
    stub_file_dialog("data.csv", "x,y\n" + "".join(rows))
    for _ in range(4):
        driver.press_keys("Ctrl+O")
        driver.click(driver.fit_plot, 50, 3.5)
        driver.workspace.persistence.flush_autosave()
    driver.wait_until_idle()
    recovery_files = driver.workspace.recovery.list_files()
    assert sorted(len(open_file(file.path, OpenOptions()).data) for file in recovery_files) == [
        30,
        101,
        101,
    ]


def test_last_work_button_skips_the_backup_of_a_replaced_file(driver, tmp_path):
    driver.click(driver.fit_plot, 2, 3)
    driver.workspace.persistence.flush_autosave()
    driver.wait_until_idle()
    for rate in 0.01, 0.02:
        driver.workspace.recovery.save_with_backup(
            make_scene(*FIVE_POINTS, rate=rate), tmp_path / "talk.gdviz"
        )
    next_launch = Driver()
    next_launch.click_button("Last work")
    points = next_launch.points
    next_launch.close()
    assert points == [pytest.approx((2, 3), abs=0.04)]


@pytest.mark.usefixtures("five_point_csv")
def test_save_as_backs_up_replaced_scene_with_same_data(driver, stub_file_dialog):
    save_scene(
        replace(driver.document.scene, caption="Week 1"), path := stub_file_dialog("talk.gdviz")
    )
    driver.trigger_menu("File", "Save as")
    assert open_file(path, OpenOptions()).caption == ""
    driver.trigger_menu("File", "Reopen unsaved work", "talk (replaced)")
    assert driver.document.scene.caption == "Week 1"


@pytest.mark.slow
def test_large_table_edits_copy_neither_table_nor_recovery_file(driver):
    x, y = make_regression(200_000)
    driver.open_scene(make_scene(x, y))
    driver.press_keys("Up")
    driver.workspace.persistence.flush_autosave()
    driver.wait_until_idle()
    (recovery_file,) = driver.workspace.recovery.list_files()
    inode = recovery_file.path.stat().st_ino

    tracemalloc.start()
    for _ in range(30):
        driver.document.edit_table(RemoveRows(((1, 2),)), "remove point")
    driver.press_keys("Up")
    allocated_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert allocated_bytes < 4 * (x.nbytes + y.nbytes)

    driver.workspace.persistence.flush_autosave()
    driver.wait_until_idle()
    (recovery_file,) = driver.workspace.recovery.list_files()
    recovered = recovery.read_recovery_file(recovery_file.path, lambda fraction: None)
    assert recovery_file.path.stat().st_ino == inode, "the table is not written again"
    assert (recovered.runs, recovered.data.y[1]) == (driver.document.scene.runs, y[31])
    driver.press_keys(*["Ctrl+Z"] * 31, wait=False)
    assert driver.document.scene.data.y.tolist() == y.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("has_crashed", [False, True])
def test_unsaved_work_and_theme_are_restored_on_relaunch(driver, has_crashed):
    driver.trigger_menu("View", "Theme", "Dark")
    driver.click(driver.fit_plot, 2, 3)
    if has_crashed:
        driver.wait_until(lambda: list(driver.workspace.recovery.directory.glob("*.gdviz")))
    else:
        assert driver.window.close()
    relaunched = Driver()
    relaunched.click_button("Last work")
    points, card_color = relaunched.points, relaunched.window.appearance.theme.card
    relaunched.close()
    assert (points, card_color) == (driver.points, "#1c222b")
