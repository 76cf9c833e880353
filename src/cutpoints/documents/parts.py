"""What a document is made of. All its text is plain text, which each format escapes."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

# Control characters, line separators, overrides of the writing direction, and what XML forbids.
# Joiners and no-break spaces stay, since Persian and French need them.
_UNSHOWN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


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

    @property
    def widths(self) -> list[int]:
        """The characters that each column needs. Panel titles run across the columns."""
        body = ([cell.text for cell in row.cells] for row in self.rows if row.role != "panel")
        return [max(map(len, column)) for column in zip(self.header, *body, strict=True)]

    def widths_within(self, total: int) -> list[int]:
        """Narrow the widest columns towards `total` characters, but wrap no number."""
        widths = self.widths
        for most in range(min(max(widths), total), 17, -1):
            if sum(widths := [min(width, most) for width in widths]) <= total:
                break
        return widths


Part: TypeAlias = Heading | str | Grid


def plain(text: str) -> str:
    """Blank out the characters that would break a file or steer its reader's program."""
    return _UNSHOWN.sub(" ", text)
