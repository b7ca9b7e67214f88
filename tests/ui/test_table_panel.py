"""Tests of the editable data table."""

import pytest

from tests.ui.helpers import EXPECTED_POINTS


@pytest.mark.usefixtures("five_point_csv")
def test_table_panel_edits_appends_and_removes_rows(driver):
    driver.press_keys("Ctrl+T")
    view = driver.window.table_panel.view
    for row, column, text in (0, 1, "2.5"), (5, 0, "6"), (5, 1, "oops"), (5, 1, "7"):
        driver.click(
            view.viewport(), *view.visualRect(view.model().index(row, column)).center().toTuple()
        )
        driver.press_keys(*text, "Return")
    assert driver.points == [(1, 2.5), *EXPECTED_POINTS[1:], (6, 7)]
    assert driver.fit_plot.x_range[1] > 6, "the x range must include the typed point"
    driver.press_keys("Up", "Delete")
    assert driver.points == [(1, 2.5), *EXPECTED_POINTS[1:4], (6, 7)]


def test_table_panel_validates_category_edit(driver, stub_file_dialog):
    stub_file_dialog("homes.csv", "town,size,price\nEly,1,2\nYork,2,4\nEly,3,5\nYork,4,4\n")
    driver.press_keys("Ctrl+O", "Ctrl+T")
    model = driver.window.table_panel.model
    assert model.setData(model.index(0, 0), "york")
    assert driver.document.scene.data.table.columns[0].get_cell_text(0) == "York"
    assert not model.setData(model.index(0, 0), "Bath")
    assert "Ely and York" in driver.window.table_panel.hint_label.text()
