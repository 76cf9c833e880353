"""The answers that share group effects, laid out group by group."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cutpoints.likelihood.bounds import Rates
from cutpoints.likelihood.columns import Dense, Rows
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.thresholds import Rate
from cutpoints.parallel import consecutive


class Move(NamedTuple):
    """How a term enters one question. `theta[where]` is the lower triangle of its L there.

    Both bounds of an answer fall at `rate`: 1 for an effect in the mean, -1 for one that
    raises every cut point, and 0 for a question that the term leaves alone.
    """

    rate: float
    where: slice


@dataclass(frozen=True)
class RandomTerm:
    """Group g lowers the bounds of its respondent i by `rate * effects[:, i] @ L @ a_g`.

    `a_g` is standard normal. `members` and `effects` run over respondents, and `moves` over
    the questions, which may share one L or each have their own loading.
    """

    members: Array
    effects: Array
    count: int
    moves: tuple[Move, ...]

    @property
    def width(self) -> int:
        """The number of effects in each group."""
        return len(self.effects)

    @cached_property
    def roots(self) -> list[slice]:
        """Where each distinct L stands."""
        return distinct_roots(self.moves)

    def pooling(self, theta: Array) -> Array:
        """Return P, with orthonormal rows, such that `P @ theta` is one L to stand for them all.

        It is sum_r d_r L_r, with d_r in proportion to the first entry of L_r at this `theta`.
        """
        firsts = theta[[where.start for where in self.roots]]
        pooling = np.zeros((self.width * (self.width + 1) // 2, len(theta)))
        for where, share in zip(self.roots, firsts / np.linalg.norm(firsts), strict=True):
            pooling[:, where] = share * np.eye(len(pooling))
        return pooling


class Level(NamedTuple):
    """One way of splitting the rows, with the slots of all the terms that split them so."""

    members: Array
    groups: int
    slots: Array


class Placed(NamedTuple):
    """Each row's standardised bounds with every effect at zero, and its 1 / scale."""

    lower: Array
    upper: Array
    precision: Rate

    def shifted(self, shift: Array) -> tuple[Array, Array]:
        """Return the bounds once `shift` is added to the mean."""
        moved = shift if isinstance(self.precision, float) else shift * self.precision
        return self.lower - moved, self.upper - moved

    def take(self, rows: Rows) -> "Placed":
        """Return the given rows, behind a new axis along which the shift may vary."""
        return Placed(*(x if isinstance(x, float) else x[..., None, rows] for x in self))  # type: ignore[arg-type]


@dataclass
class RowGradient:
    """Derivatives of a function in each row's bounds, log scale and loadings."""

    lower: Array
    upper: Array
    log_scale: Array
    loadings: Array


class GroupedRows:
    """Rows sorted by a main term: the innermost if terms are nested, or else the largest.

    The standardised effects `a` form one vector, main term first and group by group.
    Both bounds of row i fall by shift_i = sum_s loadings[s, i] a[slots[s, i]], over its scale,
    where a term's loadings are rate * L'z_i. With `whole_groups`, a weight repeats its row's
    group and not the row, as when each respondent is a group.
    """

    def __init__(
        self, likelihood: Likelihood, terms: Sequence[RandomTerm], *, whole_groups: bool = False
    ) -> None:
        by_question = [replace(likelihood, questions=(q,)).blocks for q in likelihood.questions]
        self.blocks = [block for blocks in by_question for block in blocks]
        self.block_questions = [k for k, blocks in enumerate(by_question) for _ in blocks]
        self.link = self.blocks[0].equation.link
        respondents = np.concatenate([block.respondents for block in self.blocks])
        ranked = sorted(range(len(terms)), key=lambda k: (-terms[k].count, -terms[k].width))
        self.nested = all(
            _lies_within(terms[inner].members[respondents], terms[outer].members[respondents])
            for inner, outer in pairwise(ranked)
        )
        if not self.nested:
            ranked.sort(key=lambda k: -terms[k].count * terms[k].width)
        self._order = np.argsort(terms[ranked[0]].members[respondents], kind="stable")
        respondents = respondents[self._order]
        self._questions = np.repeat(self.block_questions, list(map(len, self.blocks)))[self._order]
        self.terms = [
            replace(
                term,
                members=term.members[respondents],
                effects=term.effects.take(respondents, axis=1)
                * np.array([move.rate for move in term.moves])[self._questions],
            )
            for term in (terms[k] for k in ranked)
        ]
        ends = np.cumsum([0, *(term.count * term.width for term in self.terms)])
        self.size = int(ends[-1])
        self.spans = [slice(int(start), int(stop)) for start, stop in pairwise(ends)]
        self.spans_as_given = [self.spans[ranked.index(k)] for k in range(len(terms))]
        self.slots = np.concatenate(
            [
                span.start + term.members * term.width + np.arange(term.width)[:, None]
                for term, span in zip(self.terms, self.spans, strict=True)
            ]
        )
        self.weights: Rate = 1.0
        self.group_weights: Array | None = None
        if self.blocks[0].weights is not None:
            self.weights = np.concatenate([block.weight for block in self.blocks])[self._order]
            if whole_groups:
                self.group_weights = np.zeros(self.main.count)
                self.group_weights[self.main.members], self.weights = self.weights, 1.0

    def __len__(self) -> int:
        return len(self._order)

    @property
    def main(self) -> RandomTerm:
        """The term by which the rows are sorted."""
        return self.terms[0]

    @property
    def scalar(self) -> bool:
        """Whether each row has one effect, so that the integral is one-dimensional."""
        return len(self.slots) == 1

    @cached_property
    def levels(self) -> list[Level]:
        """The distinct groupings, the main term's first; if nested, from the inside out."""
        levels: list[Level] = []
        ends = np.cumsum([term.width for term in self.terms])
        for term, end in zip(self.terms, ends, strict=True):
            slots = np.arange(end - term.width, end)
            if levels and np.array_equal(levels[-1].members, term.members):
                slots = np.append(levels.pop().slots, slots)
            levels.append(Level(term.members, term.count, slots))
        return levels

    def weights_of(self, rows: Rows) -> Rate:
        """Return the weights of the given rows."""
        return self.weights if isinstance(self.weights, float) else self.weights[rows]

    def placed(self, theta: Array) -> Placed:
        """Return the rows at one parameter vector or a batch."""
        joined = np.empty((2, *theta.shape[:-1], len(self)))
        for block, rows in zip(self.blocks, self._block_rows, strict=True):
            joined[0, ..., rows], joined[1, ..., rows] = block.equation.limits(
                theta, block.low, block.high
            )
        precision: Rate = 1.0
        if any(block.equation.log_scale is not None for block in self.blocks):
            scales = [block.equation.scale(theta) for block in self.blocks]
            precision = 1 / np.concatenate(scales, axis=-1).take(self._order, axis=-1)
        lower, upper = joined.take(self._order, axis=-1)
        return Placed(lower, upper, precision)

    def loadings(self, theta: Array) -> Array:
        """Return what multiplies each of a row's standardised effects: (..., slot, row)."""
        parts = [self._loadings_of(term, theta) for term in self.terms]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)

    def pooled_effects(self, term: RandomTerm, theta: Array) -> Array:
        """Return the z for which L'z are a term's loadings at `theta`, under its pooled L."""
        if len(term.roots) == 1:
            return term.effects
        root = lower_triangle(term.pooling(theta) @ theta, term.width)
        return np.linalg.solve(root.T, self._loadings_of(term, theta))

    def shift(self, loadings: Array, effects: Array) -> Array:
        """Return how far the effects lower each row's bounds, as a rise in its mean would."""
        return np.einsum("ij,...ij->...j", loadings, effects.take(self.slots, axis=-1))

    def design(self) -> sparse.csr_array:
        """Return Z, with rows in the order of `blocks`, for which the shift is Z b.

        b holds L a for each term, each of its distinct L, each effect and each group, so nested.
        """
        parts = []
        for term in self.terms:
            starts = {where.start: k for k, where in enumerate(term.roots)}
            root = np.array([starts.get(move.where.start, 0) for move in term.moves])
            slots = root[self._questions] * term.width + np.arange(term.width)[:, None]
            places = np.tile(self._order, term.width), (slots * term.count + term.members).ravel()
            shape = len(self), len(starts) * term.width * term.count
            parts.append(sparse.csr_array((term.effects.ravel(), places), shape=shape))
        return sparse.hstack(parts, format="csr")

    def gathered(self, loadings: Array, values: Array) -> Array:
        """Return the transpose of `shift`, applied to a value for each row."""
        return np.bincount(self.slots.ravel(), (loadings * values).ravel(), self.size)

    def by_main_group(self, values: Array) -> Array:
        """Sum the last axis over each main group's rows."""
        present, starts = self._runs
        totals = np.zeros((*values.shape[:-1], self.main.count))
        totals[..., present] = np.add.reduceat(values, starts, axis=-1)
        return totals

    def rates(self, theta: Array, by_row: RowGradient) -> list[Rates]:
        """Carry a gradient back to the linear predictors of each block."""
        by_root, first = [], 0
        for term in self.terms:
            row, column = np.tril_indices(term.width)
            by_root.append(term.effects[row] * by_row.loadings[first + column])
            first += term.width
        columns = np.vstack([by_row.lower, by_row.upper, by_row.log_scale, *by_root])
        if self.group_weights is not None:
            columns *= self.group_weights[self.main.members]
        columns = columns.take(self._unsorted, axis=1)
        wheres = [
            np.concatenate([np.r_[term.moves[question].where] for term in self.terms])
            for question in self.block_questions
        ]
        return [
            [
                *block.bounds(theta).rates(*columns[:3, rows]),
                (Dense(columns[3:, rows]), where, np.ones(len(block))),
            ]
            for block, rows, where in zip(self.blocks, self._block_rows, wheres, strict=True)
        ]

    def by_block(self, values: Array) -> list[Array]:
        """Return a value of each row in the order of the blocks, a piece for each."""
        unsorted = values.take(self._unsorted)
        return [unsorted[rows] for rows in self._block_rows]

    def chunks(self, most_rows: int) -> list[tuple[slice, Array, Array, Array]]:
        """Cut the rows between main groups: (rows, groups, where each starts, each row's group)."""
        present, starts = self._runs
        marks = np.unique(np.searchsorted(starts, np.arange(0, len(self), max(1, most_rows))))
        marks = np.append(marks[marks < len(starts)], len(starts))
        ends = np.append(starts, len(self))
        return [
            (
                slice(ends[first], ends[last]),
                present[first:last],
                starts[first:last] - starts[first],
                np.repeat(np.arange(last - first), np.diff(ends[first : last + 1])),
            )
            for first, last in pairwise(marks)
        ]

    def _loadings_of(self, term: RandomTerm, theta: Array) -> Array:
        if len(term.roots) == 1:
            root = lower_triangle(theta[..., term.roots[0]], term.width)
            return np.swapaxes(root, -1, -2) @ term.effects
        entries = np.stack([theta[..., move.where] for move in term.moves], axis=-2)
        roots = lower_triangle(entries, term.width)[..., self._questions, :, :]
        return np.einsum("...ijk,ji->...ki", roots, term.effects)

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        return np.unique(self.main.members, return_index=True)

    @cached_property
    def _unsorted(self) -> Array:
        places = np.empty_like(self._order)
        places[self._order] = np.arange(len(self))
        return places

    @cached_property
    def _block_rows(self) -> list[slice]:
        return consecutive(map(len, self.blocks))


def distinct_roots(moves: Iterable[Move]) -> list[slice]:
    """Return where each L stands that moves some question."""
    return list({move.where.start: move.where for move in moves if move.rate}.values())


def _lies_within(inner: Array, outer: Array) -> bool:
    """Say whether all rows of an inner group share their outer group."""
    parents = np.zeros(inner.max() + 1, outer.dtype)
    parents[inner] = outer
    return np.array_equal(parents[inner], outer)


def lower_triangle(entries: Array, width: int) -> Array:
    """Fill a lower-triangular matrix, row by row, from the last axis."""
    matrix = np.zeros((*entries.shape[:-1], width, width), entries.dtype)
    matrix[..., np.tri(width, dtype=bool)] = entries
    return matrix
