"""Each kind of model through the window, the command line and Python, at three sizes.

The data is skewed and heavy-tailed, unlike that of the other benchmarks.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gdviz
from gdviz.cli.arguments import create_open_options, parse_arguments
from tests.benchmarks.measure import measure_seconds, print_header, print_row
from tests.benchmarks.probe import FrameProbe

ROW_COUNTS = 300, 3_000, 300_000
VALIDATION_OPTIONS = {"degree": 6, "holdout": 0.25}
CASES = {  # the x columns, y, and the options
    "Two classes": ("a b", "sick", {}),
    "Two classes, degree 4, ridge": ("a b", "sick", {"degree": 4, "ridge": 0.01}),
    "Huber loss, with categories": ("a town", "y", {"loss": "huber"}),
    "Absolute loss": ("a b", "y", {"loss": "absolute"}),
    "Lasso, degree 6, held out": ("a", "y", VALIDATION_OPTIONS | {"lasso": 0.05}),
    "Stopping early": ("a", "y", VALIDATION_OPTIONS | {"stop_early": True}),
    "Newton, Huber loss": ("a b", "y", {"loss": "huber", "optimizer": "newton"}),
    "Line search, log loss": ("a b", "sick", {"optimizer": "line-search"}),
    "Adam, batches of 32": ("a b", "y", {"optimizer": "adam", "batch_size": 32}),
    "A formula": ("a", "y", {"model": "p*x/(k + x)"}),
    "Sweep over the lasso": ("a", "y", VALIDATION_OPTIONS | {"over": "lasso"}),
    "Sweep over the degree, log loss": ("a b", "sick", {"holdout": 0.25, "over": "degree"}),
    "Sweep over the rate, Huber loss": ("a b", "y", {"loss": "huber", "over": "rate"}),
}


def make_data_frame(row_count):
    rng = np.random.default_rng(row_count)
    a, b = 40 * rng.beta(2, 5, row_count), rng.gamma(3, 2, row_count)
    town = rng.choice(list("PQRST"), row_count)
    y = 30 * a / (6 + a) + 0.3 * b + 2 * (town == "Q") + rng.standard_t(3, row_count)
    sick = np.where(0.2 * a - 0.4 * b + rng.logistic(size=row_count) > 0, "yes", "no")
    return pd.DataFrame({"a": a, "b": b, "town": town, "y": y, "sick": sick}).round(4)


def build_arguments(x, y, options):
    arguments = [*(argument for name in x.split() for argument in ("--x", name)), "--y", y]
    for name, value in options.items():
        arguments += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return arguments


def measure_in_window(probe, path, x, y, options):
    """Return the seconds from opening `path` to the end of the run or sweep."""
    driver, over = probe.driver, options.get("over")
    open_options = create_open_options(
        parse_arguments(build_arguments(x, y, {k: v for k, v in options.items() if k != "over"}))
    )
    previous_document_id = driver.frame.document_id
    open_seconds = probe.measure_until_painted(
        lambda: driver.workspace.loader.open_files([path], open_options),
        lambda: driver.frame.document_id != previous_document_id and driver.frame.snapshots,
    )
    action = (
        partial(driver.document.update_view, side="sweep", over=over)
        if over
        else driver.playback.seek_to_end
    )
    return open_seconds + probe.measure_until_painted(action, lambda: driver.playback.is_idle)


def main():
    probe, path, times = FrameProbe(), Path(os.environ["GDVIZ_HOME"], "table.csv"), {}
    probe.driver.workspace.loader.preload_readers()
    for row_count in ROW_COUNTS:
        (frame := make_data_frame(row_count)).to_csv(path, index=False)
        for name, (x, y, options) in CASES.items():
            api_function = gdviz.sweep if "over" in options else gdviz.fit
            command = [
                sys.executable,
                "-m",
                "gdviz",
                api_function.__name__,
                path,
                *build_arguments(x, y, options),
            ]
            seconds = (
                measure_in_window(probe, path, x, y, options),
                measure_seconds(partial(subprocess.run, command, capture_output=True, check=True)),
                measure_seconds(partial(api_function, frame[x.split()], frame[y], **options)),
            )
            times.setdefault(name, []).append(" / ".join(f"{duration:.2f}" for duration in seconds))
    probe.driver.close()
    print_header(
        "Seconds: window / command / Python", *(f"{row_count:,} rows" for row_count in ROW_COUNTS)
    )
    for name, cells in times.items():
        print_row(name, *cells)
