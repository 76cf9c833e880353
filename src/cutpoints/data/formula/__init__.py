"""Formulas: their terms, the code inside them, and their matrices. Only this imports formulaic."""

from cutpoints.data.formula.condition import Condition
from cutpoints.data.formula.parsing import (
    GroupTerm,
    ModelFormula,
    parse_model,
    parse_terms,
    parse_thresholds,
    with_answer,
)
from cutpoints.data.formula.terms import Term, Terms, column_term, contains, is_lookup, variables

__all__ = [
    "Condition",
    "GroupTerm",
    "ModelFormula",
    "Term",
    "Terms",
    "column_term",
    "contains",
    "is_lookup",
    "parse_model",
    "parse_terms",
    "parse_thresholds",
    "variables",
    "with_answer",
]
