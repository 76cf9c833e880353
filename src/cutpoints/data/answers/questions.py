"""The distinct values of an answer column, and the words in which errors speak of them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.frames import column, is_ordered, tally
from cutpoints.data.missing import refuse_lost_codes
from cutpoints.errors import DataError, listing
from cutpoints.values import labels
from cutpoints.values.labels import Key

MAX_LEVELS = 20_000
LEVELS = "list the answers from lowest to highest (levels=)"
MISSING = "missing (missing=)"
_MOST_PASTED = 30


@dataclass
class Question:
    """A column's distinct values. One that means no answer has the key None."""

    name: str
    places: np.ndarray
    values: list[Any]
    counts: list[int]
    keys: list[Key | None]
    codes: dict[Key, float]
    ordered: bool

    def given(self) -> list[Key]:
        """Return the answers that somebody gave."""
        pairs = zip(self.keys, self.counts, strict=True)
        return [key for key, count in pairs if count and key is not None]


def read_question(frame: pd.DataFrame, name: str, missing: set[Key]) -> Question:
    """Tally an answer column."""
    series = column(frame, name)
    if series.dtype.kind in "mM":
        raise DataError(f"Column '{name}' holds dates or times, not answers on a scale.")
    places, values, counts = tally(series)
    blank = missing | {""}
    if len(values) > MAX_LEVELS + len(blank):
        raise too_many(name, len(values))
    # In text, a label that was 99 is off the scale and so refused; one that was 3 would pass.
    categorical = isinstance(series.dtype, pd.CategoricalDtype)
    refuse_lost_codes(series, missing if categorical else missing & {*range(1, len(values) + 1)})
    ordered, codes = is_ordered(series), labels.value_codes(series)
    keys: list[Key | None] = []
    for value, count in zip(values, counts, strict=True):
        key = labels.key(value)
        if key not in codes and (code := labels.written_code(key)) is not None:
            codes[key] = code
        dropped = key in blank or codes.get(key) in blank or not (count or ordered)
        keys.append(None if dropped else key)
    if math.inf in keys or -math.inf in keys:
        raise DataError(
            f"Column '{name}' has infinite values, and answers must be finite. "
            f"Correct them, or declare them {MISSING}."
        )
    return Question(name, places, values, counts, keys, codes, ordered)


def people(questions: list[Question]) -> Counter[Key]:
    """Count each answer over all the questions."""
    counts: Counter[Key] = Counter()
    for question in questions:
        for key, count in zip(question.keys, question.counts, strict=True):
            if count and key is not None:
                counts[key] += count
    return counts


def to_paste(option: str, values: Iterable[Any]) -> str:
    """Spell `levels` or `missing` with its values, unless they are too many to read."""
    plain = list(map(labels.plain, values))
    return f"{option}={plain if len(plain) <= _MOST_PASTED else ''}"


def holding(questions: list[Question], keys: Iterable[Key]) -> str:
    """Start a message with the columns that hold some values, and how often."""
    wanted, holders = set(keys), []
    seen: Counter[Any] = Counter()
    for question in questions:
        if wanted.intersection(question.given()):
            holders.append(question)
        for key, value, count in zip(question.keys, question.values, question.counts, strict=True):
            if count and key in wanted:
                seen[labels.plain(value)] += count
    shown = ", ".join(f"'{label}' (n={count:,})" for label, count in seen.most_common(8))
    more = f" and {len(seen) - 8:,} more" if len(seen) > 8 else ""
    return f"The answers in {columns(holders)} include {shown}{more}"


def columns(questions: list[Question]) -> str:
    """Name the questions' columns."""
    return f"column{'s' * (len(questions) > 1)} {listing(q.name for q in questions)}"


def too_many(name: str, count: int) -> DataError:
    """Return the error for a column with more answers than a scale can have."""
    return DataError(
        f"Column '{name}' has {count:,} different answers, and the limit is {MAX_LEVELS:,}. "
        "Check that it is the right column, or round its values."
    )
