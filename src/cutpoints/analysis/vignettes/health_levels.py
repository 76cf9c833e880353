"""The health index and its adjusted levels under any weights. Arrays only."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutpoints.analysis.grouping import cross_tabulate
from cutpoints.likelihood.equation import Equation
from cutpoints.likelihood.links import Array

# People with the same indicators tie, and cut points land on those ties.
_TIED = 1e-12


class Values(NamedTuple):
    """The index at one parameter vector. Levels count from the worst."""

    ends: tuple[float, float]
    scores: Array
    adjusted: Array
    weights: Array
    cuts: Array
    means: Array
    shares: Array  # (reported, adjusted or difference; group; level)


@dataclass(frozen=True)
class Indexer:
    """The respondents with a self-assessment, ready to be indexed under any weights."""

    equation: Equation
    rows: Array
    answers: Array
    levels: int
    groups: Array
    group_count: int
    spread: Array
    high_is_good: bool

    def __call__(self, theta: Array, weights: Array) -> Array:
        return np.concatenate([part.ravel() for part in self.values(theta, weights)[3:]])

    @np.errstate(invalid="ignore")
    def values(self, theta: Array, weights: Array) -> Values:
        # The range is over all respondents even in a resample, which would only ever narrow it.
        mean, weights = self.equation.mean(theta), weights[self.rows]
        worst, best = (mean.min(), mean.max()) if self.high_is_good else (mean.max(), mean.min())
        index = (mean - worst) / (best - worst) + 0.0
        cuts = _quantiles(index, weights, np.bincount(self.answers, weights, self.levels))
        adjusted = np.searchsorted(cuts + _TIED, index)
        # Those without a group fall in a first one, which is then dropped.
        group, size = self.groups + 1, self.group_count + 1
        totals = np.bincount(group, weights, size)[1:]
        reported, moved = (
            cross_tabulate(self.groups, codes, weights, (self.group_count, self.levels))
            / totals[:, None]
            for codes in (self.answers, adjusted)
        )
        return Values(
            (worst, best),
            index,
            adjusted,
            theta[self.equation.location.where] / self.spread / (worst - best),
            cuts,
            np.bincount(group, weights * index, size)[1:] / totals,
            np.array([reported, moved, moved - reported]),
        )


def _quantiles(index: Array, weights: Array, totals: Array) -> Array:
    """Return the index at each level's cumulative share; NumPy's quantile if weights are counts."""
    order = np.argsort(index)
    order = order[weights[order] > 0]
    reached, below = np.cumsum(weights[order]), np.cumsum(totals)[:-1]
    slack, share = 1e-11 * reached[-1], below / reached[-1]
    lower, upper = (
        index[order[np.searchsorted(reached[:-1], below + step)]] for step in (-slack, slack)
    )
    # A worst level that nobody reported must not catch those at the very bottom.
    return np.where(below > 0, lower + (1 - share) * (upper - lower), -2 * _TIED)
