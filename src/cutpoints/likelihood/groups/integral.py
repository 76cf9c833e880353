"""The likelihood with the group effects integrated out, and its exact gradient.

One effect a row is integrated by adaptive Gauss-Hermite quadrature, and anything else by the
Laplace approximation. Both depend on the parameters directly, through the modes, and through
the curvature there. The gradient follows all three backwards, so it costs one more pass.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import special

from cutpoints.likelihood.bounds import add_totals, row_gradients
from cutpoints.likelihood.columns import Matrix, summed_by
from cutpoints.likelihood.groups.modes import Modes, find_modes
from cutpoints.likelihood.groups.pattern import Pattern
from cutpoints.likelihood.groups.rows import GroupedRows, Pull
from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.kernel import Derivatives, Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.thresholds import mix
from cutpoints.parallel import in_order

CELLS = 60_000  # nodes x rows in one temporary array
_STEP = 4e-6


class _Direct(NamedTuple):
    """An integral, and its derivatives with the modes and the curvature K held fixed."""

    value: float
    pull: Pull
    by_modes: Array
    by_curvature: Array  # dvalue/dK times each row's loadings: (slot, row)


class Integrated:
    """The marginal likelihood of grouped rows, plus that of `others`, which have no effects."""

    def __init__(
        self, rows: GroupedRows, others: Likelihood, total_weight: float, nodes: int = 1
    ) -> None:
        self.rows, self.others, self.total_weight, self.nodes = rows, others, total_weight, nodes
        self.pattern = Pattern(rows)
        self._last_modes = np.zeros(rows.size)

    def modes(self, theta: Array) -> Modes | None:
        """Return the modes, found from those of the last call."""
        modes = find_modes(self.pattern, theta, self._last_modes)
        if modes is not None:
            self._last_modes = modes.effects
        return modes

    @np.errstate(all="ignore")
    def value_and_gradient(self, theta: Array) -> tuple[float, Array]:
        """Return the log-likelihood and its gradient."""
        value, gradient = self.others.value_and_gradient(theta)
        modes = self.modes(theta)
        if modes is None:
            return -np.inf, gradient
        integral, pull = self._integrate(modes)
        for rates in self.rows.rates(theta, pull):
            add_totals(gradient, rates)
        return value + integral, gradient

    def derivatives(self, theta: Array) -> Derivatives:
        """Add the information, from a difference of the exact gradient in each parameter."""
        value, gradient = self.value_and_gradient(theta)
        centre, slopes = self._last_modes, np.zeros((len(theta), len(theta)))
        for place, step in enumerate(_STEP * np.eye(len(theta)) if np.isfinite(value) else ()):
            slopes[place] = (self.value_and_gradient(theta + step)[1] - gradient) / _STEP
            self._last_modes = centre
        return Derivatives(value, gradient, DenseInformation(-(slopes + slopes.T) / 2))

    def mode_slopes(self, theta: Array) -> tuple[Modes, Array]:
        """Return the modes and their derivatives, (effect, parameter)."""
        modes = self.modes(theta)
        assert modes is not None, "called only at a maximum or a mode"
        slopes = np.zeros((self.rows.size, len(theta)))
        for place, step in enumerate(_STEP * np.eye(len(theta))):
            if (moved := find_modes(self.pattern, theta + step, modes.effects)) is not None:
                slopes[:, place] = (moved.effects - modes.effects) / _STEP
        return modes, slopes

    @np.errstate(all="ignore")
    def scores(self, theta: Array, respondents: int) -> Matrix:
        """Share the weighted gradient among respondents, so that each group's sums to its score."""
        modes = self.modes(theta)
        assert modes is not None, "called only at a maximum"
        scores: Matrix = np.zeros((respondents, len(theta)))
        rates = self.rows.rates(theta, self._integrate(modes)[1])
        for block, of_block in zip(self.rows.blocks, rates, strict=True):
            gradients = row_gradients(of_block, len(block), len(theta))
            unweighted = None if block.weights is None else 1 / block.weights
            scores = scores + summed_by(gradients, block.respondents, respondents, unweighted)
        return scores + self.others.scores(theta, respondents) if self.others.questions else scores

    def _integrate(self, modes: Modes) -> tuple[float, Pull]:
        direct = (
            _quadrature(self.rows, modes, self.nodes)
            if self.rows.scalar
            else _laplace(self.rows, modes)
        )
        return direct.value, _through_modes(self.rows, modes, direct)


@functools.cache
def hermite(nodes: int) -> tuple[Array, Array]:
    """Return nodes x and log weights that integrate g(x) / sqrt(2 pi), for a g near a bell."""
    points, weights = special.roots_hermitenorm(nodes)
    return points[:, None], (np.log(weights / weights.sum()) + points * points / 2)[:, None]


def _laplace(rows: GroupedRows, modes: Modes) -> _Direct:
    pull = Pull(
        mix(rows.weights, modes.terms.d_lower).copy(),
        mix(rows.weights, modes.terms.d_upper).copy(),
        -modes.shift * modes.slope,
        modes.slope * modes.effects[rows.slots],
    )
    value = modes.value - modes.curvature.log_det / 2
    return _Direct(value, pull, modes.residual, modes.curvature.at_rows() / -2)


def _quadrature(rows: GroupedRows, modes: Modes, nodes: int) -> _Direct:
    points, log_weights = hermite(nodes)
    loading, width = modes.loadings[0], np.sqrt(modes.curvature.main_inverse.ravel())
    by_row = np.empty((4, len(rows)))
    pull = Pull(by_row[0], by_row[1], by_row[2], by_row[3:])
    values, by_modes, by_width = np.zeros((3, rows.size))

    @np.errstate(all="ignore")
    def integrate(chunk: tuple[slice, Array, Array, Array]) -> None:
        part, groups, starts, member = chunk
        effects = modes.effects[groups] + width[groups] * points
        of_rows, placed = effects[:, member], modes.placed.take(part)
        log_p, d_lower, d_upper = rows.link.interval_slopes(
            *placed.shifted(of_rows * loading[part])
        )
        weights = rows.weights if isinstance(rows.weights, float) else rows.weights[part]
        heights = (
            np.add.reduceat(mix(weights, log_p), starts, axis=1) - effects**2 / 2 + log_weights
        )
        top = heights.max(axis=0)
        shares = np.exp(heights - top)
        total = shares.sum(axis=0)
        shares /= total
        values[groups] = top + np.log(total * width[groups])

        row_shares = mix(weights, shares[:, member])
        if not (shares > 0).all():  # Nodes so far out that their slopes have overflowed.
            d_lower[row_shares == 0] = d_upper[row_shares == 0] = 0
        d_lower *= row_shares
        d_upper *= row_shares
        pull.lower[part], pull.upper[part] = d_lower.sum(axis=0), d_upper.sum(axis=0)
        slopes = -placed.precision * (d_lower + d_upper)
        pull.loadings[0, part] = np.einsum("ij,ij->j", slopes, of_rows)
        pull.log_scale[part] = -loading[part] * pull.loadings[0, part]
        climb = np.add.reduceat(slopes * loading[part], starts, axis=1) - shares * effects
        by_modes[groups] = climb.sum(axis=0)
        by_width[groups] = 1 / width[groups] + (climb * points).sum(axis=0)

    list(in_order(integrate, rows.chunks(CELLS // nodes), threaded=len(rows) * nodes > 8 * CELLS))
    value = values.sum() if rows.group_weights is None else values @ rows.group_weights
    return _Direct(float(value), pull, by_modes, (by_width * width**3 / -2)[rows.slots] * loading)


def _through_modes(rows: GroupedRows, modes: Modes, direct: _Direct) -> Pull:
    """Add the effects that pass through the curvature and through the modes."""
    terms, precision, loadings = modes.terms, modes.placed.precision, modes.loadings
    first = terms.d_lower + terms.d_upper
    second = terms.dd_lower + 2 * terms.dd_mixed + terms.dd_upper + first * first
    of_slope, of_bend = [], []
    for z, ratio in zip(modes.placed.shifted(modes.shift), terms[1:3], strict=True):
        steepness = rows.link.slope(z)
        of_first = ratio * (steepness - first)
        of_second = ratio * steepness * steepness + ratio * (rows.link.bend(z) - second)
        of_slope.append(-precision * rows.weights * of_first)
        of_bend.append(-precision * precision * rows.weights * (of_second - 2 * first * of_first))

    by_bend = np.einsum("ij,ij->j", direct.by_curvature, loadings)
    bend_in_mean = -precision * (of_bend[0] + of_bend[1])
    # The modes solve k'(a) = 0, so whatever depends on them acts through that equation.
    multiplier = modes.curvature.solve(
        direct.by_modes + rows.gathered(loadings, by_bend * bend_in_mean)
    )
    by_slope = rows.shift(loadings, multiplier)
    by_shift = by_bend * bend_in_mean - by_slope * modes.bend

    pull = direct.pull
    pull.lower += by_bend * of_bend[0] + by_slope * of_slope[0]
    pull.upper += by_bend * of_bend[1] + by_slope * of_slope[1]
    pull.log_scale -= 2 * by_bend * modes.bend + by_slope * modes.slope + by_shift * modes.shift
    pull.loadings += by_shift * modes.effects[rows.slots] + modes.slope * multiplier[rows.slots]
    pull.loadings += 2 * modes.bend * direct.by_curvature
    return pull
