"""A problem whose table stays in partitions."""

import functools
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NoReturn

import numpy as np
import pandas as pd

from cutpoints.data.frames import column
from cutpoints.data.partitions import each_partition
from cutpoints.data.schema import Schema
from cutpoints.data.view.labelling import Labels, with_labels
from cutpoints.errors import ModelError
from cutpoints.fitting.partitions.subsample import Reader, Totals, spanning_rows, subsample
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.model.layout import Inputs, ParameterLayout
from cutpoints.model.problem import Problem, crossed_count, observed_likelihood
from cutpoints.model.rows import ModelData, columns_used, prepare_data, with_spelling_of
from cutpoints.model.spec import ModelSpec

IN_MEMORY = "Load the rows, or a sample of them, into pandas with .compute()."


def _refuse_rows(_: ModelData) -> NoReturn:
    raise ModelError(
        "This needs the respondents' rows, and they are in partitions. The estimates, Wald "
        f"tests and predictions for rows that you give all work. For the rest: {IN_MEMORY}"
    )


class PartitionedData(ModelData):
    """A `ModelData` that has its totals at hand, and its rows in partitions."""

    totals: Totals
    counted: bool
    source = rows = sampling = property(_refuse_rows)
    frame = answers = highest = complete = property(_refuse_rows)

    def __init__(self, totals: Totals, subsample: ModelData) -> None:
        vars(self).update(
            totals=totals,
            levels=subsample.levels,
            missing=dict(totals.missing),
            counted=subsample.weighting.counts is not None,
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __len__(self) -> int:
        return self.totals.used

    @property
    def nobs(self) -> int:
        return self.totals.people

    @property
    def total_rows(self) -> int:
        return self.totals.rows

    @property
    def unweighted(self) -> int:
        return self.totals.unweighted

    @property
    def weight_scale(self) -> float:
        return 1.0 if self.counted else self.totals.weight / self.totals.used

    def answer_counts(self, question: str) -> Array:
        return np.array([self.totals.answers[question][level] for level in self.levels[question]])


@dataclass(frozen=True, kw_only=True)
class PartitionedProblem(Problem):
    """A problem whose levels, codings and layout were learnt on a subsample of the table."""

    partitions: Any
    reader: Reader
    on_subsample: Problem
    in_memory: ClassVar[bool] = False

    @classmethod
    def prepare(cls, spec: ModelSpec, data: Any) -> "PartitionedProblem":
        """Fix levels and transforms over the whole table."""
        unsupported = {
            "Group effects and several self-assessments": spec.multilevel,
            "cluster, strata and fpc": spec.cluster or spec.strata or spec.fpc,
            "Replicate weights and imputations": spec.replicates or spec.imputation,
            "Answers given as ranges": spec.highest,
        }
        for what in (what for what, asked in unsupported.items() if asked):
            raise ModelError(f"{what} cannot be fitted on partitions. {IN_MEMORY}")
        if spec.subset is not None:
            raise ModelError(
                "A subset cannot be taken of partitions. Filter the Dask table itself, as in "
                "data[data['age'] >= 65]: without clusters or strata that loses nothing."
            )
        header = pd.DataFrame(columns=data.columns)
        spec = with_spelling_of(spec, header)
        named = with_labels(header, spec.labels).attrs
        given, spec = spec, replace(spec, labels=None)  # Most columns are left behind.
        used = (column(header, name).name for name in columns_used(spec, data.columns))
        data = data[list(dict.fromkeys(used))]
        reader = Reader.learn(spec, data)
        rows, totals = subsample(reader, data)

        def on_rows(rows: pd.DataFrame) -> Problem:
            rows = rows.copy(deep=False)
            rows.attrs = {**rows.attrs, **named}
            population = functools.partial(_whole_columns, data, reader)
            return Problem.of_data(spec, replace(prepare_data(spec, rows), population=population))

        problem = on_rows(rows)
        if any(design.dropped for design in problem.designs):  # They may vary in other rows.
            more = spanning_rows(
                reader, data, problem.schema, [design.coding for design in problem.designs]
            )
            problem = on_rows(pd.concat([rows, more], ignore_index=True))
        whole = PartitionedData(totals, problem.data)
        return cls(
            given, whole, problem.designs, partitions=data, reader=reader, on_subsample=problem
        )

    @property
    def layout(self) -> ParameterLayout:
        """The layout of the parameters."""
        return self.on_subsample.layout

    @property
    def schema(self) -> Schema:
        """The types and levels of the subsample's predictors."""
        return self.on_subsample.schema

    def is_fitted(self, frame: pd.DataFrame) -> bool:
        """The respondents are in no one table."""
        return False

    @property
    def anyone(self) -> pd.DataFrame:
        """One of the subsample's respondents."""
        return self.on_subsample.anyone

    @property
    def labels(self) -> Labels:
        """The subsample's labels."""
        return self.on_subsample.labels

    @property
    def notes(self) -> list[str]:
        """What the subsample shows."""
        return self.on_subsample.notes

    def unrated(self, inputs: Inputs) -> Array:
        """Say which rows are of a kind that, in the subsample, rated only vignettes."""
        return self.on_subsample.unrated(inputs)

    @property
    def coder(self) -> "Coder":
        """What a worker needs of this problem."""
        return Coder(self.reader, self.layout, self.schema, self.data.weight_scale)

    def crossed(self, theta: Array) -> int:
        """Count the people whose cut points are out of order, in one pass."""
        return sum(each_partition(self.partitions, _crossed, self.coder, theta))

    def detached(self) -> "PartitionedProblem":
        """Leave out Dask's graph, which would put the whole table in a pickle."""
        return replace(self, partitions=None)


@dataclass(frozen=True)
class Coder:
    """All that a worker needs to turn a partition into a likelihood."""

    reader: Reader
    layout: ParameterLayout
    schema: Schema
    weight_scale: float

    def likelihood(self, partition: pd.DataFrame) -> tuple[Likelihood, ModelData]:
        """Return a partition's likelihood, and its usable rows."""
        data, layout = self.reader.read(partition), self.layout
        if not len(data):
            return Likelihood((), layout.size, layout.banded_cuts), data
        # Levels that only dropped rows gave are not the model's.
        levels = pd.Index(layout.cut_layout().levels, dtype=object)
        answers = {
            name: np.append(levels.get_indexer(pd.Index(data.levels[name], dtype=object)), -1)[
                codes
            ]
            for name, codes in data.answers.items()
        }
        inputs = layout.inputs(self.schema.narrowed(data.frame))
        weights = (
            None if data.weighting.values is None else data.weighting.values / self.weight_scale
        )
        return observed_likelihood(layout, inputs, answers, None, weights), data


def _crossed(partition: pd.DataFrame, coder: Coder, theta: Array) -> int:
    return crossed_count(*coder.likelihood(partition), theta)


def _whole_columns(data: Any, reader: Reader, names: list[str]) -> pd.DataFrame:
    """Gather a few columns of every respondent, for transforms that learn from the data."""
    return pd.concat(each_partition(data, _columns, reader, names), ignore_index=True)


def _columns(partition: pd.DataFrame, reader: Reader, names: list[str]) -> pd.DataFrame:
    return reader.read(partition).people(names)
