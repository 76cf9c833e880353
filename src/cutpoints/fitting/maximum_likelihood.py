"""Maximum likelihood, from a specification to an estimate with its covariance."""

from dataclasses import replace

import numpy as np

from cutpoints.errors import ModelError, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.firth import bias_reduced_optimum
from cutpoints.fitting.multilevel import multilevel_optimum
from cutpoints.fitting.separation import find_optimum, limit_note
from cutpoints.fitting.variances import model_variance, sandwich_variance
from cutpoints.inference.target import SmoothLikelihood
from cutpoints.inference.variances.variance import Variance
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.model.integration import integrated, integration_name
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.problem import Problem
from cutpoints.model.rows import ModelData
from cutpoints.parallel import one_blas_thread

_WORTH_MERGING = 5_000


def fit(
    problem: Problem,
    *,
    robust: bool = False,
    small_sample: bool = True,
    bias_reduction: bool = False,
    quadrature: int | None = None,
) -> MLEstimate:
    """Fit a specification. Warnings come back as the estimate's `notes`, unissued."""
    check_options(problem, robust, bias_reduction, quadrature)
    with one_blas_thread():
        method = "maximum likelihood"
        notes: list[str] = []
        if bias_reduction:
            optimum, method = bias_reduced_optimum(problem), "bias-reduced maximum likelihood"
        elif problem.spec.multilevel:
            optimum, function, notes = multilevel_optimum(problem, quadrature)
            method = f"{method} ({integration_name(function)})"
        else:
            likelihood = problem.likelihood
            merged = likelihood.collapsed() if likelihood.rows > _WORTH_MERGING else likelihood
            optimum = find_optimum(problem.layout, merged, problem.start())
        notes += unused_level_notes(problem) + crossing_notes(problem, optimum.theta)
        if optimum.signs is not None and optimum.signs.any():
            notes.append(limit_note(problem.layout, optimum.signs))
        maximum = MLEstimate(
            problem,
            optimum,
            Variance(optimum.covariance),
            method,
            tuple(notes),
            bias_reduction,
            quadrature,
            robust,
            small_sample,
        )
        return with_variance(maximum, _variance(maximum))


def check_options(
    problem: Problem, robust: bool, bias_reduction: bool, quadrature: int | None
) -> None:
    """Refuse options that do not go with the model or with each other."""
    if quadrature is not None and not problem.spec.multilevel:
        raise ModelError(
            "quadrature= applies only to a model with group effects, like (1 | school)."
        )
    if robust and bias_reduction:
        raise ModelError(
            "robust and bias_reduction cannot be combined: the sandwich needs scores that sum to "
            "zero, and near separation it would make the errors far too small. Choose one."
        )


def refit(maximum: MLEstimate, problem: Problem) -> MLEstimate:
    """Fit another specification in the way that `maximum` was fitted."""
    quadrature = maximum.quadrature if problem.spec.multilevel else None
    return fit(
        problem,
        robust=maximum.robust,
        small_sample=maximum.small_sample,
        bias_reduction=maximum.bias_reduced,
        quadrature=quadrature,
    )


def objective(maximum: MLEstimate) -> SmoothLikelihood:
    """Return the function that was maximised: in a limit, the limit's."""
    return maximum.optimum.likelihood or _by_respondent(maximum)


def _by_respondent(maximum: MLEstimate) -> Likelihood | Integrated:
    problem = maximum.problem
    return (
        integrated(problem, rule=maximum.optimum.rule)
        if problem.spec.multilevel
        else problem.likelihood
    )


def _variance(maximum: MLEstimate) -> Variance:
    problem, theta, bread = maximum.problem, maximum.theta, maximum.optimum.covariance
    if maximum.robust or problem.spec.is_survey:
        scores = _by_respondent(maximum).scores(theta, len(problem.data))
        return sandwich_variance(problem, theta, bread, scores, maximum.small_sample)
    return model_variance(problem, theta, bread) if maximum.small_sample else maximum.variance


def with_variance(maximum: MLEstimate, variance: Variance) -> MLEstimate:
    """Give a fit its variance, and warn of the parameters that it leaves without an error."""
    maximum, notes = replace(maximum, variance=variance), maximum.notes
    if not maximum.without_error.any():
        return maximum
    cause = (
        "the predictors tell all the groups apart, so nothing shows how groups differ by chance. "
        "Leave out the group effect, or the predictors that stand for the groups."
        if variance.from_model
        else "each rests on a single respondent or cluster, which cannot show how much it would "
        "vary. Merge a category of one with another. For differences between the clusters "
        "themselves, leave the clustering out."
    )
    labels = listing(maximum.layout.labels[maximum.without_error], most=12)
    return replace(maximum, notes=(*notes, f"No error can be estimated for {labels}: {cause}"))


def can_cross(layout: ParameterLayout) -> bool:
    """Say whether some row's cut points could be out of order."""
    return layout.cut_layout().form == "linear" and bool(layout.cut_layout().design.width)


def crossed_count(likelihood: Likelihood, data: ModelData, theta: Array) -> int:
    """Count the people whose cut points are out of order."""
    crossed = np.zeros(len(data), bool)
    for block in likelihood.blocks:
        crossed[block.respondents] |= block.equation.crossed(theta)
    counted = data.weights is not None and data.is_counts
    return int(crossed @ data.weights if counted else crossed.sum())


def describe_crossing(count: int, people: int) -> list[str]:
    """Warn of crossed thresholds, if there are any."""
    note = (
        f"The linear thresholds cross for {count:,} of the {people:,} rows, whose predictions "
        "are therefore NaN. form='exponential' cannot cross."
    )
    return [note] if count else []


def crossing_notes(problem: Problem, theta: Array) -> list[str]:
    """Warn of the respondents whose linear thresholds are out of order."""
    count = (
        crossed_count(problem.likelihood, problem.data, theta) if can_cross(problem.layout) else 0
    )
    return describe_crossing(count, problem.data.nobs)


def unused_level_notes(problem: Problem) -> list[str]:
    """Warn of the declared answers that a fit leaves out."""
    notes = []
    for answer, cut_layout in problem.layout.cuts.items():
        if unused := [cut_layout.levels[place] for place in np.flatnonzero(~cut_layout.kept)]:
            cause = "No range singles out" if problem.spec.highest else "Nobody chose"
            notes.append(
                f"{cause} {listing(unused)} in '{answer}', so the fit gives that probability 0 "
                "and no cut point. Sampling the posterior keeps every level."
            )
    return notes
