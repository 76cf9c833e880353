"""Answer shares averaged over rows, and any linear combination of such averages.

Marginal effects, contrasts and adjusted distributions are all combinations of these.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutpoints.estimation.estimate import Estimate, Quantity, Range, Summary
from cutpoints.estimation.predictor import Predictor
from cutpoints.likelihood.links import Array
from cutpoints.parallel import in_order, slices

_CELLS = 100_000
_MOST_ROWS_PER_DRAW = 2_000


@dataclass(frozen=True)
class Average:
    """Each answer's probability, averaged over rows with `weights` that sum to one."""

    predictor: Predictor
    weights: Array

    @classmethod
    def of(cls, predictor: Predictor, weights: Array | None = None) -> "Average":
        """Average over the rows whose weight is above zero; by default all, equally."""
        if weights is None:
            weights = np.ones(predictor.length)
        elif not (weights > 0).all():
            rows = np.flatnonzero(weights > 0)
            predictor, weights = predictor.take(rows), weights[rows]
        return cls(predictor, weights / weights.sum())

    def __call__(self, theta: Array) -> Array:
        """Return the shares, (..., answer)."""
        per_row = self.predictor.equation.levels * (len(theta) if theta.ndim > 1 else 1)
        parts = slices(self.predictor.length, max(16, _CELLS // per_row))
        return sum(
            self.predictor.take(rows).probabilities(theta) @ self.weights[rows] for rows in parts
        )  # type: ignore[return-value]

    def jacobian(self, theta: Array) -> Array:
        """Return their derivatives, (answer, parameter)."""
        levels = self.predictor.equation.levels
        cumulative = np.zeros((levels + 1, len(theta)))
        for rows in slices(self.predictor.length, 16_384):
            part = self.predictor.take(rows)
            for edge in range(1, levels):
                cumulative[edge] += part.total_gradient(theta, 0, edge, self.weights[rows])
        return np.diff(cumulative, axis=0)

    def merged(self) -> "Average":
        """Return the same average over the distinct rows."""
        predictor, places = self.predictor.distinct()
        return Average(predictor, np.bincount(places, self.weights))

    def near(self, centre: Array) -> Quantity:
        """Return this average as a function that is cheap for draws around `centre`.

        Over many rows, the value and the slope at the centre use all of them, and only
        the small remainder, which is of second order in the draws, uses a subsample.
        """
        if self.predictor.length <= 2 * _MOST_ROWS_PER_DRAW:
            return self.merged()
        # The rows depend on the weights alone, so that scenarios compared share them.
        points = np.arange(_MOST_ROWS_PER_DRAW) + np.random.default_rng(0).random(
            _MOST_ROWS_PER_DRAW
        )
        rows = np.searchsorted(np.cumsum(self.weights)[:-1], points / _MOST_ROWS_PER_DRAW)
        few = Average.of(self.predictor.take(rows)).merged()
        value, slope = self(centre) - few(centre), self.jacobian(centre) - few.jacobian(centre)
        return lambda theta: few(theta) + value + (theta - centre) @ slope.T


def defined_rows(estimate: Estimate, predictor: Predictor) -> Array:
    """Say which rows have a prediction: no predictor is missing and no cut points cross."""
    equation = predictor.equation
    return ~(np.isnan(equation.mean(estimate.theta)) | equation.crossed(estimate.theta))


def summarise_shares(
    estimate: Estimate,
    averages: Sequence[Average],
    contrasts: Array,
    level: float = 0.95,
    within: Range = "real",
) -> Summary:
    """Summarise `contrasts @ shares`, which is (contrast, answer).

    `contrasts` is (contrast, average). The rows' predictors are held fixed.
    """
    functions: Sequence[Quantity] = averages
    if estimate.evaluations > 1:
        functions = list(in_order(lambda average: average.near(estimate.theta), averages))
    threaded = sum(average.predictor.length for average in averages) > 200_000

    def quantity(theta: Array) -> Array:
        shares = in_order(lambda function: function(theta), functions, threaded=threaded)
        return contrasts @ np.stack(list(shares), axis=-2)

    def jacobian(theta: Array) -> Array:
        slopes = in_order(lambda average: average.jacobian(theta), averages, threaded=threaded)
        return np.tensordot(contrasts, np.stack(list(slopes)), 1).reshape(-1, len(theta))

    return estimate.summarise(quantity, level, jacobian=jacobian, within=within)
