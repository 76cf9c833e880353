"""The distributions behind a comparison of two people."""

from typing import NamedTuple

import numpy as np

from cutpoints.analysis.checks.smoothing import density
from cutpoints.analysis.predict.effect_grid import pooled_probabilities
from cutpoints.analysis.predict.versus import Pair, Versus, versus
from cutpoints.estimates.estimate import Summary
from cutpoints.likelihood.links import Array


class LatentDensities(NamedTuple):
    """Each person's density at the latent values `x`, and their cut points as (cut, person)."""

    x: Array
    heights: list[Array]
    cuts: Array


class PairDensities(NamedTuple):
    """A comparison, with the distributions of the gap in means, latent values and answers."""

    versus: Versus
    difference: tuple[Array, Array] | None
    latent: LatentDensities | None
    answers: list[str]
    probabilities: Summary


def pair_densities(pair: Pair, level: float) -> PairDensities:
    """Compare two people. A density that does not exist is None."""
    result = versus(pair, level)
    centre, se, *_ = result.tidy().loc["mean_difference"]
    return PairDensities(
        result,
        _difference(pair, centre, se) if se > 0 else None,
        None if np.isnan(result.mean_higher) else _latent(pair),
        *pooled_probabilities(pair.estimate, pair.predictive, pair.question, level),
    )


def _difference(pair: Pair, centre: float, se: float) -> tuple[Array, Array]:
    if (parameters := pair.predictive.parameters).evaluations > 1:
        draws = parameters.plausible(parameters.evaluations, np.random.default_rng(0))
        return density(pair.difference(draws))
    z = np.linspace(-3.8, 3.8, 160)
    return centre + se * z, np.exp(-z * z / 2) / (se * np.sqrt(2 * np.pi))


def _latent(pair: Pair) -> LatentDensities:
    layout, predictive = pair.estimate.layout, pair.predictive.of_latent()
    theta, equation, link = predictive.parameters.theta, predictive.equation, predictive.link
    means, scales, sds = equation.mean(theta), equation.scale(theta), predictive.group_sd(theta)
    tail = 0.06 if np.isinf(link.variance) else 0.003
    left, right = link.quantile(np.array([tail, 1 - tail]))
    start, stop = (means + left * scales - 2 * sds).min(), (means + right * scales + 2 * sds).max()
    x, heights = np.linspace(start, stop, 160), []
    for person in range(2):
        z, ratio = (x - means[person]) / scales[person], sds[person] / scales[person]
        terms = (w * np.exp(link.log_pdf(z - ratio * node)) for node, w in predictive.nodes(ratio))
        heights.append(sum(terms) / scales[person])
    cuts = np.column_stack([layout.latent(theta, own) for own in equation.cuts(theta).T])
    return LatentDensities(layout.latent(theta, x), heights, cuts)
