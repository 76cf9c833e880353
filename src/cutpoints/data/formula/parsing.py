"""Formula text to terms and group effects."""

import ast
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import Factor

from cutpoints.data.formula.code import (
    PARSING,
    QUOTED,
    name_of,
    quoted,
    syntax,
    with_names,
    with_stand_ins,
)
from cutpoints.data.formula.terms import Term, Terms, is_lookup
from cutpoints.errors import ModelError

_MOST_PRODUCTS = 200_000
_MOST_SUMMED = 2_000
_POWER = re.compile(r"((?:\^|\*\*) *\d+(?![\d.]))|(?<![\w.])([^\W\d_]\w*)( *[*:] *\2)(?![\w.(])")
# What people bring from R's formulas.
_HABITS = {
    r"(?<![\w.])offset\(": "Leave it out, and name its column as offset=.",
    r"(?<![\w.])(?:as\.)?factor\(": "Write C(name) to make a factor.",
    r"(?<![\w.])relevel\(": "Write C(name, Treatment('level')) to choose the reference.",
    r"(?<![\w.])I\([^()]*\^": "Write ** for a power, as in I(age**2).",
}
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class GroupTerm:
    """`(1 + x | a:b)`: effects that differ between the groups that some columns define."""

    factors: tuple[str, ...]
    intercept: bool
    slopes: Terms
    in_cuts: bool = False  # whether they are added to every cut point, and not to the mean

    @property
    def name(self) -> str:
        """The grouping, as the formula gives it."""
        return ":".join(self.factors)

    def __str__(self) -> str:
        return f"({' + '.join([str(int(self.intercept)), *map(str, self.slopes)])} | {self.name})"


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
    match [syntax(factor.expr) for factor in factors if not is_lookup(factor)]:
        case [ast.Call(ast.Name("between"), [ast.Name(low), ast.Name(high)])] if len(factors) == 1:
            return ModelFormula((name_of(low),), name_of(high), terms, groups)
    raise ModelError(
        f"The left side of {text!r} must name the answer column, or be between(low, high) for "
        "answers known only as a range. Put a name with spaces or signs in `backticks`."
    )


def parse_thresholds(text: str) -> tuple[Terms, tuple[GroupTerm, ...]]:
    """Parse the formula of the cut points into its terms and its group effects."""
    side, groups = _without_groups(_one_side(text, "thresholds"), text)
    return _parse(side, text), tuple(replace(group, in_cuts=True) for group in groups)


def parse_terms(text: str, option: str) -> Terms:
    """Parse a one-sided formula without group effects."""
    if "|" in _masked(side := _one_side(text, option)):
        raise ModelError(f"{option}={text!r} must be without group effects, like '~ country'.")
    return _parse(side, text)


def _one_side(text: str, option: str) -> str:
    """Return the right side of a formula whose leading ~ may be left out."""
    if isinstance(text, str) and "~" not in _masked(text):
        text = f"~ {text}"
    left, right = _sides(text, option, "~ country")
    if left.strip():
        raise ModelError(f"{option}={text!r} must be one-sided, like '~ country'.")
    return right


def _masked(text: str) -> str:
    """Blank out quoted stretches, so that the signs in a column's name mean nothing."""
    return QUOTED.sub(lambda match: "_" * len(match[0]), text)


def with_answer(formula: str, name: str) -> str:
    """Return a formula with one column as its answer."""
    return f"{quoted(name)} ~{_sides(formula, 'formula', '')[1]}"


def _sides(text: str, option: str, example: str) -> tuple[str, str]:
    if not isinstance(text, str) or "~" not in _masked(text):
        given = repr(text) if isinstance(text, str) else f"a {type(text).__name__}"
        raise ModelError(f"The {option} must be text with a ~, like {example!r}, not {given}.")
    place = _masked(text).index("~")
    return text[:place], text[place + 1 :]


def _formula(side: str, text: str) -> Terms:
    """Return one side's terms, with the intercept if it has one."""
    plain = f"~ {with_stand_ins(side) if side.strip() else 1}"
    if plain.count("+") > _MOST_SUMMED:  # The parser's time grows with their square.
        raise ModelError(f"The formula has too many terms: the limit is {_MOST_SUMMED:,}.")
    try:
        with PARSING:
            if re.search(r"[*^]", plain):
                _count_products(DefaultFormulaParser().get_ast(plain), text)
            formula = Formula(plain)
    except (FormulaicError, SyntaxError) as error:
        cause = _COLOUR_CODES.sub("", with_names(str(error)))
        cause = cause.splitlines()[0].split(". ")[0].rstrip(".")
        raise ModelError(
            f"The formula {text!r} cannot be read: {cause}. List the columns joined by +, with "
            "`backticks` around any name that has spaces or signs."
        ) from None
    if not isinstance(formula, SimpleFormula):
        raise ModelError(
            f"The formula {text!r} has a stray | or ~. Write group effects in brackets, "
            "like (1 | country)."
        )
    return tuple(Term(map(_named, term.factors)) for term in formula)


def _named(factor: Factor) -> Factor:
    restore = name_of if is_lookup(factor) else with_names
    return Factor(restore(factor.expr), eval_method=factor.eval_method)


def _count_products(node: Any, text: str) -> int:
    """Bound the terms that the parser would multiply out, as in (a + b + c)**30."""
    count, summed = 0, [node]
    while summed:  # A long sum is too deep for recursion.
        node = summed.pop()
        if not hasattr(node, "args"):
            count += 1
        elif node.operator.symbol in ("**", "^") and str(node.args[1]).isdigit():
            count += _count_products(node.args[0], text) ** min(int(str(node.args[1])), 64)
        elif node.operator.symbol in ("*", ":"):
            left, right = (_count_products(part, text) for part in node.args)
            count += left * right + (left + right) * (node.operator.symbol == "*")
        else:
            summed += node.args
    if count > _MOST_PRODUCTS:
        raise ModelError(
            f"The formula {text!r} multiplies out to over {_MOST_PRODUCTS:,} products. "
            "Use fewer interactions."
        )
    return count


@lru_cache(maxsize=256)  # Parsing would take a sixth of a small fit's time.
def _parse(side: str, text: str) -> Terms:
    """Return the terms less the intercept, whose place the cut points take."""
    masked = _masked(side)
    for pattern, advice in _HABITS.items():
        if found := re.search(pattern, masked):
            raise ModelError(f"The formula {text!r} has {side[slice(*found.span())]}. {advice}")
    formula = _formula(side, text)
    for found in _POWER.finditer(masked):
        start, stop = found.span(found.lastindex or 0)
        if _formula(side[:start] + side[stop:], text) == formula:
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
