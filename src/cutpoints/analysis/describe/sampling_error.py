"""One item's shares in each group, with their covariance under the way the rows were drawn."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from cutpoints.analysis.grouping import cross_tabulate
from cutpoints.data.cases import Cases
from cutpoints.inference.variances.replicates import ReplicateUnits
from cutpoints.inference.variances.rubin import barnard_rubin, typical_df
from cutpoints.inference.variances.sandwich import SamplingUnits
from cutpoints.likelihood.links import Array


@dataclass(frozen=True)
class EstimatedShares:
    """All that intervals and tests need to know of a sample. Groups run down the first axis.

    Attributes
    ----------
    totals, people
        The weight at each answer, and the number who answered.
    covariance
        Of the shares, as (group, answer, group, answer); None for a simple random sample.
    size
        The size of a simple random sample that is as precise, if only the weights mattered (Kish).
    inflation, df
        What undoes the bias of a group's variance, and that variance's degrees of freedom.
        The first is NaN if the design cannot give the group a variance.
    design_df
        The degrees of freedom of the whole design.
    clustered
        Whether people were drawn in clusters.
    """

    totals: Array
    people: Array
    covariance: Array | None
    size: Array
    inflation: Array
    df: Array
    design_df: float = np.inf
    clustered: bool = False

    @property
    def shares(self) -> Array:
        """Each answer's share of its group; NaN where nobody answered."""
        whole = self.totals.sum(axis=1, keepdims=True)
        return self.totals / np.where(whole > 0, whole, np.nan)

    def variances(self, scores: Array) -> Array:
        """Return the variance of the (group, quantity) averages of (quantity, answer) scores."""
        if self.covariance is None:
            return spread(self.shares[:, None], scores) / np.maximum(self.people, 1)[:, None]
        within = np.einsum("gjgk->gjk", self.covariance)
        found = np.maximum(np.einsum("qj,gjk,qk->gq", scores, within, scores), 0)
        return np.where(spread(self.shares[:, None], scores) == 0, 0, found)


def spread(shares: Array, scores: Array) -> Array:
    """Return the variance of one person's score. Answers run along the last axis."""
    # Measured from a score that was given, it is exactly zero if no other was.
    scores, shares = np.broadcast_arrays(scores, shares)
    scores = scores - np.take_along_axis(scores, shares.argmax(axis=-1)[..., None], -1)
    return (shares * (scores - (shares * scores).sum(-1, keepdims=True)) ** 2).sum(-1)


def estimate_shares(
    cases: Cases, groups: Array, answers: Array, shape: tuple[int, int]
) -> EstimatedShares:
    """Estimate from the cases' groups and answers (-1 for none). Only this reads the design."""
    weighting, units = cases.weighting, cases.units
    totals = cross_tabulate(groups, answers, weighting.scaled, shape).astype(float)
    people = cross_tabulate(groups, answers, weighting.counts, shape).sum(axis=1).astype(float)
    if units is None:
        df = np.where(people > 1, people - 1, np.nan)
        return EstimatedShares(totals, people, None, people, people / df, df)
    whole = np.maximum(totals.sum(axis=1), np.finfo(float).tiny)
    given = answers >= 0
    # Each row's part in its group's total: a share's influence is part x (indicator - share).
    part = np.divide(1, whole[groups], out=np.zeros(len(given)), where=given)
    cells = _one_per_row(part, np.where(given, groups * shape[1] + answers, 0), totals.size)
    size, inflation, df = _precision(units, groups, part, weighting.counts, shape[0])
    if isinstance(units, ReplicateUnits):
        covariance, vanishes = _by_replicates(units, cells, totals / whole[:, None])
        inflation[vanishes], most = np.nan, units.degrees_of_freedom
        df = np.minimum(df, most)
        return EstimatedShares(totals, people, covariance, size, inflation, df, most, True)
    raw = units.variance_of_total(cells).reshape(*shape, *shape)
    shares = totals / whole[:, None]
    raw = raw - shares[:, :, None, None] * raw.sum(axis=1, keepdims=True)
    covariance = raw - shares * raw.sum(axis=3, keepdims=True)
    design_df = float(units.sampled.sum() - len(units.sampled))
    clustered = units.unit is not None
    return EstimatedShares(
        totals, people, covariance, size, inflation, np.minimum(df, design_df), design_df, clustered
    )


def _by_replicates(
    units: ReplicateUnits, cells: sparse.csr_array, shares: Array
) -> tuple[Array, Array]:
    """Return the shares' covariance, and which groups some replicate leaves empty."""
    totals = (units.replicates @ cells).reshape(-1, *shares.shape)
    whole = totals.sum(axis=2, keepdims=True)
    deviations = np.where(whole > 0, totals / np.where(whole > 0, whole, 1) - shares, 0)
    covariance = units.spread(deviations.reshape(len(totals), -1))
    return covariance.reshape(2 * shares.shape), (whole <= 0).any(axis=(0, 2))


@np.errstate(divide="ignore", invalid="ignore")
def pooled_shares(parts: list[EstimatedShares]) -> EstimatedShares:
    """Pool imputations by Rubin's rules. A group's answers share their degrees of freedom."""
    if (count := len(parts)) == 1:
        return parts[0]
    first, shares = parts[0], np.nan_to_num([part.shares for part in parts])
    within = np.mean([_covariance(part) for part in parts], axis=0)
    between = (1 + 1 / count) * np.cov(shares.reshape(count, -1).T).reshape(within.shape)
    own, added = (np.einsum("gjgj->g", each) for each in (within, between))
    share = np.nan_to_num(added / (own + added))
    whole, people, size, inflation = np.mean(
        [(x.totals.sum(axis=1), x.people, x.size, x.inflation) for x in parts], axis=0
    )
    most = min(first.design_df, people.sum() - 1)
    return replace(
        first,
        totals=shares.mean(axis=0) * whole[:, None],
        people=people.round(),
        covariance=within + between,
        size=size,
        inflation=inflation,
        df=barnard_rubin(share, count, typical_df([part.df for part in parts], most)),
        design_df=float(barnard_rubin(np.nanmax(share), count, most)),
    )


def _covariance(sample: EstimatedShares) -> Array:
    if sample.covariance is not None:
        return sample.covariance
    shares = np.nan_to_num(sample.shares)
    each = shares[:, :, None] * (np.eye(shares.shape[1]) - shares[:, None])
    return np.einsum("gjk,gh->gjhk", each, np.diag(1 / np.maximum(sample.people, 1)))


def _one_per_row(values: Array, columns: Array, width: int) -> sparse.csr_array:
    return sparse.csr_array((values, columns, np.arange(len(values) + 1)), (len(values), width))


@np.errstate(divide="ignore", invalid="ignore")
def _precision(
    units: SamplingUnits, groups: Array, part: Array, counts: Array | None, count: int
) -> tuple[Array, Array, Array]:
    """Return Kish's size, and Bell and McCaffrey's bias and degrees of freedom, for each group.

    A variance is z'Qz, for units' totals z that have variances v if people are independent. With
    A the design's centring within strata, and a the units' parts of the group,
    Q = (I - 1a')A(I - a1') = A + u1' + 1u'. Its mean is tr(Qv), and its variance 2 tr(QvQv).
    """
    a = part if units.weights is None else part * units.weights
    v = a * (a if counts is None else part)  # A count is that many people, each of weight one.
    if units.unit is None:
        group, stratum, m = groups, units.stratum, units.multiplicity
    else:
        pair, pairs = pd.factorize(units.unit * count + groups)
        group, stratum, m = pairs % count, units.stratum[pairs // count], np.ones(len(pairs))
        a, v = np.bincount(pair, a), np.bincount(pair, v)
    cell, f, n = stratum * count + group, units.factors[stratum], units.sampled[stratum]

    def total(x: Array) -> Array:
        return np.bincount(group, m * x, count)

    def in_stratum(x: Array) -> Array:
        return np.bincount(cell, m * x)[cell]

    b = f * (a - in_stratum(a) / n)
    u, mean_v = total(a * b)[group] / 2 - b, in_stratum(v) / n
    expected = total(v * (f * (1 - 1 / n) + 2 * u))
    square = total(f**2 * v * ((1 - 2 / n) * v + mean_v / n) + 4 * u * v * f * (v - mean_v))
    square += 2 * total(u**2 * v) * total(v) + 2 * total(u * v) ** 2
    true = total(v * units.unsampled[stratum])
    census, known = (true == 0) & (total(v) > 0), expected > 1e-9 * true
    inflation = np.where(census, 1, np.where(known, true / expected, np.nan))
    return 1 / true, inflation, np.where(known, np.maximum(expected**2 / square, 1), np.inf)
