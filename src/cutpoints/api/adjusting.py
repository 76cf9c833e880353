"""Comparisons between groups that allow for differences in reporting style."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from cutpoints.analysis.vignettes.adjusted import naive, people, shares
from cutpoints.analysis.vignettes.adjusted.naive import NaiveComparison
from cutpoints.analysis.vignettes.adjusted.scenarios import scenarios
from cutpoints.analysis.vignettes.adjusted.shares import AdjustedShares, GapSplit
from cutpoints.analysis.vignettes.ranks import VignetteOrder, scales
from cutpoints.analysis.vignettes.ranks.entropy import model_order, model_ranking
from cutpoints.api.base import Front
from cutpoints.data.groups import By
from cutpoints.errors import check_choice

if TYPE_CHECKING:
    from cutpoints.api.ranks import Ranking


class Adjusting(Front):
    """What a model with varying thresholds says once reporting style is held fixed."""

    def naive(self, level: float = 0.95) -> NaiveComparison:
        """Compare the coefficients with those of a model that gives everyone the same cut points.

        The naive model has the same link, predictors, self-assessments and estimator.
        """
        plain = naive.naive_estimate(self._estimate)
        return naive.compare_with_naive(self._estimate, plain, type(self)(plain), level)

    def adjusted_shares(
        self,
        by: By,
        reference: Any = None,
        *,
        method: str = "auto",
        level: float = 0.95,
        question: str | None = None,
    ) -> AdjustedShares:
        """Return each group's answers as they would be on common cut points.

        Everyone keeps their latent level. Intervals hold the respondents' predictors fixed.

        Parameters
        ----------
        by
            One or more grouping columns. A numeric one with many values is binned.
        reference
            The group whose cut points to use; by default the first. Or a profile such as
            `{"country": "Mexico", "age": 40}`; threshold covariates that it omits stay as they are.
        method
            For a reference group: "swap" changes only the grouping columns in each respondent's
            cut points, and "average" averages over the cut points of all the group's members.
            "auto" swaps if the group is a single value of threshold covariates.
        level
            The coverage of the intervals.
        question
            A vignette or another self-assessment. By default the first answer column.
        """
        cases = scenarios(self._estimate, by, reference, method, question)
        return shares.adjusted_shares(cases, level)

    def split_gap(
        self,
        by: By,
        group: Any = None,
        reference: Any = None,
        *,
        cut_points_of: Any = None,
        method: str = "auto",
        level: float = 0.95,
        question: str | None = None,
    ) -> GapSplit:
        """Split the gap between groups' answers into reporting style and a real difference.

        The real difference is the gap that remains when both use the same cut points.

        Parameters
        ----------
        by
            One or more grouping columns.
        group
            The group to compare with the reference. By default each of the others.
        reference
            The group that is subtracted. By default the first that is not `group`.
        cut_points_of
            The group or profile whose cut points both use. By default the reference.
        method, level, question
            As in `adjusted_shares`.
        """
        lender = reference if cut_points_of is None else cut_points_of
        cases = scenarios(self._estimate, by, lender, method, question, other_than=group)
        grouping = cases.grouping
        base = grouping.first(other_than=group) if reference is None else grouping.place(reference)
        return shares.split_gaps(cases, group, base, level)

    def thresholds(self, newdata: Any = None, *, question: str | None = None) -> pd.DataFrame:
        """Return each row's own cut points, on the scale of `cutpoints` and `latent_mean`.

        `newdata` is a table, or one person as a dict, and needs only the threshold covariates.
        By default the rows are the respondents.
        """
        return people.cut_points(self._estimate, newdata, question)

    def threshold_intervals(
        self, newdata: Any = None, *, level: float = 0.95, question: str | None = None
    ) -> pd.DataFrame:
        """Return `estimate`, `se`, `low` and `high` for each row and each of its `thresholds`."""
        return people.cut_point_intervals(self._estimate, newdata, question, level)

    def latent_level(self, level: float = 0.95) -> pd.DataFrame:
        """Return each respondent's expected latent level, given their predictors and their answer.

        The columns are `estimate`, `se`, `low` and `high`. The interval is for that expectation;
        the person's actual level can be anywhere between the cut points around their answer.
        With several self-assessments it is the level that they share. The cauchit link has no
        mean, and gives the median.
        """
        return people.latent_levels(self._estimate, level)

    def vignette_order(self, vignettes: Sequence[str] | None = None) -> VignetteOrder:
        """Tabulate how the model's respondents ordered the vignettes.

        `vignettes` gives the intended order from lowest to highest. By default all are used, in
        the order that the answers support.
        """
        return model_order(self._estimate.problem, vignettes)

    def ranks(self, vignettes: Sequence[str] | None = None, *, kind: str = "C") -> "Ranking":
        """Rank the model's self-assessments among the vignettes, as `cutpoints.rank` does.

        `vignettes` is as in `vignette_order`.
        """
        # A ranking makes models, whose results are made of this class.
        from cutpoints.api.ranks import Ranking

        check_choice("kind", kind, scales.KINDS)
        question, names, respondents = model_ranking(self._estimate.problem, vignettes)
        return Ranking(question, names, kind, respondents)
