"""A multilevel estimate seen from known groups, a new group, or the whole population.

A view appends group effects to the parameter vector, so every analysis works on it unchanged.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from cutpoints.data.frames import column_name
from cutpoints.data.predictors import coded_like
from cutpoints.errors import DataError, ModelError, check_choice, listing
from cutpoints.estimation.draws import Draws
from cutpoints.estimation.estimate import Estimate
from cutpoints.estimation.groupings import GroupLayout
from cutpoints.estimation.limits import Peaked
from cutpoints.estimation.maximum import Maximum
from cutpoints.estimation.predictor import Predictor
from cutpoints.estimation.spec import Spec
from cutpoints.inference.covariance import Covariance
from cutpoints.inference.sampling import Chains
from cutpoints.likelihood.columns import Index, Matrix, Sparse
from cutpoints.likelihood.groups.curvature import Curvature, block_diagonal
from cutpoints.likelihood.groups.rows import lower_triangle
from cutpoints.likelihood.links import Array

GROUPS = ("known", "new", "population")
_NEW_GROUP_DRAWS = 4_000
_OTHER_GROUPS = "For other groups use groups='new' or groups='population' (--groups)."


@dataclass(frozen=True)
class GroupView:
    """For each grouping, the groups whose effects follow the parameters, or None for none."""

    chosen: tuple[Array | None, ...]
    new: bool
    caution: str | None
    limit: Peaked | None = None  # of a fit with separation, around which a new group is drawn

    def places(self, spec: Spec) -> list[slice]:
        """Return where each grouping's effects stand in the longer vector."""
        places, start = [], spec.structure.size
        for group, chosen in zip(spec.structure.groups, self.chosen, strict=True):
            places.append(
                slice(start, start + (0 if chosen is None else len(chosen) * group.width))
            )
            start = places[-1].stop
        return places

    def apply(self, spec: Spec, predictor: Predictor, frame: pd.DataFrame) -> Predictor:
        """Put these effects into the mean of a predictor that averages over all of them."""
        places, length = self.places(spec), predictor.length
        unknown, entries, lost = [], [], np.zeros(length, bool)
        for k, (index, chosen) in enumerate(zip(predictor.unknown, self.chosen, strict=True)):
            group = spec.structure.groups[k]
            # Only the fitted rows say which respondent they are.
            if chosen is None or not (group.term.factors or frame is spec.sample.frame):
                unknown.append(index)
                continue
            members = np.zeros(length, int) if self.new else _members(spec, k, frame)
            lost |= members < 0
            first = (
                places[k].start - places[0].start + np.searchsorted(chosen, members) * group.width
            )
            entries.append((index.columns.dense(), first + np.arange(group.width)[:, None]))
        if not entries:
            return predictor
        values, columns = (np.concatenate(arrays).T for arrays in zip(*entries, strict=True))
        where = slice(places[0].start, places[-1].stop)
        ends = np.arange(0, values.size + 1, values.shape[1])
        matrix = sparse.csr_array(
            (values.ravel(), columns.ravel(), ends), (length, where.stop - where.start)
        )
        effects = Index(Sparse(matrix, np.zeros(matrix.shape[1])), where)
        equation = replace(predictor.equation, group_effects=effects).undefined_at(lost)
        return Predictor(equation, tuple(unknown))


class _JointCovariance(Covariance):
    """Parameters, then effects = their modes, which follow the parameters, plus own noise."""

    def __init__(
        self, own: Covariance, slopes: Array, roots: sparse.csr_array, curvature: Curvature
    ) -> None:
        self._own, self._slopes, self._roots, self._curvature = own, slopes, roots, curvature

    def variances(self, jacobian: Matrix) -> Array:
        count = self._slopes.shape[1]
        on_effects = sparse.csr_array(jacobian[:, count:])
        total = np.asarray(jacobian[:, :count] + on_effects @ self._slopes)
        return self._own.variances(total) + self._curvature.variances(on_effects @ self._roots)

    def noise(self, count: int, rng: np.random.Generator) -> Array:
        own = self._own.noise(count, rng)
        return np.hstack(
            [own, own @ self._slopes.T + self._curvature.noise(count, rng) @ self._roots.T]
        )


def seen_from(estimate: Estimate, groups: str | None, data: Any = None) -> Estimate:
    """Return an estimate whose predictors treat the group effects as `groups` says.

    "known" uses the effects of the groups in `data`, by default the respondents'. With None,
    each grouping that the rows name is known, and the respondent effect is averaged over.
    """
    spec, layouts = estimate.spec, estimate.structure.groups
    if groups is not None:
        check_choice("groups", groups, GROUPS)
    if not layouts or groups == "population" or estimate.view is not None:
        return estimate
    if groups == "new":
        return _new_group(estimate)
    frame = estimate.rows(data)[0]
    chosen: list[Array | None] = []
    for k, group in enumerate(layouts):
        absent = [name for name in group.term.factors if column_name(frame, name) is None]
        if absent and groups == "known":
            raise DataError(
                f"The rows have no column {listing(absent)} to say their group. {_OTHER_GROUPS}"
            )
        if absent or not (group.term.factors or (groups == "known" and data is None)):
            chosen.append(None)
        else:
            own = (
                np.arange(len(group.groups))
                if data is None
                else np.unique(np.maximum(_members(spec, k, frame), 0))
            )
            chosen.append(own)
    if all(groups is None for groups in chosen):
        return estimate
    view = GroupView(tuple(chosen), False, estimate.caution)
    return (
        _known_of_fit(estimate, view)
        if isinstance(estimate, Maximum)
        else _known_of_draws(estimate, view)
    )


def _members(spec: Spec, k: int, frame: pd.DataFrame) -> Array:
    """Return each row's group in grouping k, or -1 where it is missing."""
    group, fitted = spec.structure.groups[k], spec.sample.frame
    if frame is fitted and (not group.term.factors or spec.members[k].min() >= 0):
        return spec.members[k]
    try:
        labels = [
            coded_like(frame, name, fitted[name], spec.request.missing)
            for name in group.term.factors
        ]
    except DataError as error:
        raise DataError(f"{error} {_OTHER_GROUPS}") from None
    rows = pd.Index(labels[0]) if len(labels) == 1 else pd.MultiIndex.from_arrays(labels)
    members = group.groups.get_indexer(rows)
    unseen = (members < 0) & np.all([series.notna() for series in labels], axis=0)
    # A group that answered only vignettes is in the sample, but has no effect of its own.
    if unseen.any() and spec.members[k].min() >= 0:
        raise DataError(
            f"The model has not seen {listing(rows[unseen].unique())} of '{group.name}'. "
            f"{_OTHER_GROUPS}"
        )
    return members


def _picked(
    view: GroupView, spec: Spec, spans: list[slice]
) -> list[tuple[GroupLayout, slice, Array]]:
    """Return each known grouping, its parameters, and the (group, effect) places of its effects."""
    structure = spec.structure
    return [
        (group, where, span.start + chosen[:, None] * group.width + np.arange(group.width))
        for group, where, span, chosen in zip(
            structure.groups, structure.group_where, spans, view.chosen, strict=True
        )
        if chosen is not None
    ]


def _known_of_fit(maximum: Maximum, view: GroupView) -> Maximum:
    theta, (modes, mode_slopes, spans) = maximum.theta, maximum.group_modes
    roots, by_roots = [], []
    for group, where, places in _picked(view, maximum.spec, spans):
        root = lower_triangle(theta[where], group.width)
        selection = sparse.eye_array(len(modes.effects), format="csr")[places.ravel()]
        roots.append(block_diagonal(np.broadcast_to(root, (len(places), *root.shape))) @ selection)
        by_root = np.zeros((*places.shape, len(theta)))
        row, column = np.tril_indices(group.width)
        by_root[:, row, np.r_[where]] = modes.effects[places[:, column]]
        by_roots.append(by_root.reshape(places.size, -1))
    to_effects = sparse.vstack(roots, "csr")
    slopes = to_effects @ mode_slopes + np.vstack(by_roots)
    peak = maximum.peak.with_effects(to_effects @ modes.effects)
    covariance = _JointCovariance(maximum.covariance, slopes, to_effects, modes.curvature)
    return replace(maximum, peak=peak, covariance=covariance, view=view)


def _known_of_draws(draws: Estimate, view: GroupView) -> Draws:
    assert isinstance(draws, Draws)
    theta, standardised, spans = draws.group_draws
    pieces = [
        _times_root(theta[:, where], standardised[:, places])
        for _, where, places in _picked(view, draws.spec, spans)
    ]
    return _as_draws(draws.spec, [theta, *pieces], view)


def _new_group(estimate: Estimate) -> Draws:
    """Give each grouping one unseen group, whose effects are drawn from the fitted spread."""
    structure, rng = estimate.structure, np.random.default_rng(0)
    if not any(group.term.factors for group in structure.groups):
        raise ModelError(
            "groups='new' needs a grouping such as (1 | country). Use groups='population'."
        )
    theta = estimate.plausible(_NEW_GROUP_DRAWS, rng)
    # Evenly spread quantiles keep simulation noise out of the interval.
    quantiles = special.ndtri((np.arange(len(theta)) + 0.5) / len(theta))
    pieces, chosen = [theta], []
    for group, where in zip(structure.groups, structure.group_where, strict=True):
        chosen.append(np.zeros(1, int) if group.term.factors else None)
        if group.term.factors:
            noise = np.column_stack([rng.permutation(quantiles) for _ in range(group.width)])
            pieces.append(_times_root(theta[:, where], noise[:, None]))
    view = GroupView(tuple(chosen), True, estimate.caution)
    if isinstance(estimate, Maximum) and estimate.peak.unbounded is not None:
        effects = np.zeros(sum(piece.shape[1] for piece in pieces[1:]))
        view = replace(view, limit=estimate.peak.with_effects(effects))
    return _as_draws(estimate.spec, pieces, view)


def _times_root(entries: Array, standardised: Array) -> Array:
    """Return L a, flat for each draw, from (draw, group, effect)."""
    root = lower_triangle(entries, standardised.shape[-1])
    return (standardised @ np.swapaxes(root, 1, 2)).reshape(len(entries), -1)


def _as_draws(spec: Spec, pieces: list[Array], view: GroupView) -> Draws:
    return Draws(spec, Chains(np.hstack(pieces)[None], "view", 1), view=view)
