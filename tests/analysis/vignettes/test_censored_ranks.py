import pickle
import re

import numpy as np
import pandas as pd
import pytest
from support import mexchn, reference, shared_path

import cutpoints as cp
from cutpoints.analysis.vignettes.ranks.entropy import subset_entropies
from cutpoints.api.ranks import rank

CASES = {
    "freedom": ("self", ["vign1", "vign3", "vign6"], "~ sex + age + educ + country", None),
    "mexchn": ("xsayself", ["xsay5", "xsay3", "xsay1"], "~ china + age + male + educyrs", [0]),
}
VIGNETTES = ["a", "b", "c"]


def survey(rows=400):
    random = np.random.default_rng(0)
    people = pd.DataFrame({"x": random.normal(size=rows), "g": random.choice(["p", "q"], rows)})
    data = cp.simulate(
        people,
        coef={"x": 0.7},
        cutpoints=[-1.2, -0.4, 0.4, 1.2],
        vignettes={"a": -1, "b": 0, "c": 1},
        seed=1,
    )
    return data.assign(n=random.integers(0, 4, rows), town=random.integers(0, 30, rows))


@pytest.mark.parametrize("kind", ["B", "C"])
@pytest.mark.parametrize("name", CASES)
def test_the_censored_probit_agrees_with_r_anchors(name, kind):
    case = reference(f"vignettes/{name}_nonparametric")
    question, vignettes, covariates, missing = CASES[name]
    data, expected = pd.read_csv(shared_path(case["data"])), case[kind]
    ranks = rank(data, question, vignettes, kind=kind, missing=missing)
    fit = ranks.model(covariates).fit()

    assert fit.nobs == case["rows_used"]["n"]
    assert fit.loglik == pytest.approx(expected["cpolr"]["loglik"], abs=1e-6)
    for label, value in expected["cpolr"]["parameters"].items():
        label = re.sub(r"=(.+)", r"[T.\1]", label[5:])
        assert fit.params[label] == pytest.approx(value["estimate"], abs=1e-5)
        assert fit.se[label] == pytest.approx(value["se"], rel=1e-4)
    found = ranks.distribution(method="censored", covariates=covariates)
    assert found.shares.iloc[0].tolist() == pytest.approx(
        expected["distribution"]["cpolr"], abs=1e-6
    )
    assert found.entropy.iloc[0] == pytest.approx(expected["estimated_entropy"], abs=1e-6)
    table = ranks.subsets(covariates)
    for subset, row in expected["subsets"].items():
        assert table.loc[subset, "minimum_entropy"] == pytest.approx(row["minimum_entropy_exact"])
        # R's optimiser stops short in the fifth digit, and declines to fit two ranks.
        if peer := row["peer_estimated_entropy"]:
            assert table.loc[subset, "estimated_entropy"] == pytest.approx(peer, abs=1e-4)


def test_a_models_entropies_do_not_depend_on_the_order_of_its_vignettes():
    expected = reference("vignettes/mexchn_nonparametric")["C"]["subsets"]
    formula = "xsayself ~ china + age + male + educyrs"
    model = cp.Chopit(formula, mexchn(), vignettes=["xsay3", "xsay1", "xsay5"], missing=[0])
    table = subset_entropies(model._problem, [("xsay1",), ("xsay1", "xsay5"), ("xsay3", "xsay5")])
    rows = [expected[name] for name in ("xsay1", "xsay5+xsay1", "xsay5+xsay3")]

    wanted = [[row["peer_estimated_entropy"], row["minimum_entropy_exact"]] for row in rows]
    np.testing.assert_allclose(table[["estimated_entropy", "minimum_entropy"]], wanted, atol=1e-4)


def test_entropies_are_blank_if_nobody_had_every_vignette():
    data = survey()
    data.loc[:199, "a"] = data.loc[200:, "b"] = np.nan
    model = cp.Chopit("answer ~ x", data, vignettes=VIGNETTES)

    assert subset_entropies(model._problem, [("a",), ("a", "b")]).isna().all(axis=None)


def test_without_covariates_the_censored_shares_are_self_consistent():
    ranks = rank(survey(), "answer", VIGNETTES)
    low, high = ranks.intervals.to_numpy().T
    allowed = (low[:, None] <= np.arange(1, 8)) & (np.arange(1, 8) <= high[:, None])
    shares = np.full(7, 1 / 7)
    for _ in range(500):  # Turnbull's algorithm
        shares = (allowed * shares / (allowed @ shares)[:, None]).mean(axis=0)

    np.testing.assert_allclose(ranks.distribution(method="censored").shares.iloc[0], shares)
    assert ranks.subsets().loc["a+b+c", "estimated_entropy"] == pytest.approx(
        -shares @ np.log(shares)
    )
    assert "censored" in str(pickle.loads(pickle.dumps(ranks)))


def test_counts_and_weights_act_as_repeated_rows():
    data = survey()
    data.loc[:5, "g"] = None
    data.loc[4:9, "x"] = np.nan
    plain = rank(data.loc[data.index.repeat(data["n"])], "answer", VIGNETTES)
    counted = rank(data, "answer", VIGNETTES, counts="n")
    weighted = rank(data.assign(w=data["n"] / 50), "answer", VIGNETTES, weights="w")

    pd.testing.assert_frame_equal(counted.subsets("~ x"), plain.subsets("~ x"))
    pd.testing.assert_series_equal(counted.model("~ x").fit().se, plain.model("x").fit().se)
    options = {"method": "censored", "covariates": "~ x"}
    for ranks in (counted, weighted):
        found = ranks.distribution("g", **options)
        pd.testing.assert_frame_equal(found.shares, plain.distribution("g", **options).shares)
        assert "lacking a covariate" in found.notes


def test_the_censored_model_samples_and_predicts():
    data = survey().assign(rank=lambda d: d["x"]).set_index(np.arange(400) % 300)
    model = rank(data, "answer", VIGNETTES, missing={"rank": [99]}).model("~ rank")
    fit, posterior = model.fit(), model.sample(draws=300, seed=1)

    assert posterior.coef["rank"] == pytest.approx(fit.coef["rank"], abs=0.3 * fit.se["rank"])
    assert fit.predict().index.equals(data.index)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.model("answer ~ x"), "only the predictors"),
        (lambda r: r.distribution(covariates="~ x"), "method='censored'"),
        (lambda r: r.subsets("~ xx"), "no column 'xx'"),
    ],
)
def test_bad_requests_are_explained(call, message):
    with pytest.raises(cp.CutpointsError, match=message):
        call(rank(survey(), "answer", VIGNETTES))
