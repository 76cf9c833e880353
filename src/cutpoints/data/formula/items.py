"""A formula whose left side lists many columns, by name or by pattern."""

import re
from collections.abc import Callable

from cutpoints.data.formula.code import quoted
from cutpoints.errors import ModelError

_LEFT = re.compile(r"(?:`[^`]*`|[^~`])*")
_NAME = re.compile(r"(?:`[^`]*`|[^+`])+")


def with_items(formula: str, select: Callable[[list[str]], list[str]]) -> tuple[str, list[str]]:
    """Return the formula with its left side spelt out by `select`, and the columns on that side.

    Without a ~, the formula is only a left side.
    """
    left = _LEFT.match(formula) if isinstance(formula, str) else None
    if left is None or not left[0].strip():
        raise ModelError("The formula must be text that names the items, like 'a + b + c ~ age'.")
    items = select([name.strip().replace("`", "") for name in _NAME.findall(left[0])])
    return f"{' + '.join(map(quoted, items))} {formula[left.end() :] or '~ 1'}", items
