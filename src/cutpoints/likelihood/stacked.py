"""Every answer in one array of (row, lane), for samplers that need thousands of gradients.

A lane is one parameter vector. All that does not depend on it is worked out beforehand, so a
gradient costs a few dozen array operations whatever the number of lanes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cutpoints.likelihood.columns import Index, Sparse
from cutpoints.likelihood.links import FAR, LOGIT, PROBIT, Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import VaryingCuts
from cutpoints.parallel import consecutive

_ROUGH_FAR = 1e6
_ROUGH_GAP = 1e-6  # Single precision cannot tell closer bounds apart.


class Stacked:
    """The log-likelihood and its gradient, given parameters and effects as (entry, lane).

    `design @ effects` is added to the means. If `rough`, the gradient is a quick approximation
    in single precision, and there is no value.
    """

    def __init__(
        self, blocks: Sequence[Observed], size: int, design: sparse.csr_array, *, rough: bool
    ) -> None:
        self._link = blocks[0].equation.link
        self._rough = rough and self._link in (LOGIT, PROBIT)
        dtype: Any = np.float32 if self._rough else np.float64
        self.dtype = dtype
        self._far = np.array([[-1], [1]], dtype) * (_ROUGH_FAR if self._rough else FAR)
        placed = list(zip(blocks, consecutive(map(len, blocks)), strict=True))
        length = placed[-1][1].stop
        means = [(block.equation.location, rows) for block, rows in placed]
        self._means = [_Linear(*mean, dtype) for mean in means if len(np.r_[mean[0].where])]
        self._scales = [
            _Linear(index, rows, dtype) for b, rows in placed if (index := b.equation.log_scale)
        ]
        self._offset = self._weights = None
        if any(b.equation.offset is not None for b in blocks):
            self._offset = _column([b.equation.offset for b in blocks], blocks, 0, dtype)
        if any(b.weights is not None for b in blocks):
            self._weights = _column([b.weights for b in blocks], blocks, 1, dtype)
        self._design = design.astype(dtype)
        self._design.resize(length, design.shape[1])
        self._design_t = self._design.T.tocsr()

        # A bound is read from a table: the two ends, the parameters, and each person's cuts.
        self._places = np.empty((2, length), np.intp)
        sharing: dict[tuple, list[tuple[Observed, slice]]] = {}
        for block, rows in placed:
            if isinstance(cuts := block.equation.thresholds, VaryingCuts):
                key = tuple(index.where.start for index in cuts.indices)
                sharing.setdefault(key, []).append((block, rows))
            else:
                self._place(block, rows, 2 + cuts.where.start, 1)
        self._cuts, entries = [], 2 + size
        for members in sharing.values():
            table = _CutTable([block for block, _ in members], entries, dtype)
            for (block, rows), people in zip(members, table.people, strict=True):
                self._place(block, rows, entries + people, table.count)
            self._cuts.append(table)
            entries = table.span.stop
        ones = np.ones(2 * length, dtype), self._places.ravel(), np.arange(2 * length + 1)
        self._to_table = sparse.csc_array(ones, shape=(entries, 2 * length)).tocsr()

    def __call__(self, theta: Array, effects: Array) -> tuple[Array | None, Array, Array]:
        """Return the value of each lane, and its gradients in the parameters and the effects."""
        theta, lanes = np.ascontiguousarray(theta, self.dtype), theta.shape[1]
        table = np.empty((self._to_table.shape[0], lanes), self.dtype)
        table[:2], table[2 : 2 + len(theta)] = self._far, theta
        values = [cuts.fill(theta, table) for cuts in self._cuts]
        mean = self._design @ effects if len(effects) else self._zeros(lanes)
        for linear in self._means:
            mean[linear.rows] += linear(theta)
        if self._offset is not None:
            mean += self._offset
        bounds = table.take(self._places, axis=0)
        bounds -= mean
        precisions = [np.exp(-linear(theta)) for linear in self._scales]
        for linear, precision in zip(self._scales, precisions, strict=True):
            bounds[:, linear.rows] *= precision

        value, slopes = (None, self._rough_slopes(bounds)) if self._rough else self._exact(bounds)
        if self._weights is not None:
            slopes *= self._weights
        gradient = np.zeros_like(theta)
        for linear, precision in zip(self._scales, precisions, strict=True):
            own = slopes[:, linear.rows]
            linear.subtract(gradient, np.einsum("kij,kij->ij", own, bounds[:, linear.rows]))
            own *= precision
        by_table = self._to_table @ slopes.reshape(-1, lanes)
        gradient += by_table[2 : 2 + len(theta)]
        for cuts, found in zip(self._cuts, values, strict=True):
            cuts.add(gradient, by_table, found)
        both = np.add(slopes[0], slopes[1], out=mean)
        for linear in self._means:
            linear.subtract(gradient, both[linear.rows])
        return value, gradient, -(self._design_t @ both) if len(effects) else effects

    def _zeros(self, lanes: int) -> Array:
        return np.zeros((self._places.shape[1], lanes), self.dtype)

    def _place(self, block: Observed, rows: slice, first: Array | int, step: int) -> None:
        low, high = block.edges()
        self._places[0, rows] = np.where(low == 0, 0, first + step * (low - 1))
        self._places[1, rows] = np.where(
            high == block.equation.levels, 1, first + step * (high - 1)
        )

    def _exact(self, bounds: Array) -> tuple[Array, Array]:
        log_p, *slopes = self._link.interval_slopes(*bounds)
        weights = np.ones(len(log_p)) if self._weights is None else self._weights[:, 0]
        return weights @ log_p, np.stack(slopes)

    def _rough_slopes(self, z: Array) -> Array:
        """If F = (1 + tanh w) / 2, then d log p / dz = w'(z) (±coth(w_upper - w_lower) - tanh w).

        For logit w = z / 2. For probit, z √(2 / π + z² / 16) is within 1.6% of w everywhere.
        """
        rate: float | Array = 0.5
        if self._link is PROBIT:
            square = z * z
            square *= 1 / 16
            rate = square + 2 / np.pi
            w = z * np.sqrt(rate, out=rate)
            rate += np.divide(square, rate, out=square)
        else:
            w = z * rate
        coth = w[1] - w[0]
        np.tanh(np.maximum(coth, _ROUGH_GAP, out=coth), out=coth)
        np.divide(1, coth, out=coth)
        np.tanh(w, out=w)
        w[0] += coth
        w[1] -= coth
        return np.multiply(w, -rate, out=w)


class _Linear:
    """A linear predictor of some rows."""

    def __init__(self, index: Index, rows: slice, dtype: Any) -> None:
        columns, self._where, self.rows = *index, rows
        self._centre = columns.centre.astype(dtype) if isinstance(columns, Sparse) else None
        matrix = columns.matrix if isinstance(columns, Sparse) else columns.dense().T
        self._matrix = matrix.astype(dtype)
        self._transposed = self._matrix.T

    def __call__(self, theta: Array) -> Array:
        values = self._matrix.dot(theta[self._where])  # For one column, matmul is far slower.
        return values if self._centre is None else values - self._centre @ theta[self._where]

    def subtract(self, gradient: Array, by_row: Array) -> None:
        """Take X' by_row from the gradient."""
        gradient[self._where] -= self._transposed @ by_row
        if self._centre is not None:
            gradient[self._where] += np.outer(self._centre, by_row.sum(axis=0))


class _CutTable:
    """Varying cut points as (cut, kind of person), found once for all questions that share them."""

    def __init__(self, blocks: list[Observed], start: int, dtype: Any) -> None:
        each: list = [block.equation.thresholds for block in blocks]
        cuts: VaryingCuts = each[0]
        self._wheres, self._curved = [index.where for index in cuts.indices], cuts.curved
        sources = [id(index.columns) for index in cuts.indices]
        columns = {
            source: np.hstack([own.indices[sources.index(source)].columns.dense() for own in each])
            for source in dict.fromkeys(sources)
        }
        together = np.vstack(list(columns.values()))
        keys = (together * np.random.default_rng(0).uniform(1, 2, (len(together), 1))).sum(axis=0)
        _, examples, kinds = np.unique(keys, return_index=True, return_inverse=True)
        self.people = [kinds[rows] for rows in consecutive(map(len, blocks))]
        self.count = len(examples)
        self.span = slice(start, start + cuts.count * self.count)
        distinct = {source: x[:, examples].astype(dtype) for source, x in columns.items()}
        self._columns = [distinct[source] for source in sources]
        self._uses, self._base = cuts.uses[1:-1].astype(dtype), cuts.base[1:-1, None].astype(dtype)

    def fill(self, theta: Array, table: Array) -> Array:
        """Write the cut points into the table, and return the predictors that they sum."""
        values = np.empty((len(self._columns), self.count, theta.shape[1]), theta.dtype)
        for k, value in enumerate(values):
            np.dot(self._columns[k].T, theta[self._wheres[k]], out=value)
            if self._curved[k]:
                np.exp(value, out=value)
        cuts = table[self.span].reshape(len(self._uses), -1)
        np.matmul(self._uses, values.reshape(len(values), -1), out=cuts)
        cuts += self._base
        return values

    def add(self, gradient: Array, by_table: Array, values: Array) -> None:
        """Carry a gradient in the table back to the parameters."""
        by_values = self._uses.T @ by_table[self.span].reshape(len(self._uses), -1)
        for k, by_value in enumerate(by_values.reshape(values.shape)):
            if self._curved[k]:
                by_value *= values[k]
            gradient[self._wheres[k]] += self._columns[k] @ by_value


def _column(parts: list, blocks: Sequence[Observed], absent: float, dtype: Any) -> Array:
    filled = [
        np.full(len(block), absent) if part is None else part
        for part, block in zip(parts, blocks, strict=True)
    ]
    return np.concatenate(filled).astype(dtype)[:, None]
