"""Structural queries and substitutions on formula trees."""

from collections.abc import Iterator, Mapping

from gdviz.core.expressions.differentiation import ZERO
from gdviz.core.expressions.tree import Node, find_variable_names


def substitute_nodes(tree: Node, replacements: Mapping[Node, Node]) -> Node:
    """Return `tree` with every occurrence of each key replaced by its value."""
    if tree in replacements:
        return replacements[tree]
    return tree._replace(
        operands=tuple(substitute_nodes(operand, replacements) for operand in tree.operands)
    )


def count_occurrences(tree: Node, name: str) -> int:
    """Return the number of leaves of `tree` that are the variable `name`."""
    return sum(node.leaf == name for node in tree.iter_nodes())


def iter_terms(tree: Node, sign: int = 1) -> Iterator[tuple[Node, int]]:
    """Yield each term of a sum with its sign, 1 or −1."""
    signs = {"+": (1, 1), "-": (1, -1), "negative": (-1,)}
    if tree.operation not in signs:
        yield tree, sign
        return
    for operand, operand_sign in zip(tree.operands, signs[tree.operation], strict=True):
        yield from iter_terms(operand, sign * operand_sign)


def iter_factors(tree: Node, exponent: int = 1) -> Iterator[tuple[Node, int]]:
    """Yield each factor of a product with its exponent, 1 or −1. Negations are ignored."""
    exponents = {"*": (1, 1), "/": (1, -1), "negative": (1,)}
    if tree.operation not in exponents:
        yield tree, exponent
        return
    for operand, operand_exponent in zip(tree.operands, exponents[tree.operation], strict=True):
        yield from iter_factors(operand, exponent * operand_exponent)


def remove_constant_terms(tree: Node) -> Node:
    """Return a tree that differs from `tree` by a constant: 2·(x² + 5) − 1 gives 2·(x² + 0) − 0."""
    if not find_variable_names(tree):
        return ZERO
    match tree.operation, tree.operands:
        case "+" | "-" | "negative", operands:
            return tree._replace(operands=tuple(map(remove_constant_terms, operands)))
        case "*" | "/", [left, right] if not find_variable_names(right):
            return tree._replace(operands=(remove_constant_terms(left), right))
        case "*", [left, right] if not find_variable_names(left):
            return tree._replace(operands=(left, remove_constant_terms(right)))
    return tree
