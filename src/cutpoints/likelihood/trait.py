"""The likelihood of items that measure one trait, on a grid of its values that everyone shares.

With P(item <= j | t) = F(cut_j - loading t) and t ~ N(x'b, sd), an answer's probability at a node
is the same for everyone who gave it. So the link is evaluated once for each answer and node, and
the rest is matrix products.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import FAR, Array, Link
from cutpoints.parallel import slices

_REACH = 7.0  # prior sds on each side of a respondent's mean
_MOST_NODES = 4_000
_BLOCK_ROWS = 256
_NO_MASS = 1e-12
_MOST_TERMS, _LAST_TERM = 24, 1e-6  # of the series for the missing information


class Posteriors(NamedTuple):
    """The trait of some respondents given their answers, as (respondent, node) probabilities."""

    rows: Array
    window: slice  # the nodes at which any of them has mass
    chances: Array
    log_likelihood: Array


class _Block(NamedTuple):
    rows: Array
    given: sparse.csr_array  # (respondent, answer)
    weights: Array


@dataclass(frozen=True, eq=False)
class Items:
    """Items with these numbers of cut points. Answers are numbered through all the items.

    The parameters are the cut points item by item, `width` coefficients, and the loadings.
    """

    link: Link
    cuts: Array
    width: int = 0

    @cached_property
    def first(self) -> Array:
        """The number of each item's lowest answer, and last the number that means no answer."""
        return np.append(0, np.cumsum(self.cuts + 1))

    @cached_property
    def item(self) -> Array:
        """The item of each answer."""
        return np.repeat(np.arange(len(self.cuts)), self.cuts + 1)

    @property
    def coef(self) -> slice:
        """Where the coefficients stand."""
        return slice(total := int(self.cuts.sum()), total + self.width)

    @property
    def loadings(self) -> slice:
        """Where the loadings stand."""
        return slice(self.coef.stop, self.coef.stop + len(self.cuts))

    @cached_property
    def places(self) -> Array:
        """Each answer's lower cut, upper cut and loading; -1 where it has none."""
        upper = np.arange(len(self.item)) - self.item
        places = np.column_stack([upper - 1, upper, self.loadings.start + self.item])
        places[self.first[:-1], 0] = places[self.first[1:] - 1, 1] = -1
        return places

    def bounds(self, theta: Array, trait: Array) -> tuple[Array, Array]:
        """Return the bounds of the error around each answer, as (..., answer, trait value)."""
        lower, upper, loading = (theta[..., places, None] for places in self.places.T)
        mean, is_end = loading * trait, self.places[:, :2, None] < 0
        return np.where(is_end[:, 0], -FAR, lower - mean), np.where(is_end[:, 1], FAR, upper - mean)

    def probabilities(self, theta: Array, trait: Array) -> Array:
        """Return each answer's probability, as (..., answer, trait value)."""
        return np.exp(self.link.log_interval(*self.bounds(theta, trait)))

    def information(self, theta: Array, trait: Array) -> Array:
        """Return the Fisher information about the trait, as (..., item, trait value)."""
        log_p, lower, upper = self.link.interval_slopes(*self.bounds(theta, trait))
        each = self.by_item(np.exp(log_p) * (lower + upper) ** 2)
        return theta[..., self.loadings, None] ** 2 * each

    def by_item(self, values: Array) -> Array:
        """Sum (..., answer, trait value) over each item's answers."""
        return np.add.reduceat(values, self.first[:-1], axis=-2)

    def step(self, theta: Array, sd: float = 1.0) -> float:
        """Return a little less than the least sd that anyone's trait can have, given their answers.

        With nodes one sd apart the trapezoid rule errs by about 2 exp(-2 pi^2), or 5e-9.
        """
        curvature = -float(self.link.slope_derivative(np.zeros(())))  # the most that an answer has
        return 0.9 * float(sd**-2 + curvature * theta[self.loadings] @ theta[self.loadings]) ** -0.5


@dataclass(frozen=True, eq=False)
class TraitLikelihood:
    """Each respondent's answers, integrated over their trait.

    `answers` is (respondent, item), numbered as `items` does, and `columns` is (respondent,
    coefficient). With `free_sd`, one more parameter is the log of the trait's sd.
    """

    items: Items
    answers: Array
    columns: Array
    weights: Array
    free_sd: bool = False

    @classmethod
    def of_codes(
        cls, items: Items, codes: list[Array], columns: Array, weights: Array, free_sd: bool = False
    ) -> "TraitLikelihood":
        """Take each item's answers counted from zero, with -1 for none."""
        answers = np.empty((len(weights), len(codes)), np.int32)
        for item, each in enumerate(codes):
            answers[:, item] = np.append(np.arange(*items.first[item : item + 2]), items.first[-1])[
                each
            ]
        return cls(items, answers, columns, weights, free_sd)

    @property
    def size(self) -> int:
        """The number of parameters."""
        return self.items.loadings.stop + self.free_sd

    @property
    def total_weight(self) -> float:
        """About how many answers the terms stand for."""
        return float(self.weights.sum()) * self.answers.shape[1]

    def take(self, rows: Array | slice) -> "TraitLikelihood":
        """Return the likelihood of some respondents."""
        kept = {name: getattr(self, name)[rows] for name in ("answers", "columns", "weights")}
        return replace(self, **kept)

    def prior(self, theta: Array) -> tuple[Array, float]:
        """Return each respondent's mean trait, and the sd about it."""
        return self.columns @ theta[self.items.coef], np.exp(theta[-1]) if self.free_sd else 1.0

    def grid(self, theta: Array, finer: int = 1) -> Array | None:
        """Return nodes that integrate accurately here, or None if that would take too many."""
        mean, sd = self.prior(theta)
        step = self.items.step(theta, sd)
        low, high = mean.min() - _REACH * sd, mean.max() + _REACH * sd
        return np.arange(low, high, step / finer) if high - low < _MOST_NODES * step else None

    def posteriors(
        self, theta: Array, nodes: Array, least: float = _NO_MASS
    ) -> Iterator[Posteriors]:
        """Yield the posteriors a block at a time, less the nodes where all are below `least`."""
        mean, sd = self.prior(theta)
        log_p = self.items.link.log_interval(*self.items.bounds(theta, nodes))
        log_p = np.vstack([log_p, np.zeros(len(nodes))])
        constant = np.log((nodes[1] - nodes[0]) / (sd * np.sqrt(2 * np.pi)))
        for rows, given, _ in self._blocks:
            joint = given @ log_p
            own = mean[rows, None] if self.items.width else 0
            joint -= ((nodes - own) / sd) ** 2 / 2
            top = joint.max(axis=1)
            joint -= top[:, None]
            held = np.flatnonzero(~(joint.max(axis=0) < np.log(least)))
            window = slice(held[0], held[-1] + 1)
            chances = np.exp(joint[:, window])
            total = chances.sum(axis=1)
            chances /= total[:, None]
            yield Posteriors(rows, window, chances, top + np.log(total) + constant)

    def values(self, thetas: Array, advance: Callable[[int], None] | None = None) -> Array:
        """Return the log-likelihood of each row of parameters."""
        values = np.full(len(thetas), -np.inf)
        for place, theta in enumerate(thetas):
            if (nodes := self.grid(theta)) is not None:
                parts = self.posteriors(theta, nodes)
                values[place] = sum(self.weights[x.rows] @ x.log_likelihood for x in parts)
            if advance:
                advance(1)
        return values

    def merged(self) -> "TraitLikelihood":
        """Return the same function with a row for each distinct respondent."""
        keys = np.hstack([self.answers, self.columns])
        _, first, kind = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return replace(self.take(first), weights=np.bincount(kind.ravel(), self.weights))

    def moments(self, theta: Array) -> tuple[Array, Array]:
        """Return the mean and variance of each respondent's trait, given their answers."""
        nodes, moments = self.grid(theta), np.full((len(self.weights), 2), np.nan)
        if nodes is not None:
            for part in self.posteriors(theta, nodes):
                moments[part.rows] = part.chances @ nodes[part.window, None] ** [1, 2]
        return moments[:, 0], moments[:, 1] - moments[:, 0] ** 2

    def value_and_gradient(self, theta: Array) -> tuple[float, Array]:
        """Return the log-likelihood and its gradient."""
        return self.derivatives(theta, terms=0)[:2]

    @np.errstate(all="ignore")
    def derivatives(self, theta: Array, terms: int = _MOST_TERMS) -> Derivatives:
        """Return the log-likelihood, its gradient and the observed information.

        By Louis (1982), that is the information were the trait known, less the posterior
        covariance of the scores. The covariance is a sum over the polynomials that are orthonormal
        under each posterior, of which the first few give nearly all: `terms` can cut it short.
        """
        size, (mean, sd) = self.size, self.prior(theta)
        # A last row and column take what belongs to no parameter.
        value, gradient, matrix = 0.0, np.zeros(size + 1), np.zeros((size + 1, size + 1))
        if (nodes := self.grid(theta)) is None:
            return Derivatives(-np.inf, gradient[:-1], DenseInformation(matrix[:-1, :-1]))
        slopes, curvatures = self._answer_derivatives(theta, nodes)
        counts, moments = np.zeros((slopes.shape[1], len(nodes))), np.zeros((len(mean), 2))
        for block, part in zip(self._blocks, self.posteriors(theta, nodes), strict=True):
            value += float(block.weights @ part.log_likelihood)
            if not np.isfinite(value):
                break
            counts[:, part.window] += block.given.T @ (part.chances * block.weights[:, None])
            moments[part.rows] = part.chances @ nodes[part.window, None] ** [1, 2]
            series = _orthonormal(part.chances, nodes[part.window], block.weights, terms)
            sizes = []
            for scores in self._projected(part, series, slopes, nodes, mean, sd):
                missing = scores.T @ scores
                matrix[:-1, :-1] -= missing
                sizes.append(missing.trace())
                if not sizes[-1] > _LAST_TERM * sizes[0]:
                    break
        places = self.items.places
        np.add.at(gradient, places, np.einsum("aq,qak->ak", counts[:-1], slopes[:, :-1]))
        if terms:
            # Each is a curvature's total times 1, -t and t^2, as a loading moves both bounds by -t.
            powers = (-nodes[:, None]) ** [0, 1, 2]
            aa, ab, bb = ((counts[:-1] * each @ powers).T for each in curvatures)
            a, b, both = (aa + ab)[1], (ab + bb)[1], (aa + 2 * ab + bb)[2]
            known = np.array([[aa[0], ab[0], a], [ab[0], bb[0], b], [a, b, both]]).T
            np.subtract.at(matrix, (places[:, :, None], places[:, None, :]), known)
        self._add_prior(gradient[:-1], matrix[:-1, :-1], moments, mean, sd)
        return Derivatives(value, gradient[:-1], DenseInformation(matrix[:-1, :-1]))

    def scores(self, theta: Array, respondents: int) -> Array:
        """Return each respondent's gradient, not weighted, as (respondent, parameter)."""
        nodes, scores = self.grid(theta), np.empty((respondents, self.size))
        assert nodes is not None
        slopes, prior = self._answer_derivatives(theta, nodes)[0], self.prior(theta)
        for part in self.posteriors(theta, nodes):
            (scores[part.rows],) = self._projected(
                part, iter([part.chances]), slopes, nodes, *prior
            )
        return scores

    @cached_property
    def _blocks(self) -> list[_Block]:
        """Like respondents go together, so that a block needs few of the nodes."""
        items, (count, width) = self.items, self.answers.shape
        height = (np.arange(len(items.item)) - items.first[items.item]) / items.cuts[items.item]
        height = np.append(height - 0.5, 0)
        order = np.argsort(sum(height[each] for each in self.answers.T), kind="stable")
        ones, blocks = np.ones(_BLOCK_ROWS * width), []
        for part in slices(count, _BLOCK_ROWS):
            rows = order[part]
            starts = np.arange(len(rows) + 1, dtype=np.int32) * width
            entries = ones[: starts[-1]], self.answers[rows].ravel(), starts
            given = sparse.csr_array(entries, shape=(len(rows), len(height)))
            blocks.append(_Block(rows, given, self.weights[rows]))
        return blocks

    def _answer_derivatives(self, theta: Array, nodes: Array) -> tuple[Array, list[Array]]:
        """Return log P's slopes in `places`, (node, answer, 3), and curvatures in its bounds."""
        _, lower, upper, aa, ab, bb = self.items.link.interval(*self.items.bounds(theta, nodes))
        slopes = np.zeros((len(nodes), len(lower) + 1, 3))
        slopes[:, :-1] = np.array([lower, upper, -nodes * (lower + upper)]).T

        return slopes, [aa, ab, bb]

    def _projected(
        self,
        part: Posteriors,
        series: Iterator[Array],
        slopes: Array,
        nodes: Array,
        mean: Array,
        sd: float,
    ) -> Iterator[Array]:
        """For each (respondent, node) array, yield its sums of the scores at a known trait."""
        scores = None
        for masses in series:
            if scores is None:
                count, answers, mean = len(masses), self.answers[part.rows], mean[part.rows]
                table = slopes[part.window].reshape(masses.shape[1], -1)
                powers = nodes[part.window, None] ** [0, 1, 2]
                places = np.vstack([self.items.places, [-1] * 3]) % (self.size + 1)
                row = np.arange(count)[:, None]
                source = (answers + row * slopes.shape[1]).ravel()
                target = (places[answers].reshape(count, -1) + row * (self.size + 1)).ravel()
                scores = np.zeros((count, self.size + 1))
            scores.ravel()[target] = (masses @ table).reshape(-1, 3).take(source, axis=0).ravel()
            total, first, second = (masses @ powers).T
            above = (first - mean * total) / sd**2
            scores[:, self.items.coef] = self.columns[part.rows] * above[:, None]
            if self.free_sd:
                scores[:, -2] = (second - mean * first) / sd**2 - mean * above - total
            yield scores[:, :-1]

    def _add_prior(
        self, gradient: Array, matrix: Array, moments: Array, mean: Array, sd: float
    ) -> None:
        """Add the expected derivatives of log N(t; x'b, sd)."""
        (first, second), coef, weights = moments.T, self.items.coef, self.weights
        gradient[coef] = (weights * (first - mean)) @ self.columns / sd**2
        matrix[coef, coef] += (self.columns.T * weights) @ self.columns / sd**2
        if self.free_sd:
            squares = weights @ (second - 2 * mean * first + mean**2) / sd**2
            gradient[-1] = squares - weights.sum()
            matrix[-1, -1] += 2 * squares
            matrix[-1, coef] += 2 * gradient[coef]
            matrix[coef, -1] += 2 * gradient[coef]


def _orthonormal(chances: Array, nodes: Array, weights: Array, terms: int) -> Iterator[Array]:
    """Yield sqrt(weight) x chances x each row's orthonormal polynomial of degree 1, 2, ..."""
    if not terms:
        return
    current = np.sqrt(chances)
    root, earlier = current * np.sqrt(weights)[:, None], None
    for _ in range(min(terms, len(nodes) - 1)):
        # Stieltjes' recurrence, on the polynomials times the root of the chances.
        following = current * nodes
        following -= np.einsum("iq,iq->i", following, current)[:, None] * current
        if earlier is not None:
            following -= earlier
        length = np.sqrt(np.einsum("iq,iq->i", following, following))[:, None]
        earlier, current = current * length, following / length
        yield root * current
