"""Surrogate residuals against a column, against the link's quantiles, and against their order."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy import special

from cutpoints.analysis.checks.residuals import Residuals
from cutpoints.analysis.checks.smoothing import Trend, class_means, local_line
from cutpoints.data.frames import column_name
from cutpoints.data.predictors import is_factor, read_predictor, shown_order
from cutpoints.errors import DataError, ModelError
from cutpoints.estimates.estimate import Estimate
from cutpoints.inference.mcmc.diagnostics import autocorrelation
from cutpoints.likelihood.links import Array
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import ACCENT, FAINT, INK

_MOST_PEOPLE = 2_000_000  # of those behind counts
_MOST_POINTS = 1_200
_FEWEST_FOR_A_CURVE = 8
_MOST_LABELS = 40
_CAUCHY_CAP = 6.0
_TAIL_POINTS = 60
_Z = special.ndtri(0.975)
_POINT = "#8c8c8c"
_DISTRIBUTIONS = {
    "logit": "logistic",
    "probit": "normal",
    "cloglog": "smallest extreme value",
    "loglog": "largest extreme value",
    "cauchit": "Cauchy",
}


def residual_scatter(
    estimate: Estimate,
    against: str | None,
    question: str | None,
    rng: np.random.Generator,
    ax: Axes | None,
) -> Axes:
    """Draw some of the residuals, and the smoothed mean of them all."""
    found = _residuals(estimate, question, rng)
    x, values, weights = pd.Series(found.fitted), found.values, found.people.weights.values
    if against is not None:
        x = _column(estimate, against).iloc[found.people.respondents]
    name, notes = against or "Fitted latent mean", []
    known = x.notna().to_numpy() if is_factor(x) else np.isfinite(x.to_numpy())
    if not known.any():
        raise DataError(f"No respondent has a value for '{name}'.")
    if not known.all():
        x, values, weights = x[known], values[known], None if weights is None else weights[known]
        cause = "a missing value" if against else "an infinite latent mean"
        notes.append(f"Not shown: {(~known).sum():,} with {cause}.")
    if np.isinf(estimate.layout.link.variance):
        values = np.clip(values, -_CAUCHY_CAP, _CAUCHY_CAP)
        notes.append(f"Cauchy errors have no mean, so residuals are capped at ±{_CAUCHY_CAP:g}.")
    shown = rng.choice(len(values), min(len(values), _MOST_POINTS), replace=False)
    if len(shown) < len(values):
        notes.append(f"The points are {len(shown):,} of {len(values):,} people; the mean uses all.")
    banded = not estimate.problem.spec.is_survey
    with canvas.one_panel(ax) as ax:
        positions, trend, is_curve = _trend(x, values, weights, shown, rng)
        ax.plot(positions, values[shown], "o", color=_POINT, markersize=2.6, alpha=0.4, mew=0)
        ax.axhline(0, color=INK, linewidth=0.8, linestyle=(0, (4, 3)))
        low, high = trend.mean - _Z * trend.se, trend.mean + _Z * trend.se
        if is_curve:
            ax.plot(trend.x, trend.mean, color=ACCENT, linewidth=2)
            if banded:
                ax.fill_between(trend.x, low, high, color=ACCENT, alpha=0.25, linewidth=0)
        else:
            ax.plot(trend.x, trend.mean, "o", color=ACCENT, ms=5 if len(low) < 30 else 2.5)
            if banded:
                ax.vlines(trend.x, low, high, color=ACCENT, linewidth=1.2, zorder=3)
        if is_factor(x) and len(x.cat.categories) <= _MOST_LABELS:
            lettering.label_classes(ax, list(x.cat.categories), canvas.width_of(ax) - 1)
        elif is_factor(x):
            ax.set_xticks([])
            name = f"{name} ({len(x.cat.categories):,} values)"
        elif not is_curve and (against is not None or len(trend.x) == 1):
            ax.set_xticks(trend.x)
        ax.set(xlabel=name, ylabel="Surrogate residual")
        lettering.title(ax, f"Residuals of '{found.people.question}'")
        mean = "mean, with a 95% interval," if banded else "weighted mean"
        advice = f"The {mean} stays near zero if the model is right."
        lettering.caption(ax, advice, *notes, estimate.caution)
    return ax


def residual_quantiles(
    estimate: Estimate, question: str | None, rng: np.random.Generator, ax: Axes | None
) -> Axes:
    """Draw the residuals' quantiles against those of the link's distribution."""
    found, link = _residuals(estimate, question, rng), estimate.layout.link
    count, weights = len(found.values), found.people.weights.values
    # Every extreme value, and ranks that thin out towards the middle.
    from_end = np.r_[
        np.arange(1, _TAIL_POINTS), np.geomspace(_TAIL_POINTS, max(count / 2, _TAIL_POINTS), 120)
    ]
    ranks = np.r_[from_end, count + 1 - from_end, np.linspace(1, count, 100)]
    ranks = np.unique(np.clip(ranks, 1, count).astype(int))
    if weights is None:
        observed, shares = np.sort(found.values)[ranks - 1], (ranks - 0.5) / count
    else:
        order = np.argsort(found.values)
        observed = found.values[order[ranks - 1]]
        shares = ((np.cumsum(weights[order]) - weights[order] / 2) / weights.sum())[ranks - 1]
    expected = link.quantile(shares) - link.centre
    note = "Points follow the line if the link is right."
    with canvas.one_panel(ax, (4.8, 4.5)) as ax:
        if not estimate.problem.spec.is_survey:
            ends = special.betaincinv(ranks, count + 1 - ranks, np.array([[0.025], [0.975]]))
            low, high = link.quantile(ends) - link.centre
            ax.fill_between(expected, low, high, color=FAINT, linewidth=0)
            note += " The band is the 95% range of each point."
        ax.plot(expected[[0, -1]], expected[[0, -1]], color=INK, linewidth=0.8)
        ax.plot(expected, observed, "o", color=ACCENT, markersize=3, mew=0)
        if np.isinf(link.variance):
            ax.set(xscale="symlog", yscale="symlog")
        ax.set_xlabel(f"Quantile of the {_DISTRIBUTIONS[link.name]} distribution")
        ax.set_ylabel("Surrogate residual")
        lettering.title(ax, f"Q-Q plot of '{found.people.question}'")
        lettering.caption(ax, note, estimate.caution)
    return ax


def residual_autocorrelation(
    estimate: Estimate, lags: int, question: str | None, rng: np.random.Generator, ax: Axes | None
) -> Axes:
    """Draw the residuals' correlation with those of earlier rows."""
    if estimate.problem.data.weighting.counts is not None:
        raise ModelError(
            "Autocorrelation follows people in the order of the rows, and a table of counts has "
            "lost that order. Use data with a row for each person."
        )
    found, link = _residuals(estimate, question, rng), estimate.layout.link
    values = link.cdf(found.values) if np.isinf(link.variance) else found.values
    correlations, bound = autocorrelation(values, lags)[1:], _Z / np.sqrt(len(values))
    with canvas.one_panel(ax, (6.4, 3.2)) as ax:
        steps = np.arange(1, len(correlations) + 1)
        ax.axhspan(-bound, bound, color=FAINT, linewidth=0)
        ax.axhline(0, color=INK, linewidth=0.8)
        ax.vlines(steps, 0, correlations, color=ACCENT)
        ax.plot(steps, correlations, "o", color=ACCENT, markersize=3.5)
        reach = max(2 * bound, 1.15 * np.abs(correlations).max())
        ax.set(xlabel="Rows apart", ylabel="Autocorrelation", ylim=(-reach, reach))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        lettering.title(ax, f"Residuals of '{found.people.question}' in row order")
        note = (
            "For independent people, 95% of points lie in the band. Rows sorted by answer will not."
        )
        lettering.caption(ax, note, estimate.caution)
    return ax


def _residuals(estimate: Estimate, question: str | None, rng: np.random.Generator) -> Residuals:
    return Residuals.of(estimate, "surrogate", question, rng, _MOST_PEOPLE).defined()


def _column(estimate: Estimate, name: str) -> pd.Series:
    problem = estimate.problem
    name = column_name(problem.data.source, name) or name
    x = read_predictor(problem.data.table([name], problem.spec.missing), name, None, factor=False)
    return x.cat.reorder_categories(x.cat.categories[shown_order(x.dtype)]) if is_factor(x) else x


def _trend(
    x: pd.Series, values: Array, weights: Array | None, shown: Array, rng: np.random.Generator
) -> tuple[Array, Trend, bool]:
    """Return where the shown points go, the mean along x, and whether that is a curve."""
    if is_factor(x):
        classes = x.array.codes.astype(np.intp)
        places = np.arange(len(x.cat.categories))
    else:
        numbers = x.to_numpy()
        if len(places := np.sort(pd.unique(numbers))) >= _FEWEST_FOR_A_CURVE:
            return numbers[shown], local_line(numbers, values, weights), True
        classes = np.searchsorted(places, numbers)
    trend = class_means(classes, values, weights)
    room = np.diff(places).min() if len(places) > 1 else 1
    jitter = rng.uniform(-0.2, 0.2, len(shown)) * room
    return places[classes[shown]] + jitter, trend._replace(x=places[trend.x]), False
