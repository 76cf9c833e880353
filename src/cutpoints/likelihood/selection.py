"""Ways to work on fewer rows: merging equal ones, and subsampling."""

import numpy as np
import pandas as pd

from cutpoints.likelihood.links import Array


def distinct_rows(*keys: Array) -> tuple[Array, Array]:
    """Return the first row of each kind, sorted by the keys in turn, and every row's kind."""
    kinds, count = np.zeros(len(keys[0]), np.int64), 1
    for key in keys:
        codes, values = pd.factorize(key, sort=True, use_na_sentinel=False)
        if count * len(values) >= 2**63:
            kinds, count = pd.factorize(kinds, sort=True)[0], len(kinds)
        kinds, count = kinds * len(values) + codes, count * len(values)
    kinds, present = pd.factorize(kinds, sort=True)
    examples = np.full(len(present), len(kinds))
    np.minimum.at(examples, kinds, np.arange(len(kinds)))
    return examples, kinds


def spread_evenly(weights: Array, points: Array, keys: Array | None = None) -> Array:
    """Return the rows that stand at these shares of the total weight, in the order of any keys."""
    order = np.arange(len(weights)) if keys is None else np.argsort(keys, kind="stable")
    return order[np.searchsorted(np.cumsum(weights[order])[:-1], points * weights.sum())]


def as_slice(places: Array) -> Array | slice:
    """Return neighbouring places as a slice, which indexes without a copy."""
    if len(places) and (np.diff(places) == 1).all():
        return slice(int(places[0]), int(places[-1]) + 1)
    return places


def some_rows(length: int, most: int) -> Array:
    """Return at most that many different rows, at random but the same every time."""
    return np.random.default_rng(0).choice(length, min(length, most), replace=False)
