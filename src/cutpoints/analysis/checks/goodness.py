"""The Lipsitz and ordinal Hosmer-Lemeshow tests, which group respondents by predicted answer."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

from cutpoints.analysis.effects.averages import Average
from cutpoints.analysis.findings import SIZE, Findings, Row, attempt, table_of, untested
from cutpoints.analysis.grouping import cross_tabulate
from cutpoints.analysis.hypotheses.ratio import why_no_ratio
from cutpoints.analysis.hypotheses.terms import addition_test
from cutpoints.analysis.predict.predictions import by_rows
from cutpoints.data.formula import column_term
from cutpoints.errors import ModelError, check_whole, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.links import Array
from cutpoints.model.checks import MAX_STRUCTURED_LEVELS

MAX_GROUPS = 100
_GROUP = "group by predicted answer"
_TIED = 1e-10
_RARELY_SEEN = 0.05  # A smaller expected count adds variance only beyond the tail that is tested.


@dataclass(frozen=True, repr=False, eq=False)
class GoodnessOfFit(Findings):
    """Both tests of fit.

    Attributes
    ----------
    observed, expected
        The Hosmer-Lemeshow counts, a row for each group; None if that test does not apply.
    """

    observed: pd.DataFrame | None = field(kw_only=True)
    expected: pd.DataFrame | None = field(kw_only=True)


def goodness_of_fit(maximum: MLEstimate, groups: int = 10) -> GoodnessOfFit:
    """Test whether groups with different predictions answer as predicted."""
    check_whole("groups", groups, 2, MAX_GROUPS)
    data = maximum.problem.data
    rows = np.flatnonzero(data.answers[maximum.problem.spec.answer] >= 0)
    predictive = Predictive.of(maximum)
    predictive = predictive if len(rows) == len(data) else predictive.take(rows)
    weights = data.weighting[rows].each
    group, patterns = _grouped(_scores(maximum, predictive), weights, groups)
    count = int(group.max()) + 1
    if count < 2:
        raise ModelError(
            "Tests of fit compare groups with different predictions, and this model predicts "
            "the same for everyone. Add a predictor."
        )
    tests = {"Lipsitz": attempt(_lipsitz, maximum, rows, group)}
    observed = expected = None
    if reason := _why_no_pearson(maximum):
        tests["Hosmer-Lemeshow"] = Row(note=reason)
    else:
        observed, expected = _counts(maximum, predictive, group, weights)
        tests["Hosmer-Lemeshow"] = _pearson(maximum, observed, expected, patterns == count)
    table = table_of(tests, "test")
    about = f"Respondents are put in {count} groups by their predicted answer."
    if why_no_ratio(maximum) and not maximum.variance.from_model:
        about += f" The Lipsitz test is a Wald test with {maximum.variance.name} errors."
    return GoodnessOfFit(
        "Goodness of fit",
        about,
        table,
        _verdict(table),
        observed=observed,
        expected=expected,
    )


def _scores(maximum: MLEstimate, predictive: Predictive) -> Array:
    """Return anything that orders the rows as their mean predicted answer does."""
    designs, theta = maximum.problem.designs, maximum.theta
    if not (designs.thresholds.width or designs.scale.width or predictive.unknown):
        return predictive.equation.mean(theta)
    levels = predictive.equation.levels
    scores = by_rows(predictive, lambda part: -part.cumulative(theta).sum(axis=0), levels)
    if crossed := int(np.isnan(scores).sum()):
        raise ModelError(
            f"The linear thresholds cross for {crossed:,} rows, which have no prediction to test. "
            "Use form='exponential', which cannot cross."
        )
    return scores


def _grouped(scores: Array, weights: Array, groups: int) -> tuple[Array, int]:
    """Return groups of equal weight that split no tie, and the number of distinct scores."""
    order = np.argsort(scores)
    tie = np.append(0, np.cumsum(np.diff(scores[order]) > _TIED))
    sizes = np.bincount(tie, weights[order])
    of_tie = np.arange(len(sizes))
    if len(sizes) > groups:
        middles = np.cumsum(sizes) - sizes / 2
        of_tie = np.unique(np.floor(middles * groups / sizes.sum()), return_inverse=True)[1]
    group = np.empty(len(scores), np.intp)
    group[order] = of_tie[tie]
    return group, len(sizes)


def _lipsitz(maximum: MLEstimate, rows: Array, group: Array) -> Row:
    problem = maximum.problem
    codes = np.zeros(len(problem.data), np.intp)
    codes[rows] = group
    factor = pd.Categorical.from_codes(codes, range(1, int(group.max()) + 2))
    term = column_term(_GROUP)
    data = problem.data.with_columns(**{_GROUP: factor})
    larger = problem.vary(data=data, mean=(*problem.spec.mean, term))
    return addition_test(maximum, larger, "mean", [str(term)])


def _why_no_pearson(maximum: MLEstimate) -> str | None:
    spec = maximum.problem.spec
    if spec.design:
        return "Its reference assumes a simple random sample, and a survey design is not one."
    if spec.multilevel:
        return "Its reference assumes independent answers, and those in a group are not."
    if spec.vignettes:
        return "Its reference assumes that these answers alone set the cut points, not vignettes."
    if spec.highest:
        return "It counts single answers, and these are ranges."
    if maximum.layout.cut_layout().count >= MAX_STRUCTURED_LEVELS:
        return f"It counts each answer, and is limited to {MAX_STRUCTURED_LEVELS} levels."
    return None


def _counts(
    maximum: MLEstimate, predictive: Predictive, group: Array, weights: Array
) -> tuple[pd.DataFrame, pd.DataFrame]:
    problem, cut_layout = maximum.problem, maximum.layout.cut_layout()
    sizes, levels = np.bincount(group, weights), len(cut_layout.levels)
    answers = problem.data.answers[problem.spec.answer]
    observed = cross_tabulate(group, answers, weights, (len(sizes), levels))[:, cut_layout.kept]
    expected = [
        size * Average.of(predictive, weights * (group == place))(maximum.theta)
        for place, size in enumerate(sizes)
    ]
    axes = pd.RangeIndex(1, len(sizes) + 1, name="group"), pd.Index(cut_layout.kept_levels)
    return pd.DataFrame(observed.astype(np.int64), *axes), pd.DataFrame(expected, *axes)


def _pearson(
    maximum: MLEstimate, observed: pd.DataFrame, expected: pd.DataFrame, exact: bool
) -> Row:
    """With `exact`, each group is one pattern of the predictors, as in Pearson's own test."""
    layout, seen, due = maximum.layout, observed.to_numpy(), expected.to_numpy()
    cut_layout, possible = layout.cut_layout(), due > 1e-9
    statistic = float(((seen - due)[possible] ** 2 / due[possible]).sum())
    # Fagerland and Hosmer's (g - 2)(J - 1) + J - 2 takes off the free cut points and one more.
    used = layout.dimension if exact else cut_layout.free_rows + 1
    df = len(due) * cut_layout.count - used
    if df < 1:
        return Row(note="Nothing is left to test: the model fits each group's answers exactly.")
    p_value, notes = float(special.chdtrc(df, statistic)), []
    if maximum.small_sample and due.min() < 5:
        # Given the answers' totals, small counts add to the variance of 2 df (McCullagh 1985).
        floored = np.maximum(due, _RARELY_SEEN)
        excess = (1 / floored).sum() - (len(due) ** 2 / floored.sum(axis=0)).sum()
        shrink = 2 * df / (2 * df + excess)
        p_value = max(p_value, float(special.chdtrc(shrink * df, shrink * statistic)))
    if (sparse := float((due < 5).mean())) > 0.2:
        notes.append(
            f"{sparse:.0%} of the expected counts are below 5, so p is only a rough guide."
        )
    if not exact and (cut_layout.design.width or layout.designs.scale.width):
        notes.append("With threshold or scale terms, p errs on the large side.")
    return Row(statistic, df, p_value, "pearson", " ".join(notes))


def _verdict(table: pd.DataFrame) -> str:
    p = table["p_value"].dropna()
    if p.empty:
        return "Neither test applies, so there is no verdict."
    if not len(failed := p.index[p < SIZE]):
        return f"No evidence of poor fit.{untested(table)}"
    return (
        f"Evidence of poor fit from {listing(failed)}: some groups do not answer as predicted. "
        "Look for a missing curve or interaction, slopes that are not parallel, or a better link."
        + untested(table)
    )
