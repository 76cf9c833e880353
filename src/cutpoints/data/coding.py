"""Terms to raw numeric columns, coded the same way for any later rows."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutpoints.data.formula import Term, Terms, is_lookup, variables
from cutpoints.data.formula.matrix import (
    MOST_DENSE_LEVELS,
    Population,
    TermMatrix,
    refuse_huge_factor,
    refuse_too_many,
)
from cutpoints.data.formula.transforms import MAX_FACTOR_LEVELS
from cutpoints.data.predictors import shown_order
from cutpoints.likelihood.links import Array

__all__ = [
    "MAX_FACTOR_LEVELS",
    "Coding",
    "Population",
    "RawColumn",
    "SparseColumn",
    "refuse_huge_factor",
    "spread_out",
]


class SparseColumn(NamedTuple):
    """A column that is zero outside `rows`."""

    rows: Array
    values: Array


RawColumn = Array | SparseColumn


@dataclass(frozen=True)
class Coding:
    """The columns of each term, under formulaic's names and with factors treatment coded.

    A column that stands alone in the formula is read directly, which spares a copy of
    the data. Interactions and transforms go through formulaic.
    """

    terms: Terms
    names: tuple[str, ...]
    term_of: tuple[str, ...]
    _matrix: TermMatrix | None

    @classmethod
    def empty(cls) -> "Coding":
        """Return the coding of no terms."""
        return cls((), (), (), None)

    @classmethod
    def learn(
        cls, terms: Terms, frame: pd.DataFrame, population: Population | None = None
    ) -> tuple["Coding", list[RawColumn]]:
        """Fix levels and transforms on complete rows; return those rows' columns too."""
        mentions = Counter(name for term in terms for name in variables((term,), frame.columns))
        factors = {
            str(name): dtype
            for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
            if name in mentions and isinstance(dtype, pd.CategoricalDtype)
        }
        for name, dtype in factors.items():
            refuse_huge_factor(name, len(dtype.categories))
        names = {
            term: _direct_names(term.factors[0].expr, factors)
            for term in terms
            if len(term.factors) == 1
            and is_lookup(term.factors[0])
            and mentions[term.factors[0].expr] == 1
        }
        matrix, values = None, None
        if others := tuple(term for term in terms if term not in names):
            matrix, values = TermMatrix.learn(others, frame, population)
            names |= {term: matrix.names(term) for term in others}
        flat = [(name, str(term)) for term in terms for name in names[term]]
        refuse_too_many(len(flat), terms)
        coding = cls(terms, tuple(n for n, _ in flat), tuple(t for _, t in flat), matrix)
        return coding, coding._columns(frame, values)

    def columns(self, frame: pd.DataFrame) -> list[RawColumn]:
        """Return the columns for complete rows, whose factors have the learnt categories."""
        return self._columns(frame, self._matrix and self._matrix.of(frame))

    def _columns(self, frame: pd.DataFrame, values: Any) -> list[RawColumn]:
        coded: dict[Term, list[RawColumn]] = {}
        if matrix := self._matrix:
            split = _split(values)
            coded = {term: [split[k] for k in matrix.places(term)] for term in matrix.terms}
        columns: list[RawColumn] = []
        for term in self.terms:
            columns += (
                coded[term] if term in coded else _direct_columns(frame[term.factors[0].expr])
            )
        return columns


def spread_out(column: RawColumn, length: int) -> Array:
    """Return a column in full."""
    if isinstance(column, SparseColumn):
        full = np.zeros(length)
        full[column.rows] = column.values
        return full
    return column


def _split(values: Any) -> list[RawColumn]:
    if isinstance(values, np.ndarray):
        return list(np.asarray(values, dtype=float).T)
    values = values.tocsc().astype(float)
    return [
        SparseColumn(values.indices[start:stop], values.data[start:stop])
        for start, stop in pairwise(values.indptr)
    ]


def _direct_names(name: str, factors: dict[str, pd.CategoricalDtype]) -> list[str]:
    if name not in factors:
        return [name]
    levels = list(factors[name].categories)
    return [f"{name}[T.{levels[code]}]" for code in shown_order(factors[name]) if code]


def _direct_columns(series: pd.Series) -> list[RawColumn]:
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return [series.to_numpy()]
    codes, shown = series.array.codes, shown_order(series.dtype)
    if len(shown) <= MOST_DENSE_LEVELS:
        return [codes == code for code in shown if code]
    ends = np.cumsum(np.bincount(codes, minlength=len(shown)))
    members = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    return [SparseColumn(members[code], np.ones(len(members[code]))) for code in shown if code]
