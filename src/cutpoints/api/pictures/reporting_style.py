"""Pictures of thresholds and vignettes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cutpoints.analysis.vignettes.adjusted import tables
from cutpoints.analysis.vignettes.adjusted.rulers import rulers
from cutpoints.analysis.vignettes.adjusted.scenarios import scenarios, threshold_variables
from cutpoints.analysis.vignettes.adjusted.standard import Standard
from cutpoints.analysis.vignettes.assumptions.sensitivity import sensitivity_of
from cutpoints.api.methods import adjusting
from cutpoints.choices import Adjustment, Score
from cutpoints.data.groups import By
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def thresholds(
    estimate: Estimate,
    *people: Any,
    by: By | None = None,
    latent: float | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw people's or groups' cut points on one latent axis, with the vignettes.

    Parameters
    ----------
    *people
        Each a dict of threshold covariates. Those left out are averaged over the respondents.
    by
        Instead of people, columns whose groups' average cut points to draw. By default the
        first threshold covariate.
    latent
        The latent level to mark. By default the one whose answers differ most.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = chopit.plot.thresholds(by="sex")
    """
    from cutpoints.plot.vignettes.cut_rulers import cut_rulers

    if len(people) == 1 and isinstance(people[0], str) and by is None:
        by, people = people[0], people[1:]
    return cut_rulers(rulers(estimate, people, by, latent), ax)


def vignettes(estimate: Estimate, by: By | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """Draw each group's answers to the vignettes, from the lowest vignette to the highest.

    Parameters
    ----------
    by
        One or more grouping columns. By default everyone is one group.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = chopit.plot.vignettes("sex")
    """
    from cutpoints.plot.vignettes.vignette_bars import explained_bars

    return explained_bars(tables.vignette_answers(estimate, by), ax)


def sensitivity(
    maximum: MLEstimate, term: str, *, level: float = 0.95, ax: "Axes | None" = None
) -> "Axes":
    """Draw a coefficient under each choice of vignettes, and under a violation that all share.

    Parameters
    ----------
    term, level
        As in `Fit.sensitivity`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = chopit.plot.sensitivity("sex")
    """
    from cutpoints.plot.vignettes.sensitivity import sensitivity_forest

    return sensitivity_forest(sensitivity_of(maximum, term, level), ax)


def adjusted(
    estimate: Estimate,
    by: By | None = None,
    reference: Any = None,
    *,
    at: Standard | None = None,
    method: Adjustment = "auto",
    question: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw each group's modelled answers on its own cut points, and on common ones.

    Parameters
    ----------
    by
        One or more grouping columns. By default the first threshold covariate.
    reference, at, method, question
        As in `Result.adjusted_shares`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = chopit.plot.adjusted("sex")
    """
    from cutpoints.plot.vignettes.vignette_bars import explained_bars

    by = threshold_variables(estimate)[0] if by is None else by
    cases = scenarios(estimate, by, reference, method, question, at)
    return explained_bars(tables.raw_and_adjusted(cases), ax)


def league(
    estimate: Estimate,
    by: By | None = None,
    reference: Any = "pooled",
    *,
    at: Standard | None = None,
    at_least: Any = None,
    at_most: Any = None,
    scores: Sequence[float] | Score | None = None,
    level: float = 0.95,
    question: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the groups' ranks before and after adjusting, with their intervals.

    Parameters
    ----------
    by
        One or more grouping columns. By default the first threshold covariate.
    reference, at, at_least, at_most, scores, level, question
        As in `Result.league`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = chopit.plot.league("sex")
    """
    from cutpoints.plot.vignettes.league import league_ranks

    by = threshold_variables(estimate)[0] if by is None else by
    scoring = {"at_least": at_least, "at_most": at_most, "scores": scores}
    table = adjusting.league(
        estimate, by, reference, at=at, level=level, question=question, **scoring
    )
    return league_ranks(table, ax)
