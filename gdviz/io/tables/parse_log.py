"""The log of what the reader detected, skipped or assumed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gdviz.core import formatting
from gdviz.core.types import Indices
from gdviz.io.tables.grid import Grid

ONE_COLUMN_NOTE = "The commas were read as part of the numbers, in a single column."


@dataclass
class ParseLog:
    """Notes for the user, and the line numbers of header and skipped rows for the preview."""

    header_lines: list[int] = field(default_factory=list)
    skipped_lines: dict[str, Indices | Sequence[int]] = field(default_factory=dict)  # by reason
    _columns: dict[str, list[str]] = field(default_factory=dict)  # column names by note

    def add_note(self, note: str, column: str = "") -> None:
        """Add `note` once. The names of all columns that share it replace its {}."""
        columns = self._columns.setdefault(note, [])
        if column:
            columns.append(column)

    def skip_lines(self, lines: Indices | Sequence[int], reason: str, note: str = "") -> None:
        """Record `lines` as skipped for `reason`. In a custom `note`, {} stands for the lines."""
        if len(lines):
            self.skipped_lines[reason] = lines
            span = f"lines {lines[0]} to {lines[-1]}" if len(lines) > 1 else f"line {lines[0]}"
            where = f"line {lines[0]}" + (f" and {len(lines) - 1:,} more" if len(lines) > 1 else "")
            self.add_note(note.replace("{}", where) or f"Left out {span}, {reason}.")

    def format_notes(self) -> tuple[str, ...]:
        items = self._columns.items()
        return tuple(n.replace("{}", formatting.format_list(c, 3), 1) if c else n for n, c in items)


@dataclass
class ParseTrace:
    """The intermediate results of a parse, which are available even if it fails."""

    encoding: str = ""  # empty for a binary format
    sheets: tuple[str, ...] = ()
    sheet: str = ""
    separator: str = ""  # empty unless the file is delimited text
    has_stored_names: bool = False  # the format stores the column names
    grid: Grid | None = None
    log: ParseLog = field(default_factory=ParseLog)
