"""Linear CHOPIT equals R's clm on stacked answers; stacked_clm/fit.R made the numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp

FOLDER = Path(__file__).parents[1] / "stacked_clm"


def our_label(name):
    head, _, tail = name.partition(".")
    if head == "log_scale":
        return "vignette_scale" if tail == "described" else f"vignette_scale[{tail}]"
    if "|" in head:
        return head if tail == "(Intercept)" else f"threshold[{head}]:{tail}"
    return head.removeprefix("own_") if head.startswith("own_") else f"vignette[{head}]"


@pytest.mark.parametrize("scale", ["fixed", "common", "each"])
def test_linear_chopit_equals_clm(scale):
    survey = pd.read_csv(FOLDER / "simulated_survey.csv")
    options = {"vignettes": ["v1", "v2", "v3"], "form": "linear", "vignette_scale": scale}
    fit = cp.Chopit("own ~ d1 + d2 + w", survey, **options).fit(robust=False)
    clm = pd.read_csv(FOLDER / "estimates.csv", index_col=[0, 1]).xs(scale)

    assert fit.loglik == pytest.approx(clm.loc["loglik", "estimate"], abs=1e-8)
    clm = clm.drop("loglik").rename(our_label)
    logged = clm.index.str.startswith("vignette_scale")
    clm.loc[logged, "estimate"] = np.exp(clm.loc[logged, "estimate"])
    clm.loc[logged, "se"] *= clm.loc[logged, "estimate"]
    assert fit.params.to_dict() == pytest.approx(clm["estimate"].to_dict(), abs=1e-6)
    assert fit.se.to_dict() == pytest.approx(clm["se"].to_dict(), rel=1e-5)
