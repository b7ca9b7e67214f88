"""Tests of `ColumnNameEditor`, driven through the window."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from gdviz.io.opening import OpenOptions, load_scene
from tests.support import FIVE_POINTS, make_scene

CSV = b"hours,age,mark\n1,20,52\n2,23,55\n3,19,61\n4,25,64\n5,22,71\n"


@pytest.fixture
def marks_table(driver):
    driver.open_scene(load_scene(CSV, "marks.csv", OpenOptions(x=("hours",), y="mark")))


def get_names(driver):
    return [column.name for column in driver.document.scene.data.table.columns]


def type_name(driver, text, final_key="Return"):
    editor = QApplication.focusWidget()
    assert editor.accessibleName() == "Column name"
    driver.press_keys("Delete")
    for character in text:
        QTest.keyClick(driver.window.windowHandle(), character)
    if final_key:
        driver.press_keys(final_key)
    return editor


def trigger_menu_item(driver, text):
    menu = QApplication.activePopupWidget()
    (action,) = (action for action in menu.actions() if action.text() == text)
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
    driver.activate_window()
    driver.wait_until_idle()


def double_click(driver, widget, position):
    driver.send_mouse_event(QTest.mouseDClick, widget.mapTo(driver.window, position))
    driver.wait_until_idle()


@pytest.mark.usefixtures("marks_table")
def test_rename_button_renames_y_in_one_undo_step(driver):
    driver.click_button("Rename")
    trigger_menu_item(driver, "Rename “mark”")
    editor = type_name(driver, "<b>final</b> mark")
    assert not editor.isVisible()
    assert driver.window.data_panel.y_combo.currentText() == "<b>final</b> mark"
    assert driver.frame.scene.data.y_column.name == "<b>final</b> mark"
    driver.press_keys("Ctrl+Z")
    assert get_names(driver) == ["hours", "age", "mark"]


@pytest.mark.usefixtures("marks_table")
def test_double_click_renames_x_in_the_axis_and_the_equation(driver):
    view = driver.window.data_panel.x_list
    double_click(driver, view.viewport(), view.visualItemRect(view.item(0)).center())
    type_name(driver, "study time")
    assert driver.fit_plot.x_axis.title == "study time"
    assert "study time" in driver.plot_area.fit_card.equation.text()
    assert driver.window.model_panel.predict_edit.placeholderText().startswith("study")


@pytest.mark.usefixtures("marks_table")
def test_context_menu_renames_a_column_without_selecting_it(driver):
    view = driver.window.data_panel.x_list
    position = view.visualItemRect(view.item(1)).center()
    global_position = view.viewport().mapToGlobal(position)
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, position, global_position)
    QApplication.sendEvent(view.viewport(), event)
    trigger_menu_item(driver, "Rename “age”")
    type_name(driver, "years")
    assert get_names(driver) == ["hours", "years", "mark"]
    assert driver.document.scene.data.selection.x == (0,)


@pytest.mark.usefixtures("marks_table")
def test_f2_renames_the_focused_x_column(driver):
    driver.window.data_panel.x_list.setFocus(Qt.FocusReason.TabFocusReason)
    driver.press_keys("Down", "F2")
    type_name(driver, "years")
    assert get_names(driver) == ["hours", "years", "mark"]


@pytest.mark.parametrize(("name", "message"), [("", "must not be empty"), ("age", "already named")])
@pytest.mark.usefixtures("marks_table")
def test_invalid_name_shows_a_message(driver, name, message):
    driver.window.data_panel.y_combo.setFocus()
    driver.press_keys("F2")
    editor = type_name(driver, name)
    assert message in QToolTip.text()
    assert (editor.hasFocus(), editor.text()) == (True, name)
    assert get_names(driver) == ["hours", "age", "mark"]


@pytest.mark.usefixtures("marks_table")
def test_focus_loss_applies_name(driver):
    driver.window.data_panel.y_combo.setFocus()
    driver.press_keys("F2")
    editor = type_name(driver, "grade", final_key=None)
    driver.click(driver.window.data_panel.name_label)
    assert not editor.isVisible()
    assert get_names(driver) == ["hours", "age", "grade"]


@pytest.mark.usefixtures("marks_table")
def test_focus_loss_reports_invalid_name(driver):
    driver.window.data_panel.y_combo.setFocus()
    driver.press_keys("F2")
    type_name(driver, "age", final_key=None)
    driver.click(driver.window.data_panel.name_label)
    assert driver.window.toast.isVisible()
    assert "already named" in driver.window.toast.text_label.text()
    assert get_names(driver) == ["hours", "age", "mark"]


@pytest.mark.usefixtures("marks_table")
def test_escape_cancels_rename(driver):
    driver.window.data_panel.y_combo.setFocus()
    driver.press_keys("F2")
    assert not type_name(driver, "grade", final_key="Esc").isVisible()
    assert get_names(driver) == ["hours", "age", "mark"]


@pytest.mark.usefixtures("marks_table")
def test_save_commits_pending_name(driver, stub_file_dialog):
    path = stub_file_dialog("marks.gdviz")
    driver.window.data_panel.y_combo.setFocus()
    driver.press_keys("F2")
    type_name(driver, "grade", final_key="Ctrl+S")
    assert load_scene(path.read_bytes(), path.name, OpenOptions()).data.y_column.name == "grade"


@pytest.mark.usefixtures("marks_table")
def test_opening_other_data_discards_pending_name(driver):
    driver.window.data_panel.y_combo.setFocus()
    driver.press_keys("F2")
    editor = type_name(driver, "grade", final_key=None)
    driver.open_scene(make_scene(*FIVE_POINTS))
    assert not editor.isVisible()
    assert get_names(driver) == ["x", "y"]


@pytest.mark.usefixtures("marks_table")
def test_double_click_on_table_header_renames_column(driver):
    driver.press_keys("Ctrl+T")
    header = driver.window.table_panel.view.horizontalHeader()
    double_click(driver, header, QPoint(header.sectionViewportPosition(2) + 20, 8))
    type_name(driver, "grade")
    assert driver.window.table_panel.model.headerData(2, Qt.Orientation.Horizontal) == "grade"


def test_f2_opens_the_table_for_clicked_points_and_edits_a_cell_there(driver):
    driver.click(driver.fit_plot, 2, 3)
    driver.press_keys("F2")
    type_name(driver, "time")
    assert get_names(driver) == ["time", "y"]
    view = driver.window.table_panel.view
    view.setFocus()
    view.setCurrentIndex(driver.window.table_panel.model.index(0, 0))
    driver.press_keys("F2")
    assert view.indexWidget(view.currentIndex()) is QApplication.focusWidget()
