"""Terms, and the columns that they use."""

import ast
import keyword
from functools import lru_cache
from typing import Any

from formulaic.parser.types import Factor, Term

from cutpoints.data.formula.code import called, name_of, syntax, values_named
from cutpoints.data.formula.transforms import FUNCTIONS

__all__ = ["Term", "Terms", "column_term", "contains", "is_column", "is_lookup", "variables"]

Terms = tuple[Term, ...]

_TYPES = ("int", "float", "str", "bool")


def column_term(name: str) -> Term:
    """Return the term that is just one column."""
    return Term([Factor(name, eval_method="lookup")])


def is_lookup(factor: Factor) -> bool:
    """Say whether a factor is just a column's name."""
    return factor.eval_method is Factor.EvalMethod.LOOKUP


def contains(term: Term, other: Term) -> bool:
    """Say whether a term has every factor of another."""
    return set(other.factors) <= set(term.factors)


def variables(terms: Terms, columns: Any) -> dict[str, bool]:
    """Return the columns that the terms use, and whether each is only ever wrapped in C()."""
    found: dict[str, bool] = {}
    for factor in (factor for term in terms for factor in term.factors):
        if is_lookup(factor):
            found[factor.expr] = False
            continue
        for identifier, wrapped in _identifiers(factor.expr):
            if is_column(identifier, columns):
                found[name_of(identifier)] = found.get(name_of(identifier), True) and wrapped
    return found


def is_column(identifier: str, columns: Any) -> bool:
    """Say whether a name in a factor's code must come from the data."""
    return identifier in columns or not (identifier in FUNCTIONS or identifier in _TYPES)


def is_reserved(word: str) -> bool:
    """Say whether a bare word has a meaning of its own in a formula or a condition."""
    return keyword.iskeyword(word) or keyword.iskeyword(word.lower()) or not is_column(word, ())


@lru_cache(maxsize=1024)
def _identifiers(code: str) -> list[tuple[str, bool]]:
    tree = syntax(code)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    wrapped = {call.args[0] for call in calls if called(call) == "C" and call.args}
    return [(node.id, node in wrapped) for node in values_named(tree)]
