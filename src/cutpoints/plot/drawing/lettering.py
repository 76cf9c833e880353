"""Titles, labels and small print that fit the room they have."""

import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text

from cutpoints.data.view.labelling import shown
from cutpoints.plot.drawing.canvas import (
    FONT_SIZE,
    LINE_HEIGHT,
    Sheet,
    make_room,
    printable,
    width_of,
)
from cutpoints.plot.drawing.colours import INK, MUTED, ink_on

_SMALL_PRINT = "_small print"


def write_on(ax: Axes, x: float, y: float, text: str, colour: Any) -> Text:
    """Write a small label in the middle of a shape of some colour."""
    place: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
    return ax.text(x, y, text, fontsize=FONT_SIZE - 1, color=ink_on(colour), **place)


def wrap(text: object, inches: float, *, lines: int = 4, size: float = FONT_SIZE) -> str:
    """Break text into lines about `inches` wide. Past `lines` lines, its middle is left out."""
    # A tab marks where a column name may break: after an underscore.
    marked = re.sub(r"(?<=\w_)(?=\w)", "\t", " ".join(printable(text).split()))
    width = max(8, int(inches / text_width("n", size)))
    broken = textwrap.wrap(marked, width, expand_tabs=False, replace_whitespace=False)
    parts = [part.replace("\t", "") for part in broken]
    if len(parts) > lines:
        # The items of a battery often differ only in their last words.
        whole, half = marked.replace("\t", ""), width // 2
        start = whole[: half - 1].rstrip() if lines == 1 else ""
        end = whole[-(half if lines == 1 else width - 2) :]
        parts = [*parts[: lines - 1], f"{start}… {end.split(' ', 1)[-1]}"]
    return "\n".join(parts)


def run_of(answers: Sequence[object]) -> str:
    """Name one answer, or several neighbours by their ends."""
    last = f" {'or' if len(answers) == 2 else 'to'} “{answers[-1]}”"
    return f"“{answers[0]}”" + last * (len(answers) > 1)


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """Estimate the inches that text takes, without needing a renderer."""
    return max(map(len, text.split("\n"))) * size * 0.56 / 72


def title(ax: Axes, text: object, inches: float | None = None) -> Text:
    """Set a title that wraps to the width of the panel."""
    wrapped = wrap(shown().term(text), inches or 0.85 * width_of(ax), lines=6, size=FONT_SIZE + 2)
    return ax.set_title(wrapped, fontsize=FONT_SIZE + 2, color=INK, pad=9)


def label_classes(ax: Axes, labels: Sequence[object], inches: float) -> None:
    """Label the places 0, 1, ... along x: wrapped if that fits, else slanted, else only some."""
    places = range(0, len(labels), math.ceil(len(labels) * 1.1 * LINE_HEIGHT / max(inches, 1)))
    room = inches / len(places)
    texts = [wrap(labels[place], room, lines=3) for place in places]
    whole = all(
        len(word) <= max(8, room / text_width("n")) for x in labels for word in str(x).split()
    )
    if whole and max(map(text_width, texts)) <= room:
        ax.set_xticks(places, texts)
    else:
        texts = [printable(labels[place]) for place in places]
        texts = [text if len(text) <= 28 else f"{text[:13]}…{text[-13:]}" for text in texts]
        ax.set_xticks(places, texts, rotation=45, ha="right", rotation_mode="anchor")
        make_room(ax, 3.6 + 0.7 * max(map(text_width, texts)))
    ax.set_xlim(-0.5, len(labels) - 0.5)


def label_rows(ax: Axes, labels: Sequence[object], inches: float) -> None:
    """Label the places 0, 1, ... up a y axis `inches` high; only some, if they would overlap."""
    places = range(0, len(labels), math.ceil(len(labels) * LINE_HEIGHT / inches))
    lines = 2 if inches / len(places) >= 2 * LINE_HEIGHT else 1
    texts = [wrap(labels[place], 2.6 / lines, lines=lines) for place in places]
    ax.set_yticks(places, texts)
    ax.set_ylim(-0.5, len(labels) - 0.5)


def percent_axis(axis: Axis) -> None:
    """Write an axis of shares in percent."""
    axis.set_major_formatter(_as_percent)


def _as_percent(share: float, _: float) -> str:
    return f"{100 * share:.4g}%"


def footnote(ax: Axes, text: str, inches: float, below: Artist | None = None) -> Text:
    """Add small print under an artist, by default the x label."""
    return ax.annotate(
        wrap(text, inches, lines=8, size=FONT_SIZE - 1),
        (0.5, 0),
        xycoords=("axes fraction", below or ax.xaxis.label),
        xytext=(0, -4),
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize=FONT_SIZE - 1,
        color=MUTED,
        annotation_clip=False,
        label=_SMALL_PRINT,
    )


def caption(axes: Axes | np.ndarray, *sentences: str | None) -> None:
    """Add small print under all the panels of a picture, after any that is there."""
    every = np.asarray(axes, dtype=object).ravel()
    text, last, figure = (
        shown().prose(" ".join(filter(None, sentences))),
        every[-1],
        every[-1].figure,
    )
    if not text:
        return
    if isinstance(figure, Sheet) and len(figure.axes) == len(every):
        wrapped = wrap(text, figure.get_figwidth() - 0.3, lines=8, size=FONT_SIZE - 1)
        whole = f"{figure.get_supxlabel()}\n{wrapped}".lstrip()
        figure.supxlabel(whole, fontsize=FONT_SIZE - 1, color=MUTED)
        figure.set_figheight(figure.get_figheight() + LINE_HEIGHT * (wrapped.count("\n") + 1))
    else:
        above = [each for each in last.get_children() if each.get_label() == _SMALL_PRINT]
        footnote(last, text, width_of(last), below=above[-1] if above else None)
