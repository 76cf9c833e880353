"""What a model says about a set of rows, as functions of the parameters."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cutpoints.likelihood.bounds import Rates, add_totals, row_gradients
from cutpoints.likelihood.columns import Dense, Index, Matrix, Rows
from cutpoints.likelihood.equation import Equation, between
from cutpoints.likelihood.groups.rows import lower_triangle
from cutpoints.likelihood.links import PROBIT, Array, Link
from cutpoints.likelihood.observed import row_keys
from cutpoints.likelihood.thresholds import Edge

_NODE_RANGE = 6.5  # standard deviations of the group effect


@dataclass(frozen=True)
class Predictor:
    """An equation, averaged over whichever group effects are not known.

    `theta` is one internal parameter vector or a batch, and rows are the last axis.
    Rows with a missing predictor, or with crossed cut points, give NaN.
    """

    equation: Equation
    unknown: tuple[Index, ...] = ()  # each grouping's effects, and the entries of its root L

    @property
    def length(self) -> int:
        """The number of rows."""
        return self.equation.length

    @property
    def link(self) -> Link:
        """The distribution of the latent error."""
        return self.equation.link

    def take(self, rows: Rows) -> "Predictor":
        """Return the predictor of the given rows."""
        return Predictor(
            self.equation.take(rows), tuple(index.take(rows) for index in self.unknown)
        )

    def distinct(self) -> tuple["Predictor", Array]:
        """Return the rows that differ, and each row's place among them."""
        keys = row_keys(self.equation)
        for index in self.unknown:
            rng = np.random.default_rng(index.where.start)
            keys += index.columns.keys(rng.uniform(1, 2, len(index.columns.dense())))
        if len(np.unique(keys[:2_000])) > 0.95 * min(2_000, len(keys)):
            return self, np.arange(self.length)
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        return self.take(first), places

    def group_sd(self, theta: Array) -> Array:
        """Return the standard deviation of the unknown group effects, (..., row)."""
        variance = np.zeros((*theta.shape[:-1], self.length))
        for loadings in self._loadings(theta):
            variance += (loadings * loadings).sum(axis=-2)
        return np.sqrt(variance)

    def cumulative(self, theta: Array) -> Array:
        """Return P(answer <= j) for all but the top answer, (..., cut, row)."""
        return self._cdf(theta, self.equation.standardised_cuts(theta))

    def below(self, theta: Array, edges: Array) -> Array:
        """Return the probability of an answer below each row's own edge, (..., row)."""
        z = self.equation.limits(theta, np.zeros_like(edges), edges)[1]
        return self._cdf(theta, z[..., None, :])[..., 0, :]

    def nodes(self, ratio: Array) -> list[tuple[float, float]]:
        """Return the nodes and weights that average over the unknown effects, if there are any."""
        return normal_nodes(ratio) if self.unknown else [(0.0, 1.0)]

    def probabilities(self, theta: Array) -> Array:
        """Return each answer's probability, (..., answer, row)."""
        return (
            between(self.cumulative(theta)) if self.unknown else self.equation.probabilities(theta)
        )

    def row_gradients(self, theta: Array, low: Edge, high: Edge) -> Matrix:
        """Return the gradient of P(answer between the edges) for each row: (row, parameter)."""
        return row_gradients(self._rates(theta, low, high), self.length, len(theta))

    def total_gradient(self, theta: Array, low: Edge, high: Edge, weights: Array) -> Array:
        """Return the gradient of that probability's weighted sum over the rows."""
        gradient = np.zeros(len(theta))
        rates = self._rates(theta, low, high)
        add_totals(gradient, [(columns, where, rate * weights) for columns, where, rate in rates])
        return gradient

    def _cdf(self, theta: Array, z: Array) -> Array:
        """Return F at standardised cuts, (..., cut, row), averaged over the unknown effects."""
        if not self.unknown:
            return self.link.cdf(z)
        ratio = (self.group_sd(theta) * self.equation.precision(theta))[..., None, :]
        if self.link is PROBIT:
            return self.link.cdf(z / np.sqrt(1 + ratio * ratio))
        return sum(w * self.link.cdf(z - ratio * node) for node, w in normal_nodes(ratio))  # type: ignore[return-value]

    def _loadings(self, theta: Array) -> list[Array]:
        """Return L' z for each grouping, as (..., effect, row)."""
        effects = [(index.columns.dense(), theta[..., index.where]) for index in self.unknown]
        return [np.swapaxes(lower_triangle(root, len(z)), -1, -2) @ z for z, root in effects]

    @np.errstate(all="ignore")
    def _rates(self, theta: Array, low: Edge, high: Edge) -> Rates:
        """Return the probability's derivatives in every linear predictor."""
        bounds = self.equation.bounds(theta, low, high)
        ratio = self.group_sd(theta) * bounds.precision if self.unknown else np.zeros(1)
        d_lower, d_upper, bend = np.zeros((3, self.length))
        for node, weight in self.nodes(ratio):
            for total, bound, sign in ((d_lower, bounds.lower, -1), (d_upper, bounds.upper, 1)):
                z = bound - ratio * node
                density = sign * weight * np.exp(self.link.log_pdf(z))
                total += density
                if self.unknown:
                    bend += density * self.link.slope(z)
        # The probability changes with the variance at half its second derivative in the mean.
        rates = bounds.rates(d_lower, d_upper, -bend * ratio * ratio)
        for index, loadings in zip(self.unknown, self._loadings(theta), strict=True):
            row, column = np.tril_indices(len(loadings))
            by_entry = Dense(index.columns.dense()[row] * loadings[column])
            rates.append((by_entry, index.where, bend * bounds.precision**2))
        return rates


def normal_nodes(ratio: Array) -> list[tuple[float, float]]:
    """Return nodes and weights that average F(z - ratio * x) over a standard normal x."""
    # The trapezoid rule converges geometrically, once its step resolves the link's own width.
    return _trapezoid(int(np.ceil(np.clip(3 * np.nanmax(ratio, initial=0), 1.5, 60) * _NODE_RANGE)))


@cache
def _trapezoid(steps: int) -> list[tuple[float, float]]:
    nodes = np.linspace(-_NODE_RANGE, _NODE_RANGE, 2 * steps + 1)
    weights = np.exp(-nodes * nodes / 2)
    return list(zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True))
