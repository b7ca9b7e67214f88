"""Reading the rows below the header, and filtering out those that are not data."""

import re

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.types import Indices, Mask
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.cells import Flags, parse_cells
from gdviz.io.tables.columns import ColumnBuilder, Columns
from gdviz.io.tables.grid import Grid, Row
from gdviz.io.tables.header import is_heading, split_names
from gdviz.io.tables.layout import Layout
from gdviz.io.tables.options import ReadOptions
from gdviz.io.tables.parse_log import ParseLog
from gdviz.io.tables.totals import find_totals


def read_rows(
    grid: Grid, layout: Layout, options: ReadOptions, log: ParseLog
) -> tuple[Columns, Indices]:
    """Return the data columns and the line number of each row."""
    columns, lines, shifted = _parse_rows(grid, layout, options)
    forced = np.isin(lines, options.keep, kind="sort")
    repeated = _find_repeated_headers(columns, layout.names)
    end = _find_end(grid, columns, lines, layout, repeated | forced)
    log.skip_lines(lines[end:], "another table")
    columns = [column.select_rows(slice(end)) for column in columns]
    lines, forced, repeated, shifted = lines[:end], forced[:end], repeated[:end], shifted[:end]
    _clear_shifted(columns, shifted, grid, lines)
    if grid.separator == "," and not options.separator:
        _check_split_thousands(columns, lines, grid)
    totals, end = find_totals(columns, lines, layout.numeric)
    totals, below = totals & ~forced, ~(totals | forced)
    below[:end] = False
    keep = ~(repeated | totals | below)
    log.skip_lines(lines[repeated], "names again", "Left out the header repeated at {}.")
    log.skip_lines(lines[totals], "a total", "Left out the total or summary at {}.")
    log.skip_lines(lines[below], "below the table")
    note = f"The cells do not match the {len(columns)} columns at {{}}."
    log.skip_lines(lines[shifted & keep], "cells out of place", note)
    suspects = lines[keep & ~forced & columns[0].has_flags(f.TOTAL | f.MAYBE_TOTAL)]
    if 0 < len(suspects) < end / 2:
        log.add_note(f"Kept what may be a total, at line {suspects[0]}.")
    rows = slice(None) if keep.all() else keep
    return [column.select_rows(rows) for column in columns], lines[rows]


def _parse_rows(grid: Grid, layout: Layout, options: ReadOptions) -> tuple[Columns, Indices, Mask]:
    """Return the columns, line numbers and shifted-row mask, without comments and empty rows."""
    builders = [ColumnBuilder() for _ in layout.names]
    has_commas = options.decimal == "comma" or grid.separator == ";"

    def get_decimal_mark(index: int) -> str | None:
        """Return a plain numeric column's decimal mark, "" for integers only, or else None."""
        seen, last = builders[index].all_flags, builders[index].last_flags
        if not last or last & (f.EMPTY | f.MISSING | f.TEXT | f.DATE | f.TIME | f.FORMATTED):
            return None
        if seen & (f.POINT | f.COMMA):
            return {f.POINT: ".", f.COMMA: ","}.get(seen & (f.POINT | f.COMMA))
        if has_commas or seen & f.COMMA_OR_GROUP or (seen & f.POINT_OR_GROUP and seen & f.INTEGER):
            return None if seen & (f.POINT_OR_GROUP | f.COMMA_OR_GROUP) else ""
        return "."

    all_lines, masks, numeric = [], [], sorted(layout.numeric)
    for lines, (*block, tail) in grid.iter_blocks(
        layout.first_line, len(builders) + 1, get_decimal_mark
    ):
        parsed = [parse_cells(column) for column in block]
        flags = np.array([cells.flags for cells in parsed])
        extra = np.full_like(parsed[0].flags, f.EMPTY)
        if (is_long := tail.view(np.uint8)[:: tail.itemsize] > 0).any():
            extra[is_long] = parse_cells(tail[is_long]).flags
        is_comment, shifted = _scan_rows(flags, extra, numeric, grid.separator == " ")
        keep = (flags != f.EMPTY).any(axis=0) & ~is_comment
        all_lines.append(lines[keep].astype(np.int32))
        masks.append(shifted[keep])
        for builder, cells in zip(builders, parsed, strict=True):
            builder.add_block(cells, keep)
            has_commas |= bool(builder.all_flags & f.COMMA)
    columns = []
    for builder, name in zip(builders, _deduplicate_names(layout.names), strict=True):
        columns.append(builder.build_column(name))
        grid.report_progress(0.9)
    return columns, np.concatenate(all_lines), np.concatenate(masks)


def _deduplicate_names(originals: list[str]) -> list[str]:
    """Return unique names: "column N" for an empty one, and a suffix such as (2) for a repeat."""
    names: dict[str, None] = {}
    for index, base in enumerate((" ".join(name.split()) for name in originals), 1):
        name, count = base or f"column {index}", 1
        while name in names or (count > 1 and name in originals):
            count += 1
            name = f"{base or 'column'} ({count})"
        names[name] = None
    return list(names)


def _scan_rows(flags: Flags, extra: Indices, numeric: list[int], spaced: bool) -> tuple[Mask, Mask]:
    """Return masks of the comments, and of the rows whose values may be in the wrong columns."""
    has_value, shifted = flags[numeric] & f.VALUE > 0, extra != f.EMPTY
    # A label may start with a comment marker. Spaces also split comments, so require a full match.
    is_label = has_value.all(axis=0) & ~shifted if spaced or not numeric else has_value.any(axis=0)
    comment = flags[0] & (f.COMMENT | f.HASH_LABEL) > 0
    if 0 not in numeric:
        comment = (flags[0] & f.COMMENT > 0) & ~is_label
    if shifted.any():  # trailing text after a complete row shifts no value
        is_complete = has_value.all(axis=0) & ((flags & f.VALUE > 0).sum(axis=0) == len(numeric))
        shifted &= ~(is_complete & (extra & f.TEXT > 0))
    if spaced:  # in a short row, the missing cell's column is unknown
        shifted |= flags[-1] == f.EMPTY
    return comment, shifted


def _check_split_thousands(columns: Columns, lines: Indices, grid: Grid) -> None:
    """Reject `5,1,200` below `4,950`, where an unused last column absorbs the extra cell."""
    last = next((column for column in columns[::-1] if column.has_flags(f.VALUE).any()), columns[0])
    long, short = last.has_flags(f.VALUE), last.has_flags(f.EMPTY | f.TEXT)
    rows = grid.read_rows(lines[long][:20]) if short.any() else []
    for index, column in enumerate(columns if rows else ()):
        pairs = [",".join(row.cells[index : index + 2]) for row in rows]
        if all(re.fullmatch(r"\D*[1-9]\d{0,2},\d{3}(\.\d+)?\D*", pair) for pair in pairs):
            head, rest = (abs(column.values[m & column.has_flags(f.NUMBER)]) for m in (long, short))
            if head.size and rest.size and 10 * np.median(head) < np.median(rest) < 1000:
                raise InputError(
                    f"{pairs[0]} on line {rows[0].line} may have a thousands comma. If it is one "
                    "number, put it in quotes, and if it is two, add --separator comma"
                )


def _find_repeated_headers(columns: Columns, names: list[str]) -> Mask:
    """Mask the rows that repeat the header `names`, ignoring case."""
    named = [(c, n) for c, n in zip(columns, names, strict=True) if f.get_flags(n) & f.TEXT]
    has_text = bool(named) and all(column.categories for column, _ in named)
    repeated = np.full(len(columns[0].values), has_text)
    for column, name in named if has_text else ():
        key = " ".join(name.lower().split()).strip("'")
        matches = [text.lower().strip("'") == key for text in column.categories]
        repeated &= np.array([*matches, False])[column.codes]
    return repeated


def _find_end(grid: Grid, columns: Columns, lines: Indices, layout: Layout, ignored: Mask) -> int:
    """Return the number of rows before another table's header. `ignored` rows are not headers."""
    in_comment, column = layout.is_commented, columns[min(layout.numeric, default=0)]
    if not layout.numeric or not (in_comment or column.categories):
        return len(lines)
    # A new header can only be where consecutive value rows are more than `stride` lines apart.
    value_rows = np.flatnonzero(np.any([other.has_flags(f.VALUE) for other in columns], axis=0))
    steps, is_text = np.diff(lines[value_rows]), column.has_flags(f.TEXT) & ~ignored
    stride = steps[:9].min(initial=99)
    breaks = np.flatnonzero((steps > stride) & (is_text[value_rows[1:] - 1] | in_comment))[:200]
    starts = value_rows[breaks + 1]
    headings = np.where(is_text[starts - 1], lines[starts - 1], lines[starts] - stride)
    rows = {row.line: row for row in grid.read_rows(np.union1d(headings, lines[starts]))}
    for index, first, heading in zip(breaks, starts, headings, strict=True):
        start = value_rows[index] + 1
        above, row = (rows.get(line, Row(0, [""])) for line in (heading, lines[first]))
        names = split_names(above, [row], grid.separator) if above.flags or in_comment else []
        # A text row can be data, as in `Ann,absent,ill`, so require further evidence.
        rows_between = first - start + (0 if above.flags else 1)  # a comment takes a line too
        has_gap = heading - lines[start - 1] > stride * rows_between
        is_similar = len(layout.numeric) == len(columns) > 1 or any(set(names) & set(layout.names))
        is_new = names != layout.names and not ignored[start : first + 1].any()
        is_header = is_new and is_heading(Row(0, names), row.numeric)
        if is_header and (has_gap or (is_similar and start > 1)):
            return int(start)
    return len(lines)


def _clear_shifted(columns: Columns, shifted: Mask, grid: Grid, lines: Indices) -> None:
    """Set `shifted` rows to NaN. The first 100 get their source line as each cell's text."""
    if len(rows := np.flatnonzero(shifted)):
        texts = {row.line: row.text[:80].strip() for row in grid.read_rows(lines[rows[:100]])}
        # A row that starts with a value is corrupt data; any other may be a footnote.
        flags = np.where(columns[0].flags[rows] & f.TEXT, f.TEXT, f.MISSING)
        for column in columns:
            column.values[rows], column.codes[rows] = np.nan, -1
            column.flags[rows] = flags | (column.flags[rows] & f.TOTAL)
            column.set_texts(rows[:100], lines, lambda line: texts.get(line, ""))
