"""Each row's predicted mean, quantiles and exceedance probabilities, for any number of answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cutpoints.analysis.predict.predictions import by_rows
from cutpoints.data.predictors import level_places
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.estimate import Estimate, Summary, check_level
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.thresholds import FixedCuts
from cutpoints.model.cuts import CutLayout


def means(
    estimate: Estimate,
    data: Any,
    question: str | None,
    groups: str | None,
    level: float,
    scores: Any = None,
    reference: Any = None,
) -> pd.DataFrame:
    """Return each row's expected answer, or expected score."""
    frame, index = estimate.rows(data)
    predictive, cut_layout = (
        Predictive.of(estimate, frame, question, groups, reference),
        estimate.layout.cut_layout(question),
    )
    values = _scores(cut_layout, scores)[cut_layout.kept]
    # As a share of the scores' range, the mean gets an interval that leans away from the ends.
    least, span = values.min(), np.ptp(values) or 1.0
    shares, parameters = (values - least) / span, predictive.parameters
    rises, textbook = (
        np.diff(shares),
        isinstance(estimate, MLEstimate) and not estimate.small_sample,
    )

    def of_part(part: Predictive) -> Array:
        summary = part.parameters.summarise(
            lambda theta: np.clip(shares[-1] - rises @ part.cumulative(theta), 0, 1),
            level,
            jacobian=lambda theta: _sum_gradients(part, theta, -rises),
            within="real" if textbook else "probability",
        )
        return np.where(np.isnan(summary.estimate), np.nan, summary)

    # Several arrays of this size are alive at once, and they are fastest while in cache.
    width = 8 * len(parameters.theta) if parameters.evaluations == 1 else 1
    share, se, *ends = by_rows(predictive, of_part, max(width, len(values)))
    mean, low, high = least + span * np.clip([share, *ends], 0, 1)
    return Summary(mean, span * se, low, high).frame(index)


def quantiles(
    estimate: Estimate,
    data: Any,
    question: str | None,
    groups: str | None,
    level: float,
    q: Any,
    reference: Any = None,
) -> pd.DataFrame:
    """Return the lowest answer whose cumulative probability reaches each share in `q`.

    The interval holds the answers at which that probability's own interval allows the share.
    """
    check_level(level)
    shares = _as_list(q, "q")
    if not all(isinstance(share, Real) and 0 < float(share) < 1 for share in shares):
        raise ModelError(f"q={q!r} must lie between 0 and 1; use 0.5 for the median.")
    frame, index = estimate.rows(data)
    predictive, cut_layout = (
        Predictive.of(estimate, frame, question, groups, reference),
        estimate.layout.cut_layout(question),
    )

    def of_part(part: Predictive) -> Array:
        places = np.stack([_quantile_places(part, share, level) for share in shares], 1)
        return np.where(part.defined, places, -1)

    places = by_rows(predictive, of_part, predictive.parameters.gradient_width)
    answers = pd.Index(cut_layout.kept_levels)
    if not pd.api.types.is_numeric_dtype(answers):
        answers = pd.CategoricalIndex(answers, cut_layout.levels, ordered=True)
    values = answers.array if isinstance(answers, pd.CategoricalIndex) else answers.to_numpy()
    columns = {
        name: pd.api.extensions.take(values, found.T.ravel(), allow_fill=True)
        for name, found in zip(("estimate", "low", "high"), places, strict=True)
    }
    return pd.DataFrame(columns, _index(index, q, "q"))


def exceedance(
    estimate: Estimate,
    data: Any,
    question: str | None,
    groups: str | None,
    level: float,
    at_least: Any,
    above: Any,
    reference: Any = None,
) -> pd.DataFrame:
    """Return the probability of an answer of at least, or above, each given value."""
    if (at_least is None) == (above is None):
        raise ModelError(
            "Give either at_least= or above=, as an answer or a list of answers, like "
            "predict_exceedance(at_least=3)."
        )
    name, given = ("at_least", at_least) if above is None else ("above", above)
    frame, index = estimate.rows(data)
    predictive, cut_layout = (
        Predictive.of(estimate, frame, question, groups, reference),
        estimate.layout.cut_layout(question),
    )
    edges = [_edge(cut_layout, value, above is not None) for value in _as_list(given, name)]

    def of_part(part: Predictive) -> Array:
        each = [_cumulative(part, np.full(part.length, edge), level) for edge in edges]
        return np.where(part.defined, np.stack(each, axis=1), np.nan)

    below, se, low, high = by_rows(predictive, of_part, predictive.parameters.gradient_width)
    return Summary(1 - below.T, se.T, 1 - high.T, 1 - low.T).frame(_index(index, given, name))


def exceedance_gain(estimate: Estimate, pair: pd.DataFrame, edge: int, level: float) -> Summary:
    """Summarise how much likelier the second of two people is to answer above an edge."""
    predictive, signs = Predictive.of(estimate, pair), np.array([[1.0, -1.0]])
    return predictive.parameters.summarise(
        lambda theta: predictive.below(theta, np.full(2, edge)) @ signs.T,
        level,
        jacobian=lambda theta: signs @ sparse.csr_array(predictive.row_gradients(theta, 0, edge)),
    )


def _sum_gradients(part: Predictive, theta: Array, factors: Array) -> Array:
    """Return each row's gradient of the sum of `factors` times its cumulative probabilities."""
    equation, gradients = part.equation, np.zeros((part.length, len(theta)))
    if part.unknown or not isinstance(equation.thresholds, FixedCuts):
        for edge, factor in enumerate(factors, 1):
            gradients += factor * part.row_gradients(theta, 0, edge)
        return gradients
    # Fixed cuts share the mean and the scale, so one pass serves thousands of them.
    z = equation.standardised_cuts(theta)
    densities = equation.link.curve(z)[1] * factors[:, None]
    zeros = np.zeros(part.length)
    bounds = replace(equation.bounds(theta, 0, equation.levels), lower=zeros, upper=zeros)
    rates = bounds.rates(zeros, densities.sum(axis=0), -np.einsum("ji,ji->i", densities, z))
    for columns, where, rate in rates:
        gradients[:, where] += (columns.dense() * rate).T
    gradients[:, equation.thresholds.where] = (densities * bounds.precision).T
    return np.nan_to_num(gradients, copy=False) if np.isnan(z[0]).any() else gradients


def _cumulative(part: Predictive, edges: Array, level: float) -> Array:
    """Summarise the probability of an answer below each row's edge, as (number, row)."""
    order = np.argsort(edges, kind="stable")  # The kernel works on runs of one edge.
    part, edges = part.take(order), edges[order]

    def jacobian(theta: Array) -> Matrix:
        gradients = part.row_gradients(theta, np.zeros_like(edges), edges)
        if isinstance(gradients, np.ndarray):
            return np.nan_to_num(gradients)
        # The scale's end adds empty entries, which would hide that a row touches one cut.
        gradients.data[~(np.abs(gradients.data) > 1e-150)] = 0
        gradients.eliminate_zeros()
        return gradients

    summary = part.parameters.summarise(
        lambda theta: np.minimum(part.below(theta, edges), 1),
        level,
        jacobian=jacobian,
        within="probability",
    )
    return np.asarray(summary)[:, np.argsort(order)]


def _quantile_places(part: Predictive, share: float, level: float) -> Array:
    """Return the places among the answers of the quantile and of its interval's two ends."""

    def first_to_reach(
        curve: Callable[[Predictive, Array], Array], low: Array, high: Array
    ) -> Array:
        low, high = low.copy(), high.copy()
        while len(rows := np.flatnonzero(low < high)):
            middle = (low[rows] + high[rows]) // 2
            # The slack keeps an exact tie, as in a model with no predictors, from rounding.
            reached = curve(part.take(rows), middle + 1) >= share - 1e-9
            high[rows[reached]], low[rows[~reached]] = middle[reached], middle[~reached] + 1
        return low

    bottom, top = (np.full(part.length, place) for place in (0, part.equation.levels - 1))
    point = first_to_reach(lambda p, e: p.parameters.expected(lambda t: p.below(t, e)), bottom, top)
    # A probability that has no interval could be anything.
    low = first_to_reach(lambda p, e: np.fmin(_cumulative(p, e, level)[3], 1), bottom, point)
    high = first_to_reach(lambda p, e: np.fmax(_cumulative(p, e, level)[2], 0), point, top)
    return np.stack([point, low, high])


def _scores(cut_layout: CutLayout, scores: Any) -> Array:
    """Return a number for each declared answer."""
    if scores is None:
        if not _is_numeric(cut_layout.levels):
            raise ModelError(
                f"The answers ({listing(cut_layout.levels)}) are not numbers, so they have no "
                "mean. Give scores=, with a number for each answer, or use predict_quantile()."
            )
        scores = cut_layout.levels
    if isinstance(scores, Mapping | pd.Series):
        scores = [scores.get(answer) for answer in cut_layout.levels]
    scores = _as_list(scores, "scores")
    if len(scores) != len(cut_layout.levels) or not _is_numeric(scores):
        raise ModelError(f"scores= needs a finite number for each of {listing(cut_layout.levels)}.")
    return np.array(scores, float)


def _edge(cut_layout: CutLayout, value: Any, strictly: bool) -> int:
    """Count the model's answers that do not reach `value`."""
    levels = pd.Index(cut_layout.levels)
    if _is_numeric([value]) and _is_numeric(cut_layout.levels) and levels.is_monotonic_increasing:
        place = levels.searchsorted(value, side="right" if strictly else "left")
    elif (place := level_places([value], levels)[0]) >= 0:
        place += strictly
    else:
        raise ModelError(f"{value!r} is not one of the answers {listing(cut_layout.levels, 12)}.")
    return int(cut_layout.kept[:place].sum())


def _is_numeric(values: Sequence[Any]) -> bool:
    return all(isinstance(value, Real) and np.isfinite(float(value)) for value in values)


def _as_list(given: Any, option: str) -> list:
    values = list(given) if pd.api.types.is_list_like(given) else [given]
    if not values:
        raise ModelError(f"{option}= needs at least one value.")
    return values


def _index(rows: pd.Index, given: Any, name: str) -> pd.Index:
    """Return the rows' own index, with a second level if a list of values was given."""
    if not pd.api.types.is_list_like(given):
        return rows
    names = [rows.name or "row", name]
    return pd.MultiIndex.from_product([rows.to_flat_index(), list(given)], names=names)
