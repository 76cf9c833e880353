"""Diverging bars of a model's vignette answers or adjusted answers."""

from matplotlib.axes import Axes

from cutpoints.analysis.vignettes.adjusted.tables import ExplainedShares
from cutpoints.plot.diverging_bars import draw_bars
from cutpoints.plot.drawing import canvas, lettering


def explained_bars(table: ExplainedShares, ax: Axes | None = None) -> Axes:
    """Draw the shares under their own title, above any wording that all the questions share."""
    with canvas.one_panel(ax, (7.5, 4)) as ax:
        draw_bars(ax, table, percent=True)
        stem = " ".join(ax.get_title().split())
        lettering.title(
            ax, f"{table.title}: {stem}" if stem else table.title, 0.75 * canvas.width_of(ax)
        )
        # The bars are laid out in inches.
        canvas.set_panel_height(ax, ax.get_ylim()[0])
    return ax
