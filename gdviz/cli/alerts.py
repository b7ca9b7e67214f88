"""Showing an error with the operating system's own dialogs, for when Qt cannot start."""

import ctypes
import subprocess
import sys
from contextlib import suppress

_TITLE = "gdviz"
_MB_ICONERROR = 0x10


def show_native_alert(message: str) -> None:
    """Show `message` with the first dialog program that works, if any does."""
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, message, _TITLE, _MB_ICONERROR)
    else:
        for command in _list_alert_commands(message):
            with suppress(OSError):  # it is not installed
                result = subprocess.run(command, capture_output=True)
                if result.returncode == 0 or not result.stderr:  # Esc gives status 1, silently
                    return


def _list_alert_commands(message: str) -> list[list[str]]:
    """Return the commands that show an error dialog on this platform, in order of preference."""
    text = f"gdviz cannot start.\n\n{message}"
    if sys.platform == "darwin":
        script = "on run argv\ndisplay alert (item 1 of argv) as critical\nend run"
        return [["osascript", "-e", script, text]]
    return [
        ["zenity", "--error", "--no-markup", f"--title={_TITLE}", f"--text={text}"],
        ["kdialog", "--title", _TITLE, "--error", text],
        [
            "xmessage",
            "-center",
            "-title",
            _TITLE,
            "-xrm",
            "*message.wrap: word",
            "-geometry",
            "560x160",
            text,
        ],
        ["notify-send", "--urgency=critical", _TITLE, text],  # needs no display connection
    ]
