"""From a header and columns of text cells to a DataFrame: the step that text and Excel share."""

import re
from collections import Counter
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cutpoints.errors import DataError, listing
from cutpoints.io.columns import type_columns
from cutpoints.io.header import Header
from cutpoints.values.labels import Key, key

_TOTAL = re.compile(r"(?:grand |sub)?totals?:?|sum:?|summe:?|gesamt:?")
_SUMMARY = re.compile(r"(?:average|mean|median|count|sd|n|min|max):?")
_FOOTNOTE = re.compile(r"(?:source|notes?|exported|generated)\b.{3,}|\*.{10,}")
_MOST_FOOTER_ROWS = 10


def build_frame(
    header: Header,
    columns: list[pa.ChunkedArray],
    notes: list[str],
    *,
    decimal: str | None,
    separator: str | None = None,
) -> pd.DataFrame:
    """Drop what is not data, give each column its type, and record what was assumed.

    A column is text without nulls, or numbers that need no more thought.
    """
    names = [*header.names, *[""] * len(columns)][: len(columns)]
    kept = [
        place
        for place, cells in enumerate(columns)
        if names[place] or not pc.all(_is_blank(cells), min_count=0).as_py()
    ]
    table = _without_empty_rows(pa.table({str(place): columns[place] for place in kept}), notes)
    table = _without_footer(table, notes)
    if not table.num_rows:
        raise DataError("It has column names but no rows of data.")
    names = [names[place] or f"column_{place + 1}" for place in kept]
    questions = dict(enumerate(header.questions))
    texts = [questions.get(place) or name for name, place in zip(names, kept, strict=True)]
    names = _numbered(names, notes)
    typed = type_columns(names, table.columns, decimal, separator, notes)
    frame = pd.DataFrame(dict(enumerate(typed)))  # A copy: Arrow's own memory is read-only.
    frame.columns = pd.Index(names)
    frame.attrs["labels"] = {n: text for n, text in zip(names, texts, strict=True) if text != n}
    frame.attrs["reading"] = notes
    return frame


def _numbered(names: list[str], notes: list[str]) -> list[str]:
    """Number every column of a repeated name, so that the bare name picks none by accident."""
    uses = Counter(names)
    numbers = {name: count(1) for name in names if uses[name] > 1}
    distinct = []
    for name in names:
        if name in numbers:
            name = next(new for n in numbers[name] if (new := f"{name}_{n}") not in uses)
        distinct.append(name)
    if numbers:
        notes.append(f"Columns that share a name end in _1, _2 and so on: {listing(numbers)}.")
    return distinct


def _is_blank(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_string(cells.type):
        return cells.is_null()
    return pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells))


def _without_empty_rows(table: pa.Table, notes: list[str]) -> pa.Table:
    empty = None
    for cells in table.columns:
        empty = _is_blank(cells) if empty is None else pc.and_(empty, _is_blank(cells))
        if not pc.any(empty).as_py():
            return table
    if empty is None:
        return table
    notes.append(f"Empty rows were left out: {pc.sum(empty).as_py():,}.")
    return table.filter(pc.invert(empty))


def _without_footer(table: pa.Table, notes: list[str]) -> pa.Table:
    """Drop totals and footnotes from the end, where they would count as respondents."""
    end = table.num_rows
    earlier = _row(table, max(end - 2 * _MOST_FOOTER_ROWS, 0)) if end else {}
    while end > 2 and table.num_rows - end < _MOST_FOOTER_ROWS and table.num_columns > 1:
        row, above = _row(table, end - 1), table.slice(0, end - 1)
        if not (_is_labelled_footer(row, earlier, above) or _is_sums(row, above)):
            break
        end -= 1
        start = str(table.column(min(row))[end].as_py()).strip()
        notes.append(f"The row at the end that starts with '{start[:40]}' is not a respondent.")
    return table.slice(0, end)


def _row(table: pa.Table, number: int) -> dict[int, Key]:
    cells = enumerate(column[number].as_py() for column in table.columns)
    return {place: key(cell) for place, cell in cells if cell is not None and key(cell) != ""}


def _is_labelled_footer(row: dict, earlier: dict, above: pa.Table) -> bool:
    words = [place for place, cell in row.items() if isinstance(cell, str)]
    if len({row[place] for place in words}) != 1:
        return False
    place, label = words[0], row[words[0]]
    among_numbers = isinstance(earlier.get(place), float)
    if place == 0 and among_numbers and _SUMMARY.fullmatch(label):
        return True
    if len(row) == 1 and place == 0 and _FOOTNOTE.fullmatch(label):
        return True
    if not _TOTAL.fullmatch(label):
        return False
    # "Total" can be an answer too, as in total blindness.
    if pc.any(pc.match_substring(above.column(place), label, ignore_case=True)).as_py():
        return False
    sums = {other: cell for other, cell in row.items() if other not in words}
    return among_numbers or any(_adds_up(above.column(p), cell) for p, cell in sums.items())


def _is_sums(row: dict, above: pa.Table) -> bool:
    enough = len(row) > 1 and above.num_rows >= 10
    return (
        enough
        and all(isinstance(cell, float) for cell in row.values())
        and all(_adds_up(above.column(place), cell) for place, cell in row.items())
    )


def _adds_up(cells: pa.ChunkedArray, total: object) -> bool:
    """Say whether a cell is the sum of those above it. The first few rule most cells out."""
    if not isinstance(total, float) or total <= 0:
        return False
    for some in (cells[:20], cells):
        parts = pd.to_numeric(some.to_pandas(), errors="coerce").dropna().to_numpy(float)
        if not np.isfinite(parts).all() or (len(some) < len(cells) and np.any(parts >= total)):
            return False
    return bool(np.count_nonzero(parts) > 1 and np.isclose(parts.sum(), total, rtol=1e-4))
