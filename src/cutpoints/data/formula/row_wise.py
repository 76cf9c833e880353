"""Proof, from its syntax, that code gives each row a value from that row alone.

Trying some rows cannot show it: `x > x.median()` often gives them the same values alone as
together. So the columns may pass only through steps that are known to work row by row.
"""

import ast
import builtins
from typing import Any

import numpy as np

from cutpoints.data.formula.code import called, syntax, values_named, with_names
from cutpoints.data.formula.terms import is_column
from cutpoints.data.formula.transforms import FUNCTIONS, LEARNING, SPLINES


def _words(text: str, prefix: str = "") -> set[str]:
    return {prefix + word for word in text.split()}


# Any argument of these may be a column.
_ELEMENTWISE = _words("I abs round pow exp10") | _words(
    "where clip round around fix isclose nan_to_num sinc array asarray float32 float64 int8 int16 "
    "int32 int64 bool_",
    "np.",
)
_ELEMENTWISE_METHODS = _words(
    "abs round clip between where mask fillna isna notna isnull notnull copy "
    "eq ne lt le gt ge add sub mul div truediv floordiv mod pow"
)
# Only one argument of these may be.
_OF_FIRST = _words("C hashed poly") | _words("digitize interp isin", "np.")
_OF_FIRST_METHODS = _words("astype isin map replace to_numpy")
_OF_SECOND = _words("polyval searchsorted", "np.")
_TEXT_ACROSS_ROWS = _words("cat get_dummies extractall")
# These take lists of columns, the second set with axis=0.
_OF_LISTS = _words("sum np.select np.column_stack")
_REDUCTIONS = _words(
    "sum mean median min max prod std var any all nansum nanmean nanmedian nanmin nanmax", "np."
)


def across_rows(code: str, columns: Any) -> str | None:
    """Return the first piece of a factor's code that may use other rows, if there is one."""
    node = _culprit(syntax(code), columns)
    return None if node is None else with_names(ast.unparse(node))


def _culprit(node: ast.expr, columns: Any) -> ast.expr | None:
    def varies(part: ast.expr) -> bool:
        return any(is_column(name.id, columns) for name in values_named(part))

    if not varies(node):
        return None
    parts = _parts(node)
    if parts is None or any(map(varies, parts[1])):
        return node
    return next(filter(None, (_culprit(part, columns) for part in parts[0])), None)


def _parts(node: ast.expr) -> tuple[list[ast.expr], list[ast.expr]] | None:
    """Return a row-wise step's inputs, and its settings, which may hold no column."""
    match node:
        case ast.Name():
            return [], []
        case ast.BinOp(left, operator, right) if not isinstance(operator, ast.MatMult):
            return [left, right], []
        case ast.Compare(left, [ast.In() | ast.NotIn()], others):
            return [left], others
        case ast.Compare(left, _, others):
            return [left, *others], []
        case ast.UnaryOp() | ast.BoolOp() | ast.IfExp():
            return [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)], []
        case ast.Attribute(value, "values" | "array"):
            return [value], []
        case ast.Attribute(ast.Attribute(ast.Name(), "cat"), "codes"):  # Its levels are fixed.
            return [], []
        case ast.Subscript(ast.Attribute(value, "str"), key) | ast.Subscript(
            value, ast.Tuple([ast.Slice(None, None, None), key])
        ):
            return [value], [key]
        case ast.Subscript(value, key):  # One column of a spline, or a look-up in a fixed table.
            return ([value], [key]) if called(value) in SPLINES else ([key], [value])
        case ast.Call():
            return _call_parts(node)
    return None


def _function(node: ast.expr) -> Any:
    match node:
        case ast.Attribute(ast.Name("np"), name):
            return getattr(np, name, None)
        case ast.Name(name):
            return FUNCTIONS.get(name)
    return None


def _call_parts(call: ast.Call) -> tuple[list[ast.expr], list[ast.expr]] | None:
    name, given = called(call) or "", [*call.args, *(option.value for option in call.keywords)]
    function = _function(call.func)
    if name in _ELEMENTWISE or (isinstance(function, np.ufunc) and not function.signature):
        return given, []
    if name in _OF_FIRST:
        return given[:1], given[1:]
    if name in _OF_SECOND:
        return given[1:2], given[:1] + given[2:]
    if name in LEARNING:  # They remember their settings, as in bs(x, knots=[x.median()]).
        return given[:1], []
    down = any(ast.unparse(option) == "axis=0" for option in call.keywords)
    if name in _OF_LISTS or (name in _REDUCTIONS and down):
        if not isinstance(given[0], ast.List | ast.Tuple):
            return None
        return [item for part in given for item in getattr(part, "elts", [part])], []
    match call:
        case ast.Call(ast.Name()) if function is None and not hasattr(builtins, name):
            return given, []  # Evaluation will say that there is no such function.
        case ast.Call(ast.Attribute(ast.Attribute(value, "str"), method)):
            return None if method in _TEXT_ACROSS_ROWS else ([value], given)
        case ast.Call(ast.Attribute(value, "apply"), [ast.Name() | ast.Attribute()], []):
            return [value], given
        case ast.Call(ast.Attribute(value, method)) if not name.startswith("np."):
            # pandas hands the whole column to a function, as in x.where(x < 9, np.median).
            if method in _ELEMENTWISE_METHODS and not any(callable(_function(g)) for g in given):
                return [value, *given], []
            if method in _OF_FIRST_METHODS:
                return [value], given
    return None
