"""What the predictors mean for the answers: in sentences, on average, and for two people."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.api.methods.effects import marginal_effects
from cutpoints.api.methods.predictions import versus
from cutpoints.choices import Groups
from cutpoints.data.frames import column, column_name
from cutpoints.data.predictors import as_rows
from cutpoints.display import written
from cutpoints.errors import ModelError
from cutpoints.report.comparisons import finding
from cutpoints.report.event import Event, counted
from cutpoints.report.fitted import FittedModel
from cutpoints.report.opening import in_order
from cutpoints.report.parts import Finding, Omitted, Part, Section, untitled
from cutpoints.report.sentences import Span, series, size

Person = dict[str, Any]


def effects_section(fitted: FittedModel, pair: tuple[Person, Person] | None) -> Section:
    """Show every comparison, average effects, the first predictor's curves, and two people."""
    section = Section("Effects")
    if not fitted.predictors:
        section.findings.append("The model has no predictors, so there is no comparison to make.")
        return section
    event = counted(fitted)
    for name in fitted.featured:
        section.add(f"The finding for {name}", _compared, fitted, event, name, section.compared)
    section.compared = in_order(fitted, section.compared)
    for each in section.compared:
        assert each.picture is not None
        section.begin(each.topic, each.text)
        section.parts.append(each.picture)
    if len(fitted.featured) < len(fitted.predictors):
        section.parts.append(
            f"Those are the {len(fitted.featured)} of {len(fitted.predictors)} predictors with "
            "the clearest associations, a choice that tends to flatter them."
        )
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
    section.add("Average differences", _averages, fitted)
    first = section.compared[0].name if section.compared else fitted.predictors[0]
    section.begin("The chance of each answer")
    caption = f"What the model predicts as {fitted.topic(first)} changes, with 95% intervals."
    caption += " plot.effects() draws any other predictor." * (len(fitted.predictors) > 1)
    section.draw(f"Answers by {first}", caption, fitted.plot.effects, first)
    section.begin("Two people compared")
    section.add("Two people compared", _two_people, fitted, pair, first)
    if pair is not None:
        caption = "From left to right: the averages, the spread of individuals, and their answers."
        draw = fitted.plot.versus
        section.draw("The two people", caption, draw, *pair, groups=_groups(fitted))
    return section


def chosen_pair(fitted: FittedModel, given: Any) -> tuple[Person, Person] | None:
    """Return the user's two people, if any."""
    if given is None:
        return None
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise ModelError("versus= takes two people, such as ({'age': 30}, {'age': 60}).")
    versus(fitted.estimate, *given, groups=_groups(fitted))  # Refuses unknown values.
    # A row of the data may carry an identifier, so only the predictors are kept.
    names = fitted.estimate.predictor_names()
    a, b = (
        {name: column(row, name).iloc[0] for name in names if column_name(row, name) is not None}
        for row in map(as_rows, given)
    )
    return a, b


def _groups(fitted: FittedModel) -> Groups | None:
    return "population" if fitted.problem.spec.multilevel else None


def _compared(fitted: FittedModel, event: Event, name: str, found: list[Finding]) -> list[Part]:
    found.append(finding(fitted, event, name))
    return []


def _averages(fitted: FittedModel) -> Iterator[Part]:
    if not fitted.is_short_scale:
        yield Omitted("There are too many different answers to give the effect on each.")
        return
    names = [name for name in fitted.featured if not fitted.is_crowded(name)]
    if names:
        # Only the default passes over a predictor that has no slope, rather than refusing.
        effects = marginal_effects(fitted.estimate, None if names == fitted.predictors else names)
        yield _in_points(effects.tidy())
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


def _two_people(fitted: FittedModel, pair: tuple[Person, Person] | None, by: str) -> Iterator[Part]:
    """Compare the user's pair, or else typical people who differ in `by`."""
    groups, values = _groups(fitted), fitted.compared(by)
    people = pair or (fitted.typical | {by: values[-1]}, fitted.typical | {by: values[0]})
    yield (
        "A clear difference between the averages of two kinds of people can go with a lot of "
        "overlap between individuals. Two imaginary people, A and B, show how much."
    )
    yield from untitled(versus(fitted.estimate, *people, groups=groups).blocks())
