"""Each link against SciPy's distribution, and its derivatives against differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cutpoints.likelihood.links import FAR, LINKS

SCIPY = {
    "logit": stats.logistic,
    "probit": stats.norm,
    "cloglog": stats.gumbel_l,
    "loglog": stats.gumbel_r,
    "cauchit": stats.cauchy,
}
each_link = pytest.mark.parametrize("name", LINKS)


@each_link
def test_distribution(name):
    link, peer, z = LINKS[name], SCIPY[name], np.linspace(-3, 3, 13)
    assert link.cdf(z) == pytest.approx(peer.cdf(z), abs=1e-15)
    assert link.log_sf(z) == pytest.approx(peer.logsf(z), rel=1e-7)
    assert link.log_pdf(z) == pytest.approx(peer.logpdf(z))
    assert link.quantile(peer.cdf(z)) == pytest.approx(z, abs=1e-6)
    assert link.slope_derivative(z) == pytest.approx(
        (link.slope(z + 1e-6) - link.slope(z - 1e-6)) / 2e-6, abs=1e-6
    )
    if name != "cauchit":
        assert (link.centre, link.variance) == pytest.approx((peer.mean(), peer.var()))


@pytest.mark.parametrize(
    ("name", "lower", "upper", "expected"),
    [
        ("probit", 40, 41, stats.norm.logsf(40)),
        ("probit", -41, -40, stats.norm.logsf(40)),
        ("logit", 800, 801, -800 + np.log1p(-np.exp(-1))),
        ("cloglog", -FAR, -999, -999),
        ("cloglog", 6, FAR, -np.exp(6)),
        ("loglog", 999, FAR, -999),
        ("cauchit", 1e12, FAR, -np.log(np.pi * 1e12)),
    ],
)
def test_far_tails_are_not_floored(name, lower, upper, expected):
    terms = LINKS[name].interval(np.array([float(lower)]), np.array([float(upper)]))
    assert terms.log_p[0] == pytest.approx(expected, rel=1e-13)
    assert np.isfinite(terms).all()


@each_link
@given(lower=st.floats(-4, 3), gap=st.floats(0.05, 1))
def test_interval_derivatives(name, lower, gap):
    def at(a, b):
        return np.ravel(LINKS[name].interval(np.array([lower + a]), np.array([lower + gap + b])))

    here, h = at(0, 0), 1e-5
    by_lower, by_upper = (at(h, 0) - at(-h, 0)) / (2 * h), (at(0, h) - at(0, -h)) / (2 * h)
    expected = [by_lower[0], by_upper[0], by_lower[1], by_lower[2], by_upper[2]]
    assert here[1:] == pytest.approx(expected, rel=1e-4, abs=1e-4)


@each_link
@pytest.mark.parametrize("bounds", [(-FAR, -1), (-0.5, 0.7), (2.5, FAR)])
def test_truncated_errors_follow_the_distribution(name, bounds):
    uniform = np.linspace(0.01, 0.99, 9)
    errors = LINKS[name].truncated(*np.array(bounds, float)[:, None], uniform)
    ends = LINKS[name].cdf(np.array(bounds, float))
    assert np.sort((SCIPY[name].cdf(errors) - ends[0]) / np.ptp(ends)) == pytest.approx(uniform)
