"""Intervals for the predictions of a fit with separation.

The delta method holds an infinite parameter fixed, so four top answers out of four would give
a probability of 1 to 1. Such a parameter can come back until the answers that sent it off have a
probability of (1 - level) / 2, which is Clopper and Pearson's exact limit. How far a prediction
moves on the way is added to its Wald interval in quadrature (the MOVER of Zou and Donner).
"""

from dataclasses import dataclass, field

import numpy as np

from cutpoints.estimates.estimate import (
    Distribution,
    Estimate,
    Jacobian,
    Quantity,
    Range,
    Summary,
    slopes_at,
)
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.optimum import Optimum
from cutpoints.likelihood.links import Array
from cutpoints.model.problem import Problem

_STOPS = 8  # A middle answer is likeliest somewhere on the way.
_FIRST_STOP = 1 / 8  # of the full loss
_OTHER_SIDE = 50.0  # in internal units, which are of order one


def allowing_for_limit(inner: Distribution, estimate: Estimate) -> Distribution:
    """Return `inner`, a distribution of the estimate's parameters and of any effects after them."""
    if not isinstance(estimate, MLEstimate) or estimate.optimum.unbounded is None:
        return inner
    effects = inner.theta[len(estimate.theta) :]
    return _AtLimit(inner, estimate.problem, estimate.optimum.with_effects(effects))


@dataclass(frozen=True)
class _AtLimit(Distribution):
    """A distribution around a maximum that lies at infinity in some directions."""

    inner: Distribution
    problem: Problem
    optimum: Optimum
    _paths: dict[float, list[Array]] = field(default_factory=dict)

    @property
    def theta(self) -> Array:
        return self.inner.theta

    @property
    def evaluations(self) -> int:
        return self.inner.evaluations

    @property
    def gradient_width(self) -> int:
        return max(self.inner.gradient_width, _STOPS)

    def expected(self, quantity: Quantity) -> Array:
        return self.inner.expected(quantity)

    def chance_positive(self, quantity: Quantity, jacobian: Jacobian | None = None) -> Array:
        return self.inner.chance_positive(quantity, jacobian)

    def plausible(self, count: int, rng: np.random.Generator) -> Array:
        return self.inner.plausible(count, rng)

    @np.errstate(all="ignore")
    def summarise(
        self,
        quantity: Quantity,
        level: float = 0.95,
        *,
        jacobian: Jacobian | None = None,
        within: Range = "real",
    ) -> Summary:
        summary = self.inner.summarise(quantity, level, jacobian=jacobian, within=within)
        if within == "latent":
            slopes = slopes_at(self.optimum.theta, quantity, jacobian)
            return summary.infinite_at(self.optimum.carries_off(quantity, slopes))
        if level not in self._paths:
            self._paths[level] = self._plausible_paths(-np.log((1 - level) / 2))
        value, se, low, high = summary
        centre = quantity(self.optimum.theta)
        down, up = np.zeros((2, *np.shape(value)))
        for path in self._paths[level]:
            moves = quantity(path) - centre
            down, up = np.fmax(down, np.fmax.reduce(-moves)), np.fmax(up, np.fmax.reduce(moves))
        one_sided = np.maximum(down, up) > (high - low) / 4 + 1e-10
        low, high = value - np.hypot(value - low, down), value + np.hypot(high - value, up)
        if within == "probability":
            low, high = np.maximum(low, 0), np.minimum(high, 1)
        # The exact limit counts independent answers, so weighted or clustered ones get none.
        if self.problem.spec.design or self.problem.spec.multilevel:
            low, high = (np.where(one_sided, np.nan, end) for end in (low, high))
        return Summary(value, np.where(one_sided, np.nan, se), low, high)

    def _plausible_paths(self, loss: float) -> list[Array]:
        """Return straight paths of points that cost the log-likelihood at most `loss`."""
        from scipy.optimize import brentq

        theta, directions = self.optimum.theta, self.optimum.unbounded
        assert directions is not None
        likelihood, size = self.problem.likelihood, self.problem.layout.size
        top = likelihood.value_and_gradient(theta[:size])[0]

        def excess(place: float, origin: Array, direction: Array, allowed: float) -> float:
            value = likelihood.value_and_gradient((origin + np.sinh(place) * direction)[:size])[0]
            return np.log(np.fmin(max(top - value, 0) / allowed, 1e6) + 1e-6)

        # Each direction returns alone, either way, and then all return together.
        places = np.linalg.lstsq(directions, theta)[0]
        lines = [
            (theta - place * direction, direction, place, end)
            for direction, place in zip(directions.T, places, strict=True)
            for end in (-_OTHER_SIDE, _OTHER_SIDE)
        ]
        if len(places) > 1:
            together = directions @ np.sign(places)
            lines.append((theta - directions @ places, together, abs(places).max(), -_OTHER_SIDE))
        paths = []
        for origin, direction, *ends in lines:
            start, end = np.arcsinh(ends)
            first, last = ((origin, direction, share * loss) for share in (_FIRST_STOP, 1))
            if excess(end, *first) <= 0:
                paths.append((origin + np.sinh(end) * direction)[None])
            elif excess(start, *first) < 0:
                start = brentq(excess, start, end, first, 1e-6)
                if excess(end, *last) > 0:
                    end = brentq(excess, start, end, last, 1e-6)
                stops = np.linspace(np.sinh(start), np.sinh(end), _STOPS)
                paths.append(origin + np.outer(stops, direction))
        return paths
