import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutpoints.data.groups import group_rows


def grouped(values):
    return group_rows(pd.DataFrame({"x": values}), "x")


def test_few_numbers_are_groups_in_numeric_order():
    groups = grouped([10, 2, np.nan, 2024, 2])

    assert list(groups.categories) == ["2", "10", "2024"]
    assert groups.codes.tolist() == [1, 0, -1, 2, 0]


def test_categories_keep_their_order_and_unused_ones_go():
    groups = grouped(pd.Categorical(["high", "low"], ["low", "middle", "high"]))

    assert list(groups.categories) == ["low", "high"]
    assert list(groups) == ["high", "low"]


def test_dates_are_groups_in_time_order():
    groups = grouped(pd.to_datetime(["2024-11-01", None, "2024-02-01"]))

    assert list(groups.categories) == ["2024-02-01", "2024-11-01"]
    assert groups.codes.tolist() == [1, -1, 0]


def test_ages_are_cut_at_round_numbers():
    assert list(grouped(np.arange(18, 70)).categories) == [
        "18–29",
        "30–39",
        "40–49",
        "50–59",
        "60–69",
    ]


def test_a_column_that_is_mostly_zero_still_splits():
    groups = grouped(np.r_[np.zeros(900), np.arange(1, 51)])

    assert groups.value_counts().to_dict() == {"0": 900, "1–50": 50}


@given(
    st.integers(0, 1000),
    st.sampled_from([1e-6, 1, 30, 1e7]),
    st.sampled_from([0, 5]),
    st.booleans(),
)
def test_every_value_lies_in_the_interval_that_labels_it(seed, spread, centre, whole):
    values = np.random.default_rng(seed).normal(centre, 1, 200) * spread
    whole = whole and spread > 1
    values = values.round() if whole else values
    groups = grouped(values)

    assert len(groups.categories) >= 4
    for value, label in zip(values, groups, strict=True):
        words = label.replace(",", "").replace("–", " to ").split()
        if whole:
            assert float(words[0]) <= value <= float(words[-1])
        else:
            assert words[0] == "under" or float(words[0]) <= value
            assert words[-1] == "over" or value < float(words[-1])


def test_several_columns_are_crossed_and_declared_codes_have_no_group():
    frame = pd.DataFrame({"sex": ["m", "f", "f", None, "m"], "wave": [1, 2, 1, 1, 99]})
    groups = group_rows(frame, ["sex", "wave"], missing={"Wave": [99]})

    assert list(groups.categories) == ["f, wave 1", "f, wave 2", "m, wave 1"]
    assert groups.codes.tolist() == [2, 1, 0, -1, -1]


def test_groups_whose_joined_labels_match_stay_apart():
    frame = pd.DataFrame({"a": ["x, y", "x"], "b": ["z", "y, z"]})

    assert len(group_rows(frame, ["a", "b"]).categories) == 2


@pytest.mark.parametrize("values", [[np.nan, np.nan], [None, None]])
def test_an_empty_column_has_no_groups(values):
    assert grouped(values).isna().all()
