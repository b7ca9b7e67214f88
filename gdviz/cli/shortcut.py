"""`gdviz shortcut`: a per-user application menu entry, associated with .gdviz files."""

import io
import os
import platform
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs
lazy from PIL import Image

from gdviz.core.errors import InputError
from gdviz.io.atomic_write import write_bytes
from gdviz.io.library import RESOURCES

_DESCRIPTION, _FILE_TYPE_NAME = "Watch gradient descent fit your own data", "gdviz scene or lesson"
_LAUNCH_ARGUMENTS = "-P", "-c", "import sys, gdviz.cli; sys.exit(gdviz.cli.launch())"
_MIME_TYPE = "application/x-gdviz"
_MIME_INFO = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{_MIME_TYPE}">
    <comment>{_FILE_TYPE_NAME}</comment>
    <sub-class-of type="application/zip"/>
    <icon name="gdviz"/>
    <glob pattern="*.gdviz"/>
  </mime-type>
</mime-info>
"""
# Fills in an existing, empty link. WScript.Shell would corrupt text outside the ANSI code page.
# The values come through the environment, so that no name needs quoting.
_CREATE_LINK_SCRIPT = (
    "$ErrorActionPreference = 'Stop'; "
    "$directory = (New-Object -ComObject Shell.Application).NameSpace($env:GDVIZ_DIRECTORY); "
    "$link = $directory.ParseName($env:GDVIZ_NAME).GetLink; "
    "$link.Path = $env:GDVIZ_TARGET; $link.Arguments = $env:GDVIZ_ARGUMENTS; "
    "$link.WorkingDirectory = $env:USERPROFILE; "
    "$link.SetIconLocation($env:GDVIZ_ICON, 0); $link.Save($env:GDVIZ_LINK)"
)


class FreedesktopShortcut:
    """A desktop entry, icon and MIME type for Linux and other freedesktop.org systems."""

    def __init__(self) -> None:
        self._data_directory = platformdirs.user_data_path()
        self.path = self._data_directory / "applications/gdviz.desktop"
        self._icon_path = self._data_directory / "icons/hicolor/scalable/apps/gdviz.svg"
        self._mime_path = self._data_directory / "mime/packages/gdviz.xml"

    def install(self) -> None:
        """Write the desktop entry, the icon and the MIME type."""
        # Apply the quoting rules of the Exec key, and then the escaping of string values.
        quoted = (
            re.sub(r'["`$\\]', r"\\\g<0>", argument)
            for argument in (sys.executable, *_LAUNCH_ARGUMENTS)
        )
        command_line = (
            " ".join(f'"{argument}"' for argument in quoted)
            .replace("\\", "\\\\")
            .replace("%", "%%")
        )
        entry_values = {
            "Type": "Application",
            "Name": "gdviz",
            "Comment": _DESCRIPTION,
            "Exec": f"{command_line} %F",
            "Icon": "gdviz",
            "MimeType": f"{_MIME_TYPE};",
            "Categories": "Education;Math;",
        }
        _write_file(
            self.path,
            "[Desktop Entry]\n"
            + "".join(f"{key}={value}\n" for key, value in entry_values.items()),
        )
        _write_file(self._icon_path, RESOURCES.joinpath("icon.svg").read_bytes())
        _write_file(self._mime_path, _MIME_INFO)
        self._update_databases()

    def uninstall(self) -> None:
        """Delete the files that `install` writes."""
        for path in self.path, self._icon_path, self._mime_path:
            path.unlink(missing_ok=True)
        self._update_databases()

    def _update_databases(self) -> None:
        """Refresh the MIME and desktop entry caches, if their tools are installed."""
        for tool, directory in ("mime", "mime"), ("desktop", "applications"):
            if program := shutil.which(f"update-{tool}-database"):
                subprocess.run([program, self._data_directory / directory], capture_output=True)


class MacShortcut:
    """An application bundle in ~/Applications."""

    def __init__(self) -> None:
        self.path = Path.home() / "Applications/gdviz.app"

    def install(self) -> None:
        """Write the bundle, whose executable is a shell script."""
        bundle_info = {
            "CFBundleName": "gdviz",
            "CFBundleIdentifier": "gdviz.window",
            "CFBundlePackageType": "APPL",
            "CFBundleExecutable": "gdviz",
            "CFBundleIconFile": "gdviz.icns",
            # Without this, macOS runs a bundle whose executable is a script under Rosetta.
            "LSArchitecturePriority": [platform.machine()],
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": _FILE_TYPE_NAME,
                    "CFBundleTypeExtensions": ["gdviz"],
                    "CFBundleTypeRole": "Editor",
                }
            ],
        }
        contents = self.path / "Contents"
        _write_file(contents / "Info.plist", plistlib.dumps(bundle_info))
        _write_file(contents / "Resources/gdviz.icns", _encode_icon("ICNS"))
        script = f'#!/bin/sh\nexec {shlex.join([sys.executable, *_LAUNCH_ARGUMENTS])} "$@"\n'
        program = contents / "MacOS/gdviz"
        _write_file(program, script)
        program.chmod(0o755)

    def uninstall(self) -> None:
        """Delete the bundle."""
        shutil.rmtree(self.path)


class WindowsShortcut:
    """A Start menu link, and a file association in the user's registry."""

    def __init__(self) -> None:
        menu = platformdirs.user_data_path(roaming=True) / "Microsoft/Windows/Start Menu/Programs"
        self.path = menu / "gdviz.lnk"
        self._icon_path = platformdirs.user_data_path("gdviz", appauthor=False) / "gdviz.ico"
        self._python_path = str(Path(sys.executable).with_name("pythonw.exe"))
        command = subprocess.list2cmdline([self._python_path, *_LAUNCH_ARGUMENTS])
        self._registry_values = {  # parent keys precede their subkeys
            ".gdviz": "gdviz.scene",
            "gdviz.scene": _FILE_TYPE_NAME,
            r"gdviz.scene\DefaultIcon": str(self._icon_path),
            r"gdviz.scene\shell": "open",
            r"gdviz.scene\shell\open": "",
            r"gdviz.scene\shell\open\command": f'{command} "%1"',
        }

    def install(self) -> None:
        """Create the link with PowerShell, and write the registry keys."""
        _write_file(self._icon_path, _encode_icon("ICO"))
        environment = {
            "GDVIZ_LINK": str(self.path),
            "GDVIZ_DIRECTORY": str(self.path.parent),
            "GDVIZ_NAME": self.path.name,
            "GDVIZ_TARGET": self._python_path,
            "GDVIZ_ARGUMENTS": subprocess.list2cmdline(_LAUNCH_ARGUMENTS),
            "GDVIZ_ICON": str(self._icon_path),
        }
        command = ["powershell", "-NoProfile", "-NonInteractive", "-Command", _CREATE_LINK_SCRIPT]
        _write_file(self.path, b"")
        try:
            subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)
        except OSError, subprocess.CalledProcessError:
            self.path.unlink()
            raise
        if sys.platform == "win32":
            import winreg

            for key, value in self._registry_values.items():
                path = rf"Software\Classes\{key}"
                winreg.SetValue(winreg.HKEY_CURRENT_USER, path, winreg.REG_SZ, value)

    def uninstall(self) -> None:
        """Delete the link, the icon and the registry keys."""
        for path in self.path, self._icon_path:
            path.unlink(missing_ok=True)
        if sys.platform == "win32":
            import winreg

            for key in reversed(self._registry_values):
                with suppress(OSError):  # it is missing, or Explorer has added subkeys
                    winreg.DeleteKey(winreg.HKEY_CURRENT_USER, rf"Software\Classes\{key}")


def update_shortcut(*, remove: bool) -> str:
    """Install the shortcut, or uninstall it if `remove` is set. Return a message for the user."""
    shortcut_types: dict[str, type[MacShortcut | WindowsShortcut | FreedesktopShortcut]] = {
        "darwin": MacShortcut,
        "win32": WindowsShortcut,
    }
    shortcut = shortcut_types.get(sys.platform, FreedesktopShortcut)()
    if remove and not shortcut.path.exists():
        return f"There is no {shortcut.path}."
    try:
        if remove:
            shortcut.uninstall()
        else:
            shortcut.install()
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(f"Cannot change {shortcut.path}: {error}") from None
    return f"{'Removed' if remove else 'Added'} {shortcut.path}."


def _write_file(path: Path, content: str | bytes) -> None:
    """Write `content` to `path` atomically, creating its parent directories."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, content.encode() if isinstance(content, str) else content)


def _encode_icon(image_format: str) -> bytes:
    """Return the application icon's bytes in a Pillow format, such as "ICO"."""
    stream = io.BytesIO()
    Image.open(str(RESOURCES / "icon.png")).save(stream, image_format)
    return stream.getvalue()
