"""People's cut points side by side, so that one latent level is seen to get different answers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cutpoints.analysis.vignettes.adjusted.rulers import Rulers
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import INK, MUTED, modelled_colours
from cutpoints.plot.drawing.legends import legend_below

_FIGURE_WIDTH = 7.5
_BAR_INCHES = 0.32
_SMALL = canvas.FONT_SIZE - 1


def cut_rulers(rulers: Rulers, ax: Axes | None = None) -> Axes:
    """Draw a bar for each person or group, divided into answers at their cut points."""
    with canvas.one_panel(ax, (_FIGURE_WIDTH, 4)) as ax:
        width = canvas.width_of(ax)
        names = [
            "\n".join(lettering.wrap(line, 0.22 * width) for line in name.split("\n"))
            for name in rulers.names
        ]
        answers = [lettering.wrap(f"→ {each}", 0.2 * width, lines=3) for each in rulers.answers]
        margins = sum(max(map(lettering.text_width, texts)) for texts in (names, answers))
        room = max(1.5, width - margins - 0.6)
        marks = np.r_[rulers.cuts.ravel(), list(rulers.vignettes.values()), rulers.latent]
        marks = marks[np.isfinite(marks)]
        pad = 0.16 * (np.ptp(marks) or 1)
        left, right = marks.min() - pad, marks.max() + pad
        per_unit = room / (right - left)

        # The vertical unit is the inch, counted down from the top of the first bar's row.
        lines = max(text.count("\n") + 1 for text in names + answers)
        pitch = max(_BAR_INCHES, lines * canvas.LINE_HEIGHT) + (0.2 if len(names) < 6 else 0.08)
        centres, bottom = pitch * (np.arange(len(names)) + 0.5), pitch * len(names)
        bars = _bars(ax, rulers, centres, (left, right), per_unit)
        top = _marks(ax, rulers, centres, bottom, per_unit)
        ax.set(xlim=(left, right), ylim=(bottom, top), xlabel="Latent level")
        ax.set_yticks(centres, names)
        ax.set_ylabel(lettering.wrap(rulers.by or "", max(bottom, 1), lines=2))
        ax.tick_params(axis="y", length=0, pad=6)
        ax.spines["left"].set_visible(False)
        # Without these identity functions the figure could not be pickled.
        given = ax.secondary_yaxis("right", functions=(np.asarray, np.asarray))
        given.set_yticks(centres, answers, fontweight="bold")
        given.tick_params(length=0, pad=6, labelsize=canvas.FONT_SIZE, labelcolor=INK)
        given.spines["right"].set_visible(False)

        span = room + 1
        lettering.title(ax, f"Where the cut points lie: {rulers.question}", span)
        key = legend_below(ax, bars, rulers.levels, span)
        dashes = "Dashed lines are the vignettes. " * bool(rulers.vignettes)
        notes = f"On the right is the answer given at the marked level. {dashes}{rulers.notes}"
        lettering.footnote(ax, notes, span, below=key)
        canvas.set_panel_height(ax, bottom - top)
    return ax


def _bars(
    ax: Axes, rulers: Rulers, centres: np.ndarray, limits: tuple[float, float], per_unit: float
) -> list:
    edges = np.clip(np.pad(rulers.cuts, ((0, 0), (1, 1)), constant_values=limits), *limits)
    colours, bars = modelled_colours(rulers.levels), []
    lines = [rulers.latent, *rulers.vignettes.values()]
    for level, colour, starts, ends in zip(
        rulers.levels, colours, edges.T, edges.T[1:], strict=False
    ):
        bars.append(
            ax.barh(centres, ends - starts, _BAR_INCHES, starts, color=colour, ec="white", lw=1)
        )
        for centre, start, end in zip(centres, starts, ends, strict=True):
            # The label goes in the widest stretch that no line passes through.
            stops = np.sort([start, end, *(line for line in lines if start < line < end)])
            widest = int(np.diff(stops).argmax())
            low, high = stops[widest : widest + 2]
            inches = (high - low) * per_unit - 0.08
            text = lettering.wrap(level, max(inches, 0.1), lines=9, size=_SMALL)
            whole = text.split() == str(level).split() and text.count("\n") < 2
            if whole and lettering.text_width(text, _SMALL) < inches:
                lettering.write_on(
                    ax, (low + high) / 2, centre, text, colour
                ).set_verticalalignment("center")
    return bars


def _marks(ax: Axes, rulers: Rulers, centres: np.ndarray, bottom: float, per_unit: float) -> float:
    """Draw the vignettes and the marked level, with labels in tiers; return the top of those."""
    ends: list[float] = []  # How far right each tier's labels reach, in inches.
    behind = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}

    def mark(place: float, text: str, tier: int, colour: str, weight: str, **line: Any) -> None:
        height = -0.04 - tier * canvas.LINE_HEIGHT
        ax.plot([place, place], [bottom, height], color=colour, solid_capstyle="butt", **line)
        style = {"fontsize": _SMALL, "color": colour, "fontweight": weight, "bbox": behind}
        ax.text(place, height - 0.01, text, style, ha="center", va="bottom", in_layout=False)

    for name, place in sorted(rulers.vignettes.items(), key=lambda item: item[1]):
        text = name if len(name) <= 24 else f"{name[:11]}…{name[-12:]}"
        half = lettering.text_width(text, _SMALL) / 2 + 0.04
        tier = next((k for k, end in enumerate(ends) if end < place * per_unit - half), len(ends))
        ends[tier : tier + 1] = [place * per_unit + half]
        mark(place, text, tier, MUTED, "normal", linewidth=0.9, dashes=(3, 2))
    mark(rulers.latent, "the same level", len(ends), INK, "bold", linewidth=1.6)
    ax.plot(np.full(len(centres), rulers.latent), centres, "o", ms=6.5, color=INK, mec="white")
    return -0.08 - (len(ends) + 1) * canvas.LINE_HEIGHT
