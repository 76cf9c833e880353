"""The answers that a report's percentages count, such as "Agree" or above."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cutpoints.analysis.describe.centre import find_centre, runs_down, whole_scale
from cutpoints.report.fitted import FittedModel
from cutpoints.report.sentences import value

_RARE = 0.05


@dataclass(frozen=True)
class Event:
    """One end of the scale: `level` and what lies beyond it, upwards unless `falls`."""

    level: Any
    falls: bool
    words: str

    @property
    def scoring(self) -> dict[str, Any]:
        """The option that asks an average for this share."""
        return {"at_most" if self.falls else "at_least": self.level}


def counted(fitted: FittedModel) -> Event:
    """Choose the favourable side of the scale, or split at the median if that side says little."""
    levels, totals = fitted.problem.data.levels[fitted.answer], fitted.answer_totals
    names = list(map(fitted.problem.labels.answer, levels))
    falls = fitted.is_short_scale and runs_down(names)
    order = np.arange(len(levels))[:: -1 if falls else 1]
    beyond = np.cumsum(totals[order][::-1])[::-1] / totals.sum()
    start = _past_centre(names, falls) if fitted.is_short_scale else len(names)
    if start == len(names) or not _RARE < beyond[start] < 1 - _RARE:
        given = np.flatnonzero(totals[order])[1:]
        start = int(given[np.abs(beyond[given] - 0.5).argmin()])
    included = [value(names[place]) for place in order[start:]]
    if len(included) == 1:
        words = included[0]
    elif falls:  # "Above" could mean the words or their codes.
        words = (" or " if len(included) == 2 else " to ").join([included[0], included[-1]])
    else:
        words = f"{included[0]} or above"
    return Event(levels[order[start]], falls, words)


def _past_centre(names: list, falls: bool) -> int:
    """Count the answers that are neutral or on the other side."""
    scale = whole_scale(tuple(names))
    sides = np.array(list(map(scale.index, names))) - find_centre(scale)
    return int(np.sum(sides >= 0 if falls else sides <= 0))
