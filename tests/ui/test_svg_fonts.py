"""Tests of font fallbacks and text metrics in exported SVG."""

from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from gdviz.core.types import ignore_progress
from gdviz.rendering import render_lesson
from gdviz.scene.lesson import Lesson
from gdviz.scene.view_state import ViewState
from tests.support import FIVE_POINTS, make_scene

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def svg_root(qapp, tmp_path):
    caption = "Small <steps> & **large steps** end in *the same* minimum."
    scene = replace(
        make_scene(*FIVE_POINTS, rate=0.01).with_epoch(2),
        caption=caption,
        view=ViewState(step=True),
    )
    render_lesson(Lesson.from_scene(scene), tmp_path / "figure.svg", ignore_progress)
    return ElementTree.parse(tmp_path / "figure.svg").getroot()


def test_svg_text_falls_back_to_a_generic_font_family(svg_root):
    generic_families = {
        element.text: element.get("font-family").split(", ")[-1]
        for element in svg_root.iter(f"{SVG_NAMESPACE}text")
    }
    assert set(generic_families.values()) == {"sans-serif", "serif"}
    assert generic_families["large steps"] == "sans-serif"


def test_svg_text_length_ends_where_qt_starts_the_next_span(svg_root):
    (group,) = (
        element
        for element in svg_root.iter(f"{SVG_NAMESPACE}g")
        if "large steps" in [span.text for span in element]
    )
    assert len(group) == 5
    for span, next_span in pairwise(group):
        end = float(span.get("x")) + float(span.get("textLength"))
        assert end == pytest.approx(float(next_span.get("x")), abs=1.5)
