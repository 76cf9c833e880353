"""Profile likelihood intervals for any reported parameter."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from cutpoints.analysis.findings import Findings
from cutpoints.analysis.profile_path import Foothold, Profile, Reported, off_zero
from cutpoints.analysis.ratio import check_ratio
from cutpoints.errors import ModelError, listing, suggestion
from cutpoints.estimation.estimate import check_level
from cutpoints.estimation.fitting import objective
from cutpoints.estimation.maximum import Maximum
from cutpoints.estimation.structure import Structure
from cutpoints.likelihood.links import Array
from cutpoints.parallel import one_blas_thread


def profile_intervals(
    maximum: Maximum, terms: Iterable[str] | str | None = None, level: float = 0.95
) -> Findings:
    """Return the values that a likelihood-ratio test would not reject."""
    check_level(level)
    check_ratio(maximum, "A profile interval", "tidy() has intervals that are.")
    structure = maximum.structure
    places = _chosen(structure, terms)
    with one_blas_thread():
        limits = _limits(maximum, places, float(special.ndtri((1 + level) / 2)))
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
    places: list[int] = []
    for name in [terms] if isinstance(terms, str) else terms:
        found = [k for k, item in enumerate(structure.parameters) if item.label == name] or [
            k for k, item in enumerate(structure.parameters) if item.term == name
        ]
        if not found:
            raise ModelError(
                f"The model has no parameter or term '{name}'. {suggestion(name, structure.labels)}"
            )
        places += found
    if not places:
        raise ModelError("terms= names no parameter. Name one or more, or leave it out.")
    return np.array(list(dict.fromkeys(places)))


def _limits(maximum: Maximum, places: Array, root: float) -> Array:
    spec, structure, peak = maximum.spec, maximum.structure, maximum.peak
    # At an arbitrary point, no derivative is zero by accident.
    anywhere = structure.jacobian(np.random.default_rng(0).uniform(0.01, 0.02, structure.size))

    @cache
    def setting(separated: bool) -> tuple:
        # A limit has let go of the very answers that bound an infinite parameter on one side.
        likelihood = spec.likelihood.collapsed() if separated else objective(maximum)
        theta = spec.start() if separated else off_zero(structure, maximum.theta)
        basis = structure.basis if separated else peak.basis
        return likelihood, basis, Foothold(theta, likelihood.derivatives(theta))

    limits = np.full((len(places), 2), np.nan)
    for row, place in enumerate(places):
        parameter = Reported(structure, place, anywhere[[place]].nonzero()[1])
        sign = 0 if peak.signs is None else peak.signs[place]
        estimate = sign * np.inf if sign else maximum.point.estimate[place]
        if np.isnan(estimate):
            limits[row] = parameter.range
        elif sign and spec.request.multilevel:
            limits[row, int(sign > 0)] = estimate
        else:
            likelihood, basis, start = setting(bool(sign))
            profile = Profile(parameter, likelihood, basis, peak.value, drifts=bool(sign))
            limits[row] = [profile.limit(start, estimate, side, root) for side in (-1, 1)]
    return limits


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
