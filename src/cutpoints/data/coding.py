"""Terms to raw numeric columns, coded the same way for any later rows."""

import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.errors import DataMismatchWarning
from formulaic.parser.types import Factor, Term

from cutpoints.data.formula import PARSING, Terms, is_lookup, variables
from cutpoints.errors import CutpointsError, DataError, ModelError, listing
from cutpoints.likelihood.links import Array

MAX_FACTOR_LEVELS = 1_000
MAX_COLUMNS = 2_000
_MOST_DENSE_LEVELS = 12
_INTERCEPT = Term([Factor("1", eval_method="literal")])


class SparseColumn(NamedTuple):
    """A column that is zero outside `rows`."""

    rows: Array
    values: Array


RawColumn = Array | SparseColumn

Population = Callable[[list[str]], pd.DataFrame]
"""Gives the named columns with a row for each person, where a frame's own rows are not that."""


@dataclass(frozen=True)
class Coding:
    """The columns of each term, under formulaic's names and with factors treatment coded.

    A column that stands alone in the formula is read directly, which spares a copy of
    the data. Interactions and transforms go through formulaic.
    """

    terms: Terms
    names: tuple[str, ...]
    term_of: tuple[str, ...]
    _direct: frozenset[Term]
    _spec: ModelSpec | None
    _spec_variables: tuple[str, ...]

    @classmethod
    def empty(cls) -> "Coding":
        """Return the coding of no terms."""
        return cls((), (), (), frozenset(), None, ())

    @classmethod
    def learn(
        cls, terms: Terms, frame: pd.DataFrame, population: Population | None = None
    ) -> tuple["Coding", list[RawColumn]]:
        """Fix levels and transforms on complete rows; return those rows' columns too."""
        used = {term: list(variables((term,), frame.columns)) for term in terms}
        factors = _factor_levels(frame, used)
        mentions = [name for names in used.values() for name in names]
        direct = frozenset(
            term
            for term in terms
            if len(term.factors) == 1
            and is_lookup(term.factors[0])
            and mentions.count(term.factors[0].expr) == 1
        )
        others = [term for term in terms if term not in direct]
        needed = tuple(dict.fromkeys(name for term in others for name in used[term]))
        spec, matrix = None, None
        if others:
            wide = any(len(factors.get(name, ())) > _MOST_DENSE_LEVELS for name in needed)
            wide |= any("C(" in str(term) for term in others)
            spec, matrix = _learn_spec(others, frame[list(needed)], population, wide)
        names = {
            term: _direct_names(term.factors[0].expr, factors)
            if spec is None or term in direct
            else [spec.column_names[place] for place in spec.term_indices[term]]
            for term in terms
        }
        flat = [(name, str(term)) for term in terms for name in names[term]]
        _refuse_too_many(len(flat), terms)
        coding = cls(
            terms, tuple(n for n, _ in flat), tuple(t for _, t in flat), direct, spec, needed
        )
        columns = coding._columns(frame, matrix)
        coding._check_row_by_row(frame, columns)
        return coding, columns

    def columns(self, frame: pd.DataFrame) -> list[RawColumn]:
        """Return the columns for complete rows, whose factors have the learnt categories."""
        return self._columns(frame, None)

    def _columns(self, frame: pd.DataFrame, matrix: object) -> list[RawColumn]:
        coded: list[RawColumn] = []
        if self._spec is not None:
            if matrix is None:
                with _formula_errors(self.terms):
                    matrix = self._spec.get_model_matrix(
                        frame[list(self._spec_variables)], context={}
                    )
            coded = _split(matrix)
        columns: list[RawColumn] = []
        for term in self.terms:
            if self._spec is None or term in self._direct:
                columns += _direct_columns(frame[term.factors[0].expr])
            else:
                columns += [coded[place] for place in self._spec.term_indices[term]]
        return columns

    def _check_row_by_row(self, frame: pd.DataFrame, columns: list[RawColumn]) -> None:
        """Refuse code like `x - x.mean()`, which would mean something else for new rows."""
        if all(is_lookup(factor) for term in self.terms for factor in term.factors):
            return
        rows = np.unique(np.linspace(len(frame) - 1, 0, 3).astype(int)[:2])
        again = self.columns(frame.iloc[rows].reset_index(drop=True))
        for term, whole, alone in zip(self.term_of, columns, again, strict=True):
            first, second = spread_out(whole, len(frame))[rows], spread_out(alone, len(rows))
            if not np.allclose(first, second, rtol=1e-9, atol=1e-12, equal_nan=True):
                raise ModelError(
                    f"The term '{term}' depends on the other rows, so predictions and effects "
                    "would be wrong. Use center(), scale(), poly() or bs(), which remember the "
                    "data, or add the values to the data as a column."
                )


def spread_out(column: RawColumn, length: int) -> Array:
    """Return a column in full."""
    if isinstance(column, SparseColumn):
        full = np.zeros(length)
        full[column.rows] = column.values
        return full
    return column


def refuse_huge_factor(name: str, levels: int) -> None:
    """Refuse a factor with more levels than the limit."""
    if levels > MAX_FACTOR_LEVELS:
        raise DataError(
            f"Column '{name}' has {levels:,} different values, and a factor may have "
            f"{MAX_FACTOR_LEVELS:,}. If it identifies respondents, leave it out; if it marks "
            f"groups, use (1 | {name}) or cluster=."
        )


def _factor_levels(frame: pd.DataFrame, used: dict[Term, list[str]]) -> dict[str, pd.Index]:
    """Return each factor's levels, refusing any that would make the matrix absurdly wide."""
    factors = {
        str(name): dtype.categories
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
        if isinstance(dtype, pd.CategoricalDtype)
    }
    for names in used.values():
        for name in names:
            refuse_huge_factor(name, len(factors.get(name, ())))
    widths = [
        math.prod(max(1, len(factors.get(name, ())) - 1) for name in names)
        for names in used.values()
    ]
    _refuse_too_many(sum(widths), tuple(used))
    return factors


def _refuse_too_many(columns: int, terms: Terms) -> None:
    if columns > MAX_COLUMNS:
        raise ModelError(
            f"The terms {listing(terms)} make {columns:,} columns, and the limit is "
            f"{MAX_COLUMNS:,}. Drop an interaction of large factors, or merge their levels."
        )


def _learn_spec(
    terms: list[Term], frame: pd.DataFrame, population: Population | None, wide: bool
) -> tuple[ModelSpec, object]:
    # The intercept is built and left unused, or the first factor would keep every level.
    spec = ModelSpec(
        formula=SimpleFormula([_INTERCEPT, *terms]),
        output="sparse" if wide else "numpy",
        na_action="ignore",
    )
    with _formula_errors(tuple(terms)):
        matrix = spec.get_model_matrix(frame, context={})
    learning = [name for name, state in matrix.model_spec.transform_state.items() if state]
    if population is None or not learning:
        return matrix.model_spec, matrix
    # Means and spline knots are those of the people, not of this table's rows.
    calls = tuple(Term([Factor(call, eval_method="python")]) for call in learning)
    people = population(list(variables(calls, frame.columns)))  # Its threads need the lock.
    with _formula_errors(tuple(terms)):
        learnt = ModelSpec(formula=SimpleFormula(calls), output="numpy", na_action="ignore")
        state = learnt.get_model_matrix(people, context={}).model_spec.transform_state
        spec = spec.update(transform_state=state)
        return spec.get_model_matrix(frame, context={}).model_spec, None


@contextmanager
def _formula_errors(terms: Terms) -> Iterator[None]:
    """A formula is the user's Python, so any exception in it is a fault of the formula."""
    try:
        with PARSING, warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except (CutpointsError, MemoryError):
        raise
    except DataMismatchWarning as error:
        found = re.search(r"\{.*\}", str(error))
        raise DataError(
            f"The terms {listing(terms)} meet a level that the model has not seen: "
            f"{found[0] if found else error}. Use a level from the data."
        ) from None
    except Exception as error:
        raise ModelError(f"The terms {listing(terms)} cannot be computed: {error}") from error


def _split(matrix: object) -> list[RawColumn]:
    values = matrix.__wrapped__  # type: ignore[attr-defined]
    if isinstance(values, np.ndarray):
        return list(np.asarray(values, dtype=float).T)
    values = values.tocsc().astype(float)
    return [
        SparseColumn(values.indices[start:stop], values.data[start:stop])
        for start, stop in pairwise(values.indptr)
    ]


def _direct_names(name: str, factors: dict[str, pd.Index]) -> list[str]:
    return [f"{name}[T.{level}]" for level in factors[name][1:]] if name in factors else [name]


def _direct_columns(series: pd.Series) -> list[RawColumn]:
    if not isinstance(series.dtype, pd.CategoricalDtype):
        return [series.to_numpy()]
    codes, levels = series.array.codes, len(series.dtype.categories)
    if levels <= _MOST_DENSE_LEVELS:
        return [codes == level for level in range(1, levels)]
    order = np.argsort(codes, kind="stable")
    ends = np.cumsum(np.bincount(codes, minlength=levels))
    return [
        SparseColumn(order[start:stop], np.ones(stop - start)) for start, stop in pairwise(ends)
    ]
