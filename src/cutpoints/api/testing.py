"""Methods for hypothesis tests and profile intervals."""

from collections.abc import Iterable

from cutpoints.analysis.checks.goodness import GoodnessOfFit, goodness_of_fit
from cutpoints.analysis.checks.pseudo_r2 import pseudo_r2
from cutpoints.analysis.findings import Findings
from cutpoints.analysis.hypotheses.brant import Brant, brant_test
from cutpoints.analysis.hypotheses.parallel_slopes import parallel_tests, scale_tests
from cutpoints.analysis.hypotheses.profile import profile_intervals
from cutpoints.analysis.hypotheses.terms import term_tests
from cutpoints.api.base import Front

_BY_LOO = "cp.compare() on posteriors with and without"


class Testing(Front):
    """Tests and measures of fit. Each result prints a table, and has `tidy()` and `verdict`."""

    def test_terms(self, method: str | None = None) -> Findings:
        """Test each term of the mean, the thresholds and the scale, given all the others.

        A term that is part of an interaction in the same formula is left out.

        Parameters
        ----------
        method
            "lr" or "wald". By default the likelihood ratio, unless a survey design, robust
            errors or bias reduction make it invalid, or the rows are in partitions.
        """
        return term_tests(self._maximum("test_terms()", f"{_BY_LOO} the term"), method)

    def profile_intervals(
        self, terms: Iterable[str] | str | None = None, level: float = 0.95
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
        maximum = self._maximum("profile_intervals()", "the posterior's intervals in tidy()")
        return profile_intervals(maximum, terms, level)

    def brant(self) -> Brant:
        """Run Brant's test of parallel slopes (proportional odds), overall and for each term.

        It is design-based under a survey design. `slopes` holds the binary models' coefficients.
        """
        return brant_test(self._maximum("brant()", f"{_BY_LOO} thresholds="))

    def test_parallel(self) -> Findings:
        """Test each term for parallel slopes, by giving it its own slope at every cut point.

        The test is a likelihood ratio where that is valid, a score test where the data are too
        thin for one, and otherwise a Wald test.
        """
        return parallel_tests(self._maximum("test_parallel()", f"{_BY_LOO} thresholds="))

    def test_scale(self) -> Findings:
        """Test each term for an effect on the latent scale, by adding it to the scale formula.

        The test is a likelihood ratio where that is valid, a score test where the data are too
        thin for one, and otherwise a Wald test.
        """
        return scale_tests(self._maximum("test_scale()", f"{_BY_LOO} scale="))

    def goodness_of_fit(self, groups: int = 10) -> GoodnessOfFit:
        """Run the Lipsitz and ordinal Hosmer-Lemeshow tests.

        Parameters
        ----------
        groups
            How many groups of equal size to form by predicted answer. Ties may leave fewer.
        """
        maximum = self._maximum("goodness_of_fit()", "a posterior predictive check")
        return goodness_of_fit(maximum, groups)

    def pseudo_r2(self, level: float = 0.95) -> Findings:
        """Return the R-squared of McFadden, Cox-Snell, Nagelkerke and McKelvey-Zavoina.

        The last has an interval at `level`, and is the only one that a posterior has.
        """
        return pseudo_r2(self._estimate, level)
