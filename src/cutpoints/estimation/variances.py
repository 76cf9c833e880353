"""Which variance a fit gets, and the sampling units and working model that it is built from."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from cutpoints.data.survey import sampling_units
from cutpoints.errors import ModelError
from cutpoints.estimation.request import Request
from cutpoints.estimation.spec import Spec
from cutpoints.estimation.structure import Structure
from cutpoints.inference.bell_mccaffrey import corrected
from cutpoints.inference.covariance import Covariance
from cutpoints.inference.few_groups import Effects, few_groups
from cutpoints.inference.leverage import NOTICEABLE, Axes, principal_axes, screen, whitener
from cutpoints.inference.sandwich import SamplingUnits, Sandwich, sandwich
from cutpoints.inference.variance import Variance
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.groups.rows import lower_triangle
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.roots import Root, information_roots

Roots = Callable[[Array | None], Iterable[Root]]
"""Gives the roots of the information of the marked respondents, or of all."""

# With more effects in a grouping, t and the normal differ by less than 2%, and usually by 0.3%.
_FEW_EFFECTS = 400
_BATCH, _MOST_BATCHES = 50_000, 16


def model_variance(spec: Spec, theta: Array, bread: Covariance) -> Variance:
    """Return the inverse information, corrected if some grouping has few groups."""
    few = [
        bool(group.term.factors) and len(group.groups) * group.width <= _FEW_EFFECTS
        for group in spec.structure.groups
    ]
    if not any(few):
        return Variance(bread)
    own, groupings = _working_model(spec, theta)
    rows, kept = own.rows, [g for g, is_few in zip(groupings, few, strict=True) if is_few]
    for many in (g for g, is_few in zip(groupings, few, strict=True) if not is_few):
        rows = many.absorbed(rows)
        kept = [g._replace(columns=many.absorbed(g.columns)) for g in kept]
    return few_groups(bread, rows, kept)


def textbook_sandwich(request: Request, covariance: Covariance, df: float) -> Sandwich:
    """Say what a sandwich means: a survey design's variance, or robust errors."""
    if request.is_survey:
        reason = (
            "under a survey design the weighted or clustered log-likelihood is not a likelihood"
        )
        return Sandwich(covariance, "design-based", df, reason, has_likelihood=False)
    reason = "robust errors allow the model to be wrong, and the likelihood ratio does not"
    return Sandwich(covariance, "robust", df, reason)


def sandwich_variance(
    spec: Spec, theta: Array, bread: Covariance, scores: Matrix, small_sample: bool
) -> Sandwich:
    """Return the variance that the scatter of the sampling units' scores gives."""
    units, sample = units_of(spec), spec.sample
    totals = units.totals(scores)
    df = units.degrees_of_freedom if small_sample or spec.request.is_survey else np.inf
    plain = textbook_sandwich(spec.request, sandwich(bread, units.scatter(totals)), df)
    if not small_sample:
        return plain
    roots, core = _roots(spec, theta), core_directions(spec.structure)
    information, traces = screen(roots(None), bread, core, len(sample))
    unit = np.arange(len(sample)) if units.unit is None else units.unit
    shares = np.bincount(unit, traces, len(units.stratum))
    heavy = shares > NOTICEABLE * units.multiplicity
    if not heavy.any():
        return plain
    weighted = shares
    if units.weights is not None and not sample.is_counts:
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


def core_directions(structure: Structure) -> Array:
    """Return the free directions in which leverage counts: all but the gaps between cut points.

    A rare answer is all that is known of its gap, yet its count is no less certain for that.
    """
    if structure.banded_cuts:
        cuts, rest = structure.banded_cuts, structure.size - structure.banded_cuts
        return np.eye(rest + 1)[np.append(np.zeros(cuts, int), 1 + np.arange(rest))]
    gaps = np.concatenate([layout.table[1:, 0] for layout in structure.cuts.values()])
    return structure.coordinates.basis[:, ~np.isin(structure.free, gaps)]


def units_of(spec: Spec) -> SamplingUnits:
    """Return the survey's sampling units, or else the widest groups, or else the respondents."""
    if spec.sample.units is not None:
        return spec.sample.units
    everyone = np.ones(len(spec.sample), bool)
    cluster = _outermost_groups(spec) if spec.request.groups else None
    return sampling_units(everyone, everyone, cluster=cluster, counts=spec.sample.weights)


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


def _roots(spec: Spec, theta: Array) -> Roots:
    if not spec.request.multilevel:
        return partial(information_roots, spec.likelihood, theta)
    own, groupings = _working_model(spec, theta)
    for grouping in groupings:
        own = own._replace(rows=grouping.absorbed(own.rows))

    def roots(chosen: Array | None) -> Iterable[Root]:
        yield own if chosen is None else Root(*(part[chosen[own.respondents]] for part in own))
        yield from information_roots(_questions(spec, own=False), theta, chosen)

    return roots


def _questions(spec: Spec, *, own: bool) -> Likelihood:
    """Return the likelihood of the self-assessments, or of the vignettes."""
    where, likelihood = spec.structure.where["coef"], spec.likelihood
    questions = (q for q in likelihood.questions if (q.equation.location.where == where) is own)
    return Likelihood(tuple(questions), likelihood.size)


def _working_model(spec: Spec, theta: Array) -> tuple[Root, list[Effects]]:
    """Return the self-assessments as a linear mixed model, weighted as if no group differed."""
    structure, sample = spec.structure, spec.sample
    blocks, *rest = zip(*information_roots(_questions(spec, own=True), theta), strict=True)
    stack = np.vstack if isinstance(blocks[0], np.ndarray) else partial(sparse.vstack, format="csr")
    own, groupings = Root(stack(blocks), *map(np.concatenate, rest)), []
    for group, members, where in zip(
        structure.groups, spec.members, structure.group_where, strict=True
    ):
        values = group.effects(spec.filled_frame)[:, own.respondents] * own.on_mean
        if (
            not group.term.factors and sample.term_weights is not None
        ):  # Each copy has its own effect.
            values /= np.sqrt(sample.term_weights[own.respondents])
        places = members[own.respondents, None] * group.width + np.arange(group.width)
        columns = sparse.csr_array(
            (values.T.ravel(), places.ravel(), np.arange(0, values.size + 1, group.width)),
            shape=(len(own.respondents), len(group.groups) * group.width),
        )
        labels = [label for label, _ in group.labels[: group.width]]
        groupings.append(Effects(columns, lower_triangle(theta[where], group.width), labels))
    return own, groupings
