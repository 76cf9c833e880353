"""Hypotheses as text, read into linear restrictions. The text is parsed and never evaluated."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cutpoints.errors import ModelError, suggestion
from cutpoints.likelihood.links import Array

MAX_LENGTH = 50_000

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WHOLE = r"(?![\w.\[:|])"


class Restriction(NamedTuple):
    """`weights @ parameters + constant` is zero. `name` is that sum as text."""

    name: str
    weights: Array
    constant: float


def restrictions_of(
    text: str, labels: Sequence[str], terms: dict[str, list[int]]
) -> list[Restriction]:
    """Read equations in the `labels`; a name in `terms` stands alone for all of its parameters."""
    if len(text) > MAX_LENGTH:
        raise ModelError(f"The hypothesis is longer than {MAX_LENGTH:,} characters.")
    code, names = _coded(text, [*labels, *terms])
    places = {label: place for place, label in enumerate(labels)}

    def line(name: str) -> Array:
        if name not in places:
            raise ModelError(
                f"'{name}' stands for several parameters, or goes by another label. Test it alone, "
                f"or write the equation in labels like '{labels[terms[name][0]]}'."
            )
        return np.eye(1, len(labels) + 1, places[name])[0]

    def sums(node: ast.expr) -> Iterator[Array]:
        match node:
            case ast.Name(id) if names[id] in terms:
                yield from (line(labels[place]) for place in terms[names[id]])
            case ast.Compare(ast.Name(id), _, [ast.Constant(0)]) if names[id] not in places:
                yield from sums(node.left)
            case ast.Compare(left, _, others):
                sides = [
                    _linear(side, lambda id: line(names[id]), size) for side in (left, *others)
                ]
                yield from (one - other for one, other in pairwise(sides))
            case _:
                yield _linear(node, lambda id: line(names[id]), size)

    size = len(labels) + 1
    try:
        tree = ast.parse(code, mode="eval").body
        parts = tree.elts if isinstance(tree, ast.Tuple) and tree.elts else [tree]
        found = [each for part in parts for each in sums(part)]
    except (SyntaxError, RecursionError, MemoryError):
        raise ModelError(
            f"The hypothesis '{text[:200]}' is not a list of linear equations, like "
            "'a = b, 2 * c + d = 1'."
        ) from None
    return [Restriction(_written(each, labels), each[:-1], each[-1]) for each in found]


def _coded(text: str, known: list[str]) -> tuple[str, dict[str, str]]:
    """Put identifiers in place of the labels, which may hold any character."""
    longest_first = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    token = re.compile(
        rf"\s+|(?P<tick>`?)(?P<label>{longest_first})(?P=tick){_WHOLE}"
        rf"|(?P<number>{_NUMBER}){_WHOLE}|(?P<equals>==?)|(?P<sign>[-+*/(),])|(?P<other>\S+)"
    )
    pieces, names = list[str](), dict[str, str]()
    for found in token.finditer(text):
        if other := found["other"]:
            if other[0] in "<>!":
                raise ModelError("A hypothesis is an equation: write = where it has <, > or !=.")
            other = other.rstrip(",")
            raise ModelError(f"The model has no parameter '{other}'. {suggestion(other, known)}")
        if found["label"]:
            names[f"b{len(pieces)}"] = found["label"]
            pieces.append(f"b{len(pieces)}")
        elif found["number"]:
            pieces.append(repr(min(float(found["number"]), 1e300)))
        elif found["equals"] or found["sign"]:
            pieces.append(found["sign"] or "==")
    return " ".join(pieces), names


def _linear(node: ast.expr, line: Callable[[str], Array], size: int) -> Array:
    """Return the weight of each parameter in a sum, and last its constant."""
    match node:
        case ast.Name(id):
            return line(id)
        case ast.Constant(float(number)):
            return np.append(np.zeros(size - 1), number)
        case ast.UnaryOp(sign, operand):
            return _linear(operand, line, size) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left, operator, right):
            one, other = _linear(left, line, size), _linear(right, line, size)
            match operator:
                case ast.Add():
                    return one + other
                case ast.Sub():
                    return one - other
                case ast.Mult() if not one[:-1].any():
                    return one[-1] * other
                case ast.Mult() if not other[:-1].any():
                    return one * other[-1]
                case ast.Div() if not other[:-1].any() and other[-1]:
                    return one / other[-1]
    raise SyntaxError


def _written(line: Array, labels: Sequence[str]) -> str:
    parts = []
    for place in sorted(
        np.flatnonzero(line).tolist(), key=lambda k: (k == len(labels), line[k] < 0)
    ):
        size = f"{abs(line[place]):.6g}"
        if place < len(labels):
            size = labels[place] if size == "1" else f"{size} * {labels[place]}"
        parts += ["-" if line[place] < 0 else "+", size]
    return " ".join(parts).removeprefix("+ ") or "0"
