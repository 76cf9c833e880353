"""What the predictors mean for the answers: in sentences, on average, and for two people."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.changes import written
from cutpoints.analysis.predict.outcomes import exceedance_gain
from cutpoints.api.methods.effects import contrast, marginal_effects
from cutpoints.api.methods.predictions import versus
from cutpoints.choices import Groups
from cutpoints.data.frames import column
from cutpoints.data.predictors import as_rows, is_factor
from cutpoints.errors import ModelError
from cutpoints.plot.marginal_effects import effect_panels
from cutpoints.report.fitted import FittedModel
from cutpoints.report.parts import Omitted, Part, Section, picture, untitled
from cutpoints.report.sections.data import answer_totals
from cutpoints.report.sentences import Span, comparison, series, size, value

Person = dict[str, Any]

_MOST_PANELS = 9
_MOST_CURVES = 4
_MOST_PANELS_OF_CURVES = 3


def effects_section(fitted: FittedModel, pair: tuple[Person, Person] | None) -> Section:
    """Show average effects, effect plots, and two people compared."""
    section = Section("Effects")
    if not fitted.predictors:
        section.findings.append("The model has no coefficients, so there is no comparison to make.")
        return section
    section.begin(
        "Average differences",
        "How the chance of each answer differs with a predictor, in percentage points, when the "
        "other predictors stay as they are. Going from 20% to 25% is 5 percentage points.",
    )
    if fitted.offers("adjusted_shares"):
        section.parts.append(
            "These are differences in the answers as given, so they include any difference in "
            "how people use the scale."
        )
    for name in fitted.featured:
        section.add(f"The finding for {name}", _findings, fitted, name, section.findings)
    if section.findings and (groups := fitted.problem.spec.groups):
        names = series(list(dict.fromkeys(group.name for group in groups)))
        section.findings[-1] += f" These differences are averaged over all groups of {names}."
    if rest := fitted.predictors[len(fitted.featured) :]:
        section.findings.append(
            f"Those are the {len(fitted.featured)} of {len(fitted.predictors)} predictors with "
            "the clearest associations, a choice that tends to flatter them. The others are under "
            f"Estimates: {series(rest)}."
        )
    section.add("Average differences", _averages, fitted)
    _curves(fitted, section)
    if pair is not None:
        section.begin("Two people compared")
        section.add("Two people compared", _two_people, fitted, pair)
    return section


def chosen_pair(fitted: FittedModel, given: Any) -> tuple[Person, Person] | None:
    """Return the user's two people, or typical ones who differ in the clearest predictor."""
    if given is None:
        if not (names := fitted.ranked("coef") or fitted.predictors):
            return None
        first, second = fitted.compared(names[0])[:2]
        return fitted.typical | {names[0]: second}, fitted.typical | {names[0]: first}
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ModelError("versus= takes two people, such as ({'age': 30}, {'age': 60}).")
    versus(fitted.estimate, *given, groups=_groups(fitted))  # Refuses incomplete people.
    # A row of the data may carry an identifier, so only the predictors are kept.
    names = fitted.estimate.predictor_names()
    a, b = ({name: column(as_rows(each), name).iloc[0] for name in names} for each in given)
    return a, b


def _groups(fitted: FittedModel) -> Groups | None:
    return "population" if fitted.problem.spec.multilevel else None


def _findings(fitted: FittedModel, name: str, findings: list[str]) -> list[Part]:
    start, *ends = fitted.compared(name)
    measure = _end_of_scale if fitted.is_short_scale else _above_middle
    for end in ends:
        event, row = measure(fitted, name, start, end)
        # Without an error the estimate is separation's limit, which makes no headline.
        span = Span.of(row) if np.isfinite(row["se"]) else Span(np.nan, np.nan, np.nan)
        findings.append(comparison(name, start, end, event, span))
        if fitted.problem.spec.vignettes and span.is_known:
            findings[-1] += _true_level(fitted, name, start, end)
    if is_factor(values := fitted.column(name)) and values.nunique() > len(ends) + 1:
        findings[-1] += (
            f" Only the {len(ends) + 1} commonest of the {values.nunique():,} values of {name} "
            "are compared here."
        )
    return []


def _true_level(fitted: FittedModel, name: str, start: Any, end: Any) -> str:
    """Say which way the latent mean differs, which answers as given can get wrong."""
    people = (fitted.typical | {name: each} for each in (end, start))
    compared = versus(fitted.estimate, *people, groups=_groups(fitted))
    if compared.same_mean:
        return " The model puts any such difference down to how they use the scale."
    span = Span.of(compared.tidy().loc["mean_difference"])
    side = ("lower", "higher")[span.estimate > 0] if span.is_clear else "not clearly different"
    interacts = any(len(term.factors) > 1 for term in fitted.problem.spec.mean)
    whose = " if they are otherwise typical" * interacts
    return f" Adjusted for how they use the scale, their underlying level is {side}{whose}."


def _end_of_scale(fitted: FittedModel, name: str, start: Any, end: Any) -> tuple[str, pd.Series]:
    """Measure at the highest answer, or at the lowest if few people reach the highest."""
    totals = answer_totals(fitted)
    lowest, highest = np.flatnonzero(totals)[[0, -1]]
    place = highest if 3 * totals[highest] >= totals[lowest] else lowest
    levels = fitted.problem.data.levels[fitted.answer]
    side = {0: " (the lowest)", len(levels) - 1: " (the highest)"}.get(place, "")
    row = contrast(fitted.estimate, name, start, end).tidy().iloc[place]
    return f"answering {value(fitted.problem.labels.answer(levels[place]))}{side}", row


def _above_middle(fitted: FittedModel, name: str, start: Any, end: Any) -> tuple[str, pd.Series]:
    """On a long scale no one answer matters, so measure the upper half for a typical person."""
    estimate = fitted.estimate
    cut_layout = estimate.layout.cut_layout()
    below = np.cumsum(answer_totals(fitted)[cut_layout.kept])
    middle = min(int(np.searchsorted(below, below[-1] / 2)), len(below) - 2)
    people = pd.DataFrame([fitted.typical | {name: each} for each in (start, end)])
    row = exceedance_gain(estimate, people, middle + 1).frame().iloc[0]
    level = value(cut_layout.kept_levels[middle])
    return f"answering above {level} (if they are otherwise typical)", row


def _averages(fitted: FittedModel) -> Iterator[Part]:
    if not fitted.is_short_scale:
        yield Omitted("There are too many different answers to give the effect on each.")
        return
    names = [name for name in fitted.featured if not fitted.is_crowded(name)]
    if names:
        # Only the default passes over a predictor that has no slope, rather than refusing.
        effects = marginal_effects(fitted.estimate, None if names == fitted.predictors else names)
        table = effects.tidy()
        terms = table["term"].unique()
        caption = "A dot to the right of zero means that the answer is more likely."
        if len(terms) > _MOST_PANELS:
            caption += f" The table has all {len(terms)} comparisons."
        first = table[table["term"].isin(terms[:_MOST_PANELS])]
        shown = replace(effects, table=first)
        yield picture("Average marginal effects", caption, fitted.drawn, effect_panels, shown, None)
        yield _in_points(table)
        yield " ".join(["Percentage points, with 95% intervals.", *effects.notes])
    if rest := [name for name in fitted.predictors if name not in names]:
        yield Omitted(f"Left out for space: {series(rest)}. marginal_effects() gives them all.")


def _in_points(table: pd.DataFrame) -> pd.DataFrame:
    def signed(share: float) -> str:
        return "-" * (share < 0) + size(100 * share, 2)

    spans = [Span.of(row) for _, row in table.iterrows()]
    cells = {
        "difference": ["" if np.isnan(s.estimate) else signed(s.estimate) for s in spans],
        "95% interval": [f"{signed(s.low)} to {signed(s.high)}" * s.is_known for s in spans],
    }
    labels = [table["term"].mask(table["term"].duplicated(), ""), table["answer"].map(written)]
    return pd.DataFrame(cells, pd.MultiIndex.from_arrays(labels, names=["predictor", "answer"]))


def _curves(fitted: FittedModel, section: Section) -> None:
    section.begin("The chance of each answer")
    few = [n for n in fitted.featured if fitted.column(n).nunique() <= _MOST_PANELS_OF_CURVES]
    for name in fitted.featured[:_MOST_CURVES]:
        by = None if fitted.is_discrete(name) else next((n for n in few if n != name), None)
        label = fitted.problem.labels.brief(name)
        caption = f"What the model predicts as {label} changes, with 95% intervals."
        section.draw(f"Answers by {name}", caption, fitted.plot.effects, name, by=by)
    if rest := fitted.predictors[_MOST_CURVES:]:
        section.parts.append(Omitted(f"Not drawn: {series(rest)}. plot.effects() draws any."))


def _two_people(fitted: FittedModel, pair: tuple[Person, Person]) -> Iterator[Part]:
    groups = _groups(fitted)
    yield (
        "A clear difference between the averages of two kinds of people can go with a lot of "
        "overlap between individuals. Two imaginary people, A and B, show how much."
    )
    yield from untitled(versus(fitted.estimate, *pair, groups=groups).blocks())
    caption = "From left to right: the averages, the spread of individuals, and their answers."
    yield picture("Two people compared", caption, fitted.plot.versus, *pair, groups=groups)
