"""What a table holds, as the models will see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.answers import code_answers
from cutpoints.data.answers.ordering import suspected
from cutpoints.data.frames import as_frame, is_ordered, question_text, tally
from cutpoints.data.predictors import as_predictor
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import DataError, listing
from cutpoints.values import labels
from cutpoints.values.suspects import LONGEST_SHORT_SCALE, stray_among, zero_block

_MOST_LISTED = 15
# A printed table hides its middle past 120 rows, and every column must be shown.
_ROWS_PER_TABLE = 100


@dataclass(frozen=True)
class ColumnSummary:
    """One column: its kind, its values in words, and what stands in the way of using it."""

    name: str
    question: str
    kind: str
    missing: int
    distinct: int
    values: str
    suspects: tuple = ()
    problem: str = ""


@dataclass(frozen=True, repr=False, eq=False)
class Description(Printable):
    """A table's columns, scales and suspected missing codes, and how its file was read."""

    rows: int
    columns: tuple[ColumnSummary, ...]
    reading: tuple[str, ...]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each column."""
        fields = list(ColumnSummary.__dataclass_fields__)
        return pd.DataFrame(map(vars, self.columns), columns=fields).set_index("name")

    def blocks(self) -> Sequence[Block]:
        """Return the headings, paragraphs and tables to show, in order."""
        table = self.tidy()[["kind", "missing", "distinct"]].rename_axis(None)
        table["#"] = range(1, len(table) + 1)  # The command line takes a column by its number.
        blocks: list[Block] = [Heading(f"{self.rows:,} rows, {len(self.columns):,} columns")]
        blocks += [
            table.iloc[start : start + _ROWS_PER_TABLE]
            for start in range(0, len(table), _ROWS_PER_TABLE)
        ]
        sections = {
            "Values": [
                f"{c.name}{f' ({c.question})' * (c.question != c.name)}: {c.values}"
                for c in self.columns
                if c.values
            ],
            "Suspected missing codes": [
                f"{c.name}: {listing(c.suspects)}" for c in self.columns if c.suspects
            ],
            "Not usable as they stand": [c.problem for c in self.columns if c.problem],
            "Assumed in reading": list(self.reading),
        }
        for title, lines in sections.items():
            if lines:
                blocks += [Heading(title), *lines]
        return blocks


def describe(frame: Any) -> Description:
    """List a table's columns, scales and suspected missing codes, and how its file was read.

    Parameters
    ----------
    frame
        A table from `read`, or any pandas, Polars or Arrow table.

    Returns
    -------
    Description

    Examples
    --------
    >>> table = cp.describe(survey).tidy()
    """
    frame = as_frame(frame)
    zero = _zero_blocks(frame)
    columns = tuple(
        _summary(series, str(name), question_text(frame, name), (0,) * (place in zero))
        for place, (name, series) in enumerate(frame.items())
    )
    return Description(len(frame), columns, tuple(frame.attrs.get("reading", ())))


def _summary(series: pd.Series, name: str, question: str, zero: tuple) -> ColumnSummary:
    missing = int(series.isna().sum())
    if missing == len(series):
        return ColumnSummary(name, question, "empty", missing, 0, "")
    if series.dtype.kind in "mM":
        span = f"{series.min()} to {series.max()}".replace(" 00:00:00", "")
        return ColumnSummary(name, question, "dates", missing, series.nunique(), span)
    try:
        usable = as_predictor(series)
    except DataError as error:
        distinct = series.dropna().astype(str).nunique()
        return ColumnSummary(name, question, "unclear", missing, distinct, "", (), str(error))
    missing = int(usable.isna().sum())
    if usable.dtype.kind == "f":
        numbers = np.unique(usable.dropna().to_numpy())
        if len(numbers) > _MOST_LISTED or np.any(numbers != np.round(numbers)):
            span = f"{numbers[0]:,.10g} to {numbers[-1]:,.10g}"
            stray = tuple(stray_among(usable.to_numpy()))
            return ColumnSummary(name, question, "numbers", missing, len(numbers), span, stray)
    _, values, counts = tally(usable)
    given = [(labels.plain(v), count) for v, count in zip(values, counts, strict=True) if count]
    if len(given) > _MOST_LISTED and not is_ordered(usable):
        shown = listing((value for value, _ in given), 5)
        return ColumnSummary(name, question, "text", missing, len(given), shown)
    suspects = zero + _suspects(series, given)
    kind, shown, problem = _scale(series, given, suspects)
    return ColumnSummary(name, question, kind, missing, len(given), shown, suspects, problem)


def _suspects(series: pd.Series, given: list[tuple[Any, int]]) -> tuple:
    values = {labels.key(value): value for value, _ in given}
    counts = {labels.key(value): count for value, count in given}
    declared = is_ordered(series)
    keys = list(map(labels.key, tally(series)[1])) if declared else list(counts)
    written = {key: code for key in keys if (code := labels.written_code(key)) is not None}
    found = suspected(keys, written | labels.value_codes(series), counts, declared=declared)
    return tuple(value for key, value in values.items() if key in found)


def _zero_blocks(frame: pd.DataFrame) -> set[int]:
    """Return the places of neighbouring columns, on one scale from 0, where 0 is no answer."""
    found: set[int] = set()
    series = [each for _, each in frame.items()]
    for top, run in groupby(range(len(series)), key=lambda place: _top_from_zero(series[place])):
        places = list(run)
        if top and len(places) > 2:
            numbers = [series[p].to_numpy(dtype=float, na_value=np.nan) for p in places]
            found.update(places if zero_block(numbers) else ())
    return found


def _top_from_zero(series: pd.Series) -> int | None:
    if series.dtype.kind not in "iuf" or not series.notna().any() or series.min() != 0:
        return None
    return int(top) if (top := series.max()) in range(2, LONGEST_SHORT_SCALE) else None


def _scale(
    series: pd.Series, given: list[tuple[Any, int]], suspects: tuple
) -> tuple[str, str, str]:
    """Return "scale" and the answers in order with their counts, or else unordered groups.

    The third item is why a declared order cannot be trusted, if it cannot.
    """
    problem = ""
    try:
        answers = code_answers(series.to_frame(), [series.name], missing=suspects)
    except DataError as error:
        kind, joint, problem = "groups", ", ", str(error) * is_ordered(series)
    else:
        codes = answers.codes[series.name]
        counts = np.bincount(codes[codes >= 0], minlength=len(answers.levels)).tolist()
        kind, joint, given = "scale", " < ", list(zip(answers.levels, counts, strict=True))
    shown = joint.join(f"{value} (n={count:,})" for value, count in given[:_MOST_LISTED])
    more = f" and {len(given) - _MOST_LISTED:,} more" * (len(given) > _MOST_LISTED)
    return kind, shown + more, problem
