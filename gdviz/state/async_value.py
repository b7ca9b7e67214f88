"""The result of a keyed background computation that is too slow to run within a frame."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter

from gdviz.core.types import ProgressCallback
from gdviz.state.worker import Worker

_PROVISIONAL_DELAY_S = 0.3  # seconds before a provisional result is exposed


@dataclass(frozen=True)
class Request[T]:
    """A background computation. Requests with equal `key` are equal, and share one result.

    `compute` returns the result, or an iterator of increasingly accurate results of which the
    last is final and the others are provisional.
    """

    key: object
    compute: Callable[[ProgressCallback], T | Iterator[T]] = field(compare=False)


class AsyncValue[T]:
    """Computes the current `request` on `worker`. Create one with `TaskManager.create_value`.

    `result` is None until that request has finished; `error` is its message if it failed.
    `on_ready` is called on the GUI thread after each job. With `cancel_previous=False` a running
    job finishes before the next starts, and its result is kept as `latest_result`, so that there
    is one to display while the request changes continuously, as in a drag.
    """

    def __init__(
        self, worker: Worker, on_ready: Callable[[], object], *, cancel_previous: bool = True
    ) -> None:
        self.worker = worker
        self.request: Request[T] | None = None
        self.result: T | None = None
        self.latest_result: T | None = None
        self.error = ""
        self._on_ready, self._cancel_previous = on_ready, cancel_previous
        self._provisional_result: T | None = None
        self._request_time = 0.0
        self._pending_request: Request[T] | None = None

    @property
    def provisional_result(self) -> T | None:
        """The last intermediate result. None at first, so that a fast job causes no flicker."""
        is_overdue = perf_counter() - self._request_time > _PROVISIONAL_DELAY_S
        return self._provisional_result if is_overdue and not self.error else None

    def set_request(self, request: Request[T] | None) -> None:
        """Start computing `request` unless it equals the current one. None cancels and clears."""
        if request == self.request:
            return
        self.request = self._pending_request = request
        self.result, self.error = None, ""
        self._provisional_result, self._request_time = None, perf_counter()
        if self._cancel_previous or request is None:
            self.worker.cancel_jobs()
            self.latest_result = None
        self._submit_pending()

    def _submit_pending(self) -> None:
        """Submit the pending request to the worker, unless the worker is busy."""
        if (request := self._pending_request) and not self.worker.is_busy:
            self._pending_request = None
            self.worker.submit_job(
                partial(self._run_request, request),
                partial(self._store_result, request),
                partial(self._store_error, request),
            )

    def _run_request(self, request: Request[T], report_progress: ProgressCallback) -> T:
        """Run on the worker's thread, and pass each provisional result to the GUI thread."""
        output = request.compute(report_progress)
        if not isinstance(output, Iterator):
            return output
        result: T
        for result in output:
            self.worker.call_in_gui_thread(partial(self._store_provisional_result, request, result))
        return result

    def _store_provisional_result(self, request: Request[T], result: T) -> None:
        if request == self.request:
            self._provisional_result = result

    def _store_result(self, request: Request[T], result: T) -> None:
        """Store `result`, submit any pending request, and call `on_ready`."""
        self.latest_result = result
        if request == self.request:
            self.result, self._pending_request = result, None
        self._submit_pending()
        self._on_ready()

    def _store_error(self, request: Request[T], message: str) -> None:
        """Store `message` if `request` is current, submit any pending one, and call `on_ready`."""
        if request == self.request:
            self.error, self._pending_request = message, None
        self._submit_pending()
        self._on_ready()
