import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from support import reference, shared_path

import cutpoints as cp
from cutpoints.fitting.refits.bootstrap import resampled_weights
from cutpoints.fitting.variances import units_of


def survey(rows=800, seed=0):
    """Answers run from 1, the best health, to 4."""
    random = np.random.default_rng(seed + 100)
    frame = pd.DataFrame({name: random.binomial(1, 0.35, rows) for name in "abcd"})
    frame["g"] = random.choice(["x", "y"], rows)
    coef = {"a": 0.9, "b": 0.6, "c": 0.35, "d": 0.15}
    options = {"thresholds": {"g[T.y]": [0.5, 0, 0]}, "link": "probit", "seed": seed}
    data = cp.simulate(frame, coef=coef, cutpoints=[0, 0.7, 1.5], **options)
    town = random.integers(0, 40, rows)
    return data.assign(n=random.integers(0, 4, rows), town=town, area=town % 4, share=0.4)


def hopit(data, **options):
    options = {"link": "probit", "thresholds": "~ g"} | options
    return cp.Ordinal("answer ~ a + b + c + d", data, **options).fit()


def test_the_index_agrees_with_r_hopit():
    case = reference("vignettes/healthsurvey_hopit")
    expected = case["derived"]
    fit = cp.Ordinal(
        f"health ~ {' + '.join(expected['disability_weights'])}",
        pd.read_csv(shared_path(case["data"])),
        link="probit",
        levels=list(case["reported_counts"]),
        thresholds="~ sex + ageclass + country",
    ).fit()
    health = fit.health_index(best="excellent", by="country", bootstrap=0)

    for found, wanted in (
        (health.disability_weights["estimate"], list(expected["disability_weights"].values())),
        (health.index[:10], expected["index_first_10_rows"]),
        (health.index.mean(), expected["index_mean"]),
        (health.cutpoints["estimate"], expected["index_cutpoints_worst_to_best"]),
    ):
        np.testing.assert_allclose(found, wanted, atol=1e-6)
    assert health.adjusted.value_counts().to_dict() == expected["adjusted_counts"]
    for country, counts in expected["adjusted_counts_by_country"].items():
        shares = health.shares["estimate"].xs("adjusted").xs(country)
        assert (shares * sum(counts.values())).to_dict() == pytest.approx(counts)


def test_the_scale_may_run_either_way():
    # Linear thresholds are the same model in both directions.
    down, up = (
        hopit(survey(), form="linear", levels=levels).health_index(best=1, bootstrap=20, seed=1)
        for levels in ([1, 2, 3, 4], [4, 3, 2, 1])
    )

    pd.testing.assert_frame_equal(down.tidy(), up.tidy(), atol=1e-6)
    assert (down.disability_weights["estimate"] > 0).all()
    assert down.predict(dict.fromkeys("abcd", 0) | {"g": "y"}).tolist() == pytest.approx([1])


def test_counts_and_weights_act_as_repeated_rows():
    data = survey().assign(d=np.random.default_rng(1).normal(size=800), w=lambda d: d["n"] / 7)
    options = {"best": 1, "by": "g", "bootstrap": 0}
    plain = hopit(data.loc[data.index.repeat(data["n"])]).health_index(**options)
    below = data.groupby("answer")["n"].sum()[::-1].cumsum() / data["n"].sum()

    np.testing.assert_allclose(plain.cutpoints["estimate"], np.quantile(plain.index, below[:-1]))
    for design in ({"counts": "n"}, {"weights": "w"}):
        found = hopit(data, **design).health_index(**options)
        pd.testing.assert_frame_equal(found.tidy(), plain.tidy())


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"counts": "n"},
        {"counts": "n", "cluster": "town"},
        {"weights": "n", "cluster": "town", "strata": "area", "fpc": "share"},
    ],
)
def test_resampled_totals_have_the_variance_of_the_design(design):
    data = survey(200)
    data.loc[data["town"] < 6, "answer"] = np.nan
    problem = cp.Ordinal("answer ~ a", data, **design)._problem
    units, random = units_of(problem), np.random.default_rng(0)
    values = problem.data.answers["answer"] + 1.0
    totals = [resampled_weights(units, random) @ values for _ in range(4000)]

    # A variance from 4,000 resamples has an error of 2.2%.
    assert np.var(totals) == pytest.approx(
        units.variance_of_total(values[:, None]).item(), rel=0.08
    )


@pytest.mark.parametrize("design", [{}, {"counts": "n"}, {"cluster": "town", "strata": "area"}])
def test_bootstrap_errors_agree_with_the_delta_method(design):
    fit = hopit(survey(2000), **design)
    found = fit.health_index(best=1, bootstrap=300, seed=1).disability_weights
    # Someone has every condition and someone has none, so the range is the sum.
    coef = fit.coef.to_numpy()
    slopes = (np.eye(4) - coef[:, None] / coef.sum()) / coef.sum()
    variances = np.diag(slopes @ fit.vcov.to_numpy()[:4, :4] @ slopes.T)

    np.testing.assert_allclose(found["estimate"], coef / coef.sum())
    np.testing.assert_allclose(found["se"], np.sqrt(variances), rtol=0.15)


def test_every_executor_gives_the_same_result_for_a_seed():
    fit, options = hopit(survey()), {"best": 1, "by": "g", "bootstrap": 12}
    first = fit.health_index(**options)
    processes = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    for pool in (ThreadPoolExecutor(3), processes):
        with pool:
            again = fit.health_index(**options, seed=first.seed, executor=pool)
        pd.testing.assert_frame_equal(again.tidy(), first.tidy(), check_exact=True)
    assert str(pickle.loads(pickle.dumps(first))) == str(again)
    assert not fit.health_index(**options, seed=first.seed + 1).tidy().equals(first.tidy())


def test_resamples_that_lose_a_rare_indicator_are_counted():
    data = survey().assign(d=0)
    data.loc[data.index[data["answer"] == 2][:2], "d"] = 1

    with pytest.warns(cp.CutpointsWarning, match="resamples had no finite estimate"):
        hopit(data).health_index(best=1, bootstrap=60, seed=1)


def test_a_level_that_ties_leave_empty_is_warned_of():
    fit = cp.Ordinal("answer ~ a", survey(), thresholds="~ g").fit()

    with pytest.warns(cp.CutpointsWarning, match="Nobody gets the adjusted level"):
        fit.health_index(best=1, bootstrap=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"best": 2}, "'1' or '4'"),
        ({"best": "good"}, "best health"),
        ({"best": 1, "bootstrap": 1}, "number of resamples"),
        ({"best": 1, "executor": 4}, "Executor"),
    ],
)
def test_bad_requests_are_explained(options, message):
    with pytest.raises(cp.ModelError, match=message):
        hopit(survey()).health_index(**options)
