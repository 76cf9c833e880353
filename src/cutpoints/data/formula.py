"""Formula text to terms, group effects and the columns that they use."""

import ast
import re
import threading
from dataclasses import dataclass
from typing import Any

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Factor, Term
from formulaic.transforms import TRANSFORMS

from cutpoints.errors import ModelError

Terms = tuple[Term, ...]

PARSING = threading.RLock()
"""Held while terms are parsed or evaluated. Python 3.11's `ast.parse` can fail if two threads are
in it at once, and formulaic calls it too."""

_QUOTED = re.compile(r"`[^`]*`|'[^']*'|\"[^\"]*\"")
_PLAIN_SUM = re.compile(r" *[A-Za-z]\w*(?: *\+ *[A-Za-z]\w*)* *", re.ASCII)
_POWER = re.compile(r"((?:\^|\*\*) *\d+(?![\d.]))|(?<![\w.])([^\W\d_]\w*)( *[*:] *\2)(?![\w.(])")
# What people bring from R's formulas.
_HABITS = {
    r"(?<![\w.])offset\(": "Leave it out, and name its column as offset= (--offset).",
    r"(?<![\w.])(?:as\.)?factor\(": "Write C(name) to make a factor.",
    r"(?<![\w.])relevel\(": "Write C(name, Treatment('level')) to choose the reference.",
    r"(?<![\w.])ns\(": "Write cr(name, df=3, constraints='center') for a natural spline.",
    r"(?<![\w.])I\([^()]*\^": "Write ** for a power, as in I(age**2).",
}
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class GroupTerm:
    """`(1 + x | a:b)`: effects that differ between the groups that some columns define."""

    factors: tuple[str, ...]
    intercept: bool
    slopes: Terms

    @property
    def name(self) -> str:
        """The grouping, as the formula gives it."""
        return ":".join(self.factors)


@dataclass(frozen=True)
class ModelFormula:
    """The parts of `answers ~ terms + (group effects)`."""

    answers: tuple[str, ...]
    highest: str | None  # the upper end, if the answer is `between(low, high)`
    terms: Terms
    groups: tuple[GroupTerm, ...]


def parse_model(text: str) -> ModelFormula:
    """Parse a two-sided formula."""
    left, right = _sides(text, "formula", "answer ~ age + gender")
    factors = [factor for term in _parse(left, text) for factor in term.factors]
    if not factors:
        raise ModelError(f"The formula {text!r} needs the answer column to the left of its ~.")
    right, groups = _without_groups(right, text)
    terms = _parse(right, text)
    if all(map(is_lookup, factors)):
        return ModelFormula(tuple(factor.expr for factor in factors), None, terms, groups)
    call, names = _syntax(factors[0].expr)
    if len(factors) == 1 and _called(call) == "between" and isinstance(call, ast.Call):
        ends = [names.get(end.id, end.id) for end in call.args if isinstance(end, ast.Name)]
        if len(ends) == len(call.args) == 2:
            return ModelFormula((ends[0],), ends[1], terms, groups)
    raise ModelError(
        f"The left side of {text!r} must name the answer column, or be between(low, high) for "
        "answers known only as a range. Put a name with spaces or signs in `backticks`."
    )


def parse_terms(text: str, option: str) -> Terms:
    """Parse a one-sided formula; its leading ~ may be left out."""
    if isinstance(text, str) and "~" not in _masked(text):
        text = f"~ {text}"
    left, right = _sides(text, option, "~ country")
    if left.strip() or "|" in _masked(right):
        raise ModelError(
            f"{option}={text!r} must be one-sided and without group effects, like '~ country'."
        )
    return _parse(right, text)


def is_lookup(factor: Factor) -> bool:
    """Say whether a factor is just a column's name."""
    return factor.eval_method is Factor.EvalMethod.LOOKUP


def variables(terms: Terms, columns: Any) -> dict[str, bool]:
    """Return the columns that the terms use, and whether each is only ever wrapped in C()."""
    found: dict[str, bool] = {}
    for term in terms:
        for factor in term.factors:
            for name, wrapped in _factor_variables(factor, columns):
                found[name] = found.get(name, True) and wrapped
    return found


def _factor_variables(factor: Factor, columns: Any) -> list[tuple[str, bool]]:
    if is_lookup(factor):
        return [(factor.expr, False)]
    tree, names = _syntax(factor.expr)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    functions = {id(call.func) for call in calls}
    wrapped = {id(call.args[0]) for call in calls if _called(call) == "C" and call.args}
    found = [
        (str(call.args[0].value), id(call) in wrapped)
        for call in calls
        if _called(call) == "Q" and call.args and isinstance(call.args[0], ast.Constant)
    ]
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and id(node) not in functions:
            name = names.get(node.id, node.id)
            if name in columns or name not in {*TRANSFORMS, "int", "float", "str", "bool"}:
                found.append((name, id(node) in wrapped))
    return found


def _syntax(expression: str) -> tuple[ast.expr, dict[str, str]]:
    """Parse Python in which names may stand in backticks; return those by their stand-ins."""
    names: dict[str, str] = {}

    def stand_in(match: re.Match) -> str:
        if not match[0].startswith("`"):
            return match[0]
        names[alias := f"_quoted_{len(names)}"] = match[0][1:-1]
        return alias

    with PARSING:
        return ast.parse(_QUOTED.sub(stand_in, expression), mode="eval").body, names


def _called(node: ast.AST) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


def _masked(text: str) -> str:
    """Blank out quoted stretches, so that the signs in a column's name mean nothing."""
    return _QUOTED.sub(lambda match: "_" * len(match[0]), text)


def _sides(text: str, option: str, example: str) -> tuple[str, str]:
    if not isinstance(text, str) or "~" not in _masked(text):
        given = repr(text) if isinstance(text, str) else f"a {type(text).__name__}"
        raise ModelError(f"The {option} must be text with a ~, like {example!r}, not {given}.")
    place = _masked(text).index("~")
    return text[:place], text[place + 1 :]


def _formula(side: str, text: str) -> SimpleFormula:
    try:
        formula = Formula(f"~ {side}" if side.strip() else "~ 1")
    except (FormulaicError, SyntaxError) as error:
        cause = _COLOUR_CODES.sub("", str(error)).splitlines()[0].split(". ")[0].rstrip(".")
        raise ModelError(
            f"The formula {text!r} cannot be read: {cause}. List the columns joined by +, with "
            "`backticks` around any name that has spaces or signs."
        ) from None
    if not isinstance(formula, SimpleFormula):
        raise ModelError(
            f"The formula {text!r} has a stray | or ~. Write group effects in brackets, "
            "like (1 | country)."
        )
    return formula


def _parse(side: str, text: str) -> Terms:
    """Return the terms less the intercept, whose place the cut points take."""
    if _PLAIN_SUM.fullmatch(side):  # Formulaic's parser would take a sixth of a small fit's time.
        names = dict.fromkeys(name.strip() for name in side.split("+"))
        return tuple(Term([Factor(name, eval_method="lookup")]) for name in names)
    masked = _masked(side)
    for pattern, advice in _HABITS.items():
        if found := re.search(pattern, masked):
            raise ModelError(f"The formula {text!r} has {side[slice(*found.span())]}. {advice}")
    formula = _formula(side, text)
    for found in _POWER.finditer(masked):
        start, stop = found.span(found.lastindex or 0)
        if list(_formula(side[:start] + side[stop:], text)) == list(formula):
            raise ModelError(
                f"In the formula {text!r}, {side[start:stop].strip()} would do nothing: there it "
                "means an interaction, not arithmetic. Write a square as I(age**2)."
            )
    return tuple(term for term in formula if term.degree > 0)


def _without_groups(side: str, text: str) -> tuple[str, tuple[GroupTerm, ...]]:
    """Take the `(effects | grouping)` terms out: formulaic has no syntax for them."""
    masked, groups, rest = _masked(side), [], side
    depth, opened, bar = 0, 0, None
    for place, char in enumerate(masked):
        if char in "({[":
            if depth == 0:
                opened, bar = place, None
            depth += 1
        elif char == "|" and depth == 1 and bar is None:
            bar = place
        elif char in ")}]":
            depth -= 1
            stands_alone = masked[:opened].rstrip()[-1:] in ("", "+")
            if depth == 0 and bar is not None and char == ")" and stands_alone:
                groups += _group_terms(side[opened + 1 : bar], side[bar + 1 : place], text)
                rest = rest[:opened] + "1".ljust(place + 1 - opened) + rest[place + 1 :]
    return rest, tuple(groups)


def _group_terms(effects: str, grouping: str, text: str) -> list[GroupTerm]:
    if grouping.startswith("|"):
        raise ModelError(
            f"The formula {text!r} uses ||. For uncorrelated effects write (1 | g) + (0 + x | g)."
        )
    intercept = any(term.degree == 0 for term in _formula(effects, text))
    slopes, groupings = _parse(effects, text), _parse(grouping, text)
    named = all(is_lookup(factor) for term in groupings for factor in term.factors)
    if not (groupings and named and (intercept or slopes)):
        raise ModelError(
            f"The formula {text!r} needs effects before each | and column names after it, "
            "like (1 | school), (1 + age | school) or (1 | school/class)."
        )
    return [
        GroupTerm(tuple(factor.expr for factor in term.factors), intercept, slopes)
        for term in groupings
    ]
