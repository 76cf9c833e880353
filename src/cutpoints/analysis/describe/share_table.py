"""`shares`: the observed answers by group, with intervals and a test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.homogeneity import GroupTest, compare_groups
from cutpoints.analysis.describe.intervals import average_scores
from cutpoints.analysis.describe.sampling_error import (
    EstimatedShares,
    estimate_shares,
    pooled_shares,
)
from cutpoints.analysis.describe.scores import Scores, answer_scores
from cutpoints.analysis.describe.shares import AnswerShares, pooled_table, read_responses
from cutpoints.analysis.findings import Findings, assumption_verdict
from cutpoints.data.groups import By, group_labels
from cutpoints.data.imputations import read_each
from cutpoints.data.replicates import Replicates
from cutpoints.data.view.labelling import labelled
from cutpoints.display import Block, Heading, Printable, number
from cutpoints.errors import ModelError
from cutpoints.estimates.estimate import check_level

_MOST_COVARIANCES = 50_000_000
_FIGURES = ("estimate", "se", "low", "high")


@dataclass(frozen=True, repr=False, eq=False)
class Shares(Printable):
    """The observed answers to one or more items, in each group.

    Attributes
    ----------
    answers
        The totals and shares of each answer, which `plot.likert` draws.
    level
        The coverage of the intervals.
    """

    answers: AnswerShares
    level: float
    _samples: dict[str, EstimatedShares]
    _scores: Scores | None
    _small_sample: bool
    _designed: bool = False
    _imputations: int = 1

    def tidy(self) -> pd.DataFrame:
        """Return a row for each item, group and answer. `n` counts the group's respondents."""
        return self._table(self.answers)

    def test(self) -> Findings:
        """Test, for each item, that the groups have the same shares or the same average.

        Without a design it is Pearson's test, or Brown and Forsythe's for a mean; under one, Rao
        and Scott's second-order F. A thin table's p-value comes from permutations.

        Returns
        -------
        Findings
            Its table has `statistic`, `df`, `df_denominator` (for an F), `p_value` and `method`.

        Examples
        --------
        >>> cp.shares(survey, "answer", by="sex").test().verdict
        "The groups differ on 'answer'."
        """
        index, scores = self.answers.totals.index, self._scores
        if index.nlevels == 1:
            raise ModelError("There are no groups to compare. Name a grouping column (by=).")
        values = None if scores is None else scores.values
        rows = [compare_groups(one, values, self._small_sample) for one in self._samples.values()]
        table = pd.DataFrame(rows, pd.Index(list(self._samples), name="item"), GroupTest._fields)
        by = " and ".join(str(self.answers.labels.column(name)) for name in index.names[1:])
        findings = Findings(
            f"Differences by {by}",
            f"Tests that groups have the same {'shares' if scores is None else self._subject}.",
            table,
            assumption_verdict(table, "equal groups", "The groups differ on {}."),
        )
        return labelled(findings, self.answers.labels)

    @property
    def notes(self) -> str:
        """Who is counted, and how."""
        samples = self._samples.values()
        design = any(sample.covariance is not None for sample in samples)
        lonely = design and any(np.isnan(x.inflation[x.people > 0]).any() for x in samples)
        sentences = [
            self.answers.labelled().notes,
            "Intervals allow for the survey design." * self._designed,
            f"Results pool {self._imputations} imputations." * (self._imputations > 1),
            "A group within a single sampling unit has no error." * lonely,
        ]
        return " ".join(filter(None, sentences))

    @property
    def _subject(self) -> str:
        assert self._scores is not None
        if not self._scores.is_share:
            return self._scores.name
        counted = compress(self.answers.labelled().totals, self._scores.values)
        return f"share who answered {' or '.join(map(str, counted))}"

    def _table(self, answers: AnswerShares) -> pd.DataFrame:
        index, scores = answers.totals.index, self._scores
        names = list(answers.totals.columns) if scores is None else [scores.name]
        matrix = np.eye(len(names)) if scores is None else scores.values[None]
        figures = [
            np.array(average_scores(sample, matrix, self.level, self._small_sample))
            for sample in self._samples.values()
        ]
        count = len(index) // len(figures)
        groups = ["All"]
        if index.nlevels > 1:
            groups = list(group_labels(pd.MultiIndex.from_tuples([x[1:] for x in index[:count]])))
        rows = [(item, group, name) for item in self._samples for group in groups for name in names]
        table = pd.DataFrame(rows, columns=["item", "group", "answer"])
        table[list(_FIGURES)] = np.concatenate(figures, axis=1).reshape(4, -1).T
        return table.assign(n=np.repeat(answers.respondents.to_numpy(), len(names)))

    def blocks(self) -> list[Block]:
        shown, scores = self.answers.labelled(), self._scores
        table, index = self._table(shown), shown.totals.index
        write = "{:.1%}".format if scores is None or scores.is_share else number
        cells = table[["estimate", "low", "high"]].map(write, na_action="ignore").fillna("")
        ends = [f"{50 * (1 + side * self.level):.4g}%" for side in (-1, 1)]
        cells = cells.set_axis(["estimate", *ends], axis="columns").assign(n=table["n"])
        table["item"] = table["item"].map(shown.labels.column)
        by = ", ".join(map(str, index.names[1:]))
        title = "Share of each answer" if scores is None else self._subject
        blocks: list[Block] = [Heading(f"{title[0].upper()}{title[1:]}{f', by {by}' * bool(by)}")]
        keys = ["group"] * bool(by) + ["answer"] * (scores is None)
        cells.index = pd.MultiIndex.from_frame(
            table[keys or ["item"]], names=[None] * (len(keys) or 1)
        )
        if cells.index.nlevels == 1:
            cells.index = cells.index.get_level_values(0)
        if not keys:
            blocks.append(cells)
        for item, rows in table.groupby("item", sort=False).indices.items() if keys else ():
            blocks += [Heading(str(item)), cells.iloc[rows]]
        return [*blocks, *filter(None, [self.notes])]


def shares(
    data: Any,
    items: str | Sequence[str],
    by: By | None = None,
    *,
    at_least: Any = None,
    at_most: Any = None,
    scores: Any = None,
    level: float = 0.95,
    small_sample: bool = True,
    levels: Sequence | None = None,
    missing: Any = None,
    subset: Any = None,
    labels: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    fpc: str | None = None,
    replicates: Replicates | None = None,
    imputation: str | None = None,
) -> Shares:
    """Estimate the share of each answer, or one average of them, for items and groups.

    Estimates and errors are those of R's `svyby`. Non-answers such as "Don't know" are left out.

    Parameters
    ----------
    data
        The survey, or a list of its imputations.
    items
        A column of answers, several that share a scale, or a pattern such as `"Q3_*"`.
    by
        One or more grouping columns. A numeric one with many values is binned.
    at_least, at_most
        An answer: give just the share at or above it, or at or below it.
    scores
        Give just an average: "mean" (of the answers' numbers, or else of 1, 2, ...), "nps" (the
        Net Promoter Score, from -100 to 100), or a number for each answer.
    level
        The coverage of the intervals.
    small_sample
        Give intervals and tests that hold for tiny groups, rare answers and few clusters. False
        gives R's: logit intervals for shares, and t on the whole design's degrees of freedom.
    levels, missing, subset, labels, counts, weights, cluster, strata, fpc, replicates, imputation
        As in `Ordinal`.

    Returns
    -------
    Shares

    References
    ----------
    Korn and Graubard (1998). Confidence intervals for proportions with small expected number of
    positive counts estimated from survey data. Survey Methodology 24, 193-201.

    Rao and Scott (1984). On chi-squared tests for multiway contingency tables with cell
    proportions estimated from survey data. Annals of Statistics 12, 46-60.

    Examples
    --------
    >>> table = cp.shares(survey, "answer", by="sex", at_least=3).tidy()
    >>> table[["group", "answer", "n"]].to_numpy().tolist()
    [['female', 'at least 3', 300], ['male', 'at least 3', 300]]
    """
    check_level(level)
    coding = {"by": by, "levels": levels, "missing": missing, "labels": labels}
    design = {"counts": counts, "weights": weights, "cluster": cluster, "strata": strata}
    options: dict[str, Any] = coding | design | {"fpc": fpc, "replicates": replicates}
    read = partial(read_responses, items=items, **options)
    first, *others = each = read_each(read, data, imputation, subset)
    answers = pooled_table([one.table for one in each])
    rows, width = answers.totals.shape
    scored = answer_scores(list(answers.totals.columns), at_least, at_most, scores)
    shape, designed = (rows // len(first.answers), width), first.cases.units is not None
    if (designed or others) and rows * shape[0] * width**2 > _MOST_COVARIANCES:
        raise ModelError(
            f"With a survey design or imputations, {len(first.answers):,} items by {shape[0]:,} "
            "groups are too many at once. Take fewer items, or some groups at a time (subset=)."
        )
    samples = {
        item: pooled_shares(
            [estimate_shares(x.cases, x.groups, x.answers[item], shape) for x in each]
        )
        for item in first.answers
    }
    return Shares(answers, level, samples, scored, small_sample, designed, len(each))
