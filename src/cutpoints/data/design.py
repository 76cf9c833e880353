"""Design matrices in internal units: centred, scaled and of full rank."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from cutpoints.data.coding import Coding, Population, RawColumn, SparseColumn, spread_out
from cutpoints.data.formula import Terms
from cutpoints.errors import DataError
from cutpoints.likelihood.columns import Columns, Dense, Sparse
from cutpoints.likelihood.links import Array
from cutpoints.parallel import in_order, slices

_NARROWEST_SPARSE = 40
_THREADED_CELLS = 1_000_000
_PROBE_ROWS = 5_000
# A column is redundant if the earlier ones explain all but this share of its variance.
_REDUNDANT = 1e-10


@dataclass(frozen=True)
class Design:
    """Turns rows into `(column - centre) / spread` for the columns that were kept.

    The spread is the range of a two-valued column and two standard deviations of any
    other, so that an internal coefficient is the effect of a large change.
    """

    coding: Coding
    kept: Array
    centre: Array
    spread: Array
    dropped: tuple[str, ...] = ()

    @classmethod
    def learn(
        cls,
        terms: Terms,
        frame: pd.DataFrame,
        weights: Array | None,
        population: Population | None = None,
    ) -> "Design":
        """Learn the coding from complete rows, and drop constant and collinear columns."""
        if not terms:
            return cls(Coding.empty(), np.zeros(0, np.intp), np.zeros(0), np.zeros(0))
        coding, raw = Coding.learn(terms, frame, population)
        length = len(frame)
        threaded = length * len(raw) > _THREADED_CELLS
        moments = list(in_order(lambda c: _moments(c, length, weights), raw, threaded=threaded))
        centre, spread = np.array(moments).reshape(-1, 2).T
        if not np.isfinite(spread).all():
            check_finite(coding, raw)
        varies = np.flatnonzero(spread > 1e-13 * np.abs(centre))
        design = cls(coding, varies, centre[varies], spread[varies])
        independent = design.independent(raw, length)
        kept = varies[independent]
        dropped = [name for place, name in enumerate(coding.names) if place not in set(kept)]
        dropped += [str(term) for term in terms if str(term) not in coding.term_of]
        return replace(
            design, kept=kept, centre=centre[kept], spread=spread[kept], dropped=tuple(dropped)
        )

    @property
    def terms(self) -> Terms:
        """The formula's terms."""
        return self.coding.terms

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.kept)

    @property
    def names(self) -> list[str]:
        """The name of each column."""
        return [self.coding.names[place] for place in self.kept]

    @property
    def term_of(self) -> list[str]:
        """The term that each column belongs to."""
        return [self.coding.term_of[place] for place in self.kept]

    @property
    def far_from_zero(self) -> bool:
        """Whether zero is over four sds from some column's mean, as it is for calendar years."""
        return bool((abs(self.centre) > 2 * self.spread).any())

    def only(self, chosen: Array) -> "Design":
        """Return the marked columns, of the same coding."""
        return replace(
            self, kept=self.kept[chosen], centre=self.centre[chosen], spread=self.spread[chosen]
        )

    def columns(
        self,
        raw: list[RawColumn],
        length: int,
        rows: Array | None = None,
        *,
        centred: bool = True,
        constant: bool = False,
    ) -> Columns:
        """Standardise the coding's columns for `rows`, after a column of ones if `constant`."""
        columns = [raw[place] for place in self.kept]
        centre = self.centre if centred else np.zeros(self.width)
        if self.width >= _NARROWEST_SPARSE and any(isinstance(c, SparseColumn) for c in columns):
            whole = _sparse(columns, length, centre, self.spread, constant)
            return whole if rows is None else whole.take(rows)
        matrix = np.empty((constant + self.width, length if rows is None else len(rows)))
        matrix[: int(constant)] = 1

        def fill(place: int) -> None:
            column, line = spread_out(columns[place], length), matrix[constant + place]
            if rows is not None:
                same_type = column.dtype == line.dtype
                column = column.take(rows, out=line if same_type else None, mode="clip")
            np.subtract(column, centre[place], out=line)
            line *= 1 / self.spread[place]

        list(in_order(fill, range(self.width), threaded=matrix.size > _THREADED_CELLS))
        return Dense(matrix)

    def of_frame(self, frame: pd.DataFrame, rows: Array | None = None, **options: bool) -> Columns:
        """Code complete rows, and standardise them as `columns` does."""
        return self.columns(self.coding.columns(frame), len(frame), rows, **options)

    def relations(self, raw: list[RawColumn], length: int, rows: Array) -> dict[int, Array]:
        """Return how each dropped column follows from a constant and the kept ones in `rows`."""
        kept = self.columns(raw, length, rows, constant=True)
        gram = cross_products([kept], len(rows))
        return {
            place: np.linalg.solve(gram, kept.total(spread_out(column, length)[rows] * 1.0))
            for place, column in enumerate(raw)
            if place not in self.kept
        }

    def departs(self, raw: list[RawColumn], length: int, relations: dict[int, Array]) -> Array:
        """Say which rows break each relation, as (relation, row)."""
        kept = self.columns(raw, length, constant=True)
        return np.array(
            [
                abs(spread_out(raw[place], length) - kept.dot(weights))
                > 1e-3 * (abs(weights[1:]).sum() + 1e-6 * abs(weights[0])) + 1e-12
                for place, weights in relations.items()
            ]
        )

    def independent(self, raw: list[RawColumn], length: int) -> Array:
        """Say which columns add something to a constant and the columns before them."""
        if length > 4 * _PROBE_ROWS:
            probe = np.arange(0, length, length // _PROBE_ROWS)
            gram = cross_products([self.columns(raw, length, probe, constant=True)], len(probe))
            # Columns that are independent on some rows are independent on all.
            if independent_columns(gram, 1e-7 * len(probe)).all():
                return np.ones(self.width, bool)
        gram = cross_products([self.columns(raw, length, constant=True)], length)
        return independent_columns(gram, _REDUNDANT * gram.diagonal())[1:]


def cross_products(pieces: list[Columns], length: int) -> Array:
    """Return X'X for several sets of columns side by side."""

    def of_rows(rows: slice) -> Array:
        taken, ones = [piece.take(rows) for piece in pieces], np.ones(rows.stop - rows.start)
        return np.block([[left.gram(ones, right) for right in taken] for left in taken])

    return sum(in_order(of_rows, slices(length, 65_536)))  # type: ignore[return-value]


def independent_columns(gram: Array, tolerance: Array | float) -> Array:
    """Run a Cholesky factorisation in order, skipping columns with no variance left."""
    tolerance = np.broadcast_to(tolerance, len(gram))
    try:
        if (np.linalg.cholesky(gram).diagonal() ** 2 > tolerance).all():
            return np.ones(len(gram), bool)
    except np.linalg.LinAlgError:
        pass
    root, independent = np.zeros_like(gram), np.zeros(len(gram), bool)
    for k in range(len(gram)):
        left = gram[k:, k] - root[k:, :k] @ root[k, :k]
        if left[0] > tolerance[k]:
            root[k:, k], independent[k] = left / np.sqrt(left[0]), True
    return independent


def check_finite(coding: Coding, raw: list[RawColumn]) -> None:
    """Refuse infinities, and anything that a transform has made undefined."""
    for name, column in zip(coding.names, raw, strict=True):
        values = column.values if isinstance(column, SparseColumn) else column
        if values.dtype.kind == "f" and (wrong := int((~(np.abs(values) < 1e150)).sum())):
            raise DataError(
                f"'{name}' is not a finite number in {wrong:,} of the rows: look for infinite "
                "values, a division by zero, or the log of zero or less. Correct those rows, "
                "declare the values missing, or use another transform."
            )


@np.errstate(all="ignore")
def _moments(column: RawColumn, length: int, weights: Array | None) -> tuple[float, float]:
    """Return a column's centre and spread."""
    people = length if weights is None else weights.sum()
    values = column
    if isinstance(values, SparseColumn):
        # One more entry stands for all the zeros.
        listed = np.ones(len(values.rows)) if weights is None else weights[values.rows]
        zeros = len(listed) < length
        weights = np.append(listed, [people - listed.sum()] * zeros)
        values = np.append(values.values, [0.0] * zeros)
    mean = (values.sum() if weights is None else values @ weights) / people
    if values.dtype == bool:
        return mean, float(values.any() and not values.all())
    if len(set(values[:16].tolist())) <= 2:
        low, high = values.min(), values.max()
        if ((values == low) | (values == high)).all():
            return mean, high - low
    squares = values @ (values if weights is None else values * weights)
    scatter = squares - people * mean * mean
    if not scatter > 1e-4 * squares:  # The shortcut has lost digits to a large mean.
        centred = values - mean
        scatter = centred @ (centred if weights is None else centred * weights)
    return mean, 2 * np.sqrt(scatter / (people - 1))


def _sparse(
    columns: list[RawColumn], length: int, centre: Array, spread: Array, constant: bool
) -> Sparse:
    """Keep zeros as zeros: dummies are centred in the algebra, not in memory."""
    listed = [SparseColumn(np.arange(length), np.ones(length))] * constant
    shift = [0.0] * constant
    for column, middle, width in zip(columns, centre, spread, strict=True):
        if not isinstance(column, SparseColumn) and column.dtype == bool:
            column = SparseColumn(rows := np.flatnonzero(column), np.ones(len(rows)))
        if isinstance(column, SparseColumn) and len(column.rows) < length:
            listed.append(SparseColumn(column.rows, column.values / width))
            shift.append(middle / width)
        else:
            listed.append(
                SparseColumn(np.arange(length), (spread_out(column, length) - middle) / width)
            )
            shift.append(0.0)
    rows, values = (np.concatenate(arrays) for arrays in zip(*listed, strict=True))
    ends = np.cumsum([0, *(len(column.rows) for column in listed)])
    matrix = sparse.csc_array(
        (values, rows.astype(np.int32), ends.astype(np.int32)), shape=(length, len(listed))
    )
    return Sparse(matrix.tocsr(), np.array(shift))
