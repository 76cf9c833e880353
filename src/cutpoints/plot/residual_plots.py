"""Surrogate residuals against a column, against the link's quantiles, and against their order."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy import special

from cutpoints.analysis.checks.residual_patterns import Correlogram, Quantiles, Scatter
from cutpoints.data.view.labelling import shown
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import ACCENT, FAINT, INK

_MOST_LABELS = 40
_Z = special.ndtri(0.975)
_POINT = "#8c8c8c"
_DISTRIBUTIONS = {
    "logit": "logistic",
    "probit": "normal",
    "cloglog": "smallest extreme value",
    "loglog": "largest extreme value",
    "cauchit": "Cauchy",
}


def residual_scatter(found: Scatter, ax: Axes | None) -> Axes:
    """Draw some of the residuals, and the smoothed mean of them all."""
    name, trend, banded = found.against or "Fitted latent mean", found.trend, found.has_errors
    with canvas.one_panel(ax) as ax:
        ax.plot(found.x, found.y, "o", color=_POINT, markersize=2.6, alpha=0.4, mew=0)
        ax.axhline(0, color=INK, linewidth=0.8, linestyle=(0, (4, 3)))
        low, high = trend.mean - _Z * trend.se, trend.mean + _Z * trend.se
        if found.is_curve:
            ax.plot(trend.x, trend.mean, color=ACCENT, linewidth=2)
            if banded:
                ax.fill_between(trend.x, low, high, color=ACCENT, alpha=0.25, linewidth=0)
        else:
            ax.plot(trend.x, trend.mean, "o", color=ACCENT, ms=5 if len(low) < 30 else 2.5)
            if banded:
                ax.vlines(trend.x, low, high, color=ACCENT, linewidth=1.2, zorder=3)
        if found.classes and len(found.classes) <= _MOST_LABELS:
            lettering.label_classes(
                ax, [shown().level(name, x) for x in found.classes], canvas.width_of(ax) - 1
            )
        elif found.classes:
            ax.set_xticks([])
            name = f"{name} ({len(found.classes):,} values)"
        elif not found.is_curve and (found.against is not None or len(trend.x) == 1):
            ax.set_xticks(trend.x)
        ax.set(xlabel=shown().brief(name), ylabel="Surrogate residual")
        lettering.title(ax, f"Residuals of '{found.question}'")
        mean = "mean, with a 95% interval," if banded else "weighted mean"
        advice = f"The {mean} stays near zero if the model is right."
        lettering.caption(ax, advice, *found.notes)
    return ax


def residual_quantiles(found: Quantiles, ax: Axes | None) -> Axes:
    """Draw the residuals' quantiles against those of the link's distribution."""
    expected = found.expected
    note = "Points follow the line if the link is right."
    with canvas.one_panel(ax, (4.8, 4.5)) as ax:
        if found.band is not None:
            ax.fill_between(expected, found.band[0], found.band[1], color=FAINT, linewidth=0)
            note += " The band is the 95% range of each point."
        ax.plot(expected[[0, -1]], expected[[0, -1]], color=INK, linewidth=0.8)
        ax.plot(expected, found.observed, "o", color=ACCENT, markersize=3, mew=0)
        if found.link == "cauchit":
            ax.set(xscale="symlog", yscale="symlog")
        ax.set_xlabel(f"Quantile of the {_DISTRIBUTIONS[found.link]} distribution")
        ax.set_ylabel("Surrogate residual")
        lettering.title(ax, f"Q-Q plot of '{found.question}'")
        lettering.caption(ax, note)
    return ax


def residual_autocorrelation(found: Correlogram, ax: Axes | None) -> Axes:
    """Draw the residuals' correlation with those of earlier rows."""
    correlations, bound = found.correlations, _Z / np.sqrt(found.people)
    with canvas.one_panel(ax, (6.4, 3.2)) as ax:
        steps = np.arange(1, len(correlations) + 1)
        ax.axhspan(-bound, bound, color=FAINT, linewidth=0)
        ax.axhline(0, color=INK, linewidth=0.8)
        ax.vlines(steps, 0, correlations, color=ACCENT)
        ax.plot(steps, correlations, "o", color=ACCENT, markersize=3.5)
        reach = max(2 * bound, 1.15 * np.abs(correlations).max())
        ax.set(xlabel="Rows apart", ylabel="Autocorrelation", ylim=(-reach, reach))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        lettering.title(ax, f"Residuals of '{found.question}' in row order")
        note = (
            "For independent people, 95% of points lie in the band. Rows sorted by answer will not."
        )
        lettering.caption(ax, note)
    return ax
