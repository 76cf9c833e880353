"""What the predictors mean for the answers: in sentences, on average, and for two people."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.changes import written
from cutpoints.analysis.effects.table import AverageTable
from cutpoints.analysis.predict.outcomes import exceedance_gain
from cutpoints.data.frames import column
from cutpoints.data.predictors import as_rows, is_factor
from cutpoints.errors import ModelError
from cutpoints.plot.marginal_effects import marginal_effects
from cutpoints.report.parts import Omitted, Part, Section, picture, untitled
from cutpoints.report.sections.data import answer_totals
from cutpoints.report.sentences import Span, comparison, series, size, value
from cutpoints.report.subject import Subject

Person = dict[str, Any]

_MOST_PANELS = 9
_MOST_CURVES = 4
_MOST_PANELS_OF_CURVES = 3


def effects_section(subject: Subject, pair: tuple[Person, Person] | None) -> Section:
    """Show average effects, effect plots, and two people compared."""
    section = Section("Effects")
    if not subject.predictors:
        section.findings.append("The model has no coefficients, so there is no comparison to make.")
        return section
    section.begin(
        "Average differences",
        "How the chance of each answer differs with a predictor, in percentage points, when the "
        "other predictors stay as they are. Going from 20% to 25% is 5 percentage points.",
    )
    if subject.problem.designs.thresholds.width:
        section.parts.append(
            "These are differences in the answers as given, so they include any difference in "
            "how people use the scale."
        )
    for name in subject.featured:
        section.add(f"The finding for {name}", _findings, subject, name, section.findings)
    if section.findings and (groups := subject.estimate.layout.groups):
        names = series(list(dict.fromkeys(group.name for group in groups)))
        section.findings[-1] += f" These differences are averaged over all groups of {names}."
    if rest := subject.predictors[len(subject.featured) :]:
        section.findings.append(
            f"Those are the {len(subject.featured)} of {len(subject.predictors)} predictors with "
            "the clearest associations, a choice that tends to flatter them. The others are under "
            f"Estimates: {series(rest)}."
        )
    section.add("Average differences", _averages, subject)
    _curves(subject, section)
    if pair is not None:
        section.begin("Two people compared")
        section.add("Two people compared", _two_people, subject, pair)
    return section


def chosen_pair(subject: Subject, given: Any) -> tuple[Person, Person] | None:
    """Return the user's two people, or typical ones who differ in the clearest predictor."""
    if given is None:
        if not (names := subject.ranked("coef") or subject.predictors):
            return None
        first, second = subject.compared(names[0])[:2]
        return subject.typical | {names[0]: second}, subject.typical | {names[0]: first}
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ModelError("versus= takes two people, such as ({'age': 30}, {'age': 60}).")
    subject.result.versus(*given, groups=_groups(subject))  # Refuses incomplete people.
    # A row of the data may carry an identifier, so only the predictors are kept.
    names = subject.estimate.predictor_names()
    a, b = ({name: column(as_rows(each), name).iloc[0] for name in names} for each in given)
    return a, b


def _groups(subject: Subject) -> str | None:
    return "population" if subject.problem.spec.multilevel else None


def _findings(subject: Subject, name: str, findings: list[str]) -> list[Part]:
    start, *ends = subject.compared(name)
    measure = _end_of_scale if subject.is_short_scale else _above_middle
    for end in ends:
        event, row = measure(subject, name, start, end)
        # Without an error the estimate is separation's limit, which makes no headline.
        span = Span.of(row) if np.isfinite(row["se"]) else Span(np.nan, np.nan, np.nan)
        findings.append(comparison(name, start, end, event, span))
        if subject.problem.spec.vignettes and span.is_known:
            findings[-1] += _true_level(subject, name, start, end)
    if is_factor(values := subject.column(name)) and values.nunique() > len(ends) + 1:
        findings[-1] += (
            f" Only the {len(ends) + 1} commonest of the {values.nunique():,} values of {name} "
            "are compared here."
        )
    return []


def _true_level(subject: Subject, name: str, start: Any, end: Any) -> str:
    """Say which way the latent mean differs, which answers as given can get wrong."""
    people = (subject.typical | {name: each} for each in (end, start))
    versus = subject.result.versus(*people, groups=_groups(subject))
    if versus.same_mean:
        return " The model puts any such difference down to how they use the scale."
    span = Span.of(versus.tidy().loc["mean_difference"])
    side = ("lower", "higher")[span.estimate > 0] if span.is_clear else "not clearly different"
    interacts = any(len(term.factors) > 1 for term in subject.problem.spec.mean)
    whose = " if they are otherwise typical" * interacts
    return f" Adjusted for how they use the scale, their underlying level is {side}{whose}."


def _end_of_scale(subject: Subject, name: str, start: Any, end: Any) -> tuple[str, pd.Series]:
    """Measure at the highest answer, or at the lowest if few people reach the highest."""
    totals = answer_totals(subject)
    lowest, highest = np.flatnonzero(totals)[[0, -1]]
    place = highest if 3 * totals[highest] >= totals[lowest] else lowest
    levels = subject.problem.data.levels[subject.answer]
    side = {0: " (the lowest)", len(levels) - 1: " (the highest)"}.get(place, "")
    row = subject.result.contrast(name, start, end).tidy().iloc[place]
    return f"answering {value(levels[place])}{side}", row


def _above_middle(subject: Subject, name: str, start: Any, end: Any) -> tuple[str, pd.Series]:
    """On a long scale no one answer matters, so measure the upper half for a typical person."""
    estimate = subject.estimate
    cut_layout = estimate.layout.cut_layout()
    below = np.cumsum(answer_totals(subject)[cut_layout.kept])
    middle = min(int(np.searchsorted(below, below[-1] / 2)), len(below) - 2)
    people = pd.DataFrame([subject.typical | {name: each} for each in (start, end)])
    row = exceedance_gain(estimate, people, middle + 1).frame().iloc[0]
    level = value(cut_layout.kept_levels[middle])
    return f"answering above {level} (if they are otherwise typical)", row


def _averages(subject: Subject) -> Iterator[Part]:
    if not subject.is_short_scale:
        yield Omitted("There are too many different answers to give the effect on each.")
        return
    names = [name for name in subject.featured if not subject.is_crowded(name)]
    if names:
        # Only the default passes over a predictor that has no slope, rather than refusing.
        effects = subject.result.marginal_effects(None if names == subject.predictors else names)
        table = effects.tidy()
        terms = table["term"].unique()
        caption = "A dot to the right of zero means that the answer is more likely."
        if len(terms) > _MOST_PANELS:
            caption += f" The table has all {len(terms)} comparisons."
        first = table[table["term"].isin(terms[:_MOST_PANELS])]
        shown = AverageTable(effects.title, effects.question, first, effects.level, ())
        caution = subject.estimate.caution
        yield picture("Average marginal effects", caption, marginal_effects, shown, caution=caution)
        yield _in_points(table)
        yield " ".join(["Percentage points, with 95% intervals.", *effects.notes])
    if rest := [name for name in subject.predictors if name not in names]:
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


def _curves(subject: Subject, section: Section) -> None:
    section.begin("The chance of each answer")
    few = [n for n in subject.featured if subject.column(n).nunique() <= _MOST_PANELS_OF_CURVES]
    for name in subject.featured[:_MOST_CURVES]:
        by = None if subject.is_discrete(name) else next((n for n in few if n != name), None)
        caption = f"What the model predicts as {name} changes, with 95% intervals."
        section.draw(f"Answers by {name}", caption, subject.result.plot.effects, name, by=by)
    if rest := subject.predictors[_MOST_CURVES:]:
        section.parts.append(Omitted(f"Not drawn: {series(rest)}. plot.effects() draws any."))


def _two_people(subject: Subject, pair: tuple[Person, Person]) -> Iterator[Part]:
    result, groups = subject.result, _groups(subject)
    yield (
        "A clear difference between the averages of two kinds of people can go with a lot of "
        "overlap between individuals. Two imaginary people, A and B, show how much."
    )
    yield from untitled(result.versus(*pair, groups=groups).blocks())
    caption = "From left to right: the averages, the spread of individuals, and their answers."
    yield picture("Two people compared", caption, result.plot.versus, *pair, groups=groups)
