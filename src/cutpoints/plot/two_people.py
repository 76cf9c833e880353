"""Two people in three panels: their latent means, their latent values and their answers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cutpoints.analysis.predict.pair_densities import LatentDensities, PairDensities
from cutpoints.analysis.predict.versus import Versus
from cutpoints.data.view.labelling import shown
from cutpoints.display import percent
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import INK, MUTED, group_colours
from cutpoints.plot.drawing.legends import legend_beside

_WIDTH = 3.2
_MOST_CUTS = 10
_COLOURS = group_colours(2)


def two_people(found: PairDensities, ax: Any) -> np.ndarray:
    """Draw each sense in which A may be above B, under its probability."""
    result = found.versus
    with canvas.panels(ax, 3, size=(_WIDTH, 3.3)) as axes:
        _means(axes[0], found.difference, result)
        _values(axes[1], found.latent, result)
        _answers(axes[2], found)
        for panel in axes[:2]:
            panel.set_yticks([])
            panel.set_ylim(bottom=0)
            panel.spines["left"].set_visible(False)
        lettering.caption(
            axes,
            f"A: {result.people[0]}. B: {result.people[1]}.",
            "The left panel uses the normal approximation."
            * (result.approximate and axes[0].axison),
            f"Lines on the bars are {100 * result.level:g}% intervals.",
        )
    return axes


def _means(ax: Axes, difference: tuple[np.ndarray, np.ndarray] | None, result: Versus) -> None:
    if difference is None:
        centre = result.tidy().loc["mean_difference", "estimate"]
        apart = f"{abs(centre):.3g} apart" if np.isfinite(centre) else "infinitely far apart"
        _in_words(ax, f"Their latent means are {'the same' if result.same_mean else apart}.")
        return
    ax.set_xlabel("A's latent mean less B's")
    ax.axvline(0, color=INK, linewidth=0.8)
    x, height = difference
    for side, colour in zip((x >= 0, x <= 0), _COLOURS, strict=True):
        ax.fill_between(x, height, where=side, color=colour, alpha=0.35, linewidth=0)
    ax.plot(x, height, color=INK, linewidth=1.2)
    _title(ax, "A's latent mean is higher", result.mean_higher_text)


def _values(ax: Axes, latent: LatentDensities | None, result: Versus) -> None:
    _title(ax, "A's latent value is higher", percent(result.latent_higher))
    if latent is None:
        _in_words(ax, "Separation puts them on no common scale.")
        return
    shown, heights, cuts = latent
    shared = np.array_equal(cuts[:, 0], cuts[:, 1])
    for person, (height, colour) in enumerate(zip(heights, _COLOURS, strict=True)):
        ax.fill_between(shown, height, color=colour, alpha=0.15, linewidth=0)
        ax.plot(shown, height, color=colour, linewidth=1.6, linestyle=("-", "--")[person])
        if len(cuts) <= _MOST_CUTS and not (shared and person):
            for cut in cuts[:, person]:
                ax.axvline(cut, color=MUTED if shared else colour, lw=0.8, linestyle=":")
    ax.set_xlim(shown[0], shown[-1])
    ax.set_xlabel("Latent value" + " (dotted: cut points)" * (len(cuts) <= _MOST_CUTS))


def _answers(ax: Axes, found: PairDensities) -> None:
    result, labels, summary = found.versus, found.answers, found.probabilities
    bars = []
    for person, colour in enumerate(_COLOURS):
        y = np.arange(len(labels)) + 0.2 - 0.4 * person
        bars.append(ax.barh(y, summary.estimate[:, person], 0.38, color=colour, alpha=0.8))
        ax.hlines(y, summary.low[:, person], summary.high[:, person], color=INK, lw=1)
    lettering.label_rows(ax, list(map(shown().answer, labels)), 2.2)
    lettering.percent_axis(ax.xaxis)
    ax.set_xlabel(lettering.wrap(f"Probability ({shown().brief(result.question)})", _WIDTH - 0.6))
    legend_beside(ax, bars, ["A", "B"])
    _title(ax, "A's answer is at least as high", percent(result.answer_at_least))


def _in_words(ax: Axes, text: str) -> None:
    ax.set_axis_off()
    middle: dict[str, Any] = {"ha": "center", "va": "center", "transform": ax.transAxes}
    ax.text(0.5, 0.5, lettering.wrap(text, 1.8), fontsize=canvas.FONT_SIZE + 1, **middle)


def _title(ax: Axes, claim: str, chance: str) -> None:
    lettering.title(ax, claim).set_text(f"{claim}\nwith probability {chance}")
