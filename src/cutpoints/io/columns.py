"""Columns of text cells as numbers, dates, true or false, or text."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cutpoints.errors import DataError, listing
from cutpoints.values.labels import EMPTY_MARKS, NUMBER, is_dressed_number, key

LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_CELLS_PROBED = 100
# Identifiers and postcodes such as 007 keep their spelling. A model still reads them as numbers.
_PADDED = re.compile(r"\s*0\d+\s*")
_MARKS = sorted(EMPTY_MARKS | {"", "n.a."})
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?")
# Written by programs for a missing value, in any column. "N/A" and "None" are typed by people.
_MACHINE_MARKS = ["", "NaN", "nan", "NULL", "<NA>", "#N/A", "#NULL!", "."]
_OTHER_MARK = {".": ",", ",": "."}
_SPELLING = {
    mark: (
        rf"^[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:e[+-]?\d+)?$|^[+-]?inf(?:inity)?$"
    )
    for mark, other in _OTHER_MARK.items()
}
_LARGEST_EXACT = 2**53


@dataclass
class _Numbers:
    """A column of numbers, before it is settled which mark is the decimal one."""

    cells: pa.ChunkedArray
    plain: pa.ChunkedArray | None = None
    has_words: bool = False

    def fits(self, mark: str) -> bool:
        if self.plain is not None and (mark == "." or pa.types.is_integer(self.plain.type)):
            return True
        if not pa.types.is_string(self.cells.type):
            return False
        return all(_all_match(some, _SPELLING[mark]) for some in (self.cells[:20], self.cells))

    def value(self, mark: str) -> pa.ChunkedArray | None:
        if self.plain is not None and (mark == "." or pa.types.is_integer(self.plain.type)):
            return self.plain
        cells = self.cells
        for grouping in (_OTHER_MARK[mark], " ", "'"):
            cells = pc.replace_substring(cells, grouping, "")
        return _cast(pc.replace_substring(cells, ",", "."))


def type_columns(
    names: list[str],
    columns: list[pa.ChunkedArray],
    decimal: str | None,
    separator: str | None,
    notes: list[str],
) -> list[pd.Series]:
    """Give each column a type. One with any word among its numbers stays text, whole."""
    remarks: dict[str, list[str]] = {}
    numbers = {
        place: found
        for place, cells in enumerate(columns)
        if (found := _numbers(cells, names[place], remarks)) is not None
    }
    marks = {place: [m for m in ".," if found.fits(m)] for place, found in numbers.items()}
    seen = {
        fits[0] for place, fits in marks.items() if len(fits) == 1 and not numbers[place].has_words
    }
    usual = decimal or (min(seen) if len(seen) == 1 else None)
    typed = []
    for place, (name, cells) in enumerate(zip(names, columns, strict=True)):
        value = None
        if marks.get(place):
            mark = _decimal_mark(name, numbers[place], marks[place], usual, separator, seen)
            if mark is not None:
                value = numbers[place].value(mark)
                if mark == "," and not decimal and value is not numbers[place].plain:
                    remarks.setdefault("The decimal mark is a comma in", []).append(name)
        if value is None or _loses_digits(value, cells):
            typed.append(_not_numbers(cells, name, remarks))
        elif numbers[place].has_words:
            # Spelt plainly, so that the numbers are right once the words are declared missing.
            if value is not numbers[place].plain:
                cells = pc.coalesce(value.cast(pa.string()), cells)
            typed.append(_not_numbers(cells, name, remarks))
        else:
            typed.append(value.to_pandas())
    notes += [f"{remark} {listing(columns)}." for remark, columns in remarks.items()]
    return typed


def _decimal_mark(
    name: str,
    numbers: _Numbers,
    fitting: list[str],
    usual: str | None,
    separator: str | None,
    seen: set[str],
) -> str | None:
    """Return a column's decimal mark, or None to leave it as text, which no model accepts."""
    if fitting == [","] and (usual == "." or (separator == "," and not usual and "." in seen)):
        return None
    # In "1,2" beside "1,2,3" the commas separate the choices of a tick-all question.
    if fitting == [","] and numbers.has_words and not usual and separator != ";":
        return None
    if len(fitting) == 1:
        return fitting[0]
    if usual or (numbers.plain is not None and pa.types.is_integer(numbers.plain.type)):
        return usual or "."
    if numbers.plain is not None and separator != ";" and "," not in seen:
        return "."
    if pc.any(pc.match_substring(numbers.cells, ",")).as_py():
        return None
    pointed = numbers.cells.filter(pc.match_substring(numbers.cells, "."))
    if len(pointed):
        example = pointed[0].as_py()
        raise DataError(
            f"In column '{name}', {example} could be a decimal or {example.replace('.', '')}. "
            "Say which mark is the decimal one (decimal=)."
        )
    return "."


def _numbers(cells: pa.ChunkedArray, name: str, remarks: dict[str, list[str]]) -> _Numbers | None:
    """Return a column without its padding, empty marks and units, if it is mostly numbers."""
    if not pa.types.is_string(cells.type):
        return _Numbers(cells, cells)
    first_cells = cells[:_CELLS_PROBED].to_pylist()
    if any(map(_PADDED.fullmatch, first_cells)) and _all_match(cells, r"^\s*\d*\s*$|^NA$"):
        return None
    words = [(w, n) for cell, n in Counter(first_cells).items() if isinstance(w := key(cell), str)]
    worded = sum(n for word, n in words if word not in _MARKS and not is_dressed_number(word))
    if 2 * worded > len(first_cells):
        return None
    if not words and (plain := _cast(cells)) is not None:
        return _Numbers(cells, plain)
    cells = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
    empty = pc.is_in(cells, pa.array(_MARKS))
    marked = set(cells.filter(empty).unique().to_pylist()) - {"", "na"}
    cells = pc.if_else(empty, None, cells)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
        cells = pc.replace_substring(pc.replace_substring(cells, "−", "-"), "’", "'")
    first = next((cell.as_py() for cell in cells.drop_null()[:1]), "")
    unit = re.search("[%$€£¥]", first)
    if unit and pc.all(pc.match_substring(cells, unit[0])).as_py():
        cells = pc.replace_substring_regex(cells, f" ?[{unit[0]}] ?", "", max_replacements=1)
    numbers = _Numbers(cells, _cast(cells))
    fits = numbers.fits(".") or numbers.fits(",")
    if not fits and (signed := _from_accounts(cells)) is not None:
        remarks.setdefault("Numbers such as (1.5) or 1.5- are negative in", []).append(name)
        numbers = signed
    elif not fits:
        is_number = pc.match_substring_regex(cells, "|".join(_SPELLING.values()))
        if unit or not pc.mean(is_number).as_py() >= 0.5:
            return None
        cells = pc.if_else(is_number, cells, None)
        return _Numbers(cells, _cast(cells), has_words=True)
    if unit:
        remarks.setdefault(f"The sign {unit[0]} was dropped from", []).append(name)
    if marked:
        remarks.setdefault("Marks such as n/a are missing values in", []).append(name)
    return numbers


def _from_accounts(cells: pa.ChunkedArray) -> _Numbers | None:
    """Read (1.5) and 1.5- as negative. A whole "(9)" or "4-" is as likely a code or a label."""
    marked = pc.match_substring_regex(cells, r"^\(.*[.,].*\)$|[.,].*-$")
    if not pc.any(marked).as_py() or pc.any(pc.starts_with(cells, "-")).as_py():
        return None
    signed = pc.replace_substring_regex(cells, r"^\((.*)\)$", r"-\1")
    signed = pc.replace_substring_regex(signed, r"^(.*)-$", r"-\1")
    if pc.all(pc.starts_with(signed, "-")).as_py():
        return None
    numbers = _Numbers(signed, _cast(signed))
    return numbers if numbers.fits(".") or numbers.fits(",") else None


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    matches = pc.match_substring_regex(cells, pattern, ignore_case=True)
    return bool(pc.all(matches, min_count=0).as_py())


def _cast(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    # A cast is slow to fail, so the first cells choose which ones to attempt.
    probe = cells.drop_null()[:_CELLS_PROBED].to_pylist()
    if all(cell.removeprefix("-").isdigit() for cell in probe):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.int64())
    if all(re.fullmatch(NUMBER, cell.lower()) for cell in probe):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64())
    return None


def _loses_digits(value: pa.ChunkedArray, cells: pa.ChunkedArray) -> bool:
    """Say whether long identifiers would be rounded, and so merged, as floats."""
    if value is cells or (pa.types.is_integer(value.type) and not value.null_count):
        return False
    return (pc.max(value).as_py() or 0) > _LARGEST_EXACT and _all_match(cells, r"^\s*\d*\s*$|^NA$")


def _not_numbers(cells: pa.ChunkedArray, name: str, remarks: dict[str, list[str]]) -> pd.Series:
    written = cells.unique()
    distinct = pc.utf8_trim_whitespace(written)
    if not distinct.equals(written):
        cells = pc.utf8_trim_whitespace(cells)
    is_mark = pc.is_in(distinct, pa.array([*_MACHINE_MARKS, "NA"]))
    marks, labels = set(distinct.filter(is_mark).to_pylist()), distinct.filter(pc.invert(is_mark))
    truths = _all_match(labels, "^(?:true|false)$")
    # Among other short codes in capitals, NA is Namibia or North America.
    if "NA" in marks and _are_codes(labels):
        remarks.setdefault("NA is a label, not a missing value, in", []).append(name)
        marks.remove("NA")
    if marks - {""}:
        remarks.setdefault("Marks such as NA are missing values in", []).append(name)
    if marks:
        cells = pc.if_else(pc.is_in(cells, pa.array(list(marks))), None, cells)
    if truths:
        truth = pc.equal(pc.ascii_lower(cells), "true").to_pandas()
        return truth.astype("boolean") if cells.null_count else truth
    if _ISO_DATE.fullmatch(labels[0].as_py()):
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.timestamp("us")).to_pandas()
    return cells.to_pandas()


def _are_codes(labels: pa.Array) -> bool:
    codes = len(labels) > 1 and _all_match(labels, "^(?-i:[A-Z]{2,5})$")
    return codes and not _all_match(labels, "^(?:true|false|yes|no)$")
