"""Compress a least-squares problem by QR, so that an epoch's cost is independent of its rows."""

from collections.abc import Callable

import numpy as np

from gdviz.core.objectives.cholesky import HIGH_COLLINEARITY, LOW_COLLINEARITY, try_cholesky
from gdviz.core.objectives.least_squares import LeastSquaresObjective
from gdviz.core.types import BLOCK_ROWS, Array, ProgressCallback, ignore_progress

_MIN_CHOLESKY_QR_COLUMNS, _MAX_QR_ONLY_ROWS = 6, 2_000
_CHOLESKY_BLOCK_CELLS = 120_000  # large, since call overhead dominates with few columns


def compress_rows(
    build_block: Callable[[slice], tuple[Array, Array]],
    row_count: int,
    report_progress: ProgressCallback = ignore_progress,
) -> LeastSquaresObjective:
    """Return an equivalent least-squares objective with at most n + 1 rows.

    If [X y] = QR and R = [A z], then ‖Xθ − y‖ = ‖Aθ − z‖, because Q is orthogonal. `build_block`
    returns (X, y) for a slice of the `row_count` rows, so the full matrix is never built.
    """
    factors: list[Array] = []
    can_use_cholesky = row_count > _MAX_QR_ONLY_ROWS  # until a block is too collinear
    start, block_rows = 0, BLOCK_ROWS
    while start < row_count:
        report_progress(start / row_count)
        X, y = build_block(slice(start, start + block_rows))
        R = _try_cholesky_r_factor(X, y) if can_use_cholesky else None
        can_use_cholesky, start = R is not None, start + block_rows
        block_rows = (
            max(BLOCK_ROWS, _CHOLESKY_BLOCK_CELLS // X.shape[1]) if can_use_cholesky else BLOCK_ROWS
        )
        factors.append(_compute_r_factor(_append_column(X, y)) if R is None else R)
        if sum(map(len, factors)) > BLOCK_ROWS:
            factors = [_compute_r_factor(np.vstack(factors))]
    R = _compute_r_factor(np.vstack(factors))
    return LeastSquaresObjective(R[:, :-1].copy(), R[:, -1].copy(), row_count)


def _append_column(X: Array, y: Array) -> Array:
    block = np.empty((len(X), X.shape[1] + 1), order="F")
    block[:, :-1], block[:, -1] = X, y
    return block


@np.errstate(all="ignore")
def _try_cholesky_r_factor(X: Array, y: Array) -> Array | None:
    """Return the R factor of [X y] from XᵀX, or None if X is too collinear.

    The last diagonal entry is computed from the residuals, which keeps a small loss accurate.
    """
    cholesky = try_cholesky(X.T @ X, LOW_COLLINEARITY) if len(X) > X.shape[1] else None
    if cholesky is None:
        return None
    R = np.zeros((X.shape[1] + 1,) * 2)
    R[:-1, :-1], R[:-1, -1] = cholesky.R, y @ X @ cholesky.inverse
    R[-1, -1] = np.linalg.norm(X @ (cholesky.inverse @ R[:-1, -1]) - y)
    return R if np.isfinite(R).all() else None


def _compute_r_factor(block: Array) -> Array:
    """Return R of the QR factorization, or `block` itself if R would be no smaller."""
    if len(block) <= block.shape[1]:
        return block
    # CholeskyQR2 (Fukaya et al., 2014) is several times faster than Householder on many columns.
    with np.errstate(all="ignore"):
        is_wide = block.shape[1] >= _MIN_CHOLESKY_QR_COLUMNS
        first_pass = try_cholesky(block.T @ block, HIGH_COLLINEARITY) if is_wide else None
    if first_pass is not None:
        Q = block @ first_pass.inverse
        return np.asarray(np.linalg.cholesky(Q.T @ Q, upper=True) @ first_pass.R)
    return np.asarray(np.linalg.qr(block, mode="r"))
