"""A fit's interval for the difference of two probabilities, which is skewed if one is uncertain.

The two logits are much nearer normal than the difference. With their mean m and their gap g,

    difference = expit(m + g / 2) - expit(m - g / 2),

and the interval is its range over the ellipse whose shadow on any axis is that axis's Wald
interval. It holds zero just when the interval of g does, and tends to Wald's in large samples.
"""

import numpy as np
from scipy import special

from cutpoints.estimates.estimate import Distribution
from cutpoints.likelihood.links import Array

_ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)[:, None]


@np.errstate(all="ignore")
def logit_gaps(shares: Array, slopes: Array) -> tuple[Array, Array]:
    """Return each g and its derivatives, whose Wald test goes with the interval.

    It is NaN where separation has taken a share to 0 or 1.
    """
    first, second = special.logit(np.where(shares * (1 - shares) > 1e-12, shares, np.nan))
    by_first, by_second = slopes / (shares * (1 - shares))[..., None]
    return first - second, np.nan_to_num(by_first - by_second, posinf=0, neginf=0)


@np.errstate(all="ignore")
def skew_of_differences(
    parameters: Distribution, shares: Array, slopes: Array, level: float
) -> Array:
    """Return how far both ends of each Wald interval should move, (end, difference).

    `shares` is (2, difference), for the first less the second, and `slopes` adds the parameters.
    """

    def errors(rows: Array) -> tuple[Array, Array]:
        """Return the standard error and the half-width that go with each row of derivatives."""
        summary = parameters.summarise(
            lambda theta: np.zeros((*theta.shape[:-1], len(rows))),
            level,
            jacobian=lambda _: np.nan_to_num(rows, posinf=0, neginf=0),
        )
        return summary.se, summary.high

    first, second = special.logit(shares)
    by_first, by_second = slopes / (shares * (1 - shares))[..., None]
    by_gap, by_mean = by_first - by_second, (by_first + by_second) / 2
    (gap_se, gap_reach), (mean_se, _) = errors(by_gap), errors(by_mean)
    # Two standardised variables' sum has the variance 2 + 2 rho.
    rho = errors(by_gap / gap_se[:, None] + by_mean / mean_se[:, None])[0] ** 2 / 2 - 1
    turn = np.arccos(np.clip(rho, -1, 1))
    gap = first - second + gap_reach * np.cos(_ANGLES)
    mean = (first + second) / 2 + mean_se * gap_reach / gap_se * np.cos(_ANGLES - turn)
    moves = special.expit(mean + gap / 2) - special.expit(mean - gap / 2) - (shares[0] - shares[1])
    reach = errors(slopes[0] - slopes[1])[1]
    return np.nan_to_num([moves.min(axis=0) + reach, moves.max(axis=0) - reach])
