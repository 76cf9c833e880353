"""An ordered logit in statsmodels. As a script, it fits `y` in a CSV file and prints the table."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.miscmodels.ordinal_model import OrderedModel


def fit(data: pd.DataFrame, predictors: list[str]) -> Any:
    """Fit by BFGS, which was quicker here than L-BFGS and Newton."""
    model = OrderedModel(data["y"], data[predictors], distr="logit")
    return model.fit(method="bfgs", disp=False)


def estimates(result: Any) -> pd.DataFrame:
    """Return the coefficients and cut points. Its errors for the latter are those of log gaps."""
    table = pd.DataFrame({"estimate": result.params, "se": result.bse})
    cuts = table.index[result.model.k_vars :]
    table.loc[cuts, "estimate"] = result.model.transform_threshold_params(result.params)[1:-1]
    table.loc[cuts[1:], "se"] = np.nan
    return table.rename(lambda label: label.replace("/", "|"))


if __name__ == "__main__":
    survey = pd.read_csv(sys.argv[1])
    print(fit(survey, list(survey.columns.drop("y"))).summary())
