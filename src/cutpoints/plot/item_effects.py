"""The coefficients of one model for each item, with a panel for each term."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from cutpoints.errors import ModelError
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import ACCENT, MUTED

_MOST_PANELS, _MOST_ROWS = 24, 250
_WIDTH, _LABEL_WIDTH = 2.3, 2.2


def item_effects(table: pd.DataFrame, level: float, note: str, ax: Any) -> Any:
    """Draw each `item` and `term` with its interval, filled where it `is_clear`."""
    items, terms = pd.Index(table["item"].unique()), table["term"].unique()
    if len(terms) > _MOST_PANELS or len(items) > _MOST_ROWS:
        raise ModelError(
            f"The picture would have {len(terms):,} panels of {len(items):,} items, and it can "
            f"show {_MOST_PANELS} of {_MOST_ROWS}. Fit fewer at a time."
        )
    labels = [lettering.wrap(item, _LABEL_WIDTH, lines=2) for item in items]
    columns, pitch = min(len(terms), 3), 0.36 if "\n" in "".join(labels) else 0.22
    size = _WIDTH + (1 + max(map(lettering.text_width, labels))) / columns, 1.4 + pitch * len(items)
    with canvas.panels(ax, len(terms), columns=columns, size=size) as axes:
        for place, (panel, term) in enumerate(zip(axes, terms, strict=True)):
            own = table[(table["term"] == term) & np.isfinite(table["estimate"])]
            rows = items.get_indexer(own["item"])
            panel.axvline(0, color=MUTED, linewidth=0.8)
            panel.hlines(rows, own["low"], own["high"], color=ACCENT, linewidth=1.3)
            faces = np.where(own["is_clear"], ACCENT, "white")
            panel.scatter(own["estimate"], rows, 24, list(faces), edgecolors=ACCENT, zorder=3)
            named = ax is not None or place % columns == 0
            panel.set_yticks(range(len(items)), labels if named else [""] * len(items))
            panel.set(ylim=(len(items) - 0.5, -0.5), xlabel="Coefficient")
            panel.xaxis.set_major_locator(MaxNLocator(4))
            panel.tick_params(axis="y", length=0)
            panel.spines["left"].set_visible(False)
            panel.grid(axis="y")
            lettering.title(panel, term, _WIDTH - 0.2)
        gaps = "Infinite estimates are not drawn." * bool(np.isinf(table["estimate"]).any())
        lines = f"Right of zero means higher answers. Lines are {100 * level:g}% intervals."
        lettering.caption(axes, lines, note, gaps)
    return axes[0] if len(axes) == 1 else axes
