"""Parsing and display of keyboard shortcuts for the current platform."""

import re

from PySide6.QtGui import QKeySequence

_SHORTCUT_PATTERN = re.compile(r"\b(?:(?:Ctrl|Shift)\+)+\w+")


def parse_shortcuts(shortcuts: str) -> list[QKeySequence]:
    """Parse shortcuts separated by "; ". "FullScreen" means the platform's standard keys for it."""
    key_sequences: list[QKeySequence] = []
    for name in filter(None, shortcuts.split("; ")):
        if name != "FullScreen":
            key_sequences.append(QKeySequence(name))
        else:
            key_sequences += QKeySequence.keyBindings(QKeySequence.StandardKey.FullScreen)
    return list(dict.fromkeys(key_sequences))  # Qt ignores a shortcut that an action has twice


def localize_shortcuts(text: str) -> str:
    """Rewrite each shortcut in `text` in the platform's notation: Ctrl+T is ⌘T on macOS."""
    native_format = QKeySequence.SequenceFormat.NativeText
    return _SHORTCUT_PATTERN.sub(lambda match: QKeySequence(match[0]).toString(native_format), text)
