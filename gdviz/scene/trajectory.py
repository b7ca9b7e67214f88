"""Parameter histories computed outside gdviz, such as by a student's own training loop."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from gdviz.core.errors import InputError
from gdviz.core.limits import MAX_MAGNITUDE
from gdviz.core.problems.problem import Problem
from gdviz.core.types import Array

MAX_TRAJECTORIES, _MAX_VALUE_COUNT, _MAX_NAME_LENGTH = 4, 200_000, 40


@dataclass(frozen=True, eq=False)
class ExternalTrajectory:
    """A named parameter history, drawn beside the scene's runs."""

    name: str
    param_history: Array  # shape (n_epochs, n_params), in original units

    @classmethod
    def from_array(cls, name: object, param_history: ArrayLike) -> ExternalTrajectory:
        """Validate `param_history`, of shape (n_epochs, n_params) or (n_epochs, n_params, 1).

        It is truncated before the first row that overflows. Invalid input raises InputError.
        """
        if not isinstance(name, str) or not 0 < len(name) <= _MAX_NAME_LENGTH:
            raise InputError(f"A path's name is text of 1 to {_MAX_NAME_LENGTH} characters.")
        try:
            rows = np.array(param_history, dtype=float)
        except TypeError, ValueError, OverflowError:
            rows = np.empty(0)
        if rows.ndim == 3 and rows.shape[2] == 1:  # each θ is a column
            rows = rows[..., 0]
        if rows.ndim != 2 or not rows.size or not (np.abs(rows[0]) < MAX_MAGNITUDE).all():
            raise InputError(f"The path {name!r} must have a row of coefficients for each epoch.")
        if rows.size > _MAX_VALUE_COUNT:
            raise InputError(f"The path {name!r} has more than {_MAX_VALUE_COUNT:,} numbers.")
        return cls(
            name, rows[np.logical_and.accumulate((np.abs(rows) < MAX_MAGNITUDE).all(axis=1))]
        )


# The keys are weak because a problem references its whole dataset.
_loss_cache = WeakKeyDictionary[Problem, dict[ExternalTrajectory, tuple[Array, Array, Array]]]()


def compute_trajectory_losses(
    problem: Problem, trajectory: ExternalTrajectory
) -> tuple[Array, Array, Array]:
    """Return sampled epochs of `trajectory`, with the loss and optimality gap at each.

    There are at most 1,000 samples, and fewer on a large dataset. The result is cached.
    """
    losses_by_trajectory = _loss_cache.setdefault(problem, {})
    if trajectory not in losses_by_trajectory:
        losses_by_trajectory[trajectory] = _compute_losses(problem, trajectory)
    return losses_by_trajectory[trajectory]


def _compute_losses(problem: Problem, trajectory: ExternalTrajectory) -> tuple[Array, Array, Array]:
    """Return evenly sampled epochs, losses and gaps, up to the first non-finite loss."""
    max_samples = (
        1000 if problem.is_least_squares else min(1000, 8 + 2_000_000 // (len(problem.data) + 1))
    )
    epoch_count = len(trajectory.param_history)
    epochs = np.unique(np.linspace(0, epoch_count - 1, min(epoch_count, max_samples)).round())
    with np.errstate(all="ignore"):
        param_history = problem.transform.from_original(
            trajectory.param_history[epochs.astype(int)]
        )
        losses, gaps = problem.compute_losses_and_gaps(param_history)
    is_finite = np.logical_and.accumulate(np.isfinite(losses))
    return epochs[is_finite], losses[is_finite], gaps[is_finite]
