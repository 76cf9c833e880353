"""Marginal effects, contrasts and average probabilities: overall, by group or at given values."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.checks.answered import observed_shares
from cutpoints.analysis.effects.averages import Average, summarise_averages
from cutpoints.analysis.effects.changes import (
    Change,
    Differences,
    Scenario,
    Setting,
    Variables,
    applied,
    described,
    written,
)
from cutpoints.analysis.effects.steps import NoDerivative
from cutpoints.analysis.effects.table import NUMBERS, AverageTable
from cutpoints.analysis.grouping import ByGroups
from cutpoints.analysis.predict.predictions import with_unused
from cutpoints.data.frames import column_name
from cutpoints.data.groups import By, column_names
from cutpoints.errors import ModelError, listing, warn
from cutpoints.estimates.conditional import GroupTreatment
from cutpoints.estimates.estimate import Estimate, Range, Summary, check_level
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.estimates.predictive import Predictive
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
) -> AverageTable:
    """Return each variable's average effect on each answer's probability."""
    averager = _Averager(estimate, question, by, at, level, groups)
    changes, notes = averager.variables.effects(terms)
    averager.warnings += notes
    table = averager.table(changes, skip=terms is None and len(changes) > 1)
    meaning = (
        "Each is a change in probability: from a factor's reference level, from the lower of "
        "two values, or per unit of any other number."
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
) -> AverageTable:
    """Return the effect of (variable, start, end), or of (first setting, second setting)."""
    averager = _Averager(estimate, question, by, at, level, groups)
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
    meaning = "Each is the probability at the second setting less that at the first."
    return averager.result("Average contrast in", table, meaning)


def average_probabilities(
    estimate: Estimate,
    by: By | None = None,
    at: At | None = None,
    level: float = 0.95,
    question: str | None = None,
    groups: str | None = None,
) -> AverageTable:
    """Return each answer's probability, averaged over the respondents."""
    averager = _Averager(estimate, question, by, at, level, groups)
    table = averager.table([Differences([""], None, [{}])], within="probability")
    meaning = "Each is a predicted probability, averaged over the respondents."
    if averager.outside and not at:
        members = list(averager.members.values())
        table["observed"] = observed_shares(estimate.problem, averager.question, members)[0].ravel()
        meaning += " The observed shares are beside them."
    return averager.result("Average probabilities of", table.drop(columns="term"), meaning)


class _Averager:
    """The rows, groups and settings to average over, and the warnings that turn up."""

    def __init__(
        self,
        estimate: Estimate,
        question: str | None,
        by: By | None,
        at: At | None,
        level: float,
        groups: str | None,
    ) -> None:
        check_level(level)
        self.estimate, self.level = estimate, level
        self.question = estimate.problem.spec.answer if question is None else question
        self.variables = Variables(estimate, self.question)
        self.warnings: list[str] = []
        self.members = self._members(by)
        self.treatment, self.outside = self._treatment(by, groups)
        self.cut_layout = estimate.layout.cut_layout(self.question)
        if self.cut_layout.count >= MAX_ANSWERS:
            raise ModelError(
                f"'{self.question}' has {self.cut_layout.count + 1:,} different answers, "
                f"and averages for each answer allow {MAX_ANSWERS}. Use predict_mean(), "
                "predict_quantile() or predict_exceedance(), or round the answers."
            )
        self.settings = self._settings({} if at is None else at)

    def table(
        self, changes: list[Change], *, within: Range = "real", skip: bool = False
    ) -> pd.DataFrame:
        """Return every term's rows. With `skip`, a term without a derivative is left out."""
        terms = sum(len(change.terms) for change in changes)
        _check_count(terms * len(self.members) * len(self.settings))
        found: dict[int, list[Array]] = {place: [] for place in range(len(changes))}
        for frame, weights in self._rows():
            for place in list(found):
                try:
                    found[place].append(self._summary(changes[place], frame, weights, within))
                except NoDerivative as error:
                    if not skip or len(found) == 1:
                        raise
                    self.warnings.append(str(error))
                    del found[place]
        # Each piece is (number, term, answer), and there is one for each group and setting.
        numbers = np.concatenate([np.stack(pieces, axis=2) for pieces in found.values()], axis=1)
        if np.isnan(numbers[0]).any():
            self.warnings.append(
                "The blank rows would make some respondents' linear thresholds cross. "
                "form='exponential' cannot cross."
            )
        labels = self._labels([term for place in found for term in changes[place].terms])
        return labels.join(Summary(*with_unused(self.cut_layout, numbers, axis=-1)).frame())

    def result(self, title: str, table: pd.DataFrame, meaning: str) -> AverageTable:
        """Issue the warnings, and wrap a table with all that its reader needs."""
        for warning in self.warnings:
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
        remarks.append(treatment)
        if (table["se"].isna() & table["estimate"].notna()).any():
            remarks.append(
                "Rows without a standard error rest on a parameter that has none. If it is "
                "infinite (separation), any interval reaches as far as its few answers allow."
            )
        notes = tuple(filter(None, [*remarks, *self.warnings]))
        return AverageTable(
            f"{title} {self.question}", self.question, table, self.level, notes, treatment
        )

    def _members(self, by: By | None) -> dict[str | None, Array]:
        """Return the respondents that have a prediction, by group."""
        estimate, problem = self.estimate, self.estimate.problem
        predictive = Predictive.of(estimate, None, self.question)
        if crossed := int(predictive.equation.crossed(estimate.theta).sum()):
            self.warnings.append(f"The averages leave out {crossed:,} rows whose thresholds cross.")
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
        treatment = GroupTreatment.of(self.estimate, None if groups == "known" else groups)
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

    def _rows(self) -> Iterator[tuple[pd.DataFrame, Array]]:
        problem = self.estimate.problem
        for rows in self.members.values():
            frame, weights = problem.filled_frame, problem.data.weighting[rows].each
            if len(rows) < len(frame):
                frame = frame.take(rows).reset_index(drop=True)
            for setting in self.settings:
                yield applied(frame, setting), weights

    def _summary(self, change: Change, frame: pd.DataFrame, weights: Array, within: Range) -> Array:
        scenarios, matrix = change.scenarios(frame, weights)
        averages = [partial(self._average, frame, scenario) for scenario in scenarios]
        fit, parameters = self.estimate, self.treatment.parameters
        skewed = within == "real" and isinstance(fit, MLEstimate) and fit.small_sample
        return np.array(
            summarise_averages(parameters, averages, matrix, self.level, within, skewed=skewed)
        )

    def _average(self, frame: pd.DataFrame, scenario: Scenario) -> Average:
        rows = applied(frame, scenario.setting)
        predictive = Predictive.of(self.estimate, rows, self.question, self.treatment)
        return Average.of(predictive, scenario.weights)

    def _labels(self, terms: list[str]) -> pd.DataFrame:
        taken = ("term", "group", "answer", *NUMBERS)
        names = [f"at_{name}" if name in taken else name for name in self.settings[0]]
        rows = [
            (term, group, *setting.values(), answer)
            for term, group, setting, answer in itertools.product(
                terms, self.members, self.settings, self.cut_layout.levels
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
