"""What a model predicts for each row: probabilities, the latent mean and simulated answers."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from cutpoints.errors import ModelError, warn
from cutpoints.estimation.cuts import CutLayout
from cutpoints.estimation.estimate import Estimate, Summary
from cutpoints.estimation.predictor import Predictor
from cutpoints.inference.covariance import exact_slopes
from cutpoints.likelihood.bounds import Rates, row_gradients
from cutpoints.likelihood.columns import Dense, Matrix
from cutpoints.likelihood.equation import Equation
from cutpoints.likelihood.links import Array
from cutpoints.parallel import in_order, slices
from cutpoints.progress import progress

MAX_CELLS = 500_000_000
_CELLS_AT_ONCE = 4_000_000
_ROWS_AT_ONCE = 8_192


def by_rows(
    estimate: Estimate, predictor: Predictor, work: Callable[[Predictor], Any], width: int = 1
) -> Array:
    """Apply `work` to the distinct rows a few at a time, and join its results along the last axis.

    `width` is the number of values per row, which with the draws sets how many rows fit.
    """
    distinct, places = predictor.distinct()
    step = min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // (width * estimate.evaluations))
    parts, joined = slices(distinct.length, step), np.empty(0)
    pieces = in_order(lambda rows: np.asarray(work(distinct.take(rows))), parts)
    with progress("Predicting", len(parts)) as advance:
        for rows, piece in zip(parts, pieces, strict=True):
            if rows is parts[0]:
                joined = np.empty((*piece.shape[:-1], distinct.length), piece.dtype)
            joined[..., rows] = piece
            advance(1)
    return joined if distinct is predictor else joined[..., places]


def expected_probabilities(estimate: Estimate, predictor: Predictor) -> Array:
    """Return the probability of each answer that the model can give: (answer, row)."""
    levels = predictor.equation.levels
    _check_cells(predictor.length, levels)
    return by_rows(estimate, predictor, lambda part: estimate.expected(part.probabilities), levels)


def with_unused(layout: CutLayout, values: Array, axis: int = 0) -> Array:
    """Put zeros in along `axis` for the declared answers that the model leaves out."""
    if layout.kept.all():
        return values
    shape = list(values.shape)
    shape[axis] = len(layout.kept)
    full = np.zeros(shape)
    np.moveaxis(full, axis, 0)[layout.kept] = np.moveaxis(values, axis, 0)
    return np.where(np.isnan(values).all(axis=axis, keepdims=True), np.nan, full)


def probabilities(
    estimate: Estimate, data: Any = None, question: str | None = None
) -> pd.DataFrame:
    """Return a row for each row of the data, and a column for each answer."""
    frame, index = estimate.rows(data)
    predictor, layout = estimate.predictor(frame, question), estimate.structure.layout(question)
    if data is not None and (crossed := int(predictor.equation.crossed(estimate.theta).sum())):
        warn(
            f"The linear thresholds cross for {crossed:,} of these rows, whose predictions are NaN."
        )
    values = with_unused(layout, expected_probabilities(estimate, predictor))
    return pd.DataFrame(values.T, index, pd.Index(layout.levels), copy=False)


def summarise_spans(
    estimate: Estimate, predictor: Predictor, spans: list[tuple[int, int]], level: float
) -> Array:
    """Summarise the probability between each pair of edges, as (part of a Summary, span, row)."""
    _check_cells(predictor.length, 4 * len(spans))
    levels, (low, high) = predictor.equation.levels, np.array(spans).T

    def of_part(part: Predictor) -> Summary:
        def quantity(theta: Array) -> Array:
            if len(spans) == levels:
                return part.probabilities(theta)
            below = part.cumulative(theta)
            ends = [(0, 0)] * (below.ndim - 2) + [(1, 1), (0, 0)]
            below = np.pad(below, ends, constant_values=(0, 1))
            return below[..., high, :] - below[..., low, :]

        def jacobian(theta: Array) -> Matrix:
            pieces = [part.row_gradients(theta, *span) for span in spans]
            return sparse.vstack(pieces, "csr") if sparse.issparse(pieces[0]) else np.vstack(pieces)

        return estimate.summarise(quantity, level, jacobian=jacobian, within="probability")

    width = max(levels, len(spans) * estimate.gradient_width)
    return by_rows(estimate, predictor, of_part, width)


def probability_intervals(
    estimate: Estimate,
    data: Any = None,
    question: str | None = None,
    level: float = 0.95,
    *,
    cumulative: bool = False,
) -> pd.DataFrame:
    """Return a row for each row of the data and each answer."""
    frame, index = estimate.rows(data)
    layout = estimate.structure.layout(question)
    predictor = estimate.predictor(frame, question)
    tops = range(1, predictor.equation.levels + (not cumulative))
    spans = [(0 if cumulative else top - 1, top) for top in tops]
    summary = summarise_spans(estimate, predictor, spans, level)
    answers = layout.kept_levels[:-1] if cumulative else layout.levels
    if not cumulative:
        summary = with_unused(layout, summary, axis=1)
    rows = pd.MultiIndex.from_product(
        [index.to_flat_index(), answers], names=[index.name or "row", "answer"]
    )
    return Summary(*summary.transpose(0, 2, 1)).frame(rows)


def summarise_latent_mean(estimate: Estimate, predictor: Predictor, level: float = 0.95) -> Summary:
    """Summarise each row's latent mean, on the scale of the reported cut points."""
    work = latent_summariser(estimate, level, Equation.mean, mean_rates)
    return Summary(*by_rows(estimate, predictor, work))


def mean_rates(equation: Equation, theta: Array) -> Rates:
    """Return the derivatives of the latent mean in its linear predictors."""
    indices = (index for index in (equation.location, equation.group_effects) if index)
    return [(*index, np.ones(equation.length)) for index in indices]


def latent_summariser(
    estimate: Estimate,
    level: float,
    value: Callable[[Equation, Array], Array],
    rates: Callable[[Equation, Array], Rates],
) -> Callable[[Predictor], Summary]:
    """Return what summarises, in the user's units, a place on each row's internal latent scale."""
    structure = estimate.structure
    of_units = np.r_[structure.where["coef"], structure.where["scale"]]
    directions = np.eye(len(of_units), structure.size, structure.where["coef"].start)

    def of_part(part: Predictor) -> Summary:
        equation = part.equation

        def jacobian(theta: Array) -> Matrix:
            shift, stretch = structure.latent_units(theta)
            by_shift, by_stretch = exact_slopes(
                lambda t: np.array(structure.latent_units(t)), theta[: structure.size], directions
            )
            units = by_shift[:, None] * stretch + np.outer(
                by_stretch, value(equation, theta) + shift
            )
            own: Rates = [(x, where, rate * stretch) for x, where, rate in rates(equation, theta)]
            own.append((Dense(units), of_units, np.ones(part.length)))
            return row_gradients(own, part.length, len(theta))

        return estimate.summarise(
            lambda theta: structure.latent(theta, value(equation, theta)),
            level,
            jacobian=jacobian,
            within="latent",
        )

    return of_part


def latent_mean(
    estimate: Estimate, data: Any = None, question: str | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Return the latent mean of each row with its interval."""
    frame, index = estimate.rows(data)
    return summarise_latent_mean(estimate, estimate.predictor(frame, question), level).frame(index)


def draw_answers(predictor: Predictor, theta: Array, rng: np.random.Generator) -> Array:
    """Draw each row's answer at one parameter vector, as its place among the model's answers.

    Rows without a prediction get -1. Unknown group effects are drawn afresh for each row.
    """
    equation = predictor.equation
    latent = equation.mean(theta) + equation.scale(theta) * equation.link.quantile(
        rng.random(predictor.length)
    )
    if predictor.unknown:
        latent += predictor.group_sd(theta) * rng.standard_normal(predictor.length)
    codes = answers_below(equation.thresholds.cuts(theta), latent)
    return np.where(np.isnan(latent) | equation.crossed(theta), -1, codes)


def answers_below(cuts: Array, latent: Array) -> Array:
    """Count the cut points, (cut, row) or (cut, 1), that lie below each latent value."""
    if cuts.shape[1] == 1:
        return np.searchsorted(cuts[:, 0], latent)
    return (cuts < latent).sum(axis=0)


def simulated_answers(
    estimate: Estimate, data: Any, question: str | None, repeats: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Return a column of answers for each repeat, each from its own plausible parameters."""
    if not isinstance(repeats, Integral) or repeats < 1:
        raise ModelError(f"repeats={repeats!r} must be a whole number from 1.")
    frame, index = estimate.rows(data)
    predictor, layout = estimate.predictor(frame, question), estimate.structure.layout(question)
    _check_cells(predictor.length, repeats)
    declared = np.append(np.flatnonzero(layout.kept), -1)
    scale = pd.CategoricalDtype(list(layout.levels), ordered=True)
    columns = {
        repeat: pd.Categorical.from_codes(
            declared[draw_answers(predictor, theta, rng)], dtype=scale
        )
        for repeat, theta in enumerate(estimate.plausible(repeats, rng), 1)
    }
    return pd.DataFrame(columns, index)


def _check_cells(rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise ModelError(
            f"That would be {rows * width:,} numbers, and the limit is {MAX_CELLS:,}. Ask for "
            "fewer rows at a time, or for means, quantiles or exceedance probabilities."
        )
