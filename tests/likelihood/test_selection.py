import numpy as np
import pytest

from cutpoints.likelihood.selection import distinct_rows


@pytest.mark.parametrize(("keys", "values"), [(1, 5), (3, 4), (80, 3), (9, 400)])
def test_distinct_rows_are_numpys_even_when_combinations_overflow(keys, values):
    rng = np.random.default_rng(0)
    table = rng.integers(-1, values, (keys, 500))[:, rng.integers(0, 500, 2_000)] / 2
    _, first, kinds = np.unique(table, axis=1, return_index=True, return_inverse=True)

    found = distinct_rows(*table)

    np.testing.assert_array_equal(found[0], first)
    np.testing.assert_array_equal(found[1], kinds.ravel())
