"""The association between an open scene or lesson and its file."""

from dataclasses import dataclass
from pathlib import Path

from gdviz.io.atomic_write import FileSignature, read_signature
from gdviz.scene.lesson import Lesson


@dataclass
class FileRecord[T]:
    """A file's `path`, with its content and `signature` when it was last opened or saved."""

    saved_content: T
    path: Path | None = None
    signature: FileSignature = None

    def is_changed_on_disk(self) -> bool:
        """Return whether another program has written the file since. A deleted file has not."""
        return self.path is not None and read_signature(self.path) not in (None, self.signature)


@dataclass
class LessonFile(FileRecord[Lesson | None]):
    """The origin of an open lesson. `saved_content` is None if it has never been saved."""

    built_in_name: str = ""  # the name of the built-in lesson that it was opened from
    is_recovered: bool = False  # `saved_content` exists only as a recovery file
