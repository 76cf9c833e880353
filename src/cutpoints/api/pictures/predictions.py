"""Pictures of what a model says."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cutpoints.analysis.effects import averaging
from cutpoints.analysis.predict.effect_grid import effect_grid
from cutpoints.analysis.predict.pair_densities import pair_densities
from cutpoints.analysis.predict.versus import Pair
from cutpoints.choices import Groups, Score
from cutpoints.data.groups import By
from cutpoints.errors import ModelError
from cutpoints.estimates.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def effects(
    estimate: Estimate,
    predictor: str,
    by: By | None = None,
    at: Mapping[str, Any] | None = None,
    *,
    at_least: Any = None,
    at_most: Any = None,
    scores: Sequence[float] | Score | None = None,
    stacked: bool | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    ax: Any = None,
) -> "Axes | np.ndarray":
    """Draw each answer's probability against a predictor, with intervals.

    A scale of over 11 answers is pooled into about six ranges.

    Parameters
    ----------
    predictor
        A numeric column or a factor of the model.
    by
        Further predictors, with a panel for each value; for a numeric one, for its
        10th, 50th and 90th percentiles.
    at
        Values for any predictor: one to hold it at, or a list. Those not named are held
        at their median or commonest value.
    at_least, at_most, scores
        Draw one share or mean, as in `Result.marginal_effects`, with the groups in one panel.
    stacked
        Stack the answers to 100%, without intervals. By default, if over 7 are drawn.
    level
        The coverage of the intervals.
    question, groups
        As in `Result.predict`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes or numpy.ndarray
        One for each panel.

    Examples
    --------
    >>> axes = fit.plot.effects("age", by="sex")
    >>> ax = fit.plot.effects("age", by="sex", at_least=3)
    """
    from cutpoints.plot.probability_curves import probability_curves, score_curves

    scoring = {"at_least": at_least, "at_most": at_most, "scores": scores}
    grid = effect_grid(estimate, predictor, by, at, question, groups, level, **scoring)
    if grid.scores is None:
        return probability_curves(grid, level, stacked, ax)
    if stacked:
        raise ModelError("One share or mean cannot be stacked. Leave out stacked=.")
    return score_curves(grid, grid.scores, level, ax)


def marginal_effects(
    estimate: Estimate,
    terms: str | Sequence[str] | None = None,
    *,
    by: By | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    reference: Any = None,
    ax: Any = None,
) -> Any:
    """Draw each term's effect on each answer, with a panel for each term.

    Parameters
    ----------
    terms, by, at, level, question, groups, reference
        As in `Result.marginal_effects`.
    ax
        An Axes for each term. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes or numpy.ndarray
        One for each panel.

    Examples
    --------
    >>> axes = fit.plot.marginal_effects()
    """
    from cutpoints.plot.marginal_effects import effect_panels

    effects = averaging.marginal_effects(
        estimate, terms, by, at, level, question, groups, reference=reference
    )
    return effect_panels(effects, ax)


def versus(
    estimate: Estimate,
    a: Any,
    b: Any,
    *,
    level: float = 0.95,
    question: str | None = None,
    groups: Groups | None = None,
    ax: Any = None,
) -> np.ndarray:
    """Draw two people's latent means, latent values and answers, in three panels.

    Parameters
    ----------
    a, b, level, question, groups
        As in `Result.versus`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    numpy.ndarray
        The three Axes.

    Examples
    --------
    >>> axes = fit.plot.versus({"age": 30, "sex": "male"}, {"age": 60, "sex": "female"})
    """
    from cutpoints.plot.two_people import two_people

    return two_people(pair_densities(Pair.of(estimate, a, b, question, groups), level), ax)
