"""Residuals, the classification table and the predictive check."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import bfi, reference

import cutpoints as cp
from cutpoints.analysis.checks import predictive_check
from cutpoints.errors import ModelError

CENTRED = {
    "logit": stats.logistic(),
    "probit": stats.norm(),
    "cloglog": stats.gumbel_l(np.euler_gamma),
    "loglog": stats.gumbel_r(-np.euler_gamma),
    "cauchit": stats.cauchy(),
}


def survey(people=2000, **options):
    return cp.simulate(people, **{"coef": {"x": 1.0}, "cutpoints": [-1, 0, 1], "seed": 1} | options)


@pytest.mark.parametrize("link", CENTRED)
def test_surrogate_residuals_follow_the_link(link):
    data = survey(20_000, link=link, scale={"z": 0.4})
    fit = cp.Ordinal("answer ~ x", data, link=link, scale="~ z").fit()
    residuals = fit.residuals(seed=1)
    assert stats.kstest(residuals, CENTRED[link].cdf).pvalue > 0.01
    assert abs(stats.spearmanr(residuals, data["x"]).statistic) < 0.02
    assert residuals.equals(fit.residuals(seed=1))


def test_surrogate_residuals_show_a_missing_term():
    data = survey(coef={"x": 1.0, "z": 0.5})
    assert cp.Ordinal("answer ~ x", data).fit().residuals(seed=1).corr(data["z"]) > 0.15


def test_multilevel_residuals_follow_the_link_even_in_tiny_groups():
    people = pd.DataFrame({"x": np.linspace(-2, 2, 6000), "pair": np.arange(6000) % 3000})
    data = survey(people, link="probit", group_sd={"pair": 1.2})
    fit = cp.Ordinal("answer ~ x + (1 | pair)", data, link="probit").fit()
    assert fit.residuals(seed=1).std() == pytest.approx(1, abs=0.03)


def test_probability_residuals_are_lower_less_higher():
    data = survey(200).set_axis(range(400, 0, -2))
    data.iloc[3, 0] = np.nan
    fit = cp.Ordinal("answer ~ x", data).fit()
    probabilities = fit.predict()
    signs = np.sign(data.dropna()["answer"].to_numpy()[:, None] - probabilities.columns.to_numpy())
    expected = (probabilities * signs).sum(axis=1)
    pd.testing.assert_series_equal(fit.residuals("probability"), expected, check_names=False)


def test_rows_whose_thresholds_cross_are_left_out():
    data = pd.read_csv(Path(__file__).parents[2] / "awkward" / "crossing_thresholds.csv")
    with pytest.warns(cp.CutpointsWarning, match="cross"):
        fit = cp.Ordinal("y ~ z", data, thresholds="~ tenure", form="linear").fit()
    crossed = fit.predict().isna().any(axis=1)
    assert crossed.any()
    assert list(fit.residuals(seed=1).isna()) == list(crossed)
    assert fit.classification().table.sum().sum() == pytest.approx((~crossed).sum())
    assert fit.predictive_check(seed=1).passed
    with pytest.raises(ModelError, match="cross"):
        fit.versus(data[crossed].iloc[0], data[~crossed].iloc[0])


def test_counts_equal_expanded_rows():
    table = survey().assign(x=lambda d: d["x"].round()).value_counts().reset_index()
    counted = cp.Ordinal("answer ~ x", table, counts="count").fit()
    expanded = cp.Ordinal("answer ~ x", table.loc[table.index.repeat(table["count"])]).fit()
    for check in (
        lambda fit: fit.residuals(seed=1).to_frame(),
        lambda fit: fit.classification().tidy(),
        lambda fit: fit.classification(repeats=5, seed=1).tidy(),
        lambda fit: fit.predictive_check("x", repeats=50, seed=1).tidy(),
    ):
        pd.testing.assert_frame_equal(check(counted), check(expanded), atol=1e-6)


def test_classification_agrees_with_the_reference():
    case = reference("bayes/bfi")["contingency"]
    model = cp.Ordinal("answer ~ age + female", bfi())
    posterior, expected = (
        model.sample(prior=cp.NormalPrior(1000**0.5, cutpoints=1000**0.5), seed=1),
        case["nuts"],
    )
    exact, simulated = posterior.classification(), posterior.classification(repeats=100, seed=1)
    assert exact.table.to_numpy() == pytest.approx(np.array(expected["table"]), rel=0.02)
    assert exact.accuracy == pytest.approx(expected["accuracy"]["value"], abs=3e-4)
    assert exact.modal_accuracy == pytest.approx(
        expected["accuracy_of_most_probable_answer"], abs=0.002
    )
    assert [exact.baseline, exact.modal_baseline] == pytest.approx(
        list(case["baselines"].values()), abs=1e-6
    )
    noise = case["sd_of_accuracy_from_100_simulations"]
    assert simulated.accuracy == pytest.approx(exact.accuracy, abs=4 * noise)
    assert simulated.accuracy_se == pytest.approx(noise, rel=0.25)


@pytest.mark.parametrize("how", ["weighted fit", "large posterior"])
def test_the_exact_table_sums_the_predictions(how):
    data = survey(20_000).assign(w=lambda d: 1 + (d["x"] > 0) * (how == "weighted fit"))
    if how == "weighted fit":
        result = cp.Ordinal("answer ~ x", data, weights="w").fit()
    else:
        result = cp.Ordinal("answer ~ x", data).sample(draws=100, seed=1)
    expected = (
        result.predict().mul(data["w"] / data["w"].mean(), axis=0).groupby(data["answer"]).sum()
    )
    assert result.classification().table.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-5)


@pytest.mark.parametrize("people", [1_500, 30_000])
def test_the_predictive_check_finds_a_missing_term_and_passes_the_right_model(people):
    data = survey(people, coef={"x": 1.0, "z": 0.5})
    wrong = cp.Ordinal("answer ~ x", data).fit().predictive_check("z", repeats=200, seed=1)
    right = cp.Ordinal("answer ~ x + z", data).fit().predictive_check("z", repeats=200, seed=1)
    assert not wrong.passed
    assert "does not reproduce the answer shares by 'z'" in wrong.verdict
    assert right.passed


def test_shares_simulated_whole_match_those_simulated_person_by_person(monkeypatch):
    fit = cp.Ordinal("answer ~ x", survey(3000, coef={"x": 2.0})).fit()
    by_person = fit.predictive_check("x", repeats=2000, seed=1).tidy()
    monkeypatch.setattr(predictive_check, "_MOST_PEOPLE_SIMULATED", 0)
    whole = fit.predictive_check("x", repeats=2000, seed=1).tidy()
    assert whole["expected"].to_numpy() == pytest.approx(
        by_person["expected"].to_numpy(), abs=0.003
    )
    widths = [(table["high"] - table["low"]).to_numpy() for table in (whole, by_person)]
    assert widths[0] == pytest.approx(widths[1], rel=0.15)


def test_clusters_raise_no_false_alarms_under_their_design():
    site = np.arange(3000) // 50
    people = pd.DataFrame({"x": np.sin(np.arange(3000)), "site": site, "region": site % 4})
    alarms = {"site": 0, None: 0}
    for seed in range(20):
        data = survey(people, group_sd={"site": 1.0}, seed=seed)
        for cluster in alarms:
            fit = cp.Ordinal("answer ~ x", data, cluster=cluster).fit()
            alarms[cluster] += not fit.predictive_check("region", repeats=100, seed=1).passed
    assert alarms["site"] <= 3
    assert alarms[None] >= 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.residuals("pearson"), "kind="),
        (lambda fit: fit.residuals(question="other"), "no question"),
        (lambda fit: fit.classification(repeats=0), "repeats=0"),
        (lambda fit: fit.predictive_check(repeats=5), "from 40"),
        (lambda fit: fit.predictive_check(level=95), "level=95"),
    ],
)
def test_bad_options_are_named(call, message):
    with pytest.raises(ModelError, match=message):
        call(cp.Ordinal("answer ~ x", survey(100)).fit())


def test_shares_simulated_whole_notice_when_their_first_order_is_off(monkeypatch):
    fit = cp.Ordinal("answer ~ x", survey(500, coef={"x": 1.0})).fit()

    def width():
        table = fit.predictive_check(repeats=1000, seed=1).tidy()
        return (table["high"] - table["low"]).mean()

    by_person, slopes = width(), predictive_check.Average.jacobian
    monkeypatch.setattr(predictive_check, "_MOST_PEOPLE_SIMULATED", 0)
    monkeypatch.setattr(predictive_check.Average, "jacobian", lambda *given: 2 * slopes(*given))
    assert width() == pytest.approx(by_person, rel=0.08)
    monkeypatch.setattr(predictive_check, "_TOLERANCE", np.inf)
    assert width() > 1.3 * by_person
