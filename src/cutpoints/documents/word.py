"""A Word document with real tables, ruled as journals rule them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from docx import Document
from docx.enum.section import WD_ORIENT
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from cutpoints.documents.parts import Cell, Grid, Heading, Part, Row, plain
from cutpoints.errors import CutpointsError

MOST_COLUMNS = 63  # Word's own limit
_CHARACTER = Pt(5)
_PADDING = 3  # characters


def write(parts: Sequence[Part], path: Path) -> None:
    """Write the parts, on landscape pages if a table needs them."""
    document = Document()
    about = document.core_properties  # The template names its own author and date.
    about.author = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(10)
    normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(1), 1
    page: Any = document.sections[0]
    page.left_margin = page.right_margin = Inches(1)
    needed = max((_least_width(part) for part in parts if isinstance(part, Grid)), default=0)
    if needed * _CHARACTER > page.page_width - Inches(2):
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    for part in parts:
        if isinstance(part, Grid):
            _table(document, part, (page.page_width - Inches(2)) // _CHARACTER)
            continue
        heading = isinstance(part, Heading)
        paragraph = document.add_paragraph()
        paragraph.add_run(plain(part.text if isinstance(part, Heading) else part)).bold = heading
        spacing = paragraph.paragraph_format
        spacing.space_before, spacing.space_after = Pt(12 if heading else 3), Pt(3)
        spacing.keep_with_next = heading
    document.save(str(path))


def _least_width(grid: Grid) -> int:
    return sum(width + _PADDING for width in grid.widths(0))


def _table(document: Any, grid: Grid, line: int) -> None:
    count = len(grid.header)
    if count > MOST_COLUMNS:
        raise CutpointsError(
            f"The table has {count} columns, and Word allows {MOST_COLUMNS}. Save it as .xlsx."
        )
    table = document.add_table(0, count)
    table.autofit = False
    widths = [width + _PADDING for width in grid.widths(line - _PADDING * count)]
    for column, width in zip(table.columns, widths, strict=True):
        column.width = int(width * _CHARACTER * min(1, line / sum(widths)))
    figures = WD_ALIGN_PARAGRAPH.CENTER if grid.centred else WD_ALIGN_PARAGRAPH.RIGHT
    rows = [Row(list(map(Cell, grid.header))), *grid.rows]
    for place, (row, following) in enumerate(zip(rows, [*rows[1:], rows[0]], strict=True)):
        added, panel = table.add_row(), row.role == "panel"
        cells = [added.cells[0].merge(added.cells[-1])] if panel else added.cells
        sides = ["top"] * (panel or place == 0) + ["bottom"] * (place in (0, len(grid.rows)))
        for column, (target, cell) in enumerate(zip(cells, row.cells, strict=False)):
            paragraph = target.paragraphs[0]
            text = plain(cell.text) if cell.value is None else cell.text.replace("-", "−")
            run = paragraph.add_run(text)
            if panel:
                run.italic = True
            if column >= grid.stub:
                paragraph.alignment = figures
            elif row.role == "level":
                paragraph.paragraph_format.left_indent = Pt(10)
            if panel or following.role == "continued":
                paragraph.paragraph_format.keep_with_next = True
            if sides:
                _rule(target, sides)
            # An estimate stands on the last line of its label, and so next to its error.
            target.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
        if place == 0:  # Repeat the header on each page.
            added._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))


def _rule(cell: Any, sides: list[str]) -> None:
    """python-docx has no call for borders."""
    borders = OxmlElement("w:tcBorders")
    for side in sides:
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))
    cell._tc.get_or_add_tcPr().append(borders)
