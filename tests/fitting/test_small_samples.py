"""Errors and tests with few groups, few clusters, tiny categories and thin data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cutpoints as cp
from cutpoints.cli import main
from cutpoints.fitting import variances

pytestmark = pytest.mark.filterwarnings("ignore::cutpoints.CutpointsWarning")
CUTS = [-1.5, -0.5, 0.5, 1.5]


def answers(mean, rng, cuts=CUTS):
    return 1 + np.searchsorted(cuts, mean + rng.logistic(size=len(mean)))


def countries(count=8, size=40, sd=0.7, seed=0):
    """`gdp` belongs to the country and has no effect."""
    rng, country = np.random.default_rng(seed), np.repeat(np.arange(count), size)
    x = rng.normal(size=len(country))
    gdp, shift = rng.normal(30, 5, count)[country], rng.normal(0, sd, count)[country]
    return pd.DataFrame({"country": country, "x": x, "gdp": gdp, "y": answers(x / 2 + shift, rng)})


def with_minority(people, seed=0, size=300):
    rng = np.random.default_rng(seed)
    x, group = rng.normal(size=size), np.array(["a", "b"])[np.arange(size) % 2]
    group[:people] = "c"
    weight = rng.uniform(1, 4, size)
    return pd.DataFrame({"x": x, "group": group, "w": weight, "y": answers(x / 2, rng)})


def df_of(row):
    """Recover the degrees of freedom from a 95% interval."""
    return special.stdtridf(0.975, (row["high"] - row["low"]) / 2 / row["se"])


@pytest.fixture(scope="module")
def binary():
    rng = np.random.RandomState(3)  # This generator's stream never changes.
    c = np.repeat(np.arange(10), rng.randint(15, 60, 10))
    d = pd.DataFrame({"c": c, "x": rng.normal(size=len(c)).round(3)})
    d["z"], d["g"] = rng.lognormal(size=10).round(3)[c], np.array(list("abc"))[c % 3]
    latent = 0.6 * d["x"] + 0.5 * rng.normal(size=10)[c] + rng.logistic(size=len(c))
    return d.assign(y=1 * (latent > 0))


def test_clustered_errors_are_cr2_as_the_hat_matrix_gives_it(binary):
    fit = cp.Ordinal("y ~ x + z + g", binary, cluster="c").fit()
    x = np.column_stack(
        [binary[["x", "z"]], pd.get_dummies(binary["g"])[["b", "c"]], -np.ones(len(binary))]
    )
    p = special.expit(x @ fit.params.to_numpy())
    root = np.sqrt(p * (1 - p))
    x, residuals = x * root[:, None], (binary["y"].to_numpy() - p) / root
    bread, scores = np.linalg.inv(x.T @ x), []
    for rows in binary.groupby("c").indices.values():
        values, vectors = np.linalg.eigh(np.eye(len(rows)) - x[rows] @ bread @ x[rows].T)
        scores.append(bread @ x[rows].T @ (vectors / np.sqrt(values)) @ vectors.T @ residuals[rows])
    np.testing.assert_allclose(fit.vcov, np.transpose(scores) @ scores, rtol=1e-6)


def test_clustered_tests_are_close_to_those_of_clubsandwich(binary):
    # From glm, vcovCR(type = "CR2"), coef_test and Wald_test in clubSandwich 0.5.8. It takes its
    # root of I - H on the scale of the answers, and keeps Satterthwaite's cross terms exactly.
    fit = cp.Ordinal("y ~ x + z + g", binary, cluster="c").fit()
    table = fit.tidy()
    errors = [0.08805451, 0.11167769, 0.66495689, 0.39266900, 0.47468101]
    np.testing.assert_allclose(table["se"], errors, rtol=0.005)
    np.testing.assert_allclose(df_of(table), [6.8702, 2.0631, 3.6393, 2.5056, 3.0954], rtol=0.12)
    assert fit.test_terms().tidy().loc["g", "p_value"] == pytest.approx(0.77597, abs=0.01)


def test_strata_as_predictors_are_not_corrected_twice():
    data = countries(20, 200, sd=0.1).assign(stratum=lambda d: d["country"] // 2)
    model = cp.Ordinal("y ~ x + C(stratum)", data, cluster="country", strata="stratum")
    fit, textbook = model.fit(), model.fit(small_sample=False)
    np.testing.assert_allclose(fit.se, textbook.se, rtol=0.03)
    # Two strata with two units each have two degrees of freedom, and all ten have ten.
    assert df_of(fit.tidy())[["x", "C(stratum)[T.1]"]].tolist() == pytest.approx([10, 2], rel=0.06)


@pytest.mark.parametrize(
    ("options", "robust"), [({"weights": "w"}, False), ({}, True)], ids=["weights", "robust"]
)
def test_a_category_of_one_has_no_error_and_the_rest_keep_theirs(options, robust):
    data = with_minority(1)
    data.loc[0, "y"] = 3
    with pytest.warns(cp.CutpointsWarning, match=r"No error can be estimated for 'group\[T.c\]':"):
        fit = cp.Ordinal("y ~ x + group", data, **options).fit(robust=robust)
    table = fit.tidy()
    assert table.loc["group[T.c]", ["se", "p_value", "low", "high"]].isna().all()
    rest = cp.Ordinal("y ~ x + group", data[1:], **options).fit(robust=robust).tidy()
    np.testing.assert_allclose(table["se"].drop("group[T.c]"), rest["se"], rtol=0.01)

    joint = fit.test_terms().tidy().loc["group"]
    assert joint["df"] == 1
    assert joint["p_value"] == pytest.approx(table.loc["group[T.b]", "p_value"], abs=0.03)
    low = fit.predict_intervals(data[:2])["low"].to_numpy().reshape(2, -1)
    assert np.isnan(low[0, [0, -1]]).all()
    assert np.isfinite(low[1]).all()
    assert fit.average_probabilities().tidy()["se"].notna().all()


@pytest.mark.parametrize("term", ["C(country)", "C(country) + (1 | country)"])
def test_dummies_of_the_clusters_or_groups_have_no_error(term):
    cluster = None if "|" in term else "country"
    fit = cp.Ordinal(f"y ~ x + {term}", countries(), cluster=cluster).fit()
    assert fit.se[fit.coef.index].isna().tolist() == [False, *[True] * 7]
    assert fit.test_terms().tidy()["p_value"].isna().tolist() == [False, True]
    assert fit.marginal_effects("x").tidy()["se"].iloc[[0, -1]].notna().all()
    assert "No error can be estimated" in fit.notes[-1]


@pytest.fixture(scope="module")
def multilevel():
    model = cp.Ordinal("y ~ x + gdp + (1 | country)", countries())
    return model.fit(), model.fit(small_sample=False)


def test_equal_groups_follow_the_analysis_of_variance(multilevel):
    fit, textbook = multilevel
    table = fit.tidy()
    assert (fit.se / textbook.se)[["x", "gdp"]].tolist() == pytest.approx([1, (8 / 6) ** 0.5], 0.01)
    assert df_of(table.loc["gdp"]) == pytest.approx(6, rel=0.02)
    assert df_of(table.loc["x"]) > 1_000


def test_a_spread_has_the_limits_of_a_mean_square():
    # With groups this large their means are as good as known, so 6 sd^2 / true^2 is chi-square.
    model = cp.Ordinal("y ~ x + gdp + (1 | country)", countries(size=1_000, sd=1))
    fit = model.fit()
    sd, by_ml = fit.params["sd(country)"], model.fit(small_sample=False).params["sd(country)"]
    assert sd == pytest.approx(by_ml * np.sqrt(8 / 6), 0.005)
    assert fit.icc()["estimate"].item() == pytest.approx(sd**2 / (sd**2 + np.pi**2 / 3))
    # A new group's latent mean has the t prediction interval of a regression on eight points.
    gdp = countries(size=1_000, sd=1).groupby("country")["gdp"].first()
    new = fit.predict_intervals({"x": 0, "gdp": gdp.mean()}, groups="new", cumulative=True).iloc[1]
    reach = (special.logit(new["high"]) - special.logit(new["low"])) / 2
    assert reach == pytest.approx(stats.t.ppf(0.975, 6) * sd * np.sqrt(1 + 1 / 8), 0.05)
    expected = sd * np.sqrt(6 / stats.chi2.ppf([0.975, 0.025], 6))
    for table in (fit.tidy(), fit.profile_intervals("sd(country)").tidy()):
        assert table.loc["sd(country)", ["low", "high"]].tolist() == pytest.approx(expected, 0.03)


def test_every_test_and_interval_of_a_group_level_term_agrees(multilevel):
    fit, textbook = multilevel
    row = fit.tidy().loc["gdp"]
    smaller = cp.Ordinal("y ~ x + (1 | country)", countries()).fit()
    p_values = [
        *(fit.test_terms(method).tidy().loc["gdp", "p_value"] for method in ("lr", "wald")),
        cp.compare(smaller, fit).tidy()["p_value"].iloc[1],
    ]
    assert p_values == pytest.approx([row["p_value"]] * 3, rel=0.02)
    assert textbook.tidy().loc["gdp", "p_value"] != pytest.approx(row["p_value"], rel=0.05)
    profile = fit.profile_intervals("gdp").tidy().loc["gdp"]
    assert profile["high"] - profile["low"] == pytest.approx(row["high"] - row["low"], rel=0.03)
    for effect in (fit.marginal_effects("gdp"), fit.contrast("gdp", 29, 31)):
        assert df_of(effect.tidy().iloc[0]) == pytest.approx(6, rel=0.15)

    def width(result):
        table = result.predict_mean({"x": 0, "gdp": 30}, groups="population")
        return (table["high"] - table["low"]).iloc[0]

    growth = (8 / 6) ** 0.5 * stats.t.ppf(0.975, 6) / stats.norm.ppf(0.975)
    assert width(fit) / width(textbook) == pytest.approx(growth, rel=0.1)


def test_a_random_slope_has_one_degree_of_freedom_fewer_than_groups():
    data, rng = countries(10, 150), np.random.default_rng(1)
    shift, slope = rng.normal(0, 0.6, (2, 10))[:, data["country"]]
    data["y"] = answers(shift + slope * data["x"], rng)
    fit = cp.Ordinal("y ~ x + (1 + x | country)", data).fit()
    assert df_of(fit.tidy().loc["x"]) == pytest.approx(9, rel=0.05)


def test_many_small_groups_may_be_absorbed(monkeypatch):
    data, rng = countries(), np.random.default_rng(1)
    data["home"] = data.index // 4
    shift = rng.normal(size=80)[data["home"]] + rng.normal(size=8)[data["country"]]
    model = cp.Ordinal("y ~ gdp + (1 | country) + (1 | home)", data.assign(y=answers(shift, rng)))
    whole = model.fit(quadrature=1)
    monkeypatch.setattr(variances, "_FEW_EFFECTS", 10)
    absorbed = model.fit(quadrature=1)
    assert absorbed.se["gdp"] == pytest.approx(whole.se["gdp"], rel=0.01)
    assert absorbed._estimate.reported_df[0] == pytest.approx(6, rel=0.1)


@pytest.mark.parametrize("options", [{}, {"cluster": "country"}, {"thresholds": "~ gdp"}])
def test_counts_are_the_expanded_rows(options):
    data = countries(size=10).assign(n=lambda d: 1 + d.index % 3)
    counted, expanded = (
        cp.Ordinal("y ~ x", table, **options, **more).fit(robust=True)
        for table, more in ((data, {"counts": "n"}), (data.loc[data.index.repeat(data["n"])], {}))
    )
    pd.testing.assert_frame_equal(counted.tidy(), expanded.tidy(), rtol=1e-5)
    pd.testing.assert_frame_equal(counted.test_terms().tidy(), expanded.test_terms().tidy())


@pytest.mark.parametrize("options", [{"weights": "w"}, {"counts": "n"}])
def test_partitions_are_corrected_alike(options):
    dd = pytest.importorskip("dask.dataframe")
    data = with_minority(4, size=3_000).sample(frac=1, random_state=0, ignore_index=True)
    data["n"] = 1 + data.index % 2
    on_disk, in_memory = (
        cp.Ordinal("y ~ x + group", table, **options).fit(robust=True).tidy()
        for table in (dd.from_pandas(data, 3), data)
    )
    assert df_of(in_memory.loc["group[T.c]"]) < 10
    pd.testing.assert_frame_equal(on_disk, in_memory, rtol=1e-5)


def test_intervals_for_a_long_table_are_close_to_those_row_by_row():
    data = countries(30, 400)
    fit = cp.Ordinal("y ~ x + gdp", data, cluster="country").fit()
    whole, few = fit.predict_intervals(data)[:500], fit.predict_intervals(data[:100])
    np.testing.assert_allclose(whole["high"] - whole["low"], few["high"] - few["low"], rtol=0.05)


@pytest.mark.parametrize(
    ("draw", "formula", "options", "label", "surveys"),
    [
        (lambda k: countries(6, 15, seed=k), "y ~ gdp + (1 | country)", {}, "gdp", 60),
        (lambda k: countries(8, 20, seed=k), "y ~ gdp", {"cluster": "country"}, "gdp", 100),
        (lambda k: with_minority(3, k), "y ~ x + group", {"weights": "w"}, "group[T.c]", 100),
    ],
    ids=["groups", "clusters", "a category of three"],
)
def test_true_nulls_are_rarely_rejected(draw, formula, options, label, surveys):
    rejected = np.zeros(2)
    for seed in range(surveys):
        model = cp.Ordinal(formula, draw(seed), **options)
        for place, small_sample in enumerate((True, False)):
            rows = model.fit(small_sample=small_sample)._estimate
            at = rows.layout.labels.get_loc(label)
            rejected[place] += rows.point.low[at] > 0 or rows.point.high[at] < 0
    assert rejected[0] / surveys <= 0.07 < 0.1 < rejected[1] / surveys


def test_parallel_slopes_are_not_rejected_by_cut_points_that_cross():
    model = cp.Ordinal(
        "y ~ x", pd.read_csv(Path(__file__).parents[1] / "awkward/parallel_case.csv")
    )
    default, textbook = (model.fit(small_sample=s).test_parallel().tidy() for s in (True, False))
    assert textbook.loc["x", "p_value"] < 0.001
    assert default.loc["x", "p_value"] > 0.05
    assert default.loc["x", "df"] == textbook.loc["x", "df"]


@pytest.mark.parametrize("test", ["test_parallel", "test_scale"])
def test_score_tests_match_a_calculation_by_differences(test):
    data = with_minority(0, size=50)
    fit = cp.Ordinal("y ~ x", data).fit()
    x, y = data["x"].to_numpy(), data["y"].to_numpy() - 1
    extra = 3 if test == "test_parallel" else 1

    def chances(p):
        z = p[1:5, None] - p[0] * x
        z = z - np.outer([0, *p[5:]], x) if extra == 3 else z / np.exp(p[5] * x)
        return np.diff(special.expit(z), axis=0, prepend=0, append=1)

    at = np.append(fit.params, np.zeros(extra))
    slopes = np.array([chances(at + h) - chances(at - h) for h in 1e-6 * np.eye(len(at))]) / 2e-6
    score = (slopes / chances(at))[:, y, np.arange(50)].sum(axis=1)
    information = np.einsum("aji,bji->ab", slopes / chances(at), slopes)
    row = getattr(fit, test)().tidy().loc["x"]
    assert (row["method"], row["df"]) == ("score", extra)
    assert row["statistic"] == pytest.approx(score @ np.linalg.solve(information, score), rel=1e-6)


def test_ample_data_keep_the_likelihood_ratio():
    model = cp.Ordinal("y ~ x + group", with_minority(0, size=3_000))
    default, textbook = model.fit(), model.fit(small_sample=False)
    for test in ("test_parallel", "test_scale"):
        pd.testing.assert_frame_equal(*(getattr(f, test)().tidy() for f in (default, textbook)))


def test_the_command_line_gives_either(tmp_path, capsys):
    countries().to_csv(path := tmp_path / "countries.csv", index=False)
    for flags, corrected in (([], True), (["--no-small-sample"], False)):
        main(["fit", str(path), "y ~ gdp + (1 | country)", *flags])
        assert (
            "allow for the number of groups" in " ".join(capsys.readouterr().out.split())
        ) is corrected
