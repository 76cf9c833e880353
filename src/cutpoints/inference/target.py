"""A posterior density in unconstrained coordinates, and its mode."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np

from cutpoints.errors import ConvergenceError
from cutpoints.inference.covariance import difference_jacobian
from cutpoints.inference.newton import maximise
from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import as_slice

_NEGLIGIBLE = 10  # in log mass, by the Laplace approximation
_SHOULDER = 4  # in log density


@dataclass(frozen=True)
class Coordinates:
    """theta = basis @ phi, where phi is u except in two sets of entries.

    The `positive` ones are exp(u). Each `relative` one is u times the phi of its `anchor`,
    which is a positive one: a covariance root's row then shrinks as a whole, with no funnel.
    """

    basis: Array
    positive: Array
    relative: Array
    anchor: Array

    def theta(self, u: Array) -> Array:
        """Return the parameters."""
        return self._phi(u) @ self.basis.T

    def unconstrained(self, theta: Array) -> Array:
        """Return the coordinates of one parameter vector."""
        u = np.linalg.solve(self.basis.T @ self.basis, self.basis.T @ theta)
        u[self.positive] = np.log(np.maximum(u[self.positive], 1e-3))
        u[self.relative] /= np.exp(u[self.anchor])
        return u

    def chain_rule(self, u: Array, gradient: Array) -> Array:
        """Turn gradients in theta into gradients in u. Either argument may be a batch."""
        phi = self._phi(u)
        by_u = gradient @ self.basis + np.zeros(u.shape)
        by_u[..., self._positive] *= phi[..., self._positive]
        if len(self.relative):
            np.add.at(by_u.T, self.anchor, (by_u[..., self.relative] * phi[..., self.relative]).T)
            by_u[..., self.relative] *= phi[..., self.anchor]
        return by_u

    @cached_property
    def _positive(self) -> Array | slice:
        return as_slice(self.positive)

    def _phi(self, u: Array) -> Array:
        phi = u.copy()
        phi[..., self._positive] = np.exp(u[..., self._positive])
        if len(self.relative):
            phi[..., self.relative] *= phi[..., self.anchor]
        return phi


class Laplace(NamedTuple):
    """The top of a density, and a root R of the covariance R R' that its curvature implies."""

    centre: Array
    root: Array


class Unskewing(NamedTuple):
    """Coordinates v in which the logs u at `places`, with this `centre`, are nearer to normal.

        u = centre + 3 log(softplus(v - centre + 3) / 3)

    The gap of an answer that few people gave is nearly gamma. Its log is skewed, and its cube
    root is not (Wilson and Hilferty, 1931); the softplus keeps that root above zero.
    """

    places: Array | slice
    centre: Array

    def apply(self, points: Array) -> tuple[Array, Array]:
        """Turn rows of v into u in place. Return du / dv there, and the slope of its log."""
        power = np.exp(points[:, self.places] - (self.centre - 3))
        root = np.log1p(power) / 3
        points[:, self.places] = self.centre + 3 * np.log(root)
        rest = 1 / (1 + power)
        rate = power * rest / root
        return rate, rest - rate / 3


class Density(Protocol):
    """A log density, up to a constant, of a vector or of a batch of vectors."""

    def value(self, u: Array) -> Array: ...

    def gradient(self, u: Array) -> Array: ...


class SmoothLikelihood(Protocol):
    """What finding a maximum or a mode needs of a likelihood."""

    @property
    def total_weight(self) -> float: ...

    def value_and_gradient(self, theta: Array) -> tuple[float, Array]: ...

    def derivatives(self, theta: Array) -> Derivatives: ...


@dataclass(frozen=True)
class Target:
    """Likelihood times prior. `batch` is the same likelihood, for many parameter vectors."""

    likelihood: SmoothLikelihood
    batch: Callable[[Array, Callable[[int], None] | None], Array]
    prior: Density
    coordinates: Coordinates

    @np.errstate(all="ignore")
    def values(self, u: Array, advance: Callable[[int], None] | None = None) -> Array:
        """Return the log density of each row of `u`."""
        values = self.batch(self.coordinates.theta(u), advance) + self.prior.value(u)
        return np.where(np.isfinite(values), values, -np.inf)

    @np.errstate(all="ignore")
    def value_and_gradient(self, u: Array) -> tuple[float, Array]:
        """Return the log density and its gradient."""
        value, gradient = self.likelihood.value_and_gradient(self.coordinates.theta(u))
        return (
            value + float(self.prior.value(u)),
            self.coordinates.chain_rule(u, gradient) + self.prior.gradient(u),
        )


def find_mode(
    likelihood: SmoothLikelihood,
    prior: Density,
    coordinates: Coordinates,
    start: Array,
    enough: float = 1e-3,
    iterations: int = 60,
) -> Laplace:
    """Find the mode in unconstrained coordinates, from the parameter vector `start`."""

    @np.errstate(all="ignore")
    def derivatives(u: Array) -> Derivatives:
        value, gradient, information = likelihood.derivatives(coordinates.theta(u))

        def slope(points: Array) -> Array:
            return coordinates.chain_rule(points, gradient) + prior.gradient(points)

        jacobian = coordinates.chain_rule(u, np.eye(len(gradient)))
        matrix = jacobian.T @ information.dense() @ jacobian - difference_jacobian(slope, u)
        symmetric = DenseInformation((matrix + matrix.T) / 2)
        return Derivatives(value + float(prior.value(u)), slope(u), symmetric)

    u, terms = coordinates.unconstrained(start), likelihood.total_weight
    mode = maximise(derivatives, u, terms, enough=enough, iterations=iterations)
    # A mode pressed against crossing thresholds never settles, but still serves as a centre.
    if not np.isfinite(mode.value):
        raise ConvergenceError(
            "The posterior has no density at its starting values. Look for extreme values in "
            "the offset."
        )
    values, vectors = np.linalg.eigh(mode.information.dense())
    return Laplace(mode.theta, vectors / np.sqrt(np.maximum(np.abs(values), 1e-12)))


def find_modes(
    likelihood: SmoothLikelihood,
    prior: Density,
    coordinates: Coordinates,
    starts: list[Array],
    enough: float,
) -> list[Laplace]:
    """Return the different modes that hold any real share of the posterior, the highest first.

    A later start that lies on a shoulder, far above the normal approximation at every mode,
    counts as a mode too.
    """
    if len(starts) == 1:
        return [find_mode(likelihood, prior, coordinates, starts[0], enough)]

    def height(u: Array) -> float:
        return likelihood.value_and_gradient(coordinates.theta(u))[0] + float(prior.value(u))

    def log_mass(mode: Laplace) -> float:
        return height(mode.centre) + np.linalg.slogdet(mode.root)[1]

    def distance(mode: Laplace, other: Laplace) -> float:
        return np.sum(np.linalg.solve(other.root, mode.centre - other.centre) ** 2)

    def is_new(mode: Laplace, other: Laplace) -> bool:
        return distance(mode, other) > 0.25

    def is_shoulder(mode: Laplace, other: Laplace) -> bool:
        return height(mode.centre) > height(other.centre) - distance(mode, other) / 2 + _SHOULDER

    later = [theta for theta in starts[1:] if np.isfinite(height(coordinates.unconstrained(theta)))]
    search = partial(find_mode, likelihood, prior, coordinates, enough=enough)
    highest, *others = sorted(map(search, [starts[0], *later]), key=lambda m: -height(m.centre))
    shoulders = [search(theta, iterations=0) for theta in later]
    modes = [highest]
    least = log_mass(highest) - _NEGLIGIBLE
    for rivals, differs in ((others, is_new), (shoulders, is_shoulder)):
        for mode in rivals:
            if log_mass(mode) > least and all(differs(mode, other) for other in modes):
                modes.append(mode)
    return modes
