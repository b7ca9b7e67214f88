"""Tests of axis tick generation."""

from hypothesis import given
from hypothesis import strategies as st

from gdviz.ui.plots.axes import compute_ticks


@given(
    st.sampled_from(["number", "log", "date"]),
    st.floats(-200, 200),
    st.floats(1e-4, 100),
    st.integers(2, 15),
)
def test_ticks_are_bounded_distinct_and_in_range(scale, low, span, max_count):
    values, texts = zip(*compute_ticks(scale, low, low + span, max_count), strict=True)
    assert len(set(texts)) == len(texts) <= max_count + 2
    assert low - 1e-9 <= min(values) <= max(values) <= low + span + 1e-9
