import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetricsF
from PySide6.QtWidgets import QFileDialog

from gdviz.ui.painter import ALIGN_CENTER, ThemedPainter
from tests.support import FIVE_POINTS, FIVE_POINTS_CSV, make_scene
from tests.ui.driver import Driver


@pytest.fixture
def driver(qapp):
    driver = Driver()
    driver.playback.speed = float("inf")
    yield driver
    driver.close()


@pytest.fixture
def stub_file_dialog(monkeypatch, tmp_path):
    """Return a function that makes file dialogs return `tmp_path / name`, and returns that path.

    If `text` is given, it is first written to the file.
    """

    def set_dialog_path(name, text=None):
        path = tmp_path / name
        if text is not None:
            path.write_text(text, encoding="utf-8")
        for dialog in "getOpenFileName", "getSaveFileName":
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), ""))
        return path

    return set_dialog_path


@pytest.fixture
def capture_painted_text(monkeypatch):
    """Return a function that repaints a widget and lists each (text, glyph bounds) it draws."""
    painted_texts, original_draw_text = [], ThemedPainter.draw_text

    def record_text(painter, rect, text, color="", align=ALIGN_CENTER, size=12, **options):
        original_draw_text(painter, rect, text, color, align, size, **options)
        metrics = QFontMetricsF(painter.qpainter.font())
        bounds = metrics.boundingRect(rect, align | Qt.TextFlag.TextWordWrap, text)
        margin = 0.2 * metrics.height()  # the leading above and below the glyphs
        device_rect = painter.qpainter.worldTransform().mapRect(
            bounds.adjusted(1, margin, -1, -margin)
        )
        painted_texts.extend([(text, device_rect)] * bool(text))

    def capture_text(widget):
        painted_texts.clear()
        widget.grab()
        return list(painted_texts)

    monkeypatch.setattr(ThemedPainter, "draw_text", record_text)
    return capture_text


@pytest.fixture
def five_point_csv(driver, stub_file_dialog):
    stub_file_dialog("five.csv", FIVE_POINTS_CSV)
    driver.press_keys("Ctrl+O")


@pytest.fixture
def five_point_scene(driver):
    driver.open_scene(make_scene(*FIVE_POINTS, rate=0.01))


@pytest.fixture
def three_page_lesson(driver):
    """Open a lesson for editing, with three pages at learning rates 0.01, 0.02 and 0.03."""
    driver.open_scene(make_scene(*FIVE_POINTS, rate=0.01))
    driver.press_keys("Ctrl+L")
    for rate in "0.02", "0.03":
        driver.click_button("Add page")
        driver.type_text(driver.transport.rate_row.rate_edit, rate)
