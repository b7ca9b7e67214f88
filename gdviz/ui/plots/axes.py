"""Axes with sparse, round tick values for linear, logarithmic, integer and date scales."""

import math
from typing import Literal

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter

from gdviz.core import formatting
from gdviz.core.data.table import Column
from gdviz.core.types import Array
from gdviz.ui.painter import ThemedPainter
from gdviz.ui.theme import LIGHT, Theme

type Scale = Literal["number", "log", "count", "log_count", "date", "none"]
type Ticks = list[tuple[float, str]]

_RIGHT_OVERHANG = 13  # pixels of margin to the right of a plot
_MAX_DATE_DAYS = 2_900_000  # days from 1970; later years would have five digits


def select_scale(column: Column) -> Scale:
    """Return the axis scale for the values of `column`."""
    return "date" if column.kind == "date" else "number"


def round_up(value: float, steps: tuple[float, ...] = (1, 2, 5, 10)) -> float:
    """Return the smallest product of one of `steps` and a power of 10 that is >= `value`."""
    power = 10.0 ** math.floor(math.log10(value))
    return next((step * power for step in steps if step * power >= value * (1 - 1e-9)), 10 * power)


def to_log_count(counts: Array) -> Array:
    """Map `counts` to the "log_count" scale: log10(2·count) from 1 up, and linear from 0 to 1."""
    return np.where(counts < 1, counts * math.log10(2), np.log10(2 * np.maximum(counts, 1)))


def compute_ticks(scale: Scale, low: float, high: float, max_count: float) -> Ticks:
    """Return at most about `max_count` (value, label) pairs from `low` to `high`.

    On a log scale, `low`, `high` and the returned values are base-10 logarithms.
    """
    if scale == "none":
        return []
    span, max_count = high - low, max(max_count, 2.5)
    if scale == "date" and -700_000 < low < high < _MAX_DATE_DAYS and span > 1e-4:
        return _compute_date_ticks(low, high, max_count)
    if scale == "log":
        return _compute_log_ticks(low, high, max_count)
    if scale == "log_count":
        return _compute_log_count_ticks(high, max_count)
    step = max(round_up(span / max_count), 1 if scale == "count" else 0)
    values = [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
    if scale == "count":
        return [
            (v, f"{v / 1e6:g}M" if step >= 1e5 and high >= 1e6 else f"{v:,.0f}") for v in values
        ]
    digits = math.floor(math.log10(max(-low, high, step))) - math.floor(math.log10(step)) + 1
    return [(value, formatting.format_number(value, min(digits, 16))) for value in values]


def _compute_log_ticks(low: float, high: float, max_count: float) -> Ticks:
    """Return (log10 value, label) ticks at powers of 10, or finer steps in a short range."""
    if high - low < 0.8:
        return [
            (math.log10(v), text)
            for v, text in compute_ticks("number", 10**low, 10**high, max_count)
            if v > 0
        ]
    stride = int(max(1, round_up((high - low) / max_count, (1, 2, 3, 5, 10))))
    mantissas = (
        (1, 2, 5)
        if 3 * (high - low) <= max_count
        else (1, 3)
        if 2 * (high - low) <= max_count
        else (1,)
    )
    powers = [p for p in range(math.floor(low), math.floor(high) + 1) if p % stride == 0]
    candidates = [(p + math.log10(mantissa), mantissa, p) for p in powers for mantissa in mantissas]
    is_fixed_point = low > -4 and high < 6
    return [
        (
            value,
            formatting.format_ascii_number(mantissa * 10.0**p)
            if is_fixed_point or p == 0
            else f"{mantissa}e{p}".replace("-", "−"),
        )
        for value, mantissa, p in candidates
        if low <= value <= high
    ]


def _compute_log_count_ticks(high: float, max_count: float) -> Ticks:
    """Return ticks at 0 and at round counts from 1, up to the axis coordinate `high`."""
    offset = math.log10(2)
    exponents = [value for value, _ in _compute_log_ticks(0, max(high - offset, 1), max_count)]
    if offset / high * max_count < 0.25:  # the labels of 0 and 1 would overlap
        exponents = exponents[1:]
    return [(0.0, "0")] + [
        (value + offset, f"{10**value / 1e6:g}M" if value >= 6 else f"{10**value:,.0f}")
        for value in exponents
    ]


def _compute_date_ticks(low: float, high: float, max_count: float) -> Ticks:
    """Return (day, ISO label) ticks at round calendar steps, for days since 1970."""
    min_step_days = (high - low) / max_count
    units = (
        ("s", 1 / 86400, (1, 5, 15, 30)),
        ("m", 1 / 1440, (1, 5, 15, 30, 60, 180, 360, 720)),
        ("D", 1, (1, 2, 7, 14)),
        ("M", 30.4, (1, 3, 6)),
        ("Y", 365.25, (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000)),
    )
    unit, step = next(
        (u, n) for u, days, counts in units for n in counts if n * days >= min_step_days
    )
    bounds = np.array([low * 86400, high * 86400]).astype("int64").astype("M8[s]")
    first, last = bounds.astype(f"M8[{unit}]").astype(int) + (origin := 1970 * (unit == "Y"))
    timestamps = (np.arange(first - first % step, last + 1, step) - origin).astype(f"M8[{unit}]")
    days = timestamps.astype("M8[s]").astype(int) / 86400
    labels = [str(timestamp).replace("T", " ") for timestamp in timestamps]
    labels = [label[5:] if unit in "sm" else label for label in labels]
    return [
        (day, label) for day, label in zip(days.tolist(), labels, strict=True) if low <= day <= high
    ]


def _measure_max_label_width(tick_marks: Ticks, theme: Theme) -> int:
    metrics = QFontMetrics(theme.get_font(12))
    return max((metrics.horizontalAdvance(text) for _, text in tick_marks), default=0)


class Axis(pg.AxisItem):
    """An axis that draws its tick labels and title as plain text, since pyqtgraph renders HTML."""

    def __init__(self, side: str) -> None:
        super().__init__(side)
        self.tick_marks: Ticks = []
        self.title, self._theme, self._title_fraction = "", LIGHT, 1.0
        self.is_title_inline = False  # whether the title is beside the tick labels, to save height

    def set_title(self, title: str, theme: Theme, fraction: float = 1) -> None:
        """Set the title.

        On a vertical axis it is centered on the lowest `fraction` of the length.
        """
        if (title, theme, fraction) != (self.title, self._theme, self._title_fraction):
            self.title, self._theme, self._title_fraction = title, theme, fraction
            self.update()
        if self.orientation == "bottom":
            self.setHeight(theme.scale_pixels(22 if self.is_title_inline else 38))

    def set_scale(self, scale: Scale, low: float, high: float, pixel_length: float) -> None:
        """Compute ticks from `low` to `high` whose labels fit in `pixel_length`."""
        is_horizontal, theme = self.orientation == "bottom", self._theme
        tick_marks = compute_ticks(
            scale,
            low,
            high,
            pixel_length
            / theme.scale_pixels(56 if is_horizontal else 24 if scale == "log" else 38),
        )
        if (
            is_horizontal
            and len(tick_marks) * (_measure_max_label_width(tick_marks, theme) + 14) > pixel_length
        ):
            tick_marks = compute_ticks(
                scale, low, high, pixel_length / (_measure_max_label_width(tick_marks, theme) + 20)
            )
        self.set_ticks(tick_marks)

    def set_ticks(self, tick_marks: Ticks) -> None:
        """Set the (value, label) pairs, and fit a vertical axis's width to the labels."""
        if tick_marks != self.tick_marks:
            self.tick_marks = tick_marks
            self.update()
        width = max(
            _measure_max_label_width(tick_marks, self._theme), self._theme.scale_pixels(28)
        ) + self._theme.scale_pixels(28)
        if self.orientation != "bottom" and width != self.fixedWidth:
            self.setWidth(width)

    def boundingRect(self) -> QRectF:
        """Return the axis rectangle, extended for labels that overhang its ends.

        It stays inside the plot, because Qt only partly repaints a cached item that exceeds its
        view.
        """
        rect: QRectF = self.mapRectFromParent(self.geometry())
        if self.orientation == "bottom":
            return rect.adjusted(-self.x(), 0, self._theme.scale_pixels(_RIGHT_OVERHANG), 0)
        return rect.adjusted(0, -self.y(), 0, self._theme.scale_pixels(18))

    def paint(self, qpainter: QPainter, *_: object) -> None:
        """Paint the axis line, the tick labels and the title."""
        rect = QRectF(0, 0, self.size().width(), self.size().height())
        low, high = self.range
        relative_ticks = [((value - low) / (high - low), text) for value, text in self.tick_marks]
        painter = ThemedPainter(qpainter, self._theme, rect)
        if self.orientation == "bottom":
            self._paint_horizontal(painter, relative_ticks)
        else:
            self._paint_vertical(painter, relative_ticks)

    def _paint_horizontal(self, painter: ThemedPainter, relative_ticks: Ticks) -> None:
        """Paint a bottom axis's line, tick labels and title. Ticks are fractions of its length."""
        rect = painter.area
        line_height = self._theme.scale_pixels(17)
        title = formatting.truncate_text(self.title, 80)
        painter.qpainter.fillRect(QRectF(0, 0, rect.width(), 1), QColor(self._theme.border))
        for fraction, text in relative_ticks:
            half_width = painter.measure_text_width(text) / 2 + 1
            center_x = min(
                fraction * rect.width(),
                rect.width() + self._theme.scale_pixels(_RIGHT_OVERHANG) - half_width,
            )
            painter.draw_text(QRectF(center_x - half_width, 3, 2 * half_width, line_height), text)
        title_rect = (
            QRectF(4 - self.x(), 3, self.x() - 8, line_height)
            if self.is_title_inline
            else QRectF(0, line_height + 3, rect.width(), line_height)
        )
        painter.draw_text(
            title_rect, painter.elide_text(title, title_rect.width(), 13), self._theme.text, size=13
        )

    def _paint_vertical(self, painter: ThemedPainter, relative_ticks: Ticks) -> None:
        """Paint a side axis's line, labels and rotated title. Ticks are fractions of its length."""
        rect = painter.area
        line_height = self._theme.scale_pixels(18)
        is_left = self.orientation == "left"
        painter.qpainter.fillRect(
            QRectF(rect.width() - 1 if is_left else 0, 0, 1, rect.height()),
            QColor(self._theme.border),
        )
        alignment = Qt.AlignmentFlag.AlignRight if is_left else Qt.AlignmentFlag.AlignLeft
        for fraction, text in relative_ticks:
            label_rect = QRectF(
                6, (1 - fraction) * rect.height() - line_height / 2, rect.width() - 12, line_height
            )
            painter.draw_text(label_rect, text, align=alignment | Qt.AlignmentFlag.AlignVCenter)
        painter.qpainter.translate(0 if is_left else rect.width() - line_height, rect.height() + 10)
        painter.qpainter.rotate(-90)
        title = painter.elide_text(formatting.truncate_text(self.title, 80), rect.height() + 18, 13)
        painter.draw_text(
            QRectF(0, 0, rect.height() * self._title_fraction + 20, line_height),
            title,
            self._theme.text,
            size=13,
        )
