"""Two people compared, against a long reference run, closed forms and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support import bfi, reference

import cutpoints as cp
from cutpoints.errors import DataError

ERRORS = {
    "logit": stats.logistic,
    "probit": stats.norm,
    "cloglog": stats.gumbel_l,
    "loglog": stats.gumbel_r,
    "cauchit": stats.cauchy,
}


def survey(**options):
    return cp.simulate(600, **{"coef": {"x": 0.8}, "cutpoints": [-1, 0, 1], "seed": 1} | options)


def test_agrees_with_the_reference():
    case = reference("bayes/bfi")["two_people"]
    model = cp.Ordinal("answer ~ age + female", bfi())
    posterior = model.sample(
        draws=5000, prior=cp.NormalPrior(1000**0.5, cutpoints=1000**0.5), seed=1
    )
    found, expected = posterior.versus(case["first"], case["second"]), case["nuts"]
    for ours, theirs in {
        "mean_higher": "p_latent_mean_higher",
        "latent_higher": "p_latent_value_higher",
        "answer_at_least": "p_answer_at_least_as_high",
        "answer_higher": "p_answer_higher",
        "answer_equal": "p_answer_equal",
        "mean_difference": "latent_mean_difference",
    }.items():
        # With a tenth of the effective draws, the joint error is about 3.3 times theirs.
        within = 4 * 3.3 * expected[theirs]["mcse"]
        assert found.tidy().loc[ours, "estimate"] == pytest.approx(
            expected[theirs]["value"], abs=within
        )
    assert list(found.probabilities["A"]) == pytest.approx(
        expected["first_probabilities"], abs=1e-3
    )
    words = " ".join(str(model.fit().versus(case["first"], case["second"])).split())
    for phrase in ("0.8% (by the normal approximation)", "probability 45%", "probability 58%"):
        assert phrase in words


@pytest.mark.parametrize("gap", [-9.0, -0.4, 2.0, 25.0])
@pytest.mark.parametrize(
    ("link", "closed_form"),
    [
        ("logit", lambda d: np.exp(d) * (np.expm1(d) - d) / np.expm1(d) ** 2),
        ("probit", lambda d: special.ndtr(d / 2**0.5)),
        ("cloglog", special.expit),
        ("loglog", special.expit),
    ],
)
def test_closed_forms_and_their_intervals(link, closed_form, gap):
    fit = cp.Ordinal("answer ~ x", survey(link=link), link=link).fit()
    found, slope, se = fit.versus({"x": gap}, {"x": 0}), fit.coef["x"], fit.se["x"]
    assert found.latent_higher == pytest.approx(closed_form(gap * slope), abs=1e-8)
    rate = (closed_form(gap * (slope + 1e-4)) - closed_form(gap * (slope - 1e-4))) / 2e-4
    assert found.tidy().loc["latent_higher", "se"] == pytest.approx(
        abs(rate) * se, rel=1e-4, abs=1e-8
    )
    assert found.tidy().loc["mean_difference", "se"] == pytest.approx(abs(gap) * se)


@pytest.mark.parametrize("link", ERRORS)
@pytest.mark.parametrize("z", [-2.0, 2.0])
def test_unequal_scales_and_thresholds_agree_with_simulation(link, z):
    data = survey(link=link, scale={"z": 0.4}, thresholds={"t": [0.3, 0.1, -0.1]})
    fit = cp.Ordinal("answer ~ x", data, link=link, scale="~ z", thresholds="~ t").fit()
    a, b = {"x": 1.0, "z": z, "t": 1.0}, {"x": 0.0, "z": 0.0, "t": 0.0}
    errors = ERRORS[link].rvs(size=(2, 400_000), random_state=1)
    first, second = fit.coef["x"] + np.exp(z * fit.params["scale:z"]) * errors[0], errors[1]
    cuts = fit.cutpoints.to_numpy()
    slopes = fit.params.filter(like="threshold").to_numpy()
    shifted = np.cumsum(np.r_[cuts[0] + slopes[0], np.diff(cuts) * np.exp(slopes[1:])])
    gap = np.searchsorted(shifted, first) - np.searchsorted(cuts, second)
    found = fit.versus(a, b)
    assert [found.latent_higher, found.answer_higher, found.answer_equal] == pytest.approx(
        [(first > second).mean(), (gap > 0).mean(), (gap == 0).mean()], abs=0.003
    )


def test_groups_add_their_variance_unless_they_are_known():
    people = pd.DataFrame({"x": np.linspace(-2, 2, 600), "site": np.arange(600) % 15})
    data = cp.simulate(
        people, coef={"x": 0.8}, cutpoints=[-1, 1], link="probit", group_sd={"site": 1}, seed=1
    )
    fit = cp.Ordinal("answer ~ x + (1 | site)", data, link="probit").fit(small_sample=False)
    slope, sd = fit.coef["x"], fit.params["sd(site)"]
    anywhere = fit.versus({"x": 1}, {"x": 0})
    assert anywhere.latent_higher == pytest.approx(special.ndtr(slope / np.sqrt(2 + 2 * sd**2)))
    neighbours = fit.versus({"x": 1, "site": 3}, {"x": 0, "site": 3})
    assert neighbours.latent_higher == pytest.approx(special.ndtr(slope / 2**0.5))
    a, b = {"x": 0, "site": 3}, {"x": 0, "site": 4}
    apart = fit.versus(a, b).tidy().loc["mean_difference"]
    assert apart["estimate"] == pytest.approx(fit.latent_mean([a, b])["estimate"] @ [1, -1])
    assert 0.15 < apart["se"] < 0.5
    assert fit.versus(a, b, groups="population").same_mean


def test_separation_has_no_probability_for_the_mean():
    data = survey().assign(top=lambda d: (d["answer"] == 4) & (d["x"] > 1))
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = cp.Ordinal("answer ~ x + top", data).fit()
    found = fit.versus({"x": 0, "top": True}, {"x": 0, "top": False})
    assert np.isnan(found.mean_higher)
    assert found.answer_at_least == pytest.approx(1)
    assert "infinite" in str(found)


@pytest.mark.parametrize(
    ("person", "message"),
    [
        ({"y": 1}, "Person B has no value for 'x'"),
        ({"x": None}, "no value"),
        ({"x": [1, 2]}, "2 rows"),
    ],
)
def test_a_person_must_be_whole(person, message):
    with pytest.raises(DataError, match=message):
        cp.Ordinal("answer ~ x", survey()).fit().versus({"x": 0}, person)


def test_no_finite_evidence_is_printed_as_certainty():
    model, far, near = cp.Ordinal("answer ~ x", survey()), {"x": 3}, {"x": 0}
    assert model.fit().versus(far, near).mean_higher_text == "over 99.9%"
    assert "probability under 0.1% (0 of" in " ".join(
        str(model.sample(seed=1).versus(near, far)).split()
    )
