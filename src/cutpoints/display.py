"""What a result says, as headings, sentences and tables that show as text or as HTML."""

import html
import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeAlias

import pandas as pd
from rich.cells import cell_len

from cutpoints.errors import respelling

_TEXT_WIDTH = 96
_MOST_ROWS = 120
_P_VALUE_COLUMNS = ("p", "p_value")


@dataclass(frozen=True)
class Heading:
    """The title of what follows."""

    text: str


Block: TypeAlias = Heading | str | pd.DataFrame
"""A heading, a paragraph, or a table whose index labels its rows."""


class Printable:
    """A result that describes itself once, for the terminal, notebooks and the report."""

    caution: str | None = None
    """Why not to rely on the draws that this came from. It is printed last."""

    def blocks(self) -> Sequence[Block]:
        """Return the headings, paragraphs and tables to show, in order."""
        raise NotImplementedError

    def _printed(self) -> list[Block]:
        return [*self.blocks(), *filter(None, [self.caution])]

    def __repr__(self) -> str:
        return as_text(self._printed())

    def _repr_html_(self) -> str:
        # The classes stop Jupyter from reading "$10 to $20" as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{as_html(self._printed())}</div>'


def number(value: float) -> str:
    """Write a number with three decimals, or with three significant digits if it is small."""
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "+inf" if value > 0 else "-inf"
    size = abs(value)
    if size == 0 or 0.1 <= size < 1e7:
        return f"{value:.3f}" if size < 1e4 else f"{value:,.1f}"
    return f"{value:#.3g}" if 1e-4 <= size < 1e7 else f"{value:.2e}"


def percent(share: float) -> str:
    """Write a probability as a percentage that never rounds to 0% or 100%."""
    nearest_end = min(share, 1 - share)
    if 0 < nearest_end < 0.0005:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < nearest_end < 0.095 else f"{share:.0%}"


def p_value(value: float) -> str:
    """Write a p-value."""
    if math.isnan(value):
        return ""
    return "<0.0001" if value < 1e-4 else f"{value:.4f}"


def as_text(blocks: Iterable[Block]) -> str:
    """Lay blocks out for a terminal. No number is ever cut short."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"{_plain(block.text)}\n")
        elif isinstance(block, str):
            text = _plain(respelling.get()(block))
            wrapped = textwrap.fill(text, _TEXT_WIDTH, break_on_hyphens=False)
            parts.append(f"{wrapped}\n\n")
        else:
            parts.append(f"{_text_table(block)}\n\n")
    return "".join(parts).rstrip()


def as_html(blocks: Iterable[Block]) -> str:
    """Lay blocks out as HTML, with all text escaped."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"<h3>{html.escape(block.text)}</h3>")
        elif isinstance(block, str):
            parts.append(f"<p>{html.escape(respelling.get()(block))}</p>")
        else:
            parts.append(_html_table(block))
    return "\n".join(parts)


def _plain(text: str) -> str:
    """Blank out control characters, so that a label cannot steer the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def _cell(value: object, column: object) -> str:
    if value is None or value is pd.NA:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        return p_value(float(value)) if column in _P_VALUE_COLUMNS else number(float(value))
    return str(value)


def _grid(table: pd.DataFrame) -> list[list[str]]:
    """Return the header and the rows as text. The middle of a long table is left out."""
    hidden = len(table) - _MOST_ROWS
    half = _MOST_ROWS // 2
    if hidden > 0:
        table = pd.concat([table.iloc[:half], table.iloc[-half:]])
    depth = table.index.nlevels
    names = ["" if name is None else str(name) for name in table.index.names]
    grid = [names + [str(column) for column in table.columns]]
    for label, *values in table.itertuples(name=None):
        labels = label if depth > 1 else (label,)
        grid.append([*map(str, labels), *map(_cell, values, table.columns)])
    if hidden > 0:
        grid.insert(half + 1, [f"({hidden:,} more rows)"] + [""] * (len(grid[0]) - 1))
    return grid


def _text_table(table: pd.DataFrame) -> str:
    grid = [[_plain(cell) for cell in row] for row in _grid(table)]
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    lines = []
    for row in grid:
        cells = []
        for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if place < table.index.nlevels else padding + cell)
        lines.append(("  " + "  ".join(cells)).rstrip())
    return "\n".join(lines)


def _html_table(table: pd.DataFrame) -> str:
    header, *rows = [[html.escape(cell) for cell in row] for row in _grid(table)]
    depth = table.index.nlevels
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = "".join(
        "<tr>"
        + "".join(f'<th scope="row">{cell}</th>' for cell in row[:depth])
        + "".join(f"<td>{cell}</td>" for cell in row[depth:])
        + "</tr>"
        for row in rows
    )
    return (
        f'<div class="table"><table><thead><tr>{head}</tr></thead>'
        f"<tbody>{body}</tbody></table></div>"
    )
