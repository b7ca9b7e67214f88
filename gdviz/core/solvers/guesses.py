"""Initial guesses for a model's parameters, drawn from the scales of the data."""

import numpy as np

from gdviz.core.data.dataset import Dataset
from gdviz.core.expressions.centering import CenteredModel
from gdviz.core.expressions.differentiation import differentiate_tree
from gdviz.core.expressions.formula import Formula
from gdviz.core.expressions.tree import CompiledExpression, Node, find_variable_names
from gdviz.core.objectives.formula import FormulaModelObjective
from gdviz.core.types import Array

_GUESS_COUNT = 1_500
PERIODIC_OPERATIONS = ("sin", "cos")


class RateExpression:
    """The derivative by x of an exponent or of an angle: a growth rate or an angular frequency."""

    def __init__(self, formula: Formula, tree: Node, *, is_frequency: bool) -> None:
        self.is_frequency = is_frequency
        self._expression = CompiledExpression([tree], [*formula.param_names, "x"])
        self._indices = [
            formula.param_names.index(name) for name in sorted(find_variable_names(tree) - {"x"})
        ]

    def compute_rates(self, param_stack: Array, x: float) -> Array:
        """Return the rate at `x` for each row of `param_stack`."""
        values: Array = self._expression(*param_stack.T, np.float64(x))[0]
        return values

    def solve_for_params(self, param_stack: Array, targets: Array, x: float) -> Array:
        """Return `param_stack` with one parameter changed so that the rate at `x` is `targets`.

        The rate may be proportional to the parameter, to its reciprocal or to its logarithm. Rows
        for which it is none of these are returned unchanged.
        """
        solution, ratios = param_stack.copy(), targets / self.compute_rates(param_stack, x)
        for index in self._indices:
            values = param_stack[:, index]
            for new_values in values * ratios, values / ratios, values**ratios:
                trial = param_stack.copy()
                trial[:, index] = new_values
                matches = np.isclose(self.compute_rates(trial, x), targets, rtol=1e-6, atol=0)
                solution[matches] = trial[matches]
        return solution


def find_rate_expressions(formula: Formula) -> list[RateExpression]:
    """Return each distinct rate in `formula` that depends on a parameter."""
    is_frequency: dict[Node, bool] = {}
    for node in formula.tree.iter_nodes():
        if node.operation in ("exp", "tanh", *PERIODIC_OPERATIONS):
            if "x" not in find_variable_names(slope := differentiate_tree(node.operands[0], "x")):
                is_frequency[slope] = node.operation in PERIODIC_OPERATIONS
        elif node.operation == "^" and find_variable_names(node.operands[1]):
            logarithm = Node("*", (node.operands[1], Node("log", node.operands[:1])))
            is_frequency[differentiate_tree(logarithm, "x")] = False
    return [
        RateExpression(formula, tree, is_frequency=flag)
        for tree, flag in is_frequency.items()
        if find_variable_names(tree) - {"x"}
    ]


def draw_generic_guesses(param_count: int, data: Dataset) -> Array:
    """Return random parameter vectors, of shape (n_guesses, `param_count`). The first is all 1s.

    Each value has the scale of 1, of y, of a width, of a rate, of a position in x or of a
    frequency.
    """
    rng, shape = np.random.RandomState(0), (_GUESS_COUNT, param_count)
    (x_min, x_max), (y_min, y_max) = data.bounds
    width, y_magnitude = get_x_width(data), max(-y_min, y_max) or 1.0
    factors = _draw_factors(rng, shape)
    distributions = [
        factors,
        factors * y_magnitude,
        factors * width / 3,
        factors / width,
        rng.uniform(x_min, x_max, shape),
        rng.uniform(0, np.pi * min(len(data) / 2, 60), shape) / width,
    ]
    guesses: Array = np.choose(rng.randint(len(distributions), size=shape), distributions)
    guesses[0] = 1
    return guesses


def draw_guesses(model: CenteredModel, data: Dataset, center: float) -> Array:
    """Return generic guesses, with the rates in every second one set to suit the range of x."""
    guesses = draw_generic_guesses(len(model.formula.param_names), data)
    rng, targeted = np.random.RandomState(1), guesses[1::2]
    count, width = len(targeted), get_x_width(data)
    indices = model.centered_indices
    targeted[:, indices] = _draw_factors(rng, (count, len(indices)))
    # A parameter that is added to an exponent needs the logarithm of y's magnitude.
    targeted[::2, indices] += np.log(np.abs(data.y).max() or 1)
    for rate in find_rate_expressions(model.formula):
        changes = 3 * _draw_factors(rng, (count,)) * rng.choice([-1, 1], count)
        if rate.is_frequency:
            changes = np.pi * len(data) * rng.rand(count) ** 2
        targeted[:] = rate.solve_for_params(targeted, changes / width, center)
    return guesses


def solve_linear_parameters(objective: FormulaModelObjective, guesses: Array) -> Array:
    """Return `guesses` with the least-squares value of linear parameters, as a in a·sin(b·x)."""
    if not (linear_indices := objective.formula.linear_indices):
        return guesses
    guesses = guesses.copy()
    guesses[:, linear_indices] = 0
    z, jacobian = objective.compute_outputs_and_jacobian(guesses, objective.x)
    scales = np.abs(columns := jacobian[:, linear_indices]).max(axis=2, keepdims=True)
    columns = np.nan_to_num(columns / scales, posinf=0, neginf=0)
    gram_matrix = columns @ columns.swapaxes(1, 2) + 1e-12 * np.eye(len(linear_indices))
    solution = np.linalg.solve(gram_matrix, columns @ (objective.y - z)[..., None])
    guesses[:, linear_indices] = np.where(scales > 0, solution / scales, 0)[..., 0]
    return guesses


def get_x_width(data: Dataset) -> float:
    """Return the range of the first feature; if it is constant, its magnitude or 1."""
    x_min, x_max = data.bounds[0]
    return (x_max - x_min) or abs(x_max) or 1.0


def _draw_factors(rng: np.random.RandomState, shape: tuple[int, ...]) -> Array:
    """Draw log-uniform magnitudes from 0.1 to 10, and negate 30% of them."""
    return 10 ** rng.uniform(-1, 1, shape) * np.where(rng.rand(*shape) < 0.3, -1, 1)
