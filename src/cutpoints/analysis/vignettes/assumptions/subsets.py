"""The tests for each subset of the vignettes, and which subset to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations
from math import comb
from numbers import Integral

import numpy as np
import pandas as pd

from cutpoints import choices
from cutpoints.analysis.findings import SIZE
from cutpoints.analysis.vignettes.assumptions.assumptions import (
    describe_p_values,
    freed_of_artefacts,
)
from cutpoints.analysis.vignettes.assumptions.directions import TESTS
from cutpoints.analysis.vignettes.assumptions.score_tests import (
    GREENE,
    Options,
    ScoreTests,
    varied_tests,
)
from cutpoints.analysis.vignettes.ranks.entropy import subset_entropies
from cutpoints.display import Block, Heading, Printable, p_value, stated
from cutpoints.errors import ModelError, check_choice, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.progress import progress

_USUAL_SUBSETS = 255  # every subset of eight vignettes
_MOST_SUBSETS = 5_000
_SHOWN_ROWS = 40
_SHOWN_COEFFICIENTS = 6


@dataclass(frozen=True, repr=False, eq=False)
class VignetteChoice(Printable):
    """The score tests and entropies of subsets of the vignettes, with the best first.

    Attributes
    ----------
    recommended
        The largest subset of two or more that the joint test does not reject at 5%, and among
        those the one with the largest p-value. None if there is no such subset.
    estimates
        The coefficients under each subset.
    verdict
        The recommendation in plain words.
    """

    recommended: tuple[str, ...] | None
    verdict: str
    estimates: pd.DataFrame
    _table: pd.DataFrame
    _notes: tuple[str, ...]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each subset, labelled like `karen+paul`."""
        return self._table.copy()

    def blocks(self) -> Sequence[Block]:
        table = self._table.head(_SHOWN_ROWS)
        shown = pd.DataFrame(
            {
                "RC p": table["RC_p_value"].map(p_value),
                "VE p": table["VE_p_value"].map(p_value),
                "joint": table["joint_statistic"],
                "df": table["joint_df"],
                "joint p": table["joint_p_value"].map(p_value),
                "entropy": table["estimated_entropy"],
                "minimum": table["minimum_entropy"],
            }
        )
        cut = len(self._table) > len(table)
        rest = [f"tidy() has all {len(self._table):,} subsets."] if cut else []
        blocks: list[Block] = [Heading("Choosing vignettes"), self.verdict, shown, *rest]
        blocks += self._notes
        spread = (
            self.estimates.where(np.isfinite(self.estimates)).std() / self.estimates.abs().median()
        )
        if len(moved := spread.nlargest(_SHOWN_COEFFICIENTS).index):
            some = f", for the {len(moved)} that change most" * (len(moved) < len(spread))
            estimates = self.estimates.loc[table.index, self.estimates.columns.isin(moved)]
            blocks += [Heading(f"Coefficients under each subset{some}"), estimates]
        return blocks


def compare_subsets(
    maximum: MLEstimate, options: Options, null: str, max_size: int | None
) -> VignetteChoice:
    """Refit and test each subset of the vignettes on the respondents of the fit."""
    check_choice("null", null, choices.Null)
    spec = maximum.problem.spec
    names = spec.vignettes
    largest = _largest_size(len(names), max_size)
    subsets = [subset for size in range(1, largest + 1) for subset in combinations(names, size)]
    if max_size is None and largest < len(names):
        subsets.append(names)
    changes, results = GREENE if null == "greene" else {}, {}
    with progress("Testing subsets of vignettes", len(subsets)) as advance:
        for subset in subsets:
            questions = spec.only(*spec.answers, *subset)
            results[subset] = varied_tests(maximum, options, {"questions": questions, **changes})
            advance(1)

    def merit(subset: tuple[str, ...]) -> tuple[bool, int, float]:
        p = results[subset].p("joint")
        return p > SIZE, len(subset), p if p >= 0 else -1

    subsets.sort(key=merit, reverse=True)
    passes, size, _ = merit(subsets[0])
    best = subsets[0] if passes and size > 1 else None
    table = pd.DataFrame([_row(subset, results[subset]) for subset in subsets])
    table = table.join(subset_entropies(maximum.problem, subsets).reset_index(drop=True))
    table.index = pd.Index(["+".join(subset) for subset in subsets], name="vignettes")
    notes = _notes(maximum, options, null, results)
    if largest < len(names):
        whole = ", and the whole set," if max_size is None else ""
        notes.append(f"Subsets of up to {largest}{whole} were tested; max_size= changes that.")
    coefficients = [results[subset].coef for subset in subsets]
    estimates = pd.DataFrame(
        [{} if coef is None else coef.to_dict() for coef in coefficients],
        table.index,
        maximum.problem.designs.mean.names,
        float,
    )
    return VignetteChoice(best, _verdict(best, results, len(names)), estimates, table, tuple(notes))


def _largest_size(vignettes: int, max_size: int | None) -> int:
    totals = list(accumulate(comb(vignettes, size) for size in range(1, vignettes + 1)))
    if max_size is None:
        return max(1, sum(total <= _USUAL_SUBSETS for total in totals))
    if not isinstance(max_size, Integral) or max_size < 1:
        raise ModelError(f"max_size={max_size!r} must be a whole number, one or more.")
    largest = min(max_size, vignettes)
    if totals[largest - 1] > _MOST_SUBSETS:
        raise ModelError(
            f"{vignettes} vignettes have {totals[largest - 1]:,} subsets of up to {largest}, and "
            f"the limit is {_MOST_SUBSETS:,}. Lower max_size, or fit fewer vignettes first."
        )
    return largest


def _row(subset: tuple[str, ...], tests: ScoreTests) -> dict[str, object]:
    table = tests.table
    cells = {f"{test}_{column}": table.at[test, column] for test in TESTS for column in table}
    return {"size": len(subset), **cells, "p_value_from": tests.reference}


def _verdict(
    best: tuple[str, ...] | None, results: dict[tuple[str, ...], ScoreTests], vignettes: int
) -> str:
    if best is None:
        if alone := [subset[0] for subset, tests in results.items() if tests.p("joint") > SIZE]:
            return (
                f"No two or more vignettes pass together, so none is recommended. The test does "
                f"not reject {listing(alone)} alone, but a single vignette has no other to "
                "contradict it, and passes most easily when its answers say least. "
                "sensitivity() shows how far a conclusion rests on the choice."
            )
        rejected = sum(tests.rejects("joint") for tests in results.values())
        if not rejected:
            return "No subset could be tested, so none is recommended."
        which = "All" if rejected == len(results) else "All testable"
        return (
            f"{which} subsets are rejected at the 5% level, so none is recommended. Comparisons "
            "adjusted with these vignettes rest on assumptions that the answers contradict."
        )
    tests = results[best]
    text = (
        f"Keep every vignette: the joint test does not reject them ({stated(tests.p('joint'))})."
        if len(best) == vignettes
        else f"Use {listing(best, most=vignettes)}: no larger subset passed the joint test, and "
        f"this one does ({stated(tests.p('joint'))})."
    )
    if alone := [test for test in TESTS if tests.rejects(test)]:
        text += f" Its {' and '.join(alone)} test does reject, so stay cautious."
    return text


def _notes(
    maximum: MLEstimate, options: Options, null: str, results: dict[tuple[str, ...], ScoreTests]
) -> list[str]:
    kinds = {tests.reference: tests for tests in results.values() if tests.obstacle is None}
    model = "Greene's amended model" if null == "greene" else "your model"
    sentences = [
        f"Each subset refits {model} to the same {maximum.problem.data.nobs:,} respondents.",
        *([describe_p_values(kinds[max(kinds)])] if kinds else []),
        *(["Subsets without rare answers have chi-square p-values."] * (len(kinds) > 1)),
        "After a search, p-values only describe. A higher entropy, estimated or minimum, means "
        "that the vignettes tell more respondents apart.",
    ]
    notes = [" ".join(sentences)]
    if null == "greene" or options.information == "opg" or freed_of_artefacts(maximum):
        notes.append(
            "A vignette scale fixed at 1, the amended form or outer-product information can make "
            "these tests mislead. Choose with the default form, vignette_scale, null and "
            "information."
        )
    failed = {"+".join(s): tests.obstacle for s, tests in results.items() if tests.obstacle}
    if failed:
        notes.append(f"No p-values for {listing(failed, most=4)}. {next(iter(failed.values()))}")
    return notes
