"""Compressed files and zip archives. The size limit applies to the decompressed data."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from functools import partial
from typing import IO, Any

from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback
from gdviz.io.tables.formats import arrays, unsupported
from gdviz.io.tables.formats.sheets import Sheet, make_sheets, translate_errors
from gdviz.io.tables.source import NoDataError, check_size, read_stream

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_TABLE = re.compile(r"(?i).*\.([ct]sv|txt|tab|data?|xls[xmb]?|ods|jsonl?|arff|dta|mat|np[yz]|gz)")
_DOCUMENT = re.compile(r"(?i).*(read ?me|licen[cs]e|metadata|\.names$|\.md$)")
_IGNORED = re.compile(r"__MACOSX/|(.*/)?\.|.*/$")


def find_sheets(data: bytes, report_progress: ProgressCallback) -> list[Sheet] | None:
    """Return a sheet for each member, or None if `data` is not compressed or an archive."""
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, data):
            if decompress is gzip.open:  # the trailer holds the size modulo 2³²
                size = int.from_bytes(data[-4:], "little")
                check_size(size if size < 1100 * len(data) else 0, "unpacked, it")
            open_stream = partial(decompress, io.BytesIO(data))
            return [Sheet("", partial(_read_member, open_stream, report_progress))]
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return None
    with translate_errors("archive"):
        archive = zipfile.ZipFile(io.BytesIO(data))
    members = [member for member in archive.infolist() if not _IGNORED.match(member.filename)]
    check_size(sum(member.file_size for member in members), "unpacked, it")
    unsupported.check_parts(" ".join(archive.namelist()).encode())
    if any(member.flag_bits & 1 for member in members):
        raise InputError("it is an archive that is protected by a password. Unpack it first")
    openers = {m: partial(_read_member, partial(archive.open, m), report_progress) for m in members}
    if not members:
        raise NoDataError("it is an empty archive")
    if all(member.filename.endswith(".npy") for member in members):
        variables = {m.filename[:-4]: arrays.load_array(openers[m]()) for m in members}
        return arrays.group_variables(variables, report_progress)
    tables = [member for member in members if _TABLE.fullmatch(member.filename)] or members
    ranks = {m: 1 if _DOCUMENT.match(m.filename) else -m.file_size for m in tables}
    return make_sheets({m.filename: (openers[m], ranks[m]) for m in tables}, "files in the archive")


def _read_member(open_stream: Callable[[], Any], report_progress: ProgressCallback) -> bytes:
    with translate_errors("archive"), open_stream() as stream:
        return read_stream(stream, "unpacked, it", report_progress)
