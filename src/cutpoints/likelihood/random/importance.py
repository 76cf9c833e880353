"""An unbiased estimate of the integral over several effects a row, for exact sampling.

Metropolis with an unbiased estimate in place of the likelihood still has the true posterior
as its target (pseudo-marginal sampling; Andrieu and Roberts 2009). The Laplace approximation
serves only as the importance distribution.
"""

from collections.abc import Callable

import numpy as np

from cutpoints.likelihood.batch import BatchLikelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.likelihood.random.modes import find_modes
from cutpoints.likelihood.thresholds import sum_of_products
from cutpoints.parallel import in_order, slices

_PAIRS = 4  # Mirrored pairs cancel the skewness, which is most of the error.
_CENTRED = 0.1
_THREADED_ROWS = 5_000


class ImportanceIntegral:
    """Estimates the likelihood of each row of a (draw, parameter) array near `centre`.

    The random numbers are seeded by the parameters themselves. Proposals never repeat, so
    that is as good as fresh ones, and it lets the effects be recovered later.
    """

    def __init__(self, integrated: Integrated, centre: Array) -> None:
        self._pattern, self._others = integrated.pattern, BatchLikelihood(integrated.others)
        modes, self._slopes = integrated.mode_slopes(centre)
        self._centre, self._modes = centre, modes.effects

    def __call__(self, theta: Array, advance: Callable[[int], None] | None = None) -> Array:
        return self._each(theta, 0, advance) + self._others(theta)

    def draw_effects(self, theta: Array) -> Array:
        """Return the standardised effects that go with accepted draws: (draw, effect)."""
        distinct, places = np.unique(theta, axis=0, return_inverse=True)
        return self._each(distinct, 1, None)[places]

    def _each(self, theta: Array, wanted: int, advance: Callable[[int], None] | None) -> Array:
        def work(draws: slice) -> list:
            return [self._estimate(one)[wanted] for one in theta[draws]]

        results: list = []
        threaded = len(self._pattern.rows) > _THREADED_ROWS
        for part in in_order(work, slices(len(theta), 20), threaded=threaded):
            results += part
            if advance is not None:
                advance(len(part))
        return np.array(results)

    @np.errstate(all="ignore")
    def _estimate(self, theta: Array) -> tuple[float, Array]:
        """Return the log of the estimate, and effects picked in proportion to their weights."""
        rows = self._pattern.rows
        guess = self._modes + self._slopes @ (theta - self._centre)
        modes = find_modes(self._pattern, theta, guess, _CENTRED)
        if modes is None:
            return -np.inf, guess
        rng = np.random.default_rng(theta.astype(np.float32).view(np.uint32))
        centre = modes.effects + modes.step
        noise = modes.curvature.noise(_PAIRS, rng)
        moves = rows.shift(modes.loadings, noise)
        effects = centre + np.concatenate([noise, -noise])
        shifts = rows.shift(modes.loadings, centre) + np.concatenate([moves, -moves])
        # log p(answers, effects) less log q(effects), as terms of rows and of effects.
        by_row = sum_of_products(
            rows.weights, rows.link.log_interval(*modes.placed.shifted(shifts))
        )
        by_row += np.tile(modes.information * moves * moves / 2, (2, 1))
        by_effect = (np.tile(noise * noise, (2, 1)) - effects * effects) / 2
        # With one grouping, each group is an integral of its own, with far less noise.
        parts = 1 if self._pattern.rest else rows.main.count
        weights = by_effect.reshape(len(effects), parts, -1).sum(axis=2)
        weights += by_row.sum(axis=1, keepdims=True) if parts == 1 else rows.by_main_group(by_row)
        top = weights.max(axis=0)
        value = (
            top + np.log(np.exp(weights - top).mean(axis=0))
        ).sum() - modes.curvature.log_det / 2
        picked = (weights + rng.gumbel(size=weights.shape)).argmax(axis=0)
        chosen = effects.reshape(len(effects), parts, -1)[picked, np.arange(parts)]
        return -np.inf if np.isnan(value) else float(value), chosen.ravel()
