"""Distributions of the latent error, and the probability that it falls between two bounds."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import special

Array = np.ndarray

FAR = 1e100
"""The outer edge of the scale. Unlike infinity, it gives zero when a zero density multiplies it."""

# Above this probability a plain difference of two CDFs keeps eleven digits.
_ORDINARY = 1e-5
_LARGEST_EXPONENT = 700.0


class Interval(NamedTuple):
    """log P(lower < error <= upper) and its derivatives in the two bounds."""

    log_p: Array
    d_lower: Array
    d_upper: Array
    dd_lower: Array
    dd_mixed: Array
    dd_upper: Array


class Link(ABC):
    """The distribution F of the latent error. Probabilities are never clipped or floored."""

    name: str
    variance: float
    centre = 0.0  # the mean, or the median where there is no mean
    log_concave = True

    @abstractmethod
    def cdf(self, z: Array) -> Array:
        """Return F(z), cheaply and to full absolute precision."""

    @abstractmethod
    def log_cdf(self, z: Array) -> Array:
        """Return log F(z), accurate far into the left tail."""

    @abstractmethod
    def log_pdf(self, z: Array) -> Array:
        """Return log f(z)."""

    @abstractmethod
    def slope(self, z: Array) -> Array:
        """Return f'(z) / f(z)."""

    @abstractmethod
    def slope_derivative(self, z: Array) -> Array:
        """Return the derivative of `slope`."""

    @abstractmethod
    def quantile_of_log(self, log_p: Array) -> Array:
        """Return the z at which log F(z) is `log_p`."""

    @property
    def mirror(self) -> "Link":
        """The distribution of minus the error."""
        return self

    def log_sf(self, z: Array) -> Array:
        """Return log(1 - F(z)), accurate far into the right tail."""
        return self.mirror.log_cdf(-z)

    def quantile(self, p: Array) -> Array:
        """Return the inverse of F."""
        with np.errstate(divide="ignore"):
            return self.quantile_of_log(np.log(p))

    def curve(self, z: Array) -> tuple[Array, Array]:
        """Return F and f together, so that a link can share work between them."""
        return self.cdf(z), np.exp(self.log_pdf(z))

    def slope_given(self, z: Array, cdf: Array) -> Array:
        """Return `slope` when F(z) is already known."""
        return self.slope(z)

    @np.errstate(all="ignore")
    def log_interval(self, lower: Array, upper: Array) -> Array:
        """Return log P(lower < error <= upper); NaN where the bounds are out of order."""
        p = np.asarray(self.cdf(upper) - self.cdf(lower))
        log_p = np.log(p, out=np.empty_like(p))
        if p.size and not p.min() >= _ORDINARY:
            rare = ~(p >= _ORDINARY)
            log_p[rare] = self._log_tails(*_select(rare, lower, upper))
        return log_p

    @np.errstate(all="ignore")
    def interval_slopes(self, lower: Array, upper: Array) -> tuple[Array, Array, Array]:
        """Return the log probability between the bounds, and its derivative in each."""
        return self._first_order(lower, upper, self.curve(lower), self.curve(upper))

    @np.errstate(all="ignore")
    def interval(self, lower: Array, upper: Array) -> Interval:
        """Return the log probability between the bounds with its first two derivatives."""
        below, above = self.curve(lower), self.curve(upper)
        log_p, d_lower, d_upper = self._first_order(lower, upper, below, above)
        dd_lower = d_lower * (self.slope_given(lower, below[0]) - d_lower)
        dd_upper = d_upper * (self.slope_given(upper, above[0]) - d_upper)
        return Interval(log_p, d_lower, d_upper, dd_lower, -d_lower * d_upper, dd_upper)

    @np.errstate(all="ignore")
    def truncated(self, lower: Array, upper: Array, uniform: Array) -> Array:
        """Turn uniform numbers into errors that lie between the bounds."""

        def from_left(link: Link, start: Array, end: Array) -> Array:
            mixture = np.logaddexp(
                link.log_cdf(start) + np.log1p(-uniform), link.log_cdf(end) + np.log(uniform)
            )
            return link.quantile_of_log(mixture)

        # Far to the right the CDF rounds to one, so work from the other side there.
        return np.where(
            lower > 0, -from_left(self.mirror, -upper, -lower), from_left(self, lower, upper)
        )

    def _first_order(
        self, lower: Array, upper: Array, below: tuple[Array, Array], above: tuple[Array, Array]
    ) -> tuple[Array, Array, Array]:
        p = above[0] - below[0]
        log_p, inverse = np.log(p), 1 / p
        d_lower, d_upper = -below[1] * inverse, above[1] * inverse
        if not p.min() >= _ORDINARY:
            rare = ~(p >= _ORDINARY)
            rare_lower, rare_upper = _select(rare, lower, upper)
            log_p[rare] = exact = self._log_tails(rare_lower, rare_upper)
            d_lower[rare] = -np.exp(self.log_pdf(rare_lower) - exact)
            d_upper[rare] = np.exp(self.log_pdf(rare_upper) - exact)
        return log_p, d_lower, d_upper

    def _log_tails(self, lower: Array, upper: Array) -> Array:
        right = lower > 0
        larger = np.where(right, self.log_sf(lower), self.log_cdf(upper))
        smaller = np.where(right, self.log_sf(upper), self.log_cdf(lower))
        log_p = larger + np.log(-np.expm1(smaller - larger))
        log_p[larger == -np.inf] = -np.inf
        log_p[lower > upper] = np.nan
        return log_p

    def __reduce__(self) -> str:
        return self.name.upper()  # Each link is one shared object, also after pickling.


def _select(mask: Array, *arrays: Array) -> list[Array]:
    return [np.broadcast_to(array, mask.shape)[mask] for array in arrays]


def _exp(z: Array) -> Array:
    """Return exp(z), kept finite so that a zero density times it is zero."""
    return np.exp(np.minimum(z, _LARGEST_EXPONENT))


class _Logit(Link):
    name = "logit"
    variance = np.pi**2 / 3

    @np.errstate(over="ignore")
    def cdf(self, z: Array) -> Array:
        # In place, this is several times faster than scipy's expit.
        result = np.negative(z, out=np.empty(np.shape(z)))
        np.exp(result, out=result)
        result += 1
        return np.divide(1, result, out=result)

    def log_cdf(self, z: Array) -> Array:
        return special.log_expit(z)

    def log_pdf(self, z: Array) -> Array:
        size = np.abs(z)
        return -size - 2 * np.log1p(np.exp(-size))

    def slope(self, z: Array) -> Array:
        return -np.tanh(z / 2)

    def slope_derivative(self, z: Array) -> Array:
        return -2 * self.curve(z)[1]

    def quantile_of_log(self, log_p: Array) -> Array:
        return log_p - np.log(-np.expm1(log_p))

    def curve(self, z: Array) -> tuple[Array, Array]:
        below = self.cdf(z)
        return below, below * (1 - below)

    def slope_given(self, z: Array, cdf: Array) -> Array:
        return 1 - 2 * cdf


class _Probit(Link):
    name = "probit"
    variance = 1.0

    def cdf(self, z: Array) -> Array:
        return special.ndtr(z)

    def log_cdf(self, z: Array) -> Array:
        return special.log_ndtr(z)

    def log_pdf(self, z: Array) -> Array:
        return -0.5 * (z * z + np.log(2 * np.pi))

    def slope(self, z: Array) -> Array:
        return -z

    def slope_derivative(self, z: Array) -> Array:
        return np.full(np.shape(z), -1.0)

    def quantile_of_log(self, log_p: Array) -> Array:
        return special.ndtri_exp(log_p)


class _Cloglog(Link):
    name = "cloglog"
    variance = np.pi**2 / 6
    centre = -np.euler_gamma

    @property
    def mirror(self) -> Link:
        return LOGLOG

    def cdf(self, z: Array) -> Array:
        return 1 - np.exp(-_exp(z))

    @np.errstate(divide="ignore")
    def log_cdf(self, z: Array) -> Array:
        # Below -40, F(z) equals exp(z) to the last digit, and exp(z) may underflow.
        return np.where(z < -40, z, np.log(-np.expm1(-_exp(z))))

    def log_pdf(self, z: Array) -> Array:
        return z - _exp(z)

    def slope(self, z: Array) -> Array:
        return 1 - _exp(z)

    def slope_derivative(self, z: Array) -> Array:
        return -_exp(z)

    def quantile_of_log(self, log_p: Array) -> Array:
        return np.where(log_p < -40, log_p, np.log(-np.log1p(-np.exp(log_p))))


class _Loglog(Link):
    name = "loglog"
    variance = np.pi**2 / 6
    centre = np.euler_gamma

    @property
    def mirror(self) -> Link:
        return CLOGLOG

    def cdf(self, z: Array) -> Array:
        return np.exp(-_exp(-z))

    @np.errstate(over="ignore")
    def log_cdf(self, z: Array) -> Array:
        return -np.exp(-z)

    def log_pdf(self, z: Array) -> Array:
        return -z - _exp(-z)

    def slope(self, z: Array) -> Array:
        return _exp(-z) - 1

    def slope_derivative(self, z: Array) -> Array:
        return -_exp(-z)

    def quantile_of_log(self, log_p: Array) -> Array:
        return -np.log(-log_p)


class _Cauchit(Link):
    name = "cauchit"
    variance = np.inf
    log_concave = False

    def cdf(self, z: Array) -> Array:
        return np.arctan2(1, -z) / np.pi

    def log_cdf(self, z: Array) -> Array:
        return np.log(self.cdf(z))

    def log_pdf(self, z: Array) -> Array:
        return -np.log(np.pi * (1 + z * z))

    def slope(self, z: Array) -> Array:
        return -2 * z / (1 + z * z)

    def slope_derivative(self, z: Array) -> Array:
        inverse = 1 / (1 + z * z)
        return 2 * inverse * (1 - 2 * inverse)

    def quantile_of_log(self, log_p: Array) -> Array:
        return -1 / np.tan(np.pi * np.exp(log_p))


LOGIT, PROBIT, CLOGLOG, LOGLOG, CAUCHIT = _Logit(), _Probit(), _Cloglog(), _Loglog(), _Cauchit()
LINKS: dict[str, Link] = {link.name: link for link in (LOGIT, PROBIT, CLOGLOG, LOGLOG, CAUCHIT)}
