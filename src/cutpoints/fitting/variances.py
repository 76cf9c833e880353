"""Which variance a fit gets, and the sampling units and working model that it is built from."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from cutpoints.data.survey import sampling_units
from cutpoints.errors import ModelError
from cutpoints.fitting.graded import trait_roots
from cutpoints.inference.covariance import Covariance
from cutpoints.inference.variances.bell_mccaffrey import corrected
from cutpoints.inference.variances.few_groups import Effects, few_groups
from cutpoints.inference.variances.leverage import (
    NOTICEABLE,
    Axes,
    principal_axes,
    screen,
    whitener,
)
from cutpoints.inference.variances.sandwich import SamplingUnits, Sandwich, sandwich
from cutpoints.inference.variances.variance import FEW_PER_SLOPE, FewAnswers, Variance
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.rows import lower_triangle
from cutpoints.likelihood.roots import Root, information_roots
from cutpoints.model.graded import GradedProblem
from cutpoints.model.layout import ParameterLayout
from cutpoints.model.problem import Problem
from cutpoints.model.spec import ModelSpec

Roots = Callable[[Array | None], Iterable[Root]]
"""Gives the roots of the information of the marked respondents, or of all."""

# With more effects in a grouping, t and the normal differ by less than 2%, and usually by 0.3%.
_FEW_EFFECTS = 400

_BATCH, _MOST_BATCHES = 50_000, 16


def model_variance(problem: Problem, theta: Array, bread: Covariance) -> Variance:
    """Return the inverse information, corrected if the answers or some groups are few."""
    if not problem.spec.multilevel:
        layout = problem.layout
        slopes = layout.dimension - sum(cuts.free_rows for cuts in layout.cuts.values())
        answers = problem.data.nobs * len(problem.spec.questions)
        if slopes and answers < FEW_PER_SLOPE * (slopes + 1):
            return FewAnswers.of(bread, answers, slopes)
    few = [
        bool(group.term.factors) and len(group.groups) * group.width <= _FEW_EFFECTS
        for group in problem.layout.groups
    ]
    if not any(few):
        return Variance(bread)
    own, groupings = _working_model(problem, theta)
    rows, kept = own.rows, [g for g, is_few in zip(groupings, few, strict=True) if is_few]
    for many in (g for g, is_few in zip(groupings, few, strict=True) if not is_few):
        rows = many.absorbed(rows)
        kept = [g._replace(columns=many.absorbed(g.columns)) for g in kept]
    return few_groups(bread, rows, kept)


def textbook_sandwich(spec: ModelSpec, covariance: Covariance, df: float) -> Sandwich:
    """Say what a sandwich means: a survey design's variance, or robust errors."""
    if spec.design:
        reason = (
            "under a survey design the weighted or clustered log-likelihood is not a likelihood"
        )
        return Sandwich(covariance, "design-based", df, reason, has_likelihood=False)
    reason = "robust errors allow the model to be wrong, and the likelihood ratio does not"
    return Sandwich(covariance, "robust", df, reason)


def sandwich_variance(
    problem: Problem, theta: Array, bread: Covariance, scores: Matrix, small_sample: bool
) -> Sandwich:
    """Return the variance that the scatter of the sampling units' scores gives."""
    units, data = units_of(problem), problem.data
    totals = units.totals(scores)
    df = units.degrees_of_freedom if small_sample or problem.spec.design else np.inf
    plain = textbook_sandwich(problem.spec, sandwich(bread, units.scatter(totals)), df)
    if not small_sample:
        return plain
    roots, core = (
        trait_roots(problem, theta, bread)
        if isinstance(problem, GradedProblem)
        else (_roots(problem, theta), core_directions(problem.layout, bread))
    )
    information, traces = screen(roots(None), bread, core, len(data))
    unit = np.arange(len(data)) if units.unit is None else units.unit
    shares = np.bincount(unit, traces, len(units.stratum))
    heavy = shares > NOTICEABLE * units.multiplicity
    if not heavy.any():
        return plain
    weighted = shares
    if data.weighting.sampling is not None:
        weighted = np.bincount(unit, traces * units.weights, len(shares))
    light = (weighted * units.unsampled[units.stratum])[~heavy].sum()
    weights = weighted / np.maximum(shares, 1e-300), light / max(shares[~heavy].sum(), 1e-300)

    white, found = core @ whitener(information), []
    batches = min(1 + int(heavy[unit].sum()) // _BATCH, _MOST_BATCHES, int(heavy.sum()))
    batch = np.where(heavy, np.cumsum(heavy) % batches, -1)[unit]
    for number in range(batches):
        parts = [(root.rows @ white, unit[root.respondents]) for root in roots(batch == number)]
        rows, owners = map(np.concatenate, zip(*parts, strict=True))
        found.append(principal_axes(rows / np.sqrt(units.multiplicity[owners, None]), owners))
    axes = Axes(*map(np.concatenate, zip(*found, strict=True)))
    return corrected(plain, bread, white, axes, units, totals, weights)


def core_directions(layout: ParameterLayout, bread: Covariance) -> Array:
    """Return the free directions in which leverage counts: all but the gaps between cut points.

    A rare answer is all that is known of its gap, yet its count is no less certain for that.
    """
    if layout.banded_cuts:
        cuts, rest = layout.banded_cuts, layout.size - layout.banded_cuts
        return np.eye(rest + 1)[np.append(np.zeros(cuts, int), 1 + np.arange(rest))]
    gaps = np.concatenate([cut_layout.table[1:, 0] for cut_layout in layout.cuts.values()])
    others = layout.coordinates.basis[:, ~np.isin(layout.free, gaps)]
    if not layout.cut_layout().design.width:
        return others
    # With covariates, holding a gap fixed depends on where they are centred. The directions v
    # with g' H v = 0 for every gap g do not: they are v = inverse(H) w, with g' w = 0.
    return linalg.orth(bread.times(others), rcond=1e-12)


def units_of(problem: Problem) -> SamplingUnits:
    """Return the widest groups, or else the survey's sampling units, or else the respondents."""
    if problem.data.units is not None and not problem.spec.groups:
        return problem.data.units
    everyone = np.ones(len(problem.data), bool)
    cluster = _outermost_groups(problem) if problem.spec.groups else None
    return sampling_units(everyone, everyone, problem.data.weighting, cluster=cluster)


def _outermost_groups(problem: Problem) -> pd.Series:
    term = min(
        (g for g in problem.layout.groups if g.term.factors), key=lambda g: len(g.groups)
    ).term
    codes = (
        problem.data.frame.groupby(list(term.factors), observed=True, dropna=False)
        .ngroup()
        .to_numpy()
    )
    for members in problem.members:
        placed = members >= 0
        if len(np.unique(members[placed] * (codes.max() + 1) + codes[placed])) > members.max() + 1:
            raise ModelError(
                "Robust or weighted errors need independent groups, and these groupings are "
                "crossed. Leave robust= and weights= out, or keep groupings that are nested."
            )
    return pd.Series(pd.Categorical(codes), name=term.name)


def _roots(problem: Problem, theta: Array) -> Roots:
    if not problem.spec.multilevel:
        return partial(information_roots, problem.likelihood, theta)
    own, groupings = _working_model(problem, theta)
    for grouping in groupings:
        own = own._replace(rows=grouping.absorbed(own.rows))

    def roots(chosen: Array | None) -> Iterable[Root]:
        yield own if chosen is None else Root(*(part[chosen[own.respondents]] for part in own))
        yield from information_roots(_questions(problem, moved=False), theta, chosen)

    return roots


def _questions(problem: Problem, *, moved: bool) -> Likelihood:
    """Return the likelihood of the questions that random effects move, or of the others."""
    names = {name for group in problem.layout.groups for name in group.questions}
    questions = (q for q in problem.likelihood.questions if (q.equation.question in names) is moved)
    return Likelihood(tuple(questions), problem.likelihood.size)


def _working_model(problem: Problem, theta: Array) -> tuple[Root, list[Effects]]:
    """Return the questions with effects as a linear mixed model, weighted as if none differed."""
    layout, data, moved = problem.layout, problem.data, _questions(problem, moved=True)
    roots = [
        (question.equation.question, root)
        for question in moved.questions
        for root in information_roots(replace(moved, questions=(question,)), theta)
    ]
    blocks, *rest = zip(*(root for _, root in roots), strict=True)
    stack = np.vstack if isinstance(blocks[0], np.ndarray) else partial(sparse.vstack, format="csr")
    own, groupings = Root(stack(blocks), *map(np.concatenate, rest)), []
    for group, members, where in zip(
        layout.groups, problem.members, layout.group_where, strict=True
    ):
        rates = np.concatenate([group.move(name, where).rate * r.on_mean for name, r in roots])
        values = group.effects(problem.filled_frame)[:, own.respondents] * rates
        if (
            not group.term.factors and data.weighting.scaled is not None
        ):  # Each copy has its own effect.
            values /= np.sqrt(data.weighting.scaled[own.respondents])
        places = members[own.respondents, None].clip(0) * group.width + np.arange(group.width)
        columns = sparse.csr_array(
            (values.T.ravel(), places.ravel(), np.arange(0, values.size + 1, group.width)),
            shape=(len(own.respondents), len(group.groups) * group.width),
        )
        labels = [label for label, _ in group.labels[: group.width]]
        root = lower_triangle(theta[where], group.width)
        groupings.append(Effects(columns, root, labels, where.start))
    return own, groupings
