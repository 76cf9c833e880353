"""A scenario, and one trial of it: a survey and its analysis through the public API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import cutpoints as cp
from simulations import publishing
from simulations.population import People, Population


@dataclass(frozen=True)
class Scenario:
    """A population, the call that analyses it, and what to check. A row of the study."""

    name: str
    population: Population
    predictors: str  # The right side of the formula.
    checks: tuple[str, ...]  # Keys of `checks.CHECKS`.
    repeats: int
    model: Mapping[str, Any] = field(default_factory=dict)  # Arguments of the model.
    fit: Mapping[str, Any] = field(default_factory=dict)
    sample: Mapping[str, Any] | None = None  # If given, the posterior is checked in place of a fit.
    publish: str = ""  # The function of `publishing` to apply to the survey.
    null: str = "region"  # A term of the formula that has no effect.
    may_withhold: str = ""  # A pattern for the cells that the data often cannot support.
    may_overcover: bool = False  # A prior centred on the truth should cover too often.
    wrong: bool = False  # The model is false on purpose, so the figures have no target.


@dataclass
class Trial:
    """One survey of a scenario."""

    scenario: Scenario
    number: int

    @property
    def truth(self) -> Population:
        return self.scenario.population

    @cached_property
    def data(self) -> pd.DataFrame:
        return self.truth.draw(np.random.default_rng([self.number, *self.scenario.name.encode()]))

    @cached_property
    def people(self) -> People:
        return {name: self.data[name].to_numpy() for name in self.data}

    @cached_property
    def result(self) -> Any:
        return self.estimate(self.scenario.predictors)

    @cached_property
    def published(self) -> Any:
        if not (name := self.scenario.publish):
            return self.data
        return getattr(publishing, name)(self.data, np.random.default_rng(self.number))

    def estimate(self, predictors: str) -> Any:
        """Fit or sample the scenario's model, with these predictors."""
        scenario, truth = self.scenario, self.truth
        options = {"link": truth.link, "levels": range(1, len(truth.shares) + 1), **scenario.model}
        if truth.vignettes:
            options["vignettes"] = list(truth.vignettes)
        kind = cp.Chopit if truth.vignettes else cp.Ordinal
        model = kind(f"answer ~ {predictors}", self.published, **options)
        if scenario.sample is None:
            return model.fit(**scenario.fit)
        return model.sample(seed=self.number, **scenario.sample)

    def average(self, probabilities: np.ndarray, among: Any = True) -> np.ndarray:
        """Average over the respondents, with their weights if the model has them."""
        n = len(self.data)
        weights = self.people["weight"] if "weights" in self.scenario.model else np.ones(n)
        rows = np.broadcast_to(probabilities, (n, probabilities.shape[1]))
        return np.average(rows, axis=0, weights=weights * among)

    def shares_at(self, **values: Any) -> np.ndarray:
        """Return the true answer shares if every respondent had these values."""
        return self.average(self.truth.probabilities({**self.people, **values}))
