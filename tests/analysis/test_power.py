"""Whitehead's formula against Hmisc, and against studies simulated and analysed by other code."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cutpoints as cp

REFERENCE = Path(__file__).parents[1] / "reference/extended/power_whitehead.json"
SHARES = [0.2, 0.5, 0.2, 0.1]


@pytest.mark.parametrize("case", json.loads(REFERENCE.read_text())["cases"])
def test_it_agrees_with_hmisc(case):
    size, given = case["sample_size"], case["power"]
    design = {"shares": case["control_shares"], "odds_ratio": case["odds_ratio"]}
    plan = cp.power(**design, power=size["power"], fraction=size["fraction"], alpha=case["alpha"])
    assert plan.n == pytest.approx(size["n_total"], rel=1e-10)
    assert list(plan.shares["treated"]) == pytest.approx(case["treated_shares"])
    n = given["n1"] + given["n2"]
    plan = cp.power(**design, n=n, fraction=given["n1"] / n, alpha=case["alpha"])
    assert plan.power == pytest.approx(given["power"], rel=1e-10)
    assert (plan.n_control, plan.n_treated) == (given["n1"], given["n2"])
    # Three standard errors of the two simulations.
    assert plan.simulated_power == pytest.approx(given["simulated_wilcoxon_power"], abs=0.012)


def rejections(shares, odds_ratio, control, treated, studies=4000):
    """Cut a latent logistic variable, and test with SciPy."""
    rng, cuts = np.random.default_rng(1), special.logit(np.cumsum(shares)[:-1])
    first = np.searchsorted(cuts, rng.logistic(size=(studies, control)))
    second = np.searchsorted(cuts, rng.logistic(np.log(odds_ratio), size=(studies, treated)))
    test = stats.mannwhitneyu(first, second, axis=1, use_continuity=False, method="asymptotic")
    return np.mean(test.pvalue < 0.05)


@pytest.mark.parametrize(
    ("shares", "odds_ratio", "fraction"),
    [([0.9, 0.07, 0.03], 4, 0.15), ([0.9, 0.07, 0.03], 0.33, 0.8), ([0.25] * 4, 0.05, 0.5)],
)
def test_where_the_formula_is_rough_the_simulated_size_has_the_power(shares, odds_ratio, fraction):
    with pytest.warns(cp.CutpointsWarning, match="go by the simulation: about"):
        plan = cp.power(shares, odds_ratio, power=0.8, fraction=fraction)
    found = rejections(shares, odds_ratio, plan.n_control, plan.n_treated)
    assert plan.simulated_power == pytest.approx(found, abs=0.025)
    control = round(plan.simulated_n * fraction)
    reached = rejections(shares, odds_ratio, control, plan.simulated_n - control)
    assert 0.775 < reached < (0.83 if plan.simulated_n > 50 else 0.88)  # Whole people overshoot.


@pytest.mark.parametrize(
    "shares",
    [
        [20, 50, 20, 10],
        np.array([6, 15, 6, 3]),
        pd.Series([1] * 2 + [2] * 5 + [3] * 2 + [4]).value_counts(),
        pd.Series(pd.Categorical(list("zzbbbbbcca"), list("zbca"), ordered=True)).value_counts(),
        {"never": 0.2, "rarely": 0.5, "often": 0.2, "always": 0.1},
        [0, 0.2, 0.5, 0, 0.2, 0.1, 0],
    ],
)
def test_shares_may_come_in_any_usual_form(shares):
    assert cp.power(shares, 2, power=0.9).n == pytest.approx(298.241629)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": 100}, "either `n`"),
        ({"power": None}, "either `n`"),
        ({"power": 80}, "below 1, such as 0.8"),
        ({"odds_ratio": 1}, "no effect"),
        ({"odds_ratio": -0.5}, "above 0"),
        ({"odds_ratio": float("nan")}, "above 0"),
        ({"fraction": 1}, "below 1"),
        ({"power": None, "n": 4, "fraction": 0.01}, "group empty"),
        ({"shares": [0.2, 0.5, 0.1]}, "add up to 0.8"),
        ({"shares": [1, 0]}, "two or more"),
        ({"shares": [0.5, None, 0.5]}, "missing"),
        ({"shares": ["a", "b"]}, "list of numbers"),
        ({"shares": [1, 2, 3] * 100}, "not one for each person"),
        ({"shares": pd.Series(list("abbccc")).value_counts()}, "order of frequency"),
    ],
)
def test_bad_plans_are_refused(change, message):
    with pytest.raises(cp.ModelError, match=message):
        cp.power(**{"shares": SHARES, "odds_ratio": 2, "power": 0.8} | change)
