"""A posterior density in unconstrained coordinates, and its mode."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cutpoints.errors import ConvergenceError
from cutpoints.inference.covariance import difference_jacobian
from cutpoints.inference.newton import maximise
from cutpoints.inference.priors import Density
from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import Array


@dataclass(frozen=True)
class Coordinates:
    """theta = basis @ phi, where phi is u with its `positive` entries exponentiated."""

    basis: Array
    positive: Array

    def theta(self, u: Array) -> Array:
        """Return the parameters."""
        phi = u.copy()
        phi[..., self.positive] = np.exp(u[..., self.positive])
        return phi @ self.basis.T

    def unconstrained(self, theta: Array) -> Array:
        """Return the coordinates of one parameter vector."""
        u = np.linalg.solve(self.basis.T @ self.basis, self.basis.T @ theta)
        u[self.positive] = np.log(np.maximum(u[self.positive], 1e-3))
        return u

    def stretch(self, u: Array) -> Array:
        """Return d phi / d u."""
        stretch = np.ones_like(u)
        stretch[self.positive] = np.exp(u[self.positive])
        return stretch

    def pull(self, u: Array, gradient: Array) -> Array:
        """Turn a gradient in theta into one in u."""
        return gradient @ self.basis * self.stretch(u)


class Mode(NamedTuple):
    """The top of a density, and a root R of the covariance R R' that its curvature implies."""

    centre: Array
    root: Array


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
            self.coordinates.pull(u, gradient) + self.prior.gradient(u),
        )


def find_mode(
    likelihood: SmoothLikelihood,
    prior: Density,
    coordinates: Coordinates,
    start: Array,
    enough: float = 1e-3,
) -> Mode:
    """Find the mode in unconstrained coordinates, from the parameter vector `start`."""

    @np.errstate(all="ignore")
    def derivatives(u: Array) -> Derivatives:
        value, gradient, information = likelihood.derivatives(coordinates.theta(u))
        jacobian = coordinates.basis * coordinates.stretch(u)
        gradient = gradient @ jacobian
        matrix = jacobian.T @ information.dense() @ jacobian - difference_jacobian(
            prior.gradient, u
        )
        matrix[coordinates.positive, coordinates.positive] -= gradient[coordinates.positive]
        return Derivatives(
            value + float(prior.value(u)),
            gradient + prior.gradient(u),
            DenseInformation((matrix + matrix.T) / 2),
        )

    peak = maximise(
        derivatives, coordinates.unconstrained(start), likelihood.total_weight, enough=enough
    )
    # A mode pressed against crossing thresholds never settles, but still serves as a centre.
    if not np.isfinite(peak.value):
        raise ConvergenceError(
            "The posterior has no density at its starting values. Look for extreme values in "
            "the offset."
        )
    values, vectors = np.linalg.eigh(peak.information.dense())
    return Mode(peak.theta, vectors / np.sqrt(np.maximum(np.abs(values), 1e-8)))
