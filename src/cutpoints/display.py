"""What a result says, as headings, sentences and tables that print, or are saved as a file."""

import math
import os
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from rich.cells import cell_len

from cutpoints.documents import html, writer_for
from cutpoints.documents.parts import Cell, Grid, Heading, Part, Row
from cutpoints.errors import respelling
from cutpoints.files import replacing

_TEXT_WIDTH = 96
_LABEL_WIDTH = 40
_MOST_ROWS = 120
_P_VALUE_COLUMNS = ("p", "p_value", "p_adjusted")


Block: TypeAlias = Part | pd.DataFrame
"""A heading, a paragraph, or a table whose index labels its rows."""


class Printable:
    """A result that describes itself once, for the terminal, notebooks and the report."""

    _caution: str | None = None
    _labelled: Callable[[Block], Block] | None = None  # puts labels in place of names

    @property
    def caution(self) -> str | None:
        """Why not to rely on the draws that this came from, if they failed their checks."""
        return self._caution

    def blocks(self) -> Sequence[Block]:
        """Return the headings, paragraphs and tables to show, in order."""
        raise NotImplementedError

    def _printed(self) -> list[Block]:
        blocks = self.blocks() if self._labelled is None else map(self._labelled, self.blocks())
        return [*blocks, *filter(None, [self._caution])]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write what this prints to a file, with every row of its tables.

        Parameters
        ----------
        path
            Its ending sets the format: .tex, .docx, .xlsx, .html or .md. A file that exists is
            replaced, once the new one is complete.

        Returns
        -------
        Path
            The file written.

        Examples
        --------
        >>> fit.marginal_effects().save("effects.tex").name
        'effects.tex'
        """
        return save([self], path)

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


def numbers(*values: float) -> list[str]:
    """Write numbers that stand together with the same decimals, which the largest sets."""
    size = max((abs(value) for value in values if math.isfinite(value)), default=0)
    if "e" in (largest := number(size)):
        return list(map(number, values))
    decimals = len(largest.partition(".")[2])
    return [
        f"{x:{',' if size >= 1e4 else ''}.{decimals}f}" if math.isfinite(x) else number(x)
        for x in values
    ]


def with_interval(value: float, low: float, high: float) -> str:
    """Write an estimate and, if it has one, its interval, all with the same decimals."""
    middle, start, end = numbers(value, low, high)
    return middle + f" ({start} to {end})" * bool(low <= high)


def interval_text(low: float, high: float) -> str:
    """Write an interval with the same decimals at both ends; nothing if there is none."""
    return "" if math.isnan(low) else " to ".join(numbers(low, high))


def percents(*shares: float) -> list[str]:
    """Write percentages that stand together with the same decimals: one, if any needs it."""
    texts = list(map(percent, shares))
    if not any("." in text for text in texts):
        return texts
    return [text if "." in text else f"{x:.1%}" for text, x in zip(texts, shares, strict=True)]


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


def stated(p: float) -> str:
    """Write a p-value for use in a sentence."""
    text = p_value(p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def described(setting: Mapping[str, object]) -> str:
    """Write a setting for a label."""
    return ", ".join(f"{name} = {written(value)}" for name, value in setting.items())


def written(value: object) -> str:
    """Write a value without a needless decimal point."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def as_text(blocks: Iterable[Block]) -> str:
    """Lay blocks out for a terminal. No number is ever cut short."""
    texts = []
    for part in _parts(blocks, _MOST_ROWS):
        if isinstance(part, Heading):
            texts.append(f"{_plain(part.text)}\n")
        elif isinstance(part, str):
            texts.append(f"{textwrap.fill(_plain(part), _TEXT_WIDTH, break_on_hyphens=False)}\n\n")
        else:
            texts.append(f"{_text_table(part)}\n\n")
    return "".join(texts).rstrip()


def as_html(blocks: Iterable[Block]) -> str:
    """Lay blocks out as HTML, with all text escaped."""
    return html.fragment(_parts(blocks, _MOST_ROWS))


def save(results: Iterable[Printable], path: str | os.PathLike[str]) -> Path:
    """Write results in the format that the file's name ends in, whole or not at all."""
    write = writer_for(path)
    blocks = [block for result in results for block in result._printed()]
    with replacing(path) as draft:
        write(list(_parts(blocks, None)), draft)
    return Path(path).expanduser()


def _parts(blocks: Iterable[Block], most_rows: int | None) -> Iterator[Part]:
    for block in blocks:
        if isinstance(block, pd.DataFrame):
            yield _grid(block, most_rows or len(block))
        else:
            yield respelling.get()(block) if isinstance(block, str) else block


def _plain(text: str) -> str:
    """Blank out control characters, so that a label cannot steer the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def _cell(value: object, column: object) -> Cell:
    if value is None or value is pd.NA:
        return Cell("")
    if isinstance(value, bool):
        return Cell("yes" if value else "no")
    if isinstance(value, Integral):
        return Cell(f"{int(value):,}", int(value))
    if isinstance(value, Real):
        written = p_value if column in _P_VALUE_COLUMNS else number
        return Cell(written(float(value)), float(value))
    return Cell(str(value))


def _grid(table: pd.DataFrame, most_rows: int) -> Grid:
    """Write out a table's entries. The middle of a long table is left out."""
    hidden, half = len(table) - most_rows, most_rows // 2
    if hidden > 0:
        table = pd.concat([table.iloc[:half], table.iloc[-half:]])
    depth = table.index.nlevels
    header = ["" if name is None else str(name) for name in table.index.names]
    header += map(str, table.columns)
    rows = []
    for label, *values in table.itertuples(name=None):
        labels = [Cell(str(each)) for each in (label if depth > 1 else (label,))]
        rows.append(Row([*labels, *map(_cell, values, table.columns)]))
    if hidden > 0:
        rows.insert(half, Row([Cell(f"({hidden:,} more rows)"), *[Cell("")] * (len(header) - 1)]))
    return Grid(header, rows, depth)


def _text_table(grid: Grid) -> str:
    rows = [Row(list(map(Cell, grid.header))), *grid.rows]
    texts = []
    for row in rows:
        label, *rest = (_plain(cell.text) for cell in row.cells)
        indent = {"panel": "", "level": "    "}.get(row.role, "  ")
        if grid.centred and len(label) > _LABEL_WIDTH:  # A question's text can be long.
            *above, label = textwrap.wrap(label, _LABEL_WIDTH, subsequent_indent=" ") or [""]
            texts += [[indent + line, *[""] * len(rest)] for line in above]
        texts.append([indent + label, *rest])
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    lines = []
    for cells in texts:
        padded = []
        for place, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            spare = width - cell_len(cell)
            before = 0 if place < grid.stub else spare // 2 if grid.centred else spare
            padded.append(" " * before + cell + " " * (spare - before))
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)
