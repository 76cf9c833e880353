"""A design's columns as a reader knows them: by question and level, not `C(q7)[T.2]`."""

import re
from collections import defaultdict
from typing import NamedTuple

import pandas as pd

from cutpoints.data.design import Design
from cutpoints.data.predictors import shown_order
from cutpoints.model.problem import Problem

_WRAPPED = re.compile(r"C\((?:`([^`]+)`|(\w+))(?:,.*)?\)", re.DOTALL)


class Piece(NamedTuple):
    """One factor of a column: a variable, with its level if that is set against a reference."""

    variable: str
    level: str | None = None
    within: str | None = None  # a level that has a column to itself, as in `x:g[a]`


class Columns:
    """Reads the names that a design gives its columns, including those that it dropped."""

    def __init__(self, problem: Problem, design: Design) -> None:
        self._problem, coding = problem, design.coding
        factors = {str(term): [factor.expr for factor in term.factors] for term in coding.terms}
        self.pieces = {
            name: self._split(name, factors[term])
            for name, term in zip(coding.names, coding.term_of, strict=True)
        }
        coded = defaultdict(list)
        for first, *others in self.pieces.values():
            if first.level is not None and not others:
                coded[first.variable].append(first.level)
        # A computed factor, such as C(age > 40), is not in the schema.
        self.levels = {
            name: self._levels(name) or ["False"] * (found == ["True"]) + found
            for name, found in coded.items()
        }
        self.reference = {
            name: rest.pop()
            for name, found in coded.items()
            if len(rest := set(self.levels[name]) - set(found)) == 1
        }

    def label(self, pieces: tuple[Piece, ...]) -> str:
        """Name a column on one line."""
        return " × ".join(map(self._label, pieces))

    def _label(self, piece: Piece) -> str:
        name = self._problem.labels.column(piece.variable)
        if piece.within is not None:
            return f"{name} = {self._problem.labels.level(piece.variable, piece.within)}"
        if piece.level is None:
            return name + self._problem.labels.direction(piece.variable)
        level = self._problem.labels.level(piece.variable, piece.level)
        return f"{name} {level}" if name.endswith((":", "?")) else f"{name}: {level}"

    def _levels(self, variable: str) -> list[str]:
        dtype = self._problem.schema.types.get(variable)
        if not isinstance(dtype, pd.CategoricalDtype):
            return []
        return [f"{dtype.categories[code]}" for code in shown_order(dtype)]

    def _split(self, name: str, factors: list[str]) -> tuple[Piece, ...]:
        """Levels may hold colons and brackets, so a piece ends only where a factor starts."""
        known = "|".join(map(re.escape, sorted(factors, key=len, reverse=True)))
        found = list(re.finditer(rf"(?s)({known})(?:\[(.*?)\])?(?::(?={known})|\Z)", name))
        if "".join(piece[0] for piece in found) != name:
            return (Piece(name),)
        return tuple(self._piece(*piece.groups()) for piece in found)

    def _piece(self, code: str, part: str | None) -> Piece:
        if part is None:
            return Piece(code)
        wrapped = _WRAPPED.fullmatch(code)
        variable = wrapped[1] or wrapped[2] if wrapped else code
        if part.startswith("T."):
            return Piece(variable, part.removeprefix("T."))
        if part in self._levels(variable):
            return Piece(variable, within=part)
        return Piece(f"{code}[{part}]")  # A spline's column, or another contrast than treatment.
