"""Answer probabilities along one predictor, with the others held at typical values."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.scores import Scores, answer_scores
from cutpoints.analysis.predict.outcomes import means
from cutpoints.analysis.predict.predictions import summarise_spans
from cutpoints.analysis.predict.versus import setting
from cutpoints.data.frames import column_name
from cutpoints.data.groups import By, column_names
from cutpoints.data.predictors import is_factor, shown_levels
from cutpoints.display import number
from cutpoints.errors import ModelError, suggestion
from cutpoints.estimates.estimate import Estimate, Summary
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.links import Array

MAX_PANELS = 24
_MOST_ANSWERS = 11
_POOLS = 6
_POINTS = 60
_MOST_ALONG = 30
_MOST_BY = 9
_MOST_HELD = 12


@dataclass(frozen=True)
class EffectGrid:
    """Probabilities as (answer, panel, value), for each of the `values` of `predictor`.

    With `scores`, their average stands in the place of one answer, and `answers` is the scale.
    """

    question: str
    predictor: str
    values: list
    continuous: bool
    panels: list[str]
    answers: list[str]
    probabilities: Summary
    notes: list[str]
    scores: Scores | None


def effect_grid(
    estimate: Estimate,
    predictor: str,
    by: By | None,
    at: Mapping[str, Any] | None,
    question: str | None,
    groups: str | None,
    level: float,
    **scoring: Any,
) -> EffectGrid:
    """Vary `predictor` within each combination of `by`; `at` gives any column its values."""
    spec, data = estimate.problem.spec, estimate.problem.data
    question = spec.answer if question is None else question
    Predictive.of(estimate, None, question)  # Refuses an unknown question before its columns.
    needed = estimate.predictor_names(question)
    known = [*needed, *(name for group in spec.groups for name in group.factors)]
    if not isinstance(at, Mapping | None):
        raise ModelError("at= needs a dict of values, such as {'age': 40}.")
    given = {_find(name, known, question): column_names(x) for name, x in (at or {}).items()}
    if not all(given.values()) or any(pd.isna(x) for values in given.values() for x in values):
        raise ModelError("at= needs at least one value for each column, and no missing ones.")
    along = _find(predictor, known, question)
    split = [_find(name, known, question) for name in ([] if by is None else column_names(by))]
    if along in split:
        raise ModelError(f"'{along}' is already along the axis. Give by= another predictor.")
    split += [name for name in given if len(given[name]) > 1 and name not in (along, *split)]

    notes: list[str] = []
    values = given.get(along) or _values(data.frame[along], data.weighting.values, True, notes)
    sets = [
        given.get(n) or _values(data.frame[n], data.weighting.values, False, notes) for n in split
    ]
    if (count := int(np.prod([len(each) for each in sets]))) > MAX_PANELS:
        raise ModelError(
            f"That would be {count:,} panels, and the limit is {MAX_PANELS}. Give by= fewer "
            "columns, or choose their values with at=."
        )
    typical = [name for name in needed if name not in (along, *split, *given)]
    held = {name: given[name][0] for name in given if name not in (along, *split)}
    held |= {name: typical_value(data.frame[name], data.weighting.values) for name in typical}
    if held:
        shown = ", ".join(setting(*item) for item in list(held.items())[:_MOST_HELD])
        rest = f" and {len(held) - _MOST_HELD} more" * (len(held) > _MOST_HELD)
        notes.insert(0, f"Held at {shown}{rest}{' (medians or commonest values)' * (not given)}.")
    frame = pd.DataFrame(product(*sets, values), columns=[*split, along])
    frame = pd.concat([frame, pd.DataFrame(held, frame.index)], axis=1)
    rows = Predictive.of(estimate, frame, question, groups)
    if rows.unknown:
        notes.append("Averaged over groups.")
    levels = estimate.layout.cut_layout(question).levels
    if (scores := answer_scores(levels, **scoring)) is None:
        answers, summary = pooled_probabilities(estimate, rows, question, level)
    else:
        average = means(estimate, frame, question, groups, level, scores.values)
        answers, summary = list(map(str, levels)), Summary(*average.to_numpy().T)
    if np.isnan(summary.estimate).any():
        notes.append("Gaps are where the thresholds cross.")
    continuous = not is_factor(data.frame[along]) and len(values) > 2
    return EffectGrid(
        question,
        along,
        values,
        continuous,
        [", ".join(map(setting, split, each)) for each in product(*sets)],
        answers,
        Summary(*np.reshape(summary, (4, -1, count, len(values)))),
        notes,
        scores,
    )


def pooled_probabilities(
    estimate: Estimate, predictive: Predictive, question: str, level: float
) -> tuple[list[str], Summary]:
    """Summarise each answer as (answer, row); a long scale is pooled into a few ranges."""
    cut_layout = estimate.layout.cut_layout(question)
    levels = [
        number(x) if isinstance(x, float) and round(x, 3) != x else str(x)
        for x in cut_layout.kept_levels
    ]
    edges = list(range(len(levels) + 1))
    if len(levels) > _MOST_ANSWERS:
        below = np.cumsum(estimate.problem.data.answer_counts(question)[cut_layout.kept])
        inner = np.searchsorted(below, below[-1] * np.arange(1, _POOLS) / _POOLS) + 1
        edges = sorted({0, *np.minimum(inner, len(levels) - 1).tolist(), len(levels)})
    spans = list(pairwise(edges))

    labels = [levels[a] + f" to {levels[b - 1]}" * (b - a > 1) for a, b in spans]
    return labels, Summary(*summarise_spans(predictive, spans, level))


def _find(name: str, known: list[str], question: str) -> str:
    if found := column_name(pd.DataFrame(columns=list(dict.fromkeys(known))), name):
        return found
    choices = suggestion(name, known) if known else "It has none."
    raise ModelError(f"'{name}' is not a predictor of '{question}' in this model. {choices}")


def weighted_quantiles(
    series: pd.Series, weights: Array | None, shares: list[float]
) -> list[float]:
    """Return quantiles that are values of the column, rounded where that hardly moves them."""
    values = series.to_numpy()
    known = ~np.isnan(values)
    weights = None if weights is None else weights[known]
    exact = np.quantile(values[known], shares, weights=weights, method="inverted_cdf").tolist()
    slack = 0.005 * values[known].std()
    return [short if abs((short := float(f"{x:.3g}")) - x) < slack and x % 1 else x for x in exact]


def level_totals(series: pd.Series, weights: Array | None) -> Array:
    return np.bincount(series.array.codes.astype(np.intp) + 1, weights)[1:]


def typical_value(series: pd.Series, weights: Array | None) -> Any:
    if is_factor(series):
        return series.cat.categories[level_totals(series, weights).argmax()]
    return weighted_quantiles(series, weights, [0.5])[0]


def _values(series: pd.Series, weights: Array | None, along: bool, notes: list[str]) -> list:
    """Choose a column's values, along the axis or else for the panels."""
    if is_factor(series):
        totals, most = level_totals(series, weights), _MOST_ALONG if along else _MOST_BY
        if len(totals) > most:
            notes.append(f"The {most} commonest of {len(totals):,} values of {series.name}.")
        return shown_levels(series.dtype, np.argsort(-totals, kind="stable")[:most])
    distinct = series.dropna().unique()
    if len(distinct) <= (2 if along else 6):
        return sorted(distinct.tolist())
    if along:
        return np.linspace(distinct.min(), distinct.max(), _POINTS).tolist()
    notes.append(f"{series.name} is at its 10th, 50th and 90th percentiles.")
    return sorted(set(weighted_quantiles(series, weights, [0.1, 0.5, 0.9])))
