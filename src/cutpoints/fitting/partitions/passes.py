"""The optimum and its sandwich, from passes that sum the kernel over a table's partitions."""

import functools

import numpy as np
import pandas as pd

from cutpoints.data.partitions import each_partition
from cutpoints.errors import ConvergenceError, listing
from cutpoints.estimates.optimum import Optimum
from cutpoints.fitting.optimise import is_regular
from cutpoints.fitting.partitions.partitioned import IN_MEMORY, Coder, PartitionedProblem
from cutpoints.fitting.partitions.scatter import Scatter, Scattering
from cutpoints.fitting.starts import rough_maximum, starting_points
from cutpoints.fitting.variances import core_directions
from cutpoints.inference.covariance import Covariance, inverse
from cutpoints.inference.newton import maximise
from cutpoints.inference.variances.variance import Variance
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import Array
from cutpoints.progress import progress

_MOST_PASSES = 30


def partitioned_optimum(problem: PartitionedProblem) -> Optimum:
    """Maximise the likelihood, reading the table once for each Newton step."""
    layout, data, coder = problem.layout, problem.data, problem.coder
    terms = float(sum(data.answer_counts(name).sum() for name in problem.spec.questions))
    with progress("Fitting partitions", None) as advance:

        def derivatives(theta: Array) -> Derivatives:
            parts = each_partition(problem.partitions, _derivatives, coder, theta)
            advance(1)
            return functools.reduce(Derivatives.plus, parts)

        small = problem.on_subsample.likelihood
        starts = starting_points(small, problem.on_subsample.start(), layout.basis)
        starts = [rough_maximum(small, start, layout.basis).theta for start in starts]
        solutions = [
            maximise(derivatives, start, terms, basis=layout.basis, iterations=_MOST_PASSES)
            for start in starts
        ]
        top = max(solutions, key=lambda solution: np.nan_to_num(solution.value, nan=-np.inf))
    if not is_regular(top, layout.basis, terms):
        furthest = listing(layout.labels[layout.moved_furthest(starts[0], top.theta)])
        raise ConvergenceError(
            f"The fit found no finite maximum; {furthest} "
            "moved furthest. That suggests separation or terms that are not identified, which "
            f"cannot be resolved on partitions. Merge rare groups or answers. Or: {IN_MEMORY}"
        )
    return Optimum(top.theta, top.value, inverse(top.information, layout.basis), None, layout.basis)


def partitioned_sandwich(
    problem: PartitionedProblem, theta: Array, bread: Covariance, small_sample: bool
) -> Variance:
    """Return robust or design-based errors, from one more pass."""
    spec, data = problem.spec, problem.data
    core = core_directions(problem.layout, bread) if small_sample else None
    scattering = Scattering(theta, bread, core)
    parts = each_partition(problem.partitions, _scatter, problem.coder, scattering)
    # As in memory, rows left out of a survey still count as sampled units.
    sampled = data.total_rows - data.missing.get(spec.weights or "", 0)
    return scattering.variance(
        spec, [*filter(None, parts)], sampled if spec.design else data.nobs, data.nobs
    )


def _derivatives(partition: pd.DataFrame, coder: Coder, theta: Array) -> Derivatives:
    return coder.likelihood(partition)[0].derivatives(theta)


def _scatter(partition: pd.DataFrame, coder: Coder, scattering: Scattering) -> Scatter | None:
    likelihood, data = coder.likelihood(partition)
    if not len(data):
        return None
    copies = data.weighting.people
    weights = data.weighting.each / copies / coder.weight_scale
    return scattering.of_part(likelihood, weights, copies)
