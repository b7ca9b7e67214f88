"""Detection of totals, summary statistics and footnotes, by label and by arithmetic."""

import re
from collections.abc import Iterator

import numpy as np

from gdviz.core.types import Array, Indices, Mask
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.columns import Columns

# Max is also a name and SD a state, so these labels count only if the values confirm them.
_STATISTIC = re.compile(
    r"(.* )?(totals?|sum|summe|gesamt|mean|average|avg)\b.*|all\b.*|overall|combined|range|count"
    r"|(min|max)(imum)?|lowest|highest|n|s\.?d|sem?|(std?\.?|standard) ?(dev|err)?\w*|var(iance)?"
)


@np.errstate(all="ignore")
def find_totals(columns: Columns, lines: Indices, numeric: frozenset[int]) -> tuple[Mask, int]:
    """Return a mask of total and summary rows, and the row index at which the footer starts."""
    totals, end, candidates = _find_subtotals(columns), len(lines), []
    # A label in many rows is a category, as in "sex: Total".
    rare = [c for c in columns if c.categories and c.has_flags(f.TOTAL).sum() <= max(4, end / 20)]
    for row in reversed(range(max(1, end - 200), end)):
        flags = [int(column.flags[row]) for column in columns]
        first = next(index for index, flag in enumerate(flags) if flag != f.EMPTY)
        label = columns[first].get_text(row).lower().rstrip(":. ") if flags[first] & f.TEXT else ""
        if totals[row]:  # the rows above a subtotal are data
            break
        if any(c.flags[row] & f.TOTAL for c in rare) or _is_total_row(columns, lines, row, totals):
            totals[row], end = True, row
        elif flags[first] & f.TEXT and not any(flag & (f.VALUE | f.MISSING) for flag in flags):
            end = row
        elif _STATISTIC.fullmatch(label):
            candidates.append(row)
        elif not (label and first in numeric):  # a footnote may contain a number
            break
    for row in reversed(candidates):  # the footer starts at the first confirmed summary
        if row > end or _is_statistic(_iter_numbers(columns, row, totals)):
            totals[row], end = True, min(end, row)
    return totals, end


def _find_subtotals(columns: Columns) -> Mask:
    """Mask rows such as `East Total` that sum the rows since the previous such row."""
    is_total = np.zeros(len(columns[0].values), bool)
    for column in (column for column in columns if column.categories):
        is_total |= column.has_flags(f.TOTAL | f.MAYBE_TOTAL)
    if len(rows := np.flatnonzero(is_total)):
        starts = np.append(0, rows[:-1] + 1)
        filled, summed = np.zeros((2, len(rows)), int)
        for column in columns:
            numbers = np.where(column.has_flags(f.NUMBER), column.values, 0)
            sums = np.add.reduceat(np.where(is_total, 0, numbers)[: rows[-1] + 1], starts)
            filled += numbers[rows] != 0
            summed += (numbers[rows] != 0) & _is_sum(numbers[rows], sums)
        # Rates and years are not additive, so half of the columns suffice.
        is_total[rows] = (summed > 0) & (summed * np.where(rows - starts > 1, 2, 1) >= filled)
    return is_total


def _is_sum(values: Array, sums: Array | float) -> Mask:
    """Mask the `values` equal to `sums`: exactly for integers, otherwise to within 0.1%."""
    return np.abs(values - sums) <= np.abs(values) * np.where(values % 1, 1e-3, 1e-9)


def _iter_numbers(columns: Columns, row: int, totals: Mask) -> Iterator[tuple[Array, Array]]:
    """Yield each number in `row`, with the finite non-total values above it."""
    for column in columns:
        if column.flags[row] & f.NUMBER:
            above, is_data = column.values[:row], np.isfinite(column.values[:row]) & ~totals[:row]
            yield column.values[row], above if is_data.all() else above[is_data]


def _is_statistic(numbers: Iterator[tuple[Array, Array]]) -> bool:
    """Return whether all `numbers` are the same statistic of their columns, or one is a sum."""
    matches = []
    for value, v in numbers:
        if len(v) > 1:
            if value and np.isclose(value, v.sum(), 5e-3, 0):
                return True
            spread = v.std(), v.std(ddof=1), v.std(ddof=1) / len(v) ** 0.5, v.var(), v.var(ddof=1)
            statistics = np.array([v.mean(), v.min(), v.max(), np.ptp(v), len(v), *spread])
            tolerance = 0.51 * 10.0 ** -len(f"{value:.10f}".rstrip("0").partition(".")[2])
            matches.append(np.abs(statistics - value) <= min(tolerance, 0.05 * abs(float(value))))
    return bool(matches and np.all(matches, axis=0).any())


def _is_total_row(columns: Columns, lines: Indices, row: int, totals: Mask) -> bool:
    """Return whether `row` holds the sums of all its columns, and coincidence is unlikely."""
    fractions = []
    for value, above in _iter_numbers(columns, row, totals):
        if not _is_sum(value, above.sum()):
            return False
        if value:
            fractions.append(above / value)
    if (count := max(map(np.count_nonzero, fractions), default=0)) < 3:  # 1, 2, 3
        return False
    if columns[0].flags[row] == f.EMPTY or lines[row] - lines[row - 1] > lines[1] - lines[0]:
        return True
    # Proportional columns, such as 1, 2, 3, 6 and 2, 4, 6, 12, are not independent evidence.
    first, *others = fractions
    independent = any(len(r) != len(first) or not np.allclose(r, first, 1e-6, 0) for r in others)
    is_doubling = np.isclose(first[-1], 0.5, 0.02)
    return independent or bool(count >= 6 and not is_doubling and first.min() >= 0)
