"""Tests that a term of the mean, the thresholds or the scale has no effect."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cutpoints import choices
from cutpoints.analysis.findings import (
    NO_VERDICT,
    SIZE,
    Findings,
    Row,
    attempt,
    ratio_row,
    table_of,
    untested,
    wald_name,
    wald_row,
)
from cutpoints.analysis.hypotheses.ratio import check_ratio, ratio_test, why_no_ratio
from cutpoints.analysis.hypotheses.wald import wald_test
from cutpoints.data.design import Design
from cutpoints.data.formula import Term, contains
from cutpoints.display import Block
from cutpoints.errors import ModelError, check_choice, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.maximum_likelihood import refit
from cutpoints.model.layout import Parameter
from cutpoints.model.problem import Problem

_KIND = {"mean": "coef", "thresholds": "threshold", "scale": "scale"}


@dataclass(frozen=True, repr=False, eq=False)
class TermTests(Findings):
    """Tests of a model's terms.

    Attributes
    ----------
    joint
        A test of each term that an interaction contains, together with those interactions.
    """

    joint: pd.DataFrame

    def blocks(self) -> Sequence[Block]:
        *blocks, verdict = super().blocks()
        if len(self.joint):
            about = "Each of those together with its interactions: has it any effect at all?"
            blocks += Findings("", about, self.joint, "").blocks()[1:-1]
        return [*blocks, verdict]


def term_tests(maximum: MLEstimate, method: str | None = None) -> TermTests:
    """Test each term, together with any interactions in the same formula that contain it."""
    if method is None:
        can_refit = maximum.problem.in_memory and not why_no_ratio(maximum)
        # A ratio takes a person's answers for independent, but an infinite slope has no other test.
        better = maximum.variance.from_model or not np.isfinite(maximum.point.estimate).all()
        method = "lr" if can_refit and better else "wald"
    check_choice("method", method, choices.TermTest)
    if method == "lr":
        check_ratio(maximum, "A likelihood-ratio test", "Use method='wald'.")
    rows, contained = dict[str, Row](), dict[str, Row]()
    for part, design in maximum.problem.designs._asdict().items():
        terms = fitted_terms(design)
        for term in terms:
            name = str(term) if part == "mean" else f"{_KIND[part]}:{term}"
            family = [str(other) for other in terms if contains(other, term)]
            test = attempt(drop_test, maximum, part, family, method)
            (contained if len(family) > 1 else rows)[name] = test
    if not rows:
        raise ModelError("The model has no predictors, so there is no term to test.")
    about = "Likelihood-ratio tests" if method == "lr" else wald_name(maximum)
    about += " that a term has no effect, given all the others."
    if contained:
        about += f" Left out because an interaction contains them: {listing(contained)}."
    every = table_of(
        rows | {f"{name} with its interactions": row for name, row in contained.items()}
    )
    clear = every.index[every["p_value"] < SIZE]
    verdict = f"Evidence of an effect at the 5% level: {listing(clear, most=20)}."
    if not len(clear):
        verdict = "No term tested shows an effect at the 5% level."
    verdict = verdict + untested(every) if every["p_value"].notna().any() else NO_VERDICT
    return TermTests("Tests of terms", about, table_of(rows), verdict, table_of(contained))


def drop_test(maximum: MLEstimate, part: str, terms: Collection[str], method: str) -> Row:
    """Test that some terms of one formula are all zero."""
    if method == "lr":
        problem = maximum.problem
        smaller = replace(
            problem, designs=problem.designs._replace(**{part: without(problem, part, terms)})
        )
        return _ratio(maximum, refit(maximum, smaller), part, terms)
    labels = [parameter.label for parameter in parameters_of(maximum, part, terms)]
    return wald_row(wald_test(maximum, labels), maximum)


def addition_test(maximum: MLEstimate, larger: Problem, part: str, terms: Collection[str]) -> Row:
    """Test the terms that a larger model adds: by likelihood ratio where that is valid."""
    full = refit(maximum, larger)
    if why_no_ratio(maximum):
        return drop_test(full, part, terms, "wald")
    return _ratio(full, maximum, part, terms)


def parameters_of(maximum: MLEstimate, part: str, terms: Collection[str]) -> list[Parameter]:
    """Return the parameters of some terms of one formula."""
    parameters = maximum.layout.parameters
    return [each for each in parameters if each.kind == _KIND[part] and each.term in terms]


def _ratio(full: MLEstimate, reduced: MLEstimate, part: str, terms: Collection[str]) -> Row:
    positions = np.array([parameter.position for parameter in parameters_of(full, part, terms)])
    restrictions = 1.0 * (positions[:, None] == np.arange(full.layout.size))
    return ratio_row(ratio_test(full, reduced, restrictions))


def without(problem: Problem, part: str, terms: Collection[str]) -> Design:
    """Return a design less some terms' columns. Coding the rest afresh could bring them back."""
    design: Design = getattr(problem.designs, part)
    return design.only(np.array([term not in terms for term in design.term_of], bool))


def fitted_terms(design: Design) -> list[Term]:
    """Return the terms that have a column in the model."""
    present = set(design.term_of)
    return [term for term in design.terms if str(term) in present]
