"""Encode x columns as features: numeric values, polynomial terms and one-hot categories."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np

from gdviz.core import formatting
from gdviz.core.data import classes
from gdviz.core.data.dataset import Dataset
from gdviz.core.errors import InputError
from gdviz.core.limits import MAX_COLUMNS, MAX_TERMS
from gdviz.core.types import Array


class FeatureInput(NamedTuple):
    """A numeric x column, or the 0/1 indicator of one category of a text x column."""

    name: str
    column_index: int  # index into the x columns
    code: float | None = None  # the category's code, or None for a numeric column

    def extract_values(self, xs: Sequence[Array]) -> Array:
        """Return this input's values, of shape (m,), from the x columns `xs`."""
        x = xs[self.column_index]
        return x if self.code is None else (x == self.code).astype(float)


class FeatureEncoder:
    """Builds the terms of a linear model up to `degree`.

    Each of `terms` is a product of `inputs`, given by their indices: (0, 0, 1) is x₁²·x₂.
    """

    def __init__(self, data: Dataset, degree: int = 1, intercept: bool = True) -> None:
        self.inputs = list(_iter_inputs(data, intercept))
        self.numeric_indices = [
            index for index, feature_input in enumerate(self.inputs) if feature_input.code is None
        ]
        self.degree, self.has_intercept = degree if self.numeric_indices else 1, intercept
        term_count = comb(len(self.numeric_indices) + degree, degree) - 1
        if self.degree > 1 and term_count > MAX_TERMS:
            raise InputError(
                f"degree must give at most {MAX_TERMS} terms, got {term_count:,} terms for "
                f"degree {degree} in {len(self.numeric_indices)} columns."
            )
        self.terms: list[tuple[int, ...]] = [(index,) for index in range(len(self.inputs))]
        for power in range(2, self.degree + 1):
            self.terms += combinations_with_replacement(self.numeric_indices, power)
        self.term_names = self.format_term_names(
            [feature_input.name for feature_input in self.inputs]
        )
        if not self.terms:
            name = data.x_columns[0].name
            raise InputError(f"x column {name} must have at least 2 categories, got 1.")
        if len(self.inputs) > max(MAX_COLUMNS, len(data.xs)):
            raise InputError(
                f"x must have at most {MAX_COLUMNS:,} features after one-hot encoding, "
                f"got {len(self.inputs):,}."
            )

    @property
    def param_names(self) -> list[str]:
        """The name of each parameter, starting with the intercept."""
        has_single_slope = len(self.terms) == len(self.numeric_indices) == 1
        return ["intercept", *(["slope"] if has_single_slope else self.term_names)]

    def format_term_names(self, input_names: Sequence[str]) -> list[str]:
        """Return the name of each term, such as x₁²·x₂, built from `input_names`."""

        def format_factor(index: int, power: int) -> str:
            return input_names[index] + (formatting.format_superscript(power) if power > 1 else "")

        return [
            "·".join(format_factor(index, term.count(index)) for index in dict.fromkeys(term))
            for term in self.terms
        ]

    def extract_inputs(self, xs: Sequence[Array]) -> list[Array]:
        """Return the values of each of `inputs` from the x columns `xs`."""
        return [feature_input.extract_values(xs) for feature_input in self.inputs]

    def iter_term_values(self, inputs: Sequence[Array]) -> Iterator[Array]:
        """Yield each term's values, as products: ** is many times slower on negative numbers."""
        products: dict[tuple[int, ...], Array] = {}
        for term in self.terms:
            column = inputs[term[0]] if len(term) == 1 else products[term[:-1]] * inputs[term[-1]]
            if self.degree > 1:
                products = {
                    cached_term: values
                    for cached_term, values in products.items()
                    if len(cached_term) >= len(term) - 1
                }
                products[term] = column
            yield column

    def compute_substitution_matrix(self, shifts: Array, scales: Array) -> Array:
        """Return the matrix that maps the coefficients of p(u) to those of p(shift + scale·u)."""
        matrix = np.ones((len(self.terms) + 1,) * 2)
        binomials = np.array(
            [[comb(j, i) for j in range(self.degree + 1)] for i in range(self.degree + 1)]
        )
        for index, (shift, scale) in enumerate(zip(shifts, scales, strict=True)):
            j = np.array([term.count(index) for term in [(), *self.terms]])
            i = j[:, None]
            matrix *= binomials[i, j] * shift ** np.maximum(j - i, 0) * scale**i
        return matrix


def _iter_inputs(data: Dataset, intercept: bool) -> Iterator[FeatureInput]:
    """Yield numeric inputs, and an indicator for each category except the first in sorted order.

    The intercept represents that category. With no intercept, the first text column keeps it.
    """
    drop_count = int(intercept)
    for column_index, (column, values) in enumerate(zip(data.x_columns, data.xs, strict=True)):
        if column.kind != "text":
            yield FeatureInput(column.name, column_index)
        elif error := classes.get_categorical_error(column):
            raise InputError(error)
        else:
            for label, code in list(classes.find_class_labels(column, values).items())[drop_count:]:
                yield FeatureInput(f"{column.name}={label}", column_index, code)
            drop_count = 1
