"""A bootstrap that reweights the prepared likelihood and starts from the original estimate."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from cutpoints.errors import ModelError
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.refits.replicates import CLOSE_ENOUGH, MergedRows
from cutpoints.fitting.variances import units_of
from cutpoints.inference.newton import maximise
from cutpoints.inference.variances.sandwich import SamplingUnits
from cutpoints.likelihood.links import Array
from cutpoints.parallel import in_order, one_blas_thread, slices
from cutpoints.progress import progress

Statistic = Callable[[Array, Array], Array]
"""Maps internal parameters and each respondent's weight to a vector. It must pickle."""

MAX_REPEATS = 100_000
_TASKS = 50
_THREADED_ROWS = 20_000
# An internal coefficient this uncertain is on its way to infinity, or has no data at all.
_UNBOUNDED_VARIANCE = 1e3


def resampled_weights(units: SamplingUnits, rng: np.random.Generator) -> Array:
    """Return each respondent's weight in one resample of the units within their strata.

    This is the bootstrap of Rao and Wu, which draws one unit fewer than a stratum has and rescales,
    so that a total gets the design's variance, finite population correction included.
    """
    copies = units.multiplicity
    mass = copies.astype(float)
    order = np.argsort(units.stratum, kind="stable")
    ends = np.cumsum(np.bincount(units.stratum, minlength=len(units.sampled)))
    for rows, size, unsampled in zip(
        np.split(order, ends[:-1]), units.sampled, units.unsampled, strict=True
    ):
        if size > 1:
            # The last chance, which NumPy fills in, is that of units with no row in the analysis.
            drawn = rng.multinomial(int(size) - 1, np.append(copies[rows] / size, 0))[:-1]
            mass[rows] += np.sqrt(unsampled) * (drawn * size / (size - 1) - copies[rows])
    mass = mass if units.unit is None else mass[units.unit]
    return mass if units.weights is None else mass * units.weights


def bootstrap(
    maximum: MLEstimate, statistic: Statistic, repeats: int, seed: int, executor: Executor | None
) -> Array:
    """Return the statistic as (resample, value), leaving out resamples with no finite estimate.

    Every resample has a random stream of its own, so the executor cannot change the result.
    """
    if not isinstance(repeats, Integral) or not 2 <= repeats <= MAX_REPEATS:
        raise ModelError(
            f"bootstrap={repeats!r} must be a number of resamples from 2 to {MAX_REPEATS:,}, "
            "or 0 for no intervals."
        )
    if maximum.problem.spec.multilevel or maximum.bias_reduced:
        raise ModelError(
            "The bootstrap refits by plain maximum likelihood, so it cannot follow group effects "
            "or bias reduction. Use bootstrap=0, or fit without them and name groups as cluster=."
        )
    if maximum.problem.spec.replicates:
        raise ModelError(
            "The bootstrap resamples clusters, and replicate weights hide them. Use bootstrap=0, "
            "or name the clusters (cluster=) in place of the replicates."
        )
    if not (executor is None or hasattr(executor, "submit")):
        raise ModelError("executor= takes a concurrent.futures.Executor, such as a process pool.")
    job = _Resamples.of(maximum, statistic, seed)
    tasks = [range(repeats)[part] for part in slices(repeats, -(-repeats // _TASKS))]
    if executor is None:
        batches = in_order(job, tasks, threaded=job.merged.likelihood.rows > _THREADED_ROWS)
    else:
        batches = executor.map(job, tasks)
    values: list[Array] = []
    with progress("Bootstrap", repeats) as advance:
        for task, batch in zip(tasks, batches, strict=True):
            values += batch
            advance(len(task))
    return np.array(values)


@dataclass(frozen=True)
class _Resamples:
    """All that a worker needs."""

    merged: MergedRows
    units: SamplingUnits
    theta: Array
    basis: Array | None
    coefficients: slice
    statistic: Statistic
    seed: int

    @classmethod
    def of(cls, maximum: MLEstimate, statistic: Statistic, seed: int) -> "_Resamples":
        problem = maximum.problem
        return cls(
            MergedRows.of(problem.likelihood),
            units_of(problem),
            maximum.theta,
            maximum.optimum.basis,
            problem.layout.where["coef"],
            statistic,
            seed,
        )

    def __call__(self, numbers: range) -> list[Array]:
        values = []
        with one_blas_thread():
            for number in numbers:
                stream = np.random.SeedSequence(self.seed, spawn_key=(0, number))
                weights = resampled_weights(self.units, np.random.default_rng(stream))
                if (theta := self._refit(weights)) is not None:
                    values.append(self.statistic(theta, weights))
        return values

    def _refit(self, weights: Array) -> Array | None:
        questions = []
        for question in self.merged.questions(weights):
            if not len(drawn := np.flatnonzero(question.weight > 1e-12)):
                return None
            questions.append(question.take(drawn))
        likelihood = replace(self.merged.likelihood, questions=tuple(questions))
        solution = maximise(
            likelihood.derivatives,
            self.theta,
            likelihood.total_weight,
            basis=self.basis,
            iterations=60,
            enough=CLOSE_ENOUGH,
        )
        if not solution.converged:
            return None
        basis = np.eye(len(self.theta)) if self.basis is None else self.basis
        curvatures, directions = np.linalg.eigh(basis.T @ solution.information.dense() @ basis)
        variances = (basis[self.coefficients] @ directions) ** 2 @ (1 / (abs(curvatures) + 1e-9))
        return solution.theta if variances.max() < _UNBOUNDED_VARIANCE else None
