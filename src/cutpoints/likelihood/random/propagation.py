"""Expectation propagation (Minka 2001), for crossed groupings and for many effects a row.

Each answer's probability p_i(u), where u is what the effects add to its mean, is replaced by a
normal site s_i(u) = exp(nu_i u - tau_i u^2 / 2). The sites make the effects normal, with
density q. Laplace gives a site the slope and curvature of p_i at the mode. Here q p_i / s_i is
given the mean and variance of q, which stays accurate in the smallest groups. Then

    log L = sum of log E_q[p_i / s_i] + log of the integral of the sites over the effects.

That is stationary in the sites, so they are constants to the gradient.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.curvature import Curvature
from cutpoints.likelihood.random.modes import ConditionalModes
from cutpoints.likelihood.random.pattern import Pattern
from cutpoints.likelihood.random.quadrature import CELLS, hermite, normalise
from cutpoints.likelihood.random.rows import Level, Placed, RowGradient
from cutpoints.likelihood.thresholds import sum_of_products
from cutpoints.parallel import in_order, slices

_SETTLED = 1e-9
_MOST_SWEEPS = 120
_NEARBY = 0.1
_LEAST_VARIANCE = 1e-5  # Below this, rounding would swamp the moments that set a site.
_GROUP_NODES = (22, 12, 7, 5, 4, 4)  # in each direction, for one to six effects
_RESIDUAL_NODES = 9


class _Normal(NamedTuple):
    """q: the effects' mean and precision, and each row's u with its site's log slope there."""

    effects: Array
    curvature: Curvature
    covariances: Array  # of u with the row's effects: (slot, row)
    mean: Array
    variance: Array
    slope: Array
    tau: Array

    def log_site(self, away: Array, rows: slice | Array) -> Array:
        """Return log s(mean + away) - log s(mean)."""
        return away * (self.slope[rows] - self.tau[rows] / 2 * away)


class Propagation:
    """The integral over any pattern of effects. A call starts from the sites of the last."""

    def __init__(self, pattern: Pattern, modes: Callable[[Array], ConditionalModes | None]) -> None:
        self._pattern, self._rows, self._modes = pattern, pattern.rows, modes
        self.failures = 0
        self._last: tuple[Array, Array] | None = None

    def integrate(self, theta: Array, nodes: int) -> tuple[float, RowGradient] | None:
        """Return the log of the integral and its derivatives, or None if the sites never settle."""
        rows, placed = self._rows, self._rows.placed(theta)
        if (q := self._settle(theta, placed, nodes)) is None:
            return None
        points, log_weights = hermite((nodes,))

        def expect(part: slice) -> Array:
            away, some = points * np.sqrt(q.variance[part]), placed.take(part)
            shift = q.mean[part] + away
            log_p, *slopes = rows.link.interval_slopes(*some.shifted(shift))
            shares = log_p - q.log_site(away, part) + log_weights
            log_mean = normalise(shares)
            lower, upper = (np.where(shares > 0, shares * slope, 0) for slope in slopes)
            by_scale = some.precision * (lower + upper) * shift
            return np.array([log_mean, lower.sum(axis=0), upper.sum(axis=0), by_scale.sum(axis=0)])

        log_means, lower, upper, by_scale = rows.weights * self._by_rows(expect, nodes)
        by_loadings = rows.weights * (q.slope * q.effects[rows.slots] - q.tau * q.covariances)
        value = log_means.sum() - (q.effects @ q.effects + q.curvature.log_det) / 2
        return float(value), RowGradient(lower, upper, by_scale, by_loadings)

    @np.errstate(all="ignore")
    def shortfall(self, theta: Array, nodes: int) -> float:
        """Return what the log of the integral lacks, by importance quadrature in each group.

        The exact integral is that of `integrate` times E_q[product of r_i], where r_i is p_i / s_i
        over its own mean. Only rows that share a group depend much on each other under q, so
        the expectation is taken group by group, with the rows independent given its effects.
        """
        placed, loadings = self._rows.placed(theta), self._rows.loadings(theta)
        if (q := self._settle(theta, placed, nodes)) is None:
            return np.nan
        return sum(self._within(level, q, placed, loadings) for level in self._rows.levels)

    def _settle(self, theta: Array, placed: Placed, nodes: int) -> _Normal | None:
        """Update all sites at once, in shorter steps whenever that overshoots."""
        rows, loadings = self._rows, self._rows.loadings(theta)
        if self._last is not None and np.abs(theta - self._last[0]).max() < _NEARBY:
            sites = self._last[1]
        elif (modes := self._modes(theta)) is not None:
            sites = (
                np.array([modes.slope + modes.information * modes.shift, modes.information])
                / rows.weights
            )
        else:
            return None
        stride, previous = 1.0, np.zeros_like(sites)
        for _ in range(_MOST_SWEEPS):
            try:
                q = self._normal(loadings, *sites)
            except np.linalg.LinAlgError:
                break
            change = self._site_changes(q, placed, nodes)
            if (size := np.abs(change).max()) < _SETTLED:
                self._last = theta, sites
                return q
            if not np.isfinite(size):
                break
            if previous.any():  # A secant estimate of the best stride (Irons and Tuck 1969).
                turn = (previous - change).ravel()
                stride = np.clip(stride * (previous.ravel() @ turn) / (turn @ turn), 0.1, 1.2)
            sites, previous = sites + stride * change, change
        # Cut points out of order are no failure of the method.
        self.failures += not (placed.lower > placed.upper).any()
        return None

    def _normal(self, loadings: Array, nu: Array, tau: Array) -> _Normal:
        rows = self._rows
        curvature = Curvature(self._pattern, loadings, sum_of_products(rows.weights, tau))
        effects = curvature.solve(rows.gathered(loadings, sum_of_products(rows.weights, nu)))
        mean, covariances = rows.shift(loadings, effects), curvature.at_rows(loadings)
        variance = np.maximum(np.einsum("ij,ij->j", covariances, loadings), _LEAST_VARIANCE)
        return _Normal(effects, curvature, covariances, mean, variance, nu - tau * mean, tau)

    def _site_changes(self, q: _Normal, placed: Placed, nodes: int) -> Array:
        """Return the changes in nu and tau that would match each row's moments."""
        points, log_weights = hermite((nodes,))
        powers, sd = np.hstack([points, points * points]).T, np.sqrt(q.variance)

        def moments(part: slice) -> Array:
            away = points * sd[part]
            shares = self._rows.link.log_interval(*placed.take(part).shifted(q.mean[part] + away))
            shares += log_weights - q.log_site(away, part)
            normalise(shares)
            return powers @ shares

        mean, square = self._by_rows(moments, nodes)
        precision = 1 / (square - mean * mean)
        tau = (precision - 1) / q.variance
        return np.array([mean * precision / sd + tau * q.mean, tau])

    def _by_rows(self, work: Callable[[slice], Array], nodes: int) -> Array:
        parts = slices(len(self._rows), CELLS // nodes)
        quiet = np.errstate(all="ignore")(work)
        return np.hstack(list(in_order(quiet, parts, threaded=len(parts) > 8)))

    def _within(self, level: Level, q: _Normal, placed: Placed, loadings: Array) -> float:
        """Return the sum over one level's groups of log E_q[product of their r_i]."""
        rows, slots = self._rows, level.slots[: len(_GROUP_NODES)]
        units = (np.broadcast_to(unit[:, None], loadings.shape) for unit in np.eye(len(loadings)))
        blocks = np.array([q.curvature.at_rows(unit.copy()) for unit in units])[slots][:, slots]
        roots = np.linalg.cholesky(blocks.T)
        reach = np.linalg.solve(roots, q.covariances[slots].T[..., None])[..., 0].T
        residual = np.sqrt(np.maximum(q.variance - (reach * reach).sum(axis=0), 0))
        points, log_weights = hermite((_GROUP_NODES[len(slots) - 1],) * len(slots))
        noise, noise_weights = hermite((1 if len(slots) == len(loadings) else _RESIDUAL_NODES,))
        order = np.argsort(level.members, kind="stable")
        total, unfinished = 0.0, (-1, np.zeros(len(points)))
        for part in slices(len(rows), CELLS // (len(points) * len(noise))):
            some = order[part]
            away = points @ reach[:, some] + noise[..., None] * residual[some]
            heights = rows.link.log_interval(*placed.take(some).shifted(q.mean[some] + away))
            log_r = normalise(heights - q.log_site(away, some) + noise_weights[..., None])
            log_r = np.nan_to_num(log_r, nan=-np.inf)
            log_r = sum_of_products(rows.weights_of(some), log_r - normalise(log_r + log_weights))
            groups, starts = np.unique(level.members[some], return_index=True)
            sums = np.add.reduceat(log_r, starts, axis=1)
            if groups[0] == unfinished[0]:
                sums[:, 0] += unfinished[1]
            if part.stop < len(rows) and level.members[order[part.stop]] == groups[-1]:
                unfinished, sums = (groups[-1], sums[:, -1]), sums[:, :-1]
            total += normalise(sums + log_weights).sum()
        return float(total)
