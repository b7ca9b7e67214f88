"""`gdviz-window` reports errors without a terminal, and `gdviz shortcut` calls PowerShell."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gdviz import app, cli
from gdviz.cli import alerts, shortcut
from tests.support import FIVE_POINTS_CSV

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the stubs are Linux dialogs")


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize(
    ("variables", "qt_source", "arguments", "expected"),
    [
        ({}, None, [], "no display"),
        ({"QT_QPA_PLATFORM": "missing"}, None, [], 'platform plugin "missing"'),
        ({"QT_QPA_PLATFORM": "missing"}, None, ["gone.csv"], "gone.csv"),
        ({}, "raise ImportError('libEGL.so.1: cannot open')", [], "libEGL.so.1"),
        ({}, "raise RuntimeError('version mismatch')", [], "RuntimeError: version mismatch"),
    ],
)
def test_launch_shows_a_native_alert_when_qt_cannot_start(
    tmp_path, variables, qt_source, arguments, expected
):
    write_program(tmp_path / "zenity", "echo cannot open display >&2; exit 1")
    write_program(tmp_path / "xmessage", 'echo "$@" >> alert.txt')
    write_program(tmp_path / "notify-send", "echo duplicate >> alert.txt")
    if qt_source:
        (tmp_path / "PySide6.py").write_text(qt_source)
    excluded = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
    environment = {key: value for key, value in os.environ.items() if key not in excluded}
    result = subprocess.run(
        [sys.executable, "-c", "import sys, gdviz.cli; sys.exit(gdviz.cli.launch())", *arguments],
        env=environment | variables | {"PATH": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    alert = (tmp_path / "alert.txt").read_text()
    assert result.returncode == 2
    assert expected in result.stderr
    assert expected in alert
    assert alert.count("gdviz cannot start") == 1
    assert "duplicate" not in alert


def test_launch_shows_an_argument_error_in_a_dialog(monkeypatch):
    messages = []
    monkeypatch.setattr(app, "show_warning_dialog", messages.append)
    monkeypatch.setattr(sys, "stderr", None)
    monkeypatch.setattr(sys, "argv", ["gdviz", "--unknown-option"])
    assert cli.launch() == 2
    assert "--unknown-option" in messages[0]


@linux_only
def test_macos_alert_passes_the_message_as_an_argument(tmp_path, monkeypatch):
    write_program(tmp_path / "osascript", f'echo "$3" > "{tmp_path}/alert.txt"')
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "darwin")
    alerts.show_native_alert('No plugin "cocoa".')
    assert 'No plugin "cocoa".' in (tmp_path / "alert.txt").read_text()


@linux_only
@pytest.mark.parametrize("exit_status", [0, 1])
def test_windows_link_exists_only_if_powershell_succeeds(tmp_path, monkeypatch, exit_status):
    link = '"$GDVIZ_DIRECTORY/$GDVIZ_NAME"'
    script = f'test -f {link} && echo "$GDVIZ_TARGET" > "$GDVIZ_LINK"; exit {exit_status}'
    write_program(tmp_path / "powershell", script)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "Łukasz 李"))
    monkeypatch.setattr(shortcut, "FreedesktopShortcut", shortcut.WindowsShortcut)
    assert cli.main(["shortcut"]) == 2 * exit_status
    targets = [Path(path.read_text().strip()).name for path in tmp_path.rglob("gdviz.lnk")]
    assert targets == ([] if exit_status else ["pythonw.exe"])


def test_launch_without_terminal_shows_error_dialog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    messages = []
    monkeypatch.setattr(app, "show_warning_dialog", messages.append)
    for name, value in ("stdout", None), ("stderr", None), ("argv", ["gdviz", "gone.csv"]):
        monkeypatch.setattr(sys, name, value)
    assert cli.launch() == 2
    assert "gone.csv" in messages[0]
    Path("five.csv").write_text(FIVE_POINTS_CSV)
    sys.argv = ["gdviz", "fit", "five.csv"]
    assert cli.launch() == 0
