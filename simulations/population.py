"""Simulated populations: their surveys and their true values, with none of cutpoints' own code."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

People = Mapping[str, Any]  # A column, or one value for everyone, under each name.

ERRORS = {
    "logit": stats.logistic(),
    "probit": stats.norm(),
    "cloglog": stats.gumbel_l(),
    "loglog": stats.gumbel_r(),
    "cauchit": stats.cauchy(),
}
NODES, WEIGHTS = special.roots_hermitenorm(41)
WEIGHTS = WEIGHTS / WEIGHTS.sum()


def column(label: str, people: People) -> np.ndarray:
    """Return the column that a coefficient's label stands for."""
    if ":" in label:
        first, rest = label.split(":", 1)
        return column(first, people) * column(rest, people)
    if level := re.fullmatch(r"(\w+)\[T\.(\w+)]", label):
        return 1.0 * (np.asarray(people[level[1]]) == level[2])
    if square := re.fullmatch(r"I\((\w+) \*\* 2\)", label):
        return column(square[1], people) ** 2
    return np.asarray(people[label], dtype=float)


@dataclass(frozen=True)
class Groups:
    """Equal groups with normal effects. Each is a run of rows, unless they are `crossed`."""

    count: int
    sd: float
    slope: str = ""
    slope_sd: float = 0.0  # Independent of the intercept for a typical respondent.
    crossed: bool = False

    @property
    def slopes(self) -> dict[str, float]:
        return {self.slope: self.slope_sd} if self.slope else {}


@dataclass(frozen=True)
class Population:
    """A true model and a way to sample from it.

    Coefficients are keyed by the labels that a fit prints. Every predictor is centred inside, so
    that `shares` are those of a typical respondent, whose scale is 1.
    """

    n: int
    coef: Mapping[str, float]
    shares: Sequence[float] = (0.15, 0.2, 0.3, 0.2, 0.15)
    link: str = "logit"
    scale: Mapping[str, float] = field(default_factory=dict)
    thresholds: Mapping[str, Sequence[float]] = field(default_factory=dict)
    form: str = "exponential"
    groups: Mapping[str, Groups] = field(default_factory=dict)
    threshold_sd: Mapping[str, float] = field(default_factory=dict)  # By "person" or a grouping.
    minority: int = 0  # How many people are in a rare category.
    richest: float = 0.0  # One respondent's income, if it is extreme.
    clusters: int = 0
    correlation: float = 0.15  # Of the errors in a cluster, as a Gaussian copula.
    informative: bool = False  # Who is sampled depends on their answer.
    vignettes: Mapping[str, float] = field(default_factory=dict)
    vignette_scale: float = 1.0
    asked: float = 1.0  # The share who are given the vignettes.
    vignette_shifts: Mapping[str, float] = field(default_factory=dict)  # For women: VE fails.
    vignette_stretch: float = 1.0  # Of women's cut points for the vignettes: RC fails.

    def people(self, rng: np.random.Generator, n: int) -> dict[str, np.ndarray]:
        """Draw the predictors. `gdp` belongs to a cluster or to a group of the first grouping."""
        row = np.arange(n)
        found = {
            name: row % groups.count if groups.crossed else row * groups.count // n
            for name, groups in self.groups.items()
        }
        unit = next(iter(found.values())) if found else row * (self.clusters or n) // n
        wave = row - np.searchsorted(unit, unit)
        found |= {name: rng.normal(5, 1, n) for name in self.coef if re.fullmatch(r"x\d+", name)}
        return found | {
            "age": rng.integers(18, 81, n),
            "income": rng.lognormal(3.4, 0.7, n),
            "female": rng.integers(2, size=n),
            "year": rng.integers(2000, 2021, n),
            "region": rng.choice(list("abc"), n, p=[0.5, 0.3, 0.2]),
            "minority": np.zeros(n, dtype=int),
            "gdp": rng.lognormal(3, 0.4, unit.max() + 1)[unit],
            "cluster": unit,
            "stratum": unit % 4,
            "wave": wave,
            "item": np.char.add("q", wave.astype(str)),
        }

    @cached_property
    def centres(self) -> dict[str, float]:
        """The mean of each column, over many surveys."""
        rng = np.random.default_rng(0)
        surveys = [self.people(rng, self.n) for _ in range(1 + 20_000 // self.n)]
        slopes = [groups.slope for groups in self.groups.values() if groups.slope]
        return {
            label: float(np.mean([column(label, people) for people in surveys]))
            for label in (*self.coef, *self.scale, *self.thresholds, *slopes)
        }

    def centred(self, label: str, people: People | None) -> np.ndarray:
        """Return a column less its mean. Without `people`, the column is zero."""
        return np.atleast_1d((column(label, people) if people else 0.0) - self.centres[label])

    def linear(self, slopes: Mapping[str, Any], people: People | None) -> np.ndarray:
        """Return the sum of slopes times centred columns, with a row for each person."""
        terms = (self.centred(label, people)[:, None] * slope for label, slope in slopes.items())
        return sum(terms, np.zeros((1, 1)))

    def cuts(self, people: People | None) -> np.ndarray:
        """Return each person's cut points."""
        typical = self._typical_cuts
        moves = self.linear(self.thresholds, people) + np.zeros(len(typical))
        if self.form == "linear":
            return typical + moves
        first = moves[:, :1]
        if self.form == "amended":
            first = np.exp(first - self.linear(self.thresholds, None)[:, :1]) - 1
        steps = [typical[0] + first, np.diff(typical) * np.exp(moves[:, 1:])]
        return np.hstack(steps).cumsum(axis=1)

    @cached_property
    def _typical_cuts(self) -> np.ndarray:
        return ERRORS[self.link].ppf(np.cumsum(self.shares)[:-1] / np.sum(self.shares))

    def probabilities(self, people: People, cuts_of: People | None = None) -> np.ndarray:
        """Return each person's chance of each answer, averaged over the groups' effects."""
        room = self.cuts(cuts_of or people) - self.linear(self.coef, people)
        scale = np.exp(self.linear(self.scale, people))
        below = ERRORS[self.link].cdf
        if self.groups or self.threshold_sd:
            groups = self.groups.values()
            variance = sum(each.sd**2 + self.linear(each.slopes, people) ** 2 for each in groups)
            variance += sum(sd**2 for sd in self.threshold_sd.values())
            effects = NODES[:, None, None] * np.sqrt(variance)
            cumulative = np.tensordot(WEIGHTS, below((room - effects) / scale), axes=1)
        else:
            cumulative = below(room / scale)
        return np.diff(cumulative, prepend=0, append=1)

    def parameters(self, people: People) -> dict[str, float]:
        """Return the true parameters, under the labels and in the units that a fit prints."""
        unit = np.exp(self._where_reported(self.scale, people))
        origin = self.linear(self.coef, None).item()
        names = [f"{low}|{high}" for low, high in pairwise(range(1, len(self.shares) + 1))]
        found = {label: slope / unit for label, slope in self.coef.items()}
        if len(names) <= 10:  # On a longer scale some answers go unused, and so do their labels.
            cuts = (self.cuts(None)[0] - origin) / unit
            found |= {names[j]: cuts[j] for j in (0, len(names) // 2, -1)}
        found |= {f"scale:{label}": slope for label, slope in self.scale.items()}
        for label, slopes in self.thresholds.items():
            for j, (name, slope) in enumerate(zip(names, slopes, strict=True)):
                is_log = self.form == "amended" or (j and self.form == "exponential")
                found[f"threshold[{name}]:{label}"] = slope if is_log else slope / unit
        for name, groups in self.groups.items():
            moved = self._where_reported(groups.slopes, people)
            found[f"sd({name})"] = np.hypot(groups.sd, moved) / unit
            if groups.slope:
                found[f"sd({name}):{groups.slope}"] = groups.slope_sd / unit
        found |= {f"threshold_sd({name})": sd / unit for name, sd in self.threshold_sd.items()}
        found |= {
            f"vignette[{name}]": (mean - origin) / unit for name, mean in self.vignettes.items()
        }
        found |= {f"vignette[{name}]:female": d / unit for name, d in self.vignette_shifts.items()}
        return found | ({"vignette_scale": self.vignette_scale / unit} if self.vignettes else {})

    def _where_reported(self, slopes: Mapping[str, float], people: People) -> float:
        """Return `linear` at zero, or at the survey's means if zero is over 4 sds from them."""
        columns = [column(label, people) for label in slopes]
        is_far = any(abs(values.mean()) > 4 * values.std() for values in columns)
        return float(self.linear(slopes, people if is_far else None).mean())

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        """Return one survey."""
        n = self.n * (2 if self.informative else 1)
        people = self.people(rng, n)
        chosen = rng.permutation(n)
        people["minority"][chosen[: self.minority]] = 1
        if self.richest:
            people["income"][chosen[-1]] = self.richest

        def errors() -> np.ndarray:
            normal = rng.standard_normal(n)
            if self.clusters:
                shared = rng.standard_normal(self.clusters)[people["cluster"]]
                normal = np.sqrt(1 - self.correlation) * normal + np.sqrt(self.correlation) * shared
            return ERRORS[self.link].ppf(special.ndtr(normal))

        def answers(latent: np.ndarray, cuts: np.ndarray) -> np.ndarray:
            return 1 + (latent[:, None] > cuts).sum(axis=1)

        latent = self.linear(self.coef, people)[:, 0]
        latent = latent + np.exp(self.linear(self.scale, people)[:, 0]) * errors()
        for name, groups in self.groups.items():
            intercept, slope = rng.standard_normal((2, groups.count))[:, people[name]]
            people[f"level of {name}"] = groups.sd * intercept
            latent += groups.sd * intercept
            if groups.slope:
                latent += groups.slope_sd * slope * self.centred(groups.slope, people)
        cuts, female = self.cuts(people), people["female"]
        for name, sd in self.threshold_sd.items():
            people[f"shift of {name}"] = sd * rng.standard_normal(n)[people.get(name, np.arange(n))]
            cuts = cuts + people[f"shift of {name}"][:, None]
        people["answer"] = answers(latent, cuts)

        asked = rng.random(n) < self.asked
        cuts = cuts * self.vignette_stretch ** female[:, None]
        for name, mean in self.vignettes.items():
            seen = mean + self.vignette_shifts.get(name, 0) * female
            people[name] = np.where(
                asked, answers(seen + self.vignette_scale * errors(), cuts), np.nan
            )

        if not self.informative:
            return pd.DataFrame(people | {"weight": rng.lognormal(0, 0.5, n)})
        lean = (people["answer"] - (len(self.shares) + 1) / 2) * (2 * female - 0.7)
        chance = 0.2 + 0.6 * special.expit(lean)
        return pd.DataFrame(people | {"weight": 1 / chance})[rng.random(n) < chance]
