"""Tests of playback: stepping, seeking, pausing and speed."""

import pytest

from gdviz.state.playback_speed import compute_automatic_speed
from tests.support import FIVE_POINTS, TIMEOUT_SECONDS, make_regression, make_scene


def test_finished_run_stays_finished_after_edit(workspace, wait_until_idle):
    workspace.document.open_scene(make_scene(*FIVE_POINTS))
    wait_until_idle()
    workspace.playback.seek_to_end()
    wait_until_idle()
    workspace.run_config.change_options("rate", rate=0.12)
    wait_until_idle()
    assert workspace.playback.frame.selected_snapshot.outcome == "converged"


@pytest.mark.slow
def test_pause_interrupts_long_epoch(qtbot, workspace, wait_until_idle):
    workspace.document.open_scene(make_scene(*make_regression(1_000_000), batch_size=1))
    wait_until_idle()
    workspace.playback.start_playback()
    qtbot.waitUntil(lambda: workspace.scheduler.worker.progress > 0, timeout=1000 * TIMEOUT_SECONDS)
    workspace.playback.pause_playback()
    wait_until_idle()
    assert workspace.scheduler.displayed_group.runs[0].last_epoch == 0


@pytest.mark.parametrize("length", [12, 140, 1000, 100_000])
def test_automatic_speed_plays_run_in_five_to_ten_seconds(length):
    position, frame_count = 0.0, 0
    while position < length:
        position = position + compute_automatic_speed(position, length) / 60
        frame_count = frame_count + 1
    assert 5 < frame_count / 60 < 10
