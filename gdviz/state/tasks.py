"""The owner of every worker thread."""

from collections.abc import Callable
from enum import Flag, auto

from gdviz.state.async_value import AsyncValue
from gdviz.state.worker import Worker


class WorkerRole(Flag):
    """Properties of a worker's jobs, by which `TaskManager` selects workers."""

    NONE = 0
    FRAME_DATA = auto()  # a frame is not final until the jobs have finished
    USER_COMMAND = auto()  # the window shows the errors, and the progress of labeled jobs
    EDITS_DOCUMENT = auto()  # labeled jobs are canceled when the edited lesson page changes
    WRITES_USER_DATA = auto()  # queued jobs run to completion at shutdown


class TaskManager:
    """Creates named workers, reports whether they are busy, and joins them at shutdown.

    A worker's thread starts with its first job, so an unused worker costs no thread.
    """

    def __init__(self) -> None:
        self._roles_by_worker: dict[Worker, WorkerRole] = {}
        self._is_shut_down = False

    def create_worker(self, name: str, roles: WorkerRole = WorkerRole.NONE) -> Worker:
        """Return a new managed worker. `name` must be unique, and is also the thread's name."""
        return self.add_worker(name, Worker(), roles)

    def add_worker[W: Worker](self, name: str, worker: W, roles: WorkerRole = WorkerRole.NONE) -> W:
        """Take ownership of `worker`, an instance of a subclass, and return it."""
        if any(existing.objectName() == name for existing in self._roles_by_worker):
            raise ValueError(f"A worker with name={name!r} already exists.")
        worker.setObjectName(name)
        self._roles_by_worker[worker] = roles
        if self._is_shut_down:
            worker.shut_down()
        return worker

    def create_value[T](
        self,
        name: str,
        on_ready: Callable[[], object],
        roles: WorkerRole = WorkerRole.NONE,
        *,
        cancel_previous: bool = True,
    ) -> AsyncValue[T]:
        """Return an `AsyncValue` that computes its requests on a new worker called `name`."""
        worker = self.create_worker(name, roles)
        return AsyncValue(worker, on_ready, cancel_previous=cancel_previous)

    def get_workers(self, roles: WorkerRole = WorkerRole.NONE) -> list[Worker]:
        """Return the workers that have all of `roles` (by default, all), in order of creation."""
        return [worker for worker, assigned in self._roles_by_worker.items() if roles in assigned]

    def is_busy(self, roles: WorkerRole = WorkerRole.NONE) -> bool:
        """Return whether any worker that has all of `roles` has a queued or running job."""
        return any(worker.is_busy for worker in self.get_workers(roles))

    def cancel_labeled_jobs(self, roles: WorkerRole) -> list[str]:
        """Cancel each worker with `roles` whose current job has a label. Return those labels."""
        labels = []
        for worker in self.get_workers(roles):
            if label := worker.label:
                worker.cancel_jobs()
                labels.append(label)
        return labels

    def shut_down(self) -> None:
        """Finish the `WRITES_USER_DATA` jobs, cancel all others, and join every thread."""
        self._is_shut_down = True
        for worker in self.get_workers(WorkerRole.WRITES_USER_DATA):
            worker.shut_down(finish_jobs=True)
        for worker in self.get_workers():
            worker.shut_down()
