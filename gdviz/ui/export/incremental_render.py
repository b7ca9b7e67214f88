"""Rendering in short time slices, so that the window stays responsive during an export."""

from collections.abc import Callable, Generator
from time import perf_counter
from typing import Any

type GuiThreadCaller = Callable[[Callable[[], Any]], Any]  # runs a callable on the GUI thread

_TIME_SLICE_S = 0.01  # no new step starts after this time in one slice
type RenderSteps[T] = Generator[None, None, T]


class IncrementalRender[T]:
    """Runs a generator of render steps. They use widgets, so they must run on the GUI thread."""

    result: T

    def __init__(self, steps: RenderSteps[T]) -> None:
        self._steps = steps

    def run_time_slice(self) -> bool:
        """Run steps for one time slice, and return whether `result` is ready."""
        deadline = perf_counter() + _TIME_SLICE_S
        try:
            while perf_counter() < deadline:
                next(self._steps)
        except StopIteration as stop:
            self.result = stop.value
            return True
        return False

    def run_to_completion(self, call_in_gui_thread: GuiThreadCaller) -> T:
        """Run all remaining time slices through `call_in_gui_thread`, and return the result."""
        while not call_in_gui_thread(self.run_time_slice):
            pass
        return self.result

    def cancel_steps(self) -> None:
        """Close the generator, which releases any painter that it holds."""
        self._steps.close()
