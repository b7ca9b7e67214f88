"""Recovery files: retention, edit journals and backups."""

import os
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdviz
from gdviz.cli import main
from gdviz.core.data import edits
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.edits import EditJournal, RemoveRows, SetCells
from gdviz.core.data.table import Table
from gdviz.core.errors import InputError
from gdviz.core.types import ignore_progress
from gdviz.io import recovery
from gdviz.io.changes import count_changes
from gdviz.io.recovery import RecoveryStore, RetentionPriority, UnsavedContent
from gdviz.io.scene_format import save_lesson, save_scene
from gdviz.scene.lesson import Lesson
from gdviz.scene.scene import Scene
from tests.support import FIVE_POINTS, FIVE_POINTS_CSV, make_scene

CAPTION = "The larger learning rate overshoots the minimum, and then converges from the other side."


def save_copies_in_order(*documents):
    """Save each (id, priority) pair, and return the retained one-letter ids, newest first."""
    scene, store = make_scene(*FIVE_POINTS), RecoveryStore()
    for age, (document_id, priority) in enumerate(documents):
        store.write_unsaved(UnsavedContent(scene, document_id, priority, "test"), ignore_progress)
        os.utime(store.list_files()[0].path, (1e9 + age, 1e9 + age))
    return "".join(copy.path.name[0] for copy in store.list_files())


def test_file_limit_evicts_the_oldest_copy(monkeypatch):
    monkeypatch.setattr(recovery, "_MAX_FILE_COUNT", 2)
    assert (
        save_copies_in_order(*((document_id, RetentionPriority.POINTS) for document_id in "abbc"))
        == "cb"
    )


@pytest.mark.parametrize(("limit", "value"), [("_MAX_FILE_COUNT", 2), ("_MAX_TOTAL_BYTES", 100)])
def test_lower_priority_copies_do_not_evict_placed_points(monkeypatch, limit, value):
    monkeypatch.setattr(recovery, limit, value)
    monkeypatch.setattr(recovery, "_SMALL_FILE_BYTES", 0)
    lower_priority = [
        (document_id, RetentionPriority(1 + ord(document_id) % 3)) for document_id in "bcdefghijk"
    ]
    assert save_copies_in_order(("a", RetentionPriority.POINTS), *lower_priority).endswith("a")


def test_raising_priority_keeps_one_file_per_document():
    assert (
        save_copies_in_order(("a", RetentionPriority.SETTINGS), ("a", RetentionPriority.POINTS))
        == "a"
    )


@given(st.data())
def test_journal_replay_reproduces_the_edited_table(data):
    rows = [[float(row), -row] for row in range(8)]
    table = Table.from_columns(dict(zip("xy", zip(*rows, strict=True), strict=True)))
    journal = EditJournal(table)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edits, "MAX_SNAPSHOT_CELLS", 0)
        for value in range(100, 100 + data.draw(st.integers(0, 12))):
            row = data.draw(st.integers(0, len(rows)))
            if row < len(rows) and data.draw(st.booleans()):
                edit = RemoveRows(((row, min(row + 2, len(rows))), (row, row + 1)))
                del rows[row : row + 2]
            else:
                edit = SetCells(row, ((value % 2, value),))
                rows += [[np.nan, np.nan]] * (row == len(rows))
                rows[row][value % 2] = value
            table = edit.apply_to(table)
            journal = journal.with_edit(edit, table)
    for result in table, journal.replay_edits():
        actual = np.column_stack([column.values for column in result.columns])
        np.testing.assert_array_equal(actual, np.reshape(rows, (-1, 2)))


def save_scene_copy(scene, document_id, baseline=None):
    journal = EditJournal(scene.data.table)
    unsaved = UnsavedContent(
        scene, document_id, RetentionPriority.POINTS, document_id, baseline, journal
    )
    RecoveryStore().write_unsaved(unsaved, ignore_progress)


def save_lesson_copy(lesson, document_id, baseline=None):
    unsaved = UnsavedContent(lesson, document_id, RetentionPriority.LESSON, lesson.title, baseline)
    RecoveryStore().write_unsaved(unsaved, ignore_progress)


def make_placed_scene(row_count, seed=0):
    x, y = np.random.default_rng(seed).random((2, row_count))
    return Scene.from_dataset(Dataset(Table.from_columns({"x": x, "y": y})))


def make_imported_scene(row_count, seed=0):
    table = make_placed_scene(row_count, seed).data.table
    return Scene.from_dataset(
        Dataset(replace(table, name="data.csv", line_numbers=np.arange(row_count) + 2))
    )


def add_point(scene):
    table = scene.data.table
    return scene.with_data(Dataset(table.with_cells(len(table), {0: 5.0, 1: 5.0})))


def list_document_ids():
    return [copy.document_id for copy in RecoveryStore().list_files()]


def reopen_copies():
    return [
        recovery.read_recovery_file(copy.path, ignore_progress)
        for copy in RecoveryStore().list_files()
    ]


def test_one_click_scenes_do_not_evict_a_lesson():
    save_lesson_copy(Lesson("Week 1", (make_placed_scene(1),)), "lesson")
    for index in range(35):
        save_scene_copy(make_placed_scene(1, index), f"click{index}")
    assert "lesson" in list_document_ids()
    assert len(list_document_ids()) == 31


@pytest.mark.slow
@pytest.mark.parametrize(
    "scene",
    [
        make_placed_scene(200),
        make_imported_scene(500),
        replace(make_placed_scene(1), caption=CAPTION),
    ],
    ids=["placed", "pasted", "captioned"],
)
@pytest.mark.parametrize("baseline", [Scene(), make_imported_scene(2000, 1)], ids=["blank", "file"])
def test_one_click_edits_do_not_evict_substantial_work(scene, baseline):
    save_scene_copy(scene, "substantial")
    for index in range(35):
        save_scene_copy(add_point(baseline), f"click{index}", baseline)
    assert "substantial" in list_document_ids()
    assert len(list_document_ids()) == 31


def test_pasted_tables_do_not_evict_placed_points():
    save_scene_copy(make_placed_scene(200), "placed")
    for index in range(35):
        save_scene_copy(make_imported_scene(1000, index), f"pasted{index}")
    assert "placed" in list_document_ids()


def test_small_edits_of_a_long_lesson_do_not_evict_a_short_new_lesson():
    page = replace(make_scene(*FIVE_POINTS), caption=CAPTION)
    save_lesson_copy(Lesson("New", (page,)), "new")
    saved = Lesson("Long", (page,) * 8)
    for index in range(35):
        save_lesson_copy(replace(saved, title="Longer"), f"edit{index}", saved)
    assert "new" in list_document_ids()
    assert len(list_document_ids()) == 31


def test_size_limit_evicts_the_least_changed_large_copies(monkeypatch):
    monkeypatch.setattr(recovery, "_SMALL_FILE_BYTES", 20_000)
    monkeypatch.setattr(recovery, "_MAX_TOTAL_BYTES", 350_000)  # three copies of 5,000 rows
    save_scene_copy(make_placed_scene(1), "small")
    save_scene_copy(make_imported_scene(5000), "pasted")
    baseline = make_imported_scene(5000, 1)
    for index in range(6):
        save_scene_copy(add_point(baseline), f"click{index}", baseline)
    assert len(list_document_ids()) == 4
    assert {"small", "pasted", "click5"} <= set(list_document_ids())


@pytest.mark.parametrize("prefix", ["0a1b-4", "0a1b"])
def test_copy_named_by_an_earlier_version_is_listed_and_retained(prefix):
    RecoveryStore().directory.mkdir()
    save_scene(make_placed_scene(200), RecoveryStore().directory / f"{prefix} Placed points.gdviz")
    for index in range(35):
        save_scene_copy(make_placed_scene(1, index), f"click{index}")
    (copy,) = [copy for copy in RecoveryStore().list_files() if copy.document_id == "0a1b"]
    assert copy.title.startswith("Placed points, ")
    assert len(recovery.read_recovery_file(copy.path, ignore_progress).data) == 200


@pytest.mark.parametrize("titles", [("week", "Week"), ("\u1112\u1161\u11ab", "\ud55c"), ("a", "b")])
def test_retitled_lesson_has_one_copy_on_a_case_insensitive_disk(monkeypatch, titles):
    def fold_name(path):
        return unicodedata.normalize("NFD", path.name).casefold()

    def replace_preserving_name(source, target):
        matches = (path for path in target.parent.iterdir() if fold_name(path) == fold_name(target))
        return replace_file(source, next(matches, target))

    replace_file = Path.replace
    monkeypatch.setattr(Path, "replace", replace_preserving_name)
    for title in titles:
        save_lesson_copy(Lesson(title, (make_scene(*FIVE_POINTS),)), "lesson")
    assert [lesson.title for lesson in reopen_copies()] == [titles[-1]]


@pytest.fixture
def captioned_file(tmp_path):
    scene = replace(make_scene(*FIVE_POINTS, rate=0.01), caption=CAPTION)
    save_scene(
        scene.with_added_run(scene.selected_config.apply_options(rate=0.02)),
        path := tmp_path / "talk.gdviz",
    )
    return path


@pytest.mark.parametrize(
    "command", ["fit five.csv --save talk.gdviz", "join other.gdviz -o talk.gdviz", "Fit.save"]
)
def test_save_backs_up_a_scene_with_the_same_data(captioned_file, monkeypatch, command):
    monkeypatch.chdir(captioned_file.parent)
    Path("five.csv").write_text(FIVE_POINTS_CSV)
    save_scene(make_scene(*FIVE_POINTS), Path("other.gdviz"))
    original = captioned_file.read_bytes()
    if command == "Fit.save":
        gdviz.fit(*FIVE_POINTS).save(captioned_file)
    else:
        assert main(command.split()) == 0
    assert captioned_file.read_bytes() != original
    assert [copy.path.read_bytes() for copy in RecoveryStore().list_files()] == [original]


def test_save_over_a_lesson_page_backs_up_the_lesson(tmp_path):
    path = tmp_path / "lesson.gdviz"
    save_lesson(Lesson("Title", (make_scene(*FIVE_POINTS, rate=0.01),) * 2), path)
    assert main(["fit", str(path), "--page=2", "--rate=0.02", "--save", str(path)]) == 0
    (backup,) = reopen_copies()
    assert [page.selected_config.rate for page in backup.pages] == [0.01, 0.01]
    assert [
        page.selected_config.rate
        for page in recovery.read_recovery_file(path, ignore_progress).pages
    ] == [
        0.01,
        0.02,
    ]


def test_saving_identical_content_makes_no_backup(tmp_path):
    for content in make_scene(*FIVE_POINTS), Lesson("Title", (make_scene(*FIVE_POINTS),)):
        for _ in range(2):
            RecoveryStore().save_with_backup(content, tmp_path / f"{type(content).__name__}.gdviz")
    assert len(list(tmp_path.iterdir())) == 2
    assert not list_document_ids()


def test_loop_over_one_file_evicts_only_its_own_backups(captioned_file):
    other = captioned_file.with_name("other.gdviz")
    for rate in 0.03, 0.04:
        RecoveryStore().save_with_backup(make_scene(*FIVE_POINTS, rate=rate), other)
    for seed in range(40):
        RecoveryStore().save_with_backup(make_imported_scene(300, seed), captioned_file)
    copies = reopen_copies()
    assert len(copies) == 7
    assert CAPTION in [scene.caption for scene in copies]
    assert 0.03 in [scene.selected_config.rate for scene in copies]


def test_loop_over_many_files_does_not_evict_a_captioned_backup(captioned_file):
    RecoveryStore().save_with_backup(make_scene(*FIVE_POINTS), captioned_file)
    for seed in range(70):
        path = captioned_file.with_name(f"{seed % 35}.gdviz")
        RecoveryStore().save_with_backup(make_imported_scene(300, seed), path)
    assert len(list_document_ids()) == 31
    assert CAPTION in [scene.caption for scene in reopen_copies()]


def test_save_backs_up_a_damaged_file(captioned_file):
    captioned_file.write_bytes(damaged := captioned_file.read_bytes()[:-40])
    RecoveryStore().save_with_backup(make_scene(*FIVE_POINTS), captioned_file)
    assert [copy.path.read_bytes() for copy in RecoveryStore().list_files()] == [damaged]


def test_failed_backup_stops_the_save_unless_it_is_optional(captioned_file):
    RecoveryStore().directory.write_text("not a directory")
    with pytest.raises(InputError, match=r"Cannot back up .*talk\.gdviz"):
        RecoveryStore().save_with_backup(make_scene(*FIVE_POINTS), captioned_file)
    assert recovery.read_recovery_file(captioned_file, ignore_progress).caption == CAPTION
    RecoveryStore().save_with_backup(make_scene(*FIVE_POINTS), captioned_file, require_backup=False)
    assert recovery.read_recovery_file(captioned_file, ignore_progress).caption == ""


@given(st.sets(st.tuples(st.integers(-4, 4), st.integers(-4, 4)), min_size=1), st.data())
def test_count_changes_counts_the_points_missing_from_the_baseline(points, data):
    baseline_points = data.draw(st.sets(st.sampled_from([*sorted(points), (9, 9)]), min_size=1))
    scene, baseline = (
        Scene.from_dataset(
            Dataset(Table.from_columns(dict(zip("xy", zip(*rows, strict=True), strict=True))))
        )
        for rows in (points, baseline_points)
    )
    expected = len(points - baseline_points)
    assert count_changes(scene, baseline) == (expected, expected)
