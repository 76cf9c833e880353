"""Simulated vignette surveys with a known truth, drawn without any of cutpoints' own code."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Truth:
    """Four answers, with two dummies and a normal covariate in the mean and the thresholds.

    The defaults satisfy both assumptions, in the amended form at vignette scale 1.
    """

    respondents: int = 1000
    means: tuple[float, ...] = (-0.7, 0.3)
    scale: float = 1.0
    linear_first_cut: bool = False
    wider_gap: float = 0.0  # RC fails: added to d1's slope in the vignettes' first log gap
    shifts: tuple[float, ...] = ()  # VE fails: d1's effect on the leading vignettes
    asked: float = 1.0  # the share of respondents who are given the vignettes
    correlation: float = 0.0  # between the errors of one respondent, or of one cluster
    clusters: int = 0
    informative: bool = False  # who is sampled depends on their answers
    countries: int = 0

    @property
    def vignettes(self) -> list[str]:
        return [f"v{k + 1}" for k in range(len(self.means))]

    @property
    def formula(self) -> str:
        return "own ~ country" if self.countries else "own ~ d1 + d2 + w"

    @property
    def parameters(self) -> pd.Series:
        """The exponential model's true parameters, which need `linear_first_cut`."""
        cuts = -0.9 + np.exp(-0.2) * np.arange(3)
        values = {"d1": 0.4, "d2": -0.3, "w": 0.2, "vignette_scale": self.scale}
        slopes = {"1|2": (0.3, -0.2, 0.15), "2|3": (0.15, 0, 0.1), "3|4": (0, -0.1, 0.1)}
        for (label, row), cut in zip(slopes.items(), cuts, strict=True):
            names = (f"threshold[{label}]:{name}" for name in ("d1", "d2", "w"))
            values |= {label: cut, **dict(zip(names, row, strict=True))}
        means = zip(self.vignettes, self.means, strict=True)
        return pd.Series(values | {f"vignette[{name}]": mean for name, mean in means})

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        """Return one survey."""
        n = round(self.respondents * (1.4 if self.informative else 1))
        cluster = np.arange(n) % (self.clusters or n)
        d1, w = rng.random(n) < 0.5, rng.standard_normal(n)
        d2 = (rng.random(n) < 0.4)[cluster]
        survey = pd.DataFrame({"d1": 1.0 * d1, "d2": 1.0 * d2, "w": w, "cluster": cluster})
        squeeze = np.zeros(n)
        if self.countries:
            country = np.arange(n) % self.countries
            survey["country"] = pd.Categorical(country)
            d1, d2, w = country % 2, country % 3 == 0, np.linspace(-2, 2, self.countries)[country]
            squeeze = np.where(country % 7 == 3, -np.inf, 0)  # These never use the third answer.
        first = 0.3 * d1 - 0.2 * d2 + 0.15 * w
        first = (1 + first if self.linear_first_cut else np.exp(first)) - 1.9
        of_respondent = rng.standard_normal(n)

        def answers(mean: np.ndarray, scale: float, wider_gap: float) -> np.ndarray:
            second = first + np.exp(-0.2 + (0.15 + wider_gap) * d1 + 0.1 * w)
            third = second + np.exp(-0.2 - 0.1 * d2 + 0.1 * w + squeeze)
            common = rng.standard_normal(n)[cluster] if self.clusters else of_respondent
            error = np.sqrt(self.correlation) * common
            error += np.sqrt(1 - self.correlation) * rng.standard_normal(n)
            return 1.0 + (mean + scale * error > np.array([first, second, third])).sum(axis=0)

        survey["own"] = answers(0.4 * d1 - 0.3 * d2 + 0.2 * w, 1, 0)
        asked = rng.random(n) < self.asked
        for k, name in enumerate(self.vignettes):
            mean = self.means[k] + (self.shifts[k] if k < len(self.shifts) else 0) * d1
            survey[name] = np.where(asked, answers(mean, self.scale, self.wider_gap), np.nan)
        if not self.informative:
            return survey
        chance = np.where((survey["v1"] > 1) & (survey["d1"] == 1), 0.35, 0.8)
        return survey.assign(weight=1 / chance)[rng.random(n) < chance]
