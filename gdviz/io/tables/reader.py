"""The pipeline that converts a grid of cells to a table."""

from gdviz.core.data.table import Table
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.ambiguities import resolve_ambiguities
from gdviz.io.tables.grid import Grid
from gdviz.io.tables.layout import Layout, find_layout
from gdviz.io.tables.options import ReadOptions
from gdviz.io.tables.parse_log import ONE_COLUMN_NOTE, ParseLog
from gdviz.io.tables.rows import read_rows
from gdviz.io.tables.source import NoDataError, check_shape
from gdviz.io.tables.type_inference import infer_kind


def read_grid(grid: Grid, options: ReadOptions, log: ParseLog) -> Table:
    """Parse the table in `grid`, or raise NoDataError if every column is text."""
    check_shape(0, len(grid.names))
    layout = Layout(1, list(grid.names), frozenset())
    if not grid.names:
        layout = find_layout(grid.read_head(options.header_line or 1), grid.separator, options, log)
    columns, lines = read_rows(grid, layout, options, log)
    for column in columns:
        infer_kind(column, options.missing, log)
        grid.report_progress(0.9)
    if all(column.kind == "text" for column in columns):
        first_row = [column.get_text(0) for column in columns] if len(lines) else []
        raise NoDataError.from_sample([column.name for column in columns], first_row)
    has_commas = len(columns) == 1 and columns[0].all_flags & (f.COMMA | f.COMMA_OR_GROUP)
    if has_commas and not (options.decimal or options.separator):
        log.add_note(ONE_COLUMN_NOTE)
    results = []
    for column in resolve_ambiguities(columns, lines, grid.separator, options, log):
        results.append(column.to_column())
        grid.report_progress(0.9 + 0.1 * len(results) / len(columns))
    return Table(tuple(results), line_numbers=lines, notes=log.format_notes())
