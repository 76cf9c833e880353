"""Predictions averaged over rows, and any linear combination of such averages.

Marginal effects, contrasts and adjusted distributions are all combinations of these.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutpoints.estimation.estimate import Distribution, Jacobian, Quantity, Range, Summary
from cutpoints.estimation.predictive import Predictive
from cutpoints.likelihood.links import Array
from cutpoints.parallel import in_order, slices

_CELLS = 100_000
_THREADED_ROWS = 50_000
_FIRST_SUBSAMPLE = 2_048
_COST_OF_MIXTURE = 16  # in plain rows
_CHECKED_DRAWS = 16
_TOLERANCE = 0.02  # in posterior sds; the Monte Carlo error of a default run's mean is 0.016


@dataclass(frozen=True)
class Average:
    """Each answer's probability, averaged over rows with `weights` that sum to one.

    To average something else, override `values` and `total_gradients`.
    """

    predictive: Predictive
    weights: Array

    @classmethod
    def of(cls, predictive: Predictive, weights: Array | None = None) -> Self:
        """Average over the rows whose weight is above zero; by default all, equally."""
        if weights is None:
            weights = np.ones(predictive.length)
        elif not (weights > 0).all():
            rows = np.flatnonzero(weights > 0)
            predictive, weights = predictive.take(rows), weights[rows]
        return cls(predictive.over_known_effects(), weights / weights.sum())

    def values(self, part: Predictive, theta: Array) -> Array:
        """Return what is averaged, (..., value, row)."""
        return part.probabilities(theta)

    def total_gradients(self, part: Predictive, theta: Array, weights: Array) -> Array:
        """Return the derivatives of its weighted sum over the rows, (value, parameter)."""
        edges = range(1, part.equation.levels)
        cumulative = [part.total_gradient(theta, 0, edge, weights) for edge in edges]
        return np.diff(cumulative, axis=0, prepend=0, append=0)

    def __call__(self, theta: Array) -> Array:
        """Return the average, (..., value)."""
        per_row = self.predictive.equation.levels * (len(theta) if theta.ndim > 1 else 1)
        parts = slices(self.predictive.length, max(16, _CELLS // per_row))
        return sum(
            self.values(self.predictive.take(rows), theta) @ self.weights[rows] for rows in parts
        )  # type: ignore[return-value]

    def jacobian(self, theta: Array) -> Array:
        """Return its derivatives, (value, parameter)."""
        return sum(
            self.total_gradients(self.predictive.take(rows), theta, self.weights[rows])
            for rows in slices(self.predictive.length, 16_384)
        )  # type: ignore[return-value]

    def merged(self) -> Self:
        """Return the same average over the distinct rows."""
        predictive, places = self.predictive.distinct()
        return replace(self, predictive=predictive, weights=np.bincount(places, self.weights))

    def as_quantity(self) -> Quantity:
        """Return this average as a function that every draw can afford."""
        return combined(self.predictive.parameters, [self], lambda values: values[..., 0, :])[0]

    def near(self, centre: Array, size: int) -> Quantity:
        """Return this average, or if that is dear, an approximation for draws around `centre`.

        The value and the slope at the centre use every row, and only the remainder, which is of
        second order, uses a subsample that costs about as much as `size` plain rows.
        """
        size //= _COST_OF_MIXTURE if self.predictive.is_mixture else 1
        if self.predictive.length <= 2 * size:
            return self.merged()
        # The rows depend on the weights alone, so that scenarios compared share them.
        points = (np.arange(size) + np.random.default_rng(0).random(size)) / size
        few = self.of(self.predictive.take(spread_evenly(self.weights, points))).merged()
        value, slope = self(centre) - few(centre), self.jacobian(centre) - few.jacobian(centre)
        return lambda theta: few(theta) + value + (theta - centre) @ slope.T


Source = Average | Callable[[], Average]
"""An average, or what builds one, so that many need not hold their design matrices at once."""


def spread_evenly(weights: Array, points: Array, keys: Array | None = None) -> Array:
    """Return the rows that stand at these shares of the total weight, in the order of any keys."""
    order = np.arange(len(weights)) if keys is None else np.argsort(keys, kind="stable")
    return order[np.searchsorted(np.cumsum(weights[order])[:-1], points * weights.sum())]


def summarise_averages(
    parameters: Distribution,
    averages: Sequence[Source],
    contrasts: Array,
    level: float = 0.95,
    within: Range = "real",
    scores: Array | None = None,
) -> Summary:
    """Summarise `contrasts @ averages @ scores`, with the rows' predictors held fixed.

    `contrasts` is (contrast, average), and `scores`, if there are any, (answer, score).
    """

    def mix(values: Array) -> Array:
        # Thresholds that cross in one average must blank only the contrasts that use it.
        undefined = (contrasts != 0).astype(float) @ np.isnan(values) > 0
        values = np.where(undefined, np.nan, contrasts @ np.nan_to_num(values))
        return values if scores is None else values @ scores

    quantity, jacobian = combined(parameters, averages, mix)
    # Rounding can take a sum of shares just past one, where it would have no interval.
    ends = (0, 1) if within == "probability" else (-np.inf, np.inf)
    summary = parameters.summarise(
        lambda theta: np.clip(quantity(theta), *ends), level, jacobian=jacobian, within=within
    )
    return Summary(*np.where(np.isnan(summary.estimate), np.nan, summary))


def combined(
    parameters: Distribution, averages: Sequence[Source], mix: Callable[[Array], Array]
) -> tuple[Quantity, Jacobian | None]:
    """Return `mix`, a linear function of the averages (..., average, value), and its Jacobian.

    For draws it rests on the smallest subsample of rows that is found to give the same results
    as all of them, in some of the draws, to a small fraction of their spread.
    """
    centre, rows = parameters.theta, []

    def built(source: Source) -> Average:
        average = source if isinstance(source, Average) else source()
        rows.append(average.predictive.length)
        return average

    def for_each(work: Callable[[Average], object]) -> list:
        first = work(built(averages[0]))
        threaded = rows[0] > _THREADED_ROWS
        return [first, *in_order(lambda each: work(built(each)), averages[1:], threaded=threaded)]

    def exact(theta: Array) -> Array:
        return mix(np.stack(for_each(lambda average: average.merged()(theta)), axis=-2))

    if parameters.evaluations == 1:
        values, slopes = zip(*for_each(lambda average: _tangent(average, centre)), strict=True)
        value = mix(np.stack(values))
        jacobian = mix(np.moveaxis(np.stack(slopes), -1, 0)).reshape(len(centre), -1).T
        return (
            lambda theta: value if np.array_equal(theta, centre) else exact(theta),
            lambda theta: jacobian,
        )

    def approximation(size: int) -> tuple[Quantity, bool]:
        parts = for_each(lambda average: average.near(centre, size))
        return (
            lambda theta: mix(np.stack([part(theta) for part in parts], axis=-2)),
            all(isinstance(part, Average) for part in parts),
        )

    quantity, is_exact = approximation(size := _FIRST_SUBSAMPLE)
    if not is_exact:
        draws = parameters.plausible(_CHECKED_DRAWS, np.random.default_rng(0))
        truth = exact(draws)
        while not is_exact and not _agrees(quantity(draws), truth):
            quantity, is_exact = approximation(size := 4 * size)
    return quantity, None


def _tangent(average: Average, centre: Array) -> tuple[Array, Array]:
    average = average.merged() if average.predictive.is_mixture else average
    return average(centre), average.jacobian(centre)


def _agrees(found: Array, truth: Array) -> bool:
    """Say whether every value's root mean square error over the draws is within tolerance."""
    # Draws in which some row's linear thresholds cross have nothing to compare.
    defined = np.ma.masked_invalid(truth)
    error = np.sqrt(((found - defined) ** 2).mean(axis=0))
    return not np.ma.filled(error > _TOLERANCE * defined.std(axis=0) + 1e-9, False).any()
