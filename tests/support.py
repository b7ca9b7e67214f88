"""Data set factories and reference implementations shared by the tests."""

import re
from fractions import Fraction

import numpy as np

from gdviz.core.autotune.resolver import ConfigResolver
from gdviz.core.data.dataset import Dataset, Selection
from gdviz.core.data.table import Table
from gdviz.core.diagnostics.baselines import DiagnosableRun
from gdviz.core.optim.optimizers import OPTIMIZERS
from gdviz.io.opening import load_scene
from gdviz.scene.scene import Scene

TIMEOUT_SECONDS = 120  # for every wait: it detects a hang, and must not expire on a busy machine
FIVE_POINTS = [1, 2, 3, 4, 5], [2, 4, 5, 4, 5]
THREE_COLLINEAR_POINTS = [1, 2, 3], [3, 5, 7]
FIVE_POINTS_CSV = "x,y\n1,2\n2,4\n3,5\n4,4\n5,5\n"


def make_regression(row_count=40, feature_count=1, seed=0):
    """Return a feature matrix x and a linear target y with Gaussian noise."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, (row_count, feature_count))
    return x, 1 + x @ np.arange(2, feature_count + 2) + rng.normal(0, 2, row_count)


def make_outlier_data(row_count=40, feature_count=1, seed=0):
    """Return regression data with 30 added to every tenth target."""
    x, y = make_regression(row_count, feature_count, seed)
    return x, y + 30 * (np.arange(row_count) % 10 == 3)


def make_classification(row_count=60, feature_count=2, seed=0):
    """Return a feature matrix x and 0/1 labels y of two overlapping classes."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, (row_count, feature_count))
    return x, 1.0 * (0.6 * (x - 5).sum(axis=1) + rng.logistic(size=row_count) > 0)


def make_sine_data(row_count=12, seed=0):
    rng = np.random.default_rng(seed)
    x = np.linspace(0.5, 9.5, row_count) + rng.normal(0, 0.1, row_count)
    return x, 5 + 3 * np.sin(0.7 * x) + rng.normal(0, 0.6, row_count)


def make_decay_data(row_count=40, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, row_count)
    return x, 5 * np.exp(-0.4 * x) + rng.normal(0, 0.2, row_count)


def make_scene(x, y, degree=1, **options):
    x = np.reshape(x, (len(y), -1))
    names = ["x"] if x.shape[1] == 1 else [f"x{i + 1}" for i in range(x.shape[1])]
    table = Table.from_columns({**dict(zip(names, x.T, strict=True)), "y": y}, "test")
    data = Dataset(table, Selection(tuple(range(len(names))), len(names)))
    return Scene(data).apply_options(degree=degree, **options)


def make_function_scene(formula, **options):
    return Scene.from_dataset(Dataset.from_function(formula)).apply_options(**options)


def run_to_completion(x, y, degree=1, **options):
    scene = make_scene(x, y, degree, **options)
    return DiagnosableRun(ConfigResolver(scene.data), scene.selected_config).run_to_completion()


def add_intercept_column(x):
    return np.column_stack([np.ones(len(x)), x])


def run_reference_descent(X, y, rate, epochs):
    """Return the parameters after `epochs` full-batch least-squares steps from zero."""
    params = np.zeros(X.shape[1])
    for _ in range(epochs):
        params = params - rate / len(y) * (X.T @ (X @ params - y))
    return params


def solve_least_squares_exactly(x, y, degree=1):
    """Return the least-squares coefficients, solving the normal equations in exact fractions."""
    rows = [
        [Fraction(1), *(Fraction(v) ** p for v in row for p in range(1, degree + 1)), Fraction(b)]
        for row, b in zip(np.reshape(x, (len(y), -1)).tolist(), list(map(float, y)), strict=True)
    ]
    n = len(rows[0]) - 1
    system = [[sum(row[i] * row[j] for row in rows) for j in range(n + 1)] for i in range(n)]
    for i in range(n):
        pivot = [value / system[i][i] for value in system[i]]
        system = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in system]
        system[i] = pivot
    return np.array([float(row[-1]) for row in system])


def evaluate_equation(equation, **variables):
    """Return ŷ of a formatted equation, given its variables as keyword arguments."""
    source = equation.replace("−", "-").replace("·", "*")
    superscript_table = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
    source = re.sub(
        "[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda power: "**" + power[0].translate(superscript_table), source
    )
    for statement in reversed(source.split(",")):
        exec(statement.strip(), variables)
    return variables["ŷ"]


def get_supported_batch_size(optimizer, batch_size):
    """Return the batch size, or None if `optimizer` supports only full batches."""
    return None if OPTIMIZERS[optimizer].selects_step_size else batch_size


def open_file(path, open_options):
    return load_scene(path.read_bytes(), path.name, open_options)
