"""A multilevel model with its group effects at zero: its limits, and what it can identify."""

from dataclasses import replace

import numpy as np

from cutpoints.errors import ConvergenceError, ModelError
from cutpoints.estimates.optimum import Optimum
from cutpoints.fitting.identification import check_identified
from cutpoints.fitting.optimise import find_optimum
from cutpoints.fitting.starts import best_maximum
from cutpoints.likelihood.columns import summed_by
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.problem import Problem

_VANISHING = 1e-3  # of a typical answer's scale


def without_groups(problem: Problem) -> tuple[ParameterLayout, Likelihood, Array]:
    """Return the structure, likelihood and start of the model with every group effect at zero."""
    layout = replace(problem.layout, groups=())
    return (
        layout,
        Likelihood(problem.likelihood.questions, layout.size),
        problem.start()[: layout.size],
    )


def ungrouped_optimum(problem: Problem) -> Optimum:
    """Return a start, with any limit. Group effects cannot undo separation.

    They can give the scale a unit, or a finite maximum. Then it is left at zero here, and free.
    """
    layout, likelihood, start = without_groups(problem)
    # A vanishing scale is slow to follow to its limit, and the integral could not use it.
    rough = (
        best_maximum(likelihood, start, layout.basis).theta
        if problem.designs.scale.width
        else start
    )
    if not has_vanishing_scale(likelihood, rough):
        try:
            solution = find_optimum(layout, likelihood, start)
            if solution.signs is None or not has_vanishing_scale(likelihood, solution.theta):
                return solution
        except (ModelError, ConvergenceError):
            if not _groups_measure_scale(problem):
                raise
    rest, scale = _split_basis(layout)
    solution = find_optimum(layout, likelihood, start, rest)
    assert solution.basis is not None
    return replace(solution, basis=np.hstack([solution.basis, scale]))


def check_identified_with_groups(problem: Problem) -> None:
    """Refuse parameters that no answers could tell apart, even those of one group."""
    layout, likelihood, start = without_groups(problem)
    basis = _split_basis(layout)[0] if _groups_measure_scale(problem) else None
    check_identified(layout, likelihood, start, basis)


def has_vanishing_scale(likelihood: Likelihood, theta: Array) -> bool:
    """Say whether some answers have next to no latent error, so are steps in a group's effect."""
    with np.errstate(all="ignore"):
        scales = np.concatenate([q.equation.scale(theta) for q in likelihood.questions])
    return bool(scales.min() < _VANISHING * np.median(scales))


def _split_basis(layout: ParameterLayout) -> tuple[Array, Array]:
    """Return the free directions that leave the scale alone, and those of the scale."""
    basis = np.eye(layout.size) if layout.basis is None else layout.basis
    of_scale = basis[layout.where["scale"]].any(axis=0)
    return basis[:, ~of_scale], basis[:, of_scale]


def _groups_measure_scale(problem: Problem) -> bool:
    """Say whether the correlations within groups identify the scale's coefficients.

    Two answers of a group correlate as the product of their loadings, each set by the spread
    over its scale. Three answers give each loading, but a pair gives only the product.
    """
    if not problem.designs.scale.width:
        return False
    selves = problem.likelihood.questions[: len(problem.spec.answers)]
    columns = np.hstack([q.equation.log_scale.columns.dense() for q in selves])  # type: ignore[union-attr]
    rows = np.vstack([np.ones(columns.shape[1]), columns]).T
    weights = np.concatenate([np.broadcast_to(q.weight, len(q)) for q in selves])
    gram = np.zeros((rows.shape[1], rows.shape[1]))
    for members in problem.members:
        group = np.concatenate([members[q.respondents] for q in selves])
        sums = summed_by(rows, group, group.max() + 1, weights)
        for known in (rows[sums[group, 0] > 2], sums[sums[:, 0] == 2]):
            gram += known.T @ known
    return bool(np.linalg.matrix_rank(gram, rtol=1e-10, hermitian=True) == len(gram))
