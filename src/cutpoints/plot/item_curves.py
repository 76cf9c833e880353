"""Items along the trait: their answers, their information, and how groups differ on them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cutpoints.data.view.labelling import shown
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import ANSWER_LINE, INK, MUTED, answer_colours, group_colours
from cutpoints.plot.drawing.legends import legend_beside

_MOST_NAMED = 8
_MOST_ANSWERS_NAMED = 12


def answer_curves(table: pd.DataFrame, reversed_items: tuple[str, ...], ax: Any) -> Any:
    """Draw a panel for each item, with a curve for each answer."""
    items = list(table.groupby("item", sort=False))
    columns = 2 if len(items) == 4 else 3
    with canvas.panels(ax, len(items), columns=columns, size=(3.4, 2.5), sharey=True) as axes:
        keys = []
        for place, (panel, (item, rows)) in enumerate(zip(axes, items, strict=True)):
            answers, handles = list(rows.groupby("answer", sort=False)), []
            # A mirrored number is no longer the code that its label belongs to.
            turned = item in reversed_items
            names = [a if turned else shown().level(item, a) for a, _ in answers]
            for (_, curve), colour in zip(answers, answer_colours(names), strict=True):
                handles += panel.plot(curve["trait"], curve["probability"], c=colour, **ANSWER_LINE)
            keys.append((handles, names))
            panel.set(ylim=(0, 1.02), xlabel="Trait", ylabel="Probability" * (place % columns == 0))
            panel.margins(x=0)
            lettering.percent_axis(panel.yaxis)
            lettering.title(panel, f"{item} (reversed)" if turned else item, 2.3)
        alike = all(names == keys[0][1] for _, names in keys)
        for place in [min(columns, len(axes)) - 1] if alike else range(len(axes)):
            handles, names = keys[place]
            if len(names) <= _MOST_ANSWERS_NAMED:
                legend_beside(axes[place], handles[::-1], names[::-1])
        lettering.caption(axes, "Each curve is an answer.")
    return axes[0] if len(axes) == 1 else axes


def information_curves(table: pd.DataFrame, ax: Any) -> np.ndarray:
    """Draw each item's information, and beside it the error that the last column leaves."""
    each, whole = table.iloc[:, :-1], table.iloc[:, -1]
    named = each.mean().nlargest(_MOST_NAMED).index
    named = each.columns[each.columns.isin(named)]
    with canvas.panels(ax, 2, size=(4.2, 3.3)) as axes:
        scale, items = axes
        scale.plot(table.index, whole, color=INK, linewidth=1.8)
        if len(named) < each.shape[1]:
            items.plot(table.index, each.drop(columns=named), color="#cccccc", linewidth=0.8)
        handles = [
            items.plot(table.index, each[name], color=colour, linewidth=1.6)[0]
            for name, colour in zip(named, group_colours(len(named)), strict=True)
        ]
        legend_beside(items, handles, list(map(shown().term, named)))
        for panel, title in zip(axes, ["The whole scale", "Each item"], strict=True):
            panel.set(xlabel="Trait", ylabel="Information", ylim=(0, None))
            panel.margins(x=0)
            panel.grid(axis="y")
            lettering.title(panel, title, 3)
        lettering.caption(axes, "An information of 4 means an error of 0.5 on the trait.")
    return axes


def dif_panels(
    gap: pd.DataFrame,
    curves: pd.DataFrame,
    reference: str,
    flagged: list[str],
    level: float,
    ax: Any,
) -> np.ndarray:
    """Draw the gap before and after, and then each item's expected answer in each group."""
    items = list(dict.fromkeys(item for item, _ in curves.columns))
    groups = [reference, *gap.index.unique("group")]
    colours, count = dict(zip(groups, group_colours(len(groups)), strict=True)), 1 + len(items)
    columns = 2 if count == 4 else 3
    with canvas.panels(ax, count, columns=columns, size=(3.3, 2.8)) as axes:
        _gaps(axes[0], gap, colours)
        lettering.title(axes[0], f"Gap from {shown().group(reference)}", 2.6)
        for panel, item in zip(axes[1:], items, strict=True):
            handles = [panel.plot(curves[item, g], color=colours[g], lw=1.6)[0] for g in groups]
            panel.set(xlabel="Trait", ylabel="Expected answer")
            panel.margins(x=0)
            lettering.title(panel, f"{item} ({'' if item in flagged else 'not '}flagged)", 2.6)
        if items:
            legend_beside(axes[min(columns, count) - 1], handles, list(map(shown().group, groups)))
        lettering.caption(
            axes, f"Bars are {100 * level:g}% intervals. Curves that part show an unfair item."
        )
    return axes


def _gaps(ax: Axes, gap: pd.DataFrame, colours: dict[str, str]) -> None:
    groups = list(gap.groupby("group", sort=False))
    ax.axhline(0, color=MUTED, linewidth=0.8)
    for (group, rows), shift in zip(
        groups, np.linspace(-0.35, 0.35, len(groups) + 2)[1:], strict=False
    ):
        x = np.array([0, 1]) + shift
        ax.vlines(x, rows["low"], rows["high"], color=colours[str(group)], linewidth=1.5)
        ax.plot(x, rows["estimate"], "o-", color=colours[str(group)], linewidth=0.8, markersize=5)
    ax.set_xticks([0, 1], ["All items\nalike", "Flagged items\nfreed"])
    ax.set(xlim=(-0.5, 1.5), ylabel="Mean trait (sds)")
