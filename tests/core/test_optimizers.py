"""Optimizer update rules, mini-batches and learning rate schedules."""

from dataclasses import dataclass

import numpy as np
import pytest

import gdviz
from gdviz.cli import main
from gdviz.core.hyperparameters import define_hyperparameter
from gdviz.core.optim.optimizers import OPTIMIZERS, Optimizer
from gdviz.core.optim.step import compute_next_step, replay_recent_steps
from tests.support import (
    FIVE_POINTS,
    FIVE_POINTS_CSV,
    add_intercept_column,
    get_supported_batch_size,
    make_regression,
    run_to_completion,
    solve_least_squares_exactly,
)

X = [[1, 2], [2, -1], [3, 0.5], [4, 3], [5, -2], [6, 1]]
Y = [3.5, 2, 5.5, 9, 4.5, 10]
# θ by step count, from torch.optim 2.13 in float64, at rate 0.02 and with momentum 0.9.
PYTORCH_PARAMS = {
    "gd": {
        1: [0.115, 0.47500000000000003, 0.11916666666666664],
        2: [0.19305972222222223, 0.7940930555555555, 0.2143034722222222],
        50: [0.34506810405197996, 1.3745050531321792, 1.0765029000375785],
    },
    "momentum": {
        1: [0.115, 0.47500000000000003, 0.11916666666666664],
        2: [0.2965597222222222, 1.2215930555555554, 0.3215534722222222],
        50: [0.153602432730779, 1.4329457946985398, 1.070737403202631],
    },
    "nesterov": {
        1: [0.21850000000000003, 0.9025, 0.22641666666666663],
        2: [0.39679559722222224, 1.6269259305555557, 0.4626105347222222],
        50: [0.15445507843870052, 1.4136937084707275, 1.1192808503617866],
    },
    "adagrad": {
        1: [0.019999999999652174, 0.019999999999915793, 0.019999999999664335],
        2: [0.034015438299794205, 0.03401999995567182, 0.0340128177946802],
        50: [0.24345307196398874, 0.24390932129309323, 0.2432030524384148],
    },
    "rmsprop": {
        1: [0.19999999652173908, 0.19999999915789465, 0.19999999664335658],
        2: [0.3274906050176225, 0.32806580520468415, 0.32715799372103727],
        50: [1.0553534126075523, 1.1895307674067195, 1.0774608395335064],
    },
    "adam": {
        1: [0.01999999996521739, 0.019999999991578945, 0.019999999966433566],
        2: [0.039989905098794284, 0.039990294560780584, 0.039989680531078486],
        50: [0.84699811231176, 0.85513934204496, 0.8428855057862683],
    },
}


@pytest.mark.parametrize("name", PYTORCH_PARAMS)
def test_steps_match_pytorch(name):
    param_history = gdviz.fit(X, Y, rate=0.02, epochs=50, optimizer=name).thetas
    for step_count, expected in PYTORCH_PARAMS[name].items():
        np.testing.assert_allclose(param_history[step_count], expected, rtol=0, atol=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("batch_size", [None, 1, 7])
def test_automatic_rate_reaches_near_minimum_loss(name, seed, batch_size):
    x, y = make_regression(30, seed=seed)
    batch_size = get_supported_batch_size(name, batch_size)
    epochs = 100 if batch_size else 1000
    weight_decay = 0 if name == "adamw" else None  # decay moves the fixed point
    options = {"batch_size": batch_size, "epochs": epochs, "weight_decay": weight_decay}
    result = gdviz.fit(x * 100**seed, y * 1000**seed, optimizer=name, **options)
    assert result.loss < 1.15 * result.lowest_loss
    assert batch_size or result.outcome == "converged"


@pytest.mark.parametrize(
    ("name", "factor"), [("gd", 2), ("momentum", 3.8), ("nesterov", 3.8 / 2.8)]
)
def test_stability_limit_separates_convergence_from_divergence(name, factor):
    design = add_intercept_column(FIVE_POINTS[0])
    limit = factor / np.linalg.eigvalsh(design.T @ design / 5)[-1]
    below, above = (
        gdviz.fit(*FIVE_POINTS, rate=multiplier * limit, optimizer=name, epochs=5000)
        for multiplier in (0.98, 1.02)
    )
    assert below.rate_limit == pytest.approx(limit)
    assert (below.outcome, above.outcome) == ("converged", "diverged")
    assert above.loss > 100 * above.losses[0]


@pytest.mark.parametrize(
    "options", [{"optimizer": "adam"}, {"batch_size": 2}, {"schedule": "cosine"}]
)
def test_stability_limit_is_none_outside_linear_analysis(options):
    assert gdviz.fit(*FIVE_POINTS, epochs=5, **options).rate_limit is None


def test_transient_loss_increase_with_momentum_is_not_divergence():
    result = gdviz.fit(
        *FIVE_POINTS, rate=0.3363, optimizer="momentum", momentum=0.99, epochs=20_000
    )
    assert result.losses.max() > 1000 * result.losses[0]
    assert result.outcome == "converged"


@pytest.mark.parametrize(
    ("schedule", "factor"),
    [
        ("constant", lambda t: 1),
        ("step", lambda t: 0.5 ** (t // 2)),
        ("inverse", lambda t: 1 / (1 + 2.5 * t)),
        ("cosine", lambda t: np.cos(np.pi * t / 40) ** 2),
    ],
)
def test_mini_batches_and_schedules_match_reference_loop(schedule, factor):
    x, y = make_regression(11)
    design, params, velocity = add_intercept_column(x), np.zeros(2), 0
    for epoch in range(20):
        order = np.random.RandomState([5, epoch + 1]).permutation(11)
        for batch in order[:4], order[4:8], order[8:]:
            velocity = 0.5 * velocity + design[batch].T @ (design[batch] @ params - y[batch]) / len(
                batch
            )
            params = params - 0.01 * factor(epoch) * velocity
    options = {"optimizer": "momentum", "momentum": 0.5, "batch_size": 4, "seed": 5}
    result = gdviz.fit(x, y, rate=0.01, epochs=20, schedule=schedule, **options)
    np.testing.assert_allclose(result.theta, params, rtol=1e-12)
    assert result.loss == pytest.approx(np.mean((design @ params - y) ** 2) / 2)


def test_shuffle_order_is_reproducible():
    trainer = run_to_completion(*FIVE_POINTS, batch_size=2, epochs=0).trainer
    assert [order.tolist() for order in trainer.batches.iter_permutations(range(1, 3))] == [
        [0, 1, 3, 2, 4],
        [4, 3, 1, 2, 0],
    ]


def test_oversized_batch_equals_full_batch():
    assert gdviz.fit(*FIVE_POINTS, rate=0.01, batch_size=99).theta == pytest.approx(
        (1.8521278750, 0.6963550005)
    )


def test_first_step_matches_hand_calculation():
    step = compute_next_step(run_to_completion(*FIVE_POINTS, rate=0.01), 0)
    np.testing.assert_allclose([step.gradient, step.params_after], [(-4, -13.2), (0.04, 0.132)])


def test_replayed_batches_match_recorded_epoch():
    run = run_to_completion(
        *make_regression(10), rate=0.05, batch_size=4, optimizer="adam", epochs=70
    )
    steps = [compute_next_step(run, 60, batch) for batch in range(3)]
    assert sorted(np.concatenate([step.row_indices for step in steps])) == list(range(10))
    np.testing.assert_array_equal(steps[-1].params_after, run.param_history[61])
    np.testing.assert_array_equal(replay_recent_steps(run, 60, 2)[1][-1], steps[2].params_before)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"optimizer": "lion"}, r"optimizer must be one of \(gd, .*got 'lion'"),
        ({"momentum": 0.5}, "momentum requires optimizer momentum or nesterov, got gd"),
        ({"optimizer": "adam", "beta1": 1}, "below 1"),
        ({"batch_size": 0}, "batch_size must be an integer from 1 to 50,000,000, got 0"),
        ({"epochs": 10**8}, "epochs must be an integer from 0 to 10,000,000"),
        ({"start": [1]}, "start must have 2 values"),
        ({"start": [1e200, 0]}, "start must have a loss below"),
    ],
)
def test_invalid_options_are_rejected(options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        gdviz.fit(*FIVE_POINTS, **options)


def test_registered_optimizer_is_available_in_cli_and_sweep(monkeypatch, tmp_path, capsys):
    @dataclass(frozen=True)
    class Sign(Optimizer):
        name, title, update_equations = "sign", "Sign", ("θ ← θ − α c sign(g)",)
        fraction: float = define_hyperparameter(0.5, doc="the fraction of the rate", symbol="c")

        def compute_update(self, gradient, state, t):
            return self.fraction * np.sign(gradient), state

    monkeypatch.setitem(OPTIMIZERS, "sign", Sign)
    (path := tmp_path / "five.csv").write_text(FIVE_POINTS_CSV)
    main(
        [
            "fit",
            str(path),
            *[
                "--optimizer",
                "sign",
                "--fraction",
                "0.25",
                "--rate",
                "1",
                "--epochs",
                "1",
                "--json",
            ],
        ]
    )
    assert '"theta": [0.25, 0.25]' in capsys.readouterr().out
    assert gdviz.sweep(*FIVE_POINTS, optimizer="sign").best_rate > 0


@pytest.mark.parametrize("name", ["adagrad", "rmsprop", "adam"])
def test_adaptive_optimizers_handle_tiny_targets_and_short_mini_batch_runs(name):
    assert (
        gdviz.fit(FIVE_POINTS[0], np.multiply(FIVE_POINTS[1], 1e-12), optimizer=name).r_squared
        > 0.599
    )
    x, y = make_regression(20_000)
    result = gdviz.fit(x, y + 50, optimizer=name, batch_size=32, epochs=5)
    assert result.loss < 1.15 * result.lowest_loss


@pytest.mark.parametrize("degree", [1, 4, 10])
def test_newton_solves_least_squares_in_one_step(degree):
    x, y = make_regression()
    result = gdviz.fit(x, y, degree=degree, optimizer="newton")
    assert (result.outcome, result.epochs, result.rate) == ("converged", 1, 1)
    assert result.theta == pytest.approx(solve_least_squares_exactly(x, y, degree), rel=1e-6)


def test_damped_newton_step_scales_with_rate():
    result = gdviz.fit(*FIVE_POINTS, optimizer="newton", rate=0.25, epochs=2)
    assert result.thetas == pytest.approx(np.outer([0, 0.25, 0.4375], [2.2, 0.6]))
