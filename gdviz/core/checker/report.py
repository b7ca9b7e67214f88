"""The result of a check, with arithmetic that a student can verify by hand."""

import textwrap
from dataclasses import dataclass, field
from html import escape

import numpy as np

from gdviz.core import formatting
from gdviz.core.checker.cases import CheckCase
from gdviz.core.checker.fault_patterns import DescentVariant, Fault
from gdviz.core.types import Array


@dataclass(frozen=True, repr=False)
class Report:
    """The result of `check`. `fault` is None if the function is correct.

    `x`, `y` and `rate` describe one test case, and `path` is the function's θ at each step of it.
    They can be passed to `show`.
    """

    fault: Fault | None
    message: str
    step: int | None = None  # the first step whose result is incorrect
    x: list[list[float]] = field(default_factory=list)
    y: list[float] = field(default_factory=list)
    rate: float = 0.0
    path: list[list[float]] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether the function passed."""
        return self.fault is None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = (
            line if line.startswith(" ") else textwrap.fill(line, 88)
            for line in self.message.splitlines()
        )
        return "\n".join([self._heading, "", *lines])

    def _repr_html_(self) -> str:
        body = f'<pre style="white-space: pre-wrap">{escape(self.message)}</pre>'
        return f"<p><b>{self._heading}</b></p>{body}"

    @property
    def _heading(self) -> str:
        return "Right." if self.ok else f"Not yet: {self.fault}"


def format_vector(values: Array) -> str:
    """Format `values` in parentheses, to six significant digits."""
    return f"({', '.join(formatting.format_ascii_number(value, 6) for value in values)})"


def format_step_arithmetic(case: CheckCase, step: int) -> str:
    """Return the worked calculation of the correct update at `step`, counted from 1."""
    old_params, new_params = DescentVariant().compute_trajectory(case)[step - 1 : step + 1]
    X, m = case.X, len(case.y)
    residuals = X @ old_params - np.array(case.y)
    lines = [
        f"Step {step} starts from θ = {format_vector(old_params)}:",
        f"  ŷ     = {format_vector(X @ old_params)}",
        f"  ŷ − y = {format_vector(residuals)}",
    ]
    gradients, updates = [], []
    for index, name in enumerate(["", *(f"·{name}" for name in case.feature_names)]):
        total = residuals @ X[:, index]
        old, summed, gradient, new = (
            formatting.format_ascii_number(value, 6)
            for value in (old_params[index], total, total / m, new_params[index])
        )
        gradients.append(f"  g{index}    = Σ(ŷ − y){name} / m = {summed} / {m} = {gradient}")
        updates.append(f"  θ{index}    = {old} − {case.learning_rate:g} × ({gradient}) = {new}")
    return "\n".join([*lines, *gradients, *updates]).replace("-", "−").replace("e−", "e-")
