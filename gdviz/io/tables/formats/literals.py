"""List literals in Python, R, MATLAB or similar code, which is never executed."""

import re

import numpy as np

from gdviz.core.types import ProgressCallback
from gdviz.io.tables.formats.array_grid import ArrayGrid
from gdviz.io.tables.formats.arrays import group_variables
from gdviz.io.tables.formats.sheets import Sheet, check_lengths

MAX_LENGTH = 5_000_000  # in characters; longer text is not pasted code
_IGNORED = re.compile(r"(?m)^[^\S\n]*(%|(import|from|library)\b).*|(#|//).*|^(>>>|\.\.\.|>) ")
_UNBRACKETED = re.compile(r"(?m)^([^\W\d][\w ]*[=:]) *([-+.\d]+(?:[, ] *[-+.\d]+){2,}) *$")
# Brackets directly after a name are a call or an index, except in R's c(1, 2).
_LIST = re.compile(r"(?:(?<!\w)|(?<=\bc))[\[({]([^\[\](){}]*)[\])}]")
_NAME = re.compile(
    r"""(?:["']([^"'\n]+)["']|(?<!\w)([^\W\d]\w*)(?:\[\d*\])*)"""
    r""" *(?:=|<-|:)\s*(?:[\w.]*[\[({]\s*)*c?$"""
)
_NUMBER = re.compile(r"(?<![\w.])\.?\d")


def find_sheets(text: str, report_progress: ProgressCallback) -> list[Sheet] | None:
    """Return the lists in `text` as sheets, or None if they hold under 60% of its numbers."""
    text = _UNBRACKETED.sub(r"\1 [\2]", _IGNORED.sub("", text.replace("\r\n", "\n")))
    variables: dict[str, list[list[object]]] = {}  # one list is a column; nested lists are rows
    name, end, parsed_count = None, 0, 0
    for match in _LIST.finditer(text):
        report_progress(0.0)
        before = text[max(end, match.start() - 200) : match.start()]
        if assignment := _NAME.search(before):
            name = assignment[1] or assignment[2]
            variables[name] = []
        elif not re.fullmatch(r"[\s,;\[\](){}]*" if end else r"\s*([\w.]*[\[({]\s*)*c?", before):
            name = None
        elif not end:
            name = ""
            variables[name] = []
        if name is not None:
            _add_rows(variables[name], match[1])
            parsed_count += len(_NUMBER.findall(match[1]))
        end = match.end()
    # Without a name, (3.5) on each line is not a list but a column of negative amounts.
    variables = {n: r for n, r in variables.items() if sum(map(len, r)) > (1 if n else len(r))}
    if not variables or parsed_count < 0.6 * len(_NUMBER.findall(text)):
        return None
    arrays = {name: _to_array(rows, report_progress) for name, rows in variables.items()}
    check_lengths({name: len(array) for name, array in arrays.items()})
    return group_variables(arrays, report_progress)


def _add_rows(rows: list[list[object]], literal: str) -> None:
    """Append the semicolon-separated rows of `literal`. Keys of key: value items form a header."""
    for row in filter(str.strip, literal.split(";")):
        separator = "," if "," in row else None
        items = [item.partition(":") for item in row.strip(", \n").split(separator)]
        if all(colon and not key.strip(" \n\"'").isdigit() for key, colon, _ in items):
            record = {_to_cell(key): _to_cell(value) for key, _, value in items}  # {x: 1, y: 2}
            if not rows:
                rows.append([])  # the header
            rows[0] += [key for key in record if key not in rows[0]]
            rows.append([record.get(key, "") for key in rows[0]])
        else:
            rows.append([_to_cell("".join(item)) for item in items])


def _to_cell(item: str) -> object:
    """Return `item` as a float, or else as a string without its quotes."""
    try:
        return float(item)
    except ValueError:
        return item.strip().strip("\"'")


def _to_array(rows: list[list[object]], report_progress: ProgressCallback) -> np.ndarray:
    """Return a single row as a vector, and several as a matrix padded with empty cells."""
    if len(rows) == 1:
        return np.array(rows[0], object)
    return np.asarray(ArrayGrid.from_rows(rows, report_progress).columns).T
