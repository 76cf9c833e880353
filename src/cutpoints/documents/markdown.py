"""Markdown with pipe tables, as GitHub, Pandoc and Quarto read it."""

import re
from collections.abc import Sequence
from pathlib import Path

from cutpoints.documents.parts import Grid, Heading, Part, Row, plain

# CommonMark lets a backslash escape any punctuation. These marks mean something anywhere in a
# line, or would make a link of a bare address, or start a list.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|#~^$@{}]|:(?=\S|$)|(?<=www)\.|(?<=-)-|^[-+:=%]", re.IGNORECASE)
_NUMBERED = re.compile(r"^(\(?\w+)([.)])(?= |$)")


def write(parts: Sequence[Part], path: Path) -> None:
    """Write the parts."""
    path.write_text("\n\n".join(map(_part, parts)) + "\n", encoding="utf-8")


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", plain(text).strip())


def _part(part: Part) -> str:
    if isinstance(part, Heading):
        return f"### {_escaped(part.text)}"
    if isinstance(part, str):
        return _NUMBERED.sub(r"\1\\\2", _escaped(part))
    return _table(part)


def _table(grid: Grid) -> str:
    figures = [":-:" if grid.centred else "--:"] * (len(grid.header) - grid.stub)
    lines = [list(map(_escaped, grid.header)), [":--"] * grid.stub + figures, *map(_row, grid.rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _row(row: Row) -> list[str]:
    first, *rest = (
        _escaped(cell.text) if cell.value is None else cell.text.replace("*", r"\*")
        for cell in row.cells
    )
    return [{"panel": f"**{first}**", "level": f"&emsp;{first}"}.get(row.role, first), *rest]
