"""Resolving ambiguous cells such as 1,234 and 01/02/2024, or recording a question for the user."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from gdviz.core import formatting
from gdviz.core.data.table import Ambiguity, Interpretation
from gdviz.core.types import Array, Indices, Mask
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables import dates
from gdviz.io.tables.columns import Columns, ParsedColumn
from gdviz.io.tables.missing_codes import find_codes, format_code, is_certain
from gdviz.io.tables.options import ReadOptions
from gdviz.io.tables.parse_log import ParseLog

_GROUP = f.POINT_OR_GROUP | f.COMMA_OR_GROUP
_MARKS = {"point": f.POINT, "comma": f.COMMA}
_ORDERS = {"dmy": f.DAY_FIRST, "mdy": f.MONTH_FIRST}
type _Answer = str | None  # a read option's value, if it is known
type _Apply = Callable[[str, list[_Conversion], _Answer, Mask, str], None]  # `apply_choice`


@dataclass(frozen=True)
class _Conversion:
    """One interpretation of a column: its option value, and the `transform` to apply to `rows`."""

    answer: str
    label: str
    rows: Mask | None = None
    transform: Callable[[Array], Array] = np.asarray

    def apply_to(self, values: Array) -> Array:
        if self.rows is None or not self.rows.any():
            return values
        return np.piecewise(values, [self.rows], [self.transform, np.asarray])


def resolve_ambiguities(
    columns: Columns, lines: Indices, separator: str, options: ReadOptions, log: ParseLog
) -> Iterator[ParsedColumn]:
    """Yield each column, resolved by its other cells, else `options`, else the other columns."""
    file_flags = int(np.bitwise_or.reduce([column.all_flags for column in columns]))
    grouped = any(_suggests_thousands(column, separator) for column in columns)
    numbers = [column.values for column in columns if column.kind == "number"]

    def apply_choice(
        option: str, choices: list[_Conversion], answer: _Answer, rows: Mask, prompt: str
    ) -> None:
        """Apply `answer` to `column`. If None, apply the first choice and record a question."""
        choice = next((choice for choice in choices if choice.answer == answer), choices[0])
        if pending := column.ambiguity:  # a column stores at most one ambiguity
            if not answer:
                log.add_note(f"In {{}}, --{option} {choice.answer} was assumed.", column.name)
            others = (replace(r, values=choice.apply_to(r.values)) for r in pending.interpretations)
            column.ambiguity = replace(pending, interpretations=tuple(others))
        elif not answer:
            items = (Interpretation(c.answer, c.label, c.apply_to(column.values)) for c in choices)
            question = f"In {column.name}, line {lines[rows.argmax()]}: {prompt}"
            column.ambiguity = Ambiguity(option, question, tuple(items))
        column.values = choice.apply_to(column.values)
        column.notation[option] = answer and choice.answer

    for column in columns:
        if column.kind == "date":
            _resolve_date_order(column, options.dates, file_flags, log, apply_choice)
            _resolve_century(column, options.century, log, apply_choice)
        elif column.all_flags & f.TIME:
            _resolve_times(column, options.times, log, apply_choice)
        elif column.kind == "number":
            likely = _guess_mark(column.all_flags, file_flags, separator, grouped)
            _resolve_decimal(column, options.decimal, likely, log, apply_choice)
            if column.all_flags & f.PERCENT:
                _resolve_percent(column, options.percent, apply_choice)
            if "none" not in options.missing:
                _resolve_codes(column, numbers, log, apply_choice)
        yield column


def _resolve_date_order(
    column: ParsedColumn, option: _Answer, file_flags: int, log: ParseLog, apply: _Apply
) -> None:
    """Resolve the order in 01/02/2024, and in 24-01-30 if year-first gives a far smaller range."""
    implied, choices = _infer_answer(column.all_flags, _ORDERS), [_Conversion("dmy", "Day first")]
    column.notation["dates"] = implied or option
    if column.all_flags & f.DAY_FIRST and not implied:
        log.add_note("Day-first and month-first dates are mixed in {}.", column.name)
    if (rows := column.has_flags(f.DAY_OR_MONTH)).any() and implied != "dmy":
        choices.append(_Conversion("mdy", "Month first", rows, dates.swap_day_month))
    days = column.values[is_date := np.isfinite(column.values)]
    if not column.all_flags & f.MONTH_FIRST and column.has_flags(f.ANY_ORDER)[is_date].all():
        swapped = dates.swap_day_year(days)
        is_yearly = np.isin(dates.split_date(days)[2], (1, 30, 31)).all()  # 31/12/20, 31/12/21
        is_closer = 5 * np.ptp(swapped) < np.ptp(days) and not is_yearly
        if np.isfinite(swapped).all() and (is_closer or option == "ymd"):
            choices.append(_Conversion("ymd", "Year first", is_date, dates.swap_day_year))
            first, second = (formatting.format_iso_date(d[0] // 1) for d in (days, swapped))
            apply("dates", choices, option, is_date, f"is the date {first} or {second}?")
    if column.all_flags & f.YEAR_OR_DAY:  # read as years, Jan-15, Jan-22, Feb-05 are scattered
        years = column.values[is_date]
        days, steps = dates.year_to_day(years), np.diff(np.unique(years))
        is_likely = (np.diff(days) >= 0).all() or (steps > 200).any()
        if is_likely and np.isfinite(days).all() and np.ptp(dates.split_date(days)[2]):
            as_days = _Conversion("mdy", "Days", is_date, dates.year_to_day)
            choices = [_Conversion("ymd", "Years"), as_days]
            apply("dates", choices, option, is_date, "does the month have a year, or a day?")
    elif choices[-1].answer == "mdy":
        answer = implied or (option if option in _ORDERS else _infer_answer(file_flags, _ORDERS))
        year, month, day = formatting.format_iso_date(column.values[rows.argmax()])[:10].split("-")
        question = f"is {day}/{month}/{year} day first or month first?"
        apply("dates", choices, answer, rows, question)


def _resolve_century(column: ParsedColumn, answer: _Answer, log: ParseLog, apply: _Apply) -> None:
    """Read two-digit years as 1969 to 2068, unless that widens the range or is far ahead."""
    days, today = column.values, time.time() / 86400
    if (is_future := column.has_flags(f.SHORT_YEAR) & (days > today + 1)).any():
        year = int(formatting.format_iso_date(days[is_future][0])[:4])
        past = _Conversion("past", f"Year {year - 100}", is_future, dates.subtract_century)
        if dates.get_range(past.apply_to(days)) < dates.get_range(days) - 366:
            answer = answer or "past"
        elif np.nanmax(days) < today + 3653:
            answer = answer or "future"
        choices = [past, _Conversion("future", f"Year {year}")]
        apply("century", choices, answer, is_future, f"is the year {year % 100} past or to come?")
    if column.all_flags & f.SHORT_YEAR and not column.ambiguity:
        bounds = np.nanmin(column.values), np.nanmax(column.values)
        years = dict.fromkeys(formatting.format_iso_date(day)[:4] for day in bounds)
        log.add_note(f"Two-digit years in {{}} were read as {' to '.join(years)}.", column.name)


def _resolve_times(column: ParsedColumn, answer: _Answer, log: ParseLog, apply: _Apply) -> None:
    """Resolve 59:30 beside 1:02:10 (m:ss or h:mm), and 4:10 after 23:20 (next day or duration)."""
    values, short, two_fields = column.values, column.has_flags(f.TWO_FIELDS), "either"
    if short.sum() < column.has_flags(f.TIME).sum():
        layouts = {"h:mm": values, "m:ss": np.where(short, values / 60, values)}
        two_fields, column.values = min(layouts.items(), key=lambda kv: dates.get_range(kv[1]))
    column.notation["two_fields"] = two_fields
    caveat = ", or in minutes if they are minutes and seconds" if two_fields == "either" else ""
    log.add_note(f"The times in {{}} are in hours{caveat}.", column.name)
    if column.all_flags & f.DURATION or not (rows := dates.find_wrapped(column.values, 24)).any():
        return
    steps = np.diff(column.values[np.isfinite(column.values)]) % 24
    is_clock = column.all_flags & f.CLOCK or len(steps) >= 20 or np.ptp(steps) < 1e-6
    if is_clock or 3 * steps.sum() < dates.get_range(column.values):
        answer = answer or "clock"
    if answer == "clock":
        log.add_note("In {}, the count goes on past 24.", column.name)
    past_midnight = _Conversion("clock", "Clock times", rows, lambda hours: hours + 24)
    choices = [_Conversion("duration", "Durations"), past_midnight]
    apply("times", choices, answer, rows, "is this a shorter duration, or a time past midnight?")


def _resolve_decimal(
    column: ParsedColumn, option: _Answer, likely: _Answer, log: ParseLog, apply: _Apply
) -> None:
    """Resolve 1,234 and 1.234 as decimals or as thousands."""
    if column.all_flags & f.POINT and column.all_flags & f.COMMA:
        log.add_note("Decimal points and decimal commas are mixed in {}.", column.name)
    known = column.notation["decimal"] = _infer_answer(column.all_flags, _MARKS) or option
    if not column.all_flags & (f.COMMA_OR_GROUP if (known or likely) == "point" else _GROUP):
        return
    points, commas = column.has_flags(f.POINT_OR_GROUP), column.has_flags(f.COMMA_OR_GROUP)
    rows, mark = (commas, ",") if commas.any() else (points, ".")
    decimal = f"{column.values[rows.argmax()]:.3f}"
    cell, integer = decimal.replace(".", mark), decimal.replace(".", "")
    if likely and not known:
        meaning = "thousands" if (likely == "point") == (mark == ",") else "a decimal"
        log.add_note(f"In {{}}, {cell} was read as {meaning}.", column.name)
    point = _Conversion("point", "Decimal point", commas, _to_thousands)
    comma = _Conversion("comma", "Decimal comma", points, _to_thousands)
    question = f"is {cell} the decimal {decimal} or {integer}?"
    apply("decimal", [point, comma], known or likely, rows, question)


def _guess_mark(flags: int, file_flags: int, separator: str, grouped: bool) -> str | None:
    """Return the likely decimal mark of a column whose cells do not determine it, or None."""
    if flags & f.COMMA_OR_GROUP:
        # With commas, "1,430" beside 880 is thousands. With semicolons, 1,430 is a decimal.
        mark = {(",", True): "point", (";", False): "comma"}.get((separator, grouped))
        points = file_flags & (f.POINT | f.POINT_OR_GROUP)
        mixed = flags & (f.POINT | f.COMMA | f.POINT_OR_GROUP)
        return None if mixed else _infer_answer(file_flags, _MARKS) or (None if points else mark)
    if separator == "," and not grouped:
        return "point"
    is_unclear = grouped or (flags & f.FORMATTED and separator == ";") or file_flags & f.COMMA
    return _infer_answer(file_flags, _MARKS) or (None if is_unclear else "point")


def _suggests_thousands(column: ParsedColumn, separator: str) -> bool:
    """Return whether `column` has 1.234 beside 987, or 1.200 beside an unpadded 5."""
    if column.all_flags & (f.POINT | f.COMMA) or not column.all_flags & _GROUP:
        return False
    if not column.all_flags & f.INTEGER:  # with semicolons, round values such as 620.000 suffice
        dotted = separator == ";" and not column.all_flags & f.COMMA_OR_GROUP
        return dotted and not (_to_thousands(column.values) % 100 > 0).any()
    marked, integers = (abs(column.values[column.has_flags(flag)]) for flag in (_GROUP, f.INTEGER))
    padded = separator != "," and (_to_thousands(marked) % 10 == 0).any()
    return bool(padded or max(50, 5 * marked.min()) < integers.max() < 1000)


def _resolve_percent(column: ParsedColumn, answer: _Answer, apply: _Apply) -> None:
    """Resolve a bare 0.3 beside 20% (parsed as 20) as 30% or 0.3%."""
    bare = ~column.has_flags(f.PERCENT)
    if (small := bare & (column.values != 0) & (np.abs(column.values) < 2)).any():
        low, high = (f"{scale * column.values[small.argmax()]:g}" for scale in (1, 100))
        as_fraction = _Conversion("fraction", f"{high}%", bare, lambda v: np.round(100 * v, 12))
        choices = [as_fraction, _Conversion("number", f"{low}%")]
        apply("percent", choices, answer, small, f"does {low} mean {high}% or {low}%?")


def _resolve_codes(column: ParsedColumn, arrays: list[Array], log: ParseLog, apply: _Apply) -> None:
    """Mask the unambiguous missing-value codes, and record a question about the others."""
    candidates = sorted(find_codes(column.values, arrays), key=lambda c: (is_certain(c), c))
    for certain, group in groupby(candidates, is_certain):
        rows = np.isin(column.values, codes := list(group))
        column.set_texts(rows, column.values, format_code)
        texts = list(map(format_code, codes))
        answer, label = " ".join(texts), formatting.format_list(texts)
        as_missing = _Conversion(answer, f"Skip {label}", rows, lambda v: v * np.nan)
        choices = [as_missing, _Conversion("none", "Keep as data")]
        if certain:
            log.add_note(f"In {{}}, {label} was read as missing.", column.name)
        question = f"does {format_code(column.values[rows.argmax()])} stand for a missing value?"
        apply("missing", choices, answer if certain else None, rows, question)


def _infer_answer(flags: int, answers: dict[str, int]) -> str | None:
    """Return the key of `answers` whose flag is in `flags`, if there is exactly one."""
    matches = [answer for answer, flag in answers.items() if flags & flag]
    return matches[0] if len(matches) == 1 else None


def _to_thousands(decimals: Array) -> Array:
    """Reinterpret the decimal mark as a thousands separator: 1.234 becomes 1234."""
    return np.round(decimals * 1000)
