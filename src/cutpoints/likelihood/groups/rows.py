"""The answers that share group effects, laid out group by group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cutpoints.likelihood.bounds import Rates
from cutpoints.likelihood.columns import Dense
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.thresholds import Rate


@dataclass(frozen=True)
class Grouping:
    """Group g adds `effects[:, i] @ L @ a_g` to the mean of each of its rows i.

    `members` and `effects` run over respondents; `theta[where]` is L's lower triangle.
    """

    members: Array
    effects: Array
    count: int
    where: slice

    @property
    def width(self) -> int:
        """The number of effects in each group."""
        return len(self.effects)

    def root(self, theta: Array) -> Array:
        """Return L."""
        return lower_triangle(theta[..., self.where], self.width)


class Placed(NamedTuple):
    """Each row's standardised bounds with every effect at zero, and its 1 / scale."""

    lower: Array
    upper: Array
    precision: Rate

    def shifted(self, shift: Array) -> tuple[Array, Array]:
        """Return the bounds once `shift` is added to the mean."""
        moved = shift if isinstance(self.precision, float) else shift * self.precision
        return self.lower - moved, self.upper - moved

    def take(self, rows: slice) -> "Placed":
        """Return the given rows, behind a new axis along which the shift may vary."""
        return Placed(*(x if isinstance(x, float) else x[..., None, rows] for x in self))  # type: ignore[arg-type]


@dataclass
class Pull:
    """Derivatives of a function in each row's bounds, log scale and loadings."""

    lower: Array
    upper: Array
    log_scale: Array
    loadings: Array


class GroupedRows:
    """Rows sorted by the grouping with the most effects, which is called the main one.

    The standardised effects `a` form one vector, main grouping first and group by group.
    A row's mean gains `(loadings * a[slots]).sum(axis=0)`. With `whole_groups`, a weight
    repeats its row's group and not the row, as when each respondent is a group.
    """

    def __init__(
        self, likelihood: Likelihood, groupings: Sequence[Grouping], *, whole_groups: bool = False
    ) -> None:
        self.blocks = likelihood.blocks
        self.link = self.blocks[0].equation.link
        respondents = np.concatenate([block.respondents for block in self.blocks])
        ranked = sorted(
            range(len(groupings)), key=lambda k: -groupings[k].count * groupings[k].width
        )
        self._order = np.argsort(groupings[ranked[0]].members[respondents], kind="stable")
        respondents = respondents[self._order]
        self.groupings = [
            replace(
                grouping,
                members=grouping.members[respondents],
                effects=grouping.effects.take(respondents, axis=1),
            )
            for grouping in (groupings[k] for k in ranked)
        ]
        ends = np.cumsum([0, *(grouping.count * grouping.width for grouping in self.groupings)])
        self.size = int(ends[-1])
        self.spans = [slice(int(start), int(stop)) for start, stop in pairwise(ends)]
        self.spans_as_given = [self.spans[ranked.index(k)] for k in range(len(groupings))]
        self.slots = np.concatenate(
            [
                span.start + grouping.members * grouping.width + np.arange(grouping.width)[:, None]
                for grouping, span in zip(self.groupings, self.spans, strict=True)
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
    def main(self) -> Grouping:
        """The grouping by which the rows are sorted."""
        return self.groupings[0]

    @property
    def scalar(self) -> bool:
        """Whether each row has one effect, so that the integral is one-dimensional."""
        return len(self.slots) == 1

    def placed(self, theta: Array) -> Placed:
        """Return the rows at one parameter vector or a batch."""
        joined = np.empty((2, *theta.shape[:-1], len(self)))
        for block, rows in zip(self.blocks, self._block_rows, strict=True):
            joined[0, ..., rows], joined[1, ..., rows] = block.equation.limits(
                theta, block.low, block.high
            )
        precision: Rate = 1.0
        if self.blocks[0].equation.log_scale is not None:
            scales = [block.equation.scale(theta) for block in self.blocks]
            precision = 1 / np.concatenate(scales, axis=-1).take(self._order, axis=-1)
        lower, upper = joined.take(self._order, axis=-1)
        return Placed(lower, upper, precision)

    def loadings(self, theta: Array) -> Array:
        """Return what multiplies each of a row's standardised effects: (..., slot, row)."""
        parts = [np.swapaxes(g.root(theta), -1, -2) @ g.effects for g in self.groupings]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-2)

    def shift(self, loadings: Array, effects: Array) -> Array:
        """Return what the effects add to each row's mean."""
        return np.einsum("ij,...ij->...j", loadings, effects.take(self.slots, axis=-1))

    def gathered(self, loadings: Array, values: Array) -> Array:
        """Return the transpose of `shift`, applied to a value for each row."""
        return np.bincount(self.slots.ravel(), (loadings * values).ravel(), self.size)

    def by_main_group(self, values: Array) -> Array:
        """Sum the last axis over each main group's rows."""
        present, starts = self._runs
        totals = np.zeros((*values.shape[:-1], self.main.count))
        totals[..., present] = np.add.reduceat(values, starts, axis=-1)
        return totals

    def rates(self, theta: Array, pull: Pull) -> list[Rates]:
        """Carry a pull back to the linear predictors of each block."""
        by_root, first = [], 0
        for grouping in self.groupings:
            row, column = np.tril_indices(grouping.width)
            by_root.append(grouping.effects[row] * pull.loadings[first + column])
            first += grouping.width
        columns = np.vstack([pull.lower, pull.upper, pull.log_scale, *by_root])
        if self.group_weights is not None:
            columns *= self.group_weights[self.main.members]
        columns = columns.take(self._unsorted, axis=1)
        where = np.concatenate([np.r_[grouping.where] for grouping in self.groupings])
        return [
            [
                *block.bounds(theta).rates(*columns[:3, rows]),
                (Dense(columns[3:, rows]), where, np.ones(len(block))),
            ]
            for block, rows in zip(self.blocks, self._block_rows, strict=True)
        ]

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
        return [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, self.blocks)]))]


def lower_triangle(entries: Array, width: int) -> Array:
    """Fill a lower-triangular matrix, row by row, from the last axis."""
    matrix = np.zeros((*entries.shape[:-1], width, width), entries.dtype)
    matrix[..., np.tri(width, dtype=bool)] = entries
    return matrix
