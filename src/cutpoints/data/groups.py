"""Rows sorted into labelled groups, for everything that takes `by=`."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.missing import blanked
from cutpoints.data.predictors import as_factor, as_predictor, is_factor, shown_order
from cutpoints.errors import ModelError

By = str | Sequence[str]

_MOST_UNBINNED = 12
_BINS = 5
# The share of rows by which an edge may miss its quantile in order to be a round number.
_SLACK = 0.07


def group_rows(
    frame: pd.DataFrame, by: By, *, missing: Any = None, people: np.ndarray | None = None
) -> pd.Categorical:
    """Return each row's group as text, missing where any grouping column is.

    Parameters
    ----------
    frame
        The data.
    by
        One column or several. A numeric column with over 12 values is cut at round numbers into
        about five intervals of similar size. Groups come in the columns' own order, or in that
        of a known scale, and only those that occur are categories.
    missing
        If this maps columns to codes, those codes count as missing. A plain list of codes is
        about answers, and has no effect here.
    people
        How many people each row stands for. A row with none has no group.

    Examples
    --------
    >>> people = pd.DataFrame({"sex": ["f", "m", "f"], "wave": [2, 1, 1]})
    >>> list(group_rows(people, ["sex", "wave"]).categories)
    ['f, wave 1', 'f, wave 2', 'm, wave 1']
    """
    codes, groups = cross_groups(frame, by, missing=missing, people=people)
    return pd.Categorical.from_codes(codes, group_labels(groups))


def group_labels(groups: pd.MultiIndex) -> pd.Index:
    """Return each group as its own piece of text."""
    labels = pd.Index([", ".join(group) for group in groups])
    return labels if labels.is_unique else pd.Index([str(group) for group in groups])


def cross_groups(
    frame: pd.DataFrame, by: By, *, missing: Any = None, people: np.ndarray | None = None
) -> tuple[np.ndarray, pd.MultiIndex]:
    """Return each row's group number (-1 for none) and the groups, with a level for each column.

    The arguments are those of `group_rows`.
    """
    return groups_with_precedence(frame, by, missing, people)[:2]


def groups_with_precedence(
    frame: pd.DataFrame, by: By, missing: Any, people: np.ndarray | None
) -> tuple[np.ndarray, pd.MultiIndex, list[int]]:
    """Return `cross_groups`, and the groups' numbers in the order that chooses a reference.

    That is the order of the factors' own levels, whatever scale they are shown in.
    """
    names = column_names(by)
    if not names:
        raise ModelError("by= names no column. Name one or more, or leave it out.")
    people = np.ones(len(frame)) if people is None else np.nan_to_num(people)
    codes = np.where(people > 0, 0, -1)
    groups: list[tuple[str, ...]] = [()]
    places: list[tuple[int, ...]] = [()]
    for name in names:
        series = blanked(frame, name, missing)
        if series.dtype.kind == "M":
            series = series.astype("string").astype("category")
        # Codes that have labels are groups, however many there are.
        coded = series.name in frame.attrs.get("code_labels", ())
        series = as_factor(series) if coded else as_predictor(series)
        own, labels = _one_column(series, people, f"{name} " * (len(names) > 1))
        shown = shown_order(series.dtype) if is_factor(series) else range(len(labels))
        known = (codes >= 0) & (own >= 0)
        crossed = codes[known] * len(labels) + np.argsort(shown)[own[known]]
        renumbered, found = pd.factorize(crossed, sort=True)
        codes = np.full(len(frame), -1, dtype=np.intp)
        codes[known] = renumbered
        pairs = [(pair // len(labels), shown[pair % len(labels)]) for pair in found]
        groups = [(*groups[before], labels[level]) for before, level in pairs]
        places = [(*places[before], level) for before, level in pairs]
    precedence = sorted(range(len(places)), key=places.__getitem__)
    return codes, pd.MultiIndex.from_tuples(groups, names=names), precedence


def column_names(names: By) -> list[str]:
    """Return one column name, or several, as a list without repeats."""
    several: Any = names if pd.api.types.is_list_like(names) else [names]
    return list(dict.fromkeys(several))


def _one_column(series: pd.Series, people: np.ndarray, prefix: str) -> tuple[np.ndarray, list[str]]:
    """Return codes and labels. Bare numbers get `prefix`, to say which column they come from."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        labels = [
            label if isinstance(label, str) else f"{prefix}{label}"
            for label in series.cat.categories
        ]
        return series.cat.codes.to_numpy(), labels
    values = series.to_numpy()
    known = ~np.isnan(values) & (people > 0)
    totals = pd.Series(people[known]).groupby(values[known]).sum()
    distinct = totals.index.to_numpy()
    if len(distinct) <= _MOST_UNBINNED:
        edges, labels = distinct[1:], [_written(value) for value in distinct]
    else:
        edges = _round_edges(totals[np.isfinite(distinct)])
        labels = _interval_labels(edges, distinct)
    codes = np.where(known, np.searchsorted(edges, values, side="right"), -1)
    return codes, [prefix + label for label in labels]


def _round_edges(totals: pd.Series) -> np.ndarray:
    """Return the lower ends of every interval but the first, given the people at each value."""
    values, reached = totals.index.to_numpy(), totals.to_numpy().cumsum()
    edges = set()
    for share in np.arange(1, _BINS) / _BINS:
        below = np.array([share - _SLACK, share, share + _SLACK]) * reached[-1]
        # An edge at the minimum would leave nobody below it.
        low, target, high = values[np.maximum(np.searchsorted(reached, below, side="right"), 1)]
        edges.add(_roundest(float(low), float(target), float(high)))
    return np.array(sorted(edges))


def _roundest(low: float, target: float, high: float) -> float:
    if low <= 0 <= high:
        return 0.0
    first = -math.ceil(math.log10(max(abs(low), abs(high))))
    for digits in range(first, first + 15):
        for step in (10.0**-digits, 10.0**-digits / 2):
            around = [round((target // step + up) * step, digits + 1) for up in (0, 1)]
            if inside := [value for value in around if low <= value <= high]:
                return min(inside, key=lambda value: abs(value - target))
    return target


def _interval_labels(edges: np.ndarray, distinct: np.ndarray) -> list[str]:
    if np.isfinite(distinct).all() and (np.floor(distinct) == distinct).all():
        starts = [distinct[0], *np.ceil(edges), distinct[-1] + 1]
        dash = "–" if distinct[0] >= 0 else " to "
        return [
            _written(start) + (f"{dash}{_written(after - 1)}" if after - 1 > start else "")
            for start, after in pairwise(starts)
        ]
    ends = [_written(edge) for edge in edges]
    inner = [f"{start} to under {end}" for start, end in pairwise(ends)]
    return [f"under {ends[0]}", *inner, f"{ends[-1]} and over"]


def _written(value: float) -> str:
    # Years read badly with a thousands separator.
    return f"{value:,.15g}" if abs(value) >= 10_000 else f"{value + 0.0:.15g}"
