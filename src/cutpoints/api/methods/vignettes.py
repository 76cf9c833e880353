"""Tests of reporting style and of the vignettes, and ranks among them."""

from collections.abc import Sequence

from cutpoints import choices
from cutpoints.analysis.vignettes.assumptions.assumptions import AssumptionTests, assess_assumptions
from cutpoints.analysis.vignettes.assumptions.reporting import ReportingTests, reporting_tests
from cutpoints.analysis.vignettes.assumptions.score_tests import Options
from cutpoints.analysis.vignettes.assumptions.sensitivity import Sensitivity, sensitivity_of
from cutpoints.analysis.vignettes.assumptions.subsets import VignetteChoice, compare_subsets
from cutpoints.analysis.vignettes.ranks import VignetteOrder
from cutpoints.analysis.vignettes.ranks.entropy import model_order, model_ranking
from cutpoints.api.ranks import Ranking
from cutpoints.choices import Information, Null, PValues, RankKind
from cutpoints.errors import check_choice
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate


def test_reporting(maximum: MLEstimate) -> ReportingTests:
    """Test whether the cut points depend on covariates, overall and for each threshold term.

    These are Wald tests, design-based under a survey design. A term with an infinite
    slope gets a likelihood-ratio test instead, where that is valid.

    Returns
    -------
    ReportingTests

    Examples
    --------
    >>> table = chopit.test_reporting().tidy()
    """
    return reporting_tests(maximum)


def test_assumptions(
    maximum: MLEstimate,
    information: Information = "expected",
    *,
    p_values: PValues = "auto",
    seed: int | None = 0,
) -> AssumptionTests:
    """Test response consistency (RC), vignette equivalence (VE) and both together.

    The result has the tables `own_model`, whose null is this fit, and `greene`, whose
    null is the amended form at vignette scale 1, and prints a verdict. `breakdown` has the
    tests by vignette and by term, with p-values that allow for their number. Under a survey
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

    Returns
    -------
    AssumptionTests

    References
    ----------
    Greene, Harris, Knott and Rice (2021). Specification and testing of hierarchical ordered
    response models with anchoring vignettes. JRSS A 184, 31-64. Online in 2020.

    Examples
    --------
    >>> table = chopit.test_assumptions(p_values="chi2").own_model
    """
    return assess_assumptions(maximum, Options.checked(maximum, information, p_values, seed))


def choose_vignettes(
    maximum: MLEstimate,
    *,
    max_size: int | None = None,
    null: Null = "own_model",
    information: Information = "expected",
    p_values: PValues = "auto",
    seed: int | None = 0,
) -> VignetteChoice:
    """Test every subset of the vignettes on this fit's respondents, and recommend one.

    The result's `recommended` names the largest subset of two or more that the joint test does not
    reject, or is None. Its `estimates` are the coefficients under each subset.

    Parameters
    ----------
    max_size
        The most vignettes in a subset. By default every subset of up to eight vignettes
        is tested; of more, the whole set and the sizes that fit into 255 subsets.
    null
        "own_model" or "greene": which of the two sets of tests to make.
    information, p_values, seed
        As in `test_assumptions`.

    Returns
    -------
    VignetteChoice

    References
    ----------
    Greene, Harris, Knott and Rice (2021). Specification and testing of hierarchical ordered
    response models with anchoring vignettes. JRSS A 184, 31-64. Online in 2020.

    Examples
    --------
    >>> best = chopit.choose_vignettes(p_values="chi2").recommended
    """
    options = Options.checked(maximum, information, p_values, seed)
    return compare_subsets(maximum, options, null, max_size)


def sensitivity(maximum: MLEstimate, term: str, *, level: float = 0.95) -> Sensitivity:
    """Show how far a coefficient rests on the vignettes.

    It is refitted with each vignette alone and with each left out. The result also gives the
    violation of equivalence that would overturn it if all vignettes shared it, which no test can
    detect, beside how much they disagree among themselves. `plot.sensitivity` draws it.

    Parameters
    ----------
    term
        A coefficient of the mean that is also among the threshold covariates.
    level
        The coverage of the intervals.

    Returns
    -------
    Sensitivity

    References
    ----------
    King, Murray, Salomon and Tandon (2004). Enhancing the validity and cross-cultural comparability
    of measurement in survey research. American Political Science Review 98, 191-207.

    Examples
    --------
    >>> list(chopit.sensitivity("sex[T.male]").tidy().index)
    ['all', 'only mild', 'only severe']
    """
    return sensitivity_of(maximum, term, level)


def vignette_order(estimate: Estimate, vignettes: Sequence[str] | None = None) -> VignetteOrder:
    """Tabulate how the model's respondents ordered the vignettes.

    Parameters
    ----------
    vignettes
        The intended order from lowest to highest. By default all are used, in the order that the
        answers support.

    Returns
    -------
    VignetteOrder

    Examples
    --------
    >>> table = chopit.vignette_order(["mild", "severe"]).tidy()
    """
    return model_order(estimate.problem, vignettes)


def ranks(
    estimate: Estimate, vignettes: Sequence[str] | None = None, *, kind: RankKind = "C"
) -> Ranking:
    """Rank the model's self-assessments among the vignettes.

    Parameters
    ----------
    vignettes
        As in `vignette_order`.
    kind
        As in `cutpoints.rank`.

    Returns
    -------
    Ranking

    References
    ----------
    King and Wand (2007). Comparing incomparable survey responses: evaluating and selecting
    anchoring vignettes. Political Analysis 15, 46-66.

    Examples
    --------
    >>> chopit.ranks(kind="B").meanings
    ('below mild', 'between mild and severe', 'above severe')
    """
    check_choice("kind", kind, choices.RankKind)
    question, names, respondents = model_ranking(estimate.problem, vignettes)
    return Ranking(question, names, kind, respondents)
