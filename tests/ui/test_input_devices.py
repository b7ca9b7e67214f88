"""Tests of mouse, trackpad and touchscreen gestures."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPointingDevice
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support import FIVE_POINTS, make_scene


def test_click_with_small_movement_adds_point(driver):
    position = driver.map_to_window(driver.fit_plot, 5, 5)
    driver.send_mouse_event(QTest.mousePress, position)
    driver.move_mouse(position + QPoint(4, 4))
    driver.send_mouse_event(QTest.mouseRelease, position + QPoint(4, 4))
    assert driver.points == [pytest.approx((5, 5), abs=0.04)]


def test_trackpad_pinch_zooms(driver):
    driver.open_scene(make_scene(*FIVE_POINTS))
    before, position = np.ptp(driver.fit_plot.x_range), QPointF(200, 150)
    positions = position, position, driver.fit_plot.mapToGlobal(position)
    gesture_type = Qt.NativeGestureType.ZoomNativeGesture
    device = QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(
        driver.fit_plot.viewport(),
        QNativeGestureEvent(gesture_type, device, 2, *positions, 0.25, QPointF()),
    )
    driver.wait_until_idle()
    assert np.ptp(driver.fit_plot.x_range) == pytest.approx(before / 1.25)


def test_touchscreen_pinch_zooms_without_adding_point(driver):
    driver.open_scene(make_scene(*FIVE_POINTS))
    before, position = np.ptp(driver.fit_plot.x_range), driver.map_to_window(driver.fit_plot, 3, 3)
    device, window = QTest.createTouchDevice(), driver.window.windowHandle()
    for phase, offset in (
        ("press", 30),
        *(("move", pixels) for pixels in range(35, 65, 5)),
        ("release", 60),
    ):
        touch = QTest.touchEvent(window, device, False)
        for finger, sign in enumerate((-1, 1)):
            getattr(touch, phase)(finger, position + QPoint(sign * offset, 0), window)
        touch.commit()
    driver.wait_until_idle()
    assert np.ptp(driver.fit_plot.x_range) < before / 1.5
    assert len(driver.points) == 5
