"""The model that a report may show: one in which no small group has a part of its own.

Hiding a coefficient is not enough. A small reference level is in every other coefficient, and the
cut points and totals give back what the rest leave out. So the report is of a model fitted again.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from cutpoints.data.coding import spread_out
from cutpoints.data.formula import Terms, variables
from cutpoints.data.formula.code import quoted
from cutpoints.data.frames import column_name
from cutpoints.data.groups import cross_groups
from cutpoints.data.missing import blanked
from cutpoints.data.predictors import is_factor
from cutpoints.data.view.privacy import check_min_group, exposed, is_small, pool, pool_name
from cutpoints.data.view.subset import subset_rows
from cutpoints.errors import CutpointsError, ModelError
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting import bayes, maximum_likelihood
from cutpoints.likelihood.links import Array
from cutpoints.model.problem import Problem
from cutpoints.report.sentences import series


def private_estimate(estimate: Estimate, min_group: int) -> tuple[Estimate, list[str]]:
    """Return the estimate to report, which is this one if it can be, and how it differs."""
    check_min_group(min_group)
    given = estimate.problem
    if min_group == 1:
        return estimate, []
    problem, pooled = given, dict[str, pd.Categorical]()
    try:
        if given.data.nobs < min_group:
            raise ModelError("There are too few people.")
        while True:
            if merges := _merges(problem, min_group):
                problem, pooled = _pooled(problem, merges), pooled | merges
            elif (rows := _exposed(problem, min_group)).any():
                problem = _without(problem, rows)
            elif problem is given:
                return estimate, []
            else:
                break
        again = _fitted_like(estimate, problem)
    except CutpointsError as error:
        raise ModelError(
            f"A report shows no figure for fewer than {min_group} people, and this model cannot "
            "be fitted without its small groups. Merge them or drop their term; or, if nobody "
            f"needs protecting, give min_group=1. {error}"
        ) from None
    steps = []
    if pooled:
        names = series([f"“{given.labels.column(name)}”" for name in pooled])
        steps.append(f"the smallest groups of {names} are pooled")
    if lost := given.data.nobs - problem.data.nobs:
        steps.append(f"{lost:,} whom the predictors would single out are left out")
    return again, [
        f"This page shows no figure for fewer than {min_group} people. To that end "
        f"{' and '.join(steps)}, so its estimates differ from those of the model as given."
    ]


def can_group_by(problem: Problem, name: str, min_group: int) -> bool:
    """Say whether answers may be shown by a column, as `by=` would group or bin it."""
    people = problem.data.weighting.people
    groups = cross_groups(problem.data.frame, name, people=people)[0] + 1
    return not is_small(_sizes(problem, groups), min_group).any()


def large_groups(problem: Problem, title: str, min_group: int) -> Array:
    """Say which groups of a grouping may have their effect drawn, in the order of its groups."""
    place = [group.title for group in problem.layout.groups].index(title)
    members, count = problem.members[place], len(problem.layout.groups[place].groups)
    sizes = np.bincount(members + 1, problem.data.weighting.people, count + 1)[1:]
    return ~pool(sizes, min_group)  # The effects sum to about zero, so one cannot hide alone.


def _terms(problem: Problem) -> Terms:
    spec = problem.spec
    return spec.mean + spec.thresholds + spec.scale + sum(spec.vignette_terms.values(), ())


def _answering(problem: Problem) -> list[Array]:
    """Return the people in each row who answered each question."""
    people = problem.data.weighting.people
    return [people * (codes >= 0) for codes in problem.data.answers.values()]


def _sizes(problem: Problem, groups: Array) -> Array:
    return np.array([np.bincount(groups, people) for people in _answering(problem)]).T


def _merges(problem: Problem, min_group: int) -> dict[str, pd.Categorical]:
    """Pool the small levels of each factor, unless the formula speaks of its levels."""
    frame, terms = problem.data.frame, _terms(problem)
    plain = dict.fromkeys(variables(terms, frame.columns), True)
    for term in terms:
        for name in variables((term,), frame.columns):
            spellings = {name, f"C({name})", f"C({quoted(name)})"}
            others = [each for each in term.factors if each.expr not in spellings]
            plain[name] &= name not in variables((type(term)(others),), frame.columns)
    merges = {}
    for name in (name for name in plain if plain[name] and is_factor(frame[name])):
        levels, codes = frame[name].cat.categories, frame[name].array.codes.astype(np.intp)
        sizes = _sizes(problem, codes + 1)[1:]
        if (pooled := pool(sizes, min_group)).sum() < 2:
            continue
        labels = [str(problem.labels.level(name, level)) for level in levels]
        title = pool_name(labels, sizes, pooled, min_group)
        # The pool stands where its largest member did, so that a large reference level stays one.
        names = np.where(pooled, title, np.array(labels, object))
        large = ~pooled | (sizes.max(axis=1) >= min_group)
        order = list(dict.fromkeys([*names[large], title]))
        values = np.full(len(problem.data.source), None)
        values[problem.data.rows] = np.array([*names, None], object)[codes]
        merges[name] = pd.Categorical(values, order)
    return merges


def _pooled(problem: Problem, merges: dict[str, pd.Categorical]) -> Problem:
    """Rows that the model did not use keep some level, so as not to count as missing it."""
    source = problem.data.source.copy(deep=False)
    for name, values in merges.items():
        own = column_name(source, name)
        unused = blanked(source, name, problem.spec.missing).notna().to_numpy(copy=True)
        unused[problem.data.rows] = False
        values[unused] = values.categories[0]
        source[own] = values
    missing = problem.spec.missing
    if isinstance(missing, dict):
        done = {column_name(source, name) for name in merges}
        missing = {k: codes for k, codes in missing.items() if column_name(source, k) not in done}
    subset = problem.spec.subset
    if isinstance(subset, str) and any(name.lower() in subset.lower() for name in merges):
        subset = _domain(problem)  # The condition may name a level that is gone.
    spec = replace(problem.spec, missing=missing, subset=subset, labels=None)
    return type(problem).prepare(spec, source)


def _domain(problem: Problem) -> Array:
    spec = problem.spec
    return subset_rows(problem.data.source, spec.subset, spec.missing, list(spec.questions)).copy()


def _exposed(problem: Problem, min_group: int) -> Array:
    """Find the rows in a small cell of any term, or in a small difference between terms."""
    frame, length = problem.filled_frame, len(problem.data)
    tables = []
    for term in dict.fromkeys(_terms(problem)):
        names = variables((term,), frame.columns)
        if few := [name for name in names if is_factor(frame[name]) or frame[name].nunique() < 3]:
            tables.append(frame.groupby(few, observed=True).ngroup().to_numpy())
    found = np.zeros(length, bool)
    for design in problem.designs:  # such as I(age > 90), or days of leave that few have
        for raw in design.coding.columns(frame):
            if not isinstance(raw, tuple) or len(raw.rows) < min_group:
                values = spread_out(raw, length)
                rare = values != np.median(values)
                if problem.data.weighting.people[rare].sum() < min_group:
                    found |= rare
    for people in {each.tobytes(): each for each in _answering(problem)}.values():
        found |= exposed(tables, people, min_group)
    return found


def _without(problem: Problem, rows: Array) -> Problem:
    spec, source, kept = problem.spec, problem.data.source, _domain(problem)
    kept[problem.data.rows[rows]] = False
    return type(problem).prepare(replace(spec, subset=kept, labels=None), source)


def _fitted_like(estimate: Estimate, problem: Problem) -> Estimate:
    if isinstance(estimate, Draws):
        chains, draws = estimate.chains.draws.shape[:2]
        return bayes.sample(
            problem,
            draws=draws,
            chains=chains,
            prior=estimate.prior,
            seed=estimate.seed,
            method=estimate.requested_method,
        )
    assert isinstance(estimate, MLEstimate)
    return maximum_likelihood.fit(
        problem,
        robust=estimate.robust,
        small_sample=estimate.small_sample,
        bias_reduction=estimate.bias_reduced,
        quadrature=estimate.quadrature,
    )
