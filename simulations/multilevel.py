"""Recovery and coverage of multilevel fits, for groups of 2 and of 1,000.

Run `python -m simulations.multilevel`. It prints the table of docs/multilevel.md.
"""

import argparse

import numpy as np
import pandas as pd

import cutpoints as cp
from cutpoints.progress import progress

DESIGNS = {"1,000 groups of 2": (1_000, 2), "40 groups of 1,000": (40, 1_000)}
TRUTH = pd.Series({"person": 0.5, "place": -0.4, "1|2": -1.0, "sd(group)": 0.8})


def one_survey(groups: int, size: int, seed: int) -> pd.DataFrame:
    """Fit a simulated survey with a predictor at each level."""
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(groups), size)
    people = {
        "group": group,
        "person": rng.standard_normal(len(group)),
        "place": rng.standard_normal(groups)[group],
    }
    data = cp.simulate(
        people,
        coef=TRUTH[["person", "place"]].to_dict(),
        cutpoints=[TRUTH["1|2"], 0, 1.2],
        group_sd={"group": TRUTH["sd(group)"]},
        seed=seed,
    )
    table = cp.Ordinal("answer ~ person + place + (1 | group)", data).fit().tidy().loc[TRUTH.index]
    return table.assign(covers=(table["low"] <= TRUTH) & (table["high"] >= TRUTH))


def size_of_variance_test(seed: int) -> bool:
    """Say whether the test rejects, for 200 groups of 5 that do not differ."""
    data = cp.simulate(1_000, coef={"x": 0.5}, cutpoints=[-1, 0, 1.2], seed=seed)
    fit = cp.Ordinal("answer ~ x + (1 | group)", data.assign(group=data.index // 5)).fit()
    return bool(fit.test_variances().tidy()["p_value"].item() < 0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=500)
    seeds = range(parser.parse_args().replications)
    print("| Design | Parameter | Truth | Mean estimate | Coverage |\n|---|---|--:|--:|--:|")
    for name, design in DESIGNS.items():
        tables = []
        with progress(name, len(seeds)) as advance:
            for seed in seeds:
                tables.append(one_survey(*design, seed))
                advance(1)
        means = pd.concat(tables).groupby(level=0)[["estimate", "covers"]].mean()
        for label, truth in TRUTH.items():
            estimate, covers = means.loc[label]
            shown = str(label).replace("|", r"\|")
            print(f"| {name} | `{shown}` | {truth} | {estimate:.3f} | {covers:.1%} |")
    rejected = np.mean([size_of_variance_test(seed) for seed in seeds])
    print(f"\nThe test of a variance rejects {rejected:.1%} of true nulls at the 5% level.")


if __name__ == "__main__":
    main()
