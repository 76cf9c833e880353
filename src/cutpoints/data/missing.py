"""The codes that mean no answer: as the user declares them, and as they can be suspected."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data import labels
from cutpoints.data.frames import column, column_name, tally
from cutpoints.data.scales import LONGEST_SHORT_SCALE, MISSING_CODES
from cutpoints.errors import listing

_SIZES = [1, *MISSING_CODES, 9998, 9999, 99999]
# In a quantity, a single digit is a code only with a minus sign.
_USUAL_CODES = [-size for size in _SIZES] + [size for size in _SIZES if size > 9]
_ROWS_PROBED = 10_000


def missing_for(frame: pd.DataFrame, names: Sequence[str], missing: Any) -> Any:
    """Return a mapping of missing codes under the spellings in `names`; a list is left alone."""
    if not isinstance(missing, Mapping):
        return missing
    by_column = {column(frame, name).name: codes for name, codes in missing.items()}
    return {name: by_column.get(column(frame, name).name) for name in names}


def codes_for(frame: pd.DataFrame, name: str, missing: Any) -> Any:
    """Return the codes that a mapping gives one column, however either spells its name."""
    if not isinstance(missing, Mapping):
        return None
    if name in missing:
        return missing[name]
    own = column_name(frame, name)
    return next((codes for key, codes in missing.items() if column_name(frame, key) == own), None)


def blanked(frame: pd.DataFrame, name: str, missing: Any) -> pd.Series:
    """Return a column less the codes that a mapping gives it. A plain list is about answers."""
    return blank_codes(column(frame, name), codes_for(frame, name, missing))


def blank_codes(series: pd.Series, codes: Any) -> pd.Series:
    """Return a column with the given codes made missing.

    Codes match as numbers or as text, whatever their case and outer spaces. In a labelled
    column from SPSS or Stata they match the label or the code behind it.
    """
    wanted = labels.keys(codes)
    if not wanted:
        return series
    if series.dtype.kind in "iuf":
        hit = series.isin([code for code in wanted if isinstance(code, float)])
        return series.mask(hit) if hit.any() else series
    places, values, _ = tally(series)
    behind = labels.value_codes(series)
    hits = [
        key in wanted or behind.get(key, labels.written_code(key)) in wanted
        for key in map(labels.key, values)
    ]
    if not any(hits):
        return series
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.remove_categories(series.cat.categories[hits])
    return series.mask(np.array([*hits, False])[places])


def far_codes(numbers: np.ndarray, margin: float) -> tuple[int, ...]:
    """Return usual codes for no answer that lie `margin` ranges outside the other numbers.

    `numbers` is sorted and has no repeats.
    """
    usual = np.isin(numbers, _USUAL_CODES)
    rest = numbers[~usual]
    if len(rest) < 2 or not np.isfinite(rest).all():
        return ()
    reach = max(1, margin * (rest[-1] - rest[0]))
    far = (numbers > rest[-1] + reach) | (numbers < rest[0] - reach)
    # On a short scale, -1 may well be the step below zero.
    far |= (numbers < (0 if len(rest) > LONGEST_SHORT_SCALE else -1)) & (rest[0] >= 0)
    return tuple(map(int, numbers[usual & far]))


def suspect_notes(frame: pd.DataFrame, missing: Any) -> list[str]:
    """Name what looks like codes for no answer among numeric predictors."""
    notes = []
    for name, series in frame.items():
        if series.dtype.kind != "f" or codes_for(frame, str(name), missing) is not None:
            continue
        values = series.to_numpy()[:: 1 + len(series) // _ROWS_PROBED]
        ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        if not any(end in _USUAL_CODES for end in ends):
            continue
        if codes := far_codes(np.unique(values[~np.isnan(values)]), margin=1):
            given = ",".join(map(str, codes))
            notes.append(
                f"Column '{name}' has {listing(codes)}, far from its other values and used as "
                "real numbers. If they mean no answer, declare them for this column: "
                f"missing={{{name!r}: [{given}]}}, or --missing {name}={given}."
            )
    return notes
