"""Drag latency at 200 points: from a mouse move to the repainted path and loss landscape."""

import math

import numpy as np
from PySide6.QtTest import QTest

from tests.benchmarks.measure import (
    format_milliseconds,
    format_target_status,
    print_header,
    print_row,
)
from tests.benchmarks.probe import FrameProbe
from tests.benchmarks.window import begin_drag
from tests.support import (
    make_classification,
    make_decay_data,
    make_outlier_data,
    make_regression,
    make_scene,
    make_sine_data,
)

SCENES = {
    "Squared loss, ridge": make_scene(*make_regression(200), ridge=0.1),
    "Squared loss, Adam": make_scene(*make_regression(200), optimizer="adam"),
    "Huber loss": make_scene(*make_outlier_data(200), loss="huber"),
    "Absolute loss": make_scene(*make_outlier_data(200), loss="absolute"),
    "Log loss on a plane": make_scene(*make_classification(200), loss="log"),
    "Log loss, degree 4, ridge": make_scene(*make_classification(200), 4, loss="log", ridge=0.01),
    "Degree 9, held out, ridge": make_scene(*make_regression(200), 9, holdout=0.25, ridge=0.01),
    "a·exp(−b·x)": make_scene(*make_decay_data(200), model="a*exp(-b*x)"),
    "a·sin(b·x) + c, Huber loss": make_scene(
        *make_sine_data(200), model="a*sin(b*x) + c", loss="huber"
    ),
}


def prepare_point_drag(driver):
    data = driver.frame.scene.data
    x, y = (values[0] for values in (*data.xs, data.y)[:2])
    stride = math.copysign(
        np.ptp(driver.fit_plot.y_range) / 50, np.mean(driver.fit_plot.y_range) - y
    )
    return lambda step: driver.map_to_window(driver.fit_plot, x, y + step * stride)


def prepare_start_drag(driver):
    canvas = driver.side_plot.viewport()
    return lambda step: driver.map_to_window(
        canvas, canvas.width() * 0.4 + 4 * step, canvas.height() * 0.3
    )


def prepare_ridge_drag(driver):
    driver.window.overfitting_panel.section.set_expanded()
    driver.wait_until_idle()
    slider = driver.scroll_to(driver.window.overfitting_panel.penalty_sliders["ridge"])
    return lambda step: driver.map_to_window(
        slider, slider.width() * 0.4 + 2 * step, slider.height() / 2
    )


def measure_drag_latency(probe, scene, prepare_drag):
    """Return the median latency of 20 moves, in seconds. `prepare_drag` gives their positions."""
    driver, latencies = probe.driver, []
    driver.open_scene(scene)
    driver.press_keys("End")
    get_position = prepare_drag(driver)
    begin_drag(driver, get_position(0))
    for step in range(5, 25):
        previous_run, position = driver.frame.selected_snapshot.run, get_position(step)

        def is_updated(previous_run=previous_run):
            snapshot = driver.frame.selected_snapshot
            return (
                snapshot.run is not previous_run
                and snapshot.max_viewed_epoch
                and driver.frame.loss_slice.is_ready
            )

        latencies.append(
            probe.measure_until_painted(
                lambda position=position: driver.move_mouse(position), is_updated
            )
        )
    driver.send_mouse_event(QTest.mouseRelease, position)
    return float(np.median(latencies))


def main():
    probe = FrameProbe()
    print_header("Dragging, at 200 points", "A point", "The start", "λ", "Within 50 ms")
    for name, scene in SCENES.items():
        drag_preparers = (
            [prepare_point_drag, prepare_start_drag, prepare_ridge_drag]
            if scene.selected_config.ridge
            else [prepare_point_drag, prepare_start_drag]
        )
        latencies = [
            measure_drag_latency(probe, scene, prepare_drag) for prepare_drag in drag_preparers
        ]
        print_row(
            name,
            *[*map(format_milliseconds, latencies), ""][:3],
            format_target_status(max(latencies) <= 0.05),
        )
    probe.driver.close()
