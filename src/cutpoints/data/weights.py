"""What a row weighs: one person, a count of people, or a sampling weight."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.missing import blanked
from cutpoints.errors import DataError, ModelError, listing
from cutpoints.likelihood.links import Array

# Groups that are more or smaller than this were themselves sampled, with chances that matter.
_MOST_COUNTRIES, _SMALLEST_COUNTRY = 200, 10


@dataclass(frozen=True, eq=False)
class Weights:
    """The weights of `length` rows. With neither array, each row is one person.

    `counts` say how many people a row stands for, and `sampling` how much of the population.
    Only merged rows have both.
    """

    length: int
    counts: Array | None = None
    sampling: Array | None = None

    def __getitem__(self, rows: Any) -> "Weights":
        counts, sampling = (None if x is None else x[rows] for x in (self.counts, self.sampling))
        return Weights(len(np.broadcast_to(False, self.length)[rows]), counts, sampling)

    @property
    def values(self) -> Array | None:
        """The weights as given, or None if all are one, as NumPy's `weights=` takes them."""
        return self.counts if self.sampling is None else self.sampling

    @property
    def each(self) -> Array:
        """What each row weighs in a total or an average."""
        return np.ones(self.length) if self.values is None else self.values

    @property
    def people(self) -> Array:
        """How many people each row stands for."""
        return np.ones(self.length) if self.counts is None else self.counts

    @property
    def total(self) -> float:
        """The sum of the weights."""
        return float(self.length if self.values is None else self.values.sum())

    @property
    def nobs(self) -> int:
        """The number of people."""
        return self.length if self.counts is None else int(self.counts.sum())

    @property
    def scale(self) -> float:
        """What the weights are divided by in a likelihood."""
        return 1.0 if self.sampling is None else float(self.sampling.mean())

    @cached_property
    def scaled(self) -> Array | None:
        """Counts, or sampling weights rescaled to average one, which changes no estimate."""
        return self.counts if self.sampling is None else self.sampling / self.scale

    def rescaled(self) -> "Weights":
        """Return these weights with `scaled` as their values."""
        return self if self.sampling is None else Weights(self.length, self.counts, self.scaled)

    def within(self, groups: Array, rows: Array, name: str) -> "Weights":
        """Scale the sampling weights of `rows` so that each group's sum to its size.

        Inside a group's integral a weight is a number of people, so its level would otherwise
        set how much the group is trusted (Pfeffermann and others, 1998, JRSS B 60, 23-40).
        """
        values, sizes = self.each.copy(), np.bincount(groups)
        levels = (np.bincount(groups, values[rows]) / sizes)[groups]
        values[rows] /= levels
        sampled = len(sizes) > _MOST_COUNTRIES or sizes.mean() < _SMALLEST_COUNTRY
        if sampled and np.log(levels).var() > np.log(values[rows]).var() + 1e-6:
            raise DataError(
                f"The weights '{name}' differ more between the {len(sizes):,} groups than within "
                "them, as when the groups are sampled people or schools, and group effects would "
                "lose that part. Drop the group effects and name the groups as clusters "
                "(cluster=); or, if every group should count alike, divide each weight by its "
                "group's mean."
            )
        return Weights(self.length, None, values)

    def per_person(self, rows: Array) -> Array:
        """Repeat each of these rows once for each person that it stands for."""
        return rows if self.counts is None else np.repeat(rows, self.counts[rows].astype(int))

    def merged(self, kinds: Array, count: int = 0) -> "Weights":
        """Return the weights of one row for each kind, of at least `count` kinds."""
        people = np.bincount(kinds, self.counts, count).astype(float)
        sampling = None if self.sampling is None else np.bincount(kinds, self.sampling, count)
        return Weights(len(people), people, sampling)


def read_weights(
    frame: pd.DataFrame,
    *,
    counts: str | None = None,
    weights: str | None = None,
    missing: Any = None,
) -> Weights:
    """Read the column of counts or of sampling weights, if either is named.

    Zeros are kept. Blanks are NaN, as are the codes that `missing` maps to that column.
    """
    if counts is not None and weights is not None:
        raise ModelError(
            f"Give counts ('{counts}') or weights ('{weights}'), not both. Use counts when a row "
            "stands for several people, and weights for sampling weights."
        )
    name, role = (weights, "weights") if counts is None else (counts, "counts")
    if name is None:
        # SPSS takes such a weight for a count, but most are sampling weights. Only the user knows.
        if (own := frame.attrs.get("weight")) in frame.columns:
            raise DataError(
                f"The file is weighted by '{own}'. Say whether that holds sampling weights "
                f"(weights={own!r}) or numbers of people (counts={own!r}), or switch it off "
                "(del data.attrs['weight'])."
            )
        return Weights(len(frame))
    if pd.api.types.is_list_like(name):
        raise ModelError(f"{role}= takes the name of a column. Add the values to the data first.")
    values = as_numbers(blanked(frame, name, missing), role)
    for wrong, kind in ((np.isinf(values), "infinite"), (values < 0, "negative")):
        if wrong.any():
            raise DataError(
                f"Column '{name}' has {kind} values ({_found(values, wrong)}), so it cannot be "
                f"used as {role}. Correct them, or leave them blank to drop those rows."
            )
    if counts is not None and (fractional := np.floor(values) < values).any():
        raise DataError(
            f"Column '{name}' has fractions ({_found(values, fractional)}), but counts are whole "
            "numbers of people. If these are sampling weights, say so (weights=)."
        )
    return Weights(len(frame), *((None, values) if counts is None else (values, None)))


def as_numbers(series: pd.Series, role: str) -> np.ndarray:
    """Return a column as a new array of floats, with NaN for blanks."""
    if series.dtype.kind in "biuf":
        return series.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    codes, distinct = pd.factorize(series)
    texts = pd.Series([str(value).strip() for value in distinct], dtype=object)
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=np.float64)
    wrong = texts[np.isnan(numbers) & (texts != "")]
    if len(wrong):
        raise DataError(
            f"Column '{series.name}' has values that are not numbers ({listing(wrong, most=3)}), "
            f"so it cannot be used as {role}. Correct them, or leave them blank to drop those rows."
        )
    return np.append(numbers, np.nan)[codes]


def _found(values: np.ndarray, wrong: np.ndarray) -> str:
    rows = int(wrong.sum())
    return f"{rows:,} row{'s' * (rows != 1)}, such as {values[wrong][0]:.15g}"
