"""Delimited text: bytes to UTF-8, and UTF-8 to cells."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import chardet
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cutpoints.errors import NAME_ENCODING, DataError
from cutpoints.io.columns import LIKE_THOUSANDS
from cutpoints.io.header import ROWS_EXAMINED, Header, find_header
from cutpoints.io.table import build_frame
from cutpoints.values.labels import key

MAX_BYTES = 2_000_000_000
# Offered cp1250 or cp1251 too, chardet would take Peña for Peńa and José for Josй.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp932", "gb18030"),
)
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_NO_MARK = "\x01"
_BLOCK = 1 << 20
_LONGEST_ROW = 4 * _BLOCK
_QUOTED = rb'"[^"]*(?:""[^"]*)*"'
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|\Z)")
_CONTINENTAL = re.compile(r"-?[\d.\s]+,\d+|-?\d{1,3}(?:\.\d{3}){2,}")
_MARKED_NUMBER = re.compile(r"-?\d+(?P<mark>[.,])\d+")


def read_text(
    file: Path, separator: str | None, decimal: str | None, encoding: str | None, header: int | None
) -> pd.DataFrame:
    """Read a file of delimited text."""
    notes: list[str] = []
    text = _as_utf8(file, encoding, notes)
    if hint := re.match(rb'"?sep=([\t -~])"?(?=[\r\n])', text):
        separator, text = separator or hint[1].decode(), text[hint.end() :]
    if separator is None:
        separator = _find_separator(text, header, spaces=file.suffix.lower() != ".csv")
        notes.append(f"Fields are separated by {_SEPARATORS[separator]}s.")
    text, separator = _close_up(text, _character(separator))
    rows, starts = _head(text, separator, ROWS_EXAMINED + (header or 0))
    _check_quotes(text[: starts[-1]], separator)
    lines = accumulate((_line(text[a:b], b) - 1 for a, b in pairwise(starts[:-1])), initial=1)
    top = find_header(rows, list(lines), header, notes, "line")
    start, sample = starts[top.first_row], rows[top.first_row :]
    width = _width(top, sample, text[start : start + 1] == b'"', notes)
    decimal = decimal or top.implied_decimal(separator)
    mark, numeric = _plain_columns(sample, width, separator, decimal)
    columns = _cells(text, start, separator, width, mark, numeric)
    if mark == "," and decimal is None:
        decimal = mark
        notes.append("The decimal mark is a comma.")
    return build_frame(top, columns, notes, decimal=decimal, separator=separator)


def _as_utf8(file: Path, encoding: str | None, notes: list[str]) -> bytes:
    if file.stat().st_size > MAX_BYTES:
        raise DataError(
            f"It is over the limit of {MAX_BYTES / 1e9:g} GB for text. Save it as Parquet."
        )
    raw = file.read_bytes()
    used = (
        encoding
        or chardet.detect(
            raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1, no_match_encoding=None
        )["encoding"]
    )
    if used is None:
        raise DataError(
            f"It is not text in a usual encoding. {NAME_ENCODING}, or give the file the extension "
            "of its real kind, such as .xlsx."
        )
    if not encoding and not used.lower().startswith(("ascii", "utf")):
        notes.append(f"The text is taken to be {used}. {NAME_ENCODING}, if letters look wrong.")
    try:
        decoded = raw.decode(used)
    except LookupError as error:
        raise DataError(f"The encoding '{used}' is not known. {NAME_ENCODING}.") from error
    except UnicodeError as error:
        raise DataError(f"It is not {used} text. {NAME_ENCODING}, or save it as UTF-8.") from error
    text = raw if used in ("ascii", "utf-8") else decoded.encode()
    return text.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")


def _character(separator: str) -> str:
    by_name = {name: mark for mark, name in _SEPARATORS.items()} | {"\\t": "\t"}
    mark = by_name.get(str(separator).lower(), str(separator))
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise DataError(f"The separator must be one mark, such as ';' or 'tab', not {mark!r}.")
    return mark


def _head(text: bytes, separator: str, most: int) -> tuple[list[list[str]], list[int]]:
    """Return the first records, and the places where each starts and the last one ends."""
    rows: list[list[str]] = []
    starts = [0]
    reached = 0

    def lines() -> Iterator[str]:
        nonlocal reached
        for line in _LINE.finditer(text):
            reached = line.end()
            yield line[0].decode()

    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            rows.append(row[:-1] if separator == " " and row[-1:] == [""] else row)
            starts.append(reached)
            if len(rows) == most:
                break
    except csv.Error:
        # The csv module stops at a very long field; the rows above it are enough.
        pass
    return rows, starts


def _find_separator(text: bytes, header: int | None, *, spaces: bool) -> str:
    """Return the mark that splits the most lines into the same number of fields."""
    scores: dict[str, int] = {}
    for mark in _SEPARATORS:
        rows = _head(text, mark, ROWS_EXAMINED + (header or 0))[0][(header or 1) - 1 :]
        rows = [row for row in rows if "".join(row).strip()]
        later = rows[len(rows) // 2 :]
        split = Counter(len(row) for row in rows if len(row) > 1)
        if not split or 2 * sum(len(row) > 1 for row in later) < len(later):
            continue
        if mark == " " and (scores or not spaces or not any(map(_has_number, later))):
            continue
        scores[mark] = max(split.values())
    if not scores:
        _check_wrapped_lines(_head(text, ",", ROWS_EXAMINED)[0])
    return max(scores, key=scores.__getitem__, default=",")


def _check_wrapped_lines(rows: list[list[str]]) -> None:
    """Refuse a table that a spreadsheet opened in one column, and saved with each line quoted."""
    lines = [row[0] for row in rows if row]
    for mark in "\t;|,":
        if len(lines) > 1 and all(mark in line for line in lines):
            raise DataError(
                f"Each whole line is in quotation marks, so its {_SEPARATORS[mark]}s separate "
                "nothing. Use the original export, or split the column in a spreadsheet (Text to "
                "Columns). If it is one column, give any separator (separator=)."
            )


def _has_number(row: list[str]) -> bool:
    return any(isinstance(key(cell), float) for cell in row)


def _close_up(text: bytes, separator: str) -> tuple[bytes, str]:
    """Remove the padding that would hide a field's opening quote or look like empty fields."""
    if separator == " ":
        padding = rb"(%b)|(?<![^\r\n])[ \t]+|[ \t]+(?![^\r\n])|([ \t]+)" % _QUOTED
        return re.sub(padding, lambda found: found[1] or (b"\t" if found[2] else b""), text), "\t"
    mark = separator.encode()
    if b'"' in text and mark + b" " in text[:_BLOCK] and mark + b' "' in text:
        text = re.sub(rb"(?<![^%b\r\n]) *(%b)" % (re.escape(mark), _QUOTED), rb"\1", text)
    return text, separator


def _check_quotes(text: bytes, separator: str) -> None:
    """Refuse a quote that is never closed, which would swallow the rows below it."""
    if b'"' not in text:
        return
    end = rb"\x%02x\r\n" % ord(separator)
    field = rb'(?:%b *|(?:"(?:[^"\r\n]|"")*")?[^"%b][^%b]*|)' % (_QUOTED, end, end)
    whole = pa.scalar(text, pa.large_binary())
    if not pc.match_substring_regex(whole, rb"^(?:%b[%b])*%b$" % (field, end, field)).as_py():
        sound = re.match(rb"(?:%b[%b])*+" % (field, end), text)
        raise DataError(
            f"Line {_line(text, sound.end() if sound else 0):,} opens a quotation mark that is not "
            'closed. Close it, or write the mark twice ("") inside a quoted field.'
        )


def _line(text: bytes, place: int) -> int:
    above = text[:place]
    return above.count(b"\n") + above.count(b"\r") - above.count(b"\r\n") + 1


def _width(top: Header, rows: list[list[str]], quoted: bool, notes: list[str]) -> int:
    """Return the fields in a row: the header's, unless only one of them ends in a separator."""
    rows = [row for row in rows if "".join(row).strip()]
    if not rows:
        return len(top.names)
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    named = max((place + 1 for place, name in enumerate(top.names) if name), default=0)
    if usual >= named and not any("".join(row[len(top.names) :]).strip() for row in rows):
        return usual
    if usual == len(top.names) + 1 and quoted and len({row[0] for row in rows}) == len(rows):
        notes.append("The first field of each row is a row name, as R writes them.")
        top.names.insert(0, "")
    return len(top.names)


def _plain_columns(
    rows: list[list[str]], width: int, separator: str, decimal: str | None
) -> tuple[str, list[int]]:
    """Return the decimal mark and the columns that start as plain numbers.

    Arrow converts those while it parses, which is several times quicker than doing so afterwards.
    Where the mark is not yet clear, it converts only whole numbers.
    """
    columns = list(map(set, zip(*(row for row in rows if len(row) == width), strict=True)))
    cells = set().union(*columns)
    mark = decimal or "."
    if decimal is None:
        pointed = [found for cell in cells if (found := _MARKED_NUMBER.fullmatch(cell))]
        clear = {found["mark"] for found in pointed if not LIKE_THOUSANDS.fullmatch(found[0])}
        if clear == {","} and separator != ",":
            mark = ","
        elif any(map(_CONTINENTAL.fullmatch, cells)) or (separator == ";" and not clear):
            mark = _NO_MARK
    plain = re.compile(rf"-?(?:0|[1-9]\d{{0,14}}|\d*[{mark}]\d+(?:e[+-]?\d+)?)|NA|")
    return mark, [
        place
        for place, cells in enumerate(columns)
        if cells - {"", "NA"} and all(map(plain.fullmatch, cells))
    ]


def _cells(
    text: bytes, start: int, separator: str, width: int, mark: str, numeric: list[int]
) -> list[pa.ChunkedArray]:
    """Return columns of text. Arrow makes a `numeric` one numbers if all its cells allow."""
    malformed: list[pyarrow.csv.InvalidRow] = []

    def record(row: pyarrow.csv.InvalidRow) -> str:
        if len(malformed) < 100 and row.text.replace(separator, "").strip():
            malformed.append(row)
        return "skip"

    names = list(map(str, range(width)))
    quoted = b'"' in text
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start:] if start < len(text) else b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_LONGEST_ROW),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, invalid_row_handler=record
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(set(names) - set(map(str, numeric)), pa.string()),
                null_values=["", "NA"],
                decimal_point=mark,
                true_values=[],
                false_values=[],
            ),
        )
    except pa.ArrowInvalid as error:
        _check_quotes(text, separator)
        raise DataError("One of its rows is over the limit of 4 MB.") from error
    if quoted:
        lines = text.count(b"\n", start)
        if table.num_rows != lines + (not text.endswith(b"\n")):
            _check_quotes(text, separator)
    if malformed:
        raise _malformed(text, start, malformed, width)
    return table.columns


def _malformed(text: bytes, start: int, rows: list, width: int) -> DataError:
    by_text = {row.text.encode(): row for row in rows}
    pattern = rb"(?<![^\r\n])(?:%b)(?![^\r\n])" % b"|".join(map(re.escape, by_text))
    found = re.compile(pattern).search(text, start)
    row = by_text[found[0]] if found else rows[0]
    return DataError(
        f"Line {_line(text, found.start() if found else start):,} has {row.actual_columns} "
        f"field{'s' * (row.actual_columns != 1)} where {width} are expected: {row.text[:60]!r}. "
        "Mend or remove it; text that holds the separator needs quotes. If the whole file is "
        "misread, give the separator (separator=) or the line of the column "
        "names (header=)."
    )
