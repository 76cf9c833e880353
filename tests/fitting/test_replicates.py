"""Replicate weights, against R's survey and against a whole fit for each replicate."""

import pickle

import numpy as np
import pandas as pd
import pytest
from simulated import VIGNETTES, survey
from support import reference, shared_path

import cutpoints as cp

CASE = reference("extended/nhanes_replicates")
METHODS = {
    "JK1": {"method": "jk1"},
    "JKn": {"method": "jkn", "rscales": CASE["fits"]["JKn"]["rscales"]},
    "Fay": {"method": "fay", "rho": 0.3},
    "bootstrap": {"method": "bootstrap"},
}
COUNT = 8
JACKKNIFE = {"weights": "w", "replicates": cp.Replicates("rep*", "jk1")}


def jackknifed(n=400):
    data = survey(n)
    data["w"], data["unit"] = np.random.default_rng(0).uniform(50, 400, n), np.arange(n) % COUNT
    kept = {f"rep{r}": data["w"] * (data["unit"] != r) * COUNT / (COUNT - 1) for r in range(COUNT)}
    return data.assign(**kept)


@pytest.mark.parametrize("kind", METHODS)
def test_errors_of_a_fit_and_of_shares_are_those_of_svrepdesign(kind):
    data, case = pd.read_csv(shared_path("data/nhanes.csv")), CASE["fits"][kind]
    factors = pd.read_csv(shared_path("reference/extended/nhanes_replicate_multipliers.csv"))
    data["psu"], data["sex"] = 10 * data["SDMVSTRA"] + data["SDMVPSU"], data["RIAGENDR"]
    data = data.merge(factors, on="psu").astype({"race": "category", "sex": "category"})
    replicates = cp.Replicates(f"{kind}_*", combined=False, **METHODS[kind])
    design = {"weights": "WTMEC2YR", "replicates": replicates, "levels": CASE["levels"]}
    fit = cp.Ordinal(CASE["formula"], data, **design).fit()
    order = case["exact"]["parameter_order"]
    np.testing.assert_allclose(fit.vcov.loc[order, order], case["exact"]["vcov"], rtol=1e-5)
    assert f"{case['design_df']} degrees of freedom" in " ".join(str(fit).split())
    shares = cp.shares(data, "agecat", small_sample=False, **design).tidy()
    for ours, theirs in {"se": "se", "low": "logit_lower", "high": "logit_upper"}.items():
        np.testing.assert_allclose(shares[ours], case["shares"][theirs], rtol=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        lambda data, **design: cp.Ordinal("answer ~ x + sex", data, subset="x > -1", **design),
        lambda data, **design: cp.Chopit(
            "answer ~ x", data, vignettes=VIGNETTES, thresholds="1", person_shift=True, **design
        ),
    ],
)
def test_the_variance_is_the_scatter_of_whole_refits(model):
    data = jackknifed()
    fit = model(data, **JACKKNIFE).fit()
    refits = [model(data, weights=f"rep{r}").fit(small_sample=False).coef for r in range(COUNT)]
    expected = np.sqrt((COUNT - 1) / COUNT * sum((each - fit.coef) ** 2 for each in refits))
    np.testing.assert_allclose(fit.se[fit.coef.index], expected, rtol=5e-3)
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({"method": "brr"}, 1 / COUNT),
        ({"method": "sdr"}, 4 / COUNT),
        ({"method": "jkn", "rscales": 1}, 1),
        ({"method": "jk1", "scale": 0.3, "rscales": [0.5] * COUNT}, 0.15),
    ],
)
def test_each_method_has_its_scale(options, scale):
    data = jackknifed()
    usual = cp.Ordinal("answer ~ x", data, **JACKKNIFE).fit().vcov
    other = cp.Ordinal("answer ~ x", data, weights="w", replicates=cp.Replicates("rep*", **options))
    np.testing.assert_allclose(other.fit().vcov, usual * scale * COUNT / (COUNT - 1))


def test_a_replicate_without_a_finite_estimate_is_named():
    data = jackknifed().eval("rare = unit == 3")
    with pytest.raises(cp.ConvergenceError, match=r"1 of the 8 .*'rep3'.*'rare"):
        cp.Ordinal("answer ~ x + rare", data, **JACKKNIFE).fit()
    shares = cp.shares(data, "answer", by="rare", **JACKKNIFE).tidy()
    assert shares.groupby("group")["se"].count().tolist() == [4, 0]


def test_a_middle_answer_that_a_replicate_lacks_has_its_cut_points_meet():
    data = jackknifed()
    data["y"] = np.where(data["answer"].astype(int) > 2, 3, 1)
    data.loc[data.index[data["unit"] == 0][:5], "y"] = 2
    fit = cp.Ordinal("y ~ x", data, **JACKKNIFE).fit()
    gaps = [
        np.ptp(cp.Ordinal("y ~ x", data, weights=f"rep{r}").fit().cutpoints) for r in range(COUNT)
    ]
    expected = (COUNT - 1) / COUNT * ((gaps - np.ptp(fit.cutpoints)) ** 2).sum()
    assert [0, -1, 1] @ fit.vcov @ [0, -1, 1] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("change", "design", "message"),
    [
        (lambda d: d.assign(rep2=d["rep2"].replace(0, np.nan)), {}, "'rep2' are blank"),
        (lambda d: d.assign(**{f"rep{r}": d["unit"] != r for r in range(8)}), {}, "combined=False"),
        (None, {"replicates": cp.Replicates("rep*", "jk1", combined=False)}, "already include"),
        (None, {"replicates": cp.Replicates("rep*", "jkn", rscales=[1, 1])}, "but 2 factors"),
        (lambda d: d.assign(repeat=1), {}, "total of 'repeat'"),
        (None, {"replicates": "rep*"}, "takes cp.Replicates"),
        (None, {"cluster": "unit"}, "leave out cluster="),
        (None, {"weights": None}, "full sample's weights"),
    ],
)
def test_mistaken_replicates_are_refused(change, design, message):
    data = jackknifed()
    with pytest.raises(cp.CutpointsError, match=message):
        cp.Ordinal("answer ~ x", change(data) if change else data, **JACKKNIFE | design)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [("fay", {}, "rho="), ("fay", {"rho": 1}, "below 1"), ("jkn", {}, "rscales=")],
)
def test_a_method_needs_its_constants(method, options, message):
    with pytest.raises(cp.ModelError, match=message):
        cp.Replicates("rep*", method, **options)
