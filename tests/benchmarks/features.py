"""Durations of edits, views, saving and exports in the window."""

import os
from functools import partial
from pathlib import Path
from unittest import mock

from PySide6.QtWidgets import QFileDialog

from gdviz.state.tasks import WorkerRole
from gdviz.ui.export.dialog import ExportDialog
from gdviz.ui.export.figure import FigureOptions
from tests.benchmarks.measure import format_milliseconds, measure_seconds, print_header, print_row
from tests.benchmarks.probe import FrameProbe
from tests.benchmarks.tables import write_table
from tests.ui.driver import RIGHT_BUTTON

ROW_COUNTS = 1_000, 10_000, 1_000_000


def iter_feature_timings(probe, table_path):
    """Yield each feature's name, duration and longest event loop stall, in seconds."""
    driver, output_path = probe.driver, table_path.with_name("out")

    def is_idle():
        if any(dialog.is_busy for dialog in driver.window.findChildren(ExportDialog)):
            return False
        is_busy = driver.fit_plot.scatter_layer.is_busy or driver.workspace.tasks.is_busy(
            WorkerRole.USER_COMMAND
        )
        return driver.playback.is_idle and not is_busy

    def create_key_action(*names):
        return partial(driver.press_keys, *names, wait=False)

    def create_file_action(*menu, path=output_path, extension=""):
        def action():
            for stale_path in output_path.parent.glob("out.*") if path == output_path else ():
                stale_path.unlink()
            dialogs = dict.fromkeys(
                ["getSaveFileName", "getOpenFileName"], lambda *_: (str(path), "")
            )
            with mock.patch.multiple(QFileDialog, **dialogs):
                if extension:
                    driver.window.file_actions.export_actions.save_figure(
                        extension, FigureOptions()
                    )
                else:
                    driver.trigger_menu("File", *menu, wait=False)

        return action

    def remove_point():
        driver.click(
            driver.fit_plot,
            *(values[0] for values in (*driver.frame.scene.data.xs, driver.frame.scene.data.y)),
            RIGHT_BUTTON,
            False,
        )

    for name, action in {
        "Open": create_file_action("Open…", path=table_path),
        "Remove a point": remove_point,
        "Undo": create_key_action("Ctrl+Z"),
        "Table view": create_key_action("Ctrl+T"),
        "Sweep": create_key_action("Ctrl+T", "S"),
        "3D view": create_key_action("D"),
        "Race of four, to its end": lambda: (
            create_key_action("C", "Ctrl+4")(),
            driver.playback.reveal_lookahead(),
        ),
        "Save scene": create_file_action("Save as"),
        "Open scene": create_file_action("Open…", path=output_path.with_suffix(".gdviz")),
        "Preview a figure": create_file_action("Export", "Figure"),
        **{
            f"Export {extension.upper()}": create_file_action(extension=f".{extension}")
            for extension in ("png", "svg", "pdf", "gif")
        },
        "Export web page": create_file_action("Export", "Web page"),
        "Export history": create_file_action("Export", "History"),
        "Export points": create_file_action("Export", "Points"),
        "Export script": create_file_action("Export", "NumPy"),
        # A simulated key would block.
        "Copy figure": driver.window.file_actions.export_actions.copy_figure,
    }.items():
        action_durations = []
        seconds = probe.measure_until_painted(
            lambda action=action, action_durations=action_durations: action_durations.append(
                measure_seconds(action)
            ),
            is_idle,
        )
        for dialog in driver.window.findChildren(ExportDialog):
            dialog.reject()
        assert not driver.close_message_boxes()
        yield name, seconds, max(probe.max_stall, *action_durations)


def main():
    probe, directory = FrameProbe(), Path(os.environ["GDVIZ_HOME"])
    table_path, times, stalls = directory / "table.csv", {}, {}
    write_table(table_path, 10)
    list(iter_feature_timings(probe, table_path))  # warm-up: keeps import time out of the results
    for row_count in ROW_COUNTS:
        write_table(table_path, row_count)
        for name, seconds, stall in iter_feature_timings(probe, table_path):
            times.setdefault(name, []).append(seconds)
            stalls[name] = max(stalls.get(name, 0), stall)
    probe.driver.close()
    print_header("Rows", *(f"{row_count:,}" for row_count in ROW_COUNTS), "Longest stall")
    for name, seconds in times.items():
        print_row(name, *map(format_milliseconds, seconds), format_milliseconds(stalls[name]))
