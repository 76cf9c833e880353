"""Each respondent's own cut points, and where their answer puts them on the latent scale."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.grouping import ByGroups
from cutpoints.analysis.predict.predictions import (
    by_rows,
    latent_mean,
    latent_summariser,
    mean_rates,
)
from cutpoints.analysis.vignettes.adjusted.known_groups import (
    absent_from_cuts,
    absent_from_mean,
    check_cuts_differ,
)
from cutpoints.analysis.vignettes.adjusted.truncated import centre_slopes, truncated_centre
from cutpoints.data.groups import By
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.estimate import Estimate, Summary, check_level
from cutpoints.estimates.predictive import Predictive
from cutpoints.estimates.reference import Reference
from cutpoints.likelihood.bounds import Rates
from cutpoints.likelihood.columns import Dense, Index
from cutpoints.likelihood.equation import Equation
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.thresholds import FixedCuts


def cuts_predictive(
    estimate: Estimate, frame: pd.DataFrame, question: str | None, *, own_shifts: bool = False
) -> Predictive:
    """Return a predictive with the cut points of these rows, which need no other predictors.

    With `own_shifts`, the respondents' cut points include their estimated person shifts.
    """
    anyone = estimate.problem.anyone.take(np.zeros(len(frame), np.intp)).reset_index(drop=True)
    groups = "known" if own_shifts and estimate.problem.spec.person_shift else "population"
    return Predictive.of(estimate, anyone, question, groups, Reference({}, frame))


def expected_cuts(estimate: Estimate, predictive: Predictive) -> Array:
    """Return the cut points in the user's units, (cut, row)."""

    def of_part(part: Predictive) -> Array:
        return part.parameters.expected(lambda t: estimate.layout.latent(t, part.equation.cuts(t)))

    return by_rows(predictive, of_part, predictive.equation.levels)


def cut_points(estimate: Estimate, data: Any, question: str | None) -> pd.DataFrame:
    """Return a row for each row of the data, and a column for each cut point."""
    frame, index = estimate.rows(data)
    predictive = cuts_predictive(estimate, frame, question, own_shifts=True)
    if estimate.evaluations == 1 and not np.isfinite(estimate.point.estimate).all():
        # Only a summary tells which are infinite.
        values = _summarise_cuts(estimate, predictive, 0.95)[0]
    else:
        values = np.where(_lacking(predictive), np.nan, expected_cuts(estimate, predictive))
    return pd.DataFrame(values.T, index, estimate.layout.cut_layout(question).labels, copy=False)


def cut_point_intervals(
    estimate: Estimate, data: Any, question: str | None, level: float
) -> pd.DataFrame:
    """Return a row for each row of the data and each cut point."""
    frame, index = estimate.rows(data)
    predictive = cuts_predictive(estimate, frame, question, own_shifts=True)
    summary = _summarise_cuts(estimate, predictive, level)
    rows = pd.MultiIndex.from_product(
        [index.to_flat_index(), estimate.layout.cut_layout(question).labels],
        names=[index.name or "row", "cut"],
    )
    return Summary(*summary.transpose(0, 2, 1)).frame(rows)


def latent_levels(estimate: Estimate, level: float) -> pd.DataFrame:
    """Return each respondent's expected latent level, given what they said of themselves."""
    check_level(level)
    problem, spec = estimate.problem, estimate.problem.spec
    if len(spec.answers) > 1:
        # The trait is what the questions share; the rest of each answer is its own noise.
        return latent_mean(estimate, None, None, "known", level)
    predictive, cut_layout = Predictive.of(estimate, groups="known"), estimate.layout.cut_layout()
    if spec.person_shift:  # Draws have the shift's spread in them, and a fit needs its variance.
        predictive = replace(
            predictive, effect_variance=predictive.over_known_effects().effect_variance
        )
    lowest, highest = problem.ranges(spec.answer)
    silent, top = lowest < 0, len(cut_layout.levels) - 1
    edges = cut_layout.edges(np.where(silent, 0, lowest), np.where(silent, top, highest))
    summary = np.empty((4, predictive.length))
    for (low, high), rows in pd.Series(lowest).groupby(list(edges)).indices.items():
        work = partial(_summarise_levels, estimate, level, (int(low), int(high)))
        summary[:, rows] = by_rows(predictive.take(rows), work, 8)
    return Summary(*summary).frame(problem.data.index)


def group_levels(estimate: Estimate, by: By, level: float) -> pd.DataFrame:
    """Return each group's average latent mean, with its respondents' own group effects."""
    check_level(level)
    problem, everyone = estimate.problem, Predictive.of(estimate, groups=None)
    grouping = ByGroups.of(problem, by, ~_lacking(everyone))
    absent = absent_from_mean(problem, grouping)
    if problem.spec.vignettes:
        check_cuts_differ(problem, grouping)
    else:  # A HOPIT compares its threshold covariates' groups through the predictors.
        absent = [name for name in absent_from_cuts(problem, grouping) if name in absent]
    if absent:
        raise ModelError(
            f"The model's mean does not depend on {listing(absent)}, so it assumes that those "
            "groups differ only as the predictors do. Add them to the formula."
        )
    equation, weights = everyone.equation, problem.data.weighting.each
    members = [np.flatnonzero(grouping.codes == k) for k in range(len(grouping.groups))]
    shares = [(rows, weights[rows] / weights[rows].sum()) for rows in members]

    def averaged(index: Index) -> Index:
        means = [index.columns.take(rows).total(share) for rows, share in shares]
        return Index(Dense(np.column_stack(means)), index.where)

    offset, effects = equation.offset, equation.group_effects
    means = Equation(
        equation.link,
        len(members),
        FixedCuts(slice(0, 0)),
        averaged(equation.location),
        offset=None if offset is None else np.array([offset[rows] @ w for rows, w in shares]),
        group_effects=None if effects is None else averaged(effects),
    )
    work = latent_summariser(estimate, level, Equation.mean, mean_rates)
    return work(Predictive(means, everyone.groups)).frame(grouping.labels)


def _lacking(predictive: Predictive) -> Array:
    return np.isnan(predictive.equation.mean(predictive.parameters.theta))


def _summarise_cuts(estimate: Estimate, predictive: Predictive, level: float) -> Array:
    """Return the four parts of a summary, as (part, cut, row)."""
    check_level(level)
    summaries = [
        by_rows(
            predictive,
            latent_summariser(estimate, level, partial(_cut, edge), partial(cut_rates, edge)),
        )
        for edge in range(1, predictive.equation.levels)
    ]
    return np.where(_lacking(predictive), np.nan, np.stack(summaries, axis=1))


def _cut(edge: int, equation: Equation, theta: Array) -> Array:
    value = equation.thresholds.edges(theta, 0, edge)[1]
    return np.broadcast_to(value, (*theta.shape[:-1], equation.length))


def cut_rates(edge: int, equation: Equation, theta: Array) -> Rates:
    """Return the derivatives of one cut point in its linear predictors."""
    parts = equation.thresholds.parts(theta, 0, edge, equation.length)
    return [(part.columns, part.where, part.upper * np.ones(equation.length)) for part in parts]


def _summarise_levels(
    estimate: Estimate, level: float, ends: tuple[int, int], part: Predictive
) -> Summary:
    value = partial(_level, *ends, variance=part.effect_variance)
    return latent_summariser(estimate, level, value, partial(_level_rates, *ends))(part)


def _level(
    low: int, high: int, equation: Equation, theta: Array, variance: Array | None = None
) -> Array:
    """Average over a shift of this `variance` by two nodes, a standard deviation to either side."""
    lower, upper = equation.limits(theta, low, high)
    moves = (
        [0.0] if variance is None else [s * variance**0.5 / equation.scale(theta) for s in (-1, 1)]
    )
    centre = np.mean([truncated_centre(equation.link, lower + by, upper + by) for by in moves], 0)
    return equation.mean(theta) + equation.scale(theta) * centre


def _level_rates(low: int, high: int, equation: Equation, theta: Array) -> Rates:
    bounds, scale = equation.bounds(theta, low, high), equation.scale(theta)
    centre = truncated_centre(equation.link, bounds.lower, bounds.upper)
    d_lower, d_upper = centre_slopes(equation.link, bounds.lower, bounds.upper, centre)
    return [
        *bounds.rates(scale * d_lower, scale * d_upper, scale * centre),
        *mean_rates(equation, theta),
    ]
