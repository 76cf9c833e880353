"""How much of the answers a model explains, by four measures."""

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.averages import Average
from cutpoints.analysis.findings import Findings
from cutpoints.display import percent
from cutpoints.estimates.estimate import Estimate, Quantity
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.fitting.maximum_likelihood import fit
from cutpoints.inference.covariance import difference_jacobian
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.rows import lower_triangle

_LATENT = "McKelvey-Zavoina"


def pseudo_r2(estimate: Estimate, level: float = 0.95) -> Findings:
    """Return the measures that the estimate allows: a posterior has only the latent one."""
    spec, rows = estimate.problem.spec, {}
    about = "These measures are not comparable with each other, or with a linear model's."
    if isinstance(estimate, MLEstimate):
        rows = {name: {"estimate": value} for name, value in _by_likelihood(estimate).items()}
        if spec.vignettes:
            about += " The first three count the answers to vignettes too."
    else:
        about = "The posterior of the share of the latent variance that the predictors explain."
    if any(not term.in_cuts for term in spec.random):
        about += " Group effects count as unexplained."
    reason = _why_no_latent_share(estimate)
    rows[_LATENT] = {} if reason else _latent_share(estimate, level)
    table = pd.DataFrame(
        list(rows.values()),
        pd.Index(list(rows), name="measure"),
        ["estimate", "low", "high"],
        float,
    )
    table["note"] = [""] * (len(table) - 1) + [reason or ""]
    if not reason:
        share = percent(rows[_LATENT]["estimate"])
        verdict = f"The predictors explain {share} of the variance of the latent response."
    elif "McFadden" in rows:
        gain = percent(max(rows["McFadden"]["estimate"], 0))
        verdict = f"The predictors improve the log-likelihood by {gain}."
    else:
        verdict = "No measure applies to this posterior. Call pseudo_r2() on model.fit()."
    return Findings("Pseudo R-squared", about, table, verdict)


def _by_likelihood(maximum: MLEstimate) -> dict[str, float]:
    """Sampling weights average one here, so each measure estimates the population's."""
    problem = maximum.problem
    null = maximum.optimum.value
    if any(design.width for design in problem.designs):
        empty = problem.vary(mean=(), thresholds=(), scale=())
        null = fit(empty, robust=False, quadrature=maximum.quadrature).optimum.value
    gain, people = maximum.optimum.value - null, problem.data.nobs
    cox_snell = -np.expm1(-2 * gain / people)
    return {
        "McFadden": -gain / null,
        "Cox-Snell": cox_snell,
        "Nagelkerke": cox_snell / -np.expm1(2 * null / people),
    }


def _why_no_latent_share(estimate: Estimate) -> str | None:
    problem = estimate.problem
    if not np.isfinite(estimate.layout.link.variance):
        return "The Cauchy error has no variance to compare with."
    if problem.designs.thresholds.width and not problem.spec.vignettes:
        return "Without vignettes, the latent mean cannot be told from the threshold covariates."
    if not np.isfinite(estimate.point.estimate[estimate.layout.of_kind("coef", "scale")]).all():
        return "Separation makes the latent variance infinite."
    return None


def _latent_share(estimate: Estimate, level: float) -> dict[str, float]:
    data = estimate.problem.data
    rows = np.flatnonzero(data.answers[estimate.problem.spec.answer] >= 0)
    predictive = Predictive.of(estimate).of_latent()
    predictive = predictive if len(rows) == len(data) else predictive.take(rows)
    weights = data.weighting[rows].each
    weights = weights / weights.sum()
    explained = _mean_variance(predictive, weights)
    of_groups = _group_variance(predictive, weights)
    of_errors = _error_variance(predictive, weights)

    def share(theta: Array) -> Array:
        variance = explained(theta)
        return (variance / (variance + of_groups(theta) + of_errors(theta)))[..., None]

    def jacobian(theta: Array) -> Array:
        cuts = estimate.layout.where["coef"].start  # They play no part, and may be thousands.
        slopes = np.zeros((1, len(theta)))
        if cuts < len(theta):
            slopes[:, cuts:] = difference_jacobian(
                lambda rest: share(np.pad(rest, ((0, 0), (cuts, 0)))), theta[cuts:]
            ).T
        return slopes

    # An interval for the share itself fails near zero, so make one for its root, a correlation.
    value = estimate.expected(share).item()
    _, _, low, high = estimate.summarise(
        lambda theta: np.sqrt(share(theta)),
        level,
        jacobian=lambda theta: jacobian(theta) / (2 * np.sqrt(value) or 1),
        within="correlation",
    )
    return {"estimate": value, "low": max(low.item(), 0) ** 2, "high": high.item() ** 2}


def _mean_variance(predictive: Predictive, weights: Array) -> Quantity:
    """The variance over rows is a quadratic in the coefficients, so no draw visits the rows."""
    (columns, where), offset = predictive.equation.location, predictive.equation.offset
    centre = columns.total(weights)
    covariance = columns.gram(weights, columns) - np.outer(centre, centre)
    with_offset, of_offset = np.zeros(len(centre)), 0.0
    if offset is not None:
        offset = offset - weights @ offset
        with_offset, of_offset = columns.total(weights * offset), weights @ offset**2

    def variance(theta: Array) -> Array:
        coef = theta[..., where]
        return ((coef @ covariance + 2 * with_offset) * coef).sum(axis=-1) + of_offset

    return variance


def _group_variance(predictive: Predictive, weights: Array) -> Quantity:
    moments = [(columns.gram(weights, columns), where) for columns, where in predictive.unknown]

    def variance(theta: Array) -> Array:
        total = np.zeros(theta.shape[:-1])
        for moment, where in moments:
            root = lower_triangle(theta[..., where], len(moment))
            total += (root * (moment @ root)).sum(axis=(-2, -1))
        return total

    return variance


class _SquaredScale(Average):
    def values(self, part: Predictive, theta: Array) -> Array:
        return part.equation.scale(theta)[..., None, :] ** 2

    def total_gradients(self, part: Predictive, theta: Array, weights: Array) -> Array:
        assert part.equation.log_scale is not None
        (columns, where), gradient = part.equation.log_scale, np.zeros((1, len(theta)))
        gradient[0, where] = columns.total(2 * weights * self.values(part, theta)[0])
        return gradient


def _error_variance(predictive: Predictive, weights: Array) -> Quantity:
    unit = predictive.link.variance
    if predictive.equation.log_scale is None:
        return lambda theta: np.full(theta.shape[:-1], unit)
    squares = _SquaredScale.of(predictive, weights).as_quantity()
    return lambda theta: unit * squares(theta)[..., 0]
