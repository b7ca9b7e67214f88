"""Frame times at 100%, 150% and 200% display scaling, each in its own process."""

import json
import os
import subprocess
import sys

import numpy as np
from PySide6.QtTest import QTest

from gdviz.io.library import open_example
from tests.benchmarks.measure import format_target_status, print_header, print_row
from tests.benchmarks.probe import FrameProbe, iter_sine
from tests.support import make_regression, make_scene

SCALE_FACTORS = 1, 1.5, 2


def run_playback(probe, scene, *keys):
    probe.driver.open_scene(scene)
    probe.driver.press_keys(*keys)
    probe.driver.playback.speed = 100
    probe.driver.playback.start_playback()
    probe.run_event_loop(5, until=lambda: not probe.driver.playback.is_playing)
    probe.driver.playback.pause_playback()


def run_drag(probe, scene, *keys):
    """Drag horizontally back and forth across the side plot for five seconds."""
    driver, oscillation = probe.driver, iter_sine(150)
    driver.open_scene(scene)
    driver.press_keys("End", *keys)
    canvas = driver.side_plot.viewport()

    def get_next_position():
        return driver.map_to_window(
            canvas, canvas.width() * (0.55 + next(oscillation) / 5), canvas.height() / 3
        )

    driver.send_mouse_event(QTest.mousePress, get_next_position())
    probe.run_event_loop(5, lambda: (probe.begin_frame(), driver.move_mouse(get_next_position())))
    driver.send_mouse_event(QTest.mouseRelease, get_next_position())


def measure_frame_percentiles():
    """Return the 99th percentile of frame time, in seconds, by workload name."""
    probe, percentiles = FrameProbe(), {}
    mini_batch_scene = make_scene(*make_regression(100), rate=0.1, standardize=True, epochs=500)
    for batch_size in 16, 1:
        mini_batch_scene = mini_batch_scene.with_added_run(
            mini_batch_scene.selected_config.apply_options(batch_size=batch_size)
        )
    rosenbrock_scene = open_example("rosenbrock")
    for name in "gd", "adam":
        rosenbrock_scene = rosenbrock_scene.with_added_run(
            rosenbrock_scene.selected_config.apply_options(optimizer=name, epochs=2000)
        )
    for name, (workload, *arguments) in {
        "Playing batches of all, 16 and 1": (run_playback, mini_batch_scene),
        "Playing three optimisers on a function": (run_playback, rosenbrock_scene),
        "Playing them in 3D": (run_playback, rosenbrock_scene, "D"),
        "Turning the surface": (run_drag, open_example("bumpy"), "D"),
        "Dragging the start of a noisy run": (
            run_drag,
            make_scene(*make_regression(100), batch_size=1),
        ),
        "Dragging the start on a function": (run_drag, open_example("valley")),
    }.items():
        workload(probe, *arguments)
        percentiles[name] = np.percentile(probe.frame_times, 99)
    probe.driver.close()
    return percentiles


def main():
    columns = []
    for scale_factor in SCALE_FACTORS:
        command = [sys.executable, "-m", __name__]
        environment = os.environ | {"QT_SCALE_FACTOR": str(scale_factor)}
        columns.append(json.loads(subprocess.check_output(command, env=environment)))
    print_header(
        "99th percentile of frames",
        *(f"{scale_factor:.0%}" for scale_factor in SCALE_FACTORS),
        "Target",
    )
    for name, unscaled_seconds in columns[0].items():
        times = [column[name] for column in columns]
        is_met = max(times) <= max(1 / 60, 2.5 * unscaled_seconds)
        print_row(name, *(f"{1000 * time:.1f} ms" for time in times), format_target_status(is_met))


if __name__ == "__main__":
    print(json.dumps(measure_frame_percentiles()))
