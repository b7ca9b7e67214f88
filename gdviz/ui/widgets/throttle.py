"""Rate limiting for text that changes with every frame."""

from collections.abc import Callable
from time import perf_counter

from PySide6.QtCore import QObject, Qt, QTimer, Slot
from PySide6.QtGui import QGuiApplication


class Throttle(QObject):
    """Limits how often `callback` runs during playback and drags, so that text stays readable.

    A timer makes one trailing call after the last skipped request.
    """

    def __init__(
        self, parent: QObject, callback: Callable[[], object], interval_ms: int = 130
    ) -> None:
        super().__init__(parent)
        self._callback, self._last_call_time = callback, 0.0
        self._trailing_timer = QTimer(self, singleShot=True, interval=interval_ms)
        self._trailing_timer.timeout.connect(self._run_callback)

    def request_call(self, *, is_playing: bool) -> None:
        """Run the callback now, or defer it if it ran too recently.

        The minimum interval is 50 ms during a drag, `interval_ms` if `is_playing`, and otherwise 0.
        """
        is_dragging = QGuiApplication.mouseButtons() != Qt.MouseButton.NoButton
        min_interval_s = self._trailing_timer.interval() / 1000 if is_playing else 0
        min_interval_s = 0.05 if is_dragging else min_interval_s
        if perf_counter() - self._last_call_time < min_interval_s:
            self._trailing_timer.start()
        else:
            self._run_callback()

    @Slot()
    def _run_callback(self) -> None:
        """Cancel the trailing call, record the time, and call the callback."""
        self._trailing_timer.stop()
        self._last_call_time = perf_counter()
        self._callback()
