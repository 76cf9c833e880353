"""Linear hypotheses, joint tests, and the way from a failed test of slopes to a model."""

import ast
import re

import numpy as np
import pytest
from scipy import special, stats
from simulated import VIGNETTES, survey

import cutpoints as cp

DATA = survey(400)


@pytest.fixture(scope="module")
def fit():
    return cp.Ordinal("answer ~ x + age + sex * country", DATA).fit()


def test_agrees_with_the_quadratic_form(fit):
    found = fit.test("x = 10 * age + 0.25, (2|3 - 1|2) / 2 == -`country[T.B]`")
    matrix = (0 * fit.vcov).iloc[:2].copy()
    matrix.loc["x", ["x", "age"]] = [1, -10]
    matrix.loc["age", ["2|3", "1|2", "country[T.B]"]] = [0.5, -0.5, 1]
    gaps = (matrix @ fit.params).to_numpy() - [0.25, 0]
    statistic = gaps @ np.linalg.solve(matrix @ fit.vcov @ matrix.T, gaps)
    assert (found.statistic, found.df) == (pytest.approx(statistic), 2)
    assert found.p_value == pytest.approx(stats.chi2.sf(statistic, 2))
    assert found.estimates["estimate"].tolist() == pytest.approx(gaps)


def test_an_implied_equation_counts_once(fit):
    once, twice = fit.test("x = age = 0"), fit.test(["x = 0", "age = 0", "2 * x = age"])
    assert (twice.statistic, twice.df) == (pytest.approx(once.statistic), 2)
    spaced = cp.Ordinal("answer ~ x", DATA, spacing="equidistant").fit()
    assert spaced.test("3|4 - 2|3 = 2|3 - 1|2, x").df == 1


def test_a_design_brings_its_degrees_of_freedom():
    clustered = cp.Ordinal("answer ~ x + country", DATA, cluster="school").fit()
    assert clustered.test("x = 0").p_value == pytest.approx(clustered.tidy().loc["x", "p_value"])
    terms = clustered.test_terms().tidy()
    assert clustered.test("country").p_value == pytest.approx(terms.loc["country", "p_value"])


def test_a_variable_is_tested_with_its_interactions(fit):
    wald = fit.test_terms("wald").joint.loc["sex"]
    assert (fit.test("sex").statistic, 3) == pytest.approx((wald["statistic"], wald["df"]))
    without = cp.Ordinal("answer ~ x + age + country", DATA).fit()
    ratio = fit.test_terms().joint.loc["sex", "statistic"]
    assert ratio == pytest.approx(2 * (fit.loglik - without.loglik))


def test_the_verdict_finds_an_effect_that_is_the_same_at_every_visit():
    people = {"drug": [0, 1] * 150, "visit": ["a", "b", "c"] * 100}
    trial = cp.simulate(people, coef={"drug": 1.0}, cutpoints=[-1, 0, 1], seed=1)
    tests = cp.Ordinal("answer ~ drug * visit", trial).fit().test_terms()
    assert tests.tidy()["p_value"].item() > 0.05
    assert "'drug with its interactions'" in tests.verdict


def test_vignettes_keep_the_mean_and_the_cut_points_apart():
    model = cp.Chopit("answer ~ country", DATA, vignettes=VIGNETTES)
    assert [model.fit().test(name).df for name in ("country", "threshold:country")] == [2, 6]
    posterior = model.sample(seed=1)
    gap = posterior.draws[..., 0] - posterior.draws[..., 1]
    table = posterior.test("country[T.B] = country[T.C]").tidy()
    assert table["p_positive"].item() == pytest.approx((gap > 0).mean())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agee = 0", "no parameter 'agee'.*age"),
        ("x * age = 0", "linear equations"),
        ("x(age) = 0", "linear equations"),
        ("x / 0 = 1", "linear equations"),
        ("", "linear equations"),
        ("x = ", "linear equations"),
        ("x > 0", "equation"),
        ("country = 1", "several parameters"),
        ("x = 0, x = 1", "contradicts"),
        ("x = x", "nothing to test"),
        ("print(1) = 0", "no parameter"),
    ],
)
def test_refusals(fit, text, message):
    with pytest.raises(cp.ModelError, match=message):
        fit.test(text)


def test_odds_ratios_at_each_cut_point_are_those_of_the_two_by_two_tables():
    table = cp.Ordinal("answer ~ 1", DATA, thresholds="~ sex", form="linear").fit().odds_ratios()
    for cut in (1, 2, 3):
        cells = DATA.groupby(["sex", DATA["answer"] > cut]).size().unstack().to_numpy()
        log_odds = np.diff(special.logit(cells[:, 1] / cells.sum(axis=1)))[0]
        reach = stats.norm.ppf(0.975) * np.sqrt((1 / cells).sum())
        assert table.loc[f"sex[T.male] at {cut}|{cut + 1}"].tolist() == pytest.approx(
            np.exp(log_odds + np.array([0, -reach, reach]))
        )


@pytest.mark.parametrize("test", ["test_parallel", "brant"])
@pytest.mark.parametrize("formula", ["x + `on drug`", "x + `on drug` * sex"])
def test_the_advice_on_slopes_leads_to_a_model_that_fits(test, formula):
    people = survey(1500)[["x", "sex"]].assign(drug=[0, 1] * 750)
    data = cp.simulate(
        people, coef={"x": 0.5}, cutpoints=[-1, 0, 1], thresholds={"drug": [-0.5, 0.4, 0.4]}, seed=1
    ).rename(columns={"drug": "on drug"})
    verdict = getattr(cp.Ordinal(f"answer ~ {formula}", data).fit(), test)().verdict
    options = {key: ast.literal_eval(text) for key, text in re.findall(r"(\w+)=('.*?')", verdict)}
    freed = cp.Ordinal("answer ~ x", data, **options).fit()
    assert {"x", "on drug at 1|2"} <= set(freed.odds_ratios().index)
    assert "already" in freed.test_parallel().verdict or "sex" in formula
