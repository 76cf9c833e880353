"""What labels and codes say about a scale: their order, and which are not answers at all."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from cutpoints.data.labels import Key, is_date, key, written_code

LONGEST_SHORT_SCALE = 11
MISSING_CODES = frozenset({7, 8, 9, 77, 88, 97, 98, 99, 997, 998, 999})
# These count only beside one of the codes above, which they would otherwise hide.
_COMPANION_CODES = frozenset({55, 66, 95, 96, 666, 777, 888, 995, 996, 9997, 9998, 9999})

_NON_ANSWER = re.compile(
    r"(?:i |i'd |i would |i'm |i am )?(?:"
    r"(?:do not|don'?t|does not|doesn'?t|did not|didn'?t|can'?t|cannot|can not|unable to) "
    r"(?:know|say|choose|remember|recall|answer|apply|tell|judge|rate|respond)"
    r"|(?:prefer(?:s|red)? not to|prefer to not|(?:would )?rather not|choose not to"
    r"|(?:do not|don'?t) (?:wish|want) to|declined? to|refused? to) "
    r"(?:say|answer|respond|state|disclose|tell)"
    r"|refused?|refusal|declined?|skip(?:ped)?(?: on web)?|(?:system |user )?missing(?: data)?"
    r"|no (?:answer|response|opinion|reply|data|idea|comment)|non ?response|unanswered|unknown"
    r"|not (?:applicable|asked|answered|stated|ascertained|available|sure|known|reported)"
    r"|inapplicable|inap|iap|unsure|(?:hard|difficult) to say|web blank|dk|dkna|na|nan|null"
    r"|weiss nicht|keine angabe|verweigert|ne sait pas|refus|no sabe|no contesta|weet niet"
    r")"
)
_LEADING = re.compile(r"[(\[]?([<>≤≥]?) ?[$€£]?([+-]?\d+(?:,\d{3})*(?:\.\d+)?)(.*)")
_TIME_UNIT = re.compile(r"(sec|min|hour|hr|day|daily|week|month|year)(?:ond|ute|ly)?s?\b")
_UNIT = re.compile(r"(?:^|\d) ?(h|d|wk|mo|yr|k?g|lb|oz|[kc]m|mile|m?l)s?\b")
_MAGNITUDE = re.compile(r"\d ?(k|m|mn|b|bn|thousand|million|billion|lakh|crore)s?\b")
_GROUPED_DIGITS = re.compile(r"(?<![\d.])[1-9]\d{0,2}[. ']\d{3}(?!\d)")
_RANGE_WORDS = frozenset({"to", "or", "and", "more", "less", "fewer", "over", "under", "above"})


def is_non_answer(label: object) -> bool:
    """Say whether a label means that no answer was given, as "Don't know" and "Refused" do."""
    text = key(label)
    if not isinstance(text, str):
        return False
    text = re.sub(r"\bn[/.]a\b\.?", "na", text).replace("_", " ")
    parts = re.split(r"[-–/,;:=.()\[\]#<>\d]+| or ", text)
    return any(_NON_ANSWER.fullmatch(part.strip()) for part in parts)


def stray_codes(numbers: Collection[float]) -> list[int]:
    """Return the usual codes for no answer that stand apart from a short scale."""
    if len(numbers) > 40 or not all(float(number).is_integer() for number in numbers):
        return []
    values = sorted(set(map(int, numbers)))
    steps = {high - low for low, high in pairwise(values)}
    if len(values) > 2 and len(steps) == 1:
        return []
    runs: list[list[int]] = []
    for value in values:
        if runs and value == runs[-1][-1] + 1:
            runs[-1].append(value)
        else:
            runs.append([value])
    stray = []
    while len(runs) > 1 and set(runs[-1]) <= MISSING_CODES | _COMPANION_CODES:
        stray += runs.pop()
    while len(runs) > 1 and runs[0][-1] < 0:
        stray += runs.pop(0)
    if set(stray) <= _COMPANION_CODES or runs[-1][-1] - runs[0][0] >= LONGEST_SHORT_SCALE:
        return []
    return sorted(stray)


def leading_numbers(labels: Collection[Key]) -> dict[Key, float] | None:
    """Return the number that each label starts with, if those put the labels in order."""
    numbers: dict[Key, float] = {}
    rests: dict[Key, str] = {}
    for label in labels:
        code = label if isinstance(label, float) else written_code(label)
        if code is not None:
            numbers[label] = code
        elif (match := _LEADING.fullmatch(str(label))) and not is_date(label):
            sign, digits, rests[label] = match.groups()
            nudge = {"<": -1e-6, ">": 1e-6}.get(sign, 0)
            numbers[label] = float(digits.replace(",", "")) + nudge
        else:
            return None
    if len(set(numbers.values())) < len(numbers):
        return None
    return None if rests and _unlike_units(numbers, rests) else numbers


def _unlike_units(numbers: dict[Key, float], rests: dict[Key, str]) -> bool:
    """Spot "2 weeks" beside "3 days", or "$500" beside "$1k", whose numbers give no order."""
    units = {
        unit for rest in rests.values() for unit in _TIME_UNIT.findall(rest) or _UNIT.findall(rest)
    }
    magnitudes = {frozenset(_MAGNITUDE.findall(str(label))) for label in numbers if label != 0}
    grouped = any(_GROUPED_DIGITS.search(str(label)) for label in rests)
    if len(units) > 1 or len(magnitudes) > 1 or grouped:
        return True
    wording = {
        label: frozenset(word.removesuffix("s") for word in words)
        for label, rest in rests.items()
        if (words := set(re.findall(r"[^\W\d]+", rest)) - _RANGE_WORDS)
    }
    wordings = set(wording.values())
    # Codes are small whole numbers that run on, or that each have their own words.
    small = all(n.is_integer() and (n <= 11 or n in MISSING_CODES) for n in numbers.values())
    steps = [n for n in sorted(numbers.values()) if 0 <= n <= 11]
    run_on = all(high - low == 1 for low, high in pairwise(steps))
    if not wording or (small and (run_on or len(wordings) == len(wording))):
        return False
    # In "30, 45, 1 hour" the bare numbers have a unit of their own.
    top = max(numbers, key=numbers.__getitem__)
    return len(wordings) > 1 or (bool(units) and isinstance(top, float))


def scale_order(values: Iterable[Any]) -> list[Any] | None:
    """Return labels from low to high with any non-answers last, or None if they form no scale."""
    given = list(values)
    by_key = {key(value): value for value in given}
    answers = [label for label in by_key if not is_non_answer(label)]
    numbers = leading_numbers(answers)
    order = known_order(answers) if numbers is None else sorted(numbers, key=numbers.__getitem__)
    if not order or len(by_key) < len(given):
        return None
    return [by_key.pop(label) for label in order] + list(by_key.values())


def known_order(labels: Collection[Key]) -> list[Key] | None:
    """Return labels from low to high, if they belong to a well-known English scale."""
    wording = {label: _wording(str(label)) for label in labels}
    orders = set()
    for scale in _scales():
        if all(words in scale for words in wording.values()):
            order = sorted(labels, key=lambda label: scale[wording[label]])
            rungs = [scale[wording[label]] for label in order]
            if all(low[-1] < high[0] for low, high in pairwise(rungs)):
                orders.add(tuple(order))
    return list(orders.pop()) if len(orders) == 1 else None


def _wording(label: str) -> str:
    return " ".join(re.sub(r"[-_,.!]", " ", label).split())


# A scale is its rungs from low to high, each a "|"-separated set of wordings. A wording on two
# rungs has no settled place between them, so it cannot be ordered against their other wordings.
_PLAIN_SCALES = (
    "never < almost never|hardly ever|very rarely|very seldom|almost none of the time"
    " < rarely|seldom|infrequently|not often|not very often"
    " < sometimes|occasionally|once in a while|now and then < about half the time|half the time"
    " < fairly often|quite often|often|frequently|regularly < very often|very frequently|usually"
    "|most of the time|mostly < almost always|nearly always < always|all the time|all of the time",
    "never|none of the time|at no time < rarely|a little of the time < some of the time"
    " < a good bit of the time|about half the time < most of the time"
    " < all of the time|all the time|always",
    "not at all < several days < more than half the days < nearly every day",
    "never < rarely|less often|less than once a year < yearly|annually|once a year"
    " < a few times a year|several times a year|less than monthly|less than once a month"
    " < monthly|once a month < a few times a month|several times a month|less than once a week"
    " < weekly|once a week < a few times a week|several times a week < almost daily"
    "|almost every day < daily|every day|once a day|daily or almost daily < several times a day",
    "terrible|awful|extremely bad|very bad|very poor < bad|poor|below average"
    " < somewhat bad|below average < fair|average|ok|okay|acceptable|satisfactory|neutral|moderate"
    "|neither good nor bad|neither good nor poor|neither poor nor good|neither bad nor good"
    " < somewhat good|above average < good|above average < very good"
    " < excellent|extremely good|outstanding",
    "far below average|well below average < below average < somewhat below average < average"
    " < somewhat above average < above average < far above average|well above average",
    "none|no|absent|not at all < minimal|very mild < mild|slight < moderate < moderately severe"
    " < severe < very severe < extreme|extreme/cannot do|extreme or cannot do|cannot do",
    "no difficulty < a little difficulty|some difficulty < a lot of difficulty|much difficulty"
    " < cannot do at all|cannot do|unable to do",
    "none|not at all < very little < a little|a little bit|little|slightly|not much|not very"
    "|not very much|only a little < some|somewhat|moderately|a moderate amount|a fair amount"
    " < quite a bit|quite a lot|quite < a lot|much|very|mostly"
    " < very much|a great deal < extremely|completely",
    "none < very low|lowest < low < medium|moderate|middle|average|mid|med < high"
    " < very high|highest",
    "no < maybe < yes",
    "false < true",
    "definitely not|definitely no < probably not|probably no"
    " < might or might not|possibly|maybe < probably|probably yes < definitely|definitely yes",
    "much worse < worse < somewhat worse|a little worse|slightly worse"
    " < about the same|the same|same|no change|unchanged"
    " < somewhat better|a little better|slightly better < better < much better",
    "far too little < too little < about right|about the right amount < too much < far too much",
)
_OPPOSITES = (
    "disagree agree, dissatisfied satisfied, unsatisfied satisfied, unimportant important, "
    "unlikely likely, unhappy happy, oppose support, oppose favor, oppose favour, "
    "disapprove approve, negative positive, uncomfortable comfortable, easy difficult, "
    "easy hard, unsafe safe, dislike like, unfavorable favorable, unfavourable favourable, "
    "inaccurate accurate, unacceptable acceptable, ineffective effective, unhelpful helpful, "
    "unfair fair, untrue true, uninterested interested, unconcerned concerned"
)
_QUALITIES = (
    "important satisfied likely happy useful helpful confident concerned worried interested "
    "familiar effective difficult safe true well comfortable serious"
)
_STRENGTHS = (
    "slightly|a little|mildly|tend to|a bit",
    "somewhat|moderately|fairly|partly|partially|rather|tend to|mostly|quite",
    "|moderately|fairly|mostly|quite",
    "very|strongly|highly",
    "extremely|completely|totally|very strongly|definitely|entirely|fully",
)
_AMOUNTS = (
    "not at all {0}|not {0} at all",
    "not {0}|not very {0}|not so {0}|not too {0}",
    "slightly {0}|a little {0}|not very {0}|not so {0}|not too {0}",
    "somewhat {0}|moderately {0}|fairly {0}|pretty {0}|rather {0}|quite {0}",
    "{0}|fairly {0}|pretty {0}|rather {0}|quite {0}",
    "very {0}",
    "extremely {0}|completely {0}",
)


@cache
def _scales() -> list[dict[str, list[int]]]:
    scales: list[Sequence[str]] = [scale.split(" < ") for scale in _PLAIN_SCALES]
    scales += [[rung.format(word) for rung in _AMOUNTS] for word in _QUALITIES.split()]
    for low, high in map(str.split, _OPPOSITES.split(", ")):
        middle = "neutral|neither|undecided|uncertain|indifferent" + "".join(
            f"|neither {one} {nor} {other}"
            for one, other in ((low, high), (high, low))
            for nor in ("nor", "or")
        )
        scales.append([*reversed(_graded(low)), middle, *_graded(high)])
    return [_rungs_by_wording(scale) for scale in scales]


def _graded(word: str) -> list[str]:
    return [
        "|".join(f"{adverb} {word}|{word} {adverb}" for adverb in rung.split("|"))
        for rung in _STRENGTHS
    ]


def _rungs_by_wording(scale: Iterable[str]) -> dict[str, list[int]]:
    rungs: dict[str, list[int]] = {}
    for place, rung in enumerate(scale):
        for wording in rung.split("|"):
            rungs.setdefault(wording.strip(), []).append(place)
    return rungs
