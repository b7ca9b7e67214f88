import pytest

from tests.io.tables.helpers import get_values, read_column, read_inline, to_days


def test_six_digit_numbers_are_dates_only_if_all_are_valid_months():
    assert read_column("202211|202212|202301")[0].values[2] == to_days(2023, 1, 1)
    assert read_column("202211|202212|202213")[0].kind == "number"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("Jan|Feb|March|sept.", [1, 2, 3, 9]),
        ("Nov|Dec|Jan|Feb", [11, 12, 13, 14]),
        ("May|Jan|May|Feb", [5, 1, 5, 2]),
        ("Q1|Q2|Q4", [1, 2, 4]),
        ("True|False|TRUE|false", [1, 0, 1, 0]),
        ("no|Yes|yes", [0, 1, 1]),
        ("Y|N", [1, 0]),
        ("ja|nein", [1, 0]),
    ],
)
def test_booleans_months_and_quarters_become_numbers_and_keep_text(cells, expected):
    column, _ = read_column(cells)
    assert column.kind == "number"
    assert column.values.tolist() == expected
    assert [column.get_cell_text(row) for row in range(len(expected))] == cells.split("|")


def test_boolean_column_keeps_labels_after_edits():
    table = read_inline("ill,y / Yes,1 / NA,2 / No,3 / Yes,4 / No,5")
    assert get_values(table)[0] == [1, None, 0, 1, 0]
    assert [c.binary_labels for c in table.columns] == [("No", "Yes"), None]
    assert table.with_cells(0, {0: 0.0}).drop_rows([1]).columns[0].binary_labels == ("No", "Yes")


@pytest.mark.parametrize(
    "cells",
    [
        *("M|F|F", "F|F", "N|S", "yes|no|maybe", "May|April|Ann", "5m|7m", "2:1|3:0", "3D1|1d6"),
        *("2022Q5|2022Q0", "007|Bond|12:30|Q|1.50"),
    ],
)
def test_text_that_resembles_values_remains_text(cells):
    column, _ = read_column(cells + "|" + cells.split("|")[1])
    assert column.kind == "text"
    if "007" not in cells:
        assert [column.get_cell_text(row) for row in range(cells.count("|") + 1)] == cells.split(
            "|"
        )
    assert (column.codes >= 0).all()


def format_dates(values):
    return values.astype(int).astype("M8[D]").astype(str).tolist()


@pytest.mark.parametrize("first_year", [1998, 2008, 2010, 2011, 2015])
def test_seasons_are_parsed_as_first_years(first_year):
    years = list(range(first_year, first_year + 4))
    table = read_inline(
        "season,y / " + " / ".join(f"{y}-{(y + 1) % 100:02},{y % 7}" for y in years)
    )
    assert table.columns[0].kind == "number"
    assert table.columns[0].values.tolist() == years


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("2008-09 2008-10", "2008-09-01 2008-10-01"),
        ("20240130 20240131 20240201", "2024-01-30 2024-01-31 2024-02-01"),
        ("30-01-24 31-01-24 01-02-24", "2024-01-30 2024-01-31 2024-02-01"),
        ("31/12/20 31/12/21", "2020-12-31 2021-12-31"),
    ],
)
def test_unambiguous_date_formats_give_date_column(cells, expected):
    column = read_inline(" / ".join(f"{cell},1" for cell in cells.split())).columns[0]
    assert column.kind == "date"
    assert column.ambiguity is None
    assert format_dates(column.values) == expected.split()


def test_eight_digit_numbers_with_invalid_day_are_not_dates():
    assert read_inline("20240130,1 / 20240131,2 / 20240132,4").columns[0].kind == "number"
