"""How well a posterior predicts each respondent when that respondent is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from cutpoints.analysis.answered import Answered, given_own_groups
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import ModelError, listing
from cutpoints.estimation.draws import Draws
from cutpoints.inference.psis import FEWEST_DRAWS, highest_reliable_k, leave_one_out
from cutpoints.likelihood.links import Array
from cutpoints.parallel import in_order, slices

_CELLS_HELD = 1_000_000
_CELLS_IN_CACHE = 50_000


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
    caution: str | None = None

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
        return [heading, table, f"{meaning} {verdict}", *filter(None, [self.caution])]


class RespondentTerms:
    """The log-likelihood of each respondent's answers to all questions, for every draw."""

    def __init__(self, draws: Draws) -> None:
        known = cast(Draws, given_own_groups(draws))
        self._theta, self._length = known.flat, len(draws.spec.sample)
        self._questions = [Answered.of(known, name) for name in draws.spec.request.questions]

    def __call__(self, respondents: Array) -> Array:
        """Return (respondent, draw)."""
        terms = np.zeros((len(respondents), len(self._theta)))
        for answered in self._questions:
            places = np.searchsorted(answered.respondents[:-1], respondents)
            present = answered.respondents[places] == respondents
            if present.any():
                part = answered.take(places[present])
                rows = slice(None) if present.all() else present
                for draws in slices(len(self._theta), _CELLS_IN_CACHE // len(part)):
                    terms[rows, draws] += part.log_probability(self._theta[draws]).T
        return terms

    def chunks(self, respondents: Array) -> list[Array]:
        """Cut respondents into pieces whose terms take little memory."""
        step = _CELLS_HELD // len(self._theta)
        return [respondents[rows] for rows in slices(len(respondents), step)]

    def distinct(self) -> tuple[Array, Array]:
        """Return one respondent of each kind, in order of their answers, and everyone's kind."""
        kinds = np.zeros(self._length, np.int64)
        for answered in self._questions:
            for part in (answered.low, answered.high, answered.predictor.distinct()[1]):
                codes = np.zeros(self._length, np.int64)
                codes[answered.respondents] = part.astype(np.int64) + 1
                kinds = pd.factorize(kinds * (codes.max() + 1) + codes, sort=True)[0]
        examples = np.empty(kinds.max() + 1, np.int64)
        examples[kinds] = np.arange(self._length)
        return examples, kinds


def loo(draws: Draws) -> Loo:
    """Cross-validate a posterior, leaving out all of one respondent's answers at a time."""
    if draws.evaluations < FEWEST_DRAWS:
        raise ModelError(
            f"Cross-validation needs at least {FEWEST_DRAWS} draws, and this posterior has "
            f"{draws.evaluations}. Sample again with more."
        )
    terms, sample = RespondentTerms(draws), draws.spec.sample
    examples, kinds = terms.distinct()
    pieces = in_order(lambda rows: np.array(leave_one_out(terms(rows))), terms.chunks(examples))
    elpd, lpd, pareto_k = np.concatenate(list(pieces), axis=1)[:, kinds]
    counts = np.ones(len(sample)) if sample.weights is None else sample.weights
    people, total = counts.sum(), counts @ elpd
    variance = counts @ (elpd - total / people) ** 2 / (people - 1)
    return Loo(
        float(total),
        float(np.sqrt(people * variance)),
        float(counts @ (lpd - elpd)),
        pd.Series(elpd, sample.index, name="elpd"),
        pd.Series(pareto_k, sample.index, name="pareto_k"),
        None
        if sample.weights is None
        else pd.Series(counts.astype(int), sample.index, name="count"),
        highest_reliable_k(draws.evaluations),
        bool(draws.spec.request.multilevel),
        draws.caution,
    )
