"""Maximum likelihood, from a specification to an estimate with its covariance."""

from dataclasses import replace

import numpy as np

from cutpoints.errors import ModelError, listing
from cutpoints.estimation.bias_reduction import bias_reduced_peak
from cutpoints.estimation.integration import integrated, integration_name
from cutpoints.estimation.limits import find_peak, limit_note
from cutpoints.estimation.maximum import Maximum
from cutpoints.estimation.multilevel import multilevel_peak
from cutpoints.estimation.sample import Sample
from cutpoints.estimation.spec import Spec
from cutpoints.estimation.structure import Structure
from cutpoints.estimation.variances import model_variance, sandwich_variance
from cutpoints.inference.target import SmoothLikelihood
from cutpoints.inference.variance import Variance
from cutpoints.likelihood.groups.integral import Integrated
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.parallel import one_blas_thread

_WORTH_MERGING = 5_000


def fit(
    spec: Spec,
    *,
    robust: bool = False,
    small_sample: bool = True,
    bias_reduction: bool = False,
    quadrature: int | None = None,
) -> Maximum:
    """Fit a specification. Warnings come back as the estimate's `notes`, unissued."""
    check_options(spec, robust, bias_reduction, quadrature)
    with one_blas_thread():
        method = "maximum likelihood"
        notes: list[str] = []
        if bias_reduction:
            peak, method = bias_reduced_peak(spec), "bias-reduced maximum likelihood"
        elif spec.request.multilevel:
            peak, function, notes = multilevel_peak(spec, quadrature)
            method = f"{method} ({integration_name(function)})"
        else:
            likelihood = spec.likelihood
            merged = likelihood.collapsed() if likelihood.rows > _WORTH_MERGING else likelihood
            peak = find_peak(spec.structure, merged, spec.start())
        notes += unused_level_notes(spec) + crossing_notes(spec, peak.theta)
        if peak.signs is not None and peak.signs.any():
            notes.append(limit_note(spec.structure, peak.signs))
        maximum = Maximum(
            spec,
            peak,
            Variance(peak.covariance),
            method,
            tuple(notes),
            bias_reduction,
            quadrature,
            robust,
            small_sample,
        )
        return with_variance(maximum, _variance(maximum))


def check_options(spec: Spec, robust: bool, bias_reduction: bool, quadrature: int | None) -> None:
    """Refuse options that do not go with the model or with each other."""
    if quadrature is not None and not spec.request.multilevel:
        raise ModelError(
            "quadrature= applies only to a model with group effects, like (1 | school)."
        )
    if robust and bias_reduction:
        raise ModelError(
            "robust and bias_reduction cannot be combined: the sandwich needs scores that sum to "
            "zero, and near separation it would make the errors far too small. Choose one."
        )


def refit(maximum: Maximum, spec: Spec) -> Maximum:
    """Fit another specification in the way that `maximum` was fitted."""
    quadrature = maximum.quadrature if spec.request.multilevel else None
    return fit(
        spec,
        robust=maximum.robust,
        small_sample=maximum.small_sample,
        bias_reduction=maximum.bias_reduced,
        quadrature=quadrature,
    )


def objective(maximum: Maximum) -> SmoothLikelihood:
    """Return the function that was maximised: in a limit, the limit's."""
    return maximum.peak.likelihood or _by_respondent(maximum)


def _by_respondent(maximum: Maximum) -> Likelihood | Integrated:
    spec = maximum.spec
    return integrated(spec, rule=maximum.peak.rule) if spec.request.multilevel else spec.likelihood


def _variance(maximum: Maximum) -> Variance:
    spec, theta, bread = maximum.spec, maximum.theta, maximum.peak.covariance
    if maximum.robust or spec.request.is_survey:
        scores = _by_respondent(maximum).scores(theta, len(spec.sample))
        return sandwich_variance(spec, theta, bread, scores, maximum.small_sample)
    return model_variance(spec, theta, bread) if maximum.small_sample else maximum.variance


def with_variance(maximum: Maximum, variance: Variance) -> Maximum:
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
    labels = listing(maximum.structure.labels[maximum.without_error], most=12)
    return replace(maximum, notes=(*notes, f"No error can be estimated for {labels}: {cause}"))


def can_cross(structure: Structure) -> bool:
    """Say whether some row's cut points could be out of order."""
    return structure.layout().form == "linear" and bool(structure.layout().design.width)


def crossed_count(likelihood: Likelihood, sample: Sample, theta: Array) -> int:
    """Count the people whose cut points are out of order."""
    crossed = np.zeros(len(sample), bool)
    for block in likelihood.blocks:
        crossed[block.respondents] |= block.equation.crossed(theta)
    counted = sample.weights is not None and sample.is_counts
    return int(crossed @ sample.weights if counted else crossed.sum())


def describe_crossing(count: int, people: int) -> list[str]:
    """Warn of crossed thresholds, if there are any."""
    note = (
        f"The linear thresholds cross for {count:,} of the {people:,} rows, whose predictions "
        "are therefore NaN. form='exponential' cannot cross."
    )
    return [note] if count else []


def crossing_notes(spec: Spec, theta: Array) -> list[str]:
    """Warn of the respondents whose linear thresholds are out of order."""
    count = crossed_count(spec.likelihood, spec.sample, theta) if can_cross(spec.structure) else 0
    return describe_crossing(count, spec.sample.nobs)


def unused_level_notes(spec: Spec) -> list[str]:
    """Warn of the declared answers that a fit leaves out."""
    notes = []
    for answer, layout in spec.structure.cuts.items():
        if unused := [layout.levels[place] for place in np.flatnonzero(~layout.kept)]:
            cause = "No range singles out" if spec.request.highest else "Nobody chose"
            notes.append(
                f"{cause} {listing(unused)} in '{answer}', so the fit gives that probability 0 "
                "and no cut point. Sampling the posterior keeps every level."
            )
    return notes
