"""Format numbers, dates and lists for display."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
UNIX_EPOCH = datetime(1970, 1, 1)


def format_ascii_number(value: float, digits: int = 3, *, pad: bool = False) -> str:
    """Format `value` to `digits` significant digits, as in 4.29e-5, 0.169 or 71270.

    `pad` keeps trailing zeros, so that a changing value keeps its width.
    """
    if value == 0 or not math.isfinite(value):
        return f"{value + 0.0:g}"
    mantissa, _, exponent_text = f"{value:.{digits - 1}e}".partition("e")
    exponent = int(exponent_text)
    is_fixed_point = -4 <= exponent < max(7, digits)
    text = f"{value:.{max(0, digits - 1 - exponent)}f}" if is_fixed_point else mantissa
    if "." in text and not pad:
        text = text.rstrip("0").rstrip(".")
    return text if is_fixed_point else f"{text}e{exponent}"


def format_number(value: float, digits: int = 4, *, pad: bool = False) -> str:
    """Like `format_ascii_number`, with a Unicode minus sign. It is for display, not parsing."""
    return format_ascii_number(value, digits, pad=pad).replace("-", "−")


def round_significant(value: float, digits: int = 2) -> float:
    """Round `value` to `digits` significant digits."""
    return float(f"{value:.{digits - 1}e}")


def format_approximate(value: float, digits: int = 2) -> str:
    """Format `value` to few significant digits, as in 2.2, 70 or 1,400."""
    if value > 1e300:
        return "over 1e300"
    return (
        f"{round_significant(value, digits):,.0f}"
        if 100 <= value < 1e9
        else format_ascii_number(value, digits)
    )


def format_count(count: int, noun: str) -> str:
    """Format `count` with `noun`, pluralized by an "s": 1 row, 2,000 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(names: Sequence[str], max_items: int = 4) -> str:
    """Join `names` as "a, b and c". Beyond `max_items`, the last item is "N more"."""
    if len(names) > max_items:
        names = [*names[: max_items - 1], f"{len(names) - max_items + 1:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def truncate_text(text: str, max_length: int) -> str:
    """Collapse `text` to one line of at most `max_length` characters, with an ellipsis if cut."""
    line = " ".join(text.split())
    return line if len(line) <= max_length else line[: max_length - 1] + "…"


def format_centered_name(name: str, center: float) -> str:
    """Format the variable `name` minus `center`, as in "x − 2000"."""
    return f"{name} {'+' if center < 0 else '−'} {format_number(abs(center), 15)}"


def format_superscript(power: int) -> str:
    """Return `power` in Unicode superscript digits."""
    return str(power).translate(_SUPERSCRIPTS)


def format_subscript(index: int) -> str:
    """Return `index` in Unicode subscript digits."""
    return str(index).translate(_SUBSCRIPTS)


def format_grouped_number(value: float, digits: int = 4, *, pad: bool = False) -> str:
    """Like `format_number`, with thousands separators: 0.6931, 43,127."""
    text = format_number(value, digits, pad=pad)
    if "e" in text or not math.isfinite(value):
        return text
    return f"{value + 0.0:,.{len(text.partition('.')[2])}f}".replace("-", "−")


def format_iso_date(days: float) -> str:
    """Format `days` since 1970-01-01 as an ISO date, with the time unless it is midnight."""
    try:
        timestamp = UNIX_EPOCH + timedelta(milliseconds=round(days * 86_400_000))
    except OverflowError:
        return format_ascii_number(days, 6)
    return timestamp.isoformat(" ").removesuffix(" 00:00:00")


def format_short_date(days: float) -> str:
    """Format `days` since 1970-01-01 as in "1 Mar 2024"."""
    try:
        timestamp = UNIX_EPOCH + timedelta(days)
    except OverflowError:
        return f"day {format_ascii_number(days, 15)}"
    return f"{timestamp.day} {_MONTHS[timestamp.month - 1]} {timestamp.year}"


def align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return each row as a line, with its cells left-aligned in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def format_option_value(value: object, digits: int) -> str:
    """Format an option's value in at most 40 characters, with `digits` significant digits."""
    match value:
        case bool():
            return "yes" if value else "no"
        case float():
            return format_ascii_number(value, digits)
        case tuple():
            items = ", ".join(format_option_value(item, digits) for item in value)
            return f"({truncate_text(items, 38)})"
        case _:
            return truncate_text(str(value), 40)
