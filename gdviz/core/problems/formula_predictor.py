"""Typed formulas as predictors: a function with no data, and a model fitted to points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import override

import numpy as np

from gdviz.core import formatting
from gdviz.core.data.dataset import Dataset
from gdviz.core.expressions import printing
from gdviz.core.expressions.formula import Formula
from gdviz.core.models.transform import ParamTransform
from gdviz.core.objectives.formula import FormulaModelObjective, FormulaObjective
from gdviz.core.problems.predictor import OutputFunction, Predictor
from gdviz.core.solvers.param_transform import FormulaTransform
from gdviz.core.types import Array

_EQUATION_ROWS = 200  # at which the printed equation must reproduce the curve


@dataclass(frozen=True, eq=False)
class FormulaPredictor(Predictor):
    """A function of its parameters alone. Its canonical parameters are the formula's own."""

    formula: Formula
    objective: FormulaObjective
    transform: ParamTransform

    @property
    @override
    def key(self) -> object:  # type: ignore[override]
        return self.formula

    @property
    @override
    def param_names(self) -> list[str]:
        return self.formula.param_names

    @override
    def encode_inputs(self, xs: Sequence[Array]) -> Array:
        return np.stack(xs, axis=-1)

    @override
    def compute_outputs(self, X: Array, params: Array) -> Array:
        """Return the function's value at each row of `X`, which holds its variables."""
        return self.objective.compute_value(X)

    @override
    def bind_inputs(self, xs: Sequence[Array]) -> OutputFunction:
        X = self.encode_inputs(xs)
        return lambda params: self.compute_outputs(X, self.transform.from_canonical(params))

    @override
    def format_equation(self, canonical_params: Array, max_terms: int | None = None) -> str:
        """Return the function's definition, such as "f(x, y) = x² + y²". Ignore the params."""
        return f"f({', '.join(self.param_names)}) = {self.formula.text}"


@dataclass(frozen=True, eq=False)
class FormulaModelPredictor(FormulaPredictor):
    """A formula in x, fitted to `data`."""

    objective: FormulaModelObjective
    transform: FormulaTransform
    data: Dataset

    @property
    @override
    def units(self) -> Array:
        return self.transform.scales

    @override
    def compute_outputs(self, X: Array, params: Array) -> Array:
        """Return the curve's value at each x in the only column of `X`."""
        return self.objective.compute_outputs(params, X[:, 0])

    @override
    def format_equation(self, canonical_params: Array, max_terms: int | None = None) -> str:
        """Return "ŷ = …" with each parameter's value, in enough digits to reproduce the curve."""
        predict = self.bind_inputs(self.data.subsample(_EQUATION_ROWS).xs)
        (y_min, y_max), digits = self.data.bounds[-1], 4
        with np.errstate(all="ignore"):
            curve = predict(canonical_params)
            tolerance = 3e-4 * max(y_max - y_min, np.abs(curve).max() / 1e6)
            while digits < 17:
                rounded = np.array(
                    [formatting.round_significant(v, digits) for v in canonical_params]
                )
                if not np.abs(predict(rounded) - curve).max() > tolerance:
                    break
                digits += 1
        values = (formatting.format_number(value, digits, pad=True) for value in canonical_params)
        text = printing.format_expression(
            self.formula.tree, dict(zip(self.param_names, values, strict=True))
        )
        is_date = self.data.x_columns[0].kind == "date"
        return f"ŷ = {text}" + (",  x in days since 1 Jan 1970" if is_date else "")

    @override
    def fill_caches(self) -> None:
        self.data.subsample(_EQUATION_ROWS)
