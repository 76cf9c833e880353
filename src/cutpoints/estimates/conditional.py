"""How predictions treat group effects: as known, as a new group's, or averaged over."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from cutpoints import choices
from cutpoints.data.frames import column_name
from cutpoints.errors import DataError, ModelError, check_choice, listing
from cutpoints.estimates.boundary import allowing_for_limit
from cutpoints.estimates.draws import Draws, JointDraws
from cutpoints.estimates.estimate import Distribution, Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.pooled import pooled_parameters
from cutpoints.inference.covariance import Covariance
from cutpoints.likelihood.columns import Dense, Index, Matrix, Sparse
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.curvature import Curvature, block_diagonal
from cutpoints.likelihood.random.modes import ConditionalModes, in_the_mean
from cutpoints.likelihood.random.rows import GroupedRows, lower_triangle
from cutpoints.model.groupings import GroupLayout
from cutpoints.model.integration import integrated
from cutpoints.model.problem import Problem
from cutpoints.model.spec import PERSON_SHIFT

_NEW_GROUP_DRAWS = 4_000
_OTHER_GROUPS = "For other groups use groups='new' or groups='population'."


class Tables(NamedTuple):
    """The same rows with their predictors coded, and as given, with their groups."""

    coded: pd.DataFrame
    given: pd.DataFrame


class Split(NamedTuple):
    """The group effects of one question's rows."""

    in_mean: Index | None  # the chosen ones that are added to the mean
    in_cuts: Index | None  # and to every cut point
    unknown: tuple[Index, ...]  # z and L of each term to average over
    lost: Array  # which rows lack a group


@dataclass(frozen=True)
class GroupTreatment:
    """Which group effects a prediction conditions on. It averages over the rest.

    Attributes
    ----------
    parameters
        The joint distribution of the model's parameters and, after them, the chosen effects.
    chosen
        For each grouping, the groups whose effects those are, or None.
    new
        Whether they belong to a group that has not been seen.
    around_modes
        For a fit, maps rows x to the mean and the variance of x'(effects - their modes), given
        the answers and the parameters.
    pooled
        For each question, the average respondent's columns in its cut points, once they are known.
    """

    problem: Problem
    parameters: Distribution
    chosen: tuple[Array | None, ...]
    new: bool = False
    around_modes: Callable[[sparse.csr_array], tuple[Array, Array]] | None = None
    pooled: dict[str, list[Array]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        estimate: Estimate,
        groups: str | None,
        frame: pd.DataFrame | None = None,
        thresholds_of: pd.DataFrame | None = None,
    ) -> "GroupTreatment":
        """Treat the group effects as `groups` says.

        "known" uses the effects of the groups in `frame`, by default the respondents'. With None,
        each grouping that the rows name is known, and respondents' own effects are averaged over.
        Groups that `thresholds_of` names always lend it their effects in the cut points.
        """
        problem, layouts = estimate.problem, estimate.layout.groups
        if groups is not None:
            check_choice("groups", groups, choices.Groups)
        if layouts and groups == "new":
            return _new_group(estimate)
        frame = problem.data.frame if frame is None else frame
        chosen = tuple(
            _chosen(problem, k, None if group.term.factors else groups, thresholds_of)
            if thresholds_of is not None and group.in_cuts
            else _chosen(problem, k, groups, frame)
            for k, group in enumerate(layouts)
        )
        if all(each is None for each in chosen):
            return cls(problem, allowing_for_limit(estimate, estimate), chosen)
        known: Callable = _known_of_fit if isinstance(estimate, MLEstimate) else _known_of_draws
        first, *others = parts = [known(each, chosen) for each in estimate.imputations]
        if not others:
            return first
        return cls(problem, pooled_parameters([part.parameters for part in parts]), chosen)

    @property
    def places(self) -> list[slice]:
        """Where each grouping's effects L a stand in `parameters`, by L, group and effect."""
        layout = self.problem.layout
        places, start = [], layout.size
        for group, where, chosen in zip(
            layout.groups, layout.group_where, self.chosen, strict=True
        ):
            count = 0 if chosen is None else len(group.roots(where)) * len(chosen) * group.width
            places.append(slice(start, start := start + count))
        return places

    @property
    def description(self) -> str:
        """The treatment in words, or nothing if the model has no group effects."""
        pairs = list(zip(self.problem.layout.groups, self.chosen, strict=True))
        given = dict.fromkeys(group.name for group, chosen in pairs if chosen is not None)
        rest = dict.fromkeys(group.name for group, chosen in pairs if chosen is None)
        if given.keys() & rest.keys():  # A reference sets a grouping's shifts, and not its levels.
            given = dict.fromkeys(group.title for group, chosen in pairs if chosen is not None)
            rest = dict.fromkeys(group.title for group, chosen in pairs if chosen is None)
        sentences = []
        if given and self.new:
            sentences.append(
                f"The results are for one new group of {listing(given)}, and the intervals "
                "include how groups differ."
            )
        elif given:
            sentences.append(
                f"The results are for the known groups of {listing(given)}, each averaged over "
                "what its answers say of its own effect."
            )
        if rest:
            sentences.append(
                f"The effects of {listing(rest)} are averaged over the whole population of groups."
            )
        return " ".join(sentences)

    def split(self, question: str, own: Tables, of_cuts: Tables) -> Split:
        """Return the effects that move a question, those in the cut points from `of_cuts`."""
        problem, places, length = self.problem, self.places, len(own.given)
        layout, unknown, lost = problem.layout, [], np.zeros(length, bool)
        entries: tuple[list, list] = [], []
        for k, (group, chosen) in enumerate(zip(layout.groups, self.chosen, strict=True)):
            rate, root = group.move(question, layout.group_where[k])
            if not rate:
                continue
            coded, frame = of_cuts if group.in_cuts else own
            if not _names_groups(problem, group, frame):
                frame = own.given
            if chosen is None:
                unknown.append(Index(Dense(group.effects(coded)), root))
                continue
            members = np.zeros(length, int) if self.new else _members(problem, k, frame)
            lost |= members < 0
            before = group.roots(layout.group_where[k]).index(root) * len(chosen)
            first = places[k].start + (before + np.searchsorted(chosen, members)) * group.width
            columns = first - layout.size + np.arange(group.width)[:, None]
            entries[group.in_cuts].append((group.effects(coded), columns))
        in_mean, in_cuts = (
            _sparse_index(each, slice(layout.size, places[-1].stop)) if each else None
            for each in entries
        )
        return Split(in_mean, in_cuts, tuple(unknown), lost)


def _sparse_index(entries: list[tuple[Array, Array]], where: slice) -> Index:
    """Join (values, columns), each (effect, row), in one linear predictor."""
    values, columns = (np.concatenate(arrays).T for arrays in zip(*entries, strict=True))
    ends = np.arange(0, values.size + 1, values.shape[1])
    shape = len(values), where.stop - where.start
    matrix = sparse.csr_array((values.ravel(), columns.ravel(), ends), shape)
    return Index(Sparse(matrix, np.zeros(shape[1])), where)


class _JointCovariance(Covariance):
    """Of the parameters θ and effects b = b(θ̂) + S (θ - θ̂) + R e, with e ~ N(0, K⁻¹).

    S holds the slopes of the conditional modes, R the roots L, and K the curvature at the modes.
    """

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


def _names_groups(problem: Problem, group: GroupLayout, frame: pd.DataFrame) -> bool:
    """Say whether rows tell their groups. Only the fitted rows say which respondent they are."""
    if not group.term.factors:
        return problem.is_fitted(frame)
    return all(column_name(frame, name) is not None for name in group.term.factors)


def _chosen(problem: Problem, k: int, groups: str | None, frame: pd.DataFrame) -> Array | None:
    """Return the groups of grouping k whose effects are known, if any are."""
    group, fitted = problem.layout.groups[k], frame is problem.data.frame
    absent = [name for name in group.term.factors if column_name(frame, name) is None]
    if absent and groups == "known":
        raise DataError(
            f"The rows have no column {listing(absent)} to say their group. {_OTHER_GROUPS}"
        )
    wanted = groups != "population" and (groups or group.term.factors)
    if not (wanted and _names_groups(problem, group, frame)):
        return None
    if fitted or group.in_cuts:  # Rows may yet borrow any other group's cut points.
        return np.arange(len(group.groups))
    return np.unique(np.maximum(_members(problem, k, frame), 0))


def _members(problem: Problem, k: int, frame: pd.DataFrame) -> Array:
    """Return each row's group in grouping k, or -1 where it is missing."""
    group = problem.layout.groups[k]
    if problem.is_fitted(frame) and (not group.term.factors or problem.members[k].min() >= 0):
        return problem.members[k]
    try:
        labels = [problem.schema.column(frame, name) for name in group.term.factors]
    except DataError as error:
        raise DataError(f"{error} {_OTHER_GROUPS}") from None
    rows = pd.Index(labels[0]) if len(labels) == 1 else pd.MultiIndex.from_arrays(labels)
    members = group.groups.get_indexer(rows)
    unseen = (members < 0) & np.all([series.notna() for series in labels], axis=0)
    # A group that answered only vignettes is in the sample, but has no effect of its own.
    if unseen.any() and problem.members[k].min() >= 0:
        raise DataError(
            f"The model has not seen {listing(rows[unseen].unique())} of '{group.name}'. "
            f"{_OTHER_GROUPS}"
        )
    return members


def _picked(
    problem: Problem, groups: tuple[Array | None, ...], spans: list[slice]
) -> list[tuple[GroupLayout, slice, Array]]:
    """Return each known grouping with each L of it, and its effects' places: (group, effect)."""
    layout = problem.layout
    return [
        (group, root, span.start + chosen[:, None] * group.width + np.arange(group.width))
        for group, where, span, chosen in zip(
            layout.groups, layout.group_where, spans, groups, strict=True
        )
        if chosen is not None
        for root in group.roots(where)
    ]


def _known_of_fit(maximum: MLEstimate, chosen: tuple[Array | None, ...]) -> GroupTreatment:
    theta, (modes, mode_slopes, spans) = maximum.theta, maximum.group_modes
    picked, by_roots = _picked(maximum.problem, chosen, spans), []
    for group, where, places in picked:
        by_root = np.zeros((*places.shape, len(theta)))
        row, column = np.tril_indices(group.width)
        by_root[:, row, np.r_[where]] = modes.effects[places[:, column]]
        by_roots.append(by_root.reshape(places.size, -1))

    def roots_at(theta: Array) -> sparse.csr_array:
        every, blocks = sparse.eye_array(len(modes.effects), format="csr"), []
        for group, where, places in picked:
            root = lower_triangle(theta[where], group.width)
            repeated = np.broadcast_to(root, (len(places), *root.shape))
            blocks.append(block_diagonal(repeated) @ every[places.ravel()])
        return sparse.vstack(blocks, "csr")

    to_effects, wider = roots_at(theta), maximum.theta_for_effects
    slopes = to_effects @ mode_slopes + np.vstack(by_roots)
    skew = cache(lambda: _mean_less_mode(integrated(maximum.problem).rows, modes))
    # A few answers leave a person's shift skewed, so it is centred on its mean.
    centred = np.zeros(len(modes.effects))
    for group, span, known in zip(maximum.layout.groups, spans, chosen, strict=True):
        if group.term == PERSON_SHIFT and known is not None:
            centred[span] = skew()[span]
    effects = to_effects @ (modes.effects + centred)
    around = modes if (wider == theta).all() else integrated(maximum.problem).modes(wider) or modes
    covariance = _JointCovariance(maximum.covariance, slopes, roots_at(wider), around.curvature)
    joint = replace(
        maximum,
        optimum=maximum.optimum.with_effects(effects),
        variance=maximum.variance.with_effects(covariance, slopes),
    )

    def around_modes(rows: sparse.csr_array) -> tuple[Array, Array]:
        standardised = rows @ to_effects
        return standardised @ (skew() - centred), modes.curvature.variances(standardised)

    parameters = allowing_for_limit(joint, maximum)
    return GroupTreatment(maximum.problem, parameters, chosen, around_modes=around_modes)


@np.errstate(all="ignore")
def _mean_less_mode(rows: GroupedRows, modes: ConditionalModes) -> Array:
    """Return how far the standardised effects' conditional means lie from their modes.

    The gradient of a log density averages to zero. So take a Newton step on its average, with
    each row's slope at one standard deviation to either side of the mode.
    """
    sd = np.sqrt((modes.loadings * modes.curvature.at_rows(modes.loadings)).sum(axis=0))
    sides = (rows.link.interval(*modes.placed.shifted(modes.shift + by)) for by in (-sd, sd))
    slope = np.mean([in_the_mean(terms, modes.placed, rows.weights)[0] for terms in sides], axis=0)
    return modes.curvature.solve(rows.gathered(modes.loadings, slope - modes.slope))


def _known_of_draws(draws: Draws, chosen: tuple[Array | None, ...]) -> GroupTreatment:
    theta, standardised, spans = draws.group_draws
    pieces = [
        _times_root(theta[:, where], standardised[:, places])
        for _, where, places in _picked(draws.problem, chosen, spans)
    ]
    return GroupTreatment(draws.problem, JointDraws([theta, *pieces]), chosen)


def _new_group(estimate: Estimate) -> GroupTreatment:
    """Give each grouping one unseen group, whose effects are drawn from the fitted spread."""
    layout, rng = estimate.layout, np.random.default_rng(0)
    if not any(group.term.factors for group in layout.groups):
        raise ModelError(
            "groups='new' needs a grouping such as (1 | country). Use groups='population'."
        )
    theta = estimate.plausible(_NEW_GROUP_DRAWS, rng)
    # Evenly spread quantiles keep simulation noise out of the interval.
    quantiles = special.ndtri((np.arange(len(theta)) + 0.5) / len(theta))
    pieces, chosen = [theta], []
    for group, where in zip(layout.groups, layout.group_where, strict=True):
        chosen.append(np.zeros(1, int) if group.term.factors else None)
        if group.term.factors:
            noise = np.column_stack([rng.permutation(quantiles) for _ in range(group.width)])
            pieces += [_times_root(theta[:, root], noise[:, None]) for root in group.roots(where)]
    joint = allowing_for_limit(JointDraws(pieces), estimate)
    return GroupTreatment(estimate.problem, joint, tuple(chosen), new=True)


def _times_root(entries: Array, standardised: Array) -> Array:
    """Return L a, flat for each draw, from (draw, group, effect)."""
    root = lower_triangle(entries, standardised.shape[-1])
    return (standardised @ np.swapaxes(root, 1, 2)).reshape(len(entries), -1)
