"""What the words of labels say about a scale: their order, and which are not answers at all."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations, pairwise, product
from typing import Any, Literal

from cutpoints.values.amounts import label_numbers
from cutpoints.values.labels import EMPTY_MARKS, Key, key
from cutpoints.values.vocabulary import (
    in_any_language,
    languages,
    plain_words,
    spelt_out,
    wording,
    wordings,
)

_MOST_LABELS = 30
_MOST_WORDS = 12
_PARTS = re.compile(r"[-–/,;:=.()\[\]#<>\d]+| or ")
_CODE = re.compile(r"^[(\[]?[+-]?\d+\s*(?:[.):=\]]|[-–](?!\s*\d))\s*|\W+\d+$")
_ASIDE = re.compile(r" \([^)]*\)|\([a-z]{1,2}\)|/[aoe]s?\b|(?::| [-–]) .*")

Rungs = dict[Key, list[int]]
Kind = Literal["amount", "rating", "two-sided"]


@dataclass(frozen=True)
class Reading:
    """Where a known scale puts some labels.

    Attributes
    ----------
    rungs
        The rungs, from 0, on which each label that it knows may stand.
    top
        The scale's highest rung.
    listed
        Whether the vocabulary names this very scale, rather than a pattern such as "very *".
    """

    rungs: Rungs
    top: int
    kind: Kind
    listed: bool

    def order(self) -> list[Key]:
        """Return the labels from low to high."""
        return sorted(self.rungs, key=self.rungs.__getitem__)

    def is_settled(self) -> bool:
        """Say whether the labels can stand in one order only."""
        return all(self.rungs[a][-1] < self.rungs[b][0] for a, b in pairwise(self.order()))

    def allows(self, order: Iterable[Key]) -> bool:
        """Say whether the labels that it knows can rise in this order."""
        rungs = [self.rungs[label] for label in order if label in self.rungs]
        return all(low[0] <= high[-1] for low, high in combinations(rungs, 2))

    def side(self, label: Key) -> int:
        """Return -1, 0 or 1 for a label below, at or above the middle of the scale."""
        lean = self.rungs[label][0] + self.rungs[label][-1] - self.top
        return (lean > 0) - (lean < 0)


def is_non_answer(label: object) -> bool:
    """Say whether a label means that no answer was given, as "Don't know" and "Refused" do."""
    text = key(label)
    return isinstance(text, str) and _is_non_answer(text)


@lru_cache(maxsize=4096)
def _is_non_answer(text: str) -> bool:
    parts = [re.sub(r"\d", "", text), *_PARTS.split(re.sub(r"\bn[/.]a\b", "na", text))]
    return not _non_answers().isdisjoint(map(plain_words, parts))


@cache
def _non_answers() -> frozenset[str]:
    entries = (entry for language in languages() for entry in language.get("non_answers", ()))
    return frozenset(plain_words(phrase) for entry in entries for phrase in spelt_out(entry))


def non_answers(labels: Collection[Key]) -> list[Key]:
    """Return the labels that mean no answer, among them a dash unless there is also a plus."""
    marks = EMPTY_MARKS - {"-", "--"} if "+" in labels or "++" in labels else EMPTY_MARKS
    return [label for label in labels if label in marks or is_non_answer(label)]


def scale_order(values: Iterable[Any]) -> list[Any] | None:
    """Return labels from low to high with any non-answers last, or None if they form no scale."""
    given = list(values)
    by_key = {key(value): value for value in given}
    silent = set(non_answers(by_key))
    order = evident_order([label for label in by_key if label not in silent])
    if not order or len(by_key) < len(given):
        return None
    return [by_key.pop(label) for label in order] + list(by_key.values())


def evident_order(labels: Collection[Key]) -> list[Key] | None:
    """Return labels from low to high, if their numbers or their words give the order."""
    if (numbers := label_numbers(labels)) is not None:
        return sorted(numbers, key=numbers.__getitem__)
    return known_order(labels) or _between_worded_ends(labels)


def known_order(labels: Collection[Key]) -> list[Key] | None:
    """Return labels from low to high, if they all belong to a well-known scale."""
    whole = [reading for reading in readings(labels) if len(reading.rungs) == len(labels)]
    listed = [reading for reading in whole if reading.listed]
    orders = {tuple(reading.order()) for reading in listed or whole if reading.is_settled()}
    return list(orders.pop()) if len(orders) == 1 else None


def _between_worded_ends(labels: Collection[Key]) -> list[Key] | None:
    """Order "Strongly disagree", 2, 3, 4, "Strongly agree", perhaps with a worded middle."""
    points = sorted(label for label in labels if isinstance(label, float))
    words = known_order([label for label in labels if isinstance(label, str)])
    if not points or not words or not all(point in range(-4, 11) for point in points):
        return None
    found = readings(words)
    sides = {tuple(map(r.side, words)) for r in [r for r in found if r.listed] or found}
    if len(words) == 1:
        if max(reading.top for reading in found) < 5:  # "Yes" ends no numbered scale.
            return None
        if sides == {(-1,)} and points[0] > 0:
            return [*words, *points]
        return [*points, *words] if sides == {(1,)} and points[0] < 4 and len(points) > 2 else None
    if not any(first < 0 < last for first, *_, last in sides):
        return None
    if len(words) == 2:
        return [words[0], *points, words[1]]
    gaps = [place for place, (low, high) in enumerate(pairwise(points), 1) if high - low > 1]
    if len(words) == 3 and gaps == [len(points) / 2]:
        return [words[0], *points[: gaps[0]], words[1], *points[gaps[0] :], words[2]]
    return None


def readings(labels: Collection[Key]) -> list[Reading]:
    """Return how the scales that know the most of some labels would place them."""
    if len(labels) > _MOST_LABELS:
        return []
    words = {label: _words(label) for label in labels if isinstance(label, str)}
    matches: dict[int, dict[str, Rungs]] = defaultdict(lambda: defaultdict(dict))
    for label, text in words.items():
        for (scale, stem), rungs in _matches(label, text).items():
            matches[scale][stem][label] = rungs
    found: list[Reading] = []
    for scale, by_stem in matches.items():
        kind, top, language = _index()[0][scale]
        if kind == "two-sided":
            found += _two_sided(by_stem, top + 1, language, words)
        else:
            found += _one_sided(by_stem, top, kind)
    most = max((len(reading.rungs) for reading in found), default=0)
    return [reading for reading in found if len(reading.rungs) == most > 0]


def _words(label: str) -> str:
    """Return a label's wording without its code or any explanation."""
    return wording(_ASIDE.sub("", _CODE.sub("", label)))


@lru_cache(maxsize=4096)
def _matches(label: str, text: str) -> dict[tuple[int, str], list[int]]:
    """Return a label's rungs on each scale, by the words that `*` stands for."""
    patterns = _index()[1]
    found: dict[tuple[int, str], set[int]] = defaultdict(set)
    words = text.split()
    # "1 Poor" has a code, and "2-3 times a week" has not.
    for start in {0, int(len(words) > 1 and words[0].isdigit() and not words[1].isdigit())}:
        for pattern, stem in _patterns(words[start:]):
            for scale, rung in patterns.get(pattern, ()):
                found[scale, stem].add(rung)
    parts = re.split(r"/| or ", label)
    if 1 < len(parts) < 4:
        each = [_matches(part, _words(part)) for part in parts]
        for place in set(each[0]).intersection(*each) - set(found):
            found[place] = {rung for part in each for rung in part[place]}
    return {place: sorted(rungs) for place, rungs in found.items()}


def _patterns(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    if 0 < len(words) <= _MOST_WORDS:
        yield " ".join(words), ""
        for start, end in combinations(range(len(words) + 1), 2):
            yield " ".join([*words[:start], "*", *words[end:]]), " ".join(words[start:end])


@cache
def _index() -> tuple[list[tuple[Kind, int, int]], dict[str, list[tuple[int, int]]]]:
    """Return each scale's kind, top rung and language; and each wording's scales and rungs."""
    scales: list[tuple[Kind, int, int]] = []
    patterns = defaultdict(list)
    for place, language in enumerate(languages()):
        kinds: dict[Kind, list[str]] = {
            "amount": language.get("amounts", []),
            "rating": language.get("ratings", []),
            "two-sided": [language.get("strengths", "*")],
        }
        for kind, entry in ((each, entry) for each in kinds for entry in kinds[each]):
            for rung, alike in enumerate(entry.split("<")):
                for pattern in wordings(alike):
                    for spelling in {pattern, " ".join(pattern.replace("*", "").split())}:
                        patterns[spelling].append((len(scales), rung))
            scales.append((kind, entry.count("<"), place))
    return scales, dict(patterns)


def _one_sided(by_stem: dict[str, Rungs], top: int, kind: Kind) -> Iterator[Reading]:
    bare = by_stem.pop("", {})
    yield Reading(bare, top, kind, listed=True)
    for stem, rungs in by_stem.items():
        # One label alone makes no pattern, except "No pain" before "Mild" and "Severe".
        starts = kind == "amount" and [*rungs.values()] == [[0]] and [0] not in bare.values()
        if len(rungs.keys() - bare.keys()) > 1 or (starts and bare):
            yield Reading(rungs | bare, top, kind, listed=stem in in_any_language("qualities"))


def _two_sided(
    by_stem: dict[str, Rungs], centre: int, language: int, words: dict[str, str]
) -> Iterator[Reading]:
    pairs, prefixes, middles = _sides(language)
    text = f" {' '.join(words.values())} "
    negated = [
        ([prefix + stem], [stem])
        for stem, prefix in product(by_stem, prefixes)
        if len(stem) > 3 and f" {prefix}{stem} " in text
    ]
    for lows, highs in pairs + negated:
        rungs: Rungs = {}
        for sign, stem in [*product([1], highs), *product([-1], lows)]:
            for label, strengths in by_stem.get(stem, {}).items():
                rungs[label] = sorted(centre + sign * (1 + strength) for strength in strengths)
        if rungs:
            stems = [*product(lows, highs), *product(highs, lows)]
            middle = {each.replace("*", "{}").format(*two) for each in middles for two in stems}
            for label, said in words.items():
                if said.lstrip("0123456789 ") in middle:
                    rungs[label] = [centre]
            yield Reading(rungs, 2 * centre, "two-sided", listed=(lows, highs) in pairs)


@cache
def _sides(place: int) -> tuple[list[tuple[list[str], list[str]]], list[str], list[str]]:
    """Return a language's opposites, negating prefixes and middle answers."""
    language = languages()[place]
    sides = (entry.split("<") for entry in language.get("opposites", ()))
    pairs = [(wordings(low), wordings(high)) for low, high in sides]
    prefixes = list(map(plain_words, language.get("negations", ())))
    return pairs, prefixes, wordings(language.get("middle", "neutral"))
