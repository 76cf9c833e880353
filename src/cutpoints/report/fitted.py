"""The result that a report describes, and the choices of what to show and what to afford."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.predict.effect_grid import level_totals, typical_value, weighted_quantiles
from cutpoints.api.caution import cautioned
from cutpoints.api.needs import offers
from cutpoints.api.plots import ResultPlots
from cutpoints.data.formula import variables
from cutpoints.data.frames import column_name, question_text
from cutpoints.data.predictors import is_factor, shown_levels
from cutpoints.data.view.privacy import MIN_GROUP
from cutpoints.errors import ModelError, suggestion
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting import maximum_likelihood
from cutpoints.model.problem import Problem
from cutpoints.report.private import can_group_by
from cutpoints.report.sentences import shortened
from cutpoints.values.scales import is_non_answer

MOST_GROUPS = 12
MOST_ANSWERS = 25
_MOST_PREDICTORS = 8
_MOST_WORDS = 24
# Work is counted, not timed, so that a report is the same on every machine. A unit is about
# a row times a parameter, and the allowance for one analysis is a few seconds.
_ALLOWANCE = 4e8
_ROWS_OF_OVERHEAD = 3_000


@dataclass(frozen=True)
class FittedModel:
    """The estimate behind a `Fit` or `Posterior`, and the user's choices for its report."""

    estimate: Estimate
    seed: int
    focus: str | None = None
    min_group: int = MIN_GROUP

    def focused(self, focus: str | None) -> "FittedModel":
        """Return the same with a predictor of interest."""
        if focus is None:
            return self
        name = column_name(self.problem.data.frame, str(focus))
        if name not in self.predictors:
            hint = suggestion(focus, self.predictors) if self.predictors else "It has none."
            raise ModelError(f"'{focus}' is not one of the model's predictors (focus=). {hint}")
        return replace(self, focus=name)

    @property
    def problem(self) -> Problem:
        """The model and its data."""
        return self.estimate.problem

    @property
    def plot(self) -> ResultPlots:
        """The pictures, as `result.plot` draws them."""
        return ResultPlots(self.estimate)

    def offers(self, name: str) -> bool:
        """Say whether a method has a meaning for this model, by the table of needs."""
        return offers(self.estimate, name)

    def drawn(self, plot: Callable, *tables: Any) -> Any:
        """Draw tables that the report has chosen from, with any caution about their draws."""
        return cautioned(plot(*tables), self.estimate.caution, is_picture=True)

    @property
    def answer(self) -> str:
        """The column of the first self-assessment."""
        return self.problem.spec.answer

    @property
    def question(self) -> str:
        """Its wording, where the file gave one."""
        return self.topic(self.answer)

    def topic(self, name: str) -> str:
        """Return a column's question, less the stem that it shares with the rest of a battery."""
        source = self.problem.data.source
        text = question_text(source, name)
        stem, dash, own = text.partition(" - ")
        texts = [question_text(source, each) for each in source.columns] if dash else []
        if sum(each.startswith(stem + dash) for each in texts) > 1:
            text = own
        return shortened(text, _MOST_WORDS)

    @cached_property
    def answer_totals(self) -> np.ndarray:
        """The people, or their weight, at each level of the answer."""
        data = self.problem.data
        levels = len(data.levels[self.answer])
        return np.bincount(data.answers[self.answer] + 1, data.weighting.values, levels + 1)[1:]

    @property
    def is_adjusted(self) -> bool:
        """Whether the findings allow for reporting style, as only vignettes can justify."""
        has_vignettes = bool(self.problem.spec.vignettes)
        return has_vignettes and self.is_short_scale and self.offers("adjusted_shares")

    @property
    def is_short_scale(self) -> bool:
        """Whether there are few enough answers to show each."""
        return len(self.problem.data.levels[self.answer]) <= MOST_ANSWERS

    @cached_property
    def predictors(self) -> list[str]:
        """The columns that have a parameter, the user's first and then the clearest."""
        return self.ranked("coef", "scale", "threshold")

    @property
    def featured(self) -> list[str]:
        """The predictors that get sentences and pictures."""
        return self.predictors[:_MOST_PREDICTORS]

    def ranked(self, *kinds: str) -> list[str]:
        """Order columns by the largest ratio of estimate to error among their parameters."""
        sizes: dict[str, float] = {}
        point = self.estimate.point
        with np.errstate(all="ignore"):
            ratios = np.nan_to_num(np.abs(point.estimate / point.se))
        for parameter, names, ratio in zip(
            self.estimate.layout.parameters, self.columns, ratios, strict=True
        ):
            for name in names if parameter.kind in kinds else ():
                sizes[name] = max(sizes.get(name, 0), ratio)
        return sorted(sizes, key=lambda name: (name != self.focus, -sizes[name]))

    def column(self, name: str) -> pd.Series:
        """Return a predictor's values."""
        return self.problem.data.frame[name]

    def is_crowded(self, name: str) -> bool:
        """Say whether a column is a factor with too many levels to show each."""
        return is_factor(self.column(name)) and self.column(name).nunique() > MOST_GROUPS

    def is_discrete(self, name: str) -> bool:
        """Say whether a column sorts people into a few groups as it stands."""
        return self.column(name).nunique() <= (MOST_GROUPS if is_factor(self.column(name)) else 2)

    def can_group_by(self, name: str) -> bool:
        """Say whether a column's groups are few enough to show, and none too small."""
        return not self.is_crowded(name) and can_group_by(self.problem, name, self.min_group)

    def grouping(self, names: list[str]) -> str | None:
        """Choose the column to show groups of: the user's, a discrete one, or a number to bin."""
        ordered = sorted(names, key=lambda name: (name != self.focus, not self.is_discrete(name)))
        return next(filter(self.can_group_by, ordered), None)

    def compared(self, name: str) -> list:
        """Return the values to compare: a factor's commonest levels, or a number's quartiles."""
        column, weights = self.column(name), self.problem.data.weighting.values
        if is_factor(column):
            totals = level_totals(column, weights)
            commonest = np.argsort(-totals, kind="stable")[: min(MOST_GROUPS, (totals > 0).sum())]
            levels, label = shown_levels(column.dtype, commonest), self.problem.labels.level
            answers = [level for level in levels if not is_non_answer(label(name, level))]
            return answers if len(answers) > 1 else levels
        terms = zip(self.estimate.layout.parameters, self.columns, strict=True)
        is_curve = sum(each.kind == "coef" and names == [name] for each, names in terms) > 1
        # A curve can be the same at both quartiles.
        if is_curve and len(points := {*weighted_quantiles(column, weights, [0.1, 0.5, 0.9])}) > 1:
            return sorted(points)
        for tail in (0.25, 0.05):
            low, high = weighted_quantiles(column, weights, [tail, 1 - tail])
            if low < high:
                return [low, high]
        return [float(column.min()), float(column.max())]

    @cached_property
    def typical(self) -> dict[str, Any]:
        """An imaginary person with the median or commonest value of every predictor."""
        weights = self.problem.data.weighting.values
        return {n: typical_value(self.column(n), weights) for n in self.estimate.predictor_names()}

    def affords(self, fits: float, widened: float = 1) -> bool:
        """Say whether so many further fits, of a model `widened` times as large, are quick."""
        problem = self.problem
        mean, thresholds, scale = (design.width for design in problem.designs)
        width = widened * (mean + scale + thresholds * problem.layout.cut_layout().count)
        rows = len(problem.data) * len(problem.spec.questions) + _ROWS_OF_OVERHEAD
        effects = sum(group.width for group in problem.layout.groups)
        slower = (3 if thresholds or scale else 1) * (1, 10, 40)[min(effects, 2)]
        return fits * slower * rows * (100 + width**2 / 4) <= _ALLOWANCE

    def afford(self, call: str, fits: float, widened: float = 1) -> None:
        """Refuse an analysis whose further fits would hold the report up."""
        if not self.affords(fits, widened):
            raise too_slow(call)

    def afford_draws(self, call: str) -> None:
        """Refuse an analysis that visits every row for every draw, if that is slow."""
        problem = self.problem
        cells = len(problem.data) * len(problem.spec.questions) * self.estimate.evaluations
        if cells * (10 if problem.spec.multilevel else 1) > _ALLOWANCE / 2:
            raise too_slow(call)

    @cached_property
    def maximum(self) -> MLEstimate:
        """The fit on which tests rest: for a posterior, one of the same model."""
        if isinstance(self.estimate, MLEstimate):
            return self.estimate
        self.afford("model.fit() and its tests", 1)
        return maximum_likelihood.fit(replace(self.problem, all_levels=False))

    @cached_property
    def columns(self) -> list[list[str]]:
        """The data's columns behind each parameter."""
        known = self.problem.data.frame.columns
        of_term = {
            str(term): list(variables((term,), known))
            for design in self.problem.designs
            for term in design.terms
        }
        return [of_term.get(each.term or "", []) for each in self.estimate.layout.parameters]


def too_slow(call: str) -> ModelError:
    """Return the refusal of an analysis that is left to the user."""
    return ModelError(f"It is slow for a model of this size; run {call} to get it.")
