"""Parameters with their intervals, of one model or of several together."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from cutpoints.analysis.describe.parameters import Intervals, Names, intervals
from cutpoints.display import numbers
from cutpoints.errors import ModelError
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import ACCENT, GROUP_COLOURS, MUTED
from cutpoints.plot.drawing.legends import legend_below

_MOST_PANELS, _MOST_ROWS = 24, 250
_TERM_WIDTH, _ITEM_LABEL = 2.3, 2.2
_MARKERS = "osD^vPXp"
_SMALL = canvas.FONT_SIZE - 1


def coefficients(
    *results: Any,
    parameters: Names = None,
    odds_ratios: bool = False,
    level: float = 0.95,
    ax: Axes | None = None,
    **named: Any,
) -> Axes:
    """Draw several models' estimates together, with a colour for each model.

    Parameters
    ----------
    *results, **named
        Up to eight fits or posteriors. Those without a name are called (1), (2) and so on.
    parameters, odds_ratios, level, ax
        As in `result.plot.coefficients`. A parameter need not be in every model.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = cp.plot.coefficients(Plain=fit, Multilevel=multilevel, odds_ratios=True)
    """
    everyone = {f"({place})": result for place, result in enumerate(results, 1)} | named
    count, are_results = len(results) + len(named), (hasattr(x, "coef") for x in everyone.values())
    if not (0 < len(everyone) == count <= len(_MARKERS) and all(are_results)):
        raise ModelError(
            f"Give 1 to {len(_MARKERS)} results of fit() or sample(), each as its own argument and "
            "under its own name, like coefficients(Small=small, Large=large)."
        )
    for name, result in everyone.items() if odds_ratios else ():
        try:
            result.odds_ratios(level)
        except ModelError as error:
            raise ModelError(f"The model '{name}' has no odds ratios. {error}") from None
    estimates = {name: result._estimate for name, result in everyone.items()}
    found = intervals(estimates, parameters, odds_ratios, level)
    found.notes.extend(f"{name}: {one.caution}" for name, one in estimates.items() if one.caution)
    return coefficient_rows(found, ax)


def coefficient_rows(found: Intervals, ax: Axes | None) -> Axes:
    """Draw a row for each parameter: its estimate, and its interval as a line and in figures."""
    models, null = len(found.models), float(found.odds_ratios)
    labels = [lettering.wrap(row.label, 2.6, lines=3) for row in found.rows]
    lines = np.array([label.count("\n") + 1 for label in labels])
    drawn = np.array([1 if row.is_heading else models for row in found.rows])
    # Each row is one unit high for each line of text that it needs.
    heights = np.maximum(lines, 0.9 * drawn) + (0.3 if len(labels) <= 30 or models > 1 else 0.1)
    gaps = 0.5 * np.array([row.starts_group for row in found.rows])
    ends = (heights + gaps).cumsum()
    centres = ends - heights / 2
    with canvas.one_panel(ax, (5.6 + max(map(lettering.text_width, labels)), 4)) as ax:
        ax.axvline(null, color=MUTED, linewidth=0.8)
        handles = [
            _model(ax, found, place, centres + 0.9 * (place - (models - 1) / 2))
            for place in range(models)
        ]
        ax.set_yticks(centres, labels)
        for tick, row in zip(ax.get_yticklabels(), found.rows, strict=True):
            tick.set_fontweight("bold" if row.is_heading else "normal")
        ax.set(ylim=(ends[-1] + 0.3, 0), xlabel=found.measure)
        if found.odds_ratios:
            _ratio_axis(ax)
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.grid(axis="x")
        lettering.title(ax, found.title, 4.4)
        if models > 1:
            key = legend_below(ax, handles, found.models, 4.4)
            lettering.footnote(ax, " ".join(found.notes), 4.6, below=key)
        canvas.set_panel_height(ax, canvas.LINE_HEIGHT * max(ends[-1] + 0.3, 4))
        if models == 1:
            lettering.caption(ax, *found.notes)
    return ax


def _model(ax: Axes, found: Intervals, place: int, y: np.ndarray) -> Any:
    value, low, high = found.values[place].T
    colour, marker, edge = GROUP_COLOURS[place], _MARKERS[place], ax.get_yaxis_transform()
    is_reference, finite = found.references[place], np.isfinite(value)
    scale = np.exp if found.odds_ratios else np.asarray
    ax.hlines(y[finite], scale(low[finite]), scale(high[finite]), color=colour, linewidth=1.5)
    (points,) = ax.plot(scale(value[finite]), y[finite], marker, color=colour, markersize=4.5)
    for sign, x, arrow in ((-1, 0.015, "<"), (1, 0.985, ">")):
        if len(away := y[value == sign * np.inf]):
            ax.plot(np.full(len(away), x), away, arrow, c=colour, transform=edge, scalex=False)
    if is_reference.any():
        nulls = scale(np.zeros(is_reference.sum()))
        ax.plot(nulls, y[is_reference], marker, color=colour, markersize=4.5, mfc="white")
    style = {"fontsize": _SMALL, "color": MUTED if len(found.models) == 1 else colour}
    for row in np.flatnonzero(~np.isnan(value) | is_reference):
        figures = scale(found.values[place, row])
        # The column has three decimals, but for an interval that they would blur.
        middle, start, end, _ = numbers(*figures, 0.1 * (high[row] > low[row] + 0.01))
        text = "reference" if is_reference[row] else middle + f"  ({start}, {end})" * bool(start)
        ax.text(1.02, y[row], text, style, transform=edge, va="center_baseline")
    return points


def _ratio_axis(ax: Axes) -> None:
    """Use a log scale, on which halving and doubling are equally far from 1, with round ticks."""
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    steps = (1, 2, 5) if high / low < 300 else (1,)
    ticks = LogLocator(subs=steps, numticks=8).tick_values(low, high)
    if high / low < 5:
        ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    ax.set_xticks([tick for tick in ticks if low <= tick <= high])
    ax.xaxis.set_major_formatter(FuncFormatter("{:.7g}".format))
    ax.xaxis.set_minor_locator(NullLocator())


def item_effects(table: pd.DataFrame, level: float, note: str, ax: Any) -> Any:
    """Draw each `item` and `term` with its interval, filled where it `is_clear`."""
    items, terms = pd.Index(table["item"].unique()), table["term"].unique()
    if len(terms) > _MOST_PANELS or len(items) > _MOST_ROWS:
        raise ModelError(
            f"The picture would have {len(terms):,} panels of {len(items):,} items, and it can "
            f"show {_MOST_PANELS} of {_MOST_ROWS}. Fit fewer at a time."
        )
    labels = [lettering.wrap(item, _ITEM_LABEL, lines=2) for item in items]
    columns, pitch = min(len(terms), 3), 0.36 if "\n" in "".join(labels) else 0.22
    size = (
        _TERM_WIDTH + (1 + max(map(lettering.text_width, labels))) / columns,
        1.4 + pitch * len(items),
    )
    with canvas.panels(ax, len(terms), columns=columns, size=size) as axes:
        for place, (panel, term) in enumerate(zip(axes, terms, strict=True)):
            own = table[(table["term"] == term) & np.isfinite(table["estimate"])]
            rows = items.get_indexer(own["item"])
            panel.axvline(0, color=MUTED, linewidth=0.8)
            panel.hlines(rows, own["low"], own["high"], color=ACCENT, linewidth=1.3)
            faces = np.where(own["is_clear"], ACCENT, "white")
            panel.scatter(own["estimate"], rows, 24, list(faces), edgecolors=ACCENT, zorder=3)
            named = ax is not None or place % columns == 0
            panel.set_yticks(range(len(items)), labels if named else [""] * len(items))
            panel.set(ylim=(len(items) - 0.5, -0.5), xlabel="Coefficient")
            panel.xaxis.set_major_locator(MaxNLocator(4))
            panel.tick_params(axis="y", length=0)
            panel.spines["left"].set_visible(False)
            panel.grid(axis="y")
            lettering.title(panel, term, _TERM_WIDTH - 0.2)
        gaps = "Infinite estimates are not drawn." * bool(np.isinf(table["estimate"]).any())
        lines = f"Right of zero means higher answers. Lines are {100 * level:g}% intervals."
        lettering.caption(axes, lines, note, gaps)
    return axes[0] if len(axes) == 1 else axes
