"""Which columns of a questionnaire are rating questions, and which of those belong together."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from cutpoints.analysis.describe.centre import runs_down
from cutpoints.analysis.describe.shares import answer_shares
from cutpoints.data.describe import ColumnSummary, describe
from cutpoints.data.frames import is_ordered, question_text
from cutpoints.data.missing import blank_codes, codes_for
from cutpoints.data.view.stems import split_stem
from cutpoints.errors import CutpointsError
from cutpoints.values.amounts import label_numbers
from cutpoints.values.labels import key, keys
from cutpoints.values.scales import evident_order, is_non_answer, known_order

_LONGEST_SCALE = 11
_RECORDS = re.compile(
    r"(?i)status|progress|finished|duration.*|distributionchannel|userlanguage|.*_nps_group"
    r"|.*_do(_\d+)?"
)
_BACKGROUND = re.compile(
    r"(?i)(?<![a-z])(age|sex|gender|dep(t|artment)|division|team|site|region|country|wave|year"
    r"|month|educ(ation)?|income|tenure|children|kids|size|adults|household|race|marital|grade|id|weight|strat(um|a)"
    r"|psu|cluster|group|how many|number of)(?![a-z])"
)
_STEM = re.compile(r"(?s)(?P<stem>.{8,}?)(?: \[(?P<boxed>.+)\]| [-–—] (?P<rest>.+))")
_KINDS = {
    "empty": "Nobody answered.",
    "dates": "Dates or times.",
    "unclear": "Dates, or numbers mixed with words.",
    "text": "Free text or identifiers.",
    "numbers": "Amounts, not ratings.",
}


class LeftOut(NamedTuple):
    """Why a column is not shown, and an option that would use it. Neither quotes an answer."""

    column: str
    question: str
    reason: str
    option: str = ""


@dataclass
class Battery:
    """Neighbouring questions with one stem and one scale, which runs from low to high."""

    stem: str
    texts: dict[str, str]
    levels: list
    missing: dict[str, list]


def find_batteries(
    frame: pd.DataFrame, names: Sequence[str], levels: Any, missing: Any, include: Collection[str]
) -> tuple[list[Battery], list[LeftOut]]:
    """Sort the named columns into batteries of ratings, and the rest."""
    columns = [each for each in describe(frame).columns if each.name in names]
    alone = {each.name: _alone(frame, each, levels, missing) for each in columns}
    uses = Counter(tuple(each.levels) for each in alone.values() if each)
    runs: list[tuple[str, Battery]] = []
    left_out = []
    for column in columns:
        own, name = alone[column.name], column.name
        wanted = name in include or (own and _declared(frame[name], levels, own.missing[name]))
        if own is None or (not wanted and _RECORDS.fullmatch(name)):
            left_out.append(_unusable(column, frame[name]))
            continue
        family = own.stem or re.sub(
            r"(?<=\d)[a-z]$|[\W_]*\d+r?$|(?<=\w)[_.]\w+$|.*\s.*", "", name, count=1
        )
        before = runs[-1][1] if runs and runs[-1][0] == family else None
        scale = before and _shared_scale(before.levels, own.levels, family)
        # A rare answer may leave an item of a battery with too few levels to be known alone.
        belongs = scale and family and not _BACKGROUND.search(name)
        if not (wanted or belongs) and (doubt := _doubt(column, own, uses)):
            option = f"by={[name]!r} or include={[name]!r}"
            left_out.append(LeftOut(name, column.question, doubt, option))
        elif before and scale:
            before.texts |= own.texts
            before.missing |= own.missing
            before.levels = scale
        else:
            runs.append((family, own))
    for _, battery in runs:
        if not battery.stem:
            battery.stem, rests = split_stem(list(battery.texts.values()))
            battery.texts = dict(zip(battery.texts, rests, strict=True))
        texts = Counter(battery.texts.values())
        battery.texts = {n: x + f" ({n})" * (texts[x] > 1) for n, x in battery.texts.items()}
    return [battery for _, battery in runs], left_out


def _declared(series: pd.Series, levels: Any, silent: list) -> list | None:
    """Return the user's levels for a column: its own, or a common list that has its answers."""
    if isinstance(levels, Mapping):
        return levels.get(series.name)
    if levels and keys(blank_codes(series, silent).dropna().unique().tolist()) <= keys(levels):
        return list(levels)
    return None


def _alone(frame: pd.DataFrame, column: ColumnSummary, levels: Any, missing: Any) -> Battery | None:
    """Read one column as a scale, if it is one."""
    name = column.name
    given = codes_for(frame, name, missing) if isinstance(missing, Mapping) else missing
    named = isinstance(levels, Mapping) and name in levels
    if not named and (column.kind in ("empty", "dates") or column.distinct > 3 * _LONGEST_SCALE):
        return None
    series = frame[name]
    declared = _declared(series, levels, [*(given or ()), *column.suspects])
    silent = [*(given or ()), *(x for x in column.suspects if key(x) not in keys(declared))]
    if not declared and is_ordered(series):  # Edited questionnaires leave codes out of order.
        labelled = blank_codes(series, silent).cat.categories
        spelling = {key(label): label for label in labelled if not is_non_answer(label)}
        order = known_order(spelling) or []
        declared = [spelling[each] for each in order] or None
    try:
        table = answer_shares(only(frame, [name]), name, levels=declared, missing=silent)
    except CutpointsError:
        if named:
            raise
        return None
    scale = list(table.totals.columns)
    if not declared and len(scale) > _LONGEST_SCALE:
        return None
    # Files often code "Strongly agree" as 1.
    if not declared and runs_down(scale):
        scale.reverse()
    parts = _STEM.fullmatch(question := question_text(frame, name))
    stem, text = (parts["stem"], parts["boxed"] or parts["rest"]) if parts else ("", question)
    return Battery(stem, {name: text}, scale, {name: silent})


def only(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Return some columns, unweighted and with just their own labels, which pandas copies often."""
    own = frame[names]
    own.attrs.pop("weight", None)
    own.attrs["labels"] = {name: question_text(frame, name) for name in names}
    return own


def _shared_scale(first: list, second: list, family: str) -> list | None:
    """Return the scale that holds both, since nobody may have given some answer to one item."""
    short, long = sorted((first, second), key=len)
    if first != second and all(type(level) is int for level in first + second):
        # Bare numbers of Q4 and Q5 may be two scales, and those of Q4_1 and Q4_2 seldom are.
        is_battery = family.lower() not in ("", "q", "v", "var")
        if long[-1] - short[-1] > is_battery or len(short) < 3:
            return None
    if [level for level in long if level in short] == short:
        return long
    spelling = {key(level): level for level in first + second}
    # One word in common does not make two scales one.
    if len(spelling) <= len(long) + 1 > 3 and (order := evident_order(spelling)):
        return [spelling[each] for each in order]
    return None


def _doubt(column: ColumnSummary, own: Battery, uses: Counter) -> str:
    """Say why an ordered column may be no rating, if it may not."""
    words = [key(level) for level in own.levels]
    if len(words) < 3 or column.distinct < 2:
        return "Fewer than three answers."
    if len(worded := [word for word in words if isinstance(word, str)]) > 1 and known_order(worded):
        return ""
    if all(type(level) is int for level in own.levels):
        is_usual = own.levels[0] < 2 and own.levels[-1] in range(2, _LONGEST_SCALE + 1)
        is_usual &= len(words) > 3 or own.levels[0] == 1
        about = column.name if uses[tuple(own.levels)] > 2 else f"{column.name} {column.question}"
        if is_usual and column.distinct > 2 and not _BACKGROUND.search(about):
            return ""
        return "Numbers that may be counts or codes."
    if label_numbers(words) is not None and not own.stem and uses[tuple(own.levels)] < 3:
        return "Bands of an amount, not a rating."
    return "" if uses[tuple(own.levels)] > 2 else "Categories that may have no order."


def _unusable(column: ColumnSummary, series: pd.Series) -> LeftOut:
    name, option = column.name, ""
    if _RECORDS.fullmatch(name):
        reason = "A record kept by the survey tool."
    elif column.kind == "numbers" and re.search("(?i)weight|wgt|^wt|wt$", name):
        reason, option = "Perhaps sampling weights, which are not applied.", f"weights={name!r}"
    elif column.kind in _KINDS:
        reason = _KINDS[column.kind]
    elif column.distinct < 2:
        reason = "Only one answer was given."
    elif series.dtype.kind in "iuf" or column.distinct > _LONGEST_SCALE + 2:
        reason = "Too many values for a rating."
    else:
        reason = "Categories, or a scale of unknown order."
        if is_ordered(series):
            reason = "Its codes and its labels disagree about the order."
        option = f"by={[name]!r} or levels={ {name: ['LOWEST', '...', 'HIGHEST']}!r}"
    return LeftOut(name, column.question, reason, option)
