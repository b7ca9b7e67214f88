import threading

import pytest

from gdviz.core.errors import InputError
from gdviz.state import async_value
from gdviz.state.async_value import Request
from gdviz.state.tasks import TaskManager, WorkerRole
from tests.support import TIMEOUT_SECONDS


@pytest.fixture
def tasks(qapp):
    manager = TaskManager()
    yield manager
    manager.shut_down()


def run_until_canceled(report_progress):
    while True:
        report_progress(0)


def test_duplicate_worker_name_is_rejected(tasks):
    tasks.create_worker("export")
    with pytest.raises(ValueError, match="name='export'"):
        tasks.create_worker("export")


def test_is_busy_considers_only_workers_with_the_role(tasks):
    tasks.create_worker("idle", WorkerRole.FRAME_DATA)
    tasks.create_worker("busy", WorkerRole.USER_COMMAND).submit_job(run_until_canceled)
    assert tasks.is_busy()
    assert tasks.is_busy(WorkerRole.USER_COMMAND)
    assert not tasks.is_busy(WorkerRole.FRAME_DATA)


def test_cancel_labeled_jobs_skips_unlabeled_jobs_and_other_roles(tasks):
    tasks.create_worker("a", WorkerRole.EDITS_DOCUMENT).submit_job(
        run_until_canceled, label="Opening"
    )
    tasks.create_worker("b", WorkerRole.EDITS_DOCUMENT).submit_job(run_until_canceled)
    tasks.create_worker("c").submit_job(run_until_canceled, label="Exporting")
    assert tasks.cancel_labeled_jobs(WorkerRole.EDITS_DOCUMENT) == ["Opening"]
    assert [worker.is_busy for worker in tasks.get_workers()] == [False, True, True]


def test_shutdown_finishes_writes_and_joins_every_thread(tasks):
    written = []
    tasks.create_worker("sweep").submit_job(run_until_canceled)
    writer = tasks.create_worker("writer", WorkerRole.WRITES_USER_DATA)
    for index in range(3):
        writer.submit_job(lambda report_progress, index=index: written.append(index))
    tasks.shut_down()
    assert written == [0, 1, 2]
    assert [worker.isRunning() for worker in tasks.get_workers()] == [False, False]


def test_worker_created_after_shutdown_starts_no_thread(tasks):
    tasks.shut_down()
    worker = tasks.create_worker("late")
    worker.submit_job(run_until_canceled)
    assert not worker.isRunning()


def test_request_with_an_equal_key_is_not_recomputed(tasks):
    value = tasks.create_value("value", lambda: None)
    for result in "first", "second":
        value.set_request(Request("key", lambda report_progress, result=result: result))
        value.worker.wait_until_idle()
    assert value.result == "first"


def test_new_request_cancels_the_previous_one(tasks):
    value = tasks.create_value("value", lambda: None)
    value.set_request(Request(1, run_until_canceled))
    value.set_request(Request(2, lambda report_progress: "second"))
    value.worker.wait_until_idle()
    assert value.result == "second"


def test_without_cancel_previous_only_the_running_and_newest_requests_are_computed(tasks):
    results = []
    value = tasks.create_value(
        "value", lambda: results.append(value.latest_result), cancel_previous=False
    )
    for key in 1, 2, 3:
        value.set_request(Request(key, lambda report_progress, key=key: key))
    value.worker.wait_until_idle()
    assert results == [1, 3]


def test_iterator_yields_provisional_results_before_the_final_one(tasks, qtbot, monkeypatch):
    monkeypatch.setattr(async_value, "_PROVISIONAL_DELAY_S", 0)
    resumed = threading.Event()

    def iter_results(report_progress):
        yield "coarse"
        resumed.wait(TIMEOUT_SECONDS)
        yield "fine"

    value = tasks.create_value("value", lambda: None)
    value.set_request(Request("key", iter_results))
    qtbot.waitUntil(lambda: value.provisional_result == "coarse", timeout=1000 * TIMEOUT_SECONDS)
    assert value.result is None
    resumed.set()
    value.worker.wait_until_idle()
    assert value.result == "fine"


def test_input_error_becomes_the_error_message(tasks):
    def raise_error(report_progress):
        raise InputError("too large")

    value = tasks.create_value("value", lambda: None)
    value.set_request(Request("key", raise_error))
    value.worker.wait_until_idle()
    assert value.error == "too large"
