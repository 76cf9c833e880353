"""An order that codes or categories declare, checked against what the labels say."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cutpoints.values.amounts import has_number, label_numbers, open_side
from cutpoints.values.labels import Key
from cutpoints.values.scales import Reading, evident_order, readings
from cutpoints.values.vocabulary import in_any_language, wording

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
    # A label that a file repeats has gained its code, as in "Low (1)", "Low (2)", "High".
    stems = [str(label).rsplit(" (", 1)[0] for label in order]
    uses = Counter(stems)
    pairs = zip(order, stems, strict=True)
    numbered = [label for label, stem in pairs if uses[stem] == 1 and has_number(label)]
    numbers = label_numbers(order) or (len(numbered) > 1 and label_numbers(numbered)) or {}
    rising = sorted(numbers, key=numbers.__getitem__)
    if [label for label in order if label in numbers] not in (rising, rising[::-1]):
        return Doubt(rising, [label for label in order if label not in numbers])
    # Labels that all stand on one rung, as "3 points" and "4 points" do, show no scale.
    found = [
        reading
        for reading in readings(order)
        if len(set(map(tuple, reading.rungs.values()))) > 1 and 2 * len(reading.rungs) > len(order)
    ]
    ways = (list(order), list(order)[::-1])
    allowed = [(way, reading) for reading in found for way in ways if reading.allows(way)]
    if found and not allowed:
        return Doubt(found[0].order(), [label for label in order if label not in found[0].rungs])
    outside = next(filter(None, (_beyond_words(*pair) for pair in allowed)), [])
    if len(order) > len(numbers) >= max(2, len(order) / 2) and evident_order(order) not in ways:
        outside = _beyond_numbers(order, numbers)
    explained = {*numbers, *(label for reading in found for label in reading.rungs)}
    if not outside and not explained.issuperset(order):
        outside = [label for label in _odd_end(order) if label not in explained]
    if outside:
        return Doubt([label for label in order if label not in outside], outside)
    if len(explained) < len(order) - 1 and is_alphabetical(order, spelling):
        return Doubt(None, [])
    return None


def is_alphabetical(order: Sequence[Key], spelling: Mapping[Key, Any]) -> bool:
    """Say whether labels are sorted as text, and are not grades such as A to E or I to IV."""
    texts, keys = [str(spelling[label]) for label in order], list(map(str, order))
    if len(order) < _FEWEST_ALPHABETICAL or (texts != sorted(texts) and keys != sorted(keys)):
        return False
    if len({text.split()[0] for text in keys}) == 1:  # "Grade A"
        keys = [text.partition(" ")[2] for text in keys]
    return not all(map(_LETTER_GRADE.match, keys))


def _odd_end(order: Sequence[Key]) -> list[Key]:
    """Return an end label that is unlike all the others, whatever scale those are on.

    It may alone have words such as "never used", or be a sentence among short labels whose words
    it does not share. A real scale often starts with either, so the first label needs both signs.
    """
    if len(order) < 3:
        return []
    words = [wording(label).split() if isinstance(label, str) else [] for label in order]
    phrases = [f" {phrase} " for phrase in in_any_language("opting_out")]
    opting = [any(phrase in f" {' '.join(each)} " for phrase in phrases) for each in words]
    for end, others, enough in ((-1, words[:-1], any), (0, words[1:], all)):
        own = {word for word in words[end] if len(word) > 3}
        long = len(words[end]) > max(3, 2 * max(map(len, others)))
        unlike = long and all(other and own.isdisjoint(other) for other in others)
        if enough((unlike, opting[end] and sum(opting) == 1)):
            return [order[end]]
    return []


def _beyond_words(rising: list[Key], reading: Reading) -> list[Key]:
    """Return the labels that stand outside an otherwise complete scale."""
    known = [label for label in rising if label in reading.rungs]
    unknown = [label for label in rising if label not in reading.rungs]
    bottom, top = known[0], known[-1]
    low, high = rising[: rising.index(bottom)], rising[rising.index(top) + 1 :]
    lean = sum(map(reading.side, known)) if reading.kind == "two-sided" else 0
    if reading.kind == "two-sided" and not lean and len(unknown) == 1 and not low + high:
        return [] if 2 * rising.index(unknown[0]) == len(known) else unknown
    if len(low) == len(high) and reading.kind != "amount" and len(known) < 4:
        return []  # Such as "Dreadful" and "Superb" around "Bad", "Fair" and "Good".
    # An end is complete once the scale has come past its middle, as far as on the other side.
    starts = reading.rungs[bottom][0] == 0 if reading.kind == "amount" else lean <= 0
    outside = []
    if starts and reading.side(bottom) < 0:
        outside += [label for label in low if not _extends(label, bottom)]
    if lean >= 0 and reading.side(top) > 0:
        outside += [label for label in high if not _extends(label, top)]
    return outside


def _extends(label: Key, end: Key) -> bool:
    """Say whether a label adds a few words to the end of a scale, as "Yes, a lot" does."""
    if isinstance(label, float):
        return False
    own, short = wording(label).split(), wording(str(end)).split()
    return short[-1] in own and len(own) <= len(short) + 2


def _beyond_numbers(order: Sequence[Key], numbers: Mapping[Key, float]) -> list[Key]:
    """Return the words that stand beside a numbered scale and cannot be its own ends."""
    lowest, highest = min(numbers, key=numbers.__getitem__), max(numbers, key=numbers.__getitem__)
    forwards = order.index(lowest) < order.index(highest)
    rising = list(order if forwards else order[::-1])
    low, high = rising[: rising.index(lowest)], rising[rising.index(highest) + 1 :]
    # "No children" may come first; but what comes last after "Under 18" is not the lowest age.
    below = low[:-1] if forwards or isinstance(lowest, float) or high else low
    if re.search(r"\d[^\d.,]+\d", str(highest)) and open_side(highest) <= 0:
        return below  # After a closed band, as "Daily" is after "3-5 times".
    # Bare numbers may have a worded top if the bottom is worded too; any may have "Six or more".
    worded = (low and isinstance(highest, float)) or (high and open_side(high[0]) > 0)
    return below + high[bool(worded) :]
