"""The codes that mean no answer: as the user declares them, and as they can be suspected."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.frames import column, column_name, is_withheld, tally
from cutpoints.errors import DataError, listing
from cutpoints.values import labels
from cutpoints.values.scales import is_non_answer
from cutpoints.values.suspects import LONGEST_SHORT_SCALE, is_long_code, stray_among

_ROWS_PROBED = 10_000


def missing_for(frame: pd.DataFrame, names: Sequence[str], missing: Any) -> Any:
    """Return a mapping of missing codes under the spellings in `names`; a list is left alone."""
    if not isinstance(missing, Mapping):
        return missing
    for name in (*missing, *names):
        if name in names or not is_withheld(frame, name):
            column(frame, name)  # A misspelt name must not pass in silence.
    return {name: codes_for(frame, name, missing) for name in names}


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
    series, codes = column(frame, name), codes_for(frame, name, missing)
    refuse_lost_codes(series, codes)
    return blank_codes(series, codes)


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


def refuse_lost_codes(series: pd.Series, codes: Any) -> None:
    """Refuse numbers as the missing codes of labels whose own codes are gone."""
    wanted = labels.keys(codes)
    numbers = {code for code in wanted if isinstance(code, float)}
    if not numbers or series.dtype.kind not in "OU":
        return
    behind, values = labels.value_codes(series), tally(series)[1]
    keys = set(map(labels.key, values)) - {""}
    known = {behind.get(k, k if isinstance(k, float) else labels.written_code(k)) for k in keys}
    if not isinstance(series.dtype, pd.CategoricalDtype):
        # Text may have been typed with a code such as -99 that none of these rows happens to have.
        short = not numbers.isdisjoint(range(LONGEST_SHORT_SCALE + 1))
        if len(known) > 1 or not (short or any(map(is_non_answer, keys - wanted))):
            return
    if None in known and known.isdisjoint(numbers):
        raise DataError(
            f"Column '{series.name}' has labels without codes, so the missing code "
            f"{listing(map(labels.plain, sorted(numbers)))} can match nothing. A file's codes are "
            "lost when its table is merged, or a column is renamed or made text. In place of the "
            f"code, give its label, if any, from {listing(values, 12)} (missing=)."
        )


def suspect_notes(frame: pd.DataFrame, missing: Any) -> list[str]:
    """Name what looks like codes for no answer among numeric predictors."""
    notes = []
    for name, series in frame.items():
        if series.dtype.kind != "f" or codes_for(frame, str(name), missing) is not None:
            continue
        if codes := suspect_codes(series.to_numpy()[:: 1 + len(series) // _ROWS_PROBED]):
            notes.append(
                f"Column '{name}' has {listing(codes)}, far from its other values and used as "
                "real numbers. If they mean no answer, declare them for this column: "
                f"missing={{{name!r}: [{', '.join(map(str, codes))}]}}."
            )
    return notes


def suspect_codes(values: np.ndarray) -> list[int]:
    """Return what looks like codes for no answer in numbers that need not be a scale."""
    ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    negative = ends[0] in range(-9, 0) and ends[0] != -ends[1]
    if not (negative or any(map(is_long_code, ends))):
        return []
    # A predictor is seldom a short scale, so 7, 8, 9 and a step below zero are amounts.
    few = len(np.unique(values)) <= LONGEST_SHORT_SCALE + 1
    return [code for code in stray_among(values) if not (few and -1 <= code <= 9)]
