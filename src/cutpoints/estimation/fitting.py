"""Maximum likelihood, from a specification to an estimate with its covariance."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cutpoints.data.survey import sampling_units
from cutpoints.errors import ModelError, listing
from cutpoints.estimation.bias_reduction import bias_reduced_peak
from cutpoints.estimation.limits import find_peak, limit_note
from cutpoints.estimation.maximum import Maximum
from cutpoints.estimation.multilevel import integrated, integration_name, multilevel_peak
from cutpoints.estimation.sample import Sample
from cutpoints.estimation.spec import Spec
from cutpoints.estimation.structure import Structure
from cutpoints.inference.sandwich import SamplingUnits, sandwich
from cutpoints.inference.target import SmoothLikelihood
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
            method, quadrature = f"{method} ({integration_name(function)})", function.nodes
        else:
            likelihood = spec.likelihood
            merged = likelihood.collapsed() if likelihood.rows > _WORTH_MERGING else likelihood
            peak = find_peak(spec.structure, merged, spec.start())
        notes += unused_level_notes(spec) + crossing_notes(spec, peak.theta)
        if peak.signs is not None and peak.signs.any():
            notes.append(limit_note(spec.structure, peak.signs))
        maximum = Maximum(
            spec, peak, peak.covariance, method, tuple(notes), bias_reduction, quadrature
        )
        return with_sandwich(maximum) if robust or spec.request.is_survey else maximum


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
    robust = maximum.errors == "robust"
    return fit(spec, robust=robust, bias_reduction=maximum.bias_reduced, quadrature=quadrature)


def objective(maximum: Maximum) -> SmoothLikelihood:
    """Return the function that was maximised: in a limit, the limit's."""
    return maximum.peak.likelihood or _by_respondent(maximum)


def units_of(spec: Spec) -> SamplingUnits:
    """Return the survey's sampling units, or else the widest groups, or else the respondents."""
    if spec.sample.units is not None:
        return spec.sample.units
    everyone = np.ones(len(spec.sample), bool)
    cluster = _outermost_groups(spec) if spec.request.groups else None
    return sampling_units(everyone, everyone, cluster=cluster, counts=spec.sample.weights)


def _by_respondent(maximum: Maximum) -> Likelihood | Integrated:
    spec = maximum.spec
    return (
        integrated(spec, nodes=maximum.quadrature or 1)
        if spec.request.multilevel
        else spec.likelihood
    )


def _outermost_groups(spec: Spec) -> pd.Series:
    term = min(
        (g for g in spec.structure.groups if g.term.factors), key=lambda g: len(g.groups)
    ).term
    codes = (
        spec.sample.frame.groupby(list(term.factors), observed=True, dropna=False)
        .ngroup()
        .to_numpy()
    )
    for members in spec.members:
        placed = members >= 0
        if len(np.unique(members[placed] * (codes.max() + 1) + codes[placed])) > members.max() + 1:
            raise ModelError(
                "Robust errors need independent groups, and these groupings are crossed. "
                "Leave robust= out, or keep groupings that are nested."
            )
    return pd.Series(pd.Categorical(codes), name=term.name)


def with_sandwich(maximum: Maximum) -> Maximum:
    """Replace the covariance by a design-based or robust one."""
    spec = maximum.spec
    units = units_of(spec)
    meat = units.variance_of_total(_by_respondent(maximum).scores(maximum.theta, len(spec.sample)))
    covariance = sandwich(maximum.peak.covariance, meat)
    if spec.request.is_survey:
        return replace(maximum, covariance=covariance, errors="design", df=units.degrees_of_freedom)
    return replace(maximum, covariance=covariance, errors="robust")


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
