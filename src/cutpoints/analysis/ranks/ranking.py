"""Each self-assessment ranked among the same person's answers to the vignettes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.ranks import scales
from cutpoints.analysis.ranks.distribution import METHODS, RankDistribution
from cutpoints.analysis.ranks.order import check_order
from cutpoints.analysis.ranks.respondents import Respondents, complete_respondents, vignette_names
from cutpoints.data.groups import By, column_names, group_rows
from cutpoints.display import Block, Heading, Printable, percent
from cutpoints.errors import DataError, ModelError, check_choice, listing, suggestion

_MOST_SUBSETS = 5000
_MOST_GROUPS = 5000


@dataclass(frozen=True, repr=False, eq=False)
class Ranks(Printable):
    """Where each respondent places themselves among the vignettes. Made by `rank`."""

    question: str
    vignettes: tuple[str, ...]
    kind: str
    respondents: Respondents

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """The `low` and `high` rank, from 1, of each complete row, under the row's own index."""
        low, high = scales.rank_intervals(self._signs(), self.kind)
        index = self.respondents.frame.index[self.respondents.used]
        return pd.DataFrame({"low": low, "high": high}, index=index, copy=False)

    @property
    def nobs(self) -> int:
        """The number of respondents ranked."""
        return self.respondents.nobs

    @property
    def meanings(self) -> tuple[str, ...]:
        """What each rank, from the first, says about the self-assessment."""
        names = self.vignettes
        between = [f"between {lower} and {upper}" for lower, upper in pairwise(names)]
        gaps = [f"below {names[0]}", *between, f"above {names[-1]}"]
        if self.kind == "B":
            return tuple(gaps)
        steps = zip((f"same as {name}" for name in names), gaps[1:], strict=True)
        return (gaps[0], *(meaning for step in steps for meaning in step))

    def distribution(self, by: By | None = None, *, method: str = "uniform") -> RankDistribution:
        """Return the share of each group at each rank.

        Parameters
        ----------
        by
            One or more grouping columns. A numeric one with many values is binned.
        method
            What to do with a range of ranks. `"omit"` leaves the respondent out, `"uniform"`
            spreads them evenly over it, and `"minimum_entropy"` picks the ranks that make each
            group's distribution as concentrated as it can be.
        """
        check_choice("method", method, METHODS)
        share_out, notes = METHODS[method]
        groups = self.groups(by)
        if self.respondents.weights is not None:
            notes += f" Weighted by {self.respondents.weights}."
        if ungrouped := int(groups.isna().sum()):
            notes += f" Left out for having no group: {ungrouped:,} row{'s' * (ungrouped != 1)}."
        low, high = self.intervals["low"].to_numpy(), self.intervals["high"].to_numpy()
        size, mass, people = len(self.meanings), self.respondents.mass, self.respondents.people
        shares, counted = [], []
        members = pd.Series(groups.codes).groupby(groups.codes).indices
        for rows in (members[code] for code in range(len(groups.categories))):
            weight = None if mass is None else mass[rows]
            shares.append(share_out(scales.interval_table(low[rows], high[rows], size, weight)))
            kept = rows[low[rows] == high[rows]] if method == "omit" else rows
            counted.append(len(kept) if people is None else int(people[kept].sum()))
        name = None if by is None else ", ".join(map(str, column_names(by)))
        index = groups.categories.rename(name)
        return RankDistribution(
            shares=pd.DataFrame(shares, index, pd.RangeIndex(1, size + 1, name="rank")),
            respondents=pd.Series(counted, index, name="n"),
            meanings=self.meanings,
            method=method,
            title=self._title(),
            notes=notes,
        )

    def groups(self, by: By | None) -> pd.Categorical:
        """Return the group of each row of `intervals`; without `by`, one group called "all"."""
        respondents = self.respondents
        if by is None:
            return pd.Categorical.from_codes(np.zeros(len(self.intervals), np.int8), ["all"])
        groups = group_rows(respondents.frame, by, missing=respondents.missing)
        groups = groups[respondents.used].remove_unused_categories()
        if not 0 < len(groups.categories) <= _MOST_GROUPS:
            raise DataError(
                f"Grouping by {listing(column_names(by))} puts the ranked respondents in "
                f"{len(groups.categories):,} groups. Choose columns that give from 1 to "
                f"{_MOST_GROUPS:,}."
            )
        return groups

    def subset(self, vignettes: Sequence[str]) -> "Ranks":
        """Rank the same respondents on some of the vignettes, which keep their order."""
        chosen = vignette_names(vignettes, least=1)
        for name in chosen:
            if name not in self.vignettes:
                raise ModelError(
                    f"'{name}' is not one of the vignettes. {suggestion(name, self.vignettes)}"
                )
        return replace(self, vignettes=tuple(name for name in self.vignettes if name in chosen))

    def subsets(self, largest: int | None = None) -> pd.DataFrame:
        """Compare how finely every subset of the vignettes tells the same respondents apart.

        Parameters
        ----------
        largest
            The most vignettes in a subset. By default, all of them.

        Returns
        -------
        A row for each subset, labelled like `karen+paul`, the most informative first. The columns
        are `vignettes` (their names), `minimum_entropy` (in nats; higher is better),
        `interval_cases` (people with a range of ranks) and `mean_span` (ranks per person).
        """
        count = len(self.vignettes)
        sizes = range(1, (count if largest is None else min(largest, count)) + 1)
        if not 0 < (total := sum(math.comb(count, size) for size in sizes)) <= _MOST_SUBSETS:
            raise ModelError(
                f"That makes {total:,} subsets of {count} vignettes. Set largest=, the most "
                f"vignettes in a subset, so that there are from 1 to {_MOST_SUBSETS:,}."
            )
        # With like rows merged, a subset costs the same however many people there are.
        signs, mass, people = self.respondents.collapse(self._signs())
        rows = {}
        for places in (chosen for size in sizes for chosen in combinations(range(count), size)):
            names = tuple(self.vignettes[place] for place in places)
            low, high = scales.rank_intervals([signs[place] for place in places], self.kind)
            table = scales.interval_table(low, high, scales.rank_count(len(names), self.kind), mass)
            rows["+".join(map(str, names))] = {
                "vignettes": names,
                "minimum_entropy": float(scales.entropy(scales.minimum_entropy_shares(table))),
                "interval_cases": int(people @ (low < high)),
                "mean_span": np.average(high - low + 1, weights=mass),
            }
        result = pd.DataFrame.from_dict(rows, orient="index").rename_axis("subset")
        return result.sort_values("minimum_entropy", ascending=False, kind="stable")

    def blocks(self) -> list[Block]:
        ranged = self.intervals["low"] < self.intervals["high"]
        share = float(np.average(ranged, weights=self.respondents.mass))
        shares = {method: self.distribution(method=method).shares.iloc[0] for method in METHODS}
        table = pd.DataFrame(shares).map(percent, na_action="ignore")
        return [
            Heading(self._title()),
            self.respondents.describe(),
            f"Ties or answers out of order give {percent(share)} a range of ranks. "
            "Each column shares those out in a different way.",
            table.set_index(pd.Index(self.meanings, name="self-assessment"), append=True),
        ]

    def _title(self) -> str:
        return f"Rank of {self.question} among the vignettes ({self.kind} scale)"

    def _signs(self) -> list[np.ndarray]:
        codes = self.respondents.codes
        own = codes[self.question]
        return [np.sign(own - codes[name]).astype(np.int8, copy=False) for name in self.vignettes]


def rank(
    data: Any,
    question: str,
    vignettes: Sequence[str],
    *,
    kind: str = "C",
    levels: Sequence | None = None,
    missing: Any = None,
    counts: str | None = None,
    weights: str | None = None,
) -> Ranks:
    """Rank each self-assessment among the same person's answers to the vignettes.

    A person who ties vignettes, or puts them out of order, can get a range of ranks. Rows that
    lack any of the answers are left out. Warns if the order of the vignettes looks reversed.

    Parameters
    ----------
    data
        The survey.
    question
        The column of the self-assessment.
    vignettes
        Columns, from the vignette that should get the lowest answers to the one that should get
        the highest.
    kind
        With K vignettes, `"C"` has 2K + 1 ranks: below the first, the same as the first, between
        the first and second, and so on. `"B"` has only the K + 1 gaps, so that matching a
        vignette gives the range of the gaps on both sides.
    levels
        The answers from lowest to highest.
    missing
        Codes that mean no answer: a list, or a mapping from column to list.
    counts, weights
        A column of how many people each row stands for, or of sampling weights.

    Examples
    --------
    >>> survey = pd.DataFrame({"own": [1, 3, 3], "ann": [2, 2, 3], "bob": [4, 4, 3]})
    >>> rank(survey, "own", ["ann", "bob"]).intervals
       low  high
    0    1     1
    1    3     3
    2    2     4
    """
    check_choice("kind", kind, scales.KINDS)
    names = vignette_names(vignettes, least=1)
    respondents = complete_respondents(
        data, question, names, levels=levels, missing=missing, counts=counts, weights=weights
    )
    check_order(respondents, names)
    return Ranks(question, names, kind, respondents)
