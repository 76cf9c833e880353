"""Numbers that probably mean no answer, judged by where they lie and how often they are given."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from cutpoints.values.short_codes import short_codes

LONGEST_SHORT_SCALE = 11
# 55, 666, 96, 9998, 889 and the like, of either sign.
_LONG_CODE = re.compile(r"-?(?:([5-9])\1+|9+\d|88+[79]|89|77+[89])")
_MOST_CODES = 12
# With this many people on every listed number, a gap is no accident.
_AS_IF_LISTED = 50
_FEWEST_IN_ZERO_BLOCK = 0.03
_ZERO_BLOCK_EXCESS = 4.0

Counts = Mapping[float, float]


def is_long_code(number: float) -> bool:
    """Say whether a number of two or more digits is spelt as codes for no answer are."""
    return float(number).is_integer() and bool(_LONG_CODE.fullmatch(str(int(number))))


def stray_codes(counts: Counts) -> list[int]:
    """Return the codes for no answer among some numbers, given how many people chose each.

    If no count is above one, the numbers are taken as a list of all that could be chosen, so
    that no gap among them is an accident.
    """
    values = sorted(counts)
    if len(values) < 2 or not math.isfinite(values[-1] - values[0]):
        return []
    if len(values) > 2 and values[0] >= 0 and len({b - a for a, b in pairwise(values)}) == 1:
        return []
    stray: list[float] = []
    for rule in (_far_above, _far_below, _near):
        stray += (found := rule(values, counts))
        values = [value for value in values if value not in found] if found else values
    return sorted(map(int, stray))


def stray_among(numbers: np.ndarray) -> list[int]:
    """Return the codes for no answer in a column of numbers."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    ends = np.r_[:500, -500:0] if len(values) > 1000 else slice(None)  # Codes lie at the ends.
    return stray_codes(dict(zip(values[ends].tolist(), counts[ends].tolist(), strict=True)))


def _far_above(values: list[float], counts: Counts) -> list[float]:
    """Find 99 beside 1 to 5, 999 beside 0 to 20, and a heap of 99s just beyond ages."""
    found: list[float] = []
    for place in range(len(values) - 1, max(0, len(values) - _MOST_CODES), -1):
        code, top = values[place], values[place - 1]
        reach = max(abs(top), 1)
        gapless = place > 2 and 0.75 * place <= top - values[0] + 1 <= 1.25 * place + 1
        people = sum(counts[value] for value in values[place:])
        if code > 0 and is_long_code(code):
            heaped = gapless and code - top > 5 and counts[code] >= 5 * counts[top]
            if code > 4 * reach or (code > 2 * reach and people > 1) or heaped:
                found = values[place:]
        elif gapless and top <= LONGEST_SHORT_SCALE and code >= 10 * max(top, 5) and code % 1 == 0:
            return values[place:]
        else:
            break
    return found


def _far_below(values: list[float], counts: Counts) -> list[float]:
    """Find -99, and -9 to -6 beside a scale that goes no lower than -3."""
    found: list[float] = []
    for place, (code, low) in enumerate(pairwise(values[:_MOST_CODES])):
        if code >= 0 or not (is_long_code(code) or code in (-9, -8, -7, -6)):
            break
        if low >= 0 or (code < 2 * low and low - code > 3 and -code > values[-1] / 2):
            found = values[: place + 1]
    return found


def _near(values: list[float], counts: Counts) -> list[float]:
    """Find 8 and 9 beside 1 to 5, and -1 beside 0 to 10 or beside amounts."""
    if values[-1] > LONGEST_SHORT_SCALE or any(value % 1 for value in values):
        # Among amounts, one negative number may be a measurement, but a repeated one is a code.
        below = [value for value in values if value < 0]
        usual = len(below) < 3 and all(value in range(-9, 0) for value in below)
        repeated = any(counts[value] > 1 for value in below)
        return below if usual and repeated and len(values) > LONGEST_SHORT_SCALE else []
    if values == [-value for value in reversed(values)]:
        return []
    listed = max(counts.values()) <= 1
    return short_codes({value: _AS_IF_LISTED if listed else counts[value] for value in values})


def zero_block(columns: Sequence[np.ndarray]) -> bool:
    """Say whether people who give 0 to one question give it to the next, as if skipping both.

    The columns hold places on a scale from 0. If 0 is a real answer, those who give it to both
    have many neighbours who give a 0 and a 1. The ratio of the two is compared with that under
    independence, which a latent correlation of 0.8 exceeds about fourfold.
    """
    both = near = both_expected = near_expected = 0.0
    rows = len(columns[0])
    marks = [(column == 0, column == 1) for column in columns]
    count = np.count_nonzero
    for (zero, one), (next_zero, next_one) in pairwise(marks):
        both += count(zero & next_zero)
        near += count(zero & next_one) + count(one & next_zero)
        both_expected += count(zero) * count(next_zero)
        near_expected += count(zero) * count(next_one) + count(one) * count(next_zero)
    if both <= _FEWEST_IN_ZERO_BLOCK * rows * (len(columns) - 1):
        return False
    excess = both / (near + 1) * near_expected / both_expected
    return excess * math.exp(-math.sqrt(1 / both + 1 / (near + 1))) > _ZERO_BLOCK_EXCESS
