"""Who answered what, and who was left out."""

import numpy as np
import pandas as pd

from cutpoints.api import summary
from cutpoints.display import percent
from cutpoints.plot.diverging_bars import likert
from cutpoints.report.parts import Omitted, Section, narrow
from cutpoints.report.sentences import value
from cutpoints.report.subject import Subject

_MANY_DROPPED = 0.1


def data_section(subject: Subject) -> Section:
    """Show the answers by group, and account for every row."""
    section, spec = Section("The data"), subject.problem.spec
    *counts, account = summary.data_blocks(subject.problem)
    section.parts.append(account)
    if subject.problem.data.missing:
        section.parts.append(
            "A missing answer leaves out only that answer, so a person who skipped a question "
            "still counts for the others."
            if spec.vignettes
            else "A row is dropped if it lacks anything that the model needs, and may lack several."
        )
    if subject.is_short_scale:
        caption = (
            "Each bar is a group of people. Low answers run to the left and high ones to the "
            "right. These are the answers as given, with nothing else held equal."
        )
        caption += " A range counts at its lower end." * bool(spec.highest)
        section.draw("The answers", caption, _bars, subject)
    else:
        section.parts.append(Omitted("There are too many different answers for a bar chart."))
    section.parts += counts
    section.findings.append(_overview(subject))
    return section


def data_cautions(subject: Subject) -> list[str]:
    """Warn if the people analysed may differ much from those surveyed."""
    data = subject.problem.data
    used = int((data.answers[subject.answer] >= 0).sum())
    total = len(data.source) - data.unweighted
    if total - used < _MANY_DROPPED * total:
        return []
    return [
        f"{total - used:,} of the {total:,} rows ({percent(1 - used / total)}) lack the answer or "
        "something else that the model needs. If those people differ from the rest, the findings "
        "may not hold for them."
        + " Those who rated vignettes still help to place the cut points."
        * (len(data) > used)
    ]


def answer_totals(subject: Subject) -> np.ndarray:
    """Return the people, or their weight, at each level of the answer."""
    data = subject.problem.data
    levels = len(data.levels[subject.answer])
    return np.bincount(data.answers[subject.answer] + 1, data.weighting.values, levels + 1)[1:]


def _overview(subject: Subject) -> str:
    data, spec = subject.problem.data, subject.problem.spec
    levels, totals = data.levels[subject.answer], answer_totals(subject)
    count = int(data.answer_counts(subject.answer).sum())
    text = (
        f"The analysis covers {count:,} answers to “{subject.question}”, on a scale from "
        f"{value(levels[0])} (lowest) to {value(levels[-1])} (highest)."
    )
    if subject.is_short_scale and not spec.highest:
        commonest = np.flatnonzero(totals == totals.max())
        share = percent(totals.max() / totals.sum()) + ", weighted" * bool(spec.weights)
        if len(commonest) == 1:
            text += f" The commonest is {value(levels[commonest[0]])} ({share})."
    return text


def _bars(subject: Subject) -> object:
    data, spec = subject.problem.data, subject.problem.spec
    levels, by = list(data.levels[subject.answer]), subject.grouping(subject.predictors)
    answers = pd.Categorical.from_codes(data.answers[subject.answer], levels, ordered=True)
    frame = pd.DataFrame({subject.answer: answers})
    if by is not None:
        frame[by] = subject.column(by)
    if mass := spec.counts or spec.weights:
        frame[mass] = data.weighting.values
    frame.attrs["labels"] = {subject.answer: subject.question}
    return narrow(likert)(
        frame, subject.answer, by=by, levels=levels, counts=spec.counts, weights=spec.weights
    )
