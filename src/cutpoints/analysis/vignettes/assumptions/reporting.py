"""Whether people's cut points depend on the threshold covariates at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.analysis.findings import SIZE
from cutpoints.analysis.hypotheses.ratio import why_no_ratio
from cutpoints.analysis.hypotheses.terms import drop_test, parameters_of
from cutpoints.analysis.hypotheses.wald import wald_test
from cutpoints.data.formula import Terms, contains
from cutpoints.display import Block, Heading, Printable, stated
from cutpoints.errors import ConvergenceError, ModelError, listing
from cutpoints.estimates.maximum import MLEstimate

_OVERALL = "(overall)"
_FINITE_PART = "Wald, finite part"


@dataclass(frozen=True, repr=False, eq=False)
class ReportingTests(Printable):
    """Tests that the threshold slopes are zero: all together, and those of each term."""

    _table: pd.DataFrame
    _notes: tuple[str, ...]

    def tidy(self) -> pd.DataFrame:
        """Return `statistic`, `df`, `p_value` and `method`, for "(overall)" and then each term."""
        return self._table.copy()

    @property
    def verdict(self) -> str:
        """What the tests show, in plain words."""
        overall, terms = self._table["p_value"].iloc[0], self._table["p_value"].iloc[1:]
        clear = list(terms.index[terms <= SIZE])
        if np.isnan(overall):
            text = "The threshold terms cannot be tested all at once."
        elif overall <= SIZE:
            text = f"People differ in where they put the cut points ({stated(overall)})."
        else:
            text = f"Overall there is no clear difference in the cut points ({stated(overall)})."
        if clear:
            text += f" Taken one at a time, the 5% level is reached by {listing(clear)}."
        return text

    def blocks(self) -> Sequence[Block]:
        return [Heading("Does reporting differ?"), self.verdict, self._table, *self._notes]


def reporting_tests(maximum: MLEstimate) -> ReportingTests:
    """Test the threshold covariates, each with any interactions that contain it."""
    design = maximum.problem.designs.thresholds
    if not design.width:
        raise ModelError(
            "The cut points have group effects but no covariates. test_variances() tests those."
        )
    groups = {_OVERALL: design.terms} | {
        str(term): tuple(t for t in design.terms if contains(t, term))
        for term in design.terms
        if str(term) in design.term_of
    }
    rows = {terms: _test(maximum, terms) for terms in dict.fromkeys(groups.values())}
    table = pd.DataFrame(
        [rows[terms] for terms in groups.values()],
        index=pd.Index(list(groups), name="term"),
        columns=["statistic", "df", "p_value", "method"],
    )
    nested = any(len(terms) > 1 for terms in list(groups.values())[1:])
    return ReportingTests(table, tuple(_notes(maximum, table, nested)))


def _test(maximum: MLEstimate, terms: Terms) -> tuple[float, int | None, float, str]:
    names = set(map(str, terms))
    labels = [parameter.label for parameter in parameters_of(maximum, "thresholds", names)]
    signs = maximum.optimum.signs
    infinite = set() if signs is None else set(maximum.layout.labels[signs != 0])
    finite = [label for label in labels if label not in infinite]
    if len(finite) == len(labels):
        return *wald_test(maximum, labels), "Wald"
    if why_no_ratio(maximum) is None:
        try:
            return *drop_test(maximum, "thresholds", names, "lr")[:3], "likelihood ratio"
        except (ConvergenceError, ModelError):
            pass  # The finite slopes can still be tested, and the table says that they were.
    return *(wald_test(maximum, finite) if finite else (np.nan, 0, np.nan)), _FINITE_PART


def _notes(maximum: MLEstimate, table: pd.DataFrame, nested: bool) -> list[str]:
    sentences = []
    if not maximum.variance.from_model:
        sentences.append(f"The Wald tests are {maximum.variance.name}.")
    if shifts := [group.title for group in maximum.layout.groups if group.in_cuts]:
        sentences.append(f"The shifts by {listing(shifts)} are tested by test_variances().")
    if nested:
        sentences.append("A term is tested together with the interactions that contain it.")
    if (table["method"] == "likelihood ratio").any():
        sentences.append("Terms with an infinite slope have no Wald test, so they were refitted.")
    if (table["method"] == _FINITE_PART).any():
        reason = why_no_ratio(maximum) or "the model without them could not be fitted"
        sentences.append(
            f"Infinite slopes are left out. There is no likelihood-ratio test, as {reason}."
        )
    if (table["p_value"].isna() & (table["df"] > 0)).any():
        sentences.append("A blank test has more slopes than the sampling units can support.")
    if not maximum.problem.spec.vignettes:
        sentences.append(
            "Without vignettes, a real difference in level also shows up in the cut points."
        )
    return [" ".join(sentences)] if sentences else []
