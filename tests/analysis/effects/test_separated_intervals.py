"""Predictions after separation, against Clopper and Pearson's exact limits."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cutpoints as cp

COUNTS = {"a": [21, 27, 47, 48, 57], "b": [5, 16, 17, 61, 101]}


def survey(**more):
    counts = COUNTS | more
    rows = [(dept, k) for dept in counts for k, n in enumerate(counts[dept], 1) for _ in range(n)]
    return pd.DataFrame(rows, columns=["dept", "answer"])


def separated(data, formula="answer ~ dept", **options):
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        return cp.Ordinal(formula, data, **options).fit()


def lower_limit(people, level=0.95):
    return stats.binomtest(people, people).proportion_ci(level).low


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize(("people", "level"), [(1, 0.95), (4, 0.95), (4, 0.8), (300, 0.95)])
def test_a_group_of_top_answers_gets_the_exact_interval(link, people, level):
    fit, row = separated(survey(legal=[0, 0, 0, 0, people]), link=link), {"dept": "legal"}
    tables = (
        fit.predict_intervals(row, level=level),
        fit.predict_exceedance(row, at_least=5, level=level),
        fit.predict_mean(row, scores=[0, 0, 0, 0, 1], level=level),
        fit.average_probabilities(by="dept", level=level).tidy(),
    )
    for table in tables:
        found = table[["estimate", "low", "high"]].iloc[-1].tolist()
        assert found == pytest.approx([1, lower_limit(people, level), 1], abs=1e-4)
        assert np.isnan(table["se"].iloc[-1])


@pytest.mark.parametrize("name", ["_reference", "other"])
def test_each_of_two_separated_groups_gets_its_own_interval(name):
    fit = separated(survey(legal=[0, 0, 0, 0, 9], **{name: [0, 0, 0, 0, 2]}))
    table = fit.predict_exceedance({"dept": ["legal", name]}, at_least=5)
    assert table["low"].tolist() == pytest.approx([lower_limit(9), lower_limit(2)], abs=1e-4)


def test_a_separated_group_with_its_own_slope_is_nowhere_certain():
    data = survey(legal=[0, 0, 0, 0, 5])
    data["x"] = np.random.default_rng(1).normal(size=len(data))
    table = separated(data, "answer ~ dept * x").predict_exceedance(data.tail(5), at_least=5)
    assert (table["low"] < lower_limit(5) + 0.01).all()


def test_an_answer_that_a_small_group_never_gave_is_not_ruled_out():
    data = survey(legal=[2, 1, 0, 1, 2])
    fit = separated(data, "answer ~ 1", thresholds="~ dept", form="exponential")
    middle = fit.predict_intervals({"dept": "legal"}).iloc[2]
    assert middle["estimate"] == pytest.approx(0, abs=1e-4)
    assert 0.25 < middle["high"] < 1 - lower_limit(6) + 0.05


def test_one_person_shows_no_effect_and_leaves_the_other_levels_alone():
    fit = separated(survey(legal=[1, 0, 0, 0, 0]))
    table = fit.marginal_effects().tidy().set_index(["term", "answer"])
    without = cp.Ordinal("answer ~ dept", survey()).fit().marginal_effects().tidy()

    assert table.loc["dept[T.b]"].to_numpy() == pytest.approx(without.iloc[:, 2:], abs=1e-6)
    assert (table.loc["dept[T.legal]", "low"] < 0).all()
    assert (table.loc["dept[T.legal]", "high"] > 0).all()
    assert np.isfinite(fit.average_probabilities().tidy()["se"]).all()
    assert fit.predict_quantile({"dept": "legal"})["high"].item() == 5


@pytest.mark.parametrize(
    ("formula", "options"),
    [("answer ~ dept", {"cluster": "team"}), ("answer ~ dept + (1 | team)", {})],
)
def test_related_answers_get_no_exact_interval(formula, options):
    data = survey(legal=[0, 0, 0, 0, 4])
    data["team"] = np.random.default_rng(1).integers(0, 15, len(data)) + 15 * (data["answer"] > 3)
    data["team"] = data["team"].mask(data.index % 2 == 0, data.index % 30)
    fit = separated(data, formula, **options)
    for groups in ("known", "new", "population") if not options else (None,):
        rows = {"dept": ["b", "legal"], "team": [3, 3]}
        table = fit.predict_exceedance(rows, at_least=5, groups=groups)
        assert table["low"].isna().tolist() == [False, True]
        assert fit.predict_quantile(rows, groups=groups)["low"].iloc[1] == 1
        assert "without an interval" in repr(
            fit.versus({"dept": "legal", "team": 3}, {"dept": "b", "team": 3}, groups=groups)
        )
