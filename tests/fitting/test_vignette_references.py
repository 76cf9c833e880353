"""HOPIT and CHOPIT fits agree with independent implementations."""

import numpy as np
import pandas as pd
import pytest
from support import MEXCHN_VIGNETTES, assert_matches, mexchn, reference, shared_path

import cutpoints as cp

FORMULA = "xsayself ~ china + age + male + educyrs"


@pytest.mark.parametrize("form", ["linear", "exponential"])
@pytest.mark.parametrize("scale", ["common", "fixed", "each"])
def test_chopit_on_mexchn(form, scale):
    case = reference(f"vignettes/mexchn_chopit_{form}_{scale.replace('each', 'pervignette')}")
    options = {"missing": [0], "form": form, "vignette_scale": scale}
    model = cp.Chopit(FORMULA, mexchn(), vignettes=MEXCHN_VIGNETTES, **options)
    fit = model.fit(robust=False)

    assert fit.nobs == 922
    assert fit.loglik == pytest.approx(case["loglik"], abs=1e-6)
    assert_matches(fit, case["parameters"], form)
    if "se_sandwich_by_respondent" in case:
        # The reference has no small-sample factor.
        robust = model.fit(robust=True, small_sample=False).se["china"] * np.sqrt(921 / 922)
        assert robust == pytest.approx(case["se_sandwich_by_respondent"]["beta:china"], rel=1e-4)


def test_adjusting_reverses_the_sign_for_china():
    naive = cp.Ordinal(FORMULA, mexchn(), link="probit", missing=[0]).fit()
    adjusted = cp.Chopit(FORMULA, mexchn(), vignettes=MEXCHN_VIGNETTES, missing=[0]).fit()
    assert (round(naive.coef["china"], 2), round(adjusted.coef["china"], 2)) == (0.67, -0.36)


def test_a_zero_that_means_missing_is_refused():
    with pytest.raises(cp.DataError, match="missing="):
        cp.Chopit(FORMULA, mexchn(), vignettes=MEXCHN_VIGNETTES)


def amended(dummy):
    formula = FORMULA.replace("china", dummy)
    options = {"missing": [0], "form": "amended", "vignette_scale": "fixed"}
    return cp.Chopit(formula, mexchn(), vignettes=MEXCHN_VIGNETTES, **options)


def test_amended_form():
    case = reference("vignettes/mexchn_mexico_dummy_amended_score_tests")
    fit, parameters = amended("mexico").fit(robust=False), case["parameters"]

    assert fit.loglik == pytest.approx(case["loglik"], abs=1e-6)
    # The reference has an intercept in the mean where we have a constant in the first cut.
    intercept = parameters.pop("beta:const")["estimate"]
    assert fit.cutpoints.iloc[0] == pytest.approx(1 - intercept, abs=1e-5)
    alpha = parameters["alpha:xsay1"]["estimate"]
    assert fit.params["vignette[xsay1]"] == pytest.approx(alpha - intercept, abs=1e-5)
    assert_matches(fit, {k: v for k, v in parameters.items() if not k.startswith("alpha")})


def test_amended_form_goes_to_its_boundary():
    case = reference("vignettes/mexchn_amended_score_tests")
    with pytest.warns(cp.CutpointsWarning, match="no finite maximum.*china.*Recode"):
        fit = amended("china").fit(robust=False)

    assert fit.loglik == pytest.approx(case["loglik"], abs=1e-6)
    assert fit.params[~np.isfinite(fit.params)].to_dict() == {"threshold[1|2]:china": -np.inf}
    finite = ("beta:china", "gamma1:age", "gamma2:china")
    assert_matches(fit, {name: case["parameters"][name] for name in finite})


def test_hopit_on_the_simulated_health_survey():
    case = reference("vignettes/healthsurvey_hopit")
    terms = [name[5:-4] for name in case["parameters"] if name.startswith("beta")]
    fit = cp.Ordinal(
        f"health ~ {' + '.join(terms)}",
        pd.read_csv(shared_path("data/healthsurvey.csv")),
        link="probit",
        levels=["Excellent", "Very good", "Good", "Fair", "Poor"],
        thresholds="~ sex + ageclass + country",
    ).fit()

    assert fit.loglik == pytest.approx(case["loglik"], abs=1e-6)
    assert_matches(fit, case["parameters"])


@pytest.mark.parametrize("name", ["sleep", "selfcare", "freedom"])
def test_who_surveys_fit_with_no_options(name):
    data = cp.read(shared_path(f"data/{name}.csv"))
    vignettes = [column for column in data if column.startswith("vign")]
    predictors = [column for column in data if column not in (*vignettes, "self")]
    fit = cp.Chopit(f"self ~ {' + '.join(predictors)}", data, vignettes=vignettes).fit()

    assert np.isfinite(fit.se).all()
    assert fit.nobs == len(
        data.dropna(subset=predictors).dropna(subset=["self", *vignettes], how="all")
    )
