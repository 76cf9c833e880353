"""Which group effects meet in some row, and so where the curvature matrix is not zero."""

from functools import cached_property

import numpy as np
from scipy import sparse

from cutpoints.errors import ModelError
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.rows import GroupedRows

MAX_CROSSED_EFFECTS = 5_000
_MOST_MEETINGS = 30_000  # Below this, SciPy's sparse product costs more to set up than to run.


class Pattern:
    """The pairs of a main group and another effect, and the blocks of the Schur complement S."""

    def __init__(self, rows: GroupedRows) -> None:
        self.rows, self.width = rows, rows.main.width
        self.split = rows.spans[0].stop
        self.rest = rows.size - self.split
        self.others = rows.slots[self.width :] - self.split
        if not self.rest:
            return
        keys, pair_of = np.unique(rows.main.members * self.rest + self.others, return_inverse=True)
        self.pair_of = pair_of.reshape(self.others.shape)
        self.pair_group, self.pair_other = np.divmod(keys, self.rest)
        self._pair_ends = np.searchsorted(self.pair_group, np.arange(rows.main.count + 1))
        self.components = self._components()
        # S is stored as its blocks, flat: entry (j, k) is at _first_cell[j] + _place[k].
        self._first_cell, self._place = np.zeros((2, self.rest), np.intp)
        self.cells = 0
        for effects in self.components:
            size = effects.shape[1]
            self._first_cell[effects.ravel()] = self.cells + size * np.arange(effects.size)
            self._place[effects] = np.arange(size)
            self.cells += effects.size * size
        self.row_cells = (self._first_cell[self.others][:, None] + self._place[self.others]).ravel()

    def on_pairs(self, values: Array) -> sparse.csr_array:
        """Return a (main group, other effect) matrix with a value for each pair that meets."""
        shape = (self.rows.main.count, self.rest)
        return sparse.csr_array((values, self.pair_other, self._pair_ends), shape=shape)

    def through_main(self, left: Array, right: Array) -> Array:
        """Return the flat blocks of the sum of left' right, over (effect, pair) arrays."""
        one, other, cells = self._meetings
        if cells is not None:
            return np.bincount(cells, (left[:, one] * right[:, other]).sum(axis=0), self.cells)
        product = sum(
            self.on_pairs(x).T @ self.on_pairs(y) for x, y in zip(left, right, strict=True)
        ).tocoo()  # type: ignore[union-attr]
        return np.bincount(
            self._first_cell[product.row] + self._place[product.col], product.data, self.cells
        )

    def assembled(self, blocks: list[Array]) -> Matrix:
        """Return the matrix over the other effects that has these blocks."""
        if self.components[0].shape[1] == self.rest:
            return blocks[0][0]
        cut_layout = self._block_layout
        values = np.concatenate([block.ravel() for block in blocks])[cut_layout.data]
        return sparse.csr_array(
            (values, cut_layout.indices, cut_layout.indptr), shape=cut_layout.shape
        )

    @cached_property
    def _block_layout(self) -> sparse.csr_array:
        """The flat position of each entry of S."""
        rows = np.concatenate([np.repeat(effects, effects.shape[1]) for effects in self.components])
        columns = np.concatenate(
            [np.tile(effects, effects.shape[1]).ravel() for effects in self.components]
        )
        return sparse.csr_array(
            (np.arange(self.cells), (rows, columns)), shape=(self.rest, self.rest)
        )

    @cached_property
    def _meetings(self) -> tuple[Array, Array, Array | None]:
        """Every two pairs that share a main group, and their cell unless there are too many."""
        partners = np.diff(self._pair_ends)[self.pair_group]
        if partners.sum() > max(_MOST_MEETINGS, 4 * len(partners)):
            return partners, partners, None
        one = np.repeat(np.arange(len(partners)), partners)
        within = np.arange(len(one)) - np.repeat(np.cumsum(partners) - partners, partners)
        other = self._pair_ends[self.pair_group[one]] + within
        return (
            one,
            other,
            self._first_cell[self.pair_other[one]] + self._place[self.pair_other[other]],
        )

    def _components(self) -> list[Array]:
        """Return the connected blocks of S, as one (block, effect) array for each size."""
        from scipy.sparse.csgraph import connected_components

        meets = self.on_pairs(np.ones(len(self.pair_group)))
        graph = sparse.block_array([[None, meets], [meets.T, None]])
        labels = connected_components(graph, directed=False)[1][self.rows.main.count :]
        sizes = np.bincount(labels)[labels]
        if sizes.max() > MAX_CROSSED_EFFECTS:
            raise ModelError(
                f"Besides the largest grouping, {sizes.max():,} group effects are crossed, and the "
                f"limit is {MAX_CROSSED_EFFECTS:,}. Merge groups, or leave a grouping out."
            )
        order = np.argsort(labels, kind="stable")
        return [order[sizes[order] == size].reshape(-1, size) for size in np.unique(sizes)]
