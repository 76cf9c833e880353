"""Groups of respondents, on their own cut points and on somebody else's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutpoints.analysis.effects.averages import Average
from cutpoints.analysis.effects.changes import Variables
from cutpoints.analysis.grouping import ByGroups, check_same_groups
from cutpoints.analysis.vignettes.adjusted.known_groups import absent_from_mean, check_cuts_differ
from cutpoints.analysis.vignettes.adjusted.standard import GOLDEN, Standard, standardised
from cutpoints.choices import Adjustment
from cutpoints.data.frames import column_name
from cutpoints.data.groups import By
from cutpoints.errors import ModelError, check_choice, listing
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.estimates.reference import POOLED, Reference
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import spread_evenly
from cutpoints.model.rows import threshold_columns

_TOLERANCE = 0.1
_FIRST_PAIRS = 46_368  # A Fibonacci number, for which the golden-ratio lattice is most even.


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


def scenarios(
    estimate: Estimate,
    by: By,
    reference: Any,
    method: str,
    question: str | None,
    at: Standard | None = None,
    other_than: Any = None,
) -> Scenarios:
    """Set up the averages. The arguments are those of `adjusted_shares`.

    The default reference is the first group that is not `other_than`.
    """
    check_choice("method", method, Adjustment)
    if len(estimate.imputations) > 1:
        each = [
            scenarios(x, by, reference, method, question, at, other_than)
            for x in estimate.imputations
        ]
        check_same_groups([list(cases.grouping.labels) for cases in each])
        return replace(each[0], others=tuple(each[1:]))
    problem, spec, data = estimate.problem, estimate.problem.spec, estimate.problem.data
    question = spec.answer if question is None else question
    # Respondents keep their own groups' effects, which are part of any real difference.
    own = Predictive.of(estimate, None, question, None)
    grouping = ByGroups.of(problem, by, own.defined)
    check_cuts_differ(problem, grouping)
    place, lender = _lender(estimate, grouping, reference, method, other_than)
    frame, codes, weights, standard = standardised(Variables(estimate, question), grouping, at)
    if at is not None:
        own = Predictive.of(estimate, frame, question, own.groups)
    swapped = (
        own if lender is None else Predictive.of(estimate, frame, question, own.groups, lender)
    )
    codes = np.where(own.defined & swapped.defined, codes, -1)

    places = range(len(grouping.groups))
    averaged = [np.flatnonzero(codes == k) for k in places]
    if empty := [
        name for name, rows in zip(grouping.names, averaged, strict=True) if not len(rows)
    ]:
        raise ModelError(
            f"The linear thresholds cross for everyone in {listing(empty)}. Choose another "
            "reference, or use form='exponential'."
        )
    owns = [Average.of(own.take(rows), weights[rows]) for rows in averaged]
    if lender is None:
        whose = grouping.names[place]
        common = [_paired(average, owns[place], data.nobs) for average in owns]
        how = f"Everyone is rated on the cut points of each respondent in {whose}, on average."
    else:
        whose = lender.whose if place < 0 else grouping.names[place]
        common = [Average.of(swapped.take(rows), weights[rows]) for rows in averaged]
        how = lender.description(problem, whose)
    members = averaged if at is None else [np.flatnonzero(grouping.codes == k) for k in places]
    people = data.weighting.people
    lost = int(people.sum() - sum(people[rows].sum() for rows in members))
    is_self = question in spec.answers
    level_alike = absent_from_mean(problem, grouping) if spec.vignettes and is_self else []
    notes = [
        f"The formula lacks {listing(level_alike)}, so these groups are assumed to differ in their "
        "true level only as the predictors do: add it, to estimate the real difference."
        * bool(level_alike),
        how + f" Weighted by {spec.weights}." * bool(spec.weights),
        standard,
        f"Left out for lacking a group or a predictor, or for crossed cut points: {lost:,}."
        * bool(lost),
        "Standardised rows whose cut points cross are left out."
        * bool(standard and codes.min() < 0),
        own.groups.description * is_self,
        assumption(estimate),
    ]
    return Scenarios(
        estimate, question, grouping, members, owns, common, whose, tuple(filter(None, notes))
    )


def is_group(grouping: ByGroups, reference: Any) -> bool:
    """Say whether a reference names one of the groups, and is not a profile or pooled."""
    if isinstance(reference, str) and reference == POOLED:
        return POOLED in grouping.labels
    return not isinstance(reference, Mapping | Reference)


def _lender(
    estimate: Estimate, grouping: ByGroups, reference: Any, method: str, other_than: Any
) -> tuple[int, Reference | None]:
    """Return the reference group's place or -1, and its cut points unless they are averaged."""
    problem, known = estimate.problem, threshold_variables(estimate)
    if not is_group(grouping, reference):
        if method == "average":
            raise ModelError("method='average' needs a group as the reference, not a profile.")
        return -1, Reference.of(problem, reference)
    place = grouping.first(other_than) if reference is None else grouping.place(reference)
    frame = problem.data.frame[known].take(np.flatnonzero(grouping.codes == place))
    names = [column_name(frame, name) for name in grouping.columns]
    if method != "average" and all(x is not None and frame[x].nunique() == 1 for x in names):
        return place, Reference({str(name): frame[name].iloc[0] for name in names})
    if method == "swap":
        raise ModelError(
            f"method='swap' needs groups that are single values of the threshold covariates "
            f"({listing(known)}). Use method='average'."
        )
    return place, None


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
            spread_evenly(raters.weights, steps * GOLDEN % 1, theirs.cuts(theta).sum(axis=0)),
        )

    size = _FIRST_PAIRS
    while size < mine.length * theirs.length:
        found = lattice(size, 0.5)
        shares, others = found(theta), lattice(size, 0.1)(theta)
        if not ((shares - others) ** 2 * people > _TOLERANCE**2 * shares + 1e-12).any():
            return found
        size = round(size / GOLDEN**3)
    first, second = np.divmod(np.arange(mine.length * theirs.length), theirs.length)
    return pairs(first, second, rated.weights[first] * raters.weights[second])
