"""Comparisons of models: which are nested, and which may not be compared at all."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cutpoints as cp


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=600),
            "z": rng.normal(2, 1, 600),
            "k": rng.integers(0, 3, 600),
            "w": rng.uniform(1, 3, 600),
            "g": np.arange(600) % 30,
        }
    )
    truth = {"coef": {"x": 0.8}, "cutpoints": [-1.5, -0.5, 0.5, 1.5], "group_sd": {"g": 0.4}}
    return cp.simulate(frame, **truth, vignettes={"v1": -0.5, "v2": 0.5}, seed=4)


def fit(data, terms, **options):
    model = cp.Chopit if "vignettes" in options else cp.Ordinal
    return model(f"answer ~ {terms}", data, **options).fit()


LINEAR, VIGNETTES = {"form": "linear"}, {"vignettes": ["v1", "v2"], "thresholds": "~ k"}
NESTED = [
    ("x", {}, "x + z", {}, 1),
    ("1", {}, "x", {}, 1),
    ("k", {}, "C(k)", {}, 1),
    ("I(x + z)", {}, "x + z", {}, 1),
    ("x", {}, "poly(x, 3)", {}, 2),
    ("z", {"offset": "x"}, "x + z", {}, 1),
    ("x", {}, "x", {"scale": "~ z"}, 1),
    ("x + k", {}, "x", {"thresholds": "~ k", **LINEAR}, 3),
    ("x + k", {}, "x", {"thresholds": "~ k"}, 3),
    ("x", {"thresholds": "~ k"}, "x", {"thresholds": "~ C(k)"}, 4),
    ("x", {"spacing": "equidistant"}, "x", {"spacing": "symmetric"}, 1),
    ("x", {"spacing": "symmetric"}, "x", {"thresholds": "~ k"}, 5),
    ("x", VIGNETTES, "x + k", {**VIGNETTES, "vignette_scale": "each"}, 2),
]


@pytest.mark.parametrize(("few", "small", "many", "large", "df"), NESTED)
def test_nested_models_are_tested(data, few, small, many, large, df):
    one, other = fit(data, few, **small), fit(data, many, **large)
    row = cp.compare(other, one).tidy().loc["model 1"]
    statistic = 2 * (other.loglik - one.loglik)
    assert (row["against"], row["df"], row["method"]) == ("model 2", df, "lr")
    assert row["p_value"] == pytest.approx(stats.chi2.sf(statistic, df))
    assert (row["aic"], row["bic"]) == (other.aic, other.bic)

    # With equal weights, the design-based Wald test estimates the same thing.
    level = data.assign(w=1.0)
    fits = fit(level, few, **small, weights="w"), fit(level, many, **large, weights="w")
    table = cp.compare(*fits).tidy()
    assert "aic" not in table
    assert table.loc["model 2", "df"] == df
    assert table.loc["model 2", "statistic"] == pytest.approx(statistic, rel=0.25, abs=0.3)


@pytest.mark.parametrize(
    ("few", "small", "many", "large"),
    [
        ("x", {}, "z + k", {}),
        ("x", {}, "x + z", {"link": "probit"}),
        ("x", {"scale": "~ k"}, "x + z + k", {}),
        ("x", {"offset": "z"}, "x + k", {}),
        ("x", {"thresholds": "~ k", **LINEAR}, "x + z", {"thresholds": "~ k"}),
        ("x", {}, "x + z + k + w", {"spacing": "equidistant"}),
        ("x + k", VIGNETTES, "x + z + w", VIGNETTES),
        ("x + (1 | g)", {}, "x + z + k", {}),
    ],
)
def test_other_models_get_only_criteria(data, few, small, many, large):
    result = cp.compare(fit(data, few, **small), fit(data, many, **large))
    assert result.tidy()["p_value"].isna().all()
    assert "AIC" in result.verdict


def test_a_design_based_comparison_is_the_test_of_the_term(data):
    design = {"weights": "w", "cluster": "g"}
    small, large = fit(data, "x", **design), fit(data, "x + C(k)", **design)
    row = cp.compare(small=small, large=large).tidy().loc["large"]
    assert row["p_value"] == pytest.approx(large.test_terms().tidy().loc["C(k)", "p_value"])
    with pytest.raises(cp.ModelError, match="only nested models"):
        cp.compare(small, fit(data, "z", **design))


def test_one_variance_is_tested_on_its_boundary(data):
    plain, intercepts = fit(data, "x"), fit(data, "x + (1 | g)")
    slopes = fit(data, "x + (1 + x | g)")
    table = cp.compare(plain, intercepts, slopes).tidy()
    first, second = table["statistic"].iloc[1:]
    assert first == pytest.approx(2 * (intercepts.loglik - plain.loglik))
    assert second == pytest.approx(2 * (slopes.loglik - intercepts.loglik), abs=1e-6)
    assert table["p_value"].iloc[1:].tolist() == pytest.approx(
        [stats.chi2.sf(first, 1) / 2, stats.chi2.sf(second, [1, 2]).mean()]
    )


def test_posteriors_are_compared_by_loo(data):
    models = [cp.Ordinal(f"answer ~ {terms}", data) for terms in ("z", "x")]
    result = cp.compare(*(model.sample(seed=1, draws=500) for model in models))
    fits = [model.fit() for model in models]
    codes = data["answer"].astype(int).to_numpy() - 1
    terms = [np.log(f.predict().to_numpy()[np.arange(600), codes]) for f in fits]
    row = result.tidy().loc["model 1"]
    assert row["elpd"] == pytest.approx(-fits[0].aic / 2, abs=0.5)
    assert row["difference"] == pytest.approx((fits[1].aic - fits[0].aic) / 2, abs=0.5)
    assert row["difference_se"] == pytest.approx(np.std(terms[0] - terms[1]) * 600**0.5, rel=0.03)
    assert result.verdict.startswith("'model 2' predicts best, by more")


def test_what_cannot_be_compared_is_refused(data):
    base = fit(data, "x")
    ordered = data.sort_values("answer")
    refusals = [
        ("any of 'z' is missing", base, fit(data.assign(z=data["z"].shift()), "x + z")),
        ("different rows", fit(ordered[1:], "x"), fit(ordered.drop(ordered.index[1]), "x + z")),
        ("different answers", base, cp.Ordinal("v1 ~ x", data).fit()),
        ("different answers", base, fit(data, "x", **VIGNETTES)),
        ("weights or survey designs", base, fit(data, "x + z", weights="w")),
        ("weights or survey designs", fit(data, "x", cluster="k"), fit(data, "x", cluster="g")),
        ("with posteriors", base, cp.Ordinal("answer ~ x", data).sample(seed=1, draws=300)),
        ("type Ordinal", base, cp.Ordinal("answer ~ x", data)),
        ("two or more", base),
    ]
    for message, *results in refusals:
        with pytest.raises(cp.ModelError, match=message):
            cp.compare(*results)


def test_row_labels_do_not_matter(data):
    relabelled = data.set_axis(data.index + 1000)
    assert cp.compare(fit(data, "x"), fit(relabelled, "x + z")).tidy()["df"].iloc[1] == 1
