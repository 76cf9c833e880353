"""The report's first screen."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from simulated import survey

import cutpoints as cp
from cutpoints.report.comparisons import finding
from cutpoints.report.event import counted
from cutpoints.report.fitted import FittedModel
from cutpoints.report.sentences import Span, gap_interval, percents

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def test_a_finding_equals_the_closed_form(written):
    data = pd.DataFrame({"y": [0, 1, 0, 1], "g": list("aabb"), "n": [160, 40, 100, 100]})
    page = written(cp.Ordinal("y ~ g", data, counts="n").fit(small_sample=False))

    # 50% less 20%, give or take 1.96 * sqrt(0.25 / 200 + 0.16 / 200).
    assert page.items("findings") == [
        "g\nComparing “b” with “a”, 50% against 20% answer 1 (95% interval for the gap: 21 to 39 "
        "points)."
    ]
    assert page.unfolded.texts('class="figure">(.*?)</span>') == ["20%", "50%"]


@pytest.mark.parametrize(
    ("levels", "counts", "words", "share"),
    [
        (AGREE, [10, 20, 30, 25, 15], "“Agree” or above", 0.4),
        (AGREE[::-1], [15, 25, 30, 20, 10], "“Agree” or “Strongly agree”", 0.4),
        (AGREE[1:], [10, 20, 30, 40], "“Agree” or above", 0.7),
        ([2, 3, 4, 5], [10, 20, 30, 40], "4 or above", 0.7),
        ([1, 2, 3, 4, 5], [50, 30, 18, 1, 1], "2 or above", 0.5),
        (["No", "Yes"], [70, 30], "“Yes”", 0.3),
    ],
)
def test_the_favourable_side_is_counted(levels, counts, words, share):
    fit = cp.Ordinal("y ~ 1", {"y": levels, "n": counts}, levels=levels, counts="n").fit()
    event = counted(FittedModel(fit._estimate, 1))

    assert event.words == words
    assert fit.average_probabilities(**event.scoring).tidy()["estimate"][0] == pytest.approx(share)


def test_a_long_scale_is_summed_up_at_its_middle(written):
    data = survey().assign(male=lambda d: 1.0 * (d["x"] > 0))
    fit = cp.Ordinal("score ~ male", data).fit()
    found = re.search(r"(\d+)% against (\d+)% answer (\S+) or", written(fit).items("findings")[0])
    *shares, middle = map(float, found.groups())

    cut = fit.cutpoints.iloc[fit.levels.index(middle) - 1]
    assert middle == pytest.approx(data["score"].median(), abs=0.03)
    assert shares == pytest.approx(100 * expit([fit.coef["male"] - cut, -cut]), abs=0.5)


def test_numbers_claim_only_what_they_support():
    assert gap_interval(Span(-0.05, -0.08, -0.02)).endswith("2 to 8 points")
    assert gap_interval(Span(0.01, 0.00004, 0.02)).endswith("0.004 to 2.0 points")
    assert gap_interval(Span(0.03, -0.01, 0.07)) == "from 1.0 points lower to 7.0 higher"
    assert percents(0.094, 0.213) == ["9%", "21%"]
    assert percents(0.501, 0.498) == ["50.1%", "49.8%"]
    assert percents(0.9999, 0.5) == ["over 99.9%", "50.0%"]


def test_a_separated_group_does_not_silence_the_other_levels(written):
    data = pd.DataFrame({"dept": [*"aaaaabbbbb", "legal"], "answer": [1, 2, 3, 4, 5] * 2 + [1]})
    data = data.loc[data.index.repeat([21, 27, 47, 48, 57, 5, 16, 17, 61, 101, 6])]
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        fit = cp.Ordinal("answer ~ dept", data).fit()
    high = fit.predict({"dept": ["b", "a"]})[[4, 5]].sum(axis=1)

    assert "“b” with “a”, {:.0%} against {:.0%}".format(*high) in written(fit).items("findings")[0]


def test_the_headline_averages_over_all_groups(written):
    people = {"person": np.arange(400) // 2, "x": np.arange(400) % 2}
    data = cp.simulate(people, coef={"x": 1.5}, cutpoints=[-3, 2], group_sd={"person": 2}, seed=1)
    fit = cp.Ordinal("answer ~ x + (1 | person)", data).fit()
    top = fit.predict({"x": [1, 0]}, groups="population").iloc[:, -1]
    page = written(fit)

    assert "{:.0%} against {:.0%}".format(*top) in page.items("findings")[0]
    assert "averaged over all groups of person" in page.unfolded.text


def test_a_curve_that_is_level_at_the_quartiles_is_found(written):
    rng = np.random.default_rng(1)
    x = np.linspace(-2, 2, 600)
    data = {"x": x, "y": np.digitize(x**2 + rng.logistic(size=600), [0, 1, 2])}

    assert "no clear" not in written(cp.Ordinal("y ~ x + I(x**2)", data).fit()).items("findings")[0]


def test_choosing_two_groups_of_eight_seldom_finds_what_is_not_there():
    rng, clear = np.random.default_rng(1), 0
    for _ in range(40):
        data = {"g": list("abcdefgh") * 30, "y": rng.integers(1, 5, 240)}
        fitted = FittedModel(cp.Ordinal("y ~ g", data).fit()._estimate, 1)
        clear += finding(fitted, counted(fitted), "g").gap.is_clear

    assert clear <= 5  # With plain 95% intervals about half would be.


@pytest.fixture(scope="module")
def wordy():
    """Ten long questions, of which the last matters most and the first three not at all."""
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.integers(0, 2, (3000, 10))).add_prefix("Q")
    latent = data @ np.r_[0, 0, 0, 0.5:1.8:0.2] + rng.logistic(size=3000) * (1 + data["Q9"])
    data["y"] = np.array(AGREE)[np.digitize(latent, [1, 3, 4, 6])]
    data.loc[:400, "y"] = None
    texts = {name: f"Please rate these. - Ask{name[1:]} {'word ' * 60}" for name in data}
    return cp.Ordinal(f"y ~ {' + '.join(data.columns[:-1])}", data, labels=texts).fit()


def test_the_first_screen_is_short_and_in_the_questions_words(written, wordy):
    page = written(wordy, seed=1).unfolded
    findings = page.items("findings")
    gaps = [np.subtract(*map(int, re.findall(r"(\d+)% a", each))) for each in findings[:4]]

    assert len(page.text.split()) < 900 and "checks failed" in page.text
    assert page.html.count("<figure") == 1 and len(findings) == 5
    assert np.all(np.diff(gaps) <= 1) and all(each.startswith("Ask") for each in findings[:4])
    assert "smaller differences" in findings[4] and "no clear difference" in findings[4]
    assert not re.search(r"Q\d|\w=|\(\)|Please rate", page.text)


def test_the_predictor_of_interest_leads_though_it_shows_nothing(written, wordy):
    page = written(wordy, focus="q1", seed=1)

    assert re.match(r"(?s)Ask1 .*no clear difference", page.items("findings")[0])
    assert "Ask1 " in page.texts("<figure.*?>(.*?)</figure>")[0] and "focus='Q1'" in page.call
    with pytest.raises(cp.CutpointsError, match=r"not one of the model's predictors.*'Q1'"):
        written(wordy, focus="Q1x")
