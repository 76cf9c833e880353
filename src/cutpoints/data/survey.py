"""Survey design columns to sampling units."""

import numpy as np
import pandas as pd

from cutpoints.data.predictors import is_factor
from cutpoints.data.weights import Weights
from cutpoints.errors import DataError, listing
from cutpoints.inference.variances.sandwich import SamplingUnits
from cutpoints.likelihood.links import Array


def sampling_units(
    sampled: Array,
    used: Array,
    weights: Weights,
    *,
    cluster: pd.Series | None = None,
    strata: pd.Series | None = None,
    fpc: pd.Series | None = None,
) -> SamplingUnits:
    """Describe how the `used` rows were drawn.

    `sampled` marks every row with a known place in the design. Those that are left out
    of the analysis still count towards their stratum's units.
    """
    rows = np.flatnonzero(sampled)
    stratum, names = np.zeros(len(rows), np.intp), pd.Index(["the sample"])
    if strata is not None:
        stratum, present = pd.factorize(strata.array.codes[rows])
        names = strata.dtype.categories[present]
    in_use = used[rows]
    if cluster is None:
        unit, of_unit = None, stratum[in_use]
        sizes = np.bincount(stratum, weights[rows].counts, len(names))
    else:
        # Surveys reuse unit labels in each stratum.
        all_units, pairs = pd.factorize(
            cluster.array.codes[rows].astype(np.int64) * len(names) + stratum
        )
        unit, of_unit = all_units[in_use], pairs % len(names)
        sizes = np.bincount(of_unit, minlength=len(names))
    unsampled = (
        np.ones(len(names)) if fpc is None else 1 - _fractions(fpc, rows, stratum, sizes, names)
    )
    lonely = (sizes < 2) & (unsampled > 0)
    if lonely.any() or sizes.sum() == len(sizes):
        culprits = listing(names[lonely] if lonely.any() else names)
        where = "The data have" if strata is None else f"In column '{strata.name}', {culprits} has"
        source = "" if cluster is None else f" of '{cluster.name}'"
        raise DataError(
            f"{where} a single sampling unit{source}, so its variance cannot be estimated. "
            "Merge it with a similar stratum, or give it an fpc of 1 if it was sure to be drawn."
        )
    weights = weights[used]
    copies = weights.counts if cluster is None else None
    scores = weights.scaled if copies is None else None
    return SamplingUnits(unit, of_unit, sizes.astype(float), unsampled, scores, copies)


def _fractions(fpc: pd.Series, rows: Array, stratum: Array, sizes: Array, names: pd.Index) -> Array:
    """Read sampling fractions, or population sizes if any value exceeds one."""
    if is_factor(fpc):
        raise DataError(f"Column '{fpc.name}' must hold numbers to serve as fpc.")
    values = fpc.to_numpy()[rows]
    of_stratum = np.zeros(len(names))
    of_stratum[stratum] = values
    varying = np.unique(stratum[~np.isclose(values, of_stratum[stratum], rtol=1e-9)])
    if len(varying):
        raise DataError(
            f"Column '{fpc.name}' (fpc) differs within {listing(names[varying])}. Give each "
            "stratum one population size or sampling fraction, and name the strata with strata=."
        )
    with np.errstate(divide="ignore"):
        fractions = sizes / of_stratum if of_stratum.max() > 1 else of_stratum
    if (wrong := (fractions < 0) | (fractions > 1)).any():
        raise DataError(
            f"Column '{fpc.name}' (fpc) is negative or smaller than the number of units sampled "
            f"in {listing(names[wrong])}. Give only population sizes, or only fractions."
        )
    return fractions
