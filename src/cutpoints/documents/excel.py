"""An Excel sheet, whose numbers are unrounded numbers and whose text is never a formula."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter

from cutpoints.documents.parts import Cell, Grid, Heading, Part, Row, plain

_FIGURE = re.compile(r"(\(?)[-+]?([\d,]+)\.?(\d*)(%?)([)*]*)")
_WIDEST_COLUMN = 60
_RULE = Side("thin")


def write(parts: Sequence[Part], path: Path) -> None:
    """Write the parts down one sheet."""
    book = Workbook()
    sheet, line = book.active, 1
    for part in parts:
        if isinstance(part, Grid):
            _table(sheet, line, part)
            line += len(part.rows) + 2
        elif isinstance(part, Heading):
            _put(sheet.cell(line, 1), Cell(part.text)).font = Font(bold=True)
            line += 1
        else:
            _put(sheet.cell(line, 1), Cell(part))
            line += 1
    book.save(path)


def _table(sheet: Any, top: int, grid: Grid) -> None:
    figures = Alignment(horizontal="center" if grid.centred else "right")
    rows = [Row(list(map(Cell, grid.header))), *grid.rows]
    for place, row in enumerate(rows):
        above, below = place == 0 or row.role == "panel", place in (0, len(grid.rows))
        for column, cell in enumerate(row.cells):
            target = _put(sheet.cell(top + place, column + 1), cell)
            if above or below:
                target.border = Border(
                    top=_RULE if above else None, bottom=_RULE if below else None
                )
            if column >= grid.stub:
                target.alignment = figures
            elif row.role == "level":
                target.alignment = Alignment(horizontal="left", indent=1)
            elif row.role == "panel":
                target.font = Font(italic=True)
    for column, width in enumerate(grid.widths(), 1):
        size = sheet.column_dimensions[get_column_letter(column)]
        size.width = max(size.width, min(width + 3, _WIDEST_COLUMN))


def _put(target: Any, cell: Cell) -> Any:
    if cell.value is not None and math.isfinite(cell.value):
        target.value, target.number_format = cell.value, _number_format(cell.text)
    elif cell.text:
        # openpyxl takes =A1 for a formula and #N/A for an error. The prefix keeps the
        # entry as text when someone edits it.
        target.value = plain(cell.text)
        target.data_type, target.quotePrefix = "s", True
    return target


def _number_format(text: str) -> str:
    """Return the format that shows a number as `text` does, with its brackets or stars."""
    if not (found := _FIGURE.fullmatch(text)):
        return "0.00E+00" + "\\*" * text.count("*")
    before, whole, decimals, percent, after = found.groups()
    digits = "#,##" * ("," in whole) + f"0.{'0' * len(decimals)}".rstrip(".") + percent
    return re.sub("[()*]", r"\\\g<0>", before + digits + after)
