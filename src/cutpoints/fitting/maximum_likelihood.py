"""Maximum likelihood, in memory or on partitions: from a problem to an estimate."""

from dataclasses import replace
from functools import partial

import numpy as np

from cutpoints.errors import ModelError, listing
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.answer_products import answer_products
from cutpoints.fitting.firth import bias_reduced_optimum
from cutpoints.fitting.graded import graded_optimum
from cutpoints.fitting.multilevel import multilevel_optimum
from cutpoints.fitting.optimise import find_optimum
from cutpoints.fitting.partitions.partitioned import IN_MEMORY, PartitionedProblem
from cutpoints.fitting.partitions.passes import partitioned_optimum, partitioned_sandwich
from cutpoints.fitting.refits.imputations import pooled_fit
from cutpoints.fitting.refits.replicates import replicate_variance
from cutpoints.fitting.separation import limit_note
from cutpoints.fitting.variances import model_variance, sandwich_variance
from cutpoints.inference.target import SmoothLikelihood
from cutpoints.inference.variances.related_answers import RelatedAnswers, with_products
from cutpoints.inference.variances.replicates import ReplicateUnits
from cutpoints.inference.variances.variance import Variance
from cutpoints.inference.variances.weighted_groups import WeightedGroups
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.likelihood.trait import TraitLikelihood
from cutpoints.model.graded import GradedProblem
from cutpoints.model.imputed import ImputedProblem
from cutpoints.model.integration import integrated, integration_name
from cutpoints.model.problem import Problem
from cutpoints.parallel import one_blas_thread

_WORTH_MERGING = 5_000


def fit(
    problem: Problem,
    *,
    robust: bool | None = None,
    small_sample: bool = True,
    bias_reduction: bool = False,
    quadrature: int | None = None,
) -> MLEstimate:
    """Fit a problem. Warnings come back as the estimate's `notes`, unissued."""
    _check_options(problem, robust, bias_reduction, quadrature)
    if isinstance(problem, ImputedProblem):
        each = partial(fit, robust=robust, small_sample=small_sample, bias_reduction=bias_reduction)
        return pooled_fit(problem, partial(each, quadrature=quadrature))
    with one_blas_thread():
        method = "maximum likelihood"
        notes: list[str] = []
        if isinstance(problem, PartitionedProblem):
            optimum = partitioned_optimum(problem)
        elif isinstance(problem, GradedProblem):
            optimum, notes = graded_optimum(problem)
        elif bias_reduction:
            optimum, method = bias_reduced_optimum(problem), "bias-reduced maximum likelihood"
        elif problem.spec.multilevel:
            optimum, function, notes = multilevel_optimum(problem, quadrature)
            method = f"{method} ({integration_name(function)})"
        else:
            likelihood = problem.likelihood
            merged = likelihood.collapsed() if likelihood.rows > _WORTH_MERGING else likelihood
            optimum = find_optimum(problem.layout, merged, problem.start())
        notes += _unused_level_notes(problem) + crossing_notes(problem, optimum.theta)
        if optimum.signs is not None and optimum.signs.any():
            notes.append(limit_note(problem.layout, optimum.signs))
        maximum = MLEstimate(
            problem,
            optimum,
            Variance(optimum.covariance),
            method,
            (),
            bias_reduction,
            quadrature,
            robust,
            small_sample,
        )
        maximum = replace(maximum, problem=problem.detached(), variance=_variance(maximum))
    return replace(maximum, notes=(*notes, *_no_error_notes(maximum)))


def _check_options(
    problem: Problem, robust: bool | None, bias_reduction: bool, quadrature: int | None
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
    if bias_reduction and not problem.in_memory:
        raise ModelError(f"Bias reduction cannot run on partitions. {IN_MEMORY}")


def refit(maximum: MLEstimate, problem: Problem) -> MLEstimate:
    """Fit another problem in the way that `maximum` was fitted."""
    if not problem.in_memory:
        raise ModelError(f"A fit on partitions keeps no rows to fit again. {IN_MEMORY}")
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


def _by_respondent(maximum: MLEstimate) -> Likelihood | Integrated | TraitLikelihood:
    problem = maximum.problem
    if isinstance(problem, GradedProblem):
        return problem.trait
    return (
        integrated(problem, rule=maximum.optimum.rule)
        if problem.spec.multilevel
        else problem.likelihood
    )


def _variance(maximum: MLEstimate) -> Variance:
    problem, theta, bread = maximum.problem, maximum.theta, maximum.optimum.covariance
    spec, model = problem.spec, maximum.variance
    if spec.groups and spec.weights and maximum.small_sample:
        model, layout = model_variance(problem, theta, bread), problem.layout
        se = np.sqrt(np.abs(model.covariance.variances(layout.jacobian(theta))))
        return WeightedGroups.of(
            _sandwich(maximum), model, dict(zip(layout.labels, se, strict=True))
        )
    if maximum.robust or spec.design:
        return _sandwich(maximum)
    if maximum.small_sample and not maximum.bias_reduced:  # which undoes the overfitting itself
        model = model_variance(problem, theta, bread)
    if maximum.robust is not None or not spec.vignettes:
        return model
    if not spec.groups:
        return RelatedAnswers.of(_sandwich(maximum), model)
    if spec.person_shift:  # The model has the relation, and groups leave no sandwich of people.
        return model
    covariance = with_products(model.covariance, bread, answer_products(problem, theta))
    return RelatedAnswers.of(replace(model, covariance=covariance), model)


def _sandwich(maximum: MLEstimate) -> Variance:
    problem, theta, bread = maximum.problem, maximum.theta, maximum.optimum.covariance
    if isinstance(problem, PartitionedProblem):
        return partitioned_sandwich(problem, theta, bread, maximum.small_sample)
    scores = _by_respondent(maximum).scores(theta, len(problem.data))
    variance = sandwich_variance(problem, theta, bread, scores, maximum.small_sample)
    if isinstance(units := problem.data.units, ReplicateUnits):
        return replicate_variance(maximum, units, scores, variance)
    return variance


def _no_error_notes(maximum: MLEstimate) -> list[str]:
    """Warn of the parameters that the variance leaves without an error."""
    if not maximum.without_error.any():
        return []
    cause = (
        "the predictors tell all the groups apart, so nothing shows how groups differ by chance. "
        "Leave out the group effect, or the predictors that stand for the groups."
        if maximum.problem.spec.groups and not (maximum.robust or maximum.problem.spec.design)
        else "each rests on a single respondent or cluster, which cannot show how much it would "
        "vary. Merge a category of one with another. For differences between the clusters "
        "themselves, leave the clustering out."
    )
    labels = listing(maximum.layout.labels[maximum.without_error], most=12)
    return [f"No error can be estimated for {labels}: {cause}"]


def crossing_notes(problem: Problem, theta: Array) -> list[str]:
    """Warn of the respondents whose linear thresholds are out of order."""
    cuts = problem.layout.cut_layout()
    if not (cuts.can_cross and (count := problem.crossed(theta))):
        return []
    return [
        f"The linear thresholds cross for {count:,} of the {problem.data.nobs:,} rows, whose "
        "predictions are therefore NaN. form='exponential' cannot cross."
    ]


def _unused_level_notes(problem: Problem) -> list[str]:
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
