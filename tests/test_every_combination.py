"""Every method of every kind of result either works or says why it has no meaning."""

import inspect
import pickle
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes
from simulated import VIGNETTES, survey

import cutpoints as cp
from cutpoints.api.catalogue import CATALOGUE
from cutpoints.api.plots import ResultPlots
from cutpoints.display import Printable
from simulations.graded import battery

SHOWN = {
    "subset": "school != 3",
    "labels": {"sex": ("Sex", {"male": "Men"}), "answer": ("Health", {1: "Poor"}), "x": "Score"},
}


def with_styles(data):
    truth = {"coef": {"x": 0.6}, "vignettes": dict(zip(VIGNETTES, (-0.2, 1), strict=True))}
    return cp.simulate(
        data, cutpoints=[-0.6, 0.3, 1.2], threshold_sd={"person": 0.7}, seed=1, **truth
    )


MODELS = {
    "plain": lambda data: cp.Ordinal("answer ~ x + sex", data),
    "hopit": lambda data: cp.Ordinal("answer ~ x", data, thresholds="~ sex", **SHOWN),
    "chopit": lambda data: cp.Chopit("answer ~ x + sex", data, vignettes=VIGNETTES, **SHOWN),
    "shift": lambda data: cp.Chopit(
        "answer ~ x + sex", with_styles(data), vignettes=VIGNETTES, person_shift=True
    ),
    "multilevel": lambda data: cp.Ordinal("answer ~ x + sex + (1 | school)", data),
}
RESULTS = {"fit": cp.Fit, "sample": cp.Posterior}
HE, SHE = {"x": 0.5, "sex": "male"}, {"x": 0.0, "sex": "female"}


def given(*values, **options):
    return values, options


# The methods are found on the classes. One that is in neither table must work, with its defaults,
# for every kind of result.
ARGUMENTS = {
    "adjusted_shares": given("sex"),
    "contrast": given("x", 0, 1),
    "health_index": given(best=4, bootstrap=0),
    "league": given("sex", at="x"),
    "pairwise": given("sex", at_least=3),
    "predict_exceedance": given(at_least=3),
    "predictive_check": given(repeats=50, seed=1),
    "report": given("report.html", seed=1),
    "save": given("result.html"),
    "sensitivity": given("sex"),
    "split_gap": given("sex"),
    "test": given("x = 0.5, sex"),
    "versus": given(HE, SHE),
    "test_dif": given("sex"),
    "plot.dif": given("sex"),
    "plot.effects": given("x"),
    "plot.predictive_check": given(repeats=50, seed=1),
    "plot.sensitivity": given("sex"),
    "plot.versus": given(HE, SHE),
}

# Whom each method serves, if not everyone: (estimators, models).
ANY_ESTIMATOR, FITS, POSTERIORS = set(RESULTS), {"fit"}, {"sample"}
ANY_MODEL, VARYING_CUTS = set(MODELS), {"hopit", "chopit"}
WORKS_FOR = {
    "adjusted_shares": (ANY_ESTIMATOR, VARYING_CUTS),
    "brant": (FITS, {"plain"}),
    "choose_vignettes": (FITS, {"chopit"}),
    "goodness_of_fit": (FITS, ANY_MODEL),
    "group_effects": (ANY_ESTIMATOR, {"multilevel"}),
    "health_index": (FITS, ANY_MODEL),
    "icc": (ANY_ESTIMATOR, {"multilevel"}),
    "league": (ANY_ESTIMATOR, VARYING_CUTS),
    "loo": (POSTERIORS, ANY_MODEL),
    "naive": (ANY_ESTIMATOR, VARYING_CUTS),
    "odds_ratios": (ANY_ESTIMATOR, {"plain", "hopit", "multilevel"}),
    "profile_intervals": (FITS, ANY_MODEL),
    "ranks": (ANY_ESTIMATOR, {"chopit"}),
    "sensitivity": (FITS, {"chopit"}),
    "split_gap": (ANY_ESTIMATOR, VARYING_CUTS),
    "test_assumptions": (FITS, {"chopit"}),
    "test_parallel": (FITS, ANY_MODEL),
    "test_reporting": (FITS, VARYING_CUTS),
    "test_scale": (FITS, ANY_MODEL),
    "test_terms": (FITS, ANY_MODEL),
    "test_variances": (FITS, {"multilevel"}),
    "threshold_intervals": (ANY_ESTIMATOR, VARYING_CUTS),
    "thresholds": (ANY_ESTIMATOR, VARYING_CUTS),
    "to_arviz": (POSTERIORS, ANY_MODEL),
    "vignette_order": (ANY_ESTIMATOR, {"chopit"}),
    "plot.adjusted": (ANY_ESTIMATOR, VARYING_CUTS),
    "plot.autocorrelation": (POSTERIORS, ANY_MODEL),
    "plot.dif": (FITS, set()),
    "plot.information": (ANY_ESTIMATOR, set()),
    "plot.item_curves": (ANY_ESTIMATOR, set()),
    "plot.density": (POSTERIORS, ANY_MODEL),
    "plot.groups": (ANY_ESTIMATOR, {"multilevel"}),
    "plot.league": (ANY_ESTIMATOR, VARYING_CUTS),
    "plot.sensitivity": (FITS, {"chopit"}),
    "plot.thresholds": (ANY_ESTIMATOR, VARYING_CUTS),
    "plot.trace": (POSTERIORS, ANY_MODEL),
    "plot.vignettes": (ANY_ESTIMATOR, {"chopit"}),
}
# A person shift gives a CHOPIT groups too. What it rules out stays on offer, to say why.
for _, models in WORKS_FOR.values():
    models |= {"shift"} if models & {"chopit"} or models == {"multilevel"} else set()
EXPLAINED = {("shift", name) for name in ("choose_vignettes", "icc", "test_assumptions")}


def public(kind):
    return [name for name in dir(kind) if not name.startswith("_")]


def methods(estimator):
    own = sorted({*public(RESULTS[estimator]), *WORKS_FOR} - {"plot", "blocks", "caution"})
    own = [name for name in own if not name.startswith("plot.")]
    return own + [f"plot.{name}" for name in public(ResultPlots)]


def completed(fitted):
    return {*public(fitted), *(f"plot.{name}" for name in public(fitted.plot))}


@cache
def result(model, estimator):
    built = MODELS[model](survey(200))
    return built.fit() if estimator == "fit" else built.sample(seed=1)


def call(fitted, method):
    owner, _, name = method.rpartition(".")
    member = getattr(fitted.plot if owner else fitted, name)
    values, options = ARGUMENTS.get(method, given())
    return member(*values, **options) if inspect.isroutine(member) else member


def check(value):
    """Assert that a value is fit to hand to a user."""
    if isinstance(value, Path):
        assert "</html>" in value.read_text(encoding="utf-8")
    elif isinstance(value, Axes) or (isinstance(value, np.ndarray) and value.dtype == object):
        assert all(axes.has_data() for axes in np.ravel(value) if axes.axison)
    elif isinstance(value, Printable):
        assert str(pickle.loads(pickle.dumps(value))) == str(value) != ""
        assert value._repr_html_()
        check(value.tidy())
    elif isinstance(value, pd.DataFrame | pd.Series):
        table = pd.DataFrame(value)
        assert table.size
        numbers = table.select_dtypes("number")
        assert not np.isinf(numbers).any(axis=None)
        # Some cells do not apply, but a row's main number is blank only if a note says why.
        explained = table["note"] != "" if "note" in table else np.zeros(len(table), bool)
        main = numbers.filter(["estimate", "statistic", "joint_statistic"]).iloc[:, :1]
        assert not (main if main.size else numbers)[~explained].isna().any(axis=None)
        if {"low", "high"} <= set(numbers):
            assert not (numbers["low"] > numbers["high"]).any()
    elif isinstance(value, float | np.ndarray):
        assert np.isfinite(value).all()
    else:
        assert value is not None


@pytest.mark.parametrize(
    ("model", "estimator", "method"),
    [(model, how, method) for model in MODELS for how in RESULTS for method in methods(how)],
)
def test_works_or_says_why_not(model, estimator, method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if method == "to_marginaleffects":
        pytest.importorskip("marginaleffects")
    fitted = result(model, estimator)
    estimators, models = WORKS_FOR.get(method, (ANY_ESTIMATOR, ANY_MODEL))
    works = estimator in estimators and model in models
    assert (method in completed(fitted)) == works
    try:
        if works and (model, method) not in EXPLAINED:
            check(call(fitted, method))
        else:
            with pytest.raises(cp.ModelError, match=r"(\S+ ){6}"):  # A sentence, not a code.
                call(fitted, method)
    finally:
        plt.close("all")


# All that a graded model offers. Everything else must be refused.
GRADED_SHARED = """coef conf_int convergence cutpoints information item_curves levels loadings nobs
notes pairwise params plausible_values reliability report save scores se summary test tidy vcov
plot.coefficients plot.information plot.item_curves"""
GRADED_OWN = {
    "fit": "aic bic item_fit loglik test_dif test_terms plot.dif",
    "sample": "draws method seed plot.autocorrelation plot.density plot.trace",
}


@pytest.mark.parametrize("estimator", RESULTS)
def test_a_graded_model_works_or_says_why_not(estimator, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(ARGUMENTS, "pairwise", given("sex"))
    data = battery(np.random.default_rng(1), 300, 4).data
    data = data.assign(x=data["age"] / 10, sex=np.where(data["focal"], "male", "female"))
    model = cp.Graded("q* ~ x + sex", data)
    fitted = model.fit() if estimator == "fit" else model.sample(seed=1)
    works = {*GRADED_SHARED.split(), *GRADED_OWN[estimator].split()}
    assert completed(fitted) - {"plot", "blocks", "caution"} == works
    for method in works:
        check(call(fitted, method))
        plt.close("all")
    for method in {*methods(estimator), "item_fit", "test_dif"} - works:
        with pytest.raises(cp.ModelError, match=r"(\S+ ){6}"):
            call(fitted, method)
    with pytest.raises(cp.ModelError, match="one trait"):
        result("plain", estimator).scores()


def test_the_tables_name_only_methods_that_exist():
    known = {
        *public(cp.GradedFit),
        *public(cp.Posterior),
        *(f"plot.{n}" for n in public(ResultPlots)),
    }
    assert {*ARGUMENTS, *WORKS_FOR, *CATALOGUE} <= known


def test_a_class_has_only_the_methods_that_can_work_for_it():
    for estimator, kind in RESULTS.items():
        for name, (estimators, _) in WORKS_FOR.items():
            assert name.startswith("plot.") or hasattr(kind, name) == (estimator in estimators)
    assert not hasattr(result("plain", "fit"), "no_such_method")


OF_ONE_TABLE = {
    *("brant", "choose_vignettes", "classification", "convergence", "goodness_of_fit"),
    *("health_index", "latent_level", "predictive_check", "profile_intervals", "pseudo_r2"),
    *("ranks", "report", "residuals", "sensitivity", "test_assumptions", "test_variances"),
    *("to_marginaleffects", "vignette_order", "plot.classification", "plot.predictive_check"),
    *("plot.qq", "plot.residual_autocorrelation", "plot.residuals", "plot.sensitivity"),
    *("plot.thresholds", "plot.vignettes"),
}


@pytest.mark.parametrize("model", ["plain", "chopit", "multilevel"])
def test_copies_of_one_table_pool_to_its_own_results_or_are_refused(model):
    pooled, single = MODELS[model]([survey(200)] * 2).fit(), result(model, "fit")
    assert completed(pooled) == completed(single) - OF_ONE_TABLE
    for method in completed(single) & OF_ONE_TABLE:
        with pytest.raises(cp.ModelError, match="imputations"):
            call(pooled, method)
    for method in completed(pooled) & {"contrast", "icc", "naive", "pairwise", "split_gap"}:
        found = (call(fit, method) for fit in (pooled, single))
        ours, theirs = (x.tidy() if hasattr(x, "tidy") else x for x in found)
        np.testing.assert_allclose(ours[["estimate", "se"]], theirs[["estimate", "se"]], atol=1e-6)


def test_a_fit_on_partitions_gives_what_needs_no_rows():
    dd = pytest.importorskip("dask.dataframe")
    tables = dd.from_pandas(survey(200), 2), survey(200)
    parts, whole = (cp.Chopit("answer ~ x + sex", t, vignettes=VIGNETTES).fit() for t in tables)
    for ask in (
        lambda fit: fit.predict_intervals(HE),
        lambda fit: fit.threshold_intervals(HE),
        lambda fit: fit.thresholds(HE),
        lambda fit: fit.versus(HE, SHE).tidy(),
    ):
        pd.testing.assert_frame_equal(ask(parts), ask(whole), atol=1e-6)
    pd.testing.assert_frame_equal(parts.test_terms().tidy(), whole.test_terms("wald").tidy())
    assert "no verdict" in parts.test_terms("lr").verdict
    with pytest.raises(cp.ModelError, match="partitions"):
        parts.thresholds()
    refused = completed(whole) - completed(parts)
    assert {"marginal_effects", "plot.qq"} <= refused
    for method in refused:
        with pytest.raises(cp.ModelError, match="partitions"):
            call(parts, method)
