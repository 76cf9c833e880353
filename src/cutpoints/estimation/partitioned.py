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
from cutpoints.estimation import fitting
from cutpoints.estimation.digest import Reader, Totals, digest, spanning_rows
from cutpoints.estimation.limits import Peaked, is_regular
from cutpoints.estimation.maximum import Maximum
from cutpoints.estimation.request import Request
from cutpoints.estimation.sample import Sample, columns_used, draw_sample, with_spelling_of
from cutpoints.estimation.scatter import Scatter, Scattering
from cutpoints.estimation.spec import Spec, observed_likelihood
from cutpoints.estimation.starts import rough_peak, starting_points
from cutpoints.estimation.structure import Inputs, Structure
from cutpoints.estimation.variances import core_directions
from cutpoints.inference.covariance import inverse
from cutpoints.inference.newton import maximise
from cutpoints.inference.variance import Variance
from cutpoints.likelihood.kernel import Derivatives, Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.parallel import one_blas_thread
from cutpoints.progress import progress

_MOST_PASSES = 30
_IN_MEMORY = "Load the rows, or a sample of them, into pandas with .compute()."


class PartitionedSample:
    """The totals of a `Sample`. Asking it for rows is an error that says so."""

    def __init__(self, totals: Totals, digest: Sample) -> None:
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
class PartitionedSpec(Spec):
    """A specification whose structure was learnt on a digest of the table."""

    data: Any
    reader: Reader
    on_digest: Spec

    @property
    def structure(self) -> Structure:
        """The layout of the parameters."""
        return self.on_digest.structure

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


def prepare(request: Request, data: Any) -> PartitionedSpec:
    """Fix levels and transforms over the whole table."""
    unsupported = {
        "Group effects and several self-assessments": request.multilevel,
        "cluster, strata and fpc": request.cluster or request.strata or request.fpc,
        "Answers given as ranges": request.highest,
    }
    for what in (what for what, asked in unsupported.items() if asked):
        raise ModelError(f"{what} cannot be fitted on partitions. {_IN_MEMORY}")
    header = pd.DataFrame(columns=data.columns)
    request = with_spelling_of(request, header)
    data = data[
        list(
            dict.fromkeys(column(header, name).name for name in columns_used(request, data.columns))
        )
    ]
    reader = Reader.learn(request, data)
    rows, totals = digest(reader, data)

    def on_rows(rows: pd.DataFrame) -> Spec:
        population = functools.partial(_whole_columns, data, reader)
        return Spec.of_sample(request, replace(draw_sample(request, rows), population=population))

    spec = on_rows(rows)
    if any(design.dropped for design in spec.designs):  # They may vary outside the digest.
        more = spanning_rows(reader, data, spec.schema, [design.coding for design in spec.designs])
        spec = on_rows(pd.concat([rows, more], ignore_index=True))
    sample: Any = PartitionedSample(totals, spec.sample)
    return PartitionedSpec(request, sample, spec.designs, data=data, reader=reader, on_digest=spec)


def fit(
    spec: PartitionedSpec,
    *,
    robust: bool,
    small_sample: bool,
    bias_reduction: bool,
    quadrature: int | None,
) -> Maximum:
    """Fit by maximum likelihood, reading the table once for each step."""
    fitting.check_options(spec, robust, bias_reduction, quadrature)
    if bias_reduction:
        raise ModelError(f"Bias reduction cannot run on partitions. {_IN_MEMORY}")
    structure, sample = spec.structure, spec.sample
    recipe = _Recipe(spec.reader, structure, spec.schema, sample.weight_scale)
    terms = float(sum(sample.answer_counts(name).sum() for name in spec.request.questions))
    with one_blas_thread(), progress("Fitting partitions", None) as advance:

        def derivatives(theta: Array) -> Derivatives:
            parts = each_partition(spec.data, _derivatives, recipe, theta)
            advance(1)
            return functools.reduce(Derivatives.plus, parts)

        small = spec.on_digest.likelihood
        starts = starting_points(small, spec.on_digest.start(), structure.basis)
        starts = [rough_peak(small, start, structure.basis).theta for start in starts]
        peaks = [
            maximise(derivatives, start, terms, basis=structure.basis, iterations=_MOST_PASSES)
            for start in starts
        ]
        top = max(peaks, key=lambda peak: np.nan_to_num(peak.value, nan=-np.inf))
    if not is_regular(top, structure.basis, terms):
        furthest = listing(structure.labels[structure.moved_furthest(starts[0], top.theta)])
        raise ConvergenceError(
            f"The fit found no finite maximum; {furthest} "
            "moved furthest. That suggests separation or terms that are not identified, which "
            f"cannot be resolved on partitions. Merge rare groups or answers. Or: {_IN_MEMORY}"
        )
    peak = Peaked(
        top.theta, top.value, inverse(top.information, structure.basis), None, structure.basis
    )
    fitted = replace(spec, data=None)  # Dask's graph would put the whole table in a pickle.
    maximum = Maximum(
        fitted, peak, Variance(peak.covariance), robust=robust, small_sample=small_sample
    )
    return _finished(maximum, spec, recipe)


def _finished(maximum: Maximum, spec: PartitionedSpec, recipe: "_Recipe") -> Maximum:
    """Make a last pass if it is needed, to count crossed thresholds and for a sandwich."""
    sample, survey = spec.sample, spec.request.is_survey
    notes, bread = fitting.unused_level_notes(spec), maximum.covariance
    scattering = None
    if maximum.robust or survey:
        core = core_directions(spec.structure) if maximum.small_sample else None
        scattering = Scattering(maximum.theta, bread, core)
    elif not fitting.can_cross(spec.structure):
        return replace(maximum, notes=tuple(notes))
    parts = each_partition(spec.data, _last_look, recipe, maximum.theta, scattering)
    notes += fitting.describe_crossing(sum(crossed for crossed, _ in parts), sample.nobs)
    maximum = replace(maximum, notes=tuple(notes))
    if scattering is None:
        return maximum
    # As in memory, rows left out of a survey still count as sampled units.
    sampled = sample.total_rows - sample.missing.get(spec.request.weights or "", 0)
    variance = scattering.variance(
        spec.request,
        [scatter for _, scatter in parts if scatter is not None],
        sampled if survey else sample.nobs,
        sample.nobs,
    )
    return fitting.with_variance(maximum, variance)


@dataclass(frozen=True)
class _Recipe:
    """All that a worker needs to turn a partition into a likelihood."""

    reader: Reader
    structure: Structure
    schema: Schema
    weight_scale: float

    def likelihood(self, partition: pd.DataFrame) -> tuple[Likelihood, Sample]:
        sample, structure = self.reader.sample(partition), self.structure
        if not len(sample):
            return Likelihood((), structure.size, structure.banded_cuts), sample
        # Levels that only dropped rows gave are not the model's.
        levels = pd.Index(structure.layout().levels, dtype=object)
        answers = {
            name: np.append(levels.get_indexer(pd.Index(sample.levels[name], dtype=object)), -1)[
                codes
            ]
            for name, codes in sample.answers.items()
        }
        inputs = structure.inputs(self.schema.narrowed(sample.frame))
        weights = None if sample.weights is None else sample.weights / self.weight_scale
        return observed_likelihood(structure, inputs, answers, None, weights), sample


def _derivatives(partition: pd.DataFrame, recipe: _Recipe, theta: Array) -> Derivatives:
    return recipe.likelihood(partition)[0].derivatives(theta)


def _last_look(
    partition: pd.DataFrame, recipe: _Recipe, theta: Array, scattering: Scattering | None
) -> tuple[int, Scatter | None]:
    likelihood, sample = recipe.likelihood(partition)
    crossed = fitting.crossed_count(likelihood, sample, theta)
    if scattering is None or not len(sample):
        return crossed, None
    ones = np.ones(len(sample))
    given = ones if sample.weights is None else sample.weights / recipe.weight_scale
    weights, copies = (ones, given) if sample.is_counts else (given, ones)
    return crossed, scattering.of_part(likelihood, weights, copies)


def _whole_columns(data: Any, reader: Reader, names: list[str]) -> pd.DataFrame:
    """Gather a few columns of every respondent, for transforms that learn from the data."""
    return pd.concat(each_partition(data, _columns, reader, names), ignore_index=True)


def _columns(partition: pd.DataFrame, reader: Reader, names: list[str]) -> pd.DataFrame:
    return reader.sample(partition).people(names)
