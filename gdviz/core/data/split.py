"""The assignment of table rows to the training and validation sets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.errors import InputError
from gdviz.core.types import Mask
from gdviz.core.validation import validate_integer


@dataclass(frozen=True, eq=False)
class Split:
    """Stores each row's assignment, so that editing one row cannot reassign another."""

    validation_mask: Mask
    fraction: float  # the requested validation fraction
    seed: int = 0

    @classmethod
    def from_fraction(cls, usable_mask: Mask, fraction: float, seed: int = 0) -> Split:
        """Assign a random `fraction` of the usable rows to validation, at least one to each set."""
        if not 0 < fraction < 1:
            raise InputError(f"holdout must be between 0 and 1, got {fraction:g}.")
        rng = np.random.RandomState(seed := validate_integer(seed, "seed", 0, 2**32 - 1))
        rows = rng.permutation(np.flatnonzero(usable_mask))
        # Unusable rows are assigned too, since selecting other columns can make them usable.
        validation_mask = ~usable_mask & (rng.random_sample(len(usable_mask)) < fraction)
        validation_mask[rows[: min(max(round(fraction * len(rows)), 1), len(rows) - 1)]] = True
        return cls(validation_mask, float(fraction), seed)

    @classmethod
    def from_mask(cls, usable_mask: Mask, point_mask: ArrayLike) -> Split:
        """Build a split from `point_mask`, which has one boolean for each usable row."""
        mask, row_count = np.asarray(point_mask), np.count_nonzero(usable_mask)
        if mask.dtype != bool or mask.shape != (row_count,):
            raise InputError(
                f"holdout must be a boolean mask of shape ({row_count},), "
                f"got {mask.dtype} of shape {mask.shape}."
            )
        validation_mask = np.zeros(len(usable_mask), dtype=bool)
        validation_mask[usable_mask] = mask
        return cls(validation_mask, float(mask.mean()) if row_count else 0.0)

    @property
    def is_next_row_validation(self) -> bool:
        """Whether a new row joins the validation set, to keep its size nearest to `fraction`."""
        target_count = self.fraction * (len(self.validation_mask) + 1)
        return len(self.validation_mask) > 1 and bool(
            np.count_nonzero(self.validation_mask) + 0.5 < target_count
        )
