"""SPSS and Stata files: value labels, declared missing codes and question texts."""

import codecs
import json
import re
import struct
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from cutpoints.errors import NAME_ENCODING, DataError, listing
from cutpoints.values.labels import key, plain, tidy
from cutpoints.values.scales import is_non_answer
from cutpoints.values.suspects import LONGEST_SHORT_SCALE, is_long_code, stray_codes

_NUMBERED = re.compile(r"\s*([A-Za-z]*)(-?\d{1,9})\s*")
# Display formats that mark a time, with its origin (none for a duration) and its unit in seconds.
_CLOCKS = {
    r"(?:[AEJS]?DATE|DATETIME|YMDHMS)[\d.]*": ("1582-10-14", 1),
    r"D?TIME[\d.]*": (None, 1),
    r"%t?d|%tdD_m_Y|%tdCCYY-NN-DD": ("1960-01-01", 86_400),
    r"%t[cC]": ("1960-01-01", 0.001),
    r"%tcHH:MM(?::SS)?": (None, 0.001),
}
_LONGEST_SPAN = 8000 * 365 * 86_400  # From either origin, this stays within four-digit years.


def read_labelled(file: Path, encoding: str | None) -> pd.DataFrame:
    """Read an SPSS or Stata file."""
    raw, meta = _load(file, encoding)
    columns, codes = {}, {}
    remarks = defaultdict(list)
    for name, series in raw.items():
        ranges = meta.missing_ranges.get(name, [])
        for span in ranges:
            series = series.mask(series.between(span["lo"], span["hi"]))
        if ranges:
            remarks["The file's own missing codes are missing values in"].append(name)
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
        shown = meta.original_variable_types.get(name) or ""
        clock = next((c for form, c in _CLOCKS.items() if re.fullmatch(form, shown)), None)
        if not numeric:
            series = series.mask(series == "")
            if found := _text_categories(labels, set(series.dropna().unique())):
                codes[name] = dict(found.values())
                # Unordered and sorted like other text, which settles a predictor's reference level.
                series = series.map({c: pair[0] for c, pair in found.items()}).astype("category")
            else:
                series = series.replace(labels)
        elif clock:
            times = _times(series, *clock)
            if times.count() < series.count():
                remarks["Impossible dates are missing values in"].append(name)
            series = times
        elif labels:
            observed = set(series.dropna().unique().tolist())
            if _is_scale(labels, observed):
                codes[name] = _categories(labels, observed)
                series = _ordered(series, codes[name])
            elif silent := _silent_codes(labels, observed):
                series = series.mask(series.isin(silent))
                remarks["Codes labelled as no answer are missing values in"].append(name)
        columns[name] = series
    notes = [f"{remark} {listing(names)}." for remark, names in remarks.items()]
    frame = pd.DataFrame(columns, copy=False)
    questions = meta.column_names_to_labels
    frame.attrs["labels"] = {name: tidy(text) for name, text in questions.items() if text}
    frame.attrs["codes"] = json.dumps(codes)
    frame.attrs["reading"] = notes
    suffix = file.suffix.lower()
    if suffix.endswith("sav") and (place := _weight_place(file)) is not None:
        types = meta.readstat_variable_types
        frame.attrs["weight"] = [name for name in raw if types[name] != "string"][place]
        notes.append(f"The file is weighted by '{frame.attrs['weight']}'.")
    if suffix == ".dta" and not encoding and _has_guessed_text(file, raw, meta):
        notes.append(f"The text is taken to be cp1252. {NAME_ENCODING}, if letters look wrong.")
    return frame


def _load(file: Path, encoding: str | None) -> tuple[Any, Any]:
    suffix = file.suffix.lower()
    with suppress(LookupError):  # ReadStat knows iconv's names: iso8859-1, but not latin-1.
        encoding = encoding and codecs.lookup(encoding).name.replace("_", "-")
    # One date beyond the year 9999 would stop pyreadstat's own conversion.
    options: dict[str, Any] = {"disable_datetime_conversion": True}
    try:
        with file.open("rb") as stream:
            if suffix == ".dta":
                return pyreadstat.read_dta(stream, encoding=encoding, **options)
            if suffix == ".por":
                return pyreadstat.read_por(stream, **options)
            return pyreadstat.read_sav(stream, encoding=encoding, user_missing=True, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        raise DataError(
            f"It is damaged, is not {'a Stata' if suffix == '.dta' else 'an SPSS'} file, or is in "
            f"another encoding ({error}). {NAME_ENCODING}."
        ) from error


def _has_guessed_text(file: Path, raw: pd.DataFrame, meta: Any) -> bool:
    """Say whether a file from before Stata 14, which records no encoding, goes beyond ASCII."""
    with file.open("rb") as stream:
        if re.search(rb"<release>1(?!17)", stream.read(40)):
            return False
    cells = [raw[name].unique().tolist() for name in raw if raw[name].dtype.kind == "O"]
    return not str([meta.column_names_to_labels, meta.value_labels, cells]).isascii()


def _weight_place(file: Path) -> int | None:
    """Return the place of a .sav's weight among its numeric columns. Pyreadstat does not tell."""
    with file.open("rb") as stream:
        header = stream.read(176)
        order = "<" if header[64] else ">"  # The layout code is 2 or 3, in the file's byte order.
        (records,) = struct.unpack_from(f"{order}i", header, 76)
        widths = []
        for _ in range(records):
            _, width, labelled, missing = struct.unpack(f"{order}4i16x", stream.read(32))
            (length,) = struct.unpack(f"{order}i", stream.read(4)) if labelled else (0,)
            stream.seek(4 * ((length + 3) // 4) + 8 * abs(missing), 1)
            widths.append(width)
    return widths.count(0) - 1 if widths[-1:] == [0] else None


def _times(series: pd.Series, origin: str | None, unit: float) -> pd.Series:
    seconds = series.astype(float) * unit
    micro = (seconds.where(seconds.abs() < _LONGEST_SPAN) * 1e6).round()
    spans = pd.Series(micro.to_numpy().astype("timedelta64[us]"))
    return spans if origin is None else spans + np.datetime64(origin, "us")


def _text_categories(labels: dict[str, str], observed: set[str]) -> dict[str, tuple[str, float]]:
    """Return the label and number of each code of a scale stored as text: "1" or "A1" and on."""
    parts = {code: _NUMBERED.fullmatch(code) for code in observed} if labels else {}
    numbers = {code: float(part[2]) for code, part in parts.items() if part}
    stems = {part[1] for part in parts.values() if part}
    if len(stems) != 1 or len(set(numbers.values())) < len(parts):
        return {}
    named = {number: labels[code] for code, number in numbers.items() if code in labels}
    if not _is_scale(named, set(numbers.values())):
        return {}
    texts = {number: text for text, number in _categories(named, set(numbers.values())).items()}
    return {code: (texts[number], number) for code, number in numbers.items()}


def _is_scale(labels: dict[float, str], observed: set[float]) -> bool:
    """Tell a set of labelled choices from a quantity that has a few labelled codes."""
    if observed <= labels.keys():
        return True
    aside = {code for code, label in labels.items() if is_non_answer(label)}
    aside.update(stray_codes(dict.fromkeys((observed | labels.keys()) - aside, 1)))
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
            (code < 0 <= low or (code > high + 1 and code > 66 and is_long_code(code)))
            and not any(char.isdigit() for char in labels[code])
        )
    ]
