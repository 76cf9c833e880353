"""A pickle holds the columns that the model uses, and no others."""

import copy
import pickle

import pytest
from simulated import VIGNETTES, survey

import cutpoints as cp

DATA = survey(200).assign(email=[f"person{k}@example.org" for k in range(200)])
MISSING = {"email": ["none"], "Country": ["?"]}


@pytest.fixture(scope="module")
def fit():
    return cp.Chopit("answer ~ X + sex", DATA, vignettes=VIGNETTES, missing=MISSING).fit()


def again(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize(
    "made",
    [
        lambda fit: fit,
        lambda fit: fit.marginal_effects(by="country"),
        lambda fit: fit.adjusted_shares("sex"),
        lambda fit: fit.split_gap("sex"),
        lambda fit: fit.naive(),
        lambda fit: fit.ranks(),
        lambda fit: fit.vignette_order(),
        lambda fit: fit.health_index(best=4, bootstrap=0),
        lambda fit: fit.plot.effects("X").figure,
        lambda _: cp.Ordinal("answer ~ x", DATA),
        lambda _: cp.Ordinal("answer ~ x", DATA).sample(seed=1),
        lambda _: cp.Ordinal("answer ~ x + (1 | school)", DATA).fit(),
        lambda _: cp.rank(DATA, "answer", VIGNETTES),
        lambda _: cp.rank(DATA, "answer", VIGNETTES).model("~ sex"),
    ],
)
def test_no_other_column_is_in_a_pickle(fit, made):
    assert b"example.org" not in pickle.dumps(made(fit))


def test_no_other_column_is_in_the_pickle_of_a_fit_on_partitions():
    table = pytest.importorskip("dask.dataframe").from_pandas(DATA, npartitions=2)
    assert b"example.org" not in pickle.dumps(cp.Ordinal("answer ~ scale(x)", table).fit())


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: fit.marginal_effects(by="country"),
        lambda fit: fit.average_probabilities(by="Country", reference="pooled"),
        lambda fit: fit.plot.residuals("age"),
        lambda fit: fit.ranks().distribution("country"),
        lambda fit: fit.ranks().model("~ age"),
    ],
)
def test_other_columns_serve_a_live_result_and_their_lack_is_explained(fit, call):
    restored = again(again(fit))
    assert str(call(copy.deepcopy(fit))) == str(call(fit))
    with pytest.raises(cp.DataError, match="left out when this result was pickled"):
        call(restored)


def test_the_models_own_columns_still_serve(fit):
    restored = again(fit)
    assert str(restored.naive()) == str(fit.naive())
    assert str(restored.split_gap("sex")) == str(fit.split_gap("sex"))
    assert str(restored.ranks().model("~ sex")) == str(fit.ranks().model("~ sex"))
    person = {"x": 0, "sex": "male"}
    assert restored.predict(person).equals(fit.predict(person))
    profile = {"sex": "male", "age": 40}
    assert str(restored.adjusted_shares("sex", profile)) == str(fit.adjusted_shares("sex", profile))
