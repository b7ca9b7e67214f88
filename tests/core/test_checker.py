"""`gdviz.check` on correct and faulty implementations of gradient descent."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdviz

LIST_SOURCE = """
def descend(X, y, learning_rate, epochs):
    a, b, m = 0, 0, len(X)
    for epoch in range(epochs):
        errors = [a + b * x - t for x, t in zip(X, y)]
        ga = sum(errors) / m
        gb = sum(e * x for e, x in zip(errors, X)) / m
        a -= learning_rate * ga
        b -= learning_rate * gb
    return a, b
"""
MATRIX_SOURCE = """
def descend(X, y, alpha, iterations):
    m, n = X.shape
    theta = np.zeros(n)
    for i in range(iterations):
        errors = X @ theta - y
        theta = theta - alpha * (X.T @ errors) / m
    return np.round(theta.flatten(), 4)
"""
ERRORS_LINE = "errors = [a + b * x - t for x, t in zip(X, y)]"
UPDATE_LINE = "theta = theta - alpha * (X.T @ errors) / m"
COLUMN_VECTOR_EDIT = "np.zeros(n)", "np.zeros((n, 1))"


def compile_submission(source, *edits):
    """Return the `descend` function of `source` after the (old, new) replacements in `edits`."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    exec(compile(source, "mine.py", "exec"), namespace := {"np": np})
    return namespace["descend"]


CORRECT_SUBMISSIONS = [
    (LIST_SOURCE,),
    (MATRIX_SOURCE,),
    (LIST_SOURCE, "return a, b", "return [round(a, 4), round(b, 4)]"),
    (LIST_SOURCE, "return a, b", "print(a); return a, b, [1, 2, 3]"),
    (LIST_SOURCE, "return a, b", "return {'intercept': a, 'slope': b}"),
    (LIST_SOURCE, "learning_rate", "alpha"),
    (LIST_SOURCE, ERRORS_LINE, "errors = a + b * X - y"),
    (LIST_SOURCE, "learning_rate, epochs)", "epochs=1000, learning_rate=0.01)"),
    (LIST_SOURCE, "learning_rate, epochs)", "*, learning_rate, epochs)"),
    (LIST_SOURCE, "return a, b", "return {'slope': b, 'intercept': a}"),
    (LIST_SOURCE, "return a, b", "return [a, b, [1, 2, 3]]"),
    (MATRIX_SOURCE, "alpha", "lr", "iterations", "epochs"),
    (MATRIX_SOURCE, *COLUMN_VECTOR_EDIT, "- y", "- y.reshape(-1, 1)", ".flatten()", ""),
    (MATRIX_SOURCE, "np.round(theta.flatten(), 4)", "theta, [0.0] * iterations"),
    (MATRIX_SOURCE, "m, n = X.shape", "X, y = np.float32(X), np.float32(y); m, n = X.shape"),
]
FAULTY_SUBMISSIONS = {
    "sequential-update": [
        (
            LIST_SOURCE,
            "        gb =",
            f"        a -= learning_rate * ga; ga = 0; {ERRORS_LINE}\n        gb =",
        ),
        (
            MATRIX_SOURCE,
            UPDATE_LINE,
            "for j in range(n): theta[j] -= alpha * (X @ theta - y) @ X[:, j] / m",
        ),
    ],
    "missing-mean": [
        (LIST_SOURCE, " / m", ""),
        (MATRIX_SOURCE, " / m", ""),
        (MATRIX_SOURCE, " / m", " * 2"),
    ],
    "factor-of-two": [(LIST_SOURCE, " / m", " * 2 / m"), (MATRIX_SOURCE, " / m", " / (2 * m)")],
    "wrong-sign": [
        (LIST_SOURCE, "-=", "+="),
        (MATRIX_SOURCE, "X @ theta - y", "2 * (y - X @ theta)"),
    ],
    "off-by-one": [
        (LIST_SOURCE, "(epochs)", "(1, epochs)"),
        (MATRIX_SOURCE, "(iterations)", "(iterations + 1)"),
    ],
    "broadcast": [
        (MATRIX_SOURCE, *COLUMN_VECTOR_EDIT),
        (MATRIX_SOURCE, *COLUMN_VECTOR_EDIT, "theta = theta - ", "theta -= "),
        (MATRIX_SOURCE, "- y", "- y[:, None]"),
        (
            MATRIX_SOURCE,
            *COLUMN_VECTOR_EDIT,
            "(X.T @ errors)",
            "(X.T @ errors).mean(axis=1, keepdims=True)",
        ),
        (MATRIX_SOURCE, "- y", "- y[:, None]", "(X.T @ errors)", "(X.T @ errors).sum(axis=1)"),
    ],
    "stale-predictions": [
        (LIST_SOURCE, ERRORS_LINE, "errors = [-t for t in y]"),
        (MATRIX_SOURCE, "errors = X @ theta - y", "errors = (p if i else 0) - y; p = X @ theta"),
    ],
    "integer-arithmetic": [
        (LIST_SOURCE, " / m", " // m"),
        (LIST_SOURCE, " / m", " * (1 // m)"),
        (LIST_SOURCE, "return a, b", "return int(a), int(b)"),
        (MATRIX_SOURCE, "np.zeros(n)", "np.zeros(n, dtype=int)", "theta = theta - ", "theta -= "),
        (
            MATRIX_SOURCE,
            "np.zeros(n)",
            "np.zeros(n, dtype=int)",
            "theta = theta - ",
            "theta[:] = theta - ",
        ),
        (
            MATRIX_SOURCE,
            "np.zeros(n)",
            "np.zeros_like(X[0])",
            "theta = theta - ",
            "theta[:] = theta - ",
        ),
    ],
    "changes-inputs": [
        (LIST_SOURCE, "return", "X.append(0); return"),
        (MATRIX_SOURCE, "return", "y[:] = 0; return"),
        (MATRIX_SOURCE, "errors = X @ theta - y", "errors = y; errors[:] = X @ theta - y"),
    ],
    "raises": [
        (LIST_SOURCE, "ga =", "gc ="),
        (MATRIX_SOURCE, "X.T", "X"),
        (LIST_SOURCE, "return a, b", "exit()"),
    ],
    "unknown": [
        (LIST_SOURCE, "return a, b", "return tuple(np.polyfit(X, y, 1)[::-1])"),
        (MATRIX_SOURCE, "np.round(theta.flatten(), 4)", "np.linalg.lstsq(X, y)[0]"),
        (LIST_SOURCE, "return a, b", "return b, a"),
        (LIST_SOURCE, "return a, b", "return 0, 0"),
        (LIST_SOURCE, "return a, b", "pass"),
        (LIST_SOURCE, "0, 0,", "1, 1,"),
        (LIST_SOURCE, " / m", " / (m - 1)"),
        (LIST_SOURCE, " / m", " / 5"),
        (LIST_SOURCE, "e * x", "e * x * x"),
        (LIST_SOURCE, "return a, b", "return float('nan'), b"),
        (MATRIX_SOURCE, "np.zeros(n)", "np.random.default_rng().normal(size=n)"),
    ],
}


@pytest.mark.parametrize("submission", CORRECT_SUBMISSIONS, ids=lambda value: str(value[1:]))
def test_check_accepts_correct_submission(submission, capsys):
    report = gdviz.check(compile_submission(*submission))
    assert (report.ok, report.fault, capsys.readouterr().out) == (True, None, "")


def test_check_accepts_reference_implementations():
    assert gdviz.check(gdviz.gradient_descent).ok
    assert gdviz.check(gdviz.linear_regression_gradient_descent).ok


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "submission"),
    [
        (fault, submission)
        for fault, submissions in FAULTY_SUBMISSIONS.items()
        for submission in submissions
    ],
    ids=lambda value: value if isinstance(value, str) else str(value[1:]),
)
def test_check_identifies_fault(fault, submission):
    report = gdviz.check(compile_submission(*submission))
    assert (report.ok, report.fault) == (False, fault), report


def test_report_shows_first_incorrect_step_and_its_arithmetic():
    report = gdviz.check(compile_submission(*FAULTY_SUBMISSIONS["stale-predictions"][0]))
    # By hand: θ is (0.2, 0.66) after one step, so the errors sum to 10.9 − 20.
    assert report.step == 2
    for fragment in "returns θ = (0.4, 1.32)", "= −9.1 / 5 = −1.82", "0.2 − 0.05 × (−1.82) = 0.291":
        assert fragment in report.message
    assert np.array(report.path[:3]) == pytest.approx(np.array([[0, 0], [0.2, 0.66], [0.4, 1.32]]))
    assert str(report).startswith("Not yet: stale-predictions")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("submission", "expected_text"),
    [
        (FAULTY_SUBMISSIONS["factor-of-two"][0], "a convention and not a mistake"),
        (FAULTY_SUBMISSIONS["wrong-sign"][1], "Also: Each step is twice as long"),
        (FAULTY_SUBMISSIONS["raises"][0], "NameError at line 8 of mine.py"),
        ((MATRIX_SOURCE, "alpha", "rate", "iterations", "n_steps", "errors =", "e ="), "NameError"),
        (
            (LIST_SOURCE, ERRORS_LINE, "errors = a + b * X - y", "return a, b", "return b, a"),
            "other order",
        ),
        (
            (LIST_SOURCE, ERRORS_LINE, "errors = a + b * X - y", "sum(errors)", "errors.average()"),
            "average",
        ),
        ((MATRIX_SOURCE, "np.zeros(n)", "np.zeros(n, 1)"), "TypeError at line 4"),
        (
            (LIST_SOURCE, "        ga =", "        epoch % (epochs // 10)\n        ga ="),
            "epochs // 10",
        ),
        ((MATRIX_SOURCE, "y, alpha", "y, theta, alpha"), "must take four arguments"),
        ((LIST_SOURCE, "0, 0,", "1, 1,"), "starts from θ = (1, 1)"),
        ((MATRIX_SOURCE, UPDATE_LINE, f"{UPDATE_LINE}; theta = theta.round(4)"), "after the loop"),
        (FAULTY_SUBMISSIONS["unknown"][0], "does not descend"),
        (FAULTY_SUBMISSIONS["unknown"][2], "other order"),
        (FAULTY_SUBMISSIONS["unknown"][-1], "different answers"),
    ],
)
def test_report_message_explains_fault(submission, expected_text):
    assert expected_text in gdviz.check(compile_submission(*submission)).message


@pytest.mark.slow
@settings(max_examples=10)
@given(st.floats(0.05, 8).filter(lambda k: min(abs(k - known) for known in (0.5, 1, 2)) > 0.01))
def test_check_reports_other_rate_factors_as_unknown_fault(factor):
    assert (
        gdviz.check(compile_submission(MATRIX_SOURCE, "alpha * ", f"{factor} * alpha * ")).fault
        == "unknown"
    )


def test_check_escapes_html_and_rejects_non_callable():
    report = gdviz.check(
        compile_submission(LIST_SOURCE, "return a, b", "raise ValueError('<script>')")
    )
    assert "&lt;script&gt;" in report._repr_html_()
    with pytest.raises(ValueError, match="without calling it"):
        gdviz.check((1, 2))
