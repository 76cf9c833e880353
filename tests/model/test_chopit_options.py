"""CHOPIT with vignette covariates, common shifts, a scale, an offset and set spacing."""

import numpy as np
import pandas as pd
import pytest
from assumption_support import VIGNETTES, chopit, survey
from scipy import special

import cutpoints as cp

EVERYTHING = {
    "thresholds": "~ d",
    "first_cut": "~ age",
    "vignette_means": {"v1": "~ d", "v2": "~ story + u"},
    "scale": "~ u",
}


@pytest.fixture(scope="module")
def data():
    data = survey(600).astype(float)
    rng = np.random.default_rng(5)
    data = data.assign(age=50 + 12 * data["w"], u=data["u"] + 2, known=3 + 0.1 * data["w"])
    data["story"] = rng.choice(["her", "him"], len(data))
    data.loc[::3, ["v2", "story"]] = np.nan
    return data


def loglik(params, data, form, offset):
    """The likelihood, written out in the user's units."""
    cuts = ["1|2", "2|3", "3|4"]
    start = params[cuts].to_numpy()
    slopes = np.outer(data["d"], [params[f"threshold[{cut}]:d"] for cut in cuts])
    if form == "linear":
        tau = start + slopes
    else:
        first = slopes[:, :1] if form == "exponential" else np.expm1(slopes[:, :1])
        tau = np.hstack([start[0] + first, np.diff(start) * np.exp(slopes[:, 1:])]).cumsum(axis=1)
    tau = tau + params["threshold[all]:age"] * data[["age"]].to_numpy()
    sd = params.get("vignette_scale", 1.0)
    story = params["vignette[v2]:story[T.him]"] * (data["story"] == "him")
    mean = params["d"] * data["d"] + params["age"] * data["age"] + (data[offset] if offset else 0)
    questions = {
        "answer": (mean, np.exp(params["scale:u"] * data["u"])),
        "v1": (params["vignette[v1]"] + params["vignette[v1]:d"] * data["d"], sd),
        "v2": (params["vignette[v2]"] + story + params["vignette[v2]:u"] * data["u"], sd),
        "v3": (params["vignette[v3]"] + 0 * mean, sd),
    }
    total = 0
    for name, (level, scale) in questions.items():
        below = special.ndtr((tau.T - level.to_numpy()) / np.asarray(scale)).T
        rows = np.flatnonzero(data[name].notna())
        chances = np.diff(below, prepend=0, append=1)
        total += np.log(chances[rows, data[name].iloc[rows].astype(int) - 1]).sum()
    return total


@pytest.mark.parametrize(
    "options",
    [{}, {"form": "linear"}, {"form": "amended", "offset": "known"}, {"vignette_scale": "fixed"}],
)
def test_the_fit_is_the_maximum_of_the_likelihood_written_out(data, options):
    fit = chopit(data, "answer ~ d + age", **EVERYTHING, **options).fit()
    known = data, options.get("form", "exponential"), options.get("offset")

    assert fit.nobs == len(data)
    assert loglik(fit.params, *known) == pytest.approx(fit.loglik, abs=1e-7)
    for label in fit.params.index:
        step = 1e-4 * fit.se.where(fit.se.index == label, 0)
        slope = (loglik(fit.params + step, *known) - loglik(fit.params - step, *known)) / 2e-4
        assert abs(slope) < 1e-2


def test_set_spacing_ties_the_gaps_and_is_nested(data):
    free = chopit(data, "answer ~ d + age", **EVERYTHING).fit()
    even = chopit(data, "answer ~ d + age", spacing="equidistant", **EVERYTHING).fit()
    gaps = np.diff(even.thresholds())
    assert gaps[:, 0] == pytest.approx(gaps[:, 1])
    assert loglik(even.params, data, "exponential", None) == pytest.approx(even.loglik)
    assert cp.compare(even, free).tidy()["df"].iloc[1] == 2


@pytest.mark.parametrize("form", ["exponential", "linear"])
def test_models_are_compared_by_their_new_terms(data, form):
    def fit(**options):
        return chopit(data, "answer ~ d + age", form=form, **options).fit()

    common, free, relaxed = fit(first_cut="~ age"), fit(), fit(vignette_means={"v1": "~ d"})
    table = cp.compare(common, free, relaxed).tidy()
    assert list(table["df"].iloc[1:]) == [2, 1]
    gains = np.diff([common.loglik, free.loglik, relaxed.loglik])
    assert list(table["p_value"].iloc[1:]) == pytest.approx(
        special.chdtrc([2, 1], 2 * gains), abs=0.02
    )
    assert common.test_reporting().tidy().loc["age", "df"] == 1
    assert common.test_parallel().tidy().loc["age", "p_value"] == pytest.approx(
        free.test_parallel().tidy().loc["age", "p_value"]
    )


def test_a_vignette_covariate_is_needed_only_for_that_vignette(data):
    fit = chopit(data, "answer ~ d + age", **EVERYTHING).fit()
    assert fit.predict().notna().all(axis=None)
    assert list(fit.predict(question="v2").isna().any(axis=1)) == list(data["story"].isna())
    person = {"d": 1, "age": 40, "u": 2.0}
    assert fit.predict(person).to_numpy().sum() == pytest.approx(1)
    with pytest.raises(cp.DataError, match="story"):
        fit.predict(person, question="v2")
    assert "story[T.him]" in set(fit.marginal_effects(question="v2").tidy()["term"])
    assert fit.naive().result.nobs == len(data)


def test_an_offset_may_be_missing_where_only_vignettes_count(data):
    gaps = data.assign(known=data["known"].mask(data.index % 10 == 0))
    blanked = data.assign(answer=data["answer"].mask(data.index % 10 == 0))
    one, other = (chopit(each, offset="known").fit() for each in (gaps, blanked))
    pd.testing.assert_series_equal(one.params, other.params, atol=1e-6)


def test_the_posterior_is_near_the_fit(data):
    model = chopit(data, "answer ~ d + age", spacing="symmetric", **EVERYTHING)
    fit, posterior = model.fit(), model.sample(draws=500, seed=1)
    assert (abs(posterior.params - fit.params) < 0.5 * fit.se).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vignette_means": dict.fromkeys(VIGNETTES, "~ d")}, "'d' moves the cut points and"),
        ({"vignette_means": dict.fromkeys(VIGNETTES, "~ I(2 * d)")}, r"tell apart.*'d'"),
        ({"vignette_means": {"v4": "~ d"}}, "'v4', which is not among"),
        ({"vignette_means": "~ d"}, "a formula for each"),
        ({"vignette_means": {"v1": "~ nothing"}}, "nothing"),
        ({"vignette_means": {"v1": "~ blank"}}, "an answer to 'v1' and 'blank'"),
        ({"thresholds": "~ d + w", "first_cut": "~ w"}, "'w' is in both"),
    ],
)
def test_refusals_name_the_terms(data, options, message):
    with pytest.raises(cp.CutpointsError, match=message):
        chopit(data.assign(blank=np.nan), **options).fit()


def test_a_covariate_outside_the_thresholds_needs_no_anchor(data):
    fit = chopit(data, vignette_means=dict.fromkeys(VIGNETTES, "~ u")).fit()
    assert fit.se.notna().all()
