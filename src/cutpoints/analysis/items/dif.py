"""Differential item functioning: do groups answer an item differently at the same trait?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.findings import NO_VERDICT, SIZE, Findings, Row, holm, table_of, untested
from cutpoints.analysis.grouping import ByGroups, cross_tabulate
from cutpoints.analysis.hypotheses.wald import ChiSquare, quadratic_test
from cutpoints.analysis.items.multigroup import GroupFit, MultiGroup
from cutpoints.data.groups import By
from cutpoints.display import Block, Heading
from cutpoints.errors import ConvergenceError, DataError, ModelError, listing
from cutpoints.estimates.estimate import check_level
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.variances import units_of
from cutpoints.inference.variances.variance import Reference, t_quantile
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.trait import Items, TraitLikelihood
from cutpoints.model.graded import first_guess, graded, upright
from cutpoints.parallel import one_blas_thread

MOST_GROUPS = 12
_FEWEST = 5  # in any group at any answer, for a chi-square to hold
_SUSPECT = 0.01  # A p-value below this takes an item out of the anchors,
_NEARLY_WORST = 0.7  # but only the worst go at once, since they make clean items look bad too.
_TRAIT = np.linspace(-3, 3, 61)
_STANDARD = np.linspace(-5, 5, 81)


@dataclass(frozen=True, repr=False, eq=False)
class DifTests(Findings):
    """A test of each item, and what the items that fail do to the gap between the groups.

    Attributes
    ----------
    flagged
        The items whose adjusted p-value is below 0.05.
    anchors
        The items that were held alike in all groups, but for the one being tested.
    reference
        The group that the others are compared with. Its trait has mean 0 and sd 1.
    gap
        Each other group's mean trait, `before` and `after` the flagged items are freed.
    curves
        The expected answer to each tested item in each group, along the trait.
    """

    flagged: list[str]
    anchors: list[str]
    reference: str
    gap: pd.DataFrame
    curves: pd.DataFrame
    level: float

    def blocks(self) -> Sequence[Block]:
        *blocks, verdict = super().blocks()
        heading = Heading(f"Gap in the trait from {self.reference}, in that group's sds")
        about = "Before holds every item alike in all groups, and after frees the flagged ones."
        return [*blocks, verdict, heading, self.gap, about]


@dataclass(frozen=True)
class _Study:
    """The groups' model, with what each of its answers is worth and how its tests are made."""

    model: MultiGroup
    points: Array
    df: float

    def test(self, fit: GroupFit, item: int, meat: Array) -> ChiSquare:
        """Test an item without fitting again: by its score if it is tied, or else by Wald."""
        weights = self.model.differences(self.model.own(item))
        values, covariance = self.model.contrast(fit, fit.free | {item}, weights, meat)
        return quadratic_test(values, covariance, Reference.hotelling(len(values), self.df))

    def purified(self, fit: GroupFit, testable: list[int]) -> GroupFit:
        """Free the worst items by turns, until the rest look clean or only half are left."""
        most = (len(self.model.items.cuts) - 1) // 2
        while room := most - len(fit.free):
            meat = self.model.meat(fit)
            tests = {k: self.test(fit, k, meat) for k in testable if k not in fit.free}
            excess = {
                k: (each.statistic - each.df) / np.sqrt(each.df)
                for k, each in tests.items()
                if each.p_value < _SUSPECT
            }
            if not excess:
                break
            worst = sorted(excess, key=lambda k: -excess[k])[:room]
            worst = [k for k in worst if excess[k] >= _NEARLY_WORST * excess[worst[0]]]
            fit = self.model.fit(fit.free.union(worst), fit.theta, fit.at)
        return fit

    def row(self, fit: GroupFit, item: int, meat: Array) -> tuple[Row, Array]:
        """Return an item's test, and the parameters of the model in which it is free."""
        model, theta, value = self.model, fit.theta, fit.at.value
        if item not in fit.free:
            theta, value = model.climb(fit.free | {item}, theta, fit.at)
        if model.units is not None:
            test = self.test(fit, item, meat)
            return Row(*test, note="Too few sampling units." * bool(np.isnan(test.p_value))), theta
        tied = fit.at.value
        if item in fit.free:
            tied = model.climb(fit.free - {item}, model.tied(theta, item))[1]
        statistic, df = max(2 * (value - tied), 0), model.own(item)[1:].size
        return Row(statistic, df, Reference().p_value(statistic, df)), theta

    def expected(self, theta: Array, item: int, trait: Array) -> Array:
        """Return an item's expected answer as (group, trait value)."""
        items, own = self.model.items, self.model.own(item)
        alone = Items(items.link, items.cuts[[item]])
        return self.points[items.item == item] @ alone.probabilities(theta[own], trait)

    def effect(self, theta: Array, item: int) -> tuple[float, float, int]:
        """Return the mean gap in the expected answer and its mean size, for the worst group.

        The means are over that group's own trait: Meade's (2010) SIDS and UIDS.
        """
        found, density = [], np.exp(-(_STANDARD**2) / 2)
        for group, own in enumerate(theta[self.model.table[1:]], 1):
            trait = own[self.model.items.coef] + np.exp(own[-1]) * _STANDARD
            answers = self.expected(theta, item, trait)
            gaps = (answers[group] - answers[0]) * density / density.sum()
            found.append((gaps.sum(), np.abs(gaps).sum(), group))
        return max(found, key=lambda each: each[1])

    def gap(self, fit: GroupFit | None, level: float) -> Array:
        """Return each later group's mean trait with its error and interval."""
        weights = self.model.differences(self.model.table[:, [self.model.items.coef.start]])
        if fit is None:
            return np.full((len(weights), 4), np.nan)
        value, covariance = self.model.contrast(fit, fit.free, weights, self.model.meat(fit))
        se = np.sqrt(covariance.diagonal())
        reach = se * t_quantile(self.df, level)
        return np.column_stack([value, se, value - reach, value + reach])


@one_blas_thread()
def dif_tests(maximum: MLEstimate, by: By, anchors: Any, reference: Any, level: float) -> DifTests:
    """Test each item's loading and cut points for a difference between groups."""
    check_level(level)
    names = list(maximum.problem.spec.items)
    named = _named_anchors(anchors, names)
    groups = ByGroups.of(maximum.problem, by, most=MOST_GROUPS)
    if len(groups.groups) < 2 or set(groups.columns) & set(names):
        raise DataError(
            f"{listing(groups.columns)} must sort the respondents into two or more groups, and "
            "not be an item. Name another column."
        )
    first = groups.first() if reference is None else groups.place(reference)
    order = [first, *(k for k in range(len(groups.groups)) if k != first)]
    labels = [groups.names[k] for k in order]
    study, start, notes = _study(maximum, groups, order)
    testable = [k for k, note in enumerate(notes) if note != _TOO_FEW and k not in named]

    model = study.model
    before = fit = model.fit((), start)
    if named:
        fit = model.fit(testable, before.theta, before.at)
    elif anchors == "purified":
        fit = study.purified(before, testable)
    rows = {
        name: Row(note="An anchor." if k in named else notes[k]) for k, name in enumerate(names)
    }
    effects, curves, meat = {}, {}, model.meat(fit)
    for k in testable:
        try:
            row, theta = study.row(fit, k, meat)
        except ConvergenceError as error:
            rows[names[k]] = Row(note=str(error))
            continue
        rows[names[k]] = row._replace(note=row.note or notes[k])
        signed, unsigned, group = study.effect(theta, k)
        effects[names[k]] = signed, unsigned, labels[group]
        for label, curve in zip(labels, study.expected(theta, k, _TRAIT), strict=True):
            curves[names[k], label] = curve
    table = table_of(rows, "item").drop(columns="method")
    table.insert(3, "p_adjusted", holm(table["p_value"]))
    for place, name in enumerate(["effect", "unsigned", "group"][: 2 + (len(order) > 2)]):
        table.insert(4 + place, name, pd.Series({k: each[place] for k, each in effects.items()}))

    flagged = table.index[table["p_adjusted"] < SIZE].tolist()
    free = frozenset(map(names.index, flagged))
    after = next((each for each in (before, fit) if each.free == free), None)
    if after is None and len(free) < len(names):
        after = model.fit(free, before.theta, before.at)
    gap = pd.DataFrame(
        np.stack([study.gap(before, level), study.gap(after, level)], axis=1).reshape(-1, 4),
        pd.MultiIndex.from_product([labels[1:], ["before", "after"]], names=["group", "freeing"]),
        ["estimate", "se", "low", "high"],
    )
    held = [name for k, name in enumerate(names) if k not in fit.free]
    return DifTests(
        f"Differential item functioning by {', '.join(groups.columns)}",
        _about(maximum, held, bool(fit.free), labels[0]),
        table,
        _verdict(table, flagged),
        flagged,
        held,
        labels[0],
        gap,
        pd.DataFrame(curves, pd.Index(_TRAIT, name="trait")),
        level,
    )


_TOO_FEW = f"A group does not have {_FEWEST} people on each side of any cut point."
_MERGED = f"Answers that fewer than {_FEWEST} of a group gave were merged with a neighbour."


def _named_anchors(anchors: Any, items: list[str]) -> set[int]:
    if isinstance(anchors, str) and anchors in ("purified", "others"):
        return set()
    names = list(anchors) if pd.api.types.is_list_like(anchors) else [anchors]
    if not (names and set(names) < set(items)):
        raise ModelError(
            f"anchors={anchors!r} must be 'purified', 'others', or some but not all of the items "
            f"({listing(items)})."
        )
    return set(map(items.index, names))


def _study(maximum: MLEstimate, groups: ByGroups, order: list[int]) -> tuple[_Study, Array, list]:
    """Return the groups' model with rare answers merged, its start, and a note for each item."""
    problem = graded(maximum.problem)
    trait, items = problem.trait, problem.layout.items
    codes, points, notes = [], [], []
    for item, answers in enumerate(trait.answers.T):
        own = np.where(answers == items.first[-1], -1, answers - items.first[item])
        shape = len(order), items.cuts[item] + 1
        counts = cross_tabulate(groups.codes, own, problem.data.weighting.counts, shape)
        bands = _bands(counts)
        notes.append(_TOO_FEW if not bands[-1] else _MERGED * bool(bands[-1] < items.cuts[item]))
        totals = counts.sum(axis=0)
        if not bands[-1]:  # It is still an anchor.
            bands = np.maximum(np.cumsum(totals > 0) - 1, 0)
        if not bands[-1]:
            raise DataError(
                f"'{problem.spec.items[item]}' has fewer than two different answers among those "
                f"with a value for {listing(groups.columns)}. Leave that item out."
            )
        worth = problem.points[items.item == item]
        points.append(np.bincount(bands, totals * worth) / np.bincount(bands, totals))
        codes.append(np.append(bands, -1).astype(np.int16)[own])
    rows = [np.flatnonzero(groups.codes == k) for k in order]
    if notes.count(_TOO_FEW) == len(notes):
        sizes = [problem.data.weighting[each].nobs for each in rows]
        raise DataError(
            f"No item can be tested. {_TOO_FEW} The smallest, "
            f"'{groups.names[order[int(np.argmin(sizes))]]}', has {min(sizes):,} in all. Merge it "
            "with another, or leave it out with subset=."
        )
    merged = Items(items.link, np.array([len(each) - 1 for each in points]), 1)
    ones = np.ones((len(trait.weights), 1))
    everyone = TraitLikelihood.of_codes(merged, codes, ones, trait.weights, free_sd=True)
    start = first_guess(everyone.take(np.concatenate(rows)))
    start *= upright(merged, start, maximum.theta[items.loadings])
    units = None if maximum.variance.from_model else units_of(problem)
    model = MultiGroup(list(map(everyone.take, rows)), rows, len(ones), units)
    df = np.inf if units is None else maximum.variance.df
    return _Study(model, np.concatenate(points), df), np.tile(start, len(rows)), notes


def _bands(counts: Array) -> Array:
    """Number the answers, merging the rarest with a neighbour until every group has enough."""
    starts = list(range(counts.shape[1]))
    while len(starts) > 1:
        least = np.add.reduceat(counts, starts, axis=1).min(axis=0)
        if least[rarest := int(least.argmin())] >= _FEWEST:
            break
        below, above = np.pad(least, 1, constant_values=least.max() + 1)[[rarest, rarest + 2]]
        del starts[rarest + (above < below)]
    return np.cumsum(np.isin(np.arange(counts.shape[1]), starts)) - 1


def _about(maximum: MLEstimate, anchors: list[str], some_free: bool, reference: str) -> str:
    variance = maximum.variance
    kind = "Likelihood-ratio" if variance.from_model else variance.name.capitalize()
    held = f"the anchors ({listing(anchors, most=12)})" if some_free else "the other items"
    return (
        f"{kind} tests that an item has the same loading and cut points in every group, given that "
        f"{held} do. The effect is how much higher a group answers than {reference} at the same "
        "level of the trait, in the item's points; unsigned does not let gaps in opposite "
        "directions cancel. P-values are adjusted by Holm's method."
        + " The formula's predictors are left out."
        * bool(maximum.layout.designs.mean.width)
    )


def _verdict(table: pd.DataFrame, flagged: list[str]) -> str:
    if table["p_value"].isna().all():
        return NO_VERDICT
    verdict = "No item shows clear evidence of working differently in these groups."
    if flagged:
        verdict = f"These groups use {listing(flagged, most=20)} differently."
    if 2 * len(flagged) >= len(table):
        verdict += " With so many flagged, the data cannot show which items are the fair ones."
    return verdict + untested(table[table["note"] != "An anchor."])
