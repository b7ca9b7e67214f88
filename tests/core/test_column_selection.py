"""Default and explicit selection of the x and y columns."""

import numpy as np
import pytest

from gdviz.core.data.column_selection import choose_columns
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.table import Column, Table
from gdviz.core.errors import InputError

SEQUENCE, A, B = [1, 2, 3, 4], [5, 3, 8, 1], [2.5, 7, 1, 4]
CORRELATED_WITH_A = [11, 5, 14, 3]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"week": SEQUENCE, "b": B}, ("week", "b")),
        ({"a": A, "rank": SEQUENCE}, ("a", "rank")),
        ({"price": A, "refractive index": SEQUENCE}, ("price", "refractive index")),
        ({"age": A, "weight": A, "body mass index": B}, ("age", "body mass index")),
        ({"column 1": [3, 7, 8, 12], "a": A, "b": B}, ("a", "b")),
        ({"PassengerId": [892, 893, 894, 895], "a": A, "b": B}, ("a", "b")),
        ({"hours": SEQUENCE, "score": B, "column 5": [np.nan, 3.5, 7, np.nan]}, ("hours", "score")),
        ({"year": [2001, 2002, 2003, 2004], "a": A, "b": [2, 7, 6, 9]}, ("year", "b")),
        ({"y": A, "x": B}, ("x", "y")),
        ({"column 1": SEQUENCE, "a": A, "b": B}, ("a", "b")),
        ({"a": A, "b": B, "n": SEQUENCE}, ("a", "b")),
        ({"Customer ID": [9, 4, 7, 12], "a": A, "b": B}, ("a", "b")),
        ({"a": A, "b": B, "uncertainty": [0.1] * 4}, ("a", "b")),
        ({"price": A, "a": CORRELATED_WITH_A, "b": B}, ("a", "price")),
    ],
)
def test_choose_columns_selects_default_pair(columns, expected):
    table = Table.from_columns(columns)
    data = Dataset(table, choose_columns(table))
    assert tuple(column.name for column in data.columns) == expected


def test_choose_columns_accepts_names_and_positions():
    table = Table.from_columns({"Size": A, "3": B, "price": SEQUENCE})
    selection = choose_columns(table, ["size", "3"], "price")
    assert (selection.x, selection.y) == ((0, 1), 2)
    assert choose_columns(table, y="1").y == 0


@pytest.mark.parametrize(
    ("x", "y", "expected_message"),
    [
        (["c"], None, "no column 'c'.*'a' and 'b'"),
        (["0"], None, "no column"),
        (["a"], "a", "x and y must be different columns"),
        (["a", "b"], None, "another for y"),
    ],
)
def test_choose_columns_rejects_invalid_selection(x, y, expected_message):
    with pytest.raises(InputError, match=expected_message):
        choose_columns(Table.from_columns({"a": A, "b": B}), x, y)


def test_dataset_notes_report_skipped_row_count_and_first_line():
    power = Column(
        "power", np.array([1, np.nan, 3, np.nan]), categories=("?",), codes=np.array([-1, 0, -1, 0])
    )
    table = Table((power, Column("y", np.array(B))), line_numbers=np.array([33, 34, 35, 36]))
    assert Dataset(table).notes == ["2 rows skipped, first at line 34: power is '?'"]
    assert Dataset(table.drop_rows([1])).notes == ["1 row skipped, at line 36: power is '?'"]
    assert Dataset(table.with_cells(1, {0: 2.0})).y.tolist() == B[:3]
    assert np.isnan(table.columns[0].values[1]), "edits must not mutate the original table"


def make_table(**column_kinds):
    """Return a 40-row table with one column for each `name=kind` argument, in order."""
    rng = np.random.default_rng(0)
    feature = rng.uniform(10, 50, 40).round(1)
    target = (3 * feature + rng.normal(0, 12, 40)).round(2)
    order = np.argsort(target)  # makes any row counter correlate with the target
    feature, target = feature[order], target[order]
    generators = {
        "feature": lambda: feature,
        "target": lambda: target,
        "noise": lambda: rng.normal(5, 1, 40),
        "count": lambda: np.arange(1.0, 41),
        "count with gaps": lambda: np.cumsum(rng.integers(1, 4, 40)) * 1.0,
        "uncertainty": lambda: 0.1 * target + rng.normal(0, 0.4, 40),
        "converted": lambda: 1.8 * target + 32,
        "rounded": lambda: (target / 2.54).round(),
        "smoothed": lambda: target + rng.normal(0, 0.3, 40),
        "binary": lambda: (target > 90) * 1.0,
        "timestamps": lambda: 19_000 + np.cumsum(rng.integers(1, 900, 40)) / 86400,
        "days": lambda: 19_000 + np.arange(40.0),
    }
    date_kinds = ("timestamps", "days")
    return Table(
        tuple(
            Column(name, generators[kind](), "date" if kind in date_kinds else "number")
            for name, kind in column_kinds.items()
        )
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"a": "noise", "bill": "feature", "tip": "target", "size": "noise"},
        {"Sell Price($)": "target", "b": "noise", "c": "feature"},
        {"a": "feature", "exam_score": "target", "b": "noise"},
        {"price": "noise", "a": "feature", "Target": "target", "b": "noise"},
        {"a": "feature", "b": "target", "year": "noise", "Latitude": "noise"},
        {"a": "feature", "b": "target", "sex": "binary"},
        *(
            {"t": "feature", "v": "target", n: "uncertainty"}
            for n in ("v_err", "Unc.", "σ", "SD (m)", "dy", "± m")
        ),
        {"price error": "uncertainty", "a": "feature", "price": "target"},
        *(
            {n: "count with gaps", "a": "feature", "b": "target"}
            for n in ("Order", "Sample", "Car No.", "userId")
        ),
        *(
            {n: "count", "a": "feature", "b": "target"}
            for n in ("#", "Unnamed: 0", "X", "column 1")
        ),
        {"a": "feature", "celsius": "converted", "b": "target"},
        {"a": "feature", "height in": "rounded", "height cm": "target"},
        {"a": "feature", "filled": "smoothed", "b": "target"},
        {"Timestamp": "days", "a": "feature", "b": "target"},
        {"Tidstämpel": "timestamps", "a": "feature", "b": "target"},
    ],
    ids=",".join,
)
def test_default_selection_ignores_distractor_columns(columns):
    selection, kinds = choose_columns(make_table(**columns)), list(columns.values())
    assert (kinds[selection.x[0]], kinds[selection.y]) == ("feature", "target")


@pytest.mark.parametrize(
    "columns",
    [
        {"day": "days", "level": "target", "wind": "noise", "level_unc": "uncertainty"},
        {"hours": "count", "sleep": "noise", "level": "target"},
        {"a": "converted", "id": "count", "level": "target"},
        {"Timestamp": "timestamps", "level": "target"},
    ],
    ids=",".join,
)
def test_date_counter_or_duplicate_is_x_without_better_candidate(columns):
    assert choose_columns(make_table(**columns), y="level").x == (0,)


def test_default_y_is_not_unit_conversion_of_x():
    table = make_table(celsius="target", rain="feature", fahrenheit="converted")
    assert choose_columns(table, ["celsius"]).y == 1
