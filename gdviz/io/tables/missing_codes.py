"""Detection of numeric missing-value codes, such as −99.99 and 9999."""

import re
from functools import cache
from itertools import product

import numpy as np

from gdviz.core.types import Array

_NINES = re.compile(r"-9[9.]*|99[9.]*")
_OTHER_CODES = re.compile(
    r"-([178]|0\.9+|\d00+|999\.25)|-?(9+[678]|([5-8])\3+|3276[78]|65535|.*e\+[23]\d)"
)


@np.errstate(over="ignore")
def find_codes(values: Array, columns: list[Array]) -> list[float]:
    """Return the extreme `values` that match a code pattern and are outliers (up to 4 per end)."""

    @cache
    def is_candidate(value: float, in_series: bool) -> bool:
        if _OTHER_CODES.fullmatch(format_code(value)):  # a single occurrence may be a real outlier
            return in_series or sum(int(np.sum(c == value)) for c in columns) > 1
        return bool(_NINES.fullmatch(format_code(value)))

    def are_codes(outer: Array, inner: Array) -> bool:
        series = len(outer) > 1 and any(_NINES.fullmatch(format_code(value)) for value in outer)
        return all(is_candidate(v, series) and _is_outlier(v, inner, series) for v in outer)

    if not any(is_candidate(float(end.reduce(values)), False) for end in (np.fmin, np.fmax)):
        return []
    uniques = np.unique(values[np.isfinite(values)])
    for low, high in product(range(4, -1, -1), repeat=2):  # the number of codes at each end
        lowest, inner, highest = np.split(uniques, [low, max(low, len(uniques) - high)])
        if len(inner) > 1 and are_codes(lowest, inner) and are_codes(highest, inner[::-1]):
            return [*lowest.tolist(), *highest.tolist()]
    return []


def format_code(code: float) -> str:
    """Format `code` with few enough digits to hide float32 rounding error in −99.99."""
    return f"{code:.0f}" if 1e7 <= abs(code) < 1e15 else f"{code:.7g}"


def is_certain(code: float) -> bool:
    """Return whether `code` is like −99.9, which as an outlier is never a measurement."""
    return code < 0 and format_code(code).count("9") > 2


def _is_outlier(value: float, others: Array, in_series: bool) -> bool:
    """Return whether `value` is an outlier to `others`, which are sorted nearest first."""
    gap, span = abs(others[0] - value), abs(others[-1] - others[0])
    nines = format_code(value).count("9")
    is_wide = gap > 3 * span / (len(others) - 1)  # relative to the mean step between values
    if value > 0:
        is_price = np.mean([f"{other:g}".endswith("9") for other in others[:20]]) >= 0.5
        is_large = value > (1.1 if in_series else 3 if nines < 4 else 1.5) * np.abs(others).max()
        return bool(is_large and (is_wide or gap > span) and not is_price)
    if others.min() >= 0:  # the only negative value
        return bool((is_wide and (value != -9 or 3 * gap > span)) or nines > 2)
    return bool(gap > 3 * span or (is_wide and nines > 2))
