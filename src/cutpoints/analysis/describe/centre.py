"""Where a rating scale divides into low and high, even if nobody gave some of its answers."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from cutpoints.errors import ModelError, listing
from cutpoints.values import labels
from cutpoints.values.scales import known_order

_TOP_OF_SHORT_SCALE = 11
_MIDDLE_ANSWERS = ("neutral", "about the same", "about right", "maybe")
_LEADING_CODE = re.compile(r"^[(\[]?[+-]?\d+\W+")
_FROM_ZERO = re.compile(r"(?i)\b0\b.*\b10\b|recommend|(?<![a-z])e?nps(?![a-z])")
_FROM_ONE = re.compile(r"\b1\b.*\b10\b")


def whole_scale(found: tuple, question: str = "") -> tuple:
    """Add the unused points of a short scale of whole numbers.

    Such a scale has no gaps, and starts at 1 or 0, or is symmetric about 0. An unused top point
    leaves no trace, so only `levels` can restore it. One that ends at 10 starts where the
    `question` says, or else at 0 unless its lowest answer is 1.
    """
    if not all(type(level) is int and abs(level) <= _TOP_OF_SHORT_SCALE for level in found):
        return found
    low, high = min(found), max(found)
    if low < 0:
        reach = max(-low, high)
        return tuple(range(-reach, reach + 1))
    if high == 10 and not _FROM_ONE.search(question) and (low > 1 or _FROM_ZERO.search(question)):
        low = 0
    return tuple(range(min(low, 1), high + 1))


def runs_down(levels: Sequence) -> bool:
    """Say whether a well-known wording is listed from its top, as when "Strongly agree" is 1."""
    keys = (labels.key(level) for level in levels)
    words = [_LEADING_CODE.sub("", key) for key in keys if isinstance(key, str)]
    return len(words) > 1 and known_order(words) == words[::-1]


def find_centre(levels: Sequence, neutral: Any = None) -> float:
    """Return the place of the neutral level, from 0, or a half for a point between two levels.

    `neutral` is a level or a pair of neighbouring levels. Without it, the wording decides if it
    is that of a well-known two-sided scale, and otherwise the middle does.
    """
    keys = [labels.key(level) for level in levels]
    if neutral is None:
        worded = _centre_of_wording([_LEADING_CODE.sub("", str(key)) for key in keys])
        return (len(levels) - 1) / 2 if worded is None else worded
    wanted = labels.keys(neutral)
    places = [place for place, key in enumerate(keys) if key in wanted]
    if not places or len(places) < len(wanted) or places[-1] - places[0] > 1:
        given = listing(neutral if pd.api.types.is_list_like(neutral) else [neutral])
        raise ModelError(
            f"neutral= must be one of the levels {listing(levels, 12)}, or two neighbouring "
            f"levels between which the scale divides, not {given or 'an empty list'}."
        )
    return (places[0] + places[-1]) / 2


def _centre_of_wording(words: list[str]) -> float | None:
    """See where a middle answer fits: between two of the words, or in the place of one."""
    # A scale from poor to excellent leans upwards on purpose, and has no neutral answer.
    if "excellent" in words or (order := known_order(words)) not in (words, words[::-1]):
        return None
    trials = [(place - 0.5, place, place) for place in range(len(words) + 1)]
    trials += [(place, place, place + 1) for place in range(len(words))]
    for centre, start, end in trials:
        for middle in _MIDDLE_ANSWERS:
            trial = [*words[:start], middle, *words[end:]]
            if known_order(trial) == (trial if order == words else trial[::-1]):
                return centre
    return None
