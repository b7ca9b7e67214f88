import struct
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.io.tables import read_table
from tests.io.tables.builders import write_to_bytes
from tests.io.tables.helpers import get_names, get_values, read_data
from tests.io.tables.samples import X, Y


def pack_element(type_code, data):
    return struct.pack("<II", type_code, len(data)) + data + bytes(-len(data) % 8)


def pack_matrix(flags, *elements):
    return pack_element(14, pack_element(6, struct.pack("<II", flags, 0)) + b"".join(elements))


def pack_bytes_variable(name, flags=9, shape=(1, 4)):
    dimensions = pack_element(5, struct.pack("<2i", *shape))
    return pack_matrix(flags, dimensions, pack_element(1, name), pack_element(2, bytes(range(4))))


MATLAB_EXTRAS = {
    "function workspace": pack_bytes_variable(b""),
    "string object": pack_matrix(
        17,
        *(pack_element(1, text) for text in (b"s", b"MCOS", b"string")),
        pack_bytes_variable(b""),
    ),
    "sparse logical": write_to_bytes(savemat, {"mask": csc_array(np.eye(4, dtype=bool))})[128:],
    "sparse logical from Octave": pack_bytes_variable(b"mask", flags=0x209, shape=(4, 4)),
}


@pytest.mark.slow
@pytest.mark.parametrize("extra", MATLAB_EXTRAS)
def test_variables_other_than_dense_matrices_are_ignored(extra):
    table = read_data(write_to_bytes(savemat, {"hours": X, "mark": Y}) + MATLAB_EXTRAS[extra])
    assert get_names(table) == ["hours", "mark"]
    assert get_values(table) == [X, Y]


@pytest.mark.slow
@pytest.mark.parametrize("byte_count", [5, 40, 70])
def test_truncated_file_is_rejected(byte_count):
    with pytest.raises(InputError, match="damaged MATLAB"):
        read_data(write_to_bytes(savemat, {"hours": X, "mark": Y})[:-byte_count])


def test_file_that_crashes_scipy_is_rejected():
    data = bytearray(write_to_bytes(savemat, {"x": X}))
    data[data.index(np.array(X).tobytes()) - 8] = 200  # an invalid element type
    with pytest.raises(InputError, match="damaged MATLAB"):
        read_data(bytes(data))


def test_load_is_cancellable_and_limits_decompressed_size(monkeypatch):
    data = write_to_bytes(savemat, {"file": np.zeros(100_000)}, do_compression=True)
    assert get_names(read_data(data)) == ["file"]
    with pytest.raises(KeyboardInterrupt):
        read_table(data, "f", report_progress=Mock(side_effect=[None, KeyboardInterrupt]))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacked"):
        read_data(data)
