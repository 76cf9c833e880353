"""Rubin's rules: the variance within m imputations, plus (1 + 1/m) times that between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cutpoints.inference.covariance import Covariance
from cutpoints.inference.variances.variance import Reference, Variance
from cutpoints.likelihood.columns import Matrix
from cutpoints.likelihood.links import Array


class Pooling(NamedTuple):
    """Pooled estimates, with each one's fraction of missing information."""

    estimate: Array
    se: Array
    df: Array
    fmi: Array


@np.errstate(all="ignore")
def rubins_rules(values: Array, variances: Array, complete_df: Array | float) -> Pooling:
    """Pool along the first axis, on the degrees of freedom of Barnard and Rubin (1999)."""
    count = len(values)
    between = (1 + 1 / count) * values.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    share = np.where(total > 0, between / total, 0)
    df = barnard_rubin(share, count, complete_df)
    fmi = np.where(total > 0, share + (1 - share) * 2 / (df + 3), np.nan)
    return Pooling(values.mean(axis=0), np.sqrt(total), df, fmi)


@np.errstate(all="ignore")
def barnard_rubin(share: Array, count: int, complete_df: Array | float) -> Array:
    """Return the degrees of freedom of a variance of which `share` lies between imputations."""
    observed = (1 - 2 / (complete_df + 3)) * complete_df * np.maximum(1 - share, 1e-3)
    return 1 / (share**2 / (count - 1) + 1 / observed)


@np.errstate(divide="ignore")
def typical_df(each: Sequence, most: float) -> Array:
    """Return the harmonic mean of the imputations' own degrees of freedom, none above `most`."""
    return 1 / np.mean(1 / np.minimum(each, most), axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rubin(Variance):
    """The variance of the mean of `thetas`, whose own variances are `parts`."""

    parts: tuple[Variance, ...]
    thetas: Array
    test_name, from_model = "D1", False

    @classmethod
    def of(cls, parts: Sequence[Variance], thetas: Array, residual_df: float) -> Self:
        """`residual_df` is the most that a complete table could have."""
        count, first = len(parts), parts[0]
        within = sum(part.covariance.matrix for part in parts) / count
        blind = [part.blind for part in parts if part.blind is not None]
        return cls(
            Covariance(within + (1 + 1 / count) * np.atleast_2d(np.cov(thetas.T))),
            "pooled" if first.from_model else f"pooled {first.name}",
            min(residual_df, *(part.df for part in parts)),
            "imputations are pooled by their estimates and errors, not by their likelihoods",
            has_likelihood=False,
            blind=np.vstack(blind) / np.sqrt(count) if blind else None,
            parts=tuple(parts),
            thetas=thetas,
        )

    def degrees_of_freedom(self, jacobian: Matrix) -> Array:
        within = np.array([part.covariance.variances(jacobian) for part in self.parts])
        df = typical_df([part.degrees_of_freedom(jacobian) for part in self.parts], self.df)
        return rubins_rules((jacobian @ self.thetas.T).T, within, df).df

    def restricted(self, theta: Array) -> Array:
        own = [part.restricted(at) for part, at in zip(self.parts, self.thetas, strict=True)]
        return theta + np.mean(own - self.thetas, axis=0)

    def spread_limits(
        self, label: str, value: float, se: float, level: float
    ) -> tuple[float, float] | None:
        each = [found for x in self.parts if (found := x.spread_limits(label, value, se, level))]
        return tuple(np.mean(each, axis=0)) if each else None

    def joint(self, restrictions: Array) -> Array:
        """D1 takes the variance between to be a multiple of that within, as m is seldom large."""
        within, increase = self._increase(restrictions)
        return (1 + increase) * within

    def reference(self, restrictions: Array) -> Reference:
        if len(restrictions) == 1:  # The square of the t test in the table.
            return Reference(float(self.degrees_of_freedom(restrictions)[0]))
        own = [part.reference(restrictions) for part in self.parts]
        if not all(each.df > 0 for each in own):
            return Reference(0)
        complete_df = float(typical_df([each.df for each in own], self.df))
        df = _d1_df(len(restrictions), len(own), self._increase(restrictions)[1], complete_df)
        return Reference(df, float(np.mean([each.scale for each in own])))

    def _increase(self, restrictions: Array) -> tuple[Array, float]:
        """Return the covariance within imputations, and the mean relative increase r."""
        within = np.mean([part.joint(restrictions) for part in self.parts], axis=0)
        between = np.atleast_2d(np.cov(restrictions @ self.thetas.T))
        se = np.sqrt(within.diagonal()) + 1e-300
        ratio = np.linalg.lstsq(within / se / se[:, None], between / se / se[:, None])[0]
        return within, (1 + 1 / len(self.parts)) * np.trace(ratio) / len(within)


def _d1_df(restrictions: int, count: int, increase: float, complete_df: float) -> float:
    """Return the denominator's degrees of freedom, as in Reiter (2007), Biometrika 94, 502-508."""
    t, v = restrictions * (count - 1), complete_df * (complete_df + 1) / (complete_df + 3)
    if t > 4 and (far := v - 4 * (1 + (a := increase * t / (t - 2)))) > 4:
        near, b = far + 2 * (1 + a), 1 + a
        terms = near / b**2 + 8 * near / (b * far) + 4 / b + 4 / near + 16 * near / far**2 + 8 / far
        return 4 + far / (1 + a * a * terms / (t - 4))
    # His series needs more than these. Join the large-sample form to the observed data's.
    share = increase / (1 + increase)
    return 1 / (share**2 / (t * (1 + 1 / restrictions) / 2) + 1 / (v * (1 - share)))
