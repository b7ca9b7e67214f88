"""Reject data that is empty, or that cannot be fitted in double precision."""

import numpy as np

from gdviz.core import formatting
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.features import FeatureEncoder
from gdviz.core.data.standardization import compute_mean_and_std
from gdviz.core.errors import InputError
from gdviz.core.limits import MAX_MAGNITUDE, MIN_MAGNITUDE
from gdviz.core.types import Array

_MIN_SINGULAR_RATIO = 1e-11  # to the largest singular value; below it, under six digits remain


def validate_data_range(data: Dataset, degree: int) -> None:
    """Raise InputError if `data` is ambiguous or empty, or is out of range at `degree`."""
    if data.ambiguity:
        raise InputError(data.ambiguity.question)
    if not len(data):
        reason = f": {data.notes[0]}" if data.skipped_row_count else ""
        raise InputError(f"There are no points to fit{reason}.")
    if not len(data.training):
        raise InputError(f"holdout must leave at least one training row, got 0 of {len(data):,}.")
    for column, (low, high) in zip(data.columns, data.bounds, strict=True):
        power = 1 if column is data.y_column else degree
        name = column.name + (formatting.format_superscript(power) if power > 1 else "")
        magnitude = max(-low, high)
        if magnitude > MAX_MAGNITUDE ** (1 / power):
            raise InputError(
                f"{name} is too large to fit: its magnitude must be at most 1e100, got "
                f"{column.name} up to {magnitude:.3g}. Rescale the column."
            )
        if 0 < (high - low or magnitude) < MIN_MAGNITUDE ** (1 / power):
            raise InputError(
                f"{name} is too small to fit: its range must be at least 1e-100, got "
                f"{high - low or magnitude:.3g} for {column.name}. Rescale the column."
            )
    low, high = data.training.bounds[-1]
    if high - low < 1e-9 * abs(high):
        mean, std = compute_mean_and_std(data.training.y)
        if 0 < std < 1e-12 * abs(mean):
            name, offset = data.y_column.name, formatting.format_ascii_number(mean, 12)
            raise InputError(
                f"{name} must have a standard deviation of at least 1e-12 times its mean, "
                f"got {std:.3g}. Subtract {offset} from it."
            )


def validate_degree(data: Dataset, encoder: FeatureEncoder, matrix: Array) -> None:
    """Raise InputError if rounding has reduced the rank of the polynomial design `matrix`.

    Exactly collinear terms leave a clear gap in the singular values, and are accepted.
    """

    def compute_singular_ratios(degree: int) -> Array:
        """Return the singular values of the terms up to `degree`, divided by the largest."""
        column_count = 1 + sum(len(term) <= degree for term in encoder.terms)
        singular_values = np.linalg.svd(
            matrix[:, int(not encoder.has_intercept) : column_count], compute_uv=False
        )
        return np.asarray(singular_values / (singular_values[0] or 1))

    def is_rank_reliable(degree: int) -> bool:
        singular_values = compute_singular_ratios(degree)
        significant = singular_values[singular_values > _MIN_SINGULAR_RATIO]
        if len(significant) == len(singular_values) or not len(significant):
            return True
        if len(encoder.inputs) > 1:
            return bool(
                significant[-1] > 1e4 * _MIN_SINGULAR_RATIO
                and singular_values[len(significant)] < 1e-14
            )
        x = data.xs[0] if encoder.has_intercept else data.xs[0][data.xs[0] != 0]
        return len(significant) >= len(np.unique(x))  # the powers of k distinct values have rank k

    if not is_rank_reliable(encoder.degree):
        max_degree = max(
            (degree for degree in range(2, encoder.degree) if is_rank_reliable(degree)), default=1
        )
        name = formatting.format_list(
            [encoder.inputs[index].name for index in encoder.numeric_indices]
        )
        raise InputError(
            f"degree must be at most {max_degree} for {name}, got {encoder.degree}: higher powers "
            "are collinear in double precision."
        )
