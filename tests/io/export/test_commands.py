"""An exported command or Python call reproduces the parameters of its scene."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gdviz.io import library
from gdviz.io.export import commands
from gdviz.io.opening import OpenOptions
from gdviz.viewmodel.frame import Frame
from tests.support import FIVE_POINTS, make_classification, make_outlier_data, make_scene, open_file

EXAMPLES = [*library.list_examples(), *library.list_examples(functions=True)]
posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="on Windows the command is for PowerShell"
)


def compute_expected_params(scene):
    return pytest.approx(
        Frame.from_scene(scene.with_epoch(10**7)).selected_snapshot.original_params,
        rel=1e-9,
        abs=1e-12,
    )


def run_python_call(scene):
    exec(commands.format_python_call(scene), namespace := {"print": id})
    return namespace["result"].theta


def run_shell_command(command):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    process = subprocess.run(
        f"{command} --json", shell=True, capture_output=True, env=os.environ | path
    )
    assert not process.stderr
    return json.loads(process.stdout)["theta"]


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_python_call_reproduces_each_example(name):
    scene = library.open_example(name)
    assert run_python_call(scene) == compute_expected_params(scene)


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize(
    "scene",
    [
        make_scene(*FIVE_POINTS),
        make_scene(
            *FIVE_POINTS, optimizer="adam", beta1=0.5, start=(-1, 2), batch_size=2, seed=3, epochs=9
        ),
        make_scene(
            *make_outlier_data(), loss="huber", holdout=0.25, seed=4, degree=2, intercept=False
        ),
        make_scene(*make_outlier_data(), loss="absolute", epochs=50),
        make_scene(*make_classification(), loss="log", ridge=0.1),
        make_scene(*make_classification(), epochs=20),
        make_scene([999, 2, 3, 4, -9999], [1e-7, 2024, -1, 3, 5], epochs=20),
        library.open_example("saddle"),
    ],
)
def test_command_embeds_data_when_there_is_no_file(scene):
    assert run_shell_command(commands.format_command(scene, None)) == compute_expected_params(scene)
    assert run_python_call(scene) == compute_expected_params(scene)


@pytest.mark.slow
@posix_only
def test_command_refers_to_file_until_data_is_edited(tmp_path):
    path = tmp_path / "it's $(a).csv"
    path.write_text("-a `b`;town;$y\n1;it's;2\n2;b;4,5\n3;it's;5\n4;b;4\n5;b;NA\n6;b;7\n", "utf-8")
    scene = open_file(path, OpenOptions(("-a `b`", "town"), "$y", {"epochs": 30}))
    assert "it'\"'\"'s $(a).csv" in (command := commands.format_command(scene, path))
    assert run_shell_command(command) == compute_expected_params(scene)

    data = type(scene.data)(scene.data.table.with_cells(0, {2: 9}), scene.data.selection)
    edited = replace(scene, data=data)
    assert ".csv" not in (command := commands.format_command(edited, path))
    assert run_shell_command(command) == compute_expected_params(edited)
    assert run_python_call(edited) == compute_expected_params(edited)


def test_command_rejects_manual_split_and_large_inline_data():
    manual_split = make_scene(*FIVE_POINTS, holdout=np.array([True, False, False, False, False]))
    for scene in manual_split, make_scene(np.arange(500), np.arange(500)):
        with pytest.raises(ValueError, match="Save the scene"):
            commands.format_command(scene, None)
        assert run_python_call(scene) == compute_expected_params(scene)
