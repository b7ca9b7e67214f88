"""The recovery directory: autosaved content, and backups of files that a save replaced."""

import hashlib
import json
import os
import re
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import platformdirs

from gdviz.core import formatting
from gdviz.core.data.edits import EditJournal
from gdviz.core.data.table import Table
from gdviz.core.errors import InputError
from gdviz.core.types import ProgressCallback, ignore_progress
from gdviz.io import scene_format
from gdviz.io.atomic_write import write_bytes
from gdviz.io.changes import ChangeCount, Content, count_changes
from gdviz.io.serializers import deserialize_edit, serialize_edit
from gdviz.io.tables import read_bytes
from gdviz.scene.lesson import Lesson
from gdviz.scene.scene import Scene

# A copy is evicted once this many newer copies have its priority and at least its rank.
_MAX_FILE_COUNT = 30
_MAX_COPIES_PER_FILE = 5  # the same limit, counting only the backups of one replaced file
_MAX_TOTAL_BYTES = 2 * 1024**3
_SMALL_FILE_BYTES = 1024**2  # a copy up to this size is exempt from `_MAX_TOTAL_BYTES`
_FILE_NAME_PATTERN = re.compile(r"(?P<id>\w+)(-(?P<priority>\d)(?P<rank>\d\d)?)? ")
_SIDECAR_SUFFIX = ".changes"


class RetentionPriority(IntEnum):
    """The value of unsaved content. Only files of equal priority count toward a file's eviction.

    The integer values are written in file names.
    """

    NOTHING = 0
    SETTINGS = 1
    EDITS = 2  # a caption, or changes to a built-in dataset
    REPLACED = 3  # the backup of a scene file that a save overwrote
    POINTS = 4  # the user's own data
    LESSON = 5


class Rank(NamedTuple):
    """The order of magnitude of each field of a `ChangeCount`: its digits in base 3, up to 9."""

    manual: int
    total: int

    @classmethod
    def from_counts(cls, counts: ChangeCount) -> Rank:
        """Return the rank of `counts`."""
        return cls(*(sum(count >= 3**power for power in range(9)) for count in counts))

    def dominates(self, other: Rank) -> bool:
        """Return whether both fields are at least those of `other`."""
        return self.manual >= other.manual and self.total >= other.total


_UNKNOWN_RANK = Rank(4, 4)  # content that was not measured is assumed to be substantial


@dataclass(frozen=True)
class RecoveryFile:
    """A file named "ID-DIGITS NAME.gdviz", where DIGITS are its priority and then its rank.

    Earlier releases wrote no rank, or no digits. The backups of one replaced file have the same ID
    up to an underscore.
    """

    path: Path
    modified_time: datetime
    size_bytes: int
    document_id: str
    priority: int
    rank: Rank

    @classmethod
    def from_path(cls, path: Path) -> RecoveryFile:
        """Parse the name of the file at `path`. Raise OSError if it does not exist."""
        stat_result, match = path.stat(), _FILE_NAME_PATTERN.match(path.name)
        document_id, priority, rank_digits = (
            match.group("id", "priority", "rank") if match else (path.stem, "", "")
        )
        priority = int(priority or RetentionPriority.POINTS)
        default_rank = Rank(1, 1) if priority == RetentionPriority.SETTINGS else _UNKNOWN_RANK
        rank = Rank(*map(int, rank_digits)) if rank_digits else default_rank
        return cls(
            path,
            datetime.fromtimestamp(stat_result.st_mtime),
            stat_result.st_size,
            document_id,
            priority,
            rank,
        )

    @property
    def title(self) -> str:
        """The menu text: NAME and the modification time."""
        return f"{self.path.stem.partition(' ')[2]}, {self.modified_time:%d %b %H:%M:%S}"

    def delete_files(self) -> None:
        """Delete the file and its sidecar, ignoring errors."""
        with suppress(OSError):
            self.path.unlink()
            self.path.with_suffix(_SIDECAR_SUFFIX).unlink()


@dataclass(frozen=True, eq=False)
class UnsavedContent:
    """A scene or lesson to write to the recovery file of `document_id`, under the title `name`."""

    content: Content
    document_id: str
    priority: RetentionPriority
    name: str
    baseline: Content | None = None  # the version that a file or a built-in example holds
    journal: EditJournal | None = None  # of a scene's table
    is_built_in: bool = False  # the document began as a built-in example or lesson

    @property
    def is_disposable(self) -> bool:
        """Whether it differs from a built-in example only in its run settings."""
        return self.is_built_in and self.priority <= RetentionPriority.SETTINGS


def get_app_data_directory() -> Path:
    """Return the directory of preferences and recovery files: `GDVIZ_HOME`, or the platform's."""
    return Path(os.getenv("GDVIZ_HOME") or platformdirs.user_data_dir("gdviz", appauthor=False))


class RecoveryStore:
    """Writes, lists and evicts the files in the recovery directory."""

    def __init__(self) -> None:
        self.directory = get_app_data_directory() / "unsaved"
        self._written_tables = WeakValueDictionary[str, Table]()  # by document ID

    def list_files(self) -> list[RecoveryFile]:
        """Return the recovery files, newest first."""
        files = []
        for path in self.directory.glob(f"*{scene_format.SCENE_SUFFIX}"):
            with suppress(OSError):  # another window may have just removed it
                files.append(RecoveryFile.from_path(path))
        return sorted(files, key=lambda file: file.modified_time, reverse=True)

    def write_unsaved(self, unsaved: UnsavedContent, report_progress: ProgressCallback) -> None:
        """Write or replace the recovery file of `unsaved.document_id`, then evict old files."""
        content, document_id = unsaved.content, unsaved.document_id
        rank = _rank_unsaved(content, unsaved.baseline)
        path = self._build_path(document_id, unsaved.priority, rank, unsaved.name)
        with self._guard_write():
            if not self._rename_previous_copy(document_id, path):
                self._written_tables.pop(document_id, None)
            if isinstance(content, Lesson):
                scene_format.save_lesson(content, path, report_progress)
            else:
                journal = unsaved.journal or EditJournal(content.data.table)
                self._write_scene(content, journal, document_id, path, report_progress)
        self._evict_copies(document_id)

    def _write_scene(
        self,
        scene: Scene,
        journal: EditJournal,
        document_id: str,
        path: Path,
        report_progress: ProgressCallback,
    ) -> None:
        """Write a large table only once, and later changes to a sidecar file."""
        if journal.is_small or self._written_tables.get(document_id) is not journal.base:
            path.with_suffix(_SIDECAR_SUFFIX).unlink(missing_ok=True)
            scene_format.save_scene(scene, path, report_progress, table=journal.base)
            self._written_tables[document_id] = journal.base
        if not journal.is_small:
            edits = [serialize_edit(edit) for edit in journal.edits]
            changes = {**scene_format.serialize_scene(scene), "edits": edits}
            write_bytes(path.with_suffix(_SIDECAR_SUFFIX), json.dumps(changes).encode())
            path.touch()

    def save_with_backup(
        self,
        content: Content,
        path: Path,
        report_progress: ProgressCallback = ignore_progress,
        *,
        require_backup: bool = True,
    ) -> None:
        """Save `content` to `path`, first copying any different file that is there.

        If that copy fails, raise InputError and leave `path` unchanged, or with
        `require_backup=False` save regardless.
        """
        archive = scene_format.pack_archive(content)
        if path.is_file() and not scene_format.matches_archive(path, archive):
            try:
                self._back_up_file(path, content, report_progress)
            except InputError as error:
                if require_backup:
                    raise InputError(
                        f"Cannot back up {path} before replacing it. {error}"
                    ) from None
        scene_format.write_archive(archive, path, report_progress)

    def _back_up_file(
        self, path: Path, replacement: Content, report_progress: ProgressCallback
    ) -> None:
        """Copy the file at `path`, ranked by the content that `replacement` lacks."""
        if not (data := read_bytes(path)):
            return
        try:
            counts = count_changes(
                scene_format.read_archive(data, path.name, report_progress), replacement
            )
            rank = Rank.from_counts(counts)
        except InputError:  # damaged, or in a newer format
            rank = _UNKNOWN_RANK
        path_hash = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
        document_id = f"{path_hash[:16]}_{uuid.uuid4().hex[:16]}"
        copy = self._build_path(
            document_id, RetentionPriority.REPLACED, rank, f"{path.stem[:28]} (replaced)"
        )
        with self._guard_write():
            write_bytes(copy, data)
        self._evict_copies(document_id)

    def _build_path(
        self, document_id: str, priority: RetentionPriority, rank: Rank, name: str
    ) -> Path:
        """Return the recovery file's path, "ID-DIGITS NAME.gdviz", with `name` sanitized."""
        name = formatting.truncate_text(unicodedata.normalize("NFC", name), 40)
        name = re.sub(r"[^\w .()'-]", "_", name) or "Placed points"
        return self.directory / (
            f"{document_id}-{priority:d}{rank.manual}{rank.total} {name}{scene_format.SCENE_SUFFIX}"
        )

    def _rename_previous_copy(self, document_id: str, path: Path) -> Path | None:
        """Move any copy of `document_id` to `path`, and return its previous path.

        Deleting it after writing `path` would be unsafe: where the file system ignores case or
        Unicode normalization, two different names can be the same file.
        """
        previous = next(self.directory.glob(f"{document_id}-*{scene_format.SCENE_SUFFIX}"), None)
        if previous and previous != path:
            for suffix in _SIDECAR_SUFFIX, scene_format.SCENE_SUFFIX:
                with suppress(FileNotFoundError):
                    previous.with_suffix(suffix).replace(path.with_suffix(suffix))
        return previous

    @contextmanager
    def _guard_write(self) -> Iterator[None]:
        """Create the directory, and convert an OSError in the block to InputError."""
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise InputError(f"Cannot write {self.directory}: {error.strerror}.") from None

    def _evict_copies(self, current_id: str) -> None:
        """Apply the limits on count and size. The copy of `current_id` always stays."""
        retained: list[RecoveryFile] = []
        for copy in self.list_files():
            if copy.document_id != current_id and _is_superseded(copy, retained):
                copy.delete_files()
            else:
                retained.append(copy)
        large_copies = [copy for copy in retained if copy.size_bytes > _SMALL_FILE_BYTES]
        total_bytes = 0
        for index, copy in enumerate(sorted(large_copies, key=_get_priority, reverse=True)):
            if (
                total_bytes + copy.size_bytes > _MAX_TOTAL_BYTES
                and index >= 2
                and copy.document_id != current_id
            ):
                copy.delete_files()
            else:
                total_bytes += copy.size_bytes


def _rank_unsaved(content: Content, baseline: Content | None) -> Rank:
    """Rank additions to `baseline` or deletions from it, whichever are more."""
    counts = count_changes(content, baseline)
    if baseline is not None:
        counts = ChangeCount(*map(max, counts, count_changes(baseline, content), strict=True))
    return Rank.from_counts(counts)


def _is_superseded(copy: RecoveryFile, newer_copies: list[RecoveryFile]) -> bool:
    """Return whether enough `newer_copies` of equal priority and no lower rank evict `copy`."""
    dominating = [
        newer.document_id.partition("_")[0]
        for newer in newer_copies
        if newer.priority == copy.priority and newer.rank.dominates(copy.rank)
    ]
    same_file_count = dominating.count(copy.document_id.partition("_")[0])
    return len(dominating) >= _MAX_FILE_COUNT or same_file_count >= _MAX_COPIES_PER_FILE


def _get_priority(copy: RecoveryFile) -> tuple[bool, int, int]:
    """Return the sort key for the size limit. Manual changes count for more than imported rows."""
    return (
        copy.priority > RetentionPriority.SETTINGS,
        2 * copy.rank.manual + copy.rank.total,
        copy.priority,
    )


def read_recovery_file(path: Path, report_progress: ProgressCallback) -> Scene | Lesson:
    """Read the recovery file at `path`, and apply the edits in its sidecar if there is one."""
    content = scene_format.read_archive(read_bytes(path), path.name, report_progress)
    if (
        isinstance(content, Lesson)
        or not (sidecar_path := path.with_suffix(_SIDECAR_SUFFIX)).exists()
    ):
        return content
    with scene_format.translate_read_errors(sidecar_path.name):
        changes = json.loads(read_bytes(sidecar_path))
        edits = tuple(map(deserialize_edit, changes["edits"]))
        return scene_format.deserialize_scene(
            changes, EditJournal(content.data.table, edits).replay_edits()
        )
