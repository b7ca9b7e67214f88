"""Tests of `Worker` cancellation and error reporting."""

import threading

from gdviz.core.errors import InputError
from tests.support import TIMEOUT_SECONDS


def test_cancelled_task_reports_nothing_and_failed_task_reports_error(qtbot, workspace):
    worker, results, started = workspace.export_worker, [], threading.Event()

    def run_until_cancelled(report_progress):
        started.set()
        while True:
            report_progress(0.5)

    def raise_input_error(report_progress):
        raise InputError("no")

    worker.submit_job(run_until_cancelled, results.append, results.append)
    assert started.wait(TIMEOUT_SECONDS)
    worker.cancel_jobs()
    worker.submit_job(raise_input_error, results.append, results.append)
    qtbot.waitUntil(lambda: not worker.is_busy, timeout=1000 * TIMEOUT_SECONDS)
    assert results == ["no"]
