"""Comparisons of a factor's levels, two at a time, averaged over the respondents."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cutpoints import choices
from cutpoints.analysis.effects.averages import Combination
from cutpoints.analysis.effects.averaging import MAX_EFFECTS, At, Averager, Rows
from cutpoints.analysis.effects.changes import Scenario, Setting, applied
from cutpoints.analysis.effects.evidence import evidence_name
from cutpoints.analysis.effects.multiplicity import adjusted_family
from cutpoints.analysis.effects.table import NUMBERS, AverageTable
from cutpoints.analysis.predict.predictions import mean_rates
from cutpoints.data.design import Design
from cutpoints.data.formula import variables
from cutpoints.data.frames import column_name
from cutpoints.data.groups import By, column_names
from cutpoints.data.predictors import is_factor, shown_order
from cutpoints.display import written
from cutpoints.errors import ModelError, check_choice
from cutpoints.estimates.estimate import Estimate, Range
from cutpoints.likelihood.bounds import add_totals
from cutpoints.likelihood.links import Array

MAX_LEVELS = 200

_ADJUSTED = {
    "holm": "p_adjusted allows for the {} by Holm's method; the intervals do not.",
    "tukey": "p_adjusted and the intervals allow for the {} by Tukey's method.",
    "none": "Nothing is adjusted for the {}.",
}


@dataclass(frozen=True)
class _Pairs:
    """Each second level less each first, by their places among the `settings`."""

    settings: list[Setting]
    first: Array
    second: Array

    @property
    def terms(self) -> Sequence[str]:
        return [""] * len(self.first)

    @property
    def matrix(self) -> Array:
        each = np.eye(len(self.settings))
        return each[self.second] - each[self.first]

    def scenarios(self, frame: pd.DataFrame, weights: Array) -> tuple[list[Scenario], Array]:
        return [Scenario(setting, weights) for setting in self.settings], self.matrix


def pairwise(
    estimate: Estimate,
    factor: str,
    by: By | None,
    adjust: str,
    control: Any,
    scale: str | None,
    at: At | None,
    level: float,
    question: str | None,
    groups: str | None,
    **options: Any,
) -> AverageTable:
    """Give everyone each level of a factor in turn, and compare the averages."""
    check_choice("adjust", adjust, choices.PairAdjustment)
    if adjust == "tukey" and control is not None:
        raise ModelError("Tukey's method is for all pairs. Against a control, use adjust='holm'.")
    # A predictor in `by` is set for everyone too, so that its levels share one population.
    frame, predictors = estimate.problem.data.frame, estimate.predictor_names(question)
    within = [column_name(frame, name) or name for name in column_names(by)] if by else []
    fixed = {name: _levels(estimate, name) for name in within if name in predictors}
    others = [name for name in within if name not in fixed]
    averager = Averager(
        estimate, question, others or None, fixed | dict(at or {}), level, groups, **options
    )
    factor = averager.variables.check(column_name(frame, str(factor)) or factor)
    if factor in (*within, *(at or ())):
        raise ModelError(f"'{factor}' is what is compared, so it cannot also be in by= or at=.")
    scale = _checked_scale(averager, factor, scale)
    pairs = _pairs(averager, factor, control)
    cells = list(itertools.product(averager.members, averager.settings))
    if (count := len(cells) * len(pairs.first)) > MAX_EFFECTS:
        raise ModelError(
            f"That makes {count:,} comparisons, and the limit is {MAX_EFFECTS:,}. Name a "
            "control=, or ask for fewer groups at a time."
        )
    compared, tables = _Compared(averager, pairs, scale), []
    for (group, setting), rows in zip(cells, averager.rows(), strict=True):
        labels = [written(setting[name]) for name in fixed] + [group] * bool(others)
        columns = {"group": ", ".join(map(str, labels))} if within else {}
        taken = ("group", "first", "second", "answer", *NUMBERS)
        columns |= {f"at_{k}" if k in taken else k: v for k, v in setting.items() if k not in fixed}
        table = compared.table(rows, adjust)
        tables.append(pd.DataFrame(columns, table.index).join(table))
    table = pd.concat(tables, ignore_index=True)

    meaning = {
        "latent": "Each is the latent mean at the second level less that at the first",
        "odds_ratio": "Each is the odds of a higher answer at the second level over those at the "
        "first",
        "probability": f"Each is {averager.measure} at the second level less that at the first",
    }[scale] + ", averaged over the respondents."
    if scale == "odds_ratio" and averager.treatment.description:
        meaning += " It compares within a group, so it is not that of the population's shares."
    if "p_value" in table and len(pairs.first) > 1:
        family = f"{len(pairs.first)} comparisons" + " in each set" * (
            len(table) > len(pairs.first)
        )
        meaning += " " + _ADJUSTED[adjust].format(family)
    elif "p_value" in table and len(table) > 1:
        meaning += " Each comparison stands alone, with no adjustment for their number."
    result = averager.result(
        f"Pairwise comparisons of {factor} on", table, meaning, of_answers=scale == "probability"
    )
    if estimate.problem.spec.items:
        return replace(result, title=f"Pairwise comparisons of {factor} on the trait")
    return result


@dataclass(frozen=True)
class _Compared:
    """The pairs on one scale, for any rows."""

    averager: Averager
    pairs: _Pairs
    scale: str

    def table(self, rows: list[Rows], adjust: str) -> pd.DataFrame:
        averager, pairs = self.averager, self.pairs
        within: Range = "real" if self.scale == "probability" else "latent"
        if self.scale == "probability":
            combination = averager.combination(pairs, rows)
        else:
            combination = Combination.pooled([_latent_differences(pairs, *each) for each in rows])
        numbers = combination.tested(averager.level, within)
        if (blank := np.isnan(numbers[0])).any():
            averager.note_crossing()
        if (unseen := np.abs(pairs.matrix) @ self._unseen(rows[0].frame) > 0).any():
            averager.warnings.append(
                "The blank rows need a combination of predictors that no respondent has, or that "
                "the data cannot tell from another."
            )
        numbers[:, blank | unseen[:, None]] = np.nan
        names = ["estimate", "se", "low", "high", evidence_name(combination.parameters)]
        if names[-1] == "p_value":
            means = len(pairs.settings)
            numbers = adjusted_family(combination, numbers, adjust, means, averager.level, within)
            names.append("p_adjusted")
        if self.scale == "odds_ratio":
            with np.errstate(over="ignore"):
                numbers[[0, 2, 3]] = np.exp(numbers[[0, 2, 3]])
            numbers[1] *= numbers[0]
        return self._labels().join(pd.DataFrame(numbers.reshape(len(names), -1).T, columns=names))

    def _labels(self) -> pd.DataFrame:
        pairs, scores = self.pairs, self.averager.scores
        levels = pd.Index([value for setting in pairs.settings for value in setting.values()])
        labels = pd.DataFrame({"first": levels[pairs.first], "second": levels[pairs.second]})
        if self.scale != "probability":
            return labels
        answers = self.averager.cut_layout.kept_levels if scores is None else [scores.name]
        return labels.merge(pd.DataFrame({"answer": answers}), how="cross")

    @cached_property
    def _aliased(self) -> list[tuple[Design, dict[int, Array]]]:
        """The designs that dropped columns, and how those follow from the rest."""
        problem = self.averager.estimate.problem
        frame, used = problem.filled_frame, np.flatnonzero(problem.data.complete)
        if self.averager.question not in problem.spec.answers:
            return []
        designs = problem.designs if self.scale == "probability" else [problem.designs.mean]
        return [
            (design, design.relations(design.coding.columns(frame), len(frame), used))
            for design in designs
            if design.width < len(design.coding.names)
        ]

    def _unseen(self, frame: pd.DataFrame) -> Array:
        """Say which levels would rest on a dropped column's being zero, as an empty cell's is."""
        return np.array(
            [
                any(
                    design.departs(design.coding.columns(applied(frame, one)), len(frame), by).any()
                    for design, by in self._aliased
                )
                for one in self.pairs.settings
            ]
        )


def _mean_line(averager: Averager, frame: pd.DataFrame, scenario: Scenario) -> Array:
    """Return the average latent mean at the centre, and then its constant derivatives."""
    layout, centre = averager.estimate.layout, averager.estimate.theta
    if layout.spec.items:  # A trait's mean belongs to no one question's equation.
        slopes = np.zeros(layout.size)
        columns = layout.designs.mean.of_frame(applied(frame, scenario.setting))
        weights = scenario.weights / scenario.weights.sum()
        slopes[layout.where["coef"]] = columns.total(weights)
        return np.append(slopes @ centre, slopes)
    average = averager.average(frame, scenario)
    equation, theta = average.predictive.equation, average.predictive.parameters.theta
    slopes = np.zeros(len(theta))
    add_totals(slopes, [(x, at, average.weights) for x, at, _ in mean_rates(equation, theta)])
    return np.append(equation.mean(theta) @ average.weights, slopes)


def _latent_differences(
    pairs: _Pairs, averager: Averager, frame: pd.DataFrame, weights: Array
) -> Combination:
    """Return contrasts of the mean, as (contrast, 1), stretched into the user's units."""
    layout, parameters = averager.estimate.layout, averager.treatment.parameters
    scenarios, matrix = pairs.scenarios(frame, weights)
    lines = [_mean_line(averager, frame, scenario) for scenario in scenarios]
    centre, line = parameters.theta, matrix @ np.array(lines)
    line[np.abs(line) < 1e-12] = 0

    def quantity(theta: Array) -> Array:
        internal = line[:, 0] + (theta - centre) @ line[:, 1:].T
        return (internal * layout.latent_units(theta)[1][..., None])[..., None]

    def jacobian(theta: Array) -> Array:
        slopes = line[:, 1:] * layout.latent_units(theta)[1]
        slopes[:, layout.where["scale"]] += quantity(theta) * layout.scale_origin
        return slopes

    return Combination(parameters, quantity, jacobian)


def _levels(estimate: Estimate, name: str) -> list:
    column = estimate.problem.filled_frame[name]
    if is_factor(column):
        levels = list(column.dtype.categories[shown_order(column.dtype)])
    else:
        levels = np.unique(column).tolist()
    if len(levels) > MAX_LEVELS:
        raise ModelError(
            f"'{name}' has {len(levels):,} different values, and pairwise comparisons allow "
            f"{MAX_LEVELS}. Compare two values with contrast(), or hold it at some with at=."
        )
    return levels


def _pairs(averager: Averager, factor: str, control: Any) -> _Pairs:
    levels = _levels(averager.estimate, factor)
    if len(levels) < 2:
        raise ModelError(f"'{factor}' has one value in the rows used, so there is no pair.")
    places = list(itertools.combinations(range(len(levels)), 2))
    if control is not None:
        value = averager.variables.setting({factor: control})[factor]
        if value not in levels:
            raise ModelError(f"No respondent has {factor} = {written(value)} (control=).")
        places = [(levels.index(value), k) for k, each in enumerate(levels) if each != value]
    return _Pairs([{factor: each} for each in levels], *np.array(places).T)


def _checked_scale(averager: Averager, factor: str, scale: str | None) -> str:
    """Return the scale, if a comparison on it says all that the factor does to the answers."""
    problem, spec = averager.estimate.problem, averager.estimate.problem.spec
    if scale is None:
        scale = "latent" if averager.scores is None else "probability"
    check_choice("scale", scale, choices.PairScale)
    if spec.items and scale != "latent":
        raise ModelError(
            "A graded model's groups are compared on the trait, which is the latent scale. For "
            "the answers to one item, fit it alone with Ordinal."
        )
    if scale == "probability":
        return scale
    instead = "Compare the probability of some answers, with at_least=."
    if averager.scores is not None:
        raise ModelError(f"'{averager.scores.name}' is compared on the probability scale only.")
    columns = problem.data.frame.columns
    # With vignettes, the mean is what is left once reporting style is taken out.
    in_cuts = factor in variables(spec.thresholds, columns) and not spec.vignettes
    in_mean = factor in variables(spec.mean, columns) and averager.question in spec.answers
    if in_cuts or not in_mean:
        raise ModelError(
            f"'{factor}' acts on '{averager.question}' through the cut points, the scale or group "
            f"effects, so no one latent difference describes it. {instead}"
        )
    if scale == "odds_ratio" and (spec.link != "logit" or spec.scale):
        raise ModelError(f"Odds ratios need the logit link and no scale formula. {instead}")
    return scale
