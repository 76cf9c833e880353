import numpy as np
import pandas as pd
import pytest

from cutpoints.analysis.describe.shares import answer_shares
from cutpoints.errors import CutpointsError

SD, D, N, A, SA = SCALE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def shares_of(answers, **options):
    return answer_shares(pd.DataFrame({"q": answers}), "q", **options)


def test_weighted_shares_agree_with_a_crosstab():
    random = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "q": random.choice([*SCALE, "Don't know", None], 500),
            "g": random.choice(["x", "y", None], 500),
            "w": random.gamma(2, 1, 500),
        }
    )
    table = answer_shares(data, "q", by="g", weights="w")
    kept = data[data["q"].isin(SCALE)]
    expected = pd.crosstab(kept["g"], kept["q"], kept["w"], aggfunc="sum", normalize="index")

    np.testing.assert_allclose(table.shares, expected[SCALE])
    assert table.respondents.tolist() == kept.groupby("g").size().tolist()
    assert table.respondents.sum() + sum(table.left_out.values()) == 500


@pytest.mark.parametrize(
    ("answers", "options", "lower", "upper"),
    [
        (SCALE, {}, N, N),
        (SCALE[1:], {}, N, N),
        ([SD, D, N], {}, N, N),
        ([D, A, SA], {}, D, A),
        ([A, SA], {}, None, A),
        ([*SCALE, "Don't know", "Refused"], {}, N, N),
        (SCALE, {"levels": [*SCALE, "Don't know"]}, N, N),
        (pd.Categorical([D, A], [*SCALE, "Not applicable"], ordered=True), {}, N, N),
        (pd.Categorical([SA, D], [SA, A, N, D], ordered=True), {}, N, N),
        (["2 Disagree", "3 Neutral", "4 Agree", "5 Strongly agree"], {}, "3 Neutral", "3 Neutral"),
        ([D, "Not sure", A], {"levels": [D, "Not sure", A]}, "Not sure", "Not sure"),
        (["Poor", "Fair", "Good", "Very good", "Excellent"], {}, "Good", "Good"),
        (["Bad", "Fair", "Good", "Very good"], {}, "Fair", "Fair"),
        (["Worse", "Same", "Better", "Much better"], {}, "Same", "Same"),
        ([2, 3, 4, 5], {}, 3, 3),
        ([1, 2, 5], {}, 3, 3),
        ([-1, 0, 1, 2], {}, 0, 0),
        ([1, 2, 3, 4], {}, 2, 3),
        ([1, 2, 3, 4], {"levels": range(1, 6)}, 3, 3),
        ([1, 2, 3, 4, 5, 9], {"missing": [9]}, 3, 3),
        ([1, 5, 9, "Refused"], {"missing": {"Q": [9]}}, 3, 3),
        (SCALE, {"neutral": "agree"}, A, A),
        (SCALE, {"neutral": (N, A)}, N, A),
    ],
)
def test_the_centre_is_the_scales_own(answers, options, lower, upper):
    table = shares_of(answers, **options)
    padded = [None, *table.totals.columns, None]

    assert padded[1 + int(np.floor(table.centre))] == lower
    assert padded[1 + int(np.ceil(table.centre))] == upper


def test_non_answers_are_counted_under_their_labels():
    data = pd.DataFrame({"q": [A, D, "Don't know", "don't know ", None], "n": [5, 3, 2, 4, 1]})
    table = answer_shares(data, "q", counts="n")

    assert table.left_out == {"“Don't know”": 6, "no answer": 1}
    assert table.respondents.tolist() == [8]
    assert "Left out: “Don't know” (6); no answer (1)." in str(table)


def test_an_assumed_scale_is_stated():
    assert "from 1 to 5" in shares_of([2, 5]).notes
    assert "from 1 to 4" in shares_of([1, 2, 3, 4]).notes
    assert shares_of([2, 5], levels=range(1, 6)).notes == ""


@pytest.mark.parametrize(
    ("answers", "options", "message"),
    [
        (SCALE, {"neutral": "Meh"}, "one of the levels.*not 'Meh'"),
        (SCALE, {"neutral": (D, A)}, "neighbouring"),
        ([1, 2, 3, 4, 5, 99], {}, "missing="),
        (["Don't know", None], {}, "no answers to show for 'q'"),
        (np.arange(500) / 7, {}, "500 different answers"),
        (SCALE, {"missing": {"other": [9]}}, "no column 'other'"),
        (SCALE, {"by": []}, "names no column"),
    ],
)
def test_bad_requests_are_explained(answers, options, message):
    with pytest.raises(CutpointsError, match=message):
        shares_of(answers, **options)
