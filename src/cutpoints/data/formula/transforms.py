"""The functions that a formula can call: formulaic's, within limits, and R's natural spline."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS, C, stateful_transform
from formulaic.transforms.contrasts import TreatmentContrasts
from formulaic.utils.sentinels import UNSET

from cutpoints.data.predictors import shown_order
from cutpoints.errors import ModelError

MAX_BASIS = 200
MAX_FACTOR_LEVELS = 1_000


@stateful_transform
def ns(
    x: Any,
    df: int | None = None,
    knots: Any = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    _state: Any = None,
) -> dict[int, Any]:
    """Return a natural cubic spline's columns, equal to those of R's `splines::ns`.

    They span the cubic B-splines, less the first, whose second derivative is zero at both
    bounds. Beyond the bounds they are straight lines.
    """
    from scipy.interpolate import BSpline

    x = np.asarray(x, dtype=float)
    if not _state:
        finite = x[np.isfinite(x)]
        low = finite.min() if lower_bound is None else lower_bound
        high = finite.max() if upper_bound is None else upper_bound
        if knots is None:
            knots = _quantile_knots(finite, 1 if df is None else df, low, high)
        elif df is not None:
            raise ValueError("give df or knots, not both")
        inner = np.sort(np.ravel(knots))
        if not (low < high and ((low < inner) & (inner < high)).all()):
            raise ValueError(
                f"the knots must lie strictly between {low:g} and {high:g}. If most rows share "
                "one value, choose the knots yourself with knots=[...]"
            )
        _state["knots"] = np.r_[[low] * 4, inner, [high] * 4]
    knots = _state["knots"]
    splines = np.eye(len(knots) - 4)[:, 1:]
    curvature = BSpline(knots, splines, 3)(knots[[0, -1]], nu=2)
    natural = BSpline(knots, splines @ np.linalg.qr(curvature.T, "complete")[0][:, 2:], 3)
    inside = x.clip(knots[0], knots[-1])
    basis = natural(inside) + (x - inside)[:, None] * natural(inside, nu=1)
    return dict(enumerate(basis.T, 1))


def _quantile_knots(x: Any, df: int, low: float, high: float) -> Any:
    if df < 1 or df != int(df):
        raise ValueError("df must be a whole number from 1 up")
    knots = np.quantile(x[(low <= x) & (x <= high)], np.linspace(0, 1, int(df) + 1)[1:-1])
    # Ties can put a knot on a bound. As in R, it moves an eighth of the way to the next knot.
    for bound in (low, high):
        if len(others := knots[knots != bound]):
            knots[knots == bound] += (others[np.argmin(abs(others - bound))] - bound) / 8
    return knots


def categorical(data: Any, contrasts: Any = None, **options: Any) -> Any:
    """Mark a column as a factor, as C() does, with a scale's dummies from low to high."""
    if contrasts is None or contrasts is TreatmentContrasts:
        contrasts = TreatmentContrasts()
    # The numbers of other contrasts depend on the order of the levels.
    plain = type(contrasts) is TreatmentContrasts and "levels" not in options
    if plain and isinstance(dtype := getattr(data, "dtype", None), pd.CategoricalDtype):
        base = dtype.categories[0] if contrasts.base is UNSET else contrasts.base
        levels = list(dtype.categories[shown_order(dtype)])
        return C(data, TreatmentContrasts(base), levels=levels, **options)
    return C(data, contrasts, **options)


def _limited(name: str, function: Callable, most: int) -> Callable:
    """Refuse an absurd number of columns before any of them is built."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def checked(*args: Any, **options: Any) -> Any:
        given = signature.bind(*args, **options).arguments
        sizes = [given.get(size) or 0 for size in ("degree", "df", "levels")]
        if (size := max(*sizes, np.size(given.get("knots", ())))) > most:
            raise ModelError(
                f"{name}() is asked for {size:,} columns, and the limit is {most:,}. "
                "Ask for fewer: a curve seldom needs more than 5."
            )
        return function(*args, **options)

    return checked


SPLINES = ("bs", "cc", "cr", "cs", "ns")

FUNCTIONS: dict[str, Any] = {**TRANSFORMS, "ns": ns}
FUNCTIONS |= {name: _limited(name, FUNCTIONS[name], MAX_BASIS) for name in ("poly", *SPLINES)}
FUNCTIONS["hashed"] = _limited("hashed", FUNCTIONS["hashed"], MAX_FACTOR_LEVELS)

LEARNING = ("center", "scale", "standardize", "poly", *SPLINES)
"""The functions that learn constants from the fitted rows, and keep them in `_state`."""
