"""Input validation. It imports only the standard library, so that `textbook` can use it."""

import math
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

from gdviz.core.errors import InputError

_NON_NUMERIC_KINDS = {"M": "a date", "m": "a duration", "c": "a complex number"}  # dtype.kind


def validate_number(value: Any, name: str) -> float:
    """Return `value` as a finite float, or raise an InputError that mentions `name`."""
    kind = getattr(getattr(value, "dtype", None), "kind", "")
    if kind in _NON_NUMERIC_KINDS:  # float() would convert a datetime64 to nanoseconds
        raise InputError(f"{name} must be a number, got {_NON_NUMERIC_KINDS[kind]}.")
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{name} must be a number, got {value!r:.40}.") from None
    if not math.isfinite(number):
        raise InputError(f"{name} must be finite, got {'NaN' if math.isnan(number) else number}.")
    return number


def validate_rate(value: Any, name: str = "rate") -> float:
    """Return `value` as a non-negative float, or raise an InputError that mentions `name`."""
    rate = validate_number(value, name)
    if rate < 0:
        raise InputError(f"{name} must be at least 0, got {rate:g}.")
    return rate


def validate_integer(value: Any, name: str, minimum: float = 0, maximum: float = math.inf) -> int:
    """Return `value` as an int within the inclusive bounds, or raise InputError. 1e3 is valid."""
    if not isinstance(value, Real):
        actual = f"{value!r:.40}"
    elif (number := validate_number(value, name)).is_integer() and minimum <= number <= maximum:
        return int(number)
    else:
        actual = f"{number:,.15g}"
    bounds = (
        f"from {minimum:,} to {maximum:,}" if maximum < math.inf else f"of at least {minimum:,}"
    )
    raise InputError(f"{name} must be an integer {bounds}, got {actual}.")


def validate_choice(value: object, choices: Collection[str], name: str) -> None:
    """Raise an InputError that mentions `name` unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of ({', '.join(choices)}), got {value!r:.40}.")


def validate_row_counts(x_row_count: int, y_row_count: int) -> None:
    """Raise InputError unless X and y have the same number of rows."""
    if x_row_count != y_row_count:
        raise InputError(f"X and y must have the same length, got {x_row_count} and {y_row_count}.")


def validate_matching_indexes(x: Any, y: Any, names: str = "x and y") -> None:
    """Raise InputError if `x` and `y` are pandas objects with different indexes.

    Rows are paired by position, so different indexes would mismatch them.
    """
    x_index, y_index = getattr(x, "index", None), getattr(y, "index", None)
    if hasattr(x_index, "equals") and hasattr(y_index, "equals") and not x.index.equals(y.index):
        raise InputError(
            f"{names} have different indexes, but rows are paired by position. Select both "
            "from one DataFrame, after any dropna() or sort_values()."
        )


def convert_to_finite_floats(values: Iterable[Any], name: str) -> list[float]:
    """Return `values` as finite floats. A column vector such as [[1], [2]] is flattened."""
    cells = (
        value[0] if hasattr(value, "__len__") and len(value) == 1 else value for value in values
    )
    return [validate_number(cell, f"{name}[{index}]") for index, cell in enumerate(cells)]
