"""The words of rating scales, from a file for each language. README.md gives their format."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

_CHOICE = re.compile(r"\(([^()]*)\)")
_OR = re.compile(r"\|(?![^()]*\))")
_UNSPOKEN = re.compile(r"['`´\u0300-\u036f]")
_PUNCTUATION = re.compile(r"[^\w*]+|_")
_ENDING = re.compile(r"(?<=[a-z]{3})[aeo]s?\b")


def plain_words(text: str) -> str:
    """Return text without case, accents and punctuation."""
    bare = _UNSPOKEN.sub("", unicodedata.normalize("NFD", text.casefold()))
    return _PUNCTUATION.sub(" ", bare).strip()


def wording(text: str) -> str:
    """Return plain words without the endings of gender and number, as in "bueno" and "buenas"."""
    return _ENDING.sub("", plain_words(text))


def spelt_out(entry: str) -> Iterator[str]:
    """Yield each phrase that an entry such as "(very|) often|always" stands for."""
    for phrase in _OR.split(entry):
        if choice := _CHOICE.search(phrase):
            for words in choice[1].split("|"):
                yield from spelt_out(phrase[: choice.start()] + words + phrase[choice.end() :])
        else:
            yield phrase


def wordings(entry: str) -> list[str]:
    """Return the wordings of an entry."""
    return list(map(wording, spelt_out(entry)))


@cache
def in_any_language(key: str) -> frozenset[str]:
    """Return the wordings that all the languages give under a key."""
    return frozenset(w for language in languages() for w in wordings(language.get(key, "")) if w)


@cache
def languages() -> list[dict[str, Any]]:
    """Return the contents of every language's file."""
    found = sorted(files(__name__).iterdir(), key=lambda file: file.name)
    return [tomllib.loads(file.read_text("utf-8")) for file in found if file.name.endswith(".toml")]
