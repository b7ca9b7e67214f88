"""Formatting of numbers and dates."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdviz.core import formatting


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (4.2857e-5, "4.29e-5"),
        (0.169048, "0.169"),
        (71270.49, "71270"),
        (-0.0, "0"),
        (999.96, "1000"),
        (3e12, "3e12"),
    ],
)
def test_number_is_formatted_to_three_significant_digits(value, expected):
    assert formatting.format_ascii_number(value) == expected


@given(st.floats(-1e300, 1e300), st.integers(1, 15), st.booleans())
def test_formatted_number_round_trips_within_precision(value, digits, pad):
    assert float(formatting.format_ascii_number(value, digits, pad=pad)) == pytest.approx(
        value, rel=10.0 ** (1 - digits)
    )


def test_day_number_is_formatted_as_date():
    assert formatting.format_short_date(19_783) == "1 Mar 2024"
    assert (formatting.format_iso_date(-1), formatting.format_iso_date(19_723.5)) == (
        "1969-12-31",
        "2024-01-01 12:00:00",
    )
