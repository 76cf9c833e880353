"""Each group's answers as they would be if everyone used the same cut points."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.checks.answered import observed_shares
from cutpoints.analysis.effects.averages import Combination
from cutpoints.analysis.vignettes.adjusted.scenarios import Scenarios
from cutpoints.display import Block, Heading, Printable, interval_text, number, percent
from cutpoints.errors import ModelError
from cutpoints.estimates.estimate import Range, Summary, check_level
from cutpoints.likelihood.links import Array

MEAN = "mean answer"


@dataclass(frozen=True, repr=False, eq=False)
class AdjustedShares(Printable):
    """The share of each answer in each group, before and after adjusting.

    Attributes
    ----------
    table
        `estimate`, `se`, `low` and `high` by `thresholds` ("own" or "common"), group and answer.
        The last answer of each group is "mean answer".
    observed
        The shares that respondents gave, with a row for each group.
    respondents
        The people in each group who gave an answer.
    reference
        Whose cut points the common ones are.
    """

    table: pd.DataFrame
    observed: pd.DataFrame
    respondents: pd.Series
    question: str
    reference: str
    level: float
    notes: tuple[str, ...]

    @property
    def own(self) -> pd.DataFrame:
        """The model's shares when each group uses its own cut points."""
        return self._shares(0)

    @property
    def adjusted(self) -> pd.DataFrame:
        """The shares on the common cut points."""
        return self._shares(1)

    def tidy(self) -> pd.DataFrame:
        """Return a row for each kind of cut points, group and answer."""
        return self.table.reset_index()

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [Heading(f"Answers to {self.question}, adjusted for reporting style")]
        titles = ("On each group's own cut points", f"On the cut points of {self.reference}")
        for place, title in enumerate(titles):
            mean, _, low, high = self._values[place, :, -1].T
            shown = self._shares(place).map(percent, na_action="ignore").rename(columns=str)
            shown[MEAN] = mean
            shown[f"{100 * self.level:g}% interval"] = list(map(interval_text, low, high))
            blocks += [f"{title}:", shown]
        return [*blocks, " ".join(self.notes)]

    @property
    def _values(self) -> Array:
        return self.table.to_numpy().reshape(2, len(self.observed), -1, 4)

    def _shares(self, place: int) -> pd.DataFrame:
        return pd.DataFrame(self._values[place, :, :-1, 0], *self.observed.axes)


@dataclass(frozen=True, repr=False, eq=False)
class GapSplit(Printable):
    """Gaps between each group and a base group, as reporting style plus real difference.

    Attributes
    ----------
    table
        `estimate`, `se`, `low` and `high` by group, `part` ("raw", "reporting" or "real") and
        answer. The last answer is "mean answer". The raw gap is the sum of the other two.
    base
        The group that the others are compared with.
    """

    table: pd.DataFrame
    question: str
    groups: tuple[str, ...]
    base: str
    level: float
    notes: tuple[str, ...]

    @property
    def mean(self) -> pd.DataFrame:
        """The rows of `table` for the mean answer."""
        return self.table.xs(MEAN, level="answer")

    def tidy(self) -> pd.DataFrame:
        """Return a row for each group, part and answer."""
        return self.table.reset_index()

    def blocks(self) -> list[Block]:
        values = self.table.to_numpy().reshape(len(self.groups), 3, -1, 4)
        answers = self.table.index.get_level_values("answer")[: values.shape[2]]
        rows = [*(f"{answer} (% points)" for answer in answers[:-1]), MEAN]
        blocks: list[Block] = [Heading(f"Gaps in {self.question}: reporting style or real?")]
        for group, parts in zip(self.groups, values, strict=True):
            columns = {
                name: [
                    *(f"{a:+.1f} ({b:.1f} to {c:.1f})" for a, _, b, c in 100 * part[:-1]),
                    "{0:+.2f} ({2:.2f} to {3:.2f})".format(*part[-1]),
                ]
                for name, part in zip(
                    ("raw gap", "reporting style", "real difference"), parts, strict=True
                )
            }
            blocks += [self._in_words(group, *parts[:, -1]), pd.DataFrame(columns, rows)]
        return [*blocks, f"In brackets: {100 * self.level:g}% intervals. {' '.join(self.notes)}"]

    def _in_words(self, group: str, raw: Array, reporting: Array, real: Array) -> str:
        text = (
            f"The mean answer of {group} is {_side(raw[0])} that of {self.base}. Reporting style "
            f"{'raises' if reporting[0] > 0 else 'lowers'} it by {number(abs(reporting[0]))}. "
            f"On the same cut points it is {_side(real[0])}"
        )
        if not real[2] * real[3] > 0:
            return f"{text}, and the interval for that real difference includes zero."
        if raw[0] * real[0] < 0:
            return f"{text}: adjusting reverses the gap."
        return f"{text}: a real difference remains."


def adjusted_shares(cases: Scenarios, level: float) -> AdjustedShares:
    """Summarise every group on its own cut points and on the common ones."""
    labels, (values, scored) = cases.grouping.labels, answer_values(cases)
    count = 2 * len(labels)
    # Scored from 0 to 1 the mean is a share too, so that its interval stays on the scale.
    span = values[-1] - values[0]
    summary = _summarise(cases, np.eye(count), (values - values[0]) / span, level, "probability")
    estimate, se, low, high = summary
    se[:, -1] *= abs(span)
    for part in (estimate, low, high):
        part[:, -1] = values[0] + span * part[:, -1]
    each = [
        observed_shares(x.estimate.problem, x.question, x.members) for x in (cases, *cases.others)
    ]
    observed, people = (np.mean(part, axis=0) for part in zip(*each, strict=True))
    index = pd.MultiIndex.from_product(
        [["own", "common"], labels, _answers(cases)], names=["thresholds", "group", "answer"]
    )
    return AdjustedShares(
        summary.frame(index),
        pd.DataFrame(observed, labels, list(_levels(cases))),
        pd.Series(people.round().astype(int), labels, name="n"),
        cases.question,
        cases.whose,
        level,
        (*scored, *cases.notes),
    )


def split_gaps(cases: Scenarios, group: Any, base: int, level: float) -> GapSplit:
    """Split the gap between a group, or else every other, and the group at `base`."""
    grouping, (values, scored) = cases.grouping, answer_values(cases)
    others = [place for place in range(len(grouping.groups)) if place != base]
    groups = others if group is None else [grouping.place(group)]
    if not groups or base in groups:
        raise ModelError(
            f"A gap needs two different groups, and there is only '{grouping.labels[base]}'. "
            "Name another as the group or the reference."
        )
    each = np.eye(len(grouping.groups))
    # Rows are the raw gap, reporting style and the real gap; columns are own and common.
    parts = np.array([[1, 0], [1, -1], [0, 1]])
    contrasts = np.vstack([np.kron(parts, each[group] - each[base]) for group in groups])
    index = pd.MultiIndex.from_product(
        [grouping.labels[groups], ["raw", "reporting", "real"], _answers(cases)],
        names=["group", "part", "answer"],
    )
    raw = "The raw gap is the model's, with each group on its own cut points."
    return GapSplit(
        _summarise(cases, contrasts, values, level, "real").frame(index),
        cases.question,
        tuple(grouping.names[group] for group in groups),
        grouping.names[base],
        level,
        (raw, *scored, *cases.notes),
    )


def combined(cases: Scenarios, contrasts: Array, scores: Array) -> Combination:
    """Return contrasts of the own and then the common averages, for `scores` (answer, score)."""
    scores = scores[cases.estimate.layout.cut_layout(cases.question).kept]
    needed, parts = np.flatnonzero(contrasts.any(axis=0)), []
    for each in (cases, *cases.others):
        averages = [*each.own, *each.common]
        parameters, used = averages[0].predictive.parameters, [averages[k] for k in needed]
        parts.append(Combination.of(parameters, used, contrasts[:, needed], scores))
    return Combination.pooled(parts)


def _summarise(
    cases: Scenarios, contrasts: Array, values: Array, level: float, within: Range
) -> Summary:
    """Summarise contrasts of the averages, for every declared answer and then for the mean."""
    check_level(level)
    scores = np.column_stack([np.eye(len(values)), values])
    return combined(cases, contrasts, scores).summary(level, within)


def _levels(cases: Scenarios) -> tuple:
    return cases.estimate.layout.cut_layout(cases.question).levels


def _answers(cases: Scenarios) -> pd.Index:
    return pd.Index([*_levels(cases), MEAN], dtype=object)


def answer_values(cases: Scenarios) -> tuple[Array, list[str]]:
    """Return what each answer counts as in the mean, and a note if that is not obvious."""
    levels, values = _levels(cases), cases.estimate.layout.cut_layout(cases.question).points
    note = f"The mean counts '{levels[0]}' as 1 and '{levels[-1]}' as {len(levels)}."
    return values, [note] * (tuple(values.tolist()) != levels)


def _side(gap: float) -> str:
    return f"{number(abs(gap))} {'above' if gap > 0 else 'below'}"
