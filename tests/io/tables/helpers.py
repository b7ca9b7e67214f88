"""Helpers that parse small tables and inspect the result."""

from datetime import date

from numpy.testing import assert_array_equal

from gdviz.io.tables import ReadOptions, read_table

NAN = float("nan")


def encode_inline(text):
    """Encode a table that is written on one line, with " / " between its rows."""
    return text.replace(" / ", "\n").encode()


def read_inline(text, **options):
    return read_table(encode_inline(text), "test.csv", ReadOptions(**options))


def get_names(table):
    return [column.name for column in table.columns]


def get_values(table):
    """Return the values of each column, with None for a missing value."""
    return [[v if v == v else None for v in column.values.tolist()] for column in table.columns]


def to_days(*year_month_day):
    """Return the number of days since 1970-01-01."""
    return (date(*year_month_day) - date(1970, 1, 1)).days


def read_data(data, **options):
    return read_table(data.encode() if isinstance(data, str) else data, "f", ReadOptions(**options))


def assert_columns(table, **columns):
    assert [column.name for column in table.columns] == list(columns)
    for column, values in zip(table.columns, columns.values(), strict=True):
        assert_array_equal(column.values, values)
        assert column.ambiguity is None


def read_column(cells, **options):
    """Parse bar-separated `cells` as a table's first column. Return it and the joined notes."""
    rows = (f"{cell}\t{index}.5" for index, cell in enumerate(cells.split("|")))
    table = read_inline("it\ty / " + " / ".join(rows), **options)
    return table.columns[0], " ".join(table.notes)


def get_interpretations(column):
    """Return the values of `column` under each answer to its ambiguity."""
    return {item.option_value: item.values.tolist() for item in column.ambiguity.interpretations}
