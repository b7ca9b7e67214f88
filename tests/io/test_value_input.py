"""User-entered values are parsed in the notation of their column."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdviz
from gdviz.core.data.table import Column
from gdviz.core.errors import InputError
from gdviz.io.opening import OpenOptions, load_scene
from gdviz.io.scene_format import save_scene
from gdviz.io.tables import ReadOptions
from gdviz.io.value_input import format_value, parse_value
from tests.io.tables.helpers import to_days

FINITE = st.floats(allow_nan=False, allow_infinity=False)
PAST_DATES = "1/31/55|2/28/60|3/30/70|4/25/90"


def open_scene(cells, **options):
    """Open a table whose x column holds `cells`, which are separated by bars."""
    rows = "".join(f"{cell}\t{index}\n" for index, cell in enumerate(cells.split("|")))
    open_options = OpenOptions(("x",), "y", read_options=ReadOptions(**options))
    return load_scene(f"x\ty\n{rows}".encode(), "test.tsv", open_options)


def read_column(cells, **options):
    return open_scene(cells, **options).data.x_columns[0]


def reopen_scene(scene, directory, open_options):
    save_scene(scene, path := directory / "saved.gdviz")
    return load_scene(path.read_bytes(), path.name, open_options)


CASES = [
    (PAST_DATES, {}, "1/31/55", to_days(1955, 1, 31)),
    (PAST_DATES, {}, "1/2/50", to_days(1950, 1, 2)),
    (PAST_DATES, {}, "1/2/24", to_days(2024, 1, 2)),
    (PAST_DATES, {}, "Jan-15", to_days(2015, 1, 1)),
    (PAST_DATES, {}, "2055-01-02", to_days(2055, 1, 2)),
    ("31/1/62|15/3/67", {"century": "future"}, "1/2/60", to_days(2060, 2, 1)),
    ("31/1/62|15/3/67", {"century": "past"}, "1/2/60", to_days(1960, 2, 1)),
    ("31/1/10|15/3/24", {}, "1/2/40", to_days(2040, 2, 1)),
    ("1/31/1901|3/15/1920", {}, "1/2/15", to_days(1915, 1, 2)),
    ("01/02/2024|03/04/2024", {"dates": "mdy"}, "05/06/2024", to_days(2024, 5, 6)),
    ("30.01.2024|03.04.2024", {}, "05/06/2024", to_days(2024, 6, 5)),
    ("24-01-30|24-01-31|24-02-01", {"dates": "ymd"}, "24-03-05", to_days(2024, 3, 5)),
    ("Jan-15|Jan-22|Feb-05", {"dates": "mdy"}, "Feb-12", to_days(2000, 2, 12)),
    ("Jan-15|Jan-22|Feb-05", {"dates": "ymd"}, "Feb-12", to_days(2012, 2, 1)),
    ("20240130|20240131|20240201", {}, "20240305", to_days(2024, 3, 5)),
    ("202401|202402|202403", {}, "202406", to_days(2024, 6, 1)),
    ("1,5|2,25", {}, "1,125", 1.125),
    ("1,5|2,25", {}, "1.125", 1.125),
    ("1.200,5|950", {}, "1.500", 1500),
    ("1.200,5|950", {}, "1.5", 1.5),
    ("1,200.5|950", {}, "1,500", 1500),
    ("1,200|950", {"decimal": "point"}, "1,500", 1500),
    ("1,200|950", {"decimal": "comma"}, "1,500", 1.5),
    ("20%|0.3", {"percent": "fraction"}, "0.45", 45),
    ("20%|0.3", {"percent": "fraction"}, "0.45%", 0.45),
    ("20%|0.3", {"percent": "number"}, "0.45", 0.45),
    ("20%|30%", {}, "45%", 45),
    ("09:00|10:30", {}, "0:15", 0.25),
    ("09:00|10:30", {}, "1:15 PM", 13.25),
    ("23:00|23:30|00:00|00:30", {}, "0:15", 24.25),
    ("23:00|23:30|00:00|00:30", {}, "22:15", 22.25),
    ("23:00|23:30|00:00|00:30", {}, "0.25", 0.25),
    ("14:10|18:40|23:20|4:10|9:02", {"times": "clock"}, "6:30", 30.5),
    ("14:10|18:40|23:20|4:10|9:02", {"times": "duration"}, "6:30", 6.5),
    ("45:00|57:00|1:03:00", {}, "30:00", 0.5),
    ("45:00|57:00|1:03:00", {}, "1h 30m", 1.5),
    ("Jan|Feb|Mar", {}, "december", 12),
    ("Nov|Dec|Jan|Feb", {}, "Mar", 15),
    ("Nov|Dec|Jan|Feb", {}, "Oct", 10),
    ("Q3|Q4|Q1", {}, "Q2", 2),
    ("Q3|Q4|Q1", {}, "q1", 5),
    ("2011-12|2012-13|2013-14", {}, "2015-16", 2015),
]


@pytest.mark.parametrize(("cells", "options", "text", "expected"), CASES)
def test_parse_value_follows_column_notation(cells, options, text, expected, tmp_path):
    scene = open_scene(cells, **options)
    assert parse_value(scene.data.x_columns[0], text) == expected
    assert reopen_scene(scene, tmp_path, OpenOptions(predict=text)).view.predict == (expected,)


@pytest.mark.parametrize(("cells", "options"), [case[:2] for case in CASES])
def test_parse_value_of_each_cell_equals_its_value_in_the_file(cells, options):
    column = read_column(cells, **options)
    assert [parse_value(column, cell) for cell in cells.split("|")] == column.values.tolist()


def test_answer_to_saved_ambiguity_applies_to_prediction_input(tmp_path):
    scene = open_scene("01/02/2024|03/04/2024")
    open_options = OpenOptions(read_options=ReadOptions(dates="mdy"), predict="05/06/2024")
    assert reopen_scene(scene, tmp_path, open_options).view.predict == (to_days(2024, 5, 6),)


@pytest.mark.parametrize(
    ("cells", "text", "message"),
    [
        ("2024-01-30|2024-03-04", "01/02/2024", "2024-02-01 or 2024-01-02"),
        ("01/02/2024|03/04/2024", "01/02/2024", "2024-02-01 or 2024-01-02"),
        ("1/31/1901|3/15/2020", "1/31/15", "1915-01-31 or 2015-01-31"),
        ("400|950", "1,200", "1200 or 1.200"),
        ("1.5|2.5", "1,200", "1200 or 1.200"),
        ("0.12|0.4", "30%", "30 or 0.3"),
        ("14:10|18:40", "1:03:00", r"1.05 \(hours\) or 63 \(minutes\)"),
        ("1|2", "9:30", "not a number"),
        ("1|NA|2", "March", "not a number"),
        ("Jan|Feb", "Q1", "not a number"),
        (PAST_DATES, "2/30/55", "not a date"),
    ],
)
def test_parse_value_rejects_ambiguous_or_mismatched_text(cells, text, message):
    with pytest.raises(InputError, match=message):
        parse_value(read_column(cells), text)


@given(
    FINITE | st.integers(-20_000, 20_000).map(lambda number: number / 1000),
    st.sampled_from([{}, {"decimal": "comma"}, {"decimal": "point"}, {"percent": "fraction"}]),
)
def test_format_value_round_trips(value, notation):
    value = float(f"{value / 2:.15g}")
    column = Column("x", np.array([1.0, 5000.0]), notation=notation)
    assert parse_value(column, format_value(column, value)) == value


@given(FINITE, st.dates())
def test_parse_value_without_notation(number, day):
    numbers, dates = Column("x", np.array([])), Column("x", np.array([]), "date")
    assert parse_value(numbers, repr(number)) == number
    with_comma = repr(number).replace(".", ",")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", with_comma):
        with pytest.raises(InputError, match="two different numbers"):
            parse_value(numbers, with_comma)
    else:
        assert parse_value(numbers, with_comma) == number
    assert parse_value(dates, day.isoformat()) == to_days(day.year, day.month, day.day)


@pytest.mark.parametrize("kind", ["number", "date"])
@pytest.mark.parametrize(
    "text", ["", "inf", "1,2,3", "2.51,234", "--1", "2023-02-29", "01/02/2024"]
)
def test_parse_value_rejects_invalid_text(text, kind):
    with pytest.raises(InputError):
        parse_value(Column("x", np.array([]), kind), text)


def test_fit_predict_reads_dates_as_their_column():
    result = gdviz.fit(PAST_DATES.split("|"), [1, 2, 3, 5])
    expected = result.theta @ [[1, 1], [to_days(1955, 1, 2), to_days(1980, 3, 4)]]
    assert result.predict(["1/2/55", "1980-03-04"]) == pytest.approx(expected)
    assert result.predict("1/2/55") == pytest.approx(expected[0])
