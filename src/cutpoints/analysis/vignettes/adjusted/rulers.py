"""The cut points of a few people or groups, on one latent scale with the vignettes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.averages import Average
from cutpoints.analysis.grouping import ByGroups
from cutpoints.analysis.vignettes.adjusted.known_groups import check_cuts_differ
from cutpoints.analysis.vignettes.adjusted.people import cut_rates, cuts_predictive
from cutpoints.analysis.vignettes.adjusted.scenarios import (
    assumption,
    threshold_variables,
)
from cutpoints.data.groups import By
from cutpoints.errors import ModelError
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.estimates.reference import Reference
from cutpoints.likelihood.bounds import add_totals
from cutpoints.likelihood.links import Array

_MOST_RULERS = 60
_OFF_THE_SCALE = 25.0  # Errors this far from the middle cut point mean that it went to a limit.


@dataclass(frozen=True)
class Rulers:
    """Cut points as (ruler, cut), infinite where they lie at a limit, and a level to read off."""

    names: list[str]
    by: str | None
    cuts: Array
    levels: list
    vignettes: dict[str, float]
    latent: float
    question: str
    notes: str

    @property
    def answers(self) -> list:
        """The answer that each ruler gives to the marked level."""
        return [self.levels[place] for place in (self.cuts < self.latent).sum(axis=1)]


def rulers(
    estimate: Estimate, people: Sequence[Any], by: By | None, latent: float | None
) -> Rulers:
    """Average the cut points of each profile or group over the respondents."""
    known = threshold_variables(estimate)
    problem, layout = estimate.problem, estimate.layout
    if latent is not None and not (isinstance(latent, Real) and np.isfinite(latent)):
        raise ModelError(f"latent={latent!r} must be a number on the scale of the cut points.")
    weights, labels = problem.data.weighting.each, problem.labels
    if people:
        profiles = _profiles(people, by)
        names, heading = (
            [
                "\n".join(f"{labels.brief(k)} = {labels.level(k, v)}" for k, v in p.items())
                for p in profiles
            ],
            None,
        )
        tables = (
            Reference.profile(problem, p).table(problem, problem.data.frame) for p in profiles
        )
        predictives = [cuts_predictive(estimate, table, None) for table in tables]
        averages = [_AverageCuts.of(predictive, weights) for predictive in predictives]
        partial = any(len(profile) < len(known) for profile in profiles)
        how = "Covariates that are not named are averaged over the respondents." * partial
    else:
        grouping = ByGroups.of(problem, known[0] if by is None else by)
        check_cuts_differ(problem, grouping)
        labels = problem.labels_for({"by": grouping.columns})
        names = list(map(labels.group, grouping.labels))
        heading = ", ".join(map(labels.brief, grouping.columns))
        everyone = cuts_predictive(estimate, problem.data.frame, None)
        members = (np.flatnonzero(grouping.codes == k) for k in range(len(names)))
        averages = [_AverageCuts.of(everyone.take(rows), weights[rows]) for rows in members]
        how = "Each group's cut points are the average of its respondents'."
    if len(names) > _MOST_RULERS:
        raise ModelError(
            f"That would be {len(names)} rows of cut points, and one picture holds {_MOST_RULERS}. "
            "Group by columns with fewer values."
        )
    cuts = np.array([_mean_cuts(estimate, average) for average in averages])
    if (np.diff(cuts) < 0).any():
        raise ModelError(
            "The linear thresholds cross for these people, so they do not divide the scale. "
            "Choose others, or use form='exponential'."
        )
    away = (cuts - np.median(cuts)) / layout.latent_units(estimate.theta)[1]
    far = _OFF_THE_SCALE if layout.link.log_concave else _OFF_THE_SCALE**4
    cuts = np.where(np.abs(away) > far, np.copysign(np.inf, away), cuts)
    means = estimate.point.estimate[layout.of_kind("vignette")]
    levels = layout.cut_layout().kept_levels
    notes = [how, None if problem.spec.vignettes else assumption(estimate)]
    return Rulers(
        names,
        heading,
        cuts,
        list(map(labels.answer, levels)),
        {
            labels.brief(name): mean
            for name, mean in zip(problem.spec.vignettes, means, strict=True)
            if np.isfinite(mean)
        },
        _most_disputed(cuts) if latent is None else float(latent),
        labels.column(problem.spec.answer),
        " ".join(filter(None, notes)),
    )


def _profiles(people: Sequence[Any], by: By | None) -> list[dict]:
    if by is not None or not all(isinstance(each, Mapping | pd.Series) for each in people):
        raise ModelError(
            "Give either people, each as a dict like {'country': 'Mexico', 'age': 40}, or the "
            "grouping columns as by=."
        )
    return [dict(each) for each in people]


class _AverageCuts(Average):
    def values(self, part: Predictive, theta: Array) -> Array:
        return part.equation.cuts(theta)

    def total_gradients(self, part: Predictive, theta: Array, weights: Array) -> Array:
        gradients = np.zeros((part.equation.levels - 1, len(theta)))
        for edge, gradient in enumerate(gradients, 1):
            rates = cut_rates(edge, part.equation, theta)
            add_totals(gradient, [(x, where, rate * weights) for x, where, rate in rates])
        return gradients


def _mean_cuts(estimate: Estimate, average: Average) -> Array:
    cuts = average.as_quantity()
    parameters = average.predictive.parameters
    return parameters.expected(lambda theta: estimate.layout.latent(theta, cuts(theta)))


def _most_disputed(cuts: Array) -> float:
    """Return the middle of the stretch that gets the most different answers; the widest such."""
    edges = np.unique(cuts[np.isfinite(cuts)])
    if len(edges) < 2:
        return float(edges.sum()) + 0.5
    middles = (edges[1:] + edges[:-1]) / 2
    answers = (cuts[:, :, None] < middles).sum(axis=1)
    # A stretch too narrow to see would make a poor example.
    spread = answers.std(axis=0) * np.minimum(np.diff(edges) / np.ptp(edges), 0.03)
    return float(middles[np.lexsort((np.diff(edges), spread.round(12)))[-1]])
