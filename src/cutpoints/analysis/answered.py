"""The respondents who answered a question, beside what the model says of them."""

from dataclasses import dataclass

import numpy as np

from cutpoints.errors import ModelError
from cutpoints.estimation.conditional import seen_from
from cutpoints.estimation.cuts import CutLayout
from cutpoints.estimation.estimate import Estimate
from cutpoints.estimation.predictor import Predictor
from cutpoints.likelihood.columns import Rows
from cutpoints.likelihood.links import Array


@dataclass(frozen=True)
class Answered:
    """Rows whose answers lie between the edges `low` and `high` of the model's own answers.

    `respondents` are their places in the sample, and `weights` their counts or sampling weights.
    """

    question: str
    layout: CutLayout
    predictor: Predictor
    respondents: Array
    low: Array
    high: Array
    weights: Array | None

    @classmethod
    def of(cls, estimate: Estimate, question: str | None = None) -> "Answered":
        """Return everyone who answered; by default the first self-assessment."""
        spec = estimate.spec
        question = spec.request.answers[0] if question is None else question
        predictor, layout = estimate.predictor(None, question), spec.structure.layout(question)
        lowest, highest = spec.ranges(question)
        edges = layout.edges(lowest, highest)
        everyone = np.arange(len(lowest))
        whole = cls(question, layout, predictor, everyone, *edges, spec.sample.term_weights)
        return whole if lowest.min() >= 0 else whole.take(np.flatnonzero(lowest >= 0))

    def __len__(self) -> int:
        return len(self.respondents)

    def take(self, rows: Rows) -> "Answered":
        """Return the given rows."""
        return Answered(
            self.question,
            self.layout,
            self.predictor.take(rows),
            self.respondents[rows],
            self.low[rows],
            self.high[rows],
            None if self.weights is None else self.weights[rows],
        )

    def log_probability(self, theta: Array) -> Array:
        """Return the log probability of each row's answer, (..., row)."""
        if np.ptp(self.low) == 0 and np.ptp(self.high) == 0:  # One answer needs no look-ups.
            return self.predictor.equation.log_probability(
                theta, int(self.low[0]), int(self.high[0])
            )
        return self.predictor.equation.log_probability(theta, self.low, self.high)

    def check_single(self, what: str) -> None:
        """Refuse answers that are ranges."""
        if ranges := int((self.high - self.low > 1).sum()):
            raise ModelError(
                f"{what} needs one answer for each person, and {ranges:,} rows give a range. "
                "Check this model with its residuals."
            )


def given_own_groups(estimate: Estimate) -> Estimate:
    """Return the estimate that predicts each respondent from the effects of their own groups."""
    return seen_from(estimate, "known") if estimate.spec.request.multilevel else estimate
