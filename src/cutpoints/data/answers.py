"""Answer columns as codes on one ordered scale."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data import labels
from cutpoints.data.frames import column, is_ordered, tally
from cutpoints.data.labels import Key
from cutpoints.data.missing import codes_for
from cutpoints.data.scales import is_non_answer, known_order, leading_numbers, stray_codes
from cutpoints.errors import DataError, listing

__all__ = ["MAX_LEVELS", "Answers", "code_answers", "is_non_answer"]

MAX_LEVELS = 20_000
_MOST_ALL_ZERO = 0.03
_LEVELS = "list the answers from lowest to highest (levels=, or --levels)"
_MISSING = "missing (missing=, or --missing)"


@dataclass(frozen=True)
class Answers:
    """Answers to one or more questions that share a scale.

    Attributes
    ----------
    levels
        The answers from lowest to highest, with any that were declared but not given.
    codes
        For each column, every row's place in `levels`, or -1 for no answer.
    """

    levels: tuple
    codes: dict[str, np.ndarray]


@dataclass
class _Question:
    """A column's distinct values. One that means no answer has the key None."""

    name: str
    places: np.ndarray
    values: list[Any]
    counts: list[int]
    keys: list[Key | None]
    codes: dict[Key, float]
    ordered: bool

    def given(self) -> list[Key]:
        pairs = zip(self.keys, self.counts, strict=True)
        return [key for key, count in pairs if count and key is not None]


def code_answers(
    frame: pd.DataFrame,
    names: Sequence[str],
    *,
    levels: Any = None,
    missing: Any = None,
    vignettes: Sequence[str] = (),
    narrow: bool = False,
) -> Answers:
    """Put the answers to some questions on one scale.

    Parameters
    ----------
    frame
        The data.
    names
        The answer columns.
    levels
        The answers from lowest to highest. By default the order comes from numbers, an ordered
        categorical, leading numbers or a well-known English scale, and never from the alphabet.
    missing
        Codes that mean no answer: a list for all these columns, or a list for each by name.
    vignettes
        More answer columns, which rate anchoring vignettes.
    narrow
        Give codes the smallest signed type that holds them: quicker, but arithmetic can overflow.

    Raises
    ------
    DataError
        If the order is unknown, or something that looks like no answer would become a level.
    """
    blanks = {
        name: labels.keys(
            codes_for(frame, name, missing) if isinstance(missing, Mapping) else missing
        )
        for name in [*names, *vignettes]
    }
    questions = [_question(frame, name, blank) for name, blank in blanks.items()]
    if levels is None:
        _refuse_partly_missing(questions, set().union(*blanks.values()))
        scale = _found_scale(questions)
    else:
        never = set.intersection(*blanks.values())
        scale = {
            k: level for k, level in _declared_scale(questions, levels).items() if k not in never
        }
    if len(scale) > MAX_LEVELS:
        raise _too_many(questions[0].name, len(scale))
    rank: dict[Key | None, int] = {key: place for place, key in enumerate(scale)}
    codes, dtype = {}, np.min_scalar_type(-len(scale) - 1) if narrow else np.intp
    for question in questions:
        recode = np.array([*(rank.get(key, -1) for key in question.keys), -1], dtype=dtype)
        codes[question.name] = recode.take(question.places)
    if levels is None and len(vignettes) >= 3 and rank.get(0.0) == 0:
        _refuse_zero_throughout(codes)
    return Answers(tuple(scale.values()), codes)


def _question(frame: pd.DataFrame, name: str, missing: set[Key]) -> _Question:
    series = column(frame, name)
    if series.dtype.kind in "mM":
        raise DataError(f"Column '{name}' holds dates or times, not answers on a scale.")
    places, values, counts = tally(series)
    blank = missing | {""}
    if len(values) > MAX_LEVELS + len(blank):
        raise _too_many(name, len(values))
    ordered, codes = is_ordered(series), labels.value_codes(series)
    keys: list[Key | None] = []
    for value, count in zip(values, counts, strict=True):
        key = labels.key(value)
        if key not in codes and (code := labels.written_code(key)) is not None:
            codes[key] = code
        dropped = key in blank or codes.get(key) in blank or not (count or ordered)
        keys.append(None if dropped else key)
    if math.inf in keys or -math.inf in keys:
        raise DataError(
            f"Column '{name}' has infinite values, and answers must be finite. "
            f"Correct them, or declare them {_MISSING}."
        )
    return _Question(name, places, values, counts, keys, codes, ordered)


def _declared_scale(questions: list[_Question], levels: Any) -> dict[Key, Any]:
    if isinstance(levels, str | set | frozenset) or not isinstance(levels, Iterable):
        raise DataError(f"levels={levels!r} is not a list of the answers from lowest to highest.")
    scale: dict[Key, Any] = {}
    for level in levels:
        if labels.key(level) in scale:
            raise DataError(f"The levels list '{level}' twice. List each answer once.")
        scale[labels.key(level)] = labels.plain(level)
    for question in questions:
        codes = {"false": 0.0, "true": 1.0, **question.codes}
        for place, key in enumerate(question.keys):
            if key is not None and key not in scale and codes.get(key) in scale:
                question.keys[place] = float(codes[key])
        if outside := [key for key in question.given() if key not in scale]:
            raise DataError(
                f"{_has(questions, outside)}, outside the levels {listing(scale.values(), 12)}. "
                f"Add them to the levels (levels=, or --levels), or declare them {_MISSING}."
            )
    return scale


def _found_scale(questions: list[_Question]) -> dict[Key, Any]:
    codes = {key: code for question in questions for key, code in question.codes.items()}
    # A file may label the first question's codes and leave the same codes bare in the others.
    labelled: dict[Key | None, Key] = {
        code: key for key, code in codes.items() if isinstance(key, str)
    }
    if labelled:
        for question in questions:
            question.keys = [labelled.get(key, key) for key in question.keys]
    given = {key for question in questions for key in question.given()}
    spelling = _spellings(questions)
    silent = [key for key in spelling if isinstance(key, str) and is_non_answer(key)]
    if given.intersection(silent):
        raise DataError(
            f"{_has(questions, given.intersection(silent))}, which is no answer on the scale. "
            f"Declare such labels {_MISSING}; or, if they have a place on it, {_LEVELS}."
        )
    spelling = {key: label for key, label in spelling.items() if key not in silent}
    numbers = leading_numbers(spelling)
    if all(key in codes or isinstance(key, float) for key in spelling):
        stray = _stray(questions, {key: float(codes.get(key, key)) for key in spelling}, given)
    else:
        # Text such as "7 days" is an amount, so only a short whole code can be a stray one.
        stray = _stray(questions, numbers or {}, given) if _worded(spelling) else []
    for key in stray:
        del spelling[key]
    order = _order(questions, spelling, numbers)
    if all(isinstance(key, float) for key in order):
        return {key: labels.plain(key) for key in order}
    return {key: str(spelling[key]) if isinstance(key, float) else spelling[key] for key in order}


def _worded(spelling: dict[Key, Any]) -> bool:
    """Say whether labels are codes followed by their own words, as in "1 Poor", "2 Fair"."""
    words = [key.partition(" ")[2] for key in spelling if isinstance(key, str)]
    return len(set(words)) == len(words) and all(word[:1].isalpha() for word in words)


def _spellings(questions: list[_Question]) -> dict[Key, Any]:
    """Return the commonest spelling of each label. A number is its own spelling."""
    spelling: dict[Key, Any] = {}
    worded = []
    for question in questions:
        for key, value, count in zip(question.keys, question.values, question.counts, strict=True):
            if isinstance(key, float):
                spelling[key] = labels.plain(key)
            elif key is not None and labels.key(value) == key:
                worded.append((key, labels.plain(value), count))
    return spelling | labels.commonest(worded)


def _stray(questions: list[_Question], numbers: dict[Key, float], given: set[Key]) -> list[Key]:
    """Refuse codes for no answer that were given, and return those that were only declared."""
    suspects = stray_codes(numbers.values())
    stray = [key for key, number in numbers.items() if number in suspects]
    if given.intersection(stray):
        rest = [number for number in numbers.values() if number not in suspects]
        raise DataError(
            f"{_has(questions, given.intersection(stray))}, apart from a scale of {min(rest):g} to "
            f"{max(rest):g}. Such codes usually mean no answer: declare them {_MISSING}; or, if "
            f"they are real answers, {_LEVELS}."
        )
    return stray


def _order(
    questions: list[_Question], spelling: dict[Key, Any], numbers: dict[Key, float] | None
) -> list[Key]:
    chains = [
        list(dict.fromkeys(key for key in question.keys if key is not None and key in spelling))
        for question in questions
        if question.ordered
    ]
    order = _merged(chains, spelling) if chains else None
    if order is None or _alphabetical(order, spelling):
        meant = sorted(numbers, key=numbers.__getitem__) if numbers is not None else None
        meant = known_order(spelling) if meant is None else meant
        if order is None:
            order = meant
        elif meant is not None and order not in (meant, meant[::-1]):
            raise DataError(
                f"The categories of {_columns(questions)} are in alphabetical order, which is not "
                f"the order of the scale: {listing(map(spelling.get, order), 12)}. "
                f"Reorder them, or {_LEVELS}."
            )
    if order is None:
        raise DataError(
            f"The order of the answers in {_columns(questions)} is not known: "
            f"{listing(spelling.values(), 12)}. Please {_LEVELS}, and declare any that are not "
            f"on the scale {_MISSING}."
        )
    rank = {key: place for place, key in enumerate(order)}
    if any(rank[low] > rank[high] for chain in chains for low, high in pairwise(chain)):
        raise DataError(
            f"The categories of {_columns(questions)} are not in one order. Please {_LEVELS}."
        )
    return order


def _alphabetical(order: list[Key], spelling: dict[Key, Any]) -> bool:
    texts = [spelling[key] for key in order]
    return all(isinstance(text, str) for text in texts) and texts == sorted(texts)


def _merged(chains: list[list[Key]], keys: Iterable[Key]) -> list[Key] | None:
    """Return the one order of all the keys that the chains imply, if there is just one."""
    graph: TopologicalSorter[Key] = TopologicalSorter(dict.fromkeys(keys, ()))
    steps = {step for chain in chains for step in pairwise(chain)}
    for low, high in steps:
        graph.add(high, low)
    try:
        order = list(graph.static_order())
    except CycleError:
        return None
    return order if steps.issuperset(pairwise(order)) else None


def _refuse_partly_missing(questions: list[_Question], declared: set[Key]) -> None:
    """On a shared scale, a code cannot mean no answer to one question and an answer to another."""
    if both := {
        key
        for question in questions
        for key in question.given()
        if key in declared or question.codes.get(key) in declared
    }:
        raise DataError(
            f"{_has(questions, both)}, which is declared missing for another question on the same "
            f"scale. Declare it {_MISSING} for all of them; or, if it is a real answer here, "
            f"{_LEVELS}."
        )


def _refuse_zero_throughout(codes: dict[str, np.ndarray]) -> None:
    share = np.logical_and.reduce([column == 0 for column in codes.values()]).mean()
    if share > _MOST_ALL_ZERO:
        raise DataError(
            f"{share:.0%} of respondents have 0 in every one of {listing(codes)}, so 0 probably "
            f"means no answer. Declare it {_MISSING}; or, if it is a real answer, {_LEVELS}."
        )


def _has(questions: list[_Question], keys: Iterable[Key]) -> str:
    """Start a message with the columns that hold some values, and how often."""
    wanted, holders = set(keys), []
    seen: Counter[Any] = Counter()
    for question in questions:
        if wanted.intersection(question.given()):
            holders.append(question)
        for key, value, count in zip(question.keys, question.values, question.counts, strict=True):
            if count and key in wanted:
                seen[labels.plain(value)] += count
    shown = ", ".join(f"'{label}' (n={count:,})" for label, count in seen.most_common(8))
    more = f" and {len(seen) - 8:,} more" if len(seen) > 8 else ""
    return f"The answers in {_columns(holders)} include {shown}{more}"


def _columns(questions: list[_Question]) -> str:
    return f"column{'s' * (len(questions) > 1)} {listing(q.name for q in questions)}"


def _too_many(name: str, count: int) -> DataError:
    return DataError(
        f"Column '{name}' has {count:,} different answers, and the limit is {MAX_LEVELS:,}. "
        "Check that it is the right column, or round its values."
    )
