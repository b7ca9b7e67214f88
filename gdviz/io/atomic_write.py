"""Atomic file writes."""

import os
import re
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gdviz.core.errors import InputError

type FileSignature = tuple[int, int] | None  # (mtime in ns, size), or None if it is missing

_TEMP_NAME = re.compile(r"\.[0-9a-f]{32}\.partial")
_STALE_AGE_S = 3600  # allows for clock skew on a network drive


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` only if the block raises no exception."""
    target = Path(os.path.realpath(path))
    temp_path = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise PermissionError(0, "it is read-only, or is not a plain file")
        remove_stale_temp_files(target.parent)
        with temp_path.open("xb") as stream:
            with suppress(OSError):  # some network drives have no locks
                _lock_file(stream)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, temp_path)
        temp_path.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            temp_path.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Write `data` to `path` atomically."""
    with write_atomically(path) as stream:
        stream.write(data)


def read_signature(path: Path) -> FileSignature:
    """Return the file's modification time in ns and its size, or None if it cannot be read."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def is_same_file(path: Path, other: Path | None) -> bool:
    """Return whether `path` and `other` are one existing file, following links."""
    try:
        return other is not None and path.samefile(other)
    except OSError:
        return False


def remove_stale_temp_files(directory: Path) -> None:
    """Remove the temporary files of killed writes: those that are both stale and unlocked.

    The lock alone does not identify a write in progress. Its file is unlocked just after it is
    created and just before it is renamed, and a lock may not be visible from another machine.
    """
    with suppress(OSError):
        for path in directory.glob(".*.partial"):
            if _TEMP_NAME.fullmatch(path.name) and path.is_file():
                with suppress(OSError):
                    if time.time() - path.stat().st_mtime > _STALE_AGE_S:
                        with path.open("rb") as stream:
                            _lock_file(stream)
                        path.unlink()


def _lock_file(stream: BinaryIO) -> None:
    """Lock `stream` until it is closed. Windows needs no lock: it cannot delete an open file."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
