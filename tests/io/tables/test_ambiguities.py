from datetime import date

import numpy as np
import pytest

from gdviz.io.tables import read_table
from tests.io.tables.helpers import (
    get_interpretations,
    read_column,
    read_data,
    read_inline,
    to_days,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("63,696169;1\n2;2\n", 63.696169),
        ("1,234;2,345\n3,456;4,567\n", 1.234),
        ("1.234;2,5\n3.456;4,5\n", 1234),
        ("1.234\t2\n3.456\t4\n", 1.234),
        ("1,234\t2.5\n3,456\t4.5\n", 1234),
        ("1,234\t2\n0,456\t4\n", 1.234),
        ("02/01/2024,1\n13/01/2024,2\n", to_days(2024, 1, 2)),
        ("02/01/2024,1\n1/13/2024,2\n", to_days(2024, 2, 1)),
        ("02.01.2024;1\n03.01.2024;2\n", to_days(2024, 1, 2)),
        ("2 Jan 2024,1\n3 Feb 2024,2\n", to_days(2024, 1, 2)),
        ("2024-01-02T13:00+01:00,1\n2024-01-03,2\n", to_days(2024, 1, 2) + 0.5),
    ],
)
def test_other_cells_resolve_ambiguous_notation(text, expected):
    column = read_data(text).columns[0]
    assert column.values[0] == expected
    assert column.ambiguity is None


@pytest.mark.parametrize(
    ("cells", "option", "expected"),
    [
        (("1,234", "5"), "decimal", {"point": 1234, "comma": 1.234}),
        (("1.200", "950"), "decimal", {"point": 1.2, "comma": 1200}),
        (
            ("01/02/2024", "3/4/2024"),
            "dates",
            {"dmy": to_days(2024, 2, 1), "mdy": to_days(2024, 1, 2)},
        ),
    ],
)
def test_ambiguity_lists_interpretations_and_option_resolves_it(cells, option, expected):
    text = "x\ty\n{}\t1\n{}\t2\n".format(*cells)
    ambiguity = read_data(text).columns[0].ambiguity
    assert ambiguity.option == option
    assert "line 2" in ambiguity.question
    assert {item.option_value: item.values[0] for item in ambiguity.interpretations} == expected
    for answer, value in expected.items():
        column = read_data(text, **{option: answer}).columns[0]
        assert column.values[0] == value
        assert column.ambiguity is None


def test_thousands_ambiguity_extends_to_other_columns():
    columns = read_data("1.200;399.900\n950;232.000\n").columns
    assert [bool(column.ambiguity) for column in columns] == [True, True]


THIS_YEAR = date.today().year


def test_number_after_month_name_is_ambiguous_year_or_day():
    column, _ = read_column("Jan-15|Jan-22|Feb-05")
    assert get_interpretations(column) == {
        "ymd": [to_days(2015, 1, 1), to_days(2022, 1, 1), to_days(2005, 2, 1)],
        "mdy": [to_days(2000, 1, 15), to_days(2000, 1, 22), to_days(2000, 2, 5)],
    }
    assert read_column("Jan-20|Jan-21", dates="ymd")[0].values[1] == to_days(2021, 1, 1)


@pytest.mark.parametrize(
    "years", [(1955, 1962, 1971, 1990), (1950, 1980, 2004), (1970, 2010), (2019, THIS_YEAR + 3)]
)
@pytest.mark.parametrize("template", ["1/31/{:02}", "31-Jan-{:02}", "31.01.{:02}"])
def test_century_minimizes_range_of_two_digit_years(years, template):
    column, notes = read_column("|".join(template.format(year % 100) for year in years))
    assert column.values.tolist() == [to_days(year, 1, 31) for year in years]
    assert column.ambiguity is None
    assert f"{years[0]} to {years[-1]}" in notes


def test_century_is_ambiguous_for_years_far_in_future():
    past, future = (
        [to_days(century + 62, 1, 31), to_days(century + 67, 3, 15)] for century in (1900, 2000)
    )
    assert get_interpretations(read_column("1/31/62|3/15/67")[0]) == {
        "past": past,
        "future": future,
    }
    assert read_column("1/31/62|3/15/67", century="future")[0].values.tolist() == future


def test_century_applies_to_both_date_orders():
    assert get_interpretations(read_column("1/2/55|3/4/80")[0]) == {
        "dmy": [to_days(1955, 2, 1), to_days(1980, 4, 3)],
        "mdy": [to_days(1955, 1, 2), to_days(1980, 3, 4)],
    }


def test_fraction_among_percentages_is_ambiguous():
    column, _ = read_column("20%|0.3|0|45 %")
    assert get_interpretations(column) == {"fraction": [20, 30, 0, 45], "number": [20, 0.3, 0, 45]}
    assert "line 3" in column.ambiguity.question
    assert read_column("20%|0.07", percent="fraction")[0].values.tolist() == [20, 7]


@pytest.mark.parametrize("cells", ["20%|30|0", "0.5%|0.3%", "0.2|0.3"])
def test_consistent_percentages_are_not_ambiguous(cells):
    assert read_column(cells)[0].ambiguity is None


RUNNING_TIMES = "14:15|18:45|23:30|4:15|9:00"


def test_wrapping_times_are_ambiguous_clock_or_duration():
    column, notes = read_column(RUNNING_TIMES)
    expected = {"duration": [14.25, 18.75, 23.5, 4.25, 9], "clock": [14.25, 18.75, 23.5, 28.25, 33]}
    assert get_interpretations(column) == expected
    assert "line 5" in column.ambiguity.question
    assert "past 24" not in notes
    for answer, values in expected.items():
        column, _ = read_column(RUNNING_TIMES, times=answer)
        assert column.values.tolist() == values
        assert column.ambiguity is None


@pytest.mark.parametrize(
    ("cells", "options", "last_value"),
    [
        ("2:15 PM|6:45 PM|11:30 PM|4:15 AM|9:00 AM", {}, 33),
        ("08:00|14:00|20:00|02:00", {}, 26),
        ("22:10|23:30|NA|0:15", {}, 24.25),
        ("22:10|23:30|0:15", {"times": "duration"}, 0.25),
        ("22h 10m|23h 30m|0h 15m", {}, 0.25),
    ],
)
def test_wrapping_times_are_resolved_by_notation_or_option(cells, options, last_value):
    column, _ = read_column(cells, **options)
    assert column.values[-1] == last_value
    assert column.ambiguity is None


def format_dates(values):
    return values.astype(int).astype("M8[D]").astype(str).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "x\ty / 1\t987 € / 2\t1.234 € / 3\t1.567 €",
        "x,y / 1,987 € / 2,1.234 € / 3,1.567 €",
        "x;y / 1;987 / 2;1.234 / 3;1.567",
        "x;y / 1;987 / 2;1,234 / 3;1,567",
    ],
)
def test_thousands_beside_hundreds_are_ambiguous(text):
    interpretations = read_inline(text).columns[1].ambiguity.interpretations
    assert sorted(item.values[1] for item in interpretations) == [1.234, 1234]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("cells", ["1.234 2.5 3", "1.234 2 3.125", "100.125 101 102.375"])
def test_plain_decimals_are_not_ambiguous(cells, separator):
    table = read_inline(" / ".join(f"7{separator}{cell}" for cell in cells.split()))
    assert table.columns[1].values.tolist() == list(map(float, cells.split()))
    assert table.columns[1].ambiguity is None
    assert separator == ";" or not table.notes


def test_two_digit_year_position_is_ambiguous():
    text = "day,y / 24-01-30,3 / 24-01-31,5 / 24-02-01,7"
    interpretations = read_inline(text).columns[0].ambiguity.interpretations
    assert {r.option_value: format_dates(r.values)[0] for r in interpretations} == {
        "dmy": "2030-01-24",
        "ymd": "2024-01-30",
    }
    assert np.diff(read_inline(text, dates="ymd").columns[0].values).tolist() == [1, 1]


def test_round_thousands_with_semicolons_are_ambiguous():
    ambiguity = (
        read_table(b"area;price\n80;620.000\n35;85.500\n50;299.000\n", "t").columns[1].ambiguity
    )
    assert [item.values[0] for item in ambiguity.interpretations] == [620, 620_000]


def test_quoted_thousands_beside_hundreds_are_not_ambiguous():
    table = read_inline('x,y / "1,430","2,399" / 880,"1,971" / "1,762","2,731"')
    assert [column.ambiguity for column in table.columns] == [None, None]
    assert [column.values[0] for column in table.columns] == [1430, 2399]
    assert "1,430 was read as thousands" in table.notes[0]


def test_quoted_decimal_commas_are_not_thousands():
    assert read_inline('x,y / "1,430",1 / 2,2 / "1,762",3').columns[0].ambiguity.option == "decimal"
    assert read_inline('x,y / "1,430","1,5" / 880,2 / "1,762",3').columns[0].values[0] == 1.43
