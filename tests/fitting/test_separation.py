"""Fits with no finite maximum go to the limit, and name the terms that are infinite."""

import warnings

import numpy as np
import pandas as pd
import pytest
from simulated import LINKS, survey

import cutpoints as cp
from cutpoints.inference import separation

DATA = survey(600)
TOP = DATA.assign(answer=DATA["answer"].mask(DATA["country"] == "C", 4))


def limit_of(model, **options):
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        return model.fit(**options)


def unbounded(fit):
    return fit.params[~np.isfinite(fit.params)].to_dict()


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(
    "extra", [{}, {"scale": "~ sex"}, {"thresholds": "~ sex"}, {"spacing": "equidistant"}]
)
def test_the_limit_is_the_fit_without_the_group(link, extra):
    fit = limit_of(cp.Ordinal("answer ~ x + country", TOP, link=link, **extra))
    rest = cp.Ordinal("answer ~ x + country", TOP.query("country != 'C'"), link=link, **extra).fit()

    assert unbounded(fit) == {"country[T.C]": np.inf}
    assert fit.tidy().loc["country[T.C]", ["se", "p_value", "low", "high"]].isna().all()
    assert fit.loglik == pytest.approx(rest.loglik, abs=1e-7)
    assert fit.params[rest.params.index].to_numpy() == pytest.approx(rest.params, abs=1e-6)
    assert fit.se[rest.params.index].to_numpy() == pytest.approx(rest.se, rel=1e-5)
    predicted = fit.predict()
    assert predicted.loc[rest.predict().index].to_numpy() == pytest.approx(rest.predict(), abs=1e-7)
    assert predicted.loc[TOP["country"] == "C", 4].to_numpy() == pytest.approx(1, abs=1e-7)
    assert fit.latent_mean({"x": 0, "country": "C", "sex": "male"})["estimate"].item() == np.inf


def test_a_separated_reference_group_carries_off_the_cut_points():
    data = DATA.assign(answer=DATA["answer"].mask(DATA["country"] == "A", 1))
    fit = limit_of(cp.Ordinal("answer ~ x + country", data))
    assert unbounded(fit) == dict.fromkeys(
        ["country[T.B]", "country[T.C]", "1|2", "2|3", "3|4"], np.inf
    )


def test_a_term_that_could_be_anything_is_left_blank():
    fit = limit_of(cp.Ordinal("answer ~ x * country", TOP))
    assert fit.coef["country[T.C]"] == np.inf
    assert np.isnan(fit.coef["x:country[T.C]"])


def test_the_limit_holds_with_group_effects():
    formula = "answer ~ x + country + (1 | school)"
    fit, rest = (
        limit_of(cp.Ordinal(formula, TOP)),
        cp.Ordinal(formula, TOP.query("country != 'C'")).fit(),
    )
    assert fit.params[rest.params.index].to_numpy() == pytest.approx(rest.params, abs=1e-5)
    assert fit.group_effects().to_numpy() == pytest.approx(
        rest.group_effects().to_numpy(), abs=1e-4
    )


@pytest.mark.parametrize("link", LINKS)
def test_complete_separation_is_an_error_but_can_be_sampled(link):
    model = cp.Ordinal(
        "answer ~ copy + sex", DATA.assign(copy=DATA["answer"] + DATA["x"] / 20)[:60], link=link
    )
    with pytest.raises(cp.ModelError, match="Complete separation: 'copy' can sort"):
        model.fit()
    with warnings.catch_warnings():
        # The data say infinity, which under most links is far enough from the prior to be named.
        warnings.filterwarnings("ignore", "The prior conflicts with the data for 'copy'")
        assert model.sample(seed=1, method="independence").tidy().loc["copy", "low"] > 1


def test_the_programme_runs_only_on_signs_of_separation(monkeypatch):
    monkeypatch.setattr(separation, "_solve_programme", None)
    assert np.isfinite(cp.Ordinal("answer ~ x + country", DATA).fit().se).all()


@pytest.mark.parametrize(
    "extra", [{}, {"thresholds": "~ sex"}, {"thresholds": "~ sex", "form": "linear"}]
)
def test_a_huge_outlier_is_not_separation(extra):
    data = DATA.copy()
    data.loc[0, ["x", "answer"]] = 1e6, 4
    fit, rest = (cp.Ordinal("answer ~ x", table, **extra).fit() for table in (data, DATA[1:]))
    assert fit.params.to_numpy() == pytest.approx(rest.params, abs=1e-5)


def test_linear_thresholds_refuse_a_group_that_skips_a_middle_answer():
    data = DATA.assign(
        answer=DATA["answer"].mask((DATA["country"] == "C") & (DATA["answer"] == 2), 3)
    )
    with pytest.raises(cp.ModelError, match=r"country\[T.C\].*form='exponential'"):
        cp.Ordinal("answer ~ x", data, thresholds="~ country", form="linear").fit()
    fit = limit_of(cp.Ordinal("answer ~ x", data, thresholds="~ country"))
    assert unbounded(fit) == {"threshold[2|3]:country[T.C]": -np.inf}


def twenty_countries(seed):
    """Return a simulated survey in which four countries each never use some answer."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "country": rng.choice(list("ABCDEFGHIJKLMNOPQRST"), 1_500),
            "age": rng.normal(45, 15, 1_500),
        }
    )
    data = cp.simulate(
        people,
        coef={"age": 0.01},
        cutpoints=[-1, 0, 0.8, 1.6],
        vignettes={"v1": -0.3, "v2": 1},
        seed=seed,
    )
    unused = dict(
        zip(
            rng.choice(data["country"].unique(), 4, replace=False),
            [1, 3, 5, rng.integers(1, 6)],
            strict=True,
        )
    )
    for country, answer in unused.items():
        rows, questions = data["country"] == country, ["answer", "v1", "v2"]
        data.loc[rows, questions] = data.loc[rows, questions].replace(answer, answer - 1 or 2)
    return data, unused


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 60))]
)
@pytest.mark.parametrize("formula", ["answer ~ country", "answer ~ country + age"])
def test_twenty_countries_fit_by_default(formula, seed):
    data, unused = twenty_countries(seed)
    fit = limit_of(cp.Chopit(formula, data, vignettes=["v1", "v2"]))

    assert np.isfinite(fit.se[fit.coef.index]).all()
    for country, answer in unused.items():
        # With age in the thresholds, an unused lowest answer can have a finite maximum.
        most = 0.01 if answer == 1 and "age" in formula else 1e-6
        assert fit.predict({"country": country, "age": 45})[answer].item() < most


def test_saturated_thresholds_reach_the_closed_form():
    data, _ = twenty_countries(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cp.CutpointsWarning)
        fit = cp.Ordinal("answer ~ 1", data, thresholds="~ country").fit()
    counts = pd.crosstab(data["country"], data["answer"])
    shares = counts.div(counts.sum(axis=1), axis=0)
    assert fit.loglik == pytest.approx(
        np.nansum(counts * np.log(shares.where(counts > 0))), abs=1e-5
    )
    assert fit.predict(shares.index.to_frame()).to_numpy() == pytest.approx(shares, abs=1e-6)
