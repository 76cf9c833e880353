"""Posterior summaries for very many rows, from a few parameter vectors in place of every draw.

Many rows make a narrow posterior, across which each row's value is nearly linear. Write the draws
as θ = mean + R z, where z has mean 0 and covariance I in the sample. Differences along the columns
of R give each value's slopes b and curvatures c, and so its mean q(mean) + Σc / 2, its standard
deviation |b|, and the order of its draws, b'z. `checked` holds the results to the exact ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from cutpoints.estimates.draws import sort_tails
from cutpoints.likelihood.links import Array, Link
from cutpoints.parallel import one_blas_thread, slices

_FEWEST_ROWS = 2_000
_DRAWS_PER_POINT = 8  # With fewer, the expansion saves too little.
_CHECKED_ROWS = 48
_MARGIN = 0.5  # of the Monte Carlo error, so that unchecked rows stay within the whole of it
_CELLS = 100_000  # single-precision values that stay in cache


class Moments(NamedTuple):
    """Of each value. `doubt` is the size of its curvatures against that of its slopes."""

    mean: Array
    sd: Array
    slopes: Array  # (direction, ...)
    doubt: Array


@dataclass(frozen=True)
class Expansion:
    """`points` are the mean, and then one sd up and one down each principal axis of the draws."""

    points: Array
    z: Array  # (direction, draw)

    @classmethod
    def of(cls, draws: Array, rows: int) -> Self | None:
        """Return the expansion of (draw, parameter), if it is worth its checks for these rows."""
        count, size = draws.shape
        if rows < _FEWEST_ROWS or _DRAWS_PER_POINT * (2 * size + 1) > count:
            return None
        mean = draws.mean(axis=0)
        with one_blas_thread():
            z, lengths, axes = np.linalg.svd(draws - mean, full_matrices=False)
        steps = axes * lengths[:, None] / np.sqrt(count)
        points = np.vstack([mean, mean + steps, mean - steps])
        return cls(points, (z.T * np.sqrt(count)).astype(np.float32, order="C"))

    @property
    def draws(self) -> int:
        """The number of draws."""
        return self.z.shape[1]

    @np.errstate(all="ignore")
    def moments(self, values: Array) -> Moments:
        """Return the moments of what has these values at the points, (point, ...)."""
        up, down = np.split(values[1:], 2)
        slopes, curvatures = (up - down) / 2, up + down - 2 * values[0]
        sd, bent = (np.sqrt(np.einsum("i...,i...->...", x, x)) for x in (slopes, curvatures))
        return Moments(values[0] + curvatures.sum(axis=0) / 2, sd, slopes, bent / (sd + 1e-12))

    def deviations(self, slopes: Array) -> Array:
        """Return b'z for slopes (direction, ...), as (..., draw) in single precision."""
        each = slopes.reshape(len(slopes), -1).T.astype(np.float32)
        return (each @ self.z).reshape(*slopes.shape[1:], -1)

    def lowest(self, slopes: Array, count: int) -> Array:
        """Return the `count` lowest draws of b'z in order, for slopes (direction, value)."""
        found = np.empty((slopes.shape[1], count), np.float32)
        for part in slices(len(found), _CELLS // self.draws):
            draws = self.deviations(slopes[:, part])
            draws.partition(count, axis=1)
            found[part] = np.sort(draws[:, :count], axis=1)
        return found

    @np.errstate(all="ignore")
    def summary(
        self, own: Moments, level: float, deviations: Callable[[slice], Array] | None = None
    ) -> Array:
        """Stack the parts of a `Summary`, their Monte Carlo errors, and the doubt: (9, ..., row).

        `deviations` gives some rows' draws less their means, if it can do better than b'z.
        """
        tail, ends = (1 - level) / 2, np.empty((*own.mean.shape, 4))
        rank, share = int(tail * (self.draws - 1)), tail * (self.draws - 1) % 1
        for rows in slices(own.mean.shape[-1], _CELLS // (self.draws * own.mean[..., 0].size)):
            draws = deviations(rows) if deviations else self.deviations(own.slopes[..., rows])
            sort_tails(draws, rank + 2)
            ends[..., rows, :] = draws[..., [rank, -1 - rank, rank + 1, -2 - rank]]
        ends = np.moveaxis(ends, -1, 0)
        low, high = own.mean + (1 - share) * ends[:2] + share * ends[2:]
        se = own.sd * np.sqrt(self.draws / (self.draws - 1))
        # A sample quantile has the variance p (1 - p) / (n f²).
        of_ends = np.sqrt(2 * np.pi * tail * (1 - tail)) * np.exp(special.ndtri(tail) ** 2 / 2)
        errors = np.multiply.outer([1, np.sqrt(0.5), of_ends, of_ends], se / np.sqrt(self.draws))
        return np.array([own.mean, se, low, high, *errors, own.doubt])

    @np.errstate(all="ignore")
    def summary_between(
        self, chances: Array, cuts: Array, link: Link, spans: list[tuple[int, int]], level: float
    ) -> Array:
        """Return the `summary` of F(cut above) - F(cut below), given both at the points.

        The standardised cuts are far nearer to linear than the probabilities. So each draw moves
        them by d = b'z, and F by f d + f' d² / 2.
        """
        own, cut = self.moments(chances), self.moments(cuts)
        density = np.exp(link.log_pdf(cut.mean))
        first, second = np.array([density, density * link.slope(cut.mean) / 2], np.float32)[
            ..., None
        ]

        def deviations(rows: slice) -> Array:
            step = self.deviations(cut.slopes[..., rows])
            moved = step * second[:, rows]
            moved += first[:, rows]
            moved *= step
            edges, found = [0, *moved, 0], np.empty((len(spans), *step.shape[1:]), np.float32)
            for (low, high), out in zip(spans, found, strict=True):
                np.subtract(edges[high], edges[low], out=out)
            return found

        found = self.summary(own, level, deviations)
        drift, (low, high) = np.pad(second[..., 0] * cut.sd**2, [(1, 1), (0, 0)]), np.array(spans).T
        found[2:4] = np.clip(found[2:4] - drift[high] + drift[low], 0, 1)
        return found


def checked(found: Array, errors: Array, doubt: Array, exact: Callable[[Array], Array]) -> Array:
    """Overwrite `found`, (..., row), with exact rows until the rest prove good enough.

    Each round takes the most doubtful rows that are left and as many from all over. It is the last
    if none of its values was off by more than a part of its Monte Carlo error, `errors`.
    """
    doubt = doubt.reshape(-1, doubt.shape[-1]).max(axis=0)
    usable = np.isfinite(doubt) & np.isfinite(found).reshape(-1, len(doubt)).all(axis=0)
    if not usable.all():
        found[..., ~usable] = exact(np.flatnonzero(~usable))
    left, count = np.flatnonzero(usable), _CHECKED_ROWS
    while len(left):
        places = np.arange(0, len(left), max(1, len(left) // count))
        if len(left) > count:
            places = np.union1d(places, np.argpartition(doubt[left], -count)[-count:])
        rows = left[places]
        before, found[..., rows] = found[..., rows], exact(rows)
        if (np.abs(found[..., rows] - before) <= _MARGIN * errors[..., rows] + 1e-13).all():
            break
        left, count = np.delete(left, places), count + count // 2
    return found
