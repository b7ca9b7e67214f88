"""Questions about an ambiguous file, and the read options that answer them."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gdviz.core import formatting
from gdviz.core.data.table import Ambiguity, Table
from gdviz.io.tables import ReadOptions
from gdviz.io.tables.cell_flags import VALUE, get_flags
from gdviz.io.tables.parse_log import ONE_COLUMN_NOTE


@dataclass(frozen=True)
class Answer:
    """One answer to a `Question`: a value for the `ReadOptions` field `option`."""

    label: str  # button text
    option: str
    value: str | bool

    @property
    def flags(self) -> str:
        """The equivalent command-line flags."""
        if isinstance(self.value, bool):
            return f"--{self.option}" if self.value else f"--no-{self.option}"
        return " ".join(f"--{self.option} {item}" for item in self.value.split())

    def apply_to(self, options: ReadOptions) -> ReadOptions:
        """Return `options` with this answer. Missing-value codes are added to the existing ones."""
        value: Any = self.value
        if self.option == "missing":
            value = tuple(dict.fromkeys((*options.missing, *value.split())))
        return replace(options, **{self.option: value})


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[Answer, ...]

    @classmethod
    def from_ambiguity(cls, ambiguity: Ambiguity) -> Question:
        answers = (
            Answer(item.label, ambiguity.option, item.option_value)
            for item in ambiguity.interpretations
        )
        return cls(ambiguity.question, tuple(answers))

    def __str__(self) -> str:
        choices = (f"{answer.flags} ({answer.label.lower()})" for answer in self.answers)
        return f"{self.text} Add {' or '.join(choices)}."


def create_separator_question(table: Table) -> Question | None:
    """Return a question if the header of a single column of `1,5` may be a title, else None."""
    if ONE_COLUMN_NOTE not in table.notes or not re.search(r"\w \w", table.columns[0].name):
        return None
    answers = Answer("Two columns", "separator", "comma"), Answer("One column", "separator", "tab")
    return Question(
        f"Is there one number on {table.format_row_location(0)}, or are there two?", answers
    )


def create_orientation_question(table: Table) -> Question | None:
    """Return a question if `table` is so wide that its rows may be the variables, else None."""
    row_count, columns = len(table), table.columns
    numeric = [column for column in columns if np.isfinite(column.values[:20]).any()]
    has_names = sum(column.is_named for column in numeric) > len(numeric) / 2
    has_labels = columns[0].kind == "text" and bool(columns[0].categories)
    if not has_names:
        is_wide = (
            len(numeric) >= row_count
            if has_labels or row_count <= 2
            else len(numeric) >= 2 * row_count
        )
        is_wide = is_wide and row_count <= 20
    elif all(get_flags(column.name) & VALUE for column in numeric[1:]):  # Year, 2019, 2020, 2021
        is_wide = row_count <= 2 or (row_count == 3 and len(numeric) >= 6)
    else:
        is_wide = has_labels and row_count <= 3 and len(numeric) >= 2 * row_count
    if not is_wide or len(numeric) < 3:
        return None
    return Question(
        f"The table has only {formatting.format_count(row_count, 'row')}, "
        f"of {len(numeric):,} values. "
        "Are its variables in rows?",
        (
            Answer("Variables in rows", "transpose", True),
            Answer("Variables in columns", "transpose", False),
        ),
    )
