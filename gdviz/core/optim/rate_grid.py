"""Evaluates many learning rates at once, by stepping a stack of parameter vectors together."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from gdviz.core.optim.stopping import StoppingCriteria
from gdviz.core.optim.trainer import Trainer
from gdviz.core.types import Array, ProgressCallback, ignore_progress, run_sequentially

# These bound a stack's memory and the duration of one step.
_MAX_STACK_CELLS, _MAX_STEP_COST = 1_000_000, 20_000


class GridResult(NamedTuple):
    """Arrays of shape (n_rates,). Each run stops at the epoch where it would stop alone."""

    rates: Array
    losses: Array  # at the end; NaN where it diverged
    validation_losses: Array
    epochs: Array  # to converge; NaN where it did not
    late_gaps: Array  # the largest optimality gap in the last 5% of the epochs
    peak_gaps: Array  # the largest in any epoch

    @classmethod
    def concatenate(cls, parts: list[GridResult]) -> GridResult:
        """Join the results of several groups of rates, in order."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def evaluate_rate_grid(
    trainer: Trainer, rates: Array, report_progress: ProgressCallback = ignore_progress
) -> GridResult:
    """Train once for each of `rates`, shape (n_rates,), in place of `trainer.rate`."""
    cells_per_rate = max(
        len(trainer.start), trainer.batches.size if trainer.batches.count > 1 else 0
    )
    step_cost = trainer.cost_model.estimate_stack_cost(len(rates)) / trainer.batches.count
    group_count = math.ceil(
        max(len(rates) * cells_per_rate / _MAX_STACK_CELLS, step_cost / _MAX_STEP_COST)
    )
    groups = np.array_split(rates, min(group_count, len(rates)))
    results = run_sequentially(
        [partial(_evaluate_stack, trainer, group) for group in groups], report_progress
    )
    return GridResult.concatenate(results)


def _evaluate_stack(
    trainer: Trainer, rates: Array, report_progress: ProgressCallback
) -> GridResult:
    """Train at all `rates` as one parameter stack, dropping each run when it stops."""
    losses, gaps, validation_losses, epoch_counts = np.full((4, len(rates)), np.nan)
    late_gaps = np.full(len(rates), -np.inf)
    first_late_epoch = trainer.epochs - trainer.epochs // 20
    peak_gaps = np.full(len(rates), -np.inf)
    stopping, active = StoppingCriteria(trainer, rates), np.arange(len(rates))
    param_stack = np.tile(trainer.start, (1, len(rates), 1))
    state = trainer.optimizer.init_state(param_stack[0])
    epochs = range(1)
    while True:
        # NumPy is slow along a short last axis, so make each parameter's values contiguous.
        status = stopping.evaluate_block(
            epochs, param_stack.transpose(2, 0, 1).copy().transpose(1, 2, 0)
        )
        columns, is_running = np.arange(len(active)), np.asarray(~status.should_stop.any(axis=0))
        last_rows = np.where(is_running, len(epochs) - 1, status.should_stop.argmax(axis=0))
        restored_rows = (
            status.best_epochs[last_rows, columns] - epochs.start
            if trainer.config.stop_early
            else last_rows
        )
        is_in_block = restored_rows >= 0  # otherwise the best epoch is in an earlier block
        losses[active[is_in_block]] = status.losses[
            restored_rows[is_in_block], columns[is_in_block]
        ]
        gaps[active[is_in_block]] = status.gaps[restored_rows[is_in_block], columns[is_in_block]]
        validation_losses[active[is_in_block]] = status.validation_losses[
            restored_rows[is_in_block], columns[is_in_block]
        ]
        diverged_indices = active[status.has_diverged[last_rows, columns]]
        losses[diverged_indices] = gaps[diverged_indices] = validation_losses[diverged_indices] = (
            np.nan
        )
        has_converged = status.has_converged[last_rows, columns] & (restored_rows == last_rows)
        epoch_counts[active[has_converged]] = epochs.start + last_rows[has_converged]
        max_gaps = status.gaps[max(0, first_late_epoch - epochs.start) :].max(
            axis=0, initial=-np.inf
        )
        late_gaps[active] = np.maximum(late_gaps[active], max_gaps)
        peak_gaps[active] = np.maximum(peak_gaps[active], status.gaps.max(axis=0))

        if not is_running.any():
            late_gaps = np.where(np.isnan(epoch_counts), np.maximum(late_gaps, gaps), gaps)
            return GridResult(rates, losses, validation_losses, epoch_counts, late_gaps, peak_gaps)
        active = active[is_running]
        params = param_stack[-1, is_running]
        state = tuple(part[is_running] for part in state)
        stopping.retain_rates(is_running)
        epochs = trainer.choose_next_block(epochs[-1], trainer.epochs, len(active))
        rate_stack = np.repeat(rates[active, None], params.shape[1], axis=1)
        param_stack, states = trainer.compute_epochs(
            epochs, rate_stack, params, state, report_progress
        )
        state = states[-1]
