"""How much of the spread in a scale's scores is spread in the trait."""

import numpy as np
import pandas as pd

from cutpoints.analysis.items.scores import trait_moments
from cutpoints.estimates.estimate import Estimate
from cutpoints.likelihood.links import Array
from cutpoints.model.graded import GradedProblem, graded
from cutpoints.parallel import slices

_BLOCK_ROWS = 4_096


def reliability(estimate: Estimate) -> pd.Series:
    """Return the marginal and empirical reliability, and Cronbach's alpha."""
    problem = graded(estimate.problem)
    trait, people = problem.trait, problem.data.nobs
    mean, variance = trait_moments(estimate, trait)
    between = _variance(mean, trait.weights) * people / (people - 1)
    empirical = between / (between + np.average(variance, weights=trait.weights))
    nodes, shares = trait_distribution(problem, estimate.theta)
    # The mean of I / (I + 1 / V), where V is the trait's whole variance.
    signal = trait.items.information(estimate.theta, nodes).sum(axis=0) * _variance(nodes, shares)
    marginal = shares @ (signal / (signal + 1))
    values = {"marginal": marginal, "empirical": empirical, "alpha": _alpha(problem)}
    return pd.Series(values, name="reliability")


def trait_distribution(problem: GradedProblem, theta: Array) -> tuple[Array, Array]:
    """Return values of the internal trait, and the share of the population at each."""
    trait = problem.trait
    nodes, means = trait.grid(theta, finer=2), trait.prior(theta)[0]
    assert nodes is not None
    centres, kind = np.unique(means.round(3), return_inverse=True)
    shares = np.bincount(kind, trait.weights) @ np.exp(-((nodes - centres[:, None]) ** 2) / 2)
    return nodes, shares / shares.sum()


def _variance(values: Array, weights: Array) -> float:
    return float(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))


def _alpha(problem: GradedProblem) -> float:
    trait = problem.trait
    return alpha(pairwise_covariance(np.append(problem.points, 0), trait.answers, trait.weights))


@np.errstate(all="ignore")
def pairwise_covariance(points: Array, answers: Array, weights: Array) -> Array:
    """Return the items' covariances, each over those who answered both; NaN if nobody did.

    `answers` are places in `points`, as (respondent, item). The last place means no answer.
    """
    pairs, sums, products = np.zeros((3, answers.shape[1], answers.shape[1]))
    for part in slices(len(weights), _BLOCK_ROWS):
        values, given = points[answers[part]], answers[part] != len(points) - 1
        weighted = given * weights[part, None]
        pairs += weighted.T @ given
        sums += values.T @ weighted
        products += values.T @ (values * weighted)
    return (products - sums * sums.T / pairs) / (pairs - 1)


@np.errstate(all="ignore")
def alpha(covariance: Array) -> float:
    """Return Cronbach's alpha."""
    count = len(covariance)
    return float(count / (count - 1) * (1 - covariance.trace() / covariance.sum()))
