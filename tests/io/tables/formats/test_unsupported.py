import gzip
import pickle
import tarfile

import numpy as np
import pytest

from gdviz.core.errors import InputError
from tests.io.tables.builders import create_zip, write_to_bytes
from tests.io.tables.helpers import get_values, read_data
from tests.io.tables.samples import ARFF


def write_tar(stream):
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


def test_times_are_not_detected_as_libsvm_pairs():
    assert get_values(read_data("1 9:30 10:45\n2 9:15 11:00\n"))[1:] == [[9.5, 9.25], [10.75, 11]]


class FailsWhenUnpickled:
    def __reduce__(self):
        return pytest.fail, ("a pickle was run",)


COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600)
UNSUPPORTED_FILES = {
    "SPSS": b"$FL2@(#) SPSS DATA FILE" + bytes(200),
    "Parquet": b"PAR1\x15\x04" + bytes(50) + b"PAR1",
    "Feather": b"ARROW1\0\0" + bytes(50),
    "Excel 2": b"\x09\x00\x04\x00\x02\x00\x10\x00" + bytes(50),
    "password": COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"),
    "Word": create_zip({"word/document.xml": "<a/>"}),
    "Numbers": create_zip({"Index/Document.iwa": "a"}),
    "MATLAB 7.3": b"MATLAB 7.3 MAT-file" + bytes(600),
    "Octave's": b"# Created by Octave 8.4.0\n# name: x\n# type: matrix\n# rows: 2\n 1\n 2\n",
    "Octave's own": b"Octave-1-L\0\1\0\0\0X" + bytes(50),
    "LIBSVM": b"# two classes\r\n-1 1:1.22 3:-0.13\r\n+1 qid:4 2:1 # late\r\n",
    "OpenDocument text": b"PK\3\4"
    + bytes(26)
    + b"mimetypeapplication/vnd.oasis.opendocument.textPK",
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(50),
    "R data": gzip.compress(b"X\n\0\0\0\3" + bytes(50)),
    "tar": write_to_bytes(write_tar),
    "web page": b"<!DOCTYPE html>\n<table><tr><td> 1 </td><td> 2 </td></tr></table>",
    "pickle,": pickle.dumps(FailsWhenUnpickled()),
    "pickled": write_to_bytes(np.save, np.array([FailsWhenUnpickled()], object)),
    "pickled objects": write_to_bytes(np.savez, a=np.array([FailsWhenUnpickled()], object)),
    "sparse": (ARFF + "{0 1, 1 2}\n").encode(),
}


@pytest.mark.parametrize("format_name", UNSUPPORTED_FILES)
def test_error_names_format_and_gives_advice(format_name):
    with pytest.raises(InputError, match=rf"{format_name}.*\. [A-Z]") as caught:
        read_data(UNSUPPORTED_FILES[format_name])
    assert "damaged" not in str(caught.value)
