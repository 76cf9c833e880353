"""Coordinates for the effects that groups or respondents share.

Large groups mix best if their effects are sampled as they are, and small ones if those are
divided by their spread. Each effect here is measured from a normal approximation to its
conditional posterior, which moves between the two as the data require. The approximation
only chooses the coordinates: the density is the model's own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cutpoints.likelihood.columns import Dense, Index
from cutpoints.likelihood.equation import Equation
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.likelihood.random.modes import in_the_mean
from cutpoints.likelihood.random.rows import lower_triangle
from cutpoints.likelihood.thresholds import FixedCuts
from cutpoints.likelihood.trait import TraitLikelihood
from cutpoints.parallel import slices

_CAUCHIT_INFORMATION = 0.3  # about what an answer holds, on average
_STEP = 1e-6
_PART_ROWS = 6_000  # answers, so that their arrays stay in cache


class Effects(NamedTuple):
    """A term's quantities in each lane. All but the last two are (lane, effect, group)."""

    standard: Array  # e
    deviation: Array  # from its prior mean
    width: Array  # 1 / √P
    noise: Array  # n, stretched
    gain: Array  # L_kk / P
    signal: Array  # s
    stretch: Array
    roots: Array  # the pooled L, and below it the L of each move

    def moves(self) -> Array:
        """Return L e for each move, as (lane, move and effect, group)."""
        return _times(self.roots[:, self.roots.shape[2] :], self.standard)

    def log_density(self) -> Array:
        """Return the effects' prior times their Jacobian."""
        return flat(np.log(self.width * self.stretch) - self.deviation * self.deviation / 2).sum(
            axis=1
        )


class NormalApproximation(NamedTuple):
    """One grouping's likelihood as exp(h b - J b² / 2) in each effect b.

    With b = L e and e standard normal, each e_k follows from its noise n_k and the earlier effects:

        P_k = 1 + L_kk² J_k,   s_k = h_k - J_k sum_(j<k) L_kj e_j,
        e_k = L_kk s_k / P_k + n_k / √P_k,   log Jacobian = -sum(log P_k) / 2.

    J changes with theta too, above all with a scale. So n_k is first stretched by exp(g_k' theta).
    """

    to_roots: Array  # maps theta to the entries of `Effects.roots`
    information: Array  # J, (effect, group)
    signal: Array  # h at theta = 0
    signal_slopes: Array  # dh / dtheta, (parameter, effect and group)
    stretch_slopes: Array  # g, (parameter, effect)
    stretch: Array  # its log at theta = 0
    mean_slopes: Array = np.zeros(0)  # likewise of the prior mean of e, if it is not zero

    def effects(self, theta: Array, noise: Array) -> Effects:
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
        stretch = np.exp(theta @ self.stretch_slopes + self.stretch)[..., None]
        noise = noise.reshape(shape) * stretch
        standard = noise * width
        for k in range(shape[1]):
            for j in range(k):
                signal[:, k] -= roots[:, k, j, None] * standard[:, j] * self.information[k]
            standard[:, k] += gain[:, k] * signal[:, k]
        deviation = standard
        if self.mean_slopes.size:
            deviation = standard - (theta @ self.mean_slopes).reshape(shape)
        return Effects(standard, deviation, width, noise, gain, signal, stretch, roots)

    def chain_rule(self, found: Effects, by_moves: Array) -> tuple[Array, Array]:
        """Turn a gradient in each move's L e into those in theta and the noise, prior included."""
        standard, deviation, width, noise, gain, signal, stretch, roots = found
        count = len(self.information)
        by_roots = np.zeros_like(roots)
        by_roots[:, count:] = by_moves @ standard.swapaxes(1, 2)
        by_standard = _times(roots[:, count:].swapaxes(1, 2), by_moves)
        by_standard -= deviation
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
        by_theta = flat(by_roots) @ self.to_roots.T + flat(by_standard) @ self.signal_slopes.T
        if self.mean_slopes.size:
            by_theta += flat(deviation) @ self.mean_slopes.T
        by_theta += (np.vecdot(by_noise, noise) + noise.shape[2]) @ self.stretch_slopes.T
        return by_theta, flat(by_noise * stretch)


class Part(NamedTuple):
    """Answers, the terms whose effects they alone share, and the Z that adds those to means."""

    blocks: Sequence[Observed]
    terms: Sequence[NormalApproximation] = ()
    design: sparse.csr_array = sparse.csr_array((0, 0))


def parts_of_groups(integrated: Integrated, centre: Array) -> list[Part]:
    """Return a multilevel model, approximated at the parameters `centre`."""
    rows, terms = integrated.rows, []
    modes, slopes = integrated.mode_slopes(centre)
    if not rows.link.log_concave:  # A mode that is about to vanish moves without bound.
        slopes = np.clip(slopes, -1, 1)
    squares = np.concatenate([rows.pooled_effects(term, centre) ** 2 for term in rows.terms])

    def information_at(step: Array) -> Array:
        placed = rows.placed(centre + step)
        shift = rows.shift(rows.loadings(centre + step), modes.effects + slopes @ step)
        _, each = in_the_mean(rows.link.interval(*placed.shifted(shift)), placed, rows.weights)
        if not rows.link.log_concave:  # Then the curvature at a mode says little of its width.
            each = np.full(len(rows), _CAUCHIT_INFORMATION) * placed.precision**2 * rows.weights
        return rows.gathered(squares, np.maximum(each, 0))

    information = information_at(0 * centre)
    changes = np.array([information_at(step) - information for step in _STEP * np.eye(len(centre))])
    poolings = [term.pooling(centre) for term in rows.terms]
    for pooling in poolings:  # The effects follow L by the formula, and not by these slopes.
        slopes -= slopes @ pooling.T @ pooling
    for term, span, pooling in zip(rows.terms, rows.spans, poolings, strict=True):
        own = information[span].reshape(-1, term.width).T.copy()
        found = _through(modes.effects[span], slopes[span], centre, own, pooling, term.roots)
        # g is the slope of -log(P) / 2 through J, averaged over the groups.
        squared = lower_triangle(pooling @ centre, term.width).diagonal() ** 2
        change = changes[:, span].reshape(len(centre), -1, term.width) / _STEP
        g = -(squared * change / (1 + squared * own.T)).mean(axis=1) / 2
        terms.append(found._replace(stretch_slopes=g, stretch=-centre @ g))
    return [Part([*rows.blocks, *integrated.others.questions], terms, rows.design())]


def parts_of_trait(trait: TraitLikelihood, centre: Array) -> list[Part]:
    """Return a graded model, in which each row is one respondent and each item has its own L."""
    count, width = trait.answers.shape
    mean, variance = trait.moments(centre)
    return [
        _respondents(trait.take(rows), centre, mean[rows], variance[rows])
        for rows in slices(count, _PART_ROWS // width)
    ]


def _respondents(trait: TraitLikelihood, centre: Array, mean: Array, variance: Array) -> Part:
    items, count, size = trait.items, len(mean), len(centre)
    roots = [slice(at, at + 1) for at in range(items.loadings.start, items.loadings.stop)]
    blocks, places = [], []
    # The slopes of each respondent's score in their trait. The last column takes the scale's ends.
    mixed, mean_slopes = np.zeros((count, size + 1)), np.zeros((size, count))
    mixed[:, items.coef], mean_slopes[items.coef] = trait.columns, trait.columns.T
    for item, answers in enumerate(trait.answers.T):
        people, start = np.flatnonzero(answers < items.first[-1]), int(items.first[item]) - item
        low, loading = answers[people] - items.first[item], centre[roots[item]]
        cuts = FixedCuts(slice(start, start + int(items.cuts[item])))
        no_mean = Index(Dense(np.empty((0, len(people)))), slice(0, 0))
        blocks.append(
            Observed(Equation(items.link, len(people), cuts, no_mean), low, low + 1, people)
        )
        places.append(item * count + people)
        if len(people):
            shift = loading * mean[people]
            lower, upper = cuts.edges(centre, low, low + 1)
            _, a, b, aa, ab, bb = items.link.interval(lower - shift, upper - shift)
            slopes = -loading * (aa + ab), -loading * (ab + bb), shift * (aa + 2 * ab + bb) - a - b
            mixed[people, items.places[answers[people]].T] = slopes
    pooling = np.zeros((1, size))
    spread = np.linalg.norm(centre[items.loadings])
    pooling[0, items.loadings] = centre[items.loadings] / spread
    slopes = mixed[:, :-1] * variance[:, None]
    slopes -= slopes @ pooling.T @ pooling
    information = np.maximum(1 / variance - 1, 0)[None] / spread**2
    term = _through(mean, slopes, centre, information, pooling, roots)
    design = sparse.eye_array(len(roots) * count, format="csr")[np.concatenate(places)]
    return Part(blocks, [term._replace(mean_slopes=mean_slopes)], design)


def _through(
    effects: Array,
    slopes: Array,
    centre: Array,
    information: Array,
    pooling: Array,
    roots: list[slice],
) -> NormalApproximation:
    """Return the approximation that puts these effects, with these slopes, at zero noise."""
    width, count = information.shape
    root, each = lower_triangle(pooling @ centre, width), np.eye(len(centre))
    lines = (
        np.vstack([effects - slopes @ centre, slopes.T]).reshape(-1, count, width).swapaxes(1, 2)
    )
    # h_k = e_k / L_kk + J_k (L e)_k
    signals = np.ascontiguousarray(lines / root.diagonal()[:, None] + information * (root @ lines))
    entries = np.stack([pooling.T, *(each[:, where] for where in roots)], axis=1)
    unstretched = np.zeros((len(centre), width)), np.zeros(width)
    to_roots = flat(lower_triangle(entries, width))
    return NormalApproximation(to_roots, information, signals[0], flat(signals[1:]), *unstretched)


def _times(small: Array, wide: Array) -> Array:
    """Multiply each lane's matrices. For a single column, matmul is many times the slower."""
    return small * wide if small.shape[2] == 1 else small @ wide


def flat(values: Array) -> Array:
    """Join all axes but the first."""
    return values.reshape(len(values), -1)
