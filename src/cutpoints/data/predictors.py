"""Predictor columns as numbers or factors, for the fitted rows and for new ones."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.frames import (
    as_factor,
    as_frame,
    as_predictor,
)
from cutpoints.data.identifiers import case_matters
from cutpoints.data.missing import blanked
from cutpoints.likelihood.links import Array
from cutpoints.values import labels
from cutpoints.values.scales import scale_order

_MOST_ON_A_SCALE = 120


def read_predictor(data: pd.DataFrame, name: str, missing: Any, *, factor: bool) -> pd.Series:
    """Return one column as float64 or as a categorical, with its missing codes blanked."""
    return typed(blanked(data, name, missing), factor=factor)


def typed(series: pd.Series, *, factor: bool) -> pd.Series:
    """Return a column as float64 or as a categorical."""
    if factor:
        return as_factor(series)
    return series.astype(float) if series.dtype.kind == "b" else as_predictor(series)


def is_factor(series: pd.Series) -> bool:
    """Say whether a prepared column is a factor."""
    return isinstance(series.dtype, pd.CategoricalDtype)


def shown_order(dtype: pd.CategoricalDtype) -> list[int]:
    """Return the codes of a factor's levels in the order in which tables and pictures list them.

    Levels that are merely alphabetical run from low to high if they form a known scale. The
    factor itself keeps its order, because its first level is the reference.
    """
    levels = dtype.categories
    if dtype.ordered or len(levels) > _MOST_ON_A_SCALE or levels.inferred_type != "string":
        return list(range(len(levels)))
    return list(_scale_places(tuple(levels.tolist())))


def shown_levels(dtype: pd.CategoricalDtype, codes: Array) -> list:
    """Return the levels that have these codes, in `shown_order`."""
    wanted = set(codes)
    return list(dtype.categories[[code for code in shown_order(dtype) if code in wanted]])


@lru_cache(maxsize=256)
def _scale_places(levels: tuple[str, ...]) -> list[int]:
    scale = scale_order(levels) if list(levels) == sorted(levels) else None
    return [levels.index(level) for level in scale or levels]


@np.errstate(all="ignore")
def gaps(series: pd.Series) -> Array | None:
    """Say which rows of a prepared column are missing, or return None if none is."""
    if is_factor(series):
        absent = series.array.codes < 0
    elif np.isnan((values := series.to_numpy()).sum()):
        absent = np.isnan(values)
    else:
        return None
    return absent if absent.any() else None


def without_unused_levels(series: pd.Series) -> pd.Series:
    """Drop the levels that no row has, so that none of them becomes the reference."""
    if not is_factor(series):
        return series
    codes = series.array.codes
    used = np.zeros(len(series.dtype.categories) + 1, bool)
    used[codes] = True
    return series if used[:-1].all() else series.cat.remove_unused_categories()


def as_rows(data: Any) -> pd.DataFrame:
    """Accept any table, one person as a mapping or Series, or a list of such mappings."""
    if isinstance(data, pd.Series):
        data = data.to_dict()
    if isinstance(data, Mapping) and all(np.ndim(value) == 0 for value in data.values()):
        data = [data]
    if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
        return pd.DataFrame(data, index=range(len(data)))
    return as_frame(data)


def level_places(values: list[Any], levels: pd.Index) -> Array:
    """Find values among a factor's levels (-1 if absent), whatever their case or number type."""
    places = levels.astype(object).get_indexer(pd.Index(values, dtype=object))
    if (places < 0).any() and not case_matters(levels.tolist()):
        loose = {labels.key(level): place for place, level in enumerate(levels)}
        for k in np.flatnonzero(places < 0):
            key = labels.key(values[k])
            # Long identifiers can be equal as floats without being the same.
            if not (isinstance(key, float) and abs(key) > 1e15):
                places[k] = loose.get(key, -1)
    return places
