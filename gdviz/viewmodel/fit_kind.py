"""The choice of how the fit plot displays a dataset."""

from typing import Literal

from gdviz.core.data.dataset import Dataset

type FitKind = Literal["curve", "plane", "predictions"]


def select_fit_kind(data: Dataset) -> FitKind:
    """Select y against x, a plane of two features, or predictions against targets."""
    numeric_count = len(data.numeric_indices)
    max_curve_columns = 1 if data.class_names else 2  # a regression may add a categorical column
    if numeric_count == 1 and len(data.xs) <= max_curve_columns:
        return "curve"
    return "plane" if data.class_names and numeric_count == len(data.xs) == 2 else "predictions"
