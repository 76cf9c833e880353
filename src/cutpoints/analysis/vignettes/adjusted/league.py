"""A league table of groups, before and after adjusting for reporting style."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.scores import answer_scores
from cutpoints.analysis.effects.averages import Combination
from cutpoints.analysis.effects.evidence import evidence
from cutpoints.analysis.findings import holm
from cutpoints.analysis.vignettes.adjusted.scenarios import Scenarios
from cutpoints.analysis.vignettes.adjusted.shares import MEAN, answer_values, combined
from cutpoints.display import Block, Heading, Printable, with_interval
from cutpoints.errors import ModelError
from cutpoints.estimates.draws import JointDraws, Sampled
from cutpoints.estimates.estimate import Summary, check_level
from cutpoints.likelihood.links import Array

_RANKS = ["rank", "rank_low", "rank_high"]


@dataclass(frozen=True, repr=False, eq=False)
class League(Printable):
    """Groups from the highest to the lowest, on their own cut points and on common ones.

    Attributes
    ----------
    table
        `estimate`, `se`, `low`, `high`, `rank`, `rank_low` and `rank_high` by `thresholds` ("own"
        or "common") and group, in the order of the adjusted ranks. Rank 1 is the highest.
    measure
        What the groups are ranked by.
    reference
        Whose cut points the common ones are.
    """

    table: pd.DataFrame
    by: str
    question: str
    measure: str
    reference: str
    level: float
    notes: tuple[str, ...]

    @property
    def own(self) -> pd.DataFrame:
        """The rows of `table` with each group on its own cut points."""
        return self.table.loc["own"]

    @property
    def adjusted(self) -> pd.DataFrame:
        """Those on the common cut points."""
        return self.table.loc["common"]

    @property
    def verdict(self) -> str:
        """How much of the order the data can tell."""
        ranks, count = self.adjusted, len(self.adjusted)
        if (ranks["rank_high"] - ranks["rank_low"] == count - 1).all():
            return "After adjusting, any group could hold any rank."
        before = self.own["rank"]
        moved = int((~before.between(ranks["rank_low"], ranks["rank_high"])).sum())
        if not moved:
            return "Every rank before adjusting lies within its interval after it."
        return (
            f"For {moved} of the {count} groups, the rank before adjusting lies outside the "
            "interval after it."
        )

    def tidy(self) -> pd.DataFrame:
        """Return a row for each kind of cut points and group."""
        return self.table.reset_index()

    def blocks(self) -> list[Block]:
        columns = {}
        for name, table in (("before", self.own), ("after", self.adjusted)):
            columns[name] = [
                with_interval(*row) for row in table[["estimate", "low", "high"]].to_numpy()
            ]
            columns[f"rank {name}"] = ["{} ({} to {})".format(*x) for x in table[_RANKS].to_numpy()]
        return [
            Heading(f"League table of {self.question}, before and after adjusting"),
            f"Groups are ranked by the {self.measure}, highest first. {self.verdict}",
            pd.DataFrame(columns, self.adjusted.index.rename(self.by)),
            f"In brackets: {100 * self.level:g}% intervals, each for one group. "
            + " ".join(self.notes),
        ]


def league(cases: Scenarios, level: float, **scoring: Any) -> League:
    """Rank the groups by their mean answer, or by the one number that `scoring` asks for."""
    check_level(level)
    labels, (values, scored) = cases.grouping.labels, answer_values(cases)
    if len(labels) < 2:
        raise ModelError(f"A league needs two or more groups, and there is only '{labels[0]}'.")
    cut_layout, measure = cases.estimate.layout.cut_layout(cases.question), MEAN
    if (scores := answer_scores(cut_layout.levels, **scoring)) is not None:
        values, scored = scores.values, []
        measure = f"share of '{scores.name}'" if scores.is_share else scores.name
    if not (span := np.ptp(values[cut_layout.kept])):
        raise ModelError(f"The {measure} is the same for every answer given, so it ranks nothing.")
    # Scored from 0 to 1 a mean is a share, whose interval stays on the scale.
    least, tables = values[cut_layout.kept].min(), {}
    both = np.split(np.eye(2 * len(labels)), 2)
    for name, contrasts in zip(("own", "common"), both, strict=True):
        shares = _evaluated(combined(cases, contrasts, (values[:, None] - least) / span))
        value, se, low, high = span * np.array(shares.summary(level, "probability"))[..., 0]
        table = Summary(least + value, se, least + low, least + high).frame(labels)
        table[_RANKS] = _ranks(shares, (value / span).round(10), level)
        tables[name] = table
    order = tables["common"].sort_values("rank", kind="stable").index
    return League(
        pd.concat({k: x.loc[order] for k, x in tables.items()}, names=["thresholds", "group"]),
        str(labels.name),
        cases.question,
        measure,
        cases.whose,
        level,
        ("Before adjusting, the model gives each group its own cut points.", *scored, *cases.notes),
    )


def _evaluated(scores: Combination) -> Combination:
    """Return a posterior's scores as draws, so that each comparison need not compute them."""
    if not isinstance(scores.parameters, Sampled):
        return scores
    draws = scores.parameters.values(scores.quantity)[..., 0]
    return Combination(JointDraws([draws]), lambda values: values[..., None])


def _ranks(scores: Combination, values: Array, level: float) -> Array:
    """Return each group's rank, and the ranks that its comparisons with the others leave open.

    Holm's method makes one group's comparisons hold together, so the interval covers even when
    groups are tied, where the quantiles of simulated ranks do not (Mogstad and others, 2024).
    """

    def gaps(place: int, theta: Array) -> Array:
        each = scores.quantity(theta)[..., 0]
        return each - each[..., place, None]

    def slopes(place: int, theta: Array) -> Array:
        assert scores.jacobian is not None
        each = scores.jacobian(theta)
        return each - each[[place]]

    count, ranks = len(values), []
    for place in range(count):
        p = evidence(scores.parameters, partial(gaps, place), partial(slopes, place))
        if scores.parameters.evaluations > 1:
            p = 2 * np.minimum(p, 1 - p)
        p, others = np.delete(np.nan_to_num(p, nan=1), place), np.delete(values, place)
        higher, lower = others > values[place], others < values[place]
        clear = (holm(pd.Series(p)).sort_index() < 1 - level).to_numpy()
        ranks.append([1 + higher.sum(), 1 + (clear & higher).sum(), count - (clear & lower).sum()])
    return np.array(ranks)
