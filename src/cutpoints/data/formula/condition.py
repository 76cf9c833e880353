"""A condition on a table's rows, such as `age >= 65 and sex == 'f'`. It is read, never run."""

import ast
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from cutpoints.data.formula.code import QUOTED, name_of, syntax, values_named, with_names
from cutpoints.errors import CutpointsError, ModelError

Compare = Callable[[pd.Series, Callable, Any], pd.Series]
"""Compares a column that is not plain numbers with a value, or with another column."""

_LONGEST = 20_000
# R's, Stata's and SQL's spellings. As words, & and | also bind less tightly than comparisons.
_SPELLINGS = {"&": " and ", "|": " or ", "!": " not ", "~": " not ", "=": "==", "%in%": " in "}
_SPELLINGS |= {"&&": " and ", "||": " or ", "<>": "!=", "~=": "!=", "\n": " "}
_SPELLINGS |= {word.upper(): word for word in ("and", "or", "not", "in")}
_SIGN = re.compile(rf"{QUOTED.pattern}|[<>=!~]=|<>|&&|\|\||%in%|[&|!~=\n]|\w+")
_COMPARISONS: dict[type, Callable] = {
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt},
    **{ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
}
_MIRRORED = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_ARITHMETIC: dict[type, Callable] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply},
    **{ast.Div: np.divide, ast.Mod: np.mod, ast.FloorDiv: np.floor_divide, ast.Pow: np.float_power},
}
_ADVICE = (
    "Compare columns with values, as in \"age >= 65 and region in ['north', 'east']\", with "
    "quotes around text and `backticks` around a name that has spaces or signs."
)


class Condition:
    """A parsed condition. Where a missing value leaves it undecided, it does not hold."""

    def __init__(self, text: str) -> None:
        self.text = text
        if len(text) > _LONGEST:
            raise ModelError(
                f"The subset has {len(text):,} characters, and the limit is {_LONGEST:,}. "
                "Add a column that marks the rows, and name that."
            )
        try:
            self._tree = syntax(_SIGN.sub(lambda sign: _SPELLINGS.get(sign[0], sign[0]), text))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise ModelError(f"The subset {text!r} cannot be read. {_ADVICE}") from None

    @property
    def columns(self) -> list[str]:
        """The columns that it names."""
        return list(dict.fromkeys(name_of(node.id) for node in values_named(self._tree)))

    @property
    def numbers(self) -> set[float]:
        """The numbers that it spells out, without their signs."""
        values = (node.value for node in ast.walk(self._tree) if isinstance(node, ast.Constant))
        return {value for value in values if isinstance(value, int | float)}

    def holds(self, columns: dict[str, pd.Series], compare: Compare) -> np.ndarray:
        """Say where it is known to be true, given its columns with their gaps blank."""
        try:
            with np.errstate(all="ignore"):
                return _Reader(columns, compare).truth(self._tree).to_numpy(bool, na_value=False)
        except CutpointsError:
            raise
        except (ValueError, RecursionError, OverflowError) as error:
            raise ModelError(f"In the subset {self.text!r}, {error}. {_ADVICE}") from None


class _Reader:
    """Three-valued logic, as in SQL: pandas' nullable booleans carry what is unknown."""

    def __init__(self, columns: dict[str, pd.Series], compare: Compare) -> None:
        self._columns, self._compare = columns, compare

    def truth(self, node: ast.expr) -> pd.Series:
        match node:
            case ast.BoolOp(joint, parts):
                join = operator.and_ if isinstance(joint, ast.And) else operator.or_
                return reduce(join, map(self.truth, parts))
            case ast.UnaryOp(ast.Not(), part):
                return ~self.truth(part)
            case ast.Compare(first, signs, rest):
                return reduce(operator.and_, map(self._compared, [first, *rest], signs, rest))
            case ast.Call(ast.Attribute(ast.Name() as name, "isna" | "notna" as asked), [], []):
                return getattr(self._value(name), asked)().astype("boolean")
            case ast.Call(ast.Attribute(part, "isin"), [among], []):
                return self._compared(part, ast.In(), among)
            case ast.Call(ast.Attribute(part, "between"), [low, high], []):
                return self.truth(ast.Compare(low, [ast.LtE(), ast.LtE()], [part, high]))
            case ast.Name() if self._value(node).dropna().isin([0, 1]).all():
                return self._compared(node, ast.Eq(), ast.Constant(1))
        raise _unfit(node, "is not true or false for each row")

    def _compared(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> pd.Series:
        match sign, right:
            case ast.NotIn(), _:
                return ~self._compared(left, ast.In(), right)
            case ast.In(), (ast.List(among) | ast.Tuple(among) | ast.Set(among)) if among:
                return reduce(operator.or_, (self._compared(left, ast.Eq(), x) for x in among))
            case ast.In(), ast.Call(ast.Name("c"), among):
                return self._compared(left, sign, ast.List(among))
            case ast.In(), ast.Constant():
                return self._compared(left, ast.Eq(), right)
        whole, kind = ast.Compare(left, [sign], [right]), type(sign)
        if kind not in _COMPARISONS:
            raise _unfit(whole, "is not understood (for gaps, write column.isna() or .notna())")
        one, other = self._value(left), self._value(right)
        if not isinstance(one, pd.Series):
            one, other, kind = other, one, _MIRRORED.get(kind, kind)
        if not isinstance(one, pd.Series):
            raise _unfit(whole, "names no column")
        if _is_numeric(one) and _is_numeric(other):
            found = _COMPARISONS[kind](one, other)
        else:
            found = self._compare(one, _COMPARISONS[kind], other)
        return found.astype("boolean").mask(one.isna() | pd.isna(other))

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._columns[name_of(name)]
            case ast.Constant(str() | int() | float() as value):
                return value
            case ast.UnaryOp(ast.USub(), part):
                return -self._number(part)
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                return _ARITHMETIC[type(sign)](self._number(left), self._number(right))
            case ast.Call(ast.Name("abs"), [part], []):
                return abs(self._number(part))
        raise _unfit(node, "is not understood")

    def _number(self, node: ast.expr) -> Any:
        if not _is_numeric(value := self._value(node)):
            raise _unfit(node, "is not a number")
        return value * 1.0


def _is_numeric(value: Any) -> bool:
    return value.dtype.kind in "iuf" if isinstance(value, pd.Series) else not isinstance(value, str)


def _unfit(node: ast.expr, why: str) -> ValueError:
    return ValueError(f"{with_names(ast.unparse(node))} {why}")
