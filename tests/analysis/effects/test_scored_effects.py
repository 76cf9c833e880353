"""One probability or mean in place of each answer's."""

import numpy as np
import pytest
from scipy import special, stats
from simulated import VIGNETTES, survey

import cutpoints as cp

DATA = survey(300)


def test_a_two_answer_model_of_two_groups_gives_the_textbook_test_of_an_odds_ratio():
    data = DATA.assign(agrees=(DATA["answer"] >= 3).astype(int))
    cells = data.groupby(["sex", "agrees"]).size().unstack().to_numpy()
    shares = cells[:, 1] / cells.sum(axis=1)
    z = np.diff(special.logit(shares))[0] / np.sqrt((1 / cells).sum())

    (row,) = cp.Ordinal("agrees ~ sex", data).fit().marginal_effects(at_least=1).tidy().itertuples()

    assert row.estimate == pytest.approx(shares[1] - shares[0])
    assert row.se == pytest.approx(np.sqrt((shares * (1 - shares) / cells.sum(axis=1)).sum()))
    assert row.p_value == pytest.approx(2 * stats.norm.sf(abs(z)), rel=1e-5)


def test_a_mean_score_matches_the_delta_method_written_out():
    fit = cp.Ordinal("answer ~ x", DATA).fit()
    scores = np.array([0, 10, 50, 100])

    def change(params):
        below = special.expit(params[1:, None] - params[0] * np.array([0, 1]))
        return np.diff(scores @ np.diff(below, axis=0, prepend=0, append=1))[0]

    params = fit.params.to_numpy()
    slopes = np.array([change(params + h) - change(params - h) for h in 1e-6 * np.eye(4)]) / 2e-6
    se = np.sqrt(slopes @ fit.vcov.to_numpy() @ slopes)
    (row,) = fit.contrast("x", 0, 1, scores=scores).tidy().itertuples()
    assert (row.estimate, row.se) == pytest.approx((change(params), se), rel=1e-6)
    assert row.p_value == pytest.approx(2 * stats.norm.sf(abs(row.estimate) / se), rel=1e-3)


@pytest.mark.parametrize("design", [{}, {"cluster": "school"}])
def test_an_interval_reaches_zero_at_the_level_of_the_p_value(design):
    fit = cp.Ordinal("answer ~ x + sex", DATA.head(120), **design).fit()
    p = fit.marginal_effects("sex", at_most=1).tidy()["p_value"].item()
    row = fit.marginal_effects("sex", at_most=1, level=1 - p).tidy()
    assert row[["low", "high"]].abs().min(axis=None) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("how", ["fit", "sample"])
def test_they_are_sums_over_the_answers(how):
    model = cp.Chopit("answer ~ x + sex", DATA, vignettes=VIGNETTES)
    result = model.fit() if how == "fit" else model.sample(seed=1)
    for ask in (result.marginal_effects, result.average_probabilities):
        each = ask(by="sex").tidy()["estimate"].to_numpy().reshape(-1, 4)
        assert ask(by="sex", at_least=3).tidy()["estimate"].tolist() == pytest.approx(
            each[:, 2:].sum(axis=1)
        )
        assert ask(by="sex", scores="mean").tidy()["estimate"].tolist() == pytest.approx(
            each @ [1, 2, 3, 4]
        )
    last = result.contrast("x", 0, 1, at_least=3).tidy().columns[-1]
    assert last == ("p_value" if how == "fit" else "p_positive")


def test_observed_shares_are_summed_too_and_a_certainty_is_refused():
    fit = cp.Ordinal("answer ~ x", DATA).fit()
    table = fit.average_probabilities(by="sex", at_least=3).tidy()
    assert table["observed"].tolist() == pytest.approx(
        (DATA["answer"] >= 3).groupby(DATA["sex"]).mean().tolist()
    )
    with pytest.raises(cp.ModelError, match="the same for every answer"):
        fit.marginal_effects(at_least=1)
