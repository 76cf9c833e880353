"""What every picture shares: its Axes, its colours, the house style and literal text.

Draw inside `with one_panel(ax) as ax:` or `with panels(ax, count) as axes:`. Every setting is
made on the artists themselves, so it holds whenever the figure is saved and nothing global changes.
"""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, ScalarFormatter
from matplotlib.transforms import Bbox, ScaledTranslation

from cutpoints.errors import ModelError

INK = "#222222"
MUTED = "#666666"
FAINT = "#e4e4e4"
ACCENT = "#0072b2"
FONT_SIZE = 9
LINE_HEIGHT = 0.165
"""Inches from one line of text to the next."""

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
_GROUPS = (ACCENT, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_LOW = LinearSegmentedColormap.from_list("low", ["#fbdcc0", "#e8935a", "#b5501c", "#6f2a0a"])
_HIGH = LinearSegmentedColormap.from_list("high", ["#d3e6f3", "#77b1d7", "#2a73ae", "#0f3b68"])
_NEUTRAL = "#d6d6d6"
_KEY_WIDTH = 0.33
_offscreen = ContextVar("offscreen", default=False)


class _Sheet(Figure):
    """A figure that cutpoints made, and may therefore resize."""


def offscreen_axes(size: tuple[float, float] = (7.5, 4.0)) -> Axes:
    """Return an Axes that pyplot knows nothing of, whose height a picture may fit to its rows."""
    return _Sheet(figsize=size, layout="constrained").subplots()


def figure_of(picture: Callable[..., Any], *arguments: Any, **options: Any) -> Figure:
    """Draw any picture at its own size, with all its panels, on a figure unknown to pyplot.

    For example, `figure_of(result.plot.effects, "age", by="gender")`.
    """
    token = _offscreen.set(True)
    try:
        axes = picture(*arguments, **options)
    finally:
        _offscreen.reset(token)
    return np.asarray(axes, dtype=object).flat[0].get_figure(root=True)


@contextmanager
def one_panel(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Iterator[Axes]:
    """Yield the user's Axes, or that of a new figure of `size` inches, in the house style."""
    with panels(ax, 1, size=size) as axes:
        yield axes[0]


@contextmanager
def panels(
    ax: Axes | Sequence[Axes] | np.ndarray | None,
    count: int,
    *,
    columns: int = 3,
    size: tuple[float, float] = (3.4, 2.8),
    sharex: bool = False,
    sharey: bool = False,
) -> Iterator[np.ndarray]:
    """Yield a flat array of `count` Axes in the house style, row by row.

    They are the user's, or else fill a new pyplot figure with `size` inches for each panel.
    Text added inside the block is shown as typed, never as mathematics.
    """
    if ax is None:
        axes = _new_axes(count, min(columns, count), size, sharex, sharey)
    else:
        axes = np.asarray(ax, dtype=object).ravel()
        if len(axes) != count or not all(isinstance(each, Axes) for each in axes):
            raise ModelError(
                f"This picture has {count} panel{'s' * (count != 1)}, so ax= needs "
                f"{count} matplotlib Axes. Leave it out to get a new figure."
            )
    figure = axes[0].get_figure(root=True)
    # What the user wrote beforehand may be meant as mathematics.
    earlier = {} if ax is None else {text: text.get_text() for text in figure.findobj(Text)}
    for each in axes:
        _style(each)
    try:
        yield axes
    except BaseException:
        if ax is None and not _offscreen.get():
            from matplotlib import pyplot

            pyplot.close(figure)
        raise
    _keep_literal(figure, axes, earlier)
    if figure.get_layout_engine() is None:
        for each in axes:
            _keep_on_page(each, figure)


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
    return list(_GROUPS[:count]) if count <= len(_GROUPS) else ordered_colours(count)


def ink_on(colour: Any) -> str:
    """Return the colour of text that can be read on a background."""
    return INK if np.dot(to_rgb(colour), (0.299, 0.587, 0.114)) > 0.52 else "white"


def write_on(ax: Axes, x: float, y: float, text: str, colour: Any) -> Text:
    """Write a small label in the middle of a shape of some colour."""
    place: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
    return ax.text(x, y, text, fontsize=FONT_SIZE - 1, color=ink_on(colour), **place)


def wrap(text: object, inches: float, *, lines: int = 4, size: float = FONT_SIZE) -> str:
    """Break text into lines about `inches` wide. Past `lines` lines, its middle is left out."""
    # A tab marks where a column name may break: after an underscore.
    marked = re.sub(r"(?<=\w_)(?=\w)", "\t", " ".join(str(text).split()))
    width = max(8, int(inches / text_width("n", size)))
    broken = textwrap.wrap(marked, width, expand_tabs=False, replace_whitespace=False)
    parts = [part.replace("\t", "") for part in broken]
    if len(parts) > lines:
        # The items of a battery often differ only in their last words.
        parts = [*parts[: lines - 1], f"… {parts[-1]}"]
    return "\n".join(parts)


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """Estimate the inches that text takes, without needing a renderer."""
    return max(map(len, text.split("\n"))) * size * 0.56 / 72


def width_of(ax: Axes) -> float:
    """Return the inches across that a panel and its labels may take."""
    return (ax.figure if _has_own_sheet(ax) else ax).bbox.width / ax.figure.dpi


def set_panel_height(ax: Axes, inches: float) -> None:
    """Fit the figure to a panel of `inches` and the text around it, unless it is the user's."""
    figure = ax.figure
    if not (isinstance(figure, Figure) and _has_own_sheet(ax)):
        return
    _keep_literal(figure, np.array([ax]), {})
    figure.set_figheight(inches + 2)
    whole = ax.get_tightbbox(for_layout_only=True)
    assert whole is not None
    figure.set_figheight(inches + (whole.height - ax.bbox.height) / figure.dpi + 0.1)


def title(ax: Axes, text: object, inches: float | None = None) -> Text:
    """Set a title that wraps to the width of the panel."""
    wrapped = wrap(text, inches or 0.85 * width_of(ax), lines=6, size=FONT_SIZE + 2)
    return ax.set_title(wrapped, fontsize=FONT_SIZE + 2, color=INK, pad=9)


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
    """Add a legend to the right of a panel."""
    return legend(
        ax,
        handles,
        [wrap(label, 1.3, lines=3) for label in labels],
        title=wrap(heading, 1.5, lines=3),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        handlelength=1.2,
        alignment="left",
    )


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
        texts = [str(labels[place]) for place in places]
        texts = [text if len(text) <= 28 else f"{text[:13]}…{text[-13:]}" for text in texts]
        ax.set_xticks(places, texts, rotation=45, ha="right", rotation_mode="anchor")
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
    )


def caption(axes: Axes | np.ndarray, *sentences: str | None) -> None:
    """Add small print under all the panels of a picture."""
    every = np.asarray(axes, dtype=object).ravel()
    text, figure = " ".join(filter(None, sentences)), every[-1].figure
    if isinstance(figure, _Sheet) and len(figure.axes) == len(every):
        wrapped = wrap(text, figure.get_figwidth() - 0.3, lines=8, size=FONT_SIZE - 1)
        figure.supxlabel(wrapped, fontsize=FONT_SIZE - 1, color=MUTED)
        figure.set_figheight(figure.get_figheight() + LINE_HEIGHT * (wrapped.count("\n") + 1))
    else:
        footnote(every[-1], text, width_of(every[-1]))


def as_svg(figure: Figure) -> str:
    """Return a figure as an `<svg>` element that is the same on every run."""
    buffer = io.StringIO()
    settings: Any = {"svg.hashsalt": "cutpoints", "svg.fonttype": "none"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        # The reader's browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        blank = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(buffer, format="svg", bbox_inches="tight", metadata=blank)
    drawing = buffer.getvalue()
    return drawing[drawing.index("<svg") :]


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


def _new_axes(
    count: int, columns: int, size: tuple[float, float], sharex: bool, sharey: bool
) -> np.ndarray:
    rows = math.ceil(count / columns)
    inches = (columns * size[0], rows * size[1])
    if _offscreen.get():
        figure: Figure = _Sheet(figsize=inches, layout="constrained")
    else:
        # Only pyplot's figures show in a notebook, but no other drawing may load it.
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=inches, layout="constrained", FigureClass=_Sheet)
    axes = figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False).ravel()
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)
    return axes[:count]


def _has_own_sheet(ax: Axes) -> bool:
    return isinstance(ax.figure, _Sheet) and len(ax.figure.axes) == 1


def _style(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=FONT_SIZE, length=3, grid_color=FAINT)
    ax.set_axisbelow(True)
    ax.set_prop_cycle(color=_GROUPS)
    for label in (ax.xaxis.label, ax.yaxis.label):
        label.set(fontsize=FONT_SIZE, color=INK)


def _keep_on_page(ax: Axes, figure: Figure) -> None:
    """Shrink a panel whose labels or key would be cut off by the edge of the figure."""
    whole = ax.get_tightbbox()
    assert whole is not None
    over = (figure.bbox.padded(-3).get_points() - whole.get_points()) * [[1], [-1]]
    box = Bbox(ax.bbox.get_points() + np.maximum(over, 0) * [[1], [-1]])
    if (over > 0).any() and min(np.divide(box.size, ax.bbox.size)) > 0.3:
        ax.set_position(box.transformed(ax.figure.transSubfigure.inverted()))
        # Setting a position opts out of any layout that the user asks for later.
        ax.set_in_layout(True)


def _keep_literal(figure: Figure, axes: np.ndarray, earlier: dict[Text, str]) -> None:
    numerals: set[Text] = set()
    for ax in axes:
        for each in (ax, *ax.child_axes):
            for axis in (each.xaxis, each.yaxis):
                # Tick labels are made on demand; asking for them makes them now.
                labels = axis.get_ticklabels()
                if isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatter):
                    numerals.update(labels)
    for text in figure.findobj(Text):
        words = text.get_text()
        if words and words != earlier.get(text) and text not in numerals:
            text.set_usetex(False)
            if "$" in words:
                text.set_parse_math(False)
