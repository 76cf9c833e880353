"""K = I + M' diag(d) M, the curvature of the log density in the standardised effects.

The main grouping's part A is block diagonal and is eliminated first. What remains, the
Schur complement S, falls into separate blocks for nested groupings and one for crossed.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.pattern import Pattern
from cutpoints.parallel import slices

_CELLS = 2_000_000


class Curvature:
    """K in factorised form. Raises `LinAlgError` if K is not positive definite."""

    def __init__(self, pattern: Pattern, loadings: Array, row_curvature: Array) -> None:
        self._pattern, self._loadings = pattern, loadings
        main, width = pattern.rows.main, pattern.width
        weighted = loadings * row_curvature
        blocks = np.empty((main.count, width, width))
        for one, other in zip(*np.tril_indices(width), strict=True):
            total = np.bincount(main.members, weighted[one] * loadings[other], main.count)
            blocks[:, one, other] = blocks[:, other, one] = total + (one == other)
        self.main_inverse, self.log_det = _invert(blocks)
        if pattern.rest:
            self._eliminate(weighted)

    def solve(self, vector: Array) -> Array:
        """Return K^-1 v."""
        split = self._pattern.split
        main = vector[:split].reshape(-1, self._pattern.width)
        solved = np.einsum("gij,gj->gi", self.main_inverse, main)
        if not self._pattern.rest:
            return solved.ravel()
        reduced = vector[split:] - sum(w.T @ x for w, x in zip(self._coupling, main.T, strict=True))
        rest = self._rest_inverse @ reduced
        solved -= np.column_stack([w @ rest for w in self._coupling])
        return np.concatenate([solved.ravel(), rest])

    def at_rows(self, loadings: Array) -> Array:
        """Return K^-1 m for each row's loadings m, at that row's own effects: (slot, row)."""
        pattern, width = self._pattern, self._pattern.width
        members, blocks = pattern.rows.main.members, self.main_inverse
        result = np.zeros_like(loadings)
        if pattern.rest:
            across = np.array([self._times_rest_inverse(w) for w in self._coupling])
            blocks = blocks.copy()
            for one, other in np.ndindex(width, width):
                products = across[one] * self._coupling[other].data
                blocks[:, one, other] += np.bincount(pattern.pair_group, products, len(blocks))
            for slot, (pairs, effect) in enumerate(
                zip(pattern.pair_of, pattern.others, strict=True), width
            ):
                between = across[:, pairs]
                result[:width] -= between * loadings[slot]
                result[slot] -= (between * loadings[:width]).sum(axis=0)
                for other, other_effect in enumerate(pattern.others, width):
                    result[slot] += self._rest_inverse[effect, other_effect] * loadings[other]
        for one, other in np.ndindex(width, width):
            result[one] += blocks[:, one, other][members] * loadings[other]
        return result

    def variances(self, combinations: sparse.csr_array) -> Array:
        """Return x' K^-1 x for each row x."""
        main, rest = combinations[:, : self._pattern.split], combinations[:, self._pattern.split :]
        variances = ((main @ self._sparse_main_inverse) * main).sum(axis=1)
        if self._pattern.rest:
            reduced = (rest - main @ self._whole_coupling).tocsr()
            for rows in slices(len(variances), _CELLS // self._pattern.components[-1].shape[1]):
                variances[rows] += (reduced[rows] * (reduced[rows] @ self._rest_inverse)).sum(
                    axis=1
                )
        return variances

    def noise(self, count: int, rng: np.random.Generator) -> Array:
        """Return normal draws with covariance K^-1, as (draw, effect)."""
        pattern = self._pattern
        noise = rng.standard_normal((pattern.rows.size, count))
        main, rest = noise[: pattern.split], noise[pattern.split :]
        main = main.reshape(-1, pattern.width, count)
        main[:] = _roots(self.main_inverse) @ main
        if pattern.rest:
            for effects, inverse in zip(pattern.components, self._rest_blocks, strict=True):
                rest[effects] = _roots(inverse) @ rest[effects]
            main -= np.stack([coupling @ rest for coupling in self._coupling], axis=1)
        return noise.T

    def _eliminate(self, weighted: Array) -> None:
        pattern, loadings, width = self._pattern, self._loadings, self._pattern.width
        pairs, count = pattern.pair_of.ravel(), len(pattern.pair_group)
        crossing = np.array(
            [np.bincount(pairs, (w * loadings[width:]).ravel(), count) for w in weighted[:width]]
        )
        coupling = np.einsum(
            "pij,jp->ip", self.main_inverse[pattern.pair_group], crossing, order="C"
        )
        self._coupling = [pattern.on_pairs(values) for values in coupling]

        # E and C'W, entry by entry of S's blocks, which lie one after another in a flat array.
        products = weighted[width:, None] * loadings[width:]
        flat = np.bincount(pattern.row_cells, products.ravel(), pattern.cells)
        flat -= pattern.through_main(crossing, coupling)
        self._rest_blocks, start = [], 0
        for effects in pattern.components:
            size = effects.shape[1]
            blocks = flat[start : (start := start + effects.size * size)].reshape(-1, size, size)
            inverse, log_det = _invert(blocks + np.eye(size))
            self._rest_blocks.append(inverse)
            self.log_det += log_det
        self._rest_inverse = pattern.assembled(self._rest_blocks)

    def _times_rest_inverse(self, coupling: sparse.csr_array) -> Array:
        """Return W S^-1 at the pairs that meet, without ever holding all of it."""
        pattern, values = self._pattern, []
        for groups in slices(coupling.shape[0], _CELLS // pattern.components[-1].shape[1]):
            pairs = slice(*coupling.indptr[[groups.start, groups.stop]])
            product = coupling[groups] @ self._rest_inverse
            values.append(
                product[pattern.pair_group[pairs] - groups.start, pattern.pair_other[pairs]]
            )
        return np.concatenate(values)

    @cached_property
    def _sparse_main_inverse(self) -> sparse.csr_array:
        return block_diagonal(self.main_inverse)

    @cached_property
    def _whole_coupling(self) -> sparse.csr_array:
        """W = A^-1 C, with a row for each of the main grouping's effects."""
        by_effect = np.arange(self._pattern.split).reshape(self._pattern.width, -1)
        return sparse.vstack(self._coupling, "csr")[by_effect.T.ravel()]


def block_diagonal(blocks: Array) -> sparse.csr_array:
    """Return the sparse matrix with these (block, row, column) blocks on its diagonal."""
    places = np.arange(len(blocks) + 1)
    return sparse.bsr_array((blocks, places[:-1], places)).tocsr()


def _invert(blocks: Array) -> tuple[Array, float]:
    """Return each block's inverse, and the sum of their log determinants."""
    if blocks.shape[1] > 1:
        roots = np.linalg.cholesky(blocks).diagonal(axis1=1, axis2=2)
        return np.linalg.inv(blocks), 2 * float(np.log(roots).sum())
    if not blocks.min() > 0:
        raise np.linalg.LinAlgError("The curvature is not positive.")
    return 1 / blocks, float(np.log(blocks).sum())


def _roots(blocks: Array) -> Array:
    return np.sqrt(blocks) if blocks.shape[1] == 1 else np.linalg.cholesky(blocks)
