"""Tests of reporting style and of the vignettes, and ranks among them."""

from collections.abc import Sequence

from cutpoints import choices
from cutpoints.analysis.vignettes.assumptions.assumptions import AssumptionTests, assess_assumptions
from cutpoints.analysis.vignettes.assumptions.reporting import ReportingTests, reporting_tests
from cutpoints.analysis.vignettes.assumptions.score_tests import Options
from cutpoints.analysis.vignettes.assumptions.subsets import VignetteChoice, compare_subsets
from cutpoints.analysis.vignettes.ranks import VignetteOrder
from cutpoints.analysis.vignettes.ranks.entropy import model_order, model_ranking
from cutpoints.api.ranks import Ranking
from cutpoints.errors import check_choice
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate


def test_reporting(maximum: MLEstimate) -> ReportingTests:
    """Test whether the cut points depend on covariates, overall and for each threshold term.

    These are Wald tests, design-based under a survey design. A term with an infinite
    slope gets a likelihood-ratio test instead, where that is valid.
    """
    return reporting_tests(maximum)


def test_assumptions(
    maximum: MLEstimate,
    information: str = "expected",
    *,
    p_values: str = "auto",
    seed: int | None = 0,
) -> AssumptionTests:
    """Test response consistency (RC), vignette equivalence (VE) and both together.

    The result has the tables `own_model`, whose null is this fit, and `greene`, whose
    null is the amended form at vignette scale 1, and prints a verdict. Under a survey
    design or `robust=True`, variances come from the sampling units.

    Parameters
    ----------
    information
        "expected", or "opg" for the outer product of the respondents' scores, which
        rejects too often in small samples.
    p_values
        "chi2", "simulated", or "auto", which simulates if some answers are rare.
    seed
        For simulated p-values. By default they are the same on every call.
    """
    return assess_assumptions(maximum, Options.checked(maximum, information, p_values, seed))


def choose_vignettes(
    maximum: MLEstimate,
    *,
    max_size: int | None = None,
    null: str = "own_model",
    information: str = "expected",
    p_values: str = "auto",
    seed: int | None = 0,
) -> VignetteChoice:
    """Test every subset of the vignettes on this fit's respondents, and recommend one.

    The result's `recommended` names the largest subset that the joint test does not
    reject, or is None. Arguments not listed here are those of `test_assumptions`.

    Parameters
    ----------
    max_size
        The most vignettes in a subset. By default every subset of up to eight vignettes
        is tested; of more, the whole set and the sizes that fit into 255 subsets.
    null
        "own_model" or "greene": which of the two sets of tests to make.
    """
    options = Options.checked(maximum, information, p_values, seed)
    return compare_subsets(maximum, options, null, max_size)


def vignette_order(estimate: Estimate, vignettes: Sequence[str] | None = None) -> VignetteOrder:
    """Tabulate how the model's respondents ordered the vignettes.

    `vignettes` gives the intended order from lowest to highest. By default all are used, in
    the order that the answers support.
    """
    return model_order(estimate.problem, vignettes)


def ranks(
    estimate: Estimate, vignettes: Sequence[str] | None = None, *, kind: str = "C"
) -> Ranking:
    """Rank the model's self-assessments among the vignettes, as `cutpoints.rank` does.

    `vignettes` is as in `vignette_order`.
    """
    check_choice("kind", kind, choices.RankKind)
    question, names, respondents = model_ranking(estimate.problem, vignettes)
    return Ranking(question, names, kind, respondents)
