"""Columns as they may be typed: by name, pattern, number, or a fragment that only one has."""

import re
from collections.abc import Sequence
from typing import Any

from cutpoints.cli import lists
from cutpoints.cli.terminal import UsageError, tell

_SHORTEST_STEM = 4
_MOST_LISTED = 8
# Quoted text is passed over. A word is no column if it is called, or is a keyword or attribute.
_WORD = r"""'[^']*'|"[^"]*"|(`[^`]*`|#\d+|(?<![\w.])[^\W\d]\w*(?![\w.]| *\(| *=[^=]))"""


def chosen(option: str, given: Sequence[str] | None, data: Any) -> list[str] | None:
    """Return the columns that a list of items stands for."""
    from cutpoints.data.view.selecting import select_columns

    if (typed := lists.items(option, given, data.columns)) is None:
        return None
    return select_columns(data, [text if "*" in text else one(text, data) for text in typed])


def one(text: str, data: Any) -> str:
    """Return the column that text stands for, and say so; or the text itself if there is none."""
    from cutpoints.data.frames import column_name

    if column_name(data, text) is not None:
        return text
    if number := re.fullmatch(r"#?([0-9]{1,9})", text):
        if not 1 <= int(number[1]) <= len(data.columns):
            raise UsageError(f"There is no column {text}: the file has {len(data.columns):,}.")
        places = [int(number[1]) - 1]
    elif not (places := _holding(text, data)):
        return text
    if len(places) > 1:
        listed = "; ".join(f"#{k + 1} '{data.columns[k]}'" for k in places[:_MOST_LISTED])
        listed += "; ..." * (len(places) > _MOST_LISTED)
        raise UsageError(
            f"'{text}' fits {len(places):,} columns: {listed}. Give more of the name, or its "
            "number."
        )
    tell(f"Note: '{text}' is column '{data.columns[places[0]]}'.")
    return str(data.columns[places[0]])


def spelt_out(code: str, data: Any, *, values: bool = False) -> str:
    """Put whole names in a formula; or in a condition, whose `values` may lack their quotes."""
    from cutpoints.data.formula.code import quoted
    from cutpoints.data.formula.terms import is_reserved

    def whole(word: re.Match[str]) -> str:
        compared = values and code[: word.start()].rstrip().endswith(tuple("=<>[,"))
        if word[1] is None or is_reserved(word[1]) or (compared and word[1][0] not in "`#"):
            return word[0]
        name = one(text := word[1].strip("`"), data)
        return word[0] if name == text else quoted(name)

    return re.sub(_WORD.replace("| *=[^=]", "") if values else _WORD, whole, code)


def with_items_spelt_out(formula: str, data: Any) -> tuple[str, list[str]]:
    """Return the formula with whole names in it, and its items."""
    from cutpoints.data.formula.items import with_items

    whole, items = with_items(
        formula, lambda names: chosen("The formula", lists.escaped(names), data) or []
    )
    return spelt_out(whole, data), items


def _holding(fragment: str, data: Any) -> list[int]:
    """Find whole words, or else their start: "age" is not in "manager", nor "Q1" in "Q10"."""
    questions = getattr(data, "attrs", {}).get("labels", {})
    start = rf"(?i)(?<![^\W_]){re.escape(' '.join(fragment.split()))}"
    is_stem = len(fragment) >= _SHORTEST_STEM and fragment[-1].isalpha()
    for pattern in [rf"{start}(?![^\W_])"] * (len(fragment) > 1) + [start] * is_stem:
        for texts in (data.columns, [questions.get(name, "") for name in data.columns]):
            if places := [k for k, text in enumerate(texts) if re.search(pattern, str(text))]:
                return places
    return []
