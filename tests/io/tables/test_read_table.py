import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdviz.core.errors import InputError
from gdviz.io.tables import read_table
from tests.io.tables.helpers import read_data


@given(st.text('0123456789,,;. \t\n\n"-/e#x$(', max_size=80), st.sampled_from([None, True, False]))
def test_arbitrary_text_gives_table_or_one_line_error(text, header):
    try:
        table = read_data(text, header=header)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert {len(column.values) for column in table.columns} == {len(table.line_numbers)}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        (b"x,y\n", "no rows of numbers"),
        (b"1," * 2001 + b"\n", "2,000 columns"),
        (b"1" * 700_000, "characters"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
    ids=range(6),
)
def test_invalid_file_raises_input_error(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data, "test")


def test_progress_callback_cancels_read():
    def raise_after_start(fraction):
        if fraction > 0:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        read_table(b"1,2\n3,4\n", "test", report_progress=raise_after_start)


def test_import_loads_no_heavy_library():
    heavy = {"pandas", "chardet", "scipy"}
    code = f"import sys, gdviz.io.tables; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
