"""A model of several completed tables, each coded as the first so that their parameters agree."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.imputations import in_imputation
from cutpoints.data.predictors import is_factor
from cutpoints.errors import DataError, listing
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.problem import Problem
from cutpoints.model.rows import ModelData, prepare_data
from cutpoints.model.spec import ModelSpec


@dataclass(frozen=True, kw_only=True)
class ImputedProblem(Problem):
    """`data` is the first of the `completed` rows, which are keyed by their numbers."""

    completed: dict[Any, ModelData]

    @classmethod
    def of_tables(cls, spec: ModelSpec, tables: dict[Any, pd.DataFrame]) -> "ImputedProblem":
        """Read each table, and refuse those that differ in their respondents or levels."""
        (name, table), *others = tables.items()
        with in_imputation(name):
            first = Problem.prepare(spec, table)
        completed = {name: first.data}
        for number, table in others:
            with in_imputation(number):
                completed[number] = prepare_data(first.spec, table, first.schema)
                _check_alike(completed[number], first.data, f"imputation {name}")
        return cls(first.spec, first.data, first.designs, completed=completed)

    @cached_property
    def imputations(self) -> dict[Any, Problem]:
        """The problem of each table."""
        return {
            number: _Imputation(self.spec, data, self.designs, self.all_levels, shared=self.layout)
            for number, data in self.completed.items()
        }

    def vary(self, *, data: ModelData | None = None, **changes: Any) -> Problem:
        assert data is None, "new columns would be the first imputation's"
        varied = super().vary(**changes)
        return replace(self, spec=varied.spec, designs=varied.designs, all_levels=varied.all_levels)


@dataclass(frozen=True, kw_only=True)
class _Imputation(Problem):
    shared: ParameterLayout

    @property
    def layout(self) -> ParameterLayout:
        return self.shared

    def with_all_levels(self) -> Problem:
        return self  # The shared layout has decided.


def _check_alike(data: ModelData, first: ModelData, name: str) -> None:
    if not np.array_equal(data.rows, first.rows):
        raise DataError(
            f"The model can use other rows than in {name} ({len(data):,} against {len(first):,}). "
            "Keep the respondents in one order, fill the same gaps in every table, and choose no "
            "subset by an imputed column."
        )
    for question in first.levels:
        given, wanted = (_given(each, question) for each in (data, first))
        if data.levels[question] != first.levels[question] or given != wanted:
            raise DataError(
                f"The answers to '{question}' are {listing(given, 12)}, but in {name} they are "
                f"{listing(wanted, 12)}. Impute only answers that people gave, as predictive mean "
                "matching does, and code every table alike."
            )
    for column, series in data.frame.items():
        if is_factor(series) and len(
            absent := series.cat.categories.difference(series.dropna().unique())
        ):
            raise DataError(
                f"Nobody has {listing(absent)} in column '{column}', though some do in {name}. "
                "Merge that category with another, and impute again."
            )


def _given(data: ModelData, question: str) -> list:
    """Return the answers that anyone gave to the questions on this one's scale."""
    levels = data.levels[question]
    counts = sum(data.answer_counts(name) for name in data.levels if data.levels[name] == levels)
    return [levels[place] for place in np.flatnonzero(counts)]
