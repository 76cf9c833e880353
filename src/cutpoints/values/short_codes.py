"""One-digit codes for no answer, such as 9 or -1, told from the thin end of a longer scale.

Each common scale is a reading of the counts, with whatever lies outside it as codes. By Bayes'
rule, a reading's weight is how common the scale and those codes are, times the probability of the
counts. That is Dirichlet-multinomial, averaged over smooth shapes and degrees of roughness.
"""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np

# How common each scale is. These are judgements, not counts, and need only be roughly right.
_SPANS = {(1, 5): 35.0, (1, 4): 15, (1, 7): 15, (0, 10): 10, (1, 3): 4, (1, 10): 3, (1, 6): 3}
_SPANS |= {(0, 3): 2, (0, 4): 2, (0, 1): 2, (1, 2): 1, (0, 2): 1, (0, 6): 1, (0, 5): 0.5}
_SPANS |= {(-2, 2): 1, (-3, 3): 1, (-5, 5): 1, (-4, 4): 0.2, (-10, 10): 0.03, (-1, 1): 0.5}
_SPANS |= {(1, 9): 0.4, (1, 8): 0.2, (1, 11): 0.2, (0, 7): 0.3, (0, 8): 0.2, (0, 9): 0.2}
_SCALES = {tuple(range(low, high + 1)): share for (low, high), share in _SPANS.items()}
_WITHOUT_ZERO = {2: 2.5, 3: 1.5, 4: 0.1, 5: 0.1}
_SCALES |= {(*range(-top, 0), *range(1, top + 1)): share for top, share in _WITHOUT_ZERO.items()}
# The share of questions that have such codes, and the share of those that have each.
_CODED = 0.2
_CODES = dict.fromkeys(range(-7, -2), 0.015) | {-9: 0.2, -8: 0.2, -2: 0.1, -1: 0.2}
_CODES |= {6: 0.02, 7: 0.1, 8: 0.4, 9: 0.7}
_CODE_ALPHA = 0.7


def short_codes(counts: Mapping[float, float]) -> list[float]:
    """Return the codes in the likeliest reading of some whole numbers, if codes are likely."""
    values = sorted(counts)
    readings: dict[tuple[float, ...], list[tuple[int, ...]]] = {}
    for scale in _SCALES:
        codes = tuple(value for value in values if value not in scale)
        if len(values) - len(codes) >= min(len(codes), 2) and _may_be_codes(codes, scale):
            readings.setdefault(codes, []).append(scale)
    if not any(readings):
        return []
    weights = {
        codes: np.logaddexp.reduce([_log_weight(counts, scale, codes) for scale in scales])
        for codes, scales in readings.items()
    }
    return list(max(weights, key=weights.__getitem__))


def _may_be_codes(codes: tuple[float, ...], scale: tuple[int, ...]) -> bool:
    """Say whether all are usual codes, and none but -1 merely continues the scale."""
    beside = {scale[-1] + 1, scale[0] - 1} - {-1}
    return all(code in _CODES and code not in beside for code in codes)


def _log_weight(
    counts: Mapping[float, float], scale: tuple[int, ...], codes: tuple[float, ...]
) -> float:
    from scipy.special import gammaln

    n = np.array([counts.get(value, 0) for value in (*scale, *codes)])
    shapes = _shapes(len(scale))
    alpha = np.hstack([shapes, np.full((len(shapes), len(codes)), _CODE_ALPHA)])
    total = alpha.sum(axis=1)
    each = (gammaln(alpha + n) - gammaln(alpha)).sum(axis=1)
    each += gammaln(total) - gammaln(total + n.sum())
    # Codes come in sets, so each one beside the rarest is as likely there as not.
    rarest = min((_CODES[int(code)] for code in codes), default=None)
    prior = _CODED * rarest / 2 ** (len(codes) - 1) if rarest else 1 - _CODED
    return math.log(_SCALES[scale] * prior) + float(np.logaddexp.reduce(each))


@cache
def _shapes(points: int) -> np.ndarray:
    """Return Dirichlet parameters: logistic answers of each centre and spread, rough to smooth."""
    cuts = (np.arange(points - 1) + 0.5) / (points - 1)
    centre, spread = np.meshgrid(np.linspace(0, 1, 9), [0.07, 0.11, 0.17, 0.3])
    below = 1 / (1 + np.exp((centre.reshape(-1, 1) - cuts) / spread.reshape(-1, 1)))
    shares = np.diff(below, axis=1, prepend=0, append=1)
    return np.vstack([shares * points * smoothness for smoothness in (3, 12, 48)])
