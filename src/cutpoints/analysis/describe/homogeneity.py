"""Do groups differ in their answers? Pearson's test, or Rao and Scott's under a design."""

from typing import NamedTuple

import numpy as np
from scipy import special

from cutpoints.analysis.describe.sampling_error import EstimatedShares, spread
from cutpoints.likelihood.links import Array

_LEAST_EXPECTED = 5
_SHUFFLES = 9_999
_MOST_SHUFFLED_CELLS = 10_000_000


class GroupTest(NamedTuple):
    """A chi-square statistic, or an F if it has `df_denominator`; or why there is neither."""

    statistic: float = np.nan
    df: float = np.nan
    df_denominator: float = np.nan
    p_value: float = np.nan
    method: str = ""
    note: str = ""


def compare_groups(sample: EstimatedShares, scores: Array | None, small_sample: bool) -> GroupTest:
    """Test that every group has the same shares, or the same average of `scores`."""
    design = sample.covariance is not None
    groups = (sample.people > 0) & ~(design & np.isnan(sample.inflation))
    note = "Groups in a single sampling unit are left out." * bool(sample.people[~groups].any())
    given = sample.totals[groups].sum(axis=0) > 0
    # Answers that score alike are one column.
    values = np.arange(len(given)) if scores is None else scores
    distinct = np.unique(values[given])
    merge = (values[:, None] == distinct).astype(float)
    if groups.sum() < 2 or len(distinct) < 2:
        lack = "Fewer than two groups can be compared." if groups.sum() < 2 else "Nobody differs."
        return GroupTest(note=f"{lack} {note}".strip())
    joint, people = (
        sample.totals[groups] @ merge / sample.totals[groups].sum(),
        sample.people[groups],
    )
    means = None if scores is None or len(distinct) == 2 else distinct
    distance = float(_distance(joint, means))
    df = (len(joint) - 1) * (len(distinct) - 1 if means is None else 1)
    if design or means is not None:
        test = _rao_scott(sample, groups, merge, joint, means, distance, small_sample)
        chi_square = test.statistic * df
    else:
        chi_square = people.sum() * distance
        test = GroupTest(chi_square, df, np.nan, special.chdtrc(df, chi_square), "Pearson")
    if small_sample and people.min() * joint.sum(axis=0).min() < _LEAST_EXPECTED:
        test = _shuffled(test, chi_square, joint, people, means)
    return test._replace(note=f"{test.note} {note}".strip())


def _distance(joint: Array, means: Array | None) -> Array:
    """Return Pearson's X² over n, or else the share of the scores' variance between groups."""
    rows, columns = joint.sum(axis=-1), joint.sum(axis=-2)
    if means is None:
        expected = rows[..., None] * columns[..., None, :]
        return ((joint - expected) ** 2 / expected).sum(axis=(-2, -1))
    between = (joint @ means - rows * (columns @ means)[..., None]) ** 2 / rows
    return between.sum(axis=-1) / spread(columns, means)


def _rao_scott(
    sample: EstimatedShares,
    groups: Array,
    merge: Array,
    joint: Array,
    means: Array | None,
    distance: float,
    small_sample: bool,
) -> GroupTest:
    """Refer the distance to an F with its first two moments (Rao and Scott, 1984).

    The distance is |Pq|², for standardised cells q with covariance S and a projection P off the
    margins. So its mean is tr(PS), and its degrees of freedom are tr(PS)² / tr(PSPS). For mean
    scores without a design this is the test of Brown and Forsythe (1974).
    """
    weight, overall, count = joint.sum(axis=1), joint.sum(axis=0), len(joint)
    if means is None:
        # As R and Stata do, standardise by the observed cells, unless some are empty.
        root = np.sqrt(joint if joint.all() else np.outer(weight, overall))
        scale, columns = weight[:, None] / root, merge
        margins = np.c_[
            np.repeat(np.eye(count), len(overall), 0),
            np.tile(np.eye(len(overall))[:, 1:], (count, 1)),
        ]
        basis = np.linalg.qr(root.reshape(-1, 1) * margins)[0]
    else:
        basis, columns = np.sqrt(weight)[:, None], merge @ means[:, None]
        scale = basis / np.sqrt(spread(overall, means))
    if small_sample or sample.covariance is None:
        scale = scale * np.sqrt(np.nan_to_num(sample.inflation[groups]))[:, None]
    if sample.covariance is None:
        covariance, method = np.diag(sample.variances(columns.T)[groups, 0]), "Brown-Forsythe"
    else:
        kept = sample.covariance[groups][:, :, groups]
        covariance = np.einsum("ja,gjhk,kb->gahb", columns, kept, columns, optimize=True)
        covariance, method = covariance.reshape(scale.size, -1), "Rao-Scott"
    own = covariance * np.outer(scale, scale)
    effects = own - basis @ (basis.T @ own)
    if not (trace := np.trace(effects)) > 1e-9 / sample.people.sum():
        return GroupTest(method=method, note="The answers have no sampling variance within groups.")
    df, within = trace**2 / (effects * effects.T).sum(), sample.design_df
    if small_sample or sample.covariance is None:  # Satterthwaite's sum of the groups' own
        parts = (1 - weight) * np.diag(own).reshape(count, -1).sum(axis=1)
        pooled = parts.sum() ** 2 / np.nansum(parts**2 / sample.df[groups])
        within = min(within, pooled / min(count - 1, df))
    statistic = distance / trace
    return GroupTest(statistic, df, df * within, special.fdtrc(df, df * within, statistic), method)


def _shuffled(
    test: GroupTest, chi_square: float, joint: Array, people: Array, means: Array | None
) -> GroupTest:
    """In a thin table, also ask how often shuffling people among groups gives such a distance.

    That is the exact test for a simple random sample's shares. Otherwise the larger p stands.
    """
    from scipy.stats import random_table

    rows, total = people.astype(np.int64), people.sum()
    columns = np.maximum(np.round(joint.sum(axis=0) * total), 1).astype(np.int64)
    while excess := int(columns.sum() - total):
        columns[columns.argmax()] -= min(excess, columns.max() // 2)
    shuffles = int(np.clip(_MOST_SHUFFLED_CELLS // joint.size, 199, _SHUFFLES))
    # The seed is fixed, so that the same table always gives the same p.
    tables = random_table.rvs(rows, columns, size=shuffles, random_state=np.random.default_rng(0))
    observed = total * _distance(joint, means)
    if test.method == "Rao-Scott":
        observed = np.fmin(observed, chi_square)
    beyond = (total * _distance(tables / total, means) >= observed * (1 - 1e-9)).sum()
    p_value = (beyond + 1) / (shuffles + 1)
    if test.method == "Pearson":
        return test._replace(p_value=p_value, method="Pearson, permuted")
    if p_value > test.p_value:
        return test._replace(p_value=p_value, method=f"{test.method}, permuted")
    return test
