import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.io.tables.helpers import get_values, read_inline


def read_cells(cells, **options):
    return read_inline(
        "x;y / " + " / ".join(f"{n};{c}" for n, c in enumerate(cells.split())), **options
    )


@pytest.mark.parametrize(
    "cells",
    [
        "315.7 -99.99 317.5 315.9",
        "315,7 -99,99 317,5 315,9",
        "-3.5 -9999 12 7.25 -9999",
        "0 -999.0 52000 130000",
        "0.4 -9.99 0.6 0.3",
        "1.5 -999.9 -9999 2.5 2",
        "30 -999.25 60 45 -999.25",
    ],
)
def test_negative_nines_are_masked_with_note(cells):
    table = read_cells(cells)
    expected = [None if c.startswith("-9") else float(c.replace(",", ".")) for c in cells.split()]
    assert get_values(table)[1] == expected
    assert table.columns[1].ambiguity is None
    assert "read as missing" in table.notes[-1]
    assert table.columns[1].get_cell_text(1).startswith("-9")
    assert None not in get_values(read_cells(cells, missing=("none",)))[1]


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ("12 9999 19 22", "9999"),
        ("1 99 3 5 2", "99"),
        ("1010.5 9999.9 1003.2 998.7", "9999.9"),
        ("61 999 72 998 85 998", "998 999"),
        ("47 98 36 99 55 20 98 99 28 41", "98 99"),
        ("47 98 36 99 75 20 25 28 41 62 70 55 33", "98 99"),
        ("1 97 3 98 2 99 96 4", "96 97 98 99"),
        ("1 77 3 88 2 99 4", "77 88 99"),
        ("1 -8 3 -9 2 4 5", "-9 -8"),
        ("34 -1 41 -1 29 999 38", "-1 999"),
        ("2.5 -200 1.7 -200 3.3", "-200"),
        ("640 -200 1100 -200 1500 900 2040 1300 700 1800 1000", "-200"),
        ("34 -1 41 -1 29 38", "-1"),
        ("3 -9 1 2 5", "-9"),
        ("12 -99 14 17", "-99"),
        ("12 8888 14 8888 17", "8888"),
        ("120 -32768 340 -32768 -5", "-32768"),
        ("1.5 1e+30 2.5 1e+30 2", "1e+30"),
    ],
)
def test_other_codes_are_ambiguous(cells, codes):
    table, values = read_cells(cells), list(map(float, cells.split()))
    masked = [None if cell in codes.split() else float(cell) for cell in cells.split()]
    assert "line 3" in table.columns[1].ambiguity.question
    assert get_values(table.resolve_ambiguity("missing", codes))[1] == masked
    assert get_values(table.resolve_ambiguity("missing", "none"))[1] == values
    for missing, expected in (codes.split(), masked), (["none"], values):
        table = read_cells(cells, missing=tuple(missing))
        assert get_values(table)[1] == expected
        assert table.columns[1].ambiguity is None


@pytest.mark.parametrize(
    "cells",
    [
        *("2 4.1 83.5 10.2", "2 4 1000 10", "5 7 -200 6", "5 7 -47.5 6 -47.5", "3 4 98 5"),
        *("499 799 999 650", "199 249 999 299", "250 320 999 410", "999 1100 1250 999"),
        *("9.99 1.50 2.25", "19.99 24.99 99.99", "62 71 99 68", "0.1 0.2 0.99", "1 9 99 999 9999"),
        *("-1 0 1 -1 1", "-1 1 -1 1", "-1 -1 0 1 2 3", "-99 -80 -62 -40", "-9 -4 0 3"),
        *("55 98 72 99 90 81", "95 96 97 98 99", "-9 -8 -7 -6 -5 -4", "-9 -8 -3 0 4"),
        *("0 0 350 355 360", "1 1 2 2 100 100", "-100 -100 0 100 200", "7500 8200 9999 9000"),
    ],
)
def test_outliers_and_prices_are_not_codes(cells):
    table = read_cells(cells)
    assert get_values(table)[1] == list(map(float, cells.split()))
    assert table.columns[1].ambiguity is None
    assert not [note for note in table.notes if "missing" in note]


def test_single_code_is_detected_when_another_column_repeats_it():
    table = read_inline("a,b / 1300,2.5 / 1210,-200 / -200,-200 / 1420,3.3 / 990,1.1")
    assert get_values(table.resolve_ambiguity("missing", "-200"))[0] == [
        1300,
        1210,
        None,
        1420,
        990,
    ]


def test_missing_option_adds_numbers_and_text_to_detected_codes():
    table = read_cells("0 5 -999 absent absent absent absent absent 7", missing=("0", "absent"))
    assert get_values(table)[1] == [None, 5, None, None, None, None, None, None, 7]


def test_code_is_masked_with_note_when_column_has_another_ambiguity():
    table = read_inline("x\ty / 1\t1,234 / 2\t99999999 / 3\t2,500 / 4\t3,100")
    assert get_values(table.resolve_ambiguity("decimal", "point"))[1] == [1234, None, 2500, 3100]
    assert "--missing 99999999" in table.notes[0]


@given(st.integers(0, 10**6), st.sampled_from([0.1, 1, 30, 1000]), st.integers(0, 2))
def test_gaussian_noise_has_no_codes(seed, scale, digits):
    values = np.random.default_rng(seed).normal(scale, scale, 40).round(digits)
    table = read_cells(" ".join(map(str, values)))
    assert get_values(table)[1] == values.tolist()
    assert table.columns[1].ambiguity is None
