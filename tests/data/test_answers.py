import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import shared_path

from cutpoints.data.answers import MAX_LEVELS, code_answers, is_non_answer
from cutpoints.errors import DataError

AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree"]
SCALES = [
    [*AGREEMENT, "Strongly agree"],
    ["Disagree", "Somewhat disagree", "Neutral", "Somewhat agree", "Agree", "Agree strongly"],
    ["Very dissatisfied", "Dissatisfied", "Satisfied", "Very satisfied"],
    ["Never", "Rarely", "Sometimes", "Often", "Always"],
    ["Not at all important", "Slightly important", "Moderately important", "Very important"],
    ["Extremely unlikely", "Somewhat unlikely", "Somewhat likely", "Extremely likely"],
    ["Poor", "Fair", "Good", "Very good", "Excellent"],
    ["None", "Mild", "Moderate", "Severe", "Extreme"],
    ["Not too happy", "Pretty happy", "Very happy"],
    ["Low", "Medium", "High"],
    ["No", "Yes"],
    ["1 - Worst", "2", "9", "10 - Best"],
    ["0", "1-2 times", "3-5 times", "10 or more times"],
    ["$5,000 to $9,999", "$10,000 to $19,999", "$100,000 or more"],
    ["1 Schlecht", "2 Mittel", "3 Gut"],
]


def coded(values, **options):
    answers = code_answers(pd.DataFrame({"y": values}), ["y"], **options)
    return answers.levels, answers.codes["y"].tolist()


def ordered(values, categories):
    return pd.Categorical(values, categories, ordered=True)


@pytest.mark.parametrize("scale", SCALES, ids=lambda scale: scale[-1])
def test_known_scales_run_from_low_to_high(scale):
    assert coded(scale[::-1]) == (tuple(scale), list(range(len(scale)))[::-1])


@given(st.data(), st.sampled_from(SCALES[:11]))
def test_case_spaces_and_row_order_do_not_change_the_codes(data, scale):
    places = data.draw(st.lists(st.integers(0, len(scale) - 1)))
    places = data.draw(st.permutations([*places, *range(len(scale))]))
    respell = st.sampled_from([str, str.upper, str.lower, " {}\xa0".format, "{}.".format])
    assert coded([data.draw(respell)(scale[place]) for place in places])[1] == places


@given(
    st.lists(st.none() | st.integers(100, 140) | st.floats(-1e6, 1e6).map(lambda v: v + 0.5)),
    st.sampled_from([float, object]),
)
def test_numbers_are_ranked_and_can_be_recovered(values, dtype):
    values = [*values, 0.5]
    levels, codes = coded(pd.Series(values, dtype=dtype))
    assert list(levels) == sorted({value for value in values if value is not None})
    assert [None if code < 0 else levels[code] for code in codes] == values


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "Int64", "float64", "str", "category"])
def test_whole_numbers_are_ints(dtype):
    levels, codes = coded(pd.Series([10, 2, 9, 1]).astype(dtype))
    assert (levels, codes) == ((1, 2, 9, 10), [3, 1, 2, 0])
    assert {type(level) for level in levels} == {int}


@pytest.mark.parametrize(
    "labels",
    [
        ["red", "green", "blue"],
        ["Sometimes", "Occasionally", "Never"],
        ["Agree", "Moderately agree"],
        ["3 days", "2 weeks", "1 month"],
        ["500 g", "1 kg"],
    ],
)
def test_an_unknown_order_is_never_guessed(labels):
    with pytest.raises(DataError, match=f"'y' is not known.*{labels[0]}.*levels="):
        coded(labels)


def test_an_ordered_categorical_keeps_unused_levels_but_not_unused_refusals():
    values = ordered(["z", "a"], ["z", "m", "a", "Refused"])
    assert coded(values) == (("z", "m", "a"), [0, 2])
    assert coded(values, missing=["M"]) == (("z", "a"), [0, 1])


def test_a_known_scale_ordered_by_the_alphabet_is_refused():
    with pytest.raises(DataError, match="alphabetical"):
        coded(pd.Categorical(AGREEMENT, ordered=True))


@pytest.mark.parametrize(
    ("values", "label"),
    [
        (["Agree", "Disagree", "Don’t know"], "Don’t know"),
        (ordered(["a", "b", "Refused"], ["a", "b", "Refused"]), "Refused"),
        (["1. Bad", "2. Good", "3. Prefer not to say"], "3. Prefer not to say"),
        (["1", "2", "N/A"], "N/A"),
    ],
)
def test_non_answers_are_named_unless_declared(values, label):
    with pytest.raises(DataError, match=f"{label}.*missing=.*levels="):
        coded(values)
    assert coded(values, missing=[label.lower()])[1][2] == -1
    assert coded(values, levels=list(values))[1] == [0, 1, 2]


def test_which_labels_are_non_answers():
    for label in ["DK/NA", "(8) Don't know", "Not applicable", "I prefer not to answer", "n.a."]:
        assert is_non_answer(label), label
    for label in ["None", "No", "Neutral", "Never", "Not at all", "I don't know anyone", 9]:
        assert not is_non_answer(label), label


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        ([1, 2, 3, 4, 5], [-9, 98, 99]),
        ([1, 2, 4, 5], [8, 9]),
        ([-2, -1, 0, 1, 2], [-9]),
        (list(range(11)), [66, 77, 88]),
    ],
)
def test_undeclared_codes_are_named(scale, codes):
    with pytest.raises(DataError, match=r"missing=.*levels=") as caught:
        coded(scale + codes)
    assert all(f"'{code}'" in str(caught.value) for code in codes)
    assert coded(scale + codes, missing=list(map(str, codes)))[0] == tuple(scale)
    assert len(coded(scale + codes, levels=sorted(scale + codes))[0]) == len(scale + codes)


@pytest.mark.parametrize(
    "values", [range(1, 10), range(-3, 4), [1, 3, 5, 7, 9], [0, 1, 2, 8, 9, 10], [*range(30), 99]]
)
def test_real_scales_are_not_taken_for_codes(values):
    assert coded(list(values))[0] == tuple(values)


def test_levels_from_a_command_line():
    assert coded([3, 1, 9], levels=["3", "2", "1"], missing=["9"]) == ((3, 2, 1), [0, 2, -1])
    assert coded([True, False]) == ((False, True), [1, 0])
    with pytest.raises(DataError, match=r"'4' \(n=2\).*outside"):
        coded([1, 4, 4], levels=[1, 2])
    with pytest.raises(DataError, match="twice"):
        coded([1], levels=[1, "1.0"])


def test_columns_share_one_scale():
    frame = pd.DataFrame({"self": ["Mild", "None"], "v": ["severe", "skip"]})
    answers = code_answers(frame, ["self"], vignettes=["v"], missing={"v": ["skip"]})
    assert answers.levels == ("None", "Mild", "severe")
    assert [codes.tolist() for codes in answers.codes.values()] == [[1, 0], [2, -1]]


def test_columns_with_opposite_orders_are_refused():
    frame = pd.DataFrame({"a": ordered([1, 2], [1, 2]), "b": ordered([1, 2], [2, 1])})
    with pytest.raises(DataError, match="one order"):
        code_answers(frame, ["a", "b"])


def test_zero_for_every_question_means_no_answer():
    frame = pd.read_csv(shared_path("data/mexchn.csv"))
    vignettes = [f"xsay{number}" for number in range(1, 6)]
    with pytest.raises(DataError, match=r"0 probably.*missing=.*levels="):
        code_answers(frame, ["xsayself"], vignettes=vignettes)
    answers = code_answers(frame, ["xsayself"], vignettes=vignettes, missing=[0])
    assert answers.levels == (1, 2, 3, 4, 5)
    assert np.sum(answers.codes["xsayself"] < 0) == 122


def test_zero_is_an_answer_when_few_give_it_throughout():
    frame = pd.DataFrame(np.random.default_rng(1).integers(0, 5, (500, 4)), columns=list("sabc"))
    assert code_answers(frame, ["s"], vignettes=list("abc")).levels == (0, 1, 2, 3, 4)


def test_limits():
    assert len(coded(np.arange(MAX_LEVELS) / 3)[0]) == MAX_LEVELS
    with pytest.raises(DataError, match="20,000"):
        coded(np.arange(MAX_LEVELS + 1) / 3)
    with pytest.raises(DataError, match="infinite"):
        coded([1, np.inf])


def test_missing_codes_follow_a_column_named_in_another_case():
    assert coded([0, 1, 2], missing={"Y": [0]}) == ((1, 2), [-1, 0, 1])


@pytest.mark.parametrize(
    "rising",
    [
        ["$0-$499", "$500-$999", "$1k-$5k", "$5k+"],
        ["500-999", "1.000-1.999", "2.000-2.999", "3.000+"],
        ["500-999", "1 000-1 999", "2 000+"],
        ["5 mins", "10 mins", "1 h", "2 h"],
        ["5 mins", "1 h"],
        ["$5k", "$10k", "$1m", "$2m"],
        ["30", "45", "1 hour", "2 hours"],
        ["5 inches", "10 inches", "1 foot", "2 feet"],
    ],
)
def test_amounts_in_unlike_units_give_no_order(rising):
    with pytest.raises(DataError, match="order of the answers"):
        code_answers(pd.DataFrame({"q": rising}), ["q"])


@pytest.mark.parametrize(
    "rising",
    [
        ["$0-$499", "$500-$999", "$1,000-$4,999", "$5,000+"],
        ["$5k-$10k", "$10k-$50k", "$50k+"],
        ["18-24 years", "25-64 years", "65+"],
        ["0", "1-2 times", "3-5 times", "10+ times"],
        ["1 Poor", "2", "3 Fair", "5 Excellent"],
        ["0 worst", "1 on the ladder", "2 on the ladder", "3 best"],
    ],
)
def test_amounts_in_one_unit_do(rising):
    assert list(code_answers(pd.DataFrame({"q": rising[::-1]}), ["q"]).levels) == rising
