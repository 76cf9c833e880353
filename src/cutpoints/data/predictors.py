"""Predictor columns as numbers or factors, for the fitted rows and for new ones."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.frames import (
    as_frame,
    from_arrow_dictionary,
    is_arrow_dictionary,
    is_ordered,
    tally,
)
from cutpoints.data.identifiers import any_number, case_matters, many_labels
from cutpoints.data.missing import blanked
from cutpoints.errors import DataError, listing
from cutpoints.likelihood.links import Array
from cutpoints.values import labels
from cutpoints.values.labels import Key
from cutpoints.values.scales import scale_order

_MOST_ON_A_SCALE = 120
_SPELLINGS_EXAMINED = 500
_MOST_NUMBER_LABELS = 20
_AMOUNT = re.compile(r"-?\d[\d.,]* ?([^\W\d]+)")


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


def _like(series: pd.Series, values: Any) -> pd.Series:
    return pd.Series(values, index=series.index, name=series.name, copy=False)


def as_predictor(series: pd.Series) -> pd.Series:
    """Return a column as float64 numbers or as a categorical.

    Raises
    ------
    DataError
        If it holds dates, or numbers with a few words among them. Either would
        otherwise become a factor with a level for each value.
    """
    dtype = series.dtype
    if dtype == np.float64:
        return series
    if isinstance(dtype, pd.CategoricalDtype) or dtype.kind == "b" or is_arrow_dictionary(dtype):
        return as_factor(series)
    if dtype.kind in "iuf":
        return _like(series, series.to_numpy(dtype=np.float64, na_value=np.nan))
    if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype):
        raise _dates_error(series.name, series.dropna().iloc[:3])
    if (factor := many_labels(series)) is not None and not any_number(factor.categories):
        some = factor.categories[:: len(factor.categories) // _SPELLINGS_EXAMINED].tolist()
        spelt, every = list(map(labels.key, some)), list(range(len(some)))
        _refuse_false_factor(series.name, some, spelt, [1] * len(some), every)
        return _like(series, factor)
    places, values, counts = tally(series)
    keys = list(map(labels.key, values))
    words = [
        place
        for place, key in enumerate(keys)
        if isinstance(key, str) and key and key not in labels.EMPTY_MARKS
    ]
    if not words:
        numbers = [key if isinstance(key, float) else np.nan for key in keys]
        return _like(series, np.array([*numbers, np.nan])[places])
    _refuse_false_factor(series.name, values, keys, counts, words)
    return _factor(series, places, values, keys, counts)


def as_factor(series: pd.Series) -> pd.Series:
    """Return any column as a categorical: for groups, and for numbers or dates used as labels."""
    if is_arrow_dictionary(series.dtype):
        series = from_arrow_dictionary(series)
    if series.dtype.kind in "iuf":
        places, numbers = pd.factorize(series, sort=True)
        numbers = np.asarray(numbers)
        if numbers.dtype.kind == "f" and np.all(
            (abs(numbers) < 2**53) & (numbers == numbers.round())
        ):
            numbers = numbers.astype(np.int64)
        return _like(series, pd.Categorical.from_codes(places, numbers))
    if (factor := many_labels(series)) is not None:
        return _like(series, factor)
    places, values, counts = tally(series)
    if series.dtype.kind == "b":
        recode = np.array([*map(int, values), -1], dtype=np.int8)
        return _like(series, pd.Categorical.from_codes(recode[places], [False, True]))
    return _factor(series, places, values, list(map(labels.key, values)), counts)


def _factor(
    series: pd.Series, places: np.ndarray, values: list[Any], keys: list[Key], counts: list[int]
) -> pd.Series:
    """Merge the spellings of each label into the commonest, and drop blanks."""
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    exact = case_matters(values)
    # Identifiers such as "1.1" and "1.10", or 19-digit ones, are equal only as floats.
    keys = [
        _exact(value) if exact or isinstance(key, float) else key
        for value, key in zip(values, keys, strict=True)
    ]
    spellings = [labels.tidy(value) if isinstance(value, str) else value for value in values]
    names = dict(zip(keys, spellings, strict=True))
    if len(names) < len(keys):
        names |= labels.commonest(zip(keys, spellings, counts, strict=True))
    names.pop("", None)
    if declared and list(names.values()) == values:
        return series
    if not declared:
        if all(isinstance(name, int | float) for name in names.values()):
            order = sorted(names, key=names.__getitem__)
            names = {
                key: labels.plain(names[key]) if isinstance(names[key], float) else names[key]
                for key in order
            }
        else:
            names = dict(sorted(((k, str(name)) for k, name in names.items()), key=lambda p: p[1]))
    rank = {key: place for place, key in enumerate(names)}
    recode = np.array([*(rank.get(key, -1) for key in keys), -1], dtype=np.int32)
    dtype = pd.CategoricalDtype(list(names.values()), ordered=is_ordered(series))
    return _like(series, pd.Categorical.from_codes(recode[places], dtype=dtype, validate=False))


def _exact(value: Any) -> str:
    if isinstance(value, str):
        return labels.tidy(value)
    return str(labels.plain(value) if isinstance(value, float) else value)


def _refuse_false_factor(
    name: Any, values: list[Any], keys: list[Key], counts: list[int], words: list[int]
) -> None:
    examined = words[:_SPELLINGS_EXAMINED]
    dates = [place for place in examined if labels.is_date(keys[place])]
    if 2 * len(dates) > len(examined):
        raise _dates_error(name, [values[place] for place in dates[:3]])
    dressed = [place for place in examined if labels.is_dressed_number(keys[place])]
    if 2 * len(dressed) > len(examined):
        raise DataError(
            f"Column '{name}' holds numbers written as text, such as "
            f"{listing(values[place] for place in dressed[:3])}. Write them as plain numbers; or "
            "say which mark is the decimal one when reading the file (decimal=); "
            f"or {_on_purpose(name)}."
        )
    units = Counter(found[1] for p in examined if (found := _AMOUNT.fullmatch(str(keys[p]))))
    if max(units.values(), default=0) > _MOST_NUMBER_LABELS:
        raise DataError(
            f"Column '{name}' holds numbers with a unit, such as "
            f"{listing(values[place] for place in examined[:3])}. Write them as plain numbers, "
            f"or {_on_purpose(name)}."
        )
    numbers = [place for place, key in enumerate(keys) if isinstance(key, float)]
    mostly = sum(counts[place] for place in numbers) >= sum(counts[place] for place in words)
    if len(numbers) > 1 and (mostly or len(numbers) > min(2 * len(words), _MOST_NUMBER_LABELS)):
        raise DataError(
            f"Column '{name}' holds numbers, but also "
            f"{listing(values[place] for place in words)}. Declare those missing for this column "
            f"(missing=), or replace them with numbers, or {_on_purpose(name)}."
        )


def _dates_error(name: Any, examples: Any) -> DataError:
    return DataError(
        f"Column '{name}' holds dates or times, such as {listing(examples)}. Compute a number "
        f"from them, such as the year or the days since the first, or {_on_purpose(name)}."
    )


def _on_purpose(name: Any) -> str:
    quoted = name if str(name).isidentifier() else f"`{name}`"
    return f"make the column a categorical, as C({quoted}) does, if each value is a group"
