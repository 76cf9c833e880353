"""How well a posterior predicts each respondent when that respondent is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import cast

import numpy as np
import pandas as pd

from cutpoints.analysis.checks.answered import Answered
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import ModelError, listing
from cutpoints.estimates.conditional import GroupTreatment
from cutpoints.estimates.draws import Draws, Sampled
from cutpoints.estimates.expansion import Expansion, checked
from cutpoints.estimates.predictive import normal_nodes
from cutpoints.inference.mcmc.psis import (
    FEWEST_DRAWS,
    highest_reliable_k,
    leave_one_out,
    smoothed,
    tail_size,
)
from cutpoints.likelihood.columns import Rows
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import distinct_rows
from cutpoints.parallel import in_order, slices

_CELLS_HELD = 1_000_000
_CELLS_IN_CACHE = 50_000
_EXPANDED_AT_ONCE = 512


@dataclass(frozen=True, repr=False, eq=False)
class Loo(Printable):
    """Leave-one-out cross-validation by Pareto-smoothed importance sampling.

    Attributes
    ----------
    elpd, se
        The expected log predictive density of all respondents, and its standard error.
    p
        The effective number of parameters.
    pointwise, pareto_k
        For one person of each row: the term of `elpd`, and how heavy its weights' tail is.
    counts
        How many people each row stands for, or None.
    k_limit
        The Pareto k above which a term is unreliable.
    """

    elpd: float
    se: float
    p: float
    pointwise: pd.Series
    pareto_k: pd.Series
    counts: pd.Series | None
    k_limit: float
    multilevel: bool = False

    @property
    def unreliable(self) -> pd.Index:
        """The rows whose Pareto k is too high."""
        return self.pareto_k.index[self.pareto_k > self.k_limit]

    def tidy(self) -> pd.DataFrame:
        """Return each row's `elpd` and `pareto_k`, and its `count` if there are counts."""
        table = pd.DataFrame({"elpd": self.pointwise.array, "pareto_k": self.pareto_k.array})
        if self.counts is not None:
            table["count"] = self.counts.array
        return table.set_axis(self.pointwise.index)

    def blocks(self) -> Sequence[Block]:
        people = len(self.pointwise) if self.counts is None else int(self.counts.sum())
        table = pd.DataFrame(
            {"estimate": [self.elpd, self.p], "se": [self.se, np.nan]},
            ["elpd", "effective parameters"],
        )
        meaning = "A higher elpd means better predictions of a new respondent"
        meaning += " from the groups already seen." if self.multilevel else "."
        if len(rows := self.unreliable):
            verdict = (
                f"Do not rely on this estimate: Pareto k is above {self.k_limit:.2g} for "
                f"{len(rows):,} of the rows ({listing(rows, 5)}). Each of them alone moves the "
                "posterior too far. Look at those rows, or simplify the model."
            )
        else:
            verdict = (
                f"The estimate is reliable: the highest Pareto k is {self.pareto_k.max():.2f}, "
                f"and the limit is {self.k_limit:.2g}."
            )
        heading = Heading(f"Leave-one-out cross-validation of {people:,} respondents")
        return [heading, table, f"{meaning} {verdict}"]


class RespondentTerms:
    """The log-likelihood of each respondent's answers to all questions, for every draw."""

    def __init__(self, draws: Draws) -> None:
        known = GroupTreatment.of(draws, None)
        self.theta, self._length = cast(Sampled, known.parameters).flat, len(draws.problem.data)
        self._questions = [Answered.of(draws, name, known) for name in draws.problem.spec.questions]

    @property
    def draws(self) -> int:
        """The number of draws; with very many groups, only some have their effects drawn."""
        return len(self.theta)

    def __call__(self, respondents: Array, at: Array | None = None) -> Array:
        """Return (respondent, draw), for every draw or `at` other parameter vectors."""
        at = self.theta if at is None else at
        parts: list[tuple[Rows, Answered]] = []
        for answered in self._questions:
            places = np.searchsorted(answered.respondents[:-1], respondents)
            present = answered.respondents[places] == respondents
            if present.any():
                parts.append(
                    (slice(None) if present.all() else present, answered.take(places[present]))
                )
        shared = [(rows, part) for rows, part in parts if part.predictive.unknown]
        terms = np.zeros((len(respondents), len(at)))
        for draws in slices(len(at), _CELLS_IN_CACHE // len(respondents)):
            theta = at[draws]
            for rows, part in parts:
                if not part.predictive.unknown:
                    terms[rows, draws] += part.log_probability(theta).T
            if shared:
                terms[:, draws] += _over_own_effect(shared, theta, len(respondents)).T
        return terms

    def chunks(self, respondents: Array) -> list[Array]:
        """Cut respondents into pieces whose terms take little memory."""
        step = _CELLS_HELD // len(self.theta)
        return [respondents[rows] for rows in slices(len(respondents), step)]

    def distinct(self) -> tuple[Array, Array]:
        """Return one respondent of each kind, in order of their answers, and everyone's kind."""
        keys = []
        for answered in self._questions:
            for part in (answered.low, answered.high, answered.predictive.distinct()[1]):
                keys.append(np.full(self._length, -1))
                keys[-1][answered.respondents] = part
        return distinct_rows(*keys)


def _over_own_effect(parts: list[tuple[Rows, Answered]], theta: Array, length: int) -> Array:
    """Average over a person's own level and shift, as these effects leave with them."""
    bounds = []
    for rows, part in parts:
        equation = part.predictive.equation
        both, level = part.predictive.group_sd(theta), part.predictive.of_latent().group_sd(theta)
        ratios = np.array([level, np.sqrt(both**2 - level**2)]) * equation.precision(theta)
        bounds.append((rows, *equation.limits(theta, part.low, part.high), ratios))
    link, total = parts[0][1].predictive.link, np.full((len(theta), length), -np.inf)
    # Each further answer narrows the integrand.
    widest = np.max([ratios.max(axis=(1, 2)) for *_, ratios in bounds], axis=0)
    rules = (normal_nodes(sd * np.sqrt(len(parts)) / 2) if sd else [(0.0, 1.0)] for sd in widest)
    for (of_level, weight), (of_shift, other_weight) in product(*rules):
        joint = np.full_like(total, np.log(weight * other_weight))
        for rows, lower, upper, ratios in bounds:
            moved = of_level * ratios[0] + of_shift * ratios[1]
            joint[:, rows] += link.log_interval(lower - moved, upper - moved)
        np.logaddexp(total, joint, out=total)
    return total


def _left_out(terms: RespondentTerms, respondents: Array) -> Array:
    """Return the parts of `LeftOut`, to within their Monte Carlo errors."""

    def exact(some: Array) -> Array:
        pieces = in_order(lambda rows: np.array(leave_one_out(terms(rows))), terms.chunks(some))
        return np.concatenate(list(pieces), axis=1)

    if (expansion := Expansion.of(terms.theta, len(respondents))) is None:
        return exact(respondents)
    draws, size = terms.draws, tail_size(terms.draws)

    @np.errstate(all="ignore")
    def expanded(rows: slice) -> Array:
        mean, sd, slopes, doubt = expansion.moments(terms(respondents[rows], expansion.points).T)
        tail = expansion.lowest(slopes, size + 1)
        lowest, largest = tail[:, 0], np.exp(tail[:, :1] - tail)
        # To second order, log E exp(±l) = ±mean + sd² / 2.
        rest = draws * np.exp(lowest + sd * sd / 2) - largest[:, :-1].sum(axis=1, dtype=float)
        gain, shape = smoothed(largest, rest, draws, coarser=2)
        # k, whose sd is (1 + k) / √size, only sorts rows into safe and unsafe. So it may use all
        # of its Monte Carlo error, and is exact wherever it comes near the limit.
        error, of_shape = sd / np.sqrt(draws), 2 * (1 + shape) / np.sqrt(size)
        doubt = np.where(shape < highest_reliable_k(draws) - of_shape, np.fmax(doubt, sd), np.inf)
        found = mean + lowest + gain, mean + sd * sd / 2, shape
        return np.array([*found, error, error, of_shape, doubt])

    joined = np.hstack(list(in_order(expanded, slices(len(respondents), _EXPANDED_AT_ONCE))))
    return checked(joined[:3], joined[3:6], joined[6], lambda rows: exact(respondents[rows]))


def loo(draws: Draws) -> Loo:
    """Cross-validate a posterior, leaving out all of one respondent's answers at a time."""
    terms, data = RespondentTerms(draws), draws.problem.data
    if terms.draws < FEWEST_DRAWS:
        raise ModelError(
            f"Cross-validation needs at least {FEWEST_DRAWS} draws, and this posterior has "
            f"{terms.draws}. Sample again with more."
        )
    examples, kinds = terms.distinct()
    elpd, lpd, pareto_k = _left_out(terms, examples)[:, kinds]
    counts = data.weighting.each
    people, total = counts.sum(), counts @ elpd
    variance = counts @ (elpd - total / people) ** 2 / (people - 1)
    return Loo(
        float(total),
        float(np.sqrt(people * variance)),
        float(counts @ (lpd - elpd)),
        pd.Series(elpd, data.index, name="elpd"),
        pd.Series(pareto_k, data.index, name="pareto_k"),
        None
        if data.weighting.counts is None
        else pd.Series(counts.astype(int), data.index, name="count"),
        highest_reliable_k(terms.draws),
        bool(draws.problem.spec.groups),
    )
