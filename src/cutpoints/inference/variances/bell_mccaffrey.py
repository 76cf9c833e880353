"""The sandwich corrected for leverage, with degrees of freedom for each quantity.

Bell and McCaffrey (2002), "Bias reduction in standard errors for linear regression with
multi-stage samples". A fit draws the score of a unit with the share L towards zero, so it is
scaled back by (I - K)^(-1/2). K is L less the mean share of the stratum's other units, as the
factor n / (n - 1) already allows for that much. With one stratum this is their CR2 exactly.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutpoints.inference.covariance import Covariance
from cutpoints.inference.variances.leverage import Axes, equal_groups, whitener
from cutpoints.inference.variances.sandwich import SamplingUnits, Sandwich, outer_sum
from cutpoints.inference.variances.variance import Reference
from cutpoints.likelihood.columns import Matrix, dense, summed_by
from cutpoints.likelihood.links import Array

_ALONE = 1 - 1e-6
_MOST_PRODUCTS = 4_000_000


@dataclass(frozen=True, eq=False)
class Shares:
    """Where a quantity's variance comes from, if the model holds and answers are independent.

    For whitened derivatives c, the axis in row a of `roots` gives (roots[a] c)^2 to its unit,
    and the units that are too light to list give c' `rest` c.
    """

    roots: Array
    excess: Array  # K along each axis
    unit: Array  # of each axis, numbered from zero
    copies: Array  # of each unit
    stratum: Array  # of each unit, numbered from zero
    others: Array  # n - 1 in each stratum
    rest: Array

    @cached_property
    def total(self) -> Array:
        """The variance from all units."""
        return outer_sum(self.roots, self.copies[self.unit]) + self.rest

    def noise(self, contrasts: Array) -> Array:
        """Return 1 / df for each row, by Satterthwaite's rule."""
        if len(contrasts) * len(self.roots) > _MOST_PRODUCTS and len(contrasts) > len(self.total):
            # For the rows of a large table, interpolate between the principal directions.
            axes, noise = self._principal
            parts = (contrasts @ self.total @ axes) ** 2
            return parts @ noise / np.maximum(parts.sum(axis=1), 1e-300)
        total = np.maximum(((contrasts @ self.total) * contrasts).sum(axis=1), 1e-300)
        parts = (self.roots @ contrasts.T) ** 2 / total
        by_unit = summed_by(parts, self.unit, len(self.copies))
        by_stratum = summed_by(by_unit, self.stratum, len(self.others), self.copies)
        return self._combined(by_unit**2, by_stratum**2, parts)

    def joint_noise(self, contrasts: Array) -> float:
        """Return 1 / df of the Wishart matrix that is as noisy as these rows' covariance.

        That is Tipton and Pustejovsky's (2015) approximate Hotelling test.
        """
        parts = self.roots @ contrasts.T @ whitener(contrasts @ self.total @ contrasts.T)
        if not (count := parts.shape[1]):
            return 0.0
        of_copies = parts * np.sqrt(self.copies[self.unit])[:, None]
        by_unit, by_stratum = (
            _wishart_spread(rows, group) / (count * (count + 1))
            for rows, group in ((parts, self.unit), (of_copies, self.stratum[self.unit]))
        )
        return float(self._combined(by_unit, by_stratum, (parts**2).mean(axis=1)))

    def _combined(self, by_unit: Array, by_stratum: Array, parts: Array) -> Array:
        """For shares s: [sum s^2 + sum of s s' / (n - 1)^2 in each stratum] / (1 - mean K)."""
        pairs = 1 / self.others**2
        squares = (self.copies * (1 - pairs[self.stratum])) @ by_unit + pairs @ by_stratum
        return squares / (1 - (self.copies[self.unit] * self.excess) @ parts)

    @cached_property
    def _principal(self) -> tuple[Array, Array]:
        white = whitener(self.total)
        roots = self.roots @ white
        axes = white @ np.linalg.eigh(outer_sum(roots, (roots**2).sum(axis=1)))[1]
        return axes, self.noise(axes.T)


def _wishart_spread(rows: Array, group: Array) -> Array:
    """Return tr(A)^2 + tr(A^2) for each group, where A = rows' rows."""
    spread = np.zeros(group.max(initial=-1) + 1)
    for places in equal_groups(group):
        blocks = rows[places]
        gram = blocks.mT @ blocks if blocks.shape[1] > blocks.shape[2] else blocks @ blocks.mT
        spread[group[places[:, 0]]] = np.einsum("gii->g", gram) ** 2 + (gram**2).sum(axis=(1, 2))
    return spread


@dataclass(frozen=True, eq=False, kw_only=True)
class BellMcCaffrey(Sandwich):
    """A corrected sandwich. `white` maps derivatives to the coordinates of the `shares`."""

    bread: Covariance
    white: Array
    shares: Shares

    def degrees_of_freedom(self, jacobian: Matrix) -> Array:
        contrasts = jacobian @ self.white
        variances = np.maximum(self.bread.variances(jacobian), 1e-300)
        return self._blend((contrasts**2).sum(axis=1) / variances, self.shares.noise(contrasts))

    def reference(self, restrictions: Array) -> Reference:
        rows = whitener(restrictions @ self.bread.times(restrictions.T)).T @ restrictions
        contrasts = rows @ self.white
        inside = (contrasts**2).sum() / len(rows)
        df = self._blend(inside, self.shares.joint_noise(contrasts))
        return Reference.hotelling(len(restrictions), float(df))

    def _blend(self, inside: Array, noise: Array | float) -> Array:
        """What lies outside the whitened directions has the design's degrees of freedom."""
        weight = np.minimum(inside, 1) ** 2
        return 1 / np.clip(weight * noise + (1 - weight) / self.df, max(1 / self.df, 1e-9), 1)


def corrected(
    plain: Sandwich,
    bread: Covariance,
    white: Array,
    axes: Axes,
    units: SamplingUnits,
    totals: Matrix,
    weights: tuple[Array, float],
) -> Sandwich:
    """Correct a sandwich, given each unit's total score.

    `weights` holds the mean sampling weight of each unit, and that of all the light ones.
    """
    if not len(axes.values):
        return plain
    vectors, values, _ = axes
    heavy, unit = np.unique(axes.unit, return_inverse=True)
    strata, stratum = np.unique(units.stratum[heavy], return_inverse=True)
    copies, others = units.multiplicity[heavy], np.maximum(units.sampled[strata] - 1, 1)
    mass = values * copies[unit]
    excess = values - (_in_stratum(vectors, mass, stratum[unit]) - values) / others[stratum[unit]]
    alone = values > _ALONE
    excess[alone] = 0

    scores = totals[heavy]
    along = ((scores @ white)[unit] * vectors).sum(axis=1)
    moved = summed_by(vectors, unit, len(heavy), along * (1 / np.sqrt(1 - excess) - 1)) @ white.T
    before = bread.times(dense(scores).T).T
    factor = units.factors[strata]
    change = _added(before, moved, factor[stratum] * copies)
    if len(units.sampled) > 1:  # One stratum's scores sum to zero, and are not centred again.
        sums = summed_by(totals, units.stratum, len(units.sampled), units.multiplicity)[strata]
        shifts = summed_by(moved, stratum, len(strata), copies)
        change -= _added(bread.times(dense(sums).T).T, shifts, factor / units.sampled[strata])

    # A unit alone in a direction has no score there, so the model's variance stands in.
    spread = (weights[0][heavy] * units.unsampled[strata][stratum])[unit]
    roots = vectors * np.sqrt(values * spread)[:, None]
    blind = roots[alone] @ white.T
    rest = weights[1] * (np.eye(white.shape[1]) - outer_sum(vectors, mass))
    rest += roots[alone].T @ roots[alone]
    roots[alone] = 0
    return BellMcCaffrey(
        Covariance(plain.covariance.matrix + change + blind.T @ blind),
        plain.name,
        plain.df,
        plain.why_no_ratio,
        plain.has_likelihood,
        blind if blind.any() else None,
        bread=bread,
        white=white,
        shares=Shares(roots, excess, unit, copies, stratum, others, rest),
    )


def _in_stratum(vectors: Array, mass: Array, stratum: Array) -> Array:
    """Return v' L v for each axis v, where L is the share of its whole stratum."""
    found = np.empty(len(mass))
    for places in equal_groups(stratum):
        blocks = vectors[places]
        scaled = blocks * np.sqrt(mass[places])[..., None]
        if blocks.shape[1] > blocks.shape[2]:
            found[places] = (blocks @ (scaled.mT @ scaled) * blocks).sum(axis=2)
        else:
            found[places] = ((blocks @ scaled.mT) ** 2).sum(axis=2)
    return found


def _added(rows: Array, changes: Array, weights: Array) -> Array:
    """Return how the weighted sum of the rows' outer products grows when they change."""
    half = (rows + changes / 2).T @ (changes * weights[:, None])
    return half + half.T
