"""CHOPIT's equations with their parameters no longer shared, evaluated at the null estimate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from cutpoints.data.predictors import is_factor
from cutpoints.likelihood.columns import Dense, Index, dense
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import VaryingCuts
from cutpoints.model.problem import Problem
from cutpoints.model.rows import ModelData

ALL = "(all)"
_CLOSED_LOG_GAP = np.log(1e-7)


class Freed(NamedTuple):
    """Parameters that a test, "RC" or "VE", sets free: of one vignette and term, or of all."""

    test: str
    vignette: str = ALL
    term: str = ALL

    def covers(self, other: "Freed") -> bool:
        """Say whether another's parameters are among these. The test "joint" has both kinds."""
        return (
            self.test in (other.test, "joint")
            and self.vignette in (other.vignette, ALL)
            and self.term in (other.term, ALL)
        )


@dataclass(frozen=True)
class Question:
    """One question as a model of its own.

    Attributes
    ----------
    likelihood, theta
        Its terms, over a private copy of the null parameters. A vignette's copy is followed
        by its mean and by slopes of zero on the predictors.
    own
        The positions in `theta` on which the terms depend.
    shared
        For each of those, the null parameter that it equals; -1 for a vignette's slopes.
    frees, freed
        The direction among those of each parameter that a test adds, as a column; and what it is.
    """

    likelihood: Likelihood
    theta: Array
    own: Array
    shared: Array
    frees: Array
    freed: list[Freed]

    @cached_property
    def unanswered(self) -> Likelihood:
        """The same rows with one answer for all, so that equal covariates can merge."""
        rows = tuple(replace(part, low=0, high=1) for part in self.likelihood.questions)
        return replace(self.likelihood, questions=rows)

    def gradient(self) -> Array:
        """Return the total score."""
        return self.likelihood.value_and_gradient(self.theta)[1][self.own]

    def information(self) -> Array:
        """Return the expected information."""
        matrix = self.unanswered.collapsed().expected_information(self.theta)
        return matrix[np.ix_(self.own, self.own)]


def unshared_questions(problem: Problem, theta: Array, *, at_limit: bool) -> list[Question]:
    """Return the self-assessment and then each vignette, with parameters of their own."""
    layout, cut_layout = problem.layout, problem.layout.cut_layout()
    design, size = layout.designs.mean, layout.size
    cuts = np.r_[cut_layout.where]
    predictors = design.coding.columns(_filled_with_typical(problem.data))

    def likelihood(rows: Observed, theta: Array) -> Likelihood:
        return Likelihood(
            tuple(_with_closed_gaps(rows, theta)) if at_limit else (rows,), len(theta)
        )

    assessment, *vignettes = problem.likelihood.questions
    own = np.r_[cuts, layout.where["coef"], layout.where["scale"]]
    nothing = np.zeros((len(own), 0))
    questions = [Question(likelihood(assessment, theta), theta, own, own, nothing, [])]
    # Freed cut points keep their spacing. Their common constant stays shared, as the vignette's
    # own mean already does its work.
    basis, free, *_ = cut_layout.constraint()
    term_at = {each.position: each.term or ALL for each in layout.parameters}
    for rows in vignettes:
        equation, name = rows.equation, rows.equation.question
        level = np.r_[equation.location.where]
        scale = cuts[:0] if equation.log_scale is None else np.r_[equation.log_scale.where]
        added = design.only(~np.isin(design.names, layout.vignette_designs[name].names))
        columns = added.columns(
            predictors, len(problem.data), rows.respondents, constant=len(level) == 1
        )
        if len(level) > 1:
            columns = Dense(np.vstack([equation.location.columns.dense(), columns.dense()]))
        mean = slice(size, size + len(level) + added.width)
        sloped = replace(rows, equation=replace(equation, location=Index(columns, mean)))
        copy = np.r_[theta, theta[level], np.zeros(added.width)]
        shared = np.r_[cuts, scale, level, np.full(added.width, -1)]
        unfreed = np.zeros((len(scale) + len(level), 0))
        frees = linalg.block_diag(basis[:, 1:], unfreed, np.eye(added.width))
        freed = [Freed("RC", name, term_at[position]) for position in cuts[free[1:]]]
        freed += [Freed("VE", name, term) for term in added.term_of]
        own = np.r_[cuts, scale, mean]
        questions.append(Question(likelihood(sloped, copy), copy, own, shared, frees, freed))
    return questions


def respondent_scores(questions: list[Question], respondents: int) -> Array:
    """Return each respondent's unweighted score, with the questions' parameters side by side."""
    scores, start = np.empty((respondents, sum(len(q.own) for q in questions))), 0
    for question in questions:
        part = question.likelihood.scores(question.theta, respondents)[:, question.own]
        stop = start + len(question.own)
        scores[:, start:stop] = dense(part)
        start = stop
    return scores


def _filled_with_typical(data: ModelData) -> pd.DataFrame:
    """Give those who lack a predictor of the mean a typical value of it.

    Their vignette answers count in the null model. Any stand-in leaves the tests valid, and
    a mean or mode makes them independent of the order of the rows.
    """
    if data.complete.all():
        return data.frame
    weights = data.weighting.each
    typical = {}
    for name, values in data.frame.items():
        known = values.notna().to_numpy()
        if is_factor(values):
            commonest = np.bincount(values.array.codes[known], weights[known]).argmax()
            typical[name] = values.dtype.categories[commonest]
        else:
            typical[name] = np.average(values[known], weights=weights[known])
    return data.frame.fillna(typical)


def _with_closed_gaps(rows: Observed, theta: Array) -> Iterator[Observed]:
    """Make each gap that a limit has all but closed exactly zero.

    The information of an answer that narrow is a difference of huge terms, and its
    rounding error would pass for rank.
    """
    cuts = rows.equation.thresholds
    if not isinstance(cuts, VaryingCuts):
        yield rows
        return
    is_open = np.ones((len(rows), len(cuts.indices)), bool)
    for k in np.flatnonzero(cuts.curved)[::-1][: cuts.count - 1]:
        is_open[:, k] = cuts.indices[k](theta) > _CLOSED_LOG_GAP
    for places in pd.DataFrame(is_open).groupby(list(range(len(cuts.indices)))).indices.values():
        part = rows.take(places)
        assert isinstance(part.equation.thresholds, VaryingCuts)
        closed = replace(part.equation.thresholds, uses=cuts.uses * is_open[places[0]])
        yield replace(part, equation=replace(part.equation, thresholds=closed))
