"""Two partial profiles, compared over the respondents' other predictors."""

import numpy as np
import pytest
from scipy import stats
from simulated import survey

import cutpoints as cp

HE, SHE = {"sex": "male"}, {"sex": "female"}


def by_hand(fit, data):
    first, second = (fit.predict(data.assign(**one)).to_numpy() for one in (HE, SHE))
    higher = (first[:, 1:] * second.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return np.average(higher, weights=data["weight"])


@pytest.mark.parametrize("rows", [200, 3000])
def test_it_is_the_weighted_mean_over_the_respondents(rows):
    data = survey(rows)
    fit = cp.Ordinal("answer ~ sex * x + age", data, weights="weight").fit()
    found = fit.versus(HE, SHE)
    assert found.answer_higher == pytest.approx(by_hand(fit, data))
    assert found.averaged == ("x", "age")


def test_a_probit_gives_agresti_and_kateris_closed_form():
    fit = cp.Ordinal("answer ~ sex + x", survey(), link="probit").fit()
    z = fit.coef["sex[T.male]"] / np.sqrt(2)
    se = stats.norm.pdf(z) * fit.se["sex[T.male]"] / np.sqrt(2)
    row = fit.versus(HE, SHE).tidy().loc["latent_higher"]
    assert (row["estimate"], row["se"]) == pytest.approx((stats.norm.cdf(z), se))


def test_the_subsample_gives_the_error_of_all_the_rows(monkeypatch):
    fit = cp.Ordinal("answer ~ sex * x + age", survey(1000)).fit()
    whole = fit.versus(HE, SHE).tidy()["se"].dropna()
    monkeypatch.setattr("cutpoints.analysis.predict.versus._PAIRS_FOR_FIT", 256)
    assert fit.versus(HE, SHE).tidy()["se"].dropna().tolist() == pytest.approx(whole, rel=0.02)


def test_a_misspelt_predictor_is_not_averaged_over():
    fit = cp.Ordinal("answer ~ sex + age", survey()).fit()
    with pytest.raises(cp.DataError, match=r"'agee'.*age"):
        fit.versus(HE | {"agee": 30}, SHE)
