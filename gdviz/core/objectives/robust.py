"""Scale estimates and target clipping that do not depend on the distance of an outlier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from gdviz.core.data.standardization import EPSILON, compute_mean_and_std
from gdviz.core.types import Array

type PointwiseGradient = Callable[[Array, Array], Array]  # of a loss, at (outputs, targets)

_INITIAL_CLIP_RADIUS, _CLIP_GROWTH = 100, 1_000  # the radius is in median absolute deviations
_RESIDUAL_CLIP = 10  # in median absolute residuals
_MAX_L1_ITERATIONS = 100


@dataclass(frozen=True)
class TargetScale:
    """Magnitudes of the targets, in their own units, from which tolerances are derived."""

    std: float  # the standard deviation; for constant targets, their magnitude or 1
    value_range: float  # maximum minus minimum; `std` for constant targets
    rounding_error: float  # of a prediction

    @classmethod
    def from_targets(cls, y: Array) -> Self:
        """Measure the targets `y`, of shape (m,)."""
        mean, std = compute_mean_and_std(y)
        scale = std or abs(mean) or 1.0
        return cls(scale, float(np.ptp(y)) if std else scale, 64 * EPSILON * (abs(mean) + std))


def compute_mad(y: Array) -> float:
    """Return the median absolute deviation of `y`, or a positive substitute if that is 0."""
    median = float(np.median(y))
    deviations = np.abs(y - median)
    if mad := float(np.median(deviations) or np.quantile(deviations, 0.75, method="lower")):
        return mad
    # Over three quarters of y is constant, so any other value may be an outlier.
    return min(float(deviations.max()) or np.inf, abs(median) or 1.0)


def winsorize_targets(y: Array, outputs: Array) -> Array:
    """Return `y` with each outlier moved to a fixed distance from the fitted `outputs`."""
    radius = compute_mad(y) + _RESIDUAL_CLIP * np.median(np.abs(y - outputs))
    return np.clip(y, outputs - radius, outputs + radius)


def fit_clipped_targets[T](
    y: Array, fit: Callable[[Array], tuple[T, Array, PointwiseGradient]]
) -> T:
    """Return the result of `fit(y)`, computed with distant outliers clipped towards the median.

    `fit` takes targets of shape (m,) and returns its result, the fitted outputs and the loss's
    pointwise gradient. Clipping keeps an outlier's loss from swamping the other rows in floating
    point. It is exact: the clipping radius grows until it changes no row's gradient at the fit.
    """
    median, radius = np.median(y), _INITIAL_CLIP_RADIUS * compute_mad(y)
    while True:
        clipped = np.clip(y, median - radius, median + radius)
        result, outputs, compute_gradient = fit(clipped)
        rows = np.flatnonzero(clipped != y)
        # The margin keeps a fit that passes through a clipped target from being accepted.
        inner_targets = median + 0.95 * (clipped[rows] - median)
        if (
            compute_gradient(outputs[rows], inner_targets)
            == compute_gradient(outputs[rows], y[rows])
        ).all():
            return result
        radius *= _CLIP_GROWTH


def solve_weighted_least_squares(X: Array, y: Array, weights: Array) -> Array:
    """Return the fitted outputs, of shape (m,), for a design matrix `X` of shape (m, n)."""
    sqrt_weights = np.sqrt(weights)
    outputs: Array = X @ np.linalg.lstsq(X * sqrt_weights[:, None], y * sqrt_weights)[0]
    return outputs


def estimate_l1_residual_scale(X: Array, y: Array, min_scale: float) -> float:
    """Return the median absolute residual of the least-absolute-deviations fit.

    That fit interpolates n rows, whose residuals are excluded. It is approximated by iteratively
    reweighted least squares on at most max(1,000, 5n) rows. The result is at least `min_scale`.
    """
    stride = max(1, len(y) // max(1_000, 5 * X.shape[1]))
    X, y = X[::stride], y[::stride]
    median_index = min((len(y) + int(X.any(axis=0).sum()) - 1) // 2, len(y) - 1)
    # Where several fits tie, starting from the median finds the one nearest to most of the rows.
    mad = compute_mad(y)
    weights, scale = np.square(mad / np.maximum(np.abs(y - np.median(y)), mad)), np.inf
    for _ in range(_MAX_L1_ITERATIONS):
        residuals = np.maximum(np.abs(y - solve_weighted_least_squares(X, y, weights)), min_scale)
        previous_scale, scale = scale, float(np.partition(residuals, median_index)[median_index])
        if abs(scale - previous_scale) < 1e-3 * scale:
            break
        weights = min_scale / residuals
    return scale
