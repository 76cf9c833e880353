"""Design matrices, stored in whichever way makes their products cheapest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from cutpoints.likelihood.links import Array

Rows = slice | Array
Matrix: TypeAlias = Array | sparse.csr_array


class Columns(ABC):
    """A design matrix X with a row for each respondent."""

    @property
    @abstractmethod
    def length(self) -> int:
        """The number of rows."""

    @abstractmethod
    def take(self, rows: Rows) -> "Columns":
        """Return the given rows."""

    @abstractmethod
    def dot(self, coefficients: Array) -> Array:
        """Return X b for each vector b along the last axis."""

    @abstractmethod
    def total(self, weights: Array) -> Array:
        """Return X' w."""

    @abstractmethod
    def dense(self) -> Array:
        """Return X', with respondents along the last axis."""

    def keys(self, projection: Array) -> Array:
        """Return X b, equal to the last bit in rows that are equal."""
        return self.dot(projection)

    def gram(self, weights: Array, other: "Columns") -> Array:
        """Return X' diag(w) Y."""
        return (self.dense() * weights) @ other.dense().T

    def entries(self) -> tuple[Array, Array, Array]:
        """Return the row, column and value of every entry that may not be zero."""
        matrix = self.dense()
        columns, rows = np.indices(matrix.shape).reshape(2, -1)
        return rows, columns, matrix.ravel()


@dataclass(frozen=True)
class Dense(Columns):
    """Columns stored in full, each contiguous: `matrix` is (columns, respondents)."""

    matrix: Array

    @property
    def length(self) -> int:
        return self.matrix.shape[1]

    def take(self, rows: Rows) -> "Dense":
        if isinstance(rows, slice):
            return Dense(self.matrix[:, rows])
        return Dense(self.matrix.take(rows, axis=1))

    def dot(self, coefficients: Array) -> Array:
        return coefficients @ self.matrix

    def keys(self, projection: Array) -> Array:
        # BLAS rounds a row differently according to where it stands.
        keys = np.zeros(self.length)
        for column, factor in zip(self.matrix, projection, strict=True):
            keys += column * factor
        return keys

    def total(self, weights: Array) -> Array:
        return self.matrix @ weights

    def dense(self) -> Array:
        return self.matrix

    def gram(self, weights: Array, other: Columns) -> Array:
        if not isinstance(other, Dense):
            return other.gram(weights, self).T
        return super().gram(weights, other)


@dataclass(frozen=True)
class Sparse(Columns):
    """Mostly zero columns, such as the dummies of a large factor, less their `centre`."""

    matrix: sparse.csr_array
    centre: Array

    @property
    def length(self) -> int:
        return self.matrix.shape[0]

    @cached_property
    def _transposed(self) -> sparse.csr_array:
        return self.matrix.T.tocsr()

    def take(self, rows: Rows) -> "Sparse":
        return Sparse(self.matrix[rows], self.centre)

    def dot(self, coefficients: Array) -> Array:
        return (self.matrix @ coefficients.T).T - (coefficients @ self.centre)[..., None]

    def total(self, weights: Array) -> Array:
        return self._transposed @ weights - self.centre * weights.sum()

    def dense(self) -> Array:
        return self._transposed.toarray() - self.centre[:, None]

    def gram(self, weights: Array, other: Columns) -> Array:
        if isinstance(other, Runs):
            return other.gram(weights, self).T
        flipped = self._transposed
        weighted = sparse.csr_array(
            (flipped.data * weights[flipped.indices], flipped.indices, flipped.indptr),
            shape=flipped.shape,
        )
        if isinstance(other, Sparse):
            product = (weighted @ other.matrix).toarray()
            product -= np.outer(flipped @ weights, other.centre)
        else:
            product = weighted @ other.dense().T
        return product - np.outer(self.centre, other.total(weights))

    def entries(self) -> tuple[Array, Array, Array]:
        if self.centre.any():
            return super().entries()
        listed = self.matrix.tocoo()
        return listed.row, listed.col, listed.data


@dataclass(frozen=True)
class Runs(Columns):
    """One indicator column for each run of neighbouring rows; a single run is a constant."""

    starts: Array
    stop: int

    @property
    def length(self) -> int:
        return self.stop

    @classmethod
    def constant(cls, length: int) -> "Runs":
        """Return a column of ones."""
        return cls(np.zeros(1, np.intp), length)

    @cached_property
    def codes(self) -> Array:
        """The run of each row."""
        return np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=self.length))

    def take(self, rows: Rows) -> "Runs":
        assert len(self.starts) == 1, "several runs are only ever made for a finished block"
        return Runs.constant(row_count(rows, self.length))

    def dot(self, coefficients: Array) -> Array:
        return coefficients if len(self.starts) == 1 else coefficients[..., self.codes]

    def total(self, weights: Array) -> Array:
        return np.add.reduceat(weights, self.starts, axis=-1)

    def dense(self) -> Array:
        return (self.codes == np.arange(len(self.starts))[:, None]).astype(float)

    def gram(self, weights: Array, other: Columns) -> Array:
        if len(self.starts) == 1:
            return other.total(weights)[None, :]
        return self.total(other.dense() * weights).T

    def entries(self) -> tuple[Array, Array, Array]:
        return np.arange(self.length), self.codes, np.ones(self.length)


class Index(NamedTuple):
    """A linear predictor: columns times one stretch of the parameter vector."""

    columns: Columns
    where: slice

    def __call__(self, theta: Array) -> Array:
        """Return the predictor for each parameter vector; the last axis broadcasts over rows."""
        return self.columns.dot(theta[..., self.where])

    def take(self, rows: Rows) -> "Index":
        """Return the predictor of the given rows."""
        return Index(self.columns.take(rows), self.where)


def row_count(rows: Rows, length: int) -> int:
    """Return how many of `length` rows a slice or an array of positions picks."""
    return len(range(length)[rows]) if isinstance(rows, slice) else len(rows)


def summed_by(rows: Matrix, group: Array, groups: int, weights: Array | None = None) -> Matrix:
    """Return the weighted sum of the rows in each group."""
    count = len(group)
    weights = np.ones(count) if weights is None else weights
    return sparse.csc_array((weights, group, np.arange(count + 1)), shape=(groups, count)) @ rows


def dense(matrix: Matrix) -> Array:
    """Return a matrix as an array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
