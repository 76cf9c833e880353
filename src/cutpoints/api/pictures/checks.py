"""Pictures of a model against its data."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cutpoints.analysis.checks.residual_patterns import correlogram, quantiles, scatter
from cutpoints.api.methods import checks
from cutpoints.api.methods.checks import generator
from cutpoints.data.groups import By
from cutpoints.errors import check_whole
from cutpoints.estimates.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LAGS = 1_000


def residuals(
    estimate: Estimate,
    against: str | None = None,
    *,
    seed: int | None = None,
    question: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw surrogate residuals and their smoothed mean.

    Parameters
    ----------
    against
        Any column of the data, in the model or not. By default the fitted latent mean.
    seed
        Makes the random part repeatable.
    question
        As in `Result.predict`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = fit.plot.residuals("age", seed=1)
    """
    from cutpoints.plot.residual_plots import residual_scatter

    return residual_scatter(scatter(estimate, against, question, generator(seed)), ax)


def qq(
    estimate: Estimate,
    *,
    seed: int | None = None,
    question: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the quantiles of the surrogate residuals against those of the link.

    Parameters
    ----------
    seed
        Makes the random part repeatable.
    question
        As in `Result.predict`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = fit.plot.qq(seed=1)
    """
    from cutpoints.plot.residual_plots import residual_quantiles

    return residual_quantiles(quantiles(estimate, question, generator(seed)), ax)


def residual_autocorrelation(
    estimate: Estimate,
    *,
    lags: int = 30,
    seed: int | None = None,
    question: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the correlation of surrogate residuals that are up to `lags` rows apart.

    Parameters
    ----------
    lags
        The greatest distance, in rows.
    seed
        Makes the random part repeatable.
    question
        As in `Result.predict`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = fit.plot.residual_autocorrelation(lags=10, seed=1)
    """
    from cutpoints.plot.residual_plots import residual_autocorrelation

    check_lags(lags)
    return residual_autocorrelation(correlogram(estimate, lags, question, generator(seed)), ax)


def predictive_check(
    estimate: Estimate, by: By | None = None, *, ax: Any = None, **options: Any
) -> "Axes | np.ndarray":
    """Draw observed and simulated shares.

    Parameters
    ----------
    by, **options
        As in `Result.predictive_check`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes or numpy.ndarray
        One for each panel.

    Examples
    --------
    >>> axes = fit.plot.predictive_check("sex", repeats=200, seed=1)
    """
    from cutpoints.plot.answer_checks import share_bars

    return share_bars(checks.predictive_check(estimate, by, **options), ax)


def classification(estimate: Estimate, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
    """Draw observed against simulated answers.

    Parameters
    ----------
    ax
        Where to draw. By default, a new figure.
    **options
        As in `Result.classification`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = fit.plot.classification()
    """
    from cutpoints.plot.answer_checks import classification_grid

    return classification_grid(checks.classification(estimate, **options), ax)


def check_lags(lags: int) -> None:
    check_whole("lags", lags, 1, _MOST_LAGS)
