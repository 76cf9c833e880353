"""Colours for answers, groups and text, all safe for colour-blind readers."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.patheffects import withStroke

from cutpoints.analysis.describe.centre import find_centre, runs_down, whole_scale
from cutpoints.data.view.labelling import shown
from cutpoints.values.labels import key

INK = "#222222"
MUTED = "#666666"
FAINT = "#e4e4e4"
ACCENT = "#0072b2"
# Okabe and Ito's colours and a wine red, which stay apart under common kinds of colour blindness.
GROUP_COLOURS = (
    ACCENT,
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#000000",
    "#999999",
    "#882255",
)
_LOW = LinearSegmentedColormap.from_list("low", ["#fbdcc0", "#e8935a", "#b5501c", "#6f2a0a"])
_HIGH = LinearSegmentedColormap.from_list("high", ["#d3e6f3", "#77b1d7", "#2a73ae", "#0f3b68"])
_NEUTRAL = "#d6d6d6"
ANSWER_LINE: dict[str, Any] = {
    "lw": 1.9,
    "path_effects": [withStroke(linewidth=2.7, foreground=MUTED)],
}
"""An edge keeps the pale answers' lines and points visible."""


def answer_colours(levels: Sequence, centre: float | None = None) -> list[str]:
    """Return the colour of each answer of a whole scale. Agreement is blue at either end."""
    centre = find_centre(levels) if centre is None else centre
    if runs_down(levels):
        return level_colours(len(levels), len(levels) - 1 - centre)[::-1]
    return level_colours(len(levels), centre)


def modelled_colours(answers: Sequence) -> list[str]:
    """Return the colours that a model's answers have on its whole scale, unused points and all."""
    labels = shown()
    names = list(map(labels.answer, answers))
    if len(labels.levels) >= len(answers):
        scale = whole_scale(labels.levels, str(labels.column(labels.question)))
        scale = tuple(map(labels.answer, scale))
        known = dict(zip(map(key, scale), answer_colours(scale), strict=True))
        if all(key(name) in known for name in names):
            return [known[key(name)] for name in names]
    return answer_colours(names)  # Ranges of a long scale.


def level_colours(count: int, centre: float | None = None) -> list[str]:
    """Return diverging colours for answer levels: oranges, grey for a neutral one, then blues.

    `centre` counts levels from 0: 2 makes the third neutral, and 1.5 divides the second from the
    third. By default it is the middle of the scale.
    """
    centre = (count - 1) / 2 if centre is None else centre
    below, above = math.ceil(centre), count - 1 - math.floor(centre)
    steps = max(below, above)
    depths = np.linspace(max(0.0, 0.4 - 0.09 * steps), min(1.0, 0.5 + 0.1 * steps), steps)
    if steps == 1:
        depths = np.array([0.5])
    low = [to_hex(_LOW(depth)) for depth in depths[:below][::-1]]
    high = [to_hex(_HIGH(depth)) for depth in depths[:above]]
    return low + [_NEUTRAL] * (count - below - above) + high


def ordered_colours(count: int) -> list[str]:
    """Return colours from dark to light for ordered things, all strong enough for thin lines."""
    return [to_hex(row) for row in matplotlib.colormaps["viridis"](np.linspace(0, 0.85, count))]


def group_colours(count: int) -> list[str]:
    """Return a different colour for each of `count` groups."""
    return list(GROUP_COLOURS[:count]) if count <= len(GROUP_COLOURS) else ordered_colours(count)


def ink_on(colour: Any) -> str:
    """Return the colour of text that can be read on a background."""
    return INK if np.dot(to_rgb(colour), (0.299, 0.587, 0.114)) > 0.52 else "white"
