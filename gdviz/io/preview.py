"""The import preview: a file's first, last and irregular lines, and how each was parsed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Literal

import numpy as np

from gdviz.core import formatting
from gdviz.core.data.classes import encode_column
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.table import Column, Table
from gdviz.core.errors import InputError
from gdviz.core.types import Indices, Mask, ProgressCallback
from gdviz.io.opening import TableSource
from gdviz.io.questions import Question
from gdviz.io.tables import ParseTrace
from gdviz.io.tables.grid import Row

MAX_PREVIEW_COLUMNS = 100
_MAX_LINES = 300  # at the start of the file; a sixth as many for each group of irregular lines
_MIN_EXPANDED_LINES = 5  # data lines that are initially visible
_RESTORABLE_REASONS = ("a total", "below the table", "another table")


@dataclass(frozen=True)
class PreviewCell:
    """One cell of the preview."""

    text: str  # the parsed value, formatted
    source_text: str = ""  # the text in the file, if it differs
    kind: Literal["value", "word", "gap", "doubt"] = "word"


@dataclass(frozen=True)
class PreviewLine:
    """One line of the file, with its 1-based `number` and its role in the parsed table."""

    number: int
    role: Literal["names", "data", "left out", "unread"]
    cells: list[PreviewCell]
    reason: str = ""  # why the line, or its data point, was skipped
    is_restored: bool | None = None  # whether the user restored it; None if it cannot be restored
    is_collapsed: bool = False  # initially hidden
    is_contiguous: bool = True  # the preview omits no line directly before it


@dataclass(frozen=True)
class Preview:
    """The outcome of one parse: a question, an error message or a dataset."""

    source: TableSource
    trace: ParseTrace
    lines: list[PreviewLine]
    table: Table | None = None
    data: Dataset | None = None  # None if there is an error
    question: Question | None = None
    message: str = ""  # an error, or a warning if `data` is set

    @property
    def has_digits(self) -> bool:
        """Whether any cell has a digit, so that other read options might find numbers."""
        cells = (cell.source_text or cell.text for line in self.lines for cell in line.cells)
        return any(character.isdigit() for cell in cells for character in cell)


def create_preview(
    source: TableSource,
    select_data: Callable[[Table], tuple[Dataset, str]],
    report_progress: ProgressCallback,
) -> Preview:
    """Parse `source`. `select_data` returns a table's dataset and a warning, or ""."""
    trace = ParseTrace()
    table = data = question = None
    message = ""
    try:
        table = source.read_table(report_progress, trace)
        if not (question := source.open_options.find_question(table)):
            data, message = select_data(table)
            question = Question.from_ambiguity(data.ambiguity) if data.ambiguity else None
    except InputError as error:
        message = str(error)
    lines = []
    with suppress(InputError):  # `message` already holds the error
        lines = list(_iter_lines(trace, table, data, source.open_options.read_options.keep))
    trace.grid = None  # release it: it may hold a whole workbook
    return Preview(source, trace, lines, table, data, question, message)


def _iter_lines(
    trace: ParseTrace, table: Table | None, data: Dataset | None, keep: tuple[int, ...]
) -> Iterator[PreviewLine]:
    """Yield the preview's lines with their roles, or raw lines if no table was parsed."""
    if trace.grid is None:
        return
    if table is None or table.line_numbers is None or not len(table):
        rows = trace.grid.read_rows(np.arange(_MAX_LINES))
        count = _compute_line_limit(max((len(row.cells) for row in rows), default=1))
        for index, row in enumerate(rows[:count]):
            yield PreviewLine(
                row.line,
                "unread",
                _create_raw_cells(row),
                is_collapsed=index > 4 * _MIN_EXPANDED_LINES,
            )
        return
    line_numbers, expanded = _select_lines(trace, table, table.line_numbers, keep, data)
    reasons = {
        int(line): reason
        for reason, lines in trace.log.skipped_lines.items()
        for line in line_numbers[np.isin(line_numbers, lines)]
    }
    previous = -1
    for row in trace.grid.read_rows(line_numbers):
        index = int(table.line_numbers.searchsorted(row.line))
        if row.line in trace.log.header_lines or row.line == 0:
            line = PreviewLine(row.line, "names", _create_header_cells(row, table, trace))
        elif row.line in table.line_numbers[index : index + 1] and row.line not in reasons:
            line = _create_data_line(row, index, table, data)
        else:
            line = _create_skipped_line(
                row, reasons.get(row.line, ""), trace, int(table.line_numbers[0])
            )
        if row.line in keep:
            line = replace(line, is_restored=True)
        blank_count = np.count_nonzero((previous < line_numbers) & (line_numbers < row.line))
        is_contiguous = bool(blank_count == row.line - previous - 1)
        yield replace(line, is_collapsed=row.line not in expanded, is_contiguous=is_contiguous)
        previous = row.line


def _create_data_line(row: Row, index: int, table: Table, data: Dataset | None) -> PreviewLine:
    """Return the line of table row `index`, with a reason if a selected value is missing."""
    source_text = chain(row.cells, repeat(""))
    cells = [
        _create_parsed_cell(column, index, next(source_text))
        for column in table.columns[:MAX_PREVIEW_COLUMNS]
    ]
    selected_names = (
        {c.original_name or c.name for c in data.columns if not c.ambiguity} if data else set()
    )
    missing_names = [
        c.name
        for c in table.columns
        if c.name in selected_names
        and np.isnan(c.values[index])
        and not (c.kind == "text" and c.get_cell_text(index))
    ]
    return PreviewLine(row.line, "data", cells, f"no {missing_names[0]}" if missing_names else "")


def _create_skipped_line(
    row: Row, reason: str, trace: ParseTrace, first_data_line: int
) -> PreviewLine:
    """Return the line of a row that is not data, inferring `reason` if it is empty."""
    header_lines = trace.log.header_lines
    is_restored = False if reason in _RESTORABLE_REASONS else None
    if reason == "another table" and row.line != trace.log.skipped_lines[reason][0]:
        is_restored = None  # restoring its first line restores the whole table
    if not reason and (not row.flags or row.line > first_data_line):
        reason = "a comment" if any(row.cells) else "empty"
    elif not reason:
        reason = (
            "under the names" if header_lines and row.line > header_lines[-1] else "above the table"
        )
    is_spaced = trace.separator == " " and reason != "a total"
    is_prose = not row.flags or is_spaced or len(row.cells) == 1
    cells = [PreviewCell(row.text.strip())] if row.text and is_prose else _create_raw_cells(row)
    return PreviewLine(row.line, "left out", cells, reason, is_restored)


def _select_lines(
    trace: ParseTrace, table: Table, lines: Indices, keep: tuple[int, ...], data: Dataset | None
) -> tuple[Indices, set[int]]:
    """Return the line numbers to read, and the subset that is initially visible."""
    irregular = [*trace.log.skipped_lines.values(), trace.log.header_lines, keep]
    irregular += [
        lines[_find_ambiguous_rows(column)]
        for column in table.columns[:MAX_PREVIEW_COLUMNS]
        if column.ambiguity
    ][:3]
    # `data` may have been edited, so only the rows of `table` match `lines`.
    selected = (data.selection.x[-1], data.selection.y) if data else ()
    irregular += [lines[np.isnan(encode_column(table.columns[index]))] for index in selected]
    first, last = int(lines[0]), max(int(group[-1]) for group in (lines, *irregular) if len(group))
    # Show more data if there is little else.
    scale = 2 if first < 5 and sum(map(len, irregular)) < 4 else 1
    boundaries = [
        np.arange(3),
        np.arange(first - 3, first),
        lines[: scale * _MIN_EXPANDED_LINES],
        lines[-3 * scale :],
        np.arange(last - 1, last + 10),
    ]
    count = _compute_line_limit(len(table.columns))
    context = [np.arange(count), np.arange(first - count, first + count), np.arange(last - 5, last)]
    line_numbers = np.unique(
        np.concatenate([*boundaries, *context, *(group[: count // 6] for group in irregular)])
    ).astype(int)
    expanded = np.concatenate([*boundaries, *(group[:3] for group in irregular)])
    return line_numbers[line_numbers >= 0], set(expanded.astype(int).tolist())


def _compute_line_limit(width: int) -> int:
    """Limit the line count for `width` columns, since the GUI creates an item for each cell."""
    return min(_MAX_LINES, 3000 // min(width, MAX_PREVIEW_COLUMNS))


def _find_ambiguous_rows(column: Column, rows: slice = slice(None)) -> Mask:
    """Mask the `rows` on which the interpretations of `column` differ."""
    interpretations = column.ambiguity.interpretations if column.ambiguity else ()
    first, *others = (item.values[rows] for item in interpretations)
    matches = [(first == other) | (np.isnan(first) & np.isnan(other)) for other in others]
    return np.asarray(~np.all(matches, axis=0))


def _create_parsed_cell(column: Column, row: int, source_text: str) -> PreviewCell:
    """Return the cell at `row`, classified as a value, text, missing or ambiguous."""
    value = float(column.values[row])
    if column.ambiguity and _find_ambiguous_rows(column, slice(row, row + 1)).any():
        return PreviewCell(source_text, kind="doubt")
    if column.kind == "text" or np.isnan(value):
        return PreviewCell(source_text, kind="word" if column.kind == "text" else "gap")
    text = (
        formatting.format_iso_date(value)
        if column.kind == "date"
        else formatting.format_ascii_number(value, 10)
    )
    with suppress(ValueError):
        # Keep the trailing zero of 5.10.
        text = source_text if float(source_text) == value else text
    return PreviewCell(text, "" if text == source_text else source_text, "value")


def _create_header_cells(row: Row, table: Table, trace: ParseTrace) -> list[PreviewCell]:
    """Return a header row's cells. Spaces and comment markers can misalign its raw cells."""
    if row.flags and (trace.separator != " " or not row.text):
        return _create_raw_cells(row)
    if len(trace.log.header_lines) > 1:
        return [PreviewCell(row.text.strip())]
    return [PreviewCell(column.name) for column in table.columns[:MAX_PREVIEW_COLUMNS]]


def _create_raw_cells(row: Row) -> list[PreviewCell]:
    """Return the row's unparsed cells, without trailing empty ones, up to the column limit."""
    filled = row.cells[: len(row.flags)] if row.flags else row.cells
    return [PreviewCell(text) for text in filled[:MAX_PREVIEW_COLUMNS]]
