"""Coverage and size of `cp.shares`, with no model: `python -m simulations.shares [SURVEYS]`."""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtr

import cutpoints as cp

CUTS, LEVELS = np.array([-2.2, -1.2, -0.3, 0.8]), [1, 2, 3, 4, 5]
SHARES = np.diff([0, *ndtr(CUTS), 1])
CORRELATION = 0.15
# The clusters in each group (or the people, if there are none), and the sd of the log weights.
DESIGNS = {
    "Groups of 3, 8 and 100": ([3, 8, 100], False, 0),
    "The same, weighted": ([3, 8, 100], False, 0.8),
    "Groups of 40, 150 and 400, weighted": ([40, 150, 400], False, 0.8),
    "Groups of 3 and 5 clusters": ([3, 5], True, 0),
    "Groups of 5 and 25 clusters, weighted": ([5, 25], True, 0.5),
}


def survey(rng: np.random.Generator, units: list[int], clustered: bool, sd: float) -> pd.DataFrame:
    """Draw groups that do not differ. Clusters are unequal, with about 24 people each."""
    sizes = rng.lognormal(3, 0.6, sum(units)).clip(3).astype(int) if clustered else 1
    unit = np.repeat(np.arange(sum(units)), sizes)
    latent = np.sqrt(CORRELATION) * rng.normal(size=sum(units))[unit]
    latent += np.sqrt(1 - CORRELATION) * rng.normal(size=len(unit))
    group, weight = np.repeat(range(len(units)), units)[unit], rng.lognormal(0, sd, len(unit))
    answer = np.searchsorted(CUTS, latent) + 1
    return pd.DataFrame({"answer": answer, "group": group, "unit": unit, "weight": weight})


def study(units: list[int], clustered: bool, sd: float, surveys: int) -> dict[str, str]:
    """Return the range of coverage over groups and answers, and the size of the tests."""
    rng, found = np.random.default_rng(1), {}
    design = {"cluster": "unit" if clustered else None, "weights": "weight" if sd else None}
    drawn = [survey(rng, units, clustered, sd) for _ in range(surveys)]
    for name, scores, truth in (("shares", None, SHARES), ("mean", "mean", SHARES @ LEVELS)):
        covers, rejects = [], []
        for data in drawn:
            result = cp.shares(data, "answer", "group", scores=scores, levels=LEVELS, **design)
            table = result.tidy()
            true = np.resize(truth, len(table))
            covers.append((table["low"] <= true) & (true <= table["high"]))
            rejects.append(result.test().table["p_value"].iloc[0] <= 0.05)
        coverage = np.mean(covers, axis=0)
        found[f"{name} covered"] = f"{coverage.min():.1%} to {coverage.max():.1%}"
        found[f"{name} test"] = f"{np.mean(rejects):.1%}"
    return found


if __name__ == "__main__":
    for title, design in DESIGNS.items():
        print(title, study(*design, int(sys.argv[1]) if sys.argv[1:] else 600), flush=True)
