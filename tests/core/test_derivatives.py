"""`Fit.gradient_norms` and `Fit.eigenvalues`, against formulas that are written out here."""

import json

import numpy as np
import pytest

import gdviz
from gdviz.cli import main
from gdviz.core.models.model import MODELS
from gdviz.core.problems.derivatives import compute_max_eigenvalue
from tests import test_registration_model as neuron
from tests.support import (
    FIVE_POINTS,
    FIVE_POINTS_CSV,
    add_intercept_column,
    make_classification,
    make_decay_data,
    make_outlier_data,
    make_regression,
    run_to_completion,
)

RAW = {"rate": 1e-3, "epochs": 12, "standardize": False}
DELTA = 4.0
POINTWISE_DERIVATIVES = {
    "squared": lambda z, y: (z - y, np.ones_like(z)),
    "absolute": lambda z, y: (np.sign(z - y), np.zeros_like(z)),
    "huber": lambda z, y: (np.clip(z - y, -DELTA, DELTA), 1.0 * (abs(z - y) <= DELTA)),
    "log": lambda z, y: (1 / (1 + np.exp(-z)) - y, 1 / (2 + 2 * np.cosh(z))),
}


def compute_numerical_eigenvalues(compute_loss, theta, step=1e-4):
    offsets = step * np.eye(len(theta))
    hessian = [
        [
            sum(s * t * compute_loss(theta + s * u + t * v) for s in (1, -1) for t in (1, -1))
            for u in offsets
        ]
        for v in offsets
    ]
    return np.linalg.eigvalsh(np.array(hessian) / (4 * step**2))


@pytest.mark.parametrize("ridge", [0, 0.3])
@pytest.mark.parametrize("loss", POINTWISE_DERIVATIVES)
def test_linear_model_matches_closed_form(loss, ridge):
    x, y = make_classification() if loss == "log" else make_outlier_data(feature_count=2)
    options = {"delta": DELTA} if loss == "huber" else {}
    fit = gdviz.fit(x, y, loss=loss, ridge=ridge, **RAW, **options)

    X, penalty = add_intercept_column(x), ridge * np.array([0, 1, 1])
    first, second = POINTWISE_DERIVATIVES[loss](fit.thetas @ X.T, y)
    gradients = first @ X / len(y) + penalty * fit.thetas
    hessian = X.T * second[-1] @ X / len(y) + np.diag(penalty)
    assert fit.gradient_norms == pytest.approx(np.linalg.norm(gradients, axis=1))
    assert fit.eigenvalues == pytest.approx(np.linalg.eigvalsh(hessian))


def test_gradient_norm_vanishes_at_lasso_optimum():
    fit = gdviz.fit(*make_regression(feature_count=4), lasso=1.0)

    assert fit.gradient_norms[-1] < 1e-4 * fit.gradient_norms[0]


def test_standardized_run_uses_standardized_coordinates():
    assert gdviz.fit(*FIVE_POINTS, standardize=True).eigenvalues == pytest.approx([1, 1])


def test_fixed_intercept_has_no_eigenvalue():
    fit = gdviz.fit(*FIVE_POINTS, intercept=False, **RAW)

    assert fit.eigenvalues == pytest.approx([np.mean(np.square(FIVE_POINTS[0]))])


def test_underdetermined_model_has_zero_eigenvalues():
    fit = gdviz.fit([[1, 2, 4], [3, 1, 0]], [1, 2], **RAW)

    assert fit.eigenvalues[:2] == pytest.approx([0, 0])
    assert len(fit.eigenvalues) == 4


def test_mini_batch_run_reports_full_batch_gradient():
    x, y = make_regression()
    fit, X = gdviz.fit(x, y, batch_size=4, **RAW), add_intercept_column(x)

    gradients = (fit.thetas @ X.T - y) @ X / len(y)
    assert fit.gradient_norms == pytest.approx(np.linalg.norm(gradients, axis=1))


def test_function_has_signed_eigenvalues():
    fit = gdviz.minimize("x^2 - 3*y^2", start=(1, 0.5), rate=0.01, epochs=3)

    assert fit.eigenvalues == pytest.approx([-6, 2])
    assert fit.gradient_norms[0] == pytest.approx(13**0.5)


@pytest.mark.parametrize("loss", ["squared", "huber", "absolute"])
def test_formula_matches_second_differences(loss):
    x, y = make_decay_data()
    options = {"delta": 0.5} if loss == "huber" else {}
    fit = gdviz.fit(x, y, model="a*exp(-b*x)", start=(1, 1), loss=loss, **RAW, **options)

    def compute_loss(theta):
        errors = abs(theta[0] * np.exp(-theta[1] * x) - y)
        huber = np.where(errors <= 0.5, errors**2 / 2, 0.5 * (errors - 0.25))
        return {"squared": errors**2 / 2, "huber": huber, "absolute": errors}[loss].mean()

    expected = compute_numerical_eigenvalues(compute_loss, fit.theta)
    assert fit.eigenvalues == pytest.approx(expected, abs=1e-5)


def test_registered_model_uses_finite_differences(monkeypatch):
    monkeypatch.setitem(MODELS, "neuron", neuron.NeuronModel)
    fit = gdviz.fit(neuron.X, neuron.Y, **neuron.OPTIONS)

    def compute_loss(theta):
        return np.mean((theta[0] * np.tanh(theta[1] + theta[2] * neuron.X) - neuron.Y) ** 2) / 2

    expected = compute_numerical_eigenvalues(compute_loss, fit.theta)
    assert fit.eigenvalues == pytest.approx(expected, abs=1e-5)
    assert gdviz.fit(neuron.X, neuron.Y, loss="absolute", **neuron.OPTIONS).eigenvalues is None


def test_lanczos_iteration_matches_dense_hessian():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 45)), rng.integers(2, size=300)
    run = run_to_completion(x, y, loss="log", **RAW)
    problem, params, X = run.trainer.problem, run.param_history[-1], add_intercept_column(x)

    hessian = X.T * POINTWISE_DERIVATIVES["log"](X @ params, y)[1] @ X / len(y)
    assert compute_max_eigenvalue(problem, params, problem.objective) == pytest.approx(
        np.linalg.eigvalsh(hessian)[-1], rel=1e-5
    )


def test_diverged_run_has_finite_gradient_norms():
    assert np.isfinite(gdviz.fit(*FIVE_POINTS, rate=1e30).gradient_norms).all()


@pytest.mark.slow
def test_json_has_derivatives_only_on_request(tmp_path, capsys):
    (path := tmp_path / "five.csv").write_text(FIVE_POINTS_CSV)
    command = ["fit", str(path), "--rate", "0.01", "--epochs", "5"]
    fit = gdviz.fit(*FIVE_POINTS, rate=0.01, epochs=5)

    main([*command, "--json"])
    assert "gradient_norms" not in json.loads(capsys.readouterr().out)
    main([*command, "--json", "--derivatives"])
    report = json.loads(capsys.readouterr().out)
    assert report["gradient_norms"] == pytest.approx(fit.gradient_norms)
    assert report["eigenvalues"] == pytest.approx(fit.eigenvalues)
    assert main([*command, "--derivatives"]) == 2
    assert "--derivatives requires --json" in capsys.readouterr().err
