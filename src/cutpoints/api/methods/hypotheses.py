"""Tests of a fit, and profile intervals."""

from collections.abc import Iterable

from cutpoints.analysis.findings import Findings
from cutpoints.analysis.hypotheses.brant import Brant, brant_test
from cutpoints.analysis.hypotheses.parallel_slopes import parallel_tests, scale_tests
from cutpoints.analysis.hypotheses.profile import profile_intervals as _profile_intervals
from cutpoints.analysis.hypotheses.terms import term_tests
from cutpoints.estimates.maximum import MLEstimate


def test_terms(maximum: MLEstimate, method: str | None = None) -> Findings:
    """Test each term of the mean, the thresholds and the scale, given all the others.

    A term that is part of an interaction in the same formula is left out.

    Parameters
    ----------
    method
        "lr" or "wald". By default the likelihood ratio, unless a survey design, robust
        errors or bias reduction make it invalid, or the rows are in partitions.
    """
    return term_tests(maximum, method)


def profile_intervals(
    maximum: MLEstimate, terms: Iterable[str] | str | None = None, level: float = 0.95
) -> Findings:
    """Return profile likelihood intervals, as `estimate`, `low` and `high`.

    A limit is infinite where the likelihood never falls far enough. An estimate that
    separation made infinite still gets its one finite limit.

    Parameters
    ----------
    terms
        Labels from `params`, or terms such as "country" for all of their parameters.
        By default everything but the cut points.
    level
        The confidence level.
    """
    return _profile_intervals(maximum, terms, level)


def brant(maximum: MLEstimate) -> Brant:
    """Run Brant's test of parallel slopes (proportional odds), overall and for each term.

    It is design-based under a survey design. `slopes` holds the binary models' coefficients.
    """
    return brant_test(maximum)


def test_parallel(maximum: MLEstimate) -> Findings:
    """Test each term for parallel slopes, by giving it its own slope at every cut point.

    The test is a likelihood ratio where that is valid, a score test where the data are too
    thin for one, and otherwise a Wald test.
    """
    return parallel_tests(maximum)


def test_scale(maximum: MLEstimate) -> Findings:
    """Test each term for an effect on the latent scale, by adding it to the scale formula.

    The test is a likelihood ratio where that is valid, a score test where the data are too
    thin for one, and otherwise a Wald test.
    """
    return scale_tests(maximum)
