"""Formula fits and verdicts are invariant to scale, offset and outlier distance."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import gdviz
from gdviz.core.expressions.formula import parse_model

FUNCTIONS = {  # formula: (start, verdict)
    "(x - 1)^2": (None, "converged"),
    "0.01*(x - 50)^2": (None, "converged"),
    "cosh(x - 2) + (y + 1)^2": (None, "converged"),
    "abs(x - 1) + abs(y)": (None, "converged"),
    "(x^2 - 1)^2 + 0.3*x": ([2], "local"),
    "x^2 + (y^2 - 1)^2": ([2, 0], "saddle"),
    "1 - exp(-x^2 - y^2)": ([2.5, 2.5], "plateau"),
    "x^2 - y^2": (None, "unbounded"),
    "exp(-x)": (None, "unbounded"),
    "atan(x) + y^2": (None, "unbounded"),
}
MODELS = {  # formula: (parameters, whether it is closed under a shift of y)
    "a*exp(b*x)": ([2, 0.25], False),
    "exp(a + b*x)": ([1, -0.3], False),
    "a - b*exp(-c*x)": ([7, 5, 0.5], True),
    "a/(1 + exp(-b*(x - c))) + d": ([6, 1.2, 5, 1], True),
    "a*sin(b*x + c) + d": ([3, 1.1, 0.5, 2], True),
    "a*exp(-(x - m)^2/s^2) + c": ([4, 1, 6, 1.5], True),
}
X = np.linspace(0, 10, 30)


def generate_targets(model, seed):
    y = parse_model(model).compute_value(*np.array(MODELS[model][0], dtype=float), X)[0]
    return y + np.random.default_rng(seed).normal(0, 0.05 * y.std(), len(X))


def draw_powers_of_ten(low, high):
    return st.floats(low, high).map(lambda exponent: 10.0**exponent)


@pytest.mark.slow
@pytest.mark.parametrize("formula", FUNCTIONS)
@settings(max_examples=3, derandomize=True)
@given(draw_powers_of_ten(-9, 9), draw_powers_of_ten(0, 11), st.sampled_from([-1, 1]))
@example(1.0, 1e5, 1)
@example(1e-8, 1e11, -1)
def test_function_minimum_and_verdict_ignore_scale_and_constant(formula, scale, constant, sign):
    start, verdict = FUNCTIONS[formula]
    expected = gdviz.minimize(formula, start=start)
    actual = gdviz.minimize(f"{scale!r}*({formula}) + {sign * scale * constant!r}", start=start)
    assert (expected.diagnosis.verdict, actual.diagnosis.verdict) == (verdict, verdict)
    assert actual.outcome == expected.outcome
    assert actual.exact_theta == pytest.approx(expected.exact_theta, abs=1e-7)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x^2 + 100000", [0]),
        ("sqrt((x - 1)^2 + 1e8)", [1]),
        ("log(1e9 + (x - 3)^2)", [3]),
        ("(x - 1000)*(x - 1002) + 1e6", [1001]),
        ("x^2 - 2000000*x", [1e6]),
        ("(x/100000 - 5)^2 + 7", [5e5]),
    ],
)
def test_function_with_large_offset_has_minimum(formula, expected):
    result = gdviz.minimize(formula)
    assert result.exact_theta == pytest.approx(expected, rel=1e-7, abs=1e-7)
    assert result.diagnosis.verdict == "converged"


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["exp(-x) + y^2", "tanh(x) + y^2", "1/(1 + x^2) + (y - 1)^2"])
def test_function_with_asymptote_has_no_minimum(formula):
    result = gdviz.minimize(formula)
    assert (result.exact_theta, result.outcome) == (None, "unfinished")
    assert np.abs(result.thetas[0]).max() < 5


def test_verdict_shows_digits_that_distinguish_minima_on_large_constant():
    message = gdviz.minimize("(x^2 - 1)^2 + 0.3*x + 100000", start=[2]).message
    assert "100000.29 at" in message
    assert "99999.695 at" in message


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=4, derandomize=True)
@given(
    st.integers(0, 1000),
    draw_powers_of_ten(-6, 6),
    st.floats(-1000, 1000),
    draw_powers_of_ten(-6, 6),
    draw_powers_of_ten(0, 7),
)
@example(0, 1e-6, 1000.0, 1e6, 1e7)
@example(0, 1.0, 322.75, 1.0, 1.0)
@example(897, 1e-4, 499.0, 1e-5, 1.0)
def test_model_fit_ignores_units_and_origins(model, seed, x_scale, x_shift, y_scale, y_shift):
    y = generate_targets(model, seed)
    y_shift = y_shift if MODELS[model][1] else 0
    transformed_x = x_scale * (X + x_shift)
    expected = gdviz.fit(X, y, model=model)
    actual = gdviz.fit(transformed_x, y_scale * (y + y_shift), model=model)
    assert (expected.diagnosis.verdict, actual.diagnosis.verdict) == ("converged", "converged")
    curve = actual.predict(transformed_x) / y_scale - y_shift
    assert curve == pytest.approx(expected.predict(X), abs=1e-4 * y.std())
    assert actual.losses[0] > 3 * actual.loss


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["huber", "absolute"])
@pytest.mark.parametrize("model", list(MODELS)[:5])
@settings(max_examples=2, derandomize=True)
@given(
    st.integers(0, 1000), st.integers(3, 26), draw_powers_of_ten(3, 12), st.sampled_from([-1, 1])
)
@example(1, 12, 1e12, 1)
def test_robust_fit_ignores_outlier_distance(model, loss, seed, index, distance, sign):
    y = generate_targets(model, seed)
    direction = sign * y.std() * (np.arange(len(X)) == index)
    expected = gdviz.fit(X, y + 20 * direction, model=model, loss=loss)
    actual = gdviz.fit(X, y + distance * direction, model=model, loss=loss)
    assert actual.diagnosis.verdict == expected.diagnosis.verdict
    assert actual.exact_theta == pytest.approx(expected.exact_theta, rel=1e-4)
    assert actual.predict(X) == pytest.approx(expected.predict(X), abs=1e-3 * y.std())
    assert actual.predict(X) == pytest.approx(y, abs=0.3 * y.std())
