"""Adaptive Gauss-Hermite quadrature over effects whose groups are nested, and its gradient.

With K = C C' at the modes and a = modes + C'^-1 z, row i's mean moves by d_i = c_i'z, where
c_i = C^-1 (its loadings). The integral is then

    exp(-modes'modes / 2) / det(C) * E exp(sum_i log p_i(d_i) - slope_i d_i + curvature_i d_i^2 / 2)

over standard normal z. Factorised from the inside out, C gives a row only the z of its own
groups, so the expectation splits into a small one for each group, given the groups around it.
"""

import functools
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import special

from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.laplace import Direct, through_modes
from cutpoints.likelihood.random.modes import ConditionalModes
from cutpoints.likelihood.random.rows import GroupedRows, Level, Placed, RowGradient
from cutpoints.likelihood.thresholds import sum_of_products
from cutpoints.parallel import in_order

CELLS = 60_000  # nodes x rows in one temporary array
_OFF_CENTRE = 0.2
_MOST_MOVES = 12


@functools.cache
def hermite(nodes: tuple[int, ...]) -> tuple[Array, Array]:
    """Return a grid (node, direction) and log weights (node, 1) for a standard normal mean."""
    rules = [special.roots_hermitenorm(count) for count in nodes]
    points, weights = (
        np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(nodes))
        for axes in zip(*rules, strict=True)
    )
    return points, np.log(weights / np.sqrt(2 * np.pi)).sum(axis=1, keepdims=True)


def normalise(heights: Array) -> Array:
    """Turn log heights into shares along the first axis, in place; return their log totals."""
    top = heights.max(axis=0)
    heights -= top
    total = np.exp(heights, out=heights).sum(axis=0)
    heights /= total
    return top + np.log(total)


class Quadrature:
    """The integral over nested rows.

    The modes of many small groups are biased alike, and that can leave the mode of a group
    around them many of its own widths from its mean. So the nodes of outer groups are moved to
    where the last call found that mean. To the gradient those offsets are constants.
    """

    def __init__(self, rows: GroupedRows) -> None:
        self._rows, self._inner = rows, len(rows.levels[0].slots)
        self._levels = [level for level in rows.levels for _ in level.slots]
        self._parents = [_parents(*pair) for pair in pairwise(self._levels)]
        self._offsets = [np.zeros(level.groups) for level in self._levels]
        self._chunks: dict[int, list] = {}

    def integrate(
        self, modes: ConditionalModes, nodes: tuple[int, ...], recentre: bool
    ) -> tuple[float, RowGradient]:
        """Return the log of the integral and its derivatives, with `nodes` for each slot."""
        rows, precision = self._rows, modes.placed.precision
        reach, log_pivots, backwards = self._factorise(modes)
        for _ in range(_MOST_MOVES):
            values, means = self._expect(modes, reach, nodes, len(nodes) - 1, np.zeros(len(rows)))
            if not (recentre and np.isfinite(values.sum()) and self._recentre(means[1, 1:], nodes)):
                break
        weights = rows.group_weights
        value = _total(values, weights) - sum(_total(logs, weights) for logs in log_pivots) / 2
        for term, span in zip(rows.terms, rows.spans, strict=True):
            value -= _total((modes.effects[span] ** 2).reshape(term.count, -1).T, weights) / 2

        (lower, upper, move), (slope_z, z, move_z) = means[:, 0], means[:, 1:]
        slope = -precision * (lower + upper)
        by_loadings, by_curvature = backwards(
            slope_z - modes.slope * z + modes.information * move_z
        )
        by_row = RowGradient(
            lower,
            upper,
            -modes.shift * slope - np.einsum("ij,ij->j", reach, slope_z),
            by_loadings + slope * modes.effects[rows.slots],
        )
        by_modes = rows.gathered(modes.loadings, slope) - modes.effects
        by_information = np.einsum("ij,ij->j", reach, move_z) / 2
        direct = Direct(by_row, by_modes, by_curvature, -move, by_information)
        return value, through_modes(rows, modes, direct)

    def _factorise(self, modes: ConditionalModes) -> tuple[Array, list[Array], Callable]:
        """Eliminate one slot at a time. Return each c_i, the log pivots, and the way back."""
        left, reach = modes.loadings.copy(), np.empty_like(modes.loadings)
        blocks = self._rows.by_main_group(modes.information * left * left[:, None])
        steps = []
        for k, (members, groups, _) in enumerate(self._levels):
            if k:
                blocks = _summed(blocks, self._parents[k - 1], groups)
            pivot = 1 + blocks[0, 0]
            ratios = blocks[0, 1:] / pivot
            blocks = blocks[1:, 1:] - pivot * ratios * ratios[:, None]
            width = (pivot**-0.5)[members]
            reach[k] = left[k] * width
            left[k + 1 :] -= ratios[:, members] * left[k]
            steps.append((pivot, ratios, width))

        def backwards(by_reach: Array) -> tuple[Array, Array]:
            """Return the derivatives in the loadings with K fixed, and dvalue/dK times them."""
            by_left, by_blocks = np.empty_like(left), np.zeros((0, 0, self._levels[-1].groups))
            for k, (pivot, ratios, width) in reversed(list(enumerate(steps))):
                members, groups, _ = self._levels[k]
                later = by_left[k + 1 :]
                by_left[k] = by_reach[k] * width - np.einsum("ij,ij->j", ratios[:, members], later)
                turned = (by_blocks * ratios).sum(axis=1)
                by_edge = -_summed(later * left[k], members, groups) / (2 * pivot) - turned
                by_width = 1 + np.bincount(members, by_reach[k] * reach[k], groups)
                wider = np.empty((len(ratios) + 1, len(ratios) + 1, groups))
                wider[0, 0] = -by_width / (2 * pivot) - ((turned + 2 * by_edge) * ratios).sum(0)
                wider[0, 1:], wider[1:, 0], wider[1:, 1:] = by_edge, by_edge, by_blocks
                by_blocks = wider.take(self._parents[k - 1] if k else members, axis=-1)
            return by_left, np.einsum("ijr,jr->ir", by_blocks, modes.loadings)

        return reach, [np.log(pivot) for pivot, _, _ in steps], backwards

    def _expect(
        self, modes: ConditionalModes, reach: Array, nodes: tuple[int, ...], slot: int, moved: Array
    ) -> tuple[Array, Array]:
        """Integrate over `slot` and those inside it, once the outer ones have `moved` the rows.

        Return the log expectation of each group of that slot, and each row's posterior means,
        (3, 1 + slots, row): first of its derivative in the lower bound, that in the upper, and
        d; then for each slot, of z times its derivative in the mean, of z, and of z d.
        """
        if slot < self._inner:
            return self._innermost(modes, reach[: self._inner], nodes[: self._inner], moved)
        members, groups, _ = self._levels[slot]
        offsets = self._offsets[slot] * (nodes[slot] > 1)
        total, means = np.full(groups, -np.inf), np.zeros((3, slot + 2, len(moved)))
        for point, log_weight in zip(*hermite((nodes[slot],)), strict=True):
            z = (offsets + point)[members]
            values, given = self._expect(modes, reach, nodes, slot - 1, moved + reach[slot] * z)
            lower, upper, move = given[:, 0]
            own = np.array([-modes.placed.precision * (lower + upper) * z, z, move * z])
            height = _summed(values, self._parents[slot - 1], groups)
            height += log_weight - offsets * (point + offsets / 2)
            total = np.logaddexp(total, height)
            # A running mean, so that memory does not grow with the nodes.
            change = np.concatenate([given, own[:, None]], axis=1) - means
            means += np.exp(height - total)[members] * change
        return total, means

    def _innermost(
        self, modes: ConditionalModes, reach: Array, nodes: tuple[int, ...], moved: Array
    ) -> tuple[Array, Array]:
        rows, width = self._rows, len(nodes)
        points, log_weights = hermite(nodes)
        linear = np.column_stack([np.ones(len(points)), points])
        powers = np.hstack([linear, (points[:, None] * points[..., None]).reshape(len(points), -1)])
        whole = Placed(*modes.placed.shifted(modes.shift + moved), modes.placed.precision)
        values, means = np.zeros(rows.main.count), np.empty((3, 1 + width, len(rows)))

        @np.errstate(all="ignore")
        def integrate(chunk: tuple[slice, Array, Array, Array]) -> None:
            part, groups, starts, member = chunk
            c, before, information, slope = (
                reach[:, part],
                moved[part],
                modes.information[part],
                modes.slope[part],
            )
            placed, weights = whole.take(part), rows.weights_of(part)
            log_p, d_lower, d_upper = rows.link.interval_slopes(*placed.shifted(np.dot(points, c)))
            polynomial = [
                before * (information * before / 2 - slope),
                (information * before - slope) * c,
                (information / 2 * c * c[:, None]).reshape(-1, len(information)),
            ]
            shares = np.add.reduceat(sum_of_products(weights, log_p), starts, axis=1) + log_weights
            shares += powers @ np.add.reduceat(np.vstack(polynomial), starts, axis=1)
            values[groups] = normalise(shares)

            row_shares = shares.take(member, axis=1)
            if not (shares > 0).all():  # Nodes so far out that their slopes have overflowed.
                d_lower[row_shares == 0] = d_upper[row_shares == 0] = 0
            d_lower *= row_shares
            d_upper *= row_shares
            lower, upper = (
                sum_of_products(weights, linear.T @ d_lower),
                sum_of_products(weights, linear.T @ d_upper),
            )
            moments = (powers.T[1:] @ shares).take(member, axis=1).reshape(1 + width, width, -1)
            means[0, 0, part], means[1, 0, part] = lower[0], upper[0]
            means[0, 1:, part] = -placed.precision * (lower[1:] + upper[1:])
            means[1, 1:, part] = moments[0]
            means[2, :, part] = np.einsum("ijr,jr->ir", moments, c)
            means[2, 0, part] += before
            means[2, 1:, part] += before * moments[0]

        if (chunks := self._chunks.get(len(points))) is None:
            chunks = self._chunks[len(points)] = rows.chunks(CELLS // len(points))
        list(in_order(integrate, chunks, threaded=len(rows) * len(points) > 8 * CELLS))
        return values, means

    def _recentre(self, z: Array, nodes: tuple[int, ...]) -> bool:
        """Move the outer nodes to the rows' mean z, if any is far from it; say whether."""
        outer = [k for k in range(self._inner, len(nodes)) if nodes[k] > 1]
        gaps = (np.abs(z[k] - self._offsets[k][self._levels[k].members]).max() for k in outer)
        if not any(gap > _OFF_CENTRE for gap in gaps):
            return False
        for k in outer:
            self._offsets[k][self._levels[k].members] = z[k]
        return True


def _parents(inner: Level, outer: Level) -> Array:
    parents = np.zeros(inner.groups, np.intp)
    parents[inner.members] = outer.members
    return parents


def _summed(values: Array, members: Array, groups: int) -> Array:
    """Sum the last axis over each group's members."""
    sums = [np.bincount(members, each, groups) for each in values.reshape(-1, len(members))]
    return np.reshape(sums, (*values.shape[:-1], groups))


def _total(by_group: Array, weights: Array | None) -> float:
    return float((by_group if weights is None else by_group @ weights).sum())
