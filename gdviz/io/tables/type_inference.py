"""Column type inference, including values such as March or 2011-12 that need the whole column."""

from datetime import timedelta

import numpy as np

from gdviz.core import formatting
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables import dates
from gdviz.io.tables.cells import parse_cells
from gdviz.io.tables.columns import ParsedColumn
from gdviz.io.tables.parse_log import ParseLog

_FORMATTERS = {
    f.NUMBER: "{:.15g}".format,
    f.DATE: formatting.format_iso_date,
    f.TIME: lambda h: str(timedelta(hours=h)),
}
_BOOLEANS = "false/true no/yes f/t n/y nein/ja falsch/wahr non/oui faux/vrai no/sí não/sim"


def infer_kind(column: ParsedColumn, missing: tuple[str, ...], log: ParseLog) -> None:
    """Mask the `missing` codes, set `column.kind` to the majority type, and the rest to text."""
    for code in missing:
        value = parse_cells(np.array([code], object)).values
        float32 = value.clip(-3e38, 3e38).astype(np.float32)  # some formats use single precision
        rows = (column.values == value) | (column.values == float32)
        if code in column.categories:
            rows |= column.codes == column.categories.index(code)
        column.set_texts(rows, np.broadcast_to(code, len(rows)), str)
        column.values[rows], column.flags[rows] = np.nan, f.MISSING
    all_flags = np.bitwise_or.reduce(column.flags)
    types = [flag for flag in (*_FORMATTERS, f.TEXT) if all_flags & flag]
    counts = {flag: np.count_nonzero(column.has_flags(flag)) for flag in types}
    majority = max(counts, key=counts.__getitem__, default=f.TEXT)
    column.kind = "text" if majority == f.TEXT else "date" if majority == f.DATE else "number"
    for flag in counts.keys() - {majority, f.TEXT}:
        outliers = column.has_flags(flag)
        column.set_texts(outliers & (column.codes < 0), column.values, _FORMATTERS[flag])
        column.values[outliers], column.flags[outliers] = np.nan, f.TEXT
    if majority == f.NUMBER:
        _convert_compact_dates(column, log)
    elif len(column.categories) < 1000:
        _convert_ordinals(column, log)
        _convert_seasons(column, log)


def _convert_compact_dates(column: ParsedColumn, log: ParseLog) -> None:
    """Convert a column of three or more numbers such as 20240131 or 202401 to dates."""
    minimum = np.nanmin(column.values)
    if minimum > 1900e2 and np.nanmax(column.values) < (2100e4 if minimum > 1900e4 else 2100e2):
        rows = np.isfinite(column.values)
        numbers = column.values[rows] if minimum > 1e7 else column.values[rows] * 100 + 1
        ymd = numbers.astype(np.int64)
        days = dates.to_days(ymd // 10_000, ymd // 100 % 100, ymd % 100)
        if len(days) > 2 and np.isfinite(days).all() and not (column.values % 1 > 0).any():
            column.values[rows], column.flags[rows], column.kind = days, f.DATE, "date"
            log.add_note("The numbers in {} were read as dates, with the year first.", column.name)


def _convert_ordinals(column: ParsedColumn, log: ParseLog) -> None:
    """Convert booleans to 0 and 1, and months and quarters to their numbers. Keep the text."""
    labels = [name.lower().rstrip(".") for name in column.categories]
    is_text = column.has_flags(f.TEXT) & (column.codes >= 0)
    used = {labels[code] for code in np.flatnonzero(np.bincount(column.codes[is_text]))}
    months = {name: f.parse_month(name) for name in used if len(name) > 2 and f.parse_month(name)}
    scales = [(dict(zip(pair.split("/"), (0, 1), strict=True)), 0) for pair in _BOOLEANS.split()]
    for numbers, period in *scales, ({f"q{n}": n for n in range(1, 5)}, 4), (months, 12):
        if column.kind == "text" and len(used) > 1 and used <= numbers.keys():
            values = np.array([numbers.get(name, np.nan) for name in [*labels, ""]], float)
            column.values, column.kind = values[column.codes], "number"
            if period:
                log.add_note("The months or quarters in {} are numbered from 1.", column.name)
                if (wrapped := dates.find_wrapped(column.values, period)).any():
                    column.values[wrapped] += period
                    log.add_note(f"In {{}}, the count goes on past {period}.", column.name)


def _convert_seasons(column: ParsedColumn, log: ParseLog) -> None:
    """Convert seasons such as 2011-12 to their first years, even if one parses as a month."""
    is_date = np.isfinite(column.values)
    if column.has_flags(f.YEAR_MONTH)[is_date].all():
        matches = map(f.SEASON.fullmatch, [*column.categories, ""])
        parts = np.array([match.groups() if match else [np.nan] * 2 for match in matches], float)
        years, ends = parts[column.codes].T.copy()
        years[is_date], ends[is_date], _ = dates.split_date(column.values[is_date])
        valid = ends == (years + 1) % 100
        if valid[is_date].all() and 2 * valid.sum() > len(valid) and np.ptp(years[valid]):
            column.values, column.kind = np.where(valid, years, np.nan), "number"
            log.add_note("The seasons in {} were read as their first years.", column.name)
