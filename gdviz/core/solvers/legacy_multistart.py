"""The multi-start search that scene files of version 2 were saved with.

Those files do not store a run's default start, its parameter units or its convergence tolerances,
which all follow from this search. A change to its results changes the runs in those files. Where it
fails to find a minimum, the current search supplies the minima, so that verdicts are true.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.expressions.centering import CenteredModel
from gdviz.core.expressions.formula import Formula
from gdviz.core.limits import MAX_MAGNITUDE, SAMPLE_ROWS
from gdviz.core.objectives.formula import FormulaModelObjective, FormulaObjective, FunctionObjective
from gdviz.core.objectives.losses import HalfSquaredError, Loss
from gdviz.core.solvers.guesses import draw_generic_guesses, solve_linear_parameters
from gdviz.core.solvers.local_search import (
    compute_probe_offsets,
    minimize_levenberg_marquardt,
    select_distinct_points,
)
from gdviz.core.solvers.model_multistart import ModelMultistartResult, run_model_multistart
from gdviz.core.solvers.model_search import (
    MAX_SEARCH_ROWS,
    ModelSearchResult,
    create_domain_error,
    search_model_params,
)
from gdviz.core.solvers.multistart import (
    MAX_MINIMA,
    LocalMinimum,
    MultistartResult,
    locate_minima,
    run_function_multistart,
)
from gdviz.core.solvers.param_transform import FormulaTransform
from gdviz.core.types import Array, Mask, ProgressCallback


def run_legacy_function_multistart(
    formula: Formula, report_progress: ProgressCallback
) -> MultistartResult:
    """Find the minima of a function with no data, as version 2 did."""
    multistart = locate_minima(formula, report_progress, _detect_minima, _classify_points)
    min_loss = next(
        minimum.loss for minimum in (*multistart.minima, multistart.lower_point) if minimum
    )
    if multistart.is_unbounded:
        min_loss = float(FunctionObjective(formula).compute_value(multistart.default_start))
    elif (
        multistart.lower_point
        and not (current_result := run_function_multistart(formula, report_progress)).lower_point
    ):
        multistart = replace(
            multistart,
            minima=current_result.minima,
            lower_point=None,
            offset_free_formula=current_result.offset_free_formula,
        )
    return replace(multistart, reference_loss=abs(min_loss), max_relative_size=np.inf)


def search_legacy_model_params(
    formula: Formula, data: Dataset, report_progress: ProgressCallback
) -> ModelSearchResult:
    """Find least-squares candidates for the parameters of `formula`, as version 2 did."""
    sample = data.subsample(MAX_SEARCH_ROWS)
    objective = _create_objective(formula, sample, HalfSquaredError())
    guesses = solve_linear_parameters(
        objective, draw_generic_guesses(len(formula.param_names), data)
    )
    if not len(starts := select_distinct_points(objective, guesses, 32, tolerance=0.15)):
        raise create_domain_error(formula, objective, guesses, data)
    end_points = select_distinct_points(
        objective,
        minimize_levenberg_marquardt(objective, starts, 25, report_progress),
        12,
        tolerance=0.02,
    )
    end_points = select_distinct_points(
        objective, minimize_levenberg_marquardt(objective, end_points, 200, report_progress), 12
    )
    y_scale = _compute_rms(data.subsample(SAMPLE_ROWS).y)
    return ModelSearchResult(CenteredModel(formula, {}), end_points, end_points, y_scale)


def run_legacy_model_multistart(
    search: ModelSearchResult, data: Dataset, loss: Loss, report_progress: ProgressCallback
) -> ModelMultistartResult:
    """Refine the candidates of `search` under `loss`, and derive the scales, as version 2 did."""
    formula, end_points, y_scale = search.model.formula, search.candidates, search.y_scale
    full_objective, sample = _create_objective(formula, data, loss), data.subsample(SAMPLE_ROWS)
    squared_objective = _create_objective(formula, sample, HalfSquaredError())
    residual_scale = max(
        float(np.sqrt(2 * squared_objective.compute_value(end_points[0]))), 1e-4 * y_scale
    )
    for row_count, max_count in (SAMPLE_ROWS, 12), (len(data), 3 if len(data) < 100_000 else 1):
        for smoothed_loss in loss.iter_smooth_approximations(residual_scale):
            objective = _create_objective(formula, data.subsample(row_count), smoothed_loss)
            end_points = minimize_levenberg_marquardt(
                objective,
                select_distinct_points(objective, end_points, max_count),
                60,
                report_progress,
            )
        if len(data) <= row_count:
            break
    loss_scale = float(loss.compute_loss(np.zeros(1), np.array([y_scale]))[0])
    minima, lower_point = _classify_points(full_objective, end_points, loss_scale)
    if (best := lower_point or (minima[0] if minima else None)) is None:
        raise create_domain_error(formula, full_objective, end_points, data)
    if is_exact := best.loss < 1e-20 * loss_scale:
        minima, lower_point = [best, *(minimum for minimum in minima if minimum is not best)], None
    scales = squared_objective.compute_param_scales(best.original_params)
    scales = np.where(
        (scales > 1e-150) & (scales < MAX_MAGNITUDE), scales, 1 + np.abs(best.original_params)
    )
    multistart = ModelMultistartResult(
        minima=minima,
        lower_point=lower_point,
        is_unbounded=False,
        is_global=bool(minima) and not lower_point and (is_exact or formula.is_linear),
        default_start=_choose_start(
            _create_objective(formula, sample, loss), best.original_params, scales, loss_scale
        ),
        view_center=best.original_params,
        view_half_widths=np.clip(1.1 * np.abs(best.original_params), 1.2 * scales, 12 * scales),
        param_scales=scales,
        loss_scale=loss_scale,
        reference_loss=abs((minima[0] if minima else best).loss),
        max_relative_size=np.inf,
        transform=FormulaTransform.from_scales(formula, scales / y_scale),
        y_scale=y_scale,
    )
    if lower_point:
        with suppress(InputError):  # the best parameters are outside the floating-point range
            current_result = run_model_multistart(
                search_model_params(formula, data, report_progress, robust=False),
                data,
                loss,
                report_progress,
            )
            if not current_result.lower_point:
                return replace(
                    multistart,
                    minima=current_result.minima,
                    lower_point=None,
                    y_bounds=current_result.y_bounds,
                )
    return multistart


def _compute_rms(y: Array) -> float:
    """Return the root mean square of `y`, or 1 if that is 0."""
    return float(np.sqrt(np.mean(np.square(y)))) or 1.0


def _create_objective(formula: Formula, data: Dataset, loss: Loss) -> FormulaModelObjective:
    return FormulaModelObjective(formula, data.xs[0], data.y, loss, _compute_rms(data.y))


def _detect_minima(objective: FormulaObjective, param_stack: Array) -> Mask:
    """Mask the rows of `param_stack` whose nearby probes show a strict local minimum."""
    offsets = compute_probe_offsets(objective, param_stack)
    values = objective.compute_value(param_stack)
    probes = param_stack[:, None] + np.concatenate([1e-5 * offsets, 1e-3 * offsets], axis=1)
    increases = np.nan_to_num(objective.compute_value(probes) - values[:, None], nan=0)
    near_increase, far_increase = (half.max(axis=1) for half in np.split(increases, 2, axis=1))
    rounding_error = 1e-13 * np.abs(values) + 1e-12 * increases.max(axis=1)
    is_valid = np.isfinite(values) & np.isfinite(objective.compute_param_scales(param_stack)).all(
        axis=1
    )
    is_minimum: Mask = (
        is_valid & (near_increase < far_increase / 2) & (increases.min(axis=1) >= -rounding_error)
    )
    return is_minimum & (increases.max(axis=1) > 1e3 * rounding_error)


def _classify_points(
    objective: FormulaObjective, points: Array, loss_scale: float
) -> tuple[list[LocalMinimum], LocalMinimum | None]:
    """Return the minima among `points`, lowest first, and any lower point that is not one."""
    if not len(points := select_distinct_points(objective, points, 3 * MAX_MINIMA)):
        return [], None
    candidates = list(
        map(LocalMinimum, points, objective.compute_value(points).tolist(), strict=True)
    )
    minima = [candidates[index] for index in np.flatnonzero(_detect_minima(objective, points))]
    if not (minima := minima[:MAX_MINIMA]):
        return [], candidates[0]
    tied_loss = minima[0].loss + 1e-10 * abs(minima[0].loss) + 1e-14 * loss_scale
    minima.sort(
        key=lambda minimum: (
            max(minimum.loss, tied_loss),
            np.abs(minimum.original_params).sum() - 1e-3 * minimum.original_params.sum(),
        )
    )
    is_lower = candidates[0].loss < minima[0].loss - 1e-7 * (loss_scale + abs(minima[0].loss))
    return minima, candidates[0] if is_lower else None


def _choose_start(
    objective: FormulaModelObjective, best_params: Array, scales: Array, loss_scale: float
) -> Array:
    """Return all 1s, or a rounded offset of `best_params`, from which the loss falls steadily."""
    fractions = np.array([1, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05, 0.02, 0.005])[:, None]
    distances = np.where(
        np.abs(best_params) > 0.02 * scales, 0.8 * np.abs(best_params), 0.3 * scales
    )
    offset = np.where(best_params < 0, -1, 1) * np.minimum(distances, scales)
    decimals = 1 - np.floor(np.log10(fractions * np.abs(offset))).astype(int)
    round_values = np.vectorize(lambda value, digits: round(float(value), int(digits)))
    starts = np.vstack(
        [np.ones(len(scales)), round_values(best_params - fractions * offset, decimals)]
    )
    losses = objective.compute_value(
        best_params + np.linspace(1, 0.05, 16)[:, None, None] * (starts - best_params)
    )
    is_suitable = (np.diff(losses, axis=0) <= 0).all(axis=0) & (losses[0] < 3 * loss_scale)
    ratios = objective.compute_param_scales(starts) / scales
    is_suitable &= ((ratios > 0.5) & (ratios < 8)).all(axis=1)
    is_suitable[0] &= bool(
        (np.abs(1 - best_params) < scales).all() and losses[0, 0] > 0.05 * loss_scale
    )
    start: Array = starts[is_suitable.argmax()] if is_suitable.any() else best_params
    return start
