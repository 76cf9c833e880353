"""The report's headline, for separated and for multilevel fits."""

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp


def test_a_group_of_one_does_not_silence_the_other_levels(written):
    data = pd.DataFrame({"dept": [*"aaaaabbbbb", "legal"], "answer": [1, 2, 3, 4, 5] * 2 + [1]})
    data = data.loc[data.index.repeat([21, 27, 47, 48, 57, 5, 16, 17, 61, 101, 1])]
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = cp.Ordinal("answer ~ dept", data).fit()
    gap, alone = written(fit).items("findings")[:2]

    assert "“b” rather than “a”, the chance of answering 5 (the highest) is 25.3 percentage" in gap
    assert "cannot put a reliable number on the difference for people with dept = “legal”" in alone


def test_the_headline_averages_over_all_groups(written):
    people = {"person": np.arange(400) // 2, "x": np.arange(400) % 2}
    data = cp.simulate(people, coef={"x": 1.5}, cutpoints=[-3, 4], group_sd={"person": 2}, seed=1)
    fit = cp.Ordinal("answer ~ x + (1 | person)", data).fit()
    top = fit.predict({"x": [0, 1]}, groups="population").iloc[:, -1]
    finding = written(fit).items("findings")[0]

    assert f"is {100 * top.diff().iloc[1]:.1f} percentage points higher" in finding
    assert "averaged over all groups of person" in finding
