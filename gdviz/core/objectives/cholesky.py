"""Compute the R factor of X = QR from XᵀX, for a well-conditioned X."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gdviz.core.types import Array

# Limits on the ratio of a column's norm to its distance from the span of the other columns.
# Forming XᵀX squares that ratio, which loses 3 of 16 digits at the first and 8 at the second.
LOW_COLLINEARITY, HIGH_COLLINEARITY = 30, 10_000


class CholeskyFactor(NamedTuple):
    """An upper triangular Cholesky factor and its inverse."""

    R: Array
    inverse: Array


def try_cholesky(gram_matrix: Array, max_collinearity: float) -> CholeskyFactor | None:
    """Return R with RᵀR = `gram_matrix` = XᵀX, or None if X exceeds `max_collinearity`."""
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        R = np.asarray(np.linalg.cholesky(gram_matrix, upper=True), dtype=float)
        inverse = np.asarray(np.linalg.inv(R), dtype=float)
        if np.abs(np.sqrt(gram_matrix.diagonal())[:, None] * inverse).max() < max_collinearity:
            return CholeskyFactor(R, inverse)
    return None
