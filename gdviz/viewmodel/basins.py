"""Basins of attraction: the local minimum that the optimizer reaches from each initial point."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gdviz.core.limits import SAMPLE_ROWS
from gdviz.core.optim.loop import iter_steps
from gdviz.core.optim.trainer import Trainer, apply_schedule_state
from gdviz.core.problems.multistart_solution import FormulaProblem
from gdviz.core.types import Array, Indices, ProgressCallback, run_sequentially
from gdviz.viewmodel.loss_slice import LossSlice

_CHECK_INTERVAL = 20  # epochs
_DISTANCE_TOLERANCE = 0.03  # as a fraction of `param_scales`
_MAX_EPOCHS = 3_000
_MIN_GRID_SIZE, _MAX_GRID_SIZE = 6, 260  # initial points per axis
_CHUNK_SIZE = 8_000  # initial points per vectorized step, which bounds the duration of a step
_COST_BUDGET = 6e8  # in steps on one data row: about 10 s


@dataclass(frozen=True, eq=False)
class Basins:
    """The basin of attraction of each point in a square grid of initial points.

    `minimum_indices` has shape (grid_size, grid_size), with y increasing by row. Each element is
    an index into `LossSlice.minimum_markers`, or −1 if the point reaches no known minimum.
    """

    minimum_indices: Indices
    lower_corner: Array  # (x, y), in slice coordinates
    upper_corner: Array


def iter_basin_grids(
    trainer: Trainer[FormulaProblem], loss_slice: LossSlice, report_progress: ProgressCallback
) -> Iterator[Basins]:
    """Yield the basins over `loss_slice` on successively finer grids.

    Stop before a grid whose cost, estimated from the previous grid, exceeds `_COST_BUDGET`.
    """
    problem, optimizer = trainer.problem, trainer.optimizer
    center, half_widths = loss_slice.compute_viewport(
        loss_slice.project_params(trainer.start[None]), np.ones(2), must_include_optimum=True
    )
    half_widths = half_widths * (1.9, 1.5)  # cover any likely aspect ratio of the plot
    row_count, max_grid_size = min(len(problem.data), SAMPLE_ROWS), _MAX_GRID_SIZE
    if not problem.data.is_function:
        max_grid_size = int(np.clip(1e5 / problem.sampled_objective.gradient_cost**0.6, 40, 120))
    step_cost = optimizer.gradient_evaluations_per_step * (4 + row_count) + (
        100 if optimizer.selects_step_size else 0
    )
    mean_step_count = 0.0
    for grid_size in sorted(
        {max(max_grid_size // divisor, _MIN_GRID_SIZE) for divisor in (20, 8, 3, 1)}
    ):
        if grid_size**2 * mean_step_count * step_cost > _COST_BUDGET:
            return
        cell_centers = np.linspace(-1, 1, 2 * grid_size + 1)[1::2]
        unit_grid = np.stack(np.meshgrid(cell_centers, cell_centers), axis=-1).reshape(-1, 2)
        points = center + half_widths * unit_grid
        chunks = np.array_split(
            points[:, np.argsort(loss_slice.param_indices)], 1 + len(points) // _CHUNK_SIZE
        )
        minimum_indices, step_counts = np.hstack(
            run_sequentially(
                [partial(_find_reached_minima, trainer, chunk) for chunk in chunks], report_progress
            )
        )
        mean_step_count = float(step_counts.mean())
        yield Basins(
            minimum_indices.reshape(grid_size, grid_size),
            center - half_widths,
            center + half_widths,
        )


def _find_reached_minima(
    trainer: Trainer[FormulaProblem], param_stack: Array, report_progress: ProgressCallback
) -> tuple[Indices, Indices]:
    """Optimize each row of `param_stack` with full-batch steps.

    Return the index of the minimum that each row reaches (−1 for none), and its step count.
    """
    problem, objective = trainer.problem, trainer.problem.sampled_objective
    minima = [
        problem.transform.from_canonical(minimum.original_params)
        for minimum in problem.solution.multistart.minima
    ]
    minimum_indices, active_indices = np.full(len(param_stack), -1), np.arange(len(param_stack))
    step_counts = np.zeros_like(minimum_indices)
    state = trainer.optimizer.init_state(param_stack)
    schedule_state = trainer.init_schedule_state(param_stack)
    max_epochs = min(trainer.epochs, _MAX_EPOCHS) if minima else 0
    tolerances = _DISTANCE_TOLERANCE * problem.solution.param_scales
    with np.errstate(all="ignore"):
        for completed_epochs in range(0, max_epochs, _CHECK_INTERVAL):
            epochs = range(
                completed_epochs + 1, min(completed_epochs + _CHECK_INTERVAL, max_epochs) + 1
            )
            previous_params = param_stack
            for epoch in epochs:
                report_progress(completed_epochs / max_epochs)
                rate = apply_schedule_state(trainer.rate, schedule_state)
                batches = [(objective, rate * trainer.compute_rate_factor(epoch))]
                ((param_stack, state),) = iter_steps(
                    trainer.optimizer, batches, param_stack, state, epoch - 1
                )
                schedule_state = trainer.update_schedule_state(
                    schedule_state, param_stack, trainer.rate
                )
            step_counts[active_indices] = epochs[-1]
            # Require a small displacement too, to exclude a point that only passes a minimum.
            is_stationary = (np.abs(param_stack - previous_params) < tolerances).all(axis=1)
            candidates = np.flatnonzero(is_stationary | (epochs[-1] == max_epochs))
            for minimum_index, minimum in enumerate(minima):
                is_near = (np.abs(param_stack[candidates] - minimum) < tolerances).all(axis=1)
                minimum_indices[active_indices[candidates[is_near]]] = minimum_index
            is_active = (minimum_indices[active_indices] < 0) & (np.abs(param_stack) < 1e100).all(
                axis=1
            )
            active_indices = active_indices[is_active]
            param_stack = param_stack[is_active]
            state = tuple(component[is_active] for component in state)
            schedule_state = tuple(component[is_active] for component in schedule_state)
            if not len(active_indices):
                break
    return minimum_indices, step_counts
