import json

import numpy as np
import pandas as pd
import pytest
from simulated import VIGNETTES, survey

import cutpoints as cp
from cutpoints.data.view.selecting import select_columns
from cutpoints.data.view.subset import subset_rows

DATA = pd.DataFrame(
    {
        "age": [20, 70, np.nan, 999, 65],
        "sex": ["f", "M ", "m", None, "F"],
        "a & b": [True, False, True, False, True],
        "view": pd.Categorical(["Agree", "Disagree", "Don't know", "Neutral", "Strongly agree"]),
        "q": [1, 5, 9, 4, 2],
        "day": pd.to_datetime(["2020-01-01 10:00", "2020-01-02 10:00", None, None, None]),
    },
    index=[5, 4, 3, 2, 1],
)
DATA.attrs["codes"] = json.dumps(
    {"view": {"Disagree": 2, "Neutral": 3, "Agree": 4, "Strongly agree": 5, "Don't know": 8}}
)


def kept(subset, missing=None):
    rows = subset_rows(DATA, subset, missing or {"age": [999]}, ["q"])
    return np.flatnonzero(rows).tolist()


@pytest.mark.parametrize(
    ("subset", "rows"),
    [
        ("age >= 65", [1, 4]),
        ("not age < 65", [1, 4]),
        ("~(AGE < 65)", [1, 4]),
        ("age != 20", [1, 4]),
        ("age not in [20, 70]", [4]),
        ("20 < age <= 65", [4]),
        ("age.between(20, 65)", [0, 4]),
        ("age.isna()", [2, 3]),
        ("abs(age - 2 * 30) < 6", [4]),
        ("age >= 65 | sex == 'm'", [1, 2, 4]),
        ("age >= 65 AND sex = 'f'", [4]),
        ("sex != 'f'", [1, 2]),
        ("sex %in% c('m')", [1, 2]),
        ("!`a & b`", [1, 3]),
        ("view >= 'Agree'", [0, 4]),
        ("view >= 4", [0, 4]),
        ("view == 2", [1]),
        ("day <= '2020-01-01'", [0]),
        ([True, False, False, False, True], [0, 4]),
        (pd.Series([True, None, False, False, False], [1, 2, 3, 4, 5], "boolean"), [4]),
    ],
)
def test_only_rows_known_to_meet_the_condition_are_kept(subset, rows):
    assert kept(subset) == rows


def test_a_list_of_codes_applies_to_the_answers():
    assert np.flatnonzero(subset_rows(DATA, "q >= 4", [9], ["q"])).tolist() == [1, 3]


def test_an_undeclared_code_does_not_slip_in():
    data = pd.DataFrame({"age": [*range(20, 80), 999, 999]})
    with pytest.raises(cp.DataError, match=r"2 rows .*missing=\{'age': \[999\]\}"):
        subset_rows(data, "age >= 65", None, [])
    assert subset_rows(data, "age < 65", None, []).sum() == 45
    assert subset_rows(data, "age >= 65 and age != 999", None, []).sum() == 15


@pytest.mark.parametrize(
    ("subset", "message"),
    [
        ("sex != 'male'", "no value 'male'"),
        ("sex == f", "text needs quotes"),
        ("sex > 'f'", "no known order"),
        ("age > 'old'", "cannot be compared"),
        ("age", "not true or false"),
        ("age >", "cannot be read"),
        ("age == None", "not understood"),
        ("age > age.mean()", "not understood"),
        ("print('hello')", "not true or false"),
        ("age > 100", "None of the 5 rows"),
        ([0, 1, 0, 1, 1], "True or False"),
        ([True], "each of the 5 rows"),
        (pd.Series([True] * 5), "row labels"),
    ],
)
def test_refusals(subset, message):
    with pytest.raises(cp.CutpointsError, match=message):
        kept(subset)


def test_without_a_design_a_subset_is_the_filtered_table():
    data = survey()
    fits = [
        cp.Chopit("answer ~ x + sex", rows, vignettes=VIGNETTES, subset=subset).fit()
        for rows, subset in ((data, "x > 0"), (data[data["x"] > 0], None))
    ]
    for read in (lambda f: f.tidy(), lambda f: f.naive().tidy(), lambda f: f.predict()):
        pd.testing.assert_frame_equal(*map(read, fits))


def test_a_pattern_prefers_its_own_letter_case():
    frame = pd.DataFrame(columns=["A1", "A2", "age", "E1", "education"])
    assert select_columns(frame, ["A*", "E*"]) == ["A1", "A2", "E1"]


def test_only_a_star_is_special_in_a_pattern():
    frame = pd.DataFrame(columns=["Agree? [pay]", "Agree? [boss]", "a*", "ab"])
    assert select_columns(frame, "agree? [*]") == ["Agree? [pay]", "Agree? [boss]"]
    assert select_columns(frame, "a*") == ["a*"]
    with pytest.raises(cp.DataError, match="No column matches"):
        select_columns(frame, "Q3_*")
