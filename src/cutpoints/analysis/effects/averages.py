"""Predictions averaged over rows, and any linear combination of such averages.

Marginal effects, contrasts and adjusted distributions are all combinations of these.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cutpoints.analysis.effects.differences import logit_gaps, skew_of_differences
from cutpoints.analysis.effects.evidence import evidence
from cutpoints.estimates.estimate import Distribution, Jacobian, Quantity, Range, Summary
from cutpoints.estimates.pooled import pooled_function
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.links import PROBIT, Array
from cutpoints.likelihood.selection import spread_evenly
from cutpoints.parallel import in_order, slices

_CELLS = 100_000
_THREADED_ROWS = 50_000
_FIRST_SUBSAMPLE = 2_048
_COST_OF_MIXTURE = 16  # in plain rows
_COARSE_NODES = {_FIRST_SUBSAMPLE * 4**k: nodes for k, nodes in enumerate((4, 4, 6, 10))}
_FEW_ROWS = 32  # Up to here the full rule is cheap.
_CHECKED_DRAWS = 16
_TOLERANCE = 0.02  # in posterior sds; the Monte Carlo error of a default run's mean is 0.016

_first_subsample: ContextVar[int] = ContextVar("first_subsample")


@contextmanager
def subsamples_from(size: int) -> Iterator[None]:
    """Have a posterior's averages try this few rows first. The tolerance stays the same."""
    token = _first_subsample.set(size)
    try:
        yield
    finally:
        _first_subsample.reset(token)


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
        if (parameters := self.predictive.parameters).evaluations == 1:
            return self
        return _for_draws(parameters, [self], lambda values: values[..., 0, :])

    def near(self, centre: Array, size: int) -> Quantity:
        """Return this average, or if that is dear, an approximation for draws around `centre`.

        The value and the slope at the centre use every row, and only the remainder, which is of
        second order, uses a subsample that costs about as much as `size` plain rows, and a
        short rule for any unknown group effects.
        """
        predictive, nodes = self.predictive, 0
        if predictive.is_mixture:
            nodes = 0 if predictive.link is PROBIT else _COARSE_NODES.get(size, 0)
            size //= _COST_OF_MIXTURE
        if predictive.length > 2 * size:
            # The rows depend on the weights alone, so that scenarios compared share them.
            points = (np.arange(size) + np.random.default_rng(0).random(size)) / size
            few = self.of(predictive.take(spread_evenly(self.weights, points))).merged()
        else:
            few = self.merged()
            if not nodes or few.predictive.length <= _FEW_ROWS:
                return few
        few = replace(few, predictive=replace(few.predictive, coarse_nodes=nodes))
        value, slope = self(centre) - few(centre), self.jacobian(centre) - few.jacobian(centre)
        return lambda theta: few(theta) + value + (theta - centre) @ slope.T


Source = Average | Callable[[], Average]
"""An average, or what builds one, so that many need not hold their design matrices at once."""

Tangents = tuple[Array, Array]
"""Averages at a fit, (average, value), and their slopes, (average, value, parameter)."""

Mix = Callable[[Array], Array]
"""A linear function of averages, which it takes as (..., average, value)."""


@dataclass(frozen=True)
class Combination:
    """`contrasts @ averages @ scores`, with the rows' predictors held fixed.

    `sides` is there if a fit's intervals and tests allow for the skew of differences: each is
    `size` times the first of two `shares`, which have `slopes`, less the second.
    """

    parameters: Distribution
    quantity: Quantity
    jacobian: Jacobian | None = None
    sides: tuple[Array, Array, Array] | None = None

    @classmethod
    def of(
        cls,
        parameters: Distribution,
        averages: Sequence[Source],
        contrasts: Array,
        scores: Array | None = None,
        *,
        skewed: bool = False,
        known: Tangents | None = None,
    ) -> Self:
        """`contrasts` is (contrast, average), and `scores`, if there are any, (answer, score).

        With `skewed`, each contrast sums to zero, and the scores are zeros and ones.
        `known` saves a fit its passes over the rows.
        """

        def sum_of_products(values: Array) -> Array:
            # Thresholds that cross in one average must blank only the contrasts that use it.
            undefined = (contrasts != 0).astype(float) @ np.isnan(values) > 0
            values = np.where(undefined, np.nan, contrasts @ np.nan_to_num(values))
            return values if scores is None else values @ scores

        if parameters.evaluations > 1:
            return cls(parameters, _for_draws(parameters, averages, sum_of_products))
        values, slopes = known or tangents(averages, parameters.theta)
        quantity, jacobian = _for_fit(parameters.theta, averages, values, slopes, sum_of_products)
        if not skewed:
            return cls(parameters, quantity, jacobian)
        if scores is not None:
            values, slopes = values @ scores, scores.T @ slopes
        size = np.abs(contrasts).sum(axis=1, keepdims=True) / 2
        sides = np.maximum([contrasts, -contrasts], 0) / size
        shares = (sides @ np.nan_to_num(values)).reshape(2, -1)
        by_side = np.tensordot(sides, np.nan_to_num(slopes), 1).reshape(*shares.shape, -1)
        return cls(parameters, quantity, jacobian, (size, shares, by_side))

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """Pool what each imputation's own rows give."""
        if len(parts) == 1:
            return parts[0]
        return cls(*pooled_function([(x.parameters, x.quantity, x.jacobian) for x in parts]))

    def summary(self, level: float, within: Range = "real") -> Summary:
        """Return the values with their intervals."""
        # Rounding can take a sum of shares just past one, where it would have no interval.
        ends = (0, 1) if within == "probability" else (-np.inf, np.inf)
        summary = self.parameters.summarise(
            lambda theta: np.clip(self.quantity(theta), *ends),
            level,
            jacobian=self.jacobian,
            within=within,
        )
        if self.sides:
            size, shares, slopes = self.sides
            skew = skew_of_differences(self.parameters, shares, slopes, level)
            skew = skew.reshape(2, len(size), -1)
            low, high = summary[2:] + np.where(np.isnan(summary.se), 0, size * skew)
            summary = summary._replace(low=low, high=high)
        return Summary(*np.where(np.isnan(summary.estimate), np.nan, summary))

    def tested(self, level: float, within: Range = "real") -> Array:
        """Return the summary's parts, and then p-values that agree with its intervals."""
        summary = self.summary(level, within)
        found = evidence(self.parameters, self.quantity, self.jacobian)
        if self.sides:
            gaps, slopes = logit_gaps(*self.sides[1:])
            of_gaps = evidence(self.parameters, lambda _: gaps, lambda _: slopes)
            found = np.where(np.isnan(gaps), found.ravel(), of_gaps).reshape(found.shape)
        return np.array([*summary, np.where(np.isnan(summary.se), np.nan, found)])


def _for_each(averages: Sequence[Source], work: Callable[[Average], Any]) -> list:
    def built(source: Source) -> Average:
        return source if isinstance(source, Average) else source()

    first = built(averages[0])
    threaded = first.predictive.length > _THREADED_ROWS
    return list(in_order(lambda each: work(built(each)), [first, *averages[1:]], threaded=threaded))


def tangents(averages: Sequence[Source], centre: Array) -> Tangents:
    """Return the averages and their slopes at one parameter vector."""

    def of_one(average: Average) -> tuple[Array, Array]:
        average = average.merged() if average.predictive.is_mixture else average
        return average(centre), average.jacobian(centre)

    values, slopes = zip(*_for_each(averages, of_one), strict=True)
    return np.stack(values), np.stack(slopes)


def _for_fit(
    centre: Array, averages: Sequence[Source], values: Array, slopes: Array, sum_of_products: Mix
) -> tuple[Quantity, Jacobian]:
    """Return the mixed averages and their Jacobian, from their values and slopes at the centre."""
    jacobian = sum_of_products(np.moveaxis(slopes, -1, 0)).reshape(len(centre), -1).T

    def quantity(theta: Array) -> Array:
        if theta.ndim == 1:
            return sum_of_products(values)
        # A fit leaves its centre only along the paths of separation.
        changes = _for_each(averages, lambda average: _change(average, centre, theta))
        return sum_of_products(values + np.stack(changes, axis=-2))

    return quantity, lambda theta: jacobian


def _change(average: Average, centre: Array, path: Array) -> Array:
    """Return the change at each point of a straight path, from the few rows that it moves."""
    equation = average.predictive.equation
    furthest = path[np.abs(path - centre).sum(axis=1).argmax()]
    gaps = equation.standardised_cuts(furthest) - equation.standardised_cuts(centre)
    rows = np.flatnonzero(~(np.abs(gaps) < 1e-6).all(axis=0))
    if not len(rows):
        return np.zeros((len(path), equation.levels))
    moved = Average(average.predictive.take(rows), average.weights[rows]).merged()
    return moved(path) - moved(centre)


def _for_draws(
    parameters: Distribution, averages: Sequence[Source], sum_of_products: Mix
) -> Quantity:
    """Return the mixed averages, from the smallest subsample of rows that proves good enough.

    In some of the draws it must match all the rows, to a small fraction of the draws' spread.
    """

    def approximation(size: int) -> tuple[Quantity, bool]:
        parts = _for_each(averages, lambda average: average.near(parameters.theta, size))
        return (
            lambda theta: sum_of_products(np.stack([part(theta) for part in parts], axis=-2)),
            all(isinstance(part, Average) for part in parts),
        )

    quantity, is_exact = approximation(size := _first_subsample.get(_FIRST_SUBSAMPLE))
    if not is_exact:
        draws = parameters.plausible(_CHECKED_DRAWS, np.random.default_rng(0))
        truth = sum_of_products(
            np.stack(_for_each(averages, lambda each: each.merged()(draws)), axis=-2)
        )
        while not is_exact and not _agrees(quantity(draws), truth):
            quantity, is_exact = approximation(size := 4 * size)
    return quantity


def _agrees(found: Array, truth: Array) -> bool:
    """Say whether every value's root mean square error over the draws is within tolerance."""
    # Draws in which some row's linear thresholds cross have nothing to compare.
    defined = np.ma.masked_invalid(truth)
    error = np.sqrt(((found - defined) ** 2).mean(axis=0))
    return not np.ma.filled(error > _TOLERANCE * defined.std(axis=0) + 1e-9, False).any()
