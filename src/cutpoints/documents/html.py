"""HTML: a piece of a notebook or report, or a page of its own."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path

from cutpoints.documents.parts import Grid, Heading, Part, Row, plain

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body {{ font-family: Georgia, serif; max-width: 60em; margin: 2em auto; padding: 0 1em }}
.table {{ overflow-x: auto }}
table {{ border-collapse: collapse; border-top: 2px solid; border-bottom: 2px solid }}
th, td {{ padding: 0.1em 0.7em; font-weight: normal; text-align: right; vertical-align: bottom }}
thead th, tbody th[colspan] {{ padding-top: 0.3em }}
thead th {{ border-bottom: 1px solid }}
tbody th, thead th:first-child {{ text-align: left }}
tbody th[colspan] {{ border-top: 1px solid }}
.centred td, .centred thead th {{ text-align: center }}
p {{ font-size: 0.9em }}
</style></head><body>
{body}
</body></html>
"""


def write(parts: Sequence[Part], path: Path) -> None:
    """Write a page that needs no other file."""
    title = next((part.text for part in parts if isinstance(part, Heading)), "Table")
    path.write_text(_PAGE.format(title=_escaped(title), body=fragment(parts)), encoding="utf-8")


def fragment(parts: Iterable[Part]) -> str:
    """Return the parts as elements."""
    return "\n".join(map(_part, parts))


def _escaped(text: str) -> str:
    return html.escape(plain(text))


def _part(part: Part) -> str:
    if isinstance(part, Heading):
        return f"<h3>{_escaped(part.text)}</h3>"
    if isinstance(part, str):
        return f"<p>{_escaped(part)}</p>"
    head = "".join(f'<th scope="col">{_escaped(text)}</th>' for text in part.header)
    body = "".join(f"<tr>{_row(row, part)}</tr>" for row in part.rows)
    return (
        f'<div class="table{" centred" * part.centred}"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
    )


def _row(row: Row, grid: Grid) -> str:
    cells = [_escaped(cell.text) for cell in row.cells]
    if row.role == "panel":
        return f'<th colspan="{len(cells)}" style="text-align: left"><em>{cells[0]}</em></th>'
    indent = "&emsp;" * (row.role == "level")
    labels = "".join(f'<th scope="row">{indent}{text}</th>' for text in cells[: grid.stub])
    return labels + "".join(f"<td>{text}</td>" for text in cells[grid.stub :])
