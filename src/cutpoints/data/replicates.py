"""Replicate weights, which surveys publish in place of their clusters and strata."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutpoints import choices
from cutpoints.data.missing import blanked
from cutpoints.data.view.selecting import select_columns
from cutpoints.data.weights import Weights, as_numbers
from cutpoints.errors import DataError, ModelError, check_choice, listing
from cutpoints.inference.variances.replicates import ReplicateUnits
from cutpoints.inference.variances.sandwich import SamplingUnits
from cutpoints.likelihood.links import Array

_FURTHEST_TOTAL = 10  # Each replicate estimates the same population's size.


@dataclass(frozen=True, repr=False)
class Replicates:
    """Columns of replicate weights, and how they were made.

    A variance is `scale` times the sum of `rscales` times each replicate estimate's squared
    distance from the full sample's, as in R's `svrepdesign` with `mse = TRUE`.

    Parameters
    ----------
    columns
        Their names, or a pattern such as `"repwt*"`, which leaves out the column of `weights=`.
    method
        For R replicates, the scale is (R - 1) / R for "jk1", 1 for "jkn", 1 / R for "brr",
        1 / (R (1 - rho)^2) for "fay", 1 / (R - 1) for "bootstrap" and 4 / R for "sdr".
    rho
        Fay's coefficient.
    scale
        Replaces the method's own.
    rscales
        A factor for each replicate, or one for all. "jkn" needs them: (n - 1) / n for a stratum
        of n units, or 1 for a paired jackknife (JK2).
    df
        The design's degrees of freedom, if its makers state them. By default the rank of the
        replicate weights less one.
    combined
        False if the columns are factors that multiply the sampling weights.

    References
    ----------
    Wolter (2007). Introduction to Variance Estimation, 2nd edition. Springer.

    Examples
    --------
    >>> kept = {f"rep{r}": survey.index % 10 != r for r in range(10)}
    >>> jackknife = cp.Replicates("rep*", "jk1", combined=False)
    >>> model = cp.Ordinal("answer ~ age + sex", survey.assign(**kept), replicates=jackknife)
    >>> model.fit().coef.round(2).to_dict()
    {'age': 0.03, 'sex[T.male]': -1.1}
    """

    columns: str | Sequence[str]
    method: choices.Replication
    _: KW_ONLY
    rho: float | None = None
    scale: float | None = None
    rscales: float | Sequence[float] | None = None
    df: float | None = None
    combined: bool = True

    def __post_init__(self) -> None:
        check_choice("method", self.method, choices.Replication)
        if isinstance(self.columns, pd.DataFrame) or np.ndim(self.columns) > 1:
            raise ModelError("Replicates takes the names of columns. Add the values to the data.")
        if not isinstance(self.columns, str):
            object.__setattr__(self, "columns", list(self.columns))
        for name in ("rho", "scale", "rscales", "df"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, _checked(name, given))
        if (self.method == "fay") != (self.rho is not None):
            raise ModelError(
                "Fay's method, and no other, takes the coefficient that the survey's guide gives, "
                "often 0.5 (rho=)."
            )
        if self.method == "jkn" and self.rscales is None and self.scale is None:
            raise ModelError(
                "A stratified jackknife needs each replicate's factor from the survey's guide: "
                "(n - 1) / n for a stratum of n units, or 1 for a paired jackknife (rscales=)."
            )

    def __repr__(self) -> str:
        options = [(each.name, getattr(self, each.name), each.default) for each in fields(self)[2:]]
        given = [f", {name}={value!r}" for name, value, default in options if value != default]
        return f"Replicates({self.columns!r}, {self.method!r}{''.join(given)})"

    def __str__(self) -> str:
        names = self.columns
        shown = names if isinstance(names, str) else " to ".join(map(str, names[:1] + names[-1:]))  # type: ignore[operator]
        return f"{shown} ({self.method})"

    def coefficients(self, count: int) -> Array:
        """Return what multiplies each of `count` replicates' squared deviation."""
        if isinstance(self.rscales, list) and len(self.rscales) != count:
            raise ModelError(
                f"There are {count:,} replicate weights but {len(self.rscales):,} factors. Give "
                "one for each, or one for all (rscales=)."
            )
        usual = {
            "jk1": (count - 1) / count,
            "jkn": 1,
            "brr": 1 / count,
            "fay": 1 / (count * (1 - (self.rho or 0)) ** 2),
            "bootstrap": 1 / (count - 1),
            "sdr": 4 / count,
        }
        each = np.broadcast_to(1.0 if self.rscales is None else self.rscales, count)
        return (self.scale or usual[self.method]) * each


def _checked(name: str, given: Any) -> Any:
    values, top = np.asarray(given), 1 if name == "rho" else np.inf
    fits = values.dtype.kind in "iuf" and values.ndim <= (name == "rscales")
    if not (fits and ((values >= 0) & (values < top)).all() and (name == "rho" or values.any())):
        wanted = "a number from 0 to below 1" if name == "rho" else "above 0"
        raise ModelError(f"{name}={given!r} must be {wanted}.")
    return values.tolist()


class ReplicateWeights(NamedTuple):
    """Every row's replicate weights, as (replicate, row), on the scale of its sampling weight."""

    design: Replicates
    names: tuple[str, ...]
    values: Array

    def units(self, independent: SamplingUnits, used: Array, weights: Weights) -> ReplicateUnits:
        """Add the replicates of the `used` rows to those rows as independent respondents."""
        replicates = self.values if used.all() else self.values.compress(used, axis=1)
        return ReplicateUnits(
            *(getattr(independent, each.name) for each in fields(SamplingUnits)),
            names=self.names,
            replicates=replicates / weights[used].scale,
            coefficients=self.design.coefficients(len(self.names)),
            stated_df=self.design.df,
        )


def read_replicates(
    frame: pd.DataFrame, design: Any, weights: Weights, others: dict[str, str], missing: Any
) -> ReplicateWeights:
    """Read the replicates, given the `others` among the design's columns. They may be negative."""
    if not isinstance(design, Replicates):
        raise ModelError("replicates= takes cp.Replicates(columns, method).")
    if clash := [role for role in others if role != "weights"]:
        raise ModelError(
            f"Replicate weights already say how the sample was drawn, so leave out {clash[0]}=."
        )
    if design.combined and not others:
        raise ModelError("Replicate weights need the full sample's weights as well (weights=).")
    own = str(others.get("weights")).casefold()
    names = [name for name in select_columns(frame, design.columns) if str(name).casefold() != own]
    if len(names) < 2:
        raise DataError(f"A variance needs several replicate weights, not just {listing(names)}.")
    values = np.array([as_numbers(blanked(frame, name, missing), "weights") for name in names])
    counted = weights.each > 0
    values[:, ~counted] = 0
    if (lacking := ~np.isfinite(values.sum(axis=1))).any():
        raise DataError(
            f"The replicate weights {listing(np.array(names)[lacking])} are blank or infinite for "
            "people who have a sampling weight. Someone whom a replicate leaves out needs a 0."
        )
    full = np.where(counted, weights.each, 0)
    if not design.combined:
        values *= full
    totals = values.sum(axis=1)
    usual = np.median(totals)
    if (odd := ~((totals > usual / _FURTHEST_TOTAL) & (totals < usual * _FURTHEST_TOTAL))).any():
        raise DataError(
            f"The total of {listing(np.array(names)[odd])} is zero or far from those of the other "
            "replicate weights. If it is not one of them, list the columns or narrow the pattern."
        )
    values *= full.sum() / totals.mean()
    _check_combination(design, values.mean(axis=0)[counted], full[counted])
    design.coefficients(len(names))
    return ReplicateWeights(design, tuple(names), values)


def _check_combination(design: Replicates, average: Array, full: Array) -> None:
    """A person's replicate weights average near their own, so log on log has a slope near one."""
    logs = np.log([full[average > 0], average[average > 0]])
    (own, shared), (_, other) = np.cov(logs)
    # Weights that vary less than the replicates' noise can show nothing, and do little harm.
    if own < 1e-6 or own < other - shared**2 / own or abs(shared / own - 1) < 0.7:
        return
    raise DataError(
        "The replicate columns do not follow the sampling weights. Check that they belong to "
        "those weights; if they are factors that multiply them, say so (combined=False)."
        if design.combined
        else "The replicate columns already include the sampling weights. Leave out combined=False."
    )
