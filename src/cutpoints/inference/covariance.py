"""Covariances of an estimate, and the derivatives that carry them to other quantities."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.information import BandedInformation, Information
from cutpoints.likelihood.links import Array
from cutpoints.parallel import slices

_STEP = 1e-5  # Internal parameters are of order one, whatever the units of the data.
_IMAGINARY_STEP = 1e-30


class Covariance:
    """A full covariance matrix. It is singular when parameters are tied together."""

    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix

    @property
    def matrix(self) -> Array:
        """The full matrix."""
        return self._matrix

    def times(self, columns: Array) -> Array:
        """Return the covariance times the given columns."""
        return self.matrix @ columns

    def variances(self, jacobian: Matrix) -> Array:
        """Return the diagonal of J V J'."""
        return np.asarray((jacobian * (jacobian @ self.matrix)).sum(axis=1))

    def noise(self, count: int, rng: np.random.Generator) -> Array:
        """Return normal draws around zero with this covariance, as (draw, parameter)."""
        values, vectors = np.linalg.eigh(self.matrix)
        root = vectors * np.sqrt(np.maximum(values, 0))
        return rng.standard_normal((count, len(values))) @ root.T


class ScaledCovariance(Covariance):
    """A multiple of another covariance, which keeps that one's economy."""

    def __init__(self, inner: Covariance, factor: float) -> None:
        self._inner, self._factor = inner, factor

    @cached_property
    def matrix(self) -> Array:
        """The full matrix, built on first use."""
        return self._factor * self._inner.matrix

    def times(self, columns: Array) -> Array:
        """Return the covariance times the given columns."""
        return self._factor * self._inner.times(columns)

    def variances(self, jacobian: Matrix) -> Array:
        """Return the diagonal of J V J'."""
        return self._factor * self._inner.variances(jacobian)

    def noise(self, count: int, rng: np.random.Generator) -> Array:
        """Return normal draws around zero with this covariance, as (draw, parameter)."""
        return np.sqrt(self._factor) * self._inner.noise(count, rng)


class BandedCovariance(Covariance):
    """The inverse of a banded information, held as a tridiagonal inverse plus low rank."""

    def __init__(self, information: BandedInformation) -> None:
        self._bands, cuts = information.bands, information.bands.shape[1]
        side, corner = information.border[:cuts], information.border[cuts:]
        solved = linalg.solveh_banded(self._bands, side) if side.size else side
        root = np.linalg.inv(np.linalg.cholesky(corner - side.T @ solved)).T
        self._low_rank = np.vstack([-solved @ root, root])

    @cached_property
    def matrix(self) -> Array:
        """The full matrix, built on first use."""
        return self.times(np.eye(len(self._low_rank)))

    def times(self, columns: Array) -> Array:
        """Return the covariance times the given columns."""
        cuts = self._bands.shape[1]
        product = self._low_rank @ (self._low_rank.T @ columns)
        product[:cuts] += linalg.solveh_banded(self._bands, columns[:cuts])
        return product

    def variances(self, jacobian: Matrix) -> Array:
        """Return the diagonal of J V J'."""
        cuts = self._bands.shape[1]
        on_cuts = jacobian[:, :cuts]
        low_rank = ((jacobian @ self._low_rank) ** 2).sum(axis=1)
        if not isinstance(on_cuts, np.ndarray):
            on_cuts = on_cuts.tocsr().sorted_indices()
            same_row = np.diff(on_cuts.tocoo().row) == 0
            if (
                np.diff(on_cuts.indptr).max() <= 2
                and (np.diff(on_cuts.indices)[same_row] == 1).all()
            ):
                return low_rank + self._pair_variances(on_cuts)
            on_cuts = on_cuts.toarray()
        return low_rank + (on_cuts * linalg.solveh_banded(self._bands, on_cuts.T).T).sum(axis=1)

    def noise(self, count: int, rng: np.random.Generator) -> Array:
        """Return normal draws around zero with this covariance, as (draw, parameter)."""
        cuts = self._bands.shape[1]
        noise = self._low_rank @ rng.standard_normal((self._low_rank.shape[1], count))
        root = linalg.cholesky_banded(self._bands)
        noise[:cuts] += linalg.solve_banded((0, 1), root, rng.standard_normal((cuts, count)))
        return noise.T

    def _pair_variances(self, on_cuts: sparse.csr_array) -> Array:
        """Return the tridiagonal part for rows that touch one cut, or two that are neighbours."""
        diagonal, beside = self._near_diagonal
        neighbours = on_cuts[:, :-1].multiply(on_cuts[:, 1:])
        return on_cuts.power(2) @ diagonal + 2 * (neighbours @ beside)

    @cached_property
    def _near_diagonal(self) -> tuple[Array, Array]:
        """The diagonal and the superdiagonal of the tridiagonal block's inverse."""
        above, diagonal = self._bands
        reversed_bands = np.array([np.roll(above[::-1], 1), diagonal[::-1]])
        forward = linalg.cholesky_banded(self._bands)[1] ** 2
        backward = linalg.cholesky_banded(reversed_bands)[1, ::-1] ** 2
        variances = 1 / (forward + backward - diagonal)
        return variances, -above[1:] / forward[:-1] * variances[1:]


def inverse(information: Information, basis: Array | None = None) -> Covariance:
    """Invert an information matrix, within the span of `basis` if one is given.

    Raises `LinAlgError` unless it is positive definite there.
    """
    if basis is None and isinstance(information, BandedInformation):
        return BandedCovariance(information)
    matrix = information.dense()
    basis = np.eye(len(matrix)) if basis is None else basis
    root = np.linalg.solve(np.linalg.cholesky(basis.T @ matrix @ basis), basis.T)
    return Covariance(root.T @ root)


def difference_jacobian(function: Callable[[Array], Array], theta: Array) -> Array:
    """Differentiate a function of a batch of vectors by central differences: (parameter, ...)."""
    pieces = []
    for part in slices(len(theta), 64):
        steps = _STEP * np.eye(part.stop - part.start, len(theta), part.start)
        pieces.append((function(theta + steps) - function(theta - steps)) / (2 * _STEP))
    return np.concatenate(pieces)


def exact_slopes(function: Callable[[Array], Array], theta: Array, directions: Array) -> Array:
    """Differentiate an analytic function along each direction, by the complex step."""
    return function(theta + 1j * _IMAGINARY_STEP * directions).imag / _IMAGINARY_STEP
