"""One coefficient under each choice of vignettes, and at its tipping point."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cutpoints.analysis.vignettes.assumptions.sensitivity import EVERY, Sensitivity
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import FAINT, INK, MUTED, group_colours


def sensitivity_forest(found: Sensitivity, ax: Axes | None = None) -> Axes:
    """Draw the intervals, over a band as wide as the vignettes' disagreement."""
    table = found.tidy()[["estimate", "low", "high"]]
    whole, shift = table.loc[EVERY], found.tipping_point
    tipped = f"all, if seen {abs(shift):.2g} {'higher' if shift > 0 else 'lower'}"
    table = pd.concat([table, (whole + shift).to_frame(tipped).T])
    kinds = pd.factorize(np.array([name.split()[0] for name in table.index]))[0]
    rows = np.arange(len(table)) + 0.5 * kinds
    own, warning = group_colours(2)
    colours = [INK, *[own] * (len(table) - 2), warning]

    with canvas.one_panel(ax, (6.8, 2.4 + 0.24 * rows[-1])) as ax:
        band = None
        if np.isfinite(found.disagreement):
            ax.axvspan(
                *whole["estimate"] + np.array([-1, 1]) * found.disagreement, color=FAINT, zorder=0
            )
            band = "The band reaches as far as any single vignette moves the estimate."
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.hlines(rows, table["low"], table["high"], colours, linewidth=1.4)
        ax.scatter(table["estimate"].where(table["low"].notna()), rows, 20, colours, zorder=3)
        ax.set_yticks(rows, [lettering.wrap(name, 2.2, lines=1) for name in table.index])
        ax.set_ylim(rows[-1] + 0.7, -0.7)
        ax.set_xlabel(f"Coefficient, with its {100 * found.level:g}% interval")
        lettering.title(ax, f"{found.term}, by the vignettes used")
        lettering.caption(ax, found.verdict, band)
    return ax
