"""Which of the first rows of a sheet or text file hold titles, names and question texts."""

from dataclasses import dataclass, field

from cutpoints.data.labels import EMPTY_MARKS, Key, is_date, is_dressed_number, key, tidy
from cutpoints.data.scales import is_non_answer
from cutpoints.errors import DataError

ROWS_EXAMINED = 100
_MOST_PREAMBLE = 30
_OPTION = "(header=, or --header)"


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
    """Recognise the second row of a Qualtrics export, where "StartDate" is "Start Date"."""
    texts = top.cells(row)
    return any(
        name in ("startdate", "responseid") and str(texts.get(place)).replace(" ", "") == name
        for place, name in top.cells(names).items()
    )


def _take_extra_rows(top: _Top, names: int, header: Header) -> None:
    """Move the start of the data past question texts, units and export identifiers."""
    following = top.after(names)[:2]
    if not following:
        return
    row = following[0]
    texts = [tidy(cell) for cell in top.rows[row]]
    for later in following:
        if any(cell.startswith('{"ImportId"') for cell in top.rows[later]):
            header.first_row, header.questions = later + 1, texts if later > row else []
            return
    if _is_questions(top, names, row):
        header.first_row, header.questions = row + 1, texts
    elif not texts[0] and {"Response", "Open-Ended Response"} & set(texts):
        header.first_row = row + 1
        _name_matrix_items(header, texts)
    elif top.is_wording(row):
        words = [str(cell) for cell in top.over_numbers(row) if not _is_no_answer(cell)]
        bracketed = any(word[0] in "([" for word in words)
        # A row of units has a dash for each column without one.
        dashed = "-" in texts and not any(map(is_non_answer, texts))
        if len(words) > 1 or bracketed or dashed:
            header.first_row = row + 1
            complete = top.filled[row] >= top.filled[names] and not _repeats(top, row)
            if complete and not (bracketed or dashed):
                header.questions = texts


def _name_matrix_items(header: Header, items: list[str]) -> None:
    """Join SurveyMonkey's two rows: a question, written once, over each of its items."""
    question = ""
    for place, (name, item) in enumerate(zip(header.names, items, strict=False)):
        question = name or question
        if item not in ("", "Response", "Open-Ended Response"):
            header.names[place] = f"{question} - {item}"
