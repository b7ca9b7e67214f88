"""A text field that covers a column's name while the user renames the column."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QPoint, QRect, Qt, Signal, Slot
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QMenu, QWidget

from gdviz.core import formatting
from gdviz.core.data.table import Table
from gdviz.core.errors import InputError
from gdviz.state.document import Document
from gdviz.ui.widgets.basic import show_error_tooltip
from gdviz.ui.widgets.inputs import ValidatedLineEdit

_MIN_WIDTH = 140  # pixels
_TEMPORARY_FOCUS_REASONS = Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason


class ColumnNameEditor(ValidatedLineEdit):
    """Hidden until `open_over`. Enter or a loss of focus applies the name, and Escape cancels."""

    name_rejected = Signal(str)  # on a loss of focus, which would dismiss a tooltip

    def __init__(self, panel: QWidget, document: Document) -> None:
        tooltip_text = "Enter renames the column, and Esc cancels"
        super().__init__("Column name", tooltip_text, self._apply_name, allow_spaces=True)
        self.setParent(panel)
        self.hide()
        self._panel, self._document = panel, document
        self._table: Table | None = None  # None while the editor is closed
        self._column_index = 0
        document.changed.connect(self._cancel_if_table_changed)

    def open_over(self, widget: QWidget, name_rect: QRect, column_index: int) -> None:
        """Edit the name of column `column_index`, which `widget` displays in `name_rect`."""
        table = self._document.scene.data.table
        self._table, self._column_index = table, column_index
        self.setModified(False)
        self.set_committed_text(table.columns[column_index].name)
        width = min(max(name_rect.width(), _MIN_WIDTH), self._panel.width())
        height = max(name_rect.height(), self.sizeHint().height())
        top_left = widget.mapTo(self._panel, name_rect.topLeft())
        left = max(0, min(top_left.x(), self._panel.width() - width))
        self.setGeometry(left, top_left.y() - (height - name_rect.height()) // 2, width, height)
        self.show()
        self.raise_()
        self.setFocus()
        self.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """On Enter, apply the name and close, or show the error and stay open if it is invalid."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
            return
        try:
            if self.isModified():
                self._apply_name(self.text())
        except InputError as error:
            show_error_tooltip(self, error)
        else:
            self.cancel_edit()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        """Commit the name or emit `name_rejected`, and hide unless the focus loss is temporary."""
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            try:
                self.commit_edit()
            except InputError as error:
                self.name_rejected.emit(str(error))
        super().focusOutEvent(event)
        if event.reason() not in _TEMPORARY_FOCUS_REASONS:
            self._table = None
            self.hide()

    def _apply_name(self, name: str) -> None:
        if self._table is not None:
            self._document.rename_column(self._column_index, name)

    @Slot()
    def _cancel_if_table_changed(self) -> None:
        if self._table not in (None, self._document.scene.data.table):
            self._table = None
            self.cancel_edit()
            self.hide()


def show_rename_menu(
    parent: QWidget,
    global_position: QPoint,
    names: Mapping[int, str],
    edit_name: Callable[[int], object],
) -> None:
    """Show a menu of `names`, keyed by column index. An item calls `edit_name` with its index."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for column_index, name in names.items():
        text = f"Rename “{formatting.truncate_text(name, 40)}”".replace("&", "&&")
        menu.addAction(text, partial(edit_name, column_index))
    menu.setActiveAction(menu.actions()[0])
    menu.popup(global_position)
