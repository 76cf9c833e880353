"""The exact posterior of the parameters and any group effects, for many lanes at once.

Large groups mix best if their effects are sampled as they are, and small ones if those are
divided by their spread. Each effect here is measured from a normal approximation to its
conditional posterior, which moves between the two as the data require. The approximation
only chooses the coordinates: the density is the model's own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cutpoints.inference.priors import Density
from cutpoints.inference.target import Coordinates, Target
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.likelihood.random.rows import RandomTerm, lower_triangle
from cutpoints.likelihood.stacked import Stacked
from cutpoints.parallel import consecutive


class _Effects(NamedTuple):
    """A term's quantities in each lane. The first four are (lane, effect, group)."""

    standard: Array  # e
    width: Array  # 1 / √P
    gain: Array  # L_kk / P
    signal: Array  # s
    roots: Array  # the pooled L, and below it the L of each move


class _NormalApproximation(NamedTuple):
    """One grouping's likelihood as exp(h b - J b² / 2) in each effect b.

    With b = L e and e standard normal, each e_k follows from its noise n_k and the earlier effects:

        P_k = 1 + L_kk² J_k,   s_k = h_k - J_k sum_(j<k) L_kj e_j,
        e_k = L_kk s_k / P_k + n_k / √P_k,   log Jacobian = -sum(log P_k) / 2.
    """

    to_roots: Array  # maps theta to the entries of `_Effects.roots`
    information: Array  # J, (effect, group)
    signal: Array  # h at theta = 0
    signal_slopes: Array  # dh / dtheta, (parameter, effect and group)

    def effects(self, theta: Array, noise: Array) -> _Effects:
        """Return the effects that some noise stands for."""
        shape = (len(theta), *self.information.shape)
        roots = (theta @ self.to_roots).reshape(len(theta), -1, shape[1])
        spread = roots.diagonal(axis1=1, axis2=2)[..., None]
        signal = (theta @ self.signal_slopes).reshape(shape)
        signal += self.signal
        variance = spread * spread * self.information
        variance += 1
        np.divide(1, variance, out=variance)
        width, gain = np.sqrt(variance), variance * spread
        standard = noise.reshape(shape) * width
        for k in range(shape[1]):
            for j in range(k):
                signal[:, k] -= roots[:, k, j, None] * standard[:, j] * self.information[k]
            standard[:, k] += gain[:, k] * signal[:, k]
        return _Effects(standard, width, gain, signal, roots)

    def chain_rule(self, found: _Effects, by_moves: Array) -> tuple[Array, Array]:
        """Turn a gradient in each move's L e into those in theta and the noise, prior included."""
        standard, width, gain, signal, roots = found
        count = len(self.information)
        by_roots = np.zeros_like(roots)
        by_roots[:, count:] = by_moves @ standard.swapaxes(1, 2)
        by_standard = _times(roots[:, count:].swapaxes(1, 2), by_moves)
        by_standard -= standard
        narrowing = gain * self.information
        for k in reversed(range(1, count)):
            by_earlier = by_standard[:, k] * narrowing[:, k]
            by_roots[:, k, :k] = -np.vecdot(standard[:, :k], by_earlier[:, None])
            by_standard[:, :k] -= roots[:, k, :k, None] * by_earlier[:, None]
        # de/dL = s / P - (L J / P) (e + L s / P), and the log Jacobian's is -L J / P.
        by_noise, moved = by_standard * width, gain * signal
        moved += standard
        moved *= by_standard
        moved += 1
        diagonal = np.arange(count)
        by_roots[:, diagonal, diagonal] = np.vecdot(by_noise, signal * width) - np.vecdot(
            narrowing, moved
        )
        by_standard *= gain
        by_theta = _flat(by_roots) @ self.to_roots.T + _flat(by_standard) @ self.signal_slopes.T
        return by_theta, _flat(by_noise)


class Joint:
    """A log density of (lane, unconstrained parameters and then the noise of each effect)."""

    def __init__(
        self, likelihood: Likelihood | Integrated, prior: Density, at: Coordinates, centre: Array
    ) -> None:
        self._prior, self._coordinates, self.parameters = prior, at, len(centre)
        self.logs = at.positive
        theta, design = at.theta(centre), sparse.csr_array((0, 0))
        approximations: Sequence[_NormalApproximation] = ()
        if isinstance(likelihood, Integrated):
            blocks = [*likelihood.rows.blocks, *likelihood.others.questions]
            approximations, design = _approximations(likelihood, theta), likelihood.rows.design()
        else:
            blocks = list(likelihood.questions)
        sizes = [len(centre), *(each.information.size for each in approximations)]
        self._noises, self.size = consecutive(sizes)[1:], sum(sizes)
        self.cells = sum(map(len, blocks)) + self.size
        self._kernels = {}
        for rough in (False, True):
            stacked = Stacked(blocks, len(theta), design, rough=rough)
            self._kernels[rough] = (
                stacked,
                [
                    _NormalApproximation(*(part.astype(stacked.dtype) for part in each))
                    for each in approximations
                ],
            )
        # A rough gradient's error grows with the rows, but hardly changes across the posterior.
        self._errors = {False: np.zeros(len(centre)), True: np.zeros(len(centre))}
        middle = np.pad(centre, (0, self.size - len(centre)))[None]
        self._errors[True] = (self(middle, True)[1] - self(middle)[1])[0, : len(centre)]

    def effects(self, x: Array) -> Array:
        """Return the standardised effects of each lane, group by group."""
        theta = self._coordinates.theta(x[:, : self.parameters])
        pairs = zip(self._kernels[False][1], self._noises, strict=True)
        found = [each.effects(theta, x[:, at]).standard.swapaxes(1, 2) for each, at in pairs]
        return np.hstack([x[:, :0], *map(_flat, found)])

    @np.errstate(all="ignore")
    def __call__(self, x: Array, rough: bool = False) -> tuple[Array | None, Array]:
        """Return the values and gradients; if `rough`, perhaps only approximate gradients."""
        stacked, approximations = self._kernels[rough]
        u, lanes = x[:, : self.parameters], len(x)
        theta = self._coordinates.theta(u).astype(stacked.dtype)
        found = [
            each.effects(theta, x[:, at].astype(stacked.dtype))
            for each, at in zip(approximations, self._noises, strict=True)
        ]
        moves = [_times(each.roots[:, each.roots.shape[2] :], each.standard) for each in found]
        spans = consecutive(move[0].size for move in moves)
        effects = np.empty((spans[-1].stop if spans else 0, lanes), stacked.dtype)
        for move, span in zip(moves, spans, strict=True):
            effects[span] = _flat(move).T
        value, by_theta, by_effects = stacked(theta.T, effects)
        by_theta, gradient = by_theta.T.astype(float), np.empty_like(x)
        for k, each in enumerate(approximations):
            by_moves = by_effects[spans[k]].T.copy().reshape(moves[k].shape)
            through_effects, gradient[:, self._noises[k]] = each.chain_rule(found[k], by_moves)
            by_theta += through_effects
        by_u = self._coordinates.chain_rule(u, by_theta)
        gradient[:, : self.parameters] = by_u + self._prior.gradient(u) - self._errors[rough]
        if value is not None:
            value += self._prior.value(u)
            for standard, width, *_ in found:
                value += _flat(np.log(width) - standard * standard / 2).sum(axis=1)
        return value, gradient


class Marginal:
    """A log density with any effects integrated out, taken one lane at a time."""

    def __init__(self, target: Target, parameters: int) -> None:
        self._target, self.parameters, self.size, self.cells = target, parameters, parameters, 1
        self.logs = target.coordinates.positive

    def effects(self, x: Array) -> Array:
        """Return no effects."""
        return x[:, :0]

    def __call__(self, x: Array, rough: bool = False) -> tuple[Array | None, Array]:
        values, gradients = zip(*map(self._target.value_and_gradient, x), strict=True)
        return np.array(values), np.array(gradients)


def _approximations(integrated: Integrated, centre: Array) -> list[_NormalApproximation]:
    rows, found = integrated.rows, []
    modes, slopes = integrated.mode_slopes(centre)
    poolings = [term.pooling(centre) for term in rows.terms]
    for pooling in poolings:  # The effects follow L by the formula, and not by these slopes.
        slopes -= slopes @ pooling.T @ pooling
    squares = np.concatenate([rows.pooled_effects(term, centre) ** 2 for term in rows.terms])
    information = rows.gathered(squares, np.maximum(modes.information, 0))
    for term, span, pooling in zip(rows.terms, rows.spans, poolings, strict=True):
        root, shape = lower_triangle(pooling @ centre, term.width), (term.count, term.width)
        own = information[span].reshape(shape).T.copy()
        # h_k = e_k / L_kk + J_k (L e)_k puts the modes e, and their slopes, at zero noise.
        lines = np.vstack([(modes.effects - slopes @ centre)[span], slopes[span].T])
        effects = lines.reshape(-1, *shape).swapaxes(1, 2)
        signals = np.ascontiguousarray(effects / root.diagonal()[:, None] + own * (root @ effects))
        found.append(
            _NormalApproximation(_to_roots(term, pooling), own, signals[0], _flat(signals[1:]))
        )
    return found


def _to_roots(term: RandomTerm, pooling: Array) -> Array:
    each = np.eye(pooling.shape[1])
    entries = np.stack([pooling.T, *(each[:, where] for where in term.roots)], axis=1)
    return _flat(lower_triangle(entries, term.width))


def _times(small: Array, wide: Array) -> Array:
    """Multiply each lane's matrices. For a single column, matmul is many times the slower."""
    return small * wide if small.shape[2] == 1 else small @ wide


def _flat(values: Array) -> Array:
    return values.reshape(len(values), -1)
