"""No page gives a figure for a small group, nor lets one be had by subtraction."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.analysis.checks.residual_patterns import scatter
from cutpoints.data.view.privacy import exposed, pool
from cutpoints.report.private import can_group_by, large_groups, private_estimate

pytestmark = pytest.mark.filterwarnings("ignore::cutpoints.CutpointsWarning")


@pytest.fixture
def staff():
    rng = np.random.default_rng(1)
    team = np.repeat(["Audit", "Finance", "Sales", "Works"], [2, 30, 60, 58])
    columns = {name: rng.integers(1, 5, 150) for name in ("y", "v", "w")}
    people = {"team": team, "age": rng.integers(20, 60, 150), "sex": ["f", "m"] * 75}
    return pd.DataFrame(columns | people)


def private(formula, data, **options):
    return private_estimate(cp.Ordinal(formula, data, **options).fit()._estimate, 5)


def test_a_pool_grows_until_it_is_large_for_every_question():
    assert list(pool(np.array([2, 30, 9, 0]), 5)) == [True, False, True, False]
    assert list(pool(np.array([2, 3, 9]), 5)) == [True, True, False]
    assert list(pool(np.array([[9, 4], [8, 0], [20, 20], [30, 30]]), 5)) == [1, 0, 1, 0]


def test_whatever_a_search_of_all_sums_singles_out_is_found():
    rng, outcomes = np.random.default_rng(2), set()
    a, b = np.divmod(np.arange(9), 3)
    signs = np.array(list(product([0, 1], repeat=6)))
    covered = signs[:, a] != signs[:, 3 + b]  # With two tables, the smallest sums are cuts.
    for _ in range(300):
        people = rng.choice([0, 0, 1, 2, 6, 9], 9)
        sizes = covered @ people
        leaks, found = ((sizes > 0) & (sizes < 5)).any(), exposed([a, b], people, 5).any()
        assert found or not leaks
        outcomes.add((leaks, found))
    assert outcomes >= {(True, True), (False, False)}


def test_a_small_reference_level_is_pooled_as_by_hand(staff):
    estimate, notes = private("y ~ team + age", staff)
    by_hand = cp.Ordinal("y ~ team + age", staff.replace("Audit", "Finance")).fit()
    np.testing.assert_allclose(estimate.point.estimate, by_hand.params, atol=1e-6)
    assert estimate.problem.data.frame["team"].cat.categories[0] == "Finance + smaller groups"
    assert "pooled" in notes[0]


def test_a_model_without_small_groups_is_not_fitted_again(staff):
    estimate = cp.Ordinal("y ~ sex + age", staff).fit()._estimate
    assert private_estimate(estimate, 5) == (estimate, [])


def test_people_are_counted_and_never_weighed(staff):
    staff["n"] = 3
    assert not private("y ~ team", staff, counts="n")[1]
    assert private("y ~ team", staff, weights="n")[1]


@pytest.mark.parametrize("terms", ["team + site", "boss", "I(row < 1)", "team * late"])
def test_people_whom_the_predictors_single_out_are_left_out(staff, terms):
    staff = staff[2:].reset_index(drop=True)
    row = np.arange(len(staff))
    staff["site"] = np.where((staff["team"] == "Sales") | (row == 0), "Leeds", "York")
    staff = staff.assign(row=row, boss=1 * (row == 0), late=(row == 0) | (row > 29) & (row % 2 > 0))
    assert list(private(f"y ~ {terms}", staff)[0].problem.data.rows) == list(row[1:])


def test_a_group_is_small_if_few_of_it_answered_one_item(staff):
    staff = staff[2:].assign(v=lambda d: d["v"].mask((d["team"] == "Works") & (d.index > 94)))
    fit = cp.Chopit("y ~ team", staff, vignettes=["v", "w"]).fit()
    levels = private_estimate(fit._estimate, 5)[0].problem.data.frame["team"].cat.categories
    assert len(levels) == 2


def test_a_posterior_is_sampled_again(staff):
    posterior = cp.Ordinal("y ~ C(team)", staff).sample(draws=200, seed=1)
    assert private_estimate(posterior._estimate, 5)[0].natural.shape == (4, 200, 5)


def test_pictures_show_neither_single_people_nor_small_groups(staff):
    staff["children"] = [7] + [0, 1, 2] * 49 + [0, 1]
    estimate = cp.Ordinal("y ~ age + children + (1 | team)", staff).fit()._estimate
    assert can_group_by(estimate.problem, "age", 5)
    assert not can_group_by(estimate.problem, "children", 5)
    assert list(large_groups(estimate.problem, "team", 5)) == [False, False, True, True]
    found = scatter(estimate, "children", None, np.random.default_rng(1), 5)
    assert not len(found.y)
    np.testing.assert_allclose(found.trend.x, [0, 1, 2.1])
