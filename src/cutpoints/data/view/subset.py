"""The rows that `subset=` keeps: a domain, which leaves the survey's design whole."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.answers import code_answers, is_non_answer
from cutpoints.data.formula import Condition
from cutpoints.data.frames import column_name, is_ordered
from cutpoints.data.missing import blank_codes, blanked, codes_for, suspect_codes
from cutpoints.data.predictors import as_factor, as_predictor, is_factor, level_places
from cutpoints.errors import DataError, ModelError, listing, suggestion
from cutpoints.likelihood.links import Array
from cutpoints.values import labels
from cutpoints.values.suspects import stray_among


def subset_rows(frame: pd.DataFrame, subset: Any, missing: Any, answers: Sequence[str]) -> Array:
    """Say which rows are known to be in the subset: a condition, a mask, or None for all.

    A plain list of `missing` codes applies to the `answers`, as it does elsewhere.
    """
    if subset is None:
        return np.ones(len(frame), bool)
    if isinstance(subset, str):
        kept = _meeting(frame, Condition(subset), missing, answers)
    else:
        kept = _marked(frame, subset)
    if not kept.any():
        raise DataError(f"None of the {len(frame):,} rows is in the {subset_name(subset)}.")
    return kept


def subset_name(subset: Any) -> str:
    """Name a subset in a printout."""
    return f"subset {subset}" if isinstance(subset, str) else "subset of marked rows"


def _marked(frame: pd.DataFrame, subset: Any) -> Array:
    marks = subset if isinstance(subset, pd.Series) else None
    if marks is None and np.ndim(subset) == 1:
        marks = pd.Series(np.asarray(subset))
    if marks is None or len(marks) != len(frame) or pd.api.types.infer_dtype(marks) != "boolean":
        raise ModelError(
            "The subset must be a condition, such as 'age >= 65', or True or False for each of "
            f"the {len(frame):,} rows (subset=)."
        )
    if marks is subset and not marks.index.equals(frame.index):
        if not (marks.index.is_unique and frame.index.isin(marks.index).all()):
            raise DataError(
                "The subset's row labels are not those of the data. Make it from the same table."
            )
        marks = marks.reindex(frame.index)
    return marks.to_numpy(bool, na_value=False)


def _meeting(
    frame: pd.DataFrame, condition: Condition, missing: Any, answers: Sequence[str]
) -> Array:
    listed = set() if isinstance(missing, Mapping) else labels.keys(missing)
    answered = {column_name(frame, name) for name in answers}
    columns, behind = {}, {}
    for name in condition.columns:
        try:
            series = blanked(frame, name, missing)
        except DataError as error:
            raise DataError(
                f"{error} In the subset {condition.text!r}, text needs quotes, and a name with "
                "spaces or signs needs `backticks`."
            ) from None
        if series.name in answered:
            series = blank_codes(series, listed)
        behind[series.name] = labels.value_codes(series)
        columns[name] = _typed(series).reset_index(drop=True)
    compare = partial(_compare, behind)
    kept = condition.holds(columns, compare)
    for name, series in columns.items():
        if series.dtype.kind not in "iuf" or codes_for(frame, name, missing) is not None:
            continue
        values = series.to_numpy(float)
        suspects = {*suspect_codes(values), *listed.intersection(listed and stray_among(values))}
        if not (codes := sorted(int(x) for x in suspects if abs(int(x)) not in condition.numbers)):
            continue
        sure = condition.holds(columns | {name: blank_codes(series, codes)}, compare)
        if slipped := int((kept & ~sure).sum()):
            raise DataError(
                f"{slipped:,} rows are in the subset only because column '{name}' has "
                f"{listing(codes)}, far from its other values. If that means no answer, declare "
                f"it (missing={ {name: codes}!r}); if it is real, name it in the subset, as in "
                f"'... or {name} == {codes[0]}'."
            )
    return kept


def _typed(series: pd.Series) -> pd.Series:
    """Return numbers, dates or a factor. Whole numbers stay so, as they may be long identifiers."""
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return series
    if series.dtype.kind in "mM":
        return series
    if series.dtype.kind == "b":
        return series.astype(float)
    try:
        return as_predictor(series)
    except DataError:  # Codes such as "12" and "12b" are no predictor, but they can be matched.
        return as_factor(series)


def _compare(behind: Mapping, series: pd.Series, sign: Callable, value: Any) -> pd.Series:
    """Compare what is not just numbers. `behind` has the file's codes for each column's labels."""
    name, equality = series.name, sign in (operator.eq, operator.ne)
    if isinstance(value, pd.Series):
        if equality and is_factor(series) and is_factor(value):
            return sign(*(each.map(labels.key).astype(object) for each in (series, value)))
        if series.dtype.kind == value.dtype.kind == "M":
            return sign(series, value)
        raise ValueError(f"'{name}' and '{value.name}' cannot be compared in that way")
    if series.dtype.kind == "M" and isinstance(value, str):
        moment = pd.Timestamp(value, tz=series.dt.tz)
        return sign(series if ":" in value else series.dt.normalize(), moment)  # a whole day
    key = float(value) if isinstance(value, bool) else labels.key(value)
    if not is_factor(series):
        if isinstance(key, str) or series.dtype.kind in "mM":
            raise ValueError(f"the values of '{name}' cannot be compared with {value!r}")
        return sign(series, key)
    levels = series.cat.categories
    numbers = np.array([_number(labels.key(x), behind[name]) for x in levels], dtype=float)
    place = int(level_places([value], levels)[0])
    if equality:
        found = np.arange(len(levels)) == place if place >= 0 else numbers == key
        if not found.any():  # After !=, a misspelt label would keep everybody.
            raise DataError(f"Column '{name}' has no value '{value}'. {suggestion(value, levels)}")
        return pd.Series(sign(found, True)[series.array.codes])
    real = np.array([not is_non_answer(level) for level in levels])
    if isinstance(key, float) and not np.isnan(numbers[real]).any():
        ranks, bound = np.where(real, numbers, np.nan), key
    elif place >= 0 and real[place]:
        ranks = _ranks(series, real)
        bound = ranks[place]
    else:
        raise DataError(f"'{value}' is not on the scale of '{name}'. {suggestion(value, levels)}")
    rows = pd.Series(ranks[series.array.codes])
    return sign(rows, bound).astype("boolean").mask(rows.isna())


def _number(key: labels.Key, codes: Mapping) -> float | None:
    known = {"false": 0.0, "true": 1.0, **codes}
    return key if isinstance(key, float) else known.get(key, labels.written_code(key))


def _ranks(series: pd.Series, real: Array) -> Array:
    """Return each level's place on its scale, which is never taken from the alphabet."""
    levels, ranks = series.cat.categories, np.full(len(real), np.nan)
    if is_ordered(series):
        return np.where(real, np.arange(len(real)), ranks)
    try:
        ranks[real] = code_answers(pd.DataFrame({"x": list(levels[real])}), ["x"]).codes["x"]
    except DataError:
        raise DataError(
            f"The values of '{series.name}' have no known order, so the subset cannot use < or > "
            f"on them. List those to keep, as in {series.name} in {list(levels[:2])}."
        ) from None
    return ranks
