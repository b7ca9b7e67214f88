"""Vectorized parsing of cells, grouped by digit pattern."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from gdviz.core.types import Array, Indices
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.dates import to_days

type Texts = NDArray[Any]  # UTF-8 bytes, of fixed width or as objects
type Flags = NDArray[np.int32]
type Digits = NDArray[np.uint8]  # ASCII digits, of shape (n_cells, n_digits)

MAX_CELL_BYTES = 80  # a longer cell is text, stored as an object to keep arrays narrow
CELL_DTYPE = f"S{MAX_CELL_BYTES}"


class ParsedCells(NamedTuple):
    """Each cell's value (or NaN), flags and text (empty if the input was numeric)."""

    values: Array
    flags: Flags
    texts: Texts


def parse_cells(cells: np.ndarray) -> ParsedCells:
    """Parse text, numeric or mixed `cells`. By default 1,234 is a decimal and the day is first."""
    if cells.dtype.kind == "S":
        return _parse_texts(cells)
    values = cells.astype(float) if cells.dtype.kind in "iuf" else np.full(len(cells), np.nan)
    if cells.dtype.kind == "O":
        is_number = np.array([type(cell) in (float, int) for cell in cells], bool)
        values[is_number] = cells[is_number]
    flags, texts = np.full(len(cells), f.NUMBER, np.int32), np.zeros(len(cells), "S1")
    if len(rows := np.flatnonzero(~np.isfinite(values))):
        strings, inverse = find_unique(np.fromiter(map(str, cells[rows]), object))
        encoded = np.array([string.encode(errors="replace") for string in strings], object)
        parsed, texts = _parse_texts(encoded.astype(CELL_DTYPE)), texts.astype(object)
        values[rows], flags[rows] = parsed.values[inverse], parsed.flags[inverse]
        texts[rows] = encoded[inverse]
    return ParsedCells(values, flags, texts)


def find_unique(texts: Texts) -> tuple[list[Any], Indices]:
    """Return the unique `texts`, and each cell's index into them."""
    if texts.dtype == object or texts.itemsize > 32 or len(texts) < 1000:
        cells = texts.tolist()
        indices = {text: index for index, text in enumerate(dict.fromkeys(cells))}
        return list(indices), np.fromiter(map(indices.__getitem__, cells), np.int32, len(cells))
    inverse = np.zeros(len(texts), np.int64)  # factorize short texts four bytes at a time
    chunks = texts.astype(f"S{-(-texts.itemsize // 4) * 4}").view(np.uint32).reshape(len(texts), -1)
    for chunk in chunks.T:
        inverse = pd.factorize(inverse << 32 | chunk)[0]
    uniques = np.empty(inverse.max() + 1, texts.dtype)
    uniques[inverse] = texts
    return uniques.tolist(), inverse


def _parse_texts(texts: Texts) -> ParsedCells:
    """Parse byte strings to values and flags, in one vectorized pass per digit pattern."""
    width = int(np.strings.str_len(texts).max(initial=1))
    texts = texts.astype(f"S{width}")
    if f.FULL_WIDTH_PREFIX in texts.tobytes():
        wide = np.strings.find(texts, f.FULL_WIDTH_PREFIX) >= 0
        texts[wide] = [f.to_ascii(t.decode(errors="ignore")).encode() for t in texts[wide]]
    characters = texts.view(np.uint8).reshape(-1, width)
    patterns, codes = find_unique(np.frombuffer(texts.tobytes().translate(f.TO_NINES), texts.dtype))
    formats = [f.match_pattern(p if len(p) < MAX_CELL_BYTES else p + b"~") for p in patterns]
    flags = np.array([spec.flags for spec in formats], np.int32)[codes]
    values = np.full(len(texts), np.nan)
    for i, spec in enumerate(formats):
        if not spec.flags & f.VALUE:
            continue
        rows = np.flatnonzero(codes == i)
        digits = characters[rows][:, np.flatnonzero(np.array(bytearray(patterns[i])) == ord("9"))]
        if spec.match:
            values[rows], flags[rows] = _parse_datetime(digits, spec.match, spec.flags)
        else:
            values[rows], flags[rows] = _parse_numbers(digits, spec.template, spec.flags)
    invalid = ~np.isfinite(values) & (flags & f.VALUE > 0)
    values[invalid], flags[invalid] = np.nan, f.TEXT
    return ParsedCells(values, flags, texts)


def _parse_numbers(digits: Digits, template: str, base_flags: int) -> tuple[Array, Indices]:
    """Return the values and flags of cells whose `digits` replace the 9s in `template`."""
    if "e" not in template.lower() and digits.shape[1] <= 15:
        # Both operands of the division are exact, so it rounds as float() would.
        mantissa = (digits - ord("0")) @ 10.0 ** np.arange(digits.shape[1])[::-1]
        values = mantissa / ((-1 if "-" in template else 1) * 10 ** len(template.partition(".")[2]))
    else:
        characters = np.tile(np.array(bytearray(template.encode())), (len(digits), 1))
        characters[:, characters[0] == ord("9")] = digits
        with np.errstate(over="ignore"):
            values = characters.view(f"S{len(template)}").ravel().astype(float)
    flags = np.full(len(digits), base_flags)
    for ambiguous, certain in ((f.POINT_OR_GROUP, f.POINT), (f.COMMA_OR_GROUP, f.COMMA)):
        if base_flags & ambiguous:  # a thousands group never starts with a zero
            flags[digits[:, 0] == ord("0")] ^= ambiguous | certain
    return values, flags


def _parse_datetime(digits: Digits, match: re.Match[str], base_flags: int) -> tuple[Array, Indices]:
    """Return values (dates in days since 1970-01-01, times in hours) and flags."""
    groups, flags = match.groupdict(""), np.full(len(digits), base_flags)

    def get_int(name: str, default: int = 0) -> Any:
        if not groups.get(name):
            return default
        start, length = match.string.count("9", 0, match.start(name)), len(groups[name])
        return (digits[:, start : start + length] - ord("0")) @ 10 ** np.arange(length)[::-1]

    def get_fraction(name: str) -> Any:
        return get_int(name) / 10 ** len(groups.get(name, ""))

    hour, minute, second = get_int("hour"), get_int("minute"), get_int("second")
    is_valid = (minute < 60) & (second <= 60) & (hour <= (24 if base_flags & f.DATE else 9999))
    if meridiem := groups.get("ampm", "").upper():
        hour = hour % 12 + (12 if meridiem[0] == "P" else 0)
    zone = 60 * get_int("tz_hour") + get_int("tz_min")
    minutes = minute + get_fraction("subminute") - (-zone if groups.get("tz_sign") == "-" else zone)
    seconds = 3600 * hour + 60 * minutes + second + get_fraction("subsecond")
    if base_flags & f.TIME:  # in Python's "-1 day, 18:00:00", the sign applies only to the days
        sign = -1 if "minus" in groups else 1
        hours = sign * 24 * get_int("days") + (1 if groups.get("days") else sign) * seconds / 3600
        return np.where(is_valid, hours, np.nan), flags
    year, day = get_int("year"), get_int("day", 1)
    fallback = f.parse_month(groups["name"]) if "name" in groups else 3 * get_int("quarter") - 2
    month = get_int("month", fallback)
    if base_flags & f.SHORT_YEAR:
        year = year + np.where(year < 69, 2000, 1900)
    if base_flags & f.DAY_OR_MONTH:
        cases = [day > 12, month > 12, day == month]
        flags ^= f.DAY_OR_MONTH ^ np.select(cases, [f.DAY_FIRST, f.MONTH_FIRST, 0], f.DAY_OR_MONTH)
        day, month = np.where(month > 12, (month, day), (day, month))
    return np.where(is_valid, to_days(year, month, day) + seconds / 86400, np.nan), flags
