"""How much of the information in each direction comes from a single sampling unit.

In coordinates where the total information is the identity, unit g has the share L_g, and the
shares sum to the identity. Only the few units with a share worth noticing are kept, so the work
is one pass over the rows.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cutpoints.inference.covariance import Covariance
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.roots import Root

# Ignoring a smaller share leaves an error too small by at most a quarter of a percent.
NOTICEABLE = 0.005
_ROUNDING = 1e-10


class Axes(NamedTuple):
    """Eigenvectors (as rows) and eigenvalues of the units' shares, and the unit of each."""

    vectors: Array
    values: Array
    unit: Array


def screen(
    roots: Iterable[Root], bread: Covariance, core: Array, respondents: int
) -> tuple[Array, Array]:
    """Return the information in the `core` directions, and a bound on each respondent's share."""
    information, traces = np.zeros((core.shape[1],) * 2), np.zeros(respondents)
    for rows, owners, _ in roots:
        reduced = rows @ core
        information += reduced.T @ reduced
        np.add.at(traces, owners, bread.variances(rows))
    return information, traces


def whitener(information: Array, zero: float = _ROUNDING) -> Array:
    """Return W with W' information W = I, leaving out directions that have no information."""
    values, vectors = np.linalg.eigh(information)
    kept = values > zero * values.max(initial=0)
    return vectors[:, kept] / np.sqrt(values[kept])


def principal_axes(rows: Array, unit: Array) -> Axes:
    """Decompose each unit's share, given whitened roots of its information."""
    found = [Axes(rows[:0], np.zeros(0), unit[:0])]
    for places in equal_groups(unit):
        blocks = rows[places]
        if blocks.shape[1] > blocks.shape[2]:
            values, vectors = np.linalg.eigh(blocks.mT @ blocks)
            vectors = vectors.mT
        else:  # The smaller Gram matrix has the same eigenvalues.
            values, left = np.linalg.eigh(blocks @ blocks.mT)
            vectors = left.mT @ blocks / np.sqrt(np.maximum(values, _ROUNDING))[..., None]
        kept = (values > _ROUNDING) & (values.sum(axis=1, keepdims=True) > NOTICEABLE)
        found.append(Axes(vectors[kept], values[kept], unit[places[kept.nonzero()[0], 0]]))
    return Axes(*map(np.concatenate, zip(*found, strict=True)))


def equal_groups(group: Array) -> Iterator[Array]:
    """Yield the places of the rows of all groups of one size, as (group, row), for each size."""
    order = np.argsort(group, kind="stable")
    _, starts, sizes = np.unique(group[order], return_index=True, return_counts=True)
    for size in np.unique(sizes):
        yield order[starts[sizes == size, None] + np.arange(size)]
