"""Drawing of externally supplied trajectories on the landscape and loss plots."""

from collections.abc import Iterator

from PySide6.QtCore import QPointF

from gdviz.core.types import Array
from gdviz.scene.trajectory import ExternalTrajectory
from gdviz.ui.painter import DASHED, ThemedPainter
from gdviz.ui.plots.plot import Plot
from gdviz.viewmodel.frame import Frame

_MARKED_STEP_COUNT = 25


def assign_colors(plot: Plot, frame: Frame) -> Iterator[tuple[ExternalTrajectory, str]]:
    """Yield each trajectory with the selected run's parameter count, preferring unused colors."""
    used_indices = [run_spec.color_index for run_spec in frame.scene.runs]
    color_indices = sorted(
        range(len(plot.theme.run_colors)),
        key=lambda index: (index in used_indices, index not in (3, 4), index),
    )
    for trajectory, color_index in zip(frame.scene.trajectories, color_indices, strict=False):
        if frame.selected_snapshot and trajectory.param_history.shape[1] == len(
            frame.selected_snapshot.params
        ):
            yield trajectory, plot.theme.run_colors[color_index]


def add_trajectory(plot: Plot, points: Array, color: str) -> None:
    """Add a dashed curve through `points`, so that a coinciding run remains visible."""
    plot.add_curve(points[:, 0], points[:, 1], color, 2.4, DASHED)


def paint_trajectory_markers(
    painter: ThemedPainter, plot: Plot, points: Array, name: str, color: str
) -> None:
    """Mark the first steps, and label the last point that is in view with `name`."""
    positions = [
        QPointF(*position) for position in zip(*plot.map_to_pixels(*points.T), strict=True)
    ]
    for position in positions[1:_MARKED_STEP_COUNT]:
        painter.draw_circle(position, 2.6, color)
    if visible_positions := [position for position in positions if plot.area.contains(position)]:
        painter.draw_label(visible_positions[-1], name, color)
