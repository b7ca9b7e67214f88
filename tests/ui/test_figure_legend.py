"""Exported figures name each run's learning rate, and distinguish its options."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gdviz.cli import main
from gdviz.io.opening import OpenOptions
from gdviz.io.scene_format import save_scene
from tests.support import open_file

FIVE_POINTS = Path(__file__).parents[2] / "resources" / "examples" / "five-points.csv"


def render_svg_text(source, path, arguments):
    assert main(["render", str(source), "-o", str(path), "--epochs", "5", *arguments.split()]) == 0
    labels = ElementTree.parse(path).iterfind(".//{*}text")
    return "".join(label.text or "" for label in labels).replace("\N{NO-BREAK SPACE}", " ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected_names"),
    [
        ("--rate 0.013", ["α = 0.013"]),
        ("--rate 0.013 --plots loss", ["α = 0.013"]),
        ("--compare rate=0.013,0.05", ["α = 0.013", "α = 0.05"]),
        ("--rate 0.001 --compare degree=1,2", ["degree 1, α = 0.001", "degree 2, α = 0.001"]),
        ("--rate 0.01 --batch-size 2 --compare seed=1,2", ["batch 2, seed 1", "batch 2, seed 2"]),
    ],
)
def test_figure_names_each_run(qapp, tmp_path, arguments, expected_names):
    text = render_svg_text(FIVE_POINTS, tmp_path / "figure.svg", arguments)
    assert [name for name in expected_names if name not in text] == []


def test_figure_omits_a_rate_that_the_page_hides(qapp, tmp_path):
    scene = open_file(FIVE_POINTS, OpenOptions()).with_options(rate=0.013)
    scene = replace(scene, view=replace(scene.view, controls=("play",)))
    save_scene(scene, source := tmp_path / "page.gdviz")
    assert "α = 0.013" not in render_svg_text(source, tmp_path / "figure.svg", "")
