"""Completed tables from multiple imputation: a list of them, or one table in the long layout."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from cutpoints.data.frames import as_frame, column
from cutpoints.data.view.subset import subset_rows
from cutpoints.errors import CutpointsError, DataError, ModelError, listing, warn
from cutpoints.values import labels

T = TypeVar("T")

# What mice, Stata and SPSS call the column.
_USUAL_NAMES = (".imp", "_mi_m", "Imputation_")


def completed_tables(data: Any, imputation: str | None) -> dict[Any, pd.DataFrame] | None:
    """Return the tables by their numbers, or None if the data are not imputed."""
    if isinstance(data, list | tuple) and any(hasattr(each, "columns") for each in data):
        if imputation is not None:
            raise ModelError("Give a list of completed tables or name their column, not both.")
        tables = dict(enumerate(map(as_frame, data), 1))
        sizes = {name: len(table) for name, table in tables.items()}
    elif imputation is None:
        for name in _USUAL_NAMES if isinstance(data, pd.DataFrame) else ():
            if name in data.columns and column(data, name).nunique() > 1:
                warn(
                    f"Column '{name}' seems to number imputed tables, whose rows are now counted "
                    f"as different people. To pool them, name it (imputation={name!r})."
                )
        return None
    else:
        tables, sizes = _unstacked(as_frame(data), imputation)
    if len(tables) < 2:
        raise DataError(f"Pooling needs at least two completed tables, not {len(tables)}.")
    (first, size), *_ = sizes.items()
    for number in (number for number in sizes if sizes[number] != size):
        raise DataError(
            f"Imputation {number} has {sizes[number]:,} rows, but number {first} has {size:,}. "
            "Each must hold every respondent, as Stata's flong style does and its mlong does not."
        )
    return tables


def _numbered(frame: pd.DataFrame, imputation: Any) -> dict[int, Any]:
    """Return the places of each table's rows, by its number."""
    if not isinstance(imputation, str):
        raise ModelError("imputation= takes the name of the column that numbers the tables.")
    series = column(frame, imputation)
    places, values = pd.factorize(series)
    behind = labels.value_codes(series) | {"original data": 0.0}
    numbers = [behind.get(key, key) for key in map(labels.key, values)]
    wrong = [
        x for x, n in zip(values, numbers, strict=True) if isinstance(n, str) or n % 1 or n < 0
    ]
    if wrong or (places < 0).any():
        raise DataError(
            f"Column '{imputation}' must number the completed tables 1, 2, ..., with 0 for any "
            f"original, but it has {listing(wrong, most=3) if wrong else 'blanks'}."
        )
    of_row = np.array(numbers, int)[places]
    return {int(n): at for n, at in pd.Series(of_row).groupby(of_row).indices.items()}


def _unstacked(frame: pd.DataFrame, imputation: Any) -> tuple[dict, dict]:
    """Return the completed tables, and their sizes with that of any original, numbered 0."""
    rows = _numbered(frame, imputation)
    tables = {n: frame.take(at) for n, at in rows.items() if n}
    if tables and 0 in rows and _blanks(frame.take(rows[0])) <= _blanks(tables[min(tables)]):
        warn(
            f"The rows where '{imputation}' is 0 are left out as the original data, though they "
            "have no blanks that the next table fills. If they are a completed table, number the "
            "tables from 1."
        )
    return tables, {n: len(rows[n]) for n in rows}


def _blanks(table: pd.DataFrame) -> int:
    return int(table.isna().sum().sum())


def subset_of_each(subset: Any, data: Any, imputation: Any) -> Any:
    """Return one table's part of a subset that marks all the rows of the long layout."""
    if not isinstance(imputation, str) or np.ndim(subset) != 1:
        return subset
    frame = as_frame(data)
    if len(subset) != len(frame):
        return subset
    marks = subset_rows(frame, subset, None, ())
    first, *others = (marks[at] for n, at in _numbered(frame, imputation).items() if n)
    if not all(np.array_equal(first, other) for other in others):
        raise DataError(
            "The subset marks different people in different imputations. Keep the respondents in "
            "one order, and choose them by a column that was not imputed."
        )
    return first


def read_each(read: Callable[..., T], data: Any, imputation: str | None, subset: Any) -> list[T]:
    """Call `read(table, subset=...)` on each completed table, or on data that are not imputed."""
    if not (tables := completed_tables(data, imputation)):
        return [read(data, subset=subset)]
    subset, found = subset_of_each(subset, data, imputation), []
    for number, table in tables.items():
        with in_imputation(number):
            found.append(read(table, subset=subset))
    return found


@contextmanager
def in_imputation(number: Any) -> Iterator[None]:
    """Say in which table a refusal arose."""
    try:
        yield
    except CutpointsError as error:
        raise type(error)(f"In imputation {number}: {error}") from None
