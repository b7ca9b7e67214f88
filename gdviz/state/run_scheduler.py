"""Schedules the training of the document's runs up to the requested epoch."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal, Slot

from gdviz.state.document import Document
from gdviz.state.tasks import TaskManager
from gdviz.state.training_worker import (
    PreparedRuns,
    RunGroup,
    TrainingWorker,
    UpdateCause,
    find_pending_runs,
)

_DISPLAY_TIMEOUT_MS = 150  # how long outdated runs stay displayed, to avoid flicker
_MAX_TIMEOUT_EXTENSIONS = 3  # display timeouts to skip while the new runs are not ready
_LARGE_DATASET_ROWS = 200_000  # larger datasets are drawn before their runs are prepared
_REFINE_DEBOUNCE_MS = 150  # idle time before final runs replace provisional ones


class RunScheduler(QObject):
    """Keeps `displayed_group` up to date with the document.

    After an edit, the outdated group stays displayed until the new one reaches the requested epoch
    or a timeout expires.
    """

    changed = Signal()
    progressed = Signal()

    def __init__(self, document: Document, tasks: TaskManager) -> None:
        super().__init__()
        self.worker = tasks.add_worker("training", TrainingWorker())
        self.displayed_group = self._newest_group = RunGroup(
            0, document.scene, document.version.document_id
        )
        self._document = document
        self._requested_epoch, self._is_live = 0, False
        self._remaining_extensions = 0
        self._display_timer = QTimer(self)
        self._display_timer.timeout.connect(self._on_display_timeout)
        self._debounce_timer = QTimer(self, singleShot=True, interval=_REFINE_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._refine_provisional_runs)
        self.worker.runs_prepared.connect(self._record_runs)
        self.worker.epoch_finished.connect(self._record_epoch)
        self.worker.changed.connect(self.progressed)
        document.changed.connect(self._sync_with_document)

    @property
    def is_up_to_date(self) -> bool:
        """Whether `displayed_group` has the runs of the document's current scene."""
        document = self._document
        return (
            self.displayed_group.document_id == document.version.document_id
            and self.displayed_group.matches_scene(document.scene)
        )

    def request_epoch(self, epoch: int, *, is_live: bool = False) -> None:
        """Train the runs up to `epoch`. With `is_live`, signal every epoch, as playback needs."""
        self._requested_epoch, self._is_live = epoch, is_live
        group = self._newest_group
        if (
            not self.worker.is_busy
            and group.runs
            and find_pending_runs(group, group.runs, epoch, is_live=is_live)
        ):
            job = partial(self.worker.train_runs, group, group.runs, epoch, is_live=is_live)
            self.worker.submit_job(job, self._on_job_finished, self._on_job_failed)

    def cancel_at(self, epoch: int) -> None:
        """Cancel the displayed runs' training, even within an epoch, and request `epoch`."""
        if self.displayed_group is self._newest_group and self.displayed_group.runs:
            self.worker.cancel_jobs()
        self.request_epoch(epoch)

    def stop_timers(self) -> None:
        """Stop the timers that would submit further jobs, before shutdown."""
        self._display_timer.stop()
        self._debounce_timer.stop()

    @Slot()
    def _sync_with_document(self) -> None:
        """Start computing new runs if the document changed and no group is being computed.

        Waiting for the current group ensures that a continuous drag displays results.
        """
        if self.is_up_to_date:  # keep the view state current for when an edit outdates the group
            self.displayed_group.scene = self._document.scene
        is_refining = self.displayed_group.is_provisional and self.displayed_group.matches_scene(
            self._newest_group.scene
        )
        if (self.displayed_group is self._newest_group or is_refining) and not self.is_up_to_date:
            edit_cause: UpdateCause = "drag" if self._document.is_in_gesture else "edit"
            self._start_group(
                edit_cause
                if self._document.version.document_id == self.displayed_group.document_id
                else "opening"
            )

    @Slot()
    def _refine_provisional_runs(self) -> None:
        """Start computing final runs to replace the provisional ones, once those are displayed."""
        if (
            self.displayed_group is not self._newest_group
        ):  # the provisional runs are not displayed yet
            self._debounce_timer.start()
        elif self.displayed_group.is_provisional:
            self._start_group("refining")

    def _start_group(self, cause: UpdateCause) -> None:
        """Cancel training, and start preparing a new `RunGroup` for the document's scene."""
        scene = self._document.scene
        self._newest_group = RunGroup(
            self._newest_group.group_id + 1, scene, self._document.version.document_id, cause
        )
        self._debounce_timer.stop()
        self.worker.cancel_jobs()
        if scene.data.is_blank:
            self._display_newest_group()
            return
        self._remaining_extensions = (
            _MAX_TIMEOUT_EXTENSIONS if cause != "opening" and self.displayed_group.runs else 0
        )
        is_large = cause == "opening" and len(scene.data) > _LARGE_DATASET_ROWS
        self._display_timer.start(0 if is_large else _DISPLAY_TIMEOUT_MS)
        job = partial(self.worker.prepare_runs, self._newest_group, self._requested_epoch)
        self.worker.submit_job(job, self._on_job_finished, self._on_job_failed)

    @Slot()
    def _on_display_timeout(self) -> None:
        """Display the newest group if it has runs, or if no timeout extension remains."""
        self._remaining_extensions -= 1
        if self._newest_group.runs or (
            self._remaining_extensions < 0 and self._newest_group.cause != "refining"
        ):
            self._display_newest_group()

    def _display_newest_group(self) -> None:
        """Make the newest group the displayed one, emit `changed`, and start any deferred edit."""
        self._display_timer.stop()
        self.displayed_group = self._newest_group
        self.changed.emit()
        self._sync_with_document()

    def _on_job_finished(self, result: None) -> None:
        """Display the newest group, and continue training it up to the requested epoch."""
        self._display_newest_group()
        self.request_epoch(self._requested_epoch, is_live=self._is_live)

    def _on_job_failed(self, message: str) -> None:
        """Display the newest group with no runs and the error `message`."""
        self._newest_group.error, self._newest_group.runs = message, []
        self._display_newest_group()

    @Slot(int, object)
    def _record_runs(self, group_id: int, prepared: PreparedRuns) -> None:
        """Store `prepared` in the newest group, and schedule refinement if it is provisional."""
        if group_id == (group := self._newest_group).group_id:
            group.runs, group.computed_epochs, group.loss_slice, group.is_provisional = prepared
            if group.is_provisional:
                self._debounce_timer.start()

    @Slot(int, int, int)
    def _record_epoch(self, group_id: int, index: int, epoch: int) -> None:
        """Store `epoch` as the last computed epoch of run `index` in the newest group."""
        if (
            group_id == self._newest_group.group_id
        ):  # an earlier group's signals may still be queued
            self._newest_group.computed_epochs[index] = epoch
