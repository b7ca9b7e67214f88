"""Local minimization of a formula objective from many starts at once, and tests for minima."""

from collections.abc import Callable

import numpy as np

from gdviz.core.objectives.formula import FormulaObjective, FunctionObjective
from gdviz.core.types import Array, Mask, ProgressCallback

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_UNIT_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_PROBE_FRACTIONS = np.array([1e-5, 1e-3, 1e-1, 10])  # of the parameter scales


def minimize_levenberg_marquardt(
    objective: FormulaObjective,
    starts: Array,
    max_iterations: int,
    report_progress: ProgressCallback,
    project: Callable[[Array], Array] | None = None,
    iterates: list[Array] | None = None,
) -> Array:
    """Return the end points of monotone damped Newton descent from `starts`, of shape (k, n).

    The method is that of Levenberg (1944) and Marquardt (1963). `project` corrects each trial
    point, and the accepted points are appended to `iterates`.
    """
    param_stack, values = starts.copy(), objective.compute_value(starts)
    damping, active_indices = np.full(len(param_stack), 0.1), np.flatnonzero(np.isfinite(values))
    for _ in range(max_iterations):
        if not len(active_indices):
            break
        report_progress(0)
        step = _compute_damped_step(
            *objective.compute_gradient_and_curvature(param_stack[active_indices]),
            damping[active_indices],
        )
        if project:
            step = project(param_stack[active_indices] + step) - param_stack[active_indices]
        new_values = objective.compute_value(param_stack[active_indices] + step)
        old_values = values[active_indices]
        # The value cannot resolve the last digits of θ, so a step that leaves it equal is accepted.
        is_accepted = np.isfinite(new_values) & (
            new_values <= old_values + 1e-14 * np.abs(old_values)
        )
        param_stack[active_indices[is_accepted]] += step[is_accepted]
        values[active_indices[is_accepted]] = new_values[is_accepted]
        if iterates is not None:
            iterates.append(param_stack[active_indices[new_values < old_values]])
        damping[active_indices] = np.where(
            new_values < old_values, damping[active_indices] / 8, damping[active_indices] * 6
        )
        is_moving = (np.abs(step) > 1e-11 * np.abs(param_stack[active_indices]) + 1e-30).any(axis=1)
        active_indices = active_indices[is_moving & (damping[active_indices] < 1e12)]
    return param_stack


def descend_steepest(objective: FormulaObjective, params: Array, scales: Array) -> Array:
    """Return `params` after up to 40 steepest-descent steps, each at most 0.1 · `scales` long."""
    step_lengths = 0.1 * 0.5 ** np.arange(8)[:, None]
    for _ in range(40):
        gradient = objective.compute_gradient(params) * scales
        steps = step_lengths * scales * gradient / (np.abs(gradient).max() or 1)
        candidates = np.vstack([params, params - steps])
        if not (
            best_index := np.nan_to_num(objective.compute_value(candidates), nan=np.inf).argmin()
        ):
            break
        params = candidates[best_index]
    return params


def _compute_damped_step(gradient: Array, curvature: Array, damping: Array) -> Array:
    """Return each row's Levenberg-Marquardt step, using the curvature's absolute eigenvalues."""
    curvature = np.where(np.isfinite(curvature), curvature, 0)
    scales = np.sqrt(np.abs(curvature).max(axis=-1))
    scales = np.where(
        scales > 0, np.sqrt(np.abs(np.diagonal(curvature, 0, 1, 2))) + 1e-9 * scales, 1
    )
    eigenvalues, eigenvectors = np.linalg.eigh(curvature / scales[:, None] / scales[..., None])
    components = ((gradient / scales)[:, None] @ eigenvectors)[:, 0] / (
        np.abs(eigenvalues) + damping[:, None] + 1e-15
    )
    step: Array = -(eigenvectors @ components[..., None])[..., 0] / scales
    return step


def minimize_pattern_search(
    objective: FormulaObjective, starts: Array, report_progress: ProgressCallback
) -> Array:
    """Return the end points of a derivative-free search from `starts`, for nonsmooth objectives.

    Each iteration moves to the lowest neighbor, or reduces the step size if none is lower.
    """
    param_stack, step_sizes = starts.copy(), 0.01 * objective.compute_param_scales(starts)
    directions = np.vstack([np.zeros(starts.shape[1]), _create_directions(starts.shape[1])])
    for _ in range(150):
        report_progress(0)
        neighbors = param_stack[:, None] + step_sizes[:, None] * directions
        best_indices = np.nan_to_num(objective.compute_value(neighbors), nan=np.inf).argmin(axis=1)
        param_stack = neighbors[np.arange(len(neighbors)), best_indices]
        step_sizes *= np.where(best_indices == 0, 0.4, 1.5)[:, None]
    return param_stack


def detect_local_minima(objective: FormulaObjective, param_stack: Array) -> Mask:
    """Return which rows of `param_stack` have no lower neighbor and at least one higher one.

    Plateaus and poles are excluded. The probe distance grows until the differences in value exceed
    the rounding error.
    """
    offsets = compute_probe_offsets(objective, param_stack)
    values = objective.compute_value(param_stack)
    rounding_error = _estimate_rounding_error(objective, param_stack, values)
    is_minimum, is_resolved = np.zeros((2, len(param_stack)), dtype=bool)
    max_increases, min_increases = np.zeros((2, len(param_stack)))
    for index, fraction in enumerate(_PROBE_FRACTIONS):
        probes = param_stack[:, None] + fraction * offsets
        increases = np.nan_to_num(objective.compute_value(probes) - values[:, None], nan=0)
        previous_increases, max_increases = max_increases, increases.max(axis=1)
        min_increases = np.minimum(min_increases, increases.min(axis=1))
        tolerances = rounding_error + 1e-12 * max_increases
        is_newly_resolved = ~is_resolved & (max_increases > 30 * tolerances) & (index > 0)
        is_lowest = (previous_increases < max_increases / 2) & (min_increases >= -tolerances)
        if index > 1:  # on a plateau, distant probes are higher on one side only
            is_lowest &= (increases > tolerances[:, None]).mean(axis=1) > 0.6
        is_minimum |= is_newly_resolved & is_lowest
        if (is_resolved := is_resolved | is_newly_resolved).all():
            break
    if isinstance(objective, FunctionObjective) and not objective.formula.is_nonsmooth:
        is_minimum &= ~_detect_asymptotes(objective, param_stack, values)
    return is_minimum & np.isfinite(values) & np.isfinite(offsets).all(axis=(1, 2))


def _detect_asymptotes(objective: FormulaObjective, param_stack: Array, values: Array) -> Mask:
    """Return where f is constant to rounding on an axis but still decreases, as exp(−x) + y²."""
    scales = objective.compute_param_scales(param_stack)
    steps = 1e-3 * scales[:, None] * np.eye(param_stack.shape[1])
    changes = np.abs(objective.compute_value(param_stack[:, None] + steps) - values[:, None])
    is_flat = changes <= 1e-12 * changes.max(axis=1, keepdims=True) + 1e-14 * np.abs(
        values[:, None]
    )
    gradient_magnitudes = np.abs(objective.compute_gradient(param_stack))
    curvatures = np.abs(
        np.nan_to_num(np.diagonal(objective.compute_hessian(param_stack), axis1=1, axis2=2))
    )
    has_underflowed = (curvatures == 0) & (np.abs(param_stack) > 5 * scales)
    is_decreasing = (gradient_magnitudes > 1e-3 * scales * curvatures) | has_underflowed
    return np.asarray((is_flat & is_decreasing).any(axis=1))


def compute_probe_offsets(objective: FormulaObjective, param_stack: Array) -> Array:
    """Return offsets of one parameter scale along fixed directions and Hessian eigenvectors.

    The shape is (k, n_directions, n), for `param_stack` of shape (k, n).
    """
    scales = objective.compute_param_scales(param_stack)
    hessian = objective.compute_hessian(param_stack) * scales[:, None] * scales[..., None]
    eigenvectors = np.linalg.eigh(np.where(np.isfinite(hessian), hessian, 0))[1].swapaxes(1, 2)
    fixed_directions = np.broadcast_to(
        directions := _create_directions(param_stack.shape[1]),
        (len(param_stack), *directions.shape),
    )
    offsets: Array = (
        np.concatenate([fixed_directions, eigenvectors, -eigenvectors], axis=1) * scales[:, None]
    )
    return offsets


def _estimate_rounding_error(
    objective: FormulaObjective, param_stack: Array, values: Array
) -> Array:
    """Return each value's rounding error, measured by perturbing the last digits of θ."""
    factors = 1 + 1e-15 * np.array([-7, -3, -1, 1, 3, 7])[:, None, None]
    changes = np.nan_to_num(
        np.abs(objective.compute_value(param_stack * factors) - values), posinf=0
    )
    errors: Array = 1e-14 * np.abs(values) + 2 * changes.max(axis=0) + 1e-300  # for underflow
    return errors


def select_distinct_points(
    objective: FormulaObjective, param_stack: Array, max_count: int, tolerance: float = 1e-4
) -> Array:
    """Return up to `max_count` rows of `param_stack` with finite values, lowest first.

    A row is dropped if it is within `tolerance` parameter scales of a lower one on every axis.
    """
    values = objective.compute_value(param_stack)
    remaining = param_stack[np.argsort(values)[: np.count_nonzero(np.isfinite(values))]]
    scales = np.nan_to_num(objective.compute_param_scales(remaining), posinf=1e300)
    selected = list[Array]()
    while len(remaining) and len(selected) < max_count:
        selected.append(remaining[0])
        is_distinct = (np.abs(remaining - remaining[0]) > tolerance * scales[0]).any(axis=1)
        remaining, scales = remaining[is_distinct], scales[is_distinct]
    return np.array(selected).reshape(-1, param_stack.shape[1])


def _create_directions(param_count: int) -> Array:
    """Return unit vectors: 24 around a circle for two parameters, or else ± each axis."""
    return (
        _UNIT_CIRCLE if param_count == 2 else np.vstack([np.eye(param_count), -np.eye(param_count)])
    )
