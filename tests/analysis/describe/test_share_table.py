import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from support import reference, shared_path

import cutpoints as cp

CASE = reference("extended/nhanes_shares_domain")
DESIGN = {"weights": "WTMEC2YR", "strata": "SDMVSTRA", "cluster": "SDMVPSU"}
DOMAIN = "race == '4' & RIAGENDR == '1'"


@pytest.fixture(scope="module")
def nhanes():
    data = pd.read_csv(shared_path("data/nhanes.csv"))
    return data.assign(agecat=pd.Categorical(data["agecat"], CASE["levels"], ordered=True))


def counted(*rows):
    cells = [(g, y + 1, n) for g, row in enumerate(rows) for y, n in enumerate(row)]
    return pd.DataFrame(cells, columns=["g", "y", "n"])


def drawn(n=120):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"y": rng.integers(1, 4, n), "g": rng.integers(0, 2, n)})
    data["unit"] = rng.integers(0, 9, n)
    return data.assign(stratum=data["unit"] % 2, w=rng.lognormal(size=n), n=rng.integers(1, 4, n))


def test_shares_errors_and_logit_intervals_are_those_of_svyby(nhanes):
    def table(**options):
        return cp.shares(nhanes, "agecat", small_sample=False, **DESIGN, **options).tidy()

    pairs = [(table(), CASE["shares"]), (table(subset=DOMAIN), CASE["domain"]["shares"])]
    pairs += [(rows, CASE["shares_by_group"][g]) for g, rows in table(by="race").groupby("group")]
    for ours, theirs in pairs:
        expected = [theirs[name] for name in ("share", "se", "logit_lower", "logit_upper")]
        assert_allclose(ours[["estimate", "se", "low", "high"]].T, expected, rtol=1e-8)


def test_the_test_is_svychisq_and_the_mean_svymean(nhanes):
    """From R's survey 4.5: svychisq(~agecat + race), and svyby of the answer's place."""
    test = cp.shares(nhanes, "agecat", "race", small_sample=False, **DESIGN).test().tidy()
    found = test[["statistic", "df", "df_denominator", "p_value"]].iloc[0]
    assert_allclose(found, [21.1313087784, 4.67302466001, 74.7683945602, 1.145213e-12], rtol=1e-6)
    means = cp.shares(nhanes, "agecat", "race", scores="mean", **DESIGN).tidy()
    assert_allclose(means["estimate"], [2.15598730098, 2.6082693987, 2.34177293673, 2.30930602505])
    assert_allclose(means["se"], [0.0295885452658, 0.023417531928, 0.0410540773444, 0.050433448173])


def test_a_model_of_a_subset_is_svyolr_on_the_domain(nhanes):
    model = cp.Ordinal("agecat ~ HI_CHOL", nhanes, subset=DOMAIN, **DESIGN)
    fit, exact = model.fit(small_sample=False), CASE["domain"]["linearised"]["exact"]
    for ours, name in ((fit.params, "estimates"), (fit.se, "se")):
        theirs = exact[name]["thresholds"] | exact[name]["beta"]
        assert_allclose(ours[list(theirs)], list(theirs.values()), rtol=1e-5)
    assert "228 of 8,591 rows used; 8,344 not in the subset; 19 dropped" in repr(fit)


def test_without_a_design_intervals_are_wilsons_and_the_test_pearsons():
    rows = [[30, 0, 12, 58], [20, 25, 15, 40]]
    result = cp.shares(counted(*rows), "y", "g", counts="n")
    limits = [stats.binomtest(k, 100).proportion_ci(method="wilson") for k in np.ravel(rows)]
    assert_allclose(result.tidy()[["low", "high"]], limits, atol=1e-12)
    assert_allclose(result.test().tidy()["p_value"], stats.chi2_contingency(rows).pvalue)


@pytest.mark.parametrize("n", [1, 3, 10, 40, 200])
def test_exact_coverage_holds_for_rare_answers_and_tiny_groups(n):
    data = counted(*([n - k, k] for k in range(n + 1)))
    data["g"] = pd.Categorical(data["g"])
    table = cp.shares(data, "y", "g", counts="n", at_least=2).tidy()
    truth = np.geomspace(1e-4, 0.5, 400)[:, None]
    covers = (table["low"].to_numpy() <= truth) & (truth <= table["high"].to_numpy())
    coverage = (stats.binom.pmf(np.arange(n + 1), n, truth) * covers).sum(axis=1)
    assert coverage.mean() > 0.95 and coverage.min() > 0.89


@pytest.mark.parametrize("row", [[0, 0, 3, 0], [1, 0, 4, 9], [0, 5, 2, 0]])
def test_a_means_limits_are_where_the_score_test_rejects(row):
    table = cp.shares(counted(row), "y", counts="n", scores="mean", levels=[1, 2, 3, 4]).tidy()
    for limit in table[["low", "high"]].iloc[0]:
        likeliest = optimize.minimize(
            lambda p: -np.log(p) @ row,
            np.full(4, 0.25),
            bounds=[(1e-9, 1)] * 4,
            constraints=optimize.LinearConstraint([[1] * 4, [1, 2, 3, 4]], [1, limit], [1, limit]),
            tol=1e-12,
        ).x
        assert stats.chisquare(row, likeliest * sum(row))[0] == pytest.approx(3.8415, abs=2e-3)


def test_a_thin_table_gets_the_exact_p_value():
    test = cp.shares(counted([1, 1], [1, 97]), "y", "g", counts="n").test().tidy().iloc[0]
    assert test["p_value"] == pytest.approx(stats.fisher_exact([[1, 1], [1, 97]])[1], abs=0.006)


def test_means_are_compared_as_brown_and_forsythe_do():
    data = drawn()
    test = cp.shares(data, "y", "g", scores="mean").test().tidy().iloc[0]
    welch = stats.ttest_ind(*(y for _, y in data.groupby("g")["y"]), equal_var=False)
    assert_allclose([test["statistic"], test["p_value"]], [welch.statistic**2, welch.pvalue])


def test_bias_and_degrees_of_freedom_are_those_of_the_whole_matrix():
    data = drawn()
    sample = cp.shares(data, "y", "g", weights="w", cluster="unit", strata="stratum")._samples["y"]
    same = np.equal.outer(np.arange(9) % 2, np.arange(9) % 2)
    n = same.sum(axis=1)
    centring = (n / (n - 1))[:, None] * (np.eye(9) - same / n)
    for g, rows in data.groupby("g"):
        part = rows["w"] / rows["w"].sum()
        a, v = (np.bincount(rows["unit"], x, 9) for x in (part, part**2))
        residuals = np.eye(9) - a[:, None]
        q = residuals.T @ centring @ residuals * v
        assert sample.inflation[g] == pytest.approx(v.sum() / np.trace(q))
        assert sample.df[g] == pytest.approx(np.trace(q) ** 2 / np.trace(q @ q))


@pytest.mark.parametrize("design", [{}, {"strata": "stratum"}, {"cluster": "unit"}])
@pytest.mark.parametrize("scores", [None, "mean"])
def test_counts_are_their_expanded_rows(design, scores):
    data = drawn()
    short = cp.shares(data, "y", "g", counts="n", scores=scores, **design)
    long = cp.shares(data.loc[data.index.repeat(data["n"])], "y", "g", scores=scores, **design)
    pd.testing.assert_frame_equal(short.tidy(), long.tidy())
    pd.testing.assert_frame_equal(short.test().tidy(), long.test().tidy())


def test_a_group_in_one_cluster_has_no_interval_and_a_census_no_width():
    data = drawn().assign(g=lambda d: d["unit"].clip(upper=1), whole=1)
    result = cp.shares(data, "y", "g", cluster="unit", at_least=2)
    assert result.tidy()[["se", "low"]].isna().to_numpy().tolist() == [[True] * 2, [False] * 2]
    assert "single sampling unit" in repr(result) and "no verdict" in result.test().verdict
    for options in ({}, {"scores": "mean"}, {"cluster": "unit"}):
        census = cp.shares(data, "y", fpc="whole", **options).tidy()
        assert_allclose(census[["low", "high"]].T, [census["estimate"]] * 2, atol=1e-9)


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"cluster": "unit"}])
def test_an_item_that_a_group_was_not_asked_is_blank_there(design):
    data = drawn().assign(y_2=lambda d: d["y"].where(d["g"] == 0))
    result = cp.shares(data, "y*", "g", **design)
    table = result.tidy()
    assert list(table) == ["item", "group", "answer", "estimate", "se", "low", "high", "n"]
    blank = table[["estimate", "se", "low", "high"]].isna()
    assert blank.eq(table["n"] == 0, axis=0).all(axis=None) and blank.any(axis=None)
    assert result.test().tidy()["p_value"].isna().tolist() == [False, True]


def test_the_chart_draws_the_same_shares():
    options = {"by": "g", "weights": "w", "subset": "unit > 2"}
    bars = cp.plot.likert(drawn(), "y", **options).containers
    widths = np.array([[bar.get_width() for bar in level] for level in bars])
    assert_allclose(widths.T.ravel(), 100 * cp.shares(drawn(), "y", **options).tidy()["estimate"])
