"""Methods that write a result out."""

import os
from pathlib import Path
from typing import Any

from cutpoints.display import as_html
from cutpoints.files import replacing
from cutpoints.models.base import Front


class Reporting(Front):
    """Methods that write a result out."""

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        about: str | None = None,
        command: str | None = None,
        versus: tuple[Any, Any] | None = None,
        seed: int | None = None,
    ) -> Path:
        """Write one self-contained HTML page, and return its path."""
        blocks = [*filter(None, [title, about, command]), *self.blocks()]  # type: ignore[attr-defined]
        with replacing(path) as draft:
            draft.write_text(f'<!doctype html><meta charset="utf-8">{as_html(blocks)}', "utf-8")
        return Path(path)
