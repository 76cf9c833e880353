"""Leave-one-out densities by Pareto-smoothed importance sampling, for many terms at once.

The method is that of Vehtari, Simpson, Gelman, Yao and Gabry (2024). ArviZ smooths one term at
a time, which costs several times the likelihood itself.
"""

from typing import NamedTuple

import numpy as np

from cutpoints.likelihood.links import Array

FEWEST_DRAWS = 25  # A fifth of them must make a tail of five.
_PRIOR_DRAWS = 10  # The shape is shrunk towards a half, as if by this many more draws.


class LeftOut(NamedTuple):
    """Each term's log predictive density without and with itself, and its weights' tail shape."""

    elpd: Array
    lpd: Array
    pareto_k: Array


def highest_reliable_k(draws: int) -> float:
    """Return the Pareto shape above which this many draws cannot be trusted."""
    return float(min(1 - 1 / np.log10(draws), 0.7))


def tail_size(draws: int) -> int:
    """Return how many of the largest weights are smoothed."""
    return int(min(draws / 5, 3 * np.sqrt(draws)))


@np.errstate(all="ignore")
def leave_one_out(log_likelihood: Array) -> LeftOut:
    """Smooth the weights of a (term, draw) array, which is used as work space."""
    draws = log_likelihood.shape[1]
    size = tail_size(draws)
    log_likelihood.partition(size, axis=1)
    log_likelihood[:, :size].sort(axis=1)
    lowest, highest = log_likelihood[:, 0].copy(), log_likelihood.max(axis=1)
    lpd = highest + np.log(np.exp(log_likelihood - highest[:, None]).mean(axis=1))
    weights = np.subtract(lowest[:, None], log_likelihood, out=log_likelihood)
    np.exp(weights, out=weights)
    gain, shape = smoothed(weights[:, : size + 1], weights[:, size:].sum(axis=1), draws)
    return LeftOut(lowest + gain, lpd, shape)


@np.errstate(all="ignore")
def smoothed(largest: Array, rest: Array, draws: int, coarser: int = 1) -> tuple[Array, Array]:
    """Return each term's elpd less its lowest log-likelihood, and its Pareto k.

    `largest` holds the tail's weights, falling from one, and then the next. `rest` is the sum of
    those outside the tail. The shape is sought on a grid that is `coarser` than the usual one.
    """
    size = largest.shape[1] - 1
    raw, cutoff = largest[:, size - 1 :: -1], largest[:, size, None]
    shape, scale = _fit_pareto(raw - cutoff, coarser)
    log_beyond = np.log1p(-np.arange(0.5, size, dtype=raw.dtype) / size)
    smooth = cutoff + (scale / shape)[:, None] * np.expm1(-shape[:, None] * log_beyond)
    fitted = np.isfinite(shape)
    smooth = np.where(fitted[:, None], np.minimum(smooth, 1), raw)
    # A raw weight times its likelihood is the same for every draw.
    weighted = draws - size + np.where(raw > 0, smooth / raw, 1).sum(axis=1, dtype=float)
    total = rest + smooth.sum(axis=1, dtype=float)
    # No fit means tied weights: harmless if they are all alike, hopeless if a few dwarf the rest.
    unfitted = np.where(cutoff[:, 0] > 0.5, 0.0, np.inf)
    return np.log(weighted / total), np.where(fitted, shape, unfitted)


def _fit_pareto(excess: Array, coarser: int) -> tuple[Array, Array]:
    """Return the shape and scale of each increasing row, by Zhang and Stephens (2009)."""
    size = excess.shape[1]
    points = (30 + int(np.sqrt(size))) // coarser
    steps = 1 - np.sqrt(points / np.arange(0.5, points, dtype=excess.dtype))
    rates = 1 / excess[:, -1] + steps[:, None] / (3 * excess[:, int(size / 4 + 0.5) - 1])
    excess = np.ascontiguousarray(excess.T)
    shapes, work = np.empty_like(rates), np.empty_like(excess)
    equally = np.full(size, 1 / size, excess.dtype)
    for place, rate in enumerate(rates):
        np.multiply(excess, -rate, out=work)
        shapes[place] = equally @ np.log1p(work, out=work)
    profile = size * (np.log(-rates / shapes) - shapes - 1)
    belief = np.exp(profile - profile.max(axis=0))
    rate = (rates * belief).sum(axis=0) / belief.sum(axis=0)
    shape = equally @ np.log1p(-rate * excess)
    return (size * shape + _PRIOR_DRAWS / 2) / (size + _PRIOR_DRAWS), -shape / rate
