"""A vectorized exact line search, by the safeguarded secant method."""

from collections.abc import Callable

import numpy as np

from gdviz.core.types import Array


def find_step_length(
    derivative: Callable[[Array], Array],
    initial_derivative: Array,
    initial_length: Array,
    tolerance: float,
) -> Array:
    """Return the step length t at which the increasing `derivative(t)` reaches 0.

    `initial_derivative` is its negative value at t = 0. Each array element is a separate search,
    which stops once |derivative| <= `tolerance` * |`initial_derivative`|. On a quadratic the second
    iteration is exact.
    """
    low, high = np.zeros_like(initial_derivative), np.full_like(initial_derivative, np.inf)
    previous_t, previous_derivative, t = low, initial_derivative, initial_length + low
    with np.errstate(all="ignore"):
        for iteration in range(100):
            current_derivative = derivative(t)
            is_done = (
                (np.abs(current_derivative) <= -tolerance * initial_derivative)
                | ~(initial_derivative < 0)
                | (high - low < 1e-12 * low)
            )
            if is_done.all():
                return t
            low = np.where(current_derivative < 0, t, low)
            high = np.where(current_derivative < 0, high, t)
            secant = t - current_derivative * (t - previous_t) / (
                current_derivative - previous_derivative
            )
            middle = np.where(low > 0, np.sqrt(low) * np.sqrt(high), high / 30)
            use_secant = (low < secant) & (secant < high) & (iteration % 3 < 2)
            next_t = np.where(use_secant, secant, np.where(high < np.inf, middle, 10 * t))
            previous_t, previous_derivative, t = t, current_derivative, np.where(is_done, t, next_t)
    return np.where(is_done, t, low)
