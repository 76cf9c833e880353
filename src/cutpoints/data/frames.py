"""Any table as a pandas DataFrame, and its columns by name."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.errors import DataError, suggestion
from cutpoints.values import labels

_SHORT_RANGE = 128


def as_frame(data: Any) -> pd.DataFrame:
    """Return a pandas DataFrame as it is, and convert Polars, Arrow or a dict of columns.

    A Polars Enum and an ordered Arrow dictionary become ordered categoricals.
    """
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        raise DataError(
            f"The data must be a table, not a file name. Read it first: cp.read({str(data)!r})."
        )
    if isinstance(data, Mapping):
        try:
            return pd.DataFrame({name: _from_any_series(item) for name, item in data.items()})
        except (ValueError, TypeError) as error:
            raise DataError(f"The data must be columns of one length: {error}.") from error
    library = type(data).__module__.partition(".")[0]
    if library in ("polars", "pyarrow") and hasattr(type(data), "schema"):
        if hasattr(data, "collect"):
            data = data.collect()
        if library == "pyarrow":
            return data.to_pandas()
        apart = [
            name
            for name, dtype in data.schema.items()
            if re.search("^Enum|^Categorical|Int128", str(dtype))
        ]
        columns = dict(data.drop(apart).to_pandas().items())
        columns |= {name: _from_any_series(data[name]) for name in apart}
        return pd.DataFrame({name: columns[name] for name in data.columns}, copy=False)
    raise DataError(
        "The data must be a pandas or Polars DataFrame, an Arrow table or a dict of columns, "
        f"not {type(data).__name__}."
    )


def _from_any_series(values: Any) -> Any:
    if not hasattr(values, "to_pandas"):
        return values
    polars_type = type(dtype := getattr(values, "dtype", None)).__name__
    if polars_type != "Enum" and "Int128" in str(dtype):  # Arrow has no such type.
        return pd.Series(values.to_list(), name=values.name)
    series = values.to_pandas()
    if polars_type == "Enum":
        return series.cat.set_categories(values.dtype.categories.to_list(), ordered=True)
    if polars_type == "Categorical":
        # Polars lists these in order of appearance, which must not choose the reference.
        return series.cat.set_categories(sorted(series.dropna().unique()), ordered=False)
    return series


def column_name(frame: pd.DataFrame, name: str) -> str | None:
    """Return the frame's spelling of a name: itself, or the only one that differs just by case."""
    if name in frame.columns:
        return name
    wanted = labels.tidy(str(name)).casefold()
    alike = [other for other in frame.columns if labels.tidy(str(other)).casefold() == wanted]
    return alike[0] if len(alike) == 1 else None


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return one column, or raise an error that offers the nearest name."""
    known = column_name(frame, name)
    if known is None:
        refuse_withheld(frame, name)
        hint = suggestion(name, frame.columns)
        if str(name).startswith("i.") and column_name(frame, name[2:]):  # as in Stata
            hint = f"Write C({name[2:]}) to make a factor."
        # A wrongly guessed encoding garbles the names.
        hint += "".join(f" {n}" for n in frame.attrs.get("reading", ()) if "encoding=" in n)
        raise DataError(f"The data have no column '{name}'. {hint}")
    found = frame[known]
    if isinstance(found, pd.DataFrame):
        raise DataError(
            f"The data have {found.shape[1]} columns named '{name}'. Give each its own name."
        )
    return found


def only_columns(frame: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return a table fit for a pickle: the named columns, and of the others just their names."""
    kept = frame.columns.isin([column_name(frame, name) for name in names])
    narrow = frame.loc[:, kept]
    others = [*frame.attrs.get("withheld", ()), *map(str, frame.columns[~kept])]
    narrow.attrs = {**frame.attrs, "withheld": tuple(others)}
    return narrow


def is_withheld(frame: pd.DataFrame, name: str) -> bool:
    """Say whether `only_columns` left this column out."""
    others = pd.DataFrame(columns=list(frame.attrs.get("withheld", ())))
    return column_name(frame, name) is None and column_name(others, name) is not None


def refuse_withheld(frame: pd.DataFrame, name: str) -> None:
    """Explain the lack of a column that `only_columns` left out."""
    if is_withheld(frame, name):
        raise DataError(
            f"Column '{name}' was left out when this result was pickled, because a pickle keeps "
            "only the columns that the model uses. Make this call before pickling, or fit again."
        )


def question_text(frame: pd.DataFrame, name: str) -> str:
    """Return the question that a column holds, if the file gave it, or else its name."""
    texts = frame.attrs.get("labels")
    return str(
        (texts.get(column_name(frame, name)) if isinstance(texts, Mapping) else None) or name
    )


def tally(series: pd.Series) -> tuple[np.ndarray, list[Any], list[int]]:
    """Return each row's place among the distinct values (-1 if missing), those, and their counts.

    Some of the values may have a count of zero.
    """
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        places, values = series.array.codes, dtype.categories.tolist()
    elif is_arrow_dictionary(dtype):
        return tally(from_arrow_dictionary(series))
    else:
        cells = series.to_numpy() if isinstance(dtype, np.dtype) else series.array
        if isinstance(dtype, np.dtype) and dtype.kind == "i" and len(cells):
            low, high = int(cells.min()), int(cells.max())
            if low >= 0 and high < _SHORT_RANGE:
                return cells, list(range(high + 1)), np.bincount(cells).tolist()
        try:
            places, distinct = pd.factorize(cells)
        except (TypeError, NotImplementedError) as error:
            raise DataError(
                f"Column '{series.name}' holds lists or other nested values. "
                "Each cell must be one number or one label."
            ) from error
        values = distinct.tolist()
    counts = np.bincount(np.add(places, 1, dtype=np.intp), minlength=len(values) + 1)
    return places, values, counts[1:].tolist()


def is_ordered(series: pd.Series) -> bool:
    """Say whether a column's type declares the order of its values."""
    return bool(getattr(getattr(series.dtype, "pyarrow_dtype", series.dtype), "ordered", False))


def is_arrow_dictionary(dtype: Any) -> bool:
    """Say whether a type is Arrow's kind of categorical."""
    return isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered")


def from_arrow_dictionary(series: pd.Series) -> pd.Series:
    """Return such a column as a pandas categorical."""
    return series.array.__arrow_array__().to_pandas().set_axis(series.index).rename(series.name)
