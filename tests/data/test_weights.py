import numpy as np
import pandas as pd
import pytest

from cutpoints.data.weights import read_weights
from cutpoints.errors import CutpointsError


def test_no_column_gives_one_person_a_row():
    assert read_weights(pd.DataFrame({"w": [3.0]})).each.tolist() == [1]


@pytest.mark.parametrize(
    "values",
    [
        [2, 0, np.nan],
        pd.array([2, 0, None], dtype="Int64"),
        pd.array([2, 0, None], dtype="int64[pyarrow]"),
        [" 2", "0", " "],
        pd.Categorical([2, 0, None]),
    ],
)
@pytest.mark.parametrize("role", ["counts", "weights"])
def test_any_numeric_column_is_read(values, role):
    read = read_weights(pd.DataFrame({"w": values}), **{role: "w"}).values

    assert read.dtype == np.float64
    np.testing.assert_array_equal(read, [2, 0, np.nan])


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, -9], {"weights": "w"}, "'w' has negative.*-9"),
        ([1, np.inf], {"counts": "w"}, "'w' has infinite"),
        (["1", "heavy"], {"weights": "w"}, "'w'.*not numbers.*heavy"),
        (pd.to_datetime(["2020-01-01"]), {"weights": "w"}, "'w'.*not numbers"),
        ([1, 1.5], {"counts": "w"}, "'w' has fractions.*weights="),
        ([1, 2], {"counts": "w", "weights": "w"}, "not both"),
        ([1, 2], {"weights": "wt"}, "Did you mean 'w'"),
        ([1, 2], {"weights": np.ones(2)}, "name of a column"),
    ],
)
def test_bad_columns_are_named(values, options, message):
    with pytest.raises(CutpointsError, match=message):
        read_weights(pd.DataFrame({"w": values}), **options)
