"""Chooses between raw and standardized features for a linear model."""

from collections.abc import Callable

import numpy as np

from gdviz.core.autotune.forecast import estimate_epochs, predict_outcome
from gdviz.core.autotune.linear import (
    MAX_NORMALIZED_RATE,
    compute_epoch_budget,
    create_base_trainer,
    estimate_hyperparameters,
)
from gdviz.core.optim.config import RunConfig
from gdviz.core.optim.optimizers import GradientDescent
from gdviz.core.optim.stability import MAX_AUTO_EPOCHS
from gdviz.core.optim.trainer import Trainer
from gdviz.core.problems.linear_solution import LinearProblem
from gdviz.core.types import ProgressCallback

_WELL_CONDITIONED = 30  # the condition number up to which standardizing changes little
_MAX_NONQUADRATIC_EPOCHS = 3_000  # on raw features, since each such epoch needs all the rows


def estimate_linear_config(
    get_problem: Callable[[bool], LinearProblem],
    config: RunConfig,
    report_progress: ProgressCallback,
) -> Trainer[LinearProblem]:
    """Return a trainer with estimated settings, on raw features if those converge fast enough.

    `get_problem` returns the problem, given whether its features are standardized.
    """
    may_be_raw = config.standardize is None and not config.penalty
    if may_be_raw and (trainer := _try_raw_features(get_problem, config, report_progress)):
        return trainer
    problem = get_problem(config.standardize is not False)
    return estimate_hyperparameters(create_base_trainer(problem, config), report_progress)


def _try_raw_features(
    get_problem: Callable[[bool], LinearProblem],
    config: RunConfig,
    report_progress: ProgressCallback,
) -> Trainer[LinearProblem] | None:
    """Return a trainer that converges within budget with a moderate first step, if there is one."""
    standardized_problem = get_problem(True)
    design_matrix = standardized_problem.predictor.design_matrix
    if not design_matrix.is_full_rank:
        return None
    if not standardized_problem.is_quadratic:
        compressed_rows = design_matrix.get_least_squares(standardized=False).A
        singular_values = np.linalg.svd(compressed_rows, compute_uv=False)[: design_matrix.rank]
        largest, smallest = singular_values[[0, -1]]
        if largest > smallest * _MAX_NONQUADRATIC_EPOCHS**0.5:  # avoids building the raw matrix
            return None
        if standardized_problem.min_loss is None or not standardized_problem.is_smooth:
            if largest > smallest * _WELL_CONDITIONED**0.5:
                return None
            return estimate_hyperparameters(
                create_base_trainer(get_problem(False), config), report_progress
            )
    problem = get_problem(False)
    base = create_base_trainer(problem, config)
    if not problem.solution.quadratic_model.is_tolerance_attainable:
        return None
    gradient_descent = base.with_changes(
        optimizer=GradientDescent(),
        clip_norm=None,
        batch_size=None,
        schedule="constant",
        warmup_epochs=0,
    )
    epochs = estimate_epochs(
        gradient_descent, np.array([MAX_NORMALIZED_RATE / problem.solution.max_curvature])
    )[0]
    max_epochs = MAX_AUTO_EPOCHS if problem.is_quadratic else _MAX_NONQUADRATIC_EPOCHS
    if epochs <= min(0.9 * compute_epoch_budget(base), max_epochs):
        return estimate_hyperparameters(base, report_progress)
    is_predictable = base.is_full_batch_constant_rate and base.rate_analysis.lipschitz_rate_bound
    if epochs <= max_epochs and base.batches.count == 1 and not is_predictable:
        # Another optimizer may be faster than gradient descent.
        trainer = estimate_hyperparameters(base, report_progress)
        summary = predict_outcome(trainer, MAX_AUTO_EPOCHS, report_progress)
        return trainer if summary and summary.outcome == "converged" else None
    return None
