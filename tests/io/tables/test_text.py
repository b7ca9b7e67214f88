import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.io.tables.helpers import NAN, assert_columns, read_data, read_inline


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1.5,1200\n-2,7\n3,8\n",
        "x,y\r1.5,1200\r-2,7\r\n3,8",
        "x;y\n1,5;1 200\n-2;7\n3;8\n",
        "x\ty\n1,5\t1.200,00 €\n−2\t7\n3\t8\n",
        "  x     y\n 1.5  1200\n\n  -2\t7\n   3     8  \n",
        "x y\n1,5 1200\n-2,0 7\n3,0 8\n",
        '"x", "y"\n1.5, "$1,200"\n(2), 7%\n3, 8\n,\n',
        "My data, 2nd try\n\nx,y\n(m),(kg)\n1.5,1.2e3\n2-,7\n# a, b\n3,8\n",
        "x,y\n-,-\n1.5,1200\n-2,7\n3,8\n",
        "# x y\n1.5 1200\n-2 7\n3 8\n",
        "sep=;\nGroup;\nx;y;\n1.5;1200;\n-2;7;\n3;8;\n",
    ],
)
def test_equivalent_notations_give_same_table(text):
    table = read_data(text)
    assert_columns(table, x=[1.5, -2, 3], y=[1200, 7, 8])
    assert table.notes == ()


def test_line_numbers_are_correct_after_comments_and_unpaired_quotes():
    table = read_data('# c\nname,x\n"a\nb",1\n\n"open,2\n5" nail,3\nd,4\n')
    assert table.line_numbers.tolist() == [3, 6, 7, 8]
    assert_columns(table, name=[NAN] * 4, x=[1, 2, 3, 4])
    assert table.columns[0].kind == "text"
    assert table.columns[0].get_cell_text(0) == "a b"


def test_irregular_cells_in_later_blocks_are_parsed():
    rows = [f"{n}.5,{n}e-25" for n in range(120_000)]
    rows[70_000], rows[110_000] = "?,1", "1.5,inf"
    table = read_data("x,y\n" + "\n".join(rows) + "\nTotal,5\n")
    x, y = np.arange(120_000) + 0.5, np.array([float(f"{n}e-25") for n in range(120_000)])
    x[70_000], y[70_000], x[110_000], y[110_000] = NAN, 1, 1.5, NAN
    assert_columns(table, x=x, y=y)
    assert table.line_numbers[-1] == 120_001
    assert table.columns[0].get_cell_text(70_000) == "?"


@pytest.mark.parametrize("change_row", [9_000, 10_500, 12_000])
def test_prefetched_block_is_reparsed_when_decimal_mark_changes(monkeypatch, change_row):
    monkeypatch.setattr("gdviz.io.tables.text.CHUNK_SIZE", 1)
    rows = [f"{n};{n % 7}" if n < change_row else f"{n};{n % 7},25" for n in range(15_000)]
    x = np.arange(15_000)
    assert_columns(read_data("x;y\n" + "\n".join(rows)), x=x, y=x % 7 + (x >= change_row) / 4)


FINITE_FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(FINITE_FLOATS, FINITE_FLOATS), min_size=1), st.sampled_from(",;\t |"))
def test_floats_round_trip_exactly(rows, separator):
    text = "".join(f"{x}{separator}{y}\n" for x, y in [("x", "y"), *rows])
    all_lines = tuple(range(2, len(rows) + 2))  # no row may be read as a total
    table = read_data(text, keep=all_lines, missing=("none",))
    assert_columns(table, x=[x for x, _ in rows], y=[y for _, y in rows])


@pytest.mark.parametrize("prefix", ["a" * 79, "a" * 80, "長" * 40, "word " * 400], ids=len)
@pytest.mark.parametrize("short_row_count", [0, 30_000])
def test_long_labels_are_not_truncated(prefix, short_row_count):
    labels = ["short"] * short_row_count + [f"{prefix}A", f"{prefix}B", f"{prefix}A"]
    column = read_inline("answer,y / " + " / ".join(f"{label},1.5" for label in labels)).columns[0]
    assert [column.get_cell_text(row) for row in range(len(labels))] == labels
