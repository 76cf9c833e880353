"""Groups made alike in some predictors, such as age and sex, before they are compared."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutpoints.analysis.effects.changes import Variables
from cutpoints.analysis.grouping import ByGroups
from cutpoints.data.frames import column_name
from cutpoints.data.groups import column_names
from cutpoints.display import written
from cutpoints.errors import ModelError
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import distinct_rows, spread_evenly

Standard = Mapping[str, Any] | Sequence[str] | str
"""Values to give everyone, or the predictors whose overall distribution each group gets."""

GOLDEN = (5**0.5 - 1) / 2
_FEWEST_PAIRS = 10_946  # A Fibonacci number, for which the golden-ratio lattice is most even.
_MOST_SETTINGS = 10_000


class Population(NamedTuple):
    """The rows to average over, with their groups and weights, and how they were made."""

    frame: pd.DataFrame
    codes: Array
    weights: Array
    note: str = ""


def standardised(variables: Variables, grouping: ByGroups, at: Standard | None) -> Population:
    """Pair each group's respondents with each row of the standard, or with an even lattice."""
    problem = variables.estimate.problem
    weights = problem.data.weighting.each
    if at is None:
        return Population(problem.data.frame, grouping.codes, weights)
    frame = problem.filled_frame
    if not len(at := at if isinstance(at, Mapping) else column_names(at)):
        raise ModelError("at= needs predictors to standardise by, like ['age', 'sex'].")
    names = [variables.check(column_name(frame, name) or name) for name in at]
    for name in set(names) & {column_name(frame, name) for name in grouping.columns}:
        raise ModelError(f"'{name}' is what is compared, so it cannot also be in at=.")
    if isinstance(at, Mapping):
        standard, note = _given(variables, dict(zip(names, at.values(), strict=True)))
        cells, shares = np.arange(len(standard)), np.ones(len(standard))
    else:
        standard, note = frame[names], f"the whole sample's distribution of {', '.join(names)}"
        cells, shares = _merged(standard, np.flatnonzero(grouping.codes >= 0), weights)
    rest, pieces = frame.drop(columns=names), []
    for code in range(len(grouping.groups)):
        rows, own = _merged(rest, np.flatnonzero(grouping.codes == code), weights)
        if len(rows) * len(cells) <= (size := max(_FEWEST_PAIRS, 4 * len(rows))):
            first, second = np.divmod(np.arange(len(rows) * len(cells)), len(cells))
            paired = own[first] * shares[second]
        else:
            steps, paired = np.arange(size) + 0.5, np.ones(size)
            first = spread_evenly(own, steps / size)
            second = spread_evenly(shares, steps * GOLDEN % 1)
        pieces.append((rows[first], cells[second], np.full(len(first), code), paired))
    rows, cells, codes, weights = map(np.concatenate, zip(*pieces, strict=True))
    table = frame.take(rows).reset_index(drop=True)
    for name in names:
        table[name] = standard[name].array.take(cells)
    return Population(table, codes, weights, f"Every group is standardised to {note}.")


def _given(variables: Variables, at: dict[str, Any]) -> tuple[pd.DataFrame, str]:
    """Return every combination of the values, and say what they are."""
    values = {
        name: [variables.setting({name: x})[name] for x in column_names(given)]
        for name, given in at.items()
    }
    if not 0 < (count := np.prod([float(len(each)) for each in values.values()])) <= _MOST_SETTINGS:
        raise ModelError(
            f"at= needs a value for each variable, and at most {_MOST_SETTINGS:,} combinations."
        )
    types = variables.estimate.problem.schema.types
    table = pd.DataFrame(itertools.product(*values.values()), columns=list(values))
    note = "; ".join(f"{name} = {', '.join(map(written, x))}" for name, x in values.items())
    equally = ", with every combination counting equally" * int(count > 1)
    return table.astype({name: types[name] for name in values}), note + equally


def _merged(frame: pd.DataFrame, rows: Array, weights: Array) -> tuple[Array, Array]:
    """Return the distinct rows among these, in sorted order, and their total weights."""
    columns = (pd.factorize(x.take(rows), sort=True)[0] for _, x in frame.items())
    first, kinds = distinct_rows(np.zeros(len(rows)), *columns)
    return rows[first], np.bincount(kinds, weights[rows])
