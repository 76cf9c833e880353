"""Surrogate residuals against a column, against the link's quantiles, and against their order."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from cutpoints.analysis.checks.residuals import Residuals
from cutpoints.analysis.checks.smoothing import Trend, class_means, local_line
from cutpoints.data.frames import column_name
from cutpoints.data.predictors import is_factor, read_predictor, shown_order
from cutpoints.errors import DataError, ModelError
from cutpoints.estimates.estimate import Estimate
from cutpoints.inference.mcmc.diagnostics import autocorrelation
from cutpoints.likelihood.links import Array

_MOST_PEOPLE = 2_000_000  # of those behind counts
_MOST_POINTS = 1_200
_FEWEST_FOR_A_CURVE = 8
_BINS = 15
_CAUCHY_CAP = 6.0
_TAIL_POINTS = 60


class Scatter(NamedTuple):
    """Some of the residuals, and the mean of them all along a column."""

    question: str
    against: str | None  # None for the fitted latent mean
    classes: list | None  # of a factor
    x: Array
    y: Array
    trend: Trend
    is_curve: bool
    has_errors: bool  # Those of the trend do not allow for a survey design.
    notes: list[str]


class Quantiles(NamedTuple):
    """The residuals' quantiles, those of the link, and the 95% range of each."""

    question: str
    link: str
    expected: Array
    observed: Array
    band: Array | None


class Correlogram(NamedTuple):
    """The correlations of the residuals of `people` at lags 1, 2, ..."""

    question: str
    correlations: Array
    people: int


def scatter(
    estimate: Estimate,
    against: str | None,
    question: str | None,
    rng: np.random.Generator,
    min_group: int = 1,
) -> Scatter:
    """Set the residuals against a column, by default the fitted latent mean.

    With `min_group`, there are no points, and each mean is of at least that many people.
    """
    found = _residuals(estimate, question, rng)
    x, values, weights = pd.Series(found.fitted), found.values, found.people.weights.values
    if against is not None:
        x = _column(estimate, against).iloc[found.people.respondents]
    name, notes = against or "Fitted latent mean", []
    known = x.notna().to_numpy() if is_factor(x) else np.isfinite(x.to_numpy())
    if not known.any():
        raise DataError(f"No respondent has a value for '{name}'.")
    if not known.all():
        x, values, weights = x[known], values[known], None if weights is None else weights[known]
        cause = "a missing value" if against else "an infinite latent mean"
        notes.append(f"Not shown: {(~known).sum():,} with {cause}.")
    if np.isinf(estimate.layout.link.variance):
        values = np.clip(values, -_CAUCHY_CAP, _CAUCHY_CAP)
        notes.append(f"Cauchy errors have no mean, so residuals are capped at ±{_CAUCHY_CAP:g}.")
    shown = rng.choice(len(values), min(len(values), _MOST_POINTS), replace=False)
    if min_group > 1:
        shown = shown[:0]
        notes.append(f"Each mean is of {min_group} or more people, and nobody is drawn alone.")
    elif len(shown) < len(values):
        notes.append(f"The points are {len(shown):,} of {len(values):,} people; the mean uses all.")
    positions, trend, is_curve = _trend(x, values, weights, shown, rng)
    if min_group > 1 and not is_factor(x):
        trend = _binned(x.to_numpy(), values, weights, min_group)
    classes = list(x.cat.categories) if is_factor(x) else None
    has_errors = not estimate.problem.spec.design
    return Scatter(
        found.people.question,
        against,
        classes,
        positions,
        values[shown],
        trend,
        is_curve,
        has_errors,
        notes,
    )


def quantiles(estimate: Estimate, question: str | None, rng: np.random.Generator) -> Quantiles:
    """Set the residuals' quantiles against those of the link's distribution."""
    found, link = _residuals(estimate, question, rng), estimate.layout.link
    count, weights = len(found.values), found.people.weights.values
    # Every extreme value, and ranks that thin out towards the middle.
    from_end = np.r_[
        np.arange(1, _TAIL_POINTS), np.geomspace(_TAIL_POINTS, max(count / 2, _TAIL_POINTS), 120)
    ]
    ranks = np.r_[from_end, count + 1 - from_end, np.linspace(1, count, 100)]
    ranks = np.unique(np.clip(ranks, 1, count).astype(int))
    if weights is None:
        observed, shares = np.sort(found.values)[ranks - 1], (ranks - 0.5) / count
    else:
        order = np.argsort(found.values)
        observed = found.values[order[ranks - 1]]
        shares = ((np.cumsum(weights[order]) - weights[order] / 2) / weights.sum())[ranks - 1]
    band = None
    if not estimate.problem.spec.design:
        # The k-th smallest of n uniform values is Beta(k, n + 1 - k).
        ends = special.betaincinv(ranks, count + 1 - ranks, np.array([[0.025], [0.975]]))
        band = link.quantile(ends) - link.centre
    expected = link.quantile(shares) - link.centre
    return Quantiles(found.people.question, link.name, expected, observed, band)


def correlogram(
    estimate: Estimate, lags: int, question: str | None, rng: np.random.Generator
) -> Correlogram:
    """Correlate the residuals with those of earlier rows."""
    if estimate.problem.data.weighting.counts is not None:
        raise ModelError(
            "Autocorrelation follows people in the order of the rows, and a table of counts has "
            "lost that order. Use data with a row for each person."
        )
    found, link = _residuals(estimate, question, rng), estimate.layout.link
    values = link.cdf(found.values) if np.isinf(link.variance) else found.values
    return Correlogram(found.people.question, autocorrelation(values, lags)[1:], len(values))


def _residuals(estimate: Estimate, question: str | None, rng: np.random.Generator) -> Residuals:
    return Residuals.of(estimate, "surrogate", question, rng, _MOST_PEOPLE).defined()


def _column(estimate: Estimate, name: str) -> pd.Series:
    problem = estimate.problem
    name = column_name(problem.data.source, name) or name
    x = read_predictor(problem.data.table([name], problem.spec.missing), name, None, factor=False)
    return x.cat.reorder_categories(x.cat.categories[shown_order(x.dtype)]) if is_factor(x) else x


def _binned(x: Array, values: Array, weights: Array | None, least: int) -> Trend:
    """Average over runs of x. The end of a smooth curve can rest on one person."""
    distinct, places, counts = np.unique(x, return_inverse=True, return_counts=True)
    reached, least = counts.cumsum(), max(least, len(x) // _BINS)
    ends, before = [], 0
    while (end := np.searchsorted(reached, before + least)) < len(distinct):
        if len(x) - (before := reached[end]) >= least:
            ends.append(end)
    bins = np.searchsorted(ends, places)
    middles = np.bincount(bins, x) / np.bincount(bins)
    return class_means(bins, values, weights)._replace(x=middles)


def _trend(
    x: pd.Series, values: Array, weights: Array | None, shown: Array, rng: np.random.Generator
) -> tuple[Array, Trend, bool]:
    """Return where the shown points go, the mean along x, and whether that is a curve."""
    if is_factor(x):
        classes = x.array.codes.astype(np.intp)
        places = np.arange(len(x.cat.categories))
    else:
        numbers = x.to_numpy()
        if len(places := np.sort(pd.unique(numbers))) >= _FEWEST_FOR_A_CURVE:
            return numbers[shown], local_line(numbers, values, weights), True
        classes = np.searchsorted(places, numbers)
    trend = class_means(classes, values, weights)
    room = np.diff(places).min() if len(places) > 1 else 1
    jitter = rng.uniform(-0.2, 0.2, len(shown)) * room
    return places[classes[shown]] + jitter, trend._replace(x=places[trend.x]), False
