"""A declared code means no answer wherever its column is used."""

import numpy as np
import pandas as pd
import pytest
from simulated import VIGNETTES, survey

import cutpoints as cp
from cutpoints.analysis.describe.shares import answer_shares

CLEAN = survey(600)


def coded(name, code):
    """Return the survey with some cells of a column given a code, and with them blank."""
    some = CLEAN.index % 7 == 0
    return (CLEAN.assign(**{name: CLEAN[name].mask(some, each)}) for each in (code, np.nan))


def chopit(data, **options):
    return cp.Chopit("answer ~ x + country", data, vignettes=VIGNETTES, **options).fit()


@pytest.mark.parametrize(
    "analysis",
    [
        lambda fit: fit.average_probabilities(by="rater").tidy(),
        lambda fit: fit.predictive_check("rater", seed=1).tidy(),
        lambda fit: fit.average_probabilities(by="rater", reference="pooled").tidy(),
        lambda fit: fit.ranks().distribution("rater").tidy(),
        lambda fit: fit.ranks().model("~ rater").fit().tidy(),
    ],
)
def test_in_a_column_outside_the_formula(analysis):
    with_codes, blank = coded("rater", 99)
    declared = chopit(with_codes, missing={"Rater": [99], "answer": []})
    pd.testing.assert_frame_equal(analysis(declared), analysis(chopit(blank)))


@pytest.mark.parametrize(
    "table",
    [
        lambda data, **options: answer_shares(data, "answer", **options).shares,
        lambda data, **options: cp.rank(data, "answer", VIGNETTES, **options).distribution().shares,
    ],
)
def test_in_the_weights(table):
    with_codes, blank = coded("weight", 999)
    declared = table(with_codes, weights="weight", missing={"weight": [999]})
    pd.testing.assert_frame_equal(declared, table(blank, weights="weight"))


def test_questions_on_one_scale_must_agree():
    data = CLEAN.assign(**{name: CLEAN[name].mask(CLEAN.index < 90, 0) for name in VIGNETTES})
    with pytest.raises(cp.CutpointsError, match=r"'mild', 'severe'.*'0'.*another question"):
        chopit(data, missing={"answer": [0]})


@pytest.mark.parametrize("missing", [[9], {"answer": [9]}])
def test_a_missing_code_is_no_level(missing):
    fit = cp.Ordinal("answer ~ x", CLEAN, levels=[1, 2, 3, 4, 9], missing=missing).fit()
    assert fit.levels == [1, 2, 3, 4]


def test_codes_joined_as_text_are_refused():
    with pytest.raises(cp.CutpointsError, match="as a list"):
        cp.Ordinal("answer ~ x", CLEAN, missing="0,9")


@pytest.mark.parametrize("code", [999, -9, -1])
def test_an_undeclared_code_in_a_predictor_is_named(code):
    with_codes, blank = coded("age", code)
    with pytest.warns(cp.CutpointsWarning, match=rf"missing=\{{'age': \[{code}\]"):
        cp.Ordinal("answer ~ age", with_codes, missing=[code])
    assert cp.Ordinal("answer ~ age", with_codes, missing={"age": []}).fit().nobs == len(CLEAN)
    fit = cp.Ordinal("answer ~ age", with_codes, missing={"age": [code]}).fit()
    assert fit.loglik == pytest.approx(cp.Ordinal("answer ~ age", blank).fit().loglik)


@pytest.mark.parametrize("values", [[18, 40, 85, 99], [-1, 0, 1, 2, 3], [-9, -2, 4, 9], [0, 1]])
def test_ordinary_numbers_are_not_suspected(values):
    assert not cp.Ordinal("answer ~ z", CLEAN.assign(z=np.resize(values, 600))).fit().notes
