"""The maximum of a likelihood, or its limit where some parameters are infinite."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from cutpoints.inference.covariance import Covariance
from cutpoints.inference.target import SmoothLikelihood
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array
from cutpoints.model.integration import Rule


@dataclass(frozen=True)
class Optimum:
    """An optimum in internal units.

    Attributes
    ----------
    theta, value
        The parameters and the log-likelihood. In a limit, `theta` lies so far along the
        way to infinity that its predictions are the limit's.
    covariance
        The inverse information; zero along directions that are tied or have no maximum.
    likelihood, basis
        What was maximised, on merged rows, and the directions in which it was free.
    unbounded, signs
        In a limit: the directions with no maximum, and for each reported parameter +-1 if
        it is infinite, NaN if it could be anything, and 0 if it is finite.
    far
        The part of `theta` that stands for infinity, on which `likelihood` does not depend.
    rule
        With group effects, how the integral over them was taken.
    """

    theta: Array
    value: float
    covariance: Covariance
    likelihood: SmoothLikelihood | None = None
    basis: Array | None = None
    unbounded: Array | None = None
    signs: Array | None = None
    far: Array | None = None
    rule: Rule | None = None

    def escapes(self, jacobian: Matrix) -> Array | None:
        """Say which quantities move along the directions that have no maximum."""
        return None if self.unbounded is None else moves_along(jacobian, self.unbounded)

    def with_effects(self, effects: Array) -> "Optimum":
        """Return this optimum with finite group effects after its parameters."""
        theta, more = np.append(self.theta, effects), (0, len(effects))
        if self.unbounded is None or self.far is None:
            return replace(self, theta=theta)
        unbounded = np.pad(self.unbounded, (more, (0, 0)))
        return replace(self, theta=theta, unbounded=unbounded, far=np.pad(self.far, more))

    def carries_off(self, quantity: Callable[[Array], Array], jacobian: Matrix) -> Array:
        """Say which values of a latent quantity are infinite in this limit."""
        value, escapes = quantity(self.theta), self.escapes(jacobian)
        assert self.far is not None and escapes is not None
        carried = np.abs(value - quantity(self.theta - self.far / 2)) > 1
        return escapes.reshape(np.shape(value)) | carried

    def __getstate__(self) -> dict:
        return vars(self) | {"likelihood": self.likelihood if self.signs is not None else None}


def moves_along(jacobian: Matrix, directions: Array) -> Array:
    along = np.linalg.norm(
        jacobian @ linalg.orth(directions / np.linalg.norm(directions, axis=0)), axis=1
    )
    return along > 1e-3 * np.sqrt((jacobian * jacobian).sum(axis=1))
