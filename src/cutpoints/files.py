"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cutpoints.errors import CutpointsError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write, which takes the place of `path` if the block succeeds.

    It has the same name as the target, in a hidden folder beside it, so that writers see the
    right suffix and give it ordinary permissions. A file that is replaced keeps its own.
    """
    # Following a link writes the file it names, as opening it would.
    target = Path(os.path.realpath(Path(path).expanduser()))
    try:
        check_writable(path, target)
        # On Windows a file keeps the owner-only permissions of tempfile's folders when it is moved.
        draft = target.parent / f".cutpoints-{uuid.uuid4().hex[:12]}" / target.name
        draft.parent.mkdir()
        try:
            if target.exists():
                draft.touch()
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
        finally:
            shutil.rmtree(draft.parent, ignore_errors=True)
    except OSError as error:
        cause = error.strerror or str(error)
        raise CutpointsError(
            f"Cannot write '{path}': {cause}. Close it if another program has it open, or "
            "choose another place."
        ) from error


def check_writable(path: object, target: Path) -> None:
    """Refuse a `target` that cannot be replaced; `path` is how the user spelt it."""
    if not target.parent.is_dir():
        raise CutpointsError(
            f"Cannot write '{path}': the folder '{target.parent}' does not exist. Make it first, "
            "or choose another."
        )
    if target.exists() and not target.is_file():
        kind = "a folder" if target.is_dir() else "not an ordinary file"
        raise CutpointsError(f"Cannot write '{path}': it is {kind}. Give the name of a file.")
    if not all(os.access(place, os.W_OK) for place in (target.parent, target) if place.exists()):
        raise CutpointsError(f"Cannot write '{path}': no permission. Choose another place.")
