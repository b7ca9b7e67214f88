"""Builders of archives and workbooks in memory."""

import io
import struct
import zipfile
from itertools import groupby

import openpyxl
import xlwt


def write_to_bytes(write, *args, **kwargs):
    stream = io.BytesIO()
    write(stream, *args, **kwargs)
    return stream.getvalue()


def create_zip(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


SMALL_SHEET = {(2, 1): 1, (2, 2): 2.5, (3, 1): 2, (3, 2): 4, (5, 1): 3, (5, 2): -7}


def _group_by_row(cells):
    for row, positions in groupby(sorted(cells), key=lambda position: position[0]):
        yield row, [(column, cells[row, column]) for _, column in positions]


def create_ods(cells):
    """Return an ods file of {(row, column): number}, padded with repeats as LibreOffice does."""

    def format_repeats(tag, axis, count, content=""):
        repeat = f'table:number-{axis}-repeated="{count}"'
        return f"<table:table-{tag} {repeat}>{content}</table:table-{tag}>" if count else ""

    body, next_row, empty_cells = "", 0, format_repeats("cell", "columns", 16_384)
    for row, row_cells in _group_by_row(cells):
        body += format_repeats("row", "rows", row - next_row, empty_cells) + "<table:table-row>"
        next_row, next_column = row + 1, 0
        for column, value in row_cells:
            body += format_repeats("cell", "columns", column - next_column)
            body += f'<table:table-cell office:value-type="float" office:value="{value}"/>'
            next_column = column + 1
        body += format_repeats("cell", "columns", 16_384 - next_column) + "</table:table-row>"
    body += format_repeats("row", "rows", 2**20 - next_row, empty_cells)
    content = f'<office:body><table:table table:name="One">{body}</table:table></office:body>'
    axis = "application/vnd.oasis.opendocument.spreadsheet"
    return create_zip({"mimetype": axis, "META-INF/manifest.xml": "<a/>", "content.xml": content})


def create_xlsb(cells):
    """Return a minimal xlsb file of {(row, column): number}."""

    def pack_record(record_type, data=b""):
        return (
            bytes(
                [record_type] if record_type < 128 else [record_type & 127 | 128, record_type >> 7]
            )
            + bytes([len(data)])
            + data
        )

    def pack_string(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    sheet = pack_record(129) + pack_record(148, bytes(16)) + pack_record(145)
    for row, row_cells in _group_by_row(cells):
        sheet += pack_record(0, struct.pack("<I", row) + bytes(13))
        sheet += b"".join(
            pack_record(5, struct.pack("<IId", column, 0, v)) for column, v in row_cells
        )
    sheet_entry = pack_record(
        156, struct.pack("<II", 0, 1) + pack_string("rId1") + pack_string("One")
    )
    link = '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>'
    return create_zip(
        {
            "xl/workbook.bin": pack_record(131)
            + pack_record(143)
            + sheet_entry
            + pack_record(144)
            + pack_record(132),
            "xl/_rels/workbook.bin.rels": link,
            "xl/worksheets/sheet1.bin": sheet + pack_record(146) + pack_record(130),
        }
    )


def create_xls(cells):
    """Return an xls file of {(row, column): number}."""
    book, data = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("One")
    for (row, column), value in cells.items():
        sheet.write(row, column, value)
    book.save(data)
    return data.getvalue()


def create_xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()
