"""A fit's variance from replicate weights: a refit for each, from a step off the estimate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cutpoints.errors import ConvergenceError, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.graded import climb
from cutpoints.inference.covariance import Covariance, inverse
from cutpoints.inference.newton import NewtonResult, SecantUpdates, maximise
from cutpoints.inference.variances.replicates import Replicated, ReplicateUnits
from cutpoints.inference.variances.variance import Variance
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.model.graded import GradedProblem
from cutpoints.model.integration import integrated

# One more Newton step follows, which leaves an error far below a replicate's deviation.
CLOSE_ENOUGH = 1e-5
# A parameter whose variance grows this much is on its way to infinity, or has no data left.
_LOST = 1e3
# People whom a replicate leaves out keep a trace of weight, so that cut points cannot cross.
_TRACE = 1e-9


@dataclass(frozen=True)
class MergedRows:
    """A likelihood on its distinct rows. `places` has each question's respondents and rows."""

    likelihood: Likelihood
    places: tuple[tuple[Array, Array], ...]

    @classmethod
    def of(cls, likelihood: Likelihood) -> Self:
        """Merge the rows of each question."""
        merged, kinds = zip(*(each.distinct() for each in likelihood.questions), strict=True)
        respondents = (question.respondents for question in likelihood.questions)
        places = tuple(zip(respondents, kinds, strict=True))
        return cls(replace(likelihood, questions=merged), places)

    def questions(self, weights: Array) -> tuple[Observed, ...]:
        """Return the questions, given each respondent's weight."""
        return tuple(
            replace(question, weights=np.bincount(rows, weights[respondents], len(question)))
            for question, (respondents, rows) in zip(
                self.likelihood.questions, self.places, strict=True
            )
        )


def replicate_variance(
    maximum: MLEstimate, units: ReplicateUnits, scores: Matrix, independent: Variance
) -> Replicated:
    """Refit with each replicate's weights. `independent` is the variance without them."""
    theta, optimum = maximum.theta, maximum.optimum
    refit, slopes = _refitter(maximum), maximum.layout.jacobian(theta)

    def variances(solution: NewtonResult) -> Array:
        try:
            return inverse(solution.information, optimum.basis).variances(slopes)
        except np.linalg.LinAlgError:
            return np.full(slopes.shape[0], np.nan)

    full = maximum.problem.data.weighting
    usual = variances(refit(full.each / full.scale, theta))
    starts = theta + optimum.covariance.times(units.deviations_of_total(scores).T).T
    estimates, failed, lost = [], [], np.zeros(len(usual), bool)
    for name, weights, start in zip(units.names, units.replicates, starts, strict=True):
        weights = np.where(weights == 0, _TRACE, weights)
        if not (solution := refit(weights, start)).converged:
            solution = refit(weights, theta)
        growth = variances(solution) / np.maximum(usual, 1e-12) if solution.converged else np.nan
        if not np.all(growth < _LOST):
            failed.append(name)
            lost |= growth >= _LOST
        estimates.append(solution.theta)
    if failed:
        labels = f" for {listing(maximum.layout.labels[lost])}" if lost.any() else ""
        raise ConvergenceError(
            f"The fit does not converge with {len(failed):,} of the {len(starts):,} replicate "
            f"weights ({listing(failed)}): they leave no finite estimate{labels}. Leaving them out "
            "would understate the errors. Merge rare answers or categories, or simplify the model."
        )
    return Replicated(
        Covariance(units.spread(np.array(estimates) - theta)),
        "replicate-based",
        units.degrees_of_freedom,
        independent.why_no_ratio,
        independent.has_likelihood,
        independent.blind,
        independent=independent,
    )


def _refitter(maximum: MLEstimate) -> Callable[[Array, Array], NewtonResult]:
    """Return what maximises the likelihood for each respondent's weight, from a start."""
    problem, optimum = maximum.problem, maximum.optimum
    if isinstance(problem, GradedProblem):
        return lambda weights, start: climb(replace(problem.trait, weights=weights), start)
    likelihood = problem.likelihood
    terms, basis = likelihood.total_weight, optimum.basis
    if not problem.spec.multilevel:
        merged = MergedRows.of(likelihood)

        def by_newton(weights: Array, start: Array) -> NewtonResult:
            function = replace(likelihood, questions=merged.questions(weights)).derivatives
            return maximise(function, start, terms, basis=basis, enough=CLOSE_ENOUGH)

        return by_newton
    information = integrated(problem, rule=optimum.rule).derivatives(optimum.theta).information

    def by_secants(weights: Array, start: Array) -> NewtonResult:
        questions = tuple(replace(q, weights=weights[q.respondents]) for q in likelihood.questions)
        function = integrated(problem, replace(likelihood, questions=questions), optimum.rule)
        secant = SecantUpdates(function.value_and_gradient, information)
        return maximise(secant, start, terms, basis=basis, enough=CLOSE_ENOUGH, iterations=150)

    return by_secants
