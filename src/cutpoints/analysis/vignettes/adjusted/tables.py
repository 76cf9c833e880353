"""A model's vignette answers and adjusted answers, as tables of shares for diverging bars."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.centre import find_centre
from cutpoints.analysis.describe.shares import AnswerShares
from cutpoints.analysis.grouping import ByGroups, tabulate_items
from cutpoints.analysis.vignettes.adjusted.scenarios import Scenarios
from cutpoints.analysis.vignettes.adjusted.shares import adjusted_shares
from cutpoints.data.frames import question_text
from cutpoints.data.groups import By
from cutpoints.data.view.labelling import shown
from cutpoints.errors import ModelError
from cutpoints.estimates.estimate import Estimate

_MOST_BARS = 300


@dataclass(frozen=True, repr=False, eq=False)
class ExplainedShares(AnswerShares):
    """Shares with a title and a footnote of their own."""

    title: str
    explanation: str

    @property
    def notes(self) -> str:
        return f"{self.explanation} {super().notes}".strip()


def vignette_answers(estimate: Estimate, by: By | None) -> ExplainedShares:
    """Tabulate the answers to each vignette, from the lowest vignette to the highest."""
    spec, data = estimate.problem.spec, estimate.problem.data
    means = estimate.theta[estimate.layout.positions[estimate.layout.of_kind("vignette")]]
    names = [spec.vignettes[place] for place in np.argsort(means)]
    levels, labels = data.levels[spec.answer], estimate.problem.labels_for({"by": by})
    codes, count, index = np.zeros(len(data), np.intp), 1, pd.Index(names)
    if by is not None:
        grouping = ByGroups.of(estimate.problem, by)
        codes, count = grouping.codes, len(grouping.groups)
        groups = grouping.labels.map(labels.group).rename(labels.brief(grouping.labels.name))
        index = pd.MultiIndex.from_product([names, groups])
    _check_bars(len(index))
    items = (data.answers[name] for name in names)
    totals, people = tabulate_items(codes, items, data.weighting, (count, len(levels)))
    return ExplainedShares(
        totals=pd.DataFrame(totals, index, list(map(labels.answer, levels))),
        respondents=pd.Series(people, index),
        centre=find_centre(list(map(labels.answer, levels))),
        questions={name: question_text(data.source, name) for name in names},
        left_out={},
        weights=spec.weights,
        scale_is_assumed=False,
        title="Answers to the vignettes",
        explanation="Every group rated the same described people, so differences between groups "
        "point to reporting style." * (by is not None),
    )


def raw_and_adjusted(cases: Scenarios) -> ExplainedShares:
    """Stack the model's shares on each group's own cut points on top of the adjusted ones."""
    _check_bars(2 * len(cases.members))
    shares = adjusted_shares(cases, 0.95)
    kinds = {
        "raw": "On their own cut points",
        "adjusted": shown().prose(f"On the cut points of {shares.reference}"),
    }
    totals = pd.concat({"raw": shares.own, "adjusted": shares.adjusted})
    labels = cases.estimate.problem.labels_for({"question": shares.question})
    question = labels.column(shares.question)
    totals = totals.rename(columns=labels.answer).rename(index=shown().group, level=1)
    totals.index.names = list(map(labels.brief, totals.index.names))
    return ExplainedShares(
        totals=totals,
        respondents=pd.Series(np.tile(shares.respondents, 2), totals.index),
        centre=find_centre(list(totals.columns)),
        questions=kinds,
        left_out={},
        weights=None,
        scale_is_assumed=False,
        title=f"Before and after adjusting for reporting style: {question}",
        explanation=shown().prose(" ".join(["All the shares are the model's.", *cases.notes])),
    )


def _check_bars(count: int) -> None:
    if count > _MOST_BARS:
        raise ModelError(
            f"That would be {count:,} bars, and one picture holds {_MOST_BARS}. "
            "Group by columns with fewer values."
        )
