"""What a document is made of. All its text is plain text, which each format escapes."""

import math
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

# Control characters, line separators, overrides of the writing direction, and what XML forbids.
# Joiners and no-break spaces stay, since Persian and French need them.
_UNSHOWN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LONGEST_WORD, _NARROWEST_LABEL, _NARROWEST_TEXT = 30, 24, 13


@dataclass(frozen=True)
class Heading:
    """The title of what follows."""

    text: str


class Cell(NamedTuple):
    """A table's entry as it reads, and the unrounded number if it shows one."""

    text: str
    value: float | None = None


class Row(NamedTuple):
    """A "panel" titles the rows below, in its first cell; a "level" is indented; and a
    "continued" row belongs with the one above, as an error does with its estimate."""

    cells: list[Cell]
    role: Literal["plain", "panel", "level", "continued"] = "plain"


@dataclass(frozen=True)
class Grid:
    """A table whose first `stub` columns label its rows."""

    header: list[str]
    rows: list[Row]
    stub: int = 1
    centred: bool = False

    def widths(self, line: float = math.inf) -> list[int]:
        """Share a line's characters among the columns, from the left. Only text may wrap, so the
        sum is more than `line` if the numbers need it. Panel titles run across the columns."""
        body = (row.cells for row in self.rows if row.role != "panel")
        natural, widths = [], []
        for place, cells in enumerate(zip(map(Cell, self.header), *body, strict=True)):
            whole = [cell.text for cell in cells if cell.value is not None]
            whole += [word[:_LONGEST_WORD] for cell in cells for word in cell.text.split()]
            natural.append(max(len(cell.text) for cell in cells))
            narrowest = _NARROWEST_LABEL if place < self.stub else _NARROWEST_TEXT
            widths.append(max([min(natural[-1], narrowest), *map(len, whole)]))
        for place, wanted in enumerate(natural):
            widths[place] += int(max(0, min(wanted - widths[place], line - sum(widths))))
        return widths


Part: TypeAlias = Heading | str | Grid


def plain(text: str) -> str:
    """Blank out the characters that would break a file or steer its reader's program."""
    return _UNSHOWN.sub(" ", text)
