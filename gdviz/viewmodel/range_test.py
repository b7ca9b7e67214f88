"""The request for the selected run's learning-rate range test."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self, override

from gdviz.core.autotune.range_test import run_range_test
from gdviz.core.autotune.resolver import ConfigResolver
from gdviz.core.optim.range_test_result import RangeTestResult
from gdviz.core.optim.trainer import Trainer
from gdviz.core.types import ProgressCallback
from gdviz.viewmodel.requests import PlotRequest, RequestContext

_IGNORED_OPTIONS = "rate", "epochs", "schedule", "start"  # `start` is compared as parameters


@dataclass(frozen=True)
class RangeTestRequest(PlotRequest[RangeTestResult]):
    """`options` omits the learning rate, so applying the suggestion does not repeat the test."""

    resolver: ConfigResolver
    options: Mapping[str, object]
    start: tuple[float, ...]
    trainer: Trainer = field(compare=False)

    @classmethod
    @override
    def from_context(cls, context: RequestContext) -> Self:
        """Request the test of the selected run, with that run's feature scaling."""
        run = context.selected_run
        trainer = run.trainer
        options = trainer.config.to_options() | {"standardize": trainer.resolved.standardized}
        for key in _IGNORED_OPTIONS:
            options.pop(key, None)
        return cls(run.resolver, frozendict(options), tuple(trainer.start.tolist()), trainer)

    @override
    def compute_value(self, report_progress: ProgressCallback) -> RangeTestResult:
        """Run the test."""
        return run_range_test(self.resolver, self.trainer, report_progress)
