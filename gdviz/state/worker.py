"""A worker thread whose jobs regularly yield the interpreter lock to the GUI thread."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from queue import SimpleQueue
from time import perf_counter
from typing import Any

from PySide6.QtCore import QEventLoop, Qt, QThread, QTimer, Signal, Slot

from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback

_TIME_SLICE_S = 0.002  # how long a job computes before it yields to the GUI thread
_RESUME_TIMEOUT_S = 0.05  # how long a job waits for the GUI thread to resume it


class _JobCanceled(BaseException):
    """Unwinds a canceled job. Not an Exception, so that no library's handler can catch it."""


@dataclass
class _Job:
    function: Callable[[ProgressCallback], Any]
    on_success: Callable[[Any], object] | None
    on_error: Callable[[str], object] | None
    label: str
    result: Any = None
    error: Exception | None = None


class Worker(QThread):
    """Runs jobs in order. Their callbacks run on the GUI thread, and never for a canceled job."""

    changed = Signal()  # `label`, `progress` or `is_busy` changed
    job_failed = Signal(str)  # the error message of a job that has no `on_error`

    _job_yielded = Signal(int, float)
    _call_requested = Signal(object)
    _job_finished = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setStackSize(16 * 1024**2)  # LAPACK overflows the small default of macOS
        self.progress = 0.0
        self.next_frame_time = 0.0  # in perf_counter seconds; no time slice may delay it
        self._jobs: dict[int, _Job] = {}
        self._queue: SimpleQueue[int | None] = SimpleQueue()
        self._resumed = threading.Event()
        self._last_job_id = self._running_job_id = 0
        self._yield_time = 0.0
        self._is_stopping = False
        self._resume_timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._resume_timer.timeout.connect(self._resume_job)
        self._job_yielded.connect(self._schedule_resume)
        self._call_requested.connect(self._run_requested_call)
        self._job_finished.connect(self._finish_job)

    @property
    def is_busy(self) -> bool:
        """Whether a job is queued or running."""
        return bool(self._jobs)

    @property
    def label(self) -> str:
        """The progress label of the oldest unfinished job, or "" if there is none."""
        return next((job.label for job in self._jobs.values()), "")

    def submit_job[T](
        self,
        function: Callable[[ProgressCallback], T],
        on_success: Callable[[T], object] | None = None,
        on_error: Callable[[str], object] | None = None,
        label: str = "",
    ) -> None:
        """Queue `function(report_progress)`. Do nothing after `shut_down`.

        `on_success` receives its result, and `on_error` a message for the user. An exception other
        than InputError or MemoryError is also re-raised on the GUI thread.
        """
        if self._is_stopping:
            return
        if not self._jobs:
            self.progress = 0.0
        self._last_job_id += 1
        self._jobs[self._last_job_id] = _Job(function, on_success, on_error, label)
        self._queue.put(self._last_job_id)
        self.start()
        self.changed.emit()

    @Slot()
    def cancel_jobs(self) -> None:
        """Discard every job. A running job stops when it next reports progress."""
        self._jobs.clear()
        self._resumed.set()
        self.changed.emit()

    def shut_down(self, *, finish_jobs: bool = False) -> None:
        """Cancel the jobs, or with `finish_jobs` complete them, and join the thread permanently."""
        self._is_stopping = True
        if not finish_jobs:
            self.cancel_jobs()
        self._queue.put(None)
        self.wait()
        self._jobs.clear()

    def wait_until_idle(self) -> None:
        """Block until no job remains, processing all events except user input."""
        loop = QEventLoop()
        self.changed.connect(loop.quit)
        while self.is_busy:
            loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)

    def call_in_gui_thread[T](self, function: Callable[[], T]) -> T:
        """From within a job, run `function` on the GUI thread and return its result."""
        future: Future[T] = Future()
        self._call_requested.emit((self._running_job_id, function, future))
        while not wait([future], _RESUME_TIMEOUT_S).done:
            self._report_progress(self.progress)
        return future.result()

    def run(self) -> None:
        """Run queued jobs in order on this thread, until `shut_down`."""
        while (job_id := self._queue.get()) is not None:
            self._run_job(job_id)

    def _run_job(self, job_id: int) -> None:
        """Run a job unless it is canceled, store its result or error, and emit `_job_finished`."""
        if job := self._jobs.get(job_id):
            self._running_job_id = job_id
            self._yield_time = perf_counter() + _TIME_SLICE_S
            try:
                job.result = job.function(self._report_progress)
            except _JobCanceled:
                return
            except Exception as error:
                job.error = error
            self._job_finished.emit(job_id)

    def _report_progress(self, fraction: float) -> None:
        """Yield to the GUI thread after each time slice, and raise if the job was canceled."""
        if perf_counter() > self._yield_time and not self._is_stopping:
            self._resumed.clear()
            self._job_yielded.emit(self._running_job_id, fraction)
            self._resumed.wait(_RESUME_TIMEOUT_S)
            self._yield_time = perf_counter() + _TIME_SLICE_S
        if self._running_job_id not in self._jobs:
            raise _JobCanceled

    @Slot(int, float)
    def _schedule_resume(self, job_id: int, fraction: float) -> None:
        """Publish the job's progress, and resume it at once or just after an imminent frame."""
        if job_id in self._jobs:
            self.progress = fraction
            self.changed.emit()
        remaining_s = self.next_frame_time - perf_counter()
        self._resume_timer.start(
            math.ceil(1000 * remaining_s) + 1 if 0 < remaining_s < _TIME_SLICE_S else 0
        )

    @Slot()
    def _resume_job(self) -> None:
        """Wake the worker thread, which is waiting after it yielded to the GUI thread."""
        self._resumed.set()

    @Slot(object)
    def _run_requested_call(self, call_request: tuple[int, Callable[[], Any], Future[Any]]) -> None:
        """Run a job's function on the GUI thread, and pass the outcome to its future."""
        job_id, function, future = call_request
        if job_id in self._jobs:
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

    @Slot(int)
    def _finish_job(self, job_id: int) -> None:
        """Remove the job, and call its success or error callback. Re-raise unexpected errors."""
        if (job := self._jobs.pop(job_id, None)) is None:
            return
        self.changed.emit()
        report_error = job.on_error or self.job_failed.emit
        if job.error is None:
            if job.on_success:
                job.on_success(job.result)
        elif isinstance(job.error, InputError):
            report_error(str(job.error))
        elif isinstance(job.error, MemoryError):
            report_error("There is not enough memory for this.")
        else:
            if job.on_error:
                job.on_error(f"Something unexpected went wrong: {job.error!r}")
            raise job.error
