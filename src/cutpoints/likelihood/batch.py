"""The log-likelihood of many parameter vectors at once, which is what sampling spends on."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cutpoints.likelihood.columns import Dense
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import LOGIT, Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import FixedCuts
from cutpoints.parallel import in_order, slices

_CELLS = 60_000  # draws x rows in one temporary array, so that a few of them fit in cache
_BLOCK_ROWS = 1_024
_SHORTEST_RUN = 8
_TASK_DRAWS = 150
_LOGIT_ROWS = 1280
_FOLD = 32
_LOWEST_CUT = -20  # Above it, no product of `_FOLD` factors can underflow.


class BatchLikelihood:
    """Evaluates a likelihood at a (draw, parameter) array. Impossible draws get minus infinity."""

    def __init__(self, likelihood: Likelihood, centre: Array | None = None) -> None:
        self._rows = likelihood.rows
        self._terms: list[Callable[[Array], Array]] = []
        for question in likelihood.questions:
            blocks = question.blocks(_BLOCK_ROWS, _SHORTEST_RUN)
            if _is_plain_logit(blocks[0]):
                self._terms.append(_PlainLogit(question))
            else:
                self._terms += [partial(_general, _in_order_at(block, centre)) for block in blocks]

    def __call__(self, theta: Array, advance: Callable[[int], None] | None = None) -> Array:
        tasks = [theta[draws] for draws in slices(len(theta), _TASK_DRAWS)]
        totals = []
        for values in in_order(self._total, tasks, threaded=len(theta) * self._rows > 500_000):
            totals.append(values)
            if advance is not None:
                advance(len(values))
        return np.nan_to_num(np.concatenate(totals), nan=-np.inf, neginf=-np.inf)

    @np.errstate(all="ignore")
    def _total(self, theta: Array) -> Array:
        return sum((term(theta) for term in self._terms), np.zeros(len(theta)))


def _in_order_at(block: Observed, centre: Array | None) -> Observed:
    """Sort rows by their bounds: the normal CDF branches, and is twice as fast on sorted values."""
    if centre is None or not isinstance(block.low, int):
        return block
    lower, upper = block.equation.limits(centre, block.low, block.high)
    return block.take(np.argsort(lower if block.low else upper, kind="stable"))


def _general(block: Observed, theta: Array) -> Array:
    parts = slices(len(theta), _CELLS // len(block))
    return np.concatenate([block.total(block.log_probability(theta[draws])) for draws in parts])


def _is_plain_logit(block: Observed) -> bool:
    equation = block.equation
    plain = equation.log_scale is None and isinstance(equation.thresholds, FixedCuts)
    plain &= equation.offset is None and isinstance(equation.location.columns, Dense)
    return plain and equation.link is LOGIT and isinstance(block.low, int)


class _PlainLogit:
    """The commonest model, at the cost of one exp for each row and draw.

    With m = exp(mean) and a, b = exp of the cuts below and above, p = b / (b + m) - a / (a + m):

        log p = log(b - a) + mean - log(a + m) - log(b + m).

    The first two terms sum over rows in closed form; for the others, several rows are multiplied
    before one log. A draw whose product leaves the range of floats is redone in the general way.
    """

    def __init__(self, question: Observed) -> None:
        equation = question.equation
        self._question, self._thresholds = question, equation.thresholds
        self._slopes, self._levels = equation.location.where, equation.levels
        blocks = question.blocks(_LOGIT_ROWS, 1)
        self._blocks = [
            (block, block.equation.location.columns.dense().T.copy()) for block in blocks
        ]
        self._counts = question.answer_totals()
        # The lowest answer has a = 0, so log p = log b - log(b + m), with no term in the mean.
        above = np.asarray(question.low > 0) * question.weight
        self._column_totals = equation.location.columns.total(above)

    def __call__(self, theta: Array) -> Array:
        cuts, slopes = self._thresholds.cuts(theta)[..., 0].T, theta[:, self._slopes].T.copy()
        given = self._counts[1:-1] > 0
        log_gaps = cuts[1:][given] + np.log(-np.expm1(cuts[:-1][given] - cuts[1:][given]))
        total = (
            self._column_totals @ slopes
            + self._counts[0] * cuts[0]
            + self._counts[1:-1][given] @ log_gaps
        )
        exp_cuts, base_two = np.exp(cuts, order="C"), slopes / np.log(2)  # exp2 is the faster
        scratch = np.empty((max(len(block) for block, _ in self._blocks), len(theta)))
        for block, columns in self._blocks:
            odds = np.matmul(columns, base_two, out=scratch[: len(block)])
            np.exp2(odds, out=odds)
            odds += exp_cuts[max(block.low - 1, 0)]
            total -= _sum_of_logs(odds, block.weights)
            if 0 < block.low < self._levels - 1:
                odds += exp_cuts[block.low] - exp_cuts[block.low - 1]
                total -= _sum_of_logs(odds, block.weights)
        if (unsafe := ~np.isfinite(total) | (cuts[0] < _LOWEST_CUT)).any():
            blocks = self._question.blocks(_BLOCK_ROWS, _SHORTEST_RUN)
            total[unsafe] = sum(_general(block, theta[unsafe]) for block in blocks)
        return total


def _sum_of_logs(values: Array, weights: Array | None) -> Array:
    """Sum over the first axis."""
    if weights is not None:
        return weights @ np.log(values)
    whole = len(values) - len(values) % _FOLD
    folded = values[:whole].reshape(_FOLD, -1, values.shape[1]).prod(axis=0)
    return np.log(folded, out=folded).sum(axis=0) + np.log(values[whole:].prod(axis=0))
