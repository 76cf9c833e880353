"""Which of the first rows of a sheet or text file hold titles, names and question texts."""

import re
from dataclasses import dataclass, field

from cutpoints.errors import DataError
from cutpoints.values.labels import EMPTY_MARKS, Key, is_date, is_dressed_number, key, tidy
from cutpoints.values.scales import is_non_answer

ROWS_EXAMINED = 100
_MOST_PREAMBLE = 30
_OPTION = "(header=)"
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
# What stands in the row of items under a question that has none.
_NO_ITEM = re.compile(
    "(?:open-ended )?response|antwort|antwoord|reactie|réponse|respuesta|resposta|risposta|svar"
    "|vastaus|odpowiedź|yanıt|ответ|回答|응답"
)


@dataclass
class Header:
    """The column names and question texts, and the place of the first row of data."""

    names: list[str]
    first_row: int
    questions: list[str] = field(default_factory=list)

    def implied_decimal(self, separator: str | None = None) -> str | None:
        """Return a point for a survey tool's export, where "1,3" is two ticked choices."""
        return "." if self.questions and separator != ";" else None


class _Top:
    """The first rows, as a rectangle whose cells are compared only when asked for."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.width = max(map(len, rows))
        self.rows = [[*row, *[""] * (self.width - len(row))] for row in rows]
        self.filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
        self.used = [number for number, filled in enumerate(self.filled) if filled]

    def cells(self, row: int) -> dict[int, Key]:
        return {place: key(self.rows[row][place]) for place in sorted(self.filled[row])}

    def below(self, row: int, place: int) -> list[Key]:
        cells = (key(later[place]) for later in self.rows[row + 1 :])
        return [cell for cell in cells if cell != "" and cell not in EMPTY_MARKS]

    def after(self, row: int) -> list[int]:
        return [later for later in self.used if later > row]

    def recurs(self, row: int) -> bool:
        """Say whether any cell appears again in its column, as data do and names do not."""
        return any(cell in self.below(row, place) for place, cell in self.cells(row).items())

    def is_wording(self, row: int) -> bool:
        """Say whether a row is all words, none of them found in the data below."""
        return not any(map(_is_value, self.cells(row).values())) and not self.recurs(row)

    def over_numbers(self, row: int) -> list[Key]:
        """Return the cells that stand over a column of numbers or dates."""
        found = []
        for place, cell in self.cells(row).items():
            below = self.below(row, place)
            if 5 * sum(map(_is_value, below)) > 4 * len(below):
                found.append(cell)
        return found


def _is_value(cell: Key) -> bool:
    return isinstance(cell, float) or is_dressed_number(cell) or is_date(cell)


def find_header(
    rows: list[list[str]], numbers: list[int], given: int | None, notes: list[str], unit: str
) -> Header:
    """Find the header among the first rows, whose line or row numbers are `numbers`."""
    if not any(cell.strip() for row in rows for cell in row):
        raise DataError("It is empty.")
    top = _Top(rows)
    if given is False:
        return Header([""] * len(rows[top.used[0]]), top.used[0])
    if given is None:
        row = _names_row(top)
        if row and _are_items(top, row - 1) and _need_questions(top, row):
            row -= 1
        if _is_data(top, row):
            raise DataError(
                f"{unit.capitalize()} {numbers[row]} looks like data, not column names. Add a "
                f"{unit} of names, or say which holds them {_OPTION}; False means none does."
            )
        if row > top.used[0]:
            notes.append(f"The column names are on {unit} {numbers[row]}, under a title.")
    elif given in numbers and top.filled[numbers.index(given)]:
        row = numbers.index(given)
    else:
        raise DataError(f"{unit.capitalize()} {given} holds no column names. Check it {_OPTION}.")
    header = Header([tidy(cell) for cell in rows[row]], row + 1)
    _take_extra_rows(top, row, header)
    if header.first_row > row + 1:
        extra = [str(numbers[later]) for later in top.after(row) if later < header.first_row]
        notes.append(
            f"{unit.capitalize()}{'s' * (len(extra) > 1)} {' and '.join(extra)} "
            f"describe{'s' * (len(extra) == 1)} the columns, not a respondent."
        )
    return header


def _names_row(top: _Top) -> int:
    widest = max(map(len, top.filled))
    # A column of row names often has no name of its own.
    row = next(r for r in top.used if 2 * len(top.filled[r] | {0}) > widest)
    for later in top.after(row)[:_MOST_PREAMBLE]:
        if not top.filled[later] >= top.filled[row]:
            continue
        wider = bool(top.filled[later] - top.filled[row] - {0})
        set_apart = not top.filled[later - 1]
        next_row = later == top.after(row)[0]
        grouping = next_row and _repeats(top, row)
        if not (wider or set_apart or grouping) or _repeats(top, later):
            continue
        if not top.after(later) or not top.is_wording(later):
            continue
        words = [cell for cell in top.over_numbers(later) if not _is_no_answer(cell)]
        is_names = words or (wider and len(top.filled[row]) <= 2)
        if is_names and not _is_table(top, row, later) and not _is_questions(top, row, later):
            row = later
    return row


def _repeats(top: _Top, row: int) -> bool:
    return len(set(top.cells(row).values())) < len(top.filled[row])


def _is_no_answer(cell: Key) -> bool:
    return cell in EMPTY_MARKS or is_non_answer(cell)


def _is_table(top: _Top, row: int, end: int) -> bool:
    """Say whether the rows between two are data, which no choice of header may skip."""
    between = [later for later in top.after(row) if later < end]
    starts = [next(iter(top.cells(later).values())) for later in between]
    widest = len(top.filled[end])
    wide = [later for later in between if len(top.filled[later]) > max(2, widest // 2)]
    return any(map(_is_value, starts)) or len(set(starts)) < len(starts) or len(wide) > 1


def _is_data(top: _Top, row: int) -> bool:
    cells = top.cells(row).values()
    if not any(map(_is_value, cells)):
        return False
    if all(map(_is_value, cells)):
        return True
    return all(map(_is_value, top.over_numbers(row))) and top.recurs(row)


def _is_questions(top: _Top, names: int, row: int) -> bool:
    """Recognise the second row of a Qualtrics export, by the text under its first columns."""
    texts = top.cells(row)
    for place, name in top.cells(names).items():
        text = texts.get(place, "")
        spelt = str(text).replace(" ", "")
        if spelt in ("startdate", "responseid") and re.fullmatch(rf"{spelt}|v\d", str(name)):
            return True
        if name == "startdate" and text in top.over_numbers(row):  # in any language
            return not (_is_value(text) or _is_no_answer(text))
    return False


def _are_items(top: _Top, names: int) -> bool:
    """Say whether the row below holds items, each question being written once over its own."""
    row = names + 1
    if not top.after(row) or not top.filled[row] or not top.filled[names]:
        return False
    if len(top.filled[names]) == 1 and not _no_items(top, row):  # A title.
        return False
    gaps = set().union(*top.filled[row:]) - top.filled[names] - {0}
    if not gaps <= top.filled[row] or any(map(_is_value, top.cells(names).values())):
        return False
    ids = top.below(row, 0) if 0 in top.filled[names] - top.filled[row] else []
    lacks_id = len(set(ids)) == len(top.after(row)) and all(map(_is_value, ids))
    if not (gaps or lacks_id or _no_items(top, row)):
        return False
    numbers = 0
    for place, item in top.cells(row).items():
        below = top.below(row, place)
        if set(below) == {item} and gaps & {place, place + 1}:
            continue  # One of several boxes to tick repeats its item down the column.
        if _is_value(item):
            numbers += any(map(_is_value, below))
        elif item in below:
            return False
    # With both signs, a few items may well be numbers.
    return 2 * numbers < len(top.filled[row]) if gaps and lacks_id else not numbers


def _no_items(top: _Top, row: int) -> set[Key]:
    return {cell for cell in top.cells(row).values() if _NO_ITEM.fullmatch(str(cell))}


def _need_questions(top: _Top, row: int) -> bool:
    """Say whether a row's cells cannot serve as names without those above them."""
    above = top.filled[row - 1]
    repeats = _repeats(top, row) and above != {0, 1}  # Not under a detail such as "By, Kim".
    return bool(repeats or above - top.filled[row] or _no_items(top, row))


def _take_extra_rows(top: _Top, names: int, header: Header) -> None:
    """Move the start of the data past question texts, items, units and export identifiers."""
    following = top.after(names)[:2]
    if not following:
        return
    row = following[0]
    texts = [tidy(cell) for cell in top.rows[row]]
    for later in following:
        if any(map(_IMPORT_ID.match, top.rows[later])):
            header.first_row, header.questions = later + 1, texts if later > row else []
            return
    if _is_questions(top, names, row):
        header.first_row, header.questions = row + 1, texts
    elif _are_items(top, names):
        header.first_row, header.names = row + 1, _joined(top, names)
    elif top.is_wording(row):
        words = [str(cell) for cell in top.over_numbers(row) if not _is_no_answer(cell)]
        bracketed = any(word[0] in "([" for word in words)
        # A row of units has a dash for each column without one.
        dashed = "-" in texts and not any(map(is_non_answer, texts))
        asks = sum(text.endswith("?") for text in texts) > max(1, len(texts) / 2)
        if len(words) > 1 or bracketed or dashed or asks:
            header.first_row = row + 1
            complete = top.filled[row] >= top.filled[names] and not _repeats(top, row)
            if complete and not (bracketed or dashed):
                header.questions = texts


def _joined(top: _Top, names: int) -> list[str]:
    """Name each column for its question and its item: "Rate us - Food"."""
    items = top.cells(names + 1)
    alone = {
        item
        for place, item in items.items()
        if place in top.filled[names] and (place + 1 in top.filled[names] or place + 1 not in items)
    }
    # In English the fillers are known. Otherwise they are what stands under a one-column question.
    known = _no_items(top, names + 1)
    fillers = known if any("response" in str(word) for word in known) else known | alone
    joined, question = [], ""
    for place, (name, item) in enumerate(zip(*top.rows[names : names + 2], strict=True)):
        question = name if name.strip() else question
        parts = [name] if items.get(place, "") in {"", *fillers} else [question, item]
        joined.append(" - ".join(filter(None, map(tidy, parts))))
    return joined
