"""The share of each answer, for each item and group."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.centre import find_centre, whole_scale
from cutpoints.analysis.grouping import tabulate_items
from cutpoints.data.answers import code_answers, is_non_answer
from cutpoints.data.cases import Sampling
from cutpoints.data.frames import as_frame, column, is_ordered, question_text, tally
from cutpoints.data.groups import By, column_names, cross_groups
from cutpoints.data.missing import missing_for
from cutpoints.display import Block, Heading, Printable, percent
from cutpoints.errors import DataError, ModelError, listing
from cutpoints.values import labels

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

    @property
    def shares(self) -> pd.DataFrame:
        """Each level's share of its row; NaN where nobody answered."""
        return self.totals.div(self.totals.sum(axis=1), axis=0)

    @property
    def notes(self) -> str:
        """What a reader needs to know about weighting, and about who is not counted."""
        sentences, levels = [], self.totals.columns
        if self.weights is not None:
            sentences.append(f"Weighted by {self.weights}; n is unweighted.")
        if self.left_out:
            causes = "; ".join(f"{cause} ({count:,})" for cause, count in self.left_out.items())
            over = ", over all items" * (len(self.questions) > 1)
            sentences.append(f"Left out{over}: {causes}.")
        if self.scale_is_assumed:
            sentences.append(f"The scale is taken to run from {levels[0]} to {levels[-1]}.")
        return " ".join(sentences)

    def blocks(self) -> list[Block]:
        table = self.shares.map(percent, na_action="ignore")
        table.insert(table.shape[1], "n", self.respondents, allow_duplicates=True)
        return [Heading("Answers"), table, *filter(None, [self.notes])]


def answer_shares(
    data: Any,
    items: str | Sequence[str],
    *,
    by: By | None = None,
    levels: Sequence | None = None,
    missing: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    neutral: Any = None,
) -> AnswerShares:
    """Tabulate the answers to items by group. The arguments are those of `plot.likert`."""
    frame, names = as_frame(data), column_names(items)
    if not names:
        raise ModelError("Name at least one column of answers.")
    scale, codes, assumed = _coded(frame, names, levels, missing)
    sampling = Sampling.read(frame, missing, counts=counts, weights=weights)
    weighting, present = sampling.weights, sampling.eligible
    group, groups = np.zeros(len(frame), dtype=np.intp), [()]
    if by is not None:
        group, groups = cross_groups(frame, by, missing=missing, people=weighting.counts)
    used = present & (group >= 0)
    grouping = [] if by is None else column_names(by)

    answers, shape = (codes[name] for name in names), (len(groups), len(scale))
    totals, people = tabulate_items(np.where(used, group, -1), answers, weighting, shape)
    left_out: Counter[str] = Counter()
    for name in names:
        silent = used & (codes[name] < 0)
        left_out += _by_label(column(frame, name)[silent], weighting[silent].counts)
    if not np.any(totals):
        raise DataError(
            f"There are no answers to show for {listing(names)}: every row lacks an answer, "
            "a group or a weight above zero."
        )
    left_out = Counter(dict(left_out.most_common()))
    lost = weighting[present & ~used].nobs
    left_out[f"no {' or '.join(map(str, grouping))}"] += lost * len(names)
    if weights is not None:
        left_out["no weight"] += int((~present).sum()) * len(names)

    rows = [(name, *each) for name in names for each in groups]
    index = pd.MultiIndex.from_tuples(rows, names=["item", *grouping])
    index = index if grouping else index.get_level_values(0)
    return AnswerShares(
        totals=pd.DataFrame(totals, index, list(scale)),
        respondents=pd.Series(people, index, name="n"),
        centre=find_centre(scale, neutral),
        questions={name: question_text(frame, name) for name in names},
        left_out=dict(+left_out),
        weights=weights,
        scale_is_assumed=assumed,
    )


def _coded(
    frame: pd.DataFrame, names: list[str], levels: Any, missing: Any
) -> tuple[tuple, dict[str, np.ndarray], bool]:
    """Return the scale without its non-answers, the codes, and whether its ends are a guess."""
    placed: set[labels.Key] = set()
    if pd.api.types.is_list_like(levels, allow_sets=False):
        levels = list(levels)
        # "Not sure" listed between two answers is on the scale; at either end it is not.
        real = [place for place, level in enumerate(levels) if not is_non_answer(level)]
        levels = levels[real[0] : real[-1] + 1] if real else levels
        placed = labels.keys(levels)
    series = [column(frame, name) for name in names]
    found = {value for each in series for value in tally(each)[1][: 2 * _MOST_LEVELS]}
    silent = labels.keys(filter(is_non_answer, found)) - placed
    if isinstance(missing, Mapping):
        declared = missing_for(frame, names, missing)
        missing = {name: labels.keys(codes) | silent for name, codes in declared.items()}
    else:
        missing = labels.keys(missing) | silent
    answers = code_answers(frame, names, levels=levels, missing=missing)
    scale = answers.levels
    if len(scale) > _MOST_LEVELS:
        raise DataError(
            f"There are {len(scale):,} different answers in {listing(names)}, and a rating scale "
            f"can have at most {_MOST_LEVELS}. Check the columns, or group their values first."
        )
    if levels is not None or not scale or any(map(is_ordered, series)):
        return scale, answers.codes, False
    whole = whole_scale(scale)
    if whole == scale:
        # Four points may be five with the top one unused.
        return scale, answers.codes, type(scale[0]) is int and len(scale) in (4, 6, 8, 10)
    recode = np.array([*map(whole.index, scale), -1])
    return whole, {name: recode[codes] for name, codes in answers.codes.items()}, True


def _by_label(series: pd.Series, people: np.ndarray | None) -> Counter[str]:
    """Count non-answers under their own labels, whatever the letter case."""
    places, values, _ = tally(series)
    counted = np.bincount(np.add(places, 1, dtype=np.intp), people, len(values) + 1)
    names: dict[labels.Key, str] = {"": "no answer"}
    causes: Counter[str] = Counter()
    for value, count in zip(["", *values], counted, strict=True):
        plain = labels.plain(value)
        name = f"“{plain}”" if isinstance(plain, str) else f"code {plain}"
        causes[names.setdefault(labels.key(value), name)] += int(count)
    return causes
