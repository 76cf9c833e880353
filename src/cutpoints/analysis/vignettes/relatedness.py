"""Whether a person who answers one question high answers the others high: a person shift's sign."""

from typing import NamedTuple

import numpy as np
from scipy import special

from cutpoints.analysis.findings import SIZE
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.links import Array


class Relatedness(NamedTuple):
    """The correlation of one person's residuals, and the one-sided test that it is zero."""

    correlation: float
    p_value: float


def relatedness(estimate: Estimate) -> Relatedness:
    """Sum the products of each person's residuals, over the questions that share cut points.

    Under independence a product is uncorrelated with every score, so that having estimated the
    parameters does not change its variance.
    """
    spec, data = estimate.problem.spec, estimate.problem.data
    residuals = np.array([_residuals(estimate, name) for name in spec.sharing(spec.answer)])
    others = np.isfinite(residuals).sum(axis=0) - 1
    squares = np.nansum(residuals**2, axis=0)
    products = np.nansum(residuals, axis=0) ** 2 - squares
    weights = data.weighting.each
    if data.units is None:
        total, variance = weights @ products, weights @ products**2
    else:
        total = (data.units.totals(products[:, None])[:, 0] * data.units.multiplicity).sum()
        variance = data.units.variance_of_total(products[:, None]).item()
    if not variance > 1e-20:
        return Relatedness(np.nan, np.nan)
    correlation = weights @ products / (weights @ (others * squares))
    return Relatedness(float(correlation), float(special.ndtr(-total / np.sqrt(variance))))


def shift_advice(estimate: Estimate) -> list[str]:
    """Say so if the data call for a person shift that the model lacks."""
    problem = estimate.problem
    if not problem.spec.vignettes or problem.spec.person_shift or not problem.in_memory:
        return []
    correlation, p_value = relatedness(estimate)
    if not p_value < SIZE:
        return []
    evidence = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    return [
        "People who answer one question higher than expected tend to do so in the others "
        f"(correlation {correlation:.2f}, {evidence}): a reporting style that the covariates miss. "
        "The data call for a person shift (person_shift=True)."
    ]


def _residuals(estimate: Estimate, question: str) -> Array:
    """Return P(a lower answer) - P(a higher one), which averages zero under any model."""
    codes = estimate.problem.data.answers[question]
    predictive, given = Predictive.of(estimate, None, question, None), np.maximum(codes, 0)
    edges = estimate.layout.cut_layout(question).edges(given, given)
    low, high = (predictive.below(predictive.parameters.theta, edge) for edge in edges)
    return np.where(codes < 0, np.nan, low + high - 1)
