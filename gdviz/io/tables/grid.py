"""The format-independent interface to a file's cells: sample rows and column blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from gdviz.core.types import Indices
from gdviz.io.tables import cell_flags as f

HEAD_ROWS = 300  # the number of rows used to detect the layout
BLOCK_CELLS = 400_000
type Blocks = Iterator[tuple[Indices, list[np.ndarray]]]  # line numbers, and columns of cells
type Rows = list[Row]
type IndexSet = frozenset[int]  # column indices
type MarkGetter = Callable[[int], str | None]  # maps a column index to its decimal mark


@dataclass(frozen=True)
class Row:
    """One row of cells as text, with its line number."""

    line: int
    cells: list[str]
    text: str = ""  # the source line, in a text file
    typed_cells: Sequence[object] = ()  # the original values, if the format has types
    has_label: bool = False  # the first cell is a label that starts with a comment marker

    @cached_property
    def flags(self) -> list[int]:
        """The flags of each cell up to the last non-empty one. Empty for a comment."""
        flags = [f.get_flags(cell) for cell in self.cells]
        while flags and flags[-1] & f.EMPTY:
            flags.pop()
        return [] if flags and flags[0] & f.COMMENT and not self.has_label else flags

    @cached_property
    def numeric(self) -> IndexSet:
        """The indices of the cells that hold a number, date or time."""
        return self.find_columns(f.VALUE)

    def find_columns(self, mask: int) -> IndexSet:
        """Return the indices of the cells that have any of the flags in `mask`."""
        return frozenset(index for index, flags in enumerate(self.flags) if flags & mask)


class Grid(Protocol):
    """The interface that each file format provides to the reader."""

    separator: str  # " " means any run of whitespace; empty unless the source is text
    names: Sequence[str]  # column names stored by the format, which count as line 0

    def report_progress(self, fraction: float, /) -> None: ...

    def read_head(self, first_line: int) -> Rows:
        """Return enough rows from `first_line` on to detect the layout."""

    def read_rows(self, lines: Indices) -> Rows:
        """Return the non-blank rows that start on the line numbers `lines`."""

    def iter_blocks(self, first_line: int, width: int, get_decimal_mark: MarkGetter) -> Blocks:
        """Yield blocks of `width` columns. A column with a known decimal mark may be numeric."""
