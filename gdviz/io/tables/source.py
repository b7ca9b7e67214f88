"""Reading a file's bytes, and enforcing the size limits."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback, ignore_progress


class NoDataError(InputError):
    """A sheet has no numeric data. Another sheet of the file may have some."""

    @classmethod
    def from_sample(cls, names: Sequence[str] = (), cells: Sequence[str] = ()) -> NoDataError:
        """Create an error that quotes one of `cells`, preferably one with digits: `12 kg`."""
        pairs = [pair for pair in zip(names, cells, strict=False) if all(pair)]
        example = max(pairs, key=lambda pair: any(map(str.isdigit, pair[1])), default=None)
        cause = f": {example[0][:40]} is text, such as {example[1][:40]!r}" if example else ""
        return cls(f"it holds no rows of numbers{cause}")


def read_bytes(source: Path | BinaryIO) -> bytes:
    """Read all of `source`. Raise InputError if that fails or exceeds MAX_FILE_BYTES."""
    try:
        if not isinstance(source, Path):
            return read_stream(source)
        if source.is_dir():
            raise InputError("it is a folder")
        check_size(size := source.stat().st_size)
        with source.open("rb") as stream:
            return stream.read() if size and source.is_file() else read_stream(stream)
    except (OSError, ValueError) as error:
        name = repr(str(source)) if isinstance(source, Path) else "the input"
        is_missing = isinstance(error, FileNotFoundError)
        cause = "there is no such file" if is_missing else getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name}: {cause}.") from None


def read_stream(
    stream: BinaryIO, subject: str = "it", report_progress: ProgressCallback = ignore_progress
) -> bytes:
    """Read `stream` to its end, checking the size limit after each chunk."""
    data = io.BytesIO()
    while chunk := stream.read(1 << 20):
        data.write(chunk)
        check_size(data.tell(), subject)
        report_progress(0.0)
    return data.getvalue()


def check_size(size: int, subject: str = "it") -> None:
    """Raise InputError, naming `subject`, if `size` in bytes exceeds MAX_FILE_BYTES."""
    if size > limits.MAX_FILE_BYTES:
        raise create_size_error(subject)


def create_size_error(subject: str) -> InputError:
    return InputError(f"{subject} is larger than the limit of {limits.MAX_FILE_BYTES / 2**30:g} GB")


def check_shape(row_count: int, column_count: int) -> None:
    """Raise InputError if the row, column or cell count exceeds its limit."""
    for count, limit, unit in (
        (row_count, limits.MAX_ROWS, "rows"),
        (column_count, limits.MAX_COLUMNS, "columns; for variables in rows, use --transpose"),
        (row_count * column_count, limits.MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"it has more than the limit of {limit:,} {unit}")
