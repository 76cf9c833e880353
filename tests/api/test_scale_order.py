"""Predictors and groups on a known scale are shown in its order, and keep their reference."""

import pandas as pd
import pytest
from simulated import VIGNETTES, survey

import cutpoints as cp

SCALE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree", "Don't know"]
OTHERS = [level for level in SCALE if level != "Agree"]
DATA = survey(600).assign(view=SCALE * 100)
# An ordered categorical is taken as it stands, so this gives the alphabetical coding.
SORTED = DATA.assign(view=pd.Categorical(DATA["view"], sorted(SCALE), ordered=True))


def mentioned(labels):
    """Return the levels in the order in which some labels first name them."""
    found = [
        max((level for level in SCALE if level in text), key=len, default=None)
        for text in (" ".join(str(label).split()) for label in labels)
    ]
    return list(dict.fromkeys(filter(None, found)))


@pytest.fixture(scope="module")
def fit():
    return cp.Chopit("answer ~ x + view", DATA, vignettes=VIGNETTES).fit()


@pytest.mark.parametrize(
    ("terms", "shown"),
    [
        ("view", OTHERS),
        ("view * x", OTHERS),
        ("C(view)", OTHERS),
        ("x:view", SCALE),
        ("C(view, Treatment('Neutral'))", [level for level in SCALE if level != "Neutral"]),
        ("C(view, Helmert)", sorted(SCALE)[1:]),
    ],
)
def test_coefficients_change_their_order_and_nothing_else(terms, shown):
    fit, alphabetical = (cp.Ordinal(f"answer ~ {terms}", data).fit() for data in (DATA, SORTED))
    assert mentioned(name.partition("[")[2] for name in fit.coef.index) == shown
    assert fit.params.to_dict() == pytest.approx(alphabetical.params.to_dict(), abs=1e-6)
    rows = DATA[1:3]
    assert fit.predict(rows).to_numpy() == pytest.approx(alphabetical.predict(rows).to_numpy())


def test_tables_follow_the_scale(fit):
    assert mentioned(fit.marginal_effects("view").tidy()["term"]) == OTHERS
    assert mentioned(fit.average_probabilities(by="view").tidy()["group"]) == SCALE
    assert mentioned(fit.marginal_effects("x", by=["sex", "view"]).tidy()["group"]) == SCALE
    assert mentioned(str(fit.ranks().distribution("view")).splitlines()) == SCALE


def test_pictures_follow_the_scale(fit):
    for ax in (fit.plot.effects("view"), fit.plot.residuals("view")):
        assert mentioned(label.get_text() for label in ax.get_xticklabels()) == SCALE
    for ax in (cp.plot.likert(DATA, "answer", by="view"), fit.plot.thresholds(by="view")):
        assert mentioned(label.get_text() for label in ax.get_yticklabels()) == SCALE


@pytest.mark.parametrize("group", ["Neutral", "Agree"])
def test_the_default_reference_group_is_still_the_first_level(fit, group):
    alphabetical = cp.Chopit("answer ~ x + view", SORTED, vignettes=VIGNETTES).fit()
    ours, theirs = (each.split_gap("view", group).tidy() for each in (fit, alphabetical))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-5)


def test_a_declared_order_is_kept():
    data = DATA.assign(view=pd.Categorical(DATA["view"], SCALE[::-1]))
    assert mentioned(cp.Ordinal("answer ~ view", data).fit().coef.index) == SCALE[-2::-1]
