"""The default prior's posterior mode for a matrix of features, which always exists."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.data.coding import Coding
from cutpoints.data.design import Design
from cutpoints.data.formula import column_term
from cutpoints.data.formula.matrix import refuse_too_many
from cutpoints.data.weights import Weights
from cutpoints.errors import ModelError
from cutpoints.fitting.starts import starting_points
from cutpoints.inference.target import find_mode
from cutpoints.likelihood.links import Array
from cutpoints.model.layout import Designs, ParameterLayout
from cutpoints.model.priors.density import with_prior
from cutpoints.model.problem import Problem
from cutpoints.model.rows import ModelData
from cutpoints.model.spec import ModelSpec
from cutpoints.parallel import one_blas_thread

MAX_CLASSES = 500


@dataclass(frozen=True)
class MAPEstimate:
    """A plain model's parameters, without its data."""

    layout: ParameterLayout
    theta: Array

    @classmethod
    def find(cls, features: Array, codes: Array, counts: Array, link: str) -> "MAPEstimate":
        """Fit answers coded from zero. The counts need not be whole numbers."""
        if codes.max() >= MAX_CLASSES:
            raise ModelError(
                f"There are {codes.max() + 1:,} different labels, and the limit is {MAX_CLASSES}. "
                "Put them into bands, or fit cutpoints.Ordinal by maximum likelihood."
            )
        frame = _named(features)
        mean = tuple(map(column_term, frame.columns))
        refuse_too_many(len(mean), mean)
        levels = tuple(range(codes.max() + 1))
        spec = ModelSpec.of_question("y", mean, link=link)
        weights = Weights(len(codes), counts)
        data = ModelData.from_arrays(frame, {"y": codes}, {"y": levels}, weights=weights)
        # The prior needs the features' spreads, which need more than one person in all.
        people = counts if counts.sum() >= 2 else counts / counts.mean()
        nothing = Design.learn((), data.frame, None)
        problem = Problem(spec, data, Designs(_design(spec, frame, people), nothing, nothing))
        with one_blas_thread():
            problem, prior = with_prior(problem)
            coordinates = problem.layout.coordinates
            likelihood = problem.likelihood.collapsed()
            start = starting_points(likelihood, problem.start(), None)[0]
            mode = find_mode(likelihood, prior.density, coordinates, start, enough=1e-12)
        return cls(problem.layout, coordinates.theta(mode.centre))

    @property
    def coef(self) -> Array:
        """The coefficient of each feature; zero for one that is constant."""
        design = self.layout.designs.mean
        coef = np.zeros(len(design.coding.names))
        coef[design.kept] = self.layout.natural(self.theta)[self.layout.of_kind("coef")]
        return coef

    @property
    def cutpoints(self) -> Array:
        """The cut points."""
        return self.layout.natural(self.theta)[self.layout.of_kind("cutpoint")]

    def probabilities(self, features: Array) -> Array:
        """Return each answer's probability, as (row, answer)."""
        inputs = self.layout.inputs(_named(features))
        return self.layout.equation("y", inputs).probabilities(self.theta).T


def _named(features: Array) -> pd.DataFrame:
    return pd.DataFrame(features, columns=[f"x{k}" for k in range(features.shape[1])], copy=False)


def _design(spec: ModelSpec, frame: pd.DataFrame, counts: Array) -> Design:
    """Learn each column alone, so that collinear ones stay and share their effect."""
    alone = [
        Design.learn((term,), frame[[name]], counts)
        for term, name in zip(spec.mean, frame.columns, strict=True)
    ]
    return Design(
        Coding.learn(spec.mean, frame)[0],
        np.flatnonzero([design.width for design in alone]),
        np.concatenate([design.centre for design in alone]),
        np.concatenate([design.spread for design in alone]),
    )
