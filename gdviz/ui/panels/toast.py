"""An overlay that shows a worker's progress with a Cancel button, or a temporary message."""

from collections.abc import Sequence

from PySide6.QtCore import QTimer, Slot
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from gdviz.core import formatting
from gdviz.state.worker import Worker
from gdviz.ui.widgets.basic import create_button, create_hbox, create_label, create_vbox

_DELAY_MS = 200  # shorter tasks show no progress bar


class Toast(QFrame):
    """Floats near the bottom of `parent`, and tracks the labeled tasks of `workers`."""

    def __init__(self, parent: QWidget, workers: Sequence[Worker]) -> None:
        super().__init__(parent)
        self.setObjectName("toast")
        self.hide()
        self._parent, self._workers = parent, workers
        self.text_label = create_label()
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setMinimumWidth(220)
        self.progress_bar.setAccessibleName("Progress")
        self.cancel_button = create_button(
            "Cancel", "Stop this, and keep things as they were (Esc)", self.cancel_task
        )
        layout = self._layout = create_hbox(
            create_vbox(self.text_label, self.progress_bar), self.cancel_button, spacing=14
        )
        layout.setContentsMargins(14, 10, 14, 10)
        self.setLayout(layout)
        self._delay_timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._delay_timer.timeout.connect(self._show_progress)
        self._hide_timer = QTimer(self, singleShot=True)
        self._hide_timer.timeout.connect(self.hide)
        for worker in workers:
            worker.changed.connect(self._on_worker_changed)

    @property
    def active_worker(self) -> Worker | None:
        """The first worker that is running a labeled task, or None."""
        return next((worker for worker in self._workers if worker.label), None)

    def cancel_task(self) -> None:
        """Cancel the task of `active_worker`, if there is one."""
        if worker := self.active_worker:
            worker.cancel_jobs()

    @Slot(str)
    def show_message(self, message: str) -> None:
        """Show `message` for a duration that grows with its length."""
        self._show_text(formatting.truncate_text(message, 110), has_progress=False)
        self._hide_timer.start(2000 + 40 * len(message))

    @Slot()
    def _on_worker_changed(self) -> None:
        """Schedule the progress display if a labeled job is running, and otherwise hide it."""
        if self.active_worker is None:
            self._delay_timer.stop()
            if not self._hide_timer.isActive():
                self.hide()
        elif not self._delay_timer.isActive():
            self._delay_timer.start()

    @Slot()
    def _show_progress(self) -> None:
        """Show the active worker's label and progress, with the Cancel button."""
        if worker := self.active_worker:
            self._hide_timer.stop()
            self.progress_bar.setValue(round(100 * worker.progress))
            self._show_text(f"{formatting.truncate_text(worker.label, 60)}…", has_progress=True)

    def _show_text(self, text: str, *, has_progress: bool) -> None:
        """Show `text` at the parent's bottom center, with a bar and Cancel if `has_progress`."""
        self.text_label.setText(text)
        self.progress_bar.setVisible(has_progress)
        self.cancel_button.setVisible(has_progress)
        self._layout.invalidate()
        self._layout.activate()
        self.adjustSize()
        self.move(
            (self._parent.width() - self.width()) // 2, self._parent.height() - self.height() - 60
        )
        self.show()
        self.raise_()
