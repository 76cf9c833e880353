"""The estimates from several imputations as one: fits by Rubin's rules, and draws all together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, Self, cast

import numpy as np
import pandas as pd
from scipy import special

from cutpoints.errors import ModelError
from cutpoints.estimates.draws import Draws, JointDraws, Sampled
from cutpoints.estimates.estimate import (
    Distribution,
    Estimate,
    Jacobian,
    Quantity,
    Range,
    Summary,
    slopes_at,
)
from cutpoints.estimates.maximum import MLEstimate
from cutpoints.inference.mcmc.diagnostics import Diagnostics
from cutpoints.inference.variances.rubin import Pooling, Rubin, rubins_rules, typical_df
from cutpoints.likelihood.columns import dense
from cutpoints.likelihood.links import Array
from cutpoints.model.problem import Problem

Function = tuple[Distribution, Quantity, Jacobian | None]
"""A quantity, with the distribution of its argument and any derivatives."""


class _Tangent(NamedTuple):
    """One imputation's vector, and its derivatives in a fit's parameters unless it is those."""

    fit: MLEstimate
    centre: Array
    slopes: Array | None = None


class _ByRubin(Distribution):
    """Evaluates a quantity in each imputation, and only then pools it."""

    tangents: Sequence[_Tangent]

    @property
    def theta(self) -> Array:
        return self.expected(lambda theta: theta)

    @property
    def evaluations(self) -> int:
        return 1

    @property
    def gradient_width(self) -> int:
        return max(self.tangents[0].fit.gradient_width, len(self.tangents))

    def expected(self, quantity: Quantity) -> Array:
        return np.mean([quantity(each.centre) for each in self.tangents], axis=0)

    def pooling(self, quantity: Quantity, jacobian: Jacobian | None) -> Pooling:
        """Apply Rubin's rules."""
        found = []
        for fit, centre, slopes in self.tangents:
            value, own = np.asarray(quantity(centre), float), slopes_at(centre, quantity, jacobian)
            errors = fit.errors(own if slopes is None else np.nan_to_num(dense(own)) @ slopes)
            found.append([value, *(part.reshape(value.shape) for part in errors)])
        values, se, df = np.swapaxes(found, 0, 1)
        return rubins_rules(values, se * se, typical_df(df, _residual_df(fit.problem)))

    def summarise(
        self,
        quantity: Quantity,
        level: float = 0.95,
        *,
        jacobian: Jacobian | None = None,
        within: Range = "real",
    ) -> Summary:
        value, se, df, _ = map(np.asarray, self.pooling(quantity, jacobian))
        return Summary(value, se, *self.tangents[0].fit.interval(value, se, level, within, df))

    @np.errstate(all="ignore")
    def chance_positive(self, quantity: Quantity, jacobian: Jacobian | None = None) -> Array:
        value, se, df, _ = self.pooling(quantity, jacobian)
        return np.where(se == 0, value > 0, special.stdtr(df, value / se))

    def plausible(self, count: int, rng: np.random.Generator) -> Array:
        draws, chosen = np.empty((count, len(self.theta))), rng.choice(len(self.tangents), count)
        for place, (fit, centre, slopes) in enumerate(self.tangents):
            noise = fit.plausible(int((chosen == place).sum()), rng) - fit.theta
            draws[chosen == place] = centre + (noise if slopes is None else noise @ slopes.T)
        return draws


@dataclass(frozen=True)
class _Tangents(_ByRubin):
    tangents: Sequence[_Tangent]


def pooled_parameters(parts: Sequence[Distribution]) -> Distribution:
    """Pool the distribution that each imputation gives to one vector."""
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], Sampled):
        return JointDraws([np.concatenate([cast(Sampled, part).flat for part in parts])])
    return _Tangents([_Tangent(cast(MLEstimate, part), part.theta) for part in parts])


def pooled_function(parts: Sequence[Function]) -> Function:
    """Pool a quantity that is another function in each imputation, as an average of its rows is."""
    shape = np.shape(parts[0][1](parts[0][0].theta))

    def quantity(values: Array) -> Array:
        return values.reshape(*values.shape[:-1], *shape)

    if isinstance(parts[0][0], Sampled):
        values = np.concatenate([cast(Sampled, draws).values(own) for draws, own, _ in parts])
        return JointDraws([values.reshape(len(values), -1)]), quantity, None
    tangents = [
        _Tangent(
            cast(MLEstimate, fit),
            np.ravel(own(fit.theta)),
            np.nan_to_num(dense(slopes_at(fit.theta, own, jacobian))),
        )
        for fit, own, jacobian in parts
    ]
    return _Tangents(tangents), quantity, lambda values: np.eye(len(values))


class _OfImputations(Estimate):
    """Its `problem` holds the first imputation's rows, which must not stand for them all."""

    parts: tuple

    @property
    def imputations(self) -> tuple:
        return self.parts

    def rows(self, data: Any = None) -> tuple[pd.DataFrame, pd.Index]:
        if data is None:
            raise ModelError(
                "The respondents' values differ between imputations, so give the rows that you "
                "want (newdata). predict() and average_probabilities() pool over the respondents."
            )
        return super().rows(data)


@dataclass(frozen=True, kw_only=True)
class PooledFit(_ByRubin, _OfImputations, MLEstimate):
    """A fit to each imputation. They share one layout, so their parameters mean the same."""

    parts: tuple[MLEstimate, ...]

    @classmethod
    def of(cls, problem: Problem, parts: Sequence[MLEstimate]) -> Self:
        """Pool the fits of a problem's imputations."""
        first, thetas = parts[0], np.array([part.theta for part in parts])
        optimum = replace(first.optimum, theta=thetas.mean(axis=0), value=np.nan, likelihood=None)
        variance = Rubin.of([part.variance for part in parts], thetas, _residual_df(problem))
        whole = replace(
            first, problem=problem, optimum=optimum, variance=variance, notes=_notes(parts)
        )
        return cls(**vars(whole), parts=tuple(parts))

    @property
    def tangents(self) -> Sequence[_Tangent]:  # type: ignore[override]
        return [_Tangent(part, part.theta) for part in self.parts]

    @property
    def theta(self) -> Array:
        return self.optimum.theta

    @property
    def loglik(self) -> float:
        self._criterion(0)

    def _criterion(self, penalty: float) -> NoReturn:
        raise ModelError(
            "Imputations have no one log-likelihood, AIC or BIC. Use the pooled Wald tests of "
            "test_terms() or test()."
        )

    @cached_property
    def reported_pooling(self) -> Pooling:
        """Rubin's rules for the reported parameters."""
        values, se = np.swapaxes([part.point[:2] for part in self.parts], 0, 1)
        # A spread held at zero has no error of its own, so the other imputations speak for it.
        variances = np.ma.masked_invalid(se * se).mean(axis=0).filled(np.nan)
        variances[self.without_error] = np.nan
        df = typical_df([part.reported_df for part in self.parts], self.variance.df)
        return rubins_rules(values, variances[None], df)

    @cached_property
    def reported_df(self) -> Array:
        return self.reported_pooling.df

    def reported(self, level: float = 0.95) -> Summary:
        value, se, df, _ = self.reported_pooling
        low, high = np.empty((2, len(value)))
        for within in {kind.within for kind in self.layout.kinds.values()}:
            rows = self.layout.within(within)
            low[rows], high[rows] = self.interval(value[rows], se[rows], level, within, df[rows])
        return Summary(value.copy(), se.copy(), low, high)

    def reported_covariance(self) -> Array:
        values = np.array([part.point.estimate for part in self.parts])
        each = np.ma.masked_invalid([part.reported_covariance() for part in self.parts])
        return each.mean(axis=0).filled(np.nan) + (1 + 1 / len(values)) * np.cov(values.T)


@dataclass(frozen=True, kw_only=True)
class PooledDraws(_OfImputations, Draws):
    """Every imputation's chains, side by side."""

    parts: tuple[Draws, ...]

    @classmethod
    def of(cls, problem: Problem, parts: Sequence[Draws], seed: int) -> Self:
        """Pool the posteriors of a problem's imputations."""
        first = parts[0]
        chains = replace(
            first.chains,
            draws=np.concatenate([part.chains.draws for part in parts]),
            problems=tuple(dict.fromkeys(text for part in parts for text in part.chains.problems)),
            statistics={},
        )
        whole = replace(
            first, problem=problem, chains=chains, seed=seed, notes=_notes(parts), effects=None
        )
        return cls(**vars(whole), parts=tuple(parts))

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Imputations differ by design, so chains are compared only within each."""
        each = Diagnostics(*np.swapaxes([part.diagnostics for part in self.parts], 0, 1))
        return Diagnostics(
            each.r_hat.max(axis=0),
            each.ess_bulk.sum(axis=0),
            each.ess_tail.sum(axis=0),
            np.sqrt((each.mcse**2).sum(axis=0)) / len(self.parts),
            each.autocorrelation.mean(axis=0),
        )


def _residual_df(problem: Problem) -> float:
    answers = sum(int(problem.data.answer_counts(name).sum()) for name in problem.spec.questions)
    return max(answers - problem.layout.dimension, 1)


def _notes(parts: Sequence[Estimate]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for part in parts for note in part.notes))
