"""Headings, paragraphs and tables as files. A format is a module with `write(parts, path)`."""

import importlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from cutpoints.documents.parts import Part
from cutpoints.errors import CutpointsError

FORMATS = {".tex": "latex", ".docx": "word", ".xlsx": "excel", ".html": "html", ".md": "markdown"}


def writer_for(path: str | os.PathLike[str]) -> Callable[[Sequence[Part], Path], None]:
    """Return the function that writes the format which a file's name ends in."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise CutpointsError(
            f"Cannot tell which format '{path}' should have. End its name in one of "
            f"{', '.join(FORMATS)}."
        )
    try:
        return importlib.import_module(f"{__name__}.{FORMATS[suffix]}").write
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in ("docx", "openpyxl"):
            raise
        raise CutpointsError(
            f"Writing {suffix} files needs the office extra. Install it with "
            "pip install 'cutpoints[office]', or save as .html, which Word and Excel open."
        ) from error
