"""Group effects in order of size, with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cutpoints.data.view.labelling import shown
from cutpoints.errors import ModelError, suggestion
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import group_colours

_MOST_NAMED = 40
_MOST_DRAWN = 300


def caterpillar(table: pd.DataFrame, effect: str | None, level: float, ax: Axes | None) -> Axes:
    """Draw one effect from a table of group effects."""
    grouping, effects = table.index.names[0], table.index.unique("effect")
    if effect is not None and effect not in effects:
        raise ModelError(f"The groups have no effect '{effect}'. {suggestion(effect, effects)}")
    effect = effect or effects[0]
    ranked = table.xs(effect, level="effect").sort_values("estimate", kind="stable")
    ranks = np.unique(
        np.linspace(0, len(ranked) - 1, min(len(ranked), _MOST_DRAWN)).round().astype(int)
    )
    drawn, named = ranked.iloc[ranks], len(ranked) <= _MOST_NAMED
    clear = ((drawn["low"] > 0) | (drawn["high"] < 0)).to_numpy()
    colours = np.where(clear, group_colours(1)[0], "#8c8c8c").tolist()

    with canvas.one_panel(ax, (6.4, 1.6 + 0.2 * len(ranked) if named else 4.6)) as ax:
        ax.axvline(0, color="#444444", linewidth=0.8)
        ax.hlines(ranks + 1, drawn["low"], drawn["high"], colours, linewidth=1.4 if named else 0.6)
        ax.scatter(
            drawn["estimate"],
            ranks + 1,
            18 if named else 3,
            colours if named else "black",
            zorder=3,
        )
        if named:
            names = [shown().level(grouping, name) for name in drawn.index]
            ax.set_yticks(ranks + 1, [lettering.wrap(name, 1.8, lines=1) for name in names])
            ax.set_ylim(0.3, len(ranked) + 0.7)
        else:
            ax.set_ylabel(f"Rank among {len(ranked):,} groups")
        what = "Latent mean" if effect == "Intercept" else f"Effect of {shown().term(effect)}"
        ax.set_xlabel("Difference from the average group")
        lettering.title(ax, f"{what} by {grouping}")
        thinned = (
            f"{len(drawn)} evenly spaced ranks are drawn." if len(drawn) < len(ranked) else None
        )
        lettering.caption(
            ax, f"Lines are {100 * level:g}% intervals, coloured where they exclude zero.", thinned
        )
    return ax
