import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import special

import cutpoints as cp

NEW = {"x": [-0.5, 0.8]}


@pytest.fixture(scope="module")
def amounts():
    i = np.arange(1, 151)
    data = pd.DataFrame({"x": np.sin(i), "y": np.exp(0.8 * np.sin(i) + np.cos(i * i)).round(2)})
    return cp.Ordinal("y ~ x", data).fit(small_sample=False)


@pytest.fixture(scope="module")
def survey():
    people = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["x", "w"])
    return cp.simulate(
        people.assign(g=people.index % 20),
        coef={"x": 0.8},
        cutpoints=[-1, 0, 1],
        levels=[0, 10, 15, 40],
        group_sd={"g": 0.7},
        seed=1,
    )


# The next three hold what rms 8.1.1 gives for orm(y ~ x), through Mean, ExProb and
# Quantile(method = "discrete").
def test_means_agree_with_rms(amounts):
    expected = [[0.996485596747, 0.840630955273, 1.15234023822]]
    expected += [[2.442332565596, 2.087409648185, 2.79725548301]]
    found = amounts.predict_mean(NEW)[["estimate", "low", "high"]]
    assert found.to_numpy() == pytest.approx(np.array(expected), abs=1e-8)


def test_exceedance_agrees_with_rms(amounts):
    expected = [[0.244160374003, 0.172906808401, 0.332956530662]]
    expected += [[0.772254379539, 0.667198522133, 0.851526977486]]
    found = amounts.predict_exceedance(NEW, 1.25)[["estimate", "low", "high"]]
    assert found.to_numpy() == pytest.approx(np.array(expected), abs=1e-8)


def test_quantiles_agree_with_rms(amounts):
    first = [[0.43, 0.33, 0.50], [0.76, 0.57, 0.86], [2.14, 1.56, 2.65]]
    second = [[1.26, 1.00, 1.56], [2.28, 1.73, 2.87], [4.62, 3.95, 5.78]]
    assert amounts.predict_quantile(NEW, [0.25, 0.5, 0.9]).to_numpy().tolist() == first + second


@pytest.mark.parametrize(
    ("formula", "options", "groups"),
    [
        ("answer ~ x", {"scale": "~ w", "link": "cauchit"}, None),
        ("answer ~ x", {"thresholds": "~ w"}, None),
        ("answer ~ x", {"offset": "w", "spacing": "symmetric"}, None),
        ("answer ~ 1", {}, None),
        ("answer ~ x + (1 | g)", {}, "population"),
        ("answer ~ x + (1 | g)", {}, "known"),
    ],
)
def test_every_model_agrees_with_its_own_probabilities(survey, formula, options, groups):
    fit, rows = cp.Ordinal(formula, survey, **options).fit(), survey[:30]
    p = fit.predict(rows, groups=groups)
    below = fit.predict_intervals(rows, cumulative=True, groups=groups)
    assert list(fit.predict_mean(rows, groups=groups)["estimate"]) == pytest.approx(
        list(p @ p.columns)
    )
    as_step = fit.predict_mean(rows, scores=[0, 0, 1, 1], groups=groups)
    for found in (as_step, fit.predict_exceedance(rows, above=10, groups=groups)):
        assert list(found["estimate"]) == pytest.approx(list(p[15] + p[40]))
        assert list(found["se"]) == pytest.approx(list(below.xs(10, level="answer")["se"]))
    quantile = fit.predict_quantile(rows, 0.6, groups=groups)
    for ours, band in (("estimate", "estimate"), ("low", "high"), ("high", "low")):
        assert list(quantile[ours]) == list(p.columns[(below[band].unstack() < 0.6).sum(axis=1)])


def test_a_posterior_summarises_its_draws(survey):
    posterior = cp.Ordinal("answer ~ x", survey).sample(seed=1)
    draws = posterior.draws.reshape(-1, 4)
    below = special.expit(draws[:, 1:] - 0.4 * draws[:, :1])
    means = np.diff(below, prepend=0, append=1) @ [0, 10, 15, 40]
    for found, values in (
        (posterior.predict_mean({"x": 0.4}), means),
        (posterior.predict_exceedance({"x": 0.4}, 12), 1 - below[:, 1]),
    ):
        expected = [values.mean(), values.std(ddof=1), *np.quantile(values, [0.025, 0.975])]
        assert list(found.iloc[0]) == pytest.approx(expected)
    share = below[:, 1].mean() + 0.01
    quantiles = np.array([0, 10, 15, 40])[(below < share).sum(axis=1)]
    found = posterior.predict_quantile({"x": 0.4}, share).iloc[0]
    assert list(found) == [15, *np.quantile(quantiles, [0.025, 0.975])] == [15, 10, 15]


@pytest.mark.parametrize("link", ["probit", "cauchit"])
def test_thousands_of_answers_match_dense_algebra_in_little_memory(link):
    rng = np.random.default_rng(1)
    x = rng.normal(size=1_200)
    fit = cp.Ordinal("y ~ x", {"x": x, "y": x + rng.normal(size=1_200)}, link=link).fit()
    tracemalloc.start()
    mean, median, chance = (
        fit.predict_mean(),
        fit.predict_quantile(),
        fit.predict_exceedance(None, 0),
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    p = fit.predict()
    assert list(mean["estimate"]) == pytest.approx(list(p @ p.columns))
    assert list(median["estimate"]) == list((p.cumsum(axis=1) >= 0.5).idxmax(axis=1))
    assert list(chance["estimate"]) == pytest.approx(list(p.loc[:, 0:].sum(axis=1)))
    z = fit.cutpoints.to_numpy() - fit.coef["x"] * x[0]
    density = (
        np.exp(-z * z / 2) / np.sqrt(2 * np.pi) if link == "probit" else 1 / np.pi / (1 + z * z)
    )
    for found, rises in ((mean, np.diff(p.columns)), (chance, np.diff(1.0 * (p.columns >= 0)))):
        gradient = np.r_[x[0] * rises @ density, -rises * density]
        assert found["se"][0] == pytest.approx(np.sqrt(gradient @ fit.vcov @ gradient))


def test_gaps_and_values_beyond_the_scale(amounts):
    rows = pd.DataFrame({"x": [0.1, np.nan]}, index=["a", "b"])
    for found in (amounts.predict_mean(rows), amounts.predict_quantile(rows)):
        assert found.loc["a"].notna().all() and found.loc["b"].isna().all()
    chance = amounts.predict_exceedance(rows, [-5, 500])
    assert chance.loc["a"].to_numpy() == pytest.approx(np.array([[1, 0, 1, 1], [0, 0, 0, 0]]))
    assert chance.loc["b"].isna().all().all()


def test_answers_in_words(survey):
    words = {0: "never", 10: "rarely", 15: "often", 40: "always"}
    levels = ["never", "rarely", "sometimes", "often", "always"]
    with pytest.warns(cp.CutpointsWarning, match="Nobody chose"):
        fit = cp.Ordinal(
            "answer ~ x", survey.assign(answer=survey.answer.map(words)), levels=levels
        ).fit()
    p = fit.predict(NEW)
    assert list(fit.predict_quantile({"x": [-9, 9]})["estimate"]) == ["never", "always"]
    assert list(fit.predict_exceedance(NEW, "Sometimes")["estimate"]) == pytest.approx(
        list(p["often"] + p["always"])
    )
    scores = dict(zip(levels, range(5), strict=True))
    assert list(fit.predict_mean(NEW, scores=scores)["estimate"]) == pytest.approx(
        list(p @ range(5))
    )
    for call, message in (
        (fit.predict_mean, "scores="),
        (lambda: fit.predict_mean(scores=[1, 2]), "number for each"),
        (lambda: fit.predict_quantile(q=50), "between 0 and 1"),
        (fit.predict_exceedance, "either at_least= or above="),
        (lambda: fit.predict_exceedance(above=2), "not one of the answers"),
    ):
        with pytest.raises(cp.CutpointsError, match=message):
            call()


def test_the_mean_of_two_scores_has_the_interval_of_their_probability(survey):
    fit = cp.Ordinal("answer ~ x", survey[:50]).fit()
    mean = fit.predict_mean(NEW, scores=[2, 2, 7, 7])[["estimate", "low", "high"]]
    chance = fit.predict_exceedance(NEW, above=10)[["estimate", "low", "high"]]
    assert mean.to_numpy() == pytest.approx(2 + 5 * chance.to_numpy())
