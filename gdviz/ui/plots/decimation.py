"""Selection of the few points of a long curve that are needed to draw it accurately."""

import numpy as np

from gdviz.core.types import Array, Indices, Mask

_BUCKET_COUNT = 300
_MAX_BOLD_LENGTH = 14_000  # pixels per path
_ALWAYS_BOLD_COUNT = 3  # final segments, which are bold regardless of overlap
# Every early epoch, then consecutive pairs, so that both sides of an oscillation are sampled.
_SPARSE_EPOCHS = np.geomspace(300, 1e7, 400).astype(int)
_PATH_EPOCHS = np.concatenate(
    [np.arange(300), np.stack([_SPARSE_EPOCHS, _SPARSE_EPOCHS + 1], axis=1).ravel()]
)


def find_bucket_extrema(values: Array) -> Indices:
    """Return the sorted indices of both ends, and of each of a few hundred buckets' min and max."""
    bucket_size = 1 << (len(values) // _BUCKET_COUNT).bit_length()
    if bucket_size <= 2:
        return np.arange(len(values))
    starts = np.arange(0, len(values), bucket_size)
    full_buckets = values[: starts[-1]].reshape(-1, bucket_size)
    last_bucket = values[starts[-1] :]
    min_indices = starts + np.append(full_buckets.argmin(axis=1), last_bucket.argmin())
    max_indices = starts + np.append(full_buckets.argmax(axis=1), last_bucket.argmax())
    return np.sort(np.concatenate([min_indices, max_indices, [0, len(values) - 1]]))


def select_epoch_range(epochs: Indices, first: int, last: int) -> Indices:
    """Return `first`, the values of sorted `epochs` strictly between, and `last`."""
    inner = epochs[epochs.searchsorted(first, "right") : epochs.searchsorted(last)]
    return np.concatenate([[first], inner, [last]])


def select_path_epochs(first: int, last: int) -> Indices:
    """Return the epochs from `first` to `last` at which to sample an optimization path."""
    return select_epoch_range(_PATH_EPOCHS, first, last)


def simplify_polyline(x: Array, y: Array) -> Indices:
    """Return the indices of the vertices, in pixels, that follow a significant turn or distance."""
    cells = np.rint(x) + 1j * np.rint(y)
    distinct_indices = np.flatnonzero(np.concatenate([[True], cells[1:-1] != cells[:-2], [True]]))
    if len(distinct_indices) < 4:
        return distinct_indices
    points = (x + 1j * y)[distinct_indices]
    segments = points[1:] - points[:-1]
    turn_angles = np.abs(np.angle(segments[1:] * segments[:-1].conj()))
    cumulative_cost = np.floor(np.cumsum(turn_angles / 0.1 + np.abs(segments[1:]) / 50))
    indices: Indices = distinct_indices[
        np.concatenate([[True, True], cumulative_cost[1:] > cumulative_cost[:-1], [True]])
    ]
    return indices


def clip_segments(x: Array, y: Array, limit: float) -> Array:
    """Clip a polyline to [-limit, limit]², and return segments as rows of (x0, y0, x1, y1).

    A segment with both endpoints beyond 1e14 is dropped, because rounding makes its position
    meaningless.
    """
    points = np.column_stack([x, y])
    with np.errstate(all="ignore"):
        magnitudes = np.abs(points).max(axis=1)
        is_reversed = (magnitudes[:-1] > magnitudes[1:])[:, None]
        origins = np.where(is_reversed, points[1:], points[:-1])
        directions = np.where(is_reversed, points[:-1], points[1:]) - origins
        crossings = np.stack([(-limit - origins) / directions, (limit - origins) / directions])
        entry_fractions = np.maximum(crossings.min(axis=0).max(axis=1), 0)[:, None]
        exit_fractions = np.minimum(crossings.max(axis=0).min(axis=1), 1)[:, None]
        segments = np.hstack(
            [origins + entry_fractions * directions, origins + exit_fractions * directions]
        )
        visible_segments: Array = segments[
            (entry_fractions < exit_fractions)[:, 0] & (np.abs(origins).max(axis=1) < 1e14)
        ]
    return visible_segments


def classify_segments(x: Array, y: Array, cell_size: float) -> tuple[Mask, Mask]:
    """Return the masks `is_bold` and `is_faint` over the segments of a path in pixels.

    A segment is bold unless earlier segments already cover its grid cell, so that a dense
    oscillation does not become a solid area. A segment in neither mask is not drawn.
    """
    lengths = np.hypot(np.diff(x), np.diff(y))
    cell_columns, cell_rows = (
        ((coordinates[1:] + coordinates[:-1]) * (0.5 / cell_size)).astype(np.int32)
        for coordinates in (x, y)
    )
    cell_keys = (cell_columns * 251 + cell_rows).astype(np.int16)  # radix-sortable
    order = np.argsort(cell_keys, kind="stable")
    cumulative_lengths = np.cumsum(lengths[order]) - lengths[order]
    indices = np.arange(len(order))
    cell_starts = np.maximum.accumulate(
        np.where(np.diff(cell_keys[order], prepend=0) != 0, indices, 0)
    )
    prior_counts, prior_lengths = np.empty((2, len(order)))
    prior_counts[order] = indices - cell_starts
    prior_lengths[order] = cumulative_lengths - cumulative_lengths[cell_starts]
    is_bold = (prior_counts < 1) | (prior_lengths < 3 * cell_size)
    is_bold &= np.cumsum(np.minimum(lengths, 600) * is_bold) < _MAX_BOLD_LENGTH
    is_bold[-_ALWAYS_BOLD_COUNT:] = True
    is_faint = ~is_bold & (prior_counts < 12)
    return is_bold, is_faint & (
        np.cumsum(np.minimum(lengths, 600) * is_faint) < 5 * _MAX_BOLD_LENGTH
    )


def find_non_nan_spans(values: Array) -> list[Indices]:
    """Return the indices of each maximal span of `values` that contains no NaN."""
    indices = np.flatnonzero(~np.isnan(values))
    if len(indices) == len(values):
        return [indices]
    spans = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
    return [span for span in spans if len(span)]
