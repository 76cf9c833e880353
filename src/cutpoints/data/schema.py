"""What is known of the predictors without their rows: enough to code any table alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.frames import column, column_name, tally
from cutpoints.data.missing import blank_codes, codes_for
from cutpoints.data.predictors import as_predictor, gaps, is_factor, level_places, typed
from cutpoints.errors import DataError, listing
from cutpoints.likelihood.links import Array


@dataclass(frozen=True)
class Schema:
    """The predictors of a model, by name.

    Attributes
    ----------
    types
        Each is float64, or a categorical with the factor's levels.
    stand_ins
        Some value that each has, for rows whose own is missing or does not matter.
    missing
        The codes that mean no value, as the user gave them.
    """

    types: dict[str, Any]
    stand_ins: dict[str, Any]
    missing: Any

    @classmethod
    def of(cls, frame: pd.DataFrame, missing: Any) -> "Schema":
        """Describe prepared predictors."""
        types, stand_ins = {}, {}
        for name, series in frame.items():
            types[str(name)] = series.dtype
            first = 0 if (absent := gaps(series)) is None else absent.argmin()
            stand_ins[str(name)] = series.iloc[first] if len(series) else np.nan
        return cls(types, stand_ins, missing)

    def column(self, data: pd.DataFrame, name: str) -> pd.Series:
        """Return a column of other rows with the type and the levels that it has here."""
        if column_name(data, name) is None:
            raise DataError(
                f"The model needs a value for '{name}', and the new rows have none. "
                f"They have {listing(data.columns) or 'no columns'}."
            )
        dtype, given = self.types[name], column(data, name)
        factor = isinstance(dtype, pd.CategoricalDtype)
        if factor and is_factor(given) and given.dtype.categories.equals(dtype.categories):
            return given
        series = typed(blank_codes(given, codes_for(data, name, self.missing)), factor=factor)
        return _with_levels(series, name, dtype) if factor else _as_numbers(series, name)

    def coded(self, data: pd.DataFrame, needed: list[str]) -> tuple[pd.DataFrame, Array]:
        """Read the needed columns and stand in for the rest; say which rows lack a needed value."""
        columns = {name: self.column(data, name).array for name in needed}
        for name in self.types.keys() - needed:
            one = pd.Series([self.stand_ins[name]], dtype=self.types[name])
            columns[name] = one.repeat(len(data)).array
        return self.filled(pd.DataFrame(columns, index=range(len(data)), copy=False))

    def filled(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        """Fill each gap in prepared columns with its stand-in; also say which rows had a gap."""
        incomplete, frame = np.zeros(len(frame), bool), frame.copy(deep=False)
        for name in frame.columns:
            if (absent := gaps(frame[name])) is not None:
                incomplete |= absent
                frame[name] = frame[name].fillna(self.stand_ins[name])
        return frame, incomplete

    def narrowed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return complete rows from prepared ones whose factors may have further levels."""
        factors = {
            name: frame[name].cat.set_categories(dtype.categories)
            for name, dtype in self.types.items()
            if isinstance(dtype, pd.CategoricalDtype)
        }
        return self.filled(frame.assign(**factors))[0]


def _as_numbers(series: pd.Series, name: str) -> pd.Series:
    if is_factor(series):
        series = as_predictor(series.astype(object))
    if is_factor(series):
        raise DataError(
            f"Column '{name}' held numbers when the model was fitted, but now has "
            f"{listing(series.dtype.categories)}. Give numbers."
        )
    return series


def _with_levels(series: pd.Series, name: str, dtype: pd.CategoricalDtype) -> pd.Series:
    places, values, counts = tally(series)
    found = level_places(values, dtype.categories)
    unseen = [value for value, n, at in zip(values, counts, found, strict=True) if n and at < 0]
    if unseen:
        raise DataError(
            f"Column '{name}' has {listing(unseen)}, which the model has not seen. It knows "
            f"{listing(dtype.categories)}. Use those, or fit again with these rows."
        )
    codes = np.append(found, -1)[places]
    return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype), series.index, name=name)
