"""How often respondents put each pair of vignettes in the intended order."""

import numpy as np
from matplotlib.axes import Axes

from cutpoints.analysis.vignettes.ranks import VignetteOrder
from cutpoints.errors import ModelError
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import INK, level_colours
from cutpoints.plot.drawing.legends import legend_below

_CELL_FILL = 0.9
_CELL_HEIGHT = 0.62


def vignette_order(order: VignetteOrder, *, ax: Axes | None = None) -> Axes:
    """Draw a grid with a bar for each pair of vignettes: in order, tied and reversed.

    A pair that is reversed more often than it is in order has a dark frame.

    Parameters
    ----------
    order
        The result of `cutpoints.vignette_order`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = cp.plot.vignette_order(cp.vignette_order(survey, ["mild", "severe"]))
    """
    if not isinstance(order, VignetteOrder):
        raise ModelError("This picture draws the result of cp.vignette_order(data, vignettes).")
    names = order.vignettes
    side = len(names) - 1
    lower = [lettering.wrap(name, 1.2, lines=2) for name in names[:-1]]
    rows, columns = np.triu_indices(side)
    pairs = order.tidy()
    width = max(6.0, 1.3 + 1.15 * side)
    with canvas.one_panel(ax, (width, 4)) as ax:
        room = canvas.width_of(ax) - 0.6 - max(map(lettering.text_width, lower))
        low, middle, high = level_colours(3)
        corner = columns - _CELL_FILL / 2
        left, bars = corner, []
        for name, colour in (("in_order", high), ("tied", middle), ("reversed", low)):
            size = pairs[name].to_numpy() * _CELL_FILL
            bars.append(ax.barh(rows, size, _CELL_HEIGHT, left, color=colour))
            for row, start, length, share in zip(rows, left, size, pairs[name], strict=True):
                text = f"{100 * share:.0f}"
                if length * room / side > lettering.text_width(text, 8) + 0.02:
                    lettering.write_on(ax, start + length / 2, float(row), text, colour)
            left = left + size
        wrong = (pairs["reversed"] > pairs["in_order"]).to_numpy()
        ax.barh(rows[wrong], _CELL_FILL, _CELL_HEIGHT, corner[wrong], fill=False, ec=INK, lw=1.5)

        ax.set_xticks(
            range(side), [lettering.wrap(name, 0.9 * room / side, lines=3) for name in names[1:]]
        )
        ax.set_yticks(range(side), lower)
        ax.set(xlim=(-0.5, side - 0.5), ylim=(side - 0.5, -0.5))
        ax.set(xlabel="Meant to be higher", ylabel="Meant to\nbe lower")
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        lettering.title(ax, "Order of the vignettes (% of respondents)", room)
        key = legend_below(ax, bars, ["In order", "Tied", "Reversed"], room)
        note = order.description
        if wrong.any():
            note += " Framed: more often reversed than in order."
        if order.suggested != names:
            note += f" Suggested order: {' < '.join(map(str, order.suggested))}."
        lettering.footnote(ax, note, room, below=key)
        canvas.set_panel_height(ax, 0.2 + 0.45 * side)
    return ax
