"""Tests of terms, slopes, scale and fit, against R, statsmodels and explicit refits."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from support import classical_model, reference

import cutpoints as cp
from cutpoints.analysis.hypotheses.wald import wald_test

CUTS = [-1.2, 0.0, 1.0]


def survey(rows=600, seed=1, **truth):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "z": rng.normal(size=rows),
            "g": rng.choice(list("abc"), rows),
            "w": rng.uniform(1, 4, rows),
            "psu": np.arange(rows) % 40,
        }
    )
    truth = {"coef": {"x": 0.8, "g[T.b]": 0.5}, "cutpoints": CUTS} | truth
    return cp.simulate(frame, seed=seed, **truth).astype({"answer": int})


def separated():
    data = survey()
    data.loc[data["g"] == "c", "answer"] = 4
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        return cp.Ordinal("answer ~ x + g", data).fit()


def gain(large, small):
    return 2 * (large.loglik - small.loglik)


def assert_matches(table, expected):
    assert list(table.index) == list(expected)
    for term, test in expected.items():
        assert table.loc[term, "df"] == test["df"]
        assert table.loc[term, "statistic"] == pytest.approx(test["statistic"], abs=1e-6)
        assert table.loc[term, "p_value"] == pytest.approx(test["p"], abs=1e-6)


@pytest.mark.parametrize("name", ["housing_lr_tests", "wvs_lr_tests"])
def test_likelihood_ratios_match_r(name):
    case = reference(f"classical/{name}")
    fit, expected = classical_model(case).fit(small_sample=False), case["lr_tests"]
    assert_matches(fit.test_terms().tidy(), expected["drop1"])
    assert_matches(fit.test_parallel().tidy(), expected["nominal_test"])
    assert_matches(fit.test_scale().tidy(), expected["scale_test"])
    full, null, n = case["loglik"], expected["null_loglik"], case["nobs"]
    cox_snell = 1 - np.exp(2 * (null - full) / n)
    assert fit.pseudo_r2().tidy()["estimate"].iloc[:3].tolist() == pytest.approx(
        [1 - full / null, cox_snell, cox_snell / (1 - np.exp(2 * null / n))], abs=1e-9
    )


@pytest.mark.parametrize("name", ["soup_brant", "wvs_brant"])
def test_brant_matches_its_definition_in_r(name):
    case = reference(f"classical/{name}")
    brant, expected = classical_model(case).fit().brant(), case["brant"]
    assert_matches(brant.tidy().iloc[:1], {"(all terms)": expected["omnibus"]})
    assert_matches(brant.by_column, expected["by_column"])
    np.testing.assert_allclose(brant.slopes.T, expected["binary_slopes"], atol=1e-6)
    assert "not parallel" in brant.verdict


def test_brant_takes_its_score_form_in_a_small_sample():
    data = survey(60, cutpoints=[-0.5, 1.0])
    model = cp.Ordinal("answer ~ x + z", data)
    fit, x = model.fit(), sm.add_constant(data[["x", "z"]].to_numpy())
    chances = fit.predict().to_numpy()
    # Each answer's pull on the second slope of x less the first, as (answer, row).
    pull = np.zeros((3, 60))
    for cut, sign in ((0, -1), (1, 1)):
        above = chances[:, cut + 1 :].sum(axis=1)
        lever = np.linalg.solve(x.T * (above * (1 - above)) @ x, x.T)[1]
        pull += sign * lever * ((np.arange(3)[:, None] > cut) - above)
    expected = pull[data["answer"] - 1, np.arange(60)].sum() ** 2 / (chances.T * pull**2).sum()

    row = fit.brant().tidy().loc["x"]
    assert (row["statistic"], row["method"]) == (pytest.approx(expected), "score")
    textbook = model.fit(small_sample=False).brant()
    assert textbook.tidy().loc["x", "method"] == "wald"
    assert fit.brant().slopes.equals(textbook.slopes)


def test_small_samples_have_a_regressions_t_and_f_unless_the_textbook_test_is_asked_for():
    model = cp.Ordinal("answer ~ x + z", survey(60))
    fit, textbook = model.fit(), model.fit(small_sample=False)
    for name, tests, df in (("Lipsitz", "goodness_of_fit", 48), ("z", "test_terms", 57)):
        row, plain = (getattr(each, tests)().tidy().loc[name] for each in (fit, textbook))
        ratio = np.expm1(plain["statistic"] / 60) * df / row["df"]
        assert row["p_value"] == pytest.approx(stats.f.sf(ratio, row["df"], df))
        assert plain["p_value"] == pytest.approx(stats.chi2.sf(row["statistic"], row["df"]))
    assert fit.vcov.to_numpy() == pytest.approx(textbook.vcov.to_numpy() * 60 / 57)
    wald = fit.tidy().loc["z"]
    assert wald["p_value"] == pytest.approx(2 * stats.t.sf(abs(wald["statistic"]), 57))
    assert fit.test_terms("wald").tidy().loc["z", "p_value"] == pytest.approx(wald["p_value"])
    assert "allow for the small sample" in " ".join(str(fit).split())
    # A profile interval inverts the likelihood ratio.
    p_value = fit.test_terms().tidy().loc["z", "p_value"]
    limits = fit.profile_intervals("z", level=1 - p_value).tidy().loc["z", ["low", "high"]]
    assert limits.abs().min() == pytest.approx(0, abs=1e-5)


def test_hosmer_lemeshow_allows_for_the_variance_of_small_counts():
    fit = cp.Ordinal("answer ~ x", cp.simulate(300, coef={"x": 1}, cutpoints=[0, 4], seed=8)).fit()
    result = fit.goodness_of_fit()
    row, due = result.tidy().loc["Hosmer-Lemeshow"], result.expected.to_numpy()
    assert 0.05 < due.min() < 1
    variance = 2 * row["df"] + (1 / due).sum() - (100 / due.sum(axis=0)).sum()
    matched = stats.gamma(row["df"] ** 2 / variance, scale=variance / row["df"])
    assert matched.sf(row["statistic"]) > stats.chi2.sf(row["statistic"], row["df"])
    assert row["p_value"] == pytest.approx(matched.sf(row["statistic"]))


def test_terms_respect_marginality_in_every_formula():
    data = survey()
    options = {"thresholds": "~ z", "scale": "~ w"}
    fit = cp.Ordinal("answer ~ x * g", data, **options).fit()
    table = fit.test_terms().tidy()
    smaller = {
        "x:g": cp.Ordinal("answer ~ x + g", data, **options),
        "threshold:z": cp.Ordinal("answer ~ x * g", data, scale="~ w"),
        "scale:w": cp.Ordinal("answer ~ x * g", data, thresholds="~ z"),
    }
    assert table["df"].to_dict() == {"x:g": 2, "threshold:z": 3, "scale:w": 1}
    for term, model in smaller.items():
        assert table.loc[term, "statistic"] == pytest.approx(gain(fit, model.fit()), abs=1e-7)


def test_wald_tests_follow_from_the_printed_covariance():
    fit = cp.Ordinal("answer ~ x + g", survey(), scale="~ z").fit(robust=True)
    table, labels = fit.test_terms().tidy(), ["g[T.b]", "g[T.c]"]
    b = fit.params[labels]
    assert set(table["method"]) == {"wald"}
    assert table.loc["g", "statistic"] == pytest.approx(
        b @ np.linalg.solve(fit.vcov.loc[labels, labels], b)
    )
    assert table.loc["scale:z", "p_value"] == pytest.approx(fit.tidy().loc["scale:z", "p_value"])


@pytest.mark.parametrize("form", ["linear", "exponential"])
@pytest.mark.parametrize(("spacing", "df"), [("equidistant", 2), ("symmetric", 3), ("flexible", 4)])
def test_tied_parameters_count_once(form, spacing, df):
    data = survey(3000, cutpoints=[-1.5, -0.5, 0.5, 1.5])
    fit = cp.Ordinal("answer ~ x", data, thresholds="~ z", form=form, spacing=spacing).fit()
    wald, ratio = (fit.test_terms(method).tidy().loc["threshold:z"] for method in ("wald", "lr"))
    assert wald["df"] == ratio["df"] == df
    assert wald["statistic"] == pytest.approx(ratio["statistic"], rel=0.05)
    assert fit.test_parallel().tidy()["df"].tolist() == [df - 1] * 2


def test_a_survey_design_gets_f_tests_and_no_likelihood_ratio():
    fit = cp.Ordinal("answer ~ x + g", survey(), weights="w", cluster="psu").fit(small_sample=False)
    table = fit.test_terms().tidy()
    assert table.loc["x", "p_value"] == pytest.approx(fit.tidy().loc["x", "p_value"], rel=1e-8)
    assert table.loc["g", "p_value"] == pytest.approx(
        stats.f.sf(table.loc["g", "statistic"] * 38 / 78, 2, 38)
    )
    for result in (fit.brant(), fit.test_parallel(), fit.test_scale()):
        assert set(result.tidy()["method"]) == {"wald"}
        assert "Design-based" in repr(result)
    tests = fit.goodness_of_fit().tidy()
    assert tests.loc["Lipsitz", "method"] == "wald"
    assert "survey design" in tests.loc["Hosmer-Lemeshow", "note"]
    for refused in (lambda: fit.test_terms("lr"), fit.profile_intervals):
        with pytest.raises(cp.ModelError, match="survey design"):
            refused()


def test_design_based_slope_tests_follow_from_explicit_fits():
    data = survey(cutpoints=[-0.5, 0.7])
    design = {"weights": "w", "cluster": "psu"}
    fit = cp.Ordinal("answer ~ x + z", data, **design).fit(small_sample=False)
    free = cp.Ordinal("answer ~ z", data, thresholds="~ x", form="linear", **design).fit(
        small_sample=False
    )
    labels, step = ["threshold[1|2]:x", "threshold[2|3]:x"], np.array([1, -1])
    expected = (step @ free.params[labels]) ** 2 / (step @ free.vcov.loc[labels, labels] @ step)
    assert fit.test_parallel().tidy().loc["x", "statistic"] == pytest.approx(expected)

    # Stacking the splits in one clustered logit gives Brant's contrast as an interaction.
    stacked = pd.concat([data.assign(cut=cut, y=1 * (data["answer"] > cut + 1)) for cut in (0, 1)])
    joint = cp.Ordinal("y ~ (x + z) * cut", stacked, **design).fit(small_sample=False).tidy()
    assert fit.brant().tidy().loc["x", "statistic"] == pytest.approx(
        joint.loc["x:cut", "statistic"] ** 2
    )


def test_too_few_clusters_leave_a_reason():
    data = survey().assign(psu=lambda d: d["psu"] % 4)
    row = cp.Ordinal("answer ~ x + g", data, cluster="psu").fit().brant().tidy().loc["g"]
    assert np.isnan(row["p_value"])
    assert "Too few sampling units" in row["note"]


def test_an_interaction_is_tested_whatever_the_reference_level():
    data = survey()
    flipped = data.assign(g=pd.Categorical(data["g"], list("cba")))
    one, other = (cp.Ordinal("answer ~ x * g", frame).fit() for frame in (data, flipped))
    for method in ("test_parallel", "test_scale"):
        first, second = (getattr(fit, method)().tidy().loc["x:g"] for fit in (one, other))
        assert first["statistic"] == pytest.approx(second["statistic"], abs=1e-6)


def test_separation_blanks_only_what_it_touches():
    fit = separated()
    assert np.isnan(wald_test(fit._estimate, ["g[T.c]"]).p_value)
    assert fit.test_terms().tidy().loc["g", "p_value"] < 1e-10
    assert "separation" in fit.test_terms("wald").tidy().loc["g", "note"]
    brant = fit.brant()
    rest = cp.Ordinal("answer ~ x + g", survey().query("g != 'c'")).fit().brant()
    assert "Separation" in brant.tidy().loc["g", "note"]
    assert brant.tidy().loc["x", "statistic"] == pytest.approx(rest.tidy().loc["x", "statistic"])
    assert "infinite" in fit.pseudo_r2().tidy().loc["McKelvey-Zavoina", "note"]


def test_a_failed_refit_gets_a_row_that_says_why():
    data = survey()
    data.loc[(data["g"] == "c") & (data["answer"] == 2), "answer"] = 3
    result = cp.Ordinal("answer ~ x + g", data).fit(small_sample=False).test_parallel()
    assert "could not be fitted" in result.tidy().loc["g", "note"]
    assert 0 < result.tidy().loc["x", "p_value"] < 1
    assert result.verdict.endswith("Not tested: 'g'.")


def test_fit_tests_match_a_calculation_by_hand():
    data = survey()
    fit = cp.Ordinal("answer ~ x + g", data).fit()
    p = fit.predict()
    data["tenth"] = pd.qcut(p @ np.arange(4), 10, labels=list("ABCDEFGHIJ")).astype(str)
    expected = p.groupby(data["tenth"]).sum().to_numpy()
    observed = pd.crosstab(data["tenth"], data["answer"]).to_numpy()
    table = fit.goodness_of_fit().tidy()
    assert table["df"].tolist() == [9, 26]
    assert table["statistic"].tolist() == pytest.approx(
        [
            gain(cp.Ordinal("answer ~ x + g + tenth", data).fit(), fit),
            ((observed - expected) ** 2 / expected).sum(),
        ]
    )


def test_tied_predictions_share_a_group():
    result = cp.Ordinal("answer ~ g", survey()).fit().goodness_of_fit()
    assert len(result.observed) == 3
    assert "Nothing is left" in result.tidy().loc["Lipsitz", "note"]
    assert result.tidy().loc["Hosmer-Lemeshow", "df"] == 3 * 3 - 5


def test_verdicts_find_what_was_planted():
    def fitted(**truth):
        return cp.Ordinal("answer ~ x + z", survey(4000, **truth)).fit()

    crooked = fitted(thresholds={"z": [0.0, 0.4, 0.0]})
    assert "not parallel for 'z'" in crooked.test_parallel().verdict
    assert "differs with 'z'" in fitted(scale={"z": 0.3}).test_scale().verdict
    curved = fitted(coef={"x": 1.0, "I(x ** 2)": 0.4})
    assert curved.goodness_of_fit().verdict.startswith("Evidence of poor fit")


def test_the_latent_share_is_its_definition():
    data = survey(scale={"z": 0.3})
    model = cp.Ordinal("answer ~ x + g", data, scale="~ z", offset="w", link="probit")
    fit = model.fit()
    explained = fit.latent_mean()["estimate"].var(ddof=0)
    expected = explained / (explained + np.exp(2 * fit.params["scale:z"] * data["z"]).mean())
    assert fit.pseudo_r2().tidy().loc["McKelvey-Zavoina", "estimate"] == pytest.approx(expected)
    row = model.sample(seed=1, draws=300).pseudo_r2().tidy().loc["McKelvey-Zavoina"]
    assert row["low"] < expected < row["high"]


def test_group_effects_count_as_unexplained():
    data = survey(group_sd={"psu": 1.0})
    fit = cp.Ordinal("answer ~ x + (1 | psu)", data).fit(small_sample=False)
    explained = fit.coef["x"] ** 2 * data["x"].var(ddof=0)
    expected = explained / (explained + fit.params["sd(psu)"] ** 2 + np.pi**2 / 3)
    assert fit.pseudo_r2().tidy().loc["McKelvey-Zavoina", "estimate"] == pytest.approx(expected)


def test_mcfadden_matches_statsmodels_for_two_answers():
    data = survey(cutpoints=[0.2])
    expected = sm.Logit(data["answer"] - 1, sm.add_constant(data[["x"]])).fit(disp=0).prsquared
    table = cp.Ordinal("answer ~ x", data).fit().pseudo_r2().tidy()
    assert table.loc["McFadden", "estimate"] == pytest.approx(expected)


METHODS = [
    "test_terms",
    "brant",
    "test_parallel",
    "test_scale",
    "goodness_of_fit",
    "pseudo_r2",
    "profile_intervals",
]


def chopit(data):
    data = data.copy()
    data.loc[:30, "answer"] = np.nan
    data.loc[20:50, "x"] = np.nan
    return cp.Chopit("answer ~ x + z + g", data, vignettes=["v1", "v2"], thresholds="~ g").fit()


def ranges(data):
    high = np.minimum(data["answer"] + (data["psu"] < 8), 4)
    return cp.Ordinal("between(answer, high) ~ x + g", data.assign(high=high)).fit()


def unused(data):
    with pytest.warns(cp.CutpointsWarning, match="Nobody chose"):
        return cp.Ordinal("answer ~ x + g", data, levels=[1, 2, 2.5, 3, 4]).fit()


def several(data):
    data = data.assign(again=data["answer"].where(data["psu"] % 2 == 0, data["v1"]))
    return cp.Chopit("answer + again ~ x", data, vignettes=["v2"], thresholds="~ 1").fit()


def separated_groups(data):
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        return ordinal("answer ~ x + g + (1 | psu)")(
            data.assign(answer=data["answer"].mask(data["g"] == "c", 4))
        )


def ordinal(formula="answer ~ x + g", **options):
    return lambda data: cp.Ordinal(formula, data, **options).fit()


NO_SLOPES = {"brant", "test_parallel"}
KINDS = {
    "cloglog": (ordinal(link="cloglog", offset="z"), set()),
    "cauchit": (ordinal(link="cauchit"), set()),
    "spacing": (ordinal(spacing="equidistant"), set()),
    "scale": (ordinal(scale="~ g"), {"brant"}),
    "hopit": (ordinal(thresholds="~ z"), {"brant"}),
    "amended": (ordinal(thresholds="~ z", form="amended"), NO_SLOPES),
    "empty": (ordinal("answer ~ 1"), {*METHODS[:5]}),
    "groups": (ordinal("answer ~ x + (1 | psu)"), {"brant"}),
    "long": (lambda d: ordinal()(d.assign(answer=d["answer"] + d["w"])), NO_SLOPES),
    "binary": (lambda d: ordinal()(d.assign(answer=d["answer"] // 3)), NO_SLOPES),
    "chopit": (chopit, {"brant"}),
    "several": (several, {"brant"}),
    "chopit design": (
        lambda d: cp.Chopit("answer ~ x", d, vignettes=["v1", "v2"], weights="w").fit(),
        {"brant", "profile_intervals"},
    ),
    "bias reduced": (
        lambda d: cp.Ordinal("answer ~ x + g", d).fit(bias_reduction=True),
        {"profile_intervals"},
    ),
    "odd names": (lambda d: ordinal("answer ~ `a: b` * g")(d.assign(**{"a: b": d["x"]})), set()),
    "separated groups": (separated_groups, {"brant"}),
    "ranges": (ranges, {"brant"}),
    "unused": (unused, set()),
    "separated": (lambda _: separated(), set()),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_model_gets_an_answer_or_a_reason(kind):
    build, refused = KINDS[kind]
    data = survey(400, link="probit", vignettes={"v1": -0.5, "v2": 0.5}, group_sd={"psu": 0.5})
    fit = pickle.loads(pickle.dumps(build(data)))
    for method in METHODS:
        if method in refused:
            with pytest.raises(cp.ModelError):
                getattr(fit, method)()
            continue
        result = pickle.loads(pickle.dumps(getattr(fit, method)()))
        table = result.tidy()
        values = table["p_value" if "p_value" in table else "estimate"]
        assert (values.isna() <= (table["note"] != "")).all(), method
        assert values.notna().any(), method
        assert table.filter(["low", "high"]).notna().all(axis=None) or method == "pseudo_r2"
        assert " ".join(repr(result).split()).endswith(result.verdict)


def test_a_posterior_is_told_what_to_use():
    posterior = cp.Ordinal("answer ~ x", survey()).sample(seed=1, draws=300)
    for method in set(METHODS) - {"pseudo_r2"}:
        with pytest.raises(cp.ModelError, match="this is a posterior"):
            getattr(posterior, method)()


@pytest.mark.parametrize(
    ("options", "robust"),
    [({}, False), ({}, True), ({"cluster": "psu"}, False), ({"scale": "~ x"}, False)],
    ids=["model", "robust", "cluster", "scale"],
)
def test_counts_equal_the_expanded_rows_in_every_statistic(options, robust):
    people = survey(3000).assign(x=lambda d: d["x"].round(), psu=lambda d: d["psu"] % 20)
    table = people.groupby(["answer", "x", "g", "psu"]).size().reset_index(name="n")
    long, short = (
        [
            cp.Ordinal(f"answer ~ {terms}", data, **options, **extra).fit(robust=robust)
            for terms in ("x + g", "x")
        ]
        for data, extra in ((people, {}), (table, {"counts": "n"}))
    )

    def assert_same(statistic):
        pd.testing.assert_frame_equal(statistic(*long), statistic(*short), rtol=1e-6, atol=1e-9)

    assert len(table) < len(people) / 2
    assert long[0].nobs == short[0].nobs
    assert_same(lambda fit, _: fit.tidy())
    assert_same(lambda fit, _: fit.vcov)
    assert_same(lambda *fits: cp.compare(*fits).tidy())  # the log-likelihood, AIC and BIC too
    refused = (
        {"brant"} if "scale" in options else {"profile_intervals"} if options or robust else ()
    )
    for method in set(METHODS) - set(refused):
        assert_same(lambda fit, _, method=method: getattr(fit, method)().tidy())


def test_brant_tests_a_column_with_an_extreme_value_against_chi_square():
    data = cp.simulate(60, coef={"x": 1.0}, cutpoints=[-1, 0, 1], seed=1)
    data.loc[data["answer"].astype(int).idxmax(), "x"] = 1e5
    row = cp.Ordinal("answer ~ x", data).fit().brant().tidy().loc["x"]
    without = cp.Ordinal("answer ~ x", data[data["x"] < 1e5]).fit().brant().tidy().loc["x"]
    assert row["statistic"] == pytest.approx(without["statistic"], rel=1e-3)
    assert row["p_value"] == pytest.approx(stats.chi2.sf(row["statistic"], 2))

    data = cp.simulate(40, coef={"x": 1.0}, cutpoints=[-1, 0, 1], seed=1)
    row = cp.Ordinal("answer ~ x", data).fit().brant().tidy().loc["x"]
    assert row["p_value"] == pytest.approx(stats.chi2.sf(row["statistic"], 2))
