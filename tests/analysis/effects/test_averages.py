"""Averages over group effects, over a posterior's draws, and by columns outside the model."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cutpoints as cp

CUTS = np.array([-3.3, -1, 1, 3.3])
NODES = np.linspace(-7, 7, 281)
PRIOR = stats.norm.pdf(NODES) / stats.norm.pdf(NODES).sum()


def chances(mean, cuts=CUTS):
    """Return (..., answer)."""
    return np.diff(special.expit(cuts - np.asarray(mean)[..., None]), prepend=0, append=1)


def panel(people=300, waves=2, sd=2.0, seed=1):
    rng = np.random.default_rng(seed)
    person, x = np.repeat(np.arange(people), waves), rng.integers(0, 2, people * waves)
    mean = 0.8 * x - 0.4 + rng.normal(0, sd, people)[person]
    answer = np.searchsorted(CUTS, mean + rng.logistic(size=len(x)))
    return pd.DataFrame({"y": answer, "x": x, "person": person, "mean": mean})


def at_nodes(fit, x):
    """Return (row, node, answer)."""
    mean = fit.coef["x"] * np.asarray(x)[:, None] + fit.params["sd(person)"] * NODES
    return chances(mean, fit.cutpoints.to_numpy())


def test_default_averages_integrate_over_the_population_and_say_so():
    data = panel()
    model = cp.Ordinal("y ~ x + (1 | person)", data)
    fit, at_maximum = model.fit(), model.fit(small_sample=False)
    found = fit.average_probabilities()
    low, high = PRIOR @ at_nodes(at_maximum, [0, 1])

    expected = (PRIOR @ at_nodes(at_maximum, data["x"])).mean(axis=0)
    assert found.tidy()["estimate"].to_numpy() == pytest.approx(expected, abs=1e-7)
    for effect in (fit.marginal_effects(), fit.contrast("x", 0, 1)):
        assert effect.tidy()["estimate"].to_numpy() == pytest.approx(high - low, abs=1e-7)
        assert "'person' are averaged over the whole population" in " ".join(effect.notes)


def test_averages_over_small_groups_are_unbiased_and_cover():
    errors, covered = [], []
    for seed in range(30):
        data = panel(seed=seed)
        fit = cp.Ordinal("y ~ x + (1 | person)", data).fit()
        everyone = PRIOR @ chances(0.8 * data["x"].to_numpy()[:, None] - 0.4 + 2 * NODES)
        for groups, truth in ((None, everyone), ("known", chances(data["mean"]))):
            table, share = fit.average_probabilities(groups=groups).tidy(), truth.mean(axis=0)
            errors.append((table["estimate"] - share) / table["se"])
            covered.append((table["low"] < share) & (share < table["high"]))

    # Three simulation errors. Plugged-in modes miss the end answers by two standard errors.
    assert np.abs(np.reshape(errors, (30, 2, 5)).mean(axis=0)).max() < 3 / np.sqrt(30)
    assert np.mean(covered) > 0.9


@pytest.mark.parametrize("sd", [1, 2, 3])
def test_known_groups_are_averaged_over_their_conditional_distributions(sd):
    data = panel(sd=sd)
    fit = cp.Ordinal("y ~ x + (1 | person)", data).fit()
    each = at_nodes(fit, data["x"])
    given = each[np.arange(len(data)), :, data["y"]].reshape(300, 2, -1).prod(axis=1) * PRIOR
    given = np.repeat(given / given.sum(axis=1, keepdims=True), 2, axis=0)
    exact = np.einsum("in,ina->a", given, each) / len(data)

    found = fit.average_probabilities(groups="known")
    assert np.abs((found.tidy()["estimate"] - exact) / found.tidy()["se"]).max() < 0.2
    assert "known groups of 'person'" in " ".join(found.notes)


def test_by_a_grouping_each_group_keeps_its_own_effect():
    data = panel(people=8, waves=300, sd=1)
    fit = cp.Ordinal("y ~ x + (1 | person)", data.astype({"person": str})).fit()
    table = fit.average_probabilities(by="person").tidy()
    truth = chances(data["mean"]).reshape(8, 300, 5).mean(axis=1).ravel()

    assert np.abs((table["estimate"] - truth) / table["se"]).max() < 3.5
    assert table["se"].max() < 0.03
    assert "observed" not in table
    assert "observed" in fit.average_probabilities(by="person", groups="population").tidy()


@pytest.mark.parametrize("groups", ["known", "population"])
def test_a_posteriors_averages_over_small_groups_equal_those_of_every_row(groups, monkeypatch):
    data = panel(people=2_200).assign(z=np.random.default_rng(2).normal(size=4_400))
    posterior = cp.Ordinal("y ~ x + z + (1 | person)", data).sample(draws=25, seed=1)

    def tables():
        methods = (posterior.average_probabilities, posterior.marginal_effects)
        return pd.concat([method(groups=groups).tidy() for method in methods], ignore_index=True)

    found = tables()
    monkeypatch.setattr("cutpoints.analysis.effects.averages._FIRST_SUBSAMPLE", 10**9)
    exact = tables()
    for part in ("estimate", "se", "low", "high"):
        assert np.abs((found[part] - exact[part]) / exact["se"]).max() < 0.05


def test_groups_outside_the_model_get_their_observed_shares():
    rng = np.random.default_rng(1)
    town, x = rng.integers(0, 2, 3_000), rng.normal(size=3_000)
    x += 0.4 * town
    data = pd.DataFrame({"x": x, "town": np.array(["east", "west"])[town], "w": 1 + x**2})
    data["y"] = np.searchsorted([-1, 1], x - 0.9 * town + rng.logistic(size=3_000))
    fit = cp.Ordinal("y ~ x", data, weights="w").fit()
    found = fit.average_probabilities(by="town")
    observed = pd.crosstab(data["town"], data["y"], data["w"], aggfunc="sum", normalize="index")

    table = found.tidy()
    assert table["observed"].to_numpy() == pytest.approx(observed.to_numpy().ravel())
    top = table[table["answer"] == 2]
    assert top["estimate"].diff().iloc[1] > 0 > top["observed"].diff().iloc[1]
    assert "observed" in repr(found)
    for result in (found, fit.marginal_effects(by="town")):
        assert "does not know the groups of 'town'" in " ".join(result.notes)
    assert "observed" not in fit.average_probabilities(by="x").tidy()
    assert "observed" not in fit.average_probabilities(by="town", at={"x": 0}).tidy()


def test_an_effects_interval_is_the_range_over_the_ellipse_of_two_logits():
    data = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [240, 60, 7, 1]})
    model = cp.Ordinal("y ~ x", data, counts="n")
    angle, z = np.linspace(0, 2 * np.pi, 2_000), stats.norm.ppf(0.975)
    few = special.expit(np.log(1 / 7) + z * np.sqrt(1 + 1 / 7) * np.cos(angle))
    rest = special.expit(np.log(60 / 240) + z * np.sqrt(1 / 60 + 1 / 240) * np.sin(angle))

    found = model.fit().marginal_effects().tidy().iloc[1]
    ends = [(few - rest).min(), (few - rest).max()]
    assert found[["low", "high"]].tolist() == pytest.approx(ends, abs=1e-3)
    textbook = model.fit(small_sample=False).marginal_effects().tidy().iloc[1]
    assert textbook["high"] - textbook["estimate"] == pytest.approx(z * textbook["se"])
