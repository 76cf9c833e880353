import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cutpoints.data.frames import as_frame, column, question_text
from cutpoints.data.missing import blank_codes
from cutpoints.data.predictors import as_factor, as_predictor
from cutpoints.errors import DataError


def named(values, dtype=None):
    return pd.Series(values, name="v", dtype=dtype)


def test_pandas_is_not_copied():
    frame = pd.DataFrame({"a": [1.5]})
    assert as_frame(frame) is frame
    series = frame["a"]
    assert as_predictor(series) is series


@pytest.mark.parametrize("wrap", [pl.DataFrame, pl.LazyFrame, dict])
def test_polars_enum_is_ordered_and_categorical_is_not(wrap):
    enum = pl.Series(["mid", "lo"], dtype=pl.Enum(["lo", "mid", "hi"]))
    frame = as_frame(wrap({"e": enum, "c": pl.Series(["z", "a"], dtype=pl.Categorical)}))
    assert (list(frame.e.cat.categories), frame.e.cat.ordered) == (["lo", "mid", "hi"], True)
    assert (list(frame.c.cat.categories), frame.c.cat.ordered) == (["a", "z"], False)
    assert list(frame.e) == ["mid", "lo"]


def test_arrow_dictionary_keeps_its_order():
    cells = pa.DictionaryArray.from_arrays([1, 0, None], ["z", "a"], ordered=True)
    backed = pd.Series(cells, dtype=pd.ArrowDtype(cells.type))
    for series in (as_frame(pa.table({"v": cells}))["v"], as_predictor(backed)):
        assert (list(series.cat.categories), series.cat.ordered) == (["z", "a"], True)


@pytest.mark.parametrize(
    ("data", "words"),
    [("survey.csv", "cp.read"), ([1, 2], "not list"), ({"a": [1], "b": [1, 2]}, "one length")],
)
def test_other_data_are_refused(data, words):
    with pytest.raises(DataError, match=words):
        as_frame(data)


def test_column_names():
    frame = pd.DataFrame([[1, 2, 3, 4, 5]], columns=["Income", "x", "x", "Ab", "aB"])
    frame.attrs["labels"] = {"Income": "What do you earn?"}
    assert column(frame, "income").item() == 1
    assert question_text(frame, "income") == "What do you earn?"
    assert question_text(frame, "Ab") == "Ab"
    for name, words in [("incme", "mean 'Income'"), ("x", "2 columns"), ("ab", "no column")]:
        with pytest.raises(DataError, match=words):
            column(frame, name)


@pytest.mark.parametrize("code", [99, 99.0, "99", " 99.0 "])
@pytest.mark.parametrize("dtype", ["int64", "float64", "Int64", "str", "object", "category"])
def test_codes_match_however_they_are_given(code, dtype):
    series = named([1, 99, 2]).astype(dtype)
    assert blank_codes(series, [code]).isna().tolist() == [False, True, False]
    assert series.notna().all()


def test_text_codes_ignore_case_and_match_a_written_code():
    series = named(["a", " REFUSED", "9 = Unsure"])
    assert blank_codes(series, ["refused", 9]).isna().tolist() == [False, True, True]


@pytest.mark.parametrize(
    "series",
    [
        named([1, None, 3], "Int64"),
        named(["1", " ", "3e0"]),
        named([1, "NA", "3"], object),
        named([1, None, 3], "int64[pyarrow]"),
    ],
)
def test_numbers_in_any_type_become_floats(series):
    result = as_predictor(series)
    assert result.dtype == np.float64
    np.testing.assert_array_equal(result, [1, np.nan, 3])


@pytest.mark.parametrize("dtype", ["str", "string", object])
def test_spellings_merge_into_the_commonest(dtype):
    values = ["south", "NORTH", "north ", "north", "", None, "Zu\u0308rich", "Zürich"]
    result = as_predictor(named(values, dtype))
    assert list(result.cat.categories) == ["Zürich", "north", "south"]
    assert result.cat.codes.tolist() == [2, 1, 1, 1, -1, -1, 0, 0]


@pytest.mark.parametrize("dtype", ["boolean", object])
def test_truth_values_are_a_factor(dtype):
    result = as_predictor(named([True, None, False], dtype))
    assert list(result.cat.categories) == [False, True]
    assert result.cat.codes.tolist() == [1, -1, 0]


def test_a_categorical_is_always_a_factor_in_its_own_order():
    series = named(pd.Categorical([1, 2, 3], categories=[3, 1, 2]))
    assert list(as_predictor(series).cat.categories) == [3, 1, 2]
    assert as_predictor(named(["2024-01-01", "2024-01-02"], "category")).nunique() == 2


def test_identifiers_that_are_equal_as_floats_stay_apart():
    assert as_factor(named(["1.1", "1.10", "9007199254740993", "9007199254740992"])).nunique() == 4
    assert list(as_factor(named([10.0, 9.0, np.nan])).cat.categories) == [9, 10]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["31", "45", "refused", "52"], "'v'.*'refused'.*missing.*C\\(v\\)"),
        (["1,5", "2,25", "3"], "decimal"),
        (["1.5-", "2.5-", "3.5-", "4"], "written as text"),
        ([f"{age} years" for age in range(20, 60)], "unit"),
    ],
)
def test_numbers_never_become_a_factor_by_accident(values, words):
    with pytest.raises(DataError, match=words):
        as_predictor(named(values))


DATE_SPELLINGS = [
    *["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y"],
    *["%B %d, %Y", "%d-%b-%y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%A, %d %B %Y", "%b %Y"],
]


@pytest.mark.parametrize("spelling", DATE_SPELLINGS)
def test_dates_as_text_are_refused(spelling):
    dates = pd.date_range("2024-01-31", periods=5, freq="20D").strftime(spelling)
    with pytest.raises(DataError, match=r"'v' holds dates.*year"):
        as_predictor(named(dates))


@pytest.mark.parametrize("values", [pd.to_datetime(["2024-01-31"]), [datetime.date(2024, 1, 31)]])
def test_dates_are_refused(values):
    with pytest.raises(DataError, match="dates"):
        as_predictor(named(values))


@pytest.mark.parametrize(
    "values",
    [["18-29", "30-44", "65+"], ["May", "June"], ["0", "0", "1-2", "3+"], ["$10 to $20", "=1+1"]],
)
def test_bands_and_month_names_are_factors(values):
    assert list(as_predictor(named(values))) == values
