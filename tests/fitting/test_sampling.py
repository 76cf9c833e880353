"""Sampling is seeded, free of units, and honest about poor draws."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulated import SINGLE_LEVEL, model, survey

import cutpoints as cp
from cutpoints import progress
from cutpoints.inference.mcmc import lanes, sampling

DATA = survey()


@pytest.mark.parametrize(
    ("kind", "method"),
    [("plain", "auto"), ("plain", "nuts"), ("chopit", "auto"), ("intercept", "auto")],
)
def test_a_seed_repeats_the_draws_on_any_number_of_threads(kind, method, monkeypatch):
    def draws(threads, seed):
        monkeypatch.setenv("CUTPOINTS_THREADS", str(threads))
        return (
            model(kind)
            .sample(
                seed=seed,
                method=method,
                draws=300 if method == "auto" else 20,
                chains=1 + 3 * (method == "auto"),
            )
            .draws
        )

    first = draws(1, 5)
    assert np.array_equal(first, draws(3, 5))
    assert not np.array_equal(first, draws(3, 6))


def test_lanes_on_several_threads_repeat_the_draws(monkeypatch):
    monkeypatch.setattr(lanes, "_THREADED_CELLS", 0)
    draws = []
    for threads in ("1", "3"):
        monkeypatch.setenv("CUTPOINTS_THREADS", threads)
        draws.append(model("slope").sample(seed=1, draws=40).draws)
    assert np.array_equal(*draws)


def test_a_slider_is_sampled_by_gradients():
    posterior = cp.Ordinal("score ~ x", DATA.assign(score=(DATA["score"] * 8).round())).sample(
        seed=1
    )
    assert (posterior.method, list(posterior.notes)) == ("hmc", [])
    assert posterior.tidy()["ess_bulk"].min() > 2_000


def test_counted_respondents_each_have_their_own_effects():
    data = DATA[:120]
    each = data.loc[data.index.repeat(data["people"])].reset_index()
    counted, listed = (
        model("two questions", table, counts=counts, person_shift=True).sample(seed=1, draws=500)
        for table, counts in ((data, "people"), (each, None))
    )
    assert ((counted.params - listed.params) / listed.se).abs().max() < 0.25
    assert (counted.se / listed.se).to_numpy() == pytest.approx(1, abs=0.2)
    few, many = (posterior._estimate.group_draws[1].mean(axis=0) for posterior in (counted, listed))
    assert few == pytest.approx(many[np.tile(~each["index"].duplicated(), 2)], abs=0.2)


def test_too_many_effects_are_kept_for_spaced_draws(monkeypatch):
    whole = model("intercept").sample(seed=1, draws=53, chains=3)._estimate.group_draws
    monkeypatch.setattr(lanes, "_MOST_EFFECT_DRAWS", 900)
    spaced = model("intercept").sample(seed=1, draws=53, chains=3)._estimate.group_draws
    for some, every in zip(spaced[:2], whole[:2], strict=True):
        assert some == pytest.approx(every[::4])


def test_a_large_fit_has_the_same_bits_on_any_number_of_threads(monkeypatch):
    data, fits = cp.simulate(150_000, coef={"a": 1, "b": -0.5}, cutpoints=[-1, 0, 1], seed=1), []
    for threads in ("1", "3"):
        monkeypatch.setenv("CUTPOINTS_THREADS", threads)
        fits.append(cp.Ordinal("answer ~ a + b", data).fit().tidy())
    assert fits[0].equals(fits[1])


def test_an_unseeded_run_says_how_to_repeat_it():
    first = model("plain").sample(draws=50)
    assert f"seed {first.seed}" in " ".join(str(first).split())
    assert np.array_equal(first.draws, model("plain").sample(draws=50, seed=first.seed).draws)


def test_the_default_prior_is_free_of_units():
    moved = DATA.assign(age=DATA["age"] * 365 + 1e4)
    first, second = (
        model("chopit", table, thresholds="~ age + country").sample(seed=1)
        for table in (DATA, moved)
    )
    assert second.params["threshold[2|3]:age"] * 365 == pytest.approx(
        first.params["threshold[2|3]:age"], rel=1e-6
    )
    assert second.predict().to_numpy() == pytest.approx(first.predict().to_numpy(), abs=1e-7)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
def test_without_predictors_the_shares_are_dirichlet(link):
    data = DATA[:25]
    posterior = cp.Ordinal("answer ~ 1", data, link=link).sample(
        seed=2, draws=5_000, method="independence"
    )
    counts = data["answer"].value_counts().sort_index().to_numpy() + 1
    exact = stats.beta(counts, counts.sum() - counts)
    table = posterior.predict_intervals(data[:1])
    assert table["estimate"].to_numpy() == pytest.approx(exact.mean(), abs=0.004)
    assert table["high"].to_numpy() == pytest.approx(exact.ppf(0.975), abs=0.012)


@pytest.mark.parametrize("kind", [kind for kind in SINGLE_LEVEL if kind != "many values"])
def test_with_many_rows_the_posterior_is_near_the_fit(kind):
    ready = model(kind, survey(2_500))
    fit, posterior = ready.fit(), ready.sample(seed=1, draws=500)
    assert ((posterior.params - fit.params) / fit.se).abs().max() < 0.4
    assert (posterior.se / fit.se).to_numpy() == pytest.approx(1, abs=0.15)


def test_a_poor_pilot_switches_to_gradients(monkeypatch):
    monkeypatch.setattr(sampling, "fit_proposal", lambda *_: (None, 0.01))
    assert model("plain").sample(seed=1, draws=20, chains=1).method == "hmc"


def test_a_skewed_posterior_is_run_for_longer():
    posterior = cp.Ordinal(
        "answer ~ x", DATA[:30], levels=[0, 1, 1.2, 1.5, 2, 2.2, 2.5, 3, 3.5, 4, 5]
    ).sample(seed=1, method="independence")
    assert "keeping 1 in" in " ".join(str(posterior).split())
    assert posterior.tidy()["ess_bulk"].min() > 400


def test_rare_lowest_answers_need_no_gradients():
    data = pd.DataFrame({"answer": np.repeat(range(8), [1, 2, 7, 20, 60, 90, 80, 40])})
    data["x"] = np.random.default_rng(0).standard_normal(len(data))
    for seed in range(5):
        assert cp.Ordinal("answer ~ x", data).sample(seed=seed).method == "independence"


def test_poor_draws_are_flagged():
    assert "Do not rely on these draws" in str(model("plain").sample(seed=1, draws=20))


def test_only_a_long_run_shows_progress(monkeypatch, capsys):
    model("plain").sample(seed=1)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    model("plain").sample(seed=1)
    printed = capsys.readouterr()
    assert (printed.out, "Sampling" in printed.err) == ("", True)


@pytest.mark.parametrize(
    ("model_options", "options", "message"),
    [
        ({"weights": "weight"}, {}, "not a probability model"),
        ({}, {"method": "gibbs"}, "Choose from"),
        ({}, {"draws": 0}, "at least 10"),
        ({}, {"prior": 5}, "NormalPrior"),
        ({}, {"seed": -1}, "whole number"),
    ],
)
def test_refusals(model_options, options, message):
    with pytest.raises(cp.ModelError, match=message):
        model("plain", **model_options).sample(**options)


@pytest.mark.parametrize("draws", [10, 101, 500])
@pytest.mark.parametrize("level", [0.1, 0.5, 0.8, 0.95, 0.999])
def test_intervals_are_the_quantiles_of_the_draws(draws, level):
    posterior = model("plain", DATA).sample(draws=500, seed=1)
    estimate = posterior._estimate
    short = replace(
        estimate, chains=replace(estimate.chains, draws=estimate.chains.draws[:, :draws])
    )
    ends = np.quantile(short.natural, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
    assert np.array(short.reported(level)[2:]) == pytest.approx(ends, rel=1e-12)
