"""Square roots of each answer's information, from which leverages follow."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cutpoints.likelihood.bounds import row_gradients
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.kernel import Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.observed import Observed
from cutpoints.likelihood.thresholds import FixedCuts


class Root(NamedTuple):
    """Rows R whose R'R is information, and what a column for the latent mean would hold."""

    rows: Matrix
    respondents: Array
    on_mean: Array


def information_roots(
    likelihood: Likelihood, theta: Array, chosen: Array | None = None
) -> Iterator[Root]:
    """Yield roots of the weighted information of all respondents, or of the `chosen` ones.

    An answer's information in its two bounds is [[a, b], [b, c]] = u u' + v v', where
    u = (a + b, b + c) / sqrt(w) shifts both, v = (1, -1) sqrt((a c - b^2) / w) parts them,
    and w = a + 2 b + c. Where only the gaps between fixed cut points can part them, v is left
    out. The bounds count as linear in the parameters.
    """
    for block in likelihood.blocks:
        if chosen is not None:
            block = block.take(np.flatnonzero(chosen[block.respondents]))
        if len(block):
            yield from _of_block(block, theta, likelihood.size)


@np.errstate(all="ignore")
def _of_block(block: Observed, theta: Array, size: int) -> list[Root]:
    equation, bounds = block.equation, block.bounds(theta)
    a, b, c = (-block.weight * t for t in equation.link.interval(bounds.lower, bounds.upper)[3:])
    if not equation.link.log_concave:
        a, c = np.maximum(a, 0), np.maximum(c, 0)
        b = np.clip(b, -np.sqrt(a * c), np.sqrt(a * c))
    w = a + 2 * b + c
    inverse = np.where(w > 1e-100, 1 / np.sqrt(w), 0)

    def root(lower: Array, upper: Array, on_mean: Array) -> Root:
        rows = row_gradients(bounds.rates(lower, upper), len(block), size)
        return Root(rows, block.respondents, on_mean)

    roots = [root((a + b) * inverse, (b + c) * inverse, -bounds.precision * w * inverse)]
    if equation.log_scale is not None or not isinstance(equation.thresholds, FixedCuts):
        apart = np.sqrt(np.maximum(a * c - b * b, 0)) * inverse
        roots.append(root(apart, -apart, np.zeros(len(block))))
    return roots
