"""Prior densities in the sampler's unconstrained coordinates, Jacobians included."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Protocol

import numpy as np

from cutpoints.errors import ModelError
from cutpoints.inference.covariance import exact_slopes
from cutpoints.likelihood.links import FAR, Array, Link


@dataclass(frozen=True)
class NormalPrior:
    """Independent Normal(0, sd) priors on the raw coefficients and the sorted cut points.

    It depends on the units and the origin of the predictors, unlike the default prior.
    Vignette scales and group standard deviations keep their default priors.
    """

    sd: float

    def __post_init__(self) -> None:
        if not isinstance(self.sd, Real) or not 0 < self.sd < np.inf:
            raise ModelError(f"The prior's sd must be a positive number, not {self.sd!r}.")


class Density(Protocol):
    """A log density, up to a constant, of a vector or of a batch of vectors."""

    def value(self, u: Array) -> Array: ...

    def gradient(self, u: Array) -> Array: ...


@dataclass(frozen=True)
class Normals:
    """Independent normals at zero. A precision of zero leaves a coordinate to other priors."""

    precision: Array

    def value(self, u: Array) -> Array:
        return -0.5 * (u * u) @ self.precision

    def gradient(self, u: Array) -> Array:
        return -u * self.precision


@dataclass(frozen=True)
class DirichletCuts:
    """The cut points at which the answer shares of an average respondent are Dirichlet.

    `u[first]` is the first cut point, and `u[gaps[j]]` the log of the gap after cut j.
    """

    link: Link
    first: int
    gaps: Array
    concentration: Array

    def value(self, u: Array) -> Array:
        edges = self._edges(u)
        value = self.link.log_pdf(edges[..., 1:-1]).sum(axis=-1)
        if (self.concentration != 1).any():
            shares = self.link.log_interval(edges[..., :-1], edges[..., 1:])
            value += shares[..., self.concentration != 1] @ (
                self.concentration[self.concentration != 1] - 1
            )
        return value + u[..., np.unique(self.gaps)].sum(axis=-1)

    def gradient(self, u: Array) -> Array:
        edges = self._edges(u)
        by_cut = self.link.slope(edges[..., 1:-1])
        if (self.concentration != 1).any():
            shares = self.link.interval(edges[..., :-1], edges[..., 1:])
            extra = self.concentration - 1
            by_cut = by_cut + (extra * shares.d_upper)[..., :-1] + (extra * shares.d_lower)[..., 1:]
        from_here_up = np.cumsum(by_cut[..., ::-1], axis=-1)[..., ::-1]
        gradient = np.zeros_like(u)
        gradient[..., self.first] = from_here_up[..., 0]
        gradient[..., self.gaps] = 1
        np.add.at(gradient.T, self.gaps, (np.exp(u[..., self.gaps]) * from_here_up[..., 1:]).T)
        return gradient

    def _edges(self, u: Array) -> Array:
        edges = np.empty((*u.shape[:-1], len(self.gaps) + 3))
        edges[..., 0], edges[..., 1], edges[..., -1] = -FAR, u[..., self.first], FAR
        edges[..., 2:-1] = edges[..., 1:2] + np.cumsum(np.exp(u[..., self.gaps]), axis=-1)
        return edges


@dataclass(frozen=True)
class Analytic:
    """Any log density written in arithmetic that also holds for complex numbers."""

    value: Callable[[Array], Array]

    def gradient(self, u: Array) -> Array:
        if u.ndim > 1:
            return np.array([self.gradient(row) for row in u])
        return exact_slopes(self.value, u, np.eye(len(u)))


@dataclass(frozen=True)
class GroupSpread:
    """Half-normal(1) standard deviations and LKJ(2) correlations for the covariance L L'.

    `u[places]` is the lower triangle of L by rows: the log of each diagonal entry, and the
    other entries divided by their row's.
    """

    places: Array
    width: int

    def value(self, u: Array) -> Array:
        return self._terms(u)[0]

    def gradient(self, u: Array) -> Array:
        gradient = np.zeros_like(u)
        gradient[..., self.places] = self._terms(u)[1]
        return gradient

    def _terms(self, u: Array) -> tuple[Array, Array]:
        row, column = np.tril_indices(self.width)
        diagonal, entries = row == column, u[..., self.places]
        logs, ratios = entries[..., diagonal], np.where(diagonal, 0, entries)
        lengths = 1 + (ratios * ratios) @ (row[:, None] == np.arange(self.width))
        squares = np.exp(2 * logs)
        # LKJ(2) on a Cholesky factor, with the Jacobian from (sd, correlations) to these.
        power = self.width + 2
        value = (logs - (squares * lengths + power * np.log(lengths)) / 2).sum(axis=-1)
        gradient = -ratios * (squares + power / lengths)[..., row]
        gradient[..., diagonal] = 1 - squares * lengths
        return value, gradient


@dataclass(frozen=True)
class Product:
    """Independent priors together."""

    factors: tuple[Density | Analytic, ...]

    @np.errstate(all="ignore")
    def value(self, u: Array) -> Array:
        return np.sum([factor.value(u) for factor in self.factors], axis=0)

    @np.errstate(all="ignore")
    def gradient(self, u: Array) -> Array:
        return np.sum([factor.gradient(u) for factor in self.factors], axis=0)
