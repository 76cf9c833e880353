"""Profile likelihood intervals for any reported parameter."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import count

import numpy as np
import pandas as pd

from cutpoints.analysis.findings import Findings
from cutpoints.analysis.hypotheses.profile_path import Profile, ProfileStart, Reported, off_zero
from cutpoints.analysis.hypotheses.ratio import check_ratio
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.estimate import check_level
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting.maximum_likelihood import objective
from cutpoints.inference.newton import SecantUpdates
from cutpoints.inference.target import SmoothLikelihood
from cutpoints.likelihood.columns import dense
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.integral import Integrated
from cutpoints.model.integration import integrated
from cutpoints.model.layout import ParameterLayout
from cutpoints.parallel import one_blas_thread

_MOST_PASSES = 400


def profile_intervals(
    maximum: MLEstimate, terms: Iterable[str] | str | None = None, level: float = 0.95
) -> Findings:
    """Return the values that a likelihood-ratio test would not reject."""
    check_level(level)
    check_ratio(maximum, "A profile interval", "The intervals in the table of estimates are.")
    layout = maximum.layout
    places = _chosen(layout, terms)
    with one_blas_thread():
        limits = _limits(maximum, places, level)
    table = pd.DataFrame(limits, layout.labels[places].rename("term"), ["low", "high"])
    table.insert(0, "estimate", maximum.point.estimate[places])
    failed = "The likelihood could not be followed to a limit that is left blank."
    table["note"] = np.where(np.isnan(limits).any(axis=1), failed, "")
    about = (
        f"The values that a likelihood-ratio test at the {1 - level:.4g} level would not reject."
    )
    title = f"{100 * level:.4g}% profile intervals"
    return Findings(title, about, table, _verdict(table, layout, places))


def _chosen(layout: ParameterLayout, terms: Iterable[str] | str | None) -> Array:
    """Return the places of the parameters named, each by its label or by its term."""
    if terms is None:
        others = ~layout.of_kind("cutpoint")
        if not others.any() and layout.banded_cuts:
            raise ModelError("The model has only cut points, and many. Name some with terms=.")
        return np.flatnonzero(others if others.any() else ~others)
    return layout.places([terms] if isinstance(terms, str) else terms)


def _limits(maximum: MLEstimate, places: Array, level: float) -> Array:
    layout, optimum = maximum.layout, maximum.optimum
    # At an arbitrary point, no derivative is zero by accident.
    anywhere = layout.jacobian(np.random.default_rng(0).uniform(0.01, 0.02, layout.size))

    at_peak, slopes = layout.natural(maximum.theta), layout.jacobian(maximum.theta)
    setting = cache(partial(_setting, maximum))
    limits = np.empty((len(places), 2))
    for row, place in enumerate(places):
        parameter = Reported(layout, place, anywhere[[place]].nonzero()[1])
        sign = 0 if optimum.signs is None else optimum.signs[place]
        estimate = sign * np.inf if sign else at_peak[place]
        if np.isnan(estimate):
            limits[row] = parameter.range
            continue
        if maximum.without_error[place]:
            limits[row] = np.nan
            continue
        likelihood, basis, start = setting(bool(sign))
        roots = maximum.variance.ratio_roots(layout.labels[place], dense(slopes[[place]]), level)
        for column, (side, root) in enumerate(zip((-1, 1), roots, strict=True)):
            derivatives: Callable[[Array], Derivatives] = likelihood.derivatives
            if isinstance(likelihood, Integrated):  # Its Hessian costs a pass for each parameter.
                kinked = layout.of_kind("sd")[place] and not likelihood.rows.scalar
                passes = _rationed(likelihood) if kinked else likelihood.value_and_gradient
                derivatives = SecantUpdates(passes, start.at.information)
            profile = Profile(parameter, derivatives, likelihood.total_weight, basis, optimum.value)
            at_zero = side < 0 and profile.allows_no_spread(start, root)
            limits[row, column] = 0.0 if at_zero else profile.limit(start, estimate, side, root)
    return limits


def _rationed(likelihood: Integrated) -> Callable[[Array], tuple[float, Array]]:
    """Return a function that fails in time, as a search can circle a spread's kink at zero."""
    passes = count()
    return lambda theta: (
        likelihood.value_and_gradient(theta) if next(passes) < _MOST_PASSES else (-np.inf, theta)
    )


def _setting(
    maximum: MLEstimate, separated: bool
) -> tuple[SmoothLikelihood, Array | None, ProfileStart]:
    """Return the likelihood to follow, the directions in which it is free, and where to start."""
    problem, likelihood = maximum.problem, objective(maximum)
    basis, theta = maximum.optimum.basis, off_zero(problem.layout, maximum.theta)
    # A limit has let go of the very answers that bound an infinite parameter on one side.
    if separated and problem.spec.multilevel:
        likelihood = integrated(problem, rule=maximum.optimum.rule)
        basis, theta = problem.layout.basis, problem.start()
    elif separated:
        likelihood, basis, theta = (
            problem.likelihood.collapsed(),
            problem.layout.basis,
            problem.start(),
        )
    return likelihood, basis, ProfileStart(theta, likelihood.derivatives(theta))


def _verdict(table: pd.DataFrame, layout: ParameterLayout, places: Array) -> str:
    effects = table[layout.of_kind("coef", "threshold", "scale", "sd", "cor")[places]]
    clear = effects.index[(effects["low"] > 0) | (effects["high"] < 0)]
    sentences = []
    if len(effects):
        sentences.append(
            f"The interval excludes zero for {listing(clear, most=20)}."
            if len(clear)
            else "No effect's interval excludes zero."
        )
    if len(unbounded := table.index[np.isinf(table[["low", "high"]]).any(axis=1)]):
        sentences.append(f"The data set no limit on at least one side of {listing(unbounded)}.")
    return " ".join(sentences) or "Unlike Wald intervals, these need not be symmetric."
