from dataclasses import replace

import pytest

from gdviz.scene.scene import Scene
from gdviz.state import undo
from gdviz.state.undo import EditState, UndoStack, Version


def make_state(*captions, index=0):
    return EditState(
        tuple(Version.from_scene(Scene(caption=caption)) for caption in captions), index
    )


def get_captions(stack):
    return [version.scene.caption for version in stack.state.versions]


def test_undo_and_redo_return_false_without_steps():
    stack = UndoStack(make_state("a"))
    assert not stack.undo()
    assert not stack.redo()
    assert get_captions(stack) == ["a"]


def test_push_clears_redo_steps():
    stack = UndoStack(make_state("a"))
    stack.push_state(make_state("b"), "first")
    stack.undo()
    assert stack.redo_label == "first"
    stack.push_state(make_state("c"), "second")
    assert stack.redo_label == ""


@pytest.mark.parametrize(
    ("label", "ends_step", "expected"),
    [("typing", False, "a"), ("typing", True, "b"), ("drag", False, "b")],
)
def test_merge_extends_only_an_open_step_with_the_same_label(label, ends_step, expected):
    stack = UndoStack(make_state("a"))
    stack.push_state(make_state("b"), "typing")
    if ends_step:
        stack.end_step()
    stack.push_state(make_state("c"), label, merge=True)
    stack.undo()
    assert get_captions(stack) == [expected]


def test_undo_and_redo_display_the_changed_page():
    stack = UndoStack(make_state("a", "b", index=1))
    stack.push_state(make_state("a", "b", "c", index=2), "add page")
    stack.state = replace(stack.state, index=0)
    stack.undo()
    assert get_captions(stack) == ["a", "b"]
    assert stack.state.index == 1
    stack.redo()
    assert stack.state.index == 2


def test_oldest_steps_are_dropped_beyond_the_step_limit(monkeypatch):
    monkeypatch.setattr(undo, "_MAX_STEPS", 2)
    stack = UndoStack(make_state("a"))
    for caption in "bcd":
        stack.push_state(make_state(caption), "edit")
    assert len(stack.collect_document_ids()) == 3
    assert [stack.undo() for _ in range(3)] == [True, True, False]
    assert get_captions(stack) == ["b"]
