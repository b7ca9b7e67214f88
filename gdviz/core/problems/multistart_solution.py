"""The minima of a formula's objective, as far as a multistart search has found them."""

from dataclasses import replace
from functools import cached_property
from typing import TypeGuard, override

import numpy as np

from gdviz.core import formatting
from gdviz.core.objectives.formula import FormulaObjective
from gdviz.core.objectives.quadratic_model import QuadraticModel
from gdviz.core.problems.formula_predictor import FormulaPredictor
from gdviz.core.problems.problem import Problem
from gdviz.core.problems.solution import Solution
from gdviz.core.solvers.local_search import (
    descend_steepest,
    detect_local_minima,
    minimize_levenberg_marquardt,
)
from gdviz.core.solvers.multistart import LocalMinimum, MultistartResult
from gdviz.core.solvers.solution import CONVERGENCE_TOLERANCE
from gdviz.core.types import Array, Mask, ignore_progress

type FormulaProblem = Problem[FormulaPredictor, MultistartSolution]


def is_formula(problem: Problem) -> TypeGuard[FormulaProblem]:
    """Return whether `problem` has a formula, and the result of a multistart search."""
    return isinstance(problem.solution, MultistartSolution)


class MultistartSolution(Solution):
    """The objective need not be convex, so `min_loss` is the lowest that the search found.

    The search minimized `offset_free_objective`: the objective less a constant, whose differences
    are more precise. `multistart` is its result with the constant added back.
    """

    def __init__(
        self,
        problem: Problem[FormulaPredictor, None],
        multistart: MultistartResult,
        offset_free_objective: FormulaObjective,
    ) -> None:
        self._problem, self._transform = problem, problem.transform
        self._formula, self._objective = problem.predictor.formula, problem.predictor.objective
        self._offset_free_objective = offset_free_objective
        lowest_point = next(filter(None, (*multistart.minima, multistart.lower_point)))
        self._offset_free_baseline = lowest_point.loss
        if multistart.is_unbounded:
            self._offset_free_baseline = float(
                offset_free_objective.compute_value(multistart.default_start)
            )
        self._baseline = self._offset_free_baseline  # the loss at which the gap is 0
        if offset_free_objective is not self._objective:
            multistart = self._restore_offset(multistart)
        self.multistart = multistart
        self.best_minimum = multistart.minima[0] if multistart.minima else None
        self.reference_params = (
            self.best_minimum.original_params if self.best_minimum else multistart.view_center
        )

    @property
    @override
    def min_loss(self) -> float | None:
        return (
            self.best_minimum.loss
            if self.best_minimum and not self.multistart.lower_point
            else None
        )

    @property
    @override
    def gap_resolution(self) -> float:
        return 1e-13 * self.multistart.loss_scale

    @property
    def tie_tolerance(self) -> float:
        """The loss difference below which two minima count as equally low."""
        return self._loss_tolerance + 1e-15 * abs(self._baseline)

    @property
    def param_scales(self) -> Array:
        """The characteristic scale of each parameter, in optimizer coordinates."""
        return self.multistart.param_scales

    @property
    def view_half_widths(self) -> Array:
        """The default view's half width for each parameter, in optimizer coordinates."""
        return self.multistart.view_half_widths

    @cached_property
    def sampled_objective(self) -> FormulaObjective:
        """`Problem.sampled_objective`, narrowed to the type that has a Hessian."""
        objective = self._problem.sampled_objective
        assert isinstance(objective, FormulaObjective)
        return objective

    @cached_property
    @override
    def quadratic_model(self) -> QuadraticModel:
        return self.compute_quadratic_model(self._center)

    @cached_property
    @override
    def is_quadratic(self) -> bool:
        return self.multistart.is_global and self._has_constant_hessian and not self.is_degenerate

    @cached_property
    @override
    def is_smooth(self) -> bool:
        """A function is also nonsmooth at a cone's tip, where the gradient does not tend to 0."""
        is_differentiable = self._problem.is_smooth and not self._formula.is_nonsmooth
        if not is_differentiable or self.min_loss is None or not self._problem.data.is_function:
            return is_differentiable
        with np.errstate(all="ignore"):
            points = self._center + np.outer([1e-9, 1e-6], self.param_scales)
            near_norm, far_norm = np.abs(self.sampled_objective.compute_gradient(points)).max(
                axis=1
            )
        return not near_norm > far_norm / 2 > 0

    @property
    @override
    def curvature_bound(self) -> float | None:
        return self.quadratic_model.max_eigenvalue if self.is_quadratic else None

    @property
    @override
    def standardized_condition_number(self) -> float:
        return np.inf

    def compute_quadratic_model(self, params: Array) -> QuadraticModel:
        """Return a model centered at `params`, with the magnitudes of the Hessian's eigenvalues."""
        with np.errstate(all="ignore"):
            hessian = self.sampled_objective.compute_hessian(params)
        eigenvalues, eigenvectors = np.linalg.eigh(np.where(np.isfinite(hessian), hessian, 0))
        magnitudes = np.abs(eigenvalues)
        rank = int(np.count_nonzero(magnitudes > 1e-15 * magnitudes.max()))
        factor = np.sqrt(magnitudes)[:, None] * eigenvectors.T
        return QuadraticModel(factor, rank, params, self._compute_scaled_error)

    @override
    def compute_losses_and_gaps(self, param_stack: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            losses = self._objective.compute_value(param_stack)
            gaps = np.abs(losses - self._baseline)
            if self._offset_free_objective is self._objective:
                return losses, gaps
            offset_free_losses = self._offset_free_objective.compute_value(param_stack)
            precise_gaps = np.abs(offset_free_losses - self._offset_free_baseline)
            # They disagree where a model's curve is beyond the bounds that y was clipped to.
            tolerance = 1e-13 * np.abs(losses) + 1e-9 * self.multistart.loss_scale
            return losses, np.where(np.abs(precise_gaps - gaps) <= tolerance, precise_gaps, gaps)

    @override
    def compute_loss_scale(self, initial_gaps: Array) -> float:
        """Return the largest of `initial_gaps` and the multistart's loss scale."""
        return max(float(initial_gaps.max()), self.multistart.loss_scale)

    @override
    def check_convergence(self, param_stack: Array, gaps: Array) -> Mask:
        """Mask the vectors at any local minimum, found by the search or by their derivatives."""
        multistart = self.multistart
        with np.errstate(all="ignore"):
            converged = np.zeros(gaps.shape, dtype=bool)
            if self.is_degenerate:
                max_gap = CONVERGENCE_TOLERANCE * (
                    multistart.reference_loss + 1e-3 * multistart.loss_scale
                )
                if self.is_smooth:
                    max_gap = self.gap_resolution + self._loss_tolerance / 1e3
                converged = gaps <= max_gap + 4e-16 * abs(self._offset_free_baseline)
            if self._uses_all_rows:
                gradients = self._objective.compute_gradient(param_stack) * self.param_scales
                is_flat = np.abs(gradients).max(axis=-1) < 1e-3 * multistart.loss_scale
                if (candidates := ~converged & is_flat).any():
                    converged[candidates] = self._check_second_order(param_stack[candidates])
            elif self.best_minimum:
                converged |= self._compute_scaled_error(param_stack - self._center) <= 1
        return converged

    @override
    def find_best_optimum(self, run_params: Array) -> tuple[Array | None, float | None]:
        """Return the params and loss of the best minimum, known or reached from `run_params`."""
        best, lower_point = self.best_minimum, self.multistart.lower_point
        for params in run_params:
            minimum = self.find_basin_minimum(params)
            if minimum and (best is None or minimum.loss <= best.loss + self.tie_tolerance):
                best = minimum
        if best is None:
            return None, None
        is_lowest = not lower_point or best.loss <= lower_point.loss
        min_loss = best.loss if is_lowest and not self.multistart.is_unbounded else None
        return self._round_to_zero(best.original_params, 1e-13), min_loss

    def find_basin_minimum(self, params: Array) -> LocalMinimum | None:
        """Return the minimum that descent from `params` leads to, if any. This is slow."""
        is_exact = self._uses_all_rows
        objective = self._offset_free_objective if is_exact else self.sampled_objective

        def minimize_from(start: Array) -> LocalMinimum | None:
            end = minimize_levenberg_marquardt(objective, start[None], 200, ignore_progress)
            # A sample's minimum is displaced from that of all the rows by its sampling error.
            if minimum := self.find_nearby_minimum(end[0], 0.01 if is_exact else 0.5):
                return minimum
            if not is_exact or not self._detect_minima(end)[0]:
                return None
            loss = float(self._objective.compute_value(end[0]))
            return LocalMinimum(self._transform.to_original(end[0]), loss)

        with np.errstate(all="ignore"):
            # Where the Hessian is indefinite, a Newton step can jump out of the basin.
            return minimize_from(params) or minimize_from(
                descend_steepest(objective, params, self.param_scales)
            )

    def find_nearby_minimum(self, params: Array, max_distance: float) -> LocalMinimum | None:
        """Return the nearest known minimum within `max_distance`, in units of `param_scales`."""
        distances = (np.abs(self._minimum_params - params) / self.param_scales).max(axis=1)
        is_near = (distances <= max_distance).any()
        return self.multistart.minima[distances.argmin()] if is_near else None

    def format_point(self, original_params: Array, digits: int = 4) -> str:
        """Return "x = 1.5" or "(x, y) = (1.5, 2)", with rounding error shown as 0."""
        values = self._round_to_zero(original_params, 1e-7)
        # A value that is many scales from 0, such as a timestamp, needs more digits to locate it.
        ratios = np.clip(np.abs(self.reference_params) / self.multistart.param_scales / 10, 1, 1e10)
        digit_counts = (digits + np.log10(ratios).astype(int)).tolist()
        texts = map(formatting.format_number, values, digit_counts, strict=True)
        sides = ", ".join(self._formula.param_names), ", ".join(texts)
        return " = ".join(sides if len(values) == 1 else (f"({side})" for side in sides))

    @override
    def fill_caches(self) -> None:
        _ = self.is_quadratic, self.quadratic_model, self._formula.compute_hessian

    @property
    def _center(self) -> Array:
        """`reference_params` in optimizer coordinates."""
        return self._transform.from_canonical(self.reference_params)

    @property
    def _uses_all_rows(self) -> bool:
        return self.sampled_objective is self._objective

    @property
    def _has_constant_hessian(self) -> bool:
        return self._formula.is_quadratic

    @property
    def _loss_tolerance(self) -> float:
        """The loss difference that counts as numerical error, from the multistart's scales."""
        return 1e-9 * self.multistart.reference_loss + 1e-12 * self.multistart.loss_scale

    @cached_property
    def is_degenerate(self) -> bool:
        """Whether the lowest minimum is flat or nonsmooth, so only its loss can be matched."""
        if self.min_loss is None:
            return False
        with np.errstate(all="ignore"):
            hessian = self.sampled_objective.compute_hessian(self._center)
            scales = np.outer(self.param_scales, self.param_scales)
            eigenvalues = np.linalg.eigvalsh(np.nan_to_num(hessian * scales))
        threshold = 1e-12 * max(eigenvalues[-1], self.multistart.loss_scale)
        return not self.is_smooth or bool(eigenvalues[0] < threshold)

    @cached_property
    def _minimum_params(self) -> Array:
        """The known minima in optimizer coordinates, shape (n_minima, n_params)."""
        original_params = np.array([minimum.original_params for minimum in self.multistart.minima])
        return self._transform.from_original(
            original_params.reshape(-1, len(self._formula.param_names))
        )

    def _restore_offset(self, multistart: MultistartResult) -> MultistartResult:
        """Return `multistart` with the objective's own losses, and set `_baseline` to match."""

        def compute_loss(original_params: Array) -> float:
            return float(
                self._objective.compute_value(self._transform.from_original(original_params))
            )

        start = self._transform.from_original(multistart.default_start)
        offset = float(
            self._objective.compute_value(start) - self._offset_free_objective.compute_value(start)
        )
        minima = [
            LocalMinimum(point.original_params, compute_loss(point.original_params))
            for point in multistart.minima
        ]
        if lower_point := multistart.lower_point:
            lower_point = LocalMinimum(lower_point.original_params, lower_point.loss + offset)
        has_minimum = minima and not multistart.is_unbounded
        self._baseline = minima[0].loss if has_minimum else self._baseline + offset
        return replace(multistart, minima=minima, lower_point=lower_point)

    def _round_to_zero(self, original_params: Array, tolerance: float) -> Array:
        """Set each negligible value to 0, unless that moves the params by `tolerance` scales."""
        is_negligible = np.abs(original_params) < tolerance * self.multistart.param_scales
        rounded = np.where(is_negligible, 0.0, original_params)
        convert = self._transform.from_original
        with np.errstate(all="ignore"):
            changes = np.abs(convert(rounded) - convert(original_params))
        return rounded if (changes <= 10 * tolerance * self.param_scales).all() else original_params

    def _detect_minima(self, param_stack: Array) -> Mask:
        return detect_local_minima(self._offset_free_objective, param_stack)

    def _compute_scaled_error(self, errors: Array, center: Array | None = None) -> Array:
        """Return the size of `errors` from `center`, where 1 or less is six correct digits.

        A parameter that is very near 0 or far from it is measured against its scale.
        """
        sizes, scales = np.abs(self._center if center is None else center), self.param_scales
        clipped_sizes = np.clip(sizes, 0.01 * scales, self.multistart.max_relative_size * scales)
        tolerances = np.maximum(CONVERGENCE_TOLERANCE * clipped_sizes, 1e-13 * sizes)
        return np.asarray((np.abs(errors) / tolerances).max(axis=-1))

    def _check_second_order(self, param_stack: Array) -> Mask:
        """Return where the Hessian is positive definite and the Newton step is negligible."""
        scales = self.param_scales
        hessians = self._objective.compute_hessian(param_stack) * np.outer(scales, scales)
        eigenvalues, eigenvectors = np.linalg.eigh(np.nan_to_num(hessians, posinf=0, neginf=0))
        components = (self._objective.compute_gradient(param_stack) * scales)[
            :, None
        ] @ eigenvectors
        steps = (eigenvectors @ (components[:, 0] / eigenvalues)[..., None])[..., 0] * scales
        is_minimum: Mask = eigenvalues[:, 0] > 1e-14 * eigenvalues[:, -1]
        is_minimum &= self._compute_scaled_error(steps, param_stack) <= 1
        if is_minimum.any():
            is_minimum[is_minimum] = self._detect_minima(param_stack[is_minimum])
        return is_minimum
