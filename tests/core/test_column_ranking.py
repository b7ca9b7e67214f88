"""Ranking of default columns by their values, names and positions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdviz.core.data.column_selection import MAX_SUGGESTIONS, choose_columns, suggest_columns
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.table import Table
from gdviz.core.errors import InputError
from gdviz.io.opening import OpenOptions, TableSource

ROW_COUNT = 200


def read_columns(columns, name="data.csv"):
    rows = zip(*columns.values(), strict=True)
    text = "\n".join(",".join(map(str, row)) for row in [columns, *rows])
    return TableSource(text.encode(), name, OpenOptions()).read_table()


def get_names(table, selection):
    return table.columns[selection.y].name, [table.columns[x].name for x in selection.x]


def choose_names(columns, name="data.csv", **options):
    table = read_columns(columns, name)
    return get_names(table, choose_columns(table, **options))


def draw_normal(column_count, seed=0):
    return np.random.default_rng(seed).normal(size=(column_count, ROW_COUNT)).round(3)


def test_first_column_is_y_when_the_others_explain_it():
    a, b, c, noise, unrelated = draw_normal(5)
    columns = {"p": 2 * a + b + c + noise, "q": a, "r": b, "s": c, "t": unrelated}

    assert choose_names(columns) == ("p", ["q"])


def test_last_column_is_y_when_the_others_explain_it():
    a, b, c, noise, unrelated = draw_normal(5)
    columns = {"p": unrelated, "q": a, "r": b, "s": c, "t": a + 2 * b + c + noise}

    assert choose_names(columns) == ("t", ["r"])


def test_column_in_file_name_is_y():
    a, b, c = draw_normal(3)
    columns = {"altitude": a, "humidity": a + b, "wind": c}

    assert choose_names(columns, "humidity_2020.csv")[0] == "humidity"


@pytest.mark.parametrize("labels", [(0, 1), (2, 4), (-1, 1), ("No", "Yes"), ("cat", "dog")])
@pytest.mark.parametrize("is_first", [False, True])
def test_two_valued_outer_column_is_class_target(labels, is_first):
    a, b, noise = draw_normal(3)
    target, features = {"kind": np.where(a + b + noise > 0, *labels[::-1])}, {"p": a, "q": b}
    table = read_columns(target | features if is_first else features | target)
    selection = choose_columns(table)

    assert get_names(table, selection) == ("kind", ["p", "q"])
    assert selection.positive == str(labels[1])
    assert Dataset(table, selection).y.tolist() == (a + b + noise > 0).tolist()


def test_named_y_of_two_numbers_is_classes_only_under_log_loss():
    a, b = draw_normal(2)
    table = read_columns({"p": a, "kind": np.where(a + b > 0, 4, 2)})

    assert choose_columns(table, y="kind").positive is None
    assert choose_columns(table, y="kind", classify=True).positive == "4"


def test_two_numbers_in_few_rows_are_not_classes():
    assert (
        choose_columns(Table.from_columns({"p": [1, 2, 3, 4], "q": [5, 5, 7, 7]})).positive is None
    )


def test_named_target_outranks_unexplained_binary_last_column():
    a, b, c = draw_normal(3)
    columns = {"seasons": a, "salary": 3 * a + b, "conference": np.where(c > 0, "East", "West")}

    assert choose_names(columns) == ("salary", ["seasons"])


def test_price_outranks_later_grade():
    a, b, c = draw_normal(3)
    columns = {"price": 3 * a + b, "area": a, "grade": (7 + c).round()}

    assert choose_names(columns) == ("price", ["area"])


def test_alphanumeric_identifier_is_not_x():
    a, b, c = draw_normal(3)
    tickets = [f"PC{n}" if n % 4 == 0 else n for n in (5e4 + 1e4 * a).astype(int)]
    columns = {"ticket": tickets, "nights": b, "paid": 3 * a + b + c}

    assert choose_names(columns) == ("paid", ["nights"])


def test_complete_feature_outranks_feature_with_missing_values():
    a, b, c = draw_normal(3)
    sparse = np.where(np.arange(ROW_COUNT) % 5 < 3, np.nan, a)
    columns = {"sparse": sparse, "complete": a + 0.7 * b, "target": a + 0.3 * c}

    assert choose_names(columns) == ("target", ["complete"])


def test_repeated_measurement_of_y_is_not_x():
    time, (first, second) = np.arange(ROW_COUNT) / 10, draw_normal(2)
    columns = {
        "Time (s) Run #1": time,
        "Height (m) Run #1": 5 * np.sin(time) + time + first,
        "Time (s) Run #2": time,
        "Height (m) Run #2": 5 * np.sin(time) + time + second,
    }
    y, (x,) = choose_names(columns)

    assert (y[:6], x[:4]) == ("Height", "Time")


def test_logarithm_of_y_is_not_x():
    a, b, c = draw_normal(3)
    columns = {"wage": np.exp(a + b), "educ": a, "exper": c, "lwage": a + b}

    assert choose_names(columns) == ("wage", ["educ"])


def test_column_that_defines_the_classes_is_not_x():
    a, b, c, d, noise = draw_normal(5)
    weight = a + b + noise
    columns = {"p": a, "q": b, "r": c, "s": d, "weight": weight, "class": 1 * (weight > 0)}

    assert choose_names(columns) == ("class", ["p", "q"])


def test_second_feature_is_not_redundant_with_first():
    a, b, c, noise = draw_normal(4)
    columns = {"p": a, "q": a + 0.3 * c, "r": b, "class": 1 * (2 * a + b + 0.3 * noise > 0)}

    assert choose_names(columns) == ("class", ["p", "r"])


def test_suggestions_include_the_other_plausible_target():
    a, b, c = draw_normal(3)
    table = read_columns({"p": a + b, "q": a, "r": a + c})
    names = [get_names(table, selection) for selection in suggest_columns(table)]

    assert names[:2] == [("r", ["q"]), ("p", ["q"])]


def test_suggestions_keep_a_named_y():
    a, b, c = draw_normal(3)
    table = read_columns({"p": a + b, "q": a, "r": 1.3 * b, "s": c})
    names = [get_names(table, selection) for selection in suggest_columns(table, y="p")]

    assert sorted(names) == [("p", ["q"]), ("p", ["r"])]


def test_two_columns_have_one_suggestion():
    a, b = draw_normal(2)

    assert len(suggest_columns(read_columns({"p": a, "q": a + b}))) == 1


CELLS = st.sampled_from(
    [0, 1, 1, 2, 2.5, -3, 1e300, 1e-300, "", "NA", "a", "b", "X9", "2020-01-01"]
)


@pytest.mark.slow
@given(
    st.integers(1, 12).flatmap(
        lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n), min_size=2, max_size=7)
    )
)
def test_any_table_gives_distinct_valid_suggestions_or_an_error(cells):
    try:
        table = read_columns(
            dict(zip(["x", "y", "id", "class", "p1", "p2", "q"], cells, strict=False))
        )
        suggestions = suggest_columns(table)
    except InputError as error:
        assert "\n" not in str(error)
        return

    assert 1 <= len(set(suggestions)) == len(suggestions) <= MAX_SUGGESTIONS
    assert suggestions[0] == choose_columns(table)
    for selection in suggestions:
        assert selection.x
        assert selection.y not in selection.x


@given(st.integers(0, 10**6), st.integers(-9, 9))
def test_default_columns_do_not_depend_on_units(seed, exponent):
    a, b, c, d = draw_normal(4, seed)
    columns = {"p": a + b, "q": a, "r": c + a, "s": d + b}
    rescaled = columns | {"p": columns["p"] * 2.0 ** (3 * exponent), "s": columns["s"] / 4}

    assert choose_columns(Table.from_columns(rescaled)) == choose_columns(
        Table.from_columns(columns)
    )
