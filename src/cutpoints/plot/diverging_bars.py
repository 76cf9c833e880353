"""Diverging stacked bars, after Heiberger and Robbins (2014), J. Statistical Software 57(5)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.ticker import FuncFormatter, MaxNLocator

from cutpoints.analysis.describe.arranging import Bands, arranged, banded_shares, favourable
from cutpoints.analysis.describe.shares import AnswerShares, pooled_table
from cutpoints.data.groups import By
from cutpoints.data.imputations import read_each
from cutpoints.data.replicates import Replicates
from cutpoints.data.view.stems import split_stem
from cutpoints.errors import ModelError, listing
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import INK, MUTED, answer_colours
from cutpoints.plot.drawing.legends import legend_below

_MOST_BARS = 300
_FIGURE_WIDTH = 7.5
_TOTALS_WIDTH = 0.65
_BAR_INCHES = 0.24


@dataclass
class _Rows:
    """Where the bars and the headings go, in inches from the top of the panel."""

    labels: list[str]
    centres: list[float]
    headings: dict[float, str]
    height: float


def likert(
    data: Any,
    items: str | Sequence[str],
    *,
    by: By | None = None,
    levels: Sequence | None = None,
    missing: Any = None,
    subset: Any = None,
    labels: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    replicates: Replicates | None = None,
    imputation: str | None = None,
    percent: bool = True,
    neutral: Any = None,
    bands: Bands | None = None,
    overall: bool = False,
    totals: bool = False,
    sort: bool = False,
    at_least: Any = None,
    at_most: Any = None,
    title: str | None = None,
    colours: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the answers to rating-scale items as diverging stacked bars.

    Low answers run left from zero, high answers run right, and a neutral answer straddles it.
    Agreement is blue, at whichever end it is coded. The number of respondents in each bar is on
    the right. Non-answers such as "Don't know" are left out and counted in a footnote.

    Parameters
    ----------
    data
        The survey.
    items
        A column of answers, several that share a scale, or a pattern such as `"Q3_*"`.
    by
        One or more grouping columns. A numeric one with many values is binned.
    levels
        The answers from lowest to highest. Give them for a numbered scale whose top point nobody
        chose, since the data cannot show that it exists.
    missing
        Codes that mean no answer: a list for the items, or a mapping from column to list.
    subset, labels
        The rows to draw, and what to call columns and codes, as in `Ordinal`.
    counts, weights
        A column of how many people each row stands for, or of sampling weights.
    replicates, imputation
        As in `shares`. Imputed tables are averaged; the bars have no intervals for replicate
        weights to change.
    percent
        Whether bars show percentages of their row, or numbers of people.
    neutral
        The level that straddles zero, or two neighbouring levels between which zero falls. By
        default, the neutral point of a well-known wording, or else the middle of the scale.
    bands
        For a numeric grouping column or item, where each band after the first starts:
        `{"age": [30, 45, 65]}`, or `{"recommend": [7, 9]}`.
    overall
        Add a bar for all the groups together.
    totals
        Write each bar's share of favourable answers on the right.
    sort
        Put the most favourable item first; or the most favourable group, if there is one item.
    at_least, at_most
        The favourable answers, which implies `totals`. By default the blue ones.
    title
        By default the question, or the wording that the items share.
    colours
        A matplotlib colour for each level, from the lowest.
    ax
        Where to draw. By default, a new figure as tall as the bars need.

    Returns
    -------
    The Axes. Its `containers` hold the bars, one for each level.

    References
    ----------
    Heiberger and Robbins (2014). Design of diverging stacked bar charts for Likert scales and other
    applications. Journal of Statistical Software 57(5).

    Examples
    --------
    >>> survey = {"honest": ["Agree", "Neutral", "Disagree"], "wave": [1, 1, 2]}
    >>> ax = likert(survey, "honest", by="wave")
    >>> ax = likert(survey, "honest", by="wave", overall=True, totals=True, sort=True)
    """
    read = partial(
        banded_shares,
        items=items,
        by=by,
        bands=bands,
        levels=levels,
        missing=missing,
        labels=labels,
        counts=counts,
        weights=weights,
        replicates=replicates,
        neutral=neutral,
    )
    table = pooled_table(read_each(read, data, imputation, subset))
    if len(table.totals) > _MOST_BARS:
        raise ModelError(
            f"That would be {len(table.totals):,} bars, and one picture holds {_MOST_BARS}. "
            "Draw fewer items at a time, or group by columns with fewer values."
        )
    counted = favourable(table, at_least, at_most)
    if colours is not None:
        colours = [colours] if isinstance(colours, str) else list(colours)
        if len(colours) != len(counted) or not all(map(is_color_like, colours)):
            raise ModelError(
                f"colours= needs a colour, such as 'navy' or '#2a73ae', for each of the "
                f"{len(counted)} answers {listing(table.totals, 12)}."
            )
    table = arranged(table, overall, counted if sort else None)
    totals = totals or at_least is not None or at_most is not None
    with canvas.one_panel(ax, (_FIGURE_WIDTH, 4)) as ax:
        draw_bars(ax, table, percent, counted if totals else None, title, colours)
    return ax


def draw_bars(
    ax: Axes,
    table: AnswerShares,
    percent: bool,
    counted: np.ndarray | None = None,
    title: str | None = None,
    colours: Sequence[Any] | None = None,
) -> None:
    """Draw the bars, and beside each the share of the answers that are `counted`, if any."""
    width, table = canvas.width_of(ax), table.labelled()
    heading, names = _titles(table)
    rows = _arrange(table, names, width)
    notes = table.notes
    aside = _TOTALS_WIDTH + 0.45 * (counted is not None)
    room = max(1.5, width - max(map(lettering.text_width, rows.labels)) - aside - 0.4)
    sizes = (100 * table.shares.fillna(0) if percent else table.totals).to_numpy()
    below_zero = sizes @ np.clip(table.centre + 0.5 - np.arange(sizes.shape[1]), 0, 1)
    ends = sizes.cumsum(axis=1) - below_zero[:, None]
    margin = 0.03 * (ends.max() + below_zero.max())
    ax.set_xlim(-below_zero.max() - margin, ends.max() + margin)
    ax.set_ylim(rows.height, 0)
    inches_per_unit = room / np.ptp(ax.get_xlim())

    bars = []
    colours = colours or answer_colours(list(table.totals), table.centre)
    for level, colour, size, end in zip(table.totals, colours, sizes.T, ends.T, strict=True):
        style: dict[str, Any] = {"color": colour, "edgecolor": "white", "linewidth": 0.5}
        bars.append(ax.barh(rows.centres, size, _BAR_INCHES, end - size, label=str(level), **style))
        for centre, value, right in zip(rows.centres, size, end, strict=True):
            text = f"{value:,.0f}"
            if value >= 0.5 and value * inches_per_unit > lettering.text_width(text, 8) + 0.05:
                lettering.write_on(ax, right - value / 2, centre, text, colour)

    _label_rows(ax, rows, table)
    if counted is not None and counted.any():
        shares = table.shares.to_numpy() @ counted
        texts = ["" if np.isnan(share) else f"{share:.0%}" for share in shares]
        _column(ax, rows, texts, 4, INK, "bold")
        answers = lettering.run_of(list(table.totals.columns[counted]))
        notes = f"In bold: the share of {answers}. {notes}"
    people = [f"n = {count:,}" for count in table.respondents]
    _column(ax, rows, people, 4 + 72 * (aside - _TOTALS_WIDTH), MUTED, "normal")
    ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0.9)
    ax.grid(axis="x")
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(partial(_distance, "%" if percent else "")))
    measure = "share of answers" if percent else "number of answers"
    ax.set_xlabel((measure if table.weights is None else f"weighted {measure}").capitalize())
    # The title and the key may be wider than the bars, by the width of the totals on each side.
    span = room + 2 * _TOTALS_WIDTH
    lettering.title(ax, heading if title is None else title, span - 0.3)
    key = legend_below(ax, bars, list(table.totals), span)
    if notes:
        lettering.footnote(ax, notes, span, below=key)
    canvas.set_panel_height(ax, rows.height)


def _distance(unit: str, value: float, _place: int) -> str:
    return f"{abs(value):,.10g}{unit}"


def _titles(table: AnswerShares) -> tuple[str, dict[str, str]]:
    """Return the title and each item's label. A stem that all questions share is the title."""
    texts = list(table.questions.values())
    if len(texts) == 1:
        return texts[0], dict.fromkeys(table.questions, "All")
    stem, rests = split_stem(texts)
    pairs = zip(table.questions, rests, strict=True)
    return stem, {item: text + f" ({item})" * (rests.count(text) > 1) for item, text in pairs}


def _arrange(table: AnswerShares, names: dict[str, str], width: float) -> _Rows:
    index = table.totals.index
    rows, top = _Rows([], [], {}, 0.0), 0.06
    previous: tuple = ()
    for row in index if index.nlevels > 1 else zip(index):
        item, *group = row
        if group and len(names) > 1 and previous[:1] != (item,):
            text = lettering.wrap(names[item], 0.58 * width, lines=4)
            top += (text.count("\n") + 1) * canvas.LINE_HEIGHT + (0.14 if previous else 0)
            rows.headings[top] = text
            top += 0.03
        elif len(group) > 1 and previous and previous[1] != group[0]:
            top += 0.14
        label = lettering.wrap(
            ", ".join(filter(None, group)) if group else names[item], 0.34 * width, lines=8
        )
        pitch = max(_BAR_INCHES, (label.count("\n") + 1) * canvas.LINE_HEIGHT) + 0.09
        rows.labels.append(label)
        rows.centres.append(top + pitch / 2)
        top, previous = top + pitch, row
    rows.height = top + 0.06
    return rows


def _label_rows(ax: Axes, rows: _Rows, table: AnswerShares) -> None:
    ax.set_yticks(rows.centres, rows.labels)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.spines["left"].set_visible(False)
    if table.totals.index.nlevels == 2:
        ax.set_ylabel(lettering.wrap(table.totals.index.names[1], max(rows.height, 1), lines=2))
    for bottom, text in rows.headings.items():
        ax.text(
            0.005,
            bottom,
            text,
            transform=ax.get_yaxis_transform(),
            va="bottom",
            fontsize=canvas.FONT_SIZE,
            fontweight="bold",
            color=INK,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
            in_layout=False,
        )


def _column(ax: Axes, rows: _Rows, texts: list[str], pad: float, colour: str, weight: str) -> None:
    # Without these identity functions the figure could not be pickled.
    side = ax.secondary_yaxis("right", functions=(np.asarray, np.asarray))
    side.set_yticks(rows.centres, texts, fontweight=weight)
    side.tick_params(length=0, pad=pad, labelsize=canvas.FONT_SIZE - 1, labelcolor=colour)
    side.spines["right"].set_visible(False)
