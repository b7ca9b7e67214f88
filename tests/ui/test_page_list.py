"""Tests of the lesson editor's title field and thumbnails."""

import pytest

from gdviz.viewmodel.frame import Frame
from tests.support import FIVE_POINTS, make_scene
from tests.ui.helpers import count_colors, get_thumbnail


@pytest.mark.slow
@pytest.mark.usefixtures("three_page_lesson")
def test_thumbnail_updates_when_page_changes(driver):
    before = [get_thumbnail(driver, index) for index in range(3)]
    driver.click(driver.fit_plot, 2.5, 3)
    assert [get_thumbnail(driver, index) == before[index] for index in range(3)] == [1, 1, 0]
    assert count_colors(get_thumbnail(driver, 2)) > 50
    driver.press_keys("Ctrl+Z")
    assert get_thumbnail(driver, 2) == before[2]


@pytest.mark.slow
@pytest.mark.usefixtures("three_page_lesson")
def test_title_limit_rejects_only_excess_characters(driver):
    driver.type_text(driver.window.page_list.title_edit, "a" * 120 + "b")
    assert driver.workspace.lesson.lesson.title == "a" * 120


def test_thumbnail_shows_last_epoch(driver, monkeypatch):
    frames, compute = [], Frame.from_scene
    monkeypatch.setattr(
        Frame, "from_scene", lambda *args: frames.append(compute(*args)) or frames[-1]
    )
    driver.open_scene(make_scene(*FIVE_POINTS, rate=0.01, epochs=30))
    driver.press_keys("Ctrl+L")
    assert [frame.scene.epoch for frame in frames] == [30]
