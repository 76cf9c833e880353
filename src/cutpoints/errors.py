"""The errors and warnings that cutpoints raises, and the wording that they share."""

import difflib
import sys
import warnings
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from numbers import Integral
from pathlib import Path
from typing import Any, get_args

NAME_ENCODING = "Name its encoding, such as cp1250 or cp1251 (encoding=)"

respelling: ContextVar[Callable[[str], str]] = ContextVar("respelling", default=str)
"""Advice names Python's options, as `form='linear'`. Another front end sets how to show those."""


class CutpointsError(ValueError):
    """The base of every error that cutpoints raises on purpose."""


class DataError(CutpointsError):
    """A file or column cannot be used as it stands."""


class ModelError(CutpointsError):
    """The model or analysis asked for is malformed, not identified or has no meaning."""


class ConvergenceError(CutpointsError):
    """No estimate was found."""


class CutpointsWarning(UserWarning):
    """Something about the data or the fit that affects how to read the result."""


def warn(message: str) -> None:
    """Issue a `CutpointsWarning` that points at the user's own line of code."""
    package = str(Path(__file__).parent)
    frame, depth = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, CutpointsWarning, stacklevel=depth)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote items for a message: `'a', 'b' and 3 more`."""
    quoted = [f"'{item}'" for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: object, known: Iterable[object]) -> str:
    """Return a sentence that offers the nearest known name, or else lists them."""
    by_folded = {str(item).casefold(): item for item in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from {listing(by_folded.values(), most=12)}."


def check_choice(option: str, value: object, choices: Any) -> None:
    """Refuse a value that is not one of an option's choices: a `Literal`, or a collection."""
    choices = get_args(choices) or choices
    if not isinstance(value, str) or value not in choices:
        raise ModelError(f"{option}={value!r} is not known. {suggestion(value, choices)}")


def check_whole(option: str, value: object, least: int, most: int) -> None:
    """Refuse a value that is not a whole number within an option's limits."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise ModelError(f"{option}={value!r} must be a whole number from {least} to {most:,}.")
