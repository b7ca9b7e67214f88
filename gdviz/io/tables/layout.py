"""Detection of a table's first line, width and column names from the first rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import mode

from gdviz.io.tables import cell_flags as f
from gdviz.io.tables import header as h
from gdviz.io.tables.grid import IndexSet, Row, Rows
from gdviz.io.tables.options import ReadOptions
from gdviz.io.tables.parse_log import ParseLog
from gdviz.io.tables.source import NoDataError, check_shape


@dataclass(frozen=True)
class Layout:
    """The first data line of a table, and its columns."""

    first_line: int
    names: list[str]  # as in the file, so possibly empty or duplicated
    numeric: IndexSet  # indices of the columns that hold values in a typical row
    is_commented: bool = False


def find_layout(rows: Rows, separator: str, options: ReadOptions, log: ParseLog) -> Layout:
    """Locate the first data row in `rows`, and then the header above it."""
    filled = [row for row in mark_labels(rows) if row.flags and row.line != options.header_line]
    data = _choose_table(filled, use_first=bool(options.header_line))
    if not (numeric := _find_numeric(data)):
        raise NoDataError.from_sample(*(row.cells for row in filled[:2]))
    width = mode(len(row.flags) for row in data if row.numeric == numeric)
    complete = (row for row in data if row.numeric >= numeric)
    reference = next(row for row in complete if separator != " " or len(row.flags) == width)
    start = filled.index(reference)
    while start and _is_partial_row(filled[start - 1], filled[start], reference, separator):
        start -= 1
    data = filled[start : filled.index(data[-1]) + 1]
    above = [row for row in rows if row.line < data[0].line]
    header, names = h.find_names(above, data, numeric, separator, options, log)
    if options.header is False:
        data, header, names = [row for row in header if row.flags] + data, [], []
    elif header:  # rows after the header are data, except units and further names
        below = [row for row in filled[:start] if row.line > header[-1].line]
        data = [row for row in below if h.is_data_without_values(row, numeric)] + data
        data = [row for row in data if row not in header]
    log.header_lines = [row.line for row in header]
    skipped = [row.line for row in filled if row.numeric and row not in header]
    log.skip_lines([line for line in skipped if line < data[0].line], "above the table")
    if separator != " ":  # a long row may have a separator inside a cell, so it adds no column
        lengths = [len(row.cells) for row in data]
        expected = len(names) if len(names) in lengths else mode(lengths)
        width = max(len(row.flags) for row in data if len(row.cells) <= expected)
    if names and all(len(row.flags) > len(names) for row in data):
        names = h.fix_short_header(names, data, width, separator, log)
    width = max([width, *(index for index, name in enumerate(names, 1) if name)])
    check_shape(0, width)
    numeric = frozenset(min(index, width - 1) for index in numeric)
    in_comment = bool(header) and not header[0].flags
    names = [re.sub(r"^'([^']+)'$", r"\1", name) for name in (names + [""] * width)[:width]]
    return Layout(data[0].line, names, numeric, in_comment)


def mark_labels(rows: Rows) -> Rows:
    """Return `rows` with `has_label` set on data rows that resemble comments: `#2 pencil,2,50`."""
    numeric, first = _find_numeric(rows), next((row for row in rows if row.flags), None)

    def mark_row(row: Row) -> Row:
        labeled = replace(row, has_label=True)
        is_label = len(row.cells[0]) > 1 and bool(labeled.numeric) and labeled.numeric >= numeric
        if first and row.line < first.line:  # above the table, require an exact match
            is_label &= labeled.numeric == first.numeric and len(row.cells) == len(first.cells)
        return labeled if is_label else row

    return rows if 0 in numeric else [row if row.flags else mark_row(row) for row in rows]


def _find_numeric(rows: Rows) -> IndexSet:
    """Return the indices of the columns that hold values in a typical row."""
    patterns = Counter(row.numeric for row in rows if row.numeric)
    return max(patterns, key=lambda p: (patterns[p] * len(p), len(p)), default=frozenset())


def _choose_table(rows: Rows, use_first: bool) -> Rows:
    """Return the value rows under the first heading, unless another table is much larger."""

    def get_size(table: Rows) -> int:
        numeric = _find_numeric(table)
        return sum(row.numeric >= numeric for row in table) * min(2, len(numeric))

    tables: list[Rows] = [[]]  # tables[0] has no heading
    headings: list[list[str]] = []
    is_separated = False
    for above, row in pairwise([Row(0, []), *rows]):
        is_separated = is_separated or row.line > above.line + 1
        if h.is_heading(above, row.numeric) and above.cells not in headings:
            if is_separated or not (use_first or headings):
                tables.append([])
            headings.append(above.cells)
        if row.numeric:
            tables[-1].append(row)
            is_separated = False
    if use_first or len(tables) == 1:
        return next(filter(None, tables), [])
    first, largest = tables[1], max(tables[::-1], key=get_size)
    # Export metadata, such as `Rows,97`, has few rows and one column of values.
    is_wide = len(_find_numeric(first)) >= min(2, len(_find_numeric(largest)))
    is_large = get_size(first) >= min(get_size(largest), max(5, min(21, get_size(largest) / 3)))
    return first if is_wide and is_large and len(tables[0]) < 4 else largest


def _is_partial_row(row: Row, below: Row, full: Row, separator: str) -> bool:
    """Return whether `row`, above the first complete row, is incomplete data and not a heading."""
    same_type = any(row.flags[i] & full.flags[i] & f.VALUE for i in row.numeric & full.numeric)
    if not row.find_columns(f.TEXT) & full.numeric:
        has_missing = bool(row.find_columns(f.MISSING) & full.numeric)
        return same_type or (has_missing and bool("".join(row.cells).strip(":-")))
    if row.cells[0].endswith(":") or (separator == " " and len(row.flags) != len(full.flags)):
        return False
    return same_type and below.line == row.line + 1
