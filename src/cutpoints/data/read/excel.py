"""Workbooks: the choice of sheet, and its cells as text."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from cutpoints.data.read.columns import LIKE_THOUSANDS
from cutpoints.data.read.header import ROWS_EXAMINED, find_header
from cutpoints.data.read.table import build_frame
from cutpoints.errors import DataError, listing, suggestion


def read_excel(
    file: Path, sheet: str | int | None, decimal: str | None, header: int | None
) -> pd.DataFrame:
    """Read one sheet of a workbook. A formula gives the value saved with it."""
    notes: list[str] = []
    try:
        with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            chosen = _data_sheet(book, notes) if sheet is None else _named_sheet(book, sheet)
            rows = [list(map(_text, row)) for row in chosen.to_python()]
    except CalamineError as error:
        raise DataError(
            f"It is damaged, protected by a password, or not a workbook ({error})."
        ) from error
    first = (chosen.start or (0, 0))[0] + 1
    head = rows[: ROWS_EXAMINED + (header or 0)]
    top = find_header(head, list(range(first, first + len(head))), header, notes, "row")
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


def _named_sheet(book: CalamineWorkbook, sheet: str | int) -> CalamineSheet:
    names = book.sheet_names
    by_name = {str(place + 1): name for place, name in enumerate(names)}
    by_name |= {name.strip().casefold(): name for name in names}
    wanted = str(sheet).strip().casefold()
    if wanted not in by_name:
        raise DataError(f"It has no sheet '{sheet}'. {suggestion(sheet, names)}")
    return book.get_sheet_by_name(by_name[wanted], load_merged_cells=False)


def _data_sheet(book: CalamineWorkbook, notes: list[str]) -> CalamineSheet:
    """Return the sheet that is clearly the largest. The others are notes or a codebook."""
    sheets = [
        book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in sheets if _size(sheet)]
    if not sheets:
        raise DataError("It is empty.")
    largest = max(sheets, key=_size)
    rivals = [
        sheet.name
        for sheet in sheets
        if 2 * _size(sheet) > _size(largest) or _first_row(sheet) == _first_row(largest)
    ]
    if len(rivals) > 1:
        raise DataError(
            f"Several sheets could hold the data: {listing(rivals)}. "
            "Choose one (sheet=, or --sheet)."
        )
    if len(sheets) > 1:
        notes.append(f"The data are on the sheet '{largest.name}', the largest of {len(sheets)}.")
    return largest


def _size(sheet: CalamineSheet) -> int:
    return sheet.height * sheet.width


def _first_row(sheet: CalamineSheet) -> list:
    return sheet.to_python(nrows=1)
