"""Files to write: checked before the work starts, and written whole or not at all."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutpoints.cli.terminal import UsageError, tell
from cutpoints.documents import FORMATS, writer_for
from cutpoints.errors import CutpointsError, listing
from cutpoints.files import check_writable, replacing

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

PAGES = (".html", ".htm")
PICTURES = (".png", ".svg", ".pdf")
TABLES = (".csv",)
_DOTS_PER_INCH = 200
_STARTS_A_FORMULA = r"^(?:[\s]*[=+\-@]|[\t\r])"
_SIGNED_NUMBER = r"^[+-](?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?$"


def checked(option: str, name: str, suffixes: Sequence[str], *inputs: str) -> Path:
    """Return a path that can be written and is none of the inputs, however it is spelt."""
    path = Path(os.path.expanduser(name))
    target = Path(os.path.realpath(path))
    try:
        check_writable(name, target)
    except CutpointsError as error:
        raise UsageError(f"{option}: {error}") from None
    for source in (Path(os.path.expanduser(source)) for source in inputs if target.exists()):
        files = source.rglob("*.p*q*") if source.is_dir() else [source]
        if any(file.exists() and target.samefile(file) for file in files):
            raise UsageError(
                f"{option} '{name}' would overwrite the input '{source}'. Choose another name."
            )
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{option} '{name}' must end in {' or '.join(suffixes)}.")
    return path


def document(name: str | None, *inputs: str) -> Path | None:
    """Return the file of --save, if there is one, once it is sure that it can be written."""
    if name is None:
        return None
    path = checked("--save", name, list(FORMATS), *inputs)
    writer_for(path)  # Its library may be missing.
    return path


def save(path: Path | None, *results: Any) -> None:
    """Write printable results to the file of --save, if there is one."""
    if path is not None:
        from cutpoints import display

        display.save(results, path)
        tell(f"Wrote {path}")


def write_picture(path: Path, picture: Callable[..., Any], *arguments: Any, **options: Any) -> None:
    """Draw a picture into a file of the kind that its extension names."""
    from cutpoints.plot.drawing import canvas

    figure = canvas.figure_of(picture, *arguments, **options)
    kind = path.suffix.lower().removeprefix(".")
    with replacing(path) as temporary:
        if kind == "svg":
            Path(temporary).write_text(canvas.as_svg(figure), encoding="utf-8")
        else:
            figure.savefig(temporary, format=kind, dpi=_DOTS_PER_INCH, bbox_inches="tight")
    tell(f"Wrote {path}")


def kept_columns(source: "pd.DataFrame", keep: Sequence[str] | None) -> "pd.DataFrame":
    """Return the columns that say who each row is: those named, or else all."""
    import pandas as pd

    from cutpoints.data.frames import column

    # Parquet files can keep their identifiers in a named index.
    source = source.reset_index(drop=not any(set(source.index.names) - set(source.columns)))
    return source if keep is None else pd.concat([column(source, name) for name in keep], axis=1)


def identified(kept: "pd.DataFrame", added: "pd.DataFrame") -> "pd.DataFrame":
    """Return each row's number, its `kept` columns, and the `added` ones for the same rows."""
    import pandas as pd

    numbers = pd.DataFrame({"row": range(1, len(kept) + 1)})
    table = pd.concat([numbers, kept, added.reset_index(drop=True)], axis=1)
    own = [_unused(name, kept.columns) for name in ["row", *added.columns]]
    if renamed := [name for name in ["row", *added.columns] if name in kept.columns]:
        tell(f"Note: The file has its own {listing(renamed)}, so the new ones end in _.")
    return table.set_axis([own[0], *kept.columns, *own[1:]], axis="columns")


def _unused(name: str, taken: "pd.Index") -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def write_table(path: Path | None, table: "pd.DataFrame") -> None:
    """Write CSV in UTF-8, to a file or to stdout, with no text that a spreadsheet would run."""
    import pyarrow as pa
    import pyarrow.csv

    names = _inert(pa.array(list(map(str, table.columns)))).to_pylist()
    cells = pa.table([_cells(series) for _, series in table.items()], names)
    if path is None:
        sys.stdout.flush()
        pyarrow.csv.write_csv(cells, sys.stdout.buffer)
        return
    with replacing(path) as temporary, open(temporary, "wb") as stream:
        pyarrow.csv.write_csv(cells, stream)
    tell(f"Wrote {path}")


def _cells(series: "pd.Series") -> "pa.Array":
    import pyarrow as pa

    if series.dtype.kind in "iufb":
        return pa.array(series, from_pandas=True)
    return _inert(pa.array(series.astype("string"), pa.string()))


def _inert(texts: "pa.Array") -> "pa.Array":
    """Put an apostrophe before text that starts like a formula, unless it is just a number."""
    import pyarrow.compute as pc

    risky = pc.and_not(
        pc.match_substring_regex(texts, _STARTS_A_FORMULA),
        pc.match_substring_regex(texts, _SIGNED_NUMBER),
    )
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
