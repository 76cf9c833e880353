"""An equation together with the answers that its rows gave."""

from dataclasses import dataclass, replace

import numpy as np

from cutpoints.likelihood.bounds import Bounds
from cutpoints.likelihood.columns import Rows
from cutpoints.likelihood.equation import Equation
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import distinct_rows
from cutpoints.likelihood.thresholds import Edge, Rate, run_starts
from cutpoints.parallel import slices


@dataclass(frozen=True)
class Observed:
    """Rows sorted by answer. An answer lies between edges `low` and `high`.

    `respondents` maps the rows back to the sample, and `weights` multiply their terms.
    """

    equation: Equation
    low: Edge
    high: Edge
    respondents: Array
    weights: Array | None = None

    def __len__(self) -> int:
        return self.equation.length

    @property
    def weight(self) -> Rate:
        """The weights, or a plain 1.0."""
        return 1.0 if self.weights is None else self.weights

    def edges(self) -> tuple[Array, Array]:
        """Return the two edges with an entry for every row."""
        return np.broadcast_to(self.low, len(self)), np.broadcast_to(self.high, len(self))

    def take(self, rows: Rows) -> "Observed":
        """Return the given rows."""
        low, high = (
            edge if isinstance(edge, int) else edge[rows] for edge in (self.low, self.high)
        )
        weights = None if self.weights is None else self.weights[rows]
        return Observed(self.equation.take(rows), low, high, self.respondents[rows], weights)

    def bounds(self, theta: Array) -> Bounds:
        """Return the bounds around each row's answer."""
        return self.equation.bounds(theta, self.low, self.high)

    def log_probability(self, theta: Array) -> Array:
        """Return the log probability of each row's answer, (..., row), without weights."""
        return self.equation.log_probability(theta, self.low, self.high)

    def total(self, values: Array) -> Array:
        """Return the weighted sum over rows."""
        return values.sum(axis=-1) if self.weights is None else values @ self.weights

    def answer_totals(self) -> Array:
        """Return the weight of each answer, sharing a range equally among its answers."""
        starts = run_starts(self.low, self.high)
        low, high = (edge[starts] for edge in self.edges())
        sizes = np.diff(starts, append=len(self))
        totals = sizes if self.weights is None else np.add.reduceat(self.weights, starts)
        shares, edges = totals / (high - low), self.equation.levels + 1
        return np.cumsum(np.bincount(low, shares, edges) - np.bincount(high, shares, edges))[:-1]

    def blocks(self, most_rows: int, shortest_run: int) -> list["Observed"]:
        """Cut into blocks that stay in cache.

        Where runs of one answer are long enough, each block holds a single answer, so that
        it needs no look-ups and skips the parameters that its answer does not touch.
        """
        starts = run_starts(self.low, self.high)
        if len(self) < shortest_run * len(starts):
            return [self.take(rows) for rows in slices(len(self), most_rows)]
        low, high = self.edges()
        blocks = []
        for start, stop in zip(starts, [*starts[1:], len(self)], strict=True):
            alike = replace(self, low=int(low[start]), high=int(high[start]))
            blocks += [
                alike.take(slice(start + rows.start, start + rows.stop))
                for rows in slices(stop - start, most_rows)
            ]
        return blocks

    def distinct(self) -> tuple["Observed", Array]:
        """Return the rows that differ, and each row's place among them."""
        examples, kinds = distinct_rows(*self.edges(), row_keys(self.equation))
        return self.take(examples), kinds

    def collapsed(self) -> "Observed":
        """Merge identical rows, adding their weights. The map to respondents is lost."""
        distinct, kinds = self.distinct()
        return replace(distinct, weights=np.bincount(kinds, self.weights).astype(float))


def row_keys(equation: Equation) -> Array:
    """Return a number for each row that only rows with the same predictors share."""
    indices = {id(index.columns): index for index in equation.indices()}.values()
    # A fixed projection in general position: rows that differ collide with chance near 1e-16.
    projection = np.random.default_rng(0).uniform(1, 2, max(index.where.stop for index in indices))
    keys = np.zeros(equation.length) if equation.offset is None else equation.offset.copy()
    for index in indices:
        keys += index.columns.keys(projection[index.where])
    return keys
