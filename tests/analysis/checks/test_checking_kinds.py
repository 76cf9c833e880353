"""Every check and picture works for every kind of model, or says why it has no meaning."""

import pickle
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.errors import ModelError
from cutpoints.plot.drawing import canvas

A, B = {"x": 0.5, "g": "b", "off": 0.0}, {"x": -0.5, "g": "a", "off": 0.1}


@cache
def survey():
    rng = np.random.default_rng(3)
    people = pd.DataFrame(
        {
            "x": rng.normal(size=300),
            "g": rng.choice(list("abc"), 300),
            "site": rng.integers(12, size=300).astype(str),
            "n": rng.integers(1, 4, 300),
            "w": rng.uniform(0.5, 3, 300),
            "off": rng.normal(0, 0.2, 300),
        }
    )
    data = cp.simulate(
        people,
        coef={"x": 0.8, "g[T.b]": 0.4},
        cutpoints={"y": [-1, 0, 1], "y2": [-0.5, 0.5]},
        vignettes={"v1": -0.7, "v2": 0.6},
        group_sd={"site": 0.5},
        respondent_sd=0.8,
        seed=4,
    )
    data["upper"] = np.minimum(data["y"] + (rng.random(300) < 0.2), 4)
    data["fine"] = data["x"] + rng.logistic(size=300)
    data["top"] = data["y"].where(data["g"] != "c", 4)
    data["fan"] = 1 + (data["x"] + rng.logistic(size=300) > 0) + (data["x"] < 0.3) * (data["n"] > 1)
    return data.set_axis(data.index * 3 + 7)


def with_gaps():
    data = survey().astype({"y": float, "v1": float})
    data.iloc[:20, data.columns.get_loc("y")] = np.nan
    data.iloc[10:40, data.columns.get_loc("v1")] = np.nan
    data.iloc[50:60, data.columns.get_loc("x")] = np.nan
    return data


def ordinal(formula="y ~ x + g", **options):
    return lambda: cp.Ordinal(formula, survey(), **options)


MODELS = {
    "cauchit": ordinal(link="cauchit"),
    "scale": ordinal(link="cloglog", scale="~ g", spacing="equidistant"),
    "offset": ordinal(offset="off", link="loglog"),
    "amended": ordinal("y ~ x", thresholds="~ g", form="amended"),
    "linear": ordinal("fan ~ g", thresholds="~ x", form="linear"),
    "ranges": ordinal("between(y, upper) ~ x + g"),
    "many levels": ordinal("fine ~ x + g"),
    "no predictors": ordinal("y ~ 1"),
    "unused levels": ordinal(levels=range(6)),
    "separation": ordinal("top ~ x + g"),
    "counts": ordinal(counts="n"),
    "survey": ordinal(weights="w", cluster="site"),
    "multilevel": ordinal("y ~ x + g + (1 | site)"),
    "chopit": lambda: cp.Chopit("y ~ x + g", with_gaps(), vignettes=["v1", "v2"], thresholds="~ g"),
    "two questions": lambda: cp.Chopit("y + y2 ~ x + g", survey(), vignettes=["v1", "v2"]),
}
REFUSED = {
    "ranges": {"classification", "predictive_check"},
    "many levels": {"classification", "predictive_check"},
    "no predictors": {"effects"},
    "counts": {"residual_autocorrelation"},
}
PICTURES = {
    "effects": ("x", "g"),
    "residuals": ("g",),
    "qq": (),
    "residual_autocorrelation": (),
    "predictive_check": ("g",),
    "classification": (),
    "versus": (A, B),
    "coefficients": (),
}
CASES = [(kind, "fit") for kind in MODELS] + [
    pytest.param(kind, "sample", marks=[] if kind in ("chopit", "counts") else pytest.mark.slow)
    for kind in MODELS
    if kind != "survey"
]


@cache
def estimated(kind, how):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cp.CutpointsWarning)
        model = MODELS[kind]()
        return model.fit() if how == "fit" else model.sample(draws=100, chains=2, seed=1)


@pytest.mark.parametrize(("kind", "how"), CASES)
def test_checks(kind, how):
    result = estimated(kind, how)
    for options in [{}, *[{"question": "v1"}] * (kind == "chopit")]:
        found = [versus := result.versus(A, B, **options)]
        assert versus.answer_at_least == pytest.approx(versus.answer_higher + versus.answer_equal)
        assert versus.latent_higher + result.versus(B, A, **options).latent_higher == pytest.approx(
            1
        )
        residuals = result.residuals("probability", seed=1, **options)
        assert residuals.index.isin(survey().index).all()
        assert abs(residuals.mean()) < 0.08
        if "classification" not in REFUSED.get(kind, ()):
            table = result.classification(**options)
            check = result.predictive_check("g", seed=1, repeats=200, **options)
            assert table.table.sum().sum() == pytest.approx(residuals.count())
            simulated = result.classification(repeats=100, seed=1, **options)
            assert simulated.accuracy == pytest.approx(table.accuracy, abs=0.02)
            assert check.tidy()["expected"].sum() == pytest.approx(3)
            assert check.passed
            found += [table, check]
        if how == "sample":
            found.append(loo := result.loo())
            assert loo.p > 0
            assert len(result.to_arviz()["log_likelihood"]["obs"]) == result.nobs
        for each in found:
            assert str(pickle.loads(pickle.dumps(each))) == str(each)
            assert len(each.tidy())


@pytest.mark.parametrize(("kind", "how"), CASES)
def test_pictures(kind, how):
    plot = estimated(kind, how).plot
    for name, arguments in PICTURES.items():
        if name in REFUSED.get(kind, ()):
            with pytest.raises(ModelError):
                canvas.figure_of(getattr(plot, name), *arguments)
        else:
            assert canvas.figure_of(getattr(plot, name), *arguments).axes[-1].has_data()
