"""Other losses, penalties and their sweeps through the Python API."""

import numpy as np
import torch
from sklearn.linear_model import HuberRegressor, Lasso, LogisticRegression, Ridge
from sklearn.model_selection import validation_curve

import gdviz
from tests.benchmarks.measure import (
    COMPARISON_HEADER,
    Baseline,
    format_milliseconds,
    measure_interleaved,
    print_comparison,
    print_header,
)
from tests.support import (
    add_intercept_column,
    make_classification,
    make_outlier_data,
    make_regression,
)

EPOCHS = 100


def run_numpy_epochs(X, y, loss):
    """Run a textbook NumPy loop that records the loss of each epoch."""
    params, losses = np.zeros(X.shape[1]), []
    for _ in range(EPOCHS):
        z = X @ params
        if loss == "log":
            p = 1 / (1 + np.exp(-z))
            row_losses, row_gradients = -(y * np.log(p) + (1 - y) * np.log(1 - p)), p - y
        else:
            residuals = z - y
            row_losses = np.where(abs(residuals) < 1, residuals**2 / 2, abs(residuals) - 0.5)
            row_gradients = residuals.clip(-1, 1)
        losses.append(row_losses.mean())
        params -= 1e-4 / len(y) * (X.T @ row_gradients)


def run_torch_epochs(X, y, loss):
    functional = torch.nn.functional
    loss_function = (
        functional.binary_cross_entropy_with_logits if loss == "log" else functional.huber_loss
    )
    params = torch.zeros(X.shape[1], dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.SGD([params], lr=1e-4)
    for _ in range(EPOCHS):
        optimizer.zero_grad()
        loss_function(X @ params, y).backward()
        optimizer.step()


def benchmark_epoch(loss, row_count, feature_count):
    x, y = (make_classification if loss == "log" else make_outlier_data)(row_count, feature_count)
    X, options = add_intercept_column(x), {"loss": loss} | ({"delta": 1} if loss == "huber" else {})
    total_seconds, setup_seconds, loop_seconds, torch_seconds = measure_interleaved(
        lambda: gdviz.fit(x, y, rate=1e-4, epochs=EPOCHS, **options),
        lambda: gdviz.fit(x, y, rate=1e-4, epochs=0, **options),
        lambda: run_numpy_epochs(X, y, loss),
        lambda: run_torch_epochs(torch.from_numpy(X), torch.from_numpy(y), loss),
    )
    label = (
        f"An epoch of {loss} loss, {row_count:,} × {feature_count}, "
        f"after {format_milliseconds(setup_seconds)} of set-up"
    )
    baselines = (
        Baseline("NumPy loop", loop_seconds / EPOCHS, 1),
        Baseline("PyTorch", torch_seconds / EPOCHS, 2),
    )
    print_comparison(label, (total_seconds - setup_seconds) / EPOCHS, *baselines)


def benchmark_converged_fit(name, data, estimator, **options):
    x, y = data
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    assert gdviz.fit(x, y, **options).outcome == "converged"
    gdviz_seconds, baseline_seconds = measure_interleaved(
        lambda: gdviz.fit(x, y, **options), lambda: estimator.fit(x, y)
    )
    label = f"Converged {name}, {len(y):,} × {x.shape[1]}"
    print_comparison(
        label, gdviz_seconds, Baseline(f"`{type(estimator).__name__}`", baseline_seconds)
    )


def benchmark_ridge_sweep():
    x, y = make_regression(100_000, 50)
    validation_mask, values = np.arange(len(y)) % 4 == 0, np.geomspace(1e-4, 10, 100)
    grid = {"param_name": "alpha", "param_range": values * (~validation_mask).sum()}
    split = [(np.flatnonzero(~validation_mask), np.flatnonzero(validation_mask))]
    gdviz_seconds, baseline_seconds = measure_interleaved(
        lambda: gdviz.sweep(
            x, y, over="ridge", values=values, holdout=validation_mask, standardize=False
        ),
        lambda: validation_curve(Ridge(), x, y, cv=split, **grid),
    )
    print_comparison(
        "Sweep of 100 ridges, 100,000 × 50",
        gdviz_seconds,
        Baseline("`validation_curve`", baseline_seconds, 20),
    )


def main():
    print_header(*COMPARISON_HEADER)
    for loss in "log", "huber":
        benchmark_epoch(loss, 1_000_000, 2)
        benchmark_epoch(loss, 100_000, 50)
    logistic_regression = LogisticRegression(alpha=0, tol=1e-8)
    benchmark_converged_fit(
        "log loss by Newton",
        make_classification(100_000, 10),
        logistic_regression,
        loss="log",
        optimizer="newton",
    )
    benchmark_converged_fit(
        "Huber loss", make_outlier_data(100_000, 10), HuberRegressor(alpha=0), loss="huber"
    )
    benchmark_converged_fit("lasso", make_regression(100_000, 50), Lasso(5, tol=1e-8), lasso=5)
    benchmark_ridge_sweep()
