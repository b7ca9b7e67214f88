"""Time to first result for the most expensive scenes, each in its own process."""

import json
import subprocess
import sys

from gdviz.viewmodel.requests import SweepRequest
from tests.benchmarks.measure import (
    format_milliseconds,
    format_target_status,
    get_memory_megabytes,
    measure_seconds,
    print_header,
    print_row,
)
from tests.benchmarks.probe import FrameProbe
from tests.support import (
    make_classification,
    make_decay_data,
    make_outlier_data,
    make_regression,
    make_scene,
)

SCENES = {  # name: (swept parameter, scene factory)
    "Batches of 1, 100,000 rows": (
        "rate",
        lambda: make_scene(*make_regression(10**5), batch_size=1),
    ),
    "Batches of 1, 1,000,000 rows": (
        "momentum",
        lambda: make_scene(*make_regression(10**6), batch_size=1),
    ),
    "Adam, 2,000 × 500": (
        "rate",
        lambda: make_scene(*make_regression(2000, 500), optimizer="adam"),
    ),
    "Adam, 100 × 2,000": (
        "rate",
        lambda: make_scene(*make_regression(100, 2000), optimizer="adam"),
    ),
    "Log loss, 1,000,000 × 2": (
        "batch-size",
        lambda: make_scene(*make_classification(10**6), loss="log"),
    ),
    "Log loss, 100,000 × 50": (
        "lasso",
        lambda: make_scene(*make_classification(10**5, 50), loss="log"),
    ),
    "Absolute loss, 1,000,000 rows": (
        "rate",
        lambda: make_scene(*make_outlier_data(10**6), loss="absolute"),
    ),
    "Huber loss, degree 9, 100,000 rows": (
        "degree",
        lambda: make_scene(*make_outlier_data(10**5), 9, loss="huber", holdout=0.2),
    ),
    "A formula, 1,000,000 rows": (
        "rate",
        lambda: make_scene(*make_decay_data(10**6), model="a*exp(-b*x)"),
    ),
}


def measure_scene(name):
    """Return seconds for the run, landscape, sweep, closing and longest stall, then peak MB."""
    over, create_scene = SCENES[name]
    probe, scene, times, stall = FrameProbe(), create_scene(), [], 0
    driver = probe.driver
    for action, condition in (
        (lambda: driver.document.open_scene(scene), lambda: driver.frame.snapshots),
        (lambda: None, lambda: driver.frame.loss_slice.is_ready),
        (
            lambda: driver.document.update_view(side="sweep", over=over),
            lambda: driver.frame.get_value(SweepRequest),
        ),
    ):
        times.append(probe.measure_until_painted(action, condition))
        stall = max(stall, probe.max_stall)
    probe.run_event_loop(4)
    return [
        *times,
        measure_seconds(driver.workspace.close),
        max(stall, probe.max_stall),
        get_memory_megabytes(peak=True),
    ]


def main():
    print_header(
        "First picture", "Run", "Landscape", "Sweep", "Closing", "Stall", "Memory", "Target"
    )
    for name, (over, _) in SCENES.items():
        output = subprocess.check_output([sys.executable, "-m", __name__, name])
        *times, memory = json.loads(output)
        is_met = max(times[:3]) <= 1 and max(times[3:]) <= 0.1 and memory < 1000
        print_row(
            f"{name}, over {over}",
            *map(format_milliseconds, times),
            f"{memory:,.0f} MB",
            format_target_status(is_met),
        )


if __name__ == "__main__":
    print(json.dumps(measure_scene(sys.argv[1])))
