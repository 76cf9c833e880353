r"""LaTeX to `\input` into a paper."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from pylatexenc.latexencode import unicode_to_latex

from cutpoints.documents.parts import Grid, Heading, Part, Row, plain

_PACKAGES = r"% Needs \usepackage{amssymb,array,booktabs,graphicx,longtable}."
_OTHER_SCRIPTS = r"% Has non-Latin text: use LuaLaTeX or XeLaTeX, with a font that has its letters."
# What pylatexenc leaves alone: the default font draws | as a dash, a row that starts with [ or *
# extends the \\ before it, and `? and -- are ligatures.
_MARKS = {"|": r"\textbar{}", "[": "{[}", "*": "{*}", "`": r"\textasciigrave{}", "-": "-{}"}
_MARKS |= {"−": "$-$", "×": r"$\times$"}
# A Greek letter on its own is a symbol; in a word it is text.
_NOT_PLAIN = re.compile(r"(?<![^\W\d²])[α-ω](?![^\W\d²])|-(?=-)|[^\w\s-]|_")
_WRAPPED = {"l": r"\raggedright", "c": r"\centering", "r": r"\raggedleft"}
_LINES_ON_A_PAGE = 40
# The characters that fit on a line of the article class, at each size.
_SIZES = {r"\small": 76, r"\footnotesize": 82, r"\scriptsize": 88}


def write(parts: Sequence[Part], path: Path) -> None:
    """Write a fragment with no preamble and no float, so that the paper can place it."""
    body = "\n\n".join(map(_part, parts))
    foreign = any(
        char.isalpha() and not unicodedata.name(char, "").startswith("LATIN") for char in set(body)
    )
    path.write_text("\n".join([_PACKAGES, *[_OTHER_SCRIPTS] * foreign, body, ""]), encoding="utf-8")


def _escaped(text: str) -> str:
    return _NOT_PLAIN.sub(lambda found: _symbol(found[0]), plain(text))


def _symbol(char: str) -> str:
    if char in _MARKS:
        return _MARKS[char]
    if char.isascii() or unicodedata.category(char) in ("Sm", "Ll"):
        return unicode_to_latex(
            char, replacement_latex_protection="braces-after-macro", unknown_char_warning=False
        )
    return char


def _part(part: Part) -> str:
    if isinstance(part, Heading):
        return rf"\medskip\noindent\textbf{{{_escaped(part.text)}}}\par\nopagebreak"
    if isinstance(part, str):
        return rf"{{\noindent\footnotesize {_escaped(part)}\par}}"
    return _table(part)


def _table(grid: Grid) -> str:
    gaps = 2 * len(grid.header)
    needed = sum(grid.widths(0)) + gaps
    size = next((size for size, line in _SIZES.items() if needed <= line), r"\scriptsize")
    widths, columns = grid.widths(_SIZES[size] - gaps), ""
    for place, (width, natural) in enumerate(zip(widths, grid.widths(), strict=True)):
        side = "l" if place < grid.stub else "c" if grid.centred else "r"
        # In a `b` column an estimate stands on its label's last line, and so next to its error.
        wrapped = rf">{{{_WRAPPED[side]}\arraybackslash}}b{{{width / _SIZES[size]:.2f}\linewidth}}"
        columns += wrapped if width < natural else side
    lines = sum(
        max(
            -(-len(cell.text) // max(width, 1))
            for cell, width in zip(row.cells, widths, strict=True)
        )
        for row in grid.rows
    )
    long = lines > _LINES_ON_A_PAGE
    body = [r"\toprule", " & ".join(map(_escaped, grid.header)) + r" \\", r"\midrule"]
    body += [r"\endhead"] * long
    for place, row in enumerate(grid.rows):
        following = [other.role for other in grid.rows[place + 1 : place + 2]]
        keep = long and (row.role == "panel" or following == ["continued"])
        body += [r"\midrule"] * (row.role == "panel" and place > 0)
        body.append(_row(row) + r" \\" + "*" * keep)
    kind = "longtable" if long else "tabular"
    table = "\n".join(
        [rf"\begin{{{kind}}}{{@{{}}{columns}}}", *body, r"\bottomrule", rf"\end{{{kind}}}"]
    )
    if needed > _SIZES[size] and not long:
        table = rf"\resizebox{{\linewidth}}{{!}}{{{table}}}"
    start = r"\setlength{\LTleft}{0pt}" if long else r"\smallskip\noindent"
    return rf"{{{size}\setlength{{\tabcolsep}}{{4pt}}{start}" + f"%\n{table}" + r"\par\smallskip}"


def _row(row: Row) -> str:
    cells = [_escaped(cell.text) for cell in row.cells]
    if row.role == "panel":
        # A box of no width lets a long title run on without stretching the last column.
        return rf"\makebox[0pt][l]{{\textit{{{cells[0]}}}}}"
    for place, cell in enumerate(row.cells):
        if cell.value is not None:
            number = cell.text.rstrip("*")
            stars = rf"\rlap{{$^{{{cell.text.removeprefix(number)}}}$}}" * (number != cell.text)
            cells[place] = _escaped(number.replace("-", "−")) + stars
    return r"\quad " * (row.role == "level") + " & ".join(cells)
