"""Stress test with random actions: python -m tests.benchmarks.endurance [ACTIONS [SEED]]"""

import faulthandler
import os
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

from PySide6.QtCore import qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from tests.benchmarks.measure import get_memory_megabytes
from tests.ui.monkey import Monkey

BATCH_SIZE = 25
# QTest emits the second when it clicks a button that is not yet scrolled into view.
IGNORED_MESSAGES = "This plugin does not support", "occurs outside target window"


def main(action_count=50_000, seed=1):
    failures = []

    def record_qt_message(kind, context, message):
        if not any(fragment in message for fragment in IGNORED_MESSAGES):
            failures.append(message)

    warnings.simplefilter("error")
    qInstallMessageHandler(record_qt_message)
    sys.excepthook = lambda *error: failures.append("".join(traceback.format_exception(*error)))
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    with tempfile.TemporaryDirectory() as directory:
        os.environ["GDVIZ_HOME"] = directory
        monkey, start_time = Monkey(seed, Path(directory)), time.monotonic()
        for completed_count in range(BATCH_SIZE, action_count + 1, BATCH_SIZE):
            try:
                monkey.run_actions(BATCH_SIZE)
            except Exception:
                failures.append(f"{traceback.format_exc()}\n{monkey.driver.document.scene.runs}")
                faulthandler.dump_traceback()  # shows which worker, if any, is still busy
            if failures or completed_count % (action_count // 20) == 0:
                seconds, widget_count = time.monotonic() - start_time, len(application.allWidgets())
                print(
                    f"{completed_count:7,} actions {seconds:5.0f} s "
                    f"{get_memory_megabytes():5.0f} MB {widget_count:4} widgets",
                    flush=True,
                )
            if failures:
                break
        monkey.driver.close()
    print(*failures[:3], sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
