"""A model's respondents in the groups that `by=` names."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.groups import By, column_names, group_labels, groups_with_precedence
from cutpoints.data.predictors import level_places
from cutpoints.data.weights import Weights
from cutpoints.errors import DataError, ModelError, listing, suggestion
from cutpoints.likelihood.links import Array
from cutpoints.model.problem import Problem

_MOST_GROUPS = 300


@dataclass(frozen=True)
class ByGroups:
    """A model's respondents sorted by `by=`. Rows without a group have the code -1."""

    columns: list[str]
    codes: Array
    groups: pd.MultiIndex
    precedence: list[int]

    @classmethod
    def of(
        cls, problem: Problem, by: By, rows: Array | None = None, most: int = _MOST_GROUPS
    ) -> "ByGroups":
        """Group the respondents, or only the given ones, as their expanded counts would be."""
        data, columns = problem.data, column_names(by)
        people = np.zeros(len(data))
        people[slice(None) if rows is None else rows] = 1
        people *= data.weighting.people
        frame = data.table(columns, problem.spec.missing)
        codes, groups, precedence = groups_with_precedence(frame, columns, None, people)
        if not len(groups):
            raise DataError(f"No respondent has a value for {listing(columns)} to group by.")
        if len(groups) > most:
            raise DataError(
                f"Grouping by {listing(columns)} puts the respondents in {len(groups):,} groups, "
                f"and the limit is {most:,}. Group by something coarser."
            )
        return cls(columns, codes, groups, precedence)

    @property
    def labels(self) -> pd.Index:
        """Each group as text."""
        return group_labels(self.groups).rename(", ".join(self.columns))

    @property
    def names(self) -> list[str]:
        """Each group as it reads in a sentence, where a bare number needs its column."""
        bare = len(self.columns) == 1
        return [
            f"{self.columns[0]} {label}" if bare and not label[:1].isalpha() else label
            for label in self.labels
        ]

    def first(self, other_than: Any = None) -> int:
        """Return the place of the default reference, passing over the group that is named."""
        first, *others = self.precedence
        taken = other_than is not None and others and self.place(other_than) == first
        return others[0] if taken else first

    def place(self, group: Any) -> int:
        """Find a group by its label or its values, whatever their case or number type."""
        values = list(group) if isinstance(group, tuple | list) else [group]
        if len(values) == len(self.columns):
            match = np.ones(len(self.groups), bool)
            for k, (name, value) in enumerate(zip(self.columns, values, strict=True)):
                known = pd.Index(
                    [label.removeprefix(f"{name} ") for label in self.groups.levels[k]]
                )
                number = int(value) if isinstance(value, bool | np.bool_) else value
                match &= self.groups.codes[k] == level_places([value, number], known).max()
            if match.any():
                return int(match.argmax())
        if (found := level_places([str(group)], self.labels)[0]) >= 0:
            return int(found)
        raise ModelError(
            f"'{group}' is not a group of {listing(self.columns)}. {suggestion(group, self.labels)}"
        )


def cross_tabulate(
    groups: Array, answers: Array, weights: Array | None, shape: tuple[int, int]
) -> Array:
    """Add up weights as (group, answer), passing over the code -1 in either."""
    height, width = shape[0] + 1, shape[1] + 1
    cells = (groups.astype(np.intp) + 1) * width + answers + 1
    return np.bincount(cells, weights, height * width).reshape(height, width)[1:, 1:]


def tabulate_items(
    groups: Array, items: Iterable[Array], weights: Weights, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """Return the totals of each answer, and the people who answered, by item and then group."""
    totals, people = [], []
    for answers in items:
        totals.append(cross_tabulate(groups, answers, weights.values, shape))
        people.append(cross_tabulate(groups, answers, weights.counts, shape).sum(axis=1))
    return np.vstack(totals, dtype=float), np.concatenate(people).astype(np.int64)


def check_same_groups(labels: list[list]) -> None:
    """Refuse groups that are not the same in every imputation."""
    for other in (each for each in labels if each != labels[0]):
        raise ModelError(
            f"The groups differ between imputations ({listing(labels[0])} against "
            f"{listing(other)}). Put an imputed number into fixed bands, and merge rare groups."
        )
