"""A few rows that stand for a partitioned table: every level, every extreme, and a sample.

An ordinary problem prepared on this subsample has the levels and columns of the whole
table. Its centring differs, but that is internal and changes no estimate.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from cutpoints.data.answers import MAX_LEVELS
from cutpoints.data.coding import MAX_FACTOR_LEVELS, Coding, refuse_huge_factor, spread_out
from cutpoints.data.frames import column
from cutpoints.data.partitions import each_partition
from cutpoints.data.predictors import is_factor, read_predictor
from cutpoints.data.schema import Schema
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import some_rows
from cutpoints.model.rows import ModelData, predictor_names, prepare_data, read_answers
from cutpoints.model.spec import ModelSpec

_SAMPLED_ROWS = 40_000


@dataclass(frozen=True)
class Reader:
    """Codes any partition with every level that occurs anywhere in the table."""

    spec: ModelSpec
    schema: Schema

    @classmethod
    def learn(cls, spec: ModelSpec, data: Any) -> "Reader":
        """Make one pass to find each column's type and its values."""
        names = predictor_names(spec, data.columns)
        answers = [name for name in (*spec.questions, spec.highest) if name]
        seen = _joined(each_partition(data, _distinct_values, answers, names, _share(data)))
        predictors = pd.DataFrame(
            {name: read_predictor(seen, name, spec.missing, factor=f) for name, f in names.items()}
        )
        for name, series in predictors.items():
            if is_factor(series):
                refuse_huge_factor(str(name), len(series.dtype.categories))
        levels = read_answers(spec, seen)[0]
        return cls(replace(spec, levels=levels), Schema.of(predictors, spec.missing))

    def read(self, partition: pd.DataFrame) -> ModelData:
        """Return a partition's usable rows."""
        # Sampling units belong to the whole table, so a partition reads the weights alone.
        return prepare_data(self.spec, partition, like=self.schema)


@dataclass
class Totals:
    """What a partitioned table holds, by count."""

    rows: int = 0
    used: int = 0
    people: int = 0
    weight: float = 0.0
    unweighted: int = 0
    missing: Counter = field(default_factory=Counter)
    answers: dict[str, Counter] = field(default_factory=dict)

    def add(self, other: "Totals") -> None:
        """Add another partition's."""
        for name in ("rows", "used", "people", "weight", "unweighted", "missing"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for question, counts in other.answers.items():
            self.answers.setdefault(question, Counter()).update(counts)


def subsample(reader: Reader, data: Any) -> tuple[pd.DataFrame, Totals]:
    """Make one pass for the subsample's rows, as they stand in the table, and for the totals."""
    parts, totals = each_partition(data, _examples, reader, _share(data)), Totals()
    for _, part in parts:
        totals.add(part)
    return _joined([rows for rows, _ in parts]), totals


def spanning_rows(reader: Reader, data: Any, schema: Schema, codings: list[Coding]) -> pd.DataFrame:
    """Make one pass for rows that show every way in which the codings' columns can vary."""
    return _joined(each_partition(data, _spanning, reader, schema, codings))


def _share(data: Any) -> int:
    return max(50, _SAMPLED_ROWS // data.npartitions)


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)


def _first_of_each(values: pd.Series | Array, most: int | None = None) -> Array:
    return np.flatnonzero(~pd.Series(values).duplicated().to_numpy())[:most]


def _distinct_values(
    partition: pd.DataFrame, answers: list[str], names: dict[str, bool], count: int
) -> pd.DataFrame:
    picked = [some_rows(len(partition), count)]
    picked += [_first_of_each(column(partition, name), MAX_LEVELS + 100) for name in answers]
    for name, factor in names.items():
        if factor or column(partition, name).dtype.kind not in "biuf":
            picked.append(_first_of_each(column(partition, name), 2 * MAX_FACTOR_LEVELS))
    return partition.iloc[np.unique(np.concatenate(picked))]


def _examples(partition: pd.DataFrame, reader: Reader, count: int) -> tuple[pd.DataFrame, Totals]:
    data = reader.read(partition)
    totals = Totals(
        len(partition),
        len(data),
        data.nobs,
        data.weighting.total,
        data.sampling.unweighted,
        Counter(data.missing),
        {
            name: Counter(dict(zip(levels, data.answer_counts(name).tolist(), strict=True)))
            for name, levels in data.levels.items()
        },
    )
    picked = [some_rows(len(data), count), *map(_first_of_each, data.answers.values())]
    answered = data.answers[reader.spec.answer] >= 0
    for _, series in data.frame.items():
        if is_factor(series):
            picked.append(_first_of_each(2 * series.array.codes.astype(np.int32) + answered))
        elif series.notna().any():
            picked.append(np.array([series.argmin(), series.argmax()]))
    return partition.iloc[data.rows[np.unique(np.concatenate(picked))]], totals


def _spanning(
    partition: pd.DataFrame, reader: Reader, schema: Schema, codings: list[Coding]
) -> pd.DataFrame:
    data = reader.read(partition)
    if not len(data):
        return partition.iloc[:0]
    frame = schema.narrowed(data.frame)
    columns = [spread_out(raw, len(frame)) for coding in codings for raw in coding.columns(frame)]
    matrix = np.array([np.ones(len(frame)), *columns])
    matrix /= np.maximum(np.abs(matrix).max(axis=1, keepdims=True), np.finfo(float).tiny)
    pivots = linalg.qr(matrix, mode="r", pivoting=True, overwrite_a=True, check_finite=False)[1]
    return partition.iloc[data.rows[pivots[: len(matrix)]]]
