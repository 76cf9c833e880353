"""The maximum of a graded model's likelihood, and what its loadings give cause to say."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from cutpoints.errors import ConvergenceError, ModelError, listing
from cutpoints.estimates.optimum import Optimum
from cutpoints.inference.covariance import Covariance, inverse
from cutpoints.inference.newton import NewtonResult, SecantUpdates, maximise
from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.roots import Root
from cutpoints.likelihood.trait import Items, TraitLikelihood
from cutpoints.model.graded import GradedLayout, GradedProblem, upright
from cutpoints.parallel import slices

_ROWS_TO_START = 4_000
_STEEPEST = 12  # in sds of the error: the item and the trait then correlate at 0.997
_FLAT = 1e-5  # on a unit diagonal, and above the error of the information's series


class SteepError(ConvergenceError):
    """The loadings of the items at these places are on their way to infinity."""

    def __init__(self, places: Array) -> None:
        super().__init__("A loading runs to infinity, as when the respondents are few.")
        self.places = places


def graded_optimum(problem: GradedProblem) -> tuple[Optimum, list[str]]:
    """Return the maximum, and any warnings."""
    trait, layout = problem.trait, problem.layout
    try:
        solution = climb(trait, problem.start())
        check_loadings(trait.items, solution.theta)
    except SteepError as error:
        raise ConvergenceError(
            f"The loading of {listing(np.array(layout.spec.items)[error.places])} runs to "
            "infinity, as when one item repeats another, fewer than three go together, or the "
            "respondents are few. Change the items, or sample the posterior with model.sample()."
        ) from None
    _check(layout, solution)
    signs = upright(trait.items, solution.theta)
    theta = solution.theta * signs
    covariance = inverse(DenseInformation(solution.information.dense() * np.outer(signs, signs)))
    at = trait.items.loadings
    notes = wrong_way_notes(layout, theta[at], np.sqrt(covariance.matrix.diagonal()[at]))
    return Optimum(theta, solution.value, covariance, trait), notes


def climb(trait: TraitLikelihood, theta: Array) -> NewtonResult:
    """Maximise. With many rows, some give a start and a curvature that gradients then refine."""
    terms, step = trait.total_weight, len(trait.weights) // _ROWS_TO_START
    enough = 1e-10 * terms  # The information is then right to about five digits.
    if step > 2:
        some = trait.take(slice(None, None, step))
        with suppress(SteepError):
            first = maximise(partial(watched, some, terms=2), theta, terms, enough=30, iterations=6)
            if first.converged:
                information = DenseInformation(step * first.information.dense())
                secant = SecantUpdates(trait.value_and_gradient, information)
                near = maximise(secant, first.theta, terms, enough=10 * enough, iterations=10)
                theta = near.theta if near.converged else theta
    return maximise(partial(watched, trait), theta, terms, enough=enough, iterations=40)


def watched(trait: TraitLikelihood, theta: Array, **options: int) -> Derivatives:
    """Return the derivatives, but end a search whose grid would grow finer for ever."""
    check_loadings(trait.items, theta / 1.5)  # A trial step may overshoot.
    return trait.derivatives(theta, **options)


def check_loadings(items: Items, theta: Array) -> None:
    """Refuse a loading that leaves its item no error, and name those that go with it."""
    sizes = np.abs(theta[items.loadings])
    if sizes.max() > _STEEPEST * np.sqrt(items.link.variance):
        raise SteepError(np.flatnonzero(sizes > sizes.max() / 2))


def _check(layout: GradedLayout, solution: NewtonResult) -> None:
    """Refuse a maximum that is flat in some direction, by what moves most along it."""
    matrix, items = solution.information.dense(), layout.items
    size = np.sqrt(np.abs(matrix.diagonal())) + 1e-100
    if solution.converged and np.linalg.eigvalsh(matrix / np.outer(size, size))[0] > _FLAT:
        return
    moves = np.abs(np.linalg.eigh(np.nan_to_num(matrix))[1][:, 0])
    if (most := moves[items.coef].max(initial=0)) > moves[items.loadings].max():
        names = np.array(layout.designs.mean.names)[moves[items.coef] > most / 2]
        raise ConvergenceError(
            f"The coefficient of {listing(names)} runs to infinity, as when everyone in a category "
            "gives the same extreme answers. Merge that category with another, or sample the "
            "posterior with model.sample()."
        )
    raise ModelError(
        "The answers do not pin down one trait: fewer than three of the items go together, or too "
        "few people answered them together. Change the items, or sample the posterior with "
        "model.sample()."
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
