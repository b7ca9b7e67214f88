"""Choose a model's default start: visibly far from the best fit, but in its basin of attraction."""

import numpy as np

from gdviz.core.objectives.formula import FormulaModelObjective
from gdviz.core.objectives.losses import HalfSquaredError
from gdviz.core.solvers.local_search import minimize_levenberg_marquardt
from gdviz.core.solvers.param_transform import FormulaTransform
from gdviz.core.types import Array, Mask, ProgressCallback

_OFFSET_FRACTIONS = np.array([1, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05, 0.02, 5e-3, 1e-3, 1e-4])


def choose_start(
    objective: FormulaModelObjective,
    transform: FormulaTransform,
    target: Array,
    scales: Array,
    loss_scale: float,
    report_progress: ProgressCallback,
) -> Array:
    """Return original parameters: all 1s if suitable, or else rounded ones away from `target`.

    `objective`, `target` and `scales` are in the coordinates of `transform`.
    """
    param_count, target_loss = len(target), float(objective.compute_value(target))

    def check_starts(starts: Array) -> Mask:
        """Return where the loss falls monotonically to `target`, and the scales stay similar."""
        path = target + np.linspace(1, 0.05, 16)[:, None, None] * (starts - target)
        gaps = objective.compute_value(path) - target_loss
        is_suitable = (np.diff(gaps, axis=0) <= 0).all(axis=0) & (gaps[0] < 3 * loss_scale)
        ratios = objective.compute_param_scales(starts) / scales
        is_suitable &= ((ratios > 0.5) & (ratios < 8) | ~has_effect).all(axis=1) & (gaps[0] > 0)
        round_trip = transform.from_original(transform.to_original(starts))
        is_suitable &= (np.abs(round_trip - starts) < 1e-3 * scales).all(axis=1)
        return np.asarray(is_suitable)

    def check_descents(starts: Array) -> Mask:
        """Return where gradient descent on the curve at `target` converges to `target`."""
        x = objective.x[:: 1 + len(objective.x) // 101]
        squared_objective = transform.create_objective(
            x, objective.compute_outputs(target, x), HalfSquaredError(), objective.y_scale
        )
        for _ in range(40):
            report_progress(0)
            starts = starts - 0.3 / param_count * squared_objective.compute_gradient(starts)
        end_points = minimize_levenberg_marquardt(squared_objective, starts, 15, report_progress)
        return np.asarray((np.abs(end_points - target) < 0.05 * scales).all(axis=1))

    has_effect = objective.compute_param_scales(target) < 1e6 * scales
    ones = transform.from_original(np.ones(param_count))
    is_near = (np.abs(ones - target) < scales).all() and not transform.is_decorrelated
    is_visible = objective.compute_value(ones) - target_loss > 0.05 * loss_scale
    if is_near and is_visible and check_starts(ones[None])[0] and check_descents(ones[None])[0]:
        return np.ones(param_count)

    # Move towards 0. Stop short of it, where the other parameters often lose their effect.
    distances = np.where(np.abs(target) > 0.3 * scales, 0.7 * np.abs(target), 0.3 * scales)
    offset = np.where(target < 0, 1, -1) * np.minimum(distances, scales)
    for index, axis in enumerate(np.diag(offset)):
        fractions = np.outer(_OFFSET_FRACTIONS, [1, -1]).ravel()
        is_suitable = check_starts(target + fractions[:, None] * axis)
        offset[index] *= fractions[is_suitable.argmax()] if is_suitable.any() else 0.1
    starts = target + _OFFSET_FRACTIONS[:, None] * offset
    is_suitable = check_starts(starts)
    if (converges := is_suitable & check_descents(starts)).any():  # none does in a flat valley
        is_suitable = converges
    if not is_suitable.any():  # the nearest visibly different start with a finite loss
        starts = np.vstack([starts[6:], target])
        is_suitable = np.isfinite(objective.compute_value(starts))
    return _round_start(transform, starts[is_suitable.argmax()], target)


def _round_start(transform: FormulaTransform, start: Array, target: Array) -> Array:
    """Return `start` as original parameters, in the fewest digits that keep it off `target`."""
    original_params, tolerances = transform.to_original(start), 0.1 * np.abs(start - target)
    for index, value in enumerate(original_params.tolist()):
        for digits in range(1, 17):
            rounded = original_params.copy()
            rounded[index] = float(f"{value:.{digits}e}")
            if (np.abs(transform.from_original(rounded) - start) <= tolerances).all():
                original_params = rounded
                break
    return original_params
