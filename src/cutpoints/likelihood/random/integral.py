"""The likelihood with the group effects integrated out, and its gradient."""

from functools import cached_property

import numpy as np

from cutpoints.likelihood.bounds import MOST_DENSE, add_totals, row_gradients
from cutpoints.likelihood.columns import Matrix, summed_by
from cutpoints.likelihood.information import DenseInformation, Information
from cutpoints.likelihood.kernel import Derivatives, Likelihood
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.random.laplace import laplace
from cutpoints.likelihood.random.louis import louis_information
from cutpoints.likelihood.random.modes import ConditionalModes, find_modes
from cutpoints.likelihood.random.pattern import Pattern
from cutpoints.likelihood.random.propagation import Propagation
from cutpoints.likelihood.random.quadrature import Quadrature
from cutpoints.likelihood.random.rows import GroupedRows, RowGradient
from cutpoints.likelihood.thresholds import Rate

_STEP = 4e-6
_NODES_FOR_LOUIS, _SMALL_GROUP = 7, 12
_MOST_IN_A_LEVEL, _MOST_IN_ALL = 3, 4  # The cost of quadrature is the product of the nodes.


class Integrated:
    """The marginal likelihood of grouped rows, plus that of `others`, which have no effects.

    Attributes
    ----------
    nodes
        Under quadrature, a number for each of a row's effects. Otherwise one number, for
        each answer's own integral in expectation propagation. Ones give Laplace in both.
    correction, tilt
        `correction + tilt @ theta**2` is added: what a finer integral adds near the maximum.
    """

    def __init__(self, rows: GroupedRows, others: Likelihood, total_weight: float) -> None:
        self.rows, self.others, self.total_weight = rows, others.collapsed(), total_weight
        self._unmerged = others  # Merged rows no longer say whose they are.
        self.pattern = Pattern(rows)
        self.by_quadrature = (
            rows.nested
            and len(rows.slots) <= _MOST_IN_ALL
            and all(len(level.slots) <= _MOST_IN_A_LEVEL for level in rows.levels)
        )
        self.nodes: tuple[int, ...] = self.evenly(1)
        self.correction = 0.0
        self.tilt: Rate = 0.0
        self._last_modes = np.zeros(rows.size)

    def evenly(self, nodes: int) -> tuple[int, ...]:
        """Return that many nodes in every direction."""
        return (nodes,) * (len(self.rows.slots) if self.by_quadrature else 1)

    @cached_property
    def propagation(self) -> Propagation:
        """The integral where quadrature cannot go."""
        return Propagation(self.pattern, self.modes)

    @cached_property
    def _quadrature(self) -> Quadrature:
        return Quadrature(self.rows)

    def modes(self, theta: Array) -> ConditionalModes | None:
        """Return the modes, found from those of the last call."""
        modes = find_modes(self.pattern, theta, self._last_modes)
        if modes is not None:
            self._last_modes = modes.effects
        return modes

    @np.errstate(all="ignore")
    def value_and_gradient(self, theta: Array, *, recentre: bool = True) -> tuple[float, Array]:
        """Return the log-likelihood and its gradient."""
        value, gradient = self.others.value_and_gradient(theta)
        if (found := self._integrate(theta, recentre)) is None:
            return -np.inf, gradient
        integral, by_row = found
        for rates in self.rows.rates(theta, by_row):
            add_totals(gradient, rates)
        tilted = self.tilt * theta
        return value + integral + self.correction + tilted @ theta, gradient + 2 * tilted

    def derivatives(self, theta: Array) -> Derivatives:
        """Add the information: Louis's, or a difference of the exact gradient in each parameter."""
        value, gradient = self.value_and_gradient(theta)
        if np.isfinite(value) and self._suits_louis and self.nodes[0] >= _NODES_FOR_LOUIS:
            return Derivatives(value, gradient, self._by_louis(theta, self.nodes[0]))
        centre, slopes = self._last_modes, np.zeros((len(theta), len(theta)))
        for place, step in enumerate(_STEP * np.eye(len(theta)) if np.isfinite(value) else ()):
            moved = self.value_and_gradient(theta + step, recentre=False)[1]
            slopes[place] = (moved - gradient) / _STEP
            self._last_modes = centre
        return Derivatives(value, gradient, DenseInformation(-(slopes + slopes.T) / 2))

    def rough_information(self, theta: Array) -> Information:
        """Return a curvature that is good enough to start a search."""
        if self._suits_louis and self.modes(theta) is not None:
            return self._by_louis(theta, 3)
        return self.derivatives(theta).information

    @property
    def _suits_louis(self) -> bool:
        rows = self.rows
        small = np.sum(np.broadcast_to(rows.weights, len(rows))) <= _SMALL_GROUP * rows.main.count
        one_effect = rows.scalar and len(rows.main.roots) == 1
        return one_effect and small and rows.link.log_concave and self.others.size <= MOST_DENSE

    def _by_louis(self, theta: Array, nodes: int) -> Information:
        modes = self.modes(theta)
        assert modes is not None, "called only where they have just been found"
        own = louis_information(self.rows, modes, theta, nodes)
        return DenseInformation(own + self.others.derivatives(theta).information.dense())

    def mode_slopes(self, theta: Array) -> tuple[ConditionalModes, Array]:
        """Return the modes and their derivatives, (effect, parameter)."""
        modes = self.modes(theta)
        assert modes is not None, "called only at a maximum or a mode"
        slopes = np.zeros((self.rows.size, len(theta)))
        for place, step in enumerate(_STEP * np.eye(len(theta))):
            if (moved := find_modes(self.pattern, theta + step, modes.effects)) is not None:
                slopes[:, place] = (moved.effects - modes.effects) / _STEP
        return modes, slopes

    @np.errstate(all="ignore")
    def scores(self, theta: Array, respondents: int) -> Matrix:
        """Share the weighted gradient among respondents, so that each group's sums to its score."""
        found = self._integrate(theta, True)
        assert found is not None, "called only at a maximum"
        scores: Matrix = np.zeros((respondents, len(theta)))
        rates = self.rows.rates(theta, found[1])
        for block, of_block in zip(self.rows.blocks, rates, strict=True):
            gradients = row_gradients(of_block, len(block), len(theta))
            unweighted = None if block.weights is None else 1 / block.weights
            scores = scores + summed_by(gradients, block.respondents, respondents, unweighted)
        return (
            scores + self._unmerged.scores(theta, respondents) if self.others.questions else scores
        )

    def _integrate(self, theta: Array, recentre: bool) -> tuple[float, RowGradient] | None:
        if max(self.nodes) > 1 and not self.by_quadrature:
            return self.propagation.integrate(theta, self.nodes[0])
        if (modes := self.modes(theta)) is None:
            return None
        if self.by_quadrature:
            return self._quadrature.integrate(modes, self.nodes, recentre)
        return laplace(self.rows, modes)
