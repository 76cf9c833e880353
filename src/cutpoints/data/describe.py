"""What a table holds, as the models will see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data import labels
from cutpoints.data.answers import code_answers
from cutpoints.data.frames import as_frame, as_predictor, is_ordered, question_text, tally
from cutpoints.data.missing import far_codes
from cutpoints.data.scales import is_non_answer, stray_codes
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import DataError, listing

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
    """
    frame = as_frame(frame)
    columns = tuple(
        _summary(series, str(name), question_text(frame, name)) for name, series in frame.items()
    )
    return Description(len(frame), columns, tuple(frame.attrs.get("reading", ())))


def _summary(series: pd.Series, name: str, question: str) -> ColumnSummary:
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
            return ColumnSummary(
                name, question, "numbers", missing, len(numbers), span, far_codes(numbers, 0.1)
            )
    _, values, counts = tally(usable)
    given = [(labels.plain(v), count) for v, count in zip(values, counts, strict=True) if count]
    if len(given) > _MOST_LISTED and not is_ordered(usable):
        shown = listing((value for value, _ in given), 5)
        return ColumnSummary(name, question, "text", missing, len(given), shown)
    suspects = _suspects(series, [value for value, _ in given])
    kind, shown = _scale(series, given, suspects)
    return ColumnSummary(name, question, kind, missing, len(given), shown, suspects)


def _suspects(series: pd.Series, values: list[Any]) -> tuple:
    behind = labels.value_codes(series)
    keys = map(labels.key, values)
    codes = [behind.get(k, k if isinstance(k, float) else labels.written_code(k)) for k in keys]
    stray = stray_codes([code for code in codes if code is not None])
    pairs = zip(values, codes, strict=True)
    return tuple(value for value, code in pairs if code in stray or is_non_answer(value))


def _scale(series: pd.Series, given: list[tuple[Any, int]], suspects: tuple) -> tuple[str, str]:
    """Return "scale" and the answers in order with their counts, or else unordered groups."""
    try:
        answers = code_answers(series.to_frame(), [series.name], missing=suspects)
    except DataError:
        kind, joint = "groups", ", "
    else:
        codes = answers.codes[series.name]
        counts = np.bincount(codes[codes >= 0], minlength=len(answers.levels)).tolist()
        kind, joint, given = "scale", " < ", list(zip(answers.levels, counts, strict=True))
    shown = joint.join(f"{value} (n={count:,})" for value, count in given[:_MOST_LISTED])
    return kind, shown + f" and {len(given) - _MOST_LISTED:,} more" * (len(given) > _MOST_LISTED)
