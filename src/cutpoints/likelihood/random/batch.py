"""A one-dimensional integral at many parameter vectors, and draws of its effects.

A group's likelihood is the integral of exp k(a) / √(2π), k(a) = sum_i log p_i(a) - a² / 2.
With mode m and K = -k''(m), Gauss-Hermite nodes x_n and weights w_n give

    sum_n w_n exp(k(m + x_n / √K) + x_n² / 2) / √K.

The search for m starts from a normal approximation. If the answers' log-likelihood in b = s a,
for a spread s, is h b - I b² / 2 (signal h, information I), then m = s h / (1 + s² I).
"""

from collections.abc import Callable

import numpy as np

from cutpoints.likelihood.batch import BatchLikelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.likelihood.random.modes import in_the_mean
from cutpoints.likelihood.random.quadrature import CELLS, hermite
from cutpoints.likelihood.random.rows import Placed
from cutpoints.likelihood.thresholds import sum_of_products
from cutpoints.parallel import in_order, slices

# The nodes need only cover each group's posterior: a third of its width off centre is plenty.
_CENTRED = 0.3
# A step of this sampler forgets its start with chance over 0.7, so ten leave no trace of it.
_STEPS, _TAIL_DF = 10, 5


class BatchIntegral:
    """The quadrature of `integrated` for (draw, parameter) arrays near `centre`."""

    def __init__(self, integrated: Integrated, centre: Array) -> None:
        self._rows = rows = integrated.rows
        self.nodes = integrated.nodes[0]
        self._others = BatchLikelihood(integrated.others)
        self._chunks = rows.chunks(CELLS // 12)
        modes, slopes = integrated.mode_slopes(centre)
        effects, self._pooling = rows.pooled_effects(rows.main, centre), rows.main.pooling(centre).T
        self._information = rows.gathered(effects * effects, np.maximum(modes.information, 0))
        spread = centre @ self._pooling
        gain = (1 + spread * spread * self._information) / spread
        slopes -= slopes @ self._pooling @ self._pooling.T  # m follows s by the formula instead.
        self._centre, self._signal, self._signal_slopes = (
            centre,
            modes.effects * gain,
            slopes.T * gain,
        )

    def __call__(self, theta: Array, advance: Callable[[int], None] | None = None) -> Array:
        totals = []
        for values in in_order(self._total, [theta[draws] for draws in self._tasks(len(theta))]):
            totals.append(values)
            if advance is not None:
                advance(len(values))
        return np.nan_to_num(np.concatenate(totals), nan=-np.inf, neginf=-np.inf) + self._others(
            theta
        )

    def draw_effects(self, theta: Array) -> Array:
        """Draw the standardised effects given each parameter vector: (draw, group)."""

        @np.errstate(all="ignore")
        def draw(draws: slice) -> Array:
            rng = np.random.default_rng([draws.start, *theta[draws.start].view(np.uint32)])
            points = rng.standard_t(_TAIL_DF, (draws.stop - draws.start, _STEPS, self._rows.size))
            heights, effects, _ = self._heights(theta[draws], points)
            weights = heights + (_TAIL_DF + 1) / 2 * np.log1p(points * points / _TAIL_DF)
            state, held = effects[:, 0], weights[:, 0]
            for step in range(1, _STEPS):
                moves = weights[:, step] + rng.standard_exponential(held.shape) > held
                state, held = (
                    np.where(moves, effects[:, step], state),
                    np.where(moves, weights[:, step], held),
                )
            return state

        return np.concatenate(list(in_order(draw, self._tasks(len(theta)))))

    @np.errstate(all="ignore")
    def by_group(self, theta: Array) -> Array:
        """Return each group's log-likelihood, (draw, group)."""
        points, log_weights = hermite((self.nodes,))
        heights, _, width = self._heights(theta, points)
        heights += log_weights + points * points / 2
        top = heights.max(axis=1)
        return top + np.log(np.exp(heights - top[:, None]).sum(axis=1) * width)

    def _total(self, theta: Array) -> Array:
        values, weights = self.by_group(theta), self._rows.group_weights
        return values.sum(axis=1) if weights is None else values @ weights

    def _tasks(self, draws: int) -> list[slice]:
        return slices(draws, CELLS // (len(self._rows) * self.nodes))

    def _heights(self, theta: Array, points: Array) -> tuple[Array, Array, Array]:
        """Return k and the effects at `points` widths from each mode, and those widths."""
        rows, spread = self._rows, theta @ self._pooling
        whole, loadings = rows.placed(theta), rows.loadings(theta)
        curvature = 1 + spread * spread * self._information
        modes = spread * (self._signal + (theta - self._centre) @ self._signal_slopes) / curvature
        sums = np.zeros((len(theta), points.shape[-2], rows.size))
        for part, groups, starts, member in self._chunks:
            placed, loading = whole.take(part), loadings[..., part]
            weights = rows.weights_of(part)
            chunk = (placed, loading, weights, starts, member)
            centre, own = self._centred(modes[:, None, groups], *chunk)
            modes[:, groups], curvature[:, groups] = centre[:, 0], own[:, 0]
            effects = centre + (points if points.ndim == 2 else points[..., groups]) / np.sqrt(own)
            log_p = rows.link.log_interval(*placed.shifted(effects[..., member] * loading))
            sums[..., groups] = np.add.reduceat(sum_of_products(weights, log_p), starts, axis=-1)
        width = 1 / np.sqrt(curvature)
        effects = modes[:, None] + points * width[:, None]
        return sums - effects * effects / 2, effects, width

    def _centred(
        self,
        modes: Array,
        placed: Placed,
        loading: Array,
        weights: Array | float,
        starts: Array,
        member: Array,
    ) -> tuple[Array, Array]:
        """Take damped Newton steps until every mode is nearly found; return the curvatures too."""
        for attempt in range(30):
            terms = self._rows.link.interval(*placed.shifted(modes[..., member] * loading))
            slope, information = in_the_mean(terms, placed, weights)
            curvature = 1 + np.maximum(
                np.add.reduceat(information * loading * loading, starts, axis=-1), 0
            )
            step = (np.add.reduceat(slope * loading, starts, axis=-1) - modes) / curvature
            modes = modes + np.clip(step, -(limit := 0.85**attempt), limit)
            if not (np.abs(step) * np.sqrt(curvature) > _CENTRED).any():
                break
        return modes, curvature
