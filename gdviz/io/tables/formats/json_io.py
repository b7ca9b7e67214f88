"""Extraction of tables from arbitrarily nested JSON and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.formats.array_grid import ArrayGrid, make_cells
from gdviz.io.tables.formats.sheets import Sheet, check_lengths, make_sheets
from gdviz.io.tables.source import NoDataError, check_shape

type _Grids = Iterator[tuple[str, ArrayGrid]]  # (JSON path, table) pairs


def find_sheets(text: str, report_progress: ProgressCallback) -> list[Sheet] | None:
    """Return the tables in `text`, ranked largest first, or None if it is not JSON."""
    try:
        grids = dict(_iter_tables(_decode_json(text, report_progress), "", report_progress))
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    except json.JSONDecodeError as error:
        if re.match(r"\s*(\[\s*)?[\[{]", text) and error.pos >= len(text.rstrip()):
            raise InputError("it stops before its brackets are closed") from None
        return None
    if not grids:
        raise NoDataError("its JSON holds no table")
    sizes = {path: grid.row_count * len(grid.columns) for path, grid in grids.items()}
    tables = {p or "top": (partial(grids.__getitem__, p), -size) for p, size in sizes.items()}
    return make_sheets(tables, "tables in the file")


def _decode_json(text: str, report_progress: ProgressCallback) -> object:
    """Decode JSON, or JSON Lines as a list, with every number as a float."""

    def convert_value(target_type: Callable[[Any], Any], parsed: Any) -> Any:
        report_progress(0.0)  # yields to the GUI thread during a long decode
        return target_type(parsed)

    to_float, to_dict = partial(convert_value, float), partial(convert_value, dict)
    decoder = json.JSONDecoder(parse_float=to_float, parse_int=to_float, object_hook=to_dict)
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        return [decoder.decode(line) for line in text.split("\n") if line.strip()]


def _iter_tables(value: object, path: str, report_progress: ProgressCallback) -> _Grids:
    if isinstance(value, list) and value:
        yield from _scan_list(value, path, report_progress)
    elif isinstance(value, dict) and value:
        yield from _scan_object(value, path, report_progress)


def _scan_list(
    items: list[Any], path: str, report_progress: ProgressCallback, names: object = None
) -> _Grids:
    """Yield the tables in a JSON array of records, rows or scalars, and any nested ones."""
    types = set(map(type, items)) - {type(None)}
    if types == {dict} and len(items) > 1:
        yield path, _to_grid([item or {} for item in items], report_progress)
    elif types == {list} and all(_is_flat(item) for item in items[:100]):
        grid = ArrayGrid.from_rows([item or [] for item in items], report_progress)
        if isinstance(names, list) and _is_flat(names) and len(names) == len(grid.columns):
            grid.names = [str(name).removesuffix(".0") for name in names]
        yield path, grid
    elif _is_flat(items):
        yield path, ArrayGrid.from_columns([("", make_cells(items))], report_progress)
    if types & {list, dict} and len(items) < 10:  # such as [page metadata, rows]
        for index, item in enumerate(items, 1):
            if not _is_flat(item):
                yield from _iter_tables(item, f"{path}[{index}]", report_progress)


def _scan_object(fields: dict[str, Any], path: str, report_progress: ProgressCallback) -> _Grids:
    """Yield the tables in a JSON object of columns, records or pairs, and any nested ones."""
    if isinstance(fields.get("data"), list) and "columns" in fields:  # pandas' "split"
        yield from _scan_list(fields["data"], path, report_progress, fields["columns"])
        return
    inner = list(fields.values())
    if len(inner) > 1 and all(isinstance(value, dict) and _is_flat(value) for value in inner):
        if _inner_keys_are_rows(fields, inner[0]):
            keys = dict.fromkeys(key for value in inner for key in value)
            fields = {key: {name: value.get(key) for name, value in fields.items()} for key in keys}
        yield path, _to_grid([{"index": k} | v for k, v in fields.items()], report_progress)
        return
    if len(inner) > 1 and _is_flat(fields) and _keys_are_values(fields):
        yield path, _to_grid([{"key": k, "value": v} for k, v in fields.items()], report_progress)
    lists = {k: v for k, v in fields.items() if isinstance(v, list) and _is_flat(v)}
    if length := max(map(len, lists.values()), default=0):
        columns = [(n, make_cells(value)) for n, value in lists.items() if len(value) == length]
        if len(columns) == 1:  # its companion list may lack a value
            check_lengths({n: len(value) for n, value in lists.items() if 2 * len(value) > length})
        yield path, ArrayGrid.from_columns(columns, report_progress)
    for name in list(fields)[:100]:
        if name not in lists:
            yield from _iter_tables(fields[name], f"{path}.{name}".lstrip("."), report_progress)


def _inner_keys_are_rows(outer: dict[str, Any], inner: dict[str, Any]) -> bool:
    """Prefer numeric or date keys as row labels. In a tie, `inner` needs over 3 times as many."""
    return (_keys_are_values(inner), len(inner)) > (_keys_are_values(outer), 3 * len(outer))


def _keys_are_values(mapping: dict[str, Any]) -> bool:
    """Return whether every key parses as a number, date or time."""
    return all(f.get_flags(key) & f.VALUE for key in mapping)


def _to_grid(records: list[dict[str, Any]], report_progress: ProgressCallback) -> ArrayGrid:
    """Return a grid with a row for each record and a column for each flattened key."""
    columns: dict[str, np.ndarray] = {}
    for row, record in enumerate(records):
        report_progress(0.0)
        for name, cell in _flatten_record(record, ""):
            if name not in columns:
                check_shape(len(records), len(columns) + 1)
                columns[name] = np.full(len(records), "", object)
            columns[name][row] = cell
    return ArrayGrid.from_columns(list(columns.items()) or [("", np.array([""]))], report_progress)


def _flatten_record(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, object]]:
    """Yield the (name, value) pairs of `record`, with nested names such as `size.width`."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{name}.")
        elif not isinstance(value, list):
            yield prefix + name, "" if value is None else value
        elif len(value) <= 20 and _is_flat(value):
            yield from ((f"{prefix}{name}{index}", cell) for index, cell in enumerate(value, 1))


def _is_flat(value: object) -> bool:
    """Return whether `value` contains no list or dict."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return not {list, dict} & set(map(type, items))
