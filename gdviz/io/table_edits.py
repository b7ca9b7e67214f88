"""The user's edits to a parsed table, which are reapplied when the file is parsed again."""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.data.table import Table
from gdviz.core.types import Array, Indices, Mask
from gdviz.io.questions import Answer


@dataclass(frozen=True)
class TableDiff:
    """The difference between two tables, keyed by source line number and column index."""

    removed_lines: Indices
    changed_values: list[tuple[Indices, Array]]  # per column: line numbers and new values
    changed_categories: list[tuple[int, int, str]]  # (column index, line number, new category)
    added_values: list[Array]  # per column
    added_categories: list[list[str]]  # per added row

    @classmethod
    def from_tables(cls, original: Table, edited: Table) -> TableDiff:
        """Return the edits that turn `original` into `edited`."""
        kept, is_original = _find_shared_rows(original, edited)
        changed, recategorized = [], []
        for index, (before, after) in enumerate(zip(original.columns, edited.columns, strict=True)):
            rows = _find_differences(before.values[kept], after.values[is_original])
            changed.append((_get_lines(original)[kept][rows], after.values[is_original][rows]))
            if after.kind == "text" and before.codes is not None and after.codes is not None:
                changed_rows = np.flatnonzero(is_original)[
                    before.codes[kept] != after.codes[is_original]
                ]
                recategorized += [
                    (index, _get_lines(edited)[row], after.get_cell_text(row))
                    for row in changed_rows
                ]
        added_texts = [
            [column.get_cell_text(row) for column in edited.columns]
            for row in np.flatnonzero(~is_original).tolist()
        ]
        added = [column.values[~is_original] for column in edited.columns]
        return cls(_get_lines(original)[~kept], changed, recategorized, added, added_texts)

    def __len__(self) -> int:
        """Return the number of removed rows, added rows and changed cells."""
        cell_count = sum(len(lines) for lines, _ in self.changed_values) + len(
            self.changed_categories
        )
        return len(self.removed_lines) + len(self.added_values[0]) + cell_count

    def apply_to(self, table: Table) -> Table:
        """Return `table` with these edits. It must have the lines and columns of the original."""
        if not len(self):
            return table
        table = table.drop_rows(np.flatnonzero(np.isin(_get_lines(table), self.removed_lines)))
        columns, lines = list(table.columns), _get_lines(table)
        for index, (edited_lines, values) in enumerate(self.changed_values):
            if len(edited_lines) and columns[index].kind != "text":
                cells = columns[index].values.copy()
                cells[np.isin(lines, edited_lines)] = values[np.isin(edited_lines, lines)]
                columns[index] = replace(columns[index], values=cells)
        table = replace(table, columns=tuple(columns))
        for index, line, category in self.changed_categories:
            if (column := columns[index]).kind == "text" and category in column.categories:
                for row in np.flatnonzero(lines == line).tolist():
                    table = table.with_cells(row, {index: column.categories.index(category)})
        for row, cells in enumerate(np.transpose(self.added_values)):
            numeric = {i: v for i, v in enumerate(cells) if columns[i].kind != "text"}
            codes = {
                i: columns[i].categories.index(category)
                for i, category in enumerate(self.added_categories[row])
                if columns[i].kind == "text" and category in columns[i].categories
            }
            table = table.with_cells(len(table), numeric | codes)
        return table


def infer_answers(original: Table, edited: Table) -> list[Answer]:
    """Return the answer to each ambiguity that `original` has and `edited` has resolved."""
    kept, is_original = _find_shared_rows(original, edited)
    answers = []
    for before, after in zip(original.columns, edited.columns, strict=True):
        if before.ambiguity and not after.ambiguity:
            interpretations = before.ambiguity.interpretations
            mismatch_counts = [
                _find_differences(option.values[kept], after.values[is_original]).sum()
                for option in interpretations
            ]
            best = interpretations[np.argmin(mismatch_counts)]
            answers.append(Answer(best.label, before.ambiguity.option, best.option_value))
    return answers


def _get_lines(table: Table) -> Indices:
    """Return each row's line number in its file, or 0 for a row that has none."""
    return np.zeros(len(table), int) if table.line_numbers is None else table.line_numbers


def _find_shared_rows(original: Table, edited: Table) -> tuple[Mask, Mask]:
    """Return, for each table, a mask of the rows that the other also has."""
    return np.isin(_get_lines(original), _get_lines(edited)), _get_lines(edited) > 0


def _find_differences(first: Array, second: Array) -> Mask:
    """Mask the elements that differ, treating two NaNs as equal."""
    return np.asarray((first != second) & ~(np.isnan(first) & np.isnan(second)))
