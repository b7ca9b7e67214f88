"""Format detection by content, and selection among a file's sheets."""

import re
from dataclasses import replace

lazy import chardet

from gdviz.core import formatting
from gdviz.core.data.table import Table
from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback
from gdviz.io.tables.formats import archives, arff, arrays, json_io, literals, unsupported, workbook
from gdviz.io.tables.formats.array_grid import ArrayGrid
from gdviz.io.tables.formats.sheets import Sheet
from gdviz.io.tables.grid import Grid
from gdviz.io.tables.options import ReadOptions
from gdviz.io.tables.parse_log import ParseLog, ParseTrace
from gdviz.io.tables.reader import read_grid
from gdviz.io.tables.source import NoDataError, check_size
lazy from gdviz.io.tables.text import TextGrid

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_MAX_DEPTH = 3  # of nested archives
_PREAMBLE = re.compile(r"(?:[\s\ufeff>]|(?:[#%]|//|import |from [\w.]+ import|library\().*)*+")
_CODE = re.compile(r"[\[({]|[\w.]+[(\[]|[^\W\d][\w\[\] ]*(=|<-|: *[-+.\d\[(])")


def read_sheet(
    data: bytes,
    options: ReadOptions,
    trace: ParseTrace,
    report_progress: ProgressCallback,
    depth: int,
) -> Table:
    """Parse the sheet that `options` selects, or else the first that has numeric data."""
    check_size(len(data))
    if depth > _MAX_DEPTH:
        raise InputError("it is an archive inside several others. Unpack it first")
    sheets = _detect_sheets(data, options, trace, report_progress)
    titles = tuple(sheet.title for sheet in sheets)
    candidates = sorted(sheets, key=lambda sheet: sheet.rank)
    if options.sheet is not None and any(titles):
        candidates = [sheets[_find_sheet_index(options.sheet, titles)]]
        options = replace(options, sheet=None)
    errors = []
    for sheet in candidates:
        try:
            content = sheet.load()
            if isinstance(content, bytes):
                inner_options = replace(options, **sheet.options)
                table = read_sheet(content, inner_options, trace, report_progress, depth + 1)
            else:
                table = _read_grid(content, options, trace)
        except NoDataError as error:
            errors.append(NoDataError(sheet.empty_reason) if sheet.empty_reason else error)
            continue
        finally:
            if any(titles):
                trace.sheets, trace.sheet = titles, sheet.title
        notes = (*table.notes, *sheet.notes)
        return replace(table, notes=notes, sheets=trace.sheets, sheet=trace.sheet)
    reasons = (sheet.empty_reason for sheet in candidates if sheet.empty_reason)
    reason = next(reasons, "none of its sheets holds rows of numbers")
    raise errors[0] if len(errors) == 1 else NoDataError(reason)


def _read_grid(grid: Grid, options: ReadOptions, trace: ParseTrace) -> Table:
    """Parse `grid` to a table, transposed if `options` says so, and record it in `trace`."""
    trace.grid, trace.log, trace.separator = grid, ParseLog(), grid.separator
    trace.has_stored_names = bool(grid.names) and not options.transpose
    if trace.encoding == "Windows-1252" and not options.encoding:
        trace.log.add_note(
            "Windows-1252 was assumed. If letters look wrong, choose another encoding in "
            "the preview or with --encoding."
        )
    if options.transpose:
        trace.grid = grid = ArrayGrid.from_transposed(grid)
        trace.log.add_note("Rows and columns were swapped, so a line here is a column of the file.")
    return read_grid(grid, options, trace.log)


def _detect_sheets(
    data: bytes, options: ReadOptions, trace: ParseTrace, report_progress: ProgressCallback
) -> list[Sheet]:
    """Return the sheets of a workbook, archive or array file, or else of `data` as text."""
    unsupported.check_signature(data)
    for find_sheets in workbook.find_sheets, archives.find_sheets, arrays.find_sheets:
        if (sheets := find_sheets(data, report_progress)) is not None:
            return sheets
    trace.encoding = encoding = options.encoding or _detect_encoding(data)
    # An explicit separator implies delimited text.
    structured = None if options.separator else _scan_text(data, encoding, report_progress)
    return structured or [Sheet("", lambda: TextGrid(data, encoding, options, report_progress))]


def _detect_encoding(data: bytes) -> str:
    # Scan a long file in full only if its first non-ASCII byte, such as €, comes late.
    size = len(data) if data[:200_000].isascii() and not data.isascii() else 200_000
    if name := chardet.detect(data, max_bytes=size, include_encodings=_ENCODINGS)["encoding"]:
        return "utf-8" if name == "Windows-1252" and data.isascii() else name
    raise InputError("it is a binary file, not a table")


def _scan_text(data: bytes, encoding: str, report_progress: ProgressCallback) -> list[Sheet] | None:
    """Return the sheets of ARFF, JSON or source code literals, or None for other text."""
    start = _PREAMBLE.sub("", data[:100_000].decode(encoding, "replace"), 1)
    is_arff, is_json = start.lower().startswith("@relation"), start.startswith(("[", "{"))
    is_code = _CODE.match(start) and len(data) < literals.MAX_LENGTH
    if not (is_arff or is_json or is_code):
        return None
    text = data.decode(encoding, "replace").lstrip("\ufeff")
    if is_arff:
        return arff.find_sheets(text, encoding)
    sheets = json_io.find_sheets(text, report_progress) if is_json else None
    sheets = sheets or (literals.find_sheets(text, report_progress) if is_code else None)
    if not sheets and re.match(r'\[\s*[\[{]|\{\s*"', start):  # text parsing would lose cells
        raise InputError("it starts like JSON, but is not valid JSON")
    return sheets


def _find_sheet_index(key: str, titles: tuple[str, ...]) -> int:
    """Return the index of the sheet whose title or 1-based number is `key`, or raise."""
    indices = {str(index + 1): index for index in range(len(titles))}
    indices |= {title.casefold(): index for index, title in enumerate(titles)}
    if key.casefold() not in indices:
        available = ", ".join(repr(formatting.truncate_text(title, 60)) for title in titles[:20])
        raise InputError(f"it has no sheet {key!r}, only {available}")
    return indices[key.casefold()]
