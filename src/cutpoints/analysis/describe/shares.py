"""The share of each answer, for each item and group."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.centre import find_centre, whole_scale
from cutpoints.analysis.grouping import check_same_groups, tabulate_items
from cutpoints.data.answers import code_answers, is_non_answer
from cutpoints.data.cases import Cases, Sampling
from cutpoints.data.frames import as_frame, column, is_ordered, question_text, tally
from cutpoints.data.groups import By, cross_groups
from cutpoints.data.missing import missing_for
from cutpoints.data.view.labelling import Labels, with_labels
from cutpoints.data.view.selecting import select_columns
from cutpoints.data.view.subset import subset_name, subset_rows
from cutpoints.display import Block, Heading, Printable, percent
from cutpoints.errors import DataError, ModelError, listing
from cutpoints.values.labels import Key, key, keys, plain

_MOST_LEVELS = 101


@dataclass(frozen=True, repr=False, eq=False)
class AnswerShares(Printable):
    """How people answered one or more items that share a scale.

    Attributes
    ----------
    totals
        People, or the sum of their weights, with a column for each level. The index has the item
        and then each grouping column.
    respondents
        The number of people who answered in each row, never weighted.
    centre
        The place of the neutral level, from 0; a half means that there is none.
    questions
        Each item's question text.
    left_out
        How many answers are not in the table, by cause.
    """

    totals: pd.DataFrame
    respondents: pd.Series
    centre: float
    questions: dict[str, str]
    left_out: dict[str, int]
    weights: str | None
    scale_is_assumed: bool
    subset: str | None = field(default=None, kw_only=True)
    labels: Labels = field(default=Labels(), kw_only=True)

    @property
    def shares(self) -> pd.DataFrame:
        """Each level's share of its row; NaN where nobody answered."""
        return self.totals.div(self.totals.sum(axis=1), axis=0)

    @property
    def notes(self) -> str:
        """What a reader needs to know about weighting, and about who is not counted."""
        sentences, levels = [], self.totals.columns
        if self.subset is not None:
            sentences.append(f"Only the {self.subset}.")
        if self.weights is not None:
            sentences.append(f"Weighted by {self.weights}; n is unweighted.")
        if self.left_out:
            causes = "; ".join(f"{cause} ({count:,})" for cause, count in self.left_out.items())
            over = ", over all items" * (len(self.questions) > 1)
            sentences.append(f"Left out{over}: {causes}.")
        if self.scale_is_assumed:
            sentences.append(f"The scale is taken to run from {levels[0]} to {levels[-1]}.")
        return " ".join(sentences)

    def labelled(self) -> Self:
        """Return the table as it is shown, with labels for its groups and answers."""
        index, levels = self.totals.index, list(self.totals.columns)
        if index.nlevels > 1:
            first, *by = index.names
            rows = [(item, *map(self.labels.level, by, group)) for item, *group in index]
            index = pd.MultiIndex.from_tuples(rows, names=[first, *map(self.labels.column, by)])
        if coded := [item for item in self.questions if item in self.labels.codes]:
            levels = [self.labels.level(coded[0], level) for level in levels]
        totals = pd.DataFrame(self.totals.to_numpy(), index, levels)
        return replace(self, totals=totals, respondents=self.respondents.set_axis(index))

    def blocks(self) -> list[Block]:
        table = self.shares.map(percent, na_action="ignore")
        table.insert(table.shape[1], "n", self.respondents, allow_duplicates=True)
        return [Heading("Answers"), table, *filter(None, [self.notes])]


@dataclass(frozen=True, eq=False)
class Responses:
    """The answers of the people who count, and their table.

    `groups` and each item's `answers` have a code for each case, with -1 for no answer.
    """

    cases: Cases
    groups: np.ndarray
    answers: dict[str, np.ndarray]
    table: AnswerShares


def read_responses(
    data: Any,
    items: str | Sequence[str],
    *,
    by: By | None = None,
    levels: Sequence | None = None,
    missing: Any = None,
    subset: Any = None,
    labels: Any = None,
    neutral: Any = None,
    **design: Any,
) -> Responses:
    """Tabulate the answers to items by group. The arguments are those of `cp.shares`."""
    frame = with_labels(as_frame(data), labels)
    if not (names := select_columns(frame, items)):
        raise ModelError("Name at least one column of answers.")
    scale, codes, assumed = _coded(frame, names, levels, missing)
    sampling = Sampling.read(frame, missing, **design)
    domain = subset_rows(frame, subset, missing, names)
    weighting, present = sampling.weights, sampling.eligible & domain
    group, groups, grouping = np.zeros(len(frame), dtype=np.intp), [()], []
    if by is not None:
        grouping, people = select_columns(frame, by), weighting.people * domain
        group, groups = cross_groups(frame, grouping, missing=missing, people=people)
    used = present & (group >= 0)
    cases = Cases(frame, np.flatnonzero(used), sampling, (*names, *grouping))
    keep = slice(None) if used.all() else cases.rows
    answers, shape = {name: codes[name][keep] for name in names}, (len(groups), len(scale))
    totals, people = tabulate_items(group[keep], answers.values(), cases.weighting, shape)
    if not np.any(totals):
        raise DataError(
            f"There are no answers to show for {listing(names)}: every row lacks an answer, "
            "a group or a weight above zero."
        )

    left_out: Counter[str] = Counter()
    for name in names:
        silent = used & (codes[name] < 0)
        left_out += _by_label(column(frame, name)[silent], weighting[silent].counts)
    left_out = Counter(dict(left_out.most_common()))
    lost = weighting[present & ~used].nobs
    left_out[f"no {' or '.join(map(str, grouping))}"] += lost * len(names)
    weights = sampling.names.get("weights")
    unplaced = domain & ~present & (weighting.people > 0)
    lacking = ["weight"] * bool(weights) + [x.name for x in sampling.design.values() if x.hasnans]
    left_out[f"no {' or '.join(map(str, lacking))}"] += weighting[unplaced].nobs * len(names)

    rows = [(name, *each) for name in names for each in groups]
    index = pd.MultiIndex.from_tuples(rows, names=["item", *grouping])
    index = index if grouping else index.get_level_values(0)
    shown = Labels.of(frame, cases.columns)
    worded = [shown.level(names[0], level) for level in scale]
    table = AnswerShares(
        totals=pd.DataFrame(totals, index, list(scale)),
        respondents=pd.Series(people, index, name="n"),
        centre=find_centre(worded) if neutral is None else find_centre(scale, neutral),
        questions={name: question_text(frame, name) for name in names},
        left_out=dict(+left_out),
        weights=weights,
        scale_is_assumed=assumed,
        subset=None if subset is None else subset_name(subset),
        labels=shown,
    )
    return Responses(cases, group[keep], answers, table)


def pooled_table(tables: list[AnswerShares]) -> AnswerShares:
    """Average the shares of several imputations, which must have the same groups and scale."""
    first, *others = tables
    if not others:
        return first
    check_same_groups(
        [[x[1:] for x in t.totals.index[t.respondents > 0]] for t in tables]
        if first.totals.index.nlevels > 1
        else []
    )
    for other in (t.totals for t in others if not t.totals.columns.equals(first.totals.columns)):
        raise DataError(
            f"The answers differ between imputations ({listing(first.totals.columns, 12)} against "
            f"{listing(other.columns, 12)}). Code every table alike, or list them all (levels=)."
        )
    whole, people = np.mean([(t.totals.sum(axis=1), t.respondents) for t in tables], axis=0)
    totals = whole[:, None] * np.mean([t.shares.fillna(0) for t in tables], axis=0)
    return replace(
        first,
        totals=pd.DataFrame(totals, *first.totals.axes),
        respondents=pd.Series(people.round().astype(int), first.totals.index, name="n"),
    )


def answer_shares(data: Any, items: str | Sequence[str], **options: Any) -> AnswerShares:
    """Return just the table of `read_responses`."""
    return read_responses(data, items, **options).table


def _coded(
    frame: pd.DataFrame, names: list[str], levels: Any, missing: Any
) -> tuple[tuple, dict[str, np.ndarray], bool]:
    """Return the scale without its non-answers, the codes, and whether its ends are a guess."""
    placed: set[Key] = set()
    if pd.api.types.is_list_like(levels, allow_sets=False):
        levels = list(levels)
        # "Not sure" listed between two answers is on the scale; at either end it is not.
        real = [place for place, level in enumerate(levels) if not is_non_answer(level)]
        levels = levels[real[0] : real[-1] + 1] if real else levels
        placed = keys(levels)
    series = [column(frame, name) for name in names]
    found = {value for each in series for value in tally(each)[1][: 2 * _MOST_LEVELS]}
    silent = keys(filter(is_non_answer, found)) - placed
    if isinstance(missing, Mapping):
        declared = missing_for(frame, names, missing)
        missing = {name: keys(codes) | silent for name, codes in declared.items()}
    else:
        missing = keys(missing) | silent
    answers = code_answers(frame, names, levels=levels, missing=missing)
    scale = answers.levels
    if len(scale) > _MOST_LEVELS:
        raise DataError(
            f"There are {len(scale):,} different answers in {listing(names)}, and a rating scale "
            f"can have at most {_MOST_LEVELS}. Check the columns, or group their values first."
        )
    if levels is not None or not scale or any(map(is_ordered, series)):
        return scale, answers.codes, False
    whole = whole_scale(scale, question_text(frame, names[0]))
    if whole == scale:
        # Four points may be five with the top one unused.
        return scale, answers.codes, type(scale[0]) is int and len(scale) in (4, 6, 8, 10)
    recode = np.array([*map(whole.index, scale), -1])
    return whole, {name: recode[codes] for name, codes in answers.codes.items()}, True


def _by_label(series: pd.Series, people: np.ndarray | None) -> Counter[str]:
    """Count non-answers under their own labels, whatever the letter case."""
    places, values, _ = tally(series)
    counted = np.bincount(np.add(places, 1, dtype=np.intp), people, len(values) + 1)
    names: dict[Key, str] = {"": "no answer"}
    causes: Counter[str] = Counter()
    for value, count in zip(["", *values], counted, strict=True):
        shown = plain(value)
        name = f"“{shown}”" if isinstance(shown, str) else f"code {shown}"
        causes[names.setdefault(key(value), name)] += int(count)
    return causes
