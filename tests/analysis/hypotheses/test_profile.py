"""Profile limits, against R and against refits that hold the parameter by other means."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from support import classical_model, reference

import cutpoints as cp

CRITICAL = stats.chi2.ppf(0.95, 1)


def survey(rows=200, seed=2, **truth):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": rng.normal(3, 2, rows), "d": rng.integers(0, 2, rows), "g": np.arange(rows) % 20}
    )
    truth = {"coef": {"x": 0.4, "d": 0.5}, "cutpoints": [0, 1, 2.5]} | truth
    return cp.simulate(frame, seed=seed, **truth).astype({"answer": int})


def limits(fit, label, **options):
    return fit.profile_intervals(label, **options).tidy().loc[label, ["low", "high"]].tolist()


def held_in_offset(data, column, value, formula):
    return cp.Ordinal(formula, data.assign(held=value * data[column]), offset="held").fit().loglik


def best_with(loglik, params, label, value):
    """Maximise a log-likelihood of the reported parameters, with one of them held."""
    place = params.index.get_loc(label)
    start = np.delete(params.to_numpy(), place)
    found = optimize.minimize(
        lambda free: -loglik(np.insert(free, place, value)), start, method="SLSQP", tol=1e-13
    )
    return -found.fun


@pytest.mark.parametrize("name", ["wine_profile", "soup_scale_profile"])
def test_limits_are_the_exact_roots_found_in_r(name):
    case = reference(f"classical/{name}")
    table = classical_model(case).fit(small_sample=False).profile_intervals().tidy()
    expected = case["profile"]["exact"]
    assert list(table.index) == list(expected)
    np.testing.assert_allclose(table[["low", "high"]], list(expected.values()), rtol=0, atol=1e-6)


@pytest.mark.parametrize("label", ["x", "scale:x", "3|4"])
def test_the_reported_parameter_is_held_and_not_the_internal_one(label):
    data = survey(400, scale={"x": 0.1})
    fit = cp.Ordinal("answer ~ x + d", data, scale="~ x").fit()
    x, d, y = (data[name].to_numpy() for name in ("x", "d", "answer"))

    def loglik(p):
        edges = np.r_[-1e300, p[2:5], 1e300]  # finite, so that a wild step gives no NaN
        low, high = ((edges[k] - p[0] * x - p[1] * d) / np.exp(p[5] * x) for k in (y - 1, y))
        return np.log(np.maximum(special.expit(high) - special.expit(low), 1e-300)).sum()

    for limit in limits(fit, label):
        with np.errstate(all="ignore"):
            fall = fit.loglik - best_with(loglik, fit.params, label, limit)
        assert 2 * fall == pytest.approx(CRITICAL, abs=1e-5)


def test_a_scale_predictor_far_from_zero_only_shifts_what_it_should():
    data = survey(scale={"x": 0.1})
    near = cp.Ordinal("answer ~ x + d", data, scale="~ x").fit()
    far = cp.Ordinal("answer ~ x + d", data.assign(x=data["x"] + 60), scale="~ x").fit()
    assert limits(far, "scale:x") == pytest.approx(limits(near, "scale:x"), abs=1e-7)
    centred = data.assign(x=data["x"] - data["x"].mean())
    average = cp.Ordinal("answer ~ x + d", centred, scale="~ x").fit()
    assert limits(far, "x") == pytest.approx(limits(average, "x"), abs=1e-6)


@pytest.mark.parametrize("end", [1, 4])
def test_a_separated_term_has_one_finite_limit(end):
    data = survey().assign(rare=lambda d: 1.0 * (d.index < 6))
    data.loc[:5, "answer"] = end
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = cp.Ordinal("answer ~ x + rare", data).fit()
    finite, infinite = limits(fit, "rare")[:: 1 if end == 4 else -1]
    assert infinite == fit.coef["rare"]
    held = held_in_offset(data, "rare", finite, "answer ~ x")
    assert 2 * (fit.loglik - held) == pytest.approx(CRITICAL, abs=1e-6)
    rest = cp.Ordinal("answer ~ x", data[6:]).fit()
    assert limits(fit, "x") == pytest.approx(limits(rest, "x"), abs=1e-6)


def test_a_limit_is_infinite_where_the_likelihood_levels_off():
    # Two people in the same middle answer fit almost as well with no spread at all.
    data = survey().assign(rare=lambda d: 1.0 * (d.index < 2))
    data.loc[:1, ["answer", "x"]] = [[1, 3.0], [4, 3.0]]
    data.loc[2, ["answer", "rare"]] = [1, 1.0]
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = cp.Ordinal("answer ~ x", data, scale="~ rare").fit()
    low, high = limits(fit, "scale:rare")
    assert np.isfinite(low)
    assert high == np.inf


def test_thousands_of_cut_points():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"x": rng.normal(size=2500), "z": rng.normal(size=2500)})
    data["y"] = data["x"] + rng.logistic(size=2500)
    fit = cp.Ordinal("y ~ x + z", data).fit()
    for limit in limits(fit, "x"):
        held = held_in_offset(data, "x", limit, "y ~ z")
        assert 2 * (fit.loglik - held) == pytest.approx(CRITICAL, abs=1e-5)
    middle = fit.cutpoints.index[1200]
    wald = fit.tidy().loc[middle, ["low", "high"]].tolist()
    assert limits(fit, middle) == pytest.approx(wald, abs=2e-3)


@pytest.mark.parametrize("sd", [1.2, 0.0])
def test_a_group_standard_deviation(sd):
    data = survey(group_sd={"g": sd})
    fit = cp.Ordinal("answer ~ x + (1 | g)", data).fit(quadrature=25, small_sample=False)
    x, y, g = (data[name].to_numpy() for name in ("x", "answer", "g"))
    nodes = np.linspace(-7, 7, 141)
    members, weights = np.eye(20)[g].T, stats.norm.pdf(nodes) / 10

    def loglik(p):
        edges, mean = np.r_[-np.inf, p[1:4], np.inf], p[0] * x[:, None] + p[4] * nodes
        low, high = (special.expit(edges[k, None] - mean) for k in (y - 1, y))
        terms = members @ np.log(np.maximum(high - low, 1e-300))
        return special.logsumexp(terms, b=weights, axis=1).sum()

    low, high = limits(fit, "sd(g)")
    assert (low == 0) == (sd == 0)
    for limit in filter(None, (low, high)):
        fall = fit.loglik - best_with(loglik, fit.params, "sd(g)", limit)
        assert 2 * fall == pytest.approx(CRITICAL, abs=1e-4)


def test_terms_and_levels_are_checked():
    fit = cp.Ordinal("answer ~ x + C(d)", survey()).fit()
    assert list(fit.profile_intervals(["C(d)"]).tidy().index) == ["C(d)[T.1]"]
    assert limits(fit, "x", level=0.999)[0] < limits(fit, "x", level=0.5)[0] < fit.coef["x"]
    with pytest.raises(cp.ModelError, match="Did you mean 'x'"):
        fit.profile_intervals("X")
    with pytest.raises(cp.ModelError, match="between 0 and 1"):
        fit.profile_intervals(level=95)
