import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.io.tables.helpers import read_column, read_data, read_inline, to_days


@pytest.mark.parametrize("rows", ["1,2\n２０,－４．５\n3,6", "１,２\n２０,-４.５\n３,６"])
def test_full_width_digits_are_parsed(rows):
    table = read_data(f"ｘ１,y\n{rows}")
    assert [column.name for column in table.columns] == ["ｘ１", "y"]
    assert [column.values.tolist() for column in table.columns] == [[1, 20, 3], [2, -4.5, 6]]


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        ("09:00|9:30|17:45", [9, 9.5, 17.75]),
        ("09:00:36|10:30:00.9", [9.01, 10.50025]),
        ("11:30 AM|12:15 PM|1 pm|12:30 a.m.|11:00:00 PM", [11.5, 12.25, 13, 0.5, 23]),
        ("26:30:00|130:00:00", [26.5, 130]),
        ("3:30.6|4:15.0", [3.51, 4.25]),
        ("0 days 01:30:00|2 days 00:00:00|1 day, 6:00:00", [1.5, 48, 30]),
        ("1h 30m|2h15m|45m 36s|1h 0min 36s", [1.5, 2.25, 0.76, 1.01]),
        ("PT1H30M|PT2H|PT45M", [1.5, 2, 0.75]),
        ("45:00|57:00|1:03:00", [0.75, 0.95, 1.05]),
        ("09:00|09:00:36|09:30", [9, 9.01, 9.5]),
        ("23:00|23:30|00:00|00:30", [23, 23.5, 24, 24.5]),
        ("09:00|10:00|11:00|08:00", [9, 10, 11, 8]),
        ("22:00|23:00|00:00|12:00|23:00", [22, 23, 0, 12, 23]),
    ],
)
def test_times_are_parsed_as_hours_with_note(cells, hours):
    column, notes = read_column(cells)
    assert column.kind == "number"
    assert column.values.tolist() == pytest.approx(hours)
    assert "it are in hours" in notes


@given(st.lists(st.timedeltas(timedelta(0), timedelta(400)), min_size=1, max_size=2))
def test_timedelta_strings_are_parsed_as_hours(durations):
    expected = [duration / timedelta(hours=1) for duration in durations]
    assert read_column("|".join(map(str, durations)))[0].values.tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    "cells",
    [
        *(
            "Nov-22|Jan-23",
            "Nov 22|Jan/23",
            "22-Nov|23-Jan",
            "Nov '22|Jan '23",
            "November 2022|January 2023",
            "11/2022|1/2023",
        ),
        *("2022/11|2023/01", "2022M11|2023M01", "2022 Nov|2023-Jan", "Nov-1-2022|2023-Jan-01"),
    ],
)
def test_month_is_parsed_as_its_first_day(cells):
    column, _ = read_column(cells)
    assert column.kind == "date"
    assert column.ambiguity is None
    assert column.values.tolist() == [to_days(2022, 11, 1), to_days(2023, 1, 1)]


@pytest.mark.parametrize(
    "template", ["{y}Q{q}", "{y}-Q{q}", "{y} q{q}", "Q{q} {y}", "Q{q}-{s}", "Q{q}'{s}", "{q}Q{s}"]
)
def test_quarter_is_parsed_as_its_first_day(template):
    cells = (template.format(y=year, s=year % 100, q=q) for year, q in ((2021, 4), (2022, 2)))
    assert read_column("|".join(cells))[0].values.tolist() == [
        to_days(2021, 10, 1),
        to_days(2022, 4, 1),
    ]


def test_fortran_exponents_are_parsed():
    assert read_column("0.21D+01|-1.5d-2|3D+2|4.0D2")[0].values.tolist() == [2.1, -0.015, 300, 400]


@pytest.mark.parametrize(
    "cell",
    [
        *("20220203T060000", "20220203T0600", "20220203T060000.000Z", "20220203T073000+0130"),
        *("20220203T06:00:00", "20220203 06:00", "2022-02-03T060000"),
    ],
)
def test_compact_iso_timestamps_are_dates(cell):
    column, _ = read_column(cell)
    assert column.kind == "date"
    assert column.values.tolist() == [to_days(2022, 2, 3) + 0.25]


def test_long_labels_in_json_are_not_truncated():
    labels = ["a" * 100 + suffix for suffix in "ABA"]
    column = read_inline(json.dumps({"answer": labels, "y": [1, 2, 4]})).columns[0]
    assert [column.get_cell_text(row) for row in range(3)] == labels
