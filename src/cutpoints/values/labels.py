"""Single values as people type them: when two are the same, and what each one spells."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.errors import DataError

Key = float | str
"""What a value is compared by: its number, or its text without case and spare spaces."""

NUMBER = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf(?:inity)?)"
EMPTY_MARKS = frozenset(
    {"na", "n/a", "n.a", "nan", "null", "<na>", ".", "-", "--", "–", "—", "?"}
    | {"#n/a", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
)
"""What programs and people write among numbers to show that there is none."""

_NUMBER = re.compile(NUMBER)
_INVISIBLE = re.compile(r"[\x00\u200b\u200e\u200f\ufeff]|\x1b\[[\d;]*m")
_CODED = re.compile(r"[(\[]?([+-]?\d+)\s*[-–.):=\]]\s*[^\W\d]")
_CODED_LAST = re.compile(r".*[^\W\d]\W*[(\[]([+-]?\d{1,3})[)\]]")
_JOINED_CODES = re.compile(r"-?\d+(?:[,; ]+-?\d+)+")
_DRESSED_NUMBER = re.compile(r"[-+(]?[$€£¥]? ?-?\d[\d,.' ]*(?:e[+-]?\d+)?[%$€£¥]?[-)]?")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)? ?(?:[a-z]{1,4})?(?:[+-][\d:]+)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?:"
    r"\d{4}[-/.] ?\d{1,2}[-/.] ?\d{1,2}\.?|\d{1,2}[-/.] ?\d{1,2}[-/.] ?(?:\d\d){1,2}"
    r"|\d{4}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/(?:19|20)\d\d|\d{4}年\d{1,2}月\d{1,2}日"
    rf"|{_DAY}[-/. ]*(?:of )?{_MONTH}(?:[-/, ]*\d{{2,4}})?"
    rf"|{_MONTH}[-/ ]*{_DAY}(?:[-/, ]+\d{{2,4}})?"
    rf"|{_MONTH}[-/, ]*\d{{4}}|\d{{4}}[-/ ]{_MONTH}[-/ ]{_DAY}"
    r"|\d{1,2}\.? [^\W\d]{3,10}\.? \d{4}"
    rf")(?:(?:,? |t| at ){_TIME})?|{_TIME}"
)


def tidy(text: str) -> str:
    """Strip a label, and make each run of spaces of any kind one plain space."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split())


def key(value: Any) -> Key:
    """Return what a value is compared by, so that 99, 99.0 and " 99" are one code."""
    if not isinstance(value, str | bool) and isinstance(value, Number):
        return float(value)  # type: ignore[arg-type]
    text = tidy(str(value)).casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("−", "-")
    if _NUMBER.fullmatch(text):
        return float(text)
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def keys(values: Any) -> set[Key]:
    """Return the keys of one code or of several."""
    if values is None:
        return set()
    if isinstance(values, str) and _JOINED_CODES.fullmatch(values):
        raise DataError(f"Give the codes {values!r} as a list, not as one piece of text.")
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return {key(value) for value in (values if several else [values])}


def plain(value: Any) -> Any:
    """Return a value as it should print: a whole number as an int, text without spare spaces."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    number = key(value)
    if isinstance(number, str):
        return tidy(str(value))
    return int(number) if number.is_integer() else number


def commonest(spellings: Iterable[tuple[Key, Any, int]]) -> dict[Key, Any]:
    """Return each key's commonest spelling, from triples of key, spelling and count."""
    seen: Counter[tuple[Key, Any]] = Counter()
    for label, spelling, count in spellings:
        seen[label, spelling] += count
    chosen: dict[Key, Any] = {}
    for label, spelling in sorted(seen, key=lambda pair: (-seen[pair], str(pair[1]))):
        chosen.setdefault(label, spelling)
    return chosen


def written_code(label: Key) -> float | None:
    """Return the code in a label such as "9 = Refused" or "Agree (4)"."""
    if not isinstance(label, str):
        return None
    match = _CODED.match(label) or (label.endswith((")", "]")) and _CODED_LAST.fullmatch(label))
    return float(match[1]) if match else None


def is_date(label: Key) -> bool:
    """Say whether a key spells a date or a time of day."""
    return isinstance(label, str) and len(label) < 60 and bool(_DATE.fullmatch(label))


def is_dressed_number(label: Key) -> bool:
    """Say whether a key is a number with a comma, currency or percent sign."""
    return isinstance(label, str) and bool(_DRESSED_NUMBER.fullmatch(label))


def value_codes(series: pd.Series) -> dict[Key, float]:
    """Return the SPSS or Stata code behind each label of a column, by the label's key."""
    recorded = series.attrs.get("codes")
    if not isinstance(recorded, str) or not isinstance(series.dtype, pd.CategoricalDtype):
        return {}
    return {key(label): code for label, code in _parsed(recorded).get(series.name, {}).items()}


# The codes travel as one JSON string because pandas deep-copies attrs on every operation.
_parsed = lru_cache(maxsize=4)(json.loads)
