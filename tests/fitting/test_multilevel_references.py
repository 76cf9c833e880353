"""Multilevel fits agree with R's clmm, polished to its exact maximum."""

import numpy as np
import pandas as pd
import pytest
from support import assert_matches, classical_model, reference, shared_path

import cutpoints as cp

CASES = [
    *("wine_clmm_laplace", "wine_clmm_agq10", "soup_clmm_agq10"),
    *("soup_clmm_nested", "soup_clmm_slope", "verbagg_clmm_crossed"),
]


@pytest.mark.parametrize("name", CASES)
def test_fit_agrees_with_clmm(name):
    case = reference(f"classical/{name}")
    exact, fit = (
        case["exact"],
        classical_model(case).fit(quadrature=case["nAGQ"], small_sample=False),
    )
    estimates = exact["estimates"]["thresholds"] | exact["estimates"]["beta"]
    for group, effects in exact["estimates"]["random"].items():
        estimates[f"sd({group})"] = effects["sd"][0]
        for slope in effects["columns"][1:]:
            estimates[f"sd({group}):{slope}"] = effects["sd"][1]
            estimates[f"cor({group}):Intercept,{slope}"] = effects["cov"][0][1] / np.prod(
                effects["sd"]
            )

    assert fit.loglik == pytest.approx(exact["loglik"], abs=1e-5)
    assert fit.params.to_dict() == pytest.approx(estimates, abs=1e-5)
    errors = exact["se"]["thresholds"] | exact["se"]["beta"]
    assert fit.se[list(errors)].to_dict() == pytest.approx(errors, rel=1e-4)


def test_two_self_assessments_share_a_respondent_effect():
    case = reference("vignettes/chopitsim_random_effect")
    data = pd.read_csv(shared_path("data/chopitsim.csv"))
    vignettes = ["qvign1", "qvign2", "qvign3"]
    fit = cp.Chopit("qself1 + qself2 ~ age + country", data, vignettes=vignettes).fit(robust=False)

    assert fit.loglik == pytest.approx(case["loglik"], abs=1e-6)
    assert_matches(fit, case["parameters"])
