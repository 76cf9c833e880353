import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from support import MEXCHN_VIGNETTES, mexchn, reference

import cutpoints as cp
from cutpoints.analysis.vignettes.adjusted import people
from cutpoints.analysis.vignettes.adjusted.truncated import truncated_centre
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.links import FAR, LINKS

FORMULA = "xsayself ~ china + age + male + educyrs"
ERRORS = {
    "probit": stats.norm,
    "logit": stats.logistic,
    "cloglog": stats.gumbel_l,
    "loglog": stats.gumbel_r,
}


def survey(rows=600, seed=0):
    """North is truly higher, but sets its cut points so high that it answers lower."""
    random = np.random.default_rng(seed + 100)
    frame = pd.DataFrame({"x": random.normal(2, 1, rows), "z": random.normal(1, 1, rows)})
    frame["g"] = random.choice(["east", "north"], rows)
    data = cp.simulate(
        frame,
        coef={"x": 0.5, "g[T.north]": 0.5},
        thresholds={"g[T.north]": [1.2, 0, 0], "z": [0.2, 0.1, 0]},
        cutpoints=[0, 1, 2],
        vignettes={"b": 2.5, "a": 0.8},
        seed=seed,
    )
    return data.assign(n=random.integers(0, 4, rows), town=random.integers(0, 40, rows))


def chopit(data=None, formula="answer ~ x + g", **options):
    options = {"vignettes": ["b", "a"], "thresholds": "~ g + z"} | options
    return cp.Chopit(formula, survey() if data is None else data, **options)


@pytest.fixture(scope="module")
def fit():
    return chopit().fit()


@pytest.mark.parametrize("scale", ["common", "fixed", "each"])
def test_adjusted_shares_agree_with_the_reference(scale):
    case = reference(f"vignettes/mexchn_chopit_exponential_{scale.replace('each', 'pervignette')}")
    options = {"vignettes": MEXCHN_VIGNETTES, "missing": [0], "vignette_scale": scale}
    fit, expected = (
        cp.Chopit(FORMULA, mexchn(), **options).fit(),
        case["counterfactual_self_distribution"],
    )
    names = ["mexico", "china"]

    for code, lender in enumerate(names):
        wanted = [expected[f"{name}_on_{lender}_thresholds"] for name in names]
        np.testing.assert_allclose(fit.adjusted_shares("china", code).adjusted, wanted, atol=1e-6)
    aa, ab, bb = (
        np.array(expected[f"{a}_on_{b}_thresholds"])
        for a, b in (("china", "china"), ("china", "mexico"), ("mexico", "mexico"))
    )
    gaps = fit.split_gap("china").table["estimate"].to_numpy().reshape(3, -1)
    np.testing.assert_allclose(gaps[:, :-1], [aa - bb, aa - ab, ab - bb], atol=1e-6)
    np.testing.assert_allclose(gaps[:, -1], gaps[:, :-1] @ np.arange(1, 6))


def by_hand(fit, rated, raters):
    """Average the probabilities over every pair of a level and a set of cut points."""
    mean, cuts = fit.latent_mean(rated)["estimate"].to_numpy(), fit.thresholds(raters).to_numpy()
    below = stats.norm.cdf(cuts[:, None] - mean[:, None]).mean(axis=(0, 1))
    return np.diff(below, prepend=0, append=1)


@pytest.mark.parametrize(("rows", "tolerance"), [(300, 1e-12), (2500, 1e-4)])
def test_averaging_over_the_reference_groups_cut_points(rows, tolerance):
    data = survey(rows)
    fit = chopit(data).fit()
    found = fit.adjusted_shares("g", "NORTH", method="average").adjusted

    for name, group in data.groupby("g"):
        wanted = by_hand(fit, group, data[data["g"] == "north"])
        np.testing.assert_allclose(found.loc[name], wanted, atol=tolerance)


def test_a_profile_gives_everyone_its_cut_points(fit):
    profile = {"g": "north", "z": 3}
    found = fit.adjusted_shares("g", profile).adjusted.loc["east"]

    np.testing.assert_allclose(found, by_hand(fit, survey().query("g == 'east'"), profile))


def test_groups_that_are_not_threshold_covariates_are_still_adjusted():
    data = survey().assign(region=lambda d: d["g"].str.upper())
    fit = chopit(data).fit()

    np.testing.assert_allclose(
        fit.adjusted_shares("region").adjusted, fit.adjusted_shares("g", method="average").adjusted
    )


def test_a_reversed_gap_is_said_to_be_reversed(fit):
    split = pickle.loads(pickle.dumps(fit.split_gap("g")))
    raw, reporting, real = split.mean["estimate"]

    assert raw < 0 < real
    assert raw == pytest.approx(reporting + real)
    assert "adjusting reverses the gap" in " ".join(str(split).split())
    flipped = fit.split_gap("g", "east", cut_points_of="east").mean["estimate"]
    np.testing.assert_allclose(flipped, -split.mean["estimate"])


def test_errors_agree_with_the_spread_of_the_posterior():
    model = chopit(survey(1500))
    fit, posterior = model.fit(), model.sample(draws=400, chains=2, seed=1)

    for table in (
        lambda result: result.adjusted_shares("g").table,
        lambda result: result.split_gap("g").table,
        lambda result: result.threshold_intervals({"g": "north", "z": 2}),
        lambda result: result.latent_level().head(20),
        lambda result: result.naive().naive,
    ):
        one, other = table(fit), table(posterior)
        np.testing.assert_allclose(one["se"], other["se"], rtol=0.2)
        assert (abs(one["estimate"] - other["estimate"]) < 0.5 * one["se"]).all()


def test_counts_act_as_repeated_rows():
    data = survey(300)
    counted, plain = (
        chopit(data, counts="n").fit(),
        chopit(data.loc[data.index.repeat(data["n"])]).fit(),
    )

    for table in (
        lambda result: result.adjusted_shares("g").observed,
        lambda result: result.adjusted_shares("z").table,
        lambda result: result.split_gap("g", method="average").table,
        lambda result: result.naive().naive,
        lambda result: result.ranks().subsets(),
    ):
        pd.testing.assert_frame_equal(table(counted), table(plain))


def test_the_naive_model_uses_the_same_respondents_and_design():
    data = survey().assign(w=lambda d: d["n"] + 0.5)
    data.loc[:20, "z"] = data.loc[15:40, "x"] = data.loc[35:70, "answer"] = np.nan
    design = {"weights": "w", "cluster": "town"}
    comparison = chopit(data, **design).fit().naive()
    same = data.assign(answer=data["answer"].where(data["z"].notna()))
    plain = cp.Ordinal("answer ~ x + g", same, link="probit", **design).fit()

    np.testing.assert_allclose(comparison.naive[["estimate", "se"]].T, [plain.coef, plain.se[:2]])
    assert comparison.result.nobs == plain.nobs
    assert "reverses the sign of g[T.north]" in str(comparison)


def test_without_vignettes_the_assumption_is_stated():
    fit = cp.Ordinal("answer ~ x", survey(), thresholds="~ g").fit()

    for result in (fit.naive(), fit.adjusted_shares("g"), fit.split_gap("g")):
        assert "Without vignettes" in " ".join(str(result).split())


def test_thresholds_follow_from_the_reported_parameters(fit):
    found = fit.thresholds(pd.DataFrame({"g": ["east", "north", None], "z": [0, 2, 1]}))
    slopes = [
        fit.params[f"threshold[{cut}]:g[T.north]"] + 2 * fit.params[f"threshold[{cut}]:z"]
        for cut in found
    ]
    steps = [fit.cutpoints.iloc[0] + slopes[0], *(np.diff(fit.cutpoints) * np.exp(slopes[1:]))]

    np.testing.assert_allclose(found, [fit.cutpoints, np.cumsum(steps), [np.nan] * 3])
    at_zero = fit.threshold_intervals({"g": "east", "z": 0})
    np.testing.assert_allclose(at_zero["se"], fit.se[fit.cutpoints.index])


def test_cut_points_at_a_limit_are_infinite():
    data = survey()
    north = data["g"] == "north"
    data.loc[north, "answer"] = data.loc[north, "answer"].clip(upper=3)
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = cp.Ordinal("answer ~ x", data, thresholds="~ g", form="linear").fit()

    assert np.isinf(fit.thresholds({"g": "north"})).to_numpy().tolist() == [[False, False, True]]
    assert fit.adjusted_shares("g", "north").adjusted[4].max() == pytest.approx(0)
    assert np.isfinite(fit.latent_level()).all(axis=None)


@pytest.mark.parametrize("link", ERRORS)
@pytest.mark.parametrize("ends", [(-FAR, -1), (-0.5, 1), (2, FAR), (-FAR, FAR), (3, 4), (-5, -4)])
def test_truncated_means_agree_with_integration(link, ends):
    low, high = np.clip(ends, -60, 60)
    pdf, inside = ERRORS[link].pdf, np.clip([-5, 0, 5], low, high)
    moments = [
        integrate.quad(
            lambda z, k=k: z**k * pdf(z),
            low,
            high,
            points=inside,
            epsabs=1e-80 if low > -60 else 1e-12,
        )[0]
        for k in (0, 1)
    ]
    found = truncated_centre(LINKS[link], *np.array(ends, float)[:, None])

    assert found[0] == pytest.approx(moments[1] / moments[0], abs=1e-8)


@pytest.mark.parametrize("link", LINKS)
def test_latent_levels_have_the_errors_of_finite_differences(link):
    fit = cp.Ordinal("answer ~ x", survey(), link=link, thresholds="~ g", scale="~ z").fit()
    estimate, found = fit._estimate, fit.latent_level()
    for answer, rows in survey().groupby("answer").indices.items():
        equation = Predictive.of(estimate).equation.take(rows)

        def level(theta, answer=int(answer), equation=equation):
            return estimate.layout.latent(theta, people._level(answer - 1, answer, equation, theta))

        np.testing.assert_allclose(found["se"].iloc[rows], estimate.summarise(level).se, rtol=1e-5)
    assert ((found["estimate"] > fit.thresholds().T).sum() + 1).tolist() == survey()[
        "answer"
    ].tolist()


def test_latent_levels_of_a_probit_and_of_missing_answers():
    data = survey()
    data.loc[0, "answer"] = data.loc[1, "x"] = np.nan
    fit = chopit(data).fit()
    found, mean = fit.latent_level()["estimate"], fit.latent_mean()["estimate"]
    edges, answer = (
        np.r_[-np.inf, fit.thresholds().loc[2], np.inf] - mean[2],
        int(data["answer"][2]),
    )

    wanted = [mean[0], np.nan, mean[2] + stats.truncnorm.mean(edges[answer - 1], edges[answer])]
    np.testing.assert_allclose(found[:3], wanted)


def test_a_models_ranks_put_its_vignettes_in_order(fit):
    direct = cp.rank(survey(), "answer", ["a", "b"])

    assert fit.vignette_order().vignettes == ("a", "b")
    pd.testing.assert_frame_equal(fit.ranks().intervals, direct.intervals)
    assert fit.ranks().model("~ g").fit().loglik == direct.model("~ g").fit().loglik
    with pytest.warns(cp.CutpointsWarning, match="looks reversed"):
        fit.ranks(["b", "a"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.adjusted_shares("g", "nort"), "Did you mean 'north'"),
        (lambda f: f.adjusted_shares("z", method="swap"), "method='average'"),
        (lambda f: f.adjusted_shares("g", {"x": 1}), "nothing that moves"),
        (lambda f: f.adjusted_shares("g", {"zz": 1}), "no column 'zz'"),
        (lambda f: f.adjusted_shares("g", {"g": "west"}), "has not seen"),
        (lambda f: f.split_gap("g", "east", "east"), "two different groups"),
        (lambda f: f.naive().result.adjusted_shares("g"), "everyone the same cut"),
        (lambda f: f.naive().result.ranks(), "has no vignettes"),
    ],
)
def test_bad_requests_are_explained(fit, call, message):
    with pytest.raises(cp.CutpointsError, match=message):
        call(fit)


def test_a_group_at_the_top_of_the_scale_still_has_intervals():
    data = survey()
    data.loc[data["g"] == "north", "answer"] = 4
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = chopit(data).fit()

    assert np.isfinite(fit.adjusted_shares(["g", "z"]).table.drop(columns="se")).all(axis=None)


def test_multilevel_respondents_keep_their_groups_effects():
    data = survey()
    data["answer"] = data["answer"].where(data["town"] >= 5, data["answer"].clip(lower=3))
    fit = chopit(data, "answer ~ x + g + (1 | town)").fit()
    mean, cuts = fit.latent_mean(groups="known")["estimate"], fit.thresholds()
    edges = (
        np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf)) - mean.to_numpy()[:, None]
    )
    rows, answers = np.arange(len(data)), data["answer"].to_numpy(int)

    wanted = mean + stats.truncnorm.mean(edges[rows, answers - 1], edges[rows, answers])
    assert fit.params["sd(town)"] > 0.1
    np.testing.assert_allclose(fit.latent_level()["estimate"], wanted, atol=1e-8)
    known = fit.average_probabilities(by="g", groups="known").tidy()["estimate"]
    np.testing.assert_allclose(fit.adjusted_shares("g").own.to_numpy().ravel(), known)


def test_an_adjusted_mean_without_an_interval_prints_a_blank(fit):
    shares = fit.adjusted_shares("g")
    blank = replace(shares, table=shares.table.assign(low=np.nan, high=np.nan))
    assert list(blank.blocks()[2]["95% interval"]) == ["", ""]
