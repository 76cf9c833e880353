"""What a model predicts for each row: probabilities, the latent mean and simulated answers."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cutpoints.errors import ModelError, warn
from cutpoints.estimates.draws import Sampled
from cutpoints.estimates.estimate import Estimate, Summary, check_level
from cutpoints.estimates.expansion import Expansion, checked
from cutpoints.estimates.predictive import Predictive
from cutpoints.inference.covariance import exact_slopes
from cutpoints.likelihood.bounds import Rates, row_gradients
from cutpoints.likelihood.columns import Dense, Matrix
from cutpoints.likelihood.equation import Equation
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.thresholds import VaryingCuts
from cutpoints.model.cuts import CutLayout
from cutpoints.parallel import in_order, slices
from cutpoints.progress import progress

MAX_CELLS = 500_000_000
_CELLS_AT_ONCE = 4_000_000
_CELLS_IN_CACHE = 100_000
_ROWS_AT_ONCE = 8_192


def by_rows(predictive: Predictive, work: Callable[[Predictive], Any], width: int = 1) -> Array:
    """Apply `work` to the distinct rows a few at a time, and join its results along the last axis.

    `width` is the number of values per row, which with the draws sets how many rows fit.
    """
    distinct, places = predictive.distinct()
    joined = _in_parts(distinct, work, _CELLS_AT_ONCE // (width * distinct.parameters.evaluations))
    return joined if distinct is predictive else joined[..., places]


def by_expansion(
    predictive: Predictive,
    work: Callable[[Predictive], Any],
    width: int,
    expanded: Callable[[Expansion, Predictive], Array],
) -> Array:
    """Return `by_rows`, to within the Monte Carlo error of a posterior.

    `expanded` stacks its own version of the mean or summary that `work` gives, the Monte Carlo
    error of each part, and the doubt.
    """
    parameters, cuts = predictive.parameters, predictive.equation.thresholds
    # No expansion shows in which draws linear thresholds cross.
    if not isinstance(parameters, Sampled) or (
        isinstance(cuts, VaryingCuts) and not any(cuts.curved)
    ):
        return by_rows(predictive, work, width)
    distinct, places = predictive.distinct()
    if (expansion := Expansion.of(parameters.flat, distinct.length)) is None:
        return by_rows(predictive, work, width)

    step = _CELLS_IN_CACHE // (width * len(expansion.points))
    joined = _in_parts(distinct, partial(expanded, expansion), step)
    found, errors = joined[:2] if len(joined) == 3 else np.split(joined[:-1], 2)
    found = checked(found, errors, joined[-1], lambda at: by_rows(distinct.take(at), work, width))
    return found.copy() if distinct is predictive else found[..., places]


def _in_parts(predictive: Predictive, work: Callable[[Predictive], Any], step: int) -> Array:
    parts, joined = slices(predictive.length, min(step, _ROWS_AT_ONCE)), np.empty(0)
    pieces = in_order(lambda rows: np.asarray(work(predictive.take(rows))), parts)
    with progress("Predicting", len(parts)) as advance:
        for rows, piece in zip(parts, pieces, strict=True):
            if rows is parts[0]:
                joined = np.empty((*piece.shape[:-1], predictive.length), piece.dtype)
            joined[..., rows] = piece
            advance(1)
    return joined


def expected_probabilities(predictive: Predictive) -> Array:
    """Return the probability of each answer that the model can give: (answer, row)."""
    levels = predictive.equation.levels
    _check_cells(predictive.length, levels)

    def expanded(expansion: Expansion, part: Predictive) -> Array:
        mean, sd, _, doubt = expansion.moments(part.probabilities(expansion.points))
        return np.array([mean, sd / np.sqrt(expansion.draws), doubt])

    return by_expansion(
        predictive, lambda part: part.parameters.expected(part.probabilities), levels, expanded
    )


def with_unused(cut_layout: CutLayout, values: Array, axis: int = 0) -> Array:
    """Put zeros in along `axis` for the declared answers that the model leaves out."""
    if cut_layout.kept.all():
        return values
    shape = list(values.shape)
    shape[axis] = len(cut_layout.kept)
    full = np.zeros(shape)
    np.moveaxis(full, axis, 0)[cut_layout.kept] = np.moveaxis(values, axis, 0)
    return np.where(np.isnan(values).all(axis=axis, keepdims=True), np.nan, full)


def probabilities(
    estimate: Estimate, data: Any, question: str | None, groups: str | None, reference: Any = None
) -> pd.DataFrame:
    """Return a row for each row of the data, and a column for each answer."""
    if data is None and len(estimate.imputations) > 1:
        each = [
            probabilities(one, None, question, groups, reference) for one in estimate.imputations
        ]
        return pd.DataFrame(np.mean(each, axis=0), *each[0].axes)
    frame, index = estimate.rows(data)
    predictive, cut_layout = (
        Predictive.of(estimate, frame, question, groups, reference),
        estimate.layout.cut_layout(question),
    )
    theta = predictive.parameters.theta
    if data is not None and (crossed := int(predictive.equation.crossed(theta).sum())):
        warn(
            f"The linear thresholds cross for {crossed:,} of these rows, whose predictions are NaN."
        )
    values = with_unused(cut_layout, expected_probabilities(predictive))
    return pd.DataFrame(values.T, index, pd.Index(cut_layout.levels), copy=False)


def summarise_spans(predictive: Predictive, spans: list[tuple[int, int]], level: float) -> Array:
    """Summarise the probability between each pair of edges, as (part of a Summary, span, row)."""
    _check_cells(predictive.length, 4 * len(spans))
    levels, (low, high) = predictive.equation.levels, np.array(spans).T

    def chances(part: Predictive, theta: Array) -> Array:
        if len(spans) == levels:
            return part.probabilities(theta)
        below = part.cumulative(theta)
        ends = [(0, 0)] * (below.ndim - 2) + [(1, 1), (0, 0)]
        below = np.pad(below, ends, constant_values=(0, 1))
        return below[..., high, :] - below[..., low, :]

    def of_part(part: Predictive) -> Summary:
        def jacobian(theta: Array) -> Matrix:
            pieces = [part.row_gradients(theta, *span) for span in spans]
            return sparse.vstack(pieces, "csr") if sparse.issparse(pieces[0]) else np.vstack(pieces)

        quantity = partial(chances, part)
        return part.parameters.summarise(quantity, level, jacobian=jacobian, within="probability")

    def expanded(expansion: Expansion, part: Predictive) -> Array:
        points, link = expansion.points, part.link
        if part.is_mixture:
            cuts = link.quantile(part.cumulative(points))
        else:
            cuts = part.equation.standardised_cuts(points)
        return expansion.summary_between(chances(part, points), cuts, link, spans, level)

    check_level(level)
    width = max(levels, len(spans) * predictive.parameters.gradient_width)
    return by_expansion(predictive, of_part, width, expanded)


def probability_intervals(
    estimate: Estimate,
    data: Any,
    question: str | None,
    groups: str | None,
    level: float,
    *,
    cumulative: bool = False,
    reference: Any = None,
) -> pd.DataFrame:
    """Return a row for each row of the data and each answer."""
    frame, index = estimate.rows(data)
    cut_layout = estimate.layout.cut_layout(question)
    predictive = Predictive.of(estimate, frame, question, groups, reference)
    tops = range(1, predictive.equation.levels + (not cumulative))
    spans = [(0 if cumulative else top - 1, top) for top in tops]
    summary = summarise_spans(predictive, spans, level)
    answers = cut_layout.kept_levels[:-1] if cumulative else cut_layout.levels
    if not cumulative:
        summary = with_unused(cut_layout, summary, axis=1)
    rows = pd.MultiIndex.from_product(
        [index.to_flat_index(), answers], names=[index.name or "row", "answer"]
    )
    return Summary(*summary.transpose(0, 2, 1)).frame(rows)


def mean_rates(equation: Equation, theta: Array) -> Rates:
    """Return the derivatives of the latent mean in its linear predictors."""
    indices = (index for index in (equation.location, equation.group_effects) if index)
    return [(*index, np.ones(equation.length)) for index in indices]


def latent_summariser(
    estimate: Estimate,
    level: float,
    value: Callable[[Equation, Array], Array],
    rates: Callable[[Equation, Array], Rates],
) -> Callable[[Predictive], Summary]:
    """Return what summarises, in the user's units, a place on each row's internal latent scale."""
    layout = estimate.layout
    of_units = np.r_[layout.where["coef"], layout.where["scale"]]
    directions = np.eye(len(of_units), layout.size, layout.where["coef"].start)

    def of_part(part: Predictive) -> Summary:
        equation = part.equation

        def jacobian(theta: Array) -> Matrix:
            shift, stretch = layout.latent_units(theta)
            by_shift, by_stretch = exact_slopes(
                lambda t: np.array(layout.latent_units(t)), theta[: layout.size], directions
            )
            units = by_shift[:, None] * stretch + np.outer(
                by_stretch, value(equation, theta) + shift
            )
            own: Rates = [(x, where, rate * stretch) for x, where, rate in rates(equation, theta)]
            own.append((Dense(units), of_units, np.ones(part.length)))
            return row_gradients(own, part.length, len(theta))

        return part.parameters.summarise(
            lambda theta: layout.latent(theta, value(equation, theta)),
            level,
            jacobian=jacobian,
            within="latent",
        )

    return of_part


def latent_mean(
    estimate: Estimate, data: Any, question: str | None, groups: str | None, level: float
) -> pd.DataFrame:
    """Return the latent mean of each row with its interval, on the scale of the cut points."""
    frame, index = estimate.rows(data)
    work = latent_summariser(estimate, level, Equation.mean, mean_rates)

    def expanded(expansion: Expansion, part: Predictive) -> Array:
        means = estimate.layout.latent(expansion.points, part.equation.mean(expansion.points))
        return expansion.summary(expansion.moments(means), level)

    check_level(level)
    predictive = Predictive.of(estimate, frame, question, groups)
    return Summary(*by_expansion(predictive, work, 1, expanded)).frame(index)


def simulated_answers(
    estimate: Estimate,
    data: Any,
    question: str | None,
    groups: str | None,
    repeats: int,
    rng: np.random.Generator,
    reference: Any = None,
) -> pd.DataFrame:
    """Return a column of answers for each repeat, each from its own plausible parameters."""
    if not isinstance(repeats, Integral) or repeats < 1:
        raise ModelError(f"repeats={repeats!r} must be a whole number from 1.")
    frame, index = estimate.rows(data)
    predictive, cut_layout = (
        Predictive.of(estimate, frame, question, groups, reference),
        estimate.layout.cut_layout(question),
    )
    _check_cells(predictive.length, repeats)
    declared = np.append(np.flatnonzero(cut_layout.kept), -1)
    scale = pd.CategoricalDtype(list(cut_layout.levels), ordered=True)
    columns = {
        repeat: pd.Categorical.from_codes(declared[predictive.draw(theta, rng)], dtype=scale)
        for repeat, theta in enumerate(predictive.parameters.plausible(repeats, rng), 1)
    }
    return pd.DataFrame(columns, index)


def _check_cells(rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise ModelError(
            f"That would be {rows * width:,} numbers, and the limit is {MAX_CELLS:,}. Ask for "
            "fewer rows at a time, or for means, quantiles or exceedance probabilities."
        )
