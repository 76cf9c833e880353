"""Where Newton's method starts: from a subsample for speed, and from several places for cauchit."""

from dataclasses import replace

import numpy as np

from cutpoints.inference.newton import NewtonResult, maximise
from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.kernel import Derivatives, Likelihood
from cutpoints.likelihood.links import Array

_LARGE = 120_000
_SEARCH_ROWS = 5_000
_RIDGE = 0.05


def best_maximum(likelihood: Likelihood, start: Array, basis: Array | None) -> NewtonResult:
    """Return the highest maximum that the starting points lead to."""
    solutions = [
        maximise(likelihood.derivatives, theta, likelihood.total_weight, basis=basis)
        for theta in starting_points(likelihood, start, basis)
    ]
    solutions = [solution for solution in solutions if np.isfinite(solution.value)]
    if not solutions:  # A subsample can miss an answer, and leave its cut points out of order.
        return maximise(likelihood.derivatives, start, likelihood.total_weight, basis=basis)
    return max(solutions, key=lambda solution: solution.value)


def starting_points(likelihood: Likelihood, start: Array, basis: Array | None) -> list[Array]:
    """Return promising starts, best first."""
    if not likelihood.questions[0].equation.link.log_concave:
        solutions = _local_maxima(likelihood, start, basis)
        exact = likelihood.rows < 2 * _SEARCH_ROWS or likelihood.banded_cuts
        return solutions[: 1 if exact else 3] or [start]
    if likelihood.rows < _LARGE or likelihood.banded_cuts:
        return [start]
    return [
        rough_maximum(likelihood.thinned(max(20_000, likelihood.rows // 20)), start, basis).theta
    ]


def starts_for_modes(likelihood: Likelihood, start: Array, basis: Array | None) -> list[Array]:
    """Return a start near every maximum, since a posterior needs the lower ones too."""
    if not likelihood.questions[0].equation.link.log_concave:
        return [
            start,
            *_local_maxima(likelihood, start, basis),
            *_central_fits(likelihood, start, basis),
        ]
    rough = starting_points(likelihood, start, basis)[0]
    return [
        rough if rough is start or np.isfinite(likelihood.value_and_gradient(rough)[0]) else start
    ]


def rough_maximum(likelihood: Likelihood, start: Array, basis: Array | None) -> NewtonResult:
    """Maximise roughly, with a weak ridge because a subset of the rows may be separated."""
    # Rows that stand for many people carry no more information than one each.
    ridge = _RIDGE * likelihood.total_weight / likelihood.rows

    def derivatives(theta: Array) -> Derivatives:
        at = likelihood.derivatives(theta)
        if not isinstance(at.information, DenseInformation):
            return at
        away = theta - start
        # Heavy tails, so that the ridge does not hide a maximum that lies far away.
        weights = ridge / (1 + away * away)
        penalty = -ridge * np.log1p(away * away).sum() / 2
        return at.plus(Derivatives(penalty, -weights * away, DenseInformation(np.diag(weights))))

    return maximise(
        derivatives, start, likelihood.total_weight, basis=basis, iterations=30, enough=0.5
    )


def _local_maxima(likelihood: Likelihood, start: Array, basis: Array | None) -> list[Array]:
    """Heavy tails let a fit ignore some rows, so rows with high leverage make local maxima."""
    few = likelihood if likelihood.banded_cuts else likelihood.thinned(_SEARCH_ROWS)
    slopes = likelihood.questions[0].equation.location.where
    starts = [start]
    if slopes.stop > slopes.start:
        starts += _central_fits(likelihood, start, basis)
        rng = np.random.default_rng(0)
        for size in (2, 10):
            jump = np.zeros(len(start))
            jump[slopes] = size * rng.standard_normal(slopes.stop - slopes.start)
            starts += [start + jump, start - jump]
    solutions = [
        maximise(few.derivatives, theta, few.total_weight, basis=basis, iterations=40, enough=1e-4)
        for theta in starts
    ]
    solutions = sorted(
        (solution for solution in solutions if np.isfinite(solution.value)),
        key=lambda solution: -solution.value,
    )
    distinct: list[NewtonResult] = []
    for solution in solutions:
        if not any(_is_same(solution, other) for other in distinct):
            distinct.append(solution)
    return [solution.theta for solution in distinct]


def _is_same(solution: NewtonResult, higher: NewtonResult) -> bool:
    return higher.value - solution.value < 0.01 and np.allclose(
        solution.theta, higher.theta, 0.2, 0.2
    )


def _central_fits(likelihood: Likelihood, start: Array, basis: Array | None) -> list[Array]:
    """Return rough fits that leave out the rows with the most extreme predictors."""
    slopes = likelihood.questions[0].equation.location.where
    if likelihood.banded_cuts or slopes.stop == slopes.start:
        return []
    few = likelihood.thinned(_SEARCH_ROWS)
    return [rough_maximum(_central(few, share), start, basis).theta for share in (0.9, 0.6)]


def _central(likelihood: Likelihood, share: float) -> Likelihood:
    """Keep that share of the first question's rows whose predictors are least extreme."""
    first, *others = likelihood.questions
    columns = first.equation.location.columns.dense()
    distance = ((columns - np.median(columns, axis=1, keepdims=True)) ** 2).sum(axis=0)
    central = first.take(np.flatnonzero(distance <= np.quantile(distance, share)))
    return replace(likelihood, questions=(central, *others))
