"""Columns of frequency counts and of sampling weights."""

from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.missing import blanked
from cutpoints.errors import DataError, ModelError, listing


def read_weights(
    frame: pd.DataFrame,
    *,
    counts: str | None = None,
    weights: str | None = None,
    missing: Any = None,
) -> np.ndarray | None:
    """Return each row's count or sampling weight, or None when neither column is named.

    Parameters
    ----------
    frame
        The data.
    counts
        A column of whole numbers: the row stands for that many people.
    weights
        A column of sampling weights.
    missing
        If this maps that column to codes, they count as missing.

    Returns
    -------
    A new float64 array, NaN where the value is missing. Zeros are kept.
    """
    if counts is not None and weights is not None:
        raise ModelError(
            f"Give counts ('{counts}') or weights ('{weights}'), not both. Use counts when a row "
            "stands for several people, and weights for sampling weights."
        )
    name, role = (weights, "weights") if counts is None else (counts, "counts")
    if name is None:
        # SPSS takes such a weight for a count, but most are sampling weights. Only the user knows.
        if (own := frame.attrs.get("weight")) in frame.columns:
            raise DataError(
                f"The file is weighted by '{own}'. Say whether that holds sampling weights "
                f"(weights={own!r}, or --weights {own}) or numbers of people (counts={own!r}, or "
                f"--counts {own}), or switch it off (del data.attrs['weight'], or --weights none)."
            )
        return None
    if pd.api.types.is_list_like(name):
        raise ModelError(f"{role}= takes the name of a column. Add the values to the data first.")
    values = _numbers(blanked(frame, name, missing), role)
    for wrong, kind in ((np.isinf(values), "infinite"), (values < 0, "negative")):
        if wrong.any():
            raise DataError(
                f"Column '{name}' has {kind} values ({_found(values, wrong)}), so it cannot be "
                f"used as {role}. Correct them, or leave them blank to drop those rows."
            )
    if counts is not None and (fractional := np.floor(values) < values).any():
        raise DataError(
            f"Column '{name}' has fractions ({_found(values, fractional)}), but counts are whole "
            "numbers of people. If these are sampling weights, say so (weights=, or --weights)."
        )
    return values


def _numbers(series: pd.Series, role: str) -> np.ndarray:
    if series.dtype.kind in "biuf":
        return series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    codes, distinct = pd.factorize(series)
    texts = pd.Series([str(value).strip() for value in distinct], dtype=object)
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=np.float64)
    wrong = texts[np.isnan(numbers) & (texts != "")]
    if len(wrong):
        raise DataError(
            f"Column '{series.name}' has values that are not numbers ({listing(wrong, most=3)}), "
            f"so it cannot be used as {role}. Correct them, or leave them blank to drop those rows."
        )
    return np.append(numbers, np.nan)[codes]


def _found(values: np.ndarray, wrong: np.ndarray) -> str:
    rows = int(wrong.sum())
    return f"{rows:,} row{'s' * (rows != 1)}, such as {values[wrong][0]:.15g}"
