"""What a large change in each column of a design is, free of its origin and of extreme values."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cutpoints.data.coding import RawColumn, SparseColumn, spread_out
from cutpoints.data.design import Design
from cutpoints.likelihood.links import Array
from cutpoints.model.priors.hierarchy import lower_order

_PROBE_ROWS = 20_000
_FENCE = 6  # times the ninth decile of distances from the median: ten sds of a normal column
_MOST_CELLS = 8


class Standardisation(NamedTuple):
    """Turns the coefficients of raw columns into effects of a large change.

    Attributes
    ----------
    design
        The design, centred and scaled without its extreme rows.
    effects
        Row j gives the effect of a large change in the part of column j that its lower-order
        columns do not explain. For `age` beside `age:sex`, that is the average slope of age.
    """

    design: Design
    effects: Array

    @classmethod
    def learn(cls, design: Design, frame: pd.DataFrame, weights: Array | None) -> "Standardisation":
        """Measure a design on the rows that it was learnt from."""
        if not design.width:
            return cls(design, np.zeros((0, 0)))
        raw, length = design.coding.columns(frame), len(frame)
        weights = np.ones(length) if weights is None else weights
        lower = lower_order(design, raw, frame)
        extreme = {
            j: rows
            for j in np.flatnonzero(~lower.any(axis=1))
            if len(rows := extreme_rows(raw[design.kept[j]], weights))
        }

        def weights_for(columns: Array) -> Array:
            kept = weights.copy()
            for j in extreme.keys() & set(columns):
                kept[extreme[j]] = 0
            return kept if kept.any() else weights

        if extreme:
            # One set of rows for every centre, or the centre would depend on the origins.
            everyone = weights_for(np.arange(design.width))
            centre, spread = design.centre.copy(), design.spread.copy()
            for j, place in enumerate(design.kept):
                column = spread_out(raw[place], length)
                centre[j] = column @ everyone / everyone.sum()
                if j in extreme or lower[j, list(extreme)].any():
                    own = weights_for(np.append(j, np.flatnonzero(lower[j])))
                    spread[j] = _two_sds(column, own) or spread[j]
            design = replace(design, centre=centre, spread=spread)

        # With X = R + X C, the mean X b is R (I - C)^-1 b.
        explained, sizes = np.zeros(lower.shape), np.ones(design.width)
        for below, above in _families(lower):
            explained[np.ix_(below, above)], sizes[above] = _regress(
                design, raw, below, above, ~lower[below].any(axis=1), weights_for(below)
            )
        effects = sizes[:, None] * np.linalg.inv(np.eye(design.width) - explained) * design.spread
        return cls(design, effects)


def _families(lower: Array) -> list[tuple[Array, Array]]:
    """Return each set of lower-order columns, with the columns that are above just those."""
    families: dict[tuple, list] = {}
    for j in np.flatnonzero(lower.any(axis=1)):
        families.setdefault(tuple(np.flatnonzero(lower[j])), []).append(j)
    return [(np.array(below), np.array(above)) for below, above in families.items()]


def _regress(
    design: Design,
    raw: list[RawColumn],
    below: Array,
    above: Array,
    first_order: Array,
    weights: Array,
) -> tuple[Array, Array]:
    """Return the slopes of standardised columns on those below, and their residuals' spreads."""
    length = len(weights)
    lower = design.only(below)
    columns = lower.columns(raw, length, constant=True)
    inverse = np.linalg.pinv(columns.gram(weights, columns), 1e-14, hermitian=True)
    of_dummies = all(_few_values(raw[place], 2) for place in lower.kept[first_order])
    slopes, sizes = np.zeros((len(below), len(above))), np.ones(len(above))
    for k, j in enumerate(above):
        column = (spread_out(raw[design.kept[j]], length) - design.centre[j]) / design.spread[j]
        fitted = inverse @ columns.total(column * weights)
        residual = column - columns.dot(fitted)
        # As for a dummy, the range keeps a rare cell from getting a huge prior.
        is_cell = of_dummies and _few_values(raw[design.kept[j]], _MOST_CELLS)
        size = np.ptp(residual) if is_cell else _two_sds(residual, weights)
        if size > 1e-7:  # or else it only repeats the columns below, as features may
            slopes[:, k], sizes[k] = fitted[1:], size
    return slopes, sizes


def _few_values(column: RawColumn, most: int) -> bool:
    if isinstance(column, SparseColumn):
        column = np.append(column.values, 0)
    return all(len(np.unique(part)) <= most for part in (column[:100], column))


def _two_sds(column: Array, weights: Array) -> float:
    people = weights.sum()
    centred = column - column @ weights / people
    return 2 * np.sqrt(centred**2 @ weights / max(people - 1, people / 2))


def extreme_rows(column: RawColumn, weights: Array) -> Array:
    """Return the rows whose values lie far beyond all the common ones."""
    if _few_values(column, 2):
        return np.zeros(0, np.intp)
    column, step = spread_out(column, len(weights)), -(-len(weights) // _PROBE_ROWS)
    probe, weights = column[::step], weights[::step]
    median = np.quantile(probe, 0.5, weights=weights, method="inverted_cdf")
    # Rows at the median are left out, as a column that is mostly zero would have no spread.
    if not (weights := weights * (probe != median)).any():
        return np.zeros(0, np.intp)
    reach = np.quantile(abs(probe - median), 0.9, weights=weights, method="inverted_cdf")
    return np.flatnonzero(abs(column - median) > _FENCE * reach)
