"""Prevents a slow job's result from being applied to a different lesson page."""

from PySide6.QtCore import QObject, Signal, Slot

from gdviz.state.lesson import OpenLesson
from gdviz.state.tasks import TaskManager, WorkerRole


class PageJobGuard(QObject):
    """Cancels the labeled `EDITS_DOCUMENT` jobs when the page being edited changes."""

    message_posted = Signal(str)

    def __init__(self, lesson: OpenLesson, tasks: TaskManager) -> None:
        super().__init__()
        self._lesson, self._tasks = lesson, tasks
        self._page_key: tuple[str, int, int] | None = None  # None unless a page is being written
        lesson.changed.connect(self._cancel_if_page_changed)

    @Slot()
    def _cancel_if_page_changed(self) -> None:
        lesson, previous_key = self._lesson, self._page_key
        self._page_key = (
            (lesson.document_id, lesson.page_index, len(lesson.pages))
            if lesson.is_writing
            else None
        )
        if previous_key not in (None, self._page_key):
            for label in self._tasks.cancel_labeled_jobs(WorkerRole.EDITS_DOCUMENT):
                self.message_posted.emit(f"{label} was cancelled, because you left its page.")
