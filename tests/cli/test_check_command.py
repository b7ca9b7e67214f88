"""The `gdviz check` command."""

import json
from pathlib import Path

import pytest

from gdviz import app
from gdviz.cli import main
from tests.core.test_checker import LIST_SOURCE


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_check(source, capsys, *options, target="mine.py"):
    Path("mine.py").write_text(source, encoding="utf-8")
    status, output = main(["check", target, "--json", *options]), capsys.readouterr()
    return status, json.loads(output.out) if output.out else output.err


def test_check_executes_only_the_named_file(capsys):
    for name in "random.py", "numpy.py", "other.py":
        Path(name).write_text("open('ran', 'w')")
    source = f"print('noise')\n{LIST_SOURCE}\nif __name__ == '__main__':\n    open('ran', 'w')"
    status, report = run_check(source, capsys)
    assert (status, report["ok"], report["fault"]) == (0, True, None)
    assert len(list(Path().iterdir())) == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "fault", "expected_text"),
    [
        (LIST_SOURCE.replace(" / m", ""), "missing-mean", "Divide it by m"),
        ("x = 1\ny = = 2", "raises", "SyntaxError"),
        (f"input(){LIST_SOURCE}", "raises", "EOFError at line 1 of mine.py"),
        ("import os; os._exit(0)", "raises", "made Python stop"),
    ],
)
def test_fault_exits_with_status_1(source, fault, expected_text, capsys):
    status, report = run_check(source, capsys)
    assert (status, report["ok"], report["fault"]) == (1, False, fault)
    assert expected_text in report["message"]


def test_infinite_loop_times_out(capsys):
    status, report = run_check("def f(X, y, a, n):\n    while 1: pass", capsys, "--timeout", "1")
    assert (status, "stopped after 1 s" in report["message"]) == (1, True)


@pytest.mark.slow
def test_target_suffix_selects_function(capsys):
    source = LIST_SOURCE + LIST_SOURCE.replace("descend", "climb").replace("-=", "+=")
    assert run_check(source, capsys)[0] == 2
    assert run_check(source, capsys, target="mine.py:climb")[1]["fault"] == "wrong-sign"
    assert "It has descend and climb" in run_check(source, capsys, target="mine.py:run")[1]
    assert "no Python file" in run_check(source, capsys, target="yours.py")[1]


def test_show_option_overlays_submitted_path(monkeypatch, capsys):
    scenes = []
    monkeypatch.setattr(app, "run_application", lambda scene, *_, play: scenes.append(scene))
    assert run_check(LIST_SOURCE.replace("-=", "+="), capsys, "--show")[0] == 1
    assert scenes[0].trajectories[0].param_history[1] == pytest.approx([-0.2, -0.66])
    assert scenes[0].selected_config.rate == 0.05
