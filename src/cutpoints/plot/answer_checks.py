"""Observed answers beside simulated ones: their shares, and person by person."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from cutpoints.analysis.checks.classification import Classification
from cutpoints.analysis.checks.predictive_check import PredictiveCheck
from cutpoints.data.view.labelling import shown
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import INK
from cutpoints.plot.drawing.legends import legend_beside

_MOST_PANELS = 12
_MOST_WRITTEN = 12
_BAR = "#c9d9e6"
_MISS = "#d55e00"
_BLUES = LinearSegmentedColormap.from_list("blues", ["#ffffff", "#77b1d7", "#0f3b68"])


def share_bars(check: PredictiveCheck, ax: Any) -> Any:
    """Draw the observed shares as bars, and the simulated ones as points with ranges."""
    table, note = check.tidy(), None
    misfit = (table["z"] ** 2).groupby("group", sort=False).sum()
    names = list(misfit.index[misfit.index.isin(misfit.nlargest(_MOST_PANELS).index)])
    if len(names) < len(misfit):
        note = f"These {len(names)} of the {len(misfit):,} groups fit worst."
    columns = 2 if len(names) == 4 else min(len(names), 3)
    height = min(0.36 * len(table) / len(misfit), 4.0)
    size = ({1: 6.8, 2: 4.0, 3: 3.3}[columns], height + 1.0)
    with canvas.panels(ax, len(names), columns=columns, size=size, sharey=True) as axes:
        for place, (panel, name) in enumerate(zip(axes, names, strict=True)):
            part = table.xs(name, level="group")
            y, marker = np.arange(len(part)), 4.5 if len(part) <= 20 else 2
            bars = panel.barh(y, part["observed"], 0.75, color=_BAR)
            colours = np.where(part["outside"], _MISS, INK)
            panel.hlines(y, part["low"], part["high"], colors=colours, linewidth=1.3)
            points = [
                panel.plot(part["expected"][rows], y[rows], shape, color=colour, ms=marker)[0]
                for rows, shape, colour in (
                    (~part["outside"], "o", INK),
                    (part["outside"], "D", _MISS),
                )
            ]
            lettering.label_rows(panel, list(map(shown().answer, part.index)), height)
            lettering.percent_axis(panel.xaxis)
            panel.set_xlim(0, 1.05 * table.loc[names, ["observed", "high"]].max(axis=None))
            panel.grid(axis="x")
            if place % columns == 0:
                panel.set_ylabel(lettering.wrap(shown().brief(check.question), height))
            if place >= len(names) - columns:
                panel.set_xlabel("Share of people")
            title = f"{shown().brief(check.by[0])}: " if len(check.by) == 1 else ""
            title = title * (len(title) < 30 or len(names) == 1) + str(shown().group(name))
            lettering.title(panel, title if check.by else "Predictive check", size[0] - 1.2)
        keys = ["Observed", "Simulated", "Simulated, out of range"][: 2 + table["outside"].any()]
        legend_beside(axes[columns - 1], [bars, *points][: len(keys)], keys)
        ranges = f"Lines hold {100 * check.level:g}% of the simulated surveys."
        lettering.caption(axes, check.verdict, ranges, note)
    return axes[0] if len(names) == 1 else axes


def classification_grid(result: Classification, ax: Axes | None) -> Axes:
    """Draw, for the people who gave each answer, the shares of their simulated answers."""
    table = result.table
    shares = table.div(table.sum(axis=1), axis=0).to_numpy()
    count, top = len(table), np.nanmax(shares)
    with canvas.one_panel(ax, (6.0, 5.0)) as ax:
        ax.imshow(
            shares,
            cmap=_BLUES,
            vmin=0,
            vmax=top,
            origin="lower",
            aspect="auto",
            interpolation="none",
        )
        if count <= _MOST_WRITTEN:
            for row, place in zip(*np.nonzero(np.isfinite(shares)), strict=True):
                share = shares[row, place]
                lettering.write_on(ax, place, row, f"{share:.0%}", _BLUES(share / top))
            steps = np.arange(count)
            ax.bar(steps, 1, 1, steps - 0.5, fill=False, ec=INK, lw=1.1, clip_on=False)
        lettering.label_classes(
            ax, list(map(shown().answer, table.columns)), canvas.width_of(ax) - 1.6
        )
        lettering.label_rows(ax, list(map(shown().answer, table.index)), 3.7)
        ax.set(xlabel="Simulated answer", ylabel="Observed answer")
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        lettering.title(ax, f"Observed and simulated answers to '{result.question}'")
        accuracy = (
            f"Each row adds up to 100%. The answers agree for {result.accuracy:.1%} "
            f"of people, against {result.baseline:.1%} with no predictors."
        )
        lettering.caption(ax, accuracy, result.description)
    return ax
