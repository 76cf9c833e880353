"""Maximum likelihood with group effects."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import linalg

from cutpoints.errors import ConvergenceError, ModelError, listing
from cutpoints.estimates.optimum import Optimum
from cutpoints.fitting.ungrouped import has_vanishing_scale, ungrouped_optimum
from cutpoints.inference.covariance import Covariance, inverse
from cutpoints.inference.newton import NewtonResult, SecantUpdates, follow_ridge, maximise
from cutpoints.likelihood.information import DenseInformation, Information
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.model.integration import (
    Rule,
    choose_nodes,
    correction,
    first_nodes,
    given_nodes,
    integrated,
    tilt,
)
from cutpoints.model.problem import Problem

# Errors in the log-likelihood that is climbed. Nodes are cheap in one direction.
_ERROR_OF_ONE, _ERROR_OF_SEVERAL = 5e-7, 2e-3
_ZERO_SD = 1e-4
_ROWS_TO_START = 50_000
_GROUPS_TO_START = 500
_MOST_FAILURES, _MOST_PASSES = 2, 300
_ONLY_LAPLACE = (
    "Expectation propagation did not settle, as can happen under the cauchit link, so this fit "
    "uses the Laplace approximation, which understates the spread of small groups. Try another "
    "link, or sample the posterior with model.sample()."
)


class _UnsettledError(Exception):
    """Expectation propagation has failed too often to go on with it."""


def with_spreads(problem: Problem, theta: Array) -> Array:
    """Extend the other parameters with the groups' starting values."""
    return np.append(theta, problem.layout.initial()[len(theta) :])


def multilevel_optimum(
    problem: Problem, quadrature: int | None
) -> tuple[Optimum, Integrated, list[str]]:
    """Return the maximum, the function that it maximises, and any warnings."""
    fixed = ungrouped_optimum(problem)
    assert isinstance(fixed.likelihood, Likelihood)
    extra = problem.layout.size - len(fixed.theta)
    far = np.zeros(len(fixed.theta)) if fixed.far is None else fixed.far
    basis = None if fixed.basis is None else linalg.block_diag(fixed.basis, np.eye(extra))
    function = integrated(problem, fixed.likelihood)
    nodes = first_nodes(function) if quadrature is None else given_nodes(function, quadrature)

    theta = with_spreads(problem, fixed.theta - far)
    information = _first_information(problem, function, fixed.likelihood, theta)
    function.nodes = nodes
    secant, notes = SecantUpdates(_watched(problem, function), information), list[str]()
    try:
        if quadrature is None:
            theta, notes = _refine(function, secant, theta, basis)
        solution = _checked_maximum(problem, function, secant, theta, basis)
    except _UnsettledError:
        laplace, function, _ = multilevel_optimum(problem, 1)
        return laplace, function, [_ONLY_LAPLACE]
    theta, covariance = _settled(problem, solution, basis)
    if quadrature is None and not function.rows.scalar:
        function.correction = correction(function, theta, solution.value)
    return (
        Optimum(
            theta + np.pad(far, (0, extra)),
            solution.value + function.correction,
            covariance,
            function,
            basis,
            None if fixed.unbounded is None else np.pad(fixed.unbounded, ((0, extra), (0, 0))),
            None if fixed.signs is None else np.pad(fixed.signs, (0, extra)),
            np.pad(far, (0, extra)),
            Rule(function.nodes, function.correction, function.tilt),
        ),
        function,
        notes,
    )


def _watched(problem: Problem, function: Integrated) -> Callable[[Array], tuple[float, Array]]:
    """Return the value and gradient, ending a search that is going nowhere."""
    passes = itertools.count()
    most = np.inf if _has_ridges(problem) else _MOST_PASSES + 20 * problem.layout.size

    def value_and_gradient(theta: Array) -> tuple[float, Array]:
        if not function.by_quadrature and function.propagation.failures > _MOST_FAILURES:
            raise _UnsettledError
        if next(passes) > most:
            raise _no_maximum(problem, theta)
        return function.value_and_gradient(theta)

    return value_and_gradient


def _has_ridges(problem: Problem) -> bool:
    """Only exponential gaps make a ridge that has a limit to follow."""
    return problem.layout.link.log_concave and problem.layout.cut_layout().log_gaps


def _refine(
    function: Integrated, secant: SecantUpdates, theta: Array, basis: Array | None
) -> tuple[Array, list[str]]:
    """Maximise and add nodes by turns, as more nodes can lead to wider spreads that need more."""
    scalar = function.rows.scalar
    for _ in range(1 if scalar else 3):
        theta = maximise(secant, theta, function.total_weight, basis=basis, enough=0.01).theta
        nodes = function.nodes
        notes = choose_nodes(function, theta, _ERROR_OF_ONE if scalar else _ERROR_OF_SEVERAL)
        secant.forget_last_point()
        if function.nodes == nodes:
            break
    if not function.by_quadrature:
        function.tilt = tilt(function, theta)
    return theta, notes


def boundary_notes(problem: Problem, theta: Array) -> list[str]:
    """Say which groupings have a spread of zero, which is a result and not a failure."""
    notes = []
    for group, where in zip(problem.layout.groups, problem.layout.group_where, strict=True):
        if not theta[where].any() and group.in_cuts:
            notes.append(
                f"The cut points differ by {group.name} no more than chance would make them: "
                f"{group.labels[0][0]} is estimated as 0."
            )
        elif not theta[where].any():
            notes.append(
                f"The groups of '{group.name}' differ no more than chance would make them: "
                "their spread is estimated as 0."
            )
        elif not theta[where][group.diagonal].all():
            notes.append(
                f"The effects of '{group.name}' are estimated as perfectly correlated, so "
                "fewer of them would fit as well."
            )
    return notes


def _first_information(
    problem: Problem, function: Integrated, likelihood: Likelihood, theta: Array
) -> Information:
    """Return a curvature to start from. It takes a pass a parameter, so use only some groups."""
    groups = problem.layout.groups
    most = int(np.argmax([len(group.groups) for group in groups]))
    step = min(likelihood.rows // _ROWS_TO_START, len(groups[most].groups) // _GROUPS_TO_START)
    if step < 2:
        return function.rough_information(theta)
    chosen = problem.members[most] % step == 0
    questions = (q.take(np.flatnonzero(chosen[q.respondents])) for q in likelihood.questions)
    some = integrated(problem, replace(likelihood, questions=tuple(filter(len, questions))))
    return DenseInformation(step * some.rough_information(theta).dense())


def _checked_maximum(
    problem: Problem, function: Integrated, secant: SecantUpdates, theta: Array, basis: Array | None
) -> NewtonResult:
    """Maximise cheaply, then check with the full information, which needs many passes."""
    terms = function.total_weight
    free = np.eye(len(theta)) if basis is None else basis
    for _ in range(4):
        solution = maximise(secant, theta, terms, basis=basis, enough=1e-10, iterations=150)
        if has_vanishing_scale(problem.likelihood, solution.theta) and not (
            solution.converged
            and _is_firm(function.derivatives(solution.theta).information.dense(), basis)
        ):
            raise _no_maximum(problem, solution.theta)
        solution = maximise(
            function.derivatives, solution.theta, terms, basis=basis, enough=1e-8, iterations=12
        )
        if not solution.converged and np.isfinite(solution.value) and _has_ridges(problem):
            solution = follow_ridge(function.derivatives, solution, terms, basis)
        values, vectors = np.linalg.eigh(free.T @ solution.information.dense() @ free)
        if not (solution.converged and values[0] < -1e-3):
            break
        # A spread of zero is always a stationary point, even where it is a dip.
        theta = solution.theta + 0.1 * free @ vectors[:, 0]
        secant = SecantUpdates(function.value_and_gradient, solution.information)
    return solution


def _settled(
    problem: Problem, solution: NewtonResult, basis: Array | None
) -> tuple[Array, Covariance]:
    """Put spreads that have vanished at exactly zero, and hold them there in the covariance."""
    layout, theta = problem.layout, solution.theta.copy()
    names = listing(group.name for group in layout.groups)
    if not solution.converged or (
        has_vanishing_scale(problem.likelihood, theta)
        and not _is_firm(solution.information.dense(), basis)
    ):
        raise _no_maximum(problem, theta)
    held, flips = np.zeros(len(theta), bool), np.ones(len(theta))
    for group, where in zip(layout.groups, layout.group_where, strict=True):
        # The sign of a column of L is arbitrary, and a zero on its diagonal pins it down.
        diagonal = theta[where][group.diagonal][np.tril_indices(group.width)[1]]
        flips[where], held[where] = np.where(diagonal < 0, -1, 1), np.abs(diagonal) < _ZERO_SD
    theta = np.where(held & (np.abs(theta) < _ZERO_SD), 0, theta * flips)
    basis = np.eye(len(theta)) if basis is None else basis
    basis = basis[:, ~basis[held].any(axis=0)]
    matrix = solution.information.dense() * np.outer(flips, flips)
    if not _is_firm(matrix, basis) or _twin_groupings(problem):
        raise ModelError(
            f"The model is not identified: the data cannot separate the effects of {names}. Two "
            "groupings may be the same, or a slope may never vary within a group. Leave one out."
        )
    return theta, inverse(DenseInformation(matrix), basis)


def _no_maximum(problem: Problem, theta: Array) -> ConvergenceError:
    if has_vanishing_scale(problem.likelihood, theta):
        return ConvergenceError(
            "The fit did not converge: the latent scale of some rows runs to zero, as when a rare "
            "category gives only one or two different answers. Merge rare categories, take terms "
            "out of scale=, or sample the posterior with model.sample()."
        )
    return ConvergenceError(
        "The fit did not converge. The spread between the groups of "
        f"{listing(group.name for group in problem.layout.groups)} may have no finite maximum, as "
        "when answers hardly vary within a group. Simplify the group effects, or sample the "
        "posterior with model.sample()."
        + " The cauchit link can also give a group two modes: try logit."
        * (not problem.layout.link.log_concave)
    )


@np.errstate(all="ignore")
def _is_firm(information: Array, basis: Array | None) -> bool:
    """Say whether the log-likelihood curves downwards in every free direction."""
    reduced = information if basis is None else basis.T @ information @ basis
    size = np.sqrt(np.abs(reduced.diagonal()))
    return bool(size.all() and np.linalg.eigvalsh(reduced / np.outer(size, size))[0] > 1e-9)


def _twin_groupings(problem: Problem) -> bool:
    """Say whether two groupings with intercepts split the same answers in the same way."""
    parts = [
        (len(group.groups), members[members >= 0], group.questions)
        for group, members in zip(problem.layout.groups, problem.members, strict=True)
        if group.term.intercept
    ]
    return any(
        count == other_count == len(np.unique(members * count + other))
        for k, (count, members, moved) in enumerate(parts)
        for other_count, other, also_moved in parts[:k]
        if moved == also_moved
    )
