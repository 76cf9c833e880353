"""The exact posterior of parameters and group effects together, in coordinates that suit NUTS.

Large groups mix best if their effects are sampled as they are, and small ones if those are
divided by their spread. Each effect here is measured from a normal approximation to its
conditional posterior, which moves between the two as the data require. The approximation
only chooses the coordinates: the density is the model's own.
"""

from dataclasses import dataclass

import numpy as np

from cutpoints.inference.priors import Density
from cutpoints.inference.target import Coordinates, Laplace
from cutpoints.likelihood.bounds import add_totals
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.likelihood.random.rows import RowGradient, lower_triangle
from cutpoints.likelihood.thresholds import sum_of_products


@dataclass(frozen=True)
class _NormalApproximation:
    """One grouping's likelihood as exp(h b - J b^2 / 2) in each effect b; arrays: (effect, group).

    With b = L e and e standard normal, each e_k follows from its noise n_k and the earlier effects:

        P_k = 1 + L_kk^2 J_k,   s_k = h_k - J_k sum_(j<k) L_kj e_j,
        e_k = L_kk s_k / P_k + n_k / sqrt(P_k),   log Jacobian = -sum(log P_k) / 2.
    """

    pooling: Array  # maps theta to the entries of L; see `RandomTerm.pooling`
    information: Array  # J
    signal: Array  # h
    signal_slopes: Array  # dh/dtheta, along a first axis

    def effects(self, theta: Array, away: Array, noise: Array) -> tuple[Array, Array, Array]:
        """Return e, P and s, given theta, its distance from the centre and n."""
        root = lower_triangle(self.pooling @ theta, len(self.signal))
        signal = self.signal + np.tensordot(away, self.signal_slopes, 1)
        precision = 1 + root.diagonal()[:, None] ** 2 * self.information
        effects = np.empty_like(noise)
        for k in range(len(root)):
            signal[k] -= self.information[k] * (root[k, :k] @ effects[:k])
            effects[k] = root[k, k] * signal[k] / precision[k] + noise[k] / np.sqrt(precision[k])
        return effects, precision, signal

    def chain_rule(self, theta: Array, forward: tuple, by_effects: Array, gradient: Array) -> Array:
        """Add the gradient in theta, log Jacobian included, and return that in the noise."""
        effects, precision, signal = forward
        root = lower_triangle(self.pooling @ theta, len(self.signal))
        by_root, by_signal = np.zeros_like(root), np.empty_like(signal)
        for k in reversed(range(len(root))):
            spread, information = root[k, k], self.information[k]
            by_signal[k] = by_effects[k] * spread / precision[k]
            by_earlier = -by_signal[k] * information
            by_root[k, :k] = effects[:k] @ by_earlier
            by_effects[:k] += np.outer(root[k, :k], by_earlier)
            # de/dL = s / P - (L J / P) (e + L s / P), and the log Jacobian's is -L J / P.
            narrowing = spread * information / precision[k]
            moved = signal[k] / precision[k] - narrowing * (
                effects[k] + spread * signal[k] / precision[k]
            )
            by_root[k, k] = by_effects[k] @ moved - narrowing.sum()
        gradient += by_root[np.tri(len(root), dtype=bool)] @ self.pooling
        gradient += self.signal_slopes.reshape(len(theta), -1) @ by_signal.ravel()
        return by_effects / np.sqrt(precision)


class Joint:
    """A log density over (whitened parameters, noise of each effect)."""

    def __init__(
        self, integrated: Integrated, prior: Density, coordinates: Coordinates, mode: Laplace
    ) -> None:
        self._integrated, self._prior, self._coordinates, self._mode = (
            integrated,
            prior,
            coordinates,
            mode,
        )
        self._centre = centre = coordinates.theta(mode.centre)
        rows = integrated.rows
        self.size = len(mode.centre) + rows.size
        modes, slopes = integrated.mode_slopes(centre)
        poolings = [term.pooling(centre) for term in rows.terms]
        for pooling in poolings:  # The effects follow L by the formula, and not by these slopes.
            slopes -= slopes @ pooling.T @ pooling
        squares = np.concatenate([rows.pooled_effects(term, centre) ** 2 for term in rows.terms])
        information = rows.gathered(squares, np.maximum(modes.information, 0))
        self._approximations = []
        for term, span, pooling in zip(rows.terms, rows.spans, poolings, strict=True):
            root, shape = lower_triangle(pooling @ centre, term.width), (term.count, term.width)
            own = information[span].reshape(shape).T
            # h_k = e_k / L_kk + J_k (L e)_k puts the modes e, and their slopes, at zero noise.
            effects = (
                np.vstack([modes.effects[span], slopes[span].T]).reshape(-1, *shape).swapaxes(1, 2)
            )
            signals = effects / root.diagonal()[:, None] + own * (root @ effects)
            self._approximations.append(
                _NormalApproximation(pooling, own, signals[0], np.ascontiguousarray(signals[1:]))
            )

    def unconstrained(self, z: Array) -> Array:
        """Return the parameters' unconstrained coordinates."""
        return self._mode.centre + z[..., : len(self._mode.centre)] @ self._mode.root.T

    def effects(self, z: Array) -> Array:
        """Return the standardised effects of one point."""
        return _joined([part[0] for part in self._forward(z)[2]])

    @np.errstate(all="ignore")
    def __call__(self, z: Array) -> tuple[float, Array]:
        rows = self._integrated.rows
        u, theta, forward = self._forward(z)
        effects = _joined([part[0] for part in forward])
        placed, loadings = rows.placed(theta), rows.loadings(theta)
        shift = rows.shift(loadings, effects)
        log_p, d_lower, d_upper = (
            sum_of_products(rows.weights, x)
            for x in rows.link.interval_slopes(*placed.shifted(shift))
        )
        value, gradient = self._integrated.others.value_and_gradient(theta)
        value += log_p.sum() - effects @ effects / 2 + float(self._prior.value(u))
        value -= sum(np.log(precision).sum() for _, precision, _ in forward) / 2

        slope = -placed.precision * (d_lower + d_upper)
        for rates in rows.rates(
            theta, RowGradient(d_lower, d_upper, -shift * slope, slope * effects[rows.slots])
        ):
            add_totals(gradient, rates)
        by_effects = self._split(rows.gathered(loadings, slope) - effects)
        by_noise = [
            approximation.chain_rule(theta, forward[k], by_effects[k], gradient)
            for k, approximation in enumerate(self._approximations)
        ]
        by_u = self._coordinates.chain_rule(u, gradient) + self._prior.gradient(u)
        return float(value), np.concatenate([by_u @ self._mode.root, _joined(by_noise)])

    def _forward(self, z: Array) -> tuple[Array, Array, list[tuple]]:
        u = self.unconstrained(z)
        theta, noises = self._coordinates.theta(u), self._split(z[len(u) :])
        pairs = zip(self._approximations, noises, strict=True)
        return u, theta, [one.effects(theta, theta - self._centre, noise) for one, noise in pairs]

    def _split(self, vector: Array) -> list[Array]:
        rows = self._integrated.rows
        pairs = zip(rows.terms, rows.spans, strict=True)
        return [vector[span].reshape(-1, grouping.width).T for grouping, span in pairs]


def _joined(parts: list[Array]) -> Array:
    return np.concatenate([part.T.ravel() for part in parts])
