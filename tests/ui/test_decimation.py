"""Tests of the decimation and clipping of long curves."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gdviz.ui.plots.decimation import (
    classify_segments,
    clip_segments,
    find_bucket_extrema,
    simplify_polyline,
)


@given(st.integers(1, 300_000), st.integers(0, 99))
def test_decimation_keeps_endpoints_and_extremes(length, seed):
    values = np.random.default_rng(seed).normal(size=length)
    indices = find_bucket_extrema(values)
    assert len(indices) < 1000
    assert {0, length - 1, values.argmin(), values.argmax()} <= set(indices)


def test_simplified_curve_deviates_under_one_and_a_half_pixels():
    x = np.linspace(0, 600, 5000)
    y = 300 * np.exp(-x / 70)
    indices = simplify_polyline(x, y)
    assert len(indices) < 200
    assert (np.abs(np.interp(x, x[indices], y[indices]) - y) / np.hypot(1, y / 70)).max() < 1.5


def test_clipped_diverging_path_stays_collinear():
    x = 100 + (-3.0) ** np.arange(60)
    segments = clip_segments(x, 2 * x + 50, 1000)
    assert np.abs(segments).max() < 1001
    assert len(segments) > 20
    np.testing.assert_allclose(segments[:, 1::2], 2 * segments[:, ::2] + 50, atol=0.2)


def test_dense_zigzag_keeps_spaced_bold_segments():
    x, y = np.linspace(0, 400, 2000), np.resize([0.0, 100], 2000)
    bold, faint = classify_segments(x, y, cell_size=8)
    assert np.diff(x[:-1][bold][:-3]).min() > 7
    assert 45 < bold.sum() < 55 < faint.sum()
    assert classify_segments(x, x / 2, cell_size=8)[0].all()
