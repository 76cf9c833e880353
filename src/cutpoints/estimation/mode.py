"""The default prior's posterior mode for a matrix of features, which always exists."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cutpoints.data.coding import Coding
from cutpoints.data.design import Design
from cutpoints.data.formula import column_term
from cutpoints.data.formula.matrix import refuse_too_many
from cutpoints.errors import ModelError
from cutpoints.estimation.priors import with_prior
from cutpoints.estimation.request import Request
from cutpoints.estimation.sample import draw_sample
from cutpoints.estimation.spec import Spec
from cutpoints.estimation.starts import starting_points
from cutpoints.estimation.structure import Designs, Structure
from cutpoints.inference.target import find_mode
from cutpoints.likelihood.links import Array
from cutpoints.parallel import one_blas_thread

MAX_CLASSES = 500


@dataclass(frozen=True)
class PosteriorMode:
    """A plain model's parameters, without its data."""

    structure: Structure
    theta: Array

    @classmethod
    def find(cls, features: Array, codes: Array, counts: Array, link: str) -> "PosteriorMode":
        """Fit answers coded from zero. The counts need not be whole numbers."""
        if codes.max() >= MAX_CLASSES:
            raise ModelError(
                f"There are {codes.max() + 1:,} different labels, and the limit is {MAX_CLASSES}. "
                "Put them into bands, or fit cutpoints.Ordinal by maximum likelihood."
            )
        frame = _named(features)
        mean = tuple(map(column_term, frame.columns))
        refuse_too_many(len(mean), mean)
        levels = list(range(codes.max() + 1))
        request = Request("y ~ features", ("y",), mean, link=link, levels=levels)
        sample = draw_sample(request, frame.assign(y=codes))
        # The prior needs the features' spreads, which need more than one person in all.
        people = counts if counts.sum() >= 2 else counts / counts.mean()
        sample = replace(sample, weights=counts, is_counts=True)
        nothing = Design.learn((), sample.frame, None)
        spec = Spec(request, sample, Designs(_design(request, frame, people), nothing, nothing))
        with one_blas_thread():
            spec, prior = with_prior(spec)
            coordinates = spec.structure.coordinates
            likelihood = spec.likelihood.collapsed()
            start = starting_points(likelihood, spec.start(), None)[0]
            mode = find_mode(likelihood, prior.density, coordinates, start, enough=1e-12)
        return cls(spec.structure, coordinates.theta(mode.centre))

    @property
    def coef(self) -> Array:
        """The coefficient of each feature; zero for one that is constant."""
        design = self.structure.designs.mean
        coef = np.zeros(len(design.coding.names))
        coef[design.kept] = self.structure.natural(self.theta)[self.structure.of_kind("coef")]
        return coef

    @property
    def cutpoints(self) -> Array:
        """The cut points."""
        return self.structure.natural(self.theta)[self.structure.of_kind("cutpoint")]

    def probabilities(self, features: Array) -> Array:
        """Return each answer's probability, as (row, answer)."""
        inputs = self.structure.inputs(_named(features))
        return self.structure.equation("y", inputs).probabilities(self.theta).T


def _named(features: Array) -> pd.DataFrame:
    return pd.DataFrame(features, columns=[f"x{k}" for k in range(features.shape[1])], copy=False)


def _design(request: Request, frame: pd.DataFrame, counts: Array) -> Design:
    """Learn each column alone, so that collinear ones stay and share their effect."""
    alone = [
        Design.learn((term,), frame[[name]], counts)
        for term, name in zip(request.mean, frame.columns, strict=True)
    ]
    return Design(
        Coding.learn(request.mean, frame)[0],
        np.flatnonzero([design.width for design in alone]),
        np.concatenate([design.centre for design in alone]),
        np.concatenate([design.spread for design in alone]),
    )
