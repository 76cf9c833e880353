"""Workbooks: the choice of sheet, and its cells as text."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from cutpoints.errors import DataError, listing, suggestion
from cutpoints.io.columns import LIKE_THOUSANDS
from cutpoints.io.header import ROWS_EXAMINED, find_header
from cutpoints.io.table import build_frame


def read_excel(
    file: Path, sheet: str | int | None, decimal: str | None, header: int | None
) -> pd.DataFrame:
    """Read one sheet of a workbook. A formula gives the value saved with it."""
    notes: list[str] = []
    try:
        with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            merges = file.suffix.lower() != ".ods"  # Calamine cannot list those of this kind.
            visible = [
                s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
            ]
            names = visible if sheet is None else [_named_sheet(book, sheet)]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=merges) for name in names]
    except CalamineError as error:
        raise DataError(
            f"It is damaged, protected by a password, or not a workbook ({error})."
        ) from error
    chosen = sheets[0] if len(sheets) == 1 else _data_sheet(sheets, notes)
    rows = [list(map(_text, row)) for row in chosen.to_python()]
    first = (chosen.start or (0, 0))[0] + 1
    head = rows[: ROWS_EXAMINED + (header or 0)]
    top = find_header(head, list(range(first, first + len(head))), header, notes, "row")
    if merges:
        _fill_merged(rows, chosen, top.first_row)
    body = rows[top.first_row :]
    columns = [
        pa.chunked_array([[row[place] for row in body]], pa.string())
        for place in range(len(top.names))
    ]
    return build_frame(top, columns, notes, decimal=decimal or top.implied_decimal())


def _text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # A stored 1.234 must not pass for 1234 beside cells typed with decimal commas.
    return f"{text}0" if LIKE_THOUSANDS.fullmatch(text) else text


def _fill_merged(rows: list[list[str]], sheet: CalamineSheet, first: int) -> None:
    """Copy each merged cell of the data to the cells that it covers."""
    origin = sheet.start or (0, 0)
    for corners in sheet.merged_cell_ranges:
        (top, left), (bottom, right) = ((r - origin[0], c - origin[1]) for r, c in corners)
        # A cell alone in its row is a heading or a footnote.
        if first <= top < len(rows) and left >= 0 and sum(map(bool, rows[top])) > 1:
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])


def _named_sheet(book: CalamineWorkbook, sheet: str | int) -> str:
    names = book.sheet_names
    by_name = {str(place + 1): name for place, name in enumerate(names)}
    by_name |= {name.strip().casefold(): name for name in names}
    wanted = str(sheet).strip().casefold()
    if wanted not in by_name:
        raise DataError(f"It has no sheet '{sheet}'. {suggestion(sheet, names)}")
    return by_name[wanted]


def _data_sheet(sheets: list[CalamineSheet], notes: list[str]) -> CalamineSheet:
    """Return the sheet with clearly the most filled cells. The others are notes or a codebook."""
    sizes, first_rows = {}, {}
    for sheet in sheets:
        rows = sheet.to_python()
        if size := sum(len(row) - row.count("") for row in rows):
            sizes[sheet.name], first_rows[sheet.name] = size, rows[0]
    if not sizes:
        raise DataError("It is empty.")
    largest = max(sizes, key=sizes.__getitem__)
    rivals = [
        name
        for name, size in sizes.items()
        if 2 * size > sizes[largest] or first_rows[name] == first_rows[largest]
    ]
    if len(rivals) > 1:
        raise DataError(
            f"Several sheets could hold the data: {listing(rivals)}. Choose one (sheet=)."
        )
    if len(sizes) > 1:
        notes.append(f"The data are on the sheet '{largest}', the largest of {len(sizes)}.")
    return next(sheet for sheet in sheets if sheet.name == largest)
