"""Running sums for an information matrix: dense, or banded in a long list of cut points."""

from dataclasses import dataclass

import numpy as np

from cutpoints.likelihood.links import Array

Where = slice | Array


@dataclass
class DenseInformation:
    """A full symmetric matrix."""

    matrix: Array

    def add(self, rows: Where, columns: slice, block: Array, *, mirror: bool) -> None:
        """Add a block, and with `mirror` its transpose too. An array of rows may repeat."""
        for matrix in (self.matrix, self.matrix.T) if mirror else (self.matrix,):
            add_rows(matrix[:, columns], rows, block)

    def add_pairs(self, rows: Array, columns: Array, values: Array, *, mirror: bool) -> None:
        """Add single entries."""
        np.add.at(self.matrix, (rows, columns), values)
        if mirror:
            np.add.at(self.matrix, (columns, rows), values)

    def dense(self) -> Array:
        """Return the full matrix."""
        return self.matrix

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.matrix).all())

    def __add__(self, other: "DenseInformation") -> "DenseInformation":
        return DenseInformation(self.matrix + other.matrix)


@dataclass
class BandedInformation:
    """[[A, C], [C', E]] with A tridiagonal: an answer touches only two neighbouring cuts.

    `bands` holds the superdiagonal and the diagonal of A as `scipy.linalg.solveh_banded`
    takes them, and `border` stacks C on E.
    """

    bands: Array
    border: Array

    def add(self, rows: Where, columns: slice, block: Array, *, mirror: bool) -> None:
        """Add a block whose columns are not cut points."""
        cuts = self.bands.shape[1]
        add_rows(self.border[:, columns.start - cuts : columns.stop - cuts], rows, block)
        if mirror and isinstance(rows, slice):
            self.border[columns, rows.start - cuts : rows.stop - cuts] += block.T

    def add_pairs(self, rows: Array, columns: Array, values: Array, *, mirror: bool) -> None:
        """Add entries between cut points: on the diagonal, or with `mirror` beside it."""
        np.add.at(self.bands[0 if mirror else 1], np.maximum(rows, columns), values)

    def dense(self) -> Array:
        """Return the full matrix."""
        size, cuts = len(self.border), self.bands.shape[1]
        matrix = np.zeros((size, size))
        matrix[:, cuts:] = self.border
        matrix[cuts:, :cuts] = self.border[:cuts].T
        place = np.arange(cuts)
        matrix[place, place] = self.bands[1]
        matrix[place[1:], place[:-1]] = matrix[place[:-1], place[1:]] = self.bands[0, 1:]
        return matrix

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.bands).all() and np.isfinite(self.border).all())

    def __add__(self, other: "BandedInformation") -> "BandedInformation":
        return BandedInformation(self.bands + other.bands, self.border + other.border)


Information = DenseInformation | BandedInformation


def empty_information(size: int, banded_cuts: int = 0) -> Information:
    """Return zeros, banded in the first `banded_cuts` parameters if there are any."""
    if banded_cuts:
        return BandedInformation(np.zeros((2, banded_cuts)), np.zeros((size, size - banded_cuts)))
    return DenseInformation(np.zeros((size, size)))


def add_rows(target: Array, rows: Where, values: Array) -> None:
    """Add `values` to `target[rows]`, where an array of rows may repeat."""
    if isinstance(rows, slice):
        target[rows] += values
    else:
        np.add.at(target, rows, values)
