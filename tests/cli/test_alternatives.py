"""The command line reports the second-ranked columns and the options that select them."""

import csv
import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from gdviz.cli import main
from gdviz.core.data.dataset import Selection
from gdviz.io.opening import OpenOptions

PREFIX = "The columns were chosen by gdviz. For "
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the quoting is for PowerShell")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(names=("length", "width", "mass"), labels=None):
    """Write three correlated columns, and with `labels` a fourth that has two classes."""
    rng = np.random.default_rng(0)
    size = rng.normal(10, 2, 400)
    columns = [(scale * (size + rng.normal(0, 1.5, 400))).round(2) for scale in (1, 7, 50)]
    if labels:
        columns.append([labels[int(value > 10)] for value in size + rng.normal(0, 2, 400)])
    with Path("t.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([names, *zip(*columns, strict=True)])


def run_json(capsys, *arguments, command="fit"):
    assert main([command, *arguments, "--epochs", "3", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def get_printed_arguments(output):
    (line,) = (line for line in output.splitlines() if line.startswith(PREFIX))
    return shlex.split(line.partition(", add ")[2])


@pytest.mark.parametrize("options", [[], ["--y", "mass"]])
def test_appended_arguments_select_the_alternative(capsys, options):
    write_table()
    first = run_json(capsys, "t.csv", *options)
    alternative = first["alternative_columns"]
    second = run_json(capsys, "t.csv", *options, *alternative["arguments"])
    assert (second["target"], second["features"]) == (alternative["y"], alternative["x"])
    assert (second["target"], second["features"]) != (first["target"], first["features"])
    assert first["notes"] == []


def test_arguments_omit_the_x_that_was_named(capsys, monkeypatch):
    write_table()
    ranking = [Selection((0,), 2), Selection((0,), 1)]
    monkeypatch.setattr(OpenOptions, "suggest_selections", lambda *_: ranking)
    alternative = run_json(capsys, "t.csv", "--x", "length")["alternative_columns"]
    assert alternative["arguments"] == ["--y", "width"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["it's $5 (a; b)", "-x", "1", "long " * 20 + "name"])
@pytest.mark.parametrize(
    ("labels", "positive"), [((0, 1), "1"), ((-2, -1), "-1"), (("alive", "not alive"), "not alive")]
)
def test_printed_arguments_are_quoted_and_keep_the_classes(
    capsys, monkeypatch, name, labels, positive
):
    write_table(("length", name, "mass", "the group"), labels)
    ranking = [Selection((0,), 2), Selection((1, 2), 3, positive)]
    monkeypatch.setattr(OpenOptions, "suggest_selections", lambda *_: ranking)
    main(["fit", "t.csv", "--header", "--epochs", "3"])
    report = run_json(capsys, "t.csv", "--header", *get_printed_arguments(capsys.readouterr().out))
    assert (report["target"], report["features"]) == ("the group", [name, "mass"])
    assert (report["loss_function"], report["classes"][1]) == ("log", positive)


def test_sweep_and_render_name_the_same_alternative(qapp, capsys):
    write_table()
    expected = run_json(capsys, "t.csv")["alternative_columns"]
    assert run_json(capsys, "t.csv", command="sweep")["alternative_columns"] == expected
    main(["sweep", "t.csv", "--epochs", "3"])
    assert get_printed_arguments(capsys.readouterr().out) == expected["arguments"]
    main(["render", "t.csv", "--epochs", "3", "-o", "t.svg"])
    assert get_printed_arguments(capsys.readouterr().err) == expected["arguments"]


def test_no_alternative_for_named_columns_a_scene_or_two_columns(capsys):
    write_table()
    Path("two.csv").write_text("a,b\n1,2\n2,5\n3,5\n")
    assert run_json(capsys, "t.csv", "--save", "t.gdviz")["alternative_columns"]
    for arguments in ["t.csv", "--x", "length", "--y", "mass"], ["t.gdviz"], ["two.csv"]:
        assert run_json(capsys, *arguments)["alternative_columns"] is None
