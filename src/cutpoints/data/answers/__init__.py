"""Answer columns as codes on one ordered scale."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.answers.ordering import found_scale
from cutpoints.data.answers.questions import (
    LEVELS,
    MAX_LEVELS,
    MISSING,
    Question,
    holding,
    read_question,
    to_paste,
    too_many,
)
from cutpoints.data.frames import column_name
from cutpoints.data.missing import codes_for
from cutpoints.errors import DataError, listing
from cutpoints.values import labels
from cutpoints.values.labels import Key
from cutpoints.values.scales import is_non_answer
from cutpoints.values.suspects import zero_block

__all__ = ["MAX_LEVELS", "Answers", "code_answers", "is_non_answer"]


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
        categorical, numbers in the labels or a well-known scale, and never from the alphabet.
    missing
        Codes that mean no answer: a list for all these columns, or a list for each by name.
    vignettes
        More answer columns, which rate anchoring vignettes.
    narrow
        Give codes the smallest signed type that holds them: quicker, but arithmetic can overflow.

    Raises
    ------
    DataError
        If the order is unknown or the labels contradict it, or something that looks like no
        answer would become a level.
    """
    blanks = {
        name: labels.keys(
            codes_for(frame, name, missing) if isinstance(missing, Mapping) else missing
        )
        for name in [*names, *vignettes]
    }
    questions = [read_question(frame, name, blank) for name, blank in blanks.items()]
    if levels is None:
        _refuse_partly_missing(questions, set().union(*blanks.values()))
        _refuse_lost_order(frame, questions)
        scale = found_scale(questions)
    else:
        never = set.intersection(*blanks.values())
        scale = {
            k: level for k, level in _declared_scale(questions, levels).items() if k not in never
        }
    if len(scale) > MAX_LEVELS:
        raise too_many(questions[0].name, len(scale))
    rank: dict[Key | None, int] = {key: place for place, key in enumerate(scale)}
    codes, dtype = {}, np.min_scalar_type(-len(scale) - 1) if narrow else np.intp
    for question in questions:
        recode = np.array([*(rank.get(key, -1) for key in question.keys), -1], dtype=dtype)
        codes[question.name] = recode.take(question.places)
    if levels is None and vignettes and len(scale) > 2 and rank.get(0.0) == 0:
        _refuse_zero_block(codes, scale.values())
    return Answers(tuple(scale.values()), codes)


def _declared_scale(questions: list[Question], levels: Any) -> dict[Key, Any]:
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
                f"{holding(questions, outside)}, outside the levels {listing(scale.values(), 12)}. "
                f"Add them to the levels (levels=), or declare them {MISSING}."
            )
    return scale


def _refuse_partly_missing(questions: list[Question], declared: set[Key]) -> None:
    """On a shared scale, a code cannot mean no answer to one question and an answer to another."""
    if both := {
        key
        for question in questions
        for key in question.given()
        if key in declared or question.codes.get(key) in declared
    }:
        raise DataError(
            f"{holding(questions, both)}, which is declared missing for another question on the "
            f"same scale. Declare it {MISSING} for all of them; or, if it is a real answer here, "
            f"{LEVELS}."
        )


def _refuse_zero_block(codes: dict[str, np.ndarray], scale: Iterable[Any]) -> None:
    if zero_block(list(codes.values())):
        raise DataError(
            f"People who have 0 in one of {listing(codes)} mostly have it in others too, and "
            "seldom the next answer, so 0 probably means no answer. Declare it missing "
            f"({to_paste('missing', [0])}); or, if it is a real answer, list the answers "
            f"({to_paste('levels', scale)})."
        )


def _refuse_lost_order(frame: pd.DataFrame, questions: list[Question]) -> None:
    for question in questions:
        lost = column_name(frame, question.name) in frame.attrs.get("order_lost", ())
        if lost and not question.ordered:
            raise DataError(
                f"Column '{question.name}' was saved as ordered categories, but Parquet does not "
                "keep the order of categories that are numbers. List them from lowest to highest "
                f"({to_paste('levels', question.given())})."
            )
