"""Formatting of a linear model's equation."""

import re
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdviz
from gdviz.cli import main
from tests.support import FIVE_POINTS, evaluate_equation, make_regression, make_sine_data


def test_equation_has_four_significant_digits():
    assert gdviz.fit(*FIVE_POINTS).equation == "ŷ = 2.200 + 0.6000·x"
    assert gdviz.fit(FIVE_POINTS[0], np.negative(FIVE_POINTS[0])).equation == "ŷ = 0 − 1.000·x"


def test_equation_centers_timestamps_on_round_value():
    x, y = 1_710_000_000 + 60 * np.arange(10), 20 + np.arange(10) / 8
    result = gdviz.fit(x, y)
    assert re.fullmatch(r"ŷ = 20\.6250* \+ 0\.002083·\(x − 1710000300\)", result.equation)
    assert (result.centre, *result.centred_theta) == pytest.approx((1_710_000_300, 20.625, 1 / 480))


@pytest.mark.slow
@settings(max_examples=200)
@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 30, 2000, -1e6, 1.7e9]),
    st.sampled_from([0, 20, 1e5]),
    st.sampled_from([(1, 1), (1, 1), (1, 2), (1, 5), (1, 9), (3, 1)]),
    st.sampled_from([0, 3, 200]),
)
def test_equation_evaluates_to_predictions(seed, x_offset, y_offset, shape, epochs):
    (column_count, degree), rng = shape, np.random.default_rng(seed)
    unit_x = rng.uniform(0, 1, (25, column_count))
    x = unit_x * 10.0 ** rng.integers(-1, 4) + x_offset
    y = np.sin(5 * unit_x).sum(axis=1) + rng.normal(0, 0.1, 25) + y_offset
    result = gdviz.fit(x, y, degree=degree, epochs=epochs, standardize=True)
    variables = {"x": x[:, 0]} | {f"x{index + 1}": values for index, values in enumerate(x.T)}

    z = (x - x.mean(axis=0)) / x.std(axis=0)
    z = np.hstack([z**power for power in range(1, degree + 1)])
    design = np.column_stack([np.ones(25), (z - z.mean(axis=0)) / z.std(axis=0)])
    params = np.zeros(design.shape[1])
    for _ in range(result.epochs):
        params -= result.rate * design.T @ (design @ params - y) / 25
    rounding_error = np.spacing(abs(x_offset)) / x.std(axis=0).min() * y_offset  # from x.mean()
    errors = np.abs(evaluate_equation(result.equation, **variables) - design @ params)
    assert errors.max() < 1e-3 * np.ptp(y) + (
        rounding_error if result.outcome != "converged" else 0
    )


@pytest.mark.parametrize("degree", [1, 3])
def test_equation_gives_date_slope_per_day(tmp_path, capsys, degree):
    y = [20 + 0.35 * day + 0.01 * (degree - 1) * day**2 for day in range(14)]
    rows = [f"{date(2024, 3, 1 + day)},{value}" for day, value in enumerate(y)]
    (path := tmp_path / "days.csv").write_text("\n".join(["day,level", *rows]))
    main(["fit", str(path), "--degree", str(degree)])
    equation = re.search("ŷ = .*", capsys.readouterr().out)[0]
    origin = datetime.strptime(re.search(r"days? since (.*)", equation)[1], "%d %b %Y")
    equation = re.sub(" per day since .*", "·x", re.sub("days since .*", "x", equation))
    assert origin == datetime(2024, 3, 1)
    assert evaluate_equation(equation, x=np.arange(14.0)) == pytest.approx(y, abs=1e-3)


def test_equation_defines_symbols_for_long_column_names():
    x, y = make_regression(30, 2)
    frame = pd.DataFrame(x, columns=["length", "depth"])
    assert gdviz.fit(frame, y, degree=2).equation.endswith("x₂²,  x₁ = length,  x₂ = depth")


def test_equation_shows_zero_lasso_weights():
    x, y = make_sine_data(14)
    result = gdviz.fit(x, y, degree=7, lasso=0.1, optimizer="newton")
    assert f"has set {result.equation.count(' 0·u')} of 7" in result.message
    assert evaluate_equation(result.equation, x=x) == pytest.approx(result.predict(x), abs=0.005)
