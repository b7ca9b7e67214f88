"""Runs the requests of the displayed plots on worker threads."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gdviz.state.async_value import AsyncValue, Request
from gdviz.state.tasks import TaskManager, WorkerRole
from gdviz.viewmodel.frame import Frame
from gdviz.viewmodel.loss_slice import LossSlice
from gdviz.viewmodel.plot_registry import PLOT_SPECS, select_request_types
from gdviz.viewmodel.requests import (
    LossGridRequest,
    PlotRequest,
    ProgressiveRequest,
    RequestType,
    Result,
)


class DerivedData:
    """Keeps one background computation for each request type in the plot registry."""

    def __init__(
        self, tasks: TaskManager, on_ready: Callable[[], object], on_progress: Callable[[], object]
    ) -> None:
        self._async_values: dict[RequestType, AsyncValue[Any]] = {}
        request_types = (
            type_ for spec in PLOT_SPECS.values() for type_ in spec.load_request_types()
        )
        for request_type in dict.fromkeys(request_types):
            async_value = self._async_values[request_type] = tasks.create_value(
                request_type.__name__,
                on_ready,
                WorkerRole.FRAME_DATA,
                cancel_previous=request_type.cancels_previous,
            )
            if request_type.cancels_previous:  # otherwise the progress may be an earlier request's
                async_value.worker.changed.connect(on_progress)

    def attach_results(
        self, frame: Frame, coarse_slice: LossSlice | None, *, has_final_runs: bool
    ) -> Frame:
        """Submit the frame's requests, and return a copy with the results available so far.

        `coarse_slice` was sampled with the runs, and substitutes for a pending fine grid.
        `has_final_runs` is false if the runs are provisional, or an edit has outdated them.
        """
        results: dict[RequestType, Result[Any]] = {}
        for request_type, async_value in self._async_values.items():
            if (request := frame.requests.get(request_type)) is not None:
                results[request_type] = _submit_request(request, async_value, has_final_runs)
            elif not _should_retain_result(request_type, async_value, frame):
                async_value.set_request(None)
        if coarse_slice and (grid := results.get(LossGridRequest)) and grid.value is None:
            is_same_slice = grid.request == LossGridRequest(replace(coarse_slice, loss_grid=None))
            results[LossGridRequest] = replace(grid, value=coarse_slice if is_same_slice else None)
        return replace(frame, results=results)


def _submit_request[T](
    request: PlotRequest[T], async_value: AsyncValue[T], has_final_runs: bool
) -> Result[T]:
    """Start computing `request` if it is new and may start, and return its current state."""
    job: Request[T] = Request(
        request,
        request.iter_values if isinstance(request, ProgressiveRequest) else request.compute_value,
    )
    may_run = has_final_runs or not request.waits_for_final_runs or job == async_value.request
    async_value.set_request(job if may_run else None)
    value = async_value.provisional_result if async_value.result is None else async_value.result
    return Result(
        request, value, async_value.latest_result, async_value.error, async_value.worker.progress
    )


def _should_retain_result(
    request_type: RequestType, async_value: AsyncValue[Any], frame: Frame
) -> bool:
    """Keep a finished result while the runs are prepared, since the request may not change."""
    return (
        not frame.snapshots
        and async_value.result is not None
        and request_type.cancels_previous
        and request_type in select_request_types(frame.scene)
    )
