"""Header detection: separating column names from titles, units, prose and data."""

import re
from collections import Counter
from functools import partial, reduce
from itertools import zip_longest
from statistics import mode

from gdviz.core.errors import InputError
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.grid import IndexSet, Row, Rows
from gdviz.io.tables.options import ReadOptions
from gdviz.io.tables.parse_log import ParseLog

type _Headers = list[tuple[Row, list[str]]]  # candidate header rows, each with its names

_MEASURE = (
    r"(?:[kcmµμunMG]?(?:[mgslLVAWJN]|Hz|Pa|mol|Wh)|K|h|hrs?|min|sec|ft|in|lbs?|mph|ppm|USD|EUR|GBP"
    r"|(?i:deg\w* ?[CFK]?|celsius|kelvin|percent|feet|(?:year|day|hour|minute|second|dollar|unit)s"
    r"|\w*(?:met(?:re|er)|lit(?:re|er)|gram|volt|watt)s?))(?:\^?-?[²³123])?"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|in .*|\W*|°.|(?:1|{_MEASURE})(?:[/*·]\w+)*|(?:float|int)\d*")
_TITLE = re.compile(r"(?i:author|title|source|operator|project|notes?)|.*:|\S+( \S+){3,}")
_PROSE = re.compile(r"^(?!\s*').*\w (of|the|and|for|from|i[ns]|are|was|were|with|by|on|at) \w|:$")
_SENTENCE = re.compile(r"\W*[A-Z][a-z]+( [a-z]{2,}){2,}\W*")
_TOKEN = re.compile(r"'[^']+'(?!\S)|\S+")
_LIST_ITEM = re.compile(r"[A-Z][a-z]+( [a-z]+)+|.*\w ?[:=] .*")
_PREFIX = re.compile(r"^\s*(?:#(?! ?of\b)#*|%+(?!$)|//|\w+:(?=\s\s))")


def find_names(
    above: Rows, data: Rows, numeric: IndexSet, separator: str, options: ReadOptions, log: ParseLog
) -> tuple[Rows, list[str]]:
    """Return the header rows and column names, both empty if no names align with `data`."""
    if options.header_line:
        rows = [row for row in above if row.line == options.header_line]
        return rows, (split_names(rows[0], data, separator) or rows[0].cells) if rows else []
    nonblank = [row for row in above if "".join(row.cells).strip("#%-=_*+|: ")]
    if separator == " " and _is_name_list(nonblank, data):
        nonblank = []
    find_headers = partial(_find_headers, data=data, numeric=numeric, separator=separator)
    headers = find_headers([row for row in nonblank if row.flags][-5:])
    if options.header is None:  # NumPy and gnuplot write names in a comment
        comments = find_headers([row for row in nonblank[-2:] if not row.flags])
        headers = max(headers, comments, key=lambda rows: max((len(n) for _, n in rows), default=0))
    rows, names = _choose_header(headers, numeric, separator) if headers else ([], [])
    first, *below = data
    unique = {name for index, name in enumerate(names) if name and index in numeric}
    is_adjacent = headers and headers[-1][0].line == first.line - 1
    is_confident = len(unique) == len(numeric) and (is_adjacent or not first.find_columns(f.TEXT))
    if below and not is_confident and options.header is not False:
        if is_header := _is_numeric_header(first, below, numeric):
            log.add_note(f"Line {first.line} was taken as the column names; --no-header keeps it.")
        if is_header or (options.header and not rows):
            return [first], first.cells
        if first.cells == ["0", "1"] and _count_decimal_columns(first, below):
            log.add_note(f"Line {first.line} was read as data; --header takes it as the names.")
    return rows, names


def split_names(row: Row, data: Rows, separator: str) -> list[str]:
    """Return the column names in `row`, or [] if it cannot be the header of `data`."""
    width = mode(len(other.cells) for other in data)
    if separator != " ":
        if row.flags:
            return row.cells
        names = [_PREFIX.sub("", row.cells[0]).strip(), *row.cells[1:]]
        is_header = len(names) in (width, len(data[-1].flags)) and row.text.count(" ") < 4 * width
        return names if is_header else []
    text = _PREFIX.sub(lambda m: " " * len(m[0]), row.text).replace("\t", " \t").expandtabs()
    phrases, tokens = list(re.finditer(r"\S+(?: \S+)*", text)), _TOKEN.findall(text)
    items = [name.strip() for name in text.split(",")]
    if '"' in text:
        return row.cells
    if len(items) == width > 1 and len(tokens) <= 2 * width:
        return items
    if len(phrases) == width:
        return [phrase[0] for phrase in phrases]
    if len(phrases) > 1 and (aligned := _align_names(phrases, data, width)):
        return aligned
    prose = _PROSE.search(text) or (row.line + 1 < data[0].line and _SENTENCE.fullmatch(row.text))
    return tokens if width - 1 <= len(tokens) <= width and not prose else []


def _is_name_list(above: Rows, data: Rows) -> bool:
    """Return whether the last rows of `above` may list one name each, so are not a header."""
    width = mode(len(row.cells) for row in data)
    items = [_PREFIX.sub("", row.text).strip() for row in above[-width:]]
    if not len(items) == width > 1 or above[-1].line - above[-width].line >= width:
        return False
    is_header = len(tokens := items[-1].split()) == width and not _LIST_ITEM.fullmatch(items[-1])
    is_tabular = re.search(r"""(?m)\t|  |^["']""", "\n".join(items))
    return not (is_header or is_tabular or all(map(_UNIT.fullmatch, tokens)))


def _align_names(phrases: list[re.Match[str]], data: Rows, width: int) -> list[str]:
    """Assign `phrases` to fixed-width columns. Return [] unless each overlaps its own column."""
    rows = [list(re.finditer(r"\S+", row.text.expandtabs())) for row in data[:20]]
    columns = zip(*(cells for cells in rows if len(cells) == width), strict=True)
    spans = [(min(c.start() for c in cells), max(c.end() for c in cells)) for cells in columns]
    names = [""] * width
    for phrase in phrases:
        start, end = phrase.span()
        overlaps = [i for i, (left, right) in enumerate(spans) if start < right and left < end]
        if len(overlaps) != 1 or names[overlaps[0]]:
            return []
        names[overlaps[0]] = phrase[0]
    return names


def _find_headers(rows: Rows, data: Rows, numeric: IndexSet, separator: str) -> _Headers:
    """Return the consecutive candidate header rows nearest to `data`."""
    headers: _Headers = []
    for row, below in zip(rows[::-1], [None, *rows[::-1]], strict=False):
        if below and below.line > row.line + 1 and (headers or separator == " "):
            break
        names = split_names(row, data, separator)
        is_data = any(f.get_flags(name) & f.VALUE for i, name in enumerate(names) if i in numeric)
        shifted = separator == " " and headers and len(names) < len(headers[0][1])
        if any(names[min(1, max(numeric)) :]) and not (is_data or shifted):  # a title has one cell
            headers.insert(0, (row, names))
        elif headers or not row.flags:
            break
    return headers


def _choose_header(headers: _Headers, numeric: IndexSet, separator: str) -> tuple[Rows, list[str]]:
    """Return the row with the most distinct names, or all rows if their joined names have more."""

    def score_names(names: list[str]) -> tuple[bool, int]:
        return not _is_units(names, numeric), len(set(names[: max(numeric) + 1]) - {""})

    best_score = max(score_names(names) for _, names in headers)
    best = [(row, names) for row, names in headers if score_names(names) == best_score]
    upper, lower = best[0][0], best[-1][0]
    is_title = _TITLE.fullmatch(upper.cells[0]) or (", " in upper.text and ", " not in lower.text)
    row, names = best[-1 if is_title or separator == " " or not upper.flags else 0]
    joined = reduce(_prefix_names, [names for _, names in reversed(headers)])
    if score_names(joined) > best_score or (separator == " " and not all(names)):
        return [row for row, _ in headers], joined
    return [row], names


def _prefix_names(names: list[str], headings: list[str]) -> list[str]:
    """Prefix `names` with the row above. A heading spans only names that other groups repeat."""
    counts, joined, heading, group = Counter(filter(None, names)), [], "", set[str]()
    for cell, name in zip_longest(headings, names, fillvalue=""):
        if cell or counts[name] < 2 or name in group:
            heading, group = cell, set()
        group.add(name)
        joined.append(f"{heading} {name}".strip())
    return joined


def _is_units(cells: list[str], numeric: IndexSet) -> bool:
    """Return whether the cells in the `numeric` columns are all units, such as kg, or empty."""
    return all(_UNIT.fullmatch(cell) for index, cell in enumerate(cells) if index in numeric)


def is_heading(row: Row, numeric: IndexSet) -> bool:
    """Return whether `row` has no values, and distinct text in each of the columns `numeric`."""
    if row.numeric or not numeric:
        return False
    return len({row.cells[index] for index in row.find_columns(f.TEXT) & numeric}) == len(numeric)


def is_data_without_values(row: Row, numeric: IndexSet) -> bool:
    """Return whether `row` is data such as `Ann,,` or `Ann,absent,absent`, and not units."""
    if len(row.cells) <= max(numeric) or (len(numeric) > 2 and is_heading(row, numeric)):
        return False
    return not any(row.cells[index] for index in numeric) or not _is_units(row.cells, numeric)


def _is_numeric_header(row: Row, below: Rows, numeric: IndexSet) -> bool:
    """Return whether `row` is like `dose,1`, `land,2020Q1`, `land,2020,2019` or pandas' `0,1`."""
    cells = [row.cells[index] for index in sorted(row.numeric)]
    if len(row.find_columns(f.DATE) & below[0].find_columns(f.NUMBER)) > 1:
        return True
    if not all(re.fullmatch(r"[0-9]{1,4}", cell) for cell in cells):
        return False
    if any(not re.search(r"\d", row.cells[index]) for index in row.find_columns(f.TEXT) & numeric):
        return bool(cells)
    numbers = sorted(map(int, cells))
    if len(set(numbers)) < max(2, len(numbers)):
        return False
    if cells == list(map(str, range(len(cells)))):  # pandas writes 3.0 for 3
        return not row.cells[0] or _count_decimal_columns(row, below) >= 4 - len(cells)
    span = numbers[-1] - numbers[0]
    if numbers[0] < 1900 or numbers[-1] > 2100 or (0 in row.numeric and span > 10 * len(cells[1:])):
        return False
    cells_below = [other.cells[i] for other in below for i in other.numeric & row.numeric]
    year_count = sum(bool(re.fullmatch(r"(18|19|20)\d\d", cell)) for cell in cells_below)
    return year_count < 0.4 * len(cells_below) or 1 < span == len(cells) - 1


def _count_decimal_columns(row: Row, below: Rows) -> int:
    """Count the value columns of `row` that have no integer in `below`."""
    return len(row.numeric - {i for r in below for i in r.numeric if r.flags[i] & f.INTEGER})


def fix_short_header(
    names: list[str], data: Rows, width: int, separator: str, log: ParseLog
) -> list[str]:
    """Return the names to use when every row of `data` is longer than the header."""
    line, pattern = log.header_lines[-1], r"(?:^|,)([-($£€¥]*[1-9]\d{0,2},\d{3})\b(?=[.),]|$)"
    split = [match[1] for row in data if (match := re.search(pattern, row.text))]
    if separator == "," and len(split) == len(data) and data[0].text[0] != '"':
        raise InputError(
            f"line {data[0].line} has more cells than there are names; if {split[0]} is one "
            "number, put it in quotes or drop its comma, and otherwise name every column"
        )
    labels = {row.cells[0] for row in data if row.flags[0] & (f.TEXT | f.INTEGER)}
    if len(names) == width - 1 and len(labels) == len(data):  # R's row names have no header
        log.add_note(f"Line {line} is one name short, so column 1 was left unnamed.")
        return ["", *names]
    log.add_note(f"Line {line} names only {len(names)} of the {width} columns.")
    return [] if separator == " " else names
