"""The range, scale and coordinate mapping of the x axis of every plot against the epoch."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from gdviz.core.types import Array, Indices
from gdviz.ui.plots.axes import Scale, round_up, to_log_count
from gdviz.ui.plots.decimation import find_bucket_extrema
from gdviz.viewmodel.frame import Frame

AXIS_LIMIT_STEPS = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
_MARGIN_FRACTION = 0.015


@dataclass(frozen=True)
class EpochAxis:
    """An axis from epoch 0 to `max_epoch`. Pass `x_range` and `scale` to `Plot.set_axes`.

    A logarithmic axis is linear from epoch 0 to 1, so that it includes epoch 0.
    """

    max_epoch: float = 100
    is_log: bool = False

    @classmethod
    def from_frame(cls, frame: Frame) -> Self:
        """Create the axis for the visible runs and the external trajectories of `frame`."""
        if not (selected := frame.selected_snapshot) or not frame.visible_snapshots:
            return cls()
        trajectory_limits = [
            round_up(max(len(trajectory.param_history) - 1, 1), AXIS_LIMIT_STEPS)
            for trajectory in frame.scene.trajectories
            if trajectory.param_history.shape[1] == len(selected.params)
        ]
        return cls(max([_compute_epoch_limit(frame), *trajectory_limits]), frame.has_log_epochs)

    @property
    def scale(self) -> Scale:
        return "log_count" if self.is_log else "count"

    @property
    def x_range(self) -> tuple[float, float]:
        """The range in axis coordinates, with a margin at each end."""
        end = self.map_to_x(self.max_epoch)
        return -_MARGIN_FRACTION * end, (1 + _MARGIN_FRACTION) * end

    def map_to_x(self, epoch: float) -> float:
        """Map one epoch, which may be fractional, to its axis coordinate."""
        return float(self.map_to_xs(np.array(epoch)))

    def map_to_xs(self, epochs: Array | Indices) -> Array:
        """Map `epochs` to axis coordinates."""
        values = np.asarray(epochs, dtype=float)
        return to_log_count(values) if self.is_log else values

    def map_to_epochs(self, xs: Array) -> Array:
        """Invert `map_to_xs`."""
        if not self.is_log:
            return xs
        unit = math.log10(2)
        return np.where(xs < unit, xs / unit, 10 ** np.minimum(xs - unit, 15))

    def map_to_epoch(self, x: float) -> int:
        """Return the non-negative integer epoch nearest to the axis coordinate `x`."""
        return max(0, round(float(self.map_to_epochs(np.array(x)))))

    def sample_epochs(self, values: Array) -> Indices:
        """Return the sorted epochs that preserve the extrema of `values` at this axis's scale."""
        samples = [find_bucket_extrema(values)]
        length = len(values)
        while self.is_log and length > 600:  # early epochs are wider, so their buckets are smaller
            length //= 5
            samples.append(find_bucket_extrema(values[:length]))
        return np.unique(np.concatenate(samples))


def _compute_epoch_limit(frame: Frame) -> float:
    """Return the last epoch of the axis. A linear axis grows in steps, to resolve early epochs."""
    snapshots = frame.visible_snapshots
    full_limit = round_up(
        max(10, *(snapshot.computed_epoch for snapshot in snapshots)), AXIS_LIMIT_STEPS
    )
    if frame.has_log_epochs:
        return full_limit
    revealed_epoch = max(snapshot.max_viewed_epoch + bool(snapshot.batch) for snapshot in snapshots)
    if frame.can_step_by_batch:
        return min(full_limit, round_up(max(5, revealed_epoch)))
    return full_limit if full_limit <= 200 else min(full_limit, round_up(max(50, revealed_epoch)))
