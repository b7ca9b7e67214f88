"""The schedule's controls, its curve, and the display of the rate in force."""

import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLineEdit, QToolTip

from gdviz.ui.panels.rate_row import RateRow
from tests.support import make_regression, make_scene


@pytest.fixture
def controls(driver):
    driver.open_scene(make_scene(*make_regression(), rate=0.01, epochs=20))
    driver.click(driver.window.method_panel.section.header_button)
    return driver.window.method_panel.schedule_controls


def find_field(driver, name):
    fields = driver.window.method_panel.findChildren(QLineEdit)
    return next(field for field in fields if field.accessibleName() == name)


def get_rate_text(driver):
    label = driver.window.findChild(RateRow).current_rate_label
    return label.text() if label.isVisible() else None


def is_curve_drawn_at(driver, curve, progress, factor):
    """Return whether a blue pixel is near the point at these fractions of the axes."""
    rect, get_color = driver.scroll_to(curve).get_plot_rect(), driver.grab_color_sampler()
    x, y = rect.left() + progress * rect.width(), rect.bottom() - factor * rect.height()
    colors = (QColor(get_color(curve, x, y + offset)) for offset in (-1, 0, 1))
    return any(color.blue() - color.red() > 80 for color in colors)


def test_constant_rate_has_no_curve_and_no_second_rate(driver, controls):
    assert not controls.curve.isVisible()
    assert get_rate_text(driver) is None


@pytest.mark.slow
def test_curve_follows_the_parameters(driver, controls):
    driver.select_option(controls.combo, "Step")
    driver.type_text(find_field(driver, "Step size"), "10")
    assert is_curve_drawn_at(driver, controls.curve, 0.75, 0.5)

    driver.type_text(find_field(driver, "Factor γ"), "0.2")
    assert is_curve_drawn_at(driver, controls.curve, 0.75, 0.2)
    assert not is_curve_drawn_at(driver, controls.curve, 0.75, 0.5)


def test_rate_in_force_follows_the_epoch(driver, controls):
    driver.type_text(controls.warmup_edit, "4")
    assert get_rate_text(driver) == "now\n0.0025"
    driver.press_keys("Right")
    assert get_rate_text(driver) == "now\n0.005"


@pytest.mark.slow
def test_plateau_rate_is_restored_by_rewinding(driver):
    options = {"schedule": "plateau", "plateau_epochs": 0, "batch_size": 4}
    driver.open_scene(make_scene(*make_regression(), rate=0.02, epochs=30, **options))
    driver.press_keys("End")
    assert float(get_rate_text(driver).split()[1]) < 0.002
    driver.press_keys("Home")
    assert get_rate_text(driver) == "now\n0.02"


@pytest.mark.slow
def test_typed_formula_becomes_the_schedule(driver, controls):
    driver.select_option(controls.combo, "Formula")
    driver.type_text(controls.formula_edit, "(1 - t/N)^2")
    driver.press_keys("End")
    assert driver.frame.selected_snapshot.run.learning_rates[10] == pytest.approx(0.0025)


def test_negative_formula_is_rejected(driver, controls):
    driver.select_option(controls.combo, "Formula")
    driver.type_text(controls.formula_edit, "1 - t")
    assert "got -1 at t = 2" in QToolTip.text()
    assert controls.formula_edit.text() == "1/sqrt(1 + t)"
