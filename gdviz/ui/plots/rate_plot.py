"""The base class of plots whose x axis is the selected run's learning rate."""

from PySide6.QtCore import QPointF

from gdviz.core import formatting
from gdviz.ui.painter import ThemedPainter
from gdviz.ui.plots.plot import Plot
from gdviz.viewmodel.run_snapshot import RunSnapshot


class RatePlot(Plot):
    """Marks the selected run's learning rate, and requests new ones."""

    def request_rate(self, rate: float) -> None:
        """Emit `options_requested` to set `rate`, rounded to three significant digits."""
        self.options_requested.emit({"rate": formatting.round_significant(rate, 3)})

    def paint_rate_marker(
        self, painter: ThemedPainter, snapshot: RunSnapshot, x: float, top: float = 0
    ) -> None:
        """Paint the run's line and drag handle at `x` in data units, from pixel `top` downward."""
        handle, color = self._get_handle_position(x), self.get_run_color(snapshot)
        painter.draw_line(
            QPointF(handle.x(), top), QPointF(handle.x(), self.area.bottom()), color, 2
        )
        painter.draw_circle(handle, 6, color, self.theme.card, 1.5)
        painter.reserve_point(handle)

    def paint_rate_label(self, painter: ThemedPainter, snapshot: RunSnapshot, x: float) -> None:
        """Label the line of `paint_rate_marker`, at the lowest position that covers no label."""
        text = f"α = {formatting.format_number(snapshot.trainer.rate, 3)}"
        if not self.x_range[0] <= x <= self.x_range[1]:
            text += ", off the axis"
        handle, half_width = self._get_handle_position(x), painter.measure_text_width(text) / 2 + 3
        offset = half_width + self.theme.scale_pixels(8)
        positions = (
            handle + QPointF(side * offset, -self.theme.scale_pixels(1 + 8 * row))
            for row in range(12)
            for side in (-1, 1)
            if half_width <= handle.x() + side * offset <= self.area.right() - half_width
        )
        painter.draw_label_on_curve(positions, text, self.get_run_color(snapshot))

    def _get_handle_position(self, x: float) -> QPointF:
        """Return the pixel of the drag handle for `x`, clamped to the plotting area."""
        x_pixel = self.map_to_unclamped_pixels(x, self.y_range[0])[0]
        return QPointF(
            min(max(x_pixel, 1), self.area.right() - 1),
            self.area.bottom() - self.theme.scale_pixels(8),
        )
