"""Score tests of response consistency and vignette equivalence."""

import pickle

import numpy as np
import pandas as pd
import pytest
from assumption_support import VIGNETTES, Oracle, chopit, survey
from scipy import stats
from support import MEXCHN_VIGNETTES, mexchn, reference

import cutpoints as cp

TESTS = ["RC", "VE", "joint"]
AMENDED = "vignettes/mexchn_mexico_dummy_amended_score_tests"


def mexchn_fit(dummy, **options):
    formula = f"xsayself ~ {dummy} + age + male + educyrs"
    return chopit(mexchn(), formula, MEXCHN_VIGNETTES, missing=[0], **options).fit()


def kinds(result):
    return set(result.tidy().loc["own_model", "p_value_from"])


@pytest.mark.parametrize("information", ["expected", "opg"])
def test_mexchn_matches_the_reference(information):
    case = reference(AMENDED)
    result = mexchn_fit("mexico", vignette_scale="fixed").test_assumptions(information)

    for test in TESTS:
        known, own = (
            case["score_tests"][test],
            case["linear_first_threshold_variant"]["tests"][test],
        )
        expected = {"df": known["df"], **known[information]}
        assert result.greene.loc[test].to_dict() == pytest.approx(expected, rel=1e-4, abs=0)
        assert result.own_model.loc[test, "statistic"] == pytest.approx(own[information], rel=1e-4)
        assert result.own_model.loc[test, "df"] == own["df"]
        assert result.tidy().loc[("own_model", test), "nominal_df"] == own["df_nominal"]


@pytest.mark.parametrize("information", ["expected", "opg"])
def test_no_finite_maximum_says_how_to_recode(information):
    limits = reference("vignettes/mexchn_amended_score_tests")["score_tests"]
    result = mexchn_fit("china").test_assumptions(information)

    assert list(result.greene.index) == TESTS
    assert list(result.greene.columns) == ["statistic", "df", "p_value"]
    assert result.greene["p_value"].isna().all()
    assert list(result.greene["df"]) == [limits[test]["df"] for test in TESTS]
    expected = [limits[test][information]["statistic"] for test in TESTS]
    assert list(result.greene["statistic"]) == pytest.approx(expected, rel=1e-4)
    text = " ".join(repr(result).split())
    assert "no finite maximum" in text and "'china'" in text and "Recode" in text
    recoded = mexchn_fit("mexico").test_assumptions(information)
    pd.testing.assert_frame_equal(result.own_model, recoded.own_model, rtol=1e-5)


@pytest.mark.parametrize("form", ["linear", "exponential", "amended"])
@pytest.mark.parametrize(
    ("scale", "x"), [("common", ["d", "w"]), ("each", ["d", "u"]), ("fixed", ["u"])]
)
def test_every_form_agrees_with_numerical_derivatives(form, scale, x):
    data = survey(400).astype(float)
    data.loc[::3, "v1"] = data.loc[1::2, "v2"] = data.loc[::7, "answer"] = np.nan
    options = {"thresholds": "~ d + w", "form": form, "vignette_scale": scale}
    fit = chopit(data, f"answer ~ {' + '.join(x)}", **options).fit()
    expected, opg = (
        fit.test_assumptions(i, p_values="chi2").own_model for i in ("expected", "opg")
    )
    oracle = Oracle(fit, data, x, ["d", "w"], form, scale)

    for test in TESTS:
        added, null = oracle.efficient_scores(test)
        statistic, df = (added.sum(axis=0) ** 2).sum(), added.shape[1]
        known = [statistic, df, stats.chi2.sf(statistic, df)]
        assert list(expected.loc[test]) == pytest.approx(known, rel=1e-4)
        both = np.hstack([added, null])
        explained = both @ np.linalg.lstsq(both, np.ones(len(data)))[0]
        assert opg.loc[test, "statistic"] == pytest.approx(explained.sum(), rel=1e-4)


def test_design_based_tests_agree_with_sums_over_clusters():
    data = survey(800)
    data["unit"], data["weight"] = data.index % 80, 1 + data["d"] + (data["v1"] > 2)
    data["stratum"] = data["unit"] % 4
    fit = chopit(data, weights="weight", cluster="unit", strata="stratum").fit()
    weights = data["weight"].to_numpy(float)
    added = Oracle(fit, data, ["d", "w"], ["d", "w"]).efficient_scores("RC", weights)[0]
    totals = pd.DataFrame(added * weights[:, None]).groupby(data["unit"]).sum()
    variance = sum(20 * np.cov(part.T) for _, part in totals.groupby(totals.index % 4))
    score, df = totals.sum().to_numpy(), added.shape[1]

    corrected = fit.test_assumptions().own_model.loc["RC"]
    assert corrected["statistic"] == pytest.approx(score @ score / np.trace(variance) * df)
    assert corrected["df"] == df
    full = fit.test_assumptions("opg").own_model.loc["RC"]
    statistic = score @ np.linalg.solve(variance, score)
    assert full["statistic"] == pytest.approx(statistic)
    ratio = statistic * (76 - df + 1) / (76 * df)
    assert full["p_value"] == pytest.approx(stats.f.sf(ratio, df, 76 - df + 1))


def test_a_design_without_effects_gives_nearly_the_plain_tests():
    model = chopit(survey(4000))
    plain, robust = (model.fit(robust=r).test_assumptions() for r in (False, True))
    assert kinds(robust) == {"design"}
    assert list(robust.own_model["p_value"]) == pytest.approx(
        list(plain.own_model["p_value"]), abs=0.03
    )


def test_copies_within_a_cluster_add_no_evidence():
    data = survey(300).assign(person=range(300))
    once = chopit(data).fit(robust=True).test_assumptions()
    thrice = chopit(pd.concat([data] * 3), cluster="person").fit().test_assumptions()
    pd.testing.assert_frame_equal(once.own_model, thrice.own_model, rtol=1e-6)
    pd.testing.assert_frame_equal(once.greene, thrice.greene, rtol=1e-5)


@pytest.mark.parametrize(
    ("robust", "options"),
    [(False, {}), (False, {"information": "opg"}), (False, {"p_values": "simulated"}), (True, {})],
)
def test_counts_equal_the_expanded_rows_in_any_order(robust, options):
    data = survey(1500).assign(w=lambda d: d["w"].round(), u=lambda d: d["u"].round())
    data.loc[::9, "u"] = np.nan
    table = data.value_counts(dropna=False).reset_index()
    model = {"formula": "answer ~ d + u", "thresholds": "~ d + w"}
    expanded = chopit(data, **model).fit(robust=robust).test_assumptions(**options)
    counted = chopit(table, counts="count", **model).fit(robust=robust).test_assumptions(**options)
    pd.testing.assert_frame_equal(counted.tidy(), expanded.tidy(), rtol=1e-5)


def test_simulated_p_values_are_repeatable_and_near_chi_square_when_no_cell_is_rare():
    fit = chopit(survey(1500)).fit()
    auto, simulated = fit.test_assumptions(), fit.test_assumptions(p_values="simulated")

    assert (kinds(auto), kinds(simulated)) == ({"chi2"}, {"simulated"})
    # Three standard errors of a share of 999 draws are at most 0.048.
    assert list(simulated.tidy()["p_value"]) == pytest.approx(
        list(auto.tidy()["p_value"]), abs=0.048
    )
    assert simulated.own_model.equals(fit.test_assumptions(p_values="simulated").own_model)
    assert not simulated.own_model.equals(
        fit.test_assumptions(p_values="simulated", seed=1).own_model
    )


def test_rare_answers_are_simulated_unless_chi_square_is_asked_for():
    fit = chopit(survey(vignettes={"v1": -2, "v2": 0, "v3": 2.5}, vignette_scale=0.8)).fit()
    assert kinds(fit.test_assumptions()) == {"simulated"}
    assert "simulated from 999" in repr(fit.test_assumptions())
    assert kinds(fit.test_assumptions(p_values="chi2")) == {"chi2"}


@pytest.mark.parametrize("countries", [20, 45])
def test_countries_at_a_limit_lose_the_cells_that_they_never_use(countries):
    data = survey(120 * countries, thresholds={}, coef={})
    data["country"] = pd.Categorical(data.index % countries)
    answers = ["answer", *VIGNETTES]
    for country, unused, instead in [(3, 2, 1), (8, 3, 2), (12, 4, 3)]:
        rows = data["country"] == country
        data.loc[rows, answers] = data.loc[rows, answers].replace(unused, instead)
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = chopit(data, "answer ~ country", vignette_scale="each").fit()
    result = fit.test_assumptions()

    # Every country is saturated: free shares, less its cut points and mean, less the vignettes'.
    cuts = 3 * countries - 3
    assert result.own_model.loc["RC", "df"] == 4 * cuts - (cuts + countries - 1) - 6
    assert result.own_model.loc["VE", "df"] == 2 * (countries - 1)
    assert kinds(result) == {"simulated"}
    # With saturated alternatives the score statistic is Pearson's.
    pearson = 0
    for name in answers:
        seen = pd.crosstab(data["country"], data[name])
        fitted = fit.predict(question=name).groupby(data["country"]).sum()
        pearson += ((seen - fitted) ** 2 / fitted).where(fitted > 1e-6).sum().sum()
    assert result.own_model.loc["RC", "statistic"] == pytest.approx(pearson, rel=1e-5)


def test_one_vignette_cannot_test_equivalence():
    result = chopit(survey(), "answer ~ d", ["v2"]).fit().test_assumptions()
    assert list(result.greene["df"]) == [4, 0, 4]
    assert np.isnan(result.own_model.loc["VE", ["statistic", "p_value"]]).all()
    assert "equivalence cannot be tested" in result.verdict


@pytest.mark.parametrize("link", ["logit", "cloglog", "cauchit"])
def test_no_predictors_and_other_links(link):
    data = survey(coef={}, thresholds={}, link=link)
    result = chopit(data, "answer ~ 1", link=link).fit().test_assumptions(p_values="simulated")
    assert list(result.own_model["df"]) == [5, 0, 5]
    assert result.own_model.loc["RC", "p_value"] > 0.01


def test_the_verdict_names_each_violation():
    data = survey(3000)
    assert "rejected (p <" not in chopit(data).fit().test_assumptions().verdict
    higher = survey(3000, vignettes={"v1": 0.1, "v2": 0.2, "v3": 0.8})["v1"]
    unequal = data.assign(v1=higher.where(data["d"] == 1, data["v1"]))
    assert "equivalence is rejected" in chopit(unequal).fit().test_assumptions().verdict
    other = survey(3000, thresholds={"d": [0.4, 0.6, -0.6], "w": [0.2, 0, 0.05]})
    verdict = chopit(data.assign(answer=other["answer"])).fit().test_assumptions().verdict
    assert "consistency is rejected" in verdict and "equivalence is not rejected" in verdict


@pytest.mark.parametrize("options", [{}, {"vignette_scale": "fixed"}])
def test_a_vignette_scale_does_not_mislead_the_verdict(options):
    result = chopit(survey(3000, vignette_scale=0.8), **options).fit().test_assumptions()
    assert result.greene.loc["RC", "p_value"] < 1e-4
    assert "consistency is not rejected" in result.verdict
    assert "Greene's RC test rejects, but" in result.verdict


@pytest.mark.parametrize("options", [{}, {"form": "amended"}])
def test_a_linear_first_cut_does_not_mislead_the_verdict(options):
    data = survey(4000, thresholds={"d": [0.4, 0.1, 0], "w": [0.4, 0, 0.05]})
    result = chopit(data, **options).fit().test_assumptions()
    assert result.greene.loc["VE", "p_value"] < 1e-3
    assert "equivalence is not rejected" in result.verdict
    assert "Greene's VE test rejects, but" in result.verdict


def test_outer_products_with_rare_answers_do_not_mislead_the_verdict():
    fit = chopit(survey(vignettes={"v1": -2, "v2": 0, "v3": 2.5}, vignette_scale=0.8)).fit()
    result = fit.test_assumptions("opg", p_values="chi2")
    assert result.own_model.loc["RC", "p_value"] < 1e-4
    assert "consistency is not rejected" in result.verdict


def test_a_predictor_left_out_of_the_thresholds_is_named():
    verdict = chopit(survey(2000), thresholds="~ w").fit().test_assumptions().verdict
    assert "equivalence is rejected" in verdict and "add 'd' to the thresholds" in verdict


def test_results_pickle():
    fit = pickle.loads(pickle.dumps(chopit(survey()).fit()))
    result = fit.test_assumptions()
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_refusals_say_why():
    data = survey(300).assign(school=lambda d: d.index % 10)
    fit = chopit(data).fit()
    for options in ({"information": "observed"}, {"p_values": "exact"}, {"seed": -1}):
        with pytest.raises(cp.CutpointsError, match=next(iter(options))):
            fit.test_assumptions(**options)
    with pytest.raises(cp.CutpointsError, match="no vignettes"):
        cp.Ordinal("answer ~ d", data).fit().test_assumptions()
    with pytest.raises(cp.CutpointsError, match=r"model\.fit\(\)"):
        chopit(data).sample(draws=500, seed=1).test_assumptions()
    with pytest.raises(cp.CutpointsError, match="cluster="):
        chopit(
            data.assign(school=data["answer"] + data.index % 3), "answer ~ d + (1 | school)"
        ).fit().test_assumptions()
    clustered = chopit(data, cluster="school").fit()
    with pytest.raises(cp.CutpointsError, match="independently"):
        clustered.test_assumptions(p_values="simulated")
    with pytest.raises(cp.CutpointsError, match="more sampling units"):
        clustered.test_assumptions("opg")
    assert clustered.test_assumptions().own_model["p_value"].between(0, 1).all()
