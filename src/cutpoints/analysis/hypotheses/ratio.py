"""Likelihood-ratio tests, and when they are valid."""

import numpy as np
from scipy import special

from cutpoints.analysis.hypotheses.wald import ChiSquare
from cutpoints.errors import ConvergenceError, ModelError
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.likelihood.links import Array

# Rounding can leave the larger model this far below the smaller one, and so can the integral
# over each so many groups.
_SLACK, _GROUPS = 0.01, 500


def why_no_ratio(maximum: MLEstimate) -> str | None:
    """Say why differences in this fit's log-likelihood are not chi-square, if they are not."""
    if maximum.bias_reduced:
        return "a bias-reduced fit does not maximise the likelihood"
    return maximum.variance.why_no_ratio


def check_ratio(maximum: MLEstimate, what: str, instead: str) -> None:
    """Refuse `what` unless the fit's likelihood ratios are valid."""
    if reason := why_no_ratio(maximum):
        raise ModelError(f"{what} is not valid here, because {reason}. {instead}")


def ratio_test(
    full: MLEstimate, reduced: MLEstimate, restrictions: Array | None = None
) -> ChiSquare:
    """Test a model against a larger one, which the caller knows to contain it.

    Given the `restrictions` that make the one of the other, the test allows for few groups.
    """
    for maximum in (full, reduced):
        check_ratio(maximum, "A likelihood-ratio test", "Use a Wald test.")
    df = full.layout.dimension - reduced.layout.dimension
    if df <= 0:
        return ChiSquare(np.nan, 0, np.nan)
    gain = 2 * (full.loglik - reduced.loglik)
    groups = sum(len(group.groups) for group in full.layout.groups)
    if gain < -_SLACK * (1 + groups / _GROUPS):
        raise ConvergenceError(
            "The larger model fits worse than one that it contains, so it stopped at a local "
            "maximum. Simplify it, or try another link."
        )
    statistic = max(gain, 0.0)
    if restrictions is None:
        return ChiSquare(statistic, df, float(special.chdtrc(df, statistic)))
    return ChiSquare(statistic, df, full.variance.ratio_p_value(statistic, df, restrictions))


def on_boundary(test: ChiSquare) -> ChiSquare:
    """Correct a test of one variance, whose estimate is zero half the time under the null."""
    statistic, df, p_value = test
    if statistic < 1e-8:  # rounding
        return ChiSquare(statistic, df, 1.0)
    fewer = special.chdtrc(df - 1, statistic) if df > 1 else 0.0
    return ChiSquare(statistic, df, float(p_value + fewer) / 2)
