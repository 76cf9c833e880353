"""A factor of the default prior that keeps many coefficients from explaining too much together.

Independent priors on p coefficients put nearly all their mass on an R-squared close to one. In a
normal regression, the prior that is flat for coefficients in units of the whole latent spread is
(1 + Var(x'b) / v)^(-p / 2) in units of the error's. That shrinks b by about p / n of itself, which
is what overfitting adds.
"""

from dataclasses import dataclass

import numpy as np

from cutpoints.inference.variances.variance import FEW_PER_SLOPE
from cutpoints.likelihood.links import Array
from cutpoints.model.problem import Problem

_FREE = 4  # So few coefficients overfit little, and keep their independent priors.
_FURTHEST = 5  # large changes from the centre, so that no extreme value rules the variance


@dataclass(frozen=True)
class Crowding:
    """The log density -power / 2 log(1 + b' gram b), for b = u[places]."""

    places: Array
    gram: Array
    power: float

    def value(self, u: Array) -> Array:
        b = u[..., self.places]
        return -self.power / 2 * np.log(1 + (b @ self.gram * b).sum(axis=-1))

    def gradient(self, u: Array) -> Array:
        b, gradient = u[..., self.places], np.zeros_like(u)
        pull = b @ self.gram
        gradient[..., self.places] = -self.power * pull / (1 + (pull * b).sum(axis=-1))[..., None]
        return gradient


def crowding(problem: Problem, people: Array, taken: Array) -> Crowding | None:
    """Return the factor for the coefficients whose positions are not `taken`, if they need it."""
    layout, design = problem.layout, problem.designs.mean
    positions = np.r_[layout.where["coef"]]
    own = ~np.isin(positions, taken)
    # With group effects, a coefficient may rest on far fewer units than there are people.
    if layout.groups or own.sum() <= _FREE or people.sum() >= FEW_PER_SLOPE * (own.sum() + 1):
        return None
    columns = design.of_frame(problem.filled_frame).dense()[own]
    columns = np.clip(columns, -_FURTHEST, _FURTHEST)
    # The squared interquartile range is about 1.5 error variances, and cauchit has one too.
    width = np.ptp(layout.link.quantile(np.array([0.25, 0.75])))
    gram = np.cov(columns, aweights=people, ddof=0) / width**2
    return Crowding(np.searchsorted(layout.free, positions[own]), gram, int(own.sum()))
