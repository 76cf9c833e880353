"""Coefficients with reference rows, as odds ratios, and of several models."""

import numpy as np
import pytest

import cutpoints as cp
from cutpoints.display import numbers, percents
from cutpoints.plot.drawing import canvas


@pytest.fixture(scope="module")
def survey():
    people = {"age": np.linspace(20, 80, 300), "team": ["a", "b", "c"] * 100}
    return cp.simulate(people, coef={"age": 0.02, "team[T.b]": 0.7}, cutpoints=[0.5, 2], seed=1)


def points(ax, line):
    names = [tick.get_text() for tick in ax.get_yticklabels()]
    return {names[np.abs(ax.get_yticks() - y).argmin()]: x for x, y in line.get_xydata()}


def test_models_share_rows_on_an_axis_of_odds_ratios(survey):
    small = cp.Ordinal("answer ~ team", survey).fit()
    large = cp.Ordinal("answer ~ age + team", survey).fit()
    ax = cp.plot.coefficients(small, Large=large, odds_ratios=True, ax=canvas.offscreen_axes())
    _, first, reference, second, _ = ax.lines
    assert ax.get_xscale() == "log"
    assert points(ax, reference) == {"a": 1}
    assert points(ax, first) == pytest.approx(dict(zip("bc", np.exp(small.coef), strict=True)))
    expected = dict(zip(["age", "b", "c"], np.exp(large.coef), strict=True))
    assert points(ax, second) == pytest.approx(expected)
    ends = np.array(ax.collections[0].get_segments())[..., 0]
    assert ends == pytest.approx(small.odds_ratios()[["low", "high"]].to_numpy())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["(1)", "Large"]

    ax = cp.plot.coefficients(small, large, parameters="age", ax=canvas.offscreen_axes())
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["age"]


def test_spline_columns_are_left_out(survey):
    fit = cp.Ordinal("answer ~ ns(age, df=3) + team", survey).fit()
    ax = fit.plot.coefficients(ax=canvas.offscreen_axes())
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["team", "a", "b", "c"]
    assert "Not drawn: ns(age, df=3)" in ax.figure.get_supxlabel()


def test_only_a_logits_coefficients_are_odds_ratios(survey):
    logit, probit = (cp.Ordinal("answer ~ age", survey, link=x).fit() for x in ("logit", "probit"))
    with pytest.raises(cp.ModelError, match="logit link"):
        probit.plot.coefficients(odds_ratios=True)
    with pytest.raises(cp.ModelError, match="'Probit' has no odds ratios"):
        cp.plot.coefficients(logit, Probit=probit, odds_ratios=True)
    with pytest.raises(cp.ModelError, match="Only the mean's"):
        logit.plot.coefficients("cutpoints", odds_ratios=True)
    with pytest.raises(cp.ModelError, match="its own argument"):
        cp.plot.coefficients([logit, probit])


def test_numbers_that_stand_together_have_the_same_decimals():
    assert percents(0.84, 0.76, 0.91) == ["84.0%", "76.0%", "91.0%"]
    assert percents(0.84, 0.76, 0.9) == ["84%", "76%", "90%"]
    assert numbers(0.158, 0.0396, 0.276) == ["0.158", "0.040", "0.276"]
    assert numbers(0.0021, -np.inf, 0.00012) == ["0.00210", "-inf", "0.00012"]
