"""Separation: directions in which the likelihood rises for ever, found by linear programme.

With bounds l_i, u_i linear in theta, a direction d separates if, for every row i,

    d' grad(u_i) >= 0   and   -d' grad(l_i) >= 0,   that is, C d >= 0 with C d != 0.

Then F(u_i) - F(l_i) never falls along d. Bounds that d moves end at infinity, so the limit is
the same likelihood with those bounds released.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from cutpoints.errors import ConvergenceError
from cutpoints.likelihood.information import empty_information
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import Edge, VaryingCuts

# Newton has already pushed every separated bound at least this far into its tail.
_SATURATED = 1e-4
_ZERO = 1e-7
_FIRST_CONSTRAINTS = 2_000


@dataclass(frozen=True)
class Separation:
    """The limit that a separated likelihood tends to."""

    limit: Likelihood  # It has no rows if the separation is complete.
    free: Array  # Columns span the directions that the limit no longer depends on.
    direction: Array  # It moves every released bound outwards by at least one.
    cone: Array  # `free @ d` separates if `cone @ d >= 0`.

    def signs(self, jacobian: Array) -> Array:
        """Say where each quantity goes: +-1 for +-infinity, 0 if finite, NaN if either way."""
        slopes = jacobian @ self.free
        lengths = np.linalg.norm(slopes, axis=1)
        signs = np.zeros(len(jacobian))
        for k in np.flatnonzero(lengths > _ZERO * np.linalg.norm(jacobian, axis=1)):
            rises, falls = (
                _highest(way * slopes[k] / lengths[k], self.cone) > _ZERO for way in (1, -1)
            )
            signs[k] = np.nan if rises == falls else 1 if rises else -1
        return signs


def find_separation(likelihood: Likelihood, theta: Array, basis: Array | None) -> Separation | None:
    """Return the separation in the parameters that enter linearly, if there is any.

    `theta` is where Newton's method stopped, and `basis` spans the directions allowed.
    """
    questions = likelihood.questions
    loose = [_saturated(question, theta) for question in questions]
    if not any(side.any() for sides in loose for side in sides):
        return None
    # Bounds that are still finite cannot move, which leaves the programme a few unknowns.
    linear = _linear_directions(likelihood, basis)
    free = _null_directions(_released(likelihood, loose), theta, linear)
    if not free.shape[1]:
        return None
    moves = [
        _outward_moves(q, sides, theta, free) for q, sides in zip(questions, loose, strict=True)
    ]
    cone = np.vstack([side for sides in moves for side in sides] + _order(likelihood, theta, free))
    cone = np.unique(cone[np.abs(cone).max(axis=1) > _ZERO].round(12), axis=0)
    if not len(cone):
        return None
    step = _maximal_separation(cone)
    for sides, side_moves in zip(loose, moves, strict=True):
        for side, move in zip(sides, side_moves, strict=True):
            side[side] = move @ step > 0.5
    if not any(side.any() for sides in loose for side in sides):
        return None
    limit = _released(likelihood, loose)
    final = _null_directions(limit, theta, free)
    return Separation(limit, final, final @ (final.T @ (free @ step)), cone @ (free.T @ final))


@np.errstate(all="ignore")
def _saturated(question: Observed, theta: Array) -> tuple[Array, Array]:
    equation = question.equation
    low, high = question.edges()
    lower, upper = equation.limits(theta, low, high)
    return (
        (low > 0) & (equation.link.cdf(lower) < _SATURATED),
        (high < equation.levels) & (equation.link.cdf(upper) > 1 - _SATURATED),
    )


def _released(likelihood: Likelihood, loose: list[tuple[Array, Array]]) -> Likelihood:
    questions = []
    for question, (below, above) in zip(likelihood.questions, loose, strict=True):
        top = question.equation.levels
        low, high = np.where(below, 0, question.low), np.where(above, top, question.high)
        kept = np.flatnonzero((low > 0) | (high < top))
        if len(kept):
            order = kept[np.lexsort((high[kept], low[kept]))]
            questions.append(replace(question, low=low, high=high).take(order))
    return Likelihood(tuple(questions), likelihood.size)


def _linear_directions(likelihood: Likelihood, basis: Array | None) -> Array:
    curved = np.zeros(likelihood.size, bool)
    for question in likelihood.questions:
        equation = question.equation
        if equation.log_scale is not None:
            curved[equation.log_scale.where] = True
        if isinstance(cuts := equation.thresholds, VaryingCuts):
            for index, is_curved in zip(cuts.indices, cuts.curved, strict=True):
                curved[index.where] = is_curved
    if basis is None:
        return np.eye(likelihood.size)[:, ~curved]
    return (
        linalg.orth(basis @ linalg.null_space(basis[curved]))
        if curved.any()
        else linalg.orth(basis)
    )


def _null_directions(likelihood: Likelihood, theta: Array, allowed: Array) -> Array:
    """Return the `allowed` d with G d = 0, where G = sum of grad(b) grad(b)' over finite bounds."""
    gram = empty_information(likelihood.size)
    for block in likelihood.blocks:
        low, high = block.edges()
        unscaled = replace(block.equation, log_scale=None).bounds(theta, block.low, block.high)
        unscaled = replace(unscaled, parts=[part for part in unscaled.parts if not part.curved])
        unscaled.add_curvature(gram, (1.0 * (low > 0), 0.0, 1.0 * (high < block.equation.levels)))
    values, vectors = np.linalg.eigh(allowed.T @ gram.dense() @ allowed)
    return allowed @ vectors[:, values <= 1e-13 * max(1, np.abs(gram.dense()).max())]


def _moves(
    rows: Observed, edges: tuple[Edge, Edge], signs: tuple[int, int], theta: Array, free: Array
) -> Array:
    """Return how fast a signed sum of two bounds moves along each direction: (row, direction)."""
    moves = np.zeros((free.shape[1], len(rows)))
    if len(rows):
        bounds = replace(rows.equation, log_scale=None).bounds(theta, *edges)
        for columns, where, rate in bounds.rates(*(np.full(len(rows), 1.0 * s) for s in signs)):
            moves += columns.dot(free.T[:, where]) * rate
    return moves.T


def _outward_moves(
    question: Observed, sides: tuple[Array, Array], theta: Array, free: Array
) -> list[Array]:
    picked = [question.take(np.flatnonzero(side)) for side in sides]
    return [
        _moves(rows, (rows.low, rows.high), signs, theta, free)
        for rows, signs in zip(picked, [(-1, 0), (0, 1)], strict=True)
    ]


def _order(likelihood: Likelihood, theta: Array, free: Array) -> list[Array]:
    """Return the constraints that keep linear thresholds from crossing on the way."""
    return [
        np.unique(_moves(block, (cut, cut + 1), (-1, 1), theta, free).round(12), axis=0)
        for block in likelihood.blocks
        if isinstance(cuts := block.equation.thresholds, VaryingCuts) and not any(cuts.curved)
        for cut in range(1, cuts.count)
    ]


def _maximal_separation(cone: Array) -> Array:
    """Return the d that maximises sum(t) subject to C d >= t and 0 <= t <= 1."""
    active = np.arange(0, len(cone), -(-len(cone) // _FIRST_CONSTRAINTS))
    while True:
        rows, unknowns = len(active), cone.shape[1]
        step = _solve_programme(
            np.concatenate([np.zeros(unknowns), np.ones(rows)]),
            sparse.hstack([sparse.csr_array(cone[active]), -sparse.eye_array(rows)]),
            [(None, None)] * unknowns + [(0, 1)] * rows,
        )[:unknowns]
        # Few constraints bind, so a large programme only takes in those that it would break.
        reach = cone @ step
        short = np.setdiff1d(np.flatnonzero(reach < 1 - _ZERO), active)
        if not len(short):
            return step
        active = np.concatenate([active, short[np.argsort(reach[short])[:_FIRST_CONSTRAINTS]]])


def _highest(gain: Array, cone: Array) -> float:
    """Return the maximum of gain' d subject to C d >= 0 and -1 <= d <= 1."""
    active = np.arange(0, len(cone), -(-len(cone) // _FIRST_CONSTRAINTS))
    while True:
        step = _solve_programme(gain, cone[active], [(-1, 1)] * len(gain))
        reach = cone @ step
        broken = np.setdiff1d(np.flatnonzero(reach < -1e-10), active)
        if not len(broken):
            return float(gain @ step)
        active = np.concatenate([active, broken[np.argsort(reach[broken])[:_FIRST_CONSTRAINTS]]])


def _solve_programme(gain: Array, at_least_zero: Array | sparse.sparray, bounds: list) -> Array:
    from scipy.optimize import linprog

    solution = linprog(-gain, -at_least_zero, np.zeros(at_least_zero.shape[0]), bounds=bounds)
    if not solution.success:
        raise ConvergenceError(
            f"The fit shows signs of separation, but the check failed ({solution.message}). "
            "Merge rare answers or groups, or sample the posterior instead."
        )
    return solution.x
