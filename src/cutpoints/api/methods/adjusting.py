"""What a model says once reporting style is held fixed."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from cutpoints.analysis.vignettes.adjusted import people, shares
from cutpoints.analysis.vignettes.adjusted.league import League
from cutpoints.analysis.vignettes.adjusted.league import league as _league
from cutpoints.analysis.vignettes.adjusted.scenarios import is_group, scenarios
from cutpoints.analysis.vignettes.adjusted.shares import AdjustedShares, GapSplit
from cutpoints.analysis.vignettes.adjusted.standard import Standard
from cutpoints.analysis.vignettes.health import HealthIndex
from cutpoints.analysis.vignettes.health import health_index as _health_index
from cutpoints.choices import Adjustment, Score
from cutpoints.data.groups import By
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate


def adjusted_shares(
    estimate: Estimate,
    by: By,
    reference: Any = None,
    *,
    at: Standard | None = None,
    method: Adjustment = "auto",
    level: float = 0.95,
    question: str | None = None,
) -> AdjustedShares:
    """Return each group's answers as they would be on common cut points.

    Everyone keeps their latent level. Intervals hold the respondents' predictors fixed.

    Parameters
    ----------
    by
        One or more grouping columns, on which the cut points depend. A numeric one with many
        values is binned.
    reference
        The group whose cut points to use; by default the first. Or a profile such as
        `{"country": "Mexico", "age": 40}`; threshold covariates that it omits stay as they are.
        Or "pooled", for the average respondent's.
    at
        Predictors to standardise by. With names, such as `["age", "sex"]`, every group gets the
        whole sample's joint distribution of them. With values, such as `{"age": [30, 60]}`, it
        gets every combination equally.
    method
        For a reference group: "swap" changes only the grouping columns in each respondent's
        cut points, and "average" averages over the cut points of all the group's members.
        "auto" swaps if the group is a single value of threshold covariates.
    level
        The coverage of the intervals.
    question
        A vignette or another self-assessment. By default the first answer column.

    Returns
    -------
    AdjustedShares

    Examples
    --------
    >>> shares = chopit.adjusted_shares("sex", reference="female")
    """
    cases = scenarios(estimate, by, reference, method, question, at)
    return shares.adjusted_shares(cases, level)


def split_gap(
    estimate: Estimate,
    by: By,
    group: Any = None,
    reference: Any = None,
    *,
    cut_points_of: Any = None,
    at: Standard | None = None,
    method: Adjustment = "auto",
    level: float = 0.95,
    question: str | None = None,
) -> GapSplit:
    """Split the gap between groups' answers into reporting style and a real difference.

    The real difference is the gap that remains when both use the same cut points.

    Parameters
    ----------
    by
        One or more grouping columns.
    group
        The group to compare with the reference. By default each of the others.
    reference
        The group that is subtracted. By default the first that is not `group`, and so too if this
        is a profile or "pooled", which only lends the cut points.
    cut_points_of
        The group or profile whose cut points both use, or "pooled". By default the reference.
    at, method, level, question
        As in `adjusted_shares`.

    Returns
    -------
    GapSplit

    Examples
    --------
    >>> gap = chopit.split_gap("sex", "male", "female")
    """
    lender = reference if cut_points_of is None else cut_points_of
    cases = scenarios(estimate, by, lender, method, question, at, other_than=group)
    grouping = cases.grouping
    is_named = reference is not None and is_group(grouping, reference)
    base = grouping.place(reference) if is_named else grouping.first(other_than=group)
    return shares.split_gaps(cases, group, base, level)


def league(
    estimate: Estimate,
    by: By,
    reference: Any = "pooled",
    *,
    at: Standard | None = None,
    at_least: Any = None,
    at_most: Any = None,
    scores: Sequence[float] | Score | None = None,
    level: float = 0.95,
    question: str | None = None,
) -> League:
    """Rank groups before and after adjusting for reporting style, with intervals on the ranks.

    A group's interval holds every rank that its comparisons with the others leave open, by Holm's
    method. It covers at least as often as `level` says, even if groups are tied.

    Parameters
    ----------
    by, reference, at, level, question
        As in `adjusted_shares`, but by default the cut points are the average respondent's.
    at_least, at_most, scores
        What to rank by, as in `marginal_effects`. By default the mean answer.

    Returns
    -------
    League

    References
    ----------
    Mogstad, Romano, Shaikh and Wilhelm (2024). Inference for ranks with applications to mobility
    across neighbourhoods and academic achievement across countries. Review of Economic Studies 91.

    Examples
    --------
    >>> chopit.league("sex", at="age").adjusted["rank"].tolist()
    [1, 2]
    """
    cases = scenarios(estimate, by, reference, "auto", question, at)
    return _league(cases, level, at_least=at_least, at_most=at_most, scores=scores)


def thresholds(
    estimate: Estimate, newdata: Any = None, *, question: str | None = None
) -> pd.DataFrame:
    """Return each row's own cut points, on the scale of `cutpoints` and `latent_mean`.

    Parameters
    ----------
    newdata
        A table, or one person as a dict, which needs only the threshold covariates. By default the
        respondents.
    question
        As in `predict`.

    Returns
    -------
    pandas.DataFrame
        A column for each cut point.

    Examples
    --------
    >>> chopit.thresholds({"sex": "male"}).shape
    (1, 3)
    """
    return people.cut_points(estimate, newdata, question)


def threshold_intervals(
    estimate: Estimate, newdata: Any = None, *, level: float = 0.95, question: str | None = None
) -> pd.DataFrame:
    """Return each row's own cut points with their intervals.

    Parameters
    ----------
    newdata, question
        As in `thresholds`.
    level
        The coverage of the intervals.

    Returns
    -------
    pandas.DataFrame
        `estimate`, `se`, `low` and `high` for each row and cut point.

    Examples
    --------
    >>> table = chopit.threshold_intervals({"sex": "male"})
    """
    return people.cut_point_intervals(estimate, newdata, question, level)


def latent_level(estimate: Estimate, level: float = 0.95, *, by: By | None = None) -> pd.DataFrame:
    """Return each respondent's expected latent level, given their predictors and their answer.

    The interval is for that expectation; the person's actual level can be anywhere between the cut
    points around their answer. With several self-assessments it is the level that they share. The
    cauchit link has no mean, and gives the median.

    Parameters
    ----------
    level
        The coverage of the intervals.
    by
        Columns whose groups get one row each: the weighted average of their latent means.

    Returns
    -------
    pandas.DataFrame
        `estimate`, `se`, `low` and `high` for each row.

    Examples
    --------
    >>> table = chopit.latent_level()
    >>> chopit.latent_level(by="sex").index.tolist()
    ['female', 'male']
    """
    if by is not None:
        return people.group_levels(estimate, by, level)
    return people.latent_levels(estimate, level)


def health_index(
    maximum: MLEstimate,
    *,
    best: Any,
    by: By | None = None,
    bootstrap: int = 500,
    seed: int | None = None,
    executor: Executor | None = None,
    level: float = 0.95,
) -> HealthIndex:
    """Return the latent health index, disability weights and Jürges' adjusted levels.

    It is meant for a HOPIT fit with health indicators in the formula, and with what shapes
    reporting style, such as age and country, in `thresholds=`.

    Parameters
    ----------
    best
        The answer that means the best health, such as "Excellent" or 1. The scale may run
        either way; the index is always 1 for the healthiest respondent.
    by
        Columns whose groups get their own mean index and shares of each level.
    bootstrap
        The number of resamples behind the intervals, or 0 for none. They draw people, or
        under a survey design its sampling units within strata.
    seed
        Makes the intervals repeatable. Without one, the result prints the seed it chose.
    executor
        Any `concurrent.futures.Executor`. The result for a seed is the same on all.
    level
        The coverage of the intervals.

    Returns
    -------
    HealthIndex

    References
    ----------
    Jürges (2007). True health vs response styles: exploring cross-country differences in self-
    reported health. Health Economics 16, 163-178.

    Examples
    --------
    >>> hopit = cp.Ordinal("answer ~ age", survey, link="probit", thresholds="~ sex").fit()
    >>> index = hopit.health_index(best=4, by="sex", bootstrap=0)
    """
    return _health_index(maximum, best, by, bootstrap, seed, executor, level)
