"""The optimization loop that every run, sweep and replay uses."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice, repeat

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.data.arrays import to_training_arrays
from gdviz.core.errors import DivergenceError
from gdviz.core.objectives.least_squares import LeastSquaresObjective
from gdviz.core.objectives.objective import Objective
from gdviz.core.objectives.row_compression import compress_rows
from gdviz.core.optim.optimizers import GradientDescent, Optimizer, OptimizerState
from gdviz.core.types import Array
from gdviz.core.validation import validate_integer, validate_rate


def iter_steps(
    optimizer: Optimizer,
    batches: Iterable[tuple[Objective, Array | float]],
    params: Array,
    state: OptimizerState = (),
    completed_steps: int = 0,
) -> Iterator[tuple[Array, OptimizerState]]:
    """Take one step for each (objective, rate) in `batches`, and yield the new params and state."""
    for t, (objective, rate) in enumerate(batches, completed_steps + 1):
        params, state = optimizer.apply_step(objective, params, rate, state, t)
        yield params, state


def linear_regression_gradient_descent(
    X: ArrayLike, y: ArrayLike, alpha: float, iterations: int
) -> Array:
    """Take exactly `iterations` steps from θ = 0 and return θ, shape (n,), to four decimals.

    X has shape (m, n) and already holds its column of ones. Raises `ValueError` for bad input
    and `DivergenceError` if the run overflows.
    """
    matrix, target = to_training_arrays(X, y)
    rate = validate_rate(alpha, "alpha")
    iterations = validate_integer(iterations, "iterations")
    row_count, param_count = matrix.shape
    params = np.zeros(param_count)
    if row_count == 0 or rate == 0:
        return params

    with np.errstate(all="ignore"):
        # Compressing the rows is faster only for tall X and enough iterations.
        if row_count > 4 * param_count + 100 and iterations > 4 + param_count / 4:
            objective = compress_rows(lambda rows: (matrix[rows], target[rows]), row_count)
        else:
            objective = LeastSquaresObjective(matrix, target, row_count)
        steps = iter_steps(
            GradientDescent(), repeat((objective, np.array(rate)), iterations), params
        )
        while last_step := deque(islice(steps, 1000), maxlen=1):
            params = last_step[0][0]
            if not np.isfinite(params).all():
                raise DivergenceError
        # np.round multiplies by 10⁴, which overflows for huge values. Those are integers already.
        return np.where(np.abs(params) < 1e300, np.round(params, 4), params) + 0.0
