"""A table of shares rearranged for a chart: in bands, in order, and with everyone together."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.centre import runs_down
from cutpoints.analysis.describe.scores import answer_scores
from cutpoints.analysis.describe.shares import AnswerShares, answer_shares
from cutpoints.data.frames import as_frame, question_text
from cutpoints.data.groups import By
from cutpoints.data.missing import blanked
from cutpoints.data.predictors import as_predictor, is_factor
from cutpoints.data.view.labelling import with_labels
from cutpoints.data.view.selecting import select_columns
from cutpoints.errors import ModelError, listing

EVERYONE = "Overall"
Bands = Mapping[str, Sequence[float]]


def banded_shares(
    data: Any, items: str | Sequence[str], by: By | None, bands: Bands | None, **options: Any
) -> AnswerShares:
    """Tabulate answers, cutting grouping columns or the answers themselves where `bands` says."""
    if not isinstance(bands, Mapping | None):
        raise ModelError("The bands must be given by column, as in bands={'age': [30, 45, 65]}.")
    if not bands:
        return answer_shares(data, items, by=by, **options)
    frame = with_labels(as_frame(data), options.pop("labels", None)).copy(deep=False)
    items, grouping = select_columns(frame, items), select_columns(frame, by) if by else []
    of_answers = None
    for pattern, given in bands.items():
        for name in select_columns(frame, [pattern]):
            edges = _edges(name, given)
            if name in grouping:
                # A new column, so that subset= still sees the numbers.
                grouping[grouping.index(name)] = new = f"{name} (banded)"
                frame[new] = _cut(blanked(frame, name, options.get("missing")), edges)
                frame = with_labels(frame, {new: question_text(frame, name)})
            elif name not in items:
                raise ModelError(f"'{name}' has bands, but it is neither an item nor in by=.")
            elif of_answers not in (None, edges):
                raise ModelError("The items share one scale, so give them the same bands.")
            else:
                of_answers = edges
    table = answer_shares(frame, items, by=grouping or None, **options)
    if of_answers is None:
        return table
    if options.get("neutral") is not None:
        raise ModelError("Banded answers divide at their middle. Leave out neutral=.")
    pooled = _cut(pd.Series(list(table.totals), name=items[0]), of_answers)
    totals = table.totals.T.groupby(pooled.array, observed=False).sum().T
    totals.columns = list(totals.columns)
    return replace(table, totals=totals, centre=len(of_answers) / 2)


def _edges(name: str, given: Any) -> list[float]:
    edges = list(given) if pd.api.types.is_list_like(given) else [given]
    are_numbers = edges and all(isinstance(x, Real) and np.isfinite(float(x)) for x in edges)
    if not (are_numbers and all(a < b for a, b in pairwise(edges))):
        raise ModelError(
            f"The bands of '{name}' must be the rising numbers at which each band after the first "
            f"starts, such as 30, 45, 65, and not {listing(edges) or 'an empty list'}."
        )
    return edges


def _cut(series: pd.Series, edges: list[float]) -> pd.Series:
    if is_factor(values := as_predictor(series)):
        raise ModelError(f"'{series.name}' does not hold numbers, so it cannot be cut into bands.")
    starts = [f"{edge:.15g}" for edge in edges]
    inner = [f"{start} to under {end}" for start, end in pairwise(starts)]
    if not np.any(np.r_[values.dropna(), edges] % 1):
        inner = [f"{a:.15g}" + f" to {b - 1:.15g}" * (b - 1 > a) for a, b in pairwise(edges)]
    names = [f"under {starts[0]}", *inner, f"{starts[-1]} and over"]
    return pd.cut(values, [-np.inf, *edges, np.inf], right=False, labels=names)


def favourable(table: AnswerShares, at_least: Any, at_most: Any) -> np.ndarray:
    """Say which answers count: those asked for, or else the side of agreement."""
    if scores := answer_scores(list(table.totals), at_least, at_most):
        return scores.values > 0
    side = np.arange(table.totals.shape[1]) - table.centre
    return side < 0 if runs_down(list(table.labelled().totals)) else side > 0


def arranged(table: AnswerShares, overall: bool, sort_by: np.ndarray | None) -> AnswerShares:
    """Put an overall row above each item's groups, and sort by the share of some answers.

    Several items are sorted by everyone's share and keep their groups' order; one sorts its groups.
    """
    index, count = table.totals.index, len(table.questions)
    if overall and index.nlevels == 1:
        raise ModelError("An overall row stands above groups. Name them with by=.")
    totals = table.totals.to_numpy().reshape(count, len(index) // count, -1)
    rows = np.arange(len(index)).reshape(count, -1)
    if sort_by is not None:
        summed = totals.sum(axis=int(count > 1))
        with np.errstate(invalid="ignore"):  # A row without answers goes last.
            order = np.argsort(-(summed @ sort_by) / summed.sum(axis=1), kind="stable")
        rows = rows[order] if count > 1 else rows[:, order]
    shown, people = [], []
    for own in rows:
        parts = table.totals.iloc[own], table.respondents.iloc[own]
        if overall:
            name = (index[own[0]][0], EVERYONE, *[""] * (index.nlevels - 2))
            first = pd.MultiIndex.from_tuples([name], names=index.names)
            shown.append(pd.DataFrame([parts[0].sum()], first))
            people.append(pd.Series(parts[1].sum(), first))
        shown.append(parts[0])
        people.append(parts[1])
    return replace(table, totals=pd.concat(shown), respondents=pd.concat(people))
