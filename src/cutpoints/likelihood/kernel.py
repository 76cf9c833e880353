"""The log-likelihood of a list of equations over one parameter vector."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cutpoints.likelihood.bounds import row_gradients
from cutpoints.likelihood.columns import Matrix, summed_by
from cutpoints.likelihood.information import Information, empty_information
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed, row_keys
from cutpoints.likelihood.thresholds import sum_of_products
from cutpoints.parallel import in_order, slices

BLOCK_ROWS = 16_384
_SHORTEST_RUN = 1_000
_LANES = 8  # Sums are grouped the same way on any number of threads.
_THREADED_ROWS = 40_000


class Derivatives(NamedTuple):
    """A log density, its gradient, and minus its Hessian."""

    value: float
    gradient: Array
    information: Information

    def plus(self, other: "Derivatives") -> "Derivatives":
        """Return the derivatives of the sum of two densities."""
        return Derivatives(*map(operator.add, self, other))


@dataclass(frozen=True)
class Likelihood:
    """A weighted sum of log probabilities over the rows of every question.

    With `banded_cuts`, that many leading parameters are fixed cut points, and the
    information comes back banded in them.
    """

    questions: tuple[Observed, ...]
    size: int
    banded_cuts: int = 0

    @property
    def rows(self) -> int:
        """The number of terms in the sum."""
        return sum(map(len, self.questions))

    @cached_property
    def total_weight(self) -> float:
        """The number of answers that the terms stand for."""
        return float(sum(len(q) if q.weights is None else q.weights.sum() for q in self.questions))

    @cached_property
    def blocks(self) -> list[Observed]:
        """The rows in pieces small enough to stay in cache."""
        return [
            block
            for question in self.questions
            for block in question.blocks(BLOCK_ROWS, _SHORTEST_RUN)
        ]

    def derivatives(self, theta: Array) -> Derivatives:
        """Return the log-likelihood, its gradient and the observed information."""

        @np.errstate(all="ignore")
        def lane(blocks: Sequence[Observed]) -> Derivatives:
            value, gradient = 0.0, np.zeros(self.size)
            information = empty_information(self.size, self.banded_cuts)
            for block in blocks:
                bounds = block.bounds(theta)
                terms = block.equation.link.interval(bounds.lower, bounds.upper)
                value += float(block.total(terms.log_p))
                if not np.isfinite(value):
                    break
                # The information is the Hessian of minus the log-likelihood.
                d_lower, d_upper, *second = (
                    np.multiply(t, -block.weight, out=t) for t in terms[1:]
                )
                bounds.add_gradient(gradient, d_lower, d_upper)
                bounds.add_curvature(information, tuple(second), (d_lower, d_upper))
            return Derivatives(value, -gradient, information)

        return functools.reduce(Derivatives.plus, self._over_lanes(lane))

    def value_and_gradient(self, theta: Array) -> tuple[float, Array]:
        """Return the log-likelihood and its gradient."""

        @np.errstate(all="ignore")
        def lane(blocks: Sequence[Observed]) -> tuple[float, Array]:
            value, gradient = 0.0, np.zeros(self.size)
            for block in blocks:
                bounds = block.bounds(theta)
                log_p, *slopes = block.equation.link.interval_slopes(bounds.lower, bounds.upper)
                value += float(block.total(log_p))
                bounds.add_gradient(
                    gradient, *(sum_of_products(block.weight, slope) for slope in slopes)
                )
            return value, gradient

        values, gradients = zip(*self._over_lanes(lane), strict=True)
        return sum(values), functools.reduce(operator.add, gradients)

    def expected_information(self, theta: Array) -> Array:
        """Return the information averaged over every answer that each row could have given."""

        @np.errstate(all="ignore")
        def lane(blocks: Sequence[Observed]) -> Array:
            information = empty_information(self.size)
            for block in blocks:
                for answer in range(block.equation.levels):
                    bounds = block.equation.bounds(theta, answer, answer + 1)
                    log_p, *slopes = block.equation.link.interval_slopes(bounds.lower, bounds.upper)
                    weights = np.exp(log_p) * block.weight
                    # An answer that cannot occur, or whose cuts have crossed, adds nothing.
                    possible = weights > 0
                    weights, d_lower, d_upper = (
                        np.where(possible, values, 0) for values in (weights, *slopes)
                    )
                    by_lower = weights * d_lower
                    second = (by_lower * d_lower, by_lower * d_upper, weights * d_upper * d_upper)
                    bounds.add_curvature(information, second)
            return information.dense()

        return functools.reduce(operator.add, self._over_lanes(lane))

    def scores(self, theta: Array, respondents: int) -> Matrix:
        """Return each respondent's gradient, summed over their answers and not weighted.

        The result is (respondent, parameter), and sparse if there are many parameters.
        """

        def of_block(block: Observed) -> Matrix:
            bounds = block.bounds(theta)
            _, *slopes = block.equation.link.interval_slopes(bounds.lower, bounds.upper)
            return row_gradients(bounds.rates(*slopes), len(block), self.size)

        scores, listed = None, []
        for block in self.blocks:
            gradients = of_block(block)
            if isinstance(gradients, np.ndarray):
                scores = np.zeros((respondents, self.size)) if scores is None else scores
                scores[block.respondents] += gradients
            else:
                listed.append(gradients)
        if scores is not None:
            return scores
        owners = np.concatenate([block.respondents for block in self.blocks])
        return summed_by(sparse.vstack(listed, format="csr"), owners, respondents)

    def collapsed(self) -> "Likelihood":
        """Return the same function on merged rows, for the questions whose rows repeat often."""
        return replace(self, questions=tuple(map(_collapsed_if_repetitive, self.questions)))

    def thinned(self, rows: int) -> "Likelihood":
        """Return about that many rows, spread evenly over every question and answer."""
        step = max(1, self.rows // rows)
        return replace(
            self, questions=tuple(q.take(np.arange(0, len(q), step)) for q in self.questions)
        )

    def _over_lanes(self, lane: Callable) -> list:
        if self.rows < _THREADED_ROWS:
            return [lane(self.blocks)]
        step = -(-len(self.blocks) // _LANES)
        return list(in_order(lane, [self.blocks[part] for part in slices(len(self.blocks), step)]))


def _collapsed_if_repetitive(question: Observed) -> Observed:
    probe = question.equation.take(slice(0, 2_000))
    if len(np.unique(row_keys(probe))) > 0.8 * probe.length:
        return question
    return question.collapsed()
