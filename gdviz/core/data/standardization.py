"""Standardize features, and convert parameters between standardized and original units."""

from collections.abc import Sequence

import numpy as np

from gdviz.core.data.dataset import Dataset
from gdviz.core.data.features import FeatureEncoder
from gdviz.core.types import Array, ProgressCallback, ignore_progress

EPSILON = float(np.finfo(float).eps)


def compute_mean_and_std(values: Array, *, centered: bool = True) -> tuple[float, float]:
    """Return the mean and the population standard deviation, which is 0 if only rounding varies.

    If not `centered`, return 0 and the root mean square.
    """
    if not centered:
        return 0.0, float(np.linalg.norm(values)) / len(values) ** 0.5
    low, high = float(values.min()), float(values.max())
    if high - low <= 4 * EPSILON * abs(high):
        return high, 0.0
    return float(values.mean()), float(values.std())


class Standardizer:
    """Scales each feature as (x − mean) / std. A constant feature becomes 0.

    A polynomial takes powers of the standardized x, because the powers of a value such as a year
    are collinear in double precision. With no intercept nothing is centered, and the first column
    is all zeros, so that θ keeps its shape. Parameters may be stacked in rows.
    """

    def __init__(
        self,
        data: Dataset,
        encoder: FeatureEncoder,
        report_progress: ProgressCallback = ignore_progress,
    ) -> None:
        self.encoder, self._is_polynomial = encoder, encoder.degree > 1
        input_count, centered = len(encoder.inputs), encoder.has_intercept
        self.input_centers, self.input_scales = np.zeros(input_count), np.ones(input_count)
        if self._is_polynomial:
            for index in encoder.numeric_indices:
                center, std = compute_mean_and_std(
                    encoder.inputs[index].extract_values(data.xs), centered=centered
                )
                self.input_centers[index] = center
                self.input_scales[index] = std or abs(center) or 1.0
            self._to_standardized_powers = encoder.compute_substitution_matrix(
                self.input_centers, self.input_scales
            )
            self._to_original_powers = self._compute_recentering_matrix(np.zeros(input_count))

        moments = []
        for column in encoder.iter_term_values(self._standardize_inputs(data.xs)):
            report_progress(0)
            moments.append(compute_mean_and_std(column, centered=centered))
        self.means: Array = np.array([mean for mean, _ in moments])
        stds = np.array([std for _, std in moments])
        self.is_constant = stds == 0
        self.scales: Array = np.where(self.is_constant, np.maximum(np.abs(self.means), 1.0), stds)

    def build_standardized_matrix(self, xs: Sequence[Array]) -> Array:
        """Return the standardized design matrix of `xs`, including the intercept column."""
        matrix = self._allocate_matrix(xs)
        for index, column in enumerate(self.encoder.iter_term_values(self._standardize_inputs(xs))):
            np.divide(column - self.means[index], self.scales[index], out=matrix[:, index + 1])
        return matrix

    def build_original_matrix(self, xs: Sequence[Array]) -> Array:
        """Return the design matrix of `xs` in original units, including the intercept column."""
        matrix = self._allocate_matrix(xs)
        for index, column in enumerate(
            self.encoder.iter_term_values(self.encoder.extract_inputs(xs))
        ):
            matrix[:, index + 1] = column
        return matrix

    def unstandardize_rows(self, rows: Array) -> Array:
        """Convert standardized rows, or linear combinations of them, to original units."""
        original_rows = rows.copy()
        original_rows[:, 1:] = rows[:, 1:] * self.scales + rows[:, :1] * self.means
        return (
            original_rows @ self._to_standardized_powers if self._is_polynomial else original_rows
        )

    def to_standardized(self, original_params: Array, centers: Array | None = None) -> Array:
        """Convert parameters to standardized units: the inverse of `to_original`."""
        means = self.means
        if self._is_polynomial and centers is None:
            original_params = original_params @ self._to_standardized_powers.T
        elif self._is_polynomial and centers is not None:
            original_params = (
                original_params
                @ self.encoder.compute_substitution_matrix(
                    self.input_centers - centers, self.input_scales
                ).T
            )
        elif centers is not None:
            means = means - centers
        standardized_params: Array = original_params * np.append(1.0, self.scales)
        standardized_params[..., 0] += original_params @ np.append(0.0, means)
        return standardized_params

    def to_original(self, standardized_params: Array, centers: Array | None = None) -> Array:
        """Convert parameters to original units, for inputs minus `centers` if that is given."""
        params: Array = standardized_params / np.append(1.0, self.scales)
        means = self.means if self._is_polynomial or centers is None else self.means - centers
        params[..., 0] -= params @ np.append(0.0, means)
        if not self._is_polynomial:
            return params
        return np.asarray(
            params
            @ (
                self._to_original_powers
                if centers is None
                else self._compute_recentering_matrix(centers)
            ).T
        )

    def compute_param_sensitivities(self) -> Array:
        """Bound each original parameter's change when every standardized one changes by 1."""
        bounds = np.append(1 + np.abs(self.means / self.scales).sum(), 1 / self.scales)
        return np.abs(self._to_original_powers) @ bounds if self._is_polynomial else bounds

    def _allocate_matrix(self, xs: Sequence[Array]) -> Array:
        """Return a design matrix with only its intercept column set: to 1, or 0 if unused."""
        matrix = np.empty((len(xs[0]), len(self.means) + 1), order="F")
        matrix[:, 0] = self.encoder.has_intercept
        return matrix

    def _standardize_inputs(self, xs: Sequence[Array]) -> list[Array]:
        """Return the encoder's inputs, centered and scaled only if the model is a polynomial."""
        inputs = self.encoder.extract_inputs(xs)
        if not self._is_polynomial:
            return inputs
        return [
            (x - center) / scale
            for x, center, scale in zip(inputs, self.input_centers, self.input_scales, strict=True)
        ]

    def _compute_recentering_matrix(self, centers: Array) -> Array:
        """Return the map from coefficients of standardized powers to powers of x − `centers`."""
        return self.encoder.compute_substitution_matrix(
            (centers - self.input_centers) / self.input_scales, 1 / self.input_scales
        )
