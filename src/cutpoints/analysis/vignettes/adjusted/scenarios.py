"""Groups of respondents, on their own cut points and on somebody else's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.averages import Average
from cutpoints.analysis.grouping import ByGroups, check_same_groups
from cutpoints.data.frames import column_name, is_withheld
from cutpoints.data.groups import By
from cutpoints.errors import ModelError, check_choice, listing, suggestion
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import spread_evenly
from cutpoints.model.rows import threshold_columns

METHODS = ("auto", "swap", "average")
_TOLERANCE = 0.1
_FIRST_PAIRS = 46_368  # A Fibonacci number, for which the golden-ratio lattice is most even.
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Scenarios:
    """Each group's average on its own cut points, and on common ones."""

    estimate: Estimate
    question: str
    grouping: ByGroups
    members: list[Array]
    own: list[Average]
    common: list[Average]
    whose: str
    notes: tuple[str, ...]
    others: tuple["Scenarios", ...] = ()  # those of the imputations after the first


def threshold_variables(estimate: Estimate) -> list[str]:
    """Return the columns that move the cut points."""
    return threshold_columns(estimate.problem.spec, estimate.problem.schema.types)


def assumption(estimate: Estimate) -> str:
    """Say what lets the model tell reporting style from real differences."""
    spec = estimate.problem.spec
    if spec.vignettes:
        return (
            "This assumes that everyone sees the same level in a vignette, and rates it as they "
            "rate themselves."
        )
    return (
        f"Without vignettes, this assumes that the threshold covariates "
        f"({', '.join(map(str, spec.thresholds))}) have no effect on the true level beyond the "
        "predictors. Any such effect is counted as reporting style, and the data cannot show it."
    )


def with_profile(estimate: Estimate, profile: Mapping[str, Any]) -> pd.DataFrame:
    """Return the respondents' threshold covariates, with those in `profile` set to its values."""
    problem = estimate.problem
    known = threshold_variables(estimate)
    source, frame, changed = problem.data.source, problem.data.frame[known], False
    for given, value in profile.items():
        if column_name(source, given) is None and not is_withheld(source, given):
            raise ModelError(f"The data have no column '{given}'. {suggestion(given, known)}")
        if np.ndim(value) or pd.isna(value):
            raise ModelError(f"The profile needs a single value for '{given}', not {value!r}.")
        if (name := column_name(frame, given)) is not None:
            frame[name], changed = value, True
    if not changed:
        raise ModelError(
            f"The profile names nothing that moves the cut points. Give values for some of "
            f"{listing(known)}."
        )
    return frame


def scenarios(
    estimate: Estimate,
    by: By,
    reference: Any,
    method: str,
    question: str | None,
    other_than: Any = None,
) -> Scenarios:
    """Set up the averages. The arguments are those of `adjusted_shares`.

    The default reference is the first group that is not `other_than`.
    """
    check_choice("method", method, METHODS)
    if len(estimate.imputations) > 1:
        each = [
            scenarios(x, by, reference, method, question, other_than) for x in estimate.imputations
        ]
        check_same_groups([list(cases.grouping.labels) for cases in each])
        return replace(each[0], others=tuple(each[1:]))
    known = threshold_variables(estimate)
    spec, data = estimate.problem.spec, estimate.problem.data
    question = spec.answer if question is None else question
    # Respondents keep their own groups' effects, which are part of any real difference.
    own = Predictive.of(estimate, None, question, None)
    usable = own.defined
    grouping = ByGroups.of(estimate.problem, by, usable)
    weights = data.weighting.each

    if isinstance(reference, Mapping):
        if method == "average":
            raise ModelError("method='average' needs a group as the reference, not a profile.")
        place, profile = None, dict(reference)
        whose = ", ".join(f"{name} = {value}" for name, value in profile.items())
    else:
        place = grouping.first(other_than) if reference is None else grouping.place(reference)
        whose, lenders = grouping.names[place], np.flatnonzero(grouping.codes == place)
        profile = {} if method == "average" else _shared_values(estimate, grouping, lenders, known)
        if method == "swap" and not profile:
            raise ModelError(
                f"method='swap' needs groups that are single values of the threshold covariates "
                f"({listing(known)}). Use method='average'."
            )
    if profile or place is None:
        frame = with_profile(estimate, profile)
        swapped = Predictive.of(estimate, None, question, own.groups, thresholds_of=frame)
        usable &= swapped.defined
        kept = [name for name in known if column_name(pd.DataFrame([profile]), name) is None]
        how = f"Everyone gets the cut points of {whose}"
        how += f", keeping their own values of {', '.join(kept)}." if kept else "."
    else:
        how = f"Everyone is rated on the cut points of each respondent in {whose}, on average."

    members = [np.flatnonzero(usable & (grouping.codes == k)) for k in range(len(grouping.groups))]
    if empty := [name for name, rows in zip(grouping.names, members, strict=True) if not len(rows)]:
        raise ModelError(
            f"The linear thresholds cross for everyone in {listing(empty)}. Choose another "
            "reference, or use form='exponential'."
        )
    owns = [Average.of(own.take(rows), weights[rows]) for rows in members]
    if profile or place is None:
        common = [Average.of(swapped.take(rows), weights[rows]) for rows in members]
    else:
        common = [_paired(average, owns[place], data.nobs) for average in owns]
    people = data.weighting.people
    lost = int(people.sum() - sum(people[rows].sum() for rows in members))
    notes = [
        how + f" Weighted by {spec.weights}." * bool(spec.weights),
        f"Left out for lacking a group or a predictor, or for crossed cut points: {lost:,}."
        * bool(lost),
        own.groups.description * (question in spec.answers),
        assumption(estimate),
    ]
    return Scenarios(
        estimate, question, grouping, members, owns, common, whose, tuple(filter(None, notes))
    )


def _shared_values(
    estimate: Estimate, grouping: ByGroups, rows: Array, known: list[str]
) -> dict[str, Any]:
    """Return the values of the threshold covariates that define a group, if any do."""
    frame = estimate.problem.data.frame[known].take(rows)
    names = [column_name(frame, name) for name in grouping.columns]
    if any(name is None or frame[name].nunique() > 1 for name in names):
        return {}
    return {str(name): frame[name].iloc[0] for name in names}


def _paired(rated: Average, raters: Average, people: int) -> Average:
    """Average over every pair of one person's level and another's cut points.

    If they are many, a lattice of pairs that is even in both stands for them all. It grows until
    it agrees with a shifted one, to a fraction of the error of a share among so many `people`.
    """
    rated, raters, theta = rated.merged(), raters.merged(), rated.predictive.parameters.theta
    mine, theirs = rated.predictive.equation, raters.predictive.equation

    def pairs(first: Array, second: Array, weights: Array | None = None) -> Average:
        chosen = rated.predictive.take(first)
        equation = replace(chosen.equation, thresholds=theirs.thresholds.take(second))
        return Average.of(replace(chosen, equation=equation), weights)

    def lattice(size: int, shift: float) -> Average:
        steps = np.arange(size) + shift
        return pairs(
            spread_evenly(rated.weights, steps / size, mine.mean(theta)),
            spread_evenly(raters.weights, steps * _GOLDEN % 1, theirs.cuts(theta).sum(axis=0)),
        )

    size = _FIRST_PAIRS
    while size < mine.length * theirs.length:
        found = lattice(size, 0.5)
        shares, others = found(theta), lattice(size, 0.1)(theta)
        if not ((shares - others) ** 2 * people > _TOLERANCE**2 * shares + 1e-12).any():
            return found
        size = round(size / _GOLDEN**3)
    first, second = np.divmod(np.arange(mine.length * theirs.length), theirs.length)
    return pairs(first, second, rated.weights[first] * raters.weights[second])
