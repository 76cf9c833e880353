import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, special

import cutpoints as cp

pytest.importorskip("sklearn")

from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from cutpoints.sklearn import OrdinalClassifier

LEVELS = ["seed", "bud", "flower", "fruit"]


@pytest.fixture(scope="module")
def plants():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"x": rng.normal(50, 10, 400), "soil": rng.choice(list("abc"), 400)})
    coef = {"x": 0.3, "soil[T.b]": 1.0}
    return cp.simulate(people, coef=coef, cutpoints=[12, 15, 18], levels=LEVELS, seed=1)


@pytest.mark.filterwarnings("ignore:The labels .* have no known order")
@pytest.mark.filterwarnings("ignore:The features put the labels in another order")
@parametrize_with_checks([OrdinalClassifier()])
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # One check skips without it.
    check(estimator)


def test_it_finds_the_default_priors_mode(plants):
    x, codes = plants["x"].to_numpy()[:40], plants["answer"].cat.codes.to_numpy()[:40]

    def cuts(u):
        return np.cumsum([u[1], *np.exp(u[2:])])

    def minus_log_posterior(u):
        below = special.expit(np.r_[-np.inf, cuts(u), np.inf] - u[0] * (x - x.mean())[:, None])
        density = special.expit(cuts(u)) * special.expit(-cuts(u))
        prior = np.log(density).sum() + u[2:].sum() - (u[0] * 2 * x.std(ddof=1) / 2.5) ** 2 / 2
        return -np.log(np.diff(below)[np.arange(40), codes]).sum() - prior

    mode = optimize.minimize(minus_log_posterior, [0.2, -2, 1, 1]).x
    model = OrdinalClassifier().fit(x[:, None], codes)
    assert model.coef_ == pytest.approx(mode[:1], abs=1e-5)
    assert model.cutpoints_ == pytest.approx(cuts(mode) + mode[0] * x.mean(), abs=1e-3)


def test_text_labels_give_the_right_log_loss(plants):
    x, y = plants[["x"]], plants["answer"].astype(str)
    model = OrdinalClassifier(levels=LEVELS).fit(x, y)
    fit = cp.Ordinal("answer ~ x", plants).fit()
    assert list(model.levels_) == LEVELS
    assert log_loss(y, model.predict_proba(x)) == pytest.approx(-fit.loglik / 400, rel=0.005)
    assert (model.predict_median(x) == fit.predict_quantile()["estimate"]).mean() > 0.95


def test_cross_validation_of_a_pipeline_keeps_the_order(plants):
    x, y = plants[["x", "soil"]], plants["answer"]
    encode = make_column_transformer((OneHotEncoder(), ["soil"]), remainder="passthrough")
    pipeline = make_pipeline(encode, OrdinalClassifier(levels=LEVELS))
    by_codes = make_pipeline(encode, OrdinalClassifier())
    expected = cross_val_score(by_codes, x, y.cat.codes, scoring="neg_log_loss")
    assert cross_val_score(by_codes, x, y, scoring="neg_log_loss") == pytest.approx(expected)
    held_out = cross_val_predict(pipeline, x, y.astype(str), method="predict_proba")
    assert -log_loss(y.astype(str), held_out) == pytest.approx(expected.mean())
    links = {"ordinalclassifier__link": ["logit", "cauchit"]}
    search = GridSearchCV(pipeline, links, scoring="neg_log_loss", cv=3).fit(x, y.astype(str))
    assert search.best_params_ == {"ordinalclassifier__link": "logit"}


def test_the_order_comes_from_the_labels_where_it_can(plants):
    x, y = plants[["x"]], plants["answer"]
    enum = pl.Series(y.astype(str).tolist(), dtype=pl.Enum(LEVELS))
    assert list(OrdinalClassifier().fit(x, enum).levels_) == LEVELS
    scale = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]
    assert list(OrdinalClassifier().fit(x, np.array(scale)[y.cat.codes]).levels_) == scale
    with pytest.warns(cp.CutpointsWarning, match="no known order"):
        OrdinalClassifier().fit(x, y.astype(str))
    with pytest.warns(cp.CutpointsWarning, match="no known order"):
        OrdinalClassifier().fit(x, np.array([*scale[:3], "Don't know"])[y.cat.codes])
    with pytest.raises(cp.CutpointsError, match="'fruit', which is not among"):
        OrdinalClassifier(levels=LEVELS[:3]).fit(x, y)


def test_separation_copies_and_constants_do_not_stop_it():
    x, y = np.arange(9.0), np.repeat([1, 2, 99], 3)
    features = np.column_stack([x, 1000 * x, np.ones(9)])
    model = OrdinalClassifier().fit(features, y)
    assert list(model.predict(features)) == list(y)
    assert model.coef_[1:] == pytest.approx([model.coef_[0] / 1000, 0])


def test_without_scikit_learn_the_error_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import cutpoints.sklearn"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'cutpoints[sklearn]'" in run.stderr.splitlines()[-1]


ENSEMBLES = {
    "voting": lambda member: VotingClassifier([("ordinal", member)], voting="soft"),
    "bagging": lambda member: BaggingClassifier(member, n_estimators=4, random_state=0),
    "stacking": lambda member: StackingClassifier([("ordinal", member)], cv=2),
}


@pytest.mark.parametrize("kind", ENSEMBLES)
def test_ensembles_keep_the_levels_and_never_lose_them_silently(plants, kind):
    x, y = plants[["x"]], plants["answer"]
    by_name = ENSEMBLES[kind](OrdinalClassifier(levels=LEVELS)).fit(x, y).predict_proba(x)
    by_code = ENSEMBLES[kind](OrdinalClassifier()).fit(x, y.cat.codes).predict_proba(x)
    assert by_name == pytest.approx(by_code[:, np.argsort(LEVELS)], abs=2e-3)
    with pytest.warns(cp.CutpointsWarning, match="number labels alphabetically"):
        ENSEMBLES[kind](OrdinalClassifier()).fit(x, y)


def test_a_bag_may_lack_a_rare_label(plants):
    rows = pd.concat([plants.query("answer != 'bud'"), plants.query("answer == 'bud'")[:1]])
    bags = BaggingClassifier(OrdinalClassifier(levels=LEVELS), random_state=0)
    members = bags.fit(rows[["x"]], rows["answer"]).estimators_
    orders = {tuple(bags.classes_[member.levels_]) for member in members}
    assert orders == {tuple(LEVELS), ("seed", "flower", "fruit")}
