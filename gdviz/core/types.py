"""Type aliases and the progress callback that every layer shares."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Indices = NDArray[np.integer]
type Mask = NDArray[np.bool_]

BLOCK_ROWS = 8_000  # rows processed at once, so that a block fits in the CPU cache

type ProgressCallback = Callable[[float], None]
"""Called often by a long task with the fraction completed. It may raise to cancel the task."""


def ignore_progress(fraction: float) -> None:
    """A `ProgressCallback` that does nothing."""


def run_sequentially[T](
    jobs: Sequence[Callable[[ProgressCallback], T]], report_progress: ProgressCallback
) -> list[T]:
    """Run `jobs` in order and return their results. Each counts equally towards the progress."""
    results: list[T] = []
    for job in jobs:
        report_progress(len(results) / len(jobs))
        results.append(job(lambda fraction: report_progress((len(results) + fraction) / len(jobs))))
    return results
