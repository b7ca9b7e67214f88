"""A penalty with an explicit rate requires explicit scaling, on the command line and in Python."""

import json
import shlex
from pathlib import Path

import pytest

import gdviz
from gdviz.cli import main
from gdviz.io.export.commands import format_command, format_python_call
from gdviz.io.scene_format import save_scene
from tests.support import FIVE_POINTS, FIVE_POINTS_CSV, make_scene, make_sine_data

# With ridge 1: slope = cov(x, y) / (var(x) + 1) on raw x, and half of 0.6 on standardised x.
RAW_OPTIMUM, STANDARDIZED_OPTIMUM = (2.8, 0.4), (3.1, 0.3)


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("five.csv").write_text(FIVE_POINTS_CSV)
    save_scene(make_scene(*FIVE_POINTS, ridge=1), Path("ridge.gdviz"))
    save_scene(make_scene(*FIVE_POINTS, rate=0.1), Path("rate.gdviz"))
    save_scene(make_scene(*FIVE_POINTS, ridge=1, rate=0.1), Path("both.gdviz"))


def run_json(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    "arguments",
    [
        "fit five.csv --ridge 1 --rate 0.1",
        "fit five.csv --lasso 1 --rate 1 --optimizer newton",
        "sweep five.csv --ridge 1 --rate 0.1",
        "sweep five.csv --over lasso --rate 0.1",
        "render five.csv --ridge 1 --rate 0.1 -o out.png",
        "render five.csv --over ridge --rate 0.1 -o out.png",
        "five.csv --ridge 1 --rate 0.1",
        "--ridge 1 --rate 0.1",
        "fit ridge.gdviz --rate 0.1",
        "fit rate.gdviz --ridge 1",
        "sweep rate.gdviz --over ridge",
    ],
)
def test_command_line_rejects_ambiguous_scaling(capsys, arguments):
    assert main(arguments.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert "--standardize" in message
    assert "--no-standardize" in message


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (gdviz.fit, {"ridge": 1, "rate": 0.1}),
        (gdviz.fit, {"lasso": 1, "rate": 0.1, "standardize": None}),
        (gdviz.show, {"ridge": 1, "rate": 0.1}),
        (gdviz.sweep, {"ridge": 1, "rates": [0.1]}),
        (gdviz.sweep, {"ridge": 1, "values": [0.1]}),
        (gdviz.sweep, {"over": "ridge", "rate": 0.1}),
    ],
)
def test_python_rejects_ambiguous_scaling(function, options):
    with pytest.raises(ValueError, match=r"standardize=True.*standardize=False"):
        function(*FIVE_POINTS, **options)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("five.csv --ridge 1", STANDARDIZED_OPTIMUM),
        ("five.csv --ridge 1 --rate auto", STANDARDIZED_OPTIMUM),
        ("five.csv --ridge 1 --rate 0.1 --standardize", STANDARDIZED_OPTIMUM),
        ("five.csv --ridge 1 --rate 0.1 --no-standardize", RAW_OPTIMUM),
        ("ridge.gdviz --rate 0.1 --standardize", STANDARDIZED_OPTIMUM),
        ("both.gdviz", RAW_OPTIMUM),
        ("both.gdviz --rate 0.05", RAW_OPTIMUM),
        ("both.gdviz --rate auto", RAW_OPTIMUM),
    ],
)
def test_optimum_does_not_depend_on_the_rate(capsys, arguments, expected):
    assert run_json(capsys, "fit", *arguments.split())["exact_theta"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, STANDARDIZED_OPTIMUM),
        ({"standardize": False}, RAW_OPTIMUM),
        ({"rate": 0.1}, RAW_OPTIMUM),
    ],
)
def test_copied_command_and_python_keep_the_optimum(capsys, options, expected):
    scene = make_scene(*FIVE_POINTS, ridge=1, **options)
    _, *arguments = shlex.split(format_command(scene, Path("five.csv")))
    assert run_json(capsys, *arguments)["exact_theta"] == pytest.approx(expected)
    namespace = {}
    exec(format_python_call(scene), namespace)
    assert namespace["result"].exact_theta == pytest.approx(expected)


def test_options_of_a_rate_sweep_keep_the_optimum(capsys):
    sweep_result = gdviz.sweep(*FIVE_POINTS, ridge=1)
    result = gdviz.fit(*FIVE_POINTS, ridge=1, **sweep_result.options(sweep_result.best))
    assert result.theta == pytest.approx(STANDARDIZED_OPTIMUM, rel=1e-5)

    assert main(["sweep", "five.csv", "--ridge", "1"]) == 0
    flags = capsys.readouterr().out.split("best with ")[1].split(",")[0].split()
    report = run_json(capsys, "fit", "five.csv", "--ridge", "1", *flags)
    assert report["theta"] == pytest.approx(STANDARDIZED_OPTIMUM, rel=1e-5)


@pytest.mark.parametrize("options", [{"epochs": 3}, {"rate": 50, "standardize": False}])
def test_remedies_under_a_penalty_keep_the_optimum(options):
    options = {"ridge": 0.01, "degree": 2} | options
    baseline = gdviz.fit(*make_sine_data(), **options)
    assert baseline.diagnosis.remedies
    for remedy in baseline.diagnosis.remedies:
        result = gdviz.fit(*make_sine_data(), **options | remedy.options)
        assert result.exact_theta == pytest.approx(baseline.exact_theta)
