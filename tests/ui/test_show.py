"""Tests of `gdviz.show` inside a running Qt application."""

import gc
import sys
import threading
import weakref
from types import SimpleNamespace

import pytest
from PySide6.QtTest import QTest

import gdviz
from gdviz import app as program
from tests.support import FIVE_POINTS, TIMEOUT_SECONDS


class ReferenceCycle:
    def __init__(self):
        self.itself = self


@pytest.mark.slow
def test_show_opens_arrays_in_running_application(qtbot):
    window = gdviz.show(*FIVE_POINTS, rate=0.01, epochs=3, play=True)
    qtbot.addWidget(window)
    qtbot.waitUntil(
        lambda: window.workspace.playback.frame.is_finished, timeout=1000 * TIMEOUT_SECONDS
    )
    assert window.workspace.playback.frame.selected_snapshot.original_params == pytest.approx(
        gdviz.gradient_descent(*FIVE_POINTS, 0.01, 3)
    )
    window.close()


@pytest.mark.slow
def test_show_keeps_gc_enabled_but_collects_only_on_gui_thread(qtbot):
    window = gdviz.show(*FIVE_POINTS)
    qtbot.addWidget(window)
    cycle_reference = weakref.ref(ReferenceCycle())
    collector_thread = threading.Thread(target=gc.collect)
    collector_thread.start()
    collector_thread.join()
    assert gc.isenabled()
    assert cycle_reference() is not None
    gc.collect()
    assert cycle_reference() is None
    window.close()


def test_show_does_not_block_when_ipython_runs_event_loop(qapp, monkeypatch):
    shell = SimpleNamespace(active_eventloop="qt")
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    qapp.setProperty(program._CREATED_BY_GDVIZ_PROPERTY, True)
    try:
        window = gdviz.show(*FIVE_POINTS)
    finally:
        qapp.setProperty(program._CREATED_BY_GDVIZ_PROPERTY, False)
    assert QTest.qWaitForWindowExposed(window, 1000 * TIMEOUT_SECONDS)
    window.close()
