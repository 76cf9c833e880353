"""Marginal effects, contrasts and average probabilities: overall, by group or at given values."""

import copy
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutpoints.analysis.checks.answered import observed_shares
from cutpoints.analysis.describe.scores import Scores, answer_scores
from cutpoints.analysis.effects.averages import Average, Combination
from cutpoints.analysis.effects.changes import (
    Change,
    Differences,
    Scenario,
    Setting,
    Variables,
    applied,
)
from cutpoints.analysis.effects.evidence import evidence_name
from cutpoints.analysis.effects.shifts import shifted_tangents
from cutpoints.analysis.effects.steps import NoDerivative
from cutpoints.analysis.effects.table import NUMBERS, AverageTable
from cutpoints.analysis.grouping import ByGroups, check_same_groups
from cutpoints.analysis.predict.predictions import with_unused
from cutpoints.data.frames import column_name
from cutpoints.data.groups import By, column_names
from cutpoints.display import described, written
from cutpoints.errors import ModelError, listing, warn
from cutpoints.estimates.conditional import GroupTreatment
from cutpoints.estimates.estimate import Estimate, Range, Summary, check_level
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.estimates.reference import Reference
from cutpoints.likelihood.links import Array

MAX_ANSWERS = 300
MAX_EFFECTS = 20_000

At = Mapping[str, Any]


def marginal_effects(
    estimate: Estimate,
    terms: str | Sequence[str] | None = None,
    by: By | None = None,
    at: At | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: str | None = None,
    **options: Any,
) -> AverageTable:
    """Return each variable's average effect on each answer's probability."""
    averager = Averager(estimate, question, by, at, level, groups, **options)
    changes, notes = averager.variables.effects(terms)
    averager.warnings += notes
    table = averager.table(changes, skip=terms is None and len(changes) > 1)
    meaning = (
        f"Each is a change in {averager.measure}: from a factor's reference level, from the lower "
        "of two values, or per unit of any other number."
    )
    return averager.result("Average marginal effects on", table, meaning)


def contrast(
    estimate: Estimate,
    change: Sequence[Any],
    by: By | None = None,
    at: At | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: str | None = None,
    **options: Any,
) -> AverageTable:
    """Return the effect of (variable, start, end), or of (first setting, second setting)."""
    averager = Averager(estimate, question, by, at, level, groups, **options)
    if len(change) == 3 and isinstance(name := change[0], str):
        start, end = (averager.variables.setting({name: value}) for value in change[1:])
        term = f"{name} from {written(start[name])} to {written(end[name])}"
    elif len(change) == 2 and not isinstance(change[0], str):
        start, end = map(averager.variables.setting, change)
        term = f"from {described(start) or 'as observed'} to {described(end) or 'as observed'}"
    else:
        raise ModelError(
            "A contrast needs a variable and two values, like contrast('age', 30, 60), or two "
            "settings, like contrast({'age': 30}, {'age': 60})."
        )
    table = averager.table([Differences([term], start, [end])])
    meaning = f"Each is {averager.measure} at the second setting less that at the first."
    return averager.result("Average contrast in", table, meaning)


def average_probabilities(
    estimate: Estimate,
    by: By | None = None,
    at: At | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: str | None = None,
    **options: Any,
) -> AverageTable:
    """Return each answer's probability, averaged over the respondents."""
    averager = Averager(estimate, question, by, at, level, groups, **options)
    table = averager.table([Differences([""], None, [{}])], within="probability")
    meaning = f"Each is {averager.measure}, as predicted and averaged over the respondents."
    if averager.outside and not at and averager.reference is None:
        observed = np.mean([each.observed() for each in averager.imputations], axis=0)
        scores = averager.scores
        table["observed"] = np.ravel(observed if scores is None else observed @ scores.values)
        meaning += " The observed values are beside them."
    title = "Average probabilities of" if averager.in_shares else "Average scores of"
    return averager.result(title, table.drop(columns="term"), meaning)


class Rows(NamedTuple):
    """Some respondents as one imputation has them, and the averager of that imputation."""

    averager: "Averager"
    frame: pd.DataFrame
    weights: Array


class Averager:
    """The rows, groups and settings to average over, and the warnings that turn up."""

    def __init__(
        self,
        estimate: Estimate,
        question: str | None,
        by: By | None,
        at: At | None,
        level: float,
        groups: str | None,
        reference: Any = None,
        **scoring: Any,
    ) -> None:
        check_level(level)
        self.estimate, self.level = estimate, level
        self.question = estimate.problem.spec.answer if question is None else question
        self.variables = Variables(estimate, self.question)
        self.warnings: list[str] = []
        self.reference = Reference.of(estimate.problem, reference)
        self.members = self._members(by)
        self.treatment, self.outside = self._treatment(by, groups)
        self.cut_layout = estimate.layout.cut_layout(self.question)
        self.scores = self._scores(scoring)
        self.settings = self._settings({} if at is None else at)
        self._parts = [
            Averager(each, question, by, at, level, groups, reference, **scoring)
            for each in estimate.imputations
            if each is not estimate
        ]
        check_same_groups([list(each.members) for each in (self, *self._parts)])

    @property
    def imputations(self) -> list["Averager"]:
        """The averager of each completed table."""
        return self._parts or [self]

    def observed(self) -> Array:
        """Return the shares of the answers that each group gave."""
        return observed_shares(self.estimate.problem, self.question, [*self.members.values()])[0]

    @property
    def in_shares(self) -> bool:
        """Whether what is averaged is a probability."""
        return self.scores is None or self.scores.is_share

    @property
    def measure(self) -> str:
        """What is averaged, in words."""
        if self.scores is None:
            return "the probability of an answer"
        name = self.scores.name
        return f"the probability of '{name}'" if self.in_shares else f"the {name}"

    def table(
        self, changes: list[Change], *, within: Range = "real", skip: bool = False
    ) -> pd.DataFrame:
        """Return every term's rows. With `skip`, a term without a derivative is left out."""
        terms = sum(len(change.terms) for change in changes)
        _check_count(terms * len(self.members) * len(self.settings))
        found: dict[int, list[Array]] = {place: [] for place in range(len(changes))}
        for rows in self.rows():
            for place in list(found):
                try:
                    found[place].append(self._summary(changes[place], rows, within))
                except NoDerivative as error:
                    if not skip or len(found) == 1:
                        raise
                    self.warnings.append(str(error))
                    del found[place]
        # Each piece is (number, term, answer), and there is one for each group and setting.
        numbers = np.concatenate([np.stack(pieces, axis=2) for pieces in found.values()], axis=1)
        if np.isnan(numbers[0]).any():
            self.note_crossing()
        labels = self._labels([term for place in found for term in changes[place].terms])
        if self.scores is None:
            numbers = with_unused(self.cut_layout, numbers, axis=-1)
        table = labels.join(Summary(*numbers[:4]).frame())
        if len(numbers) > 4:
            table[evidence_name(self.treatment.parameters)] = numbers[4].ravel()
        return table

    def note_crossing(self) -> None:
        """Explain the rows that have no value."""
        self.warnings.append(
            "The blank rows would make some respondents' linear thresholds cross. "
            "form='exponential' cannot cross."
        )

    def combination(
        self, change: Change, rows: list[Rows], *, differences: bool = True
    ) -> Combination:
        """Return a change's terms in these rows, as (term, answer or score)."""
        parts = [each._combination(change, x, w, differences) for each, x, w in rows]
        return Combination.pooled(parts)

    def _combination(
        self, change: Change, frame: pd.DataFrame, weights: Array, differences: bool
    ) -> Combination:
        if self.cut_layout.count >= MAX_ANSWERS:
            raise ModelError(
                f"'{self.question}' has {self.cut_layout.count + 1:,} different answers, "
                f"and averages for each answer allow {MAX_ANSWERS}. Use predict_mean(), "
                "predict_quantile() or predict_exceedance(), or round the answers."
            )
        scenarios, matrix = change.scenarios(frame, weights)
        averages = [partial(self.average, frame, scenario) for scenario in scenarios]
        fit, parameters = self.estimate, self.treatment.parameters
        scores = None if self.scores is None else self.scores.values[self.cut_layout.kept, None]
        skewed = differences and self.in_shares and isinstance(fit, MLEstimate) and fit.small_sample
        known = None
        if parameters.evaluations == 1 and isinstance(change, Differences):
            known = shifted_tangents(self.variables, scenarios, frame, self.average)
        return Combination.of(parameters, averages, matrix, scores, skewed=skewed, known=known)

    def result(
        self, title: str, table: pd.DataFrame, meaning: str, *, of_answers: bool = True
    ) -> AverageTable:
        """Issue the warnings, and wrap a table with all that its reader needs."""
        warnings = dict.fromkeys(self.warnings)
        for warning in warnings:
            warn(warning)
        if self.estimate.problem.spec.weights:
            meaning += " Averages use the sampling weights."
        remarks = [meaning]
        if self.outside:
            remarks.append(
                f"The model does not know the groups of {listing(self.outside)}: its averages "
                "differ between them only as far as the model's own variables do, and can miss or "
                "reverse a real gap. To compare these groups, add them to the formula."
            )
        treatment = self.treatment.description * (
            self.question in self.estimate.problem.spec.answers
        )
        treatment = f"{self._whose_cuts() * of_answers} {treatment}".strip()
        remarks.append(treatment)
        if (table["se"].isna() & table["estimate"].notna()).any():
            remarks.append(
                "Rows without a standard error rest on a parameter that has none. If it is "
                "infinite (separation), any interval reaches as far as its few answers allow."
            )
        notes = tuple(filter(None, [*remarks, *warnings]))
        return AverageTable(
            f"{title} {self.question}", self.question, table, self.level, notes, treatment
        )

    def _whose_cuts(self) -> str:
        problem = self.estimate.problem
        if self.reference is not None:
            held = " Changing a predictor moves no cut point."
            return self.reference.description(problem) + held
        varying = problem.designs.thresholds.width or problem.spec.cut_groups
        return (
            "These are answers as given, on each person's own cut points. They mix true levels "
            "with reporting style, so an effect can point against its coefficient. reference= "
            "puts everyone on common cut points."
        ) * bool(varying and problem.spec.vignettes and self.question in problem.spec.answers)

    def _scores(self, scoring: dict[str, Any]) -> Scores | None:
        scores = answer_scores(self.cut_layout.levels, **scoring)
        if scores is not None and not np.ptp(scores.values[self.cut_layout.kept]):
            raise ModelError(
                f"'{scores.name}' is the same for every answer that was given, so there is "
                f"nothing to estimate. They are {listing(self.cut_layout.kept_levels, 12)}."
            )
        return scores

    def _members(self, by: By | None) -> dict[str | None, Array]:
        """Return the respondents that have a prediction, by group."""
        estimate, problem = self.estimate, self.estimate.problem
        rows = np.arange(len(problem.data))
        if not problem.spec.items:  # Everyone has a trait.
            predictive = Predictive.of(estimate, None, self.question)
            if crossed := int(predictive.equation.crossed(estimate.theta).sum()):
                self.warnings.append(
                    f"The averages leave out {crossed:,} rows whose thresholds cross."
                )
            rows = np.flatnonzero(predictive.defined)
        if by is None:
            return {None: rows}
        grouping = ByGroups.of(problem, by, rows, MAX_EFFECTS)
        members = pd.Series(grouping.codes).groupby(grouping.codes).indices
        return {label: members[place] for place, label in enumerate(grouping.labels)}

    def _treatment(self, by: By | None, groups: str | None) -> tuple[GroupTreatment, list[str]]:
        """Return how group effects are treated, and the columns of `by` that play no part."""
        problem = self.estimate.problem
        asked = [] if by is None else column_names(by)
        names = [column_name(problem.data.frame, name) or name for name in asked]
        factors = {name for term in problem.spec.groups for name in term.factors}
        used = set(self.variables.names)
        if groups is None:
            # Of a column that is no predictor, the model knows only through the groups' effects.
            groups = "population" if set(names) <= used - factors else "known"
        if groups == "known" and self.question in problem.spec.answers:
            used |= factors
        # The rows are changed before they are averaged, so they are no longer known respondents.
        treat = GroupTreatment.of if self.reference is None else self.reference.treatment
        treatment = treat(self.estimate, None if groups == "known" else groups, problem.data.frame)
        return treatment, [name for name in names if name not in used]

    def _settings(self, at: At) -> list[Setting]:
        """Return every combination of the values in `at`."""
        if not isinstance(at, Mapping):
            raise ModelError(f"at= takes a dict like {{'age': [30, 60]}}, not {at!r}.")
        choices = [list(v) if pd.api.types.is_list_like(v) else [v] for v in at.values()]
        if not all(choices):
            raise ModelError("at= needs at least one value for each variable that it names.")
        _check_count(math.prod(map(len, choices)))
        coded = [
            dict.fromkeys(self.variables.setting({name: value})[name] for value in values)
            for name, values in zip(at, choices, strict=True)
        ]
        return [dict(zip(at, values, strict=True)) for values in itertools.product(*coded)]

    def rows(self) -> Iterator[list[Rows]]:
        """Yield the respondents in every imputation, for each group and then each setting."""
        return map(list, zip(*(each._own_rows() for each in self.imputations), strict=True))

    def _own_rows(self) -> Iterator[Rows]:
        problem = self.estimate.problem
        for rows in self.members.values():
            frame, weights = problem.filled_frame, problem.data.weighting[rows].each
            if len(rows) < len(frame):
                frame = frame.take(rows).reset_index(drop=True)
            held = copy.copy(self)
            if self.reference is not None:  # No setting or change may reach the cut points.
                held.reference = replace(self.reference, rows=frame)
            for setting in self.settings:
                yield Rows(held, applied(frame, setting), weights)

    def _summary(self, change: Change, rows: list[Rows], within: Range) -> Array:
        combination = self.combination(change, rows, differences=within == "real")
        if self.scores is not None and within == "real":
            return combination.tested(self.level)
        if self.scores is None or self.in_shares:
            return np.array(combination.summary(self.level, within))
        value, se, *ends = combination.summary(self.level)
        return np.array(
            [value, se, *np.clip(ends, min(self.scores.values), max(self.scores.values))]
        )

    def average(self, frame: pd.DataFrame, scenario: Scenario) -> Average:
        """Return the average of these rows in a scenario."""
        rows = applied(frame, scenario.setting)
        predictive = Predictive.of(
            self.estimate, rows, self.question, self.treatment, self.reference
        )
        return Average.of(predictive, scenario.weights)

    def _labels(self, terms: list[str]) -> pd.DataFrame:
        taken = ("term", "group", "answer", *NUMBERS)
        names = [f"at_{name}" if name in taken else name for name in self.settings[0]]
        answers = self.cut_layout.levels if self.scores is None else [self.scores.name]
        rows = [
            (term, group, *setting.values(), answer)
            for term, group, setting, answer in itertools.product(
                terms, self.members, self.settings, answers
            )
        ]
        labels = pd.DataFrame(rows, columns=["term", "group", *names, "answer"])
        return labels.drop(columns="group") if None in self.members else labels


def _check_count(count: int) -> None:
    if count > MAX_EFFECTS:
        raise ModelError(
            f"Those terms, groups and settings make {count:,} averages for each answer, and the "
            f"limit is {MAX_EFFECTS:,}. Ask for fewer at a time."
        )
