"""Workbooks: xlsx, xlsb, xls and ods."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
lazy from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from gdviz.core import formatting
from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.formats import extents, unsupported
from gdviz.io.tables.formats.array_grid import ArrayGrid
from gdviz.io.tables.formats.sheets import Sheet, translate_errors
from gdviz.io.tables.source import NoDataError, check_shape, check_size

type _Scans = dict[str, _SheetScan]  # by sheet title
_COMPOUND = b"\xd0\xcf\x11\xe0"
_PARTS = re.compile(r"xl/workbook\.(xml|bin)|content\.xml")
_BINARY_SHEET = re.compile(r"xl/worksheets/sheet[^/]*\.bin")
# Each captures a range's first column and row, its last column and row, and any stored value.
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]+)(\d\d?):([A-Z]+)(\2)"')  # in one of the top rows
_FORMULA = (  # with t="str", an empty value is a result
    rb'<c r="([A-Z]+)(\d+)"(?![^<>]* t="str")[^<>]*><f(?: t="array" ref="\w+:([A-Z]+)(\d+)")?'
    rb"[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>(%b)</v>)?</c>"
)
_NEGATIVE = re.compile(rb'<c r="([A-Z]+)(\d+)()()" s=[^<>]*>(?:<f[^<]*(?:</f>)?)?<v>(-[^<]+)<')
_NOT_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"')
_HIDDEN = re.compile(rb'<row (?=[^<>]*hidden="(?:1|true)")[^<>]*\br="(\d+)"[^<>]*(?<!/)><c')
_EPOCHS = {1900: datetime(1899, 12, 31), 1904: datetime(1904, 1, 1)}
_RECALCULATE = "Open it in Excel, or press Ctrl+Shift+F9 in LibreOffice, and save it again"
_NO_VALUES = f"its formulas have no stored values. {_RECALCULATE}"


@dataclass
class _SheetScan:
    """What calamine does not report about a sheet."""

    error: str = ""  # why calamine must not load it
    uncalculated: Sequence[extents.CellRange] = ()  # matches of _FORMULA
    merged: Sequence[extents.CellRange] = ()
    negative: Sequence[extents.CellRange] = ()  # only the 1904 date system shows negative times
    notes: tuple[str, ...] = ()


def find_sheets(data: bytes, report_progress: ProgressCallback) -> list[Sheet] | None:
    """Return the worksheets, ranked visible first, or None if `data` is not a workbook."""
    scans: _Scans = {}
    if data.startswith(b"PK\x03\x04"):
        with translate_errors("workbook or archive"), zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not any(map(_PARTS.fullmatch, archive.namelist())):
                return None
            scans = _scan_archive(archive, report_progress)
    elif not data.startswith(_COMPOUND):
        return None
    with translate_errors("workbook"):
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        except PasswordError:
            raise InputError("it is {}. {}".format(*unsupported.ENCRYPTED)) from None
        except Exception:
            unsupported.check_parts(data)
            raise
    result, skipped = [], [f"Left out sheet {n!r}: {s.error}." for n, s in scans.items() if s.error]
    for sheet in book.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet:
            scan = scans.get(sheet.name, _SheetScan())
            reason = scan.error or (_NO_VALUES if scan.uncalculated else "")
            rank = 0 if sheet.visible == SheetVisibleEnum.Visible else 1
            load = partial(_load_sheet, book, sheet.name, scan, report_progress)
            result.append(Sheet(sheet.name, load, rank, (*scan.notes, *skipped), reason))
    return result


def _load_sheet(
    book: CalamineWorkbook, title: str, scan: _SheetScan, report_progress: ProgressCallback
) -> ArrayGrid:
    """Load a worksheet as a grid, correcting durations, merged headers and uncalculated cells."""
    with translate_errors("workbook"):
        sheet = None if scan.error else book.get_sheet_by_name(title, load_merged_cells=False)
        if sheet is None or sheet.start is None:
            raise NoDataError.from_sample()
        check_shape(sheet.height, sheet.width)
        cells = np.full((sheet.start[0] + sheet.height, sheet.width), "", object)
        extent = extents.Extent(sheet.height, sheet.width)  # xls is safe to check once loaded
        for index, row in enumerate[list[Any]](sheet.iter_rows(preserve_errors=True)):
            report_progress(0.0)
            if filled := len(row) - row.count(""):
                extent.cell_count += filled
                cells[index] = row
        extent.check_density()
    for column in cells.T:
        report_progress(0.0)
        _restore_durations(column)
    for cell_range in scan.merged:  # in the first column it is a title, not a group's heading
        span = cells[area := extents.parse_range(cell_range, sheet.start[1])]
        if area[1].start > 0 and span.size and f.get_flags(str(span[0, 0])) & f.TEXT:
            span[:] = span[0, 0]
    for cell_range in (match for match in (*scan.uncalculated, *scan.negative) if match[4]):
        report_progress(0.0)
        span, value = cells[extents.parse_range(cell_range, sheet.start[1])], cell_range[4]
        if value == b"0" or time in map(type, span.flat):  # calamine gives -6:00 as 18:00
            span[:] = "" if value == b"0" else timedelta(days=float(value))
    grid = ArrayGrid(cells.T, report_progress)
    if letters := {match[0] for match in scan.uncalculated}:
        numeric = {sheet.start[1] + index + 1 for row in grid.read_head(1) for index in row.numeric}
        if len(numeric) == 1 and numeric != set(map(extents.parse_column, letters)):
            raise InputError(_NO_VALUES)  # otherwise the one column is fitted to row numbers
    return grid


def _restore_durations(column: np.ndarray) -> None:
    """Convert to durations the h:mm cells of 24 hours or more, which calamine reads as dates."""
    if (types := set(map(type, column))) & {time, datetime} and types & {date, datetime}:
        dates = (cell for cell in column if isinstance(cell, date))
        if all(cell.year in _EPOCHS and cell.month < 3 for cell in dates):
            for row in np.flatnonzero([isinstance(cell, date) for cell in column]):
                column[row] = datetime.fromisoformat(str(column[row])) - _EPOCHS[column[row].year]


def _scan_archive(archive: zipfile.ZipFile, report_progress: ProgressCallback) -> _Scans:
    """Check the decompressed size and sheet extents, and return xlsx scans by sheet title."""
    check_size(sum(member.file_size for member in archive.infolist()), "unpacked, it")
    scans, names = dict[str, _SheetScan](), archive.namelist()
    book_xml = archive.read("xl/workbook.xml") if "xl/workbook.xml" in names else b""
    for name in names:
        with archive.open(name) as part:
            if name == "content.xml":
                extents.check_ods(part, report_progress)
            elif _BINARY_SHEET.fullmatch(name):
                extents.check_xlsb(part.read(), report_progress)
            elif (scan := _scan_xlsx(part, book_xml, report_progress)) != _SheetScan():
                if not (titles := _find_titles(archive, name)) and scan.error:
                    raise InputError(scan.error)  # any sheet may be the one that cannot be loaded
                scans |= dict.fromkeys(titles, scan)
    return scans


def _scan_xlsx(part: IO[bytes], book_xml: bytes, report_progress: ProgressCallback) -> _SheetScan:
    """Scan sheet XML for its size, uncalculated formulas, merged cells and hidden rows."""
    formula = re.compile(_FORMULA % (b"[^<]*" if _NOT_CALCULATED.search(book_xml) else b""))
    extent, buffer, hidden = extents.Extent(), b"", set[int]()
    formulas, merged, negative, notes = [], [], [], []
    try:
        while chunk := part.read(extents.CHUNK_SIZE):
            buffer = buffer[-10_000:] + chunk  # the overlap completes a cell split across chunks
            extents.measure_xlsx(extent, buffer)
            formulas += formula.findall(buffer) if b"</f>" in buffer else []
            negative += _NEGATIVE.findall(buffer) if re.search(b'date1904="[1t]', book_xml) else []
            merged += _MERGED.findall(buffer)
            hidden.update(map(int, _HIDDEN.findall(buffer) if b' hidden="' in buffer else []))
            report_progress(0.0)
        extent.check_density()
    except InputError as error:
        return _SheetScan(str(error))
    # XlsxWriter stores 0 unless given a result. One non-zero result validates its column.
    calculated = {match[0] for match in formulas if match[4] not in (b"", b"0")}
    if formulas := [match for match in formulas if not match[4] or match[0] not in calculated]:
        cell = b"".join(formulas[0][:2]).decode()
        notes.append(f"Formulas such as {cell} have no stored values. {_RECALCULATE}.")
    if hidden:
        rows, line = formatting.format_count(len(hidden), "hidden row"), min(hidden)
        notes.append(f"The sheet has {rows}, first at line {line}. Hidden rows are read too.")
    return _SheetScan("", tuple(formulas), tuple(merged), tuple(negative), tuple(notes))


def _find_titles(archive: zipfile.ZipFile, part: str) -> list[str]:
    """Return the titles of the sheets that are stored in `part`."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    ids = {link.get("Id") for link in links if f"/{part}".endswith(link.get("Target", "?"))}
    return [s.get("name", "") for s in book.iterfind(".//{*}sheet") if ids & {*s.attrib.values()}]
