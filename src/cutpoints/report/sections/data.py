"""Who answered what, and who was left out."""

import numpy as np
import pandas as pd

from cutpoints.api import summary
from cutpoints.data.view.labelling import shown
from cutpoints.display import percent
from cutpoints.plot.diverging_bars import likert
from cutpoints.report.fitted import FittedModel
from cutpoints.report.parts import Omitted, Section, narrow
from cutpoints.report.sentences import value

_MANY_DROPPED = 0.1


def data_section(fitted: FittedModel) -> Section:
    """Show the answers by group, and account for every row."""
    section, spec = Section("The data"), fitted.problem.spec
    *counts, account = summary.data_blocks(fitted.problem)
    section.parts.append(account)
    if fitted.problem.data.missing:
        section.parts.append(
            "A missing answer leaves out only that answer, so a person who skipped a question "
            "still counts for the others."
            if spec.vignettes
            else "A row is dropped if it lacks anything that the model needs, and may lack several."
        )
    if fitted.is_short_scale:
        caption = (
            "Each bar is a group of people. Low answers run to the left and high ones to the "
            "right. These are the answers as given, with nothing else held equal."
        )
        caption += " A range counts at its lower end." * bool(spec.highest)
        section.draw("The answers", caption, _bars, fitted)
    else:
        section.parts.append(Omitted("There are too many different answers for a bar chart."))
    section.parts += counts
    section.findings.append(_overview(fitted))
    return section


def data_cautions(fitted: FittedModel) -> list[str]:
    """Warn if the people analysed may differ much from those surveyed."""
    data = fitted.problem.data
    asked = fitted.problem.spec.items or [fitted.answer]
    used = int(np.any([data.answers[name] >= 0 for name in asked], axis=0).sum())
    total = len(data.source) - data.outside - data.unweighted
    if total - used < _MANY_DROPPED * total:
        return []
    return [
        f"{total - used:,} of the {total:,} rows ({percent(1 - used / total)}) lack the answer or "
        "something else that the model needs. If those people differ from the rest, the findings "
        "may not hold for them."
        + " Those who rated vignettes still help to place the cut points."
        * (len(data) > used)
    ]


def _overview(fitted: FittedModel) -> str:
    data, spec = fitted.problem.data, fitted.problem.spec
    levels = list(map(shown().answer, data.levels[fitted.answer]))
    count = int(data.answer_counts(fitted.answer).sum())
    weighted = ", weighted" * bool(spec.weights)
    return (
        f"From {count:,} answers{weighted}, on a scale from "
        f"{value(levels[0])} to {value(levels[-1])}."
    )


def _bars(fitted: FittedModel) -> object:
    data, spec = fitted.problem.data, fitted.problem.spec
    levels, by = list(data.levels[fitted.answer]), fitted.grouping(fitted.predictors)
    answers = pd.Categorical.from_codes(data.answers[fitted.answer], levels, ordered=True)
    frame = pd.DataFrame({fitted.answer: answers})
    if by is not None:
        frame[by] = fitted.column(by)
    if mass := spec.counts or spec.weights:
        frame[mass] = data.weighting.values
    frame.attrs = {"labels": shown().columns, "code_labels": shown().codes}
    return narrow(likert)(
        frame, fitted.answer, by=by, levels=levels, counts=spec.counts, weights=spec.weights
    )
