"""Calendar arithmetic on days since 1970-01-01. An invalid date is NaN."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdviz.core.types import Array, Indices, Mask


def to_days(year: Indices, month: Indices, day: Indices | int) -> Array:
    """Return each date as days since 1970-01-01, or NaN if it is invalid."""
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    dates = months.astype("M8[D]") + np.asarray(day - 1, "m8[D]")
    is_valid = (year >= 1) & (month >= 1) & (month <= 12) & (dates.astype("M8[M]") == months)
    return np.asarray(np.where(is_valid, dates.astype(np.int64), np.nan))


def split_date(days: Array) -> tuple[Indices, Indices, Indices]:
    """Return the year, month and day of each of `days`."""
    dates = np.floor(np.nan_to_num(days)).astype(np.int64).astype("M8[D]")
    months = dates.astype("M8[M]")
    years, month = np.divmod(months.astype(np.int64), 12)
    return years + 1970, month + 1, (dates - months).astype(np.int64) + 1


def _map_fields(mapping: Callable[..., tuple[Any, Any, Any]]) -> Callable[[Array], Array]:
    """Return a function that applies `mapping` to (year, month, day) and keeps the time of day."""
    return lambda days: to_days(*mapping(*split_date(days))) + days % 1


swap_day_month = _map_fields(lambda year, month, day: (year, day, month))
swap_day_year = _map_fields(lambda year, month, day: (2000 + day, month, year % 100))
year_to_day = _map_fields(lambda year, month, _: (2000, month, year % 100))  # Jan-23 is 23 January
subtract_century = _map_fields(lambda year, month, day: (year - 100, month, day))


def find_wrapped(values: Array, period: int) -> Mask:
    """Mask the values after a single wraparound at `period`, such as 0 and 1 in 23, 0, 1."""
    finite = values[np.isfinite(values)]
    drops, steps = np.flatnonzero(np.diff(finite) < 0), np.diff(finite) % period
    once = len(drops) == 1 < len(steps) and finite[-1] < finite[0] and finite.max() <= period
    wraps = once and steps[drops[0]] <= 2 * np.delete(steps, drops).max()
    return np.asarray((values < finite[0]) & wraps)


def get_range(values: Array) -> float:
    """Return max − min, ignoring NaN. The interpretation with the smaller range is more likely."""
    return float(np.nanmax(values) - np.nanmin(values))
