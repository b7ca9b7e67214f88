"""Least-squares fits, sweeps and mini-batches through the Python API."""

from functools import partial

import numpy as np
import torch
from sklearn.linear_model import SGDRegressor

import gdviz
from tests.benchmarks.measure import (
    COMPARISON_HEADER,
    Baseline,
    format_milliseconds,
    measure_interleaved,
    measure_seconds,
    print_comparison,
    print_header,
    print_row,
)
from tests.support import FIVE_POINTS, add_intercept_column, make_regression, run_reference_descent


def run_gram_loop(X, y, rate, epochs):
    """Run gradient descent on XᵀX: the fastest NumPy baseline for well-conditioned data."""
    scaled_gram, scaled_moments = rate / len(y) * (X.T @ X), rate / len(y) * (X.T @ y)
    params = np.zeros(X.shape[1])
    for _ in range(epochs):
        params = params - (scaled_gram @ params - scaled_moments)
    return params


def run_vectorized_sweep(X, y, rates, epochs):
    """Return the final loss of each rate, running all at once on XᵀX with no convergence test."""
    gram, moments = X.T @ X / len(y), X.T @ y / len(y)
    param_stack = np.zeros((X.shape[1], len(rates)))
    for _ in range(epochs):
        param_stack -= rates * (gram @ param_stack - moments[:, None])
    return np.square(X @ param_stack - y[:, None]).mean(axis=0) / 2


def benchmark_full_batch(row_count, column_count, iterations, **target):
    x, y = make_regression(row_count, column_count - 1)
    arguments = add_intercept_column(x), y, 0.01 / column_count, iterations
    implementations = [gdviz.linear_regression_gradient_descent, run_reference_descent]
    implementations += [run_gram_loop] if "min_speedup" in target else []
    gdviz_seconds, loop_seconds, *gram_times = measure_interleaved(
        *(partial(function, *arguments) for function in implementations),
        min_repeats=1 if column_count > 1000 else 5,
    )
    baselines = (
        Baseline("NumPy loop", loop_seconds, **target),
        *(Baseline("loop on XᵀX", seconds) for seconds in gram_times),
    )
    print_comparison(
        f"{iterations:,} × descent, {row_count:,} × {column_count:,}", gdviz_seconds, *baselines
    )


def benchmark_default_fit():
    x, y = make_regression(100_000, 50)
    x = (x - x.mean(axis=0)) / x.std(axis=0)  # required by SGDRegressor, and not timed
    assert gdviz.fit(x, y).outcome == "converged"
    gdviz_seconds, baseline_seconds = measure_interleaved(
        lambda: gdviz.fit(x, y), lambda: SGDRegressor(random_state=0).fit(x, y)
    )
    print_comparison(
        "Converged default fit, 100,000 × 50",
        gdviz_seconds,
        Baseline("`SGDRegressor`", baseline_seconds, 2),
    )


def benchmark_rate_sweep(name, x, y):
    X, y = add_intercept_column(x), np.asarray(y, dtype=float)
    rates = gdviz.sweep(x, y, standardize=False).rates
    with np.errstate(all="ignore"):
        gdviz_seconds, loop_seconds, vectorized_seconds = measure_interleaved(
            lambda: gdviz.sweep(x, y, standardize=False),
            lambda: [run_reference_descent(X, y, rate, 1000) for rate in rates],
            lambda: run_vectorized_sweep(X, y, rates, 1000),
        )
    print_comparison(
        f"Sweep of 200 rates, {name}",
        gdviz_seconds,
        Baseline("NumPy loop", loop_seconds, 30),
        Baseline("all rates at once on XᵀX", vectorized_seconds),
    )


def run_torch_epoch(X, y, batch_size):
    params = torch.zeros(X.shape[1], dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.SGD([params], lr=1e-4)
    for batch in torch.randperm(len(y)).split(batch_size):
        optimizer.zero_grad()
        ((X[batch] @ params - y[batch]).square().mean() / 2).backward()
        optimizer.step()


def create_sgd_regressor(epochs):
    constant_rate_options = {"learning_rate": "constant", "eta0": 1e-4, "penalty": None}
    return SGDRegressor(max_iter=epochs, tol=None, **constant_rate_options)


def benchmark_mini_batches(row_count, batch_size):
    """Time one epoch, which is below the threshold of the numba backend."""
    x, y = make_regression(row_count, 5)
    gdviz_seconds, torch_seconds, sklearn_seconds = measure_interleaved(
        lambda: gdviz.fit(x, y, rate=1e-4, epochs=1, batch_size=batch_size),
        partial(
            run_torch_epoch, torch.tensor(add_intercept_column(x)), torch.tensor(y), batch_size
        ),
        lambda: create_sgd_regressor(1).fit(x, y),
    )
    baselines = Baseline("PyTorch", torch_seconds, 2), Baseline("`SGDRegressor`", sklearn_seconds)
    print_comparison(
        f"1 epoch in batches of {batch_size}, {row_count:,} × 5, not compiled",
        gdviz_seconds,
        *baselines,
    )


def benchmark_numba_backend(row_count, epochs, **target):
    x, y = make_regression(row_count, 5)
    gdviz_seconds, sklearn_seconds = measure_interleaved(
        lambda: gdviz.fit(x, y, rate=1e-4, epochs=epochs, batch_size=1),
        lambda: create_sgd_regressor(epochs).fit(x, y),
    )
    label = f"{epochs} epochs in batches of 1, {row_count:,} × 5, compiled"
    print_comparison(label, gdviz_seconds, Baseline("`SGDRegressor`", sklearn_seconds, **target))


def main():
    print_header(*COMPARISON_HEADER)
    benchmark_full_batch(1_000_000, 2, 1000, min_speedup=50)
    benchmark_full_batch(100_000, 50, 1000, min_speedup=50)
    benchmark_full_batch(5, 2, 1000, max_time_ratio=1.5)
    benchmark_full_batch(200, 100_000, 1000, max_time_ratio=1.5)
    benchmark_full_batch(1_000_000, 2, 1, max_time_ratio=3)
    benchmark_default_fit()
    benchmark_rate_sweep("5 points", *FIVE_POINTS)
    benchmark_rate_sweep("1,000 points", *make_regression(1000))
    benchmark_mini_batches(20_000, 1)
    benchmark_mini_batches(100_000, 32)
    x, y = make_regression(20_000, 5)
    long_run = partial(gdviz.fit, x, y, rate=1e-4, epochs=25, batch_size=1)
    print_row(
        "Loading numba and compiling, once",
        format_milliseconds(measure_seconds(long_run) - measure_seconds(long_run)),
        "",
    )
    benchmark_numba_backend(20_000, 100, max_time_ratio=1.1)
    benchmark_numba_backend(1_000_000, 10, min_speedup=2)
