import bz2
import gzip

import pytest

from gdviz.core import limits
from gdviz.core.errors import InputError
from tests.io.tables.builders import create_zip
from tests.io.tables.helpers import get_names, get_values, read_data
from tests.io.tables.samples import CSV, X, Y


def test_largest_member_is_read_unless_sheet_is_specified():
    data = create_zip(
        {"README.txt": "Made in 2020, 2021\n" * 99, "a.csv": "p,q\n1,2\n", "b.csv": CSV}
    )
    table = read_data(data)
    assert get_values(table) == [X, Y]
    assert table.sheet == "b.csv"
    assert "b.csv" in table.notes[0]
    assert get_names(read_data(data, sheet="a.csv")) == ["p", "q"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lambda d: create_zip({"a.csv": d})]
)
def test_size_limit_applies_to_decompressed_data(compress, monkeypatch):
    data = compress(b"1,2\n" * 2_000_000)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1_000_000)
    with pytest.raises(InputError, match="unpacked, it is larger"):
        read_data(data)
