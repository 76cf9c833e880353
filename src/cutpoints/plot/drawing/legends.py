"""Legends that fit below or beside a panel."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.transforms import ScaledTranslation

from cutpoints.plot.drawing.canvas import FONT_SIZE, LINE_HEIGHT, Sheet, make_room
from cutpoints.plot.drawing.lettering import text_width, wrap

_KEY_WIDTH = 0.33


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[object], **options: Any) -> Legend:
    """Add a legend in the house style. It keeps labels that start with an underscore."""
    style = {"frameon": False, "fontsize": FONT_SIZE, "title_fontsize": FONT_SIZE}
    return ax.legend(list(handles), [str(label) for label in labels], **(style | options))


def legend_below(
    ax: Axes, handles: Sequence[Any], labels: Sequence[object], inches: float, **options: Any
) -> Legend:
    """Add a legend under the x label that reads from left to right within `inches`."""
    count = len(labels)
    texts, columns = _legend_grid([str(label) for label in labels], inches)
    tick_lines = max((tick.get_text().count("\n") for tick in ax.get_xticklabels()), default=0)
    drop = 0.42 + tick_lines * LINE_HEIGHT
    # Matplotlib fills columns first.
    order = [place for first in range(columns) for place in range(first, count, columns)]
    return legend(
        ax,
        [handles[place] for place in order],
        [texts[place] for place in order],
        ncols=columns,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans),
        handlelength=1.1,
        handleheight=1.1,
        handletextpad=0.45,
        columnspacing=1.1,
        **options,
    )


def legend_beside(
    ax: Axes, handles: Sequence[Any], labels: Sequence[object], heading: str = ""
) -> Legend:
    """Add a legend to the right of a panel, and let the figure grow to hold it."""
    texts = [wrap(label, 1.3, lines=3 if len(labels) < 8 else 2) for label in labels]
    heading = wrap(heading, 1.5, lines=3)
    lines = "\n".join([heading, *texts]).count("\n") + 1
    make_room(ax, 1.0 + 0.14 * lines + 0.06 * len(texts))
    place = ax.get_subplotspec()
    if isinstance(ax.figure, Sheet) and place and place.is_first_row() and not place.is_first_col():
        ax.figure.set_figwidth(ax.figure.get_figwidth() + max(map(text_width, texts)) + 0.5)
    return legend(
        ax,
        handles,
        texts,
        title=heading,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        handlelength=1.2,
        alignment="left",
    )


def _legend_grid(labels: list[str], inches: float) -> tuple[list[str], int]:
    """Return texts and a number of columns: one row if it fits, with broken lines if need be."""
    count = len(labels)
    broken = [wrap(label, max(0.75, inches / count - _KEY_WIDTH), lines=99) for label in labels]
    trials = [(labels, count)]
    if all(text.count("\n") < 3 for text in broken):
        trials.append((broken, count))
    trials += [(labels, math.ceil(count / rows)) for rows in range(2, count + 1)]
    for texts, columns in trials:
        widths = [max(map(text_width, texts[first::columns])) for first in range(columns)]
        if sum(widths) + columns * _KEY_WIDTH <= inches:
            return texts, columns
    return [wrap(label, inches - _KEY_WIDTH) for label in labels], 1
