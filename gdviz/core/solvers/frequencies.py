"""Choose among parameters that describe the same fit: aliases, phases and signs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gdviz.core.expressions.centering import CenteredModel
from gdviz.core.expressions.differentiation import differentiate_tree
from gdviz.core.expressions.formula import Formula
from gdviz.core.expressions.rewriting import count_occurrences
from gdviz.core.expressions.tree import CompiledExpression, Node, find_variable_names
from gdviz.core.objectives.formula import FormulaModelObjective
from gdviz.core.solvers.guesses import (
    PERIODIC_OPERATIONS,
    find_rate_expressions,
    solve_linear_parameters,
)
from gdviz.core.types import Array

_PHASE_COUNT = 12  # grid points in one period
_MIN_LIKELIHOOD_RATIO = 10  # the likelihood-ratio statistic above which a higher frequency is kept


@dataclass(frozen=True)
class _Phase:
    """A parameter that only shifts one angle, which changes by `slope` per unit of it."""

    index: int
    slope: Node
    names: list[str]

    def compute_periods(self, param_stack: Array) -> Array:
        """Return the change in this parameter that adds 2π to the angle, for each row."""
        periods: Array = (
            2 * np.pi / np.abs(CompiledExpression([self.slope], self.names)(*param_stack.T)[0])
        )
        return periods


def fold_frequencies(
    objective: FormulaModelObjective,
    param_stack: Array,
    all_x: Array,
    refine: Callable[[Array], Array],
) -> Array:
    """Replace each frequency above π/Δx by its alias below, unless that fits significantly worse.

    Δx is the median spacing of `all_x`. `refine` takes parameters to the nearest minimum.
    """
    for rate in find_rate_expressions(objective.formula):
        if not rate.is_frequency or not len(spacings := np.diff(np.unique(all_x))):
            continue
        width = spacings.sum()
        sampling_frequency = 2 * np.pi * np.round(width / np.median(spacings)) / width
        frequencies = rate.compute_rates(param_stack, 0)
        aliases = frequencies - sampling_frequency * np.round(frequencies / sampling_frequency)
        if not len(indices := np.flatnonzero(aliases != frequencies)):
            continue
        targets = np.copysign(aliases, frequencies)[indices]
        folded = refine(
            _fit_phases(objective, rate.solve_for_params(param_stack[indices], targets, 0))
        )
        max_losses = objective.compute_value(param_stack[indices]) * np.exp(
            _MIN_LIKELIHOOD_RATIO / len(objective.y)
        )
        is_as_good = objective.compute_value(folded) <= max_losses + 1e-16 * objective.y_scale**2
        param_stack = param_stack.copy()
        param_stack[indices[is_as_good]] = folded[is_as_good]
    return param_stack


def normalize_signs(objective: FormulaModelObjective, param_stack: Array) -> Array:
    """Make each parameter positive if the same curve can be written with it positive.

    Nonlinear parameters such as frequencies and widths take precedence over amplitudes.
    """
    formula, param_stack = objective.formula, param_stack.copy()
    phase_indices = [phase.index for phase in _find_phases(formula)]
    nonlinear_indices = [
        index for index in range(param_stack.shape[1]) if index not in formula.linear_indices
    ]
    curves = objective.compute_outputs(param_stack, objective.x)
    for index in [*nonlinear_indices, *formula.linear_indices]:
        if index in phase_indices:
            continue
        flipped = param_stack.copy()
        flipped[:, index] *= -1
        for shifted in _iter_phase_symmetries(formula, flipped):
            candidate = (
                solve_linear_parameters(objective, shifted)
                if index in nonlinear_indices
                else shifted
            )
            errors = np.abs(objective.compute_outputs(candidate, objective.x) - curves).max(axis=1)
            is_accepted = (param_stack[:, index] < 0) & (errors <= 1e-7 * objective.y_scale)
            param_stack[is_accepted] = candidate[is_accepted]
    return param_stack


def wrap_phases(model: CenteredModel, param_stack: Array, center: float) -> Array:
    """Move each phase to within half a period of 0, or of `center` for a position in x.

    `param_stack` is in centered coordinates, and the bound applies to the original parameters.
    """
    param_stack = param_stack.copy()
    for phase in _find_phases(model.original):
        original_params = model.to_original(param_stack)
        origin = center if find_variable_names(phase.slope) else 0
        periods = phase.compute_periods(original_params)
        shifts = periods * np.round((original_params[:, phase.index] - origin) / periods)
        param_stack[:, phase.index] -= np.nan_to_num(shifts, posinf=0, neginf=0)
    return param_stack


def _find_phases(formula: Formula) -> list[_Phase]:
    """Return the parameters that occur once, as an offset to the angle of a sin or cos."""
    phases = []
    for node in formula.tree.iter_nodes():
        if node.operation in PERIODIC_OPERATIONS:
            for name in sorted(find_variable_names(node) - {"x"}):
                slope = differentiate_tree(node.operands[0], name)
                if (
                    not find_variable_names(slope) & {"x", name}
                    and count_occurrences(formula.tree, name) == 1
                ):
                    phases.append(
                        _Phase(formula.param_names.index(name), slope, formula.param_names)
                    )
    return phases


def _fit_phases(objective: FormulaModelObjective, param_stack: Array) -> Array:
    """Return `param_stack` with the best phases on a grid, and the linear parameters for those."""
    param_stack = solve_linear_parameters(objective, param_stack)
    for phase in _find_phases(objective.formula):
        grid = np.repeat(param_stack[None], _PHASE_COUNT, axis=0)
        fractions = np.arange(_PHASE_COUNT)[:, None] / _PHASE_COUNT
        grid[..., phase.index] += fractions * phase.compute_periods(param_stack)
        grid = solve_linear_parameters(objective, np.vstack(list(grid))).reshape(grid.shape)
        best_indices = np.nan_to_num(objective.compute_value(grid), nan=np.inf).argmin(axis=0)
        param_stack = grid[best_indices, np.arange(len(param_stack))]
    return param_stack


def _iter_phase_symmetries(formula: Formula, param_stack: Array) -> Iterator[Array]:
    """Yield `param_stack`, then with each phase negated or advanced by half a period."""
    yield param_stack
    for phase in _find_phases(formula):
        values = param_stack[:, phase.index]
        for new_values in -values, values + phase.compute_periods(param_stack) / 2:
            shifted = param_stack.copy()
            shifted[:, phase.index] = new_values
            yield shifted
