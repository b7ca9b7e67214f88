"""A cache of what has been computed for one dataset."""

from collections.abc import Callable
from typing import Any, cast

from gdviz.core.data.dataset import Dataset

_MAX_ENTRIES = 200


class ProblemCache:
    """Evicts the least recently used entry. If threads share it, two may compute the same value."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._entries: dict[object, Any] = {}

    def get_or_compute[T](self, key: object, compute: Callable[[], T]) -> T:
        """Return the value for the hashable `key`, calling `compute` if there is none."""
        value = self._entries.pop(key, None)
        self._entries[key] = value = compute() if value is None else value
        for stale_key in list(self._entries)[:-_MAX_ENTRIES]:
            self._entries.pop(stale_key, None)
        return cast(T, value)
