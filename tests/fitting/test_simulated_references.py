"""Models whose other references need outside data agree with R on a simulated survey."""

from pathlib import Path

import pandas as pd
import pytest
from support import reference

import cutpoints as cp

SURVEY = pd.read_csv(Path(__file__).parents[1] / "stacked_clm" / "simulated_survey.csv")
FORMULA, VIGNETTES = "own ~ d1 + d2 + w", ["v1", "v2", "v3"]
MODELS = {
    "hopit": lambda: cp.Ordinal("own ~ w", SURVEY, link="probit", thresholds="~ d1 + d2"),
    "chopit_exponential": lambda: cp.Chopit(FORMULA, SURVEY, vignettes=VIGNETTES),
    "chopit_amended": lambda: cp.Chopit(
        FORMULA, SURVEY, vignettes=VIGNETTES, form="amended", vignette_scale="fixed"
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_threshold_models_agree_with_their_likelihood_written_in_r(name):
    case, fit = reference(f"simulated/{name}"), MODELS[name]().fit(robust=False, small_sample=False)
    assert fit.loglik == pytest.approx(case["loglik"], abs=1e-7)
    assert fit.params.to_dict() == pytest.approx(case["params"], abs=1e-6)
    assert fit.se.to_dict() == pytest.approx(case["se"], rel=1e-5)


def test_a_stratified_cluster_sample_agrees_with_svyolr():
    case, row = reference("simulated/svyolr"), SURVEY.index
    data = SURVEY.assign(stratum=row % 5, unit=row % 4, weight=1 + row % 7)
    model = cp.Ordinal(FORMULA, data, weights="weight", cluster="unit", strata="stratum")
    fit = model.fit(small_sample=False)
    assert fit.params.to_dict() == pytest.approx(case["params"], abs=1e-6)
    assert fit.se.to_dict() == pytest.approx(case["se"], rel=1e-5)
