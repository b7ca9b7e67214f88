"""The mutable columns that the reader builds and converts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gdviz.core.data.table import Ambiguity, Column, ColumnKind
from gdviz.core.types import Array, Indices, Mask
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.cells import Flags, ParsedCells, find_unique

type Columns = list[ParsedColumn]


@dataclass
class ParsedColumn:
    """A mutable `Column`, with the format flags of each cell."""

    name: str
    values: Array
    flags: Flags
    codes: Indices
    categories: list[str]
    kind: ColumnKind = "number"
    ambiguity: Ambiguity | None = None
    notation: dict[str, str | None] = field(default_factory=dict)

    @cached_property
    def all_flags(self) -> int:
        """The bitwise OR of `flags`. It is cached, so read it only after type inference."""
        return int(np.bitwise_or.reduce(self.flags))

    def has_flags(self, flags: int) -> Mask:
        """Mask the cells that have any of the bits in `flags`."""
        return self.flags & flags > 0

    def select_rows(self, rows: Mask | slice) -> ParsedColumn:
        values, flags, codes = self.values[rows], self.flags[rows], self.codes[rows]
        return replace(self, values=values, flags=flags, codes=codes)

    def get_text(self, row: int) -> str:
        return self.categories[self.codes[row]] if self.codes[row] >= 0 else ""

    def set_texts(self, rows: np.ndarray, keys: np.ndarray, to_text: Callable[..., str]) -> None:
        """Set the text of each of `rows` to `to_text` of its element in `keys`."""
        uniques, inverse = np.unique(keys[rows], return_inverse=True)
        indices = {text: index for index, text in enumerate(self.categories)}
        codes = [indices.setdefault(to_text(key), len(indices)) for key in uniques.tolist()]
        self.codes[rows], self.categories = np.array(codes, int)[inverse], list(indices)

    def to_column(self) -> Column:
        """Return a `Column` with only the used categories, in descending order of frequency."""
        column = Column(self.name, self.values, self.kind, notation=self.notation)
        if self.categories and self.codes.max(initial=-1) >= 0:
            counts = np.bincount(self.codes[self.codes >= 0])
            order = np.argsort(-counts, kind="stable")
            codes = np.append(np.argsort(order), -1).astype(np.int32)[self.codes]
            categories = tuple(np.array(self.categories, object)[order[: np.count_nonzero(counts)]])
            column = replace(column, categories=categories, codes=codes)
        return replace(column, ambiguity=self.ambiguity)


class ColumnBuilder:
    """Accumulates one column, block by block."""

    def __init__(self) -> None:
        self.all_flags = self.last_flags = 0  # OR of all blocks, and of the last one
        self._blocks: list[tuple[Array, Flags, Indices]] = []
        self._codes: dict[str, int] = {}

    def add_block(self, parsed: ParsedCells, keep: Mask) -> None:
        """Append the cells of `parsed` where `keep` is true."""
        rows = slice(None) if keep.all() else keep
        values, flags, texts = parsed.values[rows], parsed.flags[rows], parsed.texts[rows]
        self.last_flags = int(np.bitwise_or.reduce(flags))
        self.all_flags |= self.last_flags
        codes = np.broadcast_to(np.int32(-1), len(values))
        if self.last_flags & (f.TEXT | f.MISSING):
            is_text = flags & (f.TEXT | f.MISSING) > 0
            if 2 * is_text.sum() > len(is_text):  # in a text column, 007 is also text
                is_text = (flags != f.EMPTY) & (texts != b"")
            uniques, inverse = find_unique(texts[is_text])
            labels = (" ".join(text.decode(errors="ignore").split()) for text in uniques)
            label_codes = [self._codes.setdefault(label, len(self._codes)) for label in labels]
            codes = codes.copy()
            codes[is_text] = np.array(label_codes)[inverse]
        self._blocks.append((values, flags, codes))

    def build_column(self, name: str) -> ParsedColumn:
        """Concatenate the blocks into a column, and release them."""
        values, flags, codes = map(np.concatenate, zip(*self._blocks, strict=True))
        self._blocks.clear()
        return ParsedColumn(name, values, flags, codes, list(self._codes))
