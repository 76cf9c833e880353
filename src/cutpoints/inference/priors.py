"""Prior densities in the sampler's unconstrained coordinates, Jacobians included."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from numbers import Real

import numpy as np

from cutpoints.errors import ModelError
from cutpoints.inference.covariance import exact_slopes
from cutpoints.inference.target import Coordinates, Density
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.equation import between
from cutpoints.likelihood.links import FAR, Array, Link
from cutpoints.likelihood.selection import as_slice

_PRECISE = 1e-9  # Above it, a difference of two CDFs keeps seven digits.


@dataclass(frozen=True)
class NormalPrior:
    """Normal(mean, sd) for each coefficient of the mean, in its predictor's own units.

    The other parameters keep their default priors, unless `cutpoints` is given. Then, as in a
    JAGS script, the sorted cut points are Normal(0, cutpoints), and so are any threshold
    slopes, scale slopes and vignette means.

    Parameters
    ----------
    sd, mean
        Those of each coefficient.
    cutpoints
        The standard deviation of the other parameters.

    Examples
    --------
    >>> sceptical = cp.Ordinal("answer ~ sex", survey).sample(prior=cp.NormalPrior(0.35), seed=1)
    """

    sd: float
    mean: float = 0.0
    cutpoints: float | None = None

    def __post_init__(self) -> None:
        for name in ("sd", "cutpoints")[: 1 + (self.cutpoints is not None)]:
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 < float(value) < np.inf:
                raise ModelError(f"The prior's {name} must be a positive number, not {value!r}.")
        if not isinstance(self.mean, Real) or not np.isfinite(self.mean):
            raise ModelError(f"The prior's mean must be a number, not {self.mean!r}.")

    def __repr__(self) -> str:
        mean = f", mean={self.mean}" if self.mean else ""
        cutpoints = f", cutpoints={self.cutpoints}" if self.cutpoints else ""
        return f"NormalPrior({self.sd}{mean}{cutpoints})"


PriorChoice = NormalPrior | Mapping[str, NormalPrior] | None


@dataclass(frozen=True)
class Normals:
    """Independent standard normals for the linear combinations `root @ u`."""

    root: Matrix

    def scores(self, u: Array) -> Array:
        """Return those combinations."""
        return u @ self.root.T

    def value(self, u: Array) -> Array:
        return -0.5 * (self.scores(u) ** 2).sum(axis=-1)

    def gradient(self, u: Array) -> Array:
        return -self.scores(u) @ self.root


@dataclass
class DirichletCuts:
    """The cut points at which the answer shares of an average respondent are Dirichlet.

    `u[first]` is the cut point numbered `pivot`, and `u[gaps[j]]` the log of the gap after cut j.
    """

    link: Link
    first: int
    gaps: Array
    concentration: Array
    pivot: int = 0

    def __post_init__(self) -> None:
        distinct = np.unique(self.gaps)
        self._gaps, self._distinct = as_slice(self.gaps), as_slice(distinct)
        shared = len(distinct) < len(self.gaps)
        self._sharing = np.equal.outer(self.gaps, distinct) * 1.0 if shared else None
        self._extra, self._above_pivot = (
            self.concentration - 1,
            np.arange(len(self.gaps)) >= self.pivot,
        )

    def value(self, u: Array) -> Array:
        cuts = self._cuts(np.exp(u[..., self._gaps]), u)
        value = self.link.log_pdf(cuts).sum(axis=-1) + u[..., self._distinct].sum(axis=-1)
        if not self._extra.any():
            return value
        shares = self._shares(self.link.cdf(cuts))
        logs = np.log(shares) if shares.min() > _PRECISE else self.link.log_interval(*_ends(cuts))
        return value + np.where(self._extra, logs, 0) @ self._extra

    def gradient(self, u: Array) -> Array:
        gaps, extra = np.exp(u[..., self._gaps]), self._extra
        cuts = self._cuts(gaps, u)
        by_cut = self.link.slope(cuts)
        if extra.any():
            below, density = self.link.curve(cuts)
            if (shares := self._shares(below)).min() > _PRECISE:
                pulls = extra / shares
                by_cut += density * (pulls[..., :-1] - pulls[..., 1:])
            else:
                _, lower, upper = self.link.interval_slopes(*_ends(cuts))
                by_cut += extra[:-1] * upper[..., :-1] + extra[1:] * lower[..., 1:]
        # A gap below the pivot lowers the cut points under it, and one above raises those over it.
        up_to = np.cumsum(by_cut, axis=-1)
        by_gap = (up_to[..., -1:] * self._above_pivot - up_to[..., :-1]) * gaps
        gradient = np.zeros(u.shape)
        gradient[..., self.first] = up_to[..., -1]
        if self._sharing is not None:
            by_gap = by_gap @ self._sharing
        gradient[..., self._distinct] = 1 + by_gap
        return gradient

    def _cuts(self, gaps: Array, u: Array) -> Array:
        cuts = np.zeros((*u.shape[:-1], len(self.gaps) + 1))
        np.cumsum(gaps, axis=-1, out=cuts[..., 1:])
        cuts += (u[..., self.first] - cuts[..., self.pivot])[..., None]
        return cuts

    def _shares(self, below: Array) -> Array:
        return between(below[..., None])[..., 0]


def _ends(cuts: Array) -> tuple[Array, Array]:
    edges = np.pad(cuts, [(0, 0)] * (cuts.ndim - 1) + [(1, 1)], constant_values=(-FAR, FAR))
    return edges[..., :-1], edges[..., 1:]


@dataclass(frozen=True)
class Scored:
    """Standard normals for `scores(theta)`, which must also hold for complex numbers.

    The log Jacobian is `u @ slope`.
    """

    scores: Callable[[Array], Array]
    coordinates: Coordinates
    slope: Array

    def value(self, u: Array) -> Array:
        return u @ self.slope - 0.5 * (self.scores(self.coordinates.theta(u)) ** 2).sum(axis=-1)

    def gradient(self, u: Array) -> Array:
        theta, (varying, slopes) = self.coordinates.theta(u), self._slopes
        scores = self.scores(theta)
        by_theta = scores @ slopes.T
        if len(varying):
            own = exact_slopes(self.scores, theta[..., None, :], np.eye(theta.shape[-1])[varying])
            by_theta[..., varying] = np.vecdot(own, scores[..., None, :])
        return self.slope - self.coordinates.chain_rule(u, by_theta)

    @cached_property
    def _slopes(self) -> tuple[Array, Array]:
        """The parameters whose slopes vary, and the slopes at one point: most are constant."""
        size = len(self.coordinates.basis)
        one, other = (
            exact_slopes(self.scores, theta, np.eye(size))
            for theta in np.random.default_rng(0).uniform(-0.1, 0.1, (2, size))
        )
        return np.flatnonzero(~np.isclose(one, other, rtol=1e-12, atol=0).all(axis=1)), one


@dataclass(frozen=True)
class GroupSpread:
    """Half-normal(1) standard deviations and LKJ(2) correlations for the covariance B L L' B'.

    B is `effects`. `u[places]` is the lower triangle of L by rows: the log of each diagonal
    entry, and the other entries divided by their row's. For k effects, Jacobians included,

        log p = (k + 3) Σ log L_ii - Σ (sd_i² / 2 + (k + 2) log sd_i).
    """

    places: Array
    effects: Array

    def spreads(self, u: Array) -> Array:
        """Return the standard deviations."""
        return np.sqrt(((self.effects @ self._root(u)) ** 2).sum(axis=-1))

    def value(self, u: Array) -> Array:
        k, sd = len(self.effects), self.spreads(u)
        logs = u[..., self.places[np.equal(*self._entries)]]
        return ((k + 3) * logs - sd * sd / 2 - (k + 2) * np.log(sd)).sum(axis=-1)

    def gradient(self, u: Array) -> Array:
        k, root = len(self.effects), self._root(u)
        row, column = self._entries
        mapped = self.effects @ root
        by_root = -self.effects.T @ (mapped * (1 + (k + 2) / (mapped**2).sum(axis=-1))[..., None])
        by_entry = by_root[..., row, column] * root[..., row, row]
        by_entry[..., row == column] = k + 3 + (by_root * root).sum(axis=-1)
        gradient = np.zeros(u.shape)
        gradient[..., self.places] = by_entry
        return gradient

    @cached_property
    def _entries(self) -> tuple[Array, ...]:
        return np.tril_indices(len(self.effects))

    def _root(self, u: Array) -> Array:
        row, column = self._entries
        entries, root = u[..., self.places], np.zeros(u.shape[:-1] + self.effects.shape, u.dtype)
        diagonal = np.exp(entries[..., row == column])
        root[..., row, column] = np.where(row == column, 1, entries) * diagonal[..., row]
        return root


@dataclass(frozen=True)
class Product:
    """Independent priors together."""

    factors: tuple[Density, ...]

    @np.errstate(all="ignore")
    def value(self, u: Array) -> Array:
        return reduce(np.add, (factor.value(u) for factor in self.factors))

    @np.errstate(all="ignore")
    def gradient(self, u: Array) -> Array:
        return reduce(np.add, (factor.gradient(u) for factor in self.factors))
