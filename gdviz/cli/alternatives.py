"""The second-ranked selection of columns, and the options that select it."""

from dataclasses import dataclass

from gdviz.core import formatting
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.table import Table
from gdviz.io.export.commands import format_flags, join_arguments
from gdviz.io.opening import TableSource

_MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class AlternativeColumns:
    """The fields are keys of the JSON report."""

    y: str
    x: list[str]
    positive: str | None  # the class that is 1, if y is two classes
    arguments: list[str]  # to append to the command, unquoted

    def __str__(self) -> str:
        y, *x = (formatting.truncate_text(name, _MAX_NAME_LENGTH) for name in (self.y, *self.x))
        title = f"{y} against {formatting.format_list(x, 3)}"
        return (
            f"The columns were chosen by gdviz. For {title}, add {join_arguments(*self.arguments)}"
        )


def find_alternative_columns(data: Dataset) -> AlternativeColumns | None:
    """Return the second most plausible choice of x and y for a table file.

    It is None for a saved scene, if x and y were named, or if no other pair is plausible.
    """
    table = data.table
    if not isinstance(table.source, TableSource):
        return None
    open_options = table.source.open_options
    selections = [] if open_options.x and open_options.y else open_options.suggest_selections(table)
    if len(selections) < 2:
        return None
    selection = selections[1]
    options = (
        [] if open_options.x else [{"x": _format_column(table, index)} for index in selection.x]
    )
    if not open_options.y:
        options.append({"y": _format_column(table, selection.y)})
        # A named y of numbers is otherwise fitted by least squares.
        if selection.positive is not None and "positive" not in open_options.scene_options:
            options.append({"positive": selection.positive})
    return AlternativeColumns(
        table.columns[selection.y].name,
        [table.columns[index].name for index in selection.x],
        selection.positive,
        [argument for option in options for argument in format_flags(option)],
    )


def _format_column(table: Table, index: int) -> str:
    """Return the column's name, or its position from 1 if the name is too long or unprintable."""
    name, position = table.columns[index].name, str(index + 1)
    is_readable = name.isprintable() and len(name) <= _MAX_NAME_LENGTH
    return (
        name
        if is_readable or any(column.name == position for column in table.columns)
        else position
    )
