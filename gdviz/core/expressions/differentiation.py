"""Symbolic differentiation by the chain rule, with simplification for display."""

import math
from functools import cache, lru_cache

from gdviz.core.expressions.parser import parse_expression
from gdviz.core.expressions.tree import OPERATIONS, OPERATORS, Node, evaluate_constant

ZERO, ONE = Node(leaf=0.0), Node(leaf=1.0)


@lru_cache(maxsize=4096)
def differentiate_tree(tree: Node, name: str) -> Node:
    """Return the simplified derivative of `tree` with respect to the variable `name`."""
    if not tree.operation:
        return ONE if tree.leaf == name else ZERO
    total = ZERO
    for operand, partial in zip(tree.operands, _parse_partials(tree.operation), strict=True):
        if (inner := differentiate_tree(operand, name)) != ZERO:
            outer = _substitute_operands(partial, dict(zip("uv", tree.operands, strict=False)))
            total = _build_simplified("+", total, _build_simplified("*", inner, outer))
    return total


@cache
def _parse_partials(operation: str) -> list[Node]:
    """Return the trees of the partial derivatives of `operation` by its operands u and v."""
    return [parse_expression(text) for text in OPERATIONS[operation].partials]


def _substitute_operands(tree: Node, operands: dict[str, Node]) -> Node:
    """Return `tree`, simplified, with each name in `operands` replaced by its tree."""
    if tree.operation:
        return _build_simplified(
            tree.operation, *(_substitute_operands(operand, operands) for operand in tree.operands)
        )
    return _substitute_operands(operands[str(tree.leaf)], {}) if tree.leaf in operands else tree


def _build_simplified(operation: str, *operands: Node) -> Node:
    """Return the node for `operation` on `operands`, with constants folded."""
    node = Node(operation, operands)
    is_constant = operation in OPERATORS and all(
        isinstance(operand.leaf, float) for operand in operands
    )
    if is_constant and math.isfinite(value := evaluate_constant(node)):
        return Node(leaf=value + 0.0)  # adding 0 turns −0 into 0
    match operation, operands:
        case "negative", [u]:
            return _build_product(Node(leaf=-1.0), u)
        case "*", [u, v]:
            return _build_product(u, v)
        case "+" | "-", [u, v]:
            return _build_sum(u, v if operation == "+" else _build_simplified("negative", v))
        case "/", [u, v] if u == ZERO or v == ONE:
            return u
        case "/", [u, v] if _split_coefficient(u)[0] < 0:
            return Node("negative", (Node("/", (_build_simplified("negative", u), v)),))
        case "^", [u, v] if v in (ZERO, ONE):
            return ONE if v == ZERO else u
        case "log", [Node(leaf="e")]:
            return ONE
    return node


def _build_sum(u: Node, v: Node) -> Node:
    """Return u + v without a zero term, as a subtraction if v has a negative coefficient."""
    if ZERO in (u, v):
        return v if u == ZERO else u
    return (
        Node("-", (u, _build_simplified("negative", v)))
        if _split_coefficient(v)[0] < 0
        else Node("+", (u, v))
    )


def _build_product(u: Node, v: Node) -> Node:
    """Return u·v with the numeric coefficients multiplied into one leading factor."""
    (a, rest_u), (b, rest_v) = _split_coefficient(u), _split_coefficient(v)
    if _is_reciprocal(rest_u):
        rest_u, rest_v = rest_v, rest_u
    if ONE in (rest_u, rest_v):
        rest = rest_v if rest_u == ONE else rest_u
    elif _is_reciprocal(rest_v):
        rest = Node("/", (rest_u, rest_v.operands[1]))
    else:
        rest = Node("*", (rest_u, rest_v))
    if (coefficient := a * b + 0.0) == 0 or rest == ONE:
        return Node(leaf=coefficient)
    if _is_reciprocal(rest):
        return Node("/", (Node(leaf=coefficient), rest.operands[1]))
    if abs(coefficient) == 1:
        return rest if coefficient == 1 else Node("negative", (rest,))
    return Node("*", (Node(leaf=coefficient), rest))


def _is_reciprocal(node: Node) -> bool:
    return node.operation == "/" and node.operands[0] == ONE


def _split_coefficient(node: Node) -> tuple[float, Node]:
    """Return (coefficient, rest), whose product is `node`."""
    if isinstance(node.leaf, float):
        return node.leaf, ONE
    if node.operation == "negative":
        coefficient, rest = _split_coefficient(node.operands[0])
        return -coefficient, rest
    if node.operation == "*" and isinstance(coefficient_leaf := node.operands[0].leaf, float):
        return coefficient_leaf, node.operands[1]
    if node.operation == "/" and isinstance(coefficient_leaf := node.operands[0].leaf, float):
        return coefficient_leaf, Node("/", (ONE, node.operands[1]))
    return 1.0, node
