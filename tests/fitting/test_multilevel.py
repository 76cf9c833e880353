"""Group effects, their spread and predictions with them."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats
from simulated import model, survey
from support import classical_model, reference

import cutpoints as cp

DATA = survey(600)
PERSON = {"age": 40, "x": 0.5, "sex": "male"}


@pytest.fixture(scope="module")
def fit():
    return model("intercept", DATA, counts=None).fit()


def test_group_effects_agree_with_clmm():
    case = reference("classical/wine_clmm_agq10")
    effects = classical_model(case).fit(quadrature=10).group_effects()["estimate"]
    assert effects.to_numpy() == pytest.approx(list(case["conditional_modes"].values()), abs=1e-4)


def test_predictions_for_a_known_group_a_new_one_and_the_population():
    fit = model("intercept", DATA, counts=None).fit(small_sample=False)
    z = fit.cutpoints.iloc[0] - fit.latent_mean(PERSON)["estimate"].item()
    sd, effect = fit.params["sd(school)"], fit.group_effects().loc[(3, "Intercept"), "estimate"]
    averaged = integrate.quad(lambda a: special.expit(z - sd * a) * stats.norm.pdf(a), -9, 9)[0]
    new, population = (
        fit.predict_intervals(PERSON, groups=groups).iloc[0] for groups in ("new", "population")
    )

    assert fit.predict(PERSON | {"school": 3})[1].item() == pytest.approx(special.expit(z - effect))
    assert population["estimate"] == pytest.approx(averaged, abs=1e-8)
    assert new["estimate"] == pytest.approx(averaged, abs=0.003)
    assert new[["low", "high"]].to_numpy() == pytest.approx(
        special.expit(z + np.array([-1.96, 1.96]) * sd), abs=0.05
    )
    with pytest.raises(cp.DataError, match=r"'school' has '99'.*groups='new'"):
        fit.predict(PERSON | {"school": 99})


def test_marginal_effects_for_each_kind_of_group(fit):
    rows = DATA[["age", "x", "sex", "school"]]
    men, women = (
        fit.predict(rows.assign(sex=sex), groups="population").mean() for sex in ("male", "female")
    )
    assert fit.marginal_effects("sex").tidy()["estimate"].to_numpy() == pytest.approx(men - women)
    new, population = (
        fit.marginal_effects("sex", groups=groups).tidy() for groups in ("new", "population")
    )
    assert new["estimate"].to_numpy() == pytest.approx(population["estimate"], abs=0.002)
    assert (new["se"] > population["se"]).all()


def test_icc_and_the_test_of_a_variance(fit):
    variance = fit.params["sd(school)"] ** 2
    assert fit.icc().loc["school", "estimate"] == pytest.approx(
        variance / (variance + np.pi**2 / 3)
    )
    statistic = 2 * (fit.loglik - model("plain", DATA).fit().loglik)
    row = fit.test_variances().tidy().loc["school"]
    assert (row["statistic"], row["p_value"]) == pytest.approx(
        (statistic, stats.chi2.sf(statistic, 1) / 2), rel=1e-6, abs=0
    )


def test_a_variance_of_zero_is_a_result():
    # Every group gives the same answers, which is less spread than chance allows.
    data = pd.concat([DATA[:40].assign(group=k) for k in range(8)])
    fit, plain = (
        cp.Ordinal("answer ~ x + (1 | group)", data).fit(small_sample=False),
        cp.Ordinal("answer ~ x", data).fit(),
    )
    row = fit.tidy().loc["sd(group)"]

    assert (row["estimate"], row["low"], np.isnan(row["se"])) == (0, 0, True)
    assert 0.05 < row["high"] < 0.5
    assert fit.se[plain.se.index].to_numpy() == pytest.approx(plain.se, rel=1e-4)
    assert fit.test_variances().tidy()["p_value"].item() == 1
    assert fit.icc().loc["group", "high"] == pytest.approx(
        row["high"] ** 2 / (row["high"] ** 2 + np.pi**2 / 3)
    )
    assert "spread is estimated as 0" in " ".join(str(fit).split())


def test_the_default_nodes_are_enough_for_pairs_that_differ_widely():
    people = pd.DataFrame({"pair": np.arange(600) // 2, "x": np.tile([0.0, 1.0], 300)})
    data = cp.simulate(people, coef={"x": 1}, cutpoints=[-1, 1], group_sd={"pair": 3}, seed=1)
    ready = cp.Ordinal("answer ~ x + (1 | pair)", data)
    default, fine, laplace = ready.fit(), ready.fit(quadrature=120), ready.fit(quadrature=1)
    assert default.params.to_numpy() == pytest.approx(fine.params, abs=1e-5)
    assert abs(laplace.params["sd(pair)"] - fine.params["sd(pair)"]) > 0.1


def test_robust_errors_treat_groups_as_the_units(fit):
    robust = model("intercept", DATA, counts=None).fit(robust=True)
    left_out = [
        model("intercept", DATA[DATA["school"] != k], counts=None).fit().coef for k in range(20)
    ]
    assert robust.se[fit.coef.index].to_numpy() == pytest.approx(
        np.sqrt(19 * np.var(left_out, axis=0)), rel=0.1
    )
    with pytest.raises(cp.ModelError, match="crossed"):
        model("crossed").fit(robust=True)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("answer ~ x + (1 | school) + (1 | rater)", {"quadrature": 5}, "nested"),
        ("answer ~ x + (1 + x + age | school)", {"quadrature": 20}, "8,000 nodes"),
        ("answer ~ x", {"quadrature": 5}, "group effects"),
        ("answer ~ x + (1 | row)", {}, "different group for every answer"),
        ("answer ~ x + (1 | school) + (1 | twin)", {}, "not identified"),
        ("answer ~ x + (1 + x || school)", {}, "uncorrelated"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(cp.ModelError, match=message):
        cp.Ordinal(formula, DATA.assign(row=DATA.index, twin=DATA["school"] + 1)).fit(**options)


def assert_same_posterior(first, second):
    one, other = first.tidy(), second.tidy()
    assert (
        (one["estimate"] - other["estimate"]) / np.hypot(one["mcse"], other["mcse"])
    ).abs().max() < 4
    one, other = first.group_effects(), second.group_effects()
    assert ((one["estimate"] - other["estimate"]) / one["se"]).abs().max() < 0.2
    assert (one["se"] / other["se"]).to_numpy() == pytest.approx(1, abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    "effects", ["(1 | school)", "(1 + x | school)", "(1 | school) + (1 | rater)"]
)
def test_the_samplers_agree(effects):
    ready = cp.Ordinal(f"answer ~ x + {effects}", DATA[:200])
    assert_same_posterior(
        *(ready.sample(seed=1, method=method) for method in ("independence", "nuts"))
    )


def test_nuts_samples_the_group_effects_too():
    ready = cp.Ordinal("answer ~ x + (1 + x | rater)", DATA[:150])
    posterior = ready.sample(seed=1, method="nuts", chains=1, draws=100)
    effects = posterior.group_effects()["estimate"].xs("Intercept", level="effect")
    assert effects.corr(DATA[:150].groupby("rater")["answer"].mean()) > 0.7


def test_caterpillar(fit):
    ax = fit.plot.groups()
    effects = fit.group_effects().droplevel("effect").sort_values("estimate")
    assert [label.get_text() for label in ax.get_yticklabels()] == list(map(str, effects.index))
    assert np.array(ax.collections[0].get_segments())[..., 0] == pytest.approx(
        effects[["low", "high"]].to_numpy()
    )


def test_the_caterpillar_states_its_level_unrounded(fit):
    texts = fit.plot.groups(level=0.999).figure.findobj(lambda each: hasattr(each, "get_text"))
    assert any("99.9% intervals" in each.get_text() for each in texts)


@pytest.mark.parametrize("kind", ["intercept", "crossed", "two questions"])
def test_a_start_from_some_of_the_groups_ends_at_the_same_fit(kind, monkeypatch):
    whole = model(kind).fit()
    monkeypatch.setattr("cutpoints.fitting.multilevel._ROWS_TO_START", 100)
    monkeypatch.setattr("cutpoints.fitting.multilevel._GROUPS_TO_START", 10)
    assert model(kind).fit().loglik == pytest.approx(whole.loglik, abs=1e-6)
