"""The library's advice, with its Python options and methods spelt as flags."""

import re
from dataclasses import fields

from cutpoints.cli import lists, options
from cutpoints.cli.analyses import ANALYSES, Showing

_GROUPS = (options.Reading, options.Coding, options.Modelling, options.Estimation, Showing)
_OPTIONS = "|".join(field.name for group in _GROUPS for field in fields(group))
_METHODS = {each.method: f"--show {name}" for name, each in ANALYSES.items()}
_METHODS["contrast"] = "--contrast"
# The first alternative passes over what is the user's own text, or a flag's value.
_PYTHON = re.compile(
    r"(?<!\w)'[^']*'|--[\w-]+ \S+"
    rf"|\b(?P<option>{_OPTIONS})=(?:True|(?P<value>'[^']*'|-?\d+))?|\b(?P<method>\w+)\(\)"
)


def in_flags(message: str) -> str:
    """Respell `form='linear'` as `--form linear`, unless the message already gives that flag."""

    def respelt(match: re.Match) -> str:
        flag = lists.flag(match["option"]) if match["option"] else _METHODS.get(match["method"])
        if flag is None or flag in message:
            return match[0]
        value = match["value"] or ""
        return f"{flag} {value[1:-1] if value[1:-1].isidentifier() else value}".rstrip()

    return _PYTHON.sub(respelt, message)
