"""Pictures of parameters, group effects and chains."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cutpoints.analysis.describe.parameters import chain_draws, intervals
from cutpoints.analysis.effects import group_effects
from cutpoints.api.needs import require
from cutpoints.api.pictures.checks import check_lags
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate, check_level

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def coefficients(
    estimate: Estimate,
    parameters: str | Sequence[str] | None = None,
    *,
    odds_ratios: bool = False,
    level: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw estimates with their intervals. An infinite one is an arrowhead at the edge.

    A factor's reference level has a hollow point. `cp.plot.coefficients` draws several models.

    Parameters
    ----------
    parameters
        Labels, terms or kinds, such as "age", "country" or "threshold". By default the coefficients
        of the mean and of the scale, less the columns of splines, which mean nothing one by one.
    odds_ratios
        Draw exp of the mean's coefficients, on a log axis.
    level
        The coverage of the intervals.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = chopit.plot.coefficients("threshold")
    >>> ax = fit.plot.coefficients(odds_ratios=True)
    """
    from cutpoints.plot.coefficient_rows import coefficient_rows

    if odds_ratios:
        require(estimate, "odds_ratios")
    return coefficient_rows(intervals({"": estimate}, parameters, odds_ratios, level), ax)


def groups(
    estimate: Estimate,
    grouping: str | None = None,
    *,
    effect: str | None = None,
    level: float = 0.95,
    ax: Any = None,
) -> Any:
    """Draw a caterpillar plot: one effect of every group, in order, with intervals.

    Parameters
    ----------
    grouping
        By default the first in the formula.
    effect
        By default the first, usually "Intercept".
    level
        The coverage of the intervals.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = multilevel.plot.groups("school")
    """
    from cutpoints.plot.caterpillar import caterpillar

    table = group_effects.group_effects(estimate, grouping, level)
    return caterpillar(table, effect, level, ax)


def trace(
    draws: Draws, parameters: str | Sequence[str] | None = None, *, ax: Any = None
) -> "Axes | np.ndarray":
    """Draw the path of each chain, in a panel for each parameter.

    Parameters
    ----------
    parameters
        As in `coefficients`. By default all, or if there are over 12, those with the fewest
        effective draws.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes or numpy.ndarray
        One for each panel.

    Examples
    --------
    >>> axes = posterior.plot.trace("age")
    """
    from cutpoints.plot.parameter_plots import traces

    return traces(chain_draws(draws, parameters), ax)


def density(
    draws: Draws,
    parameters: str | Sequence[str] | None = None,
    *,
    level: float = 0.95,
    ax: Any = None,
) -> "Axes | np.ndarray":
    """Draw each chain's density and the posterior interval.

    Parameters
    ----------
    parameters
        As in `trace`.
    level
        The coverage of the intervals.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes or numpy.ndarray
        One for each panel.

    Examples
    --------
    >>> axes = posterior.plot.density("age")
    """
    from cutpoints.plot.parameter_plots import densities

    check_level(level)
    return densities(chain_draws(draws, parameters), level, ax)


def autocorrelation(
    draws: Draws, parameters: str | Sequence[str] | None = None, *, lags: int = 20, ax: Any = None
) -> "Axes | np.ndarray":
    """Draw each chain's autocorrelation.

    Parameters
    ----------
    parameters
        As in `trace`.
    lags
        The greatest distance, in draws.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes or numpy.ndarray
        One for each panel.

    Examples
    --------
    >>> axes = posterior.plot.autocorrelation("age", lags=10)
    """
    from cutpoints.plot.parameter_plots import autocorrelations

    check_lags(lags)
    return autocorrelations(chain_draws(draws, parameters), lags, ax)
