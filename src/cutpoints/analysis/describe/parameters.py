"""The parameters that a picture shows: their intervals, or their draws."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.parameter_rows import COEFFICIENTS, Entry, entries_of, merged
from cutpoints.data.formula.transforms import SPLINES
from cutpoints.data.groups import column_names
from cutpoints.errors import ModelError
from cutpoints.estimates.draws import Draws
from cutpoints.estimates.estimate import Estimate
from cutpoints.likelihood.links import Array

Names = str | Sequence[str] | None

_MOST_BY_DEFAULT = 12
_MOST_NAMED = 60
_MOST_ROWS = 250
SPLINE_COLUMN = re.compile(rf"\b(?:{'|'.join(SPLINES)})\(.*\)(?=\[\d+\])")
_KINDS = (("coef", "scale"), ("threshold", "vignette", "loading"), ("cutpoint",))


class Row(NamedTuple):
    """A parameter, or the heading of a factor or of a kind of parameter."""

    label: str
    is_heading: bool = False
    starts_group: bool = True


class Intervals(NamedTuple):
    """Models' estimates in shared rows, never exponentiated.

    `values` is (model, row, estimate | low | high), with NaN where a model has none, and
    `references` says for each model which rows are reference levels.
    """

    models: list[str]
    rows: list[Row]
    values: Array
    references: Array
    odds_ratios: bool
    title: str
    measure: str
    notes: list[str]


class ChainDraws(NamedTuple):
    """Draws as (chain, draw, parameter), with a note if some parameters are left out."""

    labels: pd.Index
    draws: Array
    note: str


def intervals(
    estimates: Mapping[str, Estimate], parameters: Names, odds_ratios: bool, level: float
) -> Intervals:
    """Return estimates and intervals, by default of the first kinds that each model has."""
    chosen = _chosen(list(estimates.values()), parameters, odds_ratios)
    entries = list(map(_entries, estimates.values(), chosen))
    rows, places = _rows(entries)
    values = np.full((len(entries), len(rows), 3), np.nan)
    references = np.zeros(values.shape[:2], bool)
    for model, estimate in enumerate(estimates.values()):
        table = estimate.reported(level).frame(estimate.layout.labels)[["estimate", "low", "high"]]
        known = dict(zip(table.index, table.to_numpy(), strict=True))
        for key, entry in entries[model].items():
            values[model, places[key]] = known.get(entry.term, np.nan)
            references[model, places[key]] = entry.term is None

    notes = [f"Lines are {100 * level:g}% intervals."]
    if len(rows) > _MOST_ROWS:
        notes.append(f"The first {_MOST_ROWS} of {len(rows):,} rows.")
    if np.isinf(values[..., 0]).any():
        notes.append("An arrowhead marks an estimate that separation makes infinite.")
    labels = (label for each in estimates.values() for label in each.layout.labels)
    if parameters is None and (bases := {x[0]: 1 for x in map(SPLINE_COLUMN.search, labels) if x}):
        notes.append(f"Not drawn: {', '.join(bases)}; a picture of effects shows a spline's curve.")
    slopes = all(entry.panel == COEFFICIENTS for own in entries for entry in own.values())
    if odds_ratios and not slopes:
        raise ModelError("Only the mean's coefficients are odds ratios. Name no other parameters.")
    measure = "Coefficient (positive: higher answers)" if slopes else "Estimate"
    subjects = dict.fromkeys(
        "the trait" if p.spec.items else f"'{p.labels.column(p.spec.answer)}'"
        for p in (each.problem for each in estimates.values())
    )
    return Intervals(
        list(estimates),
        rows[:_MOST_ROWS],
        values[:, :_MOST_ROWS],
        references[:, :_MOST_ROWS],
        odds_ratios,
        f"Model{'s' * (len(estimates) > 1)} of {', '.join(subjects)}",
        "Odds ratio (above 1: higher answers)" if odds_ratios else measure,
        notes,
    )


def _chosen(estimates: list[Estimate], parameters: Names, odds_ratios: bool) -> list[set[str]]:
    """Return each model's labels. A name must be known to at least one model."""
    layouts = [estimate.layout for estimate in estimates]
    chosen: list[set[str]] = [set() for _ in layouts]
    if parameters is None:
        for layout, own in zip(layouts, chosen, strict=True):
            for kinds in [("coef",)] if odds_ratios else _KINDS:
                labels = layout.labels[layout.of_kind(*kinds)]
                own.update(label for label in labels if not SPLINE_COLUMN.search(label))
                if own:
                    break
        if not any(chosen):
            raise ModelError("There is no odds ratio to draw. Use plot.effects() for a spline.")
        return chosen
    for names in [[name] for name in column_names(parameters)] or [[]]:
        refusals = []
        for layout, own in zip(layouts, chosen, strict=True):
            try:
                own.update(layout.labels[layout.places(names)])
            except ModelError as error:
                refusals.append(error)
        if len(refusals) == len(layouts):
            raise refusals[0]
    return chosen


def _entries(estimate: Estimate, chosen: set[str]) -> dict[tuple, Entry]:
    """Return the chosen parameters and their factors' reference levels, by the row they share."""
    entries = entries_of(estimate.problem)
    groups = {(entry.panel, entry.group) for entry in entries if entry.term in chosen}
    return {
        (entry.panel, entry.group, entry.key): entry
        for entry in entries
        if entry.term in chosen or (entry.term is None and (entry.panel, entry.group) in groups)
    }


def _rows(entries: list[dict[tuple, Entry]]) -> tuple[list[Row], dict[tuple, int]]:
    """Return the rows with their headings, and the place of each key among them."""
    keys, anyone = merged(map(list, entries)), {k: x for own in entries for k, x in own.items()}
    panels = {panel: place for place, panel in enumerate(dict.fromkeys(key[0] for key in keys))}
    groups = {group: place for place, group in enumerate(dict.fromkeys(key[:2] for key in keys))}
    rows: list[Row] = []
    places, previous = {}, (None, None)
    for key in sorted(keys, key=lambda key: (panels[key[0]], groups[key[:2]])):
        entry = anyone[key]
        if key[0] != previous[0] and list(panels) != [COEFFICIENTS]:
            rows.append(Row(entry.panel, is_heading=True))
        if key[:2] != previous and entry.heading:
            rows.append(Row(entry.heading, is_heading=True))
        places[key], previous = len(rows), key[:2]
        rows.append(Row(entry.label, starts_group=not entry.heading))
    return rows, places


def chain_draws(draws: Draws, parameters: Names) -> ChainDraws:
    """Return the draws of these parameters or, of too many, of those that mixed worst."""
    layout, note = draws.layout, ""
    chosen, most = np.arange(len(layout.labels)), _MOST_BY_DEFAULT
    if parameters is not None:
        chosen, most = layout.places(column_names(parameters)), _MOST_NAMED
    if len(chosen) > most:
        note = f"These {most} of the {len(chosen):,} parameters have the fewest effective draws."
        chosen = np.sort(chosen[np.argsort(draws.diagnostics.ess_bulk[chosen])[:most]])
    return ChainDraws(layout.labels[chosen], draws.natural[..., chosen], note)
