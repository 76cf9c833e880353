import pytest

import cutpoints as cp
from cutpoints.analysis.describe.scores import answer_scores

WORDS = ["Disagree", "Neutral", "Agree"]
ENDS_WORDED = ["Not at all", *range(1, 10), "Extremely"]
PROMOTERS = [-100] * 7 + [0, 0, 100, 100]


@pytest.mark.parametrize(
    ("levels", "options", "values"),
    [
        (WORDS, {"at_least": "neutral"}, [0, 1, 1]),
        (WORDS, {"at_most": "Disagree"}, [1, 0, 0]),
        ([1, 2, 3, 4], {"at_least": "2", "at_most": 3.0}, [0, 1, 1, 0]),
        (["1 = Low", "2", "3 = High"], {"at_least": 3}, [0, 0, 1]),
        (WORDS, {"scores": "mean"}, [1, 2, 3]),
        ([-1, 0, 4], {"scores": "mean"}, [-1, 0, 4]),
        (ENDS_WORDED, {"scores": "mean"}, list(range(11))),
        (WORDS, {"scores": [0, "50", 100]}, [0, 50, 100]),
        (ENDS_WORDED, {"scores": "nps"}, PROMOTERS),
        (range(1, 12), {"scores": "nps"}, PROMOTERS),
        ([3, 7, 9], {"scores": "nps"}, [-100, 0, 100]),
    ],
)
def test_each_answer_gets_its_number(levels, options, values):
    assert answer_scores(levels, **options).values.tolist() == values


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at_least": "Agre"}, "Did you mean 'Agree'"),
        ({"at_least": "Agree", "at_most": "Disagree"}, "No answer is"),
        ({"at_least": "Agree", "scores": "mean"}, "not both"),
        ({"scores": [1, 2]}, "list of 3 numbers"),
        ({"scores": [1, 2, None]}, "list of 3 numbers"),
        ({"scores": "nps"}, "from 0 to 10"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cp.ModelError, match=message):
        answer_scores(WORDS, **options)
