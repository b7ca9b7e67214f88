"""Checks of a sheet's bounding box, which calamine allocates whole and aborts if it cannot."""

import re
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import IO
from xml.parsers import expat

from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback
from gdviz.io.tables.source import check_shape

type CellRange = tuple[bytes, ...]  # B, 2, C, 9 for B2:C9
CHUNK_SIZE = 1 << 19  # bytes scanned at a time
_LARGE_AREA = 10_000_000  # in cells
_MAX_REPEATS = 1_000_000  # counted as filled, since repeats add nothing to the file size
_ROW_RECORD, _VALUE_RECORDS = 0, range(2, 12)  # in xlsb
_RECORD_HEADER = re.compile(rb"(?s)([\x80-\xff]?.)([\x80-\xff]{0,3}.)")  # varint type and size


@dataclass
class Extent:
    row_count: int = 0
    column_count: int = 0
    cell_count: int = 0

    def add_cells(self, row: int, column: int, count: int = 1) -> None:
        """Add `count` non-empty cells that extend to the 1-based `row` and `column`."""
        self.cell_count += count
        self.row_count, self.column_count = max(self.row_count, row), max(self.column_count, column)
        if (
            self.row_count * self.column_count > _LARGE_AREA
        ):  # a smaller sheet is checked when selected
            check_shape(self.row_count, self.column_count)

    def check_density(self) -> None:
        """Raise InputError if the bounding box is large and nearly empty."""
        if self.row_count * self.column_count > _LARGE_AREA + 20 * self.cell_count:
            raise InputError(
                f"it has stray cells as far as row {self.row_count}, column {self.column_count}"
            )


def measure_xlsx(extent: Extent, chunk: bytes) -> None:
    """Add the cell references, such as B7, in a `chunk` of sheet XML to `extent`."""
    if cells := re.findall(rb' r="([A-Z]{1,9})([0-9]{1,12})"[^<>/]*>', chunk):
        letters, numbers = map(set, zip(*cells, strict=True))
        extent.add_cells(max(map(int, numbers)), max(map(parse_column, letters)), len(cells))


def parse_range(cell_range: CellRange, first_column: int) -> tuple[slice, slice]:
    """Return the row and column slices of `cell_range` in an array starting at `first_column`."""
    left, top, right, bottom = cell_range[:4]
    start, stop = (parse_column(letters) - first_column for letters in (left, right or left))
    return slice(int(top) - 1, int(bottom or top)), slice(start - 1, stop)


def parse_column(letters: bytes) -> int:
    """Return the number, from 1, of the column with these `letters`."""
    return reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)


def check_xlsb(sheet: bytes, report_progress: ProgressCallback) -> None:
    """Check the extent of an xlsb `sheet`. Row and cell records start with their index."""
    extent, offset, row = Extent(), 0, 0
    while header := _RECORD_HEADER.match(sheet, offset):
        (record_type, size), offset = map(_decode_varint, header.groups()), header.end()
        number = int.from_bytes(sheet[offset : offset + 4], "little") + 1
        if record_type == _ROW_RECORD:
            row = number
            report_progress(0.0)
        elif record_type in _VALUE_RECORDS:
            extent.add_cells(row, number)
        offset += size
    extent.check_density()


@lru_cache
def _decode_varint(data: bytes) -> int:
    return sum((byte & 127) << 7 * index for index, byte in enumerate(data))


def check_ods(content: IO[bytes], report_progress: ProgressCallback) -> None:
    """Raise InputError if a sheet in an ods content.xml is too large, or large and sparse."""
    extent, row, column, height = Extent(), 0, 0, 1

    def handle_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal extent, row, column, height
        if tag in ("table:table-cell", "table:covered-table-cell"):
            width = int(attributes.get("table:number-columns-repeated", 1))
            column += width
            if "office:value-type" in attributes:
                extent.add_cells(row, column, min(width * height, _MAX_REPEATS))
        elif tag == "table:table-row":
            height = int(attributes.get("table:number-rows-repeated", 1))
            row, column = row + height, 0
        elif tag == "table:table":
            extent.check_density()
            extent, row = Extent(), 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = handle_element
    while chunk := content.read(CHUNK_SIZE // 8):
        parser.Parse(chunk)
        report_progress(0.0)
    extent.check_density()
