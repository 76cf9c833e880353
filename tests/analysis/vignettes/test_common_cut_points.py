"""reference=, at=, latent_level(by=) and league(), against sums made by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cutpoints as cp
from cutpoints.plot.drawing import canvas

SCORES = np.arange(1, 5)


def survey(rows=500):
    """North is truly higher and older, but sets its cut points so high that it answers lower."""
    random = np.random.default_rng(5)
    frame = pd.DataFrame({"g": random.choice(["east", "north", "west"], rows)})
    frame["age"] = random.integers(20, 60, rows) + 15 * (frame["g"] == "north")
    frame["sex"], frame["w"] = random.choice(["f", "m"], rows), random.lognormal(0, 0.4, rows)
    return cp.simulate(
        frame,
        coef={"age": 0.02, "g[T.north]": 0.6, "g[T.west]": -0.7},
        thresholds={"g[T.north]": [1.5, 0, 0], "age": [0.01, 0, 0]},
        cutpoints=[0, 0.8, 1.6],
        vignettes={"a": 0.8, "b": 2.2},
        seed=1,
    ).assign(north=lambda d: d["g"] == "north", old=lambda d: d["age"] > 50, code=frame.index % 3)


DATA = survey()


def chopit(formula="answer ~ age + sex + g", data=DATA, **options):
    return cp.Chopit(formula, data, vignettes=["a", "b"], **options)


@pytest.fixture(scope="module")
def fit():
    return chopit(weights="w").fit()


def chances(fit, rated, cuts):
    """Return each row's probabilities from its latent mean and any cut points."""
    mean = fit.latent_mean(rated)["estimate"].to_numpy()[:, None]
    return np.diff(stats.norm.cdf(np.asarray(cuts) - mean), prepend=0, append=1)


def pooled_cuts(fit):
    """Average the first cut point and the log of each gap, which are linear in the covariates."""
    cuts = fit.thresholds().to_numpy()
    linear = np.average(np.column_stack([cuts[:, 0], np.log(np.diff(cuts))]), 0, DATA["w"])
    return np.cumsum([linear[0], *np.exp(linear[1:])])


def test_every_prediction_takes_the_references_cut_points(fit):
    rows = DATA.head(7)
    for reference, cuts in (
        ("EAST", fit.thresholds(rows.assign(g="east"))),
        ({"g": "west", "age": 40}, fit.thresholds(rows.assign(g="west", age=40))),
        ("pooled", pooled_cuts(fit)),
    ):
        wanted, given = chances(fit, rows, cuts), {"reference": reference}
        np.testing.assert_allclose(fit.predict(**given).head(7), wanted)
        np.testing.assert_allclose(fit.predict_intervals(rows, **given)["estimate"], wanted.ravel())
        np.testing.assert_allclose(fit.predict_mean(rows, **given)["estimate"], wanted @ SCORES)
        top = fit.predict_exceedance(rows, 4, **given)["estimate"]
        np.testing.assert_allclose(top, wanted[:, -1])
        median = 1 + (wanted.cumsum(axis=1) < 0.5).sum(axis=1)
        np.testing.assert_array_equal(fit.predict_quantile(rows, **given)["estimate"], median)
        drawn = fit.simulate(repeats=20, seed=1, **given).astype(int).mean(axis=None)
        assert drawn == pytest.approx(fit.predict(**given).mean() @ SCORES, abs=0.08)


def test_rows_need_no_column_that_the_reference_sets():
    hopit = cp.Ordinal("answer ~ age", DATA, thresholds="~ g").fit()
    found = hopit.predict({"age": 30}, reference="west")

    np.testing.assert_allclose(found, hopit.predict({"age": 30, "g": "west"}))
    assert hopit.predict({"age": 30}, reference="pooled").notna().all(axis=None)


@pytest.mark.parametrize("reference", ["east", "pooled"])
def test_effects_hold_the_cut_points_still(fit, reference):
    cuts = pooled_cuts(fit) if reference == "pooled" else fit.thresholds(DATA.assign(g="east"))

    def at(**values):
        return np.average(chances(fit, DATA.assign(**values), cuts), 0, DATA["w"])

    north, given = at(g="north") - at(g="east"), {"reference": reference}
    slope = (at(age=DATA["age"] + 0.01) - at(age=DATA["age"] - 0.01)) / 0.02
    for found, wanted in (
        (fit.marginal_effects("age", **given), slope),
        (fit.marginal_effects("g", **given), [*north, *at(g="west") - at(g="east")]),
        (fit.contrast("age", 30, 60, **given), at(age=60) - at(age=30)),
        (fit.average_probabilities(at={"age": 30}, **given), at(age=30)),
        (fit.pairwise("g", at_least=3, **given), [north[2:].sum()]),
    ):
        np.testing.assert_allclose(found.tidy()["estimate"][: len(wanted)], wanted, atol=1e-7)
    by_group = fit.average_probabilities(by="g", **given).tidy()["estimate"]
    np.testing.assert_allclose(by_group, np.ravel(fit.adjusted_shares("g", reference).adjusted))


def test_effects_say_whether_they_are_of_answers_as_given(fit):
    given, common = (fit.marginal_effects("g", at_least=3, reference=x) for x in (None, "pooled"))

    assert given.tidy()["estimate"][0] < 0 < common.tidy()["estimate"][0]
    assert "answers as given" in given.treatment
    assert "cut points of the average respondent" in common.treatment
    assert "as given" not in " ".join([*common.notes, *fit.pairwise("g").notes])


@pytest.mark.parametrize(
    ("at", "standard"),
    [
        ({"age": [30, 60], "sex": "f"}, pd.DataFrame({"age": [30, 60], "sex": "f", "w": 1})),
        (["age", "sex"], DATA[["age", "sex", "w"]]),
        ("age", DATA[["age", "w"]]),
    ],
)
def test_standardised_shares(fit, at, standard):
    found = fit.adjusted_shares("g", "east", at=at)
    rest = DATA[DATA["g"] == "north"].drop(columns=standard.columns[:-1])
    rows = rest.merge(standard, how="cross")
    own, common = (
        np.average(chances(fit, rows, fit.thresholds(x)), 0, rows["w_x"] * rows["w_y"])
        for x in (rows, rows.assign(g="east"))
    )

    np.testing.assert_allclose(found.own.loc["north"], own)
    np.testing.assert_allclose(found.adjusted.loc["north"], common)
    real = fit.split_gap("g", at=at).mean.loc[("north", "real"), "estimate"]
    assert real == pytest.approx((common - found.adjusted.loc["east"]) @ SCORES)


def test_a_lattice_stands_for_too_many_pairs():
    fit = chopit("answer ~ age + w + g").fit()
    rows = DATA.loc[DATA["g"] == "west", ["age", "g"]].merge(DATA["w"], how="cross")
    wanted = fit.predict(rows, reference="east").mean()

    found = fit.adjusted_shares("g", at="w").adjusted.loc["west"]
    np.testing.assert_allclose(found, wanted, atol=2e-4)


def test_groups_latent_levels(fit):
    columns = np.column_stack([DATA["age"], DATA["sex"] == "m", DATA["north"], DATA["g"] == "west"])
    rows, names = DATA["north"].to_numpy(), fit.coef.index
    mean = np.average(columns[rows], 0, DATA["w"][rows])
    found = fit.latent_level(by="g").loc["north"]

    assert found["estimate"] == pytest.approx(mean @ fit.coef)
    assert found["se"] == pytest.approx(np.sqrt(mean @ fit.vcov.loc[names, names] @ mean))


def test_a_league_reorders_the_groups(fit):
    league = fit.league("g")
    means = fit.adjusted_shares("g", "pooled").table.xs("mean answer", level="answer")

    assert list(league.adjusted.index) == ["north", "east", "west"]
    assert league.own.loc["east", "rank"] == 1
    assert list(league.adjusted["rank_low"]) == list(league.adjusted["rank_high"]) == [1, 2, 3]
    pd.testing.assert_frame_equal(league.table.iloc[:, :4], means.loc[league.table.index])
    assert fit.league("g", at_most=1).adjusted.index[0] == "west"
    assert fit.league("sex", at=["age", "g"]).verdict.endswith("could hold any rank.")
    ax = fit.plot.league("g", ax=canvas.offscreen_axes())
    assert list(ax.collections[1].get_offsets()[:, 0]) == list(league.own["rank"])


def test_errors_agree_with_the_spread_of_the_posterior():
    model = chopit()
    fit, posterior = model.fit(robust=False), model.sample(draws=400, chains=2, seed=1)
    for table in (
        lambda result: result.marginal_effects(reference="pooled").tidy(),
        lambda result: result.predict_intervals(DATA.head(3), reference="pooled"),
        lambda result: result.league("g", at="age").table,
        lambda result: result.latent_level(by="g"),
    ):
        np.testing.assert_allclose(table(fit)["se"], table(posterior)["se"], rtol=0.2)
    assert list(table(fit).index) == ["east", "north", "west"]
    assert list(posterior.league("g").adjusted["rank_high"]) == [1, 2, 3]


def test_countries_of_equal_health_show_no_real_difference():
    random = np.random.default_rng(0)
    people = pd.DataFrame({"country": np.arange(1200) % 12, "age": random.integers(20, 80, 1200)})
    truth = {"coef": {"age": 0.01}, "cutpoints": [-0.4, 0.5, 1.3], "vignettes": {"a": 0, "b": 1}}
    data = cp.simulate(people, threshold_sd={"country": 0.6}, seed=3, **truth)
    fit = chopit("answer ~ age + (1 | country)", data.assign(half=people["country"] < 6)).fit()
    league, real = fit.league("country"), fit.split_gap("country").mean.xs("real", level="part")

    assert fit.params["sd(country)"] < 1e-3  # Plugged in, this would make any gap look certain.
    assert (real["low"] * real["high"] < 0).all()
    assert league.own["rank_low"].max() > 9
    assert league.verdict.endswith("could hold any rank.")
    shifts = fit.group_effects("threshold:country")["estimate"]
    assert fit.latent_level(by="country")["estimate"].std() < 0.1 * shifts.std()
    by_group = fit.average_probabilities(by="country", scores="mean", reference="pooled").tidy()
    np.testing.assert_allclose(*map(sorted, (by_group["estimate"], league.adjusted["estimate"])))
    own = fit.predict({"age": 30, "country": 3}, question="a")
    np.testing.assert_allclose(
        fit.predict({"age": 30}, question="a", reference={"country": 3}), own
    )
    alike = fit.versus({"age": 30, "country": 3}, {"age": 30, "country": 3})
    assert alike.latent_higher == pytest.approx(0.5)
    with pytest.raises(cp.ModelError, match="Add 'half' to thresholds="):
        fit.split_gap("half")
    with pytest.raises(cp.ModelError, match="groups='new' cannot"):
        fit.predict({"age": 30}, reference="pooled", groups="new")


def test_groups_need_cut_points_of_their_own():
    fit = chopit(thresholds="~ age + sex").fit()
    methods = fit.split_gap, fit.adjusted_shares, fit.league, fit.latent_level
    for method in (*methods, fit.plot.adjusted, fit.plot.thresholds, fit.plot.league):
        for by in ("g", ["sex", "north"]):
            with pytest.raises(cp.ModelError, match=r"Add '(g|north)' to thresholds="):
                method(by=by)
    # A country's income tells the countries apart, but leaves their cut points on one line.
    data = DATA.assign(income=DATA["g"].map({"east": 1.0, "north": 2.0, "west": 5.0}))
    with pytest.raises(cp.ModelError, match="Add 'g'"):
        chopit(data=data, thresholds="~ income").fit().split_gap("g")
    with pytest.raises(cp.ModelError, match="needs vignettes"):
        cp.Ordinal("answer ~ sex", DATA, thresholds="~ g").fit().split_gap("sex")


@pytest.mark.parametrize("by", ["north", "old", "age", ["g", "sex"]])
def test_groups_that_the_covariates_determine_are_compared(fit, by):
    assert fit.split_gap(by).mean["se"].notna().all()


def test_a_level_that_the_formula_lacks_is_called_an_assumption():
    fit = chopit("answer ~ age", thresholds="~ g").fit()

    assert any("formula lacks 'g'" in note for note in fit.split_gap("g").notes)
    with pytest.raises(cp.ModelError, match="Add them to the formula"):
        fit.latent_level(by="g")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.predict(reference="south"), "no value of what moves"),
        (lambda f: f.predict(reference=["east"]), "one group, a dict"),
        (lambda f: f.marginal_effects(reference={"g": None}), "single value"),
        (lambda f: f.naive().result.predict(reference="pooled"), "no column moves"),
        (lambda f: f.adjusted_shares("g", at="g"), "what is compared"),
        (lambda f: f.adjusted_shares("g", at="code"), "not one of the model's"),
        (lambda f: f.league("g", at={"age": []}), "a value for each"),
        (lambda f: f.league("g", at=[]), "predictors to standardise by"),
    ],
)
def test_bad_requests_are_explained(fit, call, message):
    with pytest.raises(cp.CutpointsError, match=message):
        call(fit)
