"""A fit or a posterior for each imputation, and their pool."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from cutpoints.data.imputations import in_imputation
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.pooled import PooledDraws, PooledFit
from cutpoints.model.imputed import ImputedProblem
from cutpoints.model.problem import Problem
from cutpoints.progress import progress

T = TypeVar("T")


def pooled_fit(problem: ImputedProblem, fit: Callable[[Problem], MLEstimate]) -> PooledFit:
    """Fit each imputation. An infinite estimate cannot be averaged, so it is refused."""

    def finite(one: Problem) -> MLEstimate:
        maximum = fit(one)
        if (signs := maximum.optimum.signs) is not None:
            raise ModelError(
                f"There is no finite estimate of {listing(one.layout.labels[signs != 0])}, so the "
                "imputations cannot be pooled. Merge rare categories, or use bias_reduction=True "
                "or model.sample()."
            )
        return maximum

    return PooledFit.of(problem, _for_each(problem, finite))


def pooled_draws(problem: Problem, sample: Callable[..., Draws], seed: int) -> Draws:
    """Sample a posterior, or that of each imputation with a random stream of its own."""
    if not isinstance(problem, ImputedProblem):
        return sample(problem, seed=seed)
    whole = problem.with_all_levels()
    assert isinstance(whole, ImputedProblem)
    seeds = iter(np.random.SeedSequence(seed).generate_state(len(whole.completed)).tolist())
    parts = _for_each(whole, lambda one: sample(one, seed=next(seeds)))
    return PooledDraws.of(whole, parts, seed)


def _for_each(problem: ImputedProblem, estimate: Callable[[Problem], T]) -> list[T]:
    found = []
    with progress("Imputations", len(problem.completed)) as advance:
        for number, one in problem.imputations.items():
            with in_imputation(number):
                found.append(estimate(one))
            advance(1)
    return found
