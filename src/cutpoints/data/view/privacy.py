"""Keeping small groups private: pooling them, and finding whom subtraction would single out."""

from collections.abc import Sequence
from itertools import compress
from numbers import Integral

import numpy as np
from scipy import linalg, sparse

from cutpoints.errors import ModelError
from cutpoints.likelihood.links import Array

MIN_GROUP = 5
MOST_COMBINED = 100  # groups in a table that is checked against the others
_ZERO = 1e-8


def check_min_group(min_group: int) -> None:
    """Refuse a size that is not a number of people."""
    if not isinstance(min_group, Integral) or min_group < 1:
        raise ModelError(
            f"The smallest group to show must be a whole number from 1, not {min_group!r} "
            "(min_group=)."
        )


def is_small(people: Array, min_group: int) -> Array:
    """Say which groups may have no figure. One with nobody in it has nothing to give away."""
    return (people > 0) & (people < min_group)


def pool(sizes: Array, min_group: int) -> Array:
    """Say which groups to show as one, given the people in each as (group, question).

    Hiding a small group would leave it to be had as the total less the rest. So the small
    groups are pooled, and the next smallest join them until the pool is large enough.
    """
    sizes = sizes.reshape(len(sizes), -1)
    pooled = np.asarray(is_small(sizes, min_group).any(axis=1))
    while (short := is_small(sizes[pooled].sum(axis=0), min_group)).any():
        helpful = np.flatnonzero(~pooled & sizes[:, short].any(axis=1))
        if not len(helpful):
            break
        pooled[helpful[sizes[helpful].sum(axis=1).argmin()]] = True
    return pooled


def pool_name(labels: Sequence, sizes: Array, pooled: Array, min_group: int) -> str:
    """Name a pool after its large members. Even the name of a small one can be a person's."""
    large = pooled & (sizes.reshape(len(sizes), -1).max(axis=1) >= min_group)
    named = list(map(str, compress(labels, large)))
    name = " + ".join(named + ["smaller groups"] * bool((pooled & ~large).any()))
    name = name if named else "Smaller groups together"
    while name in labels:
        name += "*"
    return name


def exposed(tables: Sequence[Array], people: Array, min_group: int) -> Array:
    """Say which rows are in a small group of one table, or may be singled out by several.

    Each table gives every row a group, from 0. If Leeds is Sales and one other person, then
    Leeds less Sales is that person. In general a sum of groups, with any multipliers, must
    cover nobody or `min_group` people. It does if the people hold that many disjoint bases of
    the groups' indicators, since a sum that is zero on a basis is zero everywhere.
    """
    found = np.zeros(len(people), bool)
    for groups in tables:
        found |= is_small(np.bincount(groups, people), min_group)[groups]
    tables = [groups for groups in tables if groups.max(initial=0) <= MOST_COMBINED]
    if found.any() or len(tables) < 2 or min_group == 1:
        return found
    cell = np.zeros(len(people), np.intp)
    for groups in tables:
        _, first, cell = np.unique(cell * (MOST_COMBINED + 1) + groups, True, True)
    sizes = np.bincount(cell, people)
    member = sparse.hstack([sparse.eye(g.max() + 1, format="csr")[g[first]] for g in tables], "csr")
    # Only sums that are zero on every large cell can be small.
    large, small = member[sizes >= min_group], np.flatnonzero(is_small(sizes, min_group))
    sums = member[small] @ linalg.null_space((large.T @ large).toarray(), _ZERO)
    left = sizes[small]
    for _ in range(min_group if np.abs(sums).max(initial=0) > _ZERO else 0):
        rest = sums[left > 0]
        values, vectors = np.linalg.eigh(rest.T @ rest)
        if (alone := np.abs(sums @ vectors[:, values < _ZERO]).sum(axis=1) > _ZERO**0.5).any():
            return np.isin(cell, small[alone])
        # The pivots are a basis, from the cells with the most people to spare.
        order = linalg.qr((sums * (left[:, None] / min_group) ** 2).T, mode="r", pivoting=True)[1]
        left[order[: (values >= _ZERO).sum()]] -= 1
    return found
