"""How far a coefficient rests on the choice of vignettes, and on what no test can check.

If every vignette is seen d higher for a unit of x, that passes for cut points d lower. The fit
is the same, and its coefficient of x is d too low. So the truth is the estimate plus d.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.analysis.findings import row_notes
from cutpoints.display import Block, Heading, Printable, number, with_interval
from cutpoints.errors import CutpointsError, ModelError, listing, suggestion
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.maximum_likelihood import refit
from cutpoints.progress import progress

EVERY = "all"


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Printable):
    """One coefficient under other choices of vignettes, and under a violation that all share.

    Attributes
    ----------
    tipping_point
        How much higher every vignette would have to be seen, for a unit of the term, to bring
        the nearer end of its interval to zero. Negative means lower.
    reversal
        The same for the estimate itself.
    disagreement
        The furthest that a single vignette moves the estimate, sampling noise included. NaN
        unless two give an estimate.
    """

    term: str
    level: float
    tipping_point: float
    reversal: float
    disagreement: float
    _table: pd.DataFrame

    @property
    def verdict(self) -> str:
        """The conclusion in one sentence."""
        estimate, _, low, high, _ = self._table.loc[EVERY]
        size, is_clear = abs(self.tipping_point), low > 0 or high < 0
        sign = "positive" if estimate > 0 else "negative"
        text = (
            f"The estimate for '{self.term}', {with_interval(estimate, low, high)}, "
            f"would {'stop being' if is_clear else 'become'} clearly {sign} if a "
            f"unit of it made people see every vignette {number(size)} "
            f"{'higher' if self.tipping_point > 0 else 'lower'}"
        )
        if np.isnan(self.disagreement):
            return f"{text}, and there is no second vignette to show how likely that is."
        lead = "more than" if size > self.disagreement else "within"
        reading = "holds up" if size > self.disagreement else "is fragile"
        return (
            f"{text}; that is {lead} the {number(self.disagreement)} by which single vignettes "
            f"move it, so by that yardstick the conclusion {reading}."
        )

    def tidy(self) -> pd.DataFrame:
        """Return `estimate`, `se`, `low`, `high` and `note` for "all", "only x" and "without x"."""
        return self._table.copy()

    def blocks(self) -> Sequence[Block]:
        return [
            Heading(f"Sensitivity of {self.term} to the vignettes"),
            self.verdict,
            self._table.drop(columns="note"),
            *row_notes(self._table),
            f"Intervals are {100 * self.level:g}%. No test can detect a violation that all "
            f"vignettes share; one of {number(self.reversal)} would bring the estimate to zero.",
        ]


def sensitivity_of(maximum: MLEstimate, term: str, level: float) -> Sensitivity:
    """Refit with each vignette alone and with each left out, on the same respondents."""
    label, names = _coefficient(maximum, term), maximum.problem.spec.vignettes
    whole = _row(maximum, label, level)
    estimate, se, low, high, _ = whole
    if np.isnan(se):
        raise ModelError(f"'{label}' has no interval in this fit, so nothing to overturn.")
    subsets: dict[str, list[str]] = {}
    if len(names) > 1:
        subsets |= {f"only {name}": [name] for name in names}
    if len(names) > 2:
        subsets |= {f"without {name}": [v for v in names if v != name] for name in names}
    rows = {EVERY: whole}
    with progress("Refitting with other vignettes", len(subsets)) as advance:
        for name, subset in subsets.items():
            rows[name] = _refitted(maximum, subset, label, level)
            advance(1)
    table = pd.DataFrame(
        list(rows.values()),
        pd.Index(list(rows), name="vignettes"),
        ["estimate", "se", "low", "high", "note"],
    )
    alone = table.iloc[1 : 1 + len(names)].dropna()["estimate"]
    disagreement = float(abs(alone - estimate).max()) if len(alone) > 1 else np.nan
    return Sensitivity(
        label, level, -(low if estimate > 0 else high), -estimate, disagreement, table
    )


def most_adjusted(maximum: MLEstimate) -> str | None:
    """Return the coefficient whose column most clearly shifts the cut points, if any does."""
    layout, cuts, point = maximum.layout, maximum.layout.cut_layout(), maximum.point
    ratios = np.empty(layout.size)
    with np.errstate(all="ignore"):
        ratios[layout.positions] = np.nan_to_num(abs(point.estimate / point.se))
    names = cuts.design.names + cuts.common.names
    shifts = dict(zip(names, ratios[np.r_[cuts.table[0, 1:], cuts.common_where]], strict=True))
    both = [name for name in layout.designs.mean.names if name in shifts]
    return max(both, key=shifts.__getitem__, default=None)


def _coefficient(maximum: MLEstimate, term: str) -> str:
    mean, cuts = maximum.problem.designs.mean, maximum.layout.cut_layout()
    of_term = [name for name, own in zip(mean.names, mean.term_of, strict=True) if own == term]
    labels = [term] if term in mean.names else of_term
    if not labels:
        hint = suggestion(term, mean.names) if mean.width else "It has none."
        raise ModelError(f"The mean has no coefficient '{term}'. {hint}")
    if len(labels) > 1:
        raise ModelError(f"'{term}' has several coefficients. Name one of {listing(labels)}.")
    if (label := labels[0]) not in cuts.covariates.names:
        raise ModelError(
            f"'{label}' is not among the threshold covariates, so the vignettes do not adjust it. "
            "Add it to thresholds=."
        )
    if cuts.first_in_exp and label not in cuts.common.names:
        raise ModelError(
            "In the amended form, a violation that all vignettes share is no mere shift of the "
            f"cut points, so its effect on '{label}' is unknown. Fit with form='exponential'."
        )
    return label


def _row(maximum: MLEstimate, label: str, level: float) -> tuple:
    place = maximum.layout.labels.get_loc(label)
    estimate, se, low, high = (float(part[place]) for part in maximum.reported(level))
    note = "These answers give it no finite estimate, or no error." if np.isnan(se) else ""
    return estimate, se, low, high, note


def _refitted(maximum: MLEstimate, vignettes: list[str], label: str, level: float) -> tuple:
    problem, spec = maximum.problem, maximum.problem.spec
    try:
        smaller = problem.vary(questions=spec.only(*spec.answers, *vignettes))
        return _row(refit(maximum, smaller), label, level)
    except CutpointsError as error:
        note = f"It could not be fitted. {error}"
        if isinstance(error, ModelError) and all(spec.vignette_terms[name] for name in vignettes):
            note = "That leaves no vignette whose level is the same for everyone, as an anchor."
        return *[np.nan] * 4, note
