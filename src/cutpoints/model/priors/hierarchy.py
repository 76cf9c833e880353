"""Which columns of a design are of lower order than which, as `age` is to `age:sex`."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cutpoints.data.coding import RawColumn, spread_out
from cutpoints.data.design import Design
from cutpoints.data.formula import is_lookup, variables
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import some_rows

_PROBE_ROWS = 5_000
_WIDEST_PROBED_TERM = 12
_WIDEST_SATURATED = 60
_ROUNDING = 1e-3  # the share of a product's own variance that rounding in a file may disturb
_DIRECTIONS = 8
_EXACT = 1e-8


def lower_order(design: Design, raw: list[RawColumn], frame: pd.DataFrame) -> Array:
    """Return a matrix whose row j marks the columns of lower order than column j."""
    lower = np.zeros((design.width, design.width), bool)
    pairs = [*_by_values(design, raw, len(frame)), *_by_formula(design, frame)]
    for above, below in pairs:
        if not lower[np.ix_(below, above)].any():  # The first of two opposite claims stands.
            inherited = lower[below].any(axis=0)
            inherited[below] = True
            heirs = np.union1d(above, np.flatnonzero(lower[:, above].any(axis=1)))
            lower[heirs] |= inherited
    return lower


def _by_formula(design: Design, frame: pd.DataFrame) -> Iterator[tuple[Array, Array]]:
    """A term is above those that use some of its variables, and simpler ones that use them all."""
    terms = sorted(design.terms, key=lambda term: sum(not is_lookup(f) for f in term.factors))
    used = [set(variables((term,), frame.columns)) for term in terms]
    term_of = np.array(design.term_of)
    columns = [np.flatnonzero(term_of == str(term)) for term in terms]
    for j, term in enumerate(terms):
        if len(term.factors) > 1 or not is_lookup(term.factors[0]):
            for k in range(len(terms)):
                if used[k] < used[j] or (used[k] == used[j] and k < j):
                    yield columns[j], columns[k]


def _by_values(design: Design, raw: list[RawColumn], length: int) -> list[tuple[Array, Array]]:
    """Find squares and products that were worked out beforehand, whatever their names."""
    widths = Counter(design.term_of)
    places = np.flatnonzero([widths[term] <= _WIDEST_PROBED_TERM for term in design.term_of])
    if len(places) < 2:
        return []
    rows = some_rows(length, _PROBE_ROWS)
    z = np.array([spread_out(raw[place], length)[rows] for place in design.kept[places]], float)
    varies = np.ptp(z, axis=1) > 0
    z, places = z[varies], places[varies]
    z -= z.mean(axis=1, keepdims=True)
    z /= z.std(axis=1, keepdims=True)
    found = list(_products(z))
    best = {j: misfit for misfit, j, _, _ in sorted(found, reverse=True)}
    # A year is nearly a multiple of its own square, so the closer match decides. Where columns
    # are exact products of each other, the later one is taken to be the product.
    found.sort(key=lambda each: (each[0], each[1] < each[3]))
    return [(places[[j]], places[[a, b]]) for misfit, j, a, b in found if misfit < 10 * best[j]]


def _products(z: Array) -> Iterator[tuple[float, int, int, int]]:
    """Yield (misfit, j, a, b) where z_j is a multiple of z_a z_b, plus terms in 1, z_a and z_b."""
    for a, b in _candidates(z):
        factors = np.linalg.qr(z[list({a, b})].T)[0]
        product = z[a] * z[b]
        product -= product.mean() + factors @ (product @ factors)
        unexplained = z.shape[1] - ((z @ factors) ** 2).sum(axis=1)
        new = np.flatnonzero(unexplained > 1e-12 * z.shape[1])
        misfit = 1 - (z @ product)[new] ** 2 / (product @ product * unexplained[new])
        for k in np.flatnonzero(misfit < _ROUNDING):
            yield max(misfit[k], _EXACT), new[k], a, b


@np.errstate(all="ignore")
def _candidates(z: Array) -> Array:
    """Return the pairs whose product lies in the span of all the columns, but not of those two.

    For a random v orthogonal to that span, v'(z_a z_b) is zero just if the product lies in it.
    """
    width, length = z.shape
    rng = np.random.default_rng(0)
    if (
        width > _WIDEST_SATURATED
        and len(np.unique((rng.random(width) @ z).round(9))) <= width + _DIRECTIONS
    ):
        return np.zeros((0, 2), int)  # Nearly all lies in the span, so every pair would be tried.
    squares, r = z * z, z @ z.T / length
    v = rng.standard_normal((_DIRECTIONS, length))
    v -= v.mean(axis=1, keepdims=True)
    v -= (v @ z.T / length) @ np.linalg.pinv(r, 1e-13, hermitian=True) @ z
    v /= np.linalg.norm(v, axis=1, keepdims=True)
    # The variance of z_a z_b that a regression on z_a and z_b leaves, with t_ab = E(z_a² z_b).
    t = squares @ z.T / length
    by_b = np.where(1 - r * r > 1e-12, (t.T - r * t) ** 2 / (1 - r * r), 0)
    own = squares @ squares.T / length - r * r - t * t - by_b
    allowed = 5 * _ROUNDING * own
    a, b = np.nonzero(np.triu((own > 1e-8) & (((z * v[0]) @ z.T) ** 2 < _DIRECTIONS * allowed)))
    # One direction lets some pairs through by chance, so those face them all.
    outside = [((z[b[a == k]] @ (z[k] * v).T) ** 2).mean(axis=1) for k in np.unique(a)]
    return np.column_stack([a, b])[np.concatenate([[], *outside]) < allowed[a, b]]
