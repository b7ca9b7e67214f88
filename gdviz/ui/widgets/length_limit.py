"""Length limits that reject the excess input and keep the existing text."""

from PySide6.QtCore import QRegularExpression
from PySide6.QtGui import QRegularExpressionValidator, QTextCursor
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QToolTip


class LengthValidator(QRegularExpressionValidator):
    """Rejects a keystroke or paste that would make `field` longer than `max_length`."""

    def __init__(self, field: QLineEdit, noun: str, max_length: int) -> None:
        super().__init__(QRegularExpression(f"(?s).{{0,{max_length}}}"), field)
        self._field, self._message = field, format_length_limit(noun, max_length)
        field.inputRejected.connect(self._show_limit)

    def _show_limit(self) -> None:
        """Show the length limit in a tooltip below the field."""
        QToolTip.showText(self._field.mapToGlobal(self._field.rect().bottomLeft()), self._message)


def format_length_limit(noun: str, max_length: int) -> str:
    """Return the message that a `noun` is limited to `max_length` characters."""
    return f"A {noun} holds at most {max_length:,} characters."


def truncate_insertion(editor: QPlainTextEdit, max_length: int) -> bool:
    """Truncate the text just inserted so that `editor` holds at most `max_length` characters.

    Return whether any text was removed.
    """
    text, cursor = editor.toPlainText(), editor.textCursor()
    if (excess := len(text) - max_length) <= 0:
        return False
    end = cursor.selectionEnd()  # Qt's positions count UTF-16 code units
    prefix = text.encode("utf-16-le", "surrogatepass")[: 2 * end]
    retained = prefix.decode("utf-16-le", "surrogatepass")[:-excess]
    cursor.setPosition(len(retained.encode("utf-16-le", "surrogatepass")) // 2)
    cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
    cursor.joinPreviousEditBlock()
    cursor.removeSelectedText()
    cursor.endEditBlock()
    return True
