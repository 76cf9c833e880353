"""Default fits of small groups, where the Laplace approximation fails, against known truth."""

import pickle

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.likelihood.random.integral import Integrated


def answers(latent, rng):
    return np.searchsorted([-1.5, 0, 1.5], latent + rng.logistic(size=len(latent)))


def panel(people, waves, spreads):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(people), waves)
    data = pd.DataFrame({"id": person, "t": np.tile(np.arange(waves), people)})
    data["x"], data["w"] = rng.standard_normal((2, len(data)))
    effects = rng.standard_normal((people, len(spreads))) * spreads
    columns = data.assign(id=1).to_numpy()[:, : len(spreads)]
    return data.assign(y=answers(0.3 * data["t"] + (columns * effects[person]).sum(axis=1), rng))


def homes(count, crossed, spread=0.7):
    rng = np.random.default_rng(1)
    home, x = np.arange(2 * count) // 2, rng.standard_normal(2 * count)
    region = rng.integers(0, 30, 2 * count) if crossed else home % 30
    latent = 0.5 * x + rng.normal(0, 2, count)[home] + rng.normal(0, spread, 30)[region]
    return pd.DataFrame({"h": home, "r": region, "x": x, "y": answers(latent, rng)})


def errors(fit, truth):
    """Return how many standard errors the worst estimate is from the truth."""
    return ((fit.params - pd.Series(truth)) / fit.se).abs().max()


def test_a_panel_of_three_waves_keeps_its_slope():
    model = cp.Ordinal("y ~ t + (1 + t | id)", panel(2_000, 3, [2, 0.7]))
    fit, truth = model.fit(), {"t": 0.3, "sd(id)": 2, "sd(id):t": 0.7, "cor(id):Intercept,t": 0}
    assert errors(fit, truth) < 2.5
    assert "perfectly correlated" not in " ".join(str(fit).split())
    assert model.fit(quadrature=1).params["sd(id):t"] < 0.35


def test_the_default_is_the_maximum_of_the_exact_likelihood():
    model = cp.Ordinal("y ~ t + (1 + t | id)", panel(200, 3, [2, 0.7]))
    fit, fine = model.fit(), model.fit(quadrature=30)
    assert errors(fit, fine.params) < 0.02
    assert fit.se.to_numpy() == pytest.approx(fine.se, rel=0.01)
    assert fit.loglik == pytest.approx(fine.loglik, abs=1e-3)


@pytest.mark.parametrize("crossed", [False, True])
def test_households_of_two_in_regions(crossed):
    model = cp.Ordinal("y ~ x + (1 | h) + (1 | r)", homes(3_000, crossed))
    truth = {"x": 0.5, "sd(h)": 2, "sd(r)": 0.7}
    fit = model.fit()
    assert errors(fit, truth) < 2.5
    assert model.fit(quadrature=1).params["sd(h)"] < fit.params["sd(h)"] - 0.15


def test_propagation_agrees_with_quadrature_where_both_apply(monkeypatch):
    model = cp.Ordinal("y ~ t + (1 + t | id)", panel(500, 3, [2, 0.7]))
    exact = model.fit()
    monkeypatch.setattr("cutpoints.likelihood.random.integral._MOST_IN_ALL", 1)
    fit = model.fit()

    assert "expectation propagation" in " ".join(str(fit).split())
    assert errors(fit, exact.params) < 0.1
    assert fit.se.to_numpy() == pytest.approx(exact.se, rel=0.03)
    assert fit.loglik == pytest.approx(exact.loglik, abs=0.02)


def test_four_effects_in_a_group():
    fit = cp.Ordinal("y ~ t + (1 + t + x + w | id)", panel(300, 8, [2, 0.6, 0.6, 0.6])).fit()
    assert errors(fit, {"sd(id)": 2, "sd(id):t": 0.6, "sd(id):x": 0.6, "sd(id):w": 0.6}) < 2.5


@pytest.mark.parametrize("crossed", [False, True])
def test_a_grouping_that_adds_nothing_leaves_the_likelihood_as_it_was(crossed):
    data = homes(300, crossed, spread=0)
    # Dealing answers, or homes, to the regions in turn leaves less spread than chance would.
    order = data["y"] if crossed else data.groupby("h")["y"].transform("sum")
    data["r"] = (order.rank(method="first").astype(int) - 1) // (1 if crossed else 2) % 10
    small, large = (cp.Ordinal(f"y ~ x + (1 | h){more}", data).fit() for more in ("", " + (1 | r)"))
    assert large.params["sd(r)"] == 0
    assert large.loglik == pytest.approx(small.loglik, abs=3e-3)


@pytest.mark.parametrize("options", [{}, {"quadrature": 1}])
def test_criteria_and_the_ratio_use_one_integral(options):
    data = homes(300, False)
    small = cp.Ordinal("y ~ x + (1 | h)", data).fit()
    model = cp.Ordinal("y ~ x + (1 | h) + (1 | r)", data)
    table = cp.compare(small, model.fit(**options)).tidy()
    gain = 2 * (model.fit().loglik - small.loglik)

    assert gain > 5
    assert table["statistic"].iloc[1] == pytest.approx(gain)
    assert -table["aic"].diff().iloc[1] == pytest.approx(gain - 2)


def test_a_saved_fit_profiles_the_same_integral():
    fit = cp.Ordinal("y ~ x + (1 | h) + (1 | r)", homes(100, True)).fit()
    first, second = (
        one.profile_intervals("x").tidy() for one in (fit, pickle.loads(pickle.dumps(fit)))
    )
    assert second[["low", "high"]].to_numpy() == pytest.approx(first[["low", "high"]], abs=1e-5)


@pytest.mark.parametrize("slope", [0, 0.3])
def test_a_rough_spread_among_several_gets_its_profile_interval(slope):
    data = panel(100, 4, [1.2, slope])
    fit, without = (cp.Ordinal(f"y ~ t + ({term} | id)", data).fit() for term in ("1 + t", "1"))
    row = fit.tidy().loc["sd(id):t"]

    assert 2 * (fit.loglik - without.loglik) < 3.84
    assert row["low"] == 0
    assert row["high"] > 0.3
    assert row["high"] == pytest.approx(fit.profile_intervals("sd(id):t").tidy()["high"].item())


def items(count):
    rng = np.random.default_rng(0)
    person, item = np.divmod(np.arange(600 * count), count)
    noise = np.array([1, 1.6, 0.6])[item] * rng.standard_normal(len(item))
    y = np.searchsorted([-1, 0, 1.2], rng.normal(0, 1.3, 600)[person] + 0.2 * item + noise)
    data = pd.DataFrame({"id": person, "item": np.array(list("abc"))[item], "y": y})
    return cp.Ordinal("y ~ 1 + (1 | id)", data, thresholds="~ item", scale="~ item", link="probit")


def test_a_shared_effect_identifies_each_item_s_scale():
    truth = {"sd(id)": 1.3, "scale:item[T.b]": np.log(1.6), "scale:item[T.c]": np.log(0.6)}
    assert errors(items(3).fit(), truth) < 2.5


@pytest.mark.parametrize("method", ["fit", "sample"])
def test_two_items_show_only_the_product_of_their_loadings(method):
    with pytest.raises(cp.ModelError, match="not identified"):
        getattr(items(2), method)()


@pytest.mark.parametrize("seed", [5, 16])
def test_a_vanishing_scale_is_given_up_early(seed, monkeypatch):
    rng, group = np.random.default_rng(seed), np.arange(100) % (10 if seed == 5 else 5)
    data = pd.DataFrame({"g": group, "x": rng.lognormal(size=100)})
    data["k"] = rng.choice(list("abcd"), 100, p=[0.6, 0.3, 0.07, 0.03])
    effects = rng.standard_normal(group.max() + 1) * (0 if seed == 5 else 2)
    data["y"] = answers(0.3 * data["x"] + effects[group], rng)
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = cp.Ordinal("y ~ x + k + (1 | g)", data).fit()
    calls, modes = [], Integrated.modes
    monkeypatch.setattr(Integrated, "modes", lambda *given: calls.append(1) or modes(*given))

    assert fit.test_scale().tidy().loc["x", "p_value"] > 0.01
    assert len(calls) < 1_000
