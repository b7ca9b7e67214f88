"""Tests of `RunScheduler` and the signals of its worker."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QObject, Slot

from gdviz import gradient_descent
from gdviz.core.optim.optimizers import GradientDescent
from tests.support import FIVE_POINTS, make_scene


class EpochRecorder(QObject):
    def __init__(self, workspace):
        super().__init__()
        self.epochs, self.threads = [], set()
        workspace.scheduler.worker.epoch_finished.connect(self.record_epoch)

    @Slot(int, int, int)
    def record_epoch(self, group_id, run_index, epoch):
        self.epochs.append(epoch)
        self.threads.add(threading.get_ident())


@pytest.mark.parametrize(("epochs", "batch_size"), [(5000, None), (40, 2)])
def test_worker_thread_signals_every_epoch_in_order(
    workspace, wait_until_idle, monkeypatch, epochs, batch_size
):
    optimizer_threads, direction = set(), GradientDescent.compute_update
    monkeypatch.setattr(
        GradientDescent,
        "compute_update",
        lambda *args: optimizer_threads.add(threading.get_ident()) or direction(*args),
    )
    recorder = EpochRecorder(workspace)
    workspace.document.open_scene(
        make_scene(*FIVE_POINTS, rate=1e-3, epochs=epochs, batch_size=batch_size)
    )
    workspace.playback.speed = float("inf")
    workspace.playback.start_playback()
    wait_until_idle()
    assert recorder.epochs == list(range(1, epochs + 1))
    assert recorder.threads == {threading.get_ident()}
    assert optimizer_threads - recorder.threads
    assert batch_size or not optimizer_threads & recorder.threads
    assert workspace.playback.frame.scene.epoch == epochs


def test_seek_signals_only_blocks_of_epochs(workspace, wait_until_idle):
    workspace.document.open_scene(make_scene(*FIVE_POINTS, rate=1e-5, epochs=30_000))
    wait_until_idle()
    recorder = EpochRecorder(workspace)
    workspace.playback.seek_to_end()
    wait_until_idle()
    assert (recorder.epochs[-1], workspace.playback.frame.scene.epoch) == (30_000, 30_000)
    assert len(recorder.epochs) < 1_000


def test_stale_signals_are_ignored(workspace, wait_until_idle):
    workspace.document.open_scene(make_scene(*FIVE_POINTS, rate=0.01))
    wait_until_idle()
    stale_group = workspace.scheduler.displayed_group
    workspace.run_config.change_options("limit", epochs=7)
    wait_until_idle()
    workspace.scheduler.worker.epoch_finished.emit(stale_group.group_id, 0, 900)
    workspace.scheduler.worker.runs_prepared.emit(
        stale_group.group_id, [(stale_group.runs[0], 900)]
    )
    assert (
        workspace.scheduler.displayed_group.computed_epochs,
        workspace.scheduler.displayed_group.runs[0].last_epoch,
    ) == ([7], 7)


def test_edit_recomputes_up_to_displayed_epoch(workspace, wait_until_idle):
    workspace.document.open_scene(make_scene(*FIVE_POINTS, rate=0.01, epochs=9000))
    wait_until_idle()
    workspace.playback.seek_to(3000)
    for rate in np.linspace(0.001, 0.002, 30):
        workspace.run_config.change_options("rate", merge_undo=True, rate=rate)
    wait_until_idle()
    assert workspace.playback.frame.selected_snapshot.original_params == pytest.approx(
        gradient_descent(*FIVE_POINTS, 0.002, 3000)
    )
    workspace.document.undo()
    assert workspace.document.scene.selected_config.rate == 0.01
