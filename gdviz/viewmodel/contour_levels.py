"""Selection of the loss values at which contours are drawn."""

import math

import numpy as np

from gdviz.core import formatting
from gdviz.core.types import Array
from gdviz.viewmodel.loss_slice import LossSlice

_LEVEL_COUNT = 12
# The R2 low-discrepancy sequence (Roberts, 2018). A regular grid could miss a narrow valley.
_SAMPLE_POINTS = 2 * (np.arange(1, 1501)[:, None] * [0.7548776662, 0.5698402910] % 1) - 1


class ContourLevels:
    """Round-number contour levels, spaced so that both low and high regions get contours.

    `excess_losses` is ascending and relative to `LossSlice.base_loss`. `labels` has the text for
    each level. Both are empty if the loss is constant or undefined in the region.
    """

    def __init__(
        self,
        loss_slice: LossSlice,
        center: Array,
        half_axes: Array,
        max_excess_loss: float = np.inf,
    ) -> None:
        """Choose levels up to `max_excess_loss` for a parallelogram in `loss_slice`.

        Each row of `half_axes`, shape (2, 2), points from `center` to the midpoint of an edge.
        """
        samples = loss_slice.compute_excess_loss(center + _SAMPLE_POINTS @ half_axes)
        samples = np.sort(samples[(np.abs(samples) < 1e290) & (samples <= max_excess_loss)])
        self.excess_losses: Array = np.zeros(0)
        self.labels: list[str] = []
        if len(samples) < 2 or samples[0] == samples[-1]:
            return
        area_fractions = np.sqrt(np.linspace(0, 1, len(samples)))
        loss_range = (samples[int(0.85 * len(samples))] - samples[0]) or samples[-1] - samples[0]
        loss_fractions = np.sqrt(np.minimum((samples - samples[0]) / loss_range, 1))
        target_levels = np.interp(
            np.linspace(0, 1, _LEVEL_COUNT + 2),
            0.65 * area_fractions + 0.35 * loss_fractions,
            samples,
        )
        labels_by_level: dict[float, str] = {}
        for previous_level, level, next_level in zip(
            target_levels, target_levels[1:], target_levels[2:], strict=False
        ):
            spacing = min(level - previous_level, next_level - level)
            if spacing > 1e-4 * (level - samples[0]) and spacing > 1e-300:
                labels_by_level.update([_round_level(loss_slice.base_loss, level, spacing)])
        self.excess_losses = np.array(list(labels_by_level))
        self.labels = list(labels_by_level.values())


def _round_level(base_loss: float, excess_loss: float, spacing: float) -> tuple[float, str]:
    """Round a level by less than `spacing`, and return its excess loss and its label.

    The label is the loss, or an offset such as "+0.001" if the level is very close to `base_loss`.
    """
    power_of_ten = 10.0 ** math.floor(math.log10(spacing))
    step = power_of_ten * max(
        mantissa for mantissa in (0.5, 1, 2, 5) if mantissa * power_of_ten <= 0.7 * spacing
    )
    if abs(base_loss) > 1e5 * step + abs(excess_loss):
        excess_loss = round(excess_loss / step) * step
        return excess_loss, f"+{formatting.format_number(excess_loss, 6)}"
    loss = round((base_loss + excess_loss) / step) * step
    return loss - base_loss, formatting.format_grouped_number(
        loss, min(3 + int(math.log10(1 + abs(loss / step))), 12)
    )
