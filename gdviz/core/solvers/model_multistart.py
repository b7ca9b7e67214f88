"""Refine a model search's candidates under the chosen loss, and derive the problem's scales."""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.core import formatting
from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.expressions.centering import CenteredModel
from gdviz.core.limits import SAMPLE_ROWS
from gdviz.core.objectives.formula import FormulaModelObjective
from gdviz.core.objectives.losses import Loss
from gdviz.core.solvers.local_search import (
    detect_local_minima,
    minimize_levenberg_marquardt,
    select_distinct_points,
)
from gdviz.core.solvers.model_search import ModelSearchResult, create_domain_error
from gdviz.core.solvers.model_start import choose_start
from gdviz.core.solvers.multistart import LocalMinimum, MultistartResult, classify_points
from gdviz.core.solvers.outliers import compute_clip_bounds
from gdviz.core.solvers.param_transform import (
    FormulaTransform,
    compute_jacobian,
    standardize_parameters,
    whiten_parameters,
)
from gdviz.core.solvers.saturation import (
    detect_saturation,
    replace_zero_amplitudes,
    select_least_saturated,
    select_reference,
)
from gdviz.core.types import Array, Mask, ProgressCallback

_MAX_TRACKED_MINIMA = 3  # minima that are updated while the user drags a point
# A default run's minimum may exceed the infimum by this fraction of the loss scale.
_LOCAL_FRACTION = 0.25
_UNBOUNDED = -np.inf, np.inf


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelMultistartResult(MultistartResult):
    """The multi-start result for a formula model. Its losses have y clipped to `y_bounds`."""

    transform: FormulaTransform  # to the standardized coordinates
    y_scale: float
    y_bounds: tuple[float, float] = _UNBOUNDED


def run_model_multistart(
    search: ModelSearchResult, data: Dataset, loss: Loss, report_progress: ProgressCallback
) -> ModelMultistartResult:
    """Refine the candidates of `search` to minima of `loss` on `data`.

    The result also holds the parameter scales, the standardizing transform and the default start.
    """
    model, y_scale, sample = search.model, search.y_scale, data.subsample(SAMPLE_ROWS)
    x, formula = sample.xs[0], model.original
    loss_scale = float(loss.compute_loss(np.zeros(1), np.array([y_scale]))[0])
    end_points, y_bounds = _refine_candidates(search, data, loss, report_progress)
    sample_objective, full_objective = (
        _create_objective(search, rows, loss, y_bounds) for rows in (sample, data)
    )
    if not np.isfinite(full_objective.compute_value(end_points)).any():
        raise create_domain_error(formula, full_objective, end_points, data)

    iterates = np.vstack([end_points, search.iterates])
    min_loss = float(np.nanmin(sample_objective.compute_value(end_points)))
    reference = select_reference(sample_objective, iterates, min_loss, loss_scale)

    def detect_minima(param_stack: Array) -> Mask:
        is_exact = full_objective.compute_value(param_stack) <= _compute_rounding_loss(
            full_objective
        )
        is_minimum = is_exact | detect_local_minima(full_objective, param_stack)
        if formula.is_nonsmooth or formula.is_linear:
            return is_minimum
        for index in np.flatnonzero(is_minimum & ~is_exact) if loss.curvature_bound else ():
            is_minimum[index] = _is_stationary(full_objective, param_stack[index])
        return is_minimum & ~detect_saturation(sample_objective, param_stack, reference)

    minima, lower_point = classify_points(full_objective, end_points, loss_scale, detect_minima)
    if minima and minima[0].loss <= (lower_point or minima[0]).loss + _LOCAL_FRACTION * loss_scale:
        reference = minima[0].original_params
    _validate_representable(model, reference, x)
    if lower_point:
        iterates = iterates[_detect_representable(model, iterates, x)]
        params = select_least_saturated(sample_objective, iterates, min_loss + 1e-9 * loss_scale)
        lower_point = LocalMinimum(model.to_original(params), lower_point.loss)
    minima = [
        LocalMinimum(model.to_original(params), value)
        for params, value in minima
        if _detect_representable(model, params[None], x)[0]
    ]

    center = model.to_original(reference)
    nondegenerate_params = model.to_original(replace_zero_amplitudes(sample_objective, reference))
    norms = np.hypot.reduce(compute_jacobian(formula, nondegenerate_params, x), axis=0, initial=0)
    scales = y_scale * np.sqrt(len(x)) / norms
    scales = np.where((scales > 0) & np.isfinite(scales), scales, 1 + np.abs(center))
    transform = standardize_parameters(formula, loss, nondegenerate_params, x, scales / y_scale)
    standardized_objective = transform.create_objective(x, sample_objective.y, loss, y_scale)
    target, standardized_scales = transform.from_original(center), np.full(len(scales), y_scale)
    is_exact = bool(minima) and minima[0].loss <= _compute_rounding_loss(full_objective)
    return ModelMultistartResult(
        minima=minima,
        lower_point=lower_point,
        is_unbounded=False,
        is_global=bool(minima) and not lower_point and (is_exact or formula.is_linear),
        default_start=choose_start(
            standardized_objective,
            transform,
            target,
            standardized_scales,
            loss_scale,
            report_progress,
        ),
        view_center=center,
        view_half_widths=np.clip(1.1 * np.abs(center), 1.5 * scales, 3 * scales),
        param_scales=scales,
        loss_scale=loss_scale,
        reference_loss=0.1 * loss_scale,
        transform=transform,
        y_scale=y_scale,
        y_bounds=y_bounds,
    )


def track_minima(
    multistart: ModelMultistartResult, data: Dataset, loss: Loss, report_progress: ProgressCallback
) -> ModelMultistartResult | None:
    """Update `multistart` for points that have moved slightly, or return None if that fails."""
    if not multistart.minima or multistart.lower_point or len(data) > SAMPLE_ROWS:
        return None
    transform, points = multistart.transform, (data.xs[0], data.y.clip(*multistart.y_bounds))
    end_points = transform.from_original(
        np.array([minimum.original_params for minimum in multistart.minima[:_MAX_TRACKED_MINIMA]])
    )
    for smoothed_loss in loss.iter_smooth_approximations(multistart.minima[0].loss):
        end_points = minimize_levenberg_marquardt(
            transform.create_objective(*points, smoothed_loss, multistart.y_scale),
            end_points,
            15,
            report_progress,
        )
    objective = transform.create_objective(*points, loss, multistart.y_scale)
    minima, lower_point = classify_points(objective, end_points, multistart.loss_scale)
    if not minima or lower_point:
        return None
    minima = [LocalMinimum(transform.to_original(params), value) for params, value in minima]
    return replace(multistart, minima=minima, is_global=transform.model.original.is_linear)


def _create_objective(
    search: ModelSearchResult, data: Dataset, loss: Loss, y_bounds: tuple[float, float]
) -> FormulaModelObjective:
    """Return the mean `loss` of the centered model on `data`, with y clipped to `y_bounds`."""
    y = data.y if y_bounds == _UNBOUNDED else data.y.clip(*y_bounds)
    return FormulaModelObjective(search.model.formula, data.xs[0], y, loss, search.y_scale)


def _refine_candidates(
    search: ModelSearchResult, data: Dataset, loss: Loss, report_progress: ProgressCallback
) -> tuple[Array, tuple[float, float]]:
    """Return the local minimizers of `loss` on all of `data`, and the bounds for clipping y."""
    sample = _create_objective(search, data.subsample(SAMPLE_ROWS), loss, _UNBOUNDED)
    curve = np.nan_to_num(sample.compute_outputs(search.candidates[0], sample.x))
    low, high = y_bounds = compute_clip_bounds(loss, curve, search.y_scale)
    if data.bounds[-1][0] < low or high < data.bounds[-1][1]:
        end_points = _minimize_loss(search, data, loss, y_bounds, report_progress)
        curves = sample.compute_outputs(end_points, sample.x)
        # A curve that leaves the inner half of the bounds is fitting a clipped outlier.
        is_inside = np.abs(curves - (low + high) / 2).max(axis=1) < (high - low) / 4
        if is_inside.any():
            return end_points[is_inside], y_bounds
    return _minimize_loss(search, data, loss, _UNBOUNDED, report_progress), _UNBOUNDED


def _minimize_loss(
    search: ModelSearchResult,
    data: Dataset,
    loss: Loss,
    y_bounds: tuple[float, float],
    report_progress: ProgressCallback,
) -> Array:
    """Return the search's candidates after minimizing `loss` on a sample, then on all rows."""
    end_points = search.candidates
    sample = _create_objective(search, data.subsample(SAMPLE_ROWS), loss, y_bounds)
    residuals = np.nan_to_num(sample.compute_outputs(end_points[0], sample.x) - sample.y)
    residual_scale = max(float(np.median(np.abs(residuals))), 1e-4 * search.y_scale)
    for row_count, max_count in (SAMPLE_ROWS, 12), (len(data), 3 if len(data) < 100_000 else 1):
        for smoothed_loss in loss.iter_smooth_approximations(residual_scale):
            objective = _create_objective(
                search, data.subsample(row_count), smoothed_loss, y_bounds
            )
            if not len(starts := select_distinct_points(objective, end_points, max_count)):
                return end_points
            end_points = minimize_levenberg_marquardt(objective, starts, 60, report_progress)
        if row_count == SAMPLE_ROWS or search.model.formula.is_linear:
            end_points = _refine_best(objective, end_points, report_progress)
        if len(data) <= row_count:
            break
    return end_points


def _whiten_objective(
    objective: FormulaModelObjective, params: Array
) -> tuple[FormulaTransform, FormulaModelObjective]:
    """Return a transform that whitens the Jacobian at `params`, and the objective under it."""
    jacobian = compute_jacobian(
        objective.formula, params, objective.x[:: 1 + len(objective.x) // 2000]
    )
    transform = whiten_parameters(CenteredModel(objective.formula, {}), jacobian)
    return transform, transform.create_objective(
        objective.x, objective.y, objective.loss, objective.y_scale
    )


def _is_stationary(objective: FormulaModelObjective, params: Array) -> bool:
    """Return whether the residuals are orthogonal to the Jacobian.

    Probes along straight lines cannot detect descent along a narrow, curved valley.
    """
    transform, whitened = _whiten_objective(objective, params)
    residuals = objective.loss.compute_gradient(
        objective.compute_outputs(params, objective.x), objective.y
    )
    tolerance = 1e-3 * np.sqrt(np.square(residuals).mean()) + 1e-14 * np.abs(objective.y).max()
    return not (
        np.abs(whitened.compute_gradient(transform.from_original(params))) > tolerance
    ).any()


def _refine_best(
    objective: FormulaModelObjective, end_points: Array, report_progress: ProgressCallback
) -> Array:
    """Refine the best of `end_points` in whitened coordinates, where JᵀJ loses no precision."""
    index = np.nan_to_num(objective.compute_value(end_points), nan=np.inf).argmin()
    transform, whitened = _whiten_objective(objective, end_points[index])
    refined = transform.to_original(
        minimize_levenberg_marquardt(
            whitened, transform.from_original(end_points[[index]]), 30, report_progress
        )
    )
    if objective.compute_value(refined)[0] < objective.compute_value(end_points[index]):
        end_points[index] = refined[0]
    return end_points


def _compute_rounding_loss(objective: FormulaModelObjective) -> float:
    """Return the loss up to which a fit is exact."""
    residual = 1e-10 * objective.y_scale + 1e-15 * np.abs(objective.y).max()
    return float(objective.loss.compute_loss(np.zeros(1), np.array([residual]))[0])


def _detect_representable(model: CenteredModel, param_stack: Array, x: Array) -> Mask:
    """Return which rows of `param_stack` give the same curve as original parameters."""
    endpoints = np.array([x.min(), x.max()])
    original_params = model.to_original(param_stack)
    actual = model.original.compute_value(*original_params.T[..., None], endpoints)[0]
    expected = model.formula.compute_value(*param_stack.T[..., None], endpoints)[0]
    tolerances = 1e-4 * np.abs(expected).max(axis=1, keepdims=True) + 1e-300
    is_same: Mask = (np.abs(actual - expected) <= tolerances).all(axis=1)
    return is_same


def _validate_representable(model: CenteredModel, params: Array, x: Array) -> None:
    """Raise InputError if uncentering `params` overflows or underflows, changing the curve."""
    if model.centered_indices and not _detect_representable(model, params[None], x)[0]:
        names = formatting.format_list(
            [model.original.param_names[index] for index in model.centered_indices]
        )
        origin = formatting.format_number(float(x.min()), 12)
        replacement = f"x/{origin}" if "x^" in model.original.text else f"x − {origin}"
        raise InputError(
            f"{model.original.text} needs a value of {names} outside the floating-point range, "
            f"because x is far from 0. Write ({replacement.replace('− −', '+ ')}) in place of x."
        )
