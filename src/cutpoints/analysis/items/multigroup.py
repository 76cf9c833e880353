"""A graded model of several groups, in which any items may work differently in each.

Each group has a whole set of parameters: its cut points, the trait's mean, its loadings and the
trait's log sd. Ties between the groups are a basis, so one evaluation serves every hypothesis.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from cutpoints.errors import ConvergenceError
from cutpoints.fitting.graded import watched
from cutpoints.inference.newton import maximise
from cutpoints.inference.variances.sandwich import SamplingUnits
from cutpoints.likelihood.information import DenseInformation
from cutpoints.likelihood.kernel import Derivatives
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.trait import Items, TraitLikelihood

_ROUGH = 3  # terms of the information, which then steer a search as well as all do


class GroupFit(NamedTuple):
    """A maximum with the `free` items untied, and the derivatives there."""

    free: frozenset[int]
    theta: Array
    at: Derivatives


@dataclass(frozen=True, eq=False)
class MultiGroup:
    """The groups' likelihoods. The first is the reference, whose trait is N(0, 1).

    With `units`, covariances are sandwiches. `rows` says which of the `respondents` each group has.
    """

    groups: list[TraitLikelihood]
    rows: list[Array]
    respondents: int
    units: SamplingUnits | None

    @property
    def items(self) -> Items:
        """The items, as each group has them."""
        return self.groups[0].items

    @cached_property
    def table(self) -> Array:
        """The position of each parameter, as (group, parameter)."""
        return np.arange(len(self.groups) * self.groups[0].size).reshape(len(self.groups), -1)

    def own(self, item: int) -> Array:
        """Return the positions of an item's cut points and loading, as (group, parameter)."""
        places = self.items.places[self.items.item == item]
        return self.table[:, np.append(places[:-1, 1], places[0, 2])]

    def basis(self, free: Collection[int]) -> sparse.csr_array:
        """Return the directions in which the parameters may move."""
        shared = np.tile(self.table[0], len(self.groups))
        trait = self.table[:, [self.items.coef.start, -1]]
        untied = np.concatenate([trait.ravel(), *(self.own(item).ravel() for item in free)])
        shared[untied] = untied
        moving = np.setdiff1d(self.table, trait[0])
        column = np.unique(shared[moving], return_inverse=True)[1]
        return sparse.csr_array((np.ones(len(moving)), (moving, column)))

    def derivatives(self, theta: Array, **options: int) -> Derivatives:
        """Return the derivatives in every group's own parameters."""
        values, gradients, matrices = zip(
            *(
                watched(group, own, **options)
                for group, own in zip(self.groups, theta[self.table], strict=True)
            ),
            strict=True,
        )
        matrix = linalg.block_diag(*(each.dense() for each in matrices))
        return Derivatives(sum(values), np.concatenate(gradients), DenseInformation(matrix))

    def climb(
        self, free: Collection[int], start: Array, known: Derivatives | None = None
    ) -> tuple[Array, float]:
        """Return the maximum and its value, given any derivatives `known` at the start."""
        basis, terms = self.basis(free), sum(each.total_weight for each in self.groups)

        def rough(theta: Array) -> Derivatives:
            return known if known and theta is start else self.derivatives(theta, terms=_ROUGH)

        # The last step is not evaluated, and its gain is right to a small share of `enough`.
        found = maximise(rough, start, terms, basis=basis, enough=3e-3, iterations=40)
        if not found.converged:
            raise ConvergenceError("A group's loadings have no maximum, as when it is small.")
        return found.theta, found.value

    def fit(
        self, free: Collection[int], start: Array, known: Derivatives | None = None
    ) -> GroupFit:
        """Return the maximum with its exact derivatives."""
        theta = self.climb(free, start, known)[0]
        return GroupFit(frozenset(free), theta, self.derivatives(theta))

    def tied(self, theta: Array, item: int) -> Array:
        """Return these parameters with an item's averaged over the groups."""
        theta, sizes = theta.copy(), [each.total_weight for each in self.groups]
        theta[self.own(item)] = np.average(theta[self.own(item)], axis=0, weights=sizes)
        return theta

    def meat(self, fit: GroupFit) -> Array:
        """Return the covariance of the gradient."""
        if self.units is None:
            return fit.at.information.dense()
        scores = sparse.block_diag(
            [
                g.scores(fit.theta[at], len(g.weights))
                for g, at in zip(self.groups, self.table, strict=True)
            ],
            format="coo",
        )
        respondents = np.concatenate(self.rows)[scores.row]
        placed = sparse.csr_array(
            (scores.data, (respondents, scores.col)), (self.respondents, self.table.size)
        )
        return self.units.variance_of_total(placed)

    def contrast(
        self, fit: GroupFit, free: Collection[int], weights: Array, meat: Array
    ) -> tuple[Array, Array]:
        """Return `weights` @ theta after one Newton step with `free` untied, and its covariance.

        From a fit that ties what is contrasted, this gives the score test; otherwise Wald's.
        """
        basis = self.basis(free)
        reduced = basis.T @ fit.at.information.dense() @ basis
        influence = basis @ np.linalg.solve(reduced, (weights @ basis).T)
        return weights @ fit.theta + fit.at.gradient @ influence, influence.T @ meat @ influence

    def differences(self, positions: Array) -> Array:
        """Return the weights that take each later group's `positions` less the reference's."""
        later = positions[1:].ravel()
        weights, row = np.zeros((len(later), self.table.size)), np.arange(len(later))
        weights[row, later], weights[row, np.resize(positions[0], len(later))] = 1, -1
        return weights
