"""A grouping of the rows, and the covariance of the effects that its groups have."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from cutpoints.data.design import Design, check_finite
from cutpoints.data.formula import GroupTerm
from cutpoints.errors import ModelError, listing
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.rows import Move, distinct_roots, lower_triangle
from cutpoints.model.blocks import Constraint, Kind, Label, NormalDefault, ParameterBlock
from cutpoints.model.rows import ModelData
from cutpoints.model.spec import ModelSpec

MAX_GROUP_EFFECTS = 6
_START_SD = 0.6
RESPONDENT, PERSON = "respondent", "person"


@dataclass(frozen=True)
class GroupLayout(ParameterBlock):
    """Each group adds `effects(row) @ L @ a` to the mean or cut points of `questions`; a ~ N(0, I).

    The parameters are the lower triangle of L, row by row, so that a variance of zero
    is an ordinary point. With no `term.factors`, each respondent is a group.
    """

    term: GroupTerm
    design: Design
    groups: pd.Index  # their labels
    questions: tuple[str, ...]
    key = "groups"
    kinds = (
        Kind("sd", "Spread between groups", "positive"),
        Kind("cor", "Spread between groups", "correlation"),
    )

    def move(self, question: str, at: slice) -> Move:
        """Say how the effects enter a question, when the block stands `at`."""
        return Move((-1.0 if self.in_cuts else 1.0) * (question in self.questions), at)

    def roots(self, at: slice) -> list[slice]:
        """Return where each distinct L stands: one, unless questions have their own loadings."""
        return distinct_roots(self.move(question, at) for question in self.questions)

    @property
    def in_cuts(self) -> bool:
        """Whether the effects are added to all the cut points, and not to the mean."""
        return self.term.in_cuts

    @property
    def title(self) -> str:
        """The name, marked if a column's groups shift the cut points, as they may the mean too."""
        return "threshold:" * bool(self.in_cuts and self.term.factors) + self.name

    @property
    def name(self) -> str:
        """The grouping, as the formula gives it."""
        return self.term.name or (PERSON if self.in_cuts else RESPONDENT)

    @property
    def effect_names(self) -> list[str]:
        """The effects that vary between groups."""
        return ["Intercept"] * self.term.intercept + self.design.names

    @property
    def width(self) -> int:
        """The number of effects in each group."""
        return self.term.intercept + self.design.width

    @property
    def size(self) -> int:
        return self.width * (self.width + 1) // 2

    @property
    def diagonal(self) -> Array:
        """Which parameters are on the diagonal of L."""
        return np.flatnonzero(np.equal(*np.tril_indices(self.width)))

    @property
    def labels(self) -> list[tuple[str, str]]:
        """The label and kind of each reported parameter."""
        names = self.effect_names
        ends = [""] * self.term.intercept + [f":{name}" for name in self.design.names]
        prefix = "threshold_" * self.in_cuts
        return [(f"{prefix}sd({self.name}){end}", "sd") for end in ends] + [
            (f"{prefix}cor({self.name}):{one},{other}", "cor")
            for one, other in combinations(names, 2)
        ]

    @property
    def at_average(self) -> bool:
        """Whether the reported intercept is the average respondent's, not that at zero."""
        return self.term.intercept and self.design.far_from_zero

    @property
    def average_effects(self) -> Array:
        """What multiplies each internal effect for the average respondent."""
        if self.term.intercept:
            return np.eye(self.width)[0]
        return self.design.centre / self.design.spread

    @property
    def to_user(self) -> Array:
        """The matrix that turns a group's internal effects into the user's units."""
        matrix = np.diag(np.append([1.0] * self.term.intercept, 1 / self.design.spread))
        if self.term.intercept and not self.at_average:
            matrix[0, 1:] = -self.design.centre / self.design.spread
        return matrix

    def effects(self, frame: pd.DataFrame, rows: Array | None = None) -> Array:
        """Return what multiplies each effect, as (effect, row)."""
        raw, intercept = self.design.coding.columns(frame), self.term.intercept
        check_finite(self.design.coding, raw)
        # Without a group intercept to absorb it, centring would change the model.
        return self.design.columns(
            raw, len(frame), rows, centred=intercept, constant=intercept
        ).dense()

    def reported(self) -> list[Label]:
        return [(label, kind, self.name) for label, kind in self.labels]

    def normal_priors(self) -> list[NormalDefault]:
        return []

    def initial(self) -> Array:
        """Moderate, uncorrelated effects: a spread of zero is always a stationary point."""
        return _START_SD * np.isin(np.arange(self.size), self.diagonal)

    def constraint(self) -> Constraint:
        """The diagonal of L is positive, and the rest of a row is in proportion to it."""
        row, column = np.tril_indices(self.width)
        below = np.flatnonzero(row > column)
        return (
            super()
            .constraint()
            ._replace(positive=self.diagonal, relative=below, anchor=self.diagonal[row[below]])
        )

    def natural(self, values: Array, shift: Array, stretch: Array) -> Array:
        """Return standard deviations and then correlations, in the user's units."""
        root = self.to_user @ lower_triangle(values, self.width)
        covariance = root @ np.swapaxes(root, -1, -2)
        sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
        one, other = np.triu_indices(self.width, 1)
        with np.errstate(invalid="ignore", divide="ignore"):
            correlation = covariance[..., one, other] / (sd[..., one] * sd[..., other])
        return np.concatenate([sd * stretch[..., None], correlation], axis=-1)


def learn_groupings(
    spec: ModelSpec, data: ModelData, thresholds: Design
) -> list[tuple[GroupLayout, Array]]:
    """Return what `learn_grouping` does for each of the model's random terms."""
    if 0 < len(spec.groups) < len(spec.random) and data.weighting.counts is not None:
        raise ModelError(
            "counts= cannot be combined with both group effects and an effect for each respondent, "
            "as several self-assessments and a person shift have. Give a row for each respondent."
        )
    everyone = any(term.in_cuts for term in spec.random)
    learnt = [
        learn_grouping(
            term, data, tuple(spec.questions) if term.in_cuts else spec.answers, everyone=everyone
        )
        for term in spec.random
    ]
    for group, members in learnt:
        if group.in_cuts and group.term.factors:
            _check_anchored(group, members[data.answered(spec.vignettes) > 0])
            _check_unexplained(group, members, thresholds, data.frame)
    labels_used = [label for group, _ in learnt for label, _ in group.labels]
    if repeated := sorted({label for label in labels_used if labels_used.count(label) > 1}):
        raise ModelError(f"The formula gives {listing(repeated)} twice, so it is not identified.")
    return learnt


def learn_grouping(
    term: GroupTerm, data: ModelData, questions: tuple[str, ...], *, everyone: bool = False
) -> tuple[GroupLayout, Array]:
    """Return a term's block, and each respondent's group: -1 without an answer to `questions`.

    `everyone` places the others too, which keeps the groups nested with a term that moves them.
    """
    answers = data.answered(questions)
    rows = np.flatnonzero(answers)
    frame, weights = data.frame.take(rows).reset_index(drop=True), data.weighting[rows].values
    design = Design.learn(term.slopes, frame, weights, data.population_of(rows))
    members = np.full(len(data), -1)
    if everyone:
        rows = np.flatnonzero(data.frame[list(term.factors)].notna().all(axis=1))
        frame = data.frame.take(rows)
    members[rows], labels = (
        _members(term, frame) if term.factors else (np.arange(len(rows)), data.index[rows])
    )
    group = GroupLayout(term, design, labels, questions)
    if term.factors:
        _check(group, len(labels), answers @ data.weighting.people)
    else:
        _check(group, int(np.count_nonzero(answers)), answers.sum())
    return group, members


def _members(term: GroupTerm, frame: pd.DataFrame) -> tuple[Array, pd.Index]:
    columns = [frame[name].astype("category") for name in term.factors]
    joint = np.zeros(len(frame), np.int64)
    for series in columns:
        joint = pd.factorize(joint * len(series.cat.categories) + series.array.codes, sort=True)[0]
    example = np.zeros(joint.max() + 1, np.intp)
    example[joint] = np.arange(len(joint))
    labels = [
        series.cat.categories[series.array.codes[example]].rename(series.name) for series in columns
    ]
    return joint, labels[0] if len(labels) == 1 else pd.MultiIndex.from_arrays(labels)


def _check_anchored(group: GroupLayout, raters: Array) -> None:
    if len(np.unique(raters)) < 2:
        raise ModelError(
            f"Only one group of '{group.name}' rated the vignettes, so {group.labels[0][0]} is not "
            "identified. Give thresholds= without that term."
        )


def _check_unexplained(
    group: GroupLayout, members: Array, thresholds: Design, frame: pd.DataFrame
) -> None:
    """Refuse a shift whose groups the threshold covariates already tell apart."""
    if not group.term.intercept or len(group.groups) > thresholds.width + 1:
        return
    columns = thresholds.of_frame(frame, constant=True).dense()
    shifts = np.random.default_rng(0).standard_normal(len(group.groups))[members]
    slopes = np.linalg.lstsq(columns.T, shifts)[0]
    if np.allclose(slopes @ columns, shifts):
        terms = dict.fromkeys(np.array(thresholds.term_of)[np.abs(slopes[1:]) > 1e-8].tolist())
        raise ModelError(
            f"{group.labels[0][0]} is not identified: the cut points have both {group.term} and "
            f"{listing(terms)}, which tells all those groups apart. Leave one of them out."
        )


def _check(group: GroupLayout, groups: int, answers: float) -> None:
    name = group.name
    if not 0 < group.width <= MAX_GROUP_EFFECTS:
        raise ModelError(
            f"The groups of '{name}' have {group.width} effects that vary, and 1 to "
            f"{MAX_GROUP_EFFECTS} are allowed. Change the terms before the |."
        )
    if groups >= answers and not group.term.factors:
        raise ModelError(
            f"Nobody answered more than one of {listing(group.questions)}, so "
            f"{group.labels[0][0]} is not identified. "
            + ("Leave person_shift= out." if group.in_cuts else "Fit each self-assessment alone.")
        )
    if groups < 2 or groups >= answers:
        cause = "only one group" if groups < 2 else "a different group for every answer"
        raise ModelError(
            f"'{name}' has {cause}, so the spread between groups is not identified. "
            "Leave that term out, or group by another column."
        )
