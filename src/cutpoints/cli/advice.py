"""The library's advice, with its Python options and methods spelt as flags."""

import ast
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any

from cutpoints.cli import lists, options
from cutpoints.cli.analyses import ANALYSES, Showing
from cutpoints.errors import respelling

_GROUPS = (
    options.Reading,
    options.Coding,
    options.Modelling,
    options.Surveying,
    options.Estimation,
    Showing,
)
_OPTIONS = [*(each.name for group in _GROUPS for each in fields(group)), "covariates", "neutral"]
_OPTIONS += ["reverse", "anchors", "at_least", "at_most", "scores", "include", "min_group"]
_OPTIONS += ["focus"]
# Whatever is not simply `name=` for `--name`.
_PHRASES = {
    **{f"{a.method}()": f"--show {n}" for n, a in ANALYSES.items()},
    "subset=": "--where",
    "combined=False": "--multipliers",
    "tidy()": "--json",
    "contrast()": "--contrast",
    "sensitivity()": "--sensitivity",
    "model.sample()": "--bayes",
    "model.fit()": "a fit without --bayes",
    "Chopit": "--vignettes",
    "vignettes=, in Chopit": "--vignettes",
    "method='wald'": "--test wald",
    "small_sample=False": "--no-small-sample",
    "del data.attrs['weight']": "--weights none",
}
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = rf"(?:{_TEXT}|True|False|-?\d+(?:\.\d+)?(?:e[+-]\d+)?)"
_LIST = rf"\[{_ITEM}(?:, {_ITEM})*\]"
_PYTHON = (
    rf"(?<![\w.])(?:(?P<phrase>{'|'.join(map(re.escape, _PHRASES))})(?![\w(])"
    rf"|(?P<option>{'|'.join(_OPTIONS)})="
    rf"(?:(?P<value>{_ITEM}|{_LIST}|\{{(?:{_TEXT}): (?:{_LIST}|{_TEXT})\}})"
    r"|(?![^\s.,;:)])))"
)
# Quoted text (which may hold an apostrophe), a flag with its value, and a formula's function.
_THEIRS = r"(?<!\w)'.*?'(?!\w)|`[^`]*`|--[\w-]+ [^\s)]+|\w\([^()]+\)"
_MISTAKABLE = r"[a-z]=|\(\)|Chopit"


@dataclass
class InFlags:
    """Respells `form='linear'` as `--form linear`, but nothing typed or read from a table."""

    typed: list[str] = field(default_factory=list)
    tables: list[Any] = field(default_factory=list)

    def __call__(self, message: str) -> str:
        """Return a message as the command line says it."""
        if not re.search(_PYTHON, message):
            return message
        theirs = {text for text in self._mistakable() if text in message}
        kept = "".join(f"{re.escape(text)}|" for text in sorted(theirs, key=len, reverse=True))
        return re.sub(f"{kept}{_PYTHON}|{_THEIRS}", _respelt, message)

    def _mistakable(self) -> Iterator[str]:
        """Yield the user's texts that look like Python, since not every message quotes them."""
        texts = list(self.typed)
        for table in self.tables:
            from cutpoints.data.frames import question_text

            texts += [text for name in table for text in (str(name), question_text(table, name))]
            for _, series in table.select_dtypes(exclude="number").items():
                values = series.dropna().drop_duplicates().astype("str")
                yield from values[values.str.contains(_MISTAKABLE)]
        yield from (text for text in texts if re.search(_MISTAKABLE, text))


@contextmanager
def in_flags(typed: list[str]) -> Iterator[InFlags]:
    """Have everything that the library prints or writes speak in flags."""
    token = respelling.set(respell := InFlags(typed))
    try:
        yield respell
    finally:
        respelling.reset(token)


def leave_alone(table: Any) -> None:
    """Keep a table's names and labels from being respelt."""
    if isinstance(respell := respelling.get(), InFlags):
        respell.tables.append(table)


def _respelt(match: re.Match) -> str:
    if not match["option"]:
        return _PHRASES.get(match["phrase"], match[0])
    value = ast.literal_eval(match["value"] or "True")
    # Python's groups= is also the number of bins in a test of fit.
    flag = lists.flag(
        "bins" if match["option"] == "groups" and type(value) is int else match["option"]
    )
    if value is True:
        return flag
    if match["option"] == "vignette_means":
        value = " ".join(*value.items())
    typed = _typed(value) if isinstance(value, list | dict) else str(value)
    # Double quotes keep "Don't know" legible, if the shell would expand nothing within them.
    legible = "'" in typed and set(typed).isdisjoint('"$`!')
    return f'{flag} "{typed}"' if legible else f"{flag} {shlex.quote(typed)}"


def _typed(value: Any) -> str:
    """Write a list, or lists by column, as `lists` reads them."""
    if isinstance(value, dict):
        return ",".join(f"{_typed(name)}={_typed(items)}" for name, items in value.items())
    if isinstance(value, list):
        return ",".join(map(_typed, value))
    return re.sub("[,=]", r"\\\g<0>", str(value))
