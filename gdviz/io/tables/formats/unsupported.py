"""Recognized but unsupported formats, with conversion advice for each."""

import re

from gdviz.core.errors import InputError

_PANDAS = "Write it as CSV, for example with pandas' to_csv"
_SHEET = "Open it in a spreadsheet program and save it as .xlsx or CSV"
_COPY = "Copy its table and paste it"
_UNPACK = "Unpack it first"
_OCTAVE = rb"Octave-1-[LB]|# Created by Octave [^\n]*\n# name: "
# Lines of a label and index:value pairs, where some pair cannot be a time such as 9:30.
_PAIRS = rb"[-+\d.,e]+([ \t]+(qid|\d+):[-+.\deE]+)++[^\S\n]*(#[^\n]*)?(\n|$)"
_LIBSVM = rb"(#[^\n]*\n)*+(?=.*\d:(?![0-5]\d\b)[-.\d])(%b){2}" % _PAIRS
_SIGNATURES = {
    rb"\$FL[23]@|.{40}ASCII SPSS PORT": ("an SPSS file", "In SPSS, PSPP or JASP, save it as CSV"),
    rb"PAR1[\x00-\x1f]": ("a Parquet file", _PANDAS),
    rb"ARROW1\0|FEA1\0": ("a Feather file", _PANDAS),
    rb"\x80[\x02\x03][\]}c(]|\x80[\x04\x05]\x95": ("a Python pickle, which can run code", _PANDAS),
    rb"MATLAB 7\.3": ("a MATLAB 7.3 file", "Save it again with the option -v7, or as CSV"),
    _OCTAVE: ("in Octave's own format", "In Octave, save it again with the option -v7"),
    _LIBSVM: ("a LIBSVM file", "Convert it to CSV, for example after sklearn's load_svmlight_file"),
    rb"\x89HDF\r\n|CDF[\x01\x02\x05]": ("an HDF5 or NetCDF file", "Export one table as CSV"),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", "In SAS, export it as CSV"),
    rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]": ("an R data file", "In R, write it with write.csv"),
    rb"SQLite format 3\0": ("an SQLite database", "Export one table as CSV"),
    rb"\x09[\x00\x02\x04][\x04\x06]\0": ("an Excel 2, 3 or 4 worksheet", _SHEET),
    rb"PK\x03\x04.{,200}opendocument\.textPK": ("an OpenDocument text", _COPY),
    rb"%PDF-\d": ("a PDF document", _COPY),
    rb"\{\\rtf\d": ("a rich text document", _COPY),
    rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype html|html|table)\b(?!.*<pre))": ("a web page", _COPY),
    rb"(\xef\xbb\xbf)?\s*<\?xml ": ("an XML file", _SHEET),
    rb"version https://git-lfs": ("a Git LFS pointer, not the data", "Fetch it with git lfs pull"),
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": ("a 7-Zip, RAR or Zstandard archive", _UNPACK),
    rb".{257}ustar(\0|  \0)": ("a tar archive", _UNPACK),
}
ENCRYPTED = "a workbook with a password", "In a spreadsheet program, save a copy without one"
# These are zip archives or compound files, like workbooks, so a part name identifies them.
_PARTS = {
    "EncryptedPackage".encode("utf-16-le"): ENCRYPTED,
    "WordDocument\0".encode("utf-16-le"): ("a Word document", _COPY),
    b"word/document.xml": ("a Word document", _COPY),
    b"ppt/presentation.xml": ("a PowerPoint presentation", _COPY),
    b"Index/Document.iwa": ("an Apple Numbers file", "In Numbers, export it to Excel or CSV"),
}


def check_signature(data: bytes) -> None:
    """Raise InputError if `data` starts with the signature of an unsupported format."""
    for signature, (name, advice) in _SIGNATURES.items():
        if re.match(signature, data[:4000], re.DOTALL):
            raise InputError(f"it is {name}. {advice}")


def check_parts(data: bytes) -> None:
    """Raise InputError if the container `data` has a part name of an unsupported format."""
    for part, (name, advice) in _PARTS.items():
        if part in data:
            raise InputError(f"it is {name}. {advice}")
