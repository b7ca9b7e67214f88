"""Tests of the data panel's column and sheet selection."""

import openpyxl
import pytest

from tests.ui.helpers import EXPECTED_POINTS


@pytest.mark.slow
def test_data_panel_selects_columns(driver, stub_file_dialog):
    stub_file_dialog("t.csv", "a,b,c\n7,1,18\n1,0,3\n2,2,11\n3,2,13\n")
    driver.press_keys("Ctrl+O")
    panel = driver.window.data_panel
    _, row_center_y = panel.x_list.visualItemRect(panel.x_list.item(1)).center().toTuple()
    driver.click(panel.x_list.viewport(), 11, row_center_y)
    driver.press_keys("End")
    assert driver.frame.selected_snapshot.original_params == pytest.approx((1, 2, 3), rel=1e-5)
    assert (driver.fit_plot.y_axis.title, driver.plot_area.cards["coefficients"].isVisible()) == (
        "predicted",
        True,
    )
    driver.click(panel.x_list.viewport(), 90, row_center_y)
    driver.select_option(panel.y_combo, "a")
    driver.select_option(driver.window.model_panel.degree_combo, "2")
    assert (
        driver.frame.selected_snapshot.problem.predictor.param_names[1:],
        driver.fit_plot.y_axis.title,
    ) == (
        ["b", "b²"],
        "a",
    )


def test_data_panel_selects_sheet(driver, stub_file_dialog):
    workbook = openpyxl.Workbook()
    for sheet, rows in (
        (workbook.active, [(1, 1), (2, 3)]),
        (workbook.create_sheet("Five"), EXPECTED_POINTS),
    ):
        for row in [("x", "y"), *rows]:
            sheet.append(row)
    workbook.save(stub_file_dialog("book.xlsx"))
    driver.press_keys("Ctrl+O")
    driver.select_option(driver.window.data_panel.sheet_combo, "Five")
    assert driver.points == EXPECTED_POINTS
