"""The directions that each test adds to the null model, as far as the answers can see them.

Everything is done in coordinates in which the expected information is the identity. There
a model is a subspace, and a score statistic is the squared length of a projection.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from cutpoints.analysis.vignettes.assumptions.unshared import Freed, Question
from cutpoints.inference.variances.leverage import whitener
from cutpoints.likelihood.links import Array

TESTS = ("RC", "VE", "joint")
# On a unit diagonal, true zeros lie near 1e-16 and directions seen only by curvature above 1e-9.
_ZERO = 1e-12


@dataclass(frozen=True)
class Directions:
    """Combinations of the questions' scores, each a column, with unit variance under the null.

    `null` spans the null model. Each test's `added` columns are uncorrelated with those,
    and their number is its degrees of freedom. `nominal` counts the parameters that it frees.
    """

    null: Array
    added: dict[Freed, Array]
    nominal: dict[Freed, int]

    def with_null_added(self) -> "Directions":
        """Return directions that also count the null model's own score."""
        added = {test: np.hstack([self.null, columns]) for test, columns in self.added.items()}
        return Directions(self.null[:, :0], added, self.nominal)

    def standardised_by(self, covariance: Array) -> dict[Freed, Array]:
        """Return what `added` would be if the scores had another covariance."""
        null = self.null @ inverse_root(self.null.T @ covariance @ self.null)
        added = {}
        for test, columns in self.added.items():
            rest = columns - null @ (null.T @ covariance @ columns)
            added[test] = rest @ inverse_root(rest.T @ covariance @ rest)
        return added


def find_directions(
    questions: list[Question], tests: list[Freed], basis: Array | None, *, at_limit: bool
) -> Directions:
    """Find each test's directions from the rank of the expected information.

    `basis` spans the null model's parameters, if some are tied.
    """
    # A parameter on its way to infinity keeps a trace of information, which no scaling
    # should magnify. Internal parameters are of order one, so a fixed floor can remove it.
    terms = sum(question.likelihood.total_weight for question in questions)
    floor = max(1e-5, 1e-10 * terms) if at_limit else None
    roots, inverses = zip(*(_roots(q.information(), floor) for q in questions), strict=True)
    root, whiten = linalg.block_diag(*roots), linalg.block_diag(*inverses)
    shared = np.concatenate([question.shared for question in questions])
    frees = root @ linalg.block_diag(*(question.frees for question in questions))
    kinds = [each for question in questions for each in question.freed]

    ties = shared[:, None] == np.arange(shared.max() + 1)
    null = _span(root @ (ties if basis is None else ties @ basis), root[:, :0], floor)
    freed = {test: np.array([test.covers(each) for each in kinds], bool) for test in tests}
    return Directions(
        whiten @ null,
        {test: whiten @ _span(frees[:, chosen], null, floor) for test, chosen in freed.items()},
        {test: int(chosen.sum()) for test, chosen in freed.items()},
    )


def inverse_root(covariance: Array) -> Array:
    """Return W such that W W' is the generalised inverse of a covariance."""
    return whitener(covariance, _ZERO)


def _roots(information: Array, floor: float | None) -> tuple[Array, Array]:
    """Return R with R'R the information, and W with R W the identity."""
    size = np.sqrt(np.maximum(information.diagonal(), 0))
    unit = np.where(size > 0, size, 1.0) if floor is None else np.ones(len(size))
    values, vectors = np.linalg.eigh(information / np.outer(unit, unit))
    kept = values > max(_ZERO * values[-1], floor or 0)
    vectors, lengths = vectors[:, kept], np.sqrt(values[kept])
    return (vectors * lengths).T * (unit * (size > 0)), vectors / lengths / unit[:, None]


def _span(columns: Array, known: Array, floor: float | None) -> Array:
    """Return an orthonormal basis of what the columns add to the orthonormal `known` ones."""
    if floor is None:
        lengths = np.linalg.norm(columns, axis=0)
        columns = columns / np.where(lengths > 0, lengths, 1.0)
    vectors, values, _ = np.linalg.svd(columns - known @ (known.T @ columns), full_matrices=False)
    return vectors[:, values**2 > (floor or _ZERO)]
