"""Pooled imputations, against R's mice and mitools and against Rubin's rules by hand."""

import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulated import VIGNETTES, survey
from support import reference

import cutpoints as cp

LONG = pd.read_csv(Path(__file__).parents[1] / "reference/extended/sim_imputations.csv")
TABLES = [table for number, table in LONG.groupby("imp") if number]
FORMULA = "y ~ x + z + grp"
DESIGN = {"weights": "w", "cluster": "psu", "strata": "stratum"}
HE, SHE = {"x": 0.5, "sex": "male", "school": 1}, {"x": 0.0, "sex": "female", "school": 2}
MODELS = {
    "plain": lambda data: cp.Ordinal("answer ~ x * sex", data, scale="~ x"),
    "chopit": lambda data: cp.Chopit("answer ~ x + sex", data, vignettes=VIGNETTES),
    "multilevel": lambda data: cp.Ordinal("answer ~ x + sex + (1 | school)", data),
}


def flat(parts):
    return pd.Series(parts["beta"] | parts["thresholds"])


def completed(count=3):
    """Tables in which a fifth of `x` and `sex` differ, as if they had been imputed badly."""
    data, rng = survey(300), np.random.default_rng(1)
    gaps = np.arange(300) % 5 == 0
    return [
        data.assign(**{k: data[k].where(~gaps, rng.permutation(data[k])) for k in ("x", "sex")})
        for _ in range(count)
    ]


@cache
def fits(model):
    return MODELS[model](completed()).fit(), [MODELS[model](one).fit() for one in completed()]


def assert_rubin(pooled, parts):
    pooled, *parts = (x.tidy() if hasattr(x, "tidy") else x for x in (pooled, *parts))
    values, se = (np.array([part[name] for part in parts]) for name in ("estimate", "se"))
    total = (se**2).mean(axis=0) + (1 + 1 / len(parts)) * values.var(axis=0, ddof=1)
    np.testing.assert_allclose(pooled["estimate"], values.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(pooled["se"], np.sqrt(total), rtol=1e-3)


def test_the_table_and_the_joint_test_are_those_of_mice():
    case = reference("extended/sim_mi_clm")
    fit = cp.Ordinal(FORMULA, LONG, imputation="imp").fit()
    table = fit.tidy()
    names = {"estimate": "estimates", "se": "se", "df": "df", "fmi": "fmi", "low": "lower"}
    for ours, theirs in names.items():
        np.testing.assert_allclose(table[ours], flat(case[theirs]), rtol=1e-6)
    np.testing.assert_allclose(table["p_value"][:4], flat(case["p"])[:4], rtol=1e-5)
    for test in (fit.test_terms().tidy().loc["grp"], fit.test("grp").tidy().iloc[0]):
        assert test["statistic"] / 2 == pytest.approx(case["D1"]["F"], rel=1e-6)
        assert test["p_value"] == pytest.approx(case["D1"]["p"], rel=1e-6)
    assert fit.nobs == case["nobs"]
    pd.testing.assert_frame_equal(cp.Ordinal(FORMULA, TABLES).fit().tidy(), table)
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
    assert "Imputations" in str(cp.table(fit))


def test_a_design_and_its_shares_are_those_of_mitools():
    case = reference("extended/sim_mi_survey")
    table = cp.Ordinal(FORMULA, TABLES, **DESIGN).fit(small_sample=False).tidy()
    for ours, theirs in {"estimate": "estimates", "se": "se", "df": "df_barnard_rubin"}.items():
        np.testing.assert_allclose(table[ours], flat(case["exact"][theirs]), rtol=1e-6)
    shares = cp.shares(LONG, "y", imputation="imp", **DESIGN).tidy()
    np.testing.assert_allclose(shares["estimate"], case["shares"]["share"])
    np.testing.assert_allclose(shares["se"], case["shares"]["se"])


def test_shares_by_an_imputed_group_follow_rubins_rules():
    pooled = cp.shares(TABLES, "y", by="grp", at_least=3)
    assert_rubin(pooled, [cp.shares(one, "y", by="grp", at_least=3) for one in TABLES])
    alone = [cp.shares(one, "y", by="grp", at_least=3).test().tidy() for one in TABLES]
    assert pooled.test().tidy()["p_value"].item() > np.median([x["p_value"] for x in alone])


ASKED = {
    "table": ("plain", lambda fit: fit.tidy()),
    "effects": ("plain", lambda fit: fit.marginal_effects(by="sex")),
    "averages": ("plain", lambda fit: fit.average_probabilities(by="sex", scores="mean")),
    "latent pairs": ("plain", lambda fit: fit.pairwise("sex")),
    "pairs": ("plain", lambda fit: fit.pairwise("sex", at_least=3)),
    "hypothesis": ("plain", lambda fit: fit.test("x = 0.5").estimates),
    "prediction": ("plain", lambda fit: fit.predict_intervals(HE)),
    "mean": ("plain", lambda fit: fit.predict_mean(HE)),
    "latent mean": ("plain", lambda fit: fit.latent_mean(HE)),
    "versus": ("plain", lambda fit: fit.versus(HE, SHE).tidy()[1:]),
    "gap": ("chopit", lambda fit: fit.split_gap("sex")),
    "adjusted": ("chopit", lambda fit: fit.adjusted_shares("sex")),
    "naive": ("chopit", lambda fit: fit.naive()),
    "cut points": ("chopit", lambda fit: fit.threshold_intervals(HE)),
    "known group": ("multilevel", lambda fit: fit.predict_intervals(HE)),
    "group effects": ("multilevel", lambda fit: fit.group_effects()),
    "by group": ("multilevel", lambda fit: fit.average_probabilities(by="school", at_least=3)),
}


@pytest.mark.parametrize("name", ASKED)
def test_every_quantity_follows_rubins_rules_on_each_tables_own_rows(name):
    model, ask = ASKED[name]
    pooled, parts = fits(model)
    assert_rubin(ask(pooled), list(map(ask, parts)))


def test_an_effects_p_value_agrees_with_its_interval_when_imputations_differ_in_sign():
    row = fits("plain")[0].test("x = 0").estimates.iloc[0]
    near = fits("plain")[0].test(f"x = {row['estimate']:.12f}").estimates.iloc[0]
    assert near["p_value"] == pytest.approx(1, abs=1e-6)
    at_end = fits("plain")[0].test(f"x = {row['low']:.12f}").estimates.iloc[0]
    assert at_end["p_value"] == pytest.approx(0.05)


def test_the_respondents_predictions_are_averaged_or_refused():
    pooled, parts = fits("plain")
    np.testing.assert_allclose(pooled.predict(), sum(x.predict() for x in parts) / 3, atol=1e-7)
    with pytest.raises(cp.ModelError, match="differ between imputations"):
        pooled.predict_intervals()
    for refused in (pooled.residuals, lambda: pooled.aic, lambda: cp.compare(pooled, pooled)):
        with pytest.raises(cp.ModelError, match=r"[Ii]mputations"):
            refused()


def test_added_terms_are_tested_in_every_imputation():
    larger = cp.Ordinal(FORMULA, TABLES, scale="~ grp").fit().test("scale:grp")
    found = cp.Ordinal(FORMULA, TABLES).fit().test_scale().tidy()
    assert found.loc["grp", "p_value"] == pytest.approx(larger.p_value, rel=1e-4)


def test_a_posterior_pools_its_draws_and_judges_each_imputation_apart():
    posterior, fit = cp.Ordinal(FORMULA, TABLES).sample(seed=1), cp.Ordinal(FORMULA, TABLES).fit()
    assert posterior.draws.shape == (20, 1000, 7) and posterior.caution is None
    assert stats.f_oneway(*posterior.draws[:, :, 2].reshape(5, -1)).pvalue < 1e-10
    for ask in (lambda x: x.tidy(), lambda x: x.average_probabilities(by="grp").tidy()):
        ours, theirs = ask(posterior), ask(fit)
        assert (abs(ours["estimate"] - theirs["estimate"]) < 0.25 * theirs["se"]).all()
        np.testing.assert_allclose(ours["se"], theirs["se"], rtol=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.head(300), "Imputation 2 has 300 rows"),
        (lambda d: d.assign(x=d["x"].where(d["id"] != 5)), "imputation 2: .* other rows"),
        (lambda d: d.replace({"grp": {"c": "b"}}), "imputation 2: Nobody has 'c'"),
        (lambda d: d.replace({"grp": {"c": "d"}}), "imputation 2: Column 'grp' has 'd'"),
        (lambda d: d.replace({"y": {4: 3}}), "imputation 2: The answers to 'y'"),
        (lambda d: d.assign(y=d["y"].where(d["grp"] != "c", 4)), "imputation 2: .* no finite"),
    ],
)
def test_tables_that_differ_are_refused_by_number(change, message):
    with pytest.raises(cp.CutpointsError, match=message):
        cp.Ordinal(FORMULA, [TABLES[0], change(TABLES[1])]).fit()


def test_the_long_layout_is_checked_and_recognised():
    only_gaps = LONG[(LONG["imp"] == 0) | (LONG["id"] < 100)]
    with pytest.raises(cp.DataError, match="mlong"):
        cp.Ordinal(FORMULA, only_gaps, imputation="imp")
    with pytest.raises(cp.DataError, match="must number"):
        cp.Ordinal(FORMULA, LONG, imputation="grp")
    with pytest.warns(cp.CutpointsWarning, match="imputation='_mi_m'"):
        cp.Ordinal(FORMULA, LONG.rename(columns={"imp": "_mi_m"}))
    spss = LONG.assign(imp=LONG["imp"].astype(str).replace("0", "Original data"))
    assert "5 imputations" in " ".join(str(cp.Ordinal(FORMULA, spss, imputation="imp")).split())


def test_a_completed_table_numbered_zero_is_not_left_out_in_silence():
    from_zero = pd.concat(TABLES).assign(imp=lambda table: table["imp"] - 1)
    with pytest.warns(cp.CutpointsWarning, match="number the tables from 1"):
        cp.Ordinal(FORMULA, from_zero, imputation="imp")


@pytest.mark.parametrize("marks", [LONG["id"] > 50, (LONG["id"] > 50).to_numpy()])
def test_a_subset_may_mark_the_rows_of_the_long_layout(marks):
    for make in (
        lambda subset: cp.Ordinal(FORMULA, LONG, imputation="imp", subset=subset).fit(),
        lambda subset: cp.shares(LONG, "y", imputation="imp", subset=subset),
    ):
        pd.testing.assert_frame_equal(make(marks).tidy(), make("id > 50").tidy())
        with pytest.raises(cp.DataError, match="different people"):
            make(marks & (LONG["imp"] != 2))
