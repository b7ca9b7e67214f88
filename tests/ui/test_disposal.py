"""A window that `gdviz.show` opened frees its data and widgets when it closes."""

import gc
import weakref

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

import gdviz
from gdviz import app as program
from tests.support import FIVE_POINTS, FIVE_POINTS_CSV
from tests.ui.driver import Driver


@pytest.fixture(autouse=True)
def assert_no_leaked_threads():
    """Override the suite's fixture, which keeps a reference to every worker and its data."""


def create_weak_references(window):
    workspace = window.workspace
    objects = {
        "window": window,
        "workspace": workspace,
        "document": workspace.document,
        "playback": workspace.playback,
        "table": workspace.document.scene.data.table,
    }
    return {name: weakref.ref(value) for name, value in objects.items()}


def list_live_names(references):
    return [name for name, reference in references.items() if reference() is not None]


def use_table(driver, stub_file_dialog):
    driver.press_keys("Ctrl+T")
    assert driver.window.table_panel.isVisible()


def use_page_list(driver, stub_file_dialog):
    driver.press_keys("Ctrl+L")
    assert driver.window.page_list.isVisible()


def export_figure(driver, stub_file_dialog):
    path = stub_file_dialog("figure.svg")
    driver.export_figure("SVG")
    assert path.exists()


def leave_export_running(driver, stub_file_dialog):
    stub_file_dialog("run.gif")
    driver.export_figure("Animated", wait=False)
    assert driver.workspace.export_worker.is_busy


def leave_export_dialog_open(driver, stub_file_dialog):
    driver.trigger_menu("File", "Export", "Figure", wait=False)
    assert QApplication.activeModalWidget()


def leave_preview_open(driver, stub_file_dialog):
    stub_file_dialog("five.csv", FIVE_POINTS_CSV)
    driver.press_keys("Ctrl+O")
    driver.window.menus.actions["preview"].trigger()
    driver.wait_until(QApplication.activeModalWidget)


def use_views_and_save(driver, stub_file_dialog):
    path = stub_file_dialog("scene.gdviz")
    for side in "surface", "coefficient", "sweep":
        driver.document.update_view(side=side, step=True)
        driver.press_keys("End")
    driver.press_keys("Ctrl+4", "Ctrl+S", "F1")
    assert path.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "use_window",
    [
        use_table,
        use_page_list,
        export_figure,
        leave_export_running,
        leave_export_dialog_open,
        leave_preview_open,
        use_views_and_save,
    ],
)
def test_closed_window_is_freed(qapp, qtbot, monkeypatch, stub_file_dialog, use_window):
    earlier_widgets = set(QApplication.allWidgets())
    paths = {"mine": [[0, 0], [1, 1]]}
    monkeypatch.setattr(
        "tests.ui.driver.open_window", lambda: gdviz.show(*FIVE_POINTS, paths=paths, epochs=50)
    )
    driver = Driver()
    references = create_weak_references(driver.window)
    use_window(driver, stub_file_dialog)
    driver.window.force_close()
    del driver
    qtbot.wait(1)  # run the event loop once
    gc.collect()
    assert list_live_names(references) == []
    assert set(QApplication.allWidgets()) <= earlier_widgets


def test_blocking_show_frees_the_data_while_the_caller_holds_the_window(qapp):
    references = {}

    def close_window():
        references.update(create_weak_references(program._windows[-1]))
        program._windows[-1].close()

    QTimer.singleShot(0, close_window)
    window = gdviz.show(*FIVE_POINTS, block=True)
    assert list_live_names(references) == ["window"]
    assert not window.isVisible()
    window.resize(900, 700)
    window.show()  # pytest-qt fails the test if an event handler raises
    assert window.close()
    del window
    assert list_live_names(references) == []
