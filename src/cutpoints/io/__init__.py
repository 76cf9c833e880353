"""Survey files as pandas DataFrames."""

import os
from pathlib import Path

import pandas as pd

from cutpoints.errors import DataError, suggestion
from cutpoints.io.previews import without_previews

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat")
_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LABELLED = (".sav", ".zsav", ".por", ".dta")
_PARQUET = (".parquet", ".pq")
_OPTIONS = {
    _TEXT: ("separator", "decimal", "encoding", "header"),
    _EXCEL: ("sheet", "decimal", "header"),
    _LABELLED: ("encoding",),
    _PARQUET: (),
}
_SUFFIXES = {suffix: options for kind, options in _OPTIONS.items() for suffix in kind}


def read(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
) -> pd.DataFrame:
    """Read a delimited text, Excel, SPSS, Stata or Parquet file.

    Every option is worked out from the file unless it is given.

    Parameters
    ----------
    path
        A local file. Its extension says what kind it is.
    sheet
        A workbook's sheet: its name, or its place counted from 1.
    separator
        The character between fields. "tab" and "space" may be spelt out.
    decimal
        The decimal mark, "." or ",".
    encoding
        The text encoding, such as "cp1251".
    header
        The line or row that holds the column names, counted from 1, or False if none does.

    Returns
    -------
    pandas.DataFrame
        Value labels become ordered categories. ``attrs["labels"]`` maps columns to their
        question texts, and ``attrs["reading"]`` lists what was assumed.

    Raises
    ------
    DataError
        If the file is malformed or ambiguous. No respondent is ever skipped.

    Examples
    --------
    >>> survey.to_csv("survey.csv", index=False)
    >>> cp.read("survey.csv").shape
    (600, 6)
    """
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"read needs the name of a file, not {type(path).__name__}.")
    file = _local_file(path)
    suffix = file.suffix.lower()
    if suffix not in _SUFFIXES:
        raise DataError(
            f"The kind of '{file.name}' is not known from its extension. These can be read: "
            f"{', '.join(_SUFFIXES)}."
        )
    given = (sheet, separator, decimal, encoding, header)
    for option, value in zip(("sheet", *_OPTIONS[_TEXT]), given, strict=True):
        if value is not None and option not in _SUFFIXES[suffix]:
            raise DataError(f"The option '{option}' does not apply to a {suffix} file.")
    if decimal not in (None, ".", ","):
        raise DataError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    if not (header is None or header is False or (isinstance(header, int) and header >= 1)):
        raise DataError(
            f"header={header!r} is not a line number. Count from 1, as an editor or a spreadsheet "
            "does, or give False if no line holds the column names."
        )
    try:
        if suffix in _TEXT:
            from cutpoints.io.text import read_text

            frame = read_text(file, separator, decimal, encoding, header)
        elif suffix in _EXCEL:
            from cutpoints.io.excel import read_excel

            frame = read_excel(file, sheet, decimal, header)
        elif suffix in _LABELLED:
            from cutpoints.io.labelled import read_labelled

            frame = read_labelled(file, encoding)
        else:
            from cutpoints.io.parquet import read_parquet

            return read_parquet(file)
    except DataError as error:
        raise DataError(f"Cannot read '{file.name}'. {error}") from error.__cause__
    except OSError as error:
        raise DataError(f"Cannot read '{file.name}': {error.strerror or error}.") from error
    return without_previews(frame)


def options_for(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """Return the options of `read` that apply to this kind of file."""
    return _SUFFIXES.get(Path(path).suffix.lower(), ())


def _local_file(path: str | os.PathLike[str]) -> Path:
    if "://" in str(path):
        raise DataError(f"'{path}' is an address. Download the file, and read the local copy.")
    file = Path(os.path.expanduser(path))
    if os.path.isdir(file):
        raise DataError(f"'{path}' is a folder. Give the name of a file in it.")
    if not os.path.isfile(file):
        beside = file.parent.glob("*") if os.path.isdir(file.parent) else []
        others = sorted(other.name for other in beside if other.suffix.lower() in _SUFFIXES)
        hint = f" {suggestion(file.name, others)}" if others else ""
        raise DataError(f"There is no file '{path}'.{hint}")
    return file
