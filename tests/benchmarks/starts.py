"""Launch and file opening times, each in a new process."""

import compileall
import os
import statistics
import subprocess
import sys
from pathlib import Path

import gdviz
from tests.benchmarks.measure import (
    COMPARISON_HEADER,
    Baseline,
    format_target_status,
    measure_interleaved,
    print_comparison,
    print_header,
    print_row,
)
from tests.benchmarks.tables import write_table

_EXIT_AT_FIRST_PAINT = """
def exit_at_first_paint():
    import os, pyqtgraph
    from PySide6.QtCore import QTimer
    paint = pyqtgraph.GraphicsView.paintEvent
    def paint_and_exit(*arguments):
        paint(*arguments)
        QTimer.singleShot(0, lambda: os._exit(0))
    pyqtgraph.GraphicsView.paintEvent = paint_and_exit
"""
_BARE_LAUNCH_SCRIPT = """
import pyqtgraph
exit_at_first_paint()
from PySide6.QtWidgets import QApplication
application = QApplication([])
plot = pyqtgraph.PlotWidget()
plot.plot([1, 2, 3])
plot.resize(1400, 860)
plot.show()
application.exec()
"""
_GDVIZ_LAUNCH_SCRIPT = """
from gdviz import cli
load = cli.window.import_qt_module
cli.window.import_qt_module = lambda: (load(), exit_at_first_paint())[0]
cli.main([])
"""

# Both scripts start timing with the window open. In the "cold" state pandas is not yet imported.
_GDVIZ_OPEN_SCRIPT = """
import sys, pathlib
from gdviz.cli.window import import_qt_module
import_qt_module()  # as the program does
from tests.benchmarks.measure import get_memory_megabytes
from tests.benchmarks.probe import FrameProbe
probe = FrameProbe()
driver = probe.driver
if sys.argv[2] == "warm":
    driver.workspace.loader.preload_readers()
    driver.wait_until_idle()
def is_drawn():
    return driver.frame.snapshots and not driver.fit_plot.scatter_layer.is_busy
paths = [pathlib.Path(sys.argv[1])]
seconds = probe.measure_until_painted(lambda: driver.workspace.loader.open_files(paths), is_drawn)
print(seconds, get_memory_megabytes(peak=True), probe.max_stall)
driver.close()
"""
_PANDAS_OPEN_SCRIPT = """
import sys, time
from PySide6.QtWidgets import QApplication
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
application = QApplication([])
canvas = FigureCanvasQTAgg(Figure())
axes = canvas.figure.subplots()
canvas.resize(1400, 860)
canvas.show()
canvas.draw()
application.processEvents()
if sys.argv[2] == "warm":
    import pandas
start_time = time.perf_counter()
import pandas
table = pandas.read_csv(sys.argv[1])
axes.scatter(table["x"], table["y"], s=2)
canvas.draw()
canvas.repaint()
print(time.perf_counter() - start_time)
"""


def run_script(code, *arguments):
    process = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, check=True
    )
    return [float(token) for token in process.stdout.split()]


def measure_medians(code, path, import_state="cold", repeat_count=5):
    results = [run_script(code, path, import_state) for _ in range(repeat_count)]
    return [statistics.median(samples) for samples in zip(*results, strict=True)]


def main():
    compileall.compile_dir(Path(gdviz.__file__).parent, quiet=1)  # as pip does on installation
    print_header(*COMPARISON_HEADER)
    launches = (
        lambda code=code: run_script(_EXIT_AT_FIRST_PAINT + code)
        for code in (_GDVIZ_LAUNCH_SCRIPT, _BARE_LAUNCH_SCRIPT)
    )
    gdviz_seconds, bare_seconds = measure_interleaved(*launches, min_repeats=15)
    print_comparison(
        "Launch to first paint",
        gdviz_seconds,
        Baseline("one bare pyqtgraph plot", bare_seconds, max_time_ratio=1.25),
    )
    path = Path(os.environ["GDVIZ_HOME"], "table.csv")
    write_table(path, 1_000_000)
    for import_state in "warm", "cold":
        gdviz_seconds, baseline_seconds = (
            measure_medians(code, path, import_state)[0]
            for code in (_GDVIZ_OPEN_SCRIPT, _PANDAS_OPEN_SCRIPT)
        )
        print_comparison(
            f"Open 1,000,000 rows, {import_state}",
            gdviz_seconds,
            Baseline("pandas and matplotlib", baseline_seconds, 2),
        )

    print_header(
        "Open to picture, cold", "Time", "Peak memory", "Longest stall", "1.5 s and 500 MB"
    )
    for row_count, kind in (
        (10**6, "clean"),
        (10**6, "with gaps"),
        (10**6, "with decimal commas"),
        (10**7, "clean"),
    ):
        write_table(path, row_count, kind)
        seconds, memory, stall = measure_medians(
            _GDVIZ_OPEN_SCRIPT, path, repeat_count=3 if row_count == 10**6 else 1
        )
        status = format_target_status(seconds < 1.5 and memory < 500) if row_count == 10**6 else ""
        print_row(
            f"{row_count:,} rows, {kind}",
            f"{seconds:.2f} s",
            f"{memory:,.0f} MB",
            f"{1000 * stall:.0f} ms",
            status,
        )
