"""A questionnaire's figures. Groups are pooled before any is computed, so all may be shown."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.centre import find_centre
from cutpoints.analysis.describe.share_table import shares
from cutpoints.analysis.describe.shares import read_responses
from cutpoints.analysis.effects.multiplicity import adjusted
from cutpoints.analysis.findings import SIZE
from cutpoints.analysis.grouping import cross_tabulate
from cutpoints.analysis.items.reliability import alpha, pairwise_covariance
from cutpoints.data.cases import Sampling
from cutpoints.data.frames import column, question_text
from cutpoints.data.groups import cross_groups
from cutpoints.data.missing import blanked
from cutpoints.data.view.labelling import Labels, with_labels
from cutpoints.data.view.privacy import (
    MIN_GROUP,
    MOST_COMBINED,
    check_min_group,
    exposed,
    is_small,
    pool,
    pool_name,
)
from cutpoints.data.view.subset import subset_rows
from cutpoints.errors import CutpointsError, DataError, ModelError, listing
from cutpoints.likelihood.links import Array
from cutpoints.report.survey.questions import Battery, LeftOut, find_batteries, only

_MOST_GROUPS = 300
_PROMOTERS = ["0–6 (detractors)", "7–8 (passives)", "9–10 (promoters)"]
_LEAST_PERMUTED = 1e-4


class Row(NamedTuple):
    """How some people answered one question. `n` is never weighted."""

    group: str
    n: int
    shares: list[float]
    favourable: float


@dataclass
class Breakdown:
    """One question by one grouping, and the test that the groups' mean answers are equal."""

    rows: list[Row]
    p_value: float = np.nan
    p_adjusted: float = np.nan

    @property
    def is_clear(self) -> bool:
        """Whether the groups differ by more than chance, allowing for all the tests."""
        return self.p_adjusted < SIZE


@dataclass
class Item:
    """A question's figures. If it is `reversed`, its low answers are the favourable ones."""

    column: str
    text: str
    reversed: bool
    overall: Row
    by: dict[str, Breakdown] = field(default_factory=dict)


@dataclass
class Scale:
    """A battery's figures, with its most favourable item first."""

    stem: str
    levels: list[str]
    centre: float
    items: list[Item]
    alpha: float
    unanswered: dict[str, int]

    @property
    def net_promoter(self) -> dict[str, float]:
        """The Net Promoter Score of each item that has one."""
        items = self.items if self.levels == _PROMOTERS else []
        return {x.column: 100 * (x.overall.shares[2] - x.overall.shares[0]) for x in items}

    def favourable(self, reversed: bool) -> Array:
        """Say which answers are favourable."""
        side = np.arange(len(self.levels)) - self.centre
        return side < 0 if reversed else side > 0


@dataclass
class Questionnaire:
    """All that the page and its JSON say. `groupings` has the question behind each `by` column."""

    people: int
    min_group: int
    groupings: dict[str, str]
    scales: list[Scale]
    left_out: list[LeftOut]
    notes: list[str]
    cautions: list[str]

    def breakdowns(self) -> Iterator[tuple[Scale, Item, str, Breakdown]]:
        """Yield every question by every grouping."""
        for scale in self.scales:
            for item in scale.items:
                yield from ((scale, item, name, each) for name, each in item.by.items())


@dataclass(frozen=True)
class _Respondents:
    """Every row's design and groups, and the people that it stands for; none outside the subset."""

    design: dict[str, pd.Series]
    people: Array
    weights: Array
    groupings: dict[str, tuple[Array, list[str]]]
    min_group: int


def questionnaire(
    frame: pd.DataFrame,
    by: Sequence[str] = (),
    *,
    min_group: int = MIN_GROUP,
    include: Collection[str] = (),
    skip: Collection[str] = (),
    reverse: Collection[str] | None = None,
    levels: Any = None,
    missing: Any = None,
    subset: Any = None,
    labels: Any = None,
    **design: str,
) -> Questionnaire:
    """Find the rating questions, tabulate them by each grouping in turn, and test the groups."""
    check_min_group(min_group)
    frame = with_labels(frame, labels).reset_index(drop=True)
    by, include, skip = ([column(frame, x).name for x in names] for names in (by, include, skip))
    reverse = reverse and [column(frame, name).name for name in reverse]
    sampling = Sampling.read(frame, missing, **design)
    domain = subset_rows(frame, subset, missing, list(frame.columns.difference(by)))
    everyone = np.where(sampling.eligible, sampling.weights.people, 0)
    people = everyone * domain
    if people.sum() < min_group:
        raise DataError(
            f"Fewer than {min_group} people are left, too few to show without exposing them. "
            "Widen the subset (subset=), or lower the limit (min_group=)."
        )
    who = _Respondents(
        {role: blanked(frame, name, missing) for role, name in design.items()},
        people,
        np.where(people > 0, sampling.weights.each, 0),
        {name: _groups(frame, name, missing, people, len(by)) for name in by},
        min_group,
    )
    taken = {*by, *skip, *(series.name for series in who.design.values())}
    batteries, left_out = find_batteries(
        frame, [name for name in frame if name not in taken], levels, missing, include
    )
    scales = []
    for battery in batteries:
        try:
            scale = _scale(frame, battery, who, reverse)
            reason = f"Fewer than {min_group} people answered."
        except CutpointsError:
            scale, reason = None, "Its answers could not be put on one scale, or none is left."
        shown = [item.column for item in scale.items] if scale else []
        scales += [scale] if scale and shown else []
        lost = (name for name in battery.texts if name not in shown)
        left_out += [LeftOut(name, question_text(frame, name), reason) for name in lost]
    if not scales:
        ways = "; ".join([each.option for each in left_out if each.option][:3])
        raise DataError(
            f"There is no rating question with {min_group} or more answers. List a scale's answers "
            f"from lowest to highest (levels=){f', or try: {ways}' * bool(ways)}."
        )
    groupings = {name: question_text(frame, name) for name in by}
    found = Questionnaire(int(people.sum()), min_group, groupings, scales, left_out, [], [])
    tests = [each for *_, each in found.breakdowns() if len(each.rows) > 1]
    for each, p in zip(tests, adjusted([each.p_value for each in tests], "holm"), strict=True):
        each.p_adjusted = float(p)
    found.notes += [f"Only those for whom {subset}."] * isinstance(subset, str)
    if "weights" in design:
        found.notes.append(f"Shares are weighted by {design['weights']}; n counts people.")
    found.cautions += _cautions(found, is_small(everyone.sum() - people.sum(), min_group))
    return found


def _cautions(found: Questionnaire, few_outside: Any) -> Iterator[str]:
    if few_outside:
        yield (
            f"The subset leaves out fewer than {found.min_group} people. Do not share this page "
            "with anyone who has one of everybody: the difference would show their answers."
        )
    for name, question in found.groupings.items():
        if count := sum(name not in item.by for scale in found.scales for item in scale.items):
            yield (
                f"For {count:,} of the questions there are no figures by “{question}”: with those "
                f"of another grouping, they could single out fewer than {found.min_group} people."
            )


def _groups(
    frame: pd.DataFrame, name: str, missing: Any, people: Array, among: int
) -> tuple[Array, list[str]]:
    """Those who gave no group are one too, since the total less the others would show them."""
    codes, groups = cross_groups(frame, name, missing=missing, people=people)
    if len(groups) >= (most := MOST_COMBINED if among > 1 else _MOST_GROUPS):
        raise ModelError(
            f"Column {listing([name])} has {len(groups):,} groups, and the page takes fewer than "
            f"{most}{' with several groupings' * (among > 1)}. Group by something coarser (by=)."
        )
    labels = Labels.of(frame, [name])
    names = [str(labels.level(name, group)) for (group,) in groups]
    return np.where(codes < 0, len(names), codes), [*names, "(not given)"]


def _scale(
    frame: pd.DataFrame, battery: Battery, who: _Respondents, reverse: Collection[str] | None
) -> Scale:
    names, levels = list(battery.texts), battery.levels
    own, counted = only(frame, names), who.people > 0
    read = read_responses(own, names, levels=levels, missing=battery.missing, subset=counted)
    answers = np.full((len(names), len(frame)), -1, np.int16)
    answers[:, read.cases.rows] = list(read.answers.values())
    enough = (answers >= 0) @ who.people >= who.min_group
    names, answers = (
        [name for name, kept in zip(names, enough, strict=True) if kept],
        answers[enough],
    )
    against, reliability = _consistency(names, answers, len(levels), who, reverse)
    shown, centre = list(map(str, read.table.labelled().totals)), find_centre(levels)
    asked = (question_text(frame, name) for name in names)
    if (
        levels[-1] == 10
        and levels[0] in (0, 1)
        and all(re.search("(?i)recommend|nps", x) for x in asked)
    ):
        answers = np.append(np.digitize(levels, [7, 9]), -1)[answers]
        shown, centre = _PROMOTERS, 1
    # Counts of rows are not counts of people, and those of a hidden item are its own to keep.
    is_plain = enough.all() and "counts" not in who.design
    scale = Scale(
        battery.stem, shown, centre, [], reliability, read.table.left_out if is_plain else {}
    )
    alike = defaultdict(list)
    for name, codes, is_reversed in zip(names, answers, against, strict=True):
        favourable = scale.favourable(is_reversed)
        (overall,) = _rows(np.zeros(len(frame), np.intp), ["All"], codes, favourable, who)
        scale.items.append(item := Item(name, battery.texts[name], is_reversed, overall))
        for by, pooled, groups, labels in _private_groups(who.people * (codes >= 0), who):
            item.by[by] = Breakdown(_rows(groups, labels, codes, favourable, who))
            alike[by, pooled.tobytes()].append((item.by[by], groups, codes))
    for together in alike.values():
        _test(together, len(shown), who)
    scale.items.sort(key=lambda item: (item.reversed, -item.overall.favourable))
    return scale


def _consistency(
    names: list[str], answers: Array, count: int, who: _Respondents, reverse: Collection[str] | None
) -> tuple[list[bool], float]:
    """Return which items run against the rest, and Cronbach's alpha with those reversed."""
    against = np.isin(names, list(reverse or ()))
    if len(names) < 3:
        return against.tolist(), np.nan
    weights = who.weights * who.people.sum() / who.weights.sum()
    covariance = pairwise_covariance(
        np.append(np.arange(count), 0), answers.T % (count + 1), weights
    )
    if not (np.isfinite(covariance).all() and covariance.diagonal().all()):
        return against.tolist(), np.nan
    if reverse is None:
        # The first component points the way that most items do, or else the first of them.
        spread = np.sqrt(covariance.diagonal())
        signs = np.sign(np.linalg.eigh(covariance / np.outer(spread, spread))[1][:, -1])
        signs *= np.sign(signs.sum()) or signs[0]
        rest = (signs * (1 - np.eye(len(names)))) @ covariance
        with_rest = rest.diagonal() / spread / np.sqrt(rest @ signs - rest.diagonal() * signs)
        answered = (answers >= 0) @ who.people
        against = (signs < 0) & (with_rest < -np.maximum(0.2, 3.5 / np.sqrt(answered)))
    keys = np.where(against, -1, 1)
    return against.tolist(), alpha(covariance * np.outer(keys, keys))


def _private_groups(
    people: Array, who: _Respondents
) -> Iterator[tuple[str, Array, Array, list[str]]]:
    """Yield each grouping of those who answered, if it can stand beside the ones before it."""
    published: list[Array] = []
    for name, (codes, labels) in who.groupings.items():
        sizes = np.bincount(codes, people, len(labels))
        pooled = pool(sizes, who.min_group)
        groups = np.where(pooled[codes], len(labels), codes)
        if not exposed([*published, groups], people, who.min_group).any():
            published.append(groups)
            yield name, pooled, groups, [*labels, pool_name(labels, sizes, pooled, who.min_group)]


def _rows(
    groups: Array, labels: list[str], codes: Array, favourable: Array, who: _Respondents
) -> list[Row]:
    shape = len(labels), len(favourable)
    people = cross_tabulate(groups, codes, who.people, shape).sum(axis=1)
    totals = cross_tabulate(groups, codes, who.weights, shape)
    return [
        Row(label, int(n), list(own / own.sum()), own[favourable].sum() / own.sum())
        for label, n, own in zip(labels, people, totals, strict=True)
        if n
    ]


def _test(together: list[tuple[Breakdown, Array, Array]], count: int, who: _Respondents) -> None:
    """Test the items that have the same groups, under the survey's design."""
    items = {
        f"item {place}": pd.Categorical.from_codes(codes, range(count), ordered=True)
        for place, (_, _, codes) in enumerate(together)
    }
    frame = pd.DataFrame(items | who.design | {"group": pd.Categorical(together[0][1])})
    options: Mapping[str, Any] = {role: role for role in who.design} | {
        "scores": "mean",
        "levels": list(range(count)),
        "subset": who.people > 0,
    }
    # The correction for thin tables permutes, which is slow, so only promising tests get it.
    p = shares(frame, list(items), "group", small_sample=False, **options).test().table["p_value"]
    if len(near := p.index[p < 2 * SIZE]):
        exact = shares(frame, list(near), "group", **options).test().table["p_value"]
        # Where no permutation came close, its least p-value could not survive hundreds of tests.
        p[near] = exact.where(exact != _LEAST_PERMUTED, np.fmin(p[near], exact))
    for (breakdown, _, _), value in zip(together, p, strict=True):
        breakdown.p_value = float(value)
