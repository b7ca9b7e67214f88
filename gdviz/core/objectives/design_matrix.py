"""The standardized design matrix of a linear model, and its least-squares solution."""

from functools import cached_property

import numpy as np

from gdviz.core.data.dataset import Dataset
from gdviz.core.data.features import FeatureEncoder
from gdviz.core.data.range_validation import validate_data_range, validate_degree
from gdviz.core.data.standardization import EPSILON, Standardizer, compute_mean_and_std
from gdviz.core.errors import InputError
from gdviz.core.objectives.least_squares import LeastSquaresObjective
from gdviz.core.objectives.robust import TargetScale
from gdviz.core.objectives.row_compression import compress_rows
from gdviz.core.types import BLOCK_ROWS, Array, Indices, ProgressCallback, ignore_progress


class DesignMatrix:
    """The features of a linear model on one data set, with their SVD and least-squares fit.

    All parameters are coefficients of the standardized features. `data` holds the training rows;
    the `validation` rows do not affect the standardization or the fit.
    """

    def __init__(
        self,
        data: Dataset,
        validation: Dataset | None,
        standardizer: Standardizer,
        report_progress: ProgressCallback = ignore_progress,
    ) -> None:
        self.data, self.validation = data, validation
        self._augmented_matrices: dict[bool, Array] = {}
        self.standardizer, self.encoder = standardizer, standardizer.encoder
        y_mean, self.y_std = compute_mean_and_std(data.y)
        self.y_scale = TargetScale.from_targets(data.y)
        self.unseen_category = data.find_unseen_category(validation.xs) if validation else ""
        self._y_offset = y_mean if self.encoder.has_intercept else 0.0

        centered = self._compress_centered(data, report_progress)
        self.least_squares_objective = self._restore_y_offset(centered)
        left_vectors, singular_values, right_vectors = np.linalg.svd(
            centered.A, full_matrices=False
        )
        # A column with a large mean has rounding error, which must not count towards the rank.
        offset = np.abs(standardizer.means / standardizer.scales).max()
        rank = self.rank = int(
            (singular_values > singular_values[0] * min(1e-13 + 8 * EPSILON * offset, 1e-3)).sum()
        )
        if not rank:
            raise InputError("x must have a nonzero value if intercept is false, got all 0.")
        self.row_space_basis: Array = right_vectors[:rank]
        self.condition_number = float(singular_values[0] / singular_values[rank - 1]) ** 2
        self.is_full_rank = rank == len(self.encoder.terms) + self.encoder.has_intercept

        self.least_squares_params: Array = (
            centered.z @ left_vectors[:, :rank] / singular_values[:rank]
        ) @ self.row_space_basis
        min_loss = float(centered.compute_value(self.least_squares_params))
        self.min_squared_loss = (
            min_loss if min_loss > (self.y_scale.rounding_error / 32) ** 2 else 0.0
        )
        self.least_squares_params[0] = (
            self.least_squares_params[0] + y_mean if self.encoder.has_intercept else 0
        )

    @classmethod
    def from_dataset(
        cls,
        data: Dataset,
        degree: int = 1,
        intercept: bool = True,
        report_progress: ProgressCallback = ignore_progress,
    ) -> DesignMatrix:
        """Validate `data`, and build the polynomial features of `degree` for its training rows."""
        validate_data_range(data, degree)
        encoder = FeatureEncoder(data.training, degree, intercept)
        design_matrix = cls(
            data.training,
            data.validation,
            Standardizer(data.training, encoder, report_progress),
            report_progress,
        )
        if encoder.degree > 1 and not design_matrix.standardizer.is_constant[0]:
            validate_degree(data.training, encoder, design_matrix.least_squares_objective.A)
        return design_matrix

    def subsample(self, max_rows: int) -> DesignMatrix:
        """Return a copy on at most `max_rows` rows, with the same standardization."""
        validation = self.validation and self.validation.subsample(max_rows)
        return DesignMatrix(self.data.subsample(max_rows), validation, self.standardizer)

    def compute_mse(self, standardized_params: Array) -> float:
        """Return the mean squared residual on the training rows."""
        return 2 * (
            self.min_squared_loss
            + float(
                self.least_squares_objective.compute_excess_loss(
                    standardized_params - self.least_squares_params
                )
            )
        )

    @cached_property
    def standardized_matrix(self) -> Array:
        """The full standardized matrix X, which every loss except squared error needs."""
        return self.standardizer.build_standardized_matrix(self.data.xs)

    @cached_property
    def original_matrix(self) -> Array:
        """The full matrix X in the data's units."""
        return self.standardizer.build_original_matrix(self.data.xs)

    @cached_property
    def validation_matrix(self) -> Array:
        """The standardized matrix X of the validation rows, which is empty if there are none."""
        return (
            self.standardizer.build_standardized_matrix(self.validation.xs)
            if self.validation
            else self.standardized_matrix[:0]
        )

    def get_matrix(self, standardized: bool) -> Array:
        """Return X for all the training rows, shape (n_samples, n_params)."""
        return self.standardized_matrix if standardized else self.original_matrix

    def get_least_squares(self, standardized: bool) -> LeastSquaresObjective:
        """Return squared loss on the QR-compressed rows, for standardized or raw features."""
        return self.least_squares_objective if standardized else self._raw_squares

    @cached_property
    def _raw_squares(self) -> LeastSquaresObjective:
        """The compressed least-squares objective for unstandardized features."""
        squares = self.least_squares_objective
        return LeastSquaresObjective(
            self.standardizer.unstandardize_rows(squares.A), squares.z, squares.row_count
        )

    def build_batch(self, rows: Indices | slice, standardized: bool) -> tuple[Array, Array]:
        """Return X and y for the training `rows`."""
        build_matrix = (
            self.standardizer.build_standardized_matrix
            if standardized
            else self.standardizer.build_original_matrix
        )
        return build_matrix([x[rows] for x in self.data.xs]), self.data.y[rows]

    def build_augmented_matrix(
        self, standardized: bool, report_progress: ProgressCallback
    ) -> Array:
        """Return [X y], cached and in row-major order, from which batches are gathered fastest."""
        if standardized not in self._augmented_matrices:
            matrix = np.empty((len(self.data), len(self.least_squares_params) + 1))
            for start in range(0, len(matrix), BLOCK_ROWS):
                report_progress(0)
                rows = slice(start, start + BLOCK_ROWS)
                matrix[rows, :-1], matrix[rows, -1] = self.build_batch(rows, standardized)
            self._augmented_matrices[standardized] = matrix
        return self._augmented_matrices[standardized]

    @cached_property
    def validation_least_squares_objective(self) -> LeastSquaresObjective | None:
        """The compressed least-squares objective of the validation rows, if there are any."""
        return (
            self._restore_y_offset(self._compress_centered(self.validation, ignore_progress))
            if self.validation
            else None
        )

    @cached_property
    def representative_rows(self) -> Array:
        """Up to 200 evenly spaced rows of standardized X, and those with extreme feature values."""
        data = self.data
        rows = [np.linspace(0, len(data) - 1, min(len(data), 200)).round().astype(int)]
        rows += [np.array([x.argmin(), x.argmax()]) for x in data.xs[:20]]
        return self.standardizer.build_standardized_matrix(
            [x[np.concatenate(rows)] for x in data.xs]
        )

    def _compress_centered(
        self, data: Dataset, report_progress: ProgressCallback
    ) -> LeastSquaresObjective:
        """Compress `data` with y centered, which preserves precision if y has a large mean."""

        def build_block(rows: slice) -> tuple[Array, Array]:
            return self.standardizer.build_standardized_matrix([x[rows] for x in data.xs]), data.y[
                rows
            ] - self._y_offset

        return compress_rows(build_block, len(data), report_progress)

    def _restore_y_offset(self, centered: LeastSquaresObjective) -> LeastSquaresObjective:
        """Return the `centered` objective with the mean of y added back to its targets."""
        return LeastSquaresObjective(
            centered.A, centered.z + self._y_offset * centered.A[:, 0], centered.row_count
        )
