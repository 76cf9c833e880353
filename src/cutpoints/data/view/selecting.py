"""Columns chosen by name or by a pattern such as `Q3_*`."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from cutpoints.data.frames import column_name
from cutpoints.errors import DataError, suggestion


def select_columns(frame: pd.DataFrame, names: str | Iterable[str]) -> list[str]:
    """Return names without repeats, each pattern replaced by its columns in the table's order.

    In a pattern `*` stands for any text. Nothing else is special, since questions are full of
    brackets and question marks; and a column's own name is never a pattern. Letter case is
    ignored only if nothing matches otherwise.

    Examples
    --------
    >>> select_columns(pd.DataFrame(columns=["Q3_1", "Q3_2", "Q30"]), ["q3_*", "Q30"])
    ['Q3_1', 'Q3_2', 'Q30']
    """
    listed: Iterable = names if pd.api.types.is_list_like(names) else [names]
    return list(dict.fromkeys(found for name in listed for found in _matches(frame, name)))


def _matches(frame: pd.DataFrame, name: str) -> Sequence[str]:
    if not isinstance(name, str) or "*" not in name or column_name(frame, name) is not None:
        return [name]
    first, *middle, last = map(re.escape, name.split("*"))
    # Atomic groups keep many stars from backtracking.
    pattern = f"(?s){first}{''.join(f'(?>.*?{part})' for part in middle)}.*{last}"
    for case in (re.NOFLAG, re.IGNORECASE):  # So that `A*` takes A1 to A5, and not age.
        if found := [each for each in frame.columns if re.fullmatch(pattern, str(each), case)]:
            return found
    raise DataError(f"No column matches '{name}'. {suggestion(name, frame.columns)}")
