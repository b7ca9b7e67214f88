"""The preview's table: a file's first and last lines, and how each was parsed."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

from PySide6.QtCore import Qt, Signal, Slot
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from gdviz.core import formatting
from gdviz.io.preview import MAX_PREVIEW_COLUMNS, Preview, PreviewCell, PreviewLine
from gdviz.ui.widgets.basic import (
    configure_control,
    create_label,
    create_labeled_checkbox,
    format_tooltip,
)

Align = Qt.AlignmentFlag


class LinesView(QTableWidget):
    """Shows one line per row, with its status in column 0. An ellipsis row marks omitted lines."""

    header_line_selected = Signal(int)  # line number to use as the header
    line_inclusion_changed = Signal(int, bool)  # line number, and whether to read it as data

    def __init__(self) -> None:
        super().__init__()
        configure_control(self, "The lines of the file", "")
        self.setToolTip("")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setWordWrap(False)
        self.horizontalHeader().setSectionsClickable(False)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setDefaultAlignment(Align.AlignRight | Align.AlignVCenter)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultAlignment(Align.AlignRight | Align.AlignVCenter)
        self.verticalHeader().setSectionsClickable(False)
        self.displayed_lines: list[PreviewLine | None] = []  # by row; None for an ellipsis row
        self._preview: Preview | None = None
        self._is_expanded = False
        self.cellClicked.connect(self._on_cell_clicked)
        self.cellDoubleClicked.connect(self._on_cell_double_clicked)

    def set_preview(self, preview: Preview) -> None:
        """Rebuild the table from `preview`, keeping the scroll position."""
        self._preview, scroll_position = preview, self.verticalScrollBar().value()
        self.displayed_lines = list(self._iter_rows(preview.lines))
        names = [column.name for column in preview.table.columns] if preview.table else []
        cell_count = max([len(names), *(len(line.cells) for line in preview.lines)])
        self.clear()
        self.clearSpans()
        self.setRowCount(len(self.displayed_lines))
        self.setColumnCount(2 + min(cell_count, MAX_PREVIEW_COLUMNS))  # the last column stretches
        titles = [formatting.truncate_text(name, 24) for name in names[:MAX_PREVIEW_COLUMNS]]
        self.setHorizontalHeaderLabels(["Read as", *titles, *[""] * self.columnCount()])
        if status_header := self.horizontalHeaderItem(0):
            status_header.setTextAlignment(Align.AlignLeft | Align.AlignVCenter)
        self.setVerticalHeaderLabels(
            [f"{line.number or ''}" if line else "" for line in self.displayed_lines]
        )
        self.ensurePolished()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        colors = self._read_role_colors()
        for row, line in enumerate(self.displayed_lines):
            self._populate_row(row, line, colors)
        self._resize_columns()
        self.verticalScrollBar().setValue(scroll_position)

    def _iter_rows(self, lines: list[PreviewLine]) -> Iterator[PreviewLine | None]:
        """Yield the lines to display, and None for each range that is collapsed or not fetched."""
        has_omitted_lines = False
        for is_collapsed, group in groupby(
            lines, lambda line: line.is_collapsed and not self._is_expanded
        ):
            group_lines = list(group)
            if is_collapsed and (
                len(group_lines) > 2 or not all(line.is_contiguous for line in group_lines)
            ):
                has_omitted_lines = True
                continue
            for line in group_lines:
                if has_omitted_lines or not line.is_contiguous:
                    yield None
                has_omitted_lines = False
                yield line
        if has_omitted_lines:
            yield None

    def _read_role_colors(self) -> dict[str, QColor]:
        """Read the colors from the style sheet, which sets them by a label's role."""
        colors = {}
        for role in "muted", "note":
            probe_label = create_label(role=role)
            probe_label.setParent(self)
            probe_label.ensurePolished()
            colors[role] = probe_label.palette().color(QPalette.ColorRole.WindowText)
            probe_label.deleteLater()
        window: QWidget = self.window()
        return colors | {"accent": window.palette().color(QPalette.ColorRole.Highlight)}

    def _populate_row(self, row: int, line: PreviewLine | None, colors: dict[str, QColor]) -> None:
        """Fill `row` with the colored status and cells of `line`, or with an ellipsis for None."""
        if line is None:
            ellipsis_text = "⋯" if self._is_expanded else "⋯  click for more lines"
            line = PreviewLine(0, "unread", [PreviewCell(ellipsis_text, kind="gap")])
        spans_row = len(line.cells) == 1 and line.role != "data"
        cells = line.cells + [PreviewCell("")] * (self.columnCount() - 1 - len(line.cells))
        status_item = QTableWidgetItem(_format_status(line) if line.is_restored is None else "")
        items = [status_item, *(_create_item(cell, line) for cell in cells)]
        kinds = ["gap", *(cell.kind for cell in cells)]
        for column_index, (item, kind) in enumerate(zip(items, kinds, strict=True)):
            if line.role == "names":
                item.setBackground(_copy_with_alpha(colors["accent"], 45))
            elif line.role == "left out":
                item.setBackground(_copy_with_alpha(colors["muted"], 18))
                item.setForeground(_copy_with_alpha(colors["muted"], 190 if column_index else 255))
            elif kind == "doubt":
                item.setBackground(_copy_with_alpha(colors["note"], 60))
            elif kind == "gap":
                item.setForeground(colors["note" if line.reason else "muted"])
            self.setItem(row, column_index, item)
        if line.is_restored is not None:
            tooltip_text = f"Tick to read line {line.number} as data"
            box = create_labeled_checkbox(
                _format_status(line),
                tooltip_text,
                partial(self.line_inclusion_changed.emit, line.number),
            )
            box.setChecked(line.is_restored)
            box.setStyleSheet("margin-left: 3px")
            self.setCellWidget(row, 0, box)
        if spans_row:
            self.setSpan(row, 1, 1, self.columnCount() - 1)

    def _resize_columns(self) -> None:
        """Size the columns to their contents, ignoring cells that span a whole row."""
        metrics, last_column = self.fontMetrics(), self.columnCount() - 1
        digit_width = metrics.horizontalAdvance("0")
        rows = [row for row in range(self.rowCount()) if self.columnSpan(row, 1) == 1]
        for column_index in range(last_column):
            items = [
                self.item(row, column_index)
                for row in (rows if column_index else range(self.rowCount()))
            ]
            texts = [
                item.text() for item in (*items, self.horizontalHeaderItem(column_index)) if item
            ]
            text_width = (1.2 if column_index else 1) * metrics.horizontalAdvance(
                max(texts, key=len)
            )
            self.setColumnWidth(
                column_index,
                int(min(max(text_width, 7 * digit_width), 28 * digit_width)) + 2 * digit_width,
            )
        boxes = (self.cellWidget(row, 0) for row in range(self.rowCount()))
        widths = [box.sizeHint().width() + digit_width for box in boxes if box]
        self.setColumnWidth(0, max([self.columnWidth(0), *widths]))
        self.setColumnWidth(last_column, 0)
        self.horizontalHeader().setStretchLastSection(True)

    @Slot(int, int)
    def _on_cell_clicked(self, row: int, column_index: int) -> None:
        """Expand the omitted lines if `row` is an ellipsis row."""
        if self.displayed_lines[row] is None and self._preview and not self._is_expanded:
            self._is_expanded = True
            self.set_preview(self._preview)

    @Slot(int, int)
    def _on_cell_double_clicked(self, row: int, column_index: int) -> None:
        """Emit `header_line_selected` with the line number of `row`."""
        if (line := self.displayed_lines[row]) and line.number:
            self.header_line_selected.emit(line.number)


def _format_status(line: PreviewLine) -> str:
    """Return the "Read as" text of `line`, such as "Data" or why it was left out."""
    if line.is_restored:
        return "Brought back"
    if line.reason:
        prefix = "Skipped" if line.role == "data" else "Left out"
        return f"{prefix}: {formatting.truncate_text(line.reason, 22)}"
    return {"names": "Names", "data": "Data"}.get(line.role, "Not read" if line.number else "")


def _create_item(cell: PreviewCell, line: PreviewLine) -> QTableWidgetItem:
    """Create the table item for `cell`: bold in a header, with its source text as tooltip."""
    item = QTableWidgetItem(formatting.truncate_text(cell.text[:400], 200))
    spans_row = len(line.cells) == 1 and line.role != "data"
    item.setTextAlignment((Align.AlignLeft if spans_row else Align.AlignRight) | Align.AlignVCenter)
    if cell.source_text or len(cell.text) > 24:
        item.setToolTip(
            format_tooltip(
                f"Written as {cell.source_text}" if cell.source_text else cell.text[:400]
            )
        )
    if line.role == "names":
        font = item.font()
        font.setBold(True)
        item.setFont(font)
    return item


def _copy_with_alpha(color: QColor, alpha: int) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), alpha)
