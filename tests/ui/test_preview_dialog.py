"""Tests of `PreviewDialog`: inspecting a parsed file and correcting its read options."""

import openpyxl
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLabel

from gdviz.core.data.edits import RemoveRows, SetCells
from gdviz.io.recovery import RetentionPriority
from gdviz.ui.panels.preview import PreviewDialog
from tests.support import FIVE_POINTS_CSV, TIMEOUT_SECONDS
from tests.ui.driver import LEFT_BUTTON, RIGHT_BUTTON
from tests.ui.helpers import TIMES_CSV

PREVIEW_BUTTON_TEXT = "See how it was read…"
TRANSPOSED_TSV = "Hours\t1\t2\t3\t4\nMark\t52\t55\t61\t64\n"
FILMS_CSV = "Box office\n\nfilm,budget,takings\nA,10,31\nB,20,58\nC,30,NA\nD,40,120\nSum,50,170\n"


class PreviewDriver:
    """Drives the open preview dialog with mouse and key events."""

    def __init__(self, driver):
        (self.dialog,) = find_preview_dialogs(driver)
        self.driver, self.lines, self.options_form = (
            driver,
            self.dialog.lines_view,
            self.dialog.options_form,
        )
        self.activate_dialog()

    def activate_dialog(self):
        self.dialog.activateWindow()
        assert QTest.qWaitForWindowActive(self.dialog, 1000 * TIMEOUT_SECONDS)

    def wait_until_idle(self):
        self.driver.wait_until_idle()
        self.activate_dialog() if find_preview_dialogs(
            self.driver
        ) else self.driver.activate_window()

    def read_rows(self):
        """Return the line number, status and "|"-joined cells of each row."""
        view, rows = self.lines, []
        for row in range(view.rowCount()):
            status = view.cellWidget(row, 0) or view.item(row, 0)
            cells = (
                view.item(row, column_index).text() for column_index in range(1, view.columnCount())
            )
            rows.append(
                (view.verticalHeaderItem(row).text(), status.text(), "|".join(filter(None, cells)))
            )
        return rows

    def click(self, widget, position=None, action=QTest.mouseClick, settle=True):
        dialog_position = widget.mapTo(self.dialog, position or widget.rect().center())
        action(
            self.dialog.windowHandle(), LEFT_BUTTON, Qt.KeyboardModifier.NoModifier, dialog_position
        )
        if settle:
            self.wait_until_idle()

    def click_row(self, row, action=QTest.mouseClick):
        self.click(
            self.lines.viewport(),
            self.lines.visualItemRect(self.lines.item(row, 1)).center(),
            action,
        )

    def click_button(self, text, settle=True):
        buttons = self.dialog.findChildren(QAbstractButton)
        (button,) = (child for child in buttons if child.text() == text and child.isVisible())
        self.click(button, settle=settle)

    def press_key(self, key):
        QTest.keyClick(self.dialog.windowHandle(), QKeySequence(key)[0].key())
        self.wait_until_idle()

    def type_text(self, field, text, final_key="Return"):
        self.click(field)
        field.selectAll()
        QTest.keyClicks(field, text)
        if final_key:
            self.press_key(final_key)

    def select_option(self, combo, text):
        combo = self.options_form.option_combos.get(combo, combo)
        assert combo.isVisible()
        combo.showPopup()
        combo.view().setCurrentIndex(combo.model().index(combo.findText(text), 0))
        QTest.keyClick(combo.view(), Qt.Key.Key_Return)
        self.wait_until_idle()


def find_preview_dialogs(driver):
    return [dialog for dialog in driver.window.findChildren(PreviewDialog) if dialog.isVisible()]


@pytest.fixture
def open_file_content(driver, stub_file_dialog):
    def open_content(content, name="t.csv"):
        path = stub_file_dialog(name)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        driver.press_keys("Ctrl+O")
        return path

    return open_content


def open_preview(driver):
    driver.click_button(PREVIEW_BUTTON_TEXT)
    return PreviewDriver(driver)


def test_unambiguous_file_opens_without_dialog_and_can_be_previewed(driver, open_file_content):
    assert not driver.window.data_panel.preview_button.isVisible()
    open_file_content(FIVE_POINTS_CSV).unlink()
    assert not find_preview_dialogs(driver)
    version, preview = driver.document.version, open_preview(driver)
    assert preview.read_rows()[:2] == [("1", "Names", "x|y"), ("2", "Data", "1|2")]
    assert not preview.dialog.banner.isVisible()
    preview.press_key("Return")
    assert (find_preview_dialogs(driver), driver.document.version) == ([], version)
    driver.press_keys("Space")
    assert driver.frame.is_finished, "shortcuts work after the dialog closes"


@pytest.mark.slow
def test_including_total_row_can_be_undone(driver, open_file_content):
    open_file_content(FILMS_CSV)
    preview = open_preview(driver)
    assert preview.read_rows() == [
        ("1", "Left out: above the table", "Box office"),
        ("3", "Names", "film|budget|takings"),
        ("4", "Data", "A|10|31"),
        ("5", "Data", "B|20|58"),
        ("6", "Skipped: no takings", "C|30|NA"),
        ("7", "Data", "D|40|120"),
        ("8", "Left out: a total", "Sum|50|170"),
    ]
    preview.click_button("Left out: a total")
    assert preview.read_rows()[-1] == ("8", "Brought back", "Sum|50|170")
    assert len(driver.points) == 3
    preview.click_button("Apply")
    assert driver.points == [(10, 31), (20, 58), (40, 120), (50, 170)]
    driver.press_keys("Ctrl+Z")
    assert len(driver.points) == 3
    driver.press_keys("Ctrl+Y")
    preview = open_preview(driver)
    preview.click_button("Brought back")
    preview.click_button("Apply")
    assert len(driver.points) == 3


def test_ambiguous_orientation_blocks_open_until_answered(driver):
    QGuiApplication.clipboard().setText(TRANSPOSED_TSV)
    driver.press_keys("Ctrl+V")
    preview = PreviewDriver(driver)
    preview.press_key("Return")
    assert (driver.points, preview.dialog.open_button.isEnabled()) == ([], False)
    preview.click_button("Variables in rows")
    assert preview.read_rows()[:2] == [("1", "Names", "Hours|Mark"), ("2", "Data", "1|52")]
    preview.click_button("Open")
    assert (driver.points, driver.fit_plot.y_axis.title) == (
        [(1, 52), (2, 55), (3, 61), (4, 64)],
        "Mark",
    )
    assert driver.document.version.retention_priority == RetentionPriority.POINTS


def test_cancel_keeps_current_document(driver, open_file_content):
    open_file_content(FIVE_POINTS_CSV)
    version = driver.document.version
    open_file_content(TRANSPOSED_TSV)
    PreviewDriver(driver).press_key("Esc")
    assert (find_preview_dialogs(driver), driver.document.version) == ([], version)


@pytest.mark.parametrize(("answer", "expected_count"), [("Skip 9999", 3), ("Keep as data", 4)])
def test_suspected_missing_code_prompts(driver, open_file_content, answer, expected_count):
    path = open_file_content("age,score\n21,12\n25,9999\n30,17\n34,19\n")
    preview = PreviewDriver(driver)
    assert "line 3: does 9999" in preview.dialog.message_label.text()
    preview.click_button(answer)
    preview.press_key("Return")
    assert (len(driver.points), driver.document.version.source_path) == (expected_count, path)


def test_missing_codes_option_fixes_parse_error(driver, open_file_content):
    open_file_content("x,y\n1,2\n2,gone\n3,gone\n4,gone\n5,10\n")
    preview = PreviewDriver(driver)
    assert "'y' holds text" in preview.dialog.message_label.text()
    preview.type_text(preview.options_form.missing_codes_edit, "gone, -1", final_key=None)
    preview.click(preview.dialog.name_label)
    preview.click_button("Open")
    assert (driver.points, driver.close_message_boxes()) == ([(1, 2), (5, 10)], [])


def test_header_line_is_set_by_double_click_or_typing(driver, open_file_content):
    open_file_content("Trial 4\n10;20\n1;3\n2;5\n3;8\n")
    preview = open_preview(driver)
    preview.click_row(1, QTest.mouseDClick)
    assert (preview.read_rows()[1], preview.options_form.header_edit.text()) == (
        ("2", "Names", "10|20"),
        "2",
    )
    preview.type_text(preview.options_form.header_edit, "99")
    assert "no line 99" in preview.dialog.message_label.text()
    preview.type_text(preview.options_form.header_edit, "3", final_key=None)
    preview.click_button("Reset")
    preview.type_text(preview.options_form.header_edit, "3", final_key=None)
    preview.click_button("Apply")
    assert (driver.points, driver.fit_plot.y_axis.title) == ([(2, 5), (3, 8)], "3")


def test_separator_decimal_mark_and_encoding_options_apply(driver, open_file_content):
    open_file_content("Цена;Вес\n1,500;2,250\n3,500;4,750\n".encode("cp1251"))
    preview = open_preview(driver)
    preview.select_option("separator", "Comma")
    assert preview.read_rows()[1][2] == "1|500;2|250"
    preview.select_option("separator", "Semicolon")
    preview.select_option("decimal", "Point: 1.5")
    preview.select_option("encoding", "Cyrillic (1251)")
    assert preview.read_rows()[1][2] == "1500|2250"
    preview.click_button("Apply")
    assert (driver.points, driver.fit_plot.y_axis.title) == ([(1500, 2250), (3500, 4750)], "Вес")


@pytest.mark.slow
def test_reparsing_keeps_runs_columns_answers_and_edits(
    driver, open_file_content, stub_file_dialog
):
    open_file_content(
        "day,a,b\n01/02/1970,5,1\n02/02/1970,6,0\n03/02/1970,9,3\n04/02/1970,7,4\n05/03/1970,4,8\n"
    )
    driver.select_option(driver.window.data_panel.y_combo, "a")
    driver.click(driver.window.data_panel.x_list.viewport(), 90, 10)
    driver.click_button("Day first")
    driver.press_keys("Ctrl+4")
    driver.document.edit_table(SetCells(0, ((1, 50.0),)), "typing")
    driver.document.edit_table(RemoveRows(((2, 3),)), "remove rows")
    driver.document.edit_table(SetCells(4, ((0, 70.0), (1, 2.0))), "typing")
    path = stub_file_dialog("talk.gdviz")
    driver.press_keys("Ctrl+S")
    preview = open_preview(driver)
    assert preview.options_form.option_combos["dates"].currentText() == "Day first"
    preview.type_text(preview.options_form.missing_codes_edit, "6")
    preview.click_button("Apply")
    assert driver.points == [(31, 50), (34, 7), (63, 4), (70, 2)]
    assert (len(driver.frame.snapshots), driver.document.path) == (4, path)
    preview = open_preview(driver)
    preview.select_option("transpose", "In rows")
    assert "3 edits" in preview.dialog.message_label.text()


def test_workbook_preview_switches_sheets(driver, stub_file_dialog):
    workbook = openpyxl.Workbook()
    for row in ("t", 1, 2, 3), ("v", 1.234, 987, 5):
        workbook.active.append(row)
    workbook.create_sheet("Other").append((7, 8))
    workbook.save(stub_file_dialog("book.xlsx"))
    driver.press_keys("Ctrl+O")
    preview = PreviewDriver(driver)
    assert not preview.options_form.option_combos["separator"].isVisible()
    preview.select_option(preview.options_form.sheet_combo, "Other")
    assert preview.read_rows() == [("1", "Data", "7|8")]
    preview.select_option(preview.options_form.sheet_combo, "Sheet")
    preview.click_button("Variables in rows")
    preview.click_button("Open")
    assert driver.points == [(1, 1.234), (2, 987), (3, 5)]


@pytest.mark.slow
def test_long_file_preview_omits_middle_and_parses_on_worker(driver, open_file_content):
    open_file_content(
        "x,y\n" + "".join(f"{index},{index % 7}\n" for index in range(200_000)) + "Total,1\n"
    )
    preview = open_preview(driver)
    rows = preview.read_rows()
    assert (len(rows) < 20, rows[-2], rows[-1][0]) == (
        True,
        ("200001", "Data", "199999|2"),
        "200002",
    )
    preview.click_row([number for number, _, _ in rows].index(""))
    assert ("250", "Data", "248|3") in preview.read_rows()
    preview.type_text(preview.options_form.missing_codes_edit, "6", final_key=None)
    preview.click_button("Apply", settle=False)
    assert (preview.dialog.progress_bar.isVisible(), len(driver.points)) == (True, 200_000)
    preview.wait_until_idle()
    assert len(driver.points) == sum(index % 7 != 6 for index in range(200_000))


def test_file_text_is_not_rendered_as_html(driver, open_file_content):
    open_file_content("# <h1>big</h1>\na,<b>b</b> & c\n1,12\n2,9999\n3,14\n4,15\n", "<i>t.csv")
    preview = PreviewDriver(driver)
    assert preview.read_rows()[0][2] == "# <h1>big</h1>"
    assert "<b>b</b> & c" in preview.dialog.message_label.text()
    formats = {
        dialog.textFormat()
        for dialog in preview.dialog.findChildren(QLabel)
        if "<" in dialog.text()
    }
    assert formats == {Qt.TextFormat.PlainText}


def test_opening_file_or_closing_window_closes_preview(driver, open_file_content, stub_file_dialog):
    open_file_content(TRANSPOSED_TSV)
    driver.workspace.loader.open_files([stub_file_dialog("five.csv", FIVE_POINTS_CSV)])
    driver.wait_until_idle()
    assert (find_preview_dialogs(driver), len(driver.points)) == ([], 5)
    driver.activate_window()
    preview = open_preview(driver)
    preview.type_text(preview.options_form.missing_codes_edit, "4", final_key=None)
    preview.click_button("Apply", settle=False)
    assert driver.window.close()


@pytest.mark.slow
@pytest.mark.parametrize("button", [LEFT_BUTTON, RIGHT_BUTTON])
def test_preview_is_available_after_point_edit(driver, stub_file_dialog, button):
    stub_file_dialog("points.csv", "x,y\n1,2\n2,4\n3,5\n4,4\n5,5\n")
    driver.press_keys("Ctrl+O")
    driver.click(driver.fit_plot, 3, 5 if button == RIGHT_BUTTON else 2, button)
    assert len(driver.points) != 5
    driver.click_button("See how it was read…")
    lines = driver.workspace.loader.previewer.preview.lines
    assert [line.role for line in lines].count("data") == 5


def test_preview_changes_clock_times_to_durations(driver, stub_file_dialog):
    stub_file_dialog("runs.csv", TIMES_CSV)
    driver.press_keys("Ctrl+O")
    driver.click_button("Clock times")
    driver.click_button(PREVIEW_BUTTON_TEXT)
    preview = PreviewDriver(driver)
    preview.select_option("times", "Durations")
    preview.click_button("Apply")
    assert driver.frame.scene.data.xs[0].tolist() == [14.25, 18.75, 23.5, 4.25, 9]
