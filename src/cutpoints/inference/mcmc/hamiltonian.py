"""Hamiltonian transitions that advance many lanes together. Arrays are (lane, coordinate).

A step of angle h is a leapfrog step with kicks of tan(h / 2) and a drift of sin(h). It is as
reversible and volume-preserving as any other, and follows a standard normal exactly, so its
size is limited only by how far the whitened posterior is from one.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from cutpoints.likelihood.links import Array

_DIVERGENT = 1_000  # an error in energy
_DEEPEST = 9

LogDensity = Callable[[Array, bool], tuple]
"""Values and gradients of positions. If the flag is set, approximate gradients are enough."""


class State(NamedTuple):
    """Where the lanes are."""

    position: Array
    value: Array
    gradient: Array


class Transition(NamedTuple):
    """The next state, and what happened to each lane on the way."""

    state: State
    acceptance: Array
    diverging: Array
    energy: Array


@np.errstate(all="ignore")
def metropolis(
    density: LogDensity, state: State, angle: Array, steps: int, rng: np.random.Generator
) -> Transition:
    """Take a number of steps, and accept the end by its exact energy.

    Rough gradients inside the path read the same backwards, so they leave the sampler exact.
    """
    momentum = rng.standard_normal(state.position.shape)
    before = _energy(state, momentum)
    kick, drift = np.tan(angle / 2)[:, None], np.sin(angle)[:, None]
    velocity = drift * (momentum + kick * state.gradient)
    position, pull = state.position + velocity, 2 * kick * drift
    for _ in range(steps - 1):
        velocity += pull * density(position, True)[1]
        position += velocity
    end = State(position, *density(position, False))
    after = _energy(end, velocity / drift + kick * end.gradient)
    moves = after - before < rng.standard_exponential(len(after))
    return Transition(
        _chosen(moves, end, state),
        np.exp(np.minimum(before - after, 0)),
        after - before > _DIVERGENT,
        np.where(moves, after, before),
    )


class _End(NamedTuple):
    position: Array
    gradient: Array
    momentum: Array


T = TypeVar("T", State, _End)


class _Path(NamedTuple):
    """A stretch of each lane's path, with one of its states drawn by their weights."""

    first: Array  # the momentum at the end that it grew from
    last: _End
    total: Array  # of the momenta
    log_weight: Array
    drawn: State
    energy: Array
    growing: Array  # whether it has neither turned back nor diverged


@np.errstate(all="ignore")
def no_u_turn(
    density: LogDensity, state: State, angle: Array, rng: np.random.Generator
) -> Transition:
    """Double each lane's path until it turns back, and draw from it (multinomial NUTS).

    A lane that has finished keeps pace with the others, and those steps are ignored.
    """
    lanes, momentum = len(angle), rng.standard_normal(state.position.shape)
    before = _energy(state, momentum)
    acceptance, steps, diverging = np.zeros(lanes), np.zeros(lanes), np.zeros(lanes, bool)

    def grown(end: _End, signed: Array, depth: int, live: Array) -> _Path:
        if depth:
            near = grown(end, signed, depth - 1, live)
            if not near.growing.any():
                return near
            return _joined(near, grown(near.last, signed, depth - 1, near.growing), False, rng)
        kick = np.tan(signed / 2)[:, None]
        pushed = end.momentum + kick * end.gradient
        position = end.position + (np.sin(signed) * live)[:, None] * pushed
        new = State(position, *density(position, False))
        pushed += kick * new.gradient
        energy = _energy(new, pushed)
        acceptance[live] += np.exp(np.minimum(before - energy, 0))[live]
        steps[live] += 1
        diverged = live & (energy - before > _DIVERGENT)
        diverging[diverged] = True
        last = _End(position, new.gradient, pushed)
        return _Path(pushed, last, pushed, -energy, new, energy, live & ~diverged)

    behind = _End(state.position, state.gradient, momentum)
    path = _Path(momentum, behind, momentum, -before, state, before, np.ones(lanes, bool))
    for depth in range(_DEEPEST):
        turns = rng.random(lanes) < 0.5
        ahead, behind = _chosen(turns, behind, path.last), _chosen(turns, path.last, behind)
        angle = np.where(turns, -angle, angle)
        path = path._replace(first=behind.momentum, last=ahead)
        path = _joined(path, grown(ahead, angle, depth, path.growing), True, rng)
        if not path.growing.any():
            break
    return Transition(path.drawn, acceptance / steps, diverging, path.energy)


def _joined(near: _Path, far: _Path, outermost: bool, rng: np.random.Generator) -> _Path:
    """Join two stretches. The outermost join favours the new one, to move further."""
    log_weight, total = np.logaddexp(near.log_weight, far.log_weight), near.total + far.total
    odds = far.log_weight - (near.log_weight if outermost else log_weight)
    moves = far.growing & (odds > -rng.standard_exponential(len(odds)))
    growing = far.growing.copy()
    # The last two catch a turn that falls between the stretches.
    for first, last, span in (
        (near.first, far.last.momentum, total),
        (near.first, far.first, near.total + far.first),
        (near.last.momentum, far.last.momentum, far.total + near.last.momentum),
    ):
        growing &= (np.vecdot(first, span) > 0) & (np.vecdot(last, span) > 0)
    drawn, energy = _chosen(moves, far.drawn, near.drawn), np.where(moves, far.energy, near.energy)
    return _Path(near.first, far.last, total, log_weight, drawn, energy, growing)


def _energy(state: State, momentum: Array) -> Array:
    energy = np.vecdot(momentum, momentum) / 2 - state.value
    return np.where(np.isfinite(energy), energy, np.inf)


def _chosen(mask: Array, one: T, other: T) -> T:
    pairs = zip(one, other, strict=True)
    return type(one)(*(np.where(mask if a.ndim == 1 else mask[:, None], a, b) for a, b in pairs))
