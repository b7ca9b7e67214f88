"""Approximate runs that are fast enough for a drag. Final runs replace them when it pauses."""

from gdviz.core.autotune.resolver import ConfigResolver
from gdviz.core.diagnostics.baselines import DiagnosableRun
from gdviz.core.errors import InputError
from gdviz.core.optim.config import RunConfig
from gdviz.core.optim.run import Run
from gdviz.core.problems.builder import reuse_minima
from gdviz.core.types import ProgressCallback

_PREVIEW_COST_BUDGET = 1_500  # in the units of `CostModel`: about 10 ms


def create_provisional_run(
    previous_run: DiagnosableRun,
    resolver: ConfigResolver,
    config: RunConfig,
    report_progress: ProgressCallback,
) -> DiagnosableRun | None:
    """Create a run for `config` that reuses the resolved hyperparameters of `previous_run`.

    A formula's minima are reused too, so a new minimum may be missing. Return None if reuse would
    save no time, or if the resolved values are no longer valid.
    """
    if not _can_skip_search(previous_run, resolver, config):
        return None
    problem = previous_run.trainer.problem
    try:
        if problem.data.formula and previous_run.resolver.data is not resolver.data:
            # A separate resolver, so that no final run inherits the approximate minima.
            resolver = ConfigResolver(resolver.data)
            reuse_minima(resolver.problem_cache, problem, config.loss, report_progress)
        return DiagnosableRun(resolver, config, report_progress, previous_run.trainer.resolved)
    except InputError:  # for example, the formula now is undefined at the old start
        return None


def _can_skip_search(
    previous_run: DiagnosableRun, resolver: ConfigResolver, config: RunConfig
) -> bool:
    """Return whether only a data point or the start changed, and resolving would need a search."""
    trainer, old_data, new_data = previous_run.trainer, previous_run.resolver.data, resolver.data
    if (
        old_data.selection != new_data.selection
        or len(old_data) != len(new_data)
        or new_data.is_function
    ):
        return False
    if config.apply_options(start=None) != trainer.config.apply_options(start=None):
        return False
    needs_rate_search = config.rate is None and not (
        trainer.is_full_batch_constant_rate and trainer.optimizer.stability_bound
    )
    return previous_run.outcome != "diverged" and (
        new_data.formula is not None or needs_rate_search
    )


def is_preview_sufficient(run: Run) -> bool:
    """Return whether a provisional `run` can stop: it is costly, and its gap has fallen 1000-fold.

    The remaining epochs would barely be visible, and would delay the next mouse event.
    """
    is_slow = run.trainer.epochs * run.trainer.cost_model.epoch_cost > _PREVIEW_COST_BUDGET
    return is_slow and bool(run.gaps[-1] <= 1e-3 * run.gaps[0])
