"""Distinguish a model's minima from points that approach an infimum that is never attained.

Near such an infimum the loss is constant to rounding, but the model is saturated: a parameter has
lost its effect, or two parameters have the same effect.
"""

import numpy as np

from gdviz.core.objectives.formula import FormulaModelObjective
from gdviz.core.types import Array, Mask

_STEP_FRACTION = 1e-5  # of a parameter's scale, over which the model must be nearly linear
_MIN_SINGULAR_VALUE = 1e-12  # below which a parameter is redundant
_MAX_COLLINEARITY = 1e5  # relative to the Jacobian at an unsaturated point with a similar loss
_NEAR_FRACTION = 0.02  # losses within this fraction of the loss scale count as similar


def select_least_saturated(
    objective: FormulaModelObjective, param_stack: Array, max_loss: float
) -> Array:
    """Return the least saturated row of `param_stack` among those with a loss up to `max_loss`.

    That is the one whose Jacobian has the largest and the least collinear columns, as in Jeffreys'
    prior (Firth, 1993). The size of a linear parameter's column is arbitrary, and is ignored.
    """
    losses = np.nan_to_num(objective.compute_value(param_stack), nan=np.inf)
    param_stack = param_stack[losses <= max(max_loss, losses.min())]
    singular_values, norms = _decompose_jacobians(objective, param_stack)
    norms[:, objective.formula.linear_indices] = 1
    log_volumes = 2 * np.log(singular_values).sum(axis=1) + np.log(norms).sum(axis=1)
    selected: Array = param_stack[log_volumes.argmax()]
    return selected


def select_reference(
    objective: FormulaModelObjective, param_stack: Array, loss: float, loss_scale: float
) -> Array:
    """Return the least saturated row of `param_stack` whose loss is not much above `loss`."""
    return select_least_saturated(objective, param_stack, loss + _NEAR_FRACTION * loss_scale)


def replace_zero_amplitudes(objective: FormulaModelObjective, param_stack: Array) -> Array:
    """Return `param_stack` with each linear parameter that is 0 replaced by its scale.

    An amplitude of 0 removes the effect of other parameters too, but without saturation.
    """
    scales = objective.compute_param_scales(param_stack)
    is_linear = np.isin(np.arange(param_stack.shape[-1]), objective.formula.linear_indices)
    return np.where(
        is_linear & np.isfinite(scales) & (np.abs(param_stack) < 1e-9 * scales), scales, param_stack
    )


def detect_saturation(
    objective: FormulaModelObjective, param_stack: Array, reference: Array
) -> Mask:
    """Return which rows of `param_stack` are saturated, given an unsaturated `reference`."""
    param_stack = replace_zero_amplitudes(objective, param_stack)
    reference = replace_zero_amplitudes(objective, reference)
    steps = np.maximum(
        _STEP_FRACTION * objective.compute_param_scales(param_stack), 1e-13 * np.abs(param_stack)
    )
    steps = np.where(np.isfinite(steps), steps, 0)[:, None] * np.eye(param_stack.shape[1])
    below, curve, above = (
        objective.compute_outputs(param_stack[:, None] + sign * steps, objective.x)
        for sign in (-1, 0, 1)
    )
    curvatures = np.nan_to_num(np.abs(above - 2 * curve + below)).max(axis=2)
    changes = np.nan_to_num(np.abs(above - below)).max(axis=2)
    expected_changes = _STEP_FRACTION * objective.y_scale
    singular_values, norms = _decompose_jacobians(objective, np.vstack([reference, param_stack]))
    has_effect = norms[0] > 1e-300
    is_nonlinear = (curvatures > 0.1 * changes) | ~(changes > 0.1 * expected_changes)
    is_collinear = singular_values[1:, -1] * _MAX_COLLINEARITY < singular_values[0, -1]
    is_saturated: Mask = (is_nonlinear & has_effect).any(axis=1) | is_collinear
    return is_saturated


def _decompose_jacobians(
    objective: FormulaModelObjective, param_stack: Array
) -> tuple[Array, Array]:
    """Return the singular values of each Jacobian with normalized columns, and the column norms."""
    jacobians = objective.compute_outputs_and_jacobian(
        param_stack, objective.x[:: 1 + len(objective.x) // 201]
    )[1]
    jacobians = np.where(np.isfinite(jacobians), jacobians, 0)
    norms = np.clip(np.linalg.norm(jacobians, axis=2), 1e-300, 1e300)
    normalized = np.where(norms[..., None] > 1e-300, jacobians / norms[..., None], 0)
    singular_values = np.linalg.svd(normalized, compute_uv=False)
    return np.maximum(singular_values, _MIN_SINGULAR_VALUE), norms
