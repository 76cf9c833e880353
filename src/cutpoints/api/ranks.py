"""`rank`: self-assessments ranked among the vignettes, with their model and their picture."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import cutpoints
from cutpoints import choices
from cutpoints.analysis.vignettes.ranks import Ranks, censored, vignette_order
from cutpoints.analysis.vignettes.ranks.order import check_order
from cutpoints.analysis.vignettes.ranks.respondents import complete_respondents, vignette_names
from cutpoints.choices import RankKind, ShareOut
from cutpoints.data.groups import By
from cutpoints.errors import ModelError, check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["Ranking", "rank", "vignette_order"]


class Ranking(Ranks):
    """Where each respondent places themselves among the vignettes. Made by `rank`.

    Examples
    --------
    >>> ranking.meanings[:2]
    ('below mild', 'same as mild')
    """

    def model(self, formula: str = "~ 1", **options: Any) -> "cutpoints.Ordinal":
        """Return the censored ordered probit: an `Ordinal` whose answer is the range of ranks.

        Parameters
        ----------
        formula
            The predictors, such as `"~ age + country"`.
        **options
            Those of `Ordinal`, such as `cluster=`. Counts, weights and missing codes carry over.

        Returns
        -------
        Ordinal

        References
        ----------
        King and Wand (2007). Comparing incomparable survey responses: evaluating and selecting
        anchoring vignettes. Political Analysis 15, 46-66.

        Examples
        --------
        >>> probit = ranking.model("~ age + sex").fit()
        """
        if not isinstance(formula, str) or formula.rpartition("~")[0].strip():
            raise ModelError(
                f"The ranks are the answer, so give only the predictors, like '~ age + country', "
                f"not {formula!r}."
            )
        people, ends = self.respondents, self.intervals.to_numpy().T
        frame, low, high = censored.with_ranges(people, *ends)
        usual: dict[str, Any] = {
            "link": "probit",
            "levels": list(range(1, len(self.meanings) + 1)),
            "missing": censored.predictor_missing(people),
            **people.sampling.names,
        }
        predictors = formula.rpartition("~")[2].strip()
        # A model's results make rankings, so the model comes from the package, as for any user.
        return cutpoints.Ordinal(
            f"between({low}, {high}) ~ {predictors}", frame, **(usual | options)
        )

    def plot(
        self,
        by: By | None = None,
        *,
        method: ShareOut = "uniform",
        covariates: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw `distribution(by, method=method, covariates=covariates)`.

        Parameters
        ----------
        by, method, covariates
            As in `distribution`.
        ax
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> ax = ranking.plot("sex")
        """
        from cutpoints.plot.vignettes.rank_bars import ranks

        return ranks(self.distribution(by, method=method, covariates=covariates), ax=ax)


def rank(
    data: Any,
    question: str,
    vignettes: Sequence[str],
    *,
    kind: RankKind = "C",
    levels: Sequence | None = None,
    missing: Any = None,
    counts: str | None = None,
    weights: str | None = None,
) -> Ranking:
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

    Returns
    -------
    Ranking

    References
    ----------
    King and Wand (2007). Comparing incomparable survey responses: evaluating and selecting
    anchoring vignettes. Political Analysis 15, 46-66.

    Examples
    --------
    >>> survey = {"own": [1, 3, 3], "ann": [2, 2, 3], "bob": [4, 4, 3]}
    >>> rank(survey, "own", ["ann", "bob"]).intervals
       low  high
    0    1     1
    1    3     3
    2    2     4
    """
    check_choice("kind", kind, choices.RankKind)
    names = vignette_names(vignettes, least=1)
    respondents = complete_respondents(
        data, question, names, levels=levels, missing=missing, counts=counts, weights=weights
    )
    check_order(respondents, names)
    return Ranking(question, names, kind, respondents)
