"""Where each respondent stands on the trait: expected a posteriori scores and plausible values."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutpoints.data.predictors import as_rows
from cutpoints.errors import DataError, check_whole
from cutpoints.estimates.draws import Sampled
from cutpoints.estimates.estimate import Estimate
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.trait import TraitLikelihood
from cutpoints.model.graded import GradedProblem, graded

_DRAWS = 200  # of a posterior's parameters; a score varies little between them
_FINER = 8  # Spreading a node's mass evenly then adds at most 0.13% to a variance.
_MOST_VALUES = 1_000


class Respondents(NamedTuple):
    """Rows to score. Those that lack a predictor get no score."""

    trait: TraitLikelihood
    index: pd.Index
    incomplete: Array

    @classmethod
    def of(cls, problem: GradedProblem, data: Any = None) -> "Respondents":
        """Code new rows, or by default take the model's own."""
        if data is None:
            return cls(problem.trait, problem.data.index, np.zeros(len(problem.data), bool))
        rows = as_rows(data)
        plain = rows.reset_index(drop=True)
        frame, incomplete = problem.schema.coded(plain, list(problem.schema.types))
        trait = problem.trait_of(frame, problem.new_answers(plain), np.ones(len(rows)))
        return cls(trait, rows.index, incomplete)


def origin(estimate: Estimate) -> float:
    """Return the trait of average predictors, which every draw of the parameters shares.

    Zero may be the trait of nobody, as at year 0, and doubt about that is none about a person.
    """
    return float(estimate.layout.latent_units(estimate.theta)[0])


def trait_moments(estimate: Estimate, trait: TraitLikelihood) -> tuple[Array, Array]:
    """Return each respondent's mean and variance; over the parameters too, if those have draws."""
    thetas = estimate.theta[None]
    if isinstance(estimate, Sampled):
        thetas = estimate.flat[:: -(-estimate.evaluations // _DRAWS)]
    first, second = np.zeros((2, len(trait.weights)))
    for theta in thetas:
        mean, variance = trait.moments(theta)
        first += mean / len(thetas)
        second += (mean**2 + variance) / len(thetas)
    _check(first)
    return first + origin(estimate), second - first**2


def scores(estimate: Estimate, data: Any = None) -> pd.DataFrame:
    """Return each respondent's score and its error."""
    trait, index, incomplete = Respondents.of(graded(estimate.problem), data)
    mean, variance = trait_moments(estimate, trait)
    table = pd.DataFrame({"estimate": mean, "se": np.sqrt(variance)}, index)
    table[incomplete] = np.nan
    return table


def plausible_values(estimate: Estimate, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Draw the parameters, and then each respondent's trait given them, `count` times."""
    check_whole("count", count, 1, _MOST_VALUES)
    problem = graded(estimate.problem)
    rows = problem.data.weighting.per_person(np.arange(len(problem.data)))
    trait, values = problem.trait.take(rows), np.full((count, len(rows)), np.nan)
    for drawn, theta in zip(values, estimate.plausible(count, rng), strict=True):
        if (nodes := trait.grid(theta, _FINER)) is not None:
            for part in trait.posteriors(theta, nodes):
                below = part.chances.cumsum(axis=1)[:, :-1] < rng.random((len(part.rows), 1))
                drawn[part.rows] = nodes[part.window][below.sum(axis=1)]
            drawn += (rng.random(len(rows)) - 0.5) * (nodes[1] - nodes[0])
    _check(values)
    return pd.DataFrame(
        values.T + origin(estimate), problem.data.index[rows], pd.RangeIndex(1, count + 1)
    )


def _check(values: Array) -> None:
    if np.isnan(values).any():
        raise DataError(
            "The predictors put some rows hundreds of standard deviations from the others on the "
            "trait. Look for an extreme value, or a code for missing."
        )
