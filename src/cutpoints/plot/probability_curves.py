"""Each answer's probability, or one share or mean, against a predictor."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cutpoints.analysis.describe.scores import Scores
from cutpoints.analysis.predict.effect_grid import EffectGrid
from cutpoints.data.view.labelling import shown
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import ANSWER_LINE, group_colours, modelled_colours
from cutpoints.plot.drawing.legends import legend_beside

_MOST_CURVES = 7
_GROUP_LINE = {"lw": 1.8}


def probability_curves(grid: EffectGrid, level: float, stacked: bool | None, ax: Any) -> Any:
    """Draw a panel for each group: curves with bands, points with bars for a factor, or stacks."""
    count = len(grid.panels)
    stacked = len(grid.answers) > _MOST_CURVES if stacked is None else stacked
    columns = 2 if count == 4 else min(count, 3)
    width = {1: 6.8, 2: 3.9, 3: 3.1}[columns]
    if not grid.continuous and len(grid.values) > 6:
        columns, width = 1, max(6.8, 0.36 * len(grid.values))
    size = (width, 4.0 if count == 1 else 3.3)
    colours = modelled_colours(grid.answers)
    top = np.nanmax(np.fmax(grid.probabilities.high, grid.probabilities.estimate), initial=0.01)
    with canvas.panels(ax, count, columns=columns, size=size, sharey=True) as axes:
        for place, (panel, name) in enumerate(zip(axes, grid.panels, strict=True)):
            estimates, _, lows, highs = (part[:, place] for part in grid.probabilities)
            if stacked:
                handles = _stacks(panel, grid, estimates, colours)
            else:
                draw = _curves if grid.continuous else _points
                handles = draw(panel, grid.values, estimates, lows, highs, colours, ANSWER_LINE)
            _label_predictor(panel, grid, width - (2.2 if columns == 1 else 1.2))
            lettering.percent_axis(panel.yaxis)
            panel.set_ylim(0, 1 if stacked else min(1.01, 1.05 * top))
            if place % columns == 0:
                panel.set_ylabel("Probability of the answer")
            lettering.title(panel, name or f"Each answer by {grid.predictor}", width - 1)
        answers = list(map(shown().answer, grid.answers[::-1]))
        legend_beside(axes[columns - 1], handles[::-1], answers, shown().column(grid.question))
        lettering.caption(axes, None if stacked else _intervals(grid, level), *grid.notes)
    return axes[0] if count == 1 else axes


def score_curves(grid: EffectGrid, scores: Scores, level: float, ax: Axes | None) -> Axes:
    """Draw one share or mean, with every group in the same panel."""
    count, labels = len(grid.panels), shown()
    width = 6.8 if grid.continuous else max(6.8, 0.3 * len(grid.values) + 1.5 * (count > 1))
    estimates, _, lows, highs = (part[0] for part in grid.probabilities)
    with canvas.one_panel(ax, (width, 4.2)) as ax:
        draw = _curves if grid.continuous else _points
        handles = draw(ax, grid.values, estimates, lows, highs, group_colours(count), _GROUP_LINE)
        room = canvas.width_of(ax) - (2.4 if count > 1 else 1)
        _label_predictor(ax, grid, room)
        measure = scores.name[0].upper() + scores.name[1:]
        if scores.is_share and scores.values.any() and not scores.name.startswith("mean"):
            counted = [labels.answer(grid.answers[k]) for k in np.flatnonzero(scores.values)]
            measure = f"Probability of {lettering.run_of(counted)}"
            lettering.percent_axis(ax.yaxis)
            ax.set_ylim(0, 1.01)
        ax.set_ylabel(lettering.wrap(measure, 2.6, lines=3))
        lettering.title(ax, labels.column(grid.question), room + 0.6)
        if count > 1:
            names = list(map(labels.prose, grid.panels))
            heads, _, tails = zip(*(name.partition(" = ") for name in names), strict=True)
            if all(name.count(" = ") == 1 for name in names):
                legend_beside(ax, handles, tails, heads[0])
            else:
                legend_beside(ax, handles, names)
        lettering.caption(ax, _intervals(grid, level), *grid.notes)
    return ax


def _intervals(grid: EffectGrid, level: float) -> str:
    return f"{'Bands' if grid.continuous else 'Bars'} are {100 * level:g}% intervals."


def _label_predictor(ax: Axes, grid: EffectGrid, inches: float) -> None:
    if not grid.continuous:
        labels = [f"{x:.6g}" if isinstance(x, float) else x for x in grid.values]
        lettering.label_classes(ax, [shown().level(grid.predictor, x) for x in labels], inches)
    ax.set_xlabel(lettering.wrap(shown().column(grid.predictor), inches))
    ax.grid(axis="y")


def _stacks(ax: Axes, grid: EffectGrid, estimates: Any, colours: list[str]) -> list:
    edge: dict[str, Any] = {"edgecolor": "white", "linewidth": 0.5}
    if grid.continuous:
        order = np.argsort(x := np.asarray(grid.values, float))
        ax.margins(x=0)
        return ax.stackplot(x[order], estimates[:, order], colors=colours, **edge)
    return [
        ax.bar(range(len(size)), size, 0.75, end - size, color=colour, **edge)
        for size, end, colour in zip(estimates, estimates.cumsum(axis=0), colours, strict=True)
    ]


def _curves(
    ax: Axes, values: list, estimates: Any, lows: Any, highs: Any, colours: list[str], line: dict
) -> list:
    order = np.argsort(np.asarray(values, float))
    x, handles = np.asarray(values, float)[order], []
    alpha = 0.3 if line is ANSWER_LINE else min(0.2, 0.6 / len(colours))
    for estimate, low, high, colour in zip(estimates, lows, highs, colours, strict=True):
        ax.fill_between(x, low[order], high[order], color=colour, alpha=alpha, linewidth=0)
        handles += ax.plot(x, estimate[order], color=colour, **line)
    ax.margins(x=0)
    return handles


def _points(
    ax: Axes, values: list, estimates: Any, lows: Any, highs: Any, colours: list[str], line: dict
) -> list:
    handles, size = [], 5.5 if len(values) <= 10 else 3.5
    shifts = np.linspace(-0.3, 0.3, len(colours)) * min(1, (len(colours) - 1) / 4)
    for estimate, low, high, colour, shift in zip(
        estimates, lows, highs, colours, shifts, strict=True
    ):
        x = np.arange(len(values)) + shift
        ax.vlines(x, low, high, color=colour, **line)
        handles += ax.plot(x, estimate, "o", color=colour, markersize=size, **line)
    for left in range(1, len(values), 2):
        ax.axvspan(left - 0.5, left + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
    return handles
