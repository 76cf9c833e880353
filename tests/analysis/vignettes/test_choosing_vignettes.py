"""Choosing among vignettes, and testing whether reporting differs at all."""

import pickle

import numpy as np
import pandas as pd
import pytest
from assumption_support import VIGNETTES, chopit, survey
from scipy import stats
from support import MEXCHN_VIGNETTES, mexchn, reference

import cutpoints as cp


@pytest.mark.parametrize("information", ["expected", "opg"])
def test_mexchn_subsets_match_the_reference(information):
    known = reference("vignettes/mexchn_mexico_dummy_amended_score_tests")["vignette_subsets"]
    formula = "xsayself ~ mexico + age + male + educyrs"
    fit = chopit(mexchn(), formula, MEXCHN_VIGNETTES, missing=[0]).fit()
    choice = fit.choose_vignettes(
        max_size=2, null="greene", information=information, p_values="chi2"
    )
    table = choice.tidy()

    assert sorted(table.index) == sorted(known)
    for subset, case in known.items():
        for test, values in case["tests"].items():
            statistic = table.loc[subset, f"{test}_statistic"]
            assert statistic == pytest.approx(values[information], rel=1e-4)
            assert table.loc[subset, f"{test}_df"] == values["df"]
    assert choice.recommended is None
    assert "All subsets are rejected" in choice.verdict


def test_the_vignette_that_groups_read_differently_is_left_out():
    data = survey(2000)
    assert chopit(data).fit().choose_vignettes().recommended == tuple(VIGNETTES)
    higher = survey(2000, vignettes={"v1": -0.4, "v2": 0.8, "v3": 0.8})["v2"]
    data["v2"] = higher.where(data["d"] == 1, data["v2"])
    choice = chopit(data).fit().choose_vignettes()
    table = choice.tidy()

    assert choice.recommended == ("v1", "v3")
    assert (table.index[0], len(table)) == ("v1+v3", 7)
    alone = chopit(data, vignettes=["v1", "v3"]).fit().test_assumptions().own_model
    assert table.loc["v1+v3", "joint_p_value"] == pytest.approx(alone.loc["joint", "p_value"])
    assert table["estimated_entropy"].idxmax() == "v1+v2+v3"
    assert (table["minimum_entropy"] <= table["estimated_entropy"] + 1e-9).all()
    assert repr(pickle.loads(pickle.dumps(choice))) == repr(choice)


def test_a_subset_that_cannot_be_fitted_is_reported():
    data = survey().astype(float)
    data.loc[data["d"] == 1, "v1"] = np.nan
    choice = chopit(data).fit().choose_vignettes(max_size=1)
    assert np.isnan(choice.tidy().loc["v1", "joint_p_value"])
    assert "No p-values for 'v1'" in repr(choice)


def test_many_vignettes_cap_the_size():
    means = {f"v{k}": k / 23 - 0.5 for k in range(23)}
    fit = chopit(survey(300, vignettes=means), "answer ~ d", list(means)).fit()
    choice = fit.choose_vignettes(p_values="chi2")
    assert choice.tidy()["size"].value_counts().to_dict() == {1: 23, 23: 1}
    for size, message in ((5, "limit is 5,000"), (0, "whole number")):
        with pytest.raises(cp.CutpointsError, match=message):
            fit.choose_vignettes(max_size=size)


@pytest.mark.parametrize("design", [{}, {"cluster": "unit"}])
def test_reporting_is_the_wald_test_of_the_threshold_slopes(design):
    data = survey().assign(unit=lambda d: d.index % 60)
    fit = chopit(data, thresholds="~ d * u + w", **design).fit(small_sample=False)
    table = fit.test_reporting().tidy()

    assert list(table["df"]) == [12, 6, 6, 3, 3]
    for term, pattern in {"(overall)": "", "u": "u$", "w": "w$", "d:u": "d:u$"}.items():
        labels = fit.params.filter(regex=f"^threshold.*{pattern}").index
        slopes, df = fit.params[labels], len(labels)
        statistic = slopes @ np.linalg.solve(fit.vcov.loc[labels, labels], slopes)
        p = stats.f.sf(statistic * (60 - df) / (59 * df), df, 60 - df)
        expected = [statistic, p if design else stats.chi2.sf(statistic, df)]
        assert list(table.loc[term, ["statistic", "p_value"]]) == pytest.approx(expected)


def test_reporting_in_hopit():
    data = survey(2000, coef={"u": 0.5})
    result = (
        cp.Ordinal("answer ~ u", data, link="probit", thresholds="~ d + w").fit().test_reporting()
    )
    assert (result.tidy()["p_value"] < 1e-4).all()
    assert "Without vignettes" in " ".join(repr(result).split())
    with pytest.raises(cp.CutpointsError, match="thresholds="):
        cp.Ordinal("answer ~ u", data).fit().test_reporting()


def test_reporting_at_a_limit_uses_the_likelihood_ratio_only_where_it_is_valid():
    data, answers = survey().assign(weight=2.0), ["answer", *VIGNETTES]
    data.loc[data["d"] == 1, answers] = data.loc[data["d"] == 1, answers].replace(3, 2)
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit, weighted = chopit(data).fit(), chopit(data, weights="weight").fit()
    table = fit.test_reporting().tidy()

    assert list(table["method"]) == ["likelihood ratio", "likelihood ratio", "Wald"]
    without = chopit(data, thresholds="~ w").fit()
    assert table.loc["d", "statistic"] == pytest.approx(2 * (fit.loglik - without.loglik))
    expected = pd.Series({"df": 2, "method": "Wald, finite part"})
    assert weighted.test_reporting().tidy().loc["d", ["df", "method"]].equals(expected)
