"""Serialization of tables in a .gdviz archive. Identical arrays can be stored once."""

import hashlib
import zipfile
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from gdviz.core.data.split import Split
from gdviz.core.data.table import Ambiguity, Column, ColumnKind, Interpretation, Table
from gdviz.core.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from gdviz.core.types import ProgressCallback
from gdviz.core.validation import validate_integer, validate_number
from gdviz.io.serializers import SYNTHETIC_DATA_SERIALIZER
from gdviz.io.tables.options import CHOICES

_FLOAT_DTYPE, _INT_DTYPE, _MASK_DTYPE = "<f8", "<i4", "u1"


class TableSerializer:
    """Converts tables to JSON records, and collects in `arrays` the arrays that they refer to."""

    def __init__(self, *, deduplicate: bool = False) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self._deduplicate, self._names = deduplicate, dict[object, str]()

    def serialize_table(self, table: Table) -> dict[str, object]:
        return {
            "name": table.name,
            "rows": len(table),
            "notes": table.notes,
            "lines": self._store_array(table.line_numbers, _INT_DTYPE),
            "columns": [self._serialize_column(column) for column in table.columns],
            "split": self._serialize_split(table.split) if table.split else None,
            "recipe": SYNTHETIC_DATA_SERIALIZER.serialize(table.synthetic_spec)
            if table.synthetic_spec
            else None,
        }

    def _serialize_split(self, split: Split) -> dict[str, object]:
        return {
            "held": self._store_array(split.validation_mask, _MASK_DTYPE),
            "share": split.fraction,
            "seed": split.seed,
        }

    def _serialize_ambiguity(self, ambiguity: Ambiguity) -> dict[str, object]:
        interpretations = [
            {
                "answer": item.option_value,
                "label": item.label,
                "values": self._store_array(item.values, _FLOAT_DTYPE),
            }
            for item in ambiguity.interpretations
        ]
        return {
            "option": ambiguity.option,
            "question": ambiguity.question,
            "readings": interpretations,
        }

    def _serialize_column(self, column: Column) -> dict[str, object]:
        ambiguity = self._serialize_ambiguity(column.ambiguity) if column.ambiguity else None
        return {
            "name": column.name,
            "kind": column.kind,
            "values": self._store_array(column.values, _FLOAT_DTYPE),
            "words": column.categories,
            "codes": self._store_array(column.codes, _INT_DTYPE),
            "doubt": ambiguity,
            "notation": {key: value for key, value in column.notation.items() if value},
        }

    def _store_array(self, values: NDArray[Any] | None, dtype: str) -> str | None:
        """Add `values` to `arrays` as `dtype`, and return its member name, or None for None."""
        if values is None:
            return None
        array, name = np.ascontiguousarray(values, dtype), f"arrays/{len(self.arrays)}"
        if self._deduplicate:
            name = self._names.setdefault((dtype, hashlib.sha256(array.data).digest()), name)
        self.arrays.setdefault(name, array)
        return name


class TableDeserializer:
    """Reads and validates tables. Each array is read once, so the archive's size bounds memory."""

    def __init__(self, archive: zipfile.ZipFile, report_progress: ProgressCallback) -> None:
        self._archive, self._report_progress = archive, report_progress
        self._buffers: dict[str, bytes] = {}
        self._cell_count = 0  # over all tables read so far

    def deserialize_table(self, record: dict[str, Any]) -> Table:
        width = validate_integer(len(record["columns"]), "The number of columns", 2, MAX_COLUMNS)
        max_rows = min(MAX_ROWS, (MAX_CELLS - self._cell_count) // width)
        row_count = validate_integer(record["rows"], "The number of rows", 0, max_rows)
        self._cell_count += row_count * width
        synthetic_spec = record.get("recipe")
        return Table(
            tuple(self._deserialize_column(item, row_count) for item in record["columns"]),
            check_type(record["name"], str),
            None
            if record["lines"] is None
            else self._load_array(record["lines"], _INT_DTYPE, row_count),
            tuple(check_type(note, str) for note in record["notes"]),
            split=self._deserialize_split(record["split"], row_count)
            if record.get("split")
            else None,
            synthetic_spec=SYNTHETIC_DATA_SERIALIZER.deserialize(synthetic_spec)
            if synthetic_spec
            else None,
        )

    def _load_array(self, name: str, dtype: str, row_count: int) -> NDArray[Any]:
        """Return the archive member `name` as an array of `row_count` values, read only once."""
        if name not in self._buffers:
            self._report_progress(len(self._buffers) / len(self._archive.filelist))
            self._buffers[name] = self._archive.read(name)
        return np.frombuffer(self._buffers[name], dtype).reshape(row_count)

    def _deserialize_column(self, record: dict[str, Any], row_count: int) -> Column:
        categories = tuple(check_type(text, str) for text in record["words"])
        codes = (
            None
            if record["codes"] is None
            else self._load_array(record["codes"], _INT_DTYPE, row_count)
        )
        values = self._load_array(record["values"], _FLOAT_DTYPE, row_count)
        if record["kind"] not in get_args(ColumnKind.__value__):
            raise ValueError("an unknown kind")
        if codes is not None and ((codes < -1) | (codes >= len(categories))).any():
            raise ValueError("a code without a word")
        if record["kind"] == "text" and codes is None and not np.isnan(values).all():
            raise ValueError("numbers in place of words")
        ambiguity = (
            self._deserialize_ambiguity(record["doubt"], row_count) if record["doubt"] else None
        )
        notation = {
            key: check_type(value, str) for key, value in record.get("notation", {}).items()
        }
        name = check_type(record["name"], str)
        return Column(name, values, record["kind"], categories, codes, ambiguity, notation=notation)

    def _deserialize_ambiguity(self, record: dict[str, Any], row_count: int) -> Ambiguity:
        interpretations = tuple(
            Interpretation(
                check_type(item["answer"], str),
                check_type(item["label"], str),
                self._load_array(item["values"], _FLOAT_DTYPE, row_count),
            )
            for item in record["readings"]
        )
        if (
            record["option"] not in (*CHOICES, "missing")
            or not interpretations
            or not record["question"]
        ):
            raise ValueError("a question that cannot be answered")
        return Ambiguity(record["option"], check_type(record["question"], str), interpretations)

    def _deserialize_split(self, record: dict[str, Any], row_count: int) -> Split:
        fraction = min(max(validate_number(record["share"], "The share"), 0), 1)
        seed = validate_integer(record["seed"], "The seed", 0, 2**32 - 1)
        return Split(self._load_array(record["held"], _MASK_DTYPE, row_count) > 0, fraction, seed)


def check_type[T](value: object, expected_type: type[T]) -> T:
    """Return `value`, or raise TypeError if it is not an `expected_type`."""
    if not isinstance(value, expected_type):
        raise TypeError
    return value
