"""The log-likelihood of many parameter vectors at once, which is what sampling spends on."""

from collections.abc import Callable

import numpy as np

from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import LOGIT, Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import FixedCuts
from cutpoints.parallel import in_order, slices

_CELLS = 60_000  # draws x rows in one temporary array, so that a few of them fit in cache
_BLOCK_ROWS = 1_024
_SHORTEST_RUN = 8
_TASK_DRAWS = 250


class BatchLikelihood:
    """Evaluates a likelihood at a (draw, parameter) array. Impossible draws get minus infinity."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._rows = likelihood.rows
        self._blocks = [
            block
            for question in likelihood.questions
            for block in question.blocks(_BLOCK_ROWS, _SHORTEST_RUN)
        ]

    def __call__(self, theta: Array, advance: Callable[[int], None] | None = None) -> Array:
        tasks = [theta[draws] for draws in slices(len(theta), _TASK_DRAWS)]
        totals = []
        for values in in_order(self._total, tasks, threaded=len(theta) * self._rows > 300_000):
            totals.append(values)
            if advance is not None:
                advance(len(values))
        return np.nan_to_num(np.concatenate(totals), nan=-np.inf, neginf=-np.inf)

    @np.errstate(all="ignore")
    def _total(self, theta: Array) -> Array:
        total = np.zeros(len(theta))
        for block in self._blocks:
            evaluate = _plain_logit if _is_plain_logit(block) else _general
            for draws in slices(len(theta), _CELLS // len(block)):
                total[draws] += evaluate(block, theta[draws])
        return total


def _general(block: Observed, theta: Array) -> Array:
    return block.total(block.log_probability(theta))


def _is_plain_logit(block: Observed) -> bool:
    equation = block.equation
    plain = equation.log_scale is None and isinstance(equation.thresholds, FixedCuts)
    return plain and equation.link is LOGIT and isinstance(block.low, int)


def _plain_logit(block: Observed, theta: Array) -> Array:
    """Sum the rows of one answer with a single exp and a single log each.

    With h half the gap between the cuts and d the mean's distance from their midpoint, the
    probability is sinh(h) / (cosh(h) + cosh(d)). Nothing is subtracted, so no digit is lost.
    """
    lower, upper = block.equation.thresholds.edges(theta, block.low, block.high)
    mean = block.equation.mean(theta)
    if block.low == 0 or block.high == block.equation.levels:
        odds = mean - upper if block.low == 0 else lower - mean
        np.exp(odds, out=odds)
        odds += 1
        total = -block.total(np.log(odds, out=odds))
    else:
        half_gap = (upper - lower) / 2
        odds = mean - (lower + half_gap)
        np.exp(odds, out=odds)
        odds += 1 / odds
        odds += 2 * np.cosh(half_gap)
        count = len(block) if block.weights is None else block.weights.sum()
        total = count * np.log(2 * np.sinh(half_gap[:, 0])) - block.total(np.log(odds, out=odds))
    overflowed = ~np.isfinite(total)
    if overflowed.any():
        total[overflowed] = _general(block, theta[overflowed])
    return total
