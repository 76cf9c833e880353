"""Where the assumptions fail, the tests of a relaxed model, and a coefficient's sensitivity."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from assumption_support import VIGNETTES, Oracle, chopit, survey
from scipy import stats

import cutpoints as cp

EXTREME = {"vignettes": {"v1": -3.5, "v2": 0, "v3": 3}, "vignette_scale": 0.8}


def spoilt(respondents=1500, **levels):
    """Return a survey in which those with d = 1 see other levels in some vignettes."""
    data = survey(respondents)
    other = survey(respondents, vignettes={"v1": -0.4, "v2": 0.2, "v3": 0.8} | levels)
    return data.where(data["d"] == 0, other, axis=0)


def test_each_part_agrees_with_numerical_derivatives_and_with_holm():
    data = survey(400).astype(float)
    data[["d", "w"]] -= data[["d", "w"]].mean()  # Freed slopes pivot on the average respondent.
    fit = chopit(data).fit()
    table = fit.test_assumptions(p_values="chi2").breakdown
    oracle = Oracle(fit, data, ["d", "w"], ["d", "w"])
    scores, information = oracle.scores_and_information(np.ones(len(data)))
    null, total = np.flatnonzero(~np.isin(oracle.kinds, ["RC", "VE"])), scores.sum(axis=0)

    assert len(table) == 2 * 3 + 2 * 2 + 3 * 2
    for (test, vignette, term), row in table.iterrows():
        places = np.flatnonzero(oracle.kinds == test).reshape(oracle.values[test].shape)
        if vignette != "(all)":
            places = places[VIGNETTES.index(vignette)]
        if term != "(all)":
            places = places[..., {"d": -2, "w": -1}[term]]
        used = np.append(null, places)
        part = information[np.ix_(used, used)]
        statistic = total[used] @ np.linalg.pinv(part, 1e-11) @ total[used]
        df = np.linalg.matrix_rank(part, 1e-8) - len(null)
        known = [statistic, df, stats.chi2.sf(statistic, df)]
        assert list(row[:3]) == pytest.approx(known, rel=1e-3, abs=1e-5)
    ordered = table.sort_values("p_value")
    holm = np.maximum.accumulate(ordered["p_value"] * np.arange(len(table), 0, -1)).clip(upper=1)
    assert list(ordered["p_adjusted"]) == pytest.approx(list(holm))


@pytest.mark.parametrize("p_values", ["chi2", "simulated"])
def test_the_verdict_names_the_fault_and_freeing_it_passes(p_values):
    data = spoilt(v2=0.8)
    tests = chopit(data).fit().test_assumptions(p_values=p_values)
    assert "vignette_means={'v2': '~ d'}" in tests.verdict and "Where they fail" in repr(tests)
    assert tests.breakdown.loc[("VE", "v2", "d"), "p_adjusted"] <= 0.001
    assert tests.breakdown.loc[("VE", "(all)", "w"), "p_adjusted"] > 0.05

    relaxed = chopit(data, vignette_means={"v2": "~ d"}).fit().test_assumptions(p_values=p_values)
    assert list(tests.own_model["df"] - relaxed.own_model["df"]) == [1, 1, 1]
    assert (relaxed.own_model["p_value"] > 0.05).all() and "Where they" not in repr(relaxed)


def test_two_vignettes_cannot_say_which_is_at_fault():
    verdict = chopit(spoilt(v2=0.8), vignettes=["v1", "v2"]).fit().test_assumptions().verdict
    assert "cannot tell which is at fault" in verdict


@pytest.mark.parametrize(
    "options",
    [
        {"first_cut": "~ w", "scale": "~ u", "vignette_means": {"v1": "~ u"}},
        {"spacing": "equidistant", "form": "linear", "offset": "known"},
    ],
)
def test_the_score_test_of_a_richer_model_is_near_its_likelihood_ratio(options):
    data = survey(3000, thresholds={"d": [0.4] * 3}, form="linear").assign(
        known=lambda d: d["u"] / 99
    )
    fit = chopit(data, **options).fit()
    larger = {"vignette_means": {**options.get("vignette_means", {}), "v2": "~ d + w"}}
    ratio = 2 * (chopit(data, **options | larger).fit().loglik - fit.loglik)
    tests = fit.test_assumptions(p_values="chi2")
    assert tests.breakdown.loc[("VE", "v2", "(all)"), "statistic"] == pytest.approx(ratio, abs=0.05)
    assert tests.own_model.loc["RC", "p_value"] > 0.01


def test_two_rare_answers_do_not_switch_off_the_test_under_a_design():
    other = survey(2000, thresholds={"d": [0.4, 0.6, -0.6], "w": [0.2, 0, 0.05]})
    data = survey(2000, **EXTREME).assign(answer=other["answer"], weight=1.0)
    data.loc[:1, "v1"] = 4
    tests = chopit(data, weights="weight").fit().test_assumptions()
    assert tests.own_model.loc["RC", "p_value"] < 1e-3


def test_a_single_vignette_is_not_recommended_and_each_subset_shows_its_estimates():
    data = spoilt(v2=0.9, v3=0.1)
    choice = chopit(data).fit().choose_vignettes()
    passing = choice.tidy().query("joint_p_value > 0.05")
    assert set(passing["size"]) == {1} and choice.recommended is None
    assert "Use" not in choice.verdict and "Coefficients under each subset" in repr(choice)
    known = chopit(data, vignettes=["v1", "v3"]).fit().coef
    assert list(choice.estimates.loc["v1+v3"]) == pytest.approx(list(known))


def test_the_verdict_does_not_deny_a_test_that_is_printed():
    fit = chopit(survey(), vignettes=["v2"], form="amended", vignette_scale="fixed").fit()
    tests = fit.test_assumptions(p_values="chi2")
    assert "cannot be tested" not in tests.verdict
    assert f"{tests.own_model.loc['VE', 'p_value']:.4f}" in tests.verdict


def test_sensitivity_is_the_fits_of_other_vignettes():
    data = spoilt(v2=0.8)
    found = chopit(data).fit().sensitivity("d", level=0.9)
    table, columns = found.tidy(), ["estimate", "se", "low", "high"]

    assert len(table) == 7
    for row, names in {"all": VIGNETTES, "only v2": ["v2"], "without v2": ["v1", "v3"]}.items():
        known = chopit(data, vignettes=names).fit().tidy(level=0.9).loc["d", columns]
        assert list(table.loc[row, columns]) == pytest.approx(list(known))
    assert found.disagreement == pytest.approx(
        table.loc["all", "estimate"] - table.loc["only v2", "estimate"]
    )
    assert "fragile" in found.verdict
    assert "holds up" in chopit(survey(3000)).fit().sensitivity("d").verdict


@pytest.mark.parametrize("sign", [1, -1])
def test_the_tipping_point_is_the_violation_that_brings_the_interval_to_zero(sign):
    truth = {"coef": {"d": 0.6 * sign}}
    data = survey(6000, **truth)
    found = chopit(data).fit().sensitivity("d")
    # A violation of d makes the estimate d too low, so its opposite takes the interval to zero.
    shift = -found.tipping_point
    seen = survey(
        6000, **truth, vignettes={"v1": -0.4 + shift, "v2": 0.2 + shift, "v3": 0.8 + shift}
    )
    row = chopit(data.where(data["d"] == 0, seen, axis=0)).fit().tidy().loc["d"]
    assert row["low" if sign > 0 else "high"] == pytest.approx(0, abs=0.04)
    assert ("lower" if sign > 0 else "higher") in found.verdict


def test_sensitivity_with_one_vignette_or_a_freed_one():
    data = survey()
    alone = chopit(data, vignettes=["v2"]).fit()
    assert "no second vignette" in alone.sensitivity("d").verdict
    freed = chopit(data, vignette_means={"v1": "~ d"}).fit()
    assert "anchor" in freed.sensitivity("d").tidy().loc["only v1", "note"]
    for fit in (alone, freed):
        labels = [label.get_text() for label in fit.plot.sensitivity("d").get_yticklabels()]
        assert labels[:-1] == list(fit.sensitivity("d").tidy().index)
    plt.close("all")


def test_sensitivity_refuses_by_name():
    data = survey(300).assign(g=lambda d: pd.Categorical(d.index % 3))
    fit = chopit(data, "answer ~ d + w + g", thresholds="~ d + g").fit()
    for term, message in {
        "z": "no coefficient 'z'",
        "g": r"g\[T.1\]",
        "w": "'w' is not among",
    }.items():
        with pytest.raises(cp.ModelError, match=message):
            fit.sensitivity(term)
    with pytest.raises(cp.ModelError, match="amended"):
        chopit(data, form="amended").fit().sensitivity("d")
