"""The table reader.

`text` or one of the `formats` builds a `grid` of cells, and `reader` runs the pipeline: `layout`
and `header` locate the data and names, `cell_flags` and `cells` parse the cells, `rows` and
`totals` filter the rows, `type_inference` types the columns, and `ambiguities` and `missing_codes`
resolve or report ambiguous values. `parse_log` collects the notes for the user.
"""

from dataclasses import replace

import numpy as np

from gdviz.core.data.table import Column, Table
from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback, ignore_progress
from gdviz.io.tables.cell_flags import DATE
from gdviz.io.tables.cells import parse_cells
from gdviz.io.tables.options import ReadOptions
from gdviz.io.tables.parse_log import ParseLog, ParseTrace
from gdviz.io.tables.source import read_bytes
lazy from gdviz.io.tables.formats.array_grid import ArrayGrid
lazy from gdviz.io.tables.formats.detect import read_sheet
lazy from gdviz.io.tables.reader import read_grid

__all__ = ["ParseTrace", "ReadOptions", "read_bytes", "read_dates", "read_table"]

_DEFAULT_OPTIONS = ReadOptions()


def read_table(
    data: bytes,
    name: str,
    options: ReadOptions = _DEFAULT_OPTIONS,
    report_progress: ProgressCallback = ignore_progress,
    trace: ParseTrace | None = None,
) -> Table:
    """Parse `data` in any supported format, filling in `trace`, or raise InputError."""
    report_progress(0.0)
    try:
        table = read_sheet(data, options, trace or ParseTrace(), report_progress, 0)
    except UnicodeError:  # invalid bytes are replaced, but UTF-16 requires a byte order mark
        raise InputError(f"Cannot read {name}: it is not in {options.encoding}.") from None
    except InputError as error:
        raise InputError(f"Cannot read {name}: {error}.") from None
    return replace(table, name=name)


def read_dates(texts: np.ndarray, name: str) -> Column | None:
    """Parse `texts` like a file's column. Return None unless they are dates."""
    if not (parse_cells(texts[:100]).flags & DATE).all():
        return None
    grid = ArrayGrid.from_columns([(name, texts)], ignore_progress)
    column = read_grid(grid, _DEFAULT_OPTIONS, ParseLog()).columns[0]
    return column if column.kind == "date" else None
