"""Which rows of a table count, with what weights and in which sampling units."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from cutpoints.data.frames import only_columns
from cutpoints.data.predictors import gaps, read_predictor
from cutpoints.data.replicates import ReplicateWeights, read_replicates
from cutpoints.data.survey import sampling_units
from cutpoints.data.weights import Weights, read_weights
from cutpoints.inference.variances.sandwich import SamplingUnits
from cutpoints.likelihood.links import Array


@dataclass(frozen=True, eq=False)
class Sampling:
    """How all the rows of a table were drawn, whichever of them an analysis goes on to use.

    Attributes
    ----------
    names
        The column named by each of `counts`, `weights`, `cluster`, `strata` and `fpc`, if any.
    design
        The values of the last three.
    """

    weights: Weights
    names: dict[str, str] = field(default_factory=dict)
    design: dict[str, pd.Series] = field(default_factory=dict)
    replicates: ReplicateWeights | None = None

    @classmethod
    def read(cls, frame: pd.DataFrame, missing: Any, replicates: Any = None, **names: Any) -> Self:
        """Read the columns that are named."""
        names = {role: name for role, name in names.items() if name is not None}
        weighing = {role: names.get(role) for role in ("counts", "weights")}
        design = {
            role: read_predictor(frame, name, missing, factor=role != "fpc")
            for role, name in names.items()
            if role not in weighing
        }
        weights = read_weights(frame, **weighing, missing=missing)
        if replicates is not None:
            replicates = read_replicates(frame, replicates, weights, names, missing)
        return cls(weights, names, design, replicates)

    @property
    def gaps(self) -> dict[str, Array]:
        """The rows that lack each column, and so have no known place in the design."""
        found = {str(x.name): rows for x in self.design.values() if (rows := gaps(x)) is not None}
        if (values := self.weights.values) is not None:
            found[self.names.get("counts") or self.names["weights"]] = np.isnan(values)
        return found

    @property
    def eligible(self) -> Array:
        """Which rows can count: those with a place in the design, and a weight above zero."""
        return self._placed(self.weights.values)

    @property
    def unweighted(self) -> int:
        """The number of rows with a count or weight of zero."""
        return 0 if self.weights.values is None else int((self.weights.values == 0).sum())

    def units(self, used: Array) -> SamplingUnits | None:
        """Return the units of the marked rows, a domain of the whole design; None without one."""
        if self.names.keys() <= {"counts"} and self.replicates is None:
            return None
        units = sampling_units(self._placed(self.weights.counts), used, self.weights, **self.design)
        return self.replicates.units(units, used, self.weights) if self.replicates else units

    def _placed(self, positive: Array | None) -> Array:
        placed = np.ones(self.weights.length, bool) if positive is None else positive > 0
        for rows in self.gaps.values():
            placed &= ~rows
        return placed


@dataclass(frozen=True, eq=False)
class Cases:
    """The rows that an analysis uses, numbered from zero in the order of the user's data.

    Attributes
    ----------
    source, rows
        The user's whole table, and the positions in it of the cases.
    columns
        The columns of `source` that are read. A pickle holds no others.
    """

    source: pd.DataFrame
    rows: Array
    sampling: Sampling
    columns: tuple[str, ...]

    def __getstate__(self) -> dict[str, Any]:
        columns = [*self.columns, *self.sampling.names.values()]
        columns += self.sampling.replicates.names if self.sampling.replicates else ()
        return vars(self) | {"source": only_columns(self.source, columns)}

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # It never changes, and a copy must not lose columns as a pickle does.

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def total_rows(self) -> int:
        """The number of rows in the user's table."""
        return len(self.source)

    @property
    def used(self) -> Array:
        """Whether each row of the user's table is a case."""
        used = np.zeros(self.total_rows, bool)
        used[self.rows] = True
        return used

    @property
    def index(self) -> pd.Index:
        """The cases' own row labels."""
        return self.source.index if len(self) == self.total_rows else self.source.index[self.rows]

    @cached_property
    def weighting(self) -> Weights:
        """The cases' counts or sampling weights."""
        weights = self.sampling.weights
        return weights if len(self) == self.total_rows else weights[self.rows]

    @cached_property
    def units(self) -> SamplingUnits | None:
        """The cases' sampling units, under a survey design."""
        return self.sampling.units(self.used)

    @property
    def nobs(self) -> int:
        """The number of people."""
        return self.weighting.nobs
