"""Brant's test: a binary model at each cut point should find the same slopes."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pandas as pd

from cutpoints.analysis.findings import (
    SIZE,
    Findings,
    Row,
    assumption_verdict,
    table_of,
    untested,
    wald_name,
    wald_row,
)
from cutpoints.analysis.hypotheses.parallel_slopes import check_has_slopes, not_parallel
from cutpoints.analysis.hypotheses.wald import quadratic_test
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.maximum_likelihood import objective
from cutpoints.fitting.variances import units_of
from cutpoints.inference.newton import maximise
from cutpoints.inference.variances.variance import Reference
from cutpoints.likelihood.columns import Columns, Index
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import FixedCuts
from cutpoints.model.problem import Problem
from cutpoints.parallel import one_blas_thread, slices

MAX_SLOPES = 3_000
OVERALL = "(all terms)"
# Separation multiplies a slope's variance by far more than this.
_INFLATED = 1e6
# In a model of factors alone, this is an expected count of 10 in the rarest cell.
_HIGHEST_LEVERAGE = 0.1
_BLOCK = 4_096


@dataclass(frozen=True, repr=False, eq=False)
class Brant(Findings):
    """Brant's test, overall and for each term.

    Attributes
    ----------
    by_column
        The same test for each column of the terms.
    slopes
        The binary models' coefficients: a row for each column, a column for each split.
    """

    by_column: pd.DataFrame = field(kw_only=True)
    slopes: pd.DataFrame = field(kw_only=True)


class _Split(NamedTuple):
    """The model of whether an answer is above one cut; its parameters are the cut and slopes."""

    likelihood: Likelihood
    theta: Array

    @property
    def rows(self) -> Observed:
        return self.likelihood.questions[0]

    @property
    def bound(self) -> Array:
        """Each row's cut less its mean."""
        return self.theta[0] - self.rows.equation.mean(self.theta)

    @np.errstate(all="ignore")
    def hazards(self) -> tuple[Array, Array]:
        """Return f / (1 - F) and f / F: the size of the score for an answer above, and below."""
        link, z = self.rows.equation.link, self.bound
        tails = np.array([link.log_sf(z), link.log_cdf(z)])
        above, below = np.nan_to_num(np.exp(link.log_pdf(z) - tails))
        return above, below

    def expected_information(self) -> Array:
        above, below = self.hazards()
        return _gram(self.rows.equation.location.columns, above * below * self.rows.weight)


class _Fitted(NamedTuple):
    """The splits where their variance is taken, and what each says about the slopes."""

    splits: list[_Split]
    slopes: Array
    inverses: Array  # Of each split's information.
    infinite: Array  # As (split, column).


def brant_test(maximum: MLEstimate) -> Brant:
    """Compare the slopes of the binary models at every cut point."""
    _check(maximum)
    design = maximum.problem.designs.mean
    plain = maximum.variance.from_model
    with one_blas_thread():
        splits, labels = _splits(maximum)
        fitted = own = _maximised(splits, maximum)
        by_score = maximum.small_sample and (own.infinite.any() or _is_sparse(maximum, splits))
        if by_score:
            fitted = _one_step(splits, at_limit=maximum.optimum.signs is not None)
        covariance = (
            _model_covariance(fitted.splits) if plain else _design_covariance(maximum, fitted)
        )
    slopes, infinite = fitted.slopes, fitted.infinite
    steps = np.diff(np.eye(len(splits)), axis=0)
    covariance = np.einsum("aj,jplq,bl->apbq", steps, covariance, steps, optimize=True)

    def test(columns: Array) -> Row:
        if infinite[:, columns].any() or not columns.any():
            return Row(note="Separation at some cut point. test_parallel() may still test it.")
        gaps = (steps @ slopes[:, columns]).ravel()
        among = covariance[:, columns][..., columns].reshape(len(gaps), -1)
        found = quadratic_test(gaps, among, _reference(maximum, columns, len(gaps)))
        if np.isnan(found.statistic) and plain:
            return Row(df=found.df, note="The binary models cross too often. Use test_parallel().")
        row = wald_row(found, maximum)
        return row._replace(method="score") if by_score and row.method else row

    term_of = np.array(design.term_of)
    by_term = {term: test(term_of == term) for term in dict.fromkeys(design.term_of)}
    finite = ~np.isin(term_of, term_of[infinite.any(axis=0)])
    overall = test(finite)
    if not finite.all() and not overall.note:
        overall = overall._replace(note="It leaves out the terms with separation.")
    by_column = {name: test(np.arange(design.width) == k) for k, name in enumerate(design.names)}
    shown = np.where(own.infinite, np.copysign(np.inf, own.slopes), own.slopes / design.spread)
    name, why = wald_name(maximum), ""
    if by_score:
        name = "Score tests" if plain else name.replace("Wald", "score")
        why = " Some answers are too rare, for some respondents, to rely on Brant's Wald form."
    return Brant(
        "Brant test of parallel slopes",
        f"{name} that binary models at the {len(splits)} cut points have the same slopes.{why}",
        table_of({OVERALL: overall, **by_term}),
        _verdict(maximum.problem, overall, table_of(by_term)),
        by_column=table_of(by_column, "column"),
        slopes=pd.DataFrame(shown.T, design.names, labels),
    )


def _reference(maximum: MLEstimate, columns: Array, count: int) -> Reference:
    """The binary models' slopes rest on the same sampling units as the fit's own do."""
    variance, layout = maximum.variance, maximum.layout
    if variance.from_model:
        return Reference()
    places = np.r_[layout.where["coef"]][columns]
    rows = 1.0 * (places[:, None] == np.arange(layout.size))
    if variance.unknown(rows).any():
        return Reference(0)
    df = variance.reference(rows).df + len(rows) - 1
    # A variance from df + 1 units needs the factor 1 + 1 / df, and has that of the whole design.
    reference = Reference.hotelling(count, df)
    return reference._replace(scale=reference.scale * (1 + 1 / variance.df) / (1 + 1 / df))


def _check(maximum: MLEstimate) -> None:
    problem, spec = maximum.problem, maximum.problem.spec
    check_has_slopes(problem, "The Brant test")
    if np.count_nonzero(problem.data.answer_counts(spec.answer)) < 3:
        raise ModelError("The Brant test needs three or more answers that someone gave.")
    if (slopes := problem.layout.cut_layout().count * problem.designs.mean.width) > MAX_SLOPES:
        raise ModelError(
            f"The Brant test would compare {slopes:,} slopes, and the limit is {MAX_SLOPES:,}. "
            "Merge levels of the answer or of a factor."
        )


def _splits(maximum: MLEstimate) -> tuple[list[_Split], list[str]]:
    """Return each binary model at the fit's own cut point and slopes, and its label."""
    problem, cut_layout, width = (
        maximum.problem,
        maximum.layout.cut_layout(),
        maximum.problem.designs.mean.width,
    )
    regular = maximum.optimum.signs is None
    # The fit's own rows may be merged, which is quicker but loses the respondents.
    likelihood = (
        objective(maximum) if regular and maximum.variance.from_model else problem.likelihood
    )
    assert isinstance(likelihood, Likelihood)
    rows, theta = likelihood.questions[0], maximum.theta
    equation = replace(
        rows.equation,
        thresholds=FixedCuts(slice(0, 1)),
        location=Index(rows.equation.location.columns, slice(1, 1 + width)),
    )
    answers, splits = rows.edges()[0], []
    cuts = np.flatnonzero(np.bincount(answers))[:-1]
    for cut in cuts:
        above = (answers > cut).astype(np.int64)
        binary = Likelihood(
            (replace(rows, equation=equation, low=above, high=above + 1),), 1 + width
        )
        start = np.append(theta[cut], theta[maximum.layout.where["coef"]])
        splits.append(_Split(binary, start))
    return splits, [cut_layout.labels[cut] for cut in cuts]


def _maximised(splits: list[_Split], maximum: MLEstimate) -> _Fitted:
    """Fit each binary model, as Brant does."""
    regular = maximum.optimum.signs is None
    fits = [maximise(each.derivatives, at * regular, each.total_weight) for each, at in splits]
    inverses = np.array([_inverse(fit.information.dense()) for fit in fits])
    drifting = np.array([[fit.drifting] for fit in fits])
    failed = np.array([[not fit.converged] for fit in fits])
    return _Fitted(
        [split._replace(theta=fit.theta) for split, fit in zip(splits, fits, strict=True)],
        np.array([fit.theta[1:] for fit in fits]),
        inverses,
        failed | (drifting & _inflated(splits[0].rows, inverses)),
    )


def _one_step(splits: list[_Split], *, at_limit: bool) -> _Fitted:
    """Take one scoring step, I^-1 U, from the fit towards each binary model's maximum.

    With few answers those maxima stray and cross, and a Wald test of them rejects a true model
    a third of the time. The step is linear in the answers, so its variance is known.
    """
    inverses = np.array([_inverse(split.expected_information()) for split in splits])
    steps = np.einsum("kij,kj->ki", inverses, [fit.derivatives(at).gradient for fit, at in splits])
    # An extreme value inflates a variance too, but at a finite fit every step is finite.
    return _Fitted(splits, steps[:, 1:], inverses, at_limit & _inflated(splits[0].rows, inverses))


def _is_sparse(maximum: MLEstimate, splits: list[_Split]) -> bool:
    """Say whether one respondent, by giving their least likely answer, could sway a slope."""
    rows = splits[0].rows
    link, columns = rows.equation.link, rows.equation.location.columns
    below, rarest = np.zeros(len(rows)), np.ones(len(rows))
    for split in splits:
        upto = link.cdf(split.bound)
        below, rarest = upto, np.minimum(rarest, upto - below)
    inverse = _inverse(_gram(columns, np.minimum(rarest, 1 - below) * rows.weight))
    # A count is that many respondents, but a sampling weight is one respondent's influence.
    own = np.broadcast_to(rows.weight if maximum.problem.spec.weights else 1.0, len(rows))
    for block in slices(len(rows), _BLOCK):
        z = np.vstack([-np.ones(len(own[block])), columns.take(block).dense()])
        if (own[block] * (z * (inverse @ z)).sum(axis=0)).max() > _HIGHEST_LEVERAGE:
            return True
    return False


def _gram(columns: Columns, weights: Array) -> Array:
    """Return Z' diag(weights) Z, where Z is the cut's column of -1 beside the predictors."""
    totals = -columns.total(weights)
    return np.block([[weights.sum(), totals], [totals[:, None], columns.gram(weights, columns)]])


def _inverse(information: Array) -> Array:
    """Invert, with a ridge that only a separated direction notices."""
    return np.linalg.inv(information + 1e-15 * information.max() * np.eye(len(information)))


@np.errstate(all="ignore")
def _model_covariance(splits: list[_Split]) -> Array:
    """Return the covariance of all slopes, (split, column, split, column), if the model holds."""
    rows = splits[0].rows
    columns = rows.equation.location.columns
    # Being above cuts j <= l has covariance F_j (1 - F_l); each score divides by F (1 - F).
    as_lower, as_upper = zip(*(split.hazards() for split in splits), strict=True)
    pairs = list(combinations_with_replacement(range(len(splits)), 2))
    meat = {(j, k): _gram(columns, as_lower[j] * as_upper[k] * rows.weight) for j, k in pairs}
    bread = [_inverse(meat[j, j])[1:] for j in range(len(splits))]
    covariance = np.empty((len(splits), len(bread[0])) * 2)
    for j, k in pairs:
        covariance[j, :, k] = bread[j] @ meat[j, k] @ bread[k].T
        covariance[k, :, j] = covariance[j, :, k].T
    return covariance


def _design_covariance(maximum: MLEstimate, fitted: _Fitted) -> Array:
    """Return the same from each respondent's influence on the slopes."""
    respondents, width = len(maximum.problem.data), maximum.problem.designs.mean.width
    influence = np.empty((respondents, len(fitted.splits), width))
    for place, (likelihood, theta) in enumerate(fitted.splits):
        influence[:, place] = likelihood.scores(theta, respondents) @ fitted.inverses[place, :, 1:]
    covariance = units_of(maximum.problem).variance_of_total(influence.reshape(respondents, -1))
    return covariance.reshape(influence.shape[1:] * 2)


def _inflated(rows: Observed, inverses: Array) -> Array:
    """Say which slopes have all but no information, as (split, column)."""
    usual = _inverse(_gram(rows.equation.location.columns, rows.weight * np.ones(len(rows))))
    return np.abs(inverses.diagonal(axis1=1, axis2=2) / usual.diagonal())[:, 1:] > _INFLATED


def _verdict(problem: Problem, overall: Row, by_term: pd.DataFrame) -> str:
    if np.isnan(overall.p_value):
        return assumption_verdict(by_term, "parallel slopes", partial(not_parallel, problem))
    suspects = by_term.index[by_term["p_value"] < SIZE]
    named = listing(suspects)
    if overall.p_value < SIZE:
        verdict = not_parallel(problem, list(suspects))
    else:
        verdict = "No evidence against parallel slopes overall"
        verdict += f", though p is below 0.05 for {named} alone." if named else "."
    return verdict + untested(by_term)
