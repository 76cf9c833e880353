"""Shifts of all the cut points, by person and by group, and errors for related answers."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from simulated import slopes
from support import MEXCHN_VIGNETTES, mexchn, shared_path

import cutpoints as cp
from cutpoints.analysis.compare.loo import RespondentTerms
from cutpoints.analysis.vignettes.relatedness import relatedness
from cutpoints.fitting.maximum_likelihood import objective

VIGNETTES = ["a", "b"]
GRID = np.linspace(-6.6, 6.6, 45)
NORMAL = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()


def survey(rows=400, seed=0, countries=12, real=0.0, **shifts):
    rng = np.random.default_rng(seed)
    people = {"age": rng.uniform(18, 80, rows), "country": rng.integers(countries, size=rows)}
    data = cp.simulate(
        pd.DataFrame(people).assign(woman=rng.integers(2, size=rows)),
        cutpoints={"own": [0.2, 1.0, 1.8], "second": [0.0, 1.1, 2.0]},
        coef={"age": 0.02},
        vignettes={"a": 0.5, "b": 1.5},
        vignette_scale=0.8,
        group_sd={"country": real},
        threshold_sd=shifts,
        seed=seed,
    )
    data.loc[:19, "own"] = data.loc[15:39, "a"] = np.nan
    return data


def chopit(formula, data, **options):
    return cp.Chopit(formula, data, vignettes=VIGNETTES, **options)


@cache
def shifted():
    data = survey(person=0.7)
    return data, chopit("own ~ age", data, thresholds="~ 1", person_shift=True).fit()


def bounds(p, data, name, moved):
    """Each row's standardised bounds, (row, node), when its mean is `moved`."""
    own = name in ("own", "second")
    prefix = "second:" * (name == "second")
    cuts = np.r_[-np.inf, p[[f"{prefix}{k}|{k + 1}" for k in (1, 2, 3)]], np.inf]
    mean = p["age"] * data[["age"]].to_numpy() if own else p[f"vignette[{name}]"]
    codes = data[name].to_numpy()
    low, high = np.nan_to_num(codes - 1).astype(int), np.nan_to_num(codes, nan=4).astype(int)
    return [
        (cuts[k, None] - mean - moved) / (1 if own else p["vignette_scale"]) for k in (low, high)
    ]


def chance(p, data, name, moved):
    lower, upper = bounds(p, data, name, moved)
    return special.ndtr(upper) - special.ndtr(lower)


def given_shift(p, data, shifts):
    return np.prod([chance(p, data, name, -shifts) for name in ("own", *VIGNETTES)], axis=0)


@pytest.mark.parametrize(
    ("name", "without", "with_shift", "sd"),
    [("mexchn", -7062.13, -6742.57, 0.498), ("freedom", -32732.36, -31950.94, 0.404)],
)
def test_the_who_surveys_match_an_independent_fit(name, without, with_shift, sd):
    formula, data, options = "xsayself ~ china + age + male + educyrs", mexchn(), {"missing": [0]}
    vignettes = MEXCHN_VIGNETTES
    if name == "freedom":
        data, options = pd.read_csv(shared_path("data/freedom.csv")), {}
        formula = "self ~ sex + age + educ + I(country == 'Eurasia') + I(country == 'Oceania')"
        vignettes = [f"vign{k}" for k in range(1, 7)]
    plain, fit = (
        cp.Chopit(formula, data, vignettes=vignettes, person_shift=shift, **options).fit()
        for shift in (False, True)
    )
    assert (plain.loglik, fit.loglik) == pytest.approx((without, with_shift), abs=0.005)
    assert fit.params["threshold_sd(person)"] == pytest.approx(sd, abs=0.0005)
    assert "person_shift=True" in str(plain) and "person_shift=True" not in str(fit)


def test_a_person_shift_has_the_likelihood_and_errors_of_a_plain_integral():
    data, fit = shifted()

    def each(values):
        p = pd.Series(values, fit.params.index)
        return np.log(given_shift(p, data, p["threshold_sd(person)"] * GRID) @ NORMAL)

    at = fit.params.to_numpy()
    assert fit.loglik == pytest.approx(each(at).sum(), abs=1e-5)
    bread = np.linalg.inv(-slopes(lambda x: slopes(each, x, 1e-5).sum(axis=1), at, 1e-4))
    model, scores = chopit("own ~ age", data, thresholds="~ 1", person_shift=True), slopes(each, at)
    textbook = model.fit(robust=False, small_sample=False)
    np.testing.assert_allclose(textbook.se, np.sqrt(bread.diagonal()), rtol=1e-3)
    sandwich = bread @ scores @ scores.T @ bread * len(data) / (len(data) - 1)
    np.testing.assert_allclose(model.fit(small_sample=False).se, sandwich.diagonal() ** 0.5, 1e-3)


@pytest.mark.parametrize("options", [{"counts": "copies", "scale": "~ woman"}, {"link": "cloglog"}])
def test_louis_information_is_the_slope_of_the_gradient(options):
    data = survey(200, person=0.7).assign(copies=np.arange(200) % 3 + 1)
    maximum = chopit("own ~ age", data, person_shift=True, **options).fit(quadrature=22)._estimate
    function, theta = objective(maximum), maximum.theta + 0.05
    due = -slopes(lambda x: function.value_and_gradient(x)[1], theta)
    np.testing.assert_allclose(function.derivatives(theta).information.dense(), due, atol=1e-3)


def test_each_respondents_shift_moves_their_cut_points_and_level():
    data, fit = shifted()
    p, shifts = fit.params, fit.params["threshold_sd(person)"] * GRID
    posterior = given_shift(p, data, shifts) * NORMAL
    posterior /= posterior.sum(axis=1, keepdims=True)
    due = fit.cutpoints.to_numpy() + (posterior @ shifts)[:, None]
    np.testing.assert_allclose(fit.thresholds(), due, atol=0.005)
    np.testing.assert_allclose(
        fit.group_effects("person")["estimate"], posterior @ shifts, atol=0.005
    )
    lower, upper = bounds(p, data, "own", -shifts)
    errors = np.nan_to_num(stats.truncnorm.mean(lower, upper))
    level = p["age"] * data["age"] + np.average(errors, axis=1, weights=posterior)
    np.testing.assert_allclose(fit.latent_level()["estimate"], level, atol=0.01)
    # Somebody new has no shift of their own, and answers as the whole population would.
    np.testing.assert_allclose(fit.thresholds({"age": 40}).iloc[0], fit.cutpoints)
    everyone = chance(p, pd.DataFrame({"age": 40, "own": [1, 2, 3, 4]}), "own", shifts) @ NORMAL
    np.testing.assert_allclose(fit.predict({"age": 40}).iloc[0], everyone, atol=1e-9)


def test_a_shift_is_no_part_of_the_latent_level():
    data, fit = shifted()
    gap = fit.params["age"] * 30
    pair = fit.versus({"age": 60}, {"age": 30})
    assert pair.latent_higher == pytest.approx(special.ndtr(gap / 2**0.5))
    explained = (fit.params["age"] * data["age"][20:]).var(ddof=0)
    assert fit.pseudo_r2().tidy()["estimate"].iloc[-1] == pytest.approx(explained / (1 + explained))
    with pytest.raises(cp.ModelError, match="group intercept in the mean"):
        fit.icc()


def test_shifts_by_person_and_country_combine_with_a_country_level():
    data = survey(150, countries=5, real=0.6, person=0.6, country=0.6)
    fit = chopit("own ~ age + (1 | country)", data, thresholds="(1 | country)", person_shift=True)
    fit = fit.fit(small_sample=False)
    p, total = fit.params, np.zeros(5)
    for of_country, weight in zip(p["threshold_sd(country)"] * GRID, NORMAL, strict=True):
        shifts = of_country + p["threshold_sd(person)"] * GRID
        rated = chance(p, data, "a", -shifts) * chance(p, data, "b", -shifts) * NORMAL
        each = [
            (chance(p, data, "own", u - shifts) * rated).sum(1) for u in p["sd(country)"] * GRID
        ]
        total += weight * pd.DataFrame(each).T.groupby(data["country"]).prod().to_numpy() @ NORMAL
    assert fit.loglik == pytest.approx(np.log(total).sum(), abs=5e-3)
    assert fit.icc().loc["country", "estimate"] == pytest.approx(
        1 - 1 / (1 + p["sd(country)"] ** 2)
    )
    assert list(fit.test_variances().tidy().index) == ["person", "country", "threshold:country"]


def test_a_group_term_adjusts_for_the_groups_by_default():
    data = survey(2400, country=0.6)
    fit = chopit("own ~ age + (1 | country)", data).fit()
    styles = fit.group_effects("threshold:country")["estimate"].droplevel("effect")
    lenient, strict = styles.idxmin(), styles.idxmax()
    gap = fit.split_gap("country", strict, lenient).mean.droplevel(0)
    assert gap.loc["raw", "high"] < -1
    assert gap.loc["real", "low"] < 0 < gap.loc["real", "high"]
    cuts = fit.thresholds(pd.DataFrame({"age": 40, "country": [lenient, strict]}))
    np.testing.assert_allclose(cuts.diff().iloc[1], np.ptp(styles))


@pytest.mark.filterwarnings("ignore::cutpoints.CutpointsWarning")  # One draw is all it needs.
def test_leaving_one_out_integrates_over_a_persons_level_and_shift():
    data = survey(60, person=0.7)
    model = chopit("own + second ~ age", data, thresholds="~ 1", person_shift=True)
    draws = model.sample(seed=1, draws=100, chains=2)._estimate
    p = pd.Series(draws.layout.natural(draws.flat[0]), draws.layout.labels)
    shifts, joint = p["threshold_sd(person)"] * GRID, 0
    for level, weight in zip(p["sd(respondent)"] * GRID, NORMAL, strict=True):
        selves = (chance(p, data, name, level - shifts) for name in ("own", "second"))
        joint += weight * np.multiply(*selves)
    due = joint * chance(p, data, "a", -shifts) * chance(p, data, "b", -shifts) @ NORMAL
    np.testing.assert_allclose(
        RespondentTerms(draws)(np.arange(5))[:, 0], np.log(due[:5]), atol=1e-5
    )


def test_the_posterior_agrees_with_the_fit():
    data, fit = shifted()
    posterior = chopit("own ~ age", data, thresholds="~ 1", person_shift=True).sample(seed=1)
    assert (abs(posterior.params - fit.params) < 0.4 * fit.se).all()
    np.testing.assert_allclose(posterior.thresholds(), fit.thresholds(), atol=0.15)


def test_default_errors_are_robust_and_the_likelihood_stays():
    model = chopit("own ~ age + woman", survey(person=0.7))
    fit, robust, textbook = (model.fit(robust=choice) for choice in (None, True, False))
    pd.testing.assert_series_equal(fit.se, robust.se)
    assert fit.se["threshold[1|2]:woman"] > 1.1 * textbook.se["threshold[1|2]:woman"]
    assert fit.aic == textbook.aic
    for ask in (
        lambda f: f.profile_intervals(["woman"]),
        lambda f: f.test_terms("lr"),
        lambda f: f.test_assumptions(seed=1),
    ):
        pd.testing.assert_frame_equal(ask(fit).tidy(), ask(textbook).tidy())
    pd.testing.assert_frame_equal(fit.test_terms().tidy(), robust.test_terms().tidy())


def test_with_group_effects_errors_allow_for_related_answers_too():
    """Countries hardly matter to a person's sex, so a sandwich with their dummies must agree."""
    data = survey(3000, countries=4, real=0.5, country=0.5, person=0.8)
    model = chopit("own ~ woman + (1 | country)", data)
    dummies = chopit("own ~ woman + C(country)", data).fit()
    labels = ["woman", "threshold[1|2]:woman"]
    np.testing.assert_allclose(model.fit().se[labels], dummies.se[labels], rtol=0.04)
    assert (abs(model.fit(robust=False).se[labels] / dummies.se[labels] - 1) > 0.1).all()


def test_robust_errors_of_several_self_assessments_know_whose_vignettes_are_whose():
    data = survey(600, person=0.7).assign(unique=np.random.default_rng(0).normal(0, 1e-7, 600))
    merged, apart = (
        chopit(f"own + second ~ {term}", data).fit(robust=True).se.to_numpy()
        for term in ("woman", "I(woman + unique)")
    )
    np.testing.assert_allclose(merged, apart, rtol=1e-3)


def test_the_check_for_a_shift_holds_its_size_and_has_power():
    def p_value(seed, sd):
        fit = chopit("own ~ age", survey(300, seed, person=sd)).fit(robust=False)
        return relatedness(fit._estimate).p_value

    assert stats.kstest([p_value(seed, 0) for seed in range(40)], "uniform").pvalue > 0.01
    assert max(p_value(seed, 0.5) for seed in range(5)) < 0.05


def test_unidentified_shifts_are_named():
    data = survey(100, person=0.5)
    with pytest.raises(cp.ModelError, match=r"'\(1 \| country\)' in thresholds= is not identified"):
        cp.Ordinal("own ~ age", data, thresholds="~ (1 | country)")
    one_each = data.assign(own=data["own"].where(data.index < 50), a=data["a"][50:])
    with pytest.raises(cp.ModelError, match=r"more than one of .* threshold_sd\(person\)"):
        cp.Chopit("own ~ age", one_each, vignettes=["a"], person_shift=True)
    one_country = data.assign(b=data["b"].where(data["country"] == 1))
    with pytest.raises(cp.ModelError, match=r"Only one group .* threshold_sd\(country\)"):
        cp.Chopit("own ~ (1 | country)", one_country, vignettes=["b"])
    with pytest.raises(cp.ModelError, match=r"both \(1 \| country\) and 'C\(country\)', which"):
        chopit("own ~ age + C(country) + (1 | country)", data)
    with pytest.raises(cp.ModelError, match="True or False"):
        chopit("own ~ age", data, person_shift="yes")
