"""Translation of mouse and touch events into gestures, in pixels of the plotting area."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QMouseEvent,
    QNativeGestureEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QGestureEvent, QPinchGesture


class GestureView(pg.GraphicsView):
    """A view whose subclass overrides the `handle_*` methods, and updates `area` and `origin`."""

    gesture_finished = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.grabGesture(Qt.GestureType.PinchGesture)
        self.area, self.origin = QRectF(0, 0, 1, 1), QPointF()
        self.mouse_position: QPointF | None = None
        self._press_position: QPointF | None = None
        self.is_shift_pressed = False  # at the last press
        self._is_dragging = False

    @property
    def is_pressed(self) -> bool:
        """Whether the left button is down after a press in the plotting area."""
        return self._press_position is not None

    def clamp_to_area(self, position: QPointF) -> QPointF:
        """Return the point of the plotting area that is nearest to `position`."""
        area = self.area
        return QPointF(
            min(max(position.x(), 0), area.width()), min(max(position.y(), 0), area.height())
        )

    def handle_hover(self, position: QPointF | None) -> None:
        """Handle a move with no button down. `position` is None outside the plotting area."""

    def handle_press(self, position: QPointF) -> None:
        """Handle a press of the left button."""

    def handle_drag(self, position: QPointF, delta: QPointF) -> None:
        """Handle a move by `delta` pixels with the left button down."""

    def handle_release(self, position: QPointF, *, is_click: bool) -> None:
        """Handle a release of the left button. `is_click` is true if no drag occurred."""

    def handle_right_click(self, position: QPointF) -> None:
        """Handle a press of the right button."""

    def handle_zoom(self, position: QPointF, factor: float) -> None:
        """Handle a wheel or pinch that scales the ranges by `factor`. Below 1 it zooms in."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Call `handle_press` or `handle_right_click` for a press inside the plotting area."""
        position = event.position() - self.origin
        if not self.area.contains(position) or self._press_position is not None:
            return
        if event.button() == Qt.MouseButton.LeftButton:
            self.mouse_position = self._press_position = position
            self.is_shift_pressed = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self.handle_press(position)
        elif event.button() == Qt.MouseButton.RightButton:
            self.handle_right_click(position)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Treat a double click as another press."""
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Call `handle_hover`, or `handle_drag` once a press has moved beyond Qt's threshold."""
        position = event.position() - self.origin
        drag_threshold = QApplication.startDragDistance()
        if self._press_position is None or self.mouse_position is None:
            self.mouse_position = position if self.area.contains(position) else None
            self.handle_hover(self.mouse_position)
        elif (
            self._is_dragging
            or (position - self._press_position).manhattanLength() >= drag_threshold
        ):
            self._is_dragging = True
            delta = position - self.mouse_position
            self.mouse_position = position
            self.handle_drag(position, delta)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """End a left-button press: call `handle_release`, and emit `gesture_finished`."""
        if event.button() == Qt.MouseButton.LeftButton and self._press_position is not None:
            position, is_click = self._press_position, not self._is_dragging
            self._press_position, self._is_dragging = None, False
            self.handle_release(position, is_click=is_click)
            self.gesture_finished.emit()

    def leaveEvent(self, event: QEvent) -> None:
        """Clear the hover state, unless the left button is down."""
        if self._press_position is None:
            self.mouse_position = None
            self.handle_hover(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Call `handle_zoom` at the mouse, with a factor of 0.85 per wheel notch."""
        self.handle_zoom(
            self.clamp_to_area(event.position() - self.origin),
            0.85 ** (event.angleDelta().y() / 120),
        )

    def event(self, event: QEvent) -> bool:
        """Zoom on a pinch: a native gesture on a trackpad or a Qt gesture on a touch screen."""
        if isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                self._handle_pinch(event.globalPosition(), 1 + event.value())
            return True
        if isinstance(event, QGestureEvent):
            if isinstance(pinch := event.gesture(Qt.GestureType.PinchGesture), QPinchGesture):
                self._is_dragging = self.is_pressed  # the first touch must not count as a click
                self._handle_pinch(pinch.centerPoint(), pinch.scaleFactor())
            return True
        return bool(super().event(event))

    def _handle_pinch(self, center: QPointF, scale_factor: float) -> None:
        """Call `handle_zoom` at the global position `center` with 1 / `scale_factor`."""
        if scale_factor > 0:
            self.handle_zoom(
                self.clamp_to_area(self.mapFromGlobal(center) - self.origin), 1 / scale_factor
            )
