"""Response consistency and vignette equivalence, tested against two null models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from cutpoints.analysis.vignettes.assumptions.breakdown import breakdown_blocks, where_it_fails
from cutpoints.analysis.vignettes.assumptions.directions import TESTS
from cutpoints.analysis.vignettes.assumptions.rare_cells import DRAWS
from cutpoints.analysis.vignettes.assumptions.score_tests import (
    GREENE,
    Options,
    ScoreTests,
    score_tests,
    varied_tests,
)
from cutpoints.analysis.vignettes.assumptions.verdict import verdict
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.maximum_likelihood import crossing_notes

_TITLES = {
    "own_model": "Against your own model",
    "greene": "Greene, Harris, Knott and Rice: against the amended form at vignette scale 1",
    "verdict": "The tests on which the verdict rests",
}


@dataclass(frozen=True, repr=False, eq=False)
class AssumptionTests(Printable):
    """Score tests of response consistency (RC), vignette equivalence (VE) and both (joint).

    A test with no degrees of freedom cannot be made, and has NaN for its statistic.
    """

    _tests: dict[str, ScoreTests]
    _paragraphs: tuple[str, ...]

    @property
    def own_model(self) -> pd.DataFrame:
        """`statistic`, `df` and `p_value`, with the fitted model as the null."""
        return self._tests["own_model"].table.copy()

    @property
    def greene(self) -> pd.DataFrame:
        """The same against the amended form at scale 1; no p-values if it has no maximum."""
        return self._tests["greene"].table.copy()

    @property
    def breakdown(self) -> pd.DataFrame:
        """The verdict's tests by `vignette`, by `term` and by both; `p_adjusted` allows for all."""
        table = self._trusted.breakdown
        return pd.DataFrame() if table is None else table.copy()

    @property
    def _trusted(self) -> ScoreTests:
        return self._tests.get("verdict", self._tests["own_model"])

    @property
    def verdict(self) -> str:
        """What the tests show, in plain words."""
        return " ".join(self._paragraphs)

    def tidy(self) -> pd.DataFrame:
        """Return every test, with its nominal degrees of freedom and its kind of p-value."""
        tables = {
            name: tests.table.assign(nominal_df=tests.nominal_df, p_value_from=tests.reference)
            for name, tests in self._tests.items()
        }
        return pd.concat(tables, names=["null", "test"])

    def blocks(self) -> Sequence[Block]:
        blocks: list[Block] = [
            Heading("Tests of response consistency (RC) and vignette equivalence (VE)"),
            *self._paragraphs,
        ]
        for name, tests in self._tests.items():
            table = tests.table.copy()
            table.insert(2, "nominal_df", tests.nominal_df)
            blocks += [Heading(_TITLES[name]), table, _footnote(tests)]
        if any(map(self._trusted.rejects, TESTS)):
            blocks += breakdown_blocks(self.breakdown)
        return blocks


def assess_assumptions(maximum: MLEstimate, options: Options) -> AssumptionTests:
    """Test a CHOPIT fit against itself and against the amended model."""
    spec = maximum.problem.spec
    own = score_tests(maximum, options, in_parts=True)
    same = all(getattr(spec, name) == value for name, value in GREENE.items())
    tests = {"own_model": own, "greene": own if same else varied_tests(maximum, options, GREENE)}
    changes = freed_of_artefacts(maximum)
    steadier = {"information": "expected"} if options.information == "opg" else {}
    if steadier or (changes and (own.obstacle or any(map(own.rejects, TESTS)))):
        expected = replace(options, information="expected")
        tests["verdict"] = varied_tests(maximum, expected, changes, in_parts=True)
    remedy = " and ".join(f"{name}='{value}'" for name, value in (changes | steadier).items())
    paragraphs = verdict(own, tests["greene"], tests.get("verdict"), remedy, _scales(maximum))
    trusted = tests.get("verdict", own)
    if trusted.breakdown is not None and any(map(trusted.rejects, TESTS)):
        paragraphs.insert(1, where_it_fails(trusted.breakdown, spec))
    if trusted.rejects("RC") and spec.vignette_scale != "each" and len(spec.vignettes) > 1:
        paragraphs.append(
            "RC also rejects if some vignettes are rated with more noise than others. To rule "
            "that out, test a fit with vignette_scale='each'."
        )
    unplaced = [str(term) for term in spec.mean if term not in spec.thresholds]
    if trusted.rejects("VE") and unplaced:
        paragraphs.append(
            "VE also rejects if a predictor moves the cut points but is not among their "
            f"covariates. To rule that out, add {listing(unplaced)} to the thresholds."
        )
    if crossing_notes(maximum.problem, maximum.theta):
        paragraphs.append(
            "Your linear thresholds cross for some respondents, so the tests against your own "
            "model are only approximate. Exponential thresholds cannot cross."
        )
    return AssumptionTests(tests, tuple(paragraphs))


def freed_of_artefacts(maximum: MLEstimate) -> dict[str, str]:
    """Return the options that would stop a model's tests from rejecting true assumptions."""
    cut_layout, changes = maximum.layout.cut_layout(), {}
    if cut_layout.first_in_exp:
        changes["form"] = "exponential"
    # One cut point cannot reveal a scale.
    if maximum.problem.spec.vignette_scale == "fixed" and cut_layout.count > 1:
        changes["vignette_scale"] = "common"
    return changes


def describe_p_values(tests: ScoreTests) -> str:
    """Say how the statistics and their p-values were found."""
    reference, options = tests.reference, tests.options
    if reference == "design":
        method = "Hotelling's F" if options.information == "opg" else "Rao-Scott correction"
        return f"Variances come from the sampling units ({method})."
    source = "Outer-product" if options.information == "opg" else "Expected"
    if reference == "chi2":
        return f"{source} information; chi-square p-values."
    return (
        f"{source} information; p-values simulated from {DRAWS} sets of answers (seed "
        f"{options.seed}), so none can be below {1 / (DRAWS + 1):g}."
    )


def _footnote(tests: ScoreTests) -> str:
    if tests.obstacle is not None:
        return tests.obstacle
    sentences = [describe_p_values(tests)]
    if tests.rare:
        sentences.append("Some answers are too rare for the chi-square distribution.")
    if untestable := list(tests.table.index[tests.table["df"] == 0]):
        sentences.append(f"Not testable: {', '.join(untestable)}.")
    return " ".join(sentences)


def _scales(maximum: MLEstimate) -> str:
    chosen = maximum.layout.of_kind("vignette_scale")
    if not chosen.any():
        return ""
    values = ", ".join(f"{value:.2f}" for value in maximum.point.estimate[chosen])
    return f" (it assumes a vignette scale of 1, and yours is estimated at {values})"
