"""Fits agree with R's ordinal, rms and survey packages."""

import numpy as np
import pandas as pd
import pytest
from support import classical_model, reference

LINKS = ["logit", "probit", "cloglog", "loglog", "cauchit"]
CASES = [
    *(f"{data}_{link}" for data in ("wine", "wvs") for link in LINKS),
    *("housing_weights", "housing_nominal", "beps_offset", "wine_equidistant", "wine_symmetric"),
    *("soup_scale", "soup_nominal_scale", "soup_symmetric", "wvs_nominal", "wvs_scale"),
    *("cps_orm_logit", "cps_orm_cloglog", "slid_orm_probit", "ces_svyolr", "nhanes_svyolr"),
]


def labelled(block, fit):
    """Flatten a reference's estimates or errors under our labels."""
    cuts = block["thresholds"]
    values = dict(zip(fit.cutpoints.index, cuts, strict=True)) if isinstance(cuts, list) else cuts
    values = values | block["beta"] | {f"scale:{k}": v for k, v in block.get("scale", {}).items()}
    for name, slopes in block.get("nominal", {}).items():
        values |= {f"threshold[{cut}]:{name}": slope for cut, slope in slopes.items()}
    return values


@pytest.mark.parametrize("name", CASES)
def test_fit_agrees_with_r(name):
    case = reference(f"classical/{name}")
    expected = case | case.get("exact", {})
    fit = classical_model(case).fit(small_sample=False)

    assert fit.nobs == case["nobs"]
    survey = case.get("weight_type") == "sampling"
    assert fit.loglik == pytest.approx(
        expected["loglik"], **({"rel": 1e-10} if survey else {"abs": 1e-6})
    )
    assert fit.params.to_dict() == pytest.approx(labelled(expected["estimates"], fit), abs=1e-6)
    assert fit.se.to_dict() == pytest.approx(labelled(expected["se"], fit), rel=1e-6)
    assert np.sqrt(np.diag(fit.vcov)) == pytest.approx(fit.se.to_numpy(), rel=1e-9)
    if not survey:
        assert fit.aic == pytest.approx(2 * case["n_params"] - 2 * expected["loglik"], abs=1e-5)


@pytest.mark.parametrize("name", ["wine_logit", "wvs_probit", "nhanes_svyolr"])
def test_covariance_agrees_with_r(name):
    case = reference(f"classical/{name}")
    order = case["parameter_order"]
    expected = np.array((case | case.get("exact", {}))["vcov"])
    vcov = classical_model(case).fit(small_sample=False).vcov.loc[order, order]
    assert vcov.to_numpy() == pytest.approx(expected, abs=1e-6 * expected.max())


@pytest.mark.parametrize("name", ["wvs_robust", "soup_cluster"])
def test_sandwich_errors_agree_with_r(name):
    case = reference(f"classical/{name}")
    fit = classical_model(case).fit(robust=True, small_sample=False)
    assert fit.se.to_dict() == pytest.approx(case["robust"]["se_adjusted"], rel=1e-6)


@pytest.mark.parametrize("name", ["ces_svyolr", "nhanes_svyolr"])
def test_survey_intervals_use_the_design_degrees_of_freedom(name):
    from scipy import stats

    case = reference(f"classical/{name}")
    table = classical_model(case).fit(small_sample=False).tidy()
    reach = (table["high"] - table["estimate"]) / table["se"]
    assert reach.to_numpy() == pytest.approx(stats.t.ppf(0.975, case["design_df"]))


@pytest.mark.parametrize("name", ["wine_predict", "soup_scale_predict"])
def test_predictions_agree_with_r(name):
    case = reference(f"classical/{name}")
    expected, fit = case["predictions"], classical_model(case).fit(small_sample=False)
    rows = pd.DataFrame(expected["newdata"])
    each, upto = fit.predict_intervals(rows), fit.predict_intervals(rows, cumulative=True)

    assert fit.predict(rows).to_numpy() == pytest.approx(np.array(expected["prob"]), abs=1e-6)
    pairs = {"prob_se": each["se"], "lower": each["low"], "upper": each["high"]}
    for key, values in (pairs | {"cum_prob": upto["estimate"], "cum_prob_se": upto["se"]}).items():
        assert values.to_numpy() == pytest.approx(np.ravel(expected[key]), abs=1e-6), key
