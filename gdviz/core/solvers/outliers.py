"""Make the search under a robust loss independent of how far away an outlier is."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gdviz.core.objectives.losses import Loss
from gdviz.core.types import Array, Mask

_WINDOW_ROWS = 5  # of the running median, which preserves a peak of three or more points
_CLIP_MARGIN = 100  # multiples of y_scale beyond the fitted curve's range


def find_inlier_masks(x: Array, y: Array) -> list[Mask]:
    """Return the distinct masks of points near the running median, and near the overall median."""
    lower_quartile, median, upper_quartile = np.quantile(y, [0.25, 0.5, 0.75], method="nearest")
    if len(y) < _WINDOW_ROWS:
        return [np.ones(len(y), dtype=bool)]
    order, smoothed = np.argsort(x, kind="stable"), np.empty_like(y)
    medians = np.median(sliding_window_view(y[order], _WINDOW_ROWS), axis=1)
    smoothed[order] = np.pad(medians, _WINDOW_ROWS // 2, mode="edge")
    is_local_inlier = np.abs(y - smoothed) <= max(
        np.ptp(smoothed), 2 * (upper_quartile - lower_quartile)
    )
    is_global_inlier = np.abs(y - median) <= 5 * (upper_quartile - lower_quartile)
    return (
        [is_local_inlier]
        if (is_local_inlier == is_global_inlier).all() or is_global_inlier.all()
        else [is_local_inlier, is_global_inlier]
    )


def compute_clip_bounds(loss: Loss, curve: Array, y_scale: float) -> tuple[float, float]:
    """Return bounds to which y can be clipped without changing the gradient near `curve`.

    Clipping changes the loss by a constant, which would otherwise swamp its differences. The bounds
    are infinite unless the derivative of `loss` is constant for such large residuals.
    """
    margin = _CLIP_MARGIN * y_scale
    gradients = loss.compute_gradient(np.array([[0.25], [1e6]]) * [-margin, margin], np.zeros(1))
    if (gradients[0] != gradients[1]).any():
        return -np.inf, np.inf
    return float(curve.min()) - margin, float(curve.max()) + margin
