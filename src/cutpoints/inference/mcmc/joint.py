"""The exact posterior of the parameters and any shared effects, for many lanes at once."""

import numpy as np

from cutpoints.inference.mcmc.effects import Effects, NormalApproximation, Part, flat
from cutpoints.inference.target import Coordinates, Density, Target
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.stacked import Stacked
from cutpoints.parallel import consecutive


class Joint:
    """A log density of (lane, unconstrained parameters and then the noise of each effect)."""

    def __init__(
        self,
        parts: list[Part],
        prior: Density,
        coordinates: Coordinates,
        centre: Array,
        kept: Array | None = None,
    ) -> None:
        self._prior, self._coordinates = prior, coordinates
        self.parameters, self.logs = len(centre), coordinates.positive
        sizes = [sum(term.information.size for term in part.terms) for part in parts]
        spans = consecutive([len(centre), *sizes])[1:]
        self.size = spans[-1].stop
        self.kept = np.arange(self.size - len(centre)) if kept is None else kept
        self.cells = self.size + sum(len(block) for part in parts for block in part.blocks)
        self._parts = {
            rough: [
                (_Evaluator(part, len(coordinates.basis), rough), span)
                for part, span in zip(parts, spans, strict=True)
            ]
            for rough in (False, True)
        }
        # A rough gradient's error grows with the rows, but hardly changes across the posterior.
        self._errors = {False: np.zeros(len(centre)), True: np.zeros(len(centre))}
        middle = np.pad(centre, (0, self.size - len(centre)))[None]
        self._errors[True] = (self(middle, True)[1] - self(middle)[1])[0, : len(centre)]

    def effects(self, x: Array) -> Array:
        """Return the `kept` standardised effects of each lane, group by group."""
        theta = self._coordinates.theta(x[:, : self.parameters])
        found = [each for part, at in self._parts[False] for each in part.effects(theta, x[:, at])]
        return np.hstack([flat(each.standard.swapaxes(1, 2)) for each in found])[:, self.kept]

    @np.errstate(all="ignore")
    def __call__(self, x: Array, rough: bool = False) -> tuple[Array | None, Array]:
        """Return the values and gradients; if `rough`, only approximate gradients."""
        u, gradient = x[:, : self.parameters], np.empty_like(x)
        theta = self._coordinates.theta(u)
        by_theta, value = np.zeros(theta.shape), None if rough else self._prior.value(u)
        for part, at in self._parts[rough]:
            part.add(theta, x[:, at], value, by_theta, gradient[:, at])
        by_u = self._coordinates.chain_rule(u, by_theta)
        gradient[:, : self.parameters] = by_u + self._prior.gradient(u) - self._errors[rough]
        return value, gradient


class _Evaluator:
    """A part's answers and effects, in the precision that a rough or an exact gradient needs."""

    def __init__(self, part: Part, size: int, rough: bool) -> None:
        self._stacked = Stacked(part.blocks, size, part.design, rough=rough)
        self._dtype, self._count = self._stacked.dtype, part.design.shape[1]
        self._terms = [
            NormalApproximation(*(array.astype(self._dtype) for array in term))
            for term in part.terms
        ]
        self._noises = consecutive(term.information.size for term in part.terms)

    def effects(self, theta: Array, noise: Array) -> list[Effects]:
        """Return each term's effects."""
        pairs = zip(self._terms, self._noises, strict=True)
        return [term.effects(theta, noise[:, at].astype(self._dtype)) for term, at in pairs]

    def add(
        self, theta: Array, noise: Array, value: Array | None, by_theta: Array, by_noise: Array
    ) -> None:
        """Add to the value and to the gradient in theta, and fill in that in the noise."""
        theta = theta.astype(self._dtype)
        found = self.effects(theta, noise)
        moves = [each.moves() for each in found]
        spans = consecutive(move[0].size for move in moves)
        effects = np.empty((self._count, len(theta)), self._dtype)
        for move, span in zip(moves, spans, strict=True):
            effects[span] = flat(move).T
        likelihood, direct, by_effects = self._stacked(theta.T, effects)
        by_theta += direct.T
        for k, term in enumerate(self._terms):
            by_moves = by_effects[spans[k]].T.copy().reshape(moves[k].shape)
            through_effects, by_noise[:, self._noises[k]] = term.chain_rule(found[k], by_moves)
            by_theta += through_effects
        if value is not None and likelihood is not None:
            value += likelihood + sum(each.log_density() for each in found)


class Marginal:
    """A log density with any effects integrated out, taken one lane at a time."""

    def __init__(self, target: Target, parameters: int) -> None:
        self._target, self.parameters, self.size, self.cells = target, parameters, parameters, 1
        self.logs, self.kept = target.coordinates.positive, np.zeros(0, int)

    def effects(self, x: Array) -> Array:
        """Return no effects."""
        return x[:, :0]

    def __call__(self, x: Array, rough: bool = False) -> tuple[Array | None, Array]:
        values, gradients = zip(*map(self._target.value_and_gradient, x), strict=True)
        return np.array(values), np.array(gradients)
