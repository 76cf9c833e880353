"""The scale that answer columns share, when the user has not listed it."""

import math
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from cutpoints.data.answers.doubts import Doubt, doubt_about
from cutpoints.data.answers.questions import (
    LEVELS,
    MISSING,
    Question,
    columns,
    holding,
    people,
    to_paste,
)
from cutpoints.errors import DataError, listing
from cutpoints.values import labels
from cutpoints.values.amounts import label_numbers
from cutpoints.values.labels import Key
from cutpoints.values.scales import evident_order, known_order, non_answers, readings
from cutpoints.values.suspects import stray_codes

_MOST_SHOWN = 12


def found_scale(questions: list[Question]) -> dict[Key, Any]:
    """Return the answers from lowest to highest, each under its key."""
    codes = {key: code for question in questions for key, code in question.codes.items()}
    # A file may label the first question's codes and leave the same codes bare in the others.
    labelled: dict[Key | None, Key] = {
        code: key for key, code in codes.items() if isinstance(key, str)
    }
    if labelled:
        for question in questions:
            question.keys = [labelled.get(key, key) for key in question.keys]
    spelling, counts = _spellings(questions), people(questions)
    declared = any(question.ordered for question in questions)
    suspects = suspected(spelling, codes, counts, declared=declared)
    if given := [key for key in suspects if key in counts]:
        raise _suspects_error(questions, given, spelling, suspects)
    spelling = {key: label for key, label in spelling.items() if key not in suspects}
    order = _order(questions, spelling, codes)
    if all(isinstance(key, float) for key in order):
        return {key: labels.plain(key) for key in order}
    return {key: str(spelling[key]) if isinstance(key, float) else spelling[key] for key in order}


def suspected(
    keys: Collection[Key], codes: Mapping[Key, float], counts: Mapping[Key, int], *, declared: bool
) -> list[Key]:
    """Return the values that probably mean no answer, by their words or their codes.

    If the values were `declared` as categories, a gap among their codes is no accident.
    """
    silent = non_answers([key for key in keys if isinstance(key, str)])
    rest = [key for key in keys if key not in silent]
    if all(key in codes or isinstance(key, float) for key in rest):
        numbers = {key: float(codes.get(key, key)) for key in rest}
    else:
        # Text such as "7 days" is an amount, so only a short whole code can be a stray one.
        numbers = (label_numbers(rest) or {}) if _worded(rest) else {}
    stray = stray_codes({n: 1 if declared else counts.get(k, 0) for k, n in numbers.items()})
    if stray and all(isinstance(key, str) for key in rest) and known_order(rest):
        return silent  # An answer that was added later keeps a code of its own.
    return silent + [key for key, number in numbers.items() if number in stray]


def _suspects_error(
    questions: list[Question], given: list[Key], spelling: dict[Key, Any], suspects: list[Key]
) -> DataError:
    rest = [key for key in spelling if key not in suspects and isinstance(key, float)]
    if rest and all(isinstance(key, float) for key in spelling):
        why = f"apart from a scale of {min(rest):g} to {max(rest):g}, as missing codes are"
        levels = f"list the answers ({to_paste('levels', sorted(spelling))})"
    else:
        why, levels = "which is no answer on the scale", LEVELS
    return DataError(
        f"{holding(questions, given)}, {why}. Declare them missing "
        f"({to_paste('missing', map(spelling.get, given))}); or, if they are real answers, "
        f"{levels}."
    )


def _worded(keys: Iterable[Key]) -> bool:
    """Say whether labels are codes followed by their own words, as in "1 Poor", "2 Fair"."""
    parts = [key.partition(" ") for key in keys if isinstance(key, str)]
    words = {word for code, _, word in parts if word[:1].isalpha() and not code.isalpha()}
    return len(words) == len(parts)


def _spellings(questions: list[Question]) -> dict[Key, Any]:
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


def _order(
    questions: list[Question], spelling: dict[Key, Any], codes: dict[Key, float]
) -> list[Key]:
    chains = [
        list(dict.fromkeys(key for key in question.keys if key is not None and key in spelling))
        for question in questions
        if question.ordered
    ]
    order = _merged(chains, spelling) if chains else None
    if order is None and len({codes[key] for key in spelling if key in codes}) == len(spelling):
        order = sorted(spelling, key=codes.__getitem__)
    if order is None:
        order = evident_order(spelling)
        if order is None:
            raise _unknown_error(questions, spelling)
        _refuse_swapped_ends(questions, order, spelling)
    rank = {key: place for place, key in enumerate(order)}
    if any(rank[low] > rank[high] for chain in chains for low, high in pairwise(chain)):
        raise DataError(
            f"The categories of {columns(questions)} are not in one order. Please {LEVELS}."
        )
    # Numbers can be out of their own order only on purpose, unless they were sorted as text.
    worded = any(isinstance(value, str) for question in questions for value in question.values)
    if worded and (doubt := doubt_about(order, spelling)):
        raise _doubt_error(questions, order, spelling, doubt)
    return order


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


def _refuse_swapped_ends(
    questions: list[Question], order: list[Key], spelling: dict[Key, Any]
) -> None:
    """Worded ends do not say which of them was 1; but answers lean the way their end does."""
    if len(order) < 4 or [isinstance(key, str) for key in (*order[:2], order[-1])] != [1, 0, 1]:
        return
    counts = people(questions)
    ends, inner = (
        (counts[high] - counts[low]) / math.sqrt(counts[high] + counts[low] or 1)
        for low, high in ((order[0], order[-1]), (order[1], order[-2]))
    )
    if ends * inner < 0 and min(abs(ends), abs(inner)) > 2.5 and label_numbers(order) is None:
        other = [order[0], *order[-2:0:-1], order[-1]]
        raise DataError(
            f"The numbers in {columns(questions)} may count from either end, and how often each "
            f"is given suggests {_chain(other, spelling)}. If so, give "
            f"{to_paste('levels', map(spelling.get, other))}. If not, give "
            f"{to_paste('levels', map(spelling.get, order))}."
        )


def _unknown_error(questions: list[Question], spelling: dict[Key, Any]) -> DataError:
    message = (
        f"The order of the answers in {columns(questions)} is not known: "
        f"{listing(spelling.values(), _MOST_SHOWN)}. Please {LEVELS}, and declare any that are "
        f"not on the scale {MISSING}."
    )
    for reading in readings(spelling)[:1]:
        outside = [spelling[key] for key in spelling if key not in reading.rungs]
        if 0 < len(outside) < len(reading.rungs) - 1 and known_order(reading.rungs):
            message += (
                f" Without {listing(outside)} the order is {_chain(reading.order(), spelling)}: "
                f"give {to_paste('missing', outside)}."
            )
    return DataError(message)


def _doubt_error(
    questions: list[Question], order: list[Key], spelling: dict[Key, Any], doubt: Doubt
) -> DataError:
    texts = [str(spelling[key]) for key in order]
    how = "in alphabetical order" if sorted(texts) == texts or not doubt.order else "coded as"
    start = f"The answers in {columns(questions)} are {how} {_chain(order, spelling)}"
    keep = f"To keep that order, give {to_paste('levels', texts)}."
    if doubt.order is None:
        return DataError(f"{start}, which may not be their true order. Please {LEVELS}. {keep}")
    reading, options = f"their labels read {_chain(doubt.order, spelling)}", []
    if doubt.order != [key for key in order if key not in doubt.outside]:
        options.append(to_paste("levels", map(spelling.get, doubt.order)))
    if doubt.outside:
        outside = [spelling[key] for key in doubt.outside]
        reading += f", with {listing(outside)} outside that scale"
        options.append(to_paste("missing", outside))
    return DataError(f"{start}, but {reading}. If so, give {'; and '.join(options)}. {keep}")


def _chain(order: list[Key], spelling: dict[Key, Any]) -> str:
    shown = " < ".join(f"'{spelling[key]}'" for key in order[:_MOST_SHOWN])
    return shown + " < ..." * (len(order) > _MOST_SHOWN)
