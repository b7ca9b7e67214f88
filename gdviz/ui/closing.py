"""The confirmation dialogs shown before closing the window or leaving a lesson."""

from PySide6.QtCore import QObject, Slot
from PySide6.QtWidgets import QWidget

from gdviz.state.lesson import LeaveRequest
from gdviz.state.workspace import Workspace
from gdviz.ui.actions.file_actions import FileActions
from gdviz.ui.panels.dialogs import ask_question


class LessonGuard(QObject):
    """Asks for confirmation before leaving a lesson whose changes could not be autosaved."""

    def __init__(self, parent: QWidget, workspace: Workspace, file_actions: FileActions) -> None:
        super().__init__(parent)
        self._parent, self._workspace, self._file_actions = parent, workspace, file_actions
        workspace.lesson.leave_requested.connect(self._confirm_leave)

    @Slot(object)
    def _confirm_leave(self, request: LeaveRequest) -> None:
        """Autosave a modified lesson. If that fails, ask the user and set `request.is_accepted`."""
        workspace = self._workspace
        if workspace.lesson.is_modified:
            workspace.persistence.flush_autosave()
            workspace.persistence.worker.wait_until_idle()
            if workspace.lesson.is_modified and workspace.persistence.lesson_error:
                request.is_accepted = _ask_to_save_lesson(
                    self._parent, workspace, self._file_actions
                )


def confirm_close(parent: QWidget, workspace: Workspace, file_actions: FileActions) -> bool:
    """Ask about a running export and unsaved changes. Return whether the window may close."""
    if label := workspace.export_worker.label:
        question = f"{label} has not finished. Closing now would stop it."
        if not ask_question(parent, question, "Close anyway"):
            return False
    workspace.persistence.flush_autosave()
    workspace.persistence.worker.wait_until_idle()
    if workspace.lesson.needs_saving and not _ask_to_save_lesson(parent, workspace, file_actions):
        return False
    workspace.lesson.close()  # the stashed document may have changes too
    if not _confirm_leave_scene(parent, workspace, file_actions):
        return False
    if names := _list_unrecoverable_documents(workspace).values():
        question = (
            f"Earlier changes to {', '.join(names)} cannot be kept. "
            f"{workspace.persistence.scene_error} "
            "Undo may return to them, so that you can save them."
        )
        return bool(ask_question(parent, question, "Close anyway"))
    return True


def _list_unrecoverable_documents(workspace: Workspace) -> dict[str, str]:
    """Return the name of each document that closing would lose, by ID, except disposable ones."""
    return {
        unsaved.document_id: unsaved.name or "your points"
        for unsaved in workspace.persistence.list_failed_autosaves()
        if not unsaved.is_disposable
    }


def _ask_to_save_lesson(parent: QWidget, workspace: Workspace, file_actions: FileActions) -> bool:
    """Return True if the user saved the lesson or discarded its changes."""
    if error := workspace.persistence.lesson_error:
        question = f"This lesson cannot be kept in the background. {error} Save it?"
    elif workspace.lesson.file.path:
        question = "Save the changes to the lesson?"
    else:
        question = "This lesson has never been saved. Save it?"
    answer = ask_question(parent, question, "Save", "Discard")
    if answer == "Save":
        file_actions.save_document()
        workspace.persistence.worker.wait_until_idle()
        return not workspace.lesson.needs_saving
    return bool(answer)


def _confirm_leave_scene(parent: QWidget, workspace: Workspace, file_actions: FileActions) -> bool:
    """Return True if the scene needs no saving, or the user saved or discarded it."""
    document = workspace.document
    if document.path and document.is_modified:
        question = f"Save the changes to {document.path.name}?"
    elif not document.path and document.version.document_id in _list_unrecoverable_documents(
        workspace
    ):
        question = (
            f"This work cannot be kept in the background. "
            f"{workspace.persistence.scene_error} Save it?"
        )
    else:
        workspace.persistence.discard_failure(document.version.document_id)
        return True
    answer = ask_question(parent, question, "Save", "Discard")
    if answer == "Save":
        file_actions.save_document()
        workspace.persistence.worker.wait_until_idle()
        return document.path is not None and not document.is_modified
    if answer:
        workspace.persistence.discard_failure(document.version.document_id)
    return bool(answer)
