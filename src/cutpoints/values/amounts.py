"""The numbers in labels: codes as in "Agree (4)", and amounts as in "Under 18" or "3-5 times"."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from cutpoints.values.labels import Key, is_date, written_code
from cutpoints.values.suspects import LONGEST_SHORT_SCALE, is_long_code
from cutpoints.values.vocabulary import in_any_language, languages, wording, wordings

_NUMBERED = re.compile(r"(\D*?)[$€£]?([+-]?\d+(?:,\d{3})*(?:\.\d+)?)(.*)")
_UNIT = re.compile(r"(?:^|\d) ?(k?g|lb|oz|[kc]m|mile|m?l)s?\b|\b(dai|week|month|year)ly\b")
_MAGNITUDE = re.compile(r"\d ?(k|m|mn|b|bn|thousand|million|billion|lakh|crore)s?\b")
_GROUPED_DIGITS = re.compile(r"(?<![\d.])[1-9]\d{0,2}[. ']\d{3}(?!\d)")
_WORD = re.compile(r"(\d ?)?([^\W\d]+)")
_DAYS = {"second": 1 / 86400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7}
_DAYS |= {"month": 365 / 12, "year": 365}
# Enough to put "under 18" before "18 to 24".
_NUDGE = 1e-9


@dataclass(frozen=True)
class _Amount:
    """A label as its first number, the words around it, and the side on which it is open."""

    head: str
    number: float
    rest: str
    side: int

    @property
    def is_band(self) -> bool:
        return bool(self.side or re.search(r"\d", self.rest))


def label_numbers(labels: Collection[Key]) -> dict[Key, float] | None:
    """Return a number for each label, if they all have one and those put them in order."""
    codes: dict[Key, float] = {}
    amounts: dict[Key, _Amount] = {}
    for label in labels:
        if (code := label if isinstance(label, float) else written_code(label)) is not None:
            codes[label] = code
        elif amount := _amount(str(label)):
            amounts[label] = amount
        elif wording(str(label)) in in_any_language("nothing"):
            codes[label] = 0.0
        else:
            return None
    numbers = codes | {label: amount.number for label, amount in amounts.items()}
    if amounts and not (_plain_heads(amounts.values()) or _run_on_after_words(amounts, numbers)):
        return None
    days = _in_days(amounts) if not any(codes.values()) else {}
    if amounts and _unlike_units(numbers, amounts, converted=bool(days)):
        return None
    for label, amount in amounts.items():
        numbers[label] = amount.number * days.get(label, 1) + amount.side * _NUDGE
    return numbers if len(set(numbers.values())) == len(numbers) else None


def has_number(label: Key) -> bool:
    """Say whether a label holds a code or an amount."""
    return isinstance(label, float) or _amount(label) is not None


def open_side(label: Key) -> int:
    """Return -1 for a band such as "under 18", 1 for "eight or more", and otherwise 0."""
    text = str(label)
    if sign := re.search(r"[<≤]|([>≥]|\d ?\+)", text):
        return 1 if sign[1] else -1
    words = f" {wording(text)} "
    found = [
        (len(start + end), side)
        for start, end, side in _open_bands()
        if (words.startswith(f" {start}") if start else f"{end} " in words)
    ]
    return max(found)[1] if found else 0


@cache
def _open_bands() -> list[tuple[str, str, int]]:
    return [
        (*band.partition("*")[::2], side)
        for key, side in (("below", -1), ("above", 1))
        for band in in_any_language(key)
    ]


@cache
def _durations() -> dict[str, str]:
    units = (pair for language in languages() for pair in language.get("durations", {}).items())
    return {word: unit for unit, entry in units for word in wordings(entry)}


@cache
def _band_words() -> frozenset[str]:
    bands = in_any_language("below") | in_any_language("above") | in_any_language("between")
    return frozenset(word for band in bands for word in band.split())


def _amount(label: str) -> _Amount | None:
    match = _NUMBERED.fullmatch(label)
    if match is None:
        # "Less than a year"
        *head, one, unit = ["", "", *wording(label).split()]
        if one in in_any_language("one") and unit in _durations() and (side := open_side(label)):
            return _Amount(" ".join(head).strip(), 1, f" {unit}", side)
        return None
    if is_date(label):
        return None
    return _Amount(wording(match[1]), float(match[2].replace(",", "")), match[3], open_side(label))


def _plain_heads(amounts: Collection[_Amount]) -> bool:
    """Say whether the words before the numbers leave them comparable."""
    # A lone letter, as in "T1", is no word such as "from".
    heads = {
        amount.head
        for amount in amounts
        if len(amount.head) == 1 or not _band_words().issuperset(amount.head.split())
    }
    return len(heads) <= 1 and heads <= in_any_language("before_number")


def _run_on_after_words(amounts: dict[Key, _Amount], numbers: dict[Key, float]) -> bool:
    """Spot codes that end their labels, as in "Poor 1", "2", "Good 3"."""
    heads = [amount.head for amount in amounts.values()]
    last = all(re.search(r"\W\d+$", str(label)) and not a.rest for label, a in amounts.items())
    steps = {high - low for low, high in pairwise(sorted(numbers.values()))}
    return last and steps == {1} and len(numbers) > 2 and len(set(heads)) == len(heads)


def _words(amount: _Amount) -> list[tuple[bool, str]]:
    """Return the words after an amount's number, each with whether a digit comes just before."""
    return [(bool(digit), wording(word)) for digit, word in _WORD.findall(f"0{amount.rest}")]


def _in_days(amounts: dict[Key, _Amount]) -> dict[Key, float]:
    """Return each label's unit in days, if they are bands of time: "6-12 months", "1-2 years"."""
    days = {}
    for label, amount in amounts.items():
        units = [_durations()[w] for counted, w in _words(amount) if counted and w in _durations()]
        if not units:
            return {}
        days[label] = _DAYS[units[0]]
    return days if any(amount.is_band for amount in amounts.values()) else {}


def _unlike_units(
    numbers: dict[Key, float], amounts: dict[Key, _Amount], *, converted: bool
) -> bool:
    """Spot "2 weeks" beside "3 days", or "$500" beside "$1k", whose numbers give no order."""
    units: set[object] = {unit for a in amounts.values() for unit in _UNIT.findall(a.rest)}
    phrases = []
    for amount in amounts.values():
        phrase = set()
        for counted, word in _words(amount):
            unit = _durations().get(word) if counted or len(word) > 2 else None
            if unit and not (counted and converted):
                units.add(unit)
                phrase.add(unit)
            elif not unit and word not in _band_words():
                phrase.add(word.removesuffix("s"))
        phrases += [frozenset(phrase)] * bool(phrase)
    magnitudes = {frozenset(_MAGNITUDE.findall(str(k))) for k, n in numbers.items() if n != 0}
    grouped = any(_GROUPED_DIGITS.search(str(label)) for label in amounts)
    if len(units) > 1 or len(magnitudes) > 1 or grouped:
        return True
    # Codes are small whole numbers that run on, or that each have their own words.
    small = all(
        n % 1 == 0 and (n <= LONGEST_SHORT_SCALE or is_long_code(n)) for n in numbers.values()
    ) and not any(amount.is_band for amount in amounts.values())
    steps = [n for n in sorted(numbers.values()) if 0 <= n <= LONGEST_SHORT_SCALE]
    run_on = all(high - low == 1 for low, high in pairwise(steps))
    if not phrases or (small and (run_on or len(set(phrases)) == len(phrases))):
        return False
    # In "30, 45, 1 hour" the bare numbers have a unit of their own.
    top = max(numbers, key=numbers.__getitem__)
    return len(set(phrases)) > 1 or (bool(units) and isinstance(top, float))
