"""SPSS and Stata files: value labels, declared missing codes and question texts."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from cutpoints.data.labels import key, plain, tidy
from cutpoints.data.scales import LONGEST_SHORT_SCALE, MISSING_CODES, is_non_answer, stray_codes
from cutpoints.errors import DataError, listing


def read_labelled(file: Path, encoding: str | None) -> pd.DataFrame:
    """Read an SPSS or Stata file."""
    raw, meta = _load(file, encoding)
    columns, codes, declared, blanked = {}, {}, [], []
    for name, series in raw.items():
        ranges = meta.missing_ranges.get(name, [])
        for span in ranges:
            series = series.mask(series.between(span["lo"], span["hi"]))
        if ranges:
            declared.append(name)
        if series.dtype == object and pd.api.types.infer_dtype(series) in ("integer", "floating"):
            series = series.astype(float)
        numeric = series.dtype.kind in "iuf"
        labels = {
            code: tidy(label)
            for code, label in meta.variable_value_labels.get(name, {}).items()
            # Stata's .a to .z arrive as letters, and their cells are already missing.
            if isinstance(code, str) != numeric
            and key(label) not in ("", key(code))
            and not any(span["lo"] <= code <= span["hi"] for span in ranges)
        }
        if not numeric:
            series = series.mask(series == "").replace(labels)
        elif labels:
            observed = set(series.dropna().unique().tolist())
            if _is_scale(labels, observed):
                codes[name] = _categories(labels, observed)
                series = _ordered(series, codes[name])
            elif silent := _silent_codes(labels, observed):
                series = series.mask(series.isin(silent))
                blanked.append(name)
        columns[name] = series
    notes = []
    if declared:
        notes.append(f"The file's own missing codes are missing values in {listing(declared)}.")
    if blanked:
        notes.append(f"Codes labelled as no answer are missing values in {listing(blanked)}.")
    frame = pd.DataFrame(columns, copy=False)
    questions = meta.column_names_to_labels
    frame.attrs["labels"] = {name: tidy(text) for name, text in questions.items() if text}
    frame.attrs["codes"] = json.dumps(codes)
    frame.attrs["reading"] = notes
    return frame


def _load(file: Path, encoding: str | None) -> tuple[Any, Any]:
    suffix = file.suffix.lower()
    try:
        with file.open("rb") as stream:
            if suffix == ".dta":
                return pyreadstat.read_dta(stream, encoding=encoding)
            if suffix == ".por":
                return pyreadstat.read_por(stream)
            return pyreadstat.read_sav(stream, encoding=encoding, user_missing=True)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        raise DataError(
            f"It is damaged, is not {'a Stata' if suffix == '.dta' else 'an SPSS'} file, or needs "
            f"its encoding named (encoding=, or --encoding): {error}."
        ) from error


def _is_scale(labels: dict[float, str], observed: set[float]) -> bool:
    """Tell a set of labelled choices from a quantity that has a few labelled codes."""
    if observed <= labels.keys():
        return True
    aside = {code for code, label in labels.items() if is_non_answer(label)}
    aside.update(stray_codes((observed | labels.keys()) - aside))
    named, used = labels.keys() - aside, observed - aside
    if len(named) < 2:
        return False
    low, high = min(named | used), max(named | used)
    short = high - low < LONGEST_SHORT_SCALE and all(float(code).is_integer() for code in used)
    return (short and {low, high} <= named) or 2 * len(named & used) > len(used)


def _categories(labels: dict[float, str], observed: set[float]) -> dict[str, float]:
    """Return a distinct label for each code, in code order."""
    texts = {code: labels.get(code, str(plain(code))) for code in sorted(observed | labels.keys())}
    uses = Counter(map(key, texts.values()))
    return {
        text if uses[key(text)] == 1 else f"{text} ({plain(code)})": float(code)
        for code, text in texts.items()
    }


def _ordered(series: pd.Series, categories: dict[str, float]) -> pd.Series:
    values = series.to_numpy(dtype=float)
    places = np.where(np.isnan(values), -1, np.searchsorted(list(categories.values()), values))
    return pd.Series(pd.Categorical.from_codes(places, list(categories), ordered=True))


def _silent_codes(labels: dict[float, str], observed: set[float]) -> list[float]:
    """Return a quantity's codes for no answer, such as 99 for "refused" among ages."""
    amounts = observed - labels.keys()
    low, high = min(amounts), max(amounts)
    return [
        code
        for code in observed & labels.keys()
        if is_non_answer(labels[code])
        # In any language: a usual code beyond the amounts, unless it reads "99 or more".
        or (
            (code < 0 <= low or (code > high + 1 and code in MISSING_CODES and code > 9))
            and not any(char.isdigit() for char in labels[code])
        )
    ]
