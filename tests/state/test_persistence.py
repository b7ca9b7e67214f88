from dataclasses import replace

import pytest

from gdviz.core.types import ignore_progress
from gdviz.io import recovery
from gdviz.scene.lesson import Lesson
from gdviz.state.workspace import Workspace
from tests.support import FIVE_POINTS, make_scene


@pytest.fixture(params=["scene", "lesson"])
def workspace(qapp, request):
    workspace = Workspace()
    workspace.document.open_scene(make_scene(*FIVE_POINTS))
    workspace.lesson.set_editing(request.param == "lesson")
    yield workspace
    workspace.close()


def set_caption(workspace, caption):
    workspace.document.edit_scene(replace(workspace.document.scene, caption=caption), "caption")


def flush_and_wait(workspace):
    workspace.persistence.flush_autosave()
    workspace.persistence.worker.wait_until_idle()


def read_recovered_captions(workspace):
    files = workspace.recovery.list_files()
    contents = [recovery.read_recovery_file(file.path, ignore_progress) for file in files]
    return [(item.pages[0] if isinstance(item, Lesson) else item).caption for item in contents]


def test_autosave_keeps_one_file_with_the_latest_edit(workspace):
    for caption in "first", "second":
        set_caption(workspace, caption)
        flush_and_wait(workspace)
    assert read_recovered_captions(workspace) == ["second"]


def test_close_writes_a_scheduled_autosave(workspace):
    set_caption(workspace, "unsaved")
    workspace.close()
    assert read_recovered_captions(workspace) == ["unsaved"]


def test_failed_autosave_is_reported_once_and_retried(workspace):
    messages = []
    workspace.persistence.message_posted.connect(messages.append)
    workspace.recovery.directory.parent.mkdir(parents=True, exist_ok=True)
    workspace.recovery.directory.write_text("not a directory")
    for caption in "first", "second":
        set_caption(workspace, caption)
        flush_and_wait(workspace)
    assert len(messages) == 1
    assert len(workspace.persistence.list_failed_autosaves()) == 1

    workspace.recovery.directory.unlink()
    flush_and_wait(workspace)
    assert workspace.persistence.list_failed_autosaves() == []
    assert read_recovered_captions(workspace) == ["second"]


def test_save_records_the_file_and_detects_an_external_write(workspace, tmp_path):
    path = tmp_path / "saved.gdviz"
    workspace.persistence.save_active(path)
    workspace.persistence.worker.wait_until_idle()
    file = workspace.persistence.active_file
    assert file.path == path
    assert not file.is_changed_on_disk()
    path.write_text("written by another program")
    assert file.is_changed_on_disk()
