"""Call a student's function, and parse its return value."""

import copy
import inspect
import io
import math
import re
import traceback
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gdviz.core.checker.cases import STEP_COUNT, CheckCase
from gdviz.core.types import Array

type DescentFunction = Callable[..., object]
type InputStyle = Literal["lists", "matrix", "arrays"]  # how X and y are passed

_STEP_COUNT_NAME = re.compile(r"epoch|iter|steps", re.IGNORECASE)


@dataclass
class CheckExecution:
    """The results of calling a function on one case for 1, 2, 3… steps."""

    case: CheckCase
    results: list[Array] = field(default_factory=list)  # θ from each call before the first failure
    error: BaseException | None = None  # raised by the failed call
    invalid_result: str = ""  # a description of a return value that was not θ
    result_size: int = 0  # the number of elements in the last return value
    mutated_input: str = ""  # "X" or "y", if the function modified it

    @classmethod
    def from_function(
        cls,
        function: DescentFunction,
        style: InputStyle,
        case: CheckCase,
        step_count: int = STEP_COUNT,
    ) -> CheckExecution:
        """Call `function` for each number of steps up to `step_count`, or until a call fails."""
        execution = cls(case)
        while len(execution.results) < step_count and not execution.has_failed:
            execution.record_call(function, style, len(execution.results) + 1)
        return execution

    @property
    def has_failed(self) -> bool:
        return bool(self.error or self.invalid_result)

    @property
    def error_offset(self) -> float:
        """The bytecode offset of the error: infinity if none, or −1 if the call itself failed."""
        if self.error is None:
            return math.inf
        frame_trace = self.error.__traceback__
        # Skip this module's own frames.
        while frame_trace and frame_trace.tb_frame.f_globals is globals():
            frame_trace = frame_trace.tb_next
        return frame_trace.tb_lasti if frame_trace else -1

    def record_call(self, function: DescentFunction, style: InputStyle, step_count: int) -> None:
        """Call `function` once for `step_count` steps, and record its result or its error."""
        inputs = _create_inputs(self.case, style)
        original_inputs = copy.deepcopy(inputs)
        try:
            with redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
                returned = _call_function(function, inputs, self.case.learning_rate, step_count)
        except (Exception, SystemExit) as error:
            self.error = error
            return
        for name, actual, original in zip("Xy", inputs, original_inputs, strict=True):
            if not (actual == original if style == "lists" else np.array_equal(actual, original)):
                self.mutated_input = name
        param_count = len(self.case.xs) + 1
        params = _extract_params(returned, param_count)
        self.result_size = 0 if params is None else params.size
        if params is not None and params.size == param_count:
            self.results.append(params.ravel())
        elif params is not None:
            self.invalid_result = f"numbers of shape {params.shape}"
        else:
            self.invalid_result = "nothing" if returned is None else f"a {type(returned).__name__}"

    def find_first_mismatch(self, expected: Array) -> int | None:
        """Return the first step count at which θ differs from `expected` in four decimals.

        A failed call counts as a mismatch. Return None if there is none.
        """
        for step_count, params in enumerate(self.results, 1):
            if not np.allclose(params, expected[step_count], rtol=2e-6, atol=5.1e-5):
                return step_count
        return len(self.results) + 1 if self.has_failed else None


def rank_input_styles(function: DescentFunction) -> tuple[InputStyle, ...]:
    """Return every input style, the likeliest first according to the parameter names."""
    names: set[str] = set()
    with suppress(TypeError, ValueError):
        names = set(inspect.signature(function).parameters)
    if names & {"alpha", "iterations"}:
        return "matrix", "lists", "arrays"
    return "lists", "matrix", "arrays"


def describe_exception(error: BaseException, file: str | None) -> str:
    """Return the type and message of `error`, with its innermost traceback line in `file`."""
    line_numbers = [
        frame.lineno
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename == file
    ]
    location = f" at line {line_numbers[-1]} of {Path(file).name}" if line_numbers and file else ""
    return f"{type(error).__name__}{location}: {error!s:.300}".rstrip(": .")


def _call_function(
    function: DescentFunction, inputs: tuple[Any, Any], learning_rate: float, step_count: int
) -> object:
    """Pass the learning rate and step count in the order or by the keywords that it declares."""
    try:
        third, fourth = list(inspect.signature(function).parameters.values())[2:4]
    except TypeError, ValueError:
        return function(*inputs, learning_rate, step_count)
    is_swapped = _STEP_COUNT_NAME.search(third.name) and not _STEP_COUNT_NAME.search(fourth.name)
    values = (step_count, learning_rate) if is_swapped else (learning_rate, step_count)
    if fourth.kind == fourth.KEYWORD_ONLY:
        return function(*inputs, **dict(zip((third.name, fourth.name), values, strict=True)))
    return function(*inputs, *values)


def _create_inputs(case: CheckCase, style: InputStyle) -> tuple[Any, Any]:
    """Return new X and y arguments for `case`, as lists, a matrix or flat arrays by `style`."""
    if style == "lists":
        return list(case.xs[0]), list(case.y)
    return case.X if style == "matrix" else np.array(case.xs[0]), np.array(case.y)


def _extract_params(returned: object, param_count: int) -> Array | None:
    """Return θ from `returned`, in which other values such as a loss history may follow it."""
    if isinstance(returned, Mapping):
        returned = [returned[key] for key in sorted(returned, key=lambda key: key != "intercept")]
    candidates = [returned]
    if isinstance(returned, tuple | list) and returned:
        candidates += [returned[0], returned[:param_count]]
    arrays = []
    for candidate in candidates:
        with suppress(TypeError, ValueError, OverflowError):
            if candidate is not None and not isinstance(candidate, str):
                arrays.append(np.array(candidate, dtype=float))
    return next(
        (array for array in arrays if array.size == param_count), arrays[0] if arrays else None
    )
