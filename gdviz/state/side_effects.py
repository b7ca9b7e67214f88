"""Reports the options that an edit changed besides those that the user requested."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QObject, Signal

from gdviz.scene.setting_changes import describe_changes
from gdviz.state.document import Document
from gdviz.state.playback import PlaybackController


class SideEffectReporter(QObject):
    """Compares the document before and after an edit."""

    message_posted = Signal(str)

    def __init__(self, document: Document, playback: PlaybackController) -> None:
        super().__init__()
        self._document, self._playback = document, playback

    @contextmanager
    def report_changes(self, *requested_options: str) -> Iterator[None]:
        """Emit `message_posted` if the block changes an option not in `requested_options`."""
        old_version, snapshot = self._document.version, self._playback.current_snapshot
        yield
        new_version = self._document.version
        if new_version.document_id != old_version.document_id:
            if len(old_version.scene.data):
                self.message_posted.emit(
                    "This model starts without the points. Undo restores them."
                )
            return
        changes = describe_changes(
            old_version.scene, new_version.scene, snapshot.trainer.resolved if snapshot else None
        )
        if descriptions := [
            description for name, description in changes.items() if name not in requested_options
        ]:
            self.message_posted.emit(
                f"{'Also changed' if requested_options else 'Changed'} {'; '.join(descriptions)}."
            )
