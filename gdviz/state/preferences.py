"""User preferences that persist between launches."""

from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal

_MAX_RECENT_PATHS = 10


class Preferences(QObject):
    """String values by name, stored in an INI file in `directory`."""

    changed = Signal()

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self._settings = QSettings(str(directory / "preferences.ini"), QSettings.Format.IniFormat)

    def get_value(self, name: str, default: str = "") -> str:
        """Return the value stored under `name`, or `default`."""
        return str(self._settings.value(name, default))

    def set_value(self, name: str, value: str) -> None:
        """Write `value` under `name` to disk, and emit `changed`."""
        self._settings.setValue(name, value)
        self._settings.sync()
        self.changed.emit()

    @property
    def recent_paths(self) -> list[Path]:
        """The recently opened or saved files, newest first."""
        return [Path(line) for line in self.get_value("recent").splitlines()]

    def add_recent_path(self, path: Path) -> None:
        """Move or add `path` to the front of `recent_paths`."""
        paths = dict.fromkeys([path.absolute(), *self.recent_paths])
        self.set_value("recent", "\n".join(map(str, list(paths)[:_MAX_RECENT_PATHS])))
