"""The distribution of the self-assessment over its ranks among the vignettes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cutpoints.analysis.vignettes.ranks import RankDistribution
from cutpoints.errors import ModelError
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import group_colours, ordered_colours
from cutpoints.plot.drawing.legends import legend, legend_below

_MOST_SIDE_BY_SIDE = 4
_MOST_GROUPS = 300
_FIGURE_WIDTH = 7.5


def ranks(distribution: RankDistribution, *, ax: Axes | None = None) -> Axes:
    """Draw each group's share at each rank.

    Up to four groups stand side by side; with more, each gets one stacked bar.

    Parameters
    ----------
    distribution
        Such as `cutpoints.rank(...).distribution(by="country")`.
    ax
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = cp.plot.ranks(ranking.distribution("sex"))
    """
    if not isinstance(distribution, RankDistribution):
        raise ModelError("This picture draws the result of cp.rank(...).distribution().")
    count = len(distribution.shares)
    if count > _MOST_GROUPS:
        raise ModelError(
            f"There are {count:,} groups, and one picture holds {_MOST_GROUPS}. "
            "Group by columns with fewer values."
        )
    groups = [f"{group} (n = {n:,})" for group, n in distribution.respondents.items()]
    shares = distribution.shares.fillna(0).to_numpy()
    with canvas.one_panel(ax, (_FIGURE_WIDTH, 4)) as ax:
        room = canvas.width_of(ax) - 0.7
        if count <= _MOST_SIDE_BY_SIDE:
            _side_by_side(
                ax, shares, distribution.meanings, groups, room, distribution.shares.index.name
            )
            key, height = None, 3.0
        else:
            labels = [lettering.wrap(group, 0.3 * room, lines=2) for group in groups]
            room -= max(map(lettering.text_width, labels)) - 0.3
            bars = _stacked(ax, shares, labels, room)
            ax.set_ylabel(distribution.shares.index.name)
            meanings = [f"{rank}: {text}" for rank, text in enumerate(distribution.meanings, 1)]
            key, height = legend_below(ax, bars, meanings, room), 0.34 * count
        lettering.title(ax, distribution.title, room)
        lettering.footnote(ax, distribution.notes, room, below=key)
        canvas.set_panel_height(ax, height)
    return ax


def _side_by_side(
    ax: Axes,
    shares: np.ndarray,
    meanings: tuple[str, ...],
    groups: list[str],
    room: float,
    by: str | None,
) -> None:
    places, width = np.arange(1, len(meanings) + 1), 0.8 / len(groups)
    colours = group_colours(len(groups))
    bars = [
        ax.bar(places - 0.4 + (group + 0.5) * width, row, width, color=colours[group])
        for group, row in enumerate(shares)
    ]
    each = 0.95 * room / len(meanings)
    # Where there is little room, the gaps go without saying.
    longest = max(lettering.text_width(text, canvas.FONT_SIZE - 1) for text in meanings)
    crowded = longest > 2.5 * each and any(text.startswith("same as") for text in meanings)
    ticks = [
        f"{rank}"
        if crowded and rank % 2
        else f"{rank}\n{lettering.wrap(text, each * (1 + crowded))}"
        for rank, text in enumerate(meanings, 1)
    ]
    ax.set_xticks(places, ticks, fontsize=canvas.FONT_SIZE - 1)
    ax.set(xlim=(0.4, len(meanings) + 0.6), xlabel="Rank", ylabel="Share of respondents")
    # Headroom keeps the legend off the bars.
    ax.set_ylim(0, 1.3 * shares.max() or 1)
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(axis="y")
    texts = [lettering.wrap(group, room / 2.5, lines=2) for group in groups]
    legend(ax, bars, texts, title=by, loc="best", ncols=min(2, len(groups)))


def _stacked(ax: Axes, shares: np.ndarray, labels: list[str], room: float) -> list[BarContainer]:
    rows, bars = np.arange(len(labels)), []
    colours = ordered_colours(shares.shape[1])
    for size, end, colour in zip(shares.T, shares.cumsum(axis=1).T, colours, strict=True):
        bars.append(ax.barh(rows, size, 0.72, end - size, color=colour, edgecolor="white", lw=0.5))
        for row in rows[size * room > 0.2]:
            lettering.write_on(ax, end[row] - size[row] / 2, row, f"{100 * size[row]:.0f}", colour)
    ax.set_yticks(rows, labels)
    ax.set(xlim=(0, 1), ylim=(len(labels) - 0.5, -0.5), xlabel="Share of respondents")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return bars
