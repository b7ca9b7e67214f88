"""The sheet record and the error handling that all formats share."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gdviz.core import formatting
from gdviz.core.errors import InputError
from gdviz.io.tables.grid import Grid

type Opener = Callable[[], Grid | bytes]  # bytes are a nested file


@dataclass(frozen=True)
class Sheet:
    """One table in a file: a worksheet, an archive member, or the whole file."""

    title: str
    load: Opener
    rank: float = 0  # by default, the lowest is tried first
    notes: tuple[str, ...] = ()
    empty_reason: str = ""  # the error message if it has no numeric data
    options: Mapping[str, Any] = frozendict()  # the fields of ReadOptions that the format fixes


def make_sheets(tables: Mapping[str, tuple[Opener, float]], plural_noun: str) -> list[Sheet]:
    """Make a sheet of each title's opener and rank. A sole table gets no title and no note."""
    if len(tables) == 1:
        return [Sheet("", opener) for opener, _ in tables.values()]
    note = f"one of {len(tables)} {plural_noun}"
    return [Sheet(title, *table, (f"Read {title}, {note}.",)) for title, table in tables.items()]


def check_lengths(lengths: dict[str, int]) -> None:
    """Raise InputError if there are several `lengths` and no two are equal."""
    if len(set(lengths.values())) == len(lengths) > 1:
        counts = formatting.format_list([f"{name} has {n:,}" for name, n in lengths.items()])
        raise InputError(f"its lists have different lengths: {counts}")


@contextmanager
def translate_errors(file_type: str) -> Iterator[None]:
    """Convert a library's exceptions to an InputError that reports a damaged `file_type`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except BaseException as error:
        # Convert a Rust panic, which is a BaseException, but propagate cancellation.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        suffix = ", or too large for the memory" if isinstance(error, MemoryError) else ""
        raise InputError(f"it is a damaged {file_type}{suffix}") from None
