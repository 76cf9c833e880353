"""What every picture shares: its Axes, the house style and literal text.

Draw inside `with one_panel(ax) as ax:` or `with panels(ax, count) as axes:`. Every setting is
made on the artists themselves, so it holds whenever the figure is saved and nothing global changes.
"""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, ScalarFormatter
from matplotlib.transforms import Bbox

from cutpoints.errors import ModelError
from cutpoints.plot.drawing.colours import FAINT, GROUP_COLOURS, INK, MUTED

FONT_SIZE = 9
LINE_HEIGHT = 0.165
"""Inches from one line of text to the next."""

# XML forbids these, so one of them would spoil a whole SVG.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_offscreen = ContextVar("offscreen", default=False)


class Sheet(Figure):
    """A figure that cutpoints made, and may therefore resize."""


def offscreen_axes(size: tuple[float, float] = (7.5, 4.0)) -> Axes:
    """Return an Axes that pyplot knows nothing of, whose height a picture may fit to its rows."""
    return Sheet(figsize=size, layout="constrained").subplots()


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


def make_room(ax: Axes, inches: float) -> None:
    """Give each row of panels at least `inches` with its text, unless the figure is the user's."""
    if isinstance(figure := ax.figure, Sheet) and (grid := ax.get_gridspec()):
        figure.set_figheight(max(figure.get_figheight(), grid.nrows * inches))


def printable(text: object) -> str:
    """Return text with a space in place of each control character but the line break."""
    return _CONTROLS.sub(" ", str(text))


def as_svg(figure: Figure) -> str:
    """Return a figure as an `<svg>` element that is the same on every run."""
    buffer = io.StringIO()
    settings: Any = {"svg.hashsalt": "cutpoints", "svg.fonttype": "none"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        # The reader's browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        blank = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        # "tight" would draw everything twice.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        box = figure.get_tightbbox().padded(0.1)
        figure.savefig(buffer, format="svg", bbox_inches=box, metadata=blank)
    drawing = buffer.getvalue()
    return drawing[drawing.index("<svg") :]


def _new_axes(
    count: int, columns: int, size: tuple[float, float], sharex: bool, sharey: bool
) -> np.ndarray:
    rows = math.ceil(count / columns)
    inches = (columns * size[0], rows * size[1])
    if _offscreen.get():
        figure: Figure = Sheet(figsize=inches, layout="constrained")
    else:
        # Only pyplot's figures show in a notebook, but no other drawing may load it.
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=inches, layout="constrained", FigureClass=Sheet)
    axes = figure.subplots(rows, columns, sharex=sharex, sharey=sharey, squeeze=False).ravel()
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)
    return axes[:count]


def _has_own_sheet(ax: Axes) -> bool:
    return isinstance(ax.figure, Sheet) and len(ax.figure.axes) == 1


def _style(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=FONT_SIZE, length=3, grid_color=FAINT)
    ax.set_axisbelow(True)
    ax.set_prop_cycle(color=GROUP_COLOURS)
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
            text.set_text(printable(words))
            text.set_usetex(False)
            if "$" in words:
                text.set_parse_math(False)
