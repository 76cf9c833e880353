"""The printed call is run, and must give the result that it was printed for."""

import numpy as np
import pandas as pd
import pytest
from simulated import MULTILEVEL, SINGLE_LEVEL, VIGNETTES, model, survey

import cutpoints as cp
from cutpoints.report.sections.repeating import python_call


def repeated(result, data):
    *call, _report = python_call(result._estimate, {}).splitlines()
    names = {"data": data}
    exec("\n".join(call), names)
    return names["result"]


@pytest.mark.parametrize("kind", [*SINGLE_LEVEL, *list(MULTILEVEL)[::2]])
def test_every_kind_of_fit(kind):
    data = survey(250)
    fit = model(kind, data).fit()

    pd.testing.assert_frame_equal(repeated(fit, data).tidy(), fit.tidy(), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("kind", ["hopit", "chopit", "two questions"])
def test_the_naive_model_has_a_call_of_its_own(kind):
    data = survey(250)
    naive = model(kind, data).fit().naive().result

    pd.testing.assert_frame_equal(repeated(naive, data).tidy(), naive.tidy())


@pytest.mark.parametrize(
    ("options", "how"),
    [
        ({"link": "cloglog", "levels": np.array([4, 3, 2, 1])}, {"robust": True}),
        ({"missing": {"Answer": {4}, "age": np.int64(30)}}, {"bias_reduction": True}),
        ({"missing": [4, np.nan], "levels": range(1, 4)}, {}),
        ({"weights": "weight", "cluster": "school", "strata": "sex"}, {}),
        ({"scale": "~ `it's age`:sex + {x * age} + np.log(`it's age`) + C(country)"}, {}),
        ({"vignettes": VIGNETTES, "thresholds": "~ 1", "link": "logit"}, {}),
    ],
)
def test_every_option(options, how):
    data = survey().assign(**{"it's age": lambda d: d["age"]})
    front = cp.Chopit if "vignettes" in options else cp.Ordinal
    fit = front("answer ~ x + age", data, **options).fit(**how)

    pd.testing.assert_frame_equal(repeated(fit, data).tidy(), fit.tidy(), check_exact=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prior": cp.NormalPrior(3, cutpoints=9), "method": "independence"},
        {"prior": {"coef": cp.NormalPrior(np.float64(3), mean=0.1)}},
        {"method": "nuts"},
    ],
)
def test_a_posterior_without_a_seed(options):
    data = survey(100)
    posterior = cp.Ordinal("answer ~ x", data).sample(draws=30, chains=2, **options)

    np.testing.assert_array_equal(repeated(posterior, data).draws, posterior.draws)
