"""The respondents who answered a question, beside what the model says of them."""

from dataclasses import dataclass, replace

import numpy as np

from cutpoints.data.weights import Weights
from cutpoints.errors import ModelError
from cutpoints.estimates.conditional import GroupTreatment
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.columns import Rows
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import spread_evenly
from cutpoints.model.cuts import CutLayout
from cutpoints.model.problem import Problem

MAX_PEOPLE = 50_000_000
MAX_REPEATS = 100_000
MAX_TABULATED_LEVELS = 120


@dataclass(frozen=True)
class Answered:
    """Rows whose answers lie between the edges `low` and `high` of the model's own answers.

    `respondents` are their places in the sample.
    """

    question: str
    cut_layout: CutLayout
    predictive: Predictive
    respondents: Array
    low: Array
    high: Array
    weights: Weights

    @classmethod
    def of(
        cls, estimate: Estimate, question: str | None, groups: GroupTreatment | str | None
    ) -> "Answered":
        """Return everyone who answered; by default the first self-assessment."""
        problem = estimate.problem
        question = problem.spec.answer if question is None else question
        predictive, cut_layout = (
            Predictive.of(estimate, None, question, groups),
            problem.layout.cut_layout(question),
        )
        lowest, highest = problem.ranges(question)
        edges = cut_layout.edges(lowest, highest)
        everyone, weights = np.arange(len(lowest)), problem.data.weighting.rescaled()
        whole = cls(question, cut_layout, predictive, everyone, *edges, weights)
        return whole if lowest.min() >= 0 else whole.take(np.flatnonzero(lowest >= 0))

    def __len__(self) -> int:
        return len(self.respondents)

    def take(self, rows: Rows) -> "Answered":
        """Return the given rows."""
        return Answered(
            self.question,
            self.cut_layout,
            self.predictive.take(rows),
            self.respondents[rows],
            self.low[rows],
            self.high[rows],
            self.weights[rows],
        )

    def log_probability(self, theta: Array) -> Array:
        """Return the log probability of each row's answer, (..., row)."""
        if np.ptp(self.low) == 0 and np.ptp(self.high) == 0:  # One answer needs no look-ups.
            return self.predictive.equation.log_probability(
                theta, int(self.low[0]), int(self.high[0])
            )
        return self.predictive.equation.log_probability(theta, self.low, self.high)

    @classmethod
    def for_table(
        cls, estimate: Estimate, question: str | None, groups: str | None, what: str
    ) -> "Answered":
        """Return the rows with a prediction, if their answers can be counted in a table."""
        answered = cls.of(estimate, question, groups)
        if ranges := int((answered.high - answered.low > 1).sum()):
            raise ModelError(
                f"{what} needs one answer for each person, and {ranges:,} rows give a range. "
                "Check this model with its residuals."
            )
        if (levels := len(answered.cut_layout.levels)) > MAX_TABULATED_LEVELS:
            raise ModelError(
                f"{what} counts each answer, and '{answered.question}' has {levels:,}; the limit "
                f"is {MAX_TABULATED_LEVELS}. Check this model with its residuals."
            )
        defined = answered.predictive.defined
        return answered if defined.all() else answered.take(np.flatnonzero(defined))

    def people(self, most: int | None = None) -> "Answered":
        """Return a row for each person that counts stand for, or for `most` evenly spread ones."""
        if self.weights.counts is None:
            return self
        count = min(self.weights.nobs, most or self.weights.nobs)
        if count > MAX_PEOPLE:
            raise ModelError(
                f"The counts stand for {count:,} people, and a value for each person is limited "
                f"to {MAX_PEOPLE:,}. The pictures and the exact tables have no such limit."
            )
        rows = spread_evenly(self.weights.counts, (np.arange(count) + 0.5) / count)
        return replace(self.take(rows), weights=Weights(count))

    def members(self, classes: Array, count: int) -> list["Answered"]:
        """Split the rows by their class, from 0 to `count` - 1; -1 is none."""
        order = np.argsort(classes.astype(np.int16), kind="stable")
        ends = np.cumsum(np.bincount(classes + 1, minlength=count + 1))
        return [self.take(rows) for rows in np.split(order, ends[:-1])[1:]]


def observed_shares(problem: Problem, question: str, groups: list[Array]) -> tuple[Array, Array]:
    """Return each group's shares, with a range spread evenly, and its people who answered."""
    count = len(problem.layout.cut_layout(question).levels)
    low, high = problem.ranges(question)
    shares, people = np.full((len(groups), count), np.nan), []
    for place, members in enumerate(groups):
        rows = members[low[members] >= 0]
        weights = problem.data.weighting[rows]
        people.append(weights.nobs)
        each = weights.each / (high[rows] - low[rows] + 1)
        if len(rows):
            totals = [each @ ((low[rows] <= k) & (k <= high[rows])) for k in range(count)]
            shares[place] = np.divide(totals, weights.total)
    return shares, np.array(people)
