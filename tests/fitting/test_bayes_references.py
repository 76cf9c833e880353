"""Posteriors agree with long runs of NUTS and JAGS, within Monte Carlo error."""

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from support import bfi, reference

import cutpoints as cp

DATA_SETS = ["bfi", "empty_middle", "separation", "small_n"]
# 130 comparisons for each method: a gap of four standard errors is a real one.
MOST_ERRORS = 4


@pytest.mark.parametrize("method", ["auto", "independence", "hmc", "nuts"])
@pytest.mark.parametrize("suffix", ["", "_default_priors"])
@pytest.mark.parametrize("name", DATA_SETS)
def test_posterior_agrees(name, suffix, method):
    case = reference(f"bayes/{name}{suffix}")
    source, priors = case["data"], case["priors"]
    data = bfi() if name == "bfi" else pd.DataFrame(source["columns"])
    formula = f"answer ~ {' + '.join(priors['coefficient_sd'])}"
    model = cp.Ordinal(formula, data, levels=range(1, source["K"] + 1))
    posterior = model.sample(
        prior=None if suffix else cp.NormalPrior(priors["cut_sd"], cutpoints=priors["cut_sd"]),
        method=method,
        seed=1,
    )

    assert "Do not rely" not in str(posterior)
    labels = list(posterior.params.index)
    for key, expected in case["nuts"]["parameters"].items():
        label = posterior.cutpoints.index[int(key[3:]) - 1] if key.startswith("cut") else key
        draws = posterior.draws[..., labels.index(label)]
        # ArviZ's own error of an sd takes the mean's effective size, which can be far larger.
        squares = (draws - draws.mean()) ** 2 / (2 * draws.std())
        for statistic, ours, series, how in [
            ("mean", draws.mean(), draws, {"method": "mean"}),
            ("sd", draws.std(), squares, {"method": "mean"}),
            ("q2.5", np.quantile(draws, 0.025), draws, {"method": "quantile", "prob": 0.025}),
            ("q97.5", np.quantile(draws, 0.975), draws, {"method": "quantile", "prob": 0.975}),
        ]:
            error = np.hypot(array_stats.mcse(series, **how), expected[f"mcse_{statistic}"])
            assert abs(ours - expected[statistic]) < MOST_ERRORS * error, (key, statistic)
