"""The draws of a posterior."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cutpoints.analysis.checks.smoothing import density
from cutpoints.analysis.describe.parameters import ChainDraws
from cutpoints.inference.mcmc.diagnostics import autocorrelation
from cutpoints.likelihood.links import Array
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import FAINT, group_colours

_MOST_CHAINS = 8
_TRACE_POINTS = 250
_PANEL = (3.1, 1.9)


def traces(chosen: ChainDraws, ax: Any) -> Any:
    """Draw each chain's path."""
    length = chosen.draws.shape[1]
    steps = np.arange(0, length, stride := -(-length // _TRACE_POINTS))

    def draw(panel: Axes, chains: Array, colours: list[str]) -> None:
        for chain, colour in zip(chains, colours, strict=False):
            panel.plot(steps, chain[steps], color=colour, linewidth=0.6, alpha=0.75)
        panel.margins(x=0)

    note = "Chains that mix well overlap and show no trend."
    note += f" One draw in {stride} is shown." * (stride > 1)
    return _by_parameter(chosen, draw, "Draw", note, ax)


def densities(chosen: ChainDraws, level: float, ax: Any) -> Any:
    """Draw each chain's density over that of all the draws."""

    def draw(panel: Axes, chains: Array, colours: list[str]) -> None:
        x, height = density(chains.ravel(), 100)
        low, high = np.quantile(chains, [(1 - level) / 2, (1 + level) / 2])
        inside = np.r_[low, x[(x > low) & (x < high)], high]
        panel.fill_between(inside, np.interp(inside, x, height), color=FAINT, linewidth=0)
        for chain, colour in zip(chains, colours, strict=False):
            panel.plot(*density(chain, 70), color=colour, linewidth=1)
        panel.set_yticks([])
        panel.set_ylim(bottom=0)
        panel.spines["left"].set_visible(False)
        panel.xaxis.set_major_locator(MaxNLocator(5))

    note = f"The shaded part holds {100 * level:g}% of all draws. The chains should agree."
    return _by_parameter(chosen, draw, "", note, ax)


def autocorrelations(chosen: ChainDraws, lags: int, ax: Any) -> Any:
    """Draw each chain's autocorrelation."""

    def draw(panel: Axes, chains: Array, colours: list[str]) -> None:
        bound = 1.96 / np.sqrt(chains.shape[1])
        panel.axhspan(-bound, bound, color=FAINT, linewidth=0)
        with np.errstate(invalid="ignore"):  # A chain that never moved has none.
            lines = autocorrelation(chains[: len(colours)], lags)
        for line, colour in zip(lines, colours, strict=True):
            panel.plot(line, color=colour, linewidth=1)
        panel.set_ylim(np.nanmin(lines, initial=-0.15) - 0.05, 1.02)
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        panel.margins(x=0)

    note = "The sooner the autocorrelation falls into the band, the more each draw is worth."
    return _by_parameter(chosen, draw, "Lag", note, ax)


def _by_parameter(
    chosen: ChainDraws,
    draw: Callable[[Axes, Array, list[str]], None],
    along: str,
    note: str,
    ax: Any,
) -> Any:
    chains, _, count = chosen.draws.shape
    colours = group_colours(min(chains, _MOST_CHAINS))
    key = "Each colour is a chain" + f"; the first {len(colours)} are shown" * (
        chains > len(colours)
    )
    columns, size = 2 if count == 4 else 3, _PANEL if count > 1 else (5.5, 3.0)
    with canvas.panels(ax, count, columns=columns, size=size) as axes:
        for place, panel in enumerate(axes):
            draw(panel, chosen.draws[..., place], colours)
            lettering.title(panel, chosen.labels[place], size[0] - 0.6)
        for panel in axes[-columns:]:
            panel.set_xlabel(along)
        lettering.caption(axes, f"{key}.", note, chosen.note)
    return axes[0] if len(axes) == 1 else axes
