"""Errors and tests for a multilevel fit with few groups.

Maximum likelihood takes a group variance for known, and underestimates it. Near the fit the
model is a linear mixed one, with V the covariance of its working responses, and that gives
both cures: one scoring step towards the REML variances, and Satterthwaite's degrees of freedom.
For G equal groups and k group-level columns, the constant among them, the variance of such a
coefficient grows by G / (G - k) and has G - k degrees of freedom, as in the analysis of variance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from cutpoints.inference.covariance import Covariance
from cutpoints.inference.variances.leverage import whitener
from cutpoints.inference.variances.variance import Reference, Variance
from cutpoints.likelihood.columns import Matrix, dense
from cutpoints.likelihood.links import Array


class Effects(NamedTuple):
    """A grouping in the working model."""

    columns: sparse.csr_array  # Z: (root of the information, group and effect)
    root: Array  # L, where the effects of a group have the covariance L L'
    labels: Sequence[str]  # of each effect's standard deviation
    start: int  # of L's entries among the parameters

    def absorbed(self, rows: Matrix) -> Matrix:
        """Return (I + Z L L' Z')^(-1/2) rows: the roots once these effects are integrated out."""
        width = len(self.root)
        count = self.columns.shape[1] // width
        scaled = self.columns @ sparse.kron(sparse.eye_array(count), self.root, "csr")
        blocks = (scaled.T @ scaled) @ np.tile(np.eye(width), (count, 1))
        values, vectors = np.linalg.eigh(blocks.reshape(count, width, width))
        grown = np.sqrt(1 + np.maximum(values, 0))[:, None]
        shrink = vectors / (grown * (1 + grown)) @ vectors.mT
        middle = sparse.bsr_array((shrink, np.arange(count), np.arange(count + 1)))
        return rows - scaled @ (middle @ (scaled.T @ rows))


class Spread(NamedTuple):
    """One effect's variance, seen as a mean square less the noise in a group's mean."""

    df: float
    divisor: float  # what maximum likelihood divides by in place of `df`
    mean_square: float
    row: slice  # its row of L, among the parameters

    def sd(self, theta: Array, divisor: Array | float) -> Array:
        """Return the internal standard deviation if the sum of squares had another divisor."""
        change = self.mean_square * (self.divisor / divisor - 1)
        return np.sqrt(np.maximum(theta[self.row] @ theta[self.row] + change, 0))


@dataclass(frozen=True, eq=False, kw_only=True)
class FewGroups(Variance):
    """The model's variance, allowing for group variances that are themselves estimated.

    Attributes
    ----------
    textbook
        The inverse information.
    noise
        Independent parts of its sampling error: Var(c' textbook c) is the sum of (c' N c)^2.
    spreads
        Each standard deviation that can be estimated, by its label.
    """

    textbook: Covariance
    noise: Sequence[Covariance]
    spreads: Mapping[str, Spread]

    def degrees_of_freedom(self, jacobian: Matrix) -> Array:
        variances = np.maximum(self.textbook.variances(jacobian), 1e-150)
        scatter = sum((part.variances(jacobian) / variances) ** 2 for part in self.noise)
        return 1 / np.clip(np.nan_to_num(scatter) / 2, 1e-9, 1) * np.ones(len(variances))

    def reference(self, restrictions: Array) -> Reference:
        return Reference(self._df_and_growth(restrictions)[0])

    def as_regression(self, restrictions: Array) -> tuple[float, float]:
        df, growth = self._df_and_growth(restrictions)
        return df, growth * df

    def ratio_roots(self, label: str, slopes: Array, level: float) -> tuple[float, float]:
        if label not in self.spreads:
            return super().ratio_roots(label, slopes, level)
        ratios = self._variance_ratios(label, level)
        low, high = np.sqrt(self.spreads[label].divisor * (np.log(ratios) + 1 / ratios - 1))
        return float(low if ratios[0] < 1 else 1e-3), float(high)

    def restricted(self, theta: Array) -> Array:
        moved = theta.copy()
        for spread in self.spreads.values():
            # The step assumes that the likelihood is level, and at a spread of zero it is not.
            if sd := np.linalg.norm(theta[spread.row]):
                moved[spread.row] *= spread.sd(theta, spread.df) / sd
        return moved

    def plausible(self, theta: Array, count: int, rng: np.random.Generator) -> Array:
        draws = super().plausible(theta, count, rng)
        # As in a t distribution, a variance is its sum of squares over a chi-square.
        for spread in self.spreads.values():
            row, sd = draws[:, spread.row], spread.sd(theta, rng.chisquare(spread.df, count))
            row[~row.any(axis=1), -1] = 1
            row *= (sd / np.linalg.norm(row, axis=1))[:, None]
        return draws

    def spread_limits(
        self, label: str, value: float, se: float, level: float
    ) -> tuple[float, float] | None:
        if label not in self.spreads or not se > 0:
            return None
        # The variance of a group's mean, t, has the standard error t sqrt(2 / n) = 2 value se.
        of_mean = value * se * np.sqrt(2 * self.spreads[label].divisor)
        squares = value**2 + of_mean * (self._variance_ratios(label, level) - 1)
        low, high = np.sqrt(np.maximum(squares, 0))
        return float(min(low, value)), float(high)

    def _variance_ratios(self, label: str, level: float) -> Array:
        """Return the chi-square limits for the variance of a group's mean, over its estimate."""
        df, divisor, *_ = self.spreads[label]
        return divisor / special.chdtri(df, np.array([1 - level, 1 + level]) / 2)

    def _df_and_growth(self, restrictions: Array) -> tuple[float, float]:
        """Average over the directions that the correction enlarges most and least."""
        rows = whitener(restrictions @ self.textbook.times(restrictions.T)).T @ restrictions
        if not len(rows):
            return 1e9, 1.0
        growth, axes = np.linalg.eigh(rows @ self.covariance.times(rows.T))
        return 1 / np.mean(1 / self.degrees_of_freedom(axes.T @ rows)), growth.mean()


def few_groups(textbook: Covariance, rows: Matrix, groupings: Sequence[Effects]) -> FewGroups:
    """Correct the inverse information B, given the roots X of the information without effects."""
    columns = sparse.hstack([grouping.columns for grouping in groupings], "csr")
    gram = dense(columns.T @ columns)
    counts = [g.columns.shape[1] // len(g.root) for g in groupings]
    prior = sparse.block_diag(
        [
            sparse.kron(sparse.eye_array(count), g.root @ g.root.T)
            for g, count in zip(groupings, counts, strict=True)
        ]
    )
    # Q = Z' V^-1 Z and U = Z' V^-1 X. REML has P = Q - U B U' where maximum likelihood has Q.
    factor = linalg.lu_factor(np.eye(len(gram)) + gram @ prior)
    full, cross = (linalg.lu_solve(factor, part) for part in (gram, dense(columns.T @ rows)))
    carried = textbook.times(cross.T).T
    left = full - carried @ cross.T

    # Each variance or covariance is named by the places of its two effects in every group.
    entries, blind, spreads, start = [], [np.zeros((0, cross.shape[1]))], {}, 0
    for grouping, count in zip(groupings, counts, strict=True):
        width = len(grouping.root)
        places, free = start + np.arange(count * width).reshape(count, width).T, []
        start += count * width
        for k, (own, label) in enumerate(zip(places, grouping.labels, strict=True)):
            q, p = full[np.ix_(own, own)], left[np.ix_(own, own)]
            if count * (p**2).sum() < 0.25 * (q**2).sum():  # The predictors tell every group apart.
                blind.append(whitener(q).T @ carried[own])
                continue
            df = np.trace(p) ** 2 / (p**2).sum()
            first, growth = grouping.start + k * (k + 1) // 2, max(np.trace(q) / np.trace(p), 1)
            spreads[label] = Spread(df, df * growth, df / np.trace(p), slice(first, first + k + 1))
            free.append(own)
        entries.append(free)
    pairs = [
        (one, other) for free in entries for k, one in enumerate(free) for other in free[: k + 1]
    ]

    # The covariance of the effects changes at the rate E = e_one e_other' + e_other e_one'.
    # The REML information is tr(P E P E') / 2, and its score at this fit is tr(U B U' E) / 2.
    def block(one: Array, other: Array) -> Array:
        return left[np.ix_(one, other)]

    information = np.array(
        [
            [(block(a, c) * block(b, d) + block(a, d) * block(b, c)).sum() for c, d in pairs]
            for a, b in pairs
        ]
    ).reshape(len(pairs), len(pairs))
    size = np.sqrt(information.diagonal())
    white = whitener(information / np.outer(size, size)) / size[:, None]
    steps = iter(white @ white.T @ [(carried[a] * cross[b]).sum() for a, b in pairs])
    matrix = textbook.matrix.copy()
    for free in filter(None, entries):
        step = np.zeros((len(free), len(free)))
        step[np.tril_indices(len(free))] = [next(steps) for _ in np.tril_indices(len(free))[0]]
        values, vectors = np.linalg.eigh(step + step.T)
        # No variance is made smaller.
        added = np.tensordot((vectors * np.sqrt(np.maximum(values, 0))).T, carried[free], 1)
        added = added.reshape(-1, len(matrix))
        matrix += added.T @ added
    rates = [carried[a].T @ carried[b] + carried[b].T @ carried[a] for a, b in pairs]
    return FewGroups(
        Covariance(matrix),
        blind=np.vstack(blind) if len(blind) > 1 else None,
        textbook=textbook,
        noise=[Covariance(np.tensordot(column, rates, 1)) for column in white.T],
        spreads=spreads,
    )
