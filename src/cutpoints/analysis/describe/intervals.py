"""Intervals for shares and mean scores that hold in tiny groups and for answers nobody gave."""

import numpy as np
from scipy import special

from cutpoints.analysis.describe.sampling_error import EstimatedShares, spread
from cutpoints.likelihood.links import Array

THIN = 10
"""With fewer people than this on one side of a share, its variance is itself a poor estimate."""

_RARE = 3
_HALVINGS = 40


@np.errstate(divide="ignore", invalid="ignore")
def average_scores(
    sample: EstimatedShares, scores: Array, level: float, small_sample: bool
) -> tuple[Array, Array, Array, Array]:
    """Return (group, quantity) averages of (quantity, answer) scores, with errors and limits."""
    binary = set(scores.flat) <= {0, 1}
    estimate, variance = sample.shares @ scores.T, sample.variances(scores)
    tail, design = (1 + level) / 2, sample.covariance is not None
    error = np.sqrt(variance)
    if design:
        error[np.isnan(sample.inflation)] = np.nan
    elif not binary:
        error *= np.sqrt(sample.inflation)[:, None]
    if not small_sample:
        df = sample.design_df if design or binary else sample.df[:, None]
        reach = special.stdtrit(df, tail) * error * np.array([-1, 1])[:, None, None]
        logits = special.logit(estimate) + reach / (estimate * (1 - estimate))
        return estimate, error, *(special.expit(logits) if binary else estimate + reach)
    size = _effective_size(sample, scores, variance, tail)
    if binary:
        share = estimate.clip(0, 1)
        return estimate, error, _least(share, size, tail), 1 - _least(1 - share, size, tail)
    shares, k = sample.shares[:, None], special.ndtri(tail) ** 2 / size
    return estimate, error, _score_limit(shares, scores, k), -_score_limit(shares, -scores, k)


def _effective_size(sample: EstimatedShares, scores: Array, variance: Array, tail: float) -> Array:
    """Return the size of the simple random sample that tells as much (Korn and Graubard, 1998)."""
    kish, shares = sample.size[:, None], sample.shares
    if sample.covariance is None:
        return np.broadcast_to(kish, variance.shape)
    scatter = spread(shares[:, None], scores)
    own = np.where(scatter > 0, scatter / variance, np.inf)
    doubt = (sample.inflation * (special.stdtrit(sample.df, tail) / special.ndtri(tail)) ** 2)[
        :, None
    ]
    thin = ~(scatter / np.ptp(scores, axis=1) ** 2 * sample.people[:, None] >= THIN / 2)
    if not sample.clustered:
        return np.where(thin, np.minimum(own, kish), own / doubt)
    # A rare answer shows little of how alike a cluster's people are, so the others speak for it.
    each = np.eye(shares.shape[1])
    found = sample.variances(each).sum(axis=1) * sample.inflation
    simple = spread(shares[:, None], each).sum(axis=1) / sample.size
    typical = np.nansum(found * sample.people**2) / np.nansum(simple * sample.people**2)
    effect = np.fmax(np.where(simple > 0, found / simple, typical), 1)[:, None]
    borrowed = kish / effect * sample.inflation[:, None]
    return np.where(thin, np.minimum(own, borrowed), own) / doubt


def _least(share: Array, size: Array, tail: float) -> Array:
    """Return Wilson's lower limit, or the exact one for counts of 1 to 3, where his is too high.

    See Brown, Cai and DasGupta (2001), Statistical Science 16, 101-133.
    """
    k, count = special.ndtri(tail) ** 2 / size, share * size
    wilson = (share + k / 2 - np.sqrt(k * share * (1 - share) + k**2 / 4)) / (1 + k)
    exact = special.betaincinv(count, size - count + 1, 2 * (1 - tail))
    return np.where(count <= _RARE + 1e-9, np.fmin(wilson, exact), wilson).clip(0, share)


def _score_limit(shares: Array, scores: Array, k: Array) -> Array:
    """Return the lowest mean that a multinomial score test accepts, where k is z² / n.

    This is Wilson's limit for any scores s. Under a mean mu, the likeliest shares are
    p / (1 + t (s - mu)), the statistic is n t (mean - mu), and t is at most 1 / (mu - min s).
    """
    mean, floor = (shares * scores).sum(-1), scores.min(-1)
    low, high = floor, (mean + k * floor) / (1 + k)
    for _ in range(_HALVINGS):
        mu = (low + high) / 2
        gaps = scores - mu[..., None]
        accepted = (shares * gaps / (1 + (k / (mean - mu))[..., None] * gaps)).sum(-1) <= 0
        low, high = np.where(accepted, low, mu), np.where(accepted, mu, high)
    return high
