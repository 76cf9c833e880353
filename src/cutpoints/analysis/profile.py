"""Profile likelihood intervals for any reported parameter."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import count

import numpy as np
import pandas as pd

from cutpoints.analysis.findings import Findings
from cutpoints.analysis.profile_path import Foothold, Profile, Reported, off_zero
from cutpoints.analysis.ratio import check_ratio
from cutpoints.errors import ModelError, listing
from cutpoints.estimation.estimate import check_level
from cutpoints.estimation.fitting import objective
from cutpoints.estimation.integration import integrated
from cutpoints.estimation.maximum import Maximum
from cutpoints.estimation.multilevel import with_spreads
from cutpoints.estimation.structure import Structure
from cutpoints.inference.newton import SecantUpdates
from cutpoints.inference.target import SmoothLikelihood
from cutpoints.likelihood.columns import dense
from cutpoints.likelihood.groups.integral import Integrated
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import Array
from cutpoints.parallel import one_blas_thread

_MOST_PASSES = 400


def profile_intervals(
    maximum: Maximum, terms: Iterable[str] | str | None = None, level: float = 0.95
) -> Findings:
    """Return the values that a likelihood-ratio test would not reject."""
    check_level(level)
    check_ratio(maximum, "A profile interval", "The intervals in the table of estimates are.")
    structure = maximum.structure
    places = _chosen(structure, terms)
    with one_blas_thread():
        limits = _limits(maximum, places, level)
    table = pd.DataFrame(limits, structure.labels[places].rename("term"), ["low", "high"])
    table.insert(0, "estimate", maximum.point.estimate[places])
    failed = "The likelihood could not be followed to a limit that is left blank."
    table["note"] = np.where(np.isnan(limits).any(axis=1), failed, "")
    about = (
        f"The values that a likelihood-ratio test at the {1 - level:.4g} level would not reject."
    )
    title = f"{100 * level:.4g}% profile intervals"
    return Findings(title, about, table, _verdict(table, structure, places))


def _chosen(structure: Structure, terms: Iterable[str] | str | None) -> Array:
    """Return the places of the parameters named, each by its label or by its term."""
    if terms is None:
        others = ~structure.of_kind("cutpoint")
        if not others.any() and structure.banded_cuts:
            raise ModelError("The model has only cut points, and many. Name some with terms=.")
        return np.flatnonzero(others if others.any() else ~others)
    return structure.places([terms] if isinstance(terms, str) else terms)


def _limits(maximum: Maximum, places: Array, level: float) -> Array:
    structure, peak = maximum.structure, maximum.peak
    # At an arbitrary point, no derivative is zero by accident.
    anywhere = structure.jacobian(np.random.default_rng(0).uniform(0.01, 0.02, structure.size))

    slopes = structure.jacobian(maximum.theta)
    setting = cache(partial(_setting, maximum))
    limits = np.empty((len(places), 2))
    for row, place in enumerate(places):
        parameter = Reported(structure, place, anywhere[[place]].nonzero()[1])
        sign = 0 if peak.signs is None else peak.signs[place]
        estimate = sign * np.inf if sign else maximum.point.estimate[place]
        if np.isnan(estimate):
            limits[row] = parameter.range
            continue
        if maximum.without_error[place]:
            limits[row] = np.nan
            continue
        likelihood, basis, start = setting(bool(sign))
        roots = maximum.variance.ratio_roots(structure.labels[place], dense(slopes[[place]]), level)
        for column, (side, root) in enumerate(zip((-1, 1), roots, strict=True)):
            derivatives: Callable[[Array], Derivatives] = likelihood.derivatives
            if isinstance(likelihood, Integrated):  # Its Hessian costs a pass for each parameter.
                kinked = structure.of_kind("sd")[place] and not likelihood.rows.scalar
                passes = _rationed(likelihood) if kinked else likelihood.value_and_gradient
                derivatives = SecantUpdates(passes, start.at.information)
            profile = Profile(parameter, derivatives, likelihood.total_weight, basis, peak.value)
            at_zero = side < 0 and profile.allows_no_spread(start, root)
            limits[row, column] = 0.0 if at_zero else profile.limit(start, estimate, side, root)
    return limits


def _rationed(likelihood: Integrated) -> Callable[[Array], tuple[float, Array]]:
    """Return a function that fails in time, as a search can circle a spread's kink at zero."""
    passes = count()
    return lambda theta: (
        likelihood.value_and_gradient(theta) if next(passes) < _MOST_PASSES else (-np.inf, theta)
    )


def _setting(maximum: Maximum, separated: bool) -> tuple[SmoothLikelihood, Array | None, Foothold]:
    """Return the likelihood to follow, the directions in which it is free, and where to start."""
    spec, likelihood = maximum.spec, objective(maximum)
    basis, theta = maximum.peak.basis, off_zero(spec.structure, maximum.theta)
    # A limit has let go of the very answers that bound an infinite parameter on one side.
    if separated and spec.request.multilevel:
        likelihood = integrated(spec, rule=maximum.peak.rule)
        basis, theta = spec.structure.basis, with_spreads(spec, spec.start())
    elif separated:
        likelihood, basis, theta = spec.likelihood.collapsed(), spec.structure.basis, spec.start()
    return likelihood, basis, Foothold(theta, likelihood.derivatives(theta))


def _verdict(table: pd.DataFrame, structure: Structure, places: Array) -> str:
    effects = table[structure.of_kind("coef", "threshold", "scale", "sd", "cor")[places]]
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
