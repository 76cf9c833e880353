"""An order that codes or categories declare, checked against what the labels say."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutpoints.data.amounts import has_number, label_numbers, open_side
from cutpoints.data.labels import Key, written_code
from cutpoints.data.scales import Reading, readings
from cutpoints.data.vocabulary import wording

# Three labels are in alphabetical order by chance one time in six.
_FEWEST_ALPHABETICAL = 4
_LETTER_GRADE = re.compile(r"\W*(?:[a-z]|[ivx]+[a-c]?)(?:$|[^\w ']| -)|[\W\d]*$")


@dataclass(frozen=True)
class Doubt:
    """What is wrong with a declared order.

    Attributes
    ----------
    order
        The order that the labels suggest for those on the scale, if they suggest one.
    outside
        The labels that are not on that scale.
    """

    order: list[Key] | None
    outside: list[Key]


def doubt_about(order: Sequence[Key], spelling: Mapping[Key, Any]) -> Doubt | None:
    """Return the reason to distrust an order, if there is one. A scale may run backwards."""
    numbered = [label for label in order if has_number(label)]
    numbers = label_numbers(order) or (len(numbered) > 1 and label_numbers(numbered)) or {}
    rising = sorted(numbers, key=numbers.__getitem__)
    if [label for label in order if label in numbers] not in (rising, rising[::-1]):
        return Doubt(rising, [label for label in order if label not in numbers])
    found = [
        reading
        for reading in readings(order)
        if len(reading.rungs) > 1 and 2 * len(reading.rungs) > len(order)
    ]
    doubts = [_against_words(order, reading) for reading in found]
    if doubts and all(doubts):
        return doubts[0]
    if not found and 2 * len(numbers) > len(order) and (outside := _beyond_numbers(order, numbers)):
        return Doubt([label for label in order if label not in outside], outside)
    explained = max([len(numbers), *(len(reading.rungs) for reading in found)])
    if explained < len(order) - 1 and is_alphabetical(order, spelling):
        return Doubt(None, [])
    return None


def is_alphabetical(order: Sequence[Key], spelling: Mapping[Key, Any]) -> bool:
    """Say whether labels are sorted as text, and are not grades such as A to E or I to IV."""
    texts, keys = [str(spelling[label]) for label in order], list(map(str, order))
    if len(order) < _FEWEST_ALPHABETICAL or (texts != sorted(texts) and keys != sorted(keys)):
        return False
    shared = os.path.commonprefix(keys).rfind(" ") + 1
    return not all(_LETTER_GRADE.match(text[shared:]) for text in keys)


def _against_words(order: Sequence[Key], reading: Reading) -> Doubt | None:
    unknown = [label for label in order if label not in reading.rungs]
    rising = next((list(way) for way in (order, order[::-1]) if reading.allows(way)), None)
    if rising is None:
        return Doubt(reading.order(), unknown)
    known = [label for label in rising if label in reading.rungs]
    first, last = rising.index(known[0]), rising.index(known[-1])
    lean = sum(map(reading.side, known)) if reading.kind == "two-sided" else 0
    low, high = rising[:first], rising[last + 1 :]
    # An end is complete once the scale has come past its middle, as far as on the other side.
    starts = reading.rungs[known[0]][0] == 0 if reading.kind == "amount" else lean <= 0
    ends = {
        known[0]: low if starts and reading.side(known[0]) < 0 else [],
        known[-1]: high if lean >= 0 and reading.side(known[-1]) > 0 else [],
    }
    if len(low) == len(high) and reading.kind != "amount" and len(known) < 4:
        ends = {}  # Such as "Dreadful" and "Superb" around "Bad", "Fair" and "Good".
    outside = [
        label for end, beyond in ends.items() for label in beyond if not _extends(label, end)
    ]
    if reading.kind == "two-sided" and lean == 0 and len(unknown) == 1 and not low and not high:
        balanced = 2 * rising.index(unknown[0]) == len(rising) - 1
        outside = [] if balanced else unknown
    return Doubt([label for label in order if label not in outside], outside) if outside else None


def _extends(label: Key, end: Key) -> bool:
    """Say whether a label adds a few words to the end of a scale, as "Yes, a lot" does."""
    if isinstance(label, float):
        return False
    own, short = wording(label).split(), wording(str(end)).split()
    return short[-1] in own and len(own) <= len(short) + 2


def _beyond_numbers(order: Sequence[Key], numbers: Mapping[Key, float]) -> list[Key]:
    """Return the words that follow a numbered scale and cannot be its own end."""
    placed = [label for label in order if label in numbers]
    rising = list(order if numbers[placed[0]] < numbers[placed[-1]] else order[::-1])
    lowest, highest = min(numbers, key=numbers.__getitem__), max(numbers, key=numbers.__getitem__)
    low, high = rising[: rising.index(lowest)], rising[rising.index(highest) + 1 :]
    if isinstance(highest, float):
        # Bare numbers may have a worded top: if the bottom is worded too, or as "Six or more".
        room = int(bool(low) or any(open_side(label) > 0 for label in high[:1]))
    elif open_side(highest) > 0 or written_code(highest) is not None:
        room = 0
    else:
        room = len(high)
    return [*low[:-1], *high[room:]]
