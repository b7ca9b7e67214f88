"""Table edits as small immutable values, so that undo history does not copy large tables."""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.data.split import Split
from gdviz.core.data.table import Table
from gdviz.core.errors import InputError
from gdviz.core.types import Indices

MAX_SNAPSHOT_CELLS = 50_000  # a table up to this size is stored whole, without a journal
MAX_NAME_LENGTH = 200  # characters in a column name that the user enters


@dataclass(frozen=True)
class SetCells:
    """Sets cells in `row`. A `row` equal to the table's length appends a row."""

    row: int
    cells: tuple[tuple[int, float], ...]  # (column index, value) pairs
    is_validation: bool | None = (
        None  # whether the row is in the validation set; None keeps it as it is
    )

    def apply_to(self, table: Table) -> Table:
        """Return `table` with the cells set."""
        table = table.with_cells(self.row, dict(self.cells))
        return (
            table
            if self.is_validation is None
            else _assign_validation(table, {self.row: self.is_validation})
        )


@dataclass(frozen=True)
class RemoveRows:
    """Removes ranges of rows."""

    row_ranges: tuple[tuple[int, int], ...]  # half-open (start, stop) ranges

    @property
    def rows(self) -> Indices:
        """The index of every removed row."""
        return np.concatenate([np.arange(*row_range) for row_range in self.row_ranges])

    def apply_to(self, table: Table) -> Table:
        """Return `table` without the rows."""
        return table.drop_rows(self.rows)


@dataclass(frozen=True)
class ResolveAmbiguity:
    """Sets the read option `option` to `value`, for each column that is ambiguous about it."""

    option: str
    value: str

    def apply_to(self, table: Table) -> Table:
        """Return `table` with the ambiguity resolved."""
        return table.resolve_ambiguity(self.option, self.value)


@dataclass(frozen=True)
class RenameColumn:
    """Renames one column."""

    column_index: int
    name: str

    def apply_to(self, table: Table) -> Table:
        """Return the renamed `table`. Raise InputError if `name` is empty, too long or in use."""
        if not self.name:
            raise InputError("A column name must not be empty.")
        if len(self.name) > MAX_NAME_LENGTH:
            raise InputError(
                f"A column name must have at most {MAX_NAME_LENGTH} characters, "
                f"got {len(self.name):,}."
            )
        for index, column in enumerate(table.columns):
            if column.name == self.name and index != self.column_index:
                raise InputError(
                    f"Column {index + 1} is already named “{self.name}”. Names must be unique."
                )
        return table.rename_columns({self.column_index: self.name})


type Edit = SetCells | RemoveRows | ResolveAmbiguity | RenameColumn


@dataclass(frozen=True)
class EditJournal:
    """A table, stored as a `base` table and the `edits` made since."""

    base: Table
    edits: tuple[Edit, ...] = ()

    @property
    def is_small(self) -> bool:
        """Whether `base` has at most `MAX_SNAPSHOT_CELLS` cells, so needs no journal."""
        return len(self.base) * len(self.base.columns) <= MAX_SNAPSHOT_CELLS

    def with_edit(self, edit: Edit, result: Table) -> EditJournal:
        """Return the journal with `edit` appended. `result` is the table after that edit."""
        if self.is_small:
            return EditJournal(result)
        edits, last_edit = self.edits, self.edits[-1] if self.edits else None
        if (
            isinstance(edit, SetCells)
            and isinstance(last_edit, SetCells)
            and last_edit.row == edit.row
        ):
            # Merges the successive moves of a drag.
            cells = dict(last_edit.cells) | dict(edit.cells)
            is_validation = (
                last_edit.is_validation if edit.is_validation is None else edit.is_validation
            )
            edits, edit = edits[:-1], SetCells(edit.row, tuple(cells.items()), is_validation)
        return EditJournal(self.base, (*edits, edit))

    def replay_edits(self) -> Table:
        """Return `base` with all `edits` applied, copying each column only a few times."""
        table, removed_rows = self.base, np.zeros(0, dtype=np.intp)
        cells: dict[int, dict[int, float]] = {}  # by column, then by row index before removals
        validation_by_row: dict[int, bool] = {}
        row_count = len(table)
        for edit in self.edits:
            if isinstance(edit, RemoveRows):
                removed_rows = np.union1d(removed_rows, _to_original_rows(edit.rows, removed_rows))
            elif isinstance(edit, SetCells):
                row = int(_to_original_rows(np.array([edit.row]), removed_rows)[0])
                row_count = max(row_count, row + 1)
                if edit.is_validation is not None:
                    validation_by_row[row] = edit.is_validation
                for column_index, value in edit.cells:
                    cells.setdefault(column_index, {})[row] = value
            else:
                table = edit.apply_to(table)
        if row_count > len(table):
            table = table.with_blank_rows(row_count - len(table))
        columns = list(table.columns)
        for column_index, values_by_row in cells.items():
            columns[column_index] = columns[column_index].with_values(values_by_row)
        table = replace(table, columns=tuple(columns))
        if validation_by_row:
            table = _assign_validation(table, validation_by_row)
        return table.drop_rows(removed_rows) if len(removed_rows) else table


def _assign_validation(table: Table, validation_by_row: dict[int, bool]) -> Table:
    """Return `table` with each given row in the validation set (True) or training set (False)."""
    split = table.split or Split(np.zeros(len(table), dtype=bool), fraction=0)
    mask = split.validation_mask.copy()
    mask[list(validation_by_row)] = list(validation_by_row.values())
    return replace(table, split=replace(split, validation_mask=mask))


def _to_original_rows(rows: Indices, removed_rows: Indices) -> Indices:
    """Map `rows` to their indices before the sorted `removed_rows` were deleted."""
    return rows + np.searchsorted(removed_rows - np.arange(len(removed_rows)), rows, side="right")
