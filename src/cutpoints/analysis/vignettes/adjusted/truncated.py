"""The centre of the latent error, given that it fell between two bounds. Arrays only."""

import numpy as np
from scipy import special

from cutpoints.likelihood.links import Array, Link

# Below this a Gumbel tail is exponential, to more digits than its exact form would keep.
_EXPONENTIAL_TAIL = -15.0


@np.errstate(all="ignore")
def truncated_centre(link: Link, lower: Array, upper: Array) -> Array:
    """Return the error's mean between the bounds; for the Cauchy, which has none, its median."""
    lower, upper = np.broadcast_arrays(lower, upper)
    if link.name == "loglog":
        return -truncated_centre(link.mirror, -upper, -lower)
    if link.name == "cauchit":
        centre = np.tan((np.arctan(lower) + np.arctan(upper)) / 2)
    else:
        log_p = link.log_interval(lower, upper)
        if link.name == "probit":
            centre = np.exp(link.log_pdf(lower) - log_p) - np.exp(link.log_pdf(upper) - log_p)
        else:
            moment = _logistic_moment if link.name == "logit" else _gumbel_moment
            centre = moment(lower, upper) / np.exp(log_p)
    # Where the probability underflows, all of it lies against the nearer bound.
    centre = np.clip(np.where(np.isfinite(centre), centre, 0), lower, upper)
    return np.where(lower <= upper, centre, np.nan)


@np.errstate(all="ignore")
def centre_slopes(link: Link, lower: Array, upper: Array, centre: Array) -> tuple[Array, Array]:
    """Return the derivatives of `truncated_centre` in the lower and the upper bound."""
    if link.name == "cauchit":
        half = (1 + centre * centre) / 2
        return half / (1 + lower * lower), half / (1 + upper * upper)
    log_p = link.log_interval(lower, upper)
    return (
        np.exp(link.log_pdf(lower) - log_p) * (centre - lower),
        np.exp(link.log_pdf(upper) - log_p) * (upper - centre),
    )


def _logistic_moment(lower: Array, upper: Array) -> Array:
    """Integrate z f(z) between the bounds."""

    def beyond(z: Array) -> Array:
        size = np.abs(z)
        tail = np.exp(-size)
        return size * tail / (1 + tail) + np.log1p(tail)

    return beyond(lower) - beyond(upper)


def _gumbel_moment(lower: Array, upper: Array) -> Array:
    """Integrate z f(z) between the bounds, where F(z) = 1 - exp(-exp(z))."""

    def tails(z: Array) -> tuple[Array, Array]:
        t = np.exp(z)
        above = z * np.exp(-t) + special.exp1(t)
        far = z < _EXPONENTIAL_TAIL
        below = np.where(far, t * (z - 1), -np.euler_gamma - above)
        return below, np.where(far, -np.euler_gamma - below, above)

    (below_lower, above_lower), (below_upper, above_upper) = tails(lower), tails(upper)
    return np.where(upper < 0, below_upper - below_lower, above_lower - above_upper)
