"""Tests of a fit, and profile intervals."""

from collections.abc import Iterable, Sequence

from cutpoints.analysis.findings import Findings
from cutpoints.analysis.hypotheses.brant import Brant, brant_test
from cutpoints.analysis.hypotheses.linear import LinearTest, linear_test
from cutpoints.analysis.hypotheses.parallel_slopes import parallel_tests, scale_tests
from cutpoints.analysis.hypotheses.profile import profile_intervals as _profile_intervals
from cutpoints.analysis.hypotheses.terms import TermTests, term_tests
from cutpoints.choices import TermTest
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate


def test(estimate: Estimate, hypothesis: str | Sequence[str], level: float = 0.95) -> LinearTest:
    """Test linear equations in the parameters, or that a variable has no effect at all.

    The Wald test uses the fit's own covariance and degrees of freedom. A posterior gives the
    distribution of each equation's left side less its right.

    Parameters
    ----------
    hypothesis
        Equations in the labels of `params`, such as "a = b, 2 * c + d = 1". The name of a variable
        alone means that every term with it is zero, interactions included; with vignettes, every
        such term of the mean, while "threshold:age" names those of the cut points.
    level
        The coverage of each equation's interval.

    Returns
    -------
    LinearTest
        With `statistic`, `df` and `p_value`, and the `estimates` of each equation.

    References
    ----------
    Korn and Graubard (1990). Simultaneous testing of regression coefficients with complex survey
    data. The American Statistician 44, 270-276.

    Examples
    --------
    >>> fit.test("30 * age = -sex[T.male]").p_value > 0.05
    True
    >>> fit.test("age, sex").df
    2
    """
    return linear_test(estimate, hypothesis, level)


def test_terms(maximum: MLEstimate, method: TermTest | None = None) -> TermTests:
    """Test each term of the mean, the thresholds and the scale, given all the others.

    A term that is part of an interaction in the same formula is tested together with it.

    Parameters
    ----------
    method
        "lr" or "wald". By default the likelihood ratio, unless a survey design, robust
        errors or bias reduction make it invalid, or the rows are in partitions.

    Returns
    -------
    TermTests
        A row for each other term, those `joint` tests, and a `verdict` on them all.

    Examples
    --------
    >>> fit.test_terms().tidy()["df"].tolist()
    [1, 1]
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

    Returns
    -------
    Findings

    Examples
    --------
    >>> limits = fit.profile_intervals("age", level=0.9)
    """
    return _profile_intervals(maximum, terms, level)


def brant(maximum: MLEstimate) -> Brant:
    """Run Brant's test of parallel slopes (proportional odds), overall and for each term.

    It is design-based under a survey design. `slopes` holds the binary models' coefficients.

    Returns
    -------
    Brant

    References
    ----------
    Brant (1990). Assessing proportionality in the proportional odds model for ordinal logistic
    regression. Biometrics 46, 1171-1178.

    Examples
    --------
    >>> verdict = fit.brant().verdict
    """
    return brant_test(maximum)


def test_parallel(maximum: MLEstimate) -> Findings:
    """Test each term for parallel slopes, by giving it its own slope at every cut point.

    The test is a likelihood ratio where that is valid, a score test where the data are too
    thin for one, and otherwise a Wald test.

    Returns
    -------
    Findings
        A row for each term, and a `verdict`.

    References
    ----------
    Peterson and Harrell (1990). Partial proportional odds models for ordinal response variables.
    Applied Statistics 39, 205-217.

    Examples
    --------
    >>> table = fit.test_parallel().tidy()
    """
    return parallel_tests(maximum)


def test_scale(maximum: MLEstimate) -> Findings:
    """Test each term for an effect on the latent scale, by adding it to the scale formula.

    The test is a likelihood ratio where that is valid, a score test where the data are too
    thin for one, and otherwise a Wald test.

    Returns
    -------
    Findings
        A row for each term, and a `verdict`.

    Examples
    --------
    >>> table = fit.test_scale().tidy()
    """
    return scale_tests(maximum)
