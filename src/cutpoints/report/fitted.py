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
from cutpoints.data.frames import question_text
from cutpoints.data.predictors import is_factor, shown_levels
from cutpoints.errors import ModelError
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.fitting import maximum_likelihood
from cutpoints.model.problem import Problem

MOST_GROUPS = 12
MOST_ANSWERS = 25
_MOST_PREDICTORS = 8
_MOST_COMPARED = 5
# Work is counted, not timed, so that a report is the same on every machine. A unit is about
# a row times a parameter, and the allowance for one analysis is a few seconds.
_ALLOWANCE = 4e8
_ROWS_OF_OVERHEAD = 3_000


@dataclass(frozen=True)
class FittedModel:
    """The estimate behind a `Fit` or `Posterior`, and the seed of the report's simulations."""

    estimate: Estimate
    seed: int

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
        return question_text(self.problem.data.source, self.answer)

    @property
    def is_short_scale(self) -> bool:
        """Whether there are few enough answers to show each."""
        return len(self.problem.data.levels[self.answer]) <= MOST_ANSWERS

    @cached_property
    def predictors(self) -> list[str]:
        """The columns that have a parameter, with the clearest associations first."""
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
        return sorted(sizes, key=lambda name: -sizes[name])

    def column(self, name: str) -> pd.Series:
        """Return a predictor's values."""
        return self.problem.data.frame[name]

    def is_crowded(self, name: str) -> bool:
        """Say whether a column is a factor with too many levels to show each."""
        return is_factor(self.column(name)) and self.column(name).nunique() > MOST_GROUPS

    def is_discrete(self, name: str) -> bool:
        """Say whether a column sorts people into a few groups as it stands."""
        return self.column(name).nunique() <= (MOST_GROUPS if is_factor(self.column(name)) else 2)

    def grouping(self, names: list[str]) -> str | None:
        """Choose the column to show groups of: a discrete one, or else a number to bin."""
        usable = [name for name in names if not self.is_crowded(name)]
        return next(filter(self.is_discrete, usable), usable[0] if usable else None)

    def compared(self, name: str) -> list:
        """Return a value of a predictor and others to compare with it.

        They are a factor's commonest levels with the reference first, or the quartiles of a number.
        """
        column, weights = self.column(name), self.problem.data.weighting.values
        if is_factor(column):
            commonest = np.argsort(-level_totals(column, weights), kind="stable")[:_MOST_COMPARED]
            first, *others = np.sort(commonest)
            return [column.cat.categories[first], *shown_levels(column.dtype, np.array(others))]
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
