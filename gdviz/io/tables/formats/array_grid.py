"""The in-memory grid, for formats that load whole and for transposed tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile

import numpy as np

from gdviz.core import limits
from gdviz.core.types import Indices, ProgressCallback
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.grid import BLOCK_CELLS, HEAD_ROWS, Blocks, Grid, MarkGetter, Row, Rows
from gdviz.io.tables.source import NoDataError, check_shape


@dataclass
class ArrayGrid:
    """A `Grid` with one array for each column."""

    columns: Sequence[np.ndarray] | np.ndarray
    report_progress: ProgressCallback
    separator: str = ""
    names: Sequence[str] = ()

    @classmethod
    def from_columns(
        cls, columns: list[tuple[str, np.ndarray]], report_progress: ProgressCallback
    ) -> ArrayGrid:
        """Create a grid from (name, cells) pairs. An unnamed column has the name ""."""
        if not columns or not len(columns[0][1]):
            raise NoDataError.from_sample()
        check_shape(len(columns[0][1]), len(columns))
        names, arrays = zip(*columns, strict=True)
        return cls(arrays, report_progress, names=list(names))

    @classmethod
    def from_rows(cls, rows: list[list[object]], report_progress: ProgressCallback) -> ArrayGrid:
        """Create a grid from ragged `rows`, of which the first may be a header."""
        width = max(map(len, rows))
        check_shape(max(len(rows), width), min(len(rows), width))  # it may yet be transposed
        cells = np.full((len(rows), width), "", object)
        for index, row in enumerate(rows):
            report_progress(0.0)
            cells[index, : len(row)] = make_cells(row)
        return cls(cells.T, report_progress)

    @classmethod
    def from_transposed(cls, grid: Grid) -> ArrayGrid:
        """Create the transpose of `grid`, without its comments and leading titles."""
        rows = [row for row in grid.read_rows(np.arange(2 * limits.MAX_COLUMNS)) if row.flags]
        width = max((len(row.flags) for row in rows), default=0)
        check_shape(width, len(rows))
        columns = []
        for row in dropwhile(lambda row: 2 * len(row.flags) <= width, rows):
            values = (row.typed_cells or row.cells)[: len(row.flags)]
            cells = [cell.item() if isinstance(cell, np.number) else cell for cell in values]
            if grid.separator == " " and row.numeric:  # rejoin a label such as "Study hours"
                label = list(takewhile(lambda cell: f.get_flags(cell) & f.TEXT, row.cells))
                cells[: len(label)] = [" ".join(label)] if label else []
            columns.append(np.array(cells + [""] * (width - len(cells)), object))
        return cls(columns, grid.report_progress, grid.separator.replace(" ", "\t"))

    @property
    def row_count(self) -> int:
        return len(self.columns[0]) if len(self.columns) else 0

    def read_head(self, first_line: int) -> Rows:
        check_shape(self.row_count, len(self.columns))
        count = min(HEAD_ROWS, 10 + 60_000 // (len(self.columns) + 1))
        rows: Rows = []
        while len(rows) < count and first_line <= self.row_count:
            rows += self.read_rows(np.arange(first_line, first_line + count))
            first_line += count
        return rows

    def read_rows(self, lines: Indices) -> Rows:
        rows = [Row(0, list(self.names))] if any(self.names) and 0 in lines else []
        for line in lines[(lines > 0) & (lines <= self.row_count)].tolist():
            self.report_progress(0.0)
            values = [column[line - 1] for column in self.columns]
            if any(cells := list(map(_format_cell, values))):
                rows.append(Row(line, cells, typed_cells=values))
        return rows

    def iter_blocks(self, first_line: int, width: int, get_decimal_mark: MarkGetter) -> Blocks:
        check_shape(self.row_count, width - 1)
        step = 100 + BLOCK_CELLS // (20 * width)
        for start in range(first_line - 1, self.row_count, step):
            self.report_progress(0.9 * start / self.row_count)
            lines = np.arange(start, min(start + step, self.row_count)) + 1
            cells = [column[start : start + step] for column in self.columns[: width - 1]]
            yield lines, cells + [np.zeros(len(lines), "S1")] * (width - len(cells))


def make_cells(items: list[object]) -> np.ndarray:
    """Return decoded `items` as cells: a null is empty, and a container is text."""
    cells = ("" if c is None else str(c) if isinstance(c, list | dict) else c for c in items)
    return np.fromiter(cells, object, len(items))


def _format_cell(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
