"""Average effects on each answer's probability, with a panel for each term."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cutpoints.analysis.effects.table import AverageTable
from cutpoints.data.view.labelling import shown
from cutpoints.display import written
from cutpoints.errors import ModelError
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import MUTED, group_colours
from cutpoints.plot.drawing.legends import legend_below

MAX_PANELS = 30
MAX_SERIES = 12
_MOST_LABELS = 12
_WIDTH = 3.2


def effect_panels(effects: AverageTable, ax: Any) -> Any:
    """Draw effects in percentage points; return the Axes, or an array of several."""
    table = effects.tidy()
    table["series"] = _series(table, effects.conditions)
    terms, series = table["term"].unique(), table["series"].unique()
    if len(terms) > MAX_PANELS or len(series) > MAX_SERIES:
        raise ModelError(
            f"The picture would have {len(terms):,} panels of {len(series):,} groups or settings, "
            f"and it can show {MAX_PANELS} of {MAX_SERIES}. Name fewer terms or groups."
        )
    answers = [shown().answer(written(answer)) for answer in table["answer"].unique()]
    height = 1.0 + min(len(answers), _MOST_LABELS) * max(0.32, 0.14 * len(series))
    columns = 2 if len(terms) == 4 else min(3, len(terms))
    width = 5.0 if columns == 1 else _WIDTH
    colours = group_colours(len(series))
    with canvas.panels(ax, len(terms), columns=columns, size=(width, min(height, 9))) as axes:
        for place, (panel, term) in enumerate(zip(axes, terms, strict=True)):
            handles = _draw(panel, table[table["term"] == term], colours)
            _label_answers(panel, answers, named=ax is not None or place % columns == 0)
            lettering.title(panel, term, width - 0.5)
            if ax is not None or place >= len(terms) - columns:
                panel.set_xlabel(f"Percentage points, with {100 * effects.level:.10g}% interval")
            if ax is not None or place % columns == 0:
                panel.set_ylabel(lettering.wrap(shown().brief(effects.question), height - 1))
        if len(series) > 1:
            legend_below(axes[-1], handles, series, width - 0.4)
        lettering.caption(axes, effects.treatment)
    return axes[0] if len(axes) == 1 else axes


def _series(table: pd.DataFrame, conditions: list[str]) -> list[str]:
    """Name each row's group and setting."""
    return [
        ", ".join(
            shown().group(row[name])
            if name == "group"
            else shown().prose(f"{name} = {written(row[name])}")
            for name in conditions
        )
        for row in table.to_dict("records")
    ]


def _draw(ax: Axes, rows: pd.DataFrame, colours: list[str]) -> list:
    ax.axvline(0, color=MUTED, linewidth=0.8)
    handles = []
    for place, (_, own) in enumerate(rows.groupby("series", sort=False)):
        y = np.arange(len(own)) - (place - (len(colours) - 1) / 2) * 0.6 / len(colours)
        ax.hlines(y, 100 * own["low"], 100 * own["high"], color=colours[place], linewidth=1.4)
        size = 4.5 if len(own) <= _MOST_LABELS else 2
        handles += ax.plot(100 * own["estimate"], y, "o", color=colours[place], markersize=size)
    reach = 1.1 * np.nanmax(100 * rows[["low", "high"]].abs().to_numpy(), initial=0) or 1
    ax.set_xlim(-reach, reach)
    ax.xaxis.set_major_locator(MaxNLocator(5, symmetric=True, steps=[1, 2, 5, 10]))
    ax.grid(axis="x")
    return handles


def _label_answers(ax: Axes, answers: list[str], *, named: bool) -> None:
    places = range(0, len(answers), -(-len(answers) // _MOST_LABELS))
    ax.set_yticks(
        places, [lettering.wrap(answers[k], 1.4, lines=2) if named else "" for k in places]
    )
    ax.set_ylim(-0.5, len(answers) - 0.5)
