"""PSIS-LOO and the ArviZ export, against R's loo, ArviZ itself and sums done by hand."""

import warnings

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import special
from support import bfi, reference

import cutpoints as cp
from cutpoints.errors import ModelError
from cutpoints.inference.mcmc.psis import leave_one_out


@pytest.fixture(scope="module")
def survey():
    return cp.simulate(150, coef={"x": 1.0}, cutpoints=[-1, 0, 1], seed=1).set_axis(range(9, 159))


@pytest.fixture(scope="module")
def posterior(survey):
    return cp.Ordinal("answer ~ x", survey).sample(draws=400, seed=1)


def probit_terms(cuts, answers, mean):
    """Return P(answer) as (draw, person), from cut points (draw, cut)."""
    edges = np.pad(cuts, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    return special.ndtr(edges[:, answers] - mean) - special.ndtr(edges[:, answers - 1] - mean)


@pytest.mark.parametrize("draws", [30, 200, 4000])
def test_smoothing_agrees_with_arviz_for_light_and_heavy_tails(draws):
    noise = np.random.default_rng(0).normal(size=(30, draws))
    terms = -np.geomspace(0.001, 2, 30)[:, None] * noise**2
    elpd, pareto_k, p = array_stats.loo(terms[:, None])
    ours = leave_one_out(terms.copy())
    assert pareto_k.max() > 1
    assert ours.elpd == pytest.approx(elpd, abs=1e-9)
    assert ours.pareto_k == pytest.approx(pareto_k, abs=1e-8)
    assert ours.lpd - ours.elpd == pytest.approx(p, abs=1e-9)


def test_a_term_that_never_varies_is_reliable():
    assert np.ravel(leave_one_out(np.full((1, 100), -0.3))) == pytest.approx([-0.3, -0.3, 0])


def test_agrees_with_r():
    expected = reference("bayes/bfi_loo")["nuts"]
    model = cp.Ordinal("answer ~ age + female", bfi())
    loo = model.sample(prior=cp.NormalPrior(1000**0.5, cutpoints=1000**0.5), seed=1).loo()
    # Four Monte Carlo errors, which for our 4,000 correlated draws are about 0.06.
    assert (loo.elpd, loo.p) == pytest.approx((expected["elpd_loo"], expected["p_loo"]), abs=0.25)
    assert loo.se == pytest.approx(expected["se"], abs=0.05)
    assert list(loo.pointwise[:5]) == pytest.approx(expected["first_five_pointwise"], abs=0.004)
    assert "is reliable" in str(loo)


def test_counts_equal_expanded_rows(survey):
    table = survey.assign(x=survey["x"].round()).value_counts().reset_index()
    counted = cp.Ordinal("answer ~ x", table, counts="count").sample(seed=1)
    expanded = cp.Ordinal("answer ~ x", table.loc[table.index.repeat(table["count"])]).sample(
        seed=1
    )
    ours, theirs = counted.loo(), expanded.loo()
    assert (ours.elpd, ours.se, ours.p) == pytest.approx(
        (theirs.elpd, theirs.se, theirs.p), rel=1e-5
    )
    assert list(ours.counts) == list(table["count"])
    assert counted.to_arviz()["log_likelihood"]["answer"].shape == (4, 1000, 150)


def test_an_influential_row_is_flagged(survey):
    odd = survey.copy()
    odd.loc[20] = [40.0, 1]
    loo = cp.Ordinal("answer ~ x", odd).sample(seed=1).loo()
    assert list(loo.unreliable) == [20]
    assert "Do not rely" in str(loo)


def test_a_respondent_is_one_term_whatever_they_skipped():
    data = cp.simulate(120, coef={"x": 1}, cutpoints=[-0.5, 0.5], vignettes={"v": 0.2}, seed=2)
    gappy = data.assign(
        answer=data["answer"].where(data.index > 9), v=data["v"].where(data.index < 110)
    )
    model = cp.Chopit(
        "answer ~ x", gappy, vignettes=["v"], thresholds="~ 1", vignette_scale="fixed"
    )
    posterior = model.sample(draws=200, seed=1)
    slope, cuts, vignette = np.split(posterior.draws.reshape(-1, 4), [1, 3], axis=1)
    own = np.log(probit_terms(cuts, data["answer"], slope * data["x"].to_numpy()))
    rated = np.log(probit_terms(cuts, data["v"], vignette))
    terms = own * (data.index > 9) + rated * (data.index < 110)
    assert posterior.loo().pointwise.to_numpy() == pytest.approx(
        array_stats.loo(terms.T[:, None])[0]
    )
    tree = posterior.to_arviz()
    assert tree["log_likelihood"]["answer"].to_numpy().reshape(terms.shape) == pytest.approx(terms)
    assert tree["observed_data"]["v"].to_numpy().tolist() == data["v"][:110].tolist()
    assert set(tree["posterior"]) == {"coef", "cutpoints", "vignette"}


def test_a_respondents_own_effect_is_left_out_with_them():
    scales = {"a": [-0.5, 0.5], "b": [-0.3, 0.8]}
    data = cp.simulate(
        100, coef={"x": 1}, cutpoints=scales, vignettes={"v": 0.2}, respondent_sd=1, seed=2
    )
    model = cp.Chopit("a + b ~ x", data, vignettes=["v"], thresholds="~ 1", vignette_scale="fixed")
    posterior = model.sample(draws=50, chains=1, seed=1)
    slope, first, second, vignette, sd = np.split(posterior.draws[0], [1, 3, 5, 6], axis=1)
    joint, (nodes, weights) = 0, special.roots_hermitenorm(120)
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        mean = slope * data["x"].to_numpy() + sd * node
        joint += (
            weight * probit_terms(first, data["a"], mean) * probit_terms(second, data["b"], mean)
        )
    terms = np.log(joint * probit_terms(first, data["v"], vignette))
    assert posterior.to_arviz()["log_likelihood"]["a"][0].to_numpy() == pytest.approx(
        terms, abs=1e-4
    )


def test_known_groups_predict_better_than_none():
    people = pd.DataFrame({"site": np.arange(400) % 10})
    data = cp.simulate(people, cutpoints=[-1, 0, 1], group_sd={"site": 1.5}, seed=1)
    grouped, dummies, pooled = (
        cp.Ordinal(f"answer ~ {terms}", data).sample(draws=250, seed=1).loo()
        for terms in ("(1 | site)", "C(site)", "1")
    )
    assert grouped.elpd == pytest.approx(dummies.elpd, abs=3)
    assert grouped.elpd > pooled.elpd + 20
    assert 8 < grouped.p < 14


@pytest.fixture
def arviz():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        return pytest.importorskip("arviz")


def readable(arviz, tree):
    """Python 3.11 gets ArviZ 0.23, which wants its own container."""
    return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree


def test_arviz_reads_the_tree(arviz, posterior, survey):
    tree, ours = posterior.to_arviz(), posterior.loo()
    assert tree["posterior"]["coef"].dims == ("chain", "draw", "term")
    assert list(tree["posterior"]["cut"]) == list(posterior.cutpoints.index)
    assert list(tree["observed_data"]["obs"]) == list(survey.index)
    summary = arviz.summary(readable(arviz, tree), round_to="none")
    assert summary["mean"].to_numpy(float) == pytest.approx(posterior.params.to_numpy())
    assert summary["ess_bulk"].to_numpy(float) == pytest.approx(
        posterior.tidy()["ess_bulk"].to_numpy()
    )
    theirs = arviz.loo(readable(arviz, tree), pointwise=True, reff=1.0)
    terms = theirs.loo_i if hasattr(theirs, "loo_i") else theirs.elpd_i
    # ArviZ 0.23 shortens the tail where a repeated draw ties with its cutoff; arviz-stats does not.
    assert terms.to_numpy() == pytest.approx(ours.pointwise.to_numpy(), abs=1e-4)
    exact = array_stats.loo(tree["log_likelihood"]["answer"].to_numpy(), chain_axis=0, draw_axis=1)
    assert exact[0] == pytest.approx(ours.pointwise.to_numpy(), abs=1e-10)
    simulated = tree["posterior_predictive"]["answer"].to_numpy()
    assert (simulated == 2).mean(axis=(0, 1)) == pytest.approx(
        posterior.predict()[2].to_numpy(), abs=0.04
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_arviz_draws_the_tree(arviz, survey):
    from matplotlib import pyplot

    model = cp.Ordinal("answer ~ x", survey)
    tree = model.sample(draws=100, chains=2, method="nuts", seed=1).to_arviz()
    assert tree["sample_stats"]["diverging"].shape == (2, 100)
    for draw in (arviz.plot_trace, arviz.plot_forest, arviz.plot_energy):
        draw(readable(arviz, tree))
        assert any(ax.has_data() for ax in pyplot.gcf().axes)
        pyplot.close("all")


def test_a_huge_tree_leaves_out_the_people():
    table = pd.DataFrame({"answer": [1, 2, 3], "n": [10**5] * 3})
    posterior = cp.Ordinal("answer ~ 1", table, counts="n").sample(seed=1)
    with pytest.warns(cp.CutpointsWarning, match="left out"):
        assert list(posterior.to_arviz()) == ["posterior"]
    assert list(posterior.to_arviz(pointwise=False)) == ["posterior"]
    with pytest.raises(ModelError, match="limit"):
        posterior.to_arviz(pointwise=True)


@pytest.mark.parametrize("method", ["loo", "to_arviz"])
def test_a_fit_has_no_draws(survey, method):
    with pytest.raises(ModelError, match="needs posterior draws"):
        getattr(cp.Ordinal("answer ~ x", survey).fit(), method)()
