"""Any table as a pandas DataFrame, and its columns as numbers or factors."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.identifiers import any_number, case_matters, many_labels
from cutpoints.errors import DataError, listing, suggestion
from cutpoints.values import labels
from cutpoints.values.labels import Key

_SHORT_RANGE = 128
_SPELLINGS_EXAMINED = 500
_MOST_NUMBER_LABELS = 20
_AMOUNT = re.compile(r"-?\d[\d.,]* ?([^\W\d]+)")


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
    elif _is_arrow_dictionary(dtype):
        return tally(_from_arrow_dictionary(series))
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


def _is_arrow_dictionary(dtype: Any) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered")


def _from_arrow_dictionary(series: pd.Series) -> pd.Series:
    return _like(series, series.array.__arrow_array__().to_pandas().array)


def _like(series: pd.Series, values: Any) -> pd.Series:
    return pd.Series(values, index=series.index, name=series.name, copy=False)


def as_predictor(series: pd.Series) -> pd.Series:
    """Return a column as float64 numbers or as a categorical.

    Raises
    ------
    DataError
        If it holds dates, or numbers with a few words among them. Either would
        otherwise become a factor with a level for each value.
    """
    dtype = series.dtype
    if dtype == np.float64:
        return series
    if isinstance(dtype, pd.CategoricalDtype) or dtype.kind == "b" or _is_arrow_dictionary(dtype):
        return as_factor(series)
    if dtype.kind in "iuf":
        return _like(series, series.to_numpy(dtype=np.float64, na_value=np.nan))
    if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype):
        raise _dates_error(series.name, series.dropna().iloc[:3])
    if (factor := many_labels(series)) is not None and not any_number(factor.categories):
        some = factor.categories[:: len(factor.categories) // _SPELLINGS_EXAMINED].tolist()
        spelt, every = list(map(labels.key, some)), list(range(len(some)))
        _refuse_false_factor(series.name, some, spelt, [1] * len(some), every)
        return _like(series, factor)
    places, values, counts = tally(series)
    keys = list(map(labels.key, values))
    words = [
        place
        for place, key in enumerate(keys)
        if isinstance(key, str) and key and key not in labels.EMPTY_MARKS
    ]
    if not words:
        numbers = [key if isinstance(key, float) else np.nan for key in keys]
        return _like(series, np.array([*numbers, np.nan])[places])
    _refuse_false_factor(series.name, values, keys, counts, words)
    return _factor(series, places, values, keys, counts)


def as_factor(series: pd.Series) -> pd.Series:
    """Return any column as a categorical: for groups, and for numbers or dates used as labels."""
    if _is_arrow_dictionary(series.dtype):
        series = _from_arrow_dictionary(series)
    if series.dtype.kind in "iuf":
        places, numbers = pd.factorize(series, sort=True)
        numbers = np.asarray(numbers)
        if numbers.dtype.kind == "f" and np.all(
            (abs(numbers) < 2**53) & (numbers == numbers.round())
        ):
            numbers = numbers.astype(np.int64)
        return _like(series, pd.Categorical.from_codes(places, numbers))
    if (factor := many_labels(series)) is not None:
        return _like(series, factor)
    places, values, counts = tally(series)
    if series.dtype.kind == "b":
        recode = np.array([*map(int, values), -1], dtype=np.int8)
        return _like(series, pd.Categorical.from_codes(recode[places], [False, True]))
    return _factor(series, places, values, list(map(labels.key, values)), counts)


def _factor(
    series: pd.Series, places: np.ndarray, values: list[Any], keys: list[Key], counts: list[int]
) -> pd.Series:
    """Merge the spellings of each label into the commonest, and drop blanks."""
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    exact = case_matters(values)
    # Identifiers such as "1.1" and "1.10", or 19-digit ones, are equal only as floats.
    keys = [
        _exact(value) if exact or isinstance(key, float) else key
        for value, key in zip(values, keys, strict=True)
    ]
    spellings = [labels.tidy(value) if isinstance(value, str) else value for value in values]
    names = dict(zip(keys, spellings, strict=True))
    if len(names) < len(keys):
        names |= labels.commonest(zip(keys, spellings, counts, strict=True))
    names.pop("", None)
    if declared and list(names.values()) == values:
        return series
    if not declared:
        if all(isinstance(name, int | float) for name in names.values()):
            order = sorted(names, key=names.__getitem__)
            names = {
                key: labels.plain(names[key]) if isinstance(names[key], float) else names[key]
                for key in order
            }
        else:
            names = dict(sorted(((k, str(name)) for k, name in names.items()), key=lambda p: p[1]))
    rank = {key: place for place, key in enumerate(names)}
    recode = np.array([*(rank.get(key, -1) for key in keys), -1], dtype=np.int32)
    dtype = pd.CategoricalDtype(list(names.values()), ordered=is_ordered(series))
    return _like(series, pd.Categorical.from_codes(recode[places], dtype=dtype, validate=False))


def _exact(value: Any) -> str:
    if isinstance(value, str):
        return labels.tidy(value)
    return str(labels.plain(value) if isinstance(value, float) else value)


def _refuse_false_factor(
    name: Any, values: list[Any], keys: list[Key], counts: list[int], words: list[int]
) -> None:
    examined = words[:_SPELLINGS_EXAMINED]
    dates = [place for place in examined if labels.is_date(keys[place])]
    if 2 * len(dates) > len(examined):
        raise _dates_error(name, [values[place] for place in dates[:3]])
    dressed = [place for place in examined if labels.is_dressed_number(keys[place])]
    if 2 * len(dressed) > len(examined):
        raise DataError(
            f"Column '{name}' holds numbers written as text, such as "
            f"{listing(values[place] for place in dressed[:3])}. Write them as plain numbers; or "
            "say which mark is the decimal one when reading the file (decimal=); "
            f"or {_on_purpose(name)}."
        )
    units = Counter(found[1] for p in examined if (found := _AMOUNT.fullmatch(str(keys[p]))))
    if max(units.values(), default=0) > _MOST_NUMBER_LABELS:
        raise DataError(
            f"Column '{name}' holds numbers with a unit, such as "
            f"{listing(values[place] for place in examined[:3])}. Write them as plain numbers, "
            f"or {_on_purpose(name)}."
        )
    numbers = [place for place, key in enumerate(keys) if isinstance(key, float)]
    mostly = sum(counts[place] for place in numbers) >= sum(counts[place] for place in words)
    if len(numbers) > 1 and (mostly or len(numbers) > min(2 * len(words), _MOST_NUMBER_LABELS)):
        raise DataError(
            f"Column '{name}' holds numbers, but also "
            f"{listing(values[place] for place in words)}. Declare those missing for this column "
            f"(missing=), or replace them with numbers, or {_on_purpose(name)}."
        )


def _dates_error(name: Any, examples: Any) -> DataError:
    return DataError(
        f"Column '{name}' holds dates or times, such as {listing(examples)}. Compute a number "
        f"from them, such as the year or the days since the first, or {_on_purpose(name)}."
    )


def _on_purpose(name: Any) -> str:
    quoted = name if str(name).isidentifier() else f"`{name}`"
    return f"make the column a categorical, as C({quoted}) does, if each value is a group"
