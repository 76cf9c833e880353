"""Interactions and transforms as a matrix, coded the same way for any later rows.

Each factor's code is run here, and formulaic only codes and multiplies the values. Its own
evaluation confuses columns whose names differ only in punctuation, and forgets the constants
of a transform that one factor calls twice.
"""

import ast
import copy
import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.errors import DataMismatchWarning
from formulaic.parser.types import Factor

from cutpoints.data.formula.code import PARSING, called, name_of, syntax, values_named, with_names
from cutpoints.data.formula.row_wise import across_rows
from cutpoints.data.formula.terms import Term, Terms, is_column, is_lookup, variables
from cutpoints.data.formula.transforms import FUNCTIONS, LEARNING, MAX_FACTOR_LEVELS, categorical
from cutpoints.data.predictors import is_factor
from cutpoints.errors import CutpointsError, DataError, ModelError, listing

MAX_COLUMNS = 2_000
MOST_DENSE_LEVELS = 12
_CALLED = {**FUNCTIONS, "C of a column": categorical}

Population = Callable[[list[str]], pd.DataFrame]
"""Gives the named columns with a row for each person, where a frame's own rows are not that."""

Constants = dict[str, dict]
"""What each call of a transform has learnt, by the call's code."""


@dataclass(frozen=True)
class TermMatrix:
    """Some terms with their levels and their transforms' constants fixed."""

    terms: Terms
    _spec: ModelSpec
    _constants: Constants

    @classmethod
    def learn(
        cls, terms: Terms, frame: pd.DataFrame, population: Population | None
    ) -> tuple["TermMatrix", Any]:
        """Learn from complete rows; return their matrix too."""
        coded = [factor for factor in _factors(terms) if not is_lookup(factor)]
        for factor in coded:
            if piece := across_rows(factor.expr, frame.columns):
                raise _row_dependence(factor.expr, f", or may, through {piece}")
        constants: Constants = {}
        learning = tuple(Term([factor]) for factor in coded if _compiled(factor.expr)[1])
        if population is not None and learning:
            # Means and spline knots are those of the people, not of this table's rows.
            _evaluate(learning, population(list(variables(learning, frame.columns))), constants)
        values = _evaluate(terms, frame, constants)
        with _formula_errors(terms):
            wide = _check_width(terms, values)
            # The intercept is built and left unused, or the first factor would keep every level.
            listed = [Term([Factor("1", eval_method="literal")])]
            listed += [Term(_looked_up(f) for f in term.factors) for term in terms]
            output = "sparse" if wide else "numpy"
            spec = ModelSpec(formula=SimpleFormula(listed), output=output, na_action="ignore")
            matrix = spec.get_model_matrix(frame[[]], context=values)
        for factor in coded:
            _check_one_row(factor, frame, constants)
        return cls(terms, matrix.model_spec, constants), matrix.__wrapped__

    def of(self, frame: pd.DataFrame) -> Any:
        """Return the matrix of complete rows, as a NumPy or a sparse array."""
        values = _evaluate(self.terms, frame, self._constants)
        with _formula_errors(self.terms):
            return self._spec.get_model_matrix(frame[[]], context=values).__wrapped__

    def places(self, term: Term) -> list[int]:
        """Return where a term's columns are."""
        return self._spec.term_indices[term]

    def names(self, term: Term) -> list[str]:
        """Return the names of a term's columns."""
        return [self._spec.column_names[place] for place in self.places(term)]


def refuse_huge_factor(name: str, levels: int) -> None:
    """Refuse a factor with more levels than the limit."""
    if levels > MAX_FACTOR_LEVELS:
        raise DataError(
            f"Column '{name}' has {levels:,} different values, and a factor may have "
            f"{MAX_FACTOR_LEVELS:,}. If it identifies respondents, leave it out; if it marks "
            f"groups, use (1 | {name}) or cluster=."
        )


def refuse_too_many(columns: int, terms: Terms) -> None:
    """Refuse a matrix with more columns than the limit."""
    if columns > MAX_COLUMNS:
        raise ModelError(
            f"The terms {listing(terms)} make {columns:,} columns, and the limit is "
            f"{MAX_COLUMNS:,}. Drop an interaction of large factors, or merge their levels."
        )


def _factors(terms: Terms) -> list[Factor]:
    factors = dict.fromkeys(factor for term in terms for factor in term.factors)
    return [factor for factor in factors if factor.eval_method is not Factor.EvalMethod.LITERAL]


def _looked_up(factor: Factor) -> Factor:
    is_code = factor.eval_method is Factor.EvalMethod.PYTHON
    return Factor(factor.expr, eval_method="lookup") if is_code else factor


def _evaluate(terms: Terms, frame: pd.DataFrame, constants: Constants) -> dict[str, Any]:
    """Return each factor's values. Transforms that have no constants yet learn them."""
    values = {}
    for factor in _factors(terms):
        if is_lookup(factor):
            values[factor.expr] = categorical(x) if is_factor(x := frame[factor.expr]) else x
            continue
        names = {node.id for node in values_named(syntax(factor.expr))}
        known = {name: frame[name_of(name)] for name in names if is_column(name, frame.columns)}
        scope = {**FUNCTIONS, **known, "__functions": _CALLED, "__constants": constants}
        with _formula_errors((Term([factor]),)):
            values[factor.expr] = eval(_compiled(factor.expr)[0], scope)
    return values


@lru_cache(maxsize=1024)
def _compiled(code: str) -> tuple[CodeType, bool]:
    """Compile a factor, handing each transform its constants; also say whether it has any."""
    tree = copy.deepcopy(syntax(code))
    calls = {n: ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Call)}
    learns = False
    with PARSING:
        for call, text in calls.items():
            if (name := called(call)) in LEARNING:
                state = ast.parse(f"__constants.setdefault({text!r}, {{}})", mode="eval").body
                call.keywords.append(ast.keyword("_state", state))
                learns = True
            if name == "C" and call.args and isinstance(call.args[0], ast.Name):
                name = "C of a column"
            if name in _CALLED:  # A column may have the function's name.
                call.func = ast.parse(f"__functions[{name!r}]", mode="eval").body
        return compile(ast.unparse(tree), "<formula>", "eval"), learns


def _check_width(terms: Terms, values: dict[str, Any]) -> bool:
    """Refuse too many columns before they are built. Say whether most entries will be zero."""
    widths, wide = {}, False
    for code, value in values.items():
        marked = getattr(getattr(value, "__formulaic_metadata__", None), "kind", None)
        value = getattr(value, "__wrapped__", value)
        if isinstance(value, dict):
            widths[code] = len(value)
        elif np.ndim(value) != 1:
            widths[code] = math.prod(np.shape(value)[1:])
        elif marked is Factor.Kind.CATEGORICAL or pd.Series(value).dtype.kind not in "biuf":
            refuse_huge_factor(code, levels := pd.Series(value).nunique())
            widths[code] = max(1, levels - 1)
            wide |= levels > MOST_DENSE_LEVELS or code.startswith("C(")
    total = sum(math.prod(widths.get(f.expr, 1) for f in term.factors) for term in terms)
    refuse_too_many(total, terms)
    return wide


def _check_one_row(factor: Factor, frame: pd.DataFrame, constants: Constants) -> None:
    """Refuse a constant as long as the data, as in `x * np.arange(500)`."""
    value = _evaluate((Term([factor]),), frame.iloc[:1], constants)[factor.expr]
    value = getattr(value, "__wrapped__", value)
    columns = value.values() if isinstance(value, dict) else [value]
    if any(np.ndim(column) and len(column) != 1 for column in columns):
        raise _row_dependence(factor.expr, "")


def _row_dependence(code: str, how: str) -> ModelError:
    return ModelError(
        f"The term '{code}' depends on the other rows{how}. Predictions and effects would be "
        "wrong. Write the number itself; or use center(), scale(), poly() or ns(), which "
        "remember the data; or add the values to the data as a column."
    )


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
        cause = with_names(str(error))
        raise ModelError(f"The terms {listing(terms)} cannot be computed: {cause}") from error
