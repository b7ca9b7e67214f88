"""Handlers for the File menu: file dialogs, opening, pasting and saving."""

import re
from functools import cached_property
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QWidget

from gdviz.core.errors import InputError
from gdviz.io.atomic_write import is_same_file
from gdviz.io.scene_format import SCENE_SUFFIX
from gdviz.scene.lesson import Lesson
from gdviz.scene.scene import Scene
from gdviz.state.loader import sort_paths_naturally
from gdviz.state.workspace import Workspace
from gdviz.ui.panels.dialogs import ask_question
lazy from gdviz.ui.actions.export_actions import ExportActions

_FILE_PATTERNS = (
    "*.csv *.tsv *.txt *.dat *.data *.xlsx *.xlsm *.xlsb *.xls *.ods *.json *.jsonl *.arff *.dta "
    "*.mat *.npy *.npz *.zip *.gz *.bz2 *.xz *.gdviz"
)
_OPEN_FILTER = f"Data and scenes ({_FILE_PATTERNS});;All files (*)"


class FileActions(QObject):
    """Asks the user for paths and confirmations, and starts the loading or saving."""

    message_posted = Signal(str)

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent)
        self._parent, self._workspace = parent, workspace
        workspace.persistence.saved.connect(self._on_saved)

    @cached_property
    def export_actions(self) -> ExportActions:
        """The export handlers, which are imported and created on first use."""
        export_actions = ExportActions(self._parent, self._workspace, self._ask_save_path)
        export_actions.message_posted.connect(self.message_posted)
        return export_actions

    def open_file(self) -> None:
        """Ask for a table or scene file, and open it."""
        self._workspace.loader.preload_readers()  # not yet done if Python opened the window
        name, _ = QFileDialog.getOpenFileName(
            self._parent, "Open", str(self._get_default_directory()), _OPEN_FILTER
        )
        if name:
            self._workspace.loader.open_files([Path(name)])

    def open_lesson(self) -> None:
        """Ask for a lesson file, or several scene files, and open them as one lesson."""
        title = "Choose a lesson, or the scenes for one"
        name_filter = f"Lessons and scenes (*{SCENE_SUFFIX})"
        names, _ = QFileDialog.getOpenFileNames(
            self._parent, title, str(self._get_default_directory()), name_filter
        )
        if names:
            self._workspace.loader.open_files(sort_paths_naturally([Path(name) for name in names]))

    def paste_data(self) -> None:
        """Open the clipboard's files or text. Raise InputError if it has neither."""
        if not self.open_mime_data(QGuiApplication.clipboard().mimeData()):
            raise InputError("There is nothing to paste: copy some cells of a spreadsheet first.")

    def open_mime_data(self, mime_data: QMimeData | None) -> bool:
        """Open the local files in `mime_data`, or else its text. Return whether it had either."""
        paths = (
            [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]
            if mime_data
            else []
        )
        if paths:
            self._workspace.loader.open_files(sort_paths_naturally(paths))
        elif mime_data and mime_data.text():
            self._workspace.loader.open_pasted_text(mime_data.text())
        return bool(paths or (mime_data and mime_data.text()))

    def save_document(self) -> None:
        """Save the open lesson, or else the scene.

        Ask first if it has no path or changed on disk.
        """
        workspace = self._workspace
        # A pending save would look like an external change.
        workspace.persistence.worker.wait_until_idle()
        file = workspace.persistence.active_file
        path = file.path
        answer = "Replace" if path else "Save as…"
        if path and file.is_changed_on_disk():
            question = f"{path.name} has changed on disk since you opened it. Replace it?"
            answer = ask_question(self._parent, question, "Replace", "Save as…")
        if answer == "Save as…":
            self.save_as()
        elif answer and path:
            workspace.persistence.save_active(path)

    def save_as(self) -> None:
        """Ask for a path, and save the open lesson, or else the scene."""
        if not self._workspace.lesson.pages:
            self.save_scene_as()
        elif path := self._ask_save_path("Save the lesson", "Lesson", SCENE_SUFFIX):
            self._workspace.persistence.save_active(path)

    def save_scene_as(self) -> None:
        """Ask for a path, and save the current scene, even if it is a page of a lesson."""
        stem_suffix = " page" if self._workspace.lesson.pages else ""
        if path := self._ask_save_path("Save the scene", "Scene", SCENE_SUFFIX, stem_suffix):
            self._workspace.persistence.save_scene(path)

    def _on_saved(self, path: Path, content: Scene | Lesson) -> None:
        """Post a "Saved" message, which notes any omitted changes made while presenting."""
        omits_changes = isinstance(content, Lesson) and self._workspace.lesson.has_temporary_changes
        suffix = ", without the changes made while presenting" if omits_changes else ""
        self.message_posted.emit(f"Saved {path.name}{suffix}")

    def _get_default_directory(self) -> Path:
        """Return the most recent file's directory, or else the working or home directory."""
        if recent_paths := self._workspace.preferences.recent_paths:
            return recent_paths[0].parent
        directory = Path.cwd()  # Finder starts applications in the root directory
        return Path.home() if directory == directory.parent else directory

    def _ask_save_path(
        self, title: str, format_name: str, suffix: str, stem_suffix: str = ""
    ) -> Path | None:
        """Ask for a path that ends in `suffix`, and confirm any overwrite.

        Return None on Cancel.
        """
        document = self._workspace.document
        current_path = document.path or document.version.source_path
        stem, lesson = current_path.stem if current_path else "descent", self._workspace.lesson
        if lesson.lesson:
            stem = (
                lesson.file.path.stem
                if lesson.file.path
                else re.sub(r"[^\w ,'-]", "", lesson.lesson.title)
            )
        default_path = self._get_default_directory() / f"{stem or 'lesson'}{stem_suffix}{suffix}"
        name = QFileDialog.getSaveFileName(
            self._parent, title, str(default_path), f"{format_name} (*{suffix})"
        )[0]
        if not name:
            return None
        has_suffix = name.lower().endswith(suffix)  # if not, the dialog confirmed a different path
        path = Path(name if has_suffix else name + suffix)
        question = "" if has_suffix or not path.exists() else f"{path.name} exists already."
        if is_same_file(path, source := document.version.source_path) and source:
            question = f"That is {source.name}, the file that this data came from."
        is_confirmed = not question or ask_question(
            self._parent, f"{question} Replace it?", "Replace"
        )
        return path if is_confirmed else None
