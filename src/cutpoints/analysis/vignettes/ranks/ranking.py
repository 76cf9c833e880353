"""Each self-assessment ranked among the same person's answers to the vignettes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import Self

import numpy as np
import pandas as pd

from cutpoints.analysis.vignettes.ranks import scales
from cutpoints.analysis.vignettes.ranks.censored import CensoredProbit, having
from cutpoints.analysis.vignettes.ranks.distribution import METHODS, SHARE_OUT, RankDistribution
from cutpoints.analysis.vignettes.ranks.respondents import Respondents, chosen_vignettes
from cutpoints.choices import ShareOut
from cutpoints.data.cases import Sampling
from cutpoints.data.formula import Terms, parse_terms
from cutpoints.data.groups import By, column_names, group_rows
from cutpoints.data.view.labelling import labelled
from cutpoints.display import Block, Heading, Printable, percent
from cutpoints.errors import CutpointsError, DataError, ModelError, check_choice, listing
from cutpoints.progress import progress

_MOST_SUBSETS = 5000
_MOST_GROUPS = 5000


@dataclass(frozen=True, repr=False, eq=False)
class Ranks(Printable):
    """Where each respondent places themselves among the vignettes."""

    question: str
    vignettes: tuple[str, ...]
    kind: str
    respondents: Respondents

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """The `low` and `high` rank, from 1, of each complete row, under the row's own index."""
        low, high = scales.rank_intervals(self._signs(), self.kind)
        return pd.DataFrame({"low": low, "high": high}, index=self.respondents.index, copy=False)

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

    def distribution(
        self, by: By | None = None, *, method: ShareOut = "uniform", covariates: str | None = None
    ) -> RankDistribution:
        """Return the share of each group at each rank.

        Parameters
        ----------
        by
            One or more grouping columns. A numeric one with many values is binned.
        method
            What to do with a range of ranks. `"omit"` leaves the respondent out, `"uniform"`
            spreads them evenly over it, `"censored"` spreads them as a censored ordered probit
            predicts, and `"minimum_entropy"` picks the ranks that make each group's
            distribution as concentrated as it can be.
        covariates
            Predictors for `"censored"` besides the groups, such as `"~ age + sex"`.
            Respondents who lack one are left out.

        Returns
        -------
        RankDistribution

        References
        ----------
        King and Wand (2007). Comparing incomparable survey responses: evaluating and selecting
        anchoring vignettes. Political Analysis 15, 46-66.

        Examples
        --------
        >>> shares = ranking.distribution("sex", method="censored").shares
        """
        check_choice("method", method, METHODS)
        if covariates is not None and method != "censored":
            raise ModelError(f"covariates= applies to method='censored', not to '{method}'.")
        terms = _terms(covariates)
        notes = METHODS[method] + f" Covariates: {', '.join(map(str, terms))}." * bool(terms)
        notes += f" {self.respondents.describe()}"
        ranks = replace(self, respondents=having(self.respondents, terms)) if terms else self
        groups = ranks.groups(by)
        lacking = len(self.intervals) - len(groups)
        for cause, count in (
            ("lacking a covariate", lacking),
            ("having no group", groups.isna().sum()),
        ):
            if count:
                notes += f" Left out for {cause}: {count:,} row{'s' * int(count != 1)}."
        if groups.isna().any():
            ranks = replace(ranks, respondents=ranks.respondents.only(~groups.isna()))
            groups = groups.dropna()
        shares, counted = ranks._shares(groups, method, terms)
        name = None if by is None else ", ".join(map(str, column_names(by)))
        index = groups.categories.rename(name)
        found = RankDistribution(
            shares=pd.DataFrame(shares, index, pd.RangeIndex(1, shares.shape[1] + 1, name="rank")),
            respondents=pd.Series(counted, index, name="n"),
            meanings=self.meanings,
            method=method,
            title=self._title(),
            notes=notes,
        )
        return labelled(found, self.respondents.labels(() if by is None else column_names(by)))

    def groups(self, by: By | None) -> pd.Categorical:
        """Return the group of each row of `intervals`; without `by`, one group called "all".

        Parameters
        ----------
        by
            As in `distribution`.

        Returns
        -------
        pandas.Categorical

        Examples
        --------
        >>> list(ranking.groups("sex").categories)
        ['female', 'male']
        """
        respondents = self.respondents
        if by is None:
            return pd.Categorical.from_codes(np.zeros(len(self.intervals), np.int8), ["all"])
        people = np.zeros(respondents.total_rows)
        people[respondents.rows] = respondents.weighting.people
        groups = group_rows(respondents.source, by, missing=respondents.missing, people=people)
        groups = groups[respondents.rows]
        if not 0 < len(groups.categories) <= _MOST_GROUPS:
            raise DataError(
                f"Grouping by {listing(column_names(by))} puts the ranked respondents in "
                f"{len(groups.categories):,} groups. Choose columns that give from 1 to "
                f"{_MOST_GROUPS:,}."
            )
        return groups

    def subset(self, vignettes: Sequence[str]) -> Self:
        """Rank the same respondents on some of the vignettes, which keep their order.

        Parameters
        ----------
        vignettes
            The names of those to keep.

        Returns
        -------
        Ranking

        Examples
        --------
        >>> ranking.subset(["mild"]).meanings
        ('below mild', 'same as mild', 'above mild')
        """
        chosen = chosen_vignettes(vignettes, self.vignettes, least=1)
        return replace(self, vignettes=tuple(name for name in self.vignettes if name in chosen))

    def subsets(
        self, covariates: str | None = None, *, max_size: int | None = None
    ) -> pd.DataFrame:
        """Compare how finely every subset of the vignettes tells the same respondents apart.

        Parameters
        ----------
        covariates
            Predictors for the censored ordered probit behind the estimated entropy, such as
            `"~ age + country"`. Respondents who lack one are left out of every column.
        max_size
            The most vignettes in a subset. By default, all of them.

        Returns
        -------
        A row for each subset, labelled like `karen+paul`, the highest minimum entropy first. The
        columns are `vignettes` (their names), `estimated_entropy` and `minimum_entropy` (in nats;
        higher is better), `interval_cases` (people with a range of ranks) and `mean_span` (ranks
        per person). The estimated entropy is NaN where the probit cannot be fitted.

        References
        ----------
        King and Wand (2007). Comparing incomparable survey responses: evaluating and selecting
        anchoring vignettes. Political Analysis 15, 46-66.

        Examples
        --------
        >>> len(ranking.subsets("~ age"))
        3
        """
        count = len(self.vignettes)
        sizes = range(1, (count if max_size is None else min(max_size, count)) + 1)
        if not 0 < (total := sum(math.comb(count, size) for size in sizes)) <= _MOST_SUBSETS:
            raise ModelError(
                f"That makes {total:,} subsets of {count} vignettes. Set max_size=, the most "
                f"vignettes in a subset, so that there are from 1 to {_MOST_SUBSETS:,}."
            )
        subsets = [names for size in sizes for names in combinations(self.vignettes, size)]
        table = self.compare(subsets, _terms(covariates))
        table.index = pd.Index(["+".join(map(str, names)) for names in subsets], name="subset")
        return table.sort_values("minimum_entropy", ascending=False, kind="stable")

    def compare(self, subsets: Sequence[tuple[str, ...]], covariates: Terms = ()) -> pd.DataFrame:
        """Return the columns of `subsets` for the given ones, in the given order.

        Parameters
        ----------
        subsets
            Each a tuple of vignettes.
        covariates
            The parsed terms of the censored ordered probit. By default none.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> table = ranking.compare([("mild",), ("mild", "severe")])
        """
        ranks = replace(self, respondents=having(self.respondents, covariates))
        # With like rows merged, a subset costs the same however many people there are.
        few, merged = ranks.respondents.collapse(ranks._signs())
        weight, people = merged.each, merged.people
        fitted = ranks if covariates else ranks._merged()
        probit = CensoredProbit.of(fitted.respondents, covariates)
        signs, mass = fitted._signs(), fitted.respondents.weighting.values
        rows = []
        with progress("Comparing subsets of the vignettes", len(subsets)) as advance:
            for subset in subsets:
                names = self.subset(subset).vignettes
                places = [self.vignettes.index(name) for name in names]
                size = scales.rank_count(len(names), self.kind)
                low, high = scales.rank_intervals([few[k] for k in places], self.kind)
                least = scales.minimum_entropy_shares(
                    scales.interval_table(low, high, size, weight)
                )
                ends = scales.rank_intervals([signs[k] for k in places], self.kind)
                try:
                    estimated = np.average(probit.chances(*ends, size), axis=1, weights=mass)
                except CutpointsError:
                    estimated = np.full(size, np.nan)
                rows.append(
                    {
                        "vignettes": names,
                        "estimated_entropy": float(scales.entropy(estimated)),
                        "minimum_entropy": float(scales.entropy(least)),
                        "interval_cases": int(people @ (low < high)),
                        "mean_span": np.average(high - low + 1, weights=weight),
                    }
                )
                advance(1)
        return pd.DataFrame(rows)

    def tidy(self) -> pd.DataFrame:
        """Return the share at each rank, in a column for each method of `distribution`.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> table = ranking.tidy()
        """
        merged, shares = self._merged(), {}
        for method in METHODS:
            # Too few different ranges leave the probit nothing to fit.
            with suppress(CutpointsError):
                shares[method] = merged.distribution(method=method).shares.iloc[0]
        meanings = pd.Index(self.meanings, name="self-assessment")
        return pd.DataFrame(shares).set_index(meanings, append=True)

    def blocks(self) -> list[Block]:
        ranged = self.intervals["low"] < self.intervals["high"]
        share = float(np.average(ranged, weights=self.respondents.weighting.values))
        return [
            Heading(self._title()),
            self.respondents.describe(),
            f"Ties or answers out of order give {percent(share)} a range of ranks. "
            "Each column shares those out in a different way.",
            self.tidy().map(percent, na_action="ignore"),
        ]

    def _shares(
        self, groups: pd.Categorical, method: str, covariates: Terms
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the shares as (group, rank), and the people behind each group's."""
        low, high = self.intervals["low"].to_numpy(), self.intervals["high"].to_numpy()
        size, weights = len(self.meanings), self.respondents.weighting
        counted = (low == high) | (method != "omit")
        counts = np.bincount(groups.codes, counted * weights.people)
        if method == "censored":
            probit = CensoredProbit.of(self.respondents, covariates, groups)
            chances = probit.chances(low, high, size) * weights.each
            totals = np.column_stack([np.bincount(groups.codes, rank) for rank in chances])
            return totals / totals.sum(axis=1, keepdims=True), counts.astype(np.int64)
        members = pd.Series(groups.codes).groupby(groups.codes).indices
        tables = (
            scales.interval_table(low[rows], high[rows], size, weights[rows].values)
            for rows in map(members.get, range(len(groups.categories)))
        )
        return np.array([*map(SHARE_OUT[method], tables)]), counts.astype(np.int64)

    def _merged(self) -> "Ranks":
        """Return one row for each pattern of comparisons, weighted by who has it."""
        signs, weights = self.respondents.collapse(self._signs())
        codes = dict(zip(self.vignettes, -signs, strict=True))
        codes[self.question] = np.zeros_like(signs[0])
        rows, levels = np.arange(weights.length), self.respondents.levels
        merged = Respondents(
            pd.DataFrame(index=rows), rows, Sampling(weights), (), levels, codes, None
        )
        return replace(self, respondents=merged)

    def _title(self) -> str:
        return f"Rank of {self.question} among the vignettes ({self.kind} scale)"

    def _signs(self) -> list[np.ndarray]:
        codes = self.respondents.codes
        own = codes[self.question]
        return [np.sign(own - codes[name]).astype(np.int8, copy=False) for name in self.vignettes]


def _terms(covariates: str | None) -> Terms:
    return () if covariates is None else parse_terms(covariates, "covariates")
