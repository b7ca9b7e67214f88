"""Parsing and formatting of user-entered x values, in the notation of their columns."""

import math
import re
import time
from collections.abc import Sequence

import numpy as np

from gdviz.core import formatting
from gdviz.core.data import classes
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.table import Column
from gdviz.core.errors import InputError
from gdviz.core.types import Array
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables import dates
from gdviz.io.tables.cells import parse_cells

_CENTURY_DAYS = 36_525


def parse_point(data: Dataset, text: str) -> tuple[float, ...]:
    """Parse one value per x column, separated by semicolons, else commas, else spaces."""
    columns, parts = data.x_columns, [text.strip()]
    if len(columns) > 1:
        splits = (re.split(separator, parts[0]) for separator in (r"\s*;\s*", r",\s+", ",", r"\s+"))
        parts = next((split for split in splits if len(split) == len(columns)), [])
    if not parts:
        names = formatting.format_list([column.name for column in columns])
        raise InputError(
            f"A prediction needs {len(columns)} values, for {names}, not {text!r:.60}."
        )
    return tuple(map(parse_value, columns, parts, strict=True))


def format_point(data: Dataset, point: Sequence[float]) -> str:
    """Format `point` so that `parse_point` returns it. An empty point gives an empty string."""
    return "; ".join(map(format_value, data.x_columns, point, strict=False))


def format_value(column: Column, value: float) -> str:
    """Format `value` so that `parse_value` returns it."""
    if column.kind == "text":
        return column.categories[int(value)] if 0 <= value < len(column.categories) else "?"
    if column.kind == "date":
        return formatting.format_iso_date(value)
    text = formatting.format_ascii_number(value, 15)
    if _is_fraction(column, value):
        return f"{text}%"
    if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) and _has_thousands_point(column, value):
        return f"{text}0"
    return text


def parse_value(column: Column, text: str) -> float:
    """Parse `text` in the notation of `column`. A category must already exist in it."""
    if column.kind == "text" or text.casefold() in map(str.casefold, column.binary_labels or ()):
        return classes.encode_class_label(column, classes.resolve_class_label(column, text))
    value = (_parse_date if column.kind == "date" else _parse_number)(column, text.strip())
    if not math.isfinite(value):
        expected = "a date such as 2024-01-31" if column.kind == "date" else "a number"
        raise InputError(f"{text[:40]!r} is not {expected}.")
    return value


def _parse_cell(text: str) -> tuple[float, int]:
    """Return the value of `text` in the reader's default notation, and its cell flags."""
    values, flags, _ = parse_cells(np.array([text], object))
    return float(values[0]), int(flags[0])


def _parse_date(column: Column, text: str) -> float:
    """Return days since 1970-01-01, or NaN if `text` is not a date."""
    if compact := re.fullmatch(r"((?:19|20)\d\d)(\d\d)(\d\d)?", text):
        text = "-".join(filter(None, compact.groups()))
    value, flags = _parse_cell(text)
    if not flags & f.DATE:
        return math.nan
    days, order = np.array([value]), column.notation.get("dates")
    if flags & f.YEAR_OR_DAY and order == "mdy" and _is_within_year(column, 2000):
        return float(dates.year_to_day(days)[0])
    if flags & f.ANY_ORDER and order == "ymd":
        days = np.array([math.nan]) if flags & f.MONTH_FIRST else dates.swap_day_year(days)
    elif flags & f.DAY_OR_MONTH and order == "mdy":
        days = dates.swap_day_month(days)
    elif flags & f.DAY_OR_MONTH and order != "dmy":
        raise _create_ambiguity_error(
            text, "dates", *map(formatting.format_iso_date, (value, *dates.swap_day_month(days)))
        )
    return _choose_century(column, text, days) if flags & f.SHORT_YEAR else float(days[0])


def _choose_century(column: Column, text: str, days: Array) -> float:
    """Subtract a century if that is nearer to `column`, as the reader does for future dates."""
    later = float(days[0])
    earlier = float(dates.subtract_century(days)[0])
    today = time.time() / 86400
    low, high = column.bounds
    if low <= earlier and later <= high:
        raise _create_ambiguity_error(
            text, "dates", formatting.format_iso_date(earlier), formatting.format_iso_date(later)
        )
    may_be_earlier = later > today + 1 or low < today - _CENTURY_DAYS
    return _choose_nearest(column, later, earlier) if may_be_earlier else later


def _parse_number(column: Column, text: str) -> float:
    """Return the number, time, month, quarter or season in `text`, or NaN."""
    value, flags = _parse_cell(text)
    if flags & f.TIME:
        return _convert_time(column, text, value, flags)
    if not flags & f.NUMBER:
        return _parse_period(column, text)
    if flags & f.COMMA_OR_GROUP and column.notation.get("decimal") != "comma":
        thousands = round(1000 * value)
        if column.notation.get("decimal") != "point" or not _is_plausible(column, thousands):
            raise _create_ambiguity_error(text, "numbers", f"{thousands}", f"{value:.3f}")
        return float(thousands)
    if flags & f.POINT_OR_GROUP and _has_thousands_point(column, value):
        return float(round(1000 * value))
    if not flags & f.PERCENT:
        return round(100 * value, 12) if _is_fraction(column, value) else value
    if max(map(abs, column.bounds)) <= 1 < abs(value) and "percent" not in column.notation:
        raise _create_ambiguity_error(text, "numbers", f"{value:g}", f"{value / 100:g}")
    return value


def _convert_time(column: Column, text: str, value: float, flags: int) -> float:
    """Convert a time to the unit of `column`, or to NaN if that holds no times."""
    two_fields, wraps = column.notation.get("two_fields"), column.notation.get("times") == "clock"
    if two_fields is None:
        return math.nan
    if flags & f.TWO_FIELDS and two_fields == "m:ss":
        value /= 60
    elif two_fields == "either" and not (wraps or flags & (f.TWO_FIELDS | f.CLOCK)):
        raise _create_ambiguity_error(
            text, "times", f"{value:g} (hours)", f"{60 * value:g} (minutes)"
        )
    return _choose_nearest(column, value, value + 24) if wraps and value < 24 else value


def _parse_period(column: Column, text: str) -> float:
    """Return the number of a month or quarter, or the first year of a season, or NaN."""
    if season := f.SEASON.fullmatch(text):
        year = int(season[1])
        is_season = int(season[2]) == (year + 1) % 100 and column.bounds[0] >= 1000
        return float(year) if is_season else math.nan
    if column.codes is None:
        return math.nan
    rows = np.flatnonzero(np.isfinite(column.values) & (column.codes >= 0))
    number, period = _parse_period_name(text)
    if (
        not number
        or not len(rows)
        or _parse_period_name(column.get_cell_text(int(rows[0])))[1] != period
    ):
        return math.nan
    wraps = column.bounds[1] > period
    return _choose_nearest(column, number, number + period) if wraps else float(number)


def _parse_period_name(name: str) -> tuple[int, int]:
    """Return (3, 12) for March, (3, 4) for Q3 and (0, 0) for any other word."""
    if quarter := re.fullmatch(r"[Qq]([1-4])", name):
        return int(quarter[1]), 4
    month = f.parse_month(name.rstrip(".")) if len(name.rstrip(".")) > 2 else 0
    return month, 12 if month else 0


def _choose_nearest(column: Column, default: float, alternative: float) -> float:
    """Return the value that is nearer to the range of `column`."""
    middle = sum(column.bounds) / 2
    return float(alternative if abs(alternative - middle) < abs(default - middle) else default)


def _is_within_year(column: Column, year: int) -> bool:
    return bool((dates.split_date(np.array(column.bounds))[0] == year).all())


def _is_plausible(column: Column, value: float) -> bool:
    """Return whether `value` is at most ten times the largest magnitude in `column`."""
    return abs(value) <= 10 * max(map(abs, column.bounds))


def _has_thousands_point(column: Column, value: float) -> bool:
    """Return whether 1.234 means 1234. Among small values it is a decimal, as gdviz displays it."""
    return column.notation.get("decimal") == "comma" and _is_plausible(column, 1000 * value)


def _is_fraction(column: Column, value: float) -> bool:
    """Return whether a bare 0.3 means 30% in `column`."""
    return column.notation.get("percent") == "fraction" and 0 < abs(value) < 2


def _create_ambiguity_error(text: str, kind: str, first: str, second: str) -> InputError:
    """Return an error that asks the user to type `first` or `second` in place of `text`."""
    return InputError(f"{text[:40]!r} could be two different {kind}: type {first} or {second}.")
