"""How an equation's cut points follow from the parameters and from a respondent's covariates.

Edges number the cut points with the two ends of the scale: of J answers, answer j lies
between edges j and j + 1, edge 0 is minus infinity and edge J is plus infinity.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cutpoints.likelihood.columns import Columns, Index, Rows, Runs
from cutpoints.likelihood.information import Where
from cutpoints.likelihood.links import FAR, Array

Edge = int | Array
"""One edge for all rows, or an edge for each."""

Rate = float | Array


class Part(NamedTuple):
    """One linear predictor, and how fast it moves a row's lower and upper bound."""

    columns: Columns
    where: Where
    lower: Rate
    upper: Rate
    curved: bool = False  # It enters through exp, so each rate is its own derivative.


@dataclass(frozen=True)
class FixedCuts:
    """Cut points that are parameters themselves, the same for everyone."""

    where: slice

    @property
    def count(self) -> int:
        """The number of cut points."""
        return self.where.stop - self.where.start

    def take(self, rows: Rows) -> "FixedCuts":
        """Return the thresholds of the given rows."""
        return self

    def cuts(self, theta: Array) -> Array:
        """Return the cut points as (..., cut, row); the row axis broadcasts."""
        return theta[..., self.where, None]

    def edges(self, theta: Array, low: Edge, high: Edge) -> tuple[Array, Array]:
        """Return each row's two edges."""
        edges = np.empty((*theta.shape[:-1], self.count + 2))
        edges[..., 0], edges[..., 1:-1], edges[..., -1] = -FAR, theta[..., self.where], FAR
        return edges[..., np.atleast_1d(low)], edges[..., np.atleast_1d(high)]

    def parts(self, theta: Array, low: Edge, high: Edge, length: int) -> list[Part]:
        """Return the predictors on which those edges depend."""
        starts = run_starts(low, high)
        runs = Runs(starts, length)
        parts = []
        for edge, rates in ((low, (1.0, 0.0)), (high, (0.0, 1.0))):
            if isinstance(edge, int) and not 0 < edge <= self.count:
                continue
            # An end of the scale has zero density, so it may add its zeros to any cut.
            cut = np.minimum(np.maximum(np.atleast_1d(edge)[starts], 1), self.count) - 1
            parts.append(Part(runs, self.where.start + cut, *rates))
        return parts


@dataclass(frozen=True)
class VaryingCuts:
    """Cut points that are sums of linear predictors, some of them passed through exp.

    Edge j is `base[j] + sum_k uses[j, k] * value_k`.
    """

    indices: tuple[Index, ...]
    curved: tuple[bool, ...]
    uses: Array
    base: Array

    @property
    def count(self) -> int:
        """The number of cut points."""
        return len(self.base) - 2

    def take(self, rows: Rows) -> "VaryingCuts":
        """Return the thresholds of the given rows."""
        # The predictors share their columns, which should be copied once.
        distinct = {id(index.columns): index.columns for index in self.indices}
        taken = {key: columns.take(rows) for key, columns in distinct.items()}
        indices = tuple(Index(taken[id(index.columns)], index.where) for index in self.indices)
        return VaryingCuts(indices, self.curved, self.uses, self.base)

    def cuts(self, theta: Array) -> Array:
        """Return the cut points as (..., cut, row)."""
        values = np.broadcast_arrays(*(self._value(theta, k) for k in range(len(self.indices))))
        return self.uses[1:-1] @ np.stack(values, axis=-2) + self.base[1:-1, None]

    def edges(self, theta: Array, low: Edge, high: Edge) -> tuple[Array, Array]:
        """Return each row's two edges."""
        lower, upper = self.base[np.atleast_1d(low)], self.base[np.atleast_1d(high)]
        for k, in_lower, in_upper in self._used(low, high):
            value = self._value(theta, k)
            lower, upper = (
                sum_of_products(1.0, lower, in_lower, value),
                sum_of_products(1.0, upper, in_upper, value),
            )
        return lower, upper

    def parts(self, theta: Array, low: Edge, high: Edge, length: int) -> list[Part]:
        """Return the predictors on which those edges depend."""
        parts = []
        for k, in_lower, in_upper in self._used(low, high):
            if self.curved[k]:
                value = self._value(theta, k)
                in_lower, in_upper = (
                    sum_of_products(in_lower, value),
                    sum_of_products(in_upper, value),
                )
            parts.append(Part(*self.indices[k], in_lower, in_upper, self.curved[k]))
        return parts

    def _used(self, low: Edge, high: Edge) -> list[tuple[int, Rate, Rate]]:
        pairs = enumerate(zip(self.uses.T[:, low], self.uses.T[:, high], strict=True))
        return [(k, lower, upper) for k, (lower, upper) in pairs if lower.any() or upper.any()]

    def _value(self, theta: Array, k: int) -> Array:
        value = self.indices[k](theta)
        # A gap this wide is as good as infinite, and its square still fits in a float.
        return np.exp(np.minimum(value, 200.0)) if self.curved[k] else value


Thresholds = FixedCuts | VaryingCuts


class Form(NamedTuple):
    """How cut points follow from linear predictors t_j. By default cut j is t_j, so can cross."""

    log_gaps: bool = False  # cut j = cut (j - 1) + exp(t_j), after the first
    first_in_exp: bool = False  # cut 1 = constant - 1 + exp(slopes @ uncentred covariates)


FORMS = {"exponential": Form(True), "linear": Form(), "amended": Form(True, True)}


def varying_cuts(
    form: str, table: Array, columns: Columns, uncentred: Columns | None = None
) -> VaryingCuts:
    """Return a threshold form whose parameters stand at `table`, (cut, constant and slopes).

    `columns` are a constant and the covariates.
    """
    count, (log_gaps, first_in_exp) = len(table), FORMS[form]
    indices = [Index(columns, slice(int(row[0]), int(row[-1]) + 1)) for row in table]
    uses, base = np.tri(count) if log_gaps else np.eye(count), 0.0
    if first_in_exp:
        assert uncentred is not None
        start, stop = indices[0].where.start, indices[0].where.stop
        constant = Index(Runs.constant(columns.length), slice(start, start + 1))
        indices[:1] = constant, Index(uncentred, slice(start + 1, stop))
        uses, base = np.tri(count, count + 1, 1), -1.0
    curved = tuple(log_gaps and k > 0 for k in range(len(indices)))
    edges = np.concatenate([[-FAR], np.full(count, base), [FAR]])
    return VaryingCuts(tuple(indices), curved, np.pad(uses, ((1, 1), (0, 0))), edges)


def raised(thresholds: Thresholds, index: Index) -> VaryingCuts:
    """Return thresholds with a linear predictor added to every cut point."""
    if isinstance(thresholds, FixedCuts):
        table = np.r_[thresholds.where][:, None]
        thresholds = varying_cuts("linear", table, Runs.constant(index.columns.length))
    uses = np.column_stack([thresholds.uses, np.pad(np.ones(thresholds.count), 1)])
    return VaryingCuts(
        (*thresholds.indices, index), (*thresholds.curved, False), uses, thresholds.base
    )


def constants_of(form: str, cuts: Array) -> Array:
    """Return the constants that give these increasing cut points at zero covariates."""
    return np.append(cuts[0], np.log(np.diff(cuts))) if FORMS[form].log_gaps else cuts


def run_starts(low: Edge, high: Edge) -> Array:
    """Return where each run of rows with the same two edges begins."""
    if isinstance(low, int) or isinstance(high, int):
        return np.zeros(1, np.intp)
    changes = np.ones(len(low), bool)
    changes[1:] = (low[1:] != low[:-1]) | (high[1:] != high[:-1])
    return np.flatnonzero(changes)


def is_zero(rate: Rate) -> bool:
    """Say whether a rate is the constant zero."""
    return isinstance(rate, float) and rate == 0


def sum_of_products(a: Rate, x: Rate, b: Rate = 0.0, y: Rate = 0.0) -> Array:
    """Return `a * x + b * y`, without the passes over rows that constant 0s and 1s make idle."""
    first, second = _times(a, x), _times(b, y)
    total = second if is_zero(first) else first if is_zero(second) else first + second
    return total  # type: ignore[return-value]


def _times(rate: Rate, values: Rate) -> Rate:
    if is_zero(rate) or is_zero(values):
        return 0.0
    return values if isinstance(rate, float) and rate == 1 else rate * values
