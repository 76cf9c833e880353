"""The maximum of a graded model's likelihood, and what its loadings give cause to say."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from cutpoints.errors import ConvergenceError, ModelError, listing
from cutpoints.estimates.optimum import Optimum
from cutpoints.inference.covariance import Covariance, inverse
from cutpoints.inference.newton import NewtonResult, maximise
from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.roots import Root
from cutpoints.likelihood.trait import TraitLikelihood
from cutpoints.model.graded import GradedLayout, GradedProblem, upright
from cutpoints.parallel import slices

_ROWS_TO_START = 4_000
_STEEPEST = 12  # in sds of the error: the item and the trait then correlate at 0.997
_FLAT = 1e-5  # on a unit diagonal, and above the error of the information's series


def graded_optimum(problem: GradedProblem) -> tuple[Optimum, list[str]]:
    """Return the maximum, and any warnings."""
    trait, layout = problem.trait, problem.layout
    solution = climb(trait, problem.start())
    _check(layout, solution)
    signs = upright(trait.items, solution.theta)
    theta = solution.theta * signs
    covariance = inverse(DenseInformation(solution.information.dense() * np.outer(signs, signs)))
    at = trait.items.loadings
    notes = wrong_way_notes(layout, theta[at], np.sqrt(covariance.matrix.diagonal()[at]))
    return Optimum(theta, solution.value, covariance, trait), notes


def climb(trait: TraitLikelihood, theta: Array) -> NewtonResult:
    """Go most of the way on some of the rows and a rough information, and finish on the exact."""
    terms, step = trait.total_weight, len(trait.weights) // _ROWS_TO_START
    if step > 2:
        some = trait.take(slice(None, None, step))
        found = maximise(partial(some.derivatives, terms=1), theta, terms, enough=10, iterations=6)
        theta = found.theta if found.converged and _is_allowed(some, found.theta) else theta
    rough = maximise(partial(trait.derivatives, terms=1), theta, terms, enough=0.1, iterations=8)
    theta = rough.theta if _is_allowed(trait, rough.theta) else theta
    return maximise(trait.derivatives, theta, terms, enough=1e-10 * terms, iterations=40)


def _is_allowed(trait: TraitLikelihood, theta: Array) -> bool:
    """A search's last step is not evaluated, and may cross the cut points of a rare answer."""
    lower, upper = trait.items.bounds(theta, np.zeros(1))
    return bool((lower < upper).all())


def _check(layout: GradedLayout, solution: NewtonResult) -> None:
    """Refuse a maximum that lies at infinity, or along a ridge."""
    theta, matrix, items = solution.theta, solution.information.dense(), layout.items
    steep = np.abs(theta[items.loadings]) > _STEEPEST * np.sqrt(layout.link.variance)
    if steep.any():
        raise ConvergenceError(
            f"The loading of {listing(np.array(layout.spec.answers)[steep])} runs to infinity, as "
            "when one item repeats another or the respondents are few. Leave such an item out, or "
            "sample the posterior with model.sample()."
        )
    # A coefficient on its way to infinity has lost its information.
    if (lost := matrix.diagonal()[items.coef] < 1e-3).any():
        raise ConvergenceError(
            f"The coefficient of {listing(np.array(layout.designs.mean.names)[lost])} runs to "
            "infinity, as when everyone in a category gives the same extreme answers. Merge that "
            "category with another, or sample the posterior with model.sample()."
        )
    size = np.sqrt(np.abs(matrix.diagonal())) + 1e-100
    if not solution.converged or np.linalg.eigvalsh(matrix / np.outer(size, size))[0] < _FLAT:
        raise ModelError(
            "The answers do not pin down one trait: fewer than three items go together, or a "
            "category of a predictor gives only extreme answers. Change the items or merge that "
            "category, or sample the posterior with model.sample()."
        )


def trait_roots(
    problem: GradedProblem, theta: Array, bread: Covariance
) -> tuple[Callable[[Array | None], Iterator[Root]], Array]:
    """Return each respondent's root of the information in the directions that move the trait.

    Those directions come second: a shift of everyone, and each coefficient. In them the model is
    a regression in which a respondent weighs one less the variance of their trait.
    """
    trait, items = problem.trait, problem.layout.items
    core = np.eye(trait.size, 1 + items.width, 1 - items.coef.start)
    core[:, 0] = 0
    core[: items.coef.start, 0] = -np.repeat(theta[items.loadings], items.cuts)
    dual = np.linalg.solve(bread.matrix, core)
    to_parameters = np.linalg.solve(core.T @ dual, dual.T)
    size = np.sqrt(trait.weights * np.maximum(1 - trait.moments(theta)[1], 0))

    def roots(chosen: Array | None) -> Iterator[Root]:
        everyone = np.arange(len(size)) if chosen is None else np.flatnonzero(chosen)
        for rows in (everyone[part] for part in slices(len(everyone), _ROWS_TO_START)):
            design = np.column_stack([np.ones(len(rows)), trait.columns[rows]])
            yield Root(size[rows, None] * design @ to_parameters, rows, size[rows])

    return roots, core


def wrong_way_notes(layout: GradedLayout, loadings: Array, se: Array) -> list[str]:
    """Point out the items that run against the others, and those that may not belong."""
    spec, notes = layout.spec, []
    items, clear = np.array(spec.answers), np.abs(loadings) > 2 * se
    if wrong := items[clear & (loadings < 0)].tolist():
        keys = [item for item in spec.answers if (item in wrong) != (item in spec.reverse)]
        notes.append(
            f"{listing(wrong)} load{'s' * (len(wrong) == 1)} the wrong way: higher answers go with "
            "less of the trait. The scores allow for that, but a sum score and alpha do not. "
            + (f"If the wording explains it, use reverse={keys!r}." if keys else "Reverse nothing.")
        )
    if weak := items[~clear].tolist():
        notes.append(
            f"The loading of {listing(weak)} is within two standard errors of zero, so the data do "
            "not show that it measures the trait."
        )
    return notes
