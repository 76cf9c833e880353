"""The information of small groups with one effect each, in a pass for each node (Louis 1982).

    information = E(information given the effect) - Var(score given the effect),

over each group's effect given its answers. Differences of the gradient take a pass for each
parameter. In large groups the two terms nearly cancel, so there the differences are safer.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from cutpoints.likelihood.bounds import Bounds, row_gradients
from cutpoints.likelihood.columns import Dense
from cutpoints.likelihood.information import Information, empty_information
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.modes import ConditionalModes
from cutpoints.likelihood.random.quadrature import hermite, normalise
from cutpoints.likelihood.random.rows import GroupedRows
from cutpoints.likelihood.thresholds import Part


@np.errstate(all="ignore")
def louis_information(
    rows: GroupedRows, modes: ConditionalModes, theta: Array, nodes: int
) -> Array:
    """Return the observed information of the integral."""
    term, size = rows.main, len(theta)
    copies = np.ones(term.count) if rows.group_weights is None else rows.group_weights
    members, effects, weights = (
        rows.by_block(np.broadcast_to(values, len(rows)))
        for values in (term.members, term.effects[0], rows.weights)
    )
    totals = sparse.csc_array(
        (np.concatenate(weights), np.concatenate(members), np.arange(len(rows) + 1)),
        shape=(term.count, len(rows)),
    )
    bounds = [block.bounds(theta) for block in rows.blocks]
    wheres = [term.moves[question].where for question in rows.block_questions]
    expected, squares = empty_information(size), np.zeros((size, size))
    mean, gradients = np.zeros((term.count, size)), np.empty((len(rows), size))
    for effect, share in zip(*_posterior(rows, modes, nodes), strict=True):
        mass, start = share * copies, 0
        for unmoved, group, z, weight, where in zip(
            bounds, members, effects, weights, wheres, strict=True
        ):
            moved = _moved(unmoved, z * effect[group], where, theta)
            gradients[start : (start := start + len(group))] = _add_block(
                rows, moved, weight * mass[group], expected, size
            )
        scores = totals @ gradients
        weighted = scores * share[:, None]
        mean += weighted
        squares += weighted.T @ (scores * copies[:, None])
    return expected.dense() - squares + mean.T @ (mean * copies[:, None])


def _posterior(rows: GroupedRows, modes: ConditionalModes, nodes: int) -> tuple[Array, Array]:
    """Return each group's effect at each adaptive node, and that node's share: (node, group)."""
    (points, log_weights), loadings = hermite((nodes,)), modes.loadings[0]
    effects = modes.effects + points / np.sqrt(
        1 + rows.by_main_group(modes.information * loadings**2)
    )
    shares = log_weights + (points**2 - effects**2) / 2
    for effect, share in zip(effects, shares, strict=True):
        bounds = modes.placed.shifted(loadings * effect[rows.main.members])
        share += rows.by_main_group(rows.weights * rows.link.log_interval(*bounds))
    normalise(shares)
    return effects, shares


def _moved(bounds: Bounds, column: Array, where: slice, theta: Array) -> Bounds:
    """At a given standardised effect, the spread is one more coefficient of the mean."""
    shift = column * theta[where] * bounds.precision
    parts = [*bounds.parts, Part(Dense(column[None]), where, -1.0, -1.0)]
    return replace(bounds, lower=bounds.lower - shift, upper=bounds.upper - shift, parts=parts)


def _add_block(
    rows: GroupedRows, bounds: Bounds, mass: Array, information: Information, size: int
) -> Array:
    """Add a block's weighted information, and return its rows' gradients."""
    terms = list(rows.link.interval(bounds.lower, bounds.upper)[1:])
    if not mass.all():  # Nodes so far out that their slopes have overflowed.
        terms = [np.where(mass > 0, term, 0) for term in terms]
    d_lower, d_upper, *second = (-mass * term for term in terms)
    bounds.add_curvature(information, tuple(second), (d_lower, d_upper))
    return row_gradients(bounds.rates(terms[0], terms[1]), len(mass), size)
