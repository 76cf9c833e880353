"""Groups' ranks before and after adjusting for reporting style."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cutpoints.analysis.vignettes.adjusted.league import League
from cutpoints.data.view.labelling import shown
from cutpoints.errors import ModelError
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import MUTED, group_colours
from cutpoints.plot.drawing.legends import legend

_MOST_GROUPS = 80


def league_ranks(league: League, ax: Axes | None = None) -> Axes:
    """Draw each group's two ranks with their intervals, in the adjusted order."""
    if (count := len(league.adjusted)) > _MOST_GROUPS:
        raise ModelError(
            f"That would be {count} rows, and one picture holds {_MOST_GROUPS}. Print league(), "
            "or group by columns with fewer values."
        )
    rows, colour, labels = np.arange(count), group_colours(1)[0], shown()
    with canvas.one_panel(ax, (6.4, 2.6 + 0.34 * count)) as ax:
        for table, y, edge, face, name in (
            (league.own, rows - 0.16, MUTED, "white", "Before adjusting"),
            (league.adjusted, rows + 0.16, colour, colour, "After"),
        ):
            ax.hlines(y, table["rank_low"], table["rank_high"], edge, linewidth=1.4)
            ax.scatter(table["rank"], y, 24, face, edgecolors=edge, zorder=3, label=name)
        names = (labels.group(name) for name in league.adjusted.index)
        ax.set_yticks(rows, [lettering.wrap(name, 2.0, lines=2) for name in names])
        ax.set(xlim=(0.5, count + 0.5), ylim=(count - 0.4, -1.5))
        ticks = MaxNLocator(15, integer=True).tick_values(1, count)
        ax.set_xticks(sorted({1, *(int(x) for x in ticks if 1 <= x <= count)}))
        ax.set_xlabel(f"Rank, with its {100 * league.level:g}% interval (1 is the highest)")
        legend(ax, *ax.get_legend_handles_labels(), loc="upper center", ncols=2, borderaxespad=0)
        lettering.title(ax, labels.prose(f"{league.question}: groups by the {league.measure}"))
        lettering.caption(ax, league.verdict, labels.prose(" ".join(league.notes)))
    return ax
