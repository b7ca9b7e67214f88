import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.io.tables import ReadOptions, read_table
from tests.io.tables.builders import write_to_bytes
from tests.io.tables.helpers import assert_columns, get_names, get_values, read_data, read_inline
from tests.io.tables.samples import ARFF, CSV, FILES_WITH_NAMES, FILES_WITHOUT_NAMES, X, Y


@pytest.mark.slow
@pytest.mark.parametrize("format_name", FILES_WITH_NAMES)
def test_format_with_names_gives_same_table(format_name):
    table = read_data(FILES_WITH_NAMES[format_name])
    assert get_names(table)[-2:] == ["hours", "mark"]
    assert get_values(table)[-2:] == [X, Y]
    assert not any(column.ambiguity for column in table.columns)


@pytest.mark.parametrize("format_name", FILES_WITHOUT_NAMES)
def test_format_without_names_gives_same_table(format_name):
    table = read_data(FILES_WITHOUT_NAMES[format_name])
    assert get_names(table) == ["column 1", "column 2"]
    assert get_values(table) == [X, Y]


NONZERO_FLOATS = st.floats(-1e9, 1e9).filter(lambda value: abs(value) > 1e-9)


@given(st.lists(st.tuples(NONZERO_FLOATS, NONZERO_FLOATS, NONZERO_FLOATS), min_size=2, max_size=3))
def test_row_formats_round_trip_floats_exactly(rows):
    for data in json.dumps(rows, indent=1), repr(rows), write_to_bytes(np.save, rows):
        assert get_values(read_data(data, missing=("none",))) == np.transpose(rows).tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "format_name", ["records", "lists", "npz", "mat", "stata 118", "arff", "gzip"]
)
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_shape_limits_apply_to_every_format(format_name, limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="limit"):
        read_data(FILES_WITH_NAMES[format_name])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("x = [1, 2, 3]\ny = [4, 5]", "x has 3 and y has 2"),
        ('[{"x": 1, "y": 2}, {"x": 2, "y": ', "brackets are closed"),
        ("[[1, 2] 3, 4, 5, 6]", "not valid JSON"),
        ('{"x": [1, 2, 3], "y": [4, 5]}', "x has 3 and y has 2"),
        ('[{"x": null}, {"x": null}]', "no rows of numbers"),
        ("[" * 100_000, "nested"),
        (write_to_bytes(np.save, np.ones((2, 2, 2))), "no vector or matrix"),
        (gzip.compress(CSV)[:-12], "damaged"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(CSV)))), "inside several"),
        (write_to_bytes(np.save, np.array(["1", "z"])).replace(b"z\0\0\0", b"zzzz"), "damaged"),
        (write_to_bytes(np.save, np.zeros(2, "M8[D]")).replace(b"[D]'", b"'   "), "no unit"),
        (
            write_to_bytes(np.save, np.array(["1", "2"])).replace(b"<U1", b"<U0"),
            "no vector or matrix",
        ),
    ],
    ids=range(12),
)
def test_malformed_file_raises_input_error(data, message):
    with pytest.raises(InputError, match=message):
        read_data(data)


@pytest.mark.parametrize(
    "text",
    [
        "x = [1, 2]" + "\n" * 100_000 + "y = [3, 4]",
        "\n" * 90_000 + ARFF + "1,3\n2,4\n",
        "$" + " " * 100_000 + "1x,y\n1,3\n2,4\n",
    ],
    ids=["lists", "arff", "money"],
)
def test_long_runs_of_whitespace_are_skipped(text):
    assert get_values(read_data(text)) == [[1, 2], [3, 4]]


def test_encoding_is_detected_from_late_non_ascii_byte():
    table = read_data(("x;y\n" + "1;2\n" * 60_000 + "3;4 €\n").encode("cp1252"))
    assert table.columns[1].values[-1] == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encoding_is_detected(encoding):
    table = read_table("Größe;Preis\n1;5 €\n2;6 €\n".encode(encoding), "test")
    assert_columns(table, Größe=[1, 2], Preis=[5, 6])


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("넓이,월세", "cp949"), ("面積,家賃", "cp932"), ("面积,价格", "gbk"), ("вес,цена", "cp1251")],
)
def test_assumed_encoding_is_reported_in_note(header, encoding):
    content = f"{header}\n1,2\n3,5\n".encode(encoding)
    (note,) = read_table(content, "t").notes
    assert "Windows-1252 was assumed" in note
    assert "--encoding" in note
    table = read_table(content, "t", ReadOptions(encoding=encoding))
    assert get_names(table) == header.split(",")
    assert table.notes == ()


@pytest.mark.parametrize("header", ["x,y", "넓이,월세"])
def test_unicode_text_has_no_encoding_note(header):
    assert read_inline(f"{header} / 1,2 / 3,5").notes == ()
