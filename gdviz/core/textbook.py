"""Gradient descent for a straight line, written out in plain Python.

This is the version to read first. The fast engine is tested against it.
"""

import math
from collections.abc import Sequence

from gdviz.core.errors import DivergenceError
from gdviz.core.validation import (
    convert_to_finite_floats,
    validate_integer,
    validate_matching_indexes,
    validate_rate,
    validate_row_counts,
)


def gradient_descent(
    X: Sequence[float], y: Sequence[float], learning_rate: float, epochs: int
) -> tuple[float, float]:
    """Fit ŷ = θ0 + θ1·x by exactly `epochs` steps from (0, 0), and return (θ0, θ1).

    Raises `ValueError` for bad input and `DivergenceError` if the run overflows.
    """
    validate_matching_indexes(X, y)
    xs, ys = convert_to_finite_floats(X, "X"), convert_to_finite_floats(y, "y")
    validate_row_counts(len(xs), len(ys))
    rate = validate_rate(learning_rate, "learning_rate")
    epochs = validate_integer(epochs, "epochs")

    m = len(xs)
    theta0 = theta1 = 0.0
    if m == 0 or rate == 0:
        return theta0, theta1

    for _ in range(epochs):
        predictions = [theta0 + theta1 * x for x in xs]
        residuals = [predicted - actual for predicted, actual in zip(predictions, ys, strict=True)]

        gradient0 = sum(residuals) / m
        gradient1 = sum(residual * x for residual, x in zip(residuals, xs, strict=True)) / m

        theta0 -= rate * gradient0
        theta1 -= rate * gradient1
        if not (math.isfinite(theta0) and math.isfinite(theta1)):
            raise DivergenceError
    return theta0, theta1
