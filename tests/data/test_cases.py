import numpy as np
import pandas as pd
import pytest

from cutpoints.data.cases import Cases, Sampling

TABLE = pd.DataFrame(
    {"w": [2, 1, 0, 3, np.nan, 4, 5], "psu": ["a", "a", "b", "c", "c", None, "d"]},
    index=[*"pqrstuv"],
)


def cases_of(domain=True, **names):
    sampling = Sampling.read(TABLE, None, **names)
    return Cases(TABLE, np.flatnonzero(sampling.eligible & domain), sampling, ())


@pytest.mark.parametrize(
    ("names", "labels", "people", "total"),
    [
        ({}, "pqrstuv", 7, 7),
        ({"counts": "w"}, "pqsuv", 15, 15),
        ({"weights": "w"}, "pqsuv", 5, 15),
        ({"weights": "w", "cluster": "psu"}, "pqsv", 4, 11),
    ],
)
def test_who_counts_and_for_how_much(names, labels, people, total):
    cases = cases_of(**names)

    assert "".join(cases.index) == labels
    assert (cases.nobs, cases.weighting.total) == (people, total)


def test_a_domain_keeps_the_units_of_the_whole_design():
    units = cases_of(np.arange(7) < 4, weights="w", cluster="psu").units

    # Scaled weights total 1.5 in a and in c, and 0 in b and d: 4/3 * 4 * 0.75^2.
    assert units.variance_of_total(np.ones((3, 1))).item() == pytest.approx(3)


def test_merged_rows_keep_both_their_people_and_their_weight():
    merged = cases_of(weights="w").weighting.merged(np.array([0, 1, 0, 1, 1]))

    assert (merged.people.tolist(), merged.each.tolist()) == ([2, 3], [5, 10])
