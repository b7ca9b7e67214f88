"""A renamed column keeps its name in every saved and exported form of the scene."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from gdviz.core.autotune.resolver import ConfigResolver
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.edits import MAX_SNAPSHOT_CELLS, RemoveRows, SetCells
from gdviz.core.data.synthetic import SyntheticDataSpec
from gdviz.core.data.table import Table
from gdviz.core.errors import InputError
from gdviz.core.types import ignore_progress
from gdviz.io import recovery, scene_format
from gdviz.io.export import commands
from gdviz.io.opening import OpenOptions, load_scene
from gdviz.scene.scene import Scene
from gdviz.state import data_commands
from gdviz.state.document import Document
from gdviz.state.previewer import Previewer
from gdviz.state.worker import Worker
from tests.io.export.test_commands import (
    compute_expected_params,
    run_python_call,
    run_shell_command,
)

CSV = "hours,age,mark\n1,20,52\n2,23,55\n3,19,61\n4,25,64\n5,22,71\n"
OPEN_OPTIONS = OpenOptions(x=("hours",), y="mark")


def open_document(text=CSV, open_options=OPEN_OPTIONS):
    document = Document()
    document.open_scene(load_scene(text.encode(), "marks.csv", open_options))
    return document


def get_names(document):
    return [column.name for column in document.scene.data.table.columns]


def reparse(document, **options):
    """Reparse with `options` through the previewer, and return its warning."""
    previewer = Previewer(document, worker := Worker())
    try:
        previewer.preview_open_table()
        worker.wait_until_idle()
        previewer.set_read_options(replace(previewer.options, **options))
        worker.wait_until_idle()
        warning = previewer.preview.message
        previewer.accept()
    finally:
        worker.shut_down()
    return warning


def test_rename_is_one_undo_step_and_normalizes_whitespace():
    document = open_document()
    document.rename_column(2, "  final \n mark ")
    assert get_names(document) == ["hours", "age", "final mark"]
    assert document.undo_label == "rename column"
    document.undo()
    assert get_names(document) == ["hours", "age", "mark"]
    assert document.undo_label == "open"


def test_rename_to_the_current_name_records_nothing():
    document = open_document()
    document.rename_column(2, "mark")
    assert document.undo_label == "open"


@pytest.mark.parametrize(
    ("name", "message"),
    [(" ", "must not be empty"), ("age", "Column 2 is already named"), ("a" * 201, "got 201")],
)
def test_invalid_name_is_rejected(name, message):
    document = open_document()
    with pytest.raises(InputError, match=message):
        document.rename_column(0, name)
    assert get_names(document) == ["hours", "age", "mark"]


def test_rename_keeps_saved_resolved_config():
    document = open_document()
    scene = document.scene
    resolved = (
        ConfigResolver(scene.data)
        .create_trainer(scene.selected_config)
        .resolved._replace(rate=0.0123)
    )
    document.open_scene(scene.with_resolved_configs([resolved]))
    document.rename_column(0, "time")
    assert document.scene.selected_run.resolved == resolved


def test_name_is_saved_in_a_scene(tmp_path):
    document = open_document()
    document.rename_column(0, "<b>Zeit</b> & 時間")
    scene_format.save_scene(document.scene, path := tmp_path / "marks.gdviz")
    saved = scene_format.read_archive(path.read_bytes(), path.name)
    assert saved.data.x_columns[0].name == "<b>Zeit</b> & 時間"


def test_large_table_shares_its_arrays_and_recovers_its_names_from_the_journal():
    values = np.arange(float(MAX_SNAPSHOT_CELLS))
    table = Table.from_columns({"a": values, "b": 2 * values}, "large.csv")
    document, store = Document(), recovery.RecoveryStore()
    document.open_scene(Scene.from_dataset(Dataset(table)))
    document.rename_column(0, "temporary")
    assert document.scene.data.table.columns[0].values is table.columns[0].values
    document.edit_table(RemoveRows(((0, 2),)), "remove rows")
    document.rename_column(1, "a")
    document.edit_table(SetCells(0, ((1, -1.0),)), "typing")
    document.rename_column(0, "b")
    version = document.version
    assert version.journal.base is table

    unsaved = recovery.UnsavedContent(
        version.scene,
        version.document_id,
        version.retention_priority,
        "large",
        journal=version.journal,
    )
    store.write_unsaved(unsaved, ignore_progress)
    recovered = recovery.read_recovery_file(store.list_files()[0].path, ignore_progress).data
    assert [column.name for column in recovered.columns] == ["b", "a"]
    assert recovered.y[:2].tolist() == [-1, 6]


def test_new_synthetic_sample_keeps_the_names():
    document = Document()
    document.open_scene(Scene.from_dataset(Dataset(Table.from_synthetic_spec(SyntheticDataSpec()))))
    document.rename_column(1, "height")
    data_commands.resample_synthetic_data(document)
    assert get_names(document) == ["x", "height"]


def test_reparse_keeps_swapped_names_and_selection(qapp):
    document = open_document()
    for index, name in (0, "temporary"), (1, "hours"), (0, "age"):
        document.rename_column(index, name)
    assert reparse(document, missing=("71",)) == ""
    assert get_names(document) == ["age", "hours", "mark"]
    assert document.scene.data.xs[0].tolist() == [1, 2, 3, 4]


def test_reparse_with_another_header_matches_columns_by_index(qapp):
    document = open_document("7,9\n1,2\n2,4\n3,5\n", OpenOptions())
    document.rename_column(1, "height")
    assert reparse(document, header=True) == ""
    assert get_names(document) == ["7", "height"]


def test_reparse_warns_if_name_would_be_duplicated(qapp):
    document = open_document("7,9\n1,2\n2,4\n3,5\n", OpenOptions())
    document.rename_column(1, "7")
    assert "renamed" in reparse(document, header=True)
    assert get_names(document) == ["7", "9"]


def test_transposing_does_not_move_a_name_to_other_values(qapp):
    document = open_document("7,9\n1,2\n2,4\n3,5\n", OpenOptions())
    document.rename_column(1, "height")
    assert "renamed" in reparse(document, transpose=True)
    assert "height" not in get_names(document)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the command is for PowerShell there")
@pytest.mark.parametrize("name", ["age", '# of "hours", it\'s $5', "12"])
@pytest.mark.parametrize("has_file", [True, False])
def test_copied_command_and_python_give_the_same_parameters(tmp_path, name, has_file):
    (path := tmp_path / "marks.csv").write_text(CSV)
    document = open_document()
    expected = compute_expected_params(document.scene)
    document.rename_column(1, "years")
    document.rename_column(0, name)

    command = commands.format_command(document.scene, path if has_file else None)
    assert (str(path) in command) == has_file
    assert run_shell_command(command) == expected
    assert run_python_call(document.scene) == expected
