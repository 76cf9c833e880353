"""Simulated surveys with known parameters, made without cutpoints."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

CUTS = pd.Series([-1.5, -0.5, 0.4, 1.4], index=["1|2", "2|3", "3|4", "4|5"])


@dataclass(frozen=True)
class Survey:
    """Answers `y`, their predictors, and true values under the labels that cutpoints uses."""

    data: pd.DataFrame
    predictors: list[str]
    truth: pd.Series

    @property
    def formula(self) -> str:
        """Return the formula of the fixed effects."""
        return "y ~ " + " + ".join(self.predictors)


def plain(rows: int, columns: int, link: str = "logit") -> Survey:
    """Return five-point answers from an ordered logit or probit."""
    rng, data, slopes, mean = _respondents(rows, columns)
    noise = rng.logistic(size=rows) if link == "logit" else rng.normal(size=rows)
    data["y"] = _answers(mean + noise)
    return _survey(data, slopes, CUTS)


def unequal_scale(rows: int, columns: int) -> Survey:
    """Return logit answers whose spread depends on x1 and x2."""
    rng, data, slopes, mean = _respondents(rows, columns)
    scale = np.exp(0.3 * data["x1"] - 0.2 * data["x2"]).to_numpy()
    data["y"] = _answers(mean + scale * rng.logistic(size=rows))
    return _survey(data, slopes, CUTS, pd.Series({"scale:x1": 0.3, "scale:x2": -0.2}))


def partial_odds(rows: int, columns: int) -> Survey:
    """Return logit answers in which z1 and z2 move each cut point by its own amount."""
    rng, data, slopes, mean = _respondents(rows, columns)
    data["z1"], data["z2"] = rng.integers(2, size=rows), rng.uniform(-1, 1, rows)
    shifts = pd.DataFrame([[0.3, 0.1, 0, -0.2], [-0.2, 0, 0.1, 0.3]], ["z1", "z2"], CUTS.index)
    cuts = CUTS.to_numpy() + (data[shifts.index] @ shifts).to_numpy()
    data["y"] = _answers(mean + rng.logistic(size=rows), cuts)
    return _survey(data, slopes, CUTS, _threshold_slopes(shifts))


def many_values(rows: int, columns: int, values: int) -> Survey:
    """Return a logistic outcome cut into `values` equally common values."""
    rng, data, slopes, mean = _respondents(rows, columns)
    data["y"] = 1 + pd.qcut(mean + rng.logistic(size=rows), values, labels=False)
    return _survey(data, slopes)


def grouped(rows: int, groups: int, *, slope: bool = False, crossed: int = 0) -> Survey:
    """Return logit answers with an intercept for g, and a slope on x1 or a crossed factor h."""
    rng, data, slopes, mean = _respondents(rows, 4)
    data["g"] = member = rng.permutation(rows) % groups
    first, second = rng.normal(size=(2, groups))
    mean += 0.8 * first[member]
    spreads = {"sd(g)": 0.8}
    if slope:
        mean += 0.5 * (0.3 * first + np.sqrt(1 - 0.3**2) * second)[member] * data["x1"].to_numpy()
        spreads |= {"sd(g):x1": 0.5, "cor(g):Intercept,x1": 0.3}
    if crossed:
        data["h"] = other = rng.permutation(rows) % crossed
        mean += 0.5 * rng.normal(size=crossed)[other]
        spreads["sd(h)"] = 0.5
    data["y"] = _answers(mean + rng.logistic(size=rows))
    return _survey(data, slopes, CUTS, pd.Series(spreads))


def slider(rows: int, columns: int) -> Survey:
    """Return answers on a slider from 0 to 100, here numbered from 1."""
    rng, data, slopes, mean = _respondents(rows, columns)
    cuts = np.linspace(-3.5, 3.5, 100)
    data["y"] = 1 + pd.factorize(_answers(mean + rng.logistic(size=rows), cuts), sort=True)[0]
    return _survey(data, slopes)


def panel(people: int, waves: int) -> Survey:
    """Return logit answers in which each person g has a level and a trend in the wave x1."""
    rng, data, slopes, _ = _respondents(people * waves, 2)
    data["g"], data["x1"] = np.divmod(np.arange(len(data)), waves)
    level, trend = rng.normal(size=(2, people))[:, data["g"]]
    mean = data[slopes.index] @ slopes - 1 + 1.2 * level + 0.4 * trend * data["x1"]
    data["y"] = _answers(mean.to_numpy() + rng.logistic(size=len(data)))
    return _survey(data, slopes)


def crossed_slopes(people: int, items: int) -> Survey:
    """Return seven-point answers of each person g to each item h, both with a slope on x1."""
    rng, data, slopes, mean = _respondents(people * items, 1)
    data["g"], data["h"] = np.divmod(np.arange(len(data)), items)
    for group, spread in (("g", 1.0), ("h", 0.6)):
        level, slope = spread * rng.normal(size=(2, data[group].max() + 1))[:, data[group]]
        mean += level + 0.4 * slope * data["x1"].to_numpy()
    data["y"] = _answers(mean + rng.logistic(size=len(data)), np.linspace(-2.5, 2.5, 6))
    return _survey(data, slopes)


def battery(people: int, items: int) -> pd.DataFrame:
    """Return logit answers to five-point items q1, q2, ... that measure one trait."""
    rng = np.random.default_rng([people, items])
    trait, loadings = rng.normal(size=people), np.linspace(0.8, 2, items)
    answers = [_answers(loading * trait + rng.logistic(size=people)) for loading in loadings]
    return pd.DataFrame({f"q{number}": each for number, each in enumerate(answers, start=1)})


def with_vignettes(rows: int, columns: int, vignettes: int, shift_sd: float = 0.0) -> Survey:
    """Return a probit self-assessment and answers v1, v2, ... to vignettes, lowest first.

    Every predictor shifts all cut points, and only the dummy x1 changes their gaps, so the linear
    and the exponential form are both true. `truth` has the values that the two share.
    """
    rng, data, slopes, _ = _respondents(rows, columns)
    data["x1"] = rng.integers(2, size=rows)
    shifts = np.outer(np.linspace(0.2, -0.1, columns), np.ones(len(CUTS)))
    shifts[0] += [0, 0.1, 0.2, 0.1]
    design = data.to_numpy()
    cuts = CUTS.to_numpy() + design @ shifts
    shared = {"vignette_scale": 0.8}
    if shift_sd:
        cuts += rng.normal(0, shift_sd, (rows, 1))
        shared["threshold_sd(person)"] = shift_sd
    data["y"] = _answers(design @ slopes.to_numpy() + rng.normal(size=rows), cuts)
    for number, level in enumerate(np.linspace(-0.9, 0.9, vignettes), start=1):
        data[f"v{number}"] = _answers(rng.normal(level, 0.8, rows), cuts)
        shared[f"vignette[v{number}]"] = level
    return _survey(data, slopes, CUTS, pd.Series(shared))


def _respondents(
    rows: int, columns: int
) -> tuple[np.random.Generator, pd.DataFrame, pd.Series, np.ndarray]:
    """Return correlated predictors, made in place so as not to raise the peak of memory."""
    rng = np.random.default_rng([rows, columns])
    values = rng.normal(size=(columns, rows))
    values += 0.5 * rng.normal(size=rows)
    names = [f"x{number}" for number in range(1, columns + 1)]
    slopes = pd.Series(np.linspace(1.0, -0.9, columns) / np.sqrt(columns), index=names)
    data = pd.DataFrame(values.T, columns=names, copy=False)
    return rng, data, slopes, slopes.to_numpy() @ values


def _answers(latent: np.ndarray, cuts: np.ndarray | pd.Series = CUTS) -> np.ndarray:
    return 1 + (latent[:, None] > np.asarray(cuts)).sum(axis=1)


def _threshold_slopes(shifts: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            f"threshold[{cut}]:{term}": shifts.loc[term, cut]
            for cut in shifts
            for term in shifts.index
        }
    )


def _survey(data: pd.DataFrame, slopes: pd.Series, *others: pd.Series) -> Survey:
    return Survey(data, list(slopes.index), pd.concat([slopes, *others]))
