"""Automatic settings for a problem with no solution, which come from trial runs alone."""

from gdviz.core.autotune.linear import limit_mini_batch_epochs
from gdviz.core.autotune.rate_search import estimate_rate_from_short_runs
from gdviz.core.optim.config import ResolvedConfig, RunConfig
from gdviz.core.optim.trainer import Trainer
from gdviz.core.problems.problem import Problem
from gdviz.core.types import ProgressCallback


def tune_by_rate_search(
    problem: Problem, config: RunConfig, report_progress: ProgressCallback
) -> ResolvedConfig:
    """Return the default epoch limit and schedule, with the best rate of a grid of short runs."""
    trainer = limit_mini_batch_epochs(
        Trainer(problem, config, config.resolve_fixed_rate(0, problem.standardized))
    )
    rate = (
        1.0
        if trainer.optimizer.selects_step_size
        else estimate_rate_from_short_runs(trainer, report_progress)
    )
    return trainer.resolved._replace(rate=rate)
