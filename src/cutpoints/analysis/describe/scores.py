"""One number for each answer, whose average stands in for the answers' shares."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutpoints.choices import Score
from cutpoints.errors import ModelError, check_choice, listing, suggestion
from cutpoints.likelihood.links import Array
from cutpoints.values import labels


class Scores(NamedTuple):
    """What the average is called, and the number that each answer counts for."""

    name: str
    values: Array

    @property
    def is_share(self) -> bool:
        """Whether the average is the share of some of the answers."""
        return set(self.values) <= {0, 1}


def answer_scores(
    levels: Sequence, at_least: Any = None, at_most: Any = None, scores: Any = None
) -> Scores | None:
    """Read the options that ask for one number in place of each answer's; None if none does.

    `at_least` and `at_most` together take the answers from one to the other.

    Examples
    --------
    >>> answer_scores(["low", "middle", "high"], at_least="middle")
    Scores(name='at least middle', values=array([0., 1., 1.]))
    """
    if at_least is None and at_most is None:
        return None if scores is None else _scored(levels, scores)
    if scores is not None:
        raise ModelError("Give scores=, or else at_least= or at_most=, not both.")
    low = 0 if at_least is None else _place("at_least", at_least, levels)
    high = len(levels) - 1 if at_most is None else _place("at_most", at_most, levels)
    if low > high:
        raise ModelError(
            f"No answer is at least '{levels[low]}' and at most '{levels[high]}': from lowest to "
            f"highest they are {listing(levels, 12)}. Ask for one at a time."
        )
    name = f"at least {levels[low]}" if at_most is None else f"{levels[low]} to {levels[high]}"
    places = np.arange(len(levels))
    return Scores(
        f"at most {levels[high]}" if at_least is None else name,
        ((low <= places) & (places <= high)).astype(float),
    )


def _place(option: str, answer: Any, levels: Sequence) -> int:
    wanted = labels.key(answer)
    for read in (labels.key, _number):
        known: list = list(map(read, levels))
        if known.count(wanted) == 1:
            return known.index(wanted)
    raise ModelError(f"'{answer}' is not an answer ({option}=). {suggestion(answer, levels)}")


def _scored(levels: Sequence, scores: Any) -> Scores:
    if isinstance(scores, str):
        check_choice("scores", scores, Score)
        if scores == "nps":
            return Scores("Net Promoter Score", _net_promoter(levels))
        return Scores("mean", _points(levels))
    listed = list(scores) if isinstance(scores, Sequence | np.ndarray | pd.Series) else []
    values = np.array([key if isinstance(key := labels.key(x), float) else np.nan for x in listed])
    if len(values) != len(levels) or not np.isfinite(values).all():
        raise ModelError(
            f"The scores must be 'mean', 'nps', or a list of {len(levels)} numbers, one for each "
            f"of {listing(levels, 12)} (scores=)."
        )
    return Scores("mean score", values)


def _number(level: Any) -> float | None:
    key = labels.key(level)
    return key if isinstance(key, float) else labels.written_code(key)


def _points(levels: Sequence) -> Array:
    """Return the answers' own numbers, or else count them from one."""
    numbers = np.array(list(map(_number, levels)), dtype=float)
    if not np.isnan(numbers).any():
        return numbers
    # Often only the ends are worded: "Not at all", 1, 2, ..., 9, "Extremely".
    places = np.arange(len(levels), dtype=float)
    starts = np.unique((numbers - places)[~np.isnan(numbers)])
    return places + (starts[0] if len(starts) == 1 else 1)


def _net_promoter(levels: Sequence) -> Array:
    """Count 9 and 10 as 100, and 0 to 6 as -100 (Reichheld, 2003)."""
    points = _points(levels)
    if set(points) == set(range(1, 12)):
        points = points - 1
    if not set(points) <= set(range(11)) or points.max() < 9:
        raise ModelError(
            f"The Net Promoter Score needs answers from 0 to 10, not {listing(levels, 12)}. If "
            "nobody gave the top ones, list all eleven (levels=); or give your own scores=."
        )
    return 100.0 * (points >= 9) - 100.0 * (points <= 6)
