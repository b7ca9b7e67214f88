"""Other names for options and values, `print(fit)` and `help(gdviz.fit)`."""

import inspect
import json
import re
from pathlib import Path

import pytest

import gdviz
from gdviz.cli import main
from gdviz.cli.arguments import parse_arguments

X, Y = [1, 2, 3, 4, 5], [2, 4, 5, 4, 5]
EXAMPLES = Path(__file__).parents[2] / "resources" / "examples"
FIVE_POINTS = str(EXAMPLES / "five-points.csv")


@pytest.mark.parametrize("flag", ["--lr", "--learning-rate", "--learn", "--ra"])
def test_flag_sets_the_rate(capsys, flag):
    assert main(["fit", FIVE_POINTS, flag, "0.01", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["theta"] == pytest.approx([1.852127875, 0.696355])


@pytest.mark.parametrize("keyword", ["lr", "learning_rate"])
def test_keyword_sets_the_rate(keyword):
    assert gdviz.fit(X, Y, **{keyword: 0.01}).theta == pytest.approx([1.852127875, 0.696355])
    assert gdviz.minimize("x^2", **{keyword: 0.25}).rate == 0.25


def test_two_names_of_one_option_are_an_error(capsys):
    assert main(["fit", FIVE_POINTS, "--lr", "0.1", "--rate", "0.1"]) == 2
    assert "rate and lr are the same option" in capsys.readouterr().err
    with pytest.raises(ValueError, match="lr and learning_rate are the same option"):
        gdviz.fit(X, Y, lr=0.1, learning_rate=0.1)


def test_negative_value_of_an_alias_gets_the_range(capsys):
    assert main(["fit", FIVE_POINTS, "--lr", "-1e-3"]) == 2
    assert "rate must be at least 0" in capsys.readouterr().err


@pytest.mark.parametrize(("flag", "key"), [("--la", "lasso"), ("--ri", "ridge")])
def test_abbreviation_keeps_its_option(flag, key):
    assert getattr(parse_arguments(["fit", FIVE_POINTS, flag, "2"]), key) == 2


@pytest.mark.parametrize(("alias", "expected_loss"), [("mse", 86 / 10), ("mae", 20 / 5)])
def test_loss_alias_gives_the_documented_loss(alias, expected_loss):
    assert gdviz.fit(X, Y, loss=alias, rate=0, epochs=0).loss == pytest.approx(expected_loss)


def test_loss_alias_selects_the_same_columns(capsys):
    outputs = []
    for loss in "mse", "squared":
        assert main(["fit", str(EXAMPLES / "exams.csv"), "--loss", loss, "--json"]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("name", ["sgd", "SGD"])
def test_sgd_error_explains_the_batch_size(capsys, name):
    assert main(["fit", FIVE_POINTS, "--optimizer", name]) == 2
    assert "--batch-size 1" in capsys.readouterr().err
    with pytest.raises(ValueError, match="batch_size=1"):
        gdviz.fit(X, Y, optimizer=name)


def test_printed_fit_is_a_short_summary():
    fit = gdviz.fit(X, Y, rate=0.01)
    assert str(fit).splitlines() == [
        "ŷ = 1.852 + 0.6964·x",
        "learning rate 0.01, stability limit 0.169048, raw features",
        "unfinished after 1,000 epochs, loss 0.251013, R² 0.581644",
        fit.message,
    ]


def test_help_has_an_entry_for_each_option():
    entries = re.findall(
        r"^(\w+)[\w, ]* : .*\n(?: {8}.*\n)* {4}\S", gdviz.fit.__doc__, re.MULTILINE
    )
    assert {"x", "y", *entries} == set(inspect.signature(gdviz.fit).parameters)


def test_help_gives_aliases_and_valid_values():
    assert 'rate, learning_rate, lr : float, at least 0, or "auto"' in gdviz.fit.__doc__
    assert "half the mean squared error" in " ".join(gdviz.fit.__doc__.split())


@pytest.mark.parametrize("name", ["lr", "learning-rate"])
def test_sweep_axis_accepts_an_alias(name):
    assert parse_arguments(["sweep", FIVE_POINTS, "--over", name]).over == ["rate"]


def test_printed_fit_names_its_optimizer_and_schedule():
    fit = gdviz.fit(X, Y, rate=0.1, epochs=5, optimizer="adam", schedule="cosine")
    assert str(fit).splitlines()[1] == "Adam, learning rate 0.1, schedule cosine, raw features"
