"""Each answer's probability against a predictor."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cutpoints.analysis.predict.effect_grid import EffectGrid
from cutpoints.data.view.labelling import shown
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import ordered_colours
from cutpoints.plot.drawing.legends import legend_beside


def probability_curves(grid: EffectGrid, level: float, ax: Any) -> Any:
    """Draw a panel for each group: curves with bands, or points with bars for a factor."""
    count = len(grid.panels)
    columns = 2 if count == 4 else min(count, 3)
    width = {1: 6.8, 2: 3.9, 3: 3.1}[columns]
    if not grid.continuous and len(grid.values) > 6:
        columns, width = 1, max(6.8, 0.36 * len(grid.values))
    size = (width, 4.0 if count == 1 else 3.3)
    colours = ordered_colours(len(grid.answers))
    with canvas.panels(ax, count, columns=columns, size=size, sharey=True) as axes:
        for place, (panel, name) in enumerate(zip(axes, grid.panels, strict=True)):
            estimates, _, lows, highs = (part[:, place] for part in grid.probabilities)
            draw = _curves if grid.continuous else _points
            handles = draw(panel, grid.values, estimates, lows, highs, colours)
            if not grid.continuous:
                labels = [f"{x:.6g}" if isinstance(x, float) else x for x in grid.values]
                labels = [shown().level(grid.predictor, x) for x in labels]
                lettering.label_classes(panel, labels, width - 1.2)
            panel.set_xlabel(lettering.wrap(shown().column(grid.predictor), width - 1))
            lettering.percent_axis(panel.yaxis)
            panel.grid(axis="y")
            if place % columns == 0:
                panel.set_ylabel("Probability of the answer")
            lettering.title(panel, name or f"Each answer by {grid.predictor}", width - 1)
        top = np.nanmax(np.fmax(grid.probabilities.high, grid.probabilities.estimate), initial=0.01)
        for panel in axes:
            panel.set_ylim(0, min(1.01, 1.05 * top))
        answers = list(map(shown().answer, grid.answers[::-1]))
        legend_beside(axes[columns - 1], handles[::-1], answers, shown().column(grid.question))
        kind = "Bands" if grid.continuous else "Bars"
        lettering.caption(axes, f"{kind} are {100 * level:g}% intervals.", *grid.notes)
    return axes[0] if count == 1 else axes


def _curves(
    ax: Axes, values: list, estimates: Any, lows: Any, highs: Any, colours: list[str]
) -> list:
    order = np.argsort(np.asarray(values, float))
    x, handles = np.asarray(values, float)[order], []
    for estimate, low, high, colour in zip(estimates, lows, highs, colours, strict=True):
        ax.fill_between(x, low[order], high[order], color=colour, alpha=0.2, linewidth=0)
        handles += ax.plot(x, estimate[order], color=colour, linewidth=1.8)
    ax.margins(x=0)
    return handles


def _points(
    ax: Axes, values: list, estimates: Any, lows: Any, highs: Any, colours: list[str]
) -> list:
    handles, size = [], 5 if len(values) <= 10 else 3
    shifts = np.linspace(-0.3, 0.3, len(colours)) * min(1, len(colours) / 5)
    for estimate, low, high, colour, shift in zip(
        estimates, lows, highs, colours, shifts, strict=True
    ):
        x = np.arange(len(values)) + shift
        ax.vlines(x, low, high, color=colour, linewidth=1.3)
        handles += ax.plot(x, estimate, "o", color=colour, markersize=size)
    for left in range(1, len(values), 2):
        ax.axvspan(left - 0.5, left + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
    return handles
