"""What a survey's makers do before they publish it. None of this is cutpoints' own code."""

import numpy as np
import pandas as pd
from scipy.linalg import hadamard

_IMPUTED = ["age", "income", "female", "region"]


def jackknife(data: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Add a replicate weight that leaves out each cluster."""
    clusters = data["cluster"].unique()
    kept = {f"rep{k}": data["weight"] * (data["cluster"] != k) for k in clusters}
    return pd.concat([data, pd.DataFrame(kept) * len(clusters) / (len(clusters) - 1)], axis=1)


def fay(data: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Add Fay's replicates with rho = 0.5, for up to 31 pairs of clusters."""
    pair, half = np.divmod(data["cluster"].to_numpy() % 62, 2)
    factors = 1 + 0.5 * hadamard(32)[1 + pair] * (2 * half - 1)[:, None]
    weights = pd.DataFrame(factors, data.index).mul(data["weight"], axis=0)
    return pd.concat([data, weights.add_prefix("rep")], axis=1)


def imputed(data: pd.DataFrame, rng: np.random.Generator, count: int = 5) -> list[pd.DataFrame]:
    """Lose the predictors of 30%, more at high answers, and fill them in `count` times.

    Donors gave the same answer, and are drawn by the approximate Bayesian bootstrap.
    """
    answer = data["answer"].to_numpy()
    lost = rng.random(len(data)) < 0.1 + 0.4 * (answer - 1) / (answer.max() - 1)
    tables = []
    for _ in range(count):
        donor = np.arange(len(data))
        for value in np.unique(answer):
            known, gaps = (np.flatnonzero((answer == value) & rows) for rows in (~lost, lost))
            donor[gaps] = rng.choice(rng.choice(known, len(known)), len(gaps))
        tables.append(data.assign(**{name: data[name].to_numpy()[donor] for name in _IMPUTED}))
    return tables


def by_population(data: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Multiply each country's weights by its size, which is larger where answers are higher."""
    return data.assign(
        weight=data["weight"] * 20 ** data.groupby("country")["answer"].transform("mean")
    )
