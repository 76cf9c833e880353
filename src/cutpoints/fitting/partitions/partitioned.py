"""Fitting a table that stays in partitions: each Newton step sums the kernel over them."""

import functools
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from cutpoints.data.frames import column
from cutpoints.data.partitions import each_partition
from cutpoints.data.schema import Schema
from cutpoints.errors import ConvergenceError, ModelError, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.optimum import Optimum
from cutpoints.fitting import maximum_likelihood
from cutpoints.fitting.partitions.scatter import Scatter, Scattering
from cutpoints.fitting.partitions.skeleton import Reader, Totals, digest, spanning_rows
from cutpoints.fitting.separation import is_regular
from cutpoints.fitting.starts import rough_peak, starting_points
from cutpoints.fitting.variances import core_directions
from cutpoints.inference.covariance import inverse
from cutpoints.inference.newton import maximise
from cutpoints.inference.variances.variance import Variance
from cutpoints.likelihood.kernel import Derivatives, Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.model.layout import Inputs, ParameterLayout
from cutpoints.model.problem import Problem, observed_likelihood
from cutpoints.model.rows import ModelData, columns_used, prepare_data, with_spelling_of
from cutpoints.model.spec import ModelSpec
from cutpoints.parallel import one_blas_thread
from cutpoints.progress import progress

_MOST_PASSES = 30
_IN_MEMORY = "Load the rows, or a sample of them, into pandas with .compute()."


class PartitionedData:
    """The totals of a `ModelData`. Asking it for rows is an error that says so."""

    def __init__(self, totals: Totals, digest: ModelData) -> None:
        self.total_rows, self.nobs, self.unweighted = totals.rows, totals.people, totals.unweighted
        self.missing, self.levels, self.is_counts = (
            dict(totals.missing),
            digest.levels,
            digest.is_counts,
        )
        self.weight_scale = 1.0 if digest.is_counts else totals.weight / totals.used
        self.totals = totals

    def __len__(self) -> int:
        return self.totals.used

    def answer_counts(self, question: str) -> Array:
        """Return how many people gave each answer."""
        return np.array([self.totals.answers[question][level] for level in self.levels[question]])

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or name == "totals":
            raise AttributeError(name)
        raise ModelError(
            "This needs the respondents' rows, and they are in partitions. The estimates, Wald "
            f"tests and predictions for rows that you give all work. For the rest: {_IN_MEMORY}"
        )


@dataclass(frozen=True, kw_only=True)
class PartitionedProblem(Problem):
    """A specification whose structure was learnt on a digest of the table."""

    partitions: Any
    reader: Reader
    on_digest: Problem

    @property
    def layout(self) -> ParameterLayout:
        """The layout of the parameters."""
        return self.on_digest.layout

    @property
    def schema(self) -> Schema:
        """The types and levels of the digest's predictors."""
        return self.on_digest.schema

    def is_fitted(self, frame: pd.DataFrame) -> bool:
        """The respondents are in no one table."""
        return False

    @property
    def anyone(self) -> pd.DataFrame:
        """One of the digest's respondents."""
        return self.on_digest.anyone

    @property
    def notes(self) -> list[str]:
        """What the digest shows."""
        return self.on_digest.notes

    def unrated(self, inputs: Inputs) -> Array:
        """Say which rows are of a kind that, in the digest, rated only vignettes."""
        return self.on_digest.unrated(inputs)


def prepare(spec: ModelSpec, data: Any) -> PartitionedProblem:
    """Fix levels and transforms over the whole table."""
    unsupported = {
        "Group effects and several self-assessments": spec.multilevel,
        "cluster, strata and fpc": spec.cluster or spec.strata or spec.fpc,
        "Answers given as ranges": spec.highest,
    }
    for what in (what for what, asked in unsupported.items() if asked):
        raise ModelError(f"{what} cannot be fitted on partitions. {_IN_MEMORY}")
    header = pd.DataFrame(columns=data.columns)
    spec = with_spelling_of(spec, header)
    data = data[
        list(dict.fromkeys(column(header, name).name for name in columns_used(spec, data.columns)))
    ]
    reader = Reader.learn(spec, data)
    rows, totals = digest(reader, data)

    def on_rows(rows: pd.DataFrame) -> Problem:
        population = functools.partial(_whole_columns, data, reader)
        return Problem.of_data(spec, replace(prepare_data(spec, rows), population=population))

    problem = on_rows(rows)
    if any(design.dropped for design in problem.designs):  # They may vary outside the digest.
        more = spanning_rows(
            reader, data, problem.schema, [design.coding for design in problem.designs]
        )
        problem = on_rows(pd.concat([rows, more], ignore_index=True))
    model_data: Any = PartitionedData(totals, problem.data)
    return PartitionedProblem(
        spec, model_data, problem.designs, partitions=data, reader=reader, on_digest=problem
    )


def fit(
    problem: PartitionedProblem,
    *,
    robust: bool,
    small_sample: bool,
    bias_reduction: bool,
    quadrature: int | None,
) -> MLEstimate:
    """Fit by maximum likelihood, reading the table once for each step."""
    maximum_likelihood.check_options(problem, robust, bias_reduction, quadrature)
    if bias_reduction:
        raise ModelError(f"Bias reduction cannot run on partitions. {_IN_MEMORY}")
    layout, data = problem.layout, problem.data
    recipe = _Recipe(problem.reader, layout, problem.schema, data.weight_scale)
    terms = float(sum(data.answer_counts(name).sum() for name in problem.spec.questions))
    with one_blas_thread(), progress("Fitting partitions", None) as advance:

        def derivatives(theta: Array) -> Derivatives:
            parts = each_partition(problem.partitions, _derivatives, recipe, theta)
            advance(1)
            return functools.reduce(Derivatives.plus, parts)

        small = problem.on_digest.likelihood
        starts = starting_points(small, problem.on_digest.start(), layout.basis)
        starts = [rough_peak(small, start, layout.basis).theta for start in starts]
        peaks = [
            maximise(derivatives, start, terms, basis=layout.basis, iterations=_MOST_PASSES)
            for start in starts
        ]
        top = max(peaks, key=lambda peak: np.nan_to_num(peak.value, nan=-np.inf))
    if not is_regular(top, layout.basis, terms):
        furthest = listing(layout.labels[layout.moved_furthest(starts[0], top.theta)])
        raise ConvergenceError(
            f"The fit found no finite maximum; {furthest} "
            "moved furthest. That suggests separation or terms that are not identified, which "
            f"cannot be resolved on partitions. Merge rare groups or answers. Or: {_IN_MEMORY}"
        )
    peak = Optimum(top.theta, top.value, inverse(top.information, layout.basis), None, layout.basis)
    fitted = replace(
        problem, partitions=None
    )  # Dask's graph would put the whole table in a pickle.
    maximum = MLEstimate(
        fitted, peak, Variance(peak.covariance), robust=robust, small_sample=small_sample
    )
    return _finished(maximum, problem, recipe)


def _finished(maximum: MLEstimate, problem: PartitionedProblem, recipe: "_Recipe") -> MLEstimate:
    """Make a last pass if it is needed, to count crossed thresholds and for a sandwich."""
    data, survey = problem.data, problem.spec.is_survey
    notes, bread = maximum_likelihood.unused_level_notes(problem), maximum.covariance
    scattering = None
    if maximum.robust or survey:
        core = core_directions(problem.layout) if maximum.small_sample else None
        scattering = Scattering(maximum.theta, bread, core)
    elif not maximum_likelihood.can_cross(problem.layout):
        return replace(maximum, notes=tuple(notes))
    parts = each_partition(problem.partitions, _last_look, recipe, maximum.theta, scattering)
    notes += maximum_likelihood.describe_crossing(sum(crossed for crossed, _ in parts), data.nobs)
    maximum = replace(maximum, notes=tuple(notes))
    if scattering is None:
        return maximum
    # As in memory, rows left out of a survey still count as sampled units.
    sampled = data.total_rows - data.missing.get(problem.spec.weights or "", 0)
    variance = scattering.variance(
        problem.spec,
        [scatter for _, scatter in parts if scatter is not None],
        sampled if survey else data.nobs,
        data.nobs,
    )
    return maximum_likelihood.with_variance(maximum, variance)


@dataclass(frozen=True)
class _Recipe:
    """All that a worker needs to turn a partition into a likelihood."""

    reader: Reader
    layout: ParameterLayout
    schema: Schema
    weight_scale: float

    def likelihood(self, partition: pd.DataFrame) -> tuple[Likelihood, ModelData]:
        data, layout = self.reader.sample(partition), self.layout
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
        weights = None if data.weights is None else data.weights / self.weight_scale
        return observed_likelihood(layout, inputs, answers, None, weights), data


def _derivatives(partition: pd.DataFrame, recipe: _Recipe, theta: Array) -> Derivatives:
    return recipe.likelihood(partition)[0].derivatives(theta)


def _last_look(
    partition: pd.DataFrame, recipe: _Recipe, theta: Array, scattering: Scattering | None
) -> tuple[int, Scatter | None]:
    likelihood, data = recipe.likelihood(partition)
    crossed = maximum_likelihood.crossed_count(likelihood, data, theta)
    if scattering is None or not len(data):
        return crossed, None
    ones = np.ones(len(data))
    given = ones if data.weights is None else data.weights / recipe.weight_scale
    weights, copies = (ones, given) if data.is_counts else (given, ones)
    return crossed, scattering.of_part(likelihood, weights, copies)


def _whole_columns(data: Any, reader: Reader, names: list[str]) -> pd.DataFrame:
    """Gather a few columns of every respondent, for transforms that learn from the data."""
    return pd.concat(each_partition(data, _columns, reader, names), ignore_index=True)


def _columns(partition: pd.DataFrame, reader: Reader, names: list[str]) -> pd.DataFrame:
    return reader.sample(partition).people(names)
