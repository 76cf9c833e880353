"""Lists and settings as they are typed: `a,b`, `age=30,sex=f`, and `\\,` for a plain comma."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from cutpoints.cli.terminal import UsageError

_COMMA = re.compile(r"(?<!\\),")
_NAMED = re.compile(r"(.+?)(?<!\\)=(.*)", re.DOTALL)
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(\.\d+)?")


def flag(name: str) -> str:
    """Return the option that sets a parameter."""
    return f"--{name.replace('_', '-')}"


def items(
    option: str, given: Sequence[str] | None, columns: Iterable[object] = ()
) -> list[str] | None:
    """Return the items of an option that may be repeated and comma-separated."""
    if given is None:
        return None
    texts = with_names_whole(given, columns)
    return [_unescaped(piece) for text in texts for piece in _pieces(option, text)]


def escaped(names: Sequence[str] | None) -> list[str] | None:
    """Write items as they would be typed."""
    return None if names is None else [re.sub("[,=]", r"\\\g<0>", name) for name in names]


def with_names_whole(given: Sequence[str], columns: Iterable[object]) -> list[str]:
    """Escape the commas and equals signs of each column name that stands as an item."""
    names = [str(name) for name in columns if re.search("[,=]", str(name))]
    if not names:
        return list(given)
    spelt = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    whole = re.compile(rf"(?:^|(?<=,))\s*(?:{spelt})\s*(?=[,=]|$)", re.IGNORECASE)
    return [whole.sub(lambda name: re.sub("[,=]", r"\\\g<0>", name[0]), text) for text in given]


def by_name(
    option: str, given: Sequence[str], is_name: Callable[[str], bool] = bool
) -> dict[str | None, list[str]]:
    """Sort items under the `name=` before them in the same argument, or else under None."""
    found: dict[str | None, list[str]] = {}
    for text in given:
        name = None
        for piece in _pieces(option, text):
            if (named := _NAMED.fullmatch(piece)) and is_name(_unescaped(named[1])):
                name, piece = _unescaped(named[1]), named[2]
                if not piece.strip():
                    raise UsageError(f"{option} gives no value for '{name}'.")
            found.setdefault(name, []).append(_unescaped(piece))
    return found


def settings(option: str, given: Sequence[str]) -> dict[str, list[Any]]:
    """Return the values that `age=30,60,sex=f` gives each column."""
    found = by_name(option, given)
    if None in found:
        raise UsageError(f"{option} needs COLUMN=VALUE, such as age=30, not '{found[None][0]}'.")
    return {str(name): list(map(value, texts)) for name, texts in found.items()}


def person(option: str, text: str) -> dict[str, Any]:
    """Return the one value that `age=30,sex=f` gives each column."""
    found = settings(option, [text])
    for name, values in found.items():
        if len(values) > 1:
            raise UsageError(
                f"{option} gives '{name}' {len(values)} values, and one person has one. "
                r"Write a comma inside a label as \,"
            )
    return {name: values[0] for name, values in found.items()}


def group_or_person(option: str, text: str) -> Any:
    """Return a group's label, or the settings of a profile if the text has `=`."""
    return person(option, text) if _NAMED.fullmatch(text) else value(_unescaped(text))


def value(text: str) -> Any:
    """Return a plainly spelt number or truth value as such, and any other text as it is."""
    if number := _NUMBER.fullmatch(text):
        # "1.10" may be a label that differs from "1.1"; as text it serves as a number too.
        typed = float(text) if number[1] else int(text)
        return typed if str(typed) == text else text
    return {"true": True, "false": False}.get(text.lower(), text)


def _pieces(option: str, text: str) -> list[str]:
    # Negative codes make the parser accept a leading hyphen, even that of the next option.
    if re.match("--[a-z]", text):
        raise UsageError(f"{option} needs a value before {text}.")
    pieces = _COMMA.split(text)
    if not all(map(str.strip, pieces)):
        raise UsageError(f"{option} has an empty item in '{text}'.")
    return pieces


def _unescaped(piece: str) -> str:
    return re.sub(r"\\([,=])", r"\1", piece).strip()
