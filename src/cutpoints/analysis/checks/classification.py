"""Observed answers against the answers that the model simulates for the same people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.analysis.checks.answered import MAX_REPEATS, Answered
from cutpoints.analysis.effects.averages import Average
from cutpoints.analysis.grouping import cross_tabulate
from cutpoints.analysis.predict.predictions import expected_probabilities, with_unused
from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import check_whole
from cutpoints.estimates.estimate import Estimate
from cutpoints.estimates.predictive import Predictive
from cutpoints.likelihood.links import Array
from cutpoints.likelihood.selection import spread_evenly
from cutpoints.parallel import in_order, slices

_CHECKED_ROWS = 2_000
_MOST_DISAGREEMENT = 0.01


@dataclass(frozen=True, repr=False, eq=False)
class Classification(Printable):
    """How often the model gives people the answer that they gave.

    Attributes
    ----------
    table
        The mean number of people: observed answers in rows, simulated ones in columns.
    accuracy, baseline
        The share who get their own answer when it is drawn from their probabilities, and
        when it is drawn from the overall shares.
    modal_accuracy, modal_baseline
        The share who gave their most probable answer, and who gave the commonest one.
    repeats, accuracy_se
        The number of simulations and the Monte Carlo error; None and 0 for the exact table.
    """

    question: str
    table: pd.DataFrame
    accuracy: float
    baseline: float
    modal_accuracy: float
    modal_baseline: float
    repeats: int | None
    accuracy_se: float
    weighted: bool

    def tidy(self) -> pd.DataFrame:
        """Return a row for each cell, with its `people` and its `share` of the observed answer."""
        shares = self.table.div(self.table.sum(axis=1), axis=0)
        return pd.DataFrame({"people": self.table.stack(), "share": shares.stack()})

    @property
    def description(self) -> str:
        """How the table was made."""
        weighted = "Weighted. " * self.weighted
        if self.repeats is None:
            return f"{weighted}Exact: the mean of endless simulations."
        return f"{weighted}The mean of {self.repeats:,} simulation{'s' * (self.repeats > 1)}."

    def blocks(self) -> Sequence[Block]:
        accuracies = pd.DataFrame(
            [[self.accuracy, self.baseline], [self.modal_accuracy, self.modal_baseline]],
            pd.Index(["a simulated answer", "the most probable answer"], name="accuracy of"),
            ["this model", "no predictors"],
        )
        error = f" The Monte Carlo error of the first is {self.accuracy_se:.2%}."
        return [
            Heading(f"Observed (rows) and simulated (columns) answers to '{self.question}'"),
            self.table.map("{:,.1f}".format),
            self.description,
            accuracies.map("{:.1%}".format),
            "Accuracy is low for most rating scales, even under the true model. Judge it by its "
            f"gain over no predictors.{error * (self.accuracy_se > 0)}",
        ]


def classification(
    estimate: Estimate,
    question: str | None,
    groups: str | None,
    repeats: int | None,
    rng: np.random.Generator,
) -> Classification:
    """Tabulate exactly, or by `repeats` simulations."""
    answered = Answered.for_table(estimate, question, groups, "The classification table")
    cut_layout, levels = answered.cut_layout, answered.predictive.equation.levels
    observed = np.bincount(answered.low, answered.weights.values, levels)
    if repeats is None:
        table, error = _exact(answered) * observed[:, None], 0.0
    else:
        check_whole("repeats", repeats, 1, MAX_REPEATS)
        table, error = _simulated(answered.people(), repeats, rng)
    shares = observed / observed.sum()
    hits = _most_probable(answered.predictive) == answered.low
    return Classification(
        answered.question,
        pd.DataFrame(
            with_unused(cut_layout, with_unused(cut_layout, table), axis=1),
            pd.Index(cut_layout.levels, name="observed"),
            pd.Index(cut_layout.levels, name="simulated"),
        ),
        float(np.trace(table) / table.sum()),
        float(shares @ shares),
        float(np.average(hits, weights=answered.weights.values)),
        float(shares.max()),
        repeats,
        error,
        estimate.problem.spec.weights is not None,
    )


def _exact(answered: Answered) -> Array:
    levels = answered.predictive.equation.levels

    def shares(part: Answered) -> Array:
        if not len(part):
            return np.zeros(levels)
        average = Average.of(part.predictive, part.weights.values)
        return part.predictive.parameters.expected(average.as_quantity())

    return np.array(list(in_order(shares, answered.members(answered.low, levels))))


def _simulated(people: Answered, repeats: int, rng: np.random.Generator) -> tuple[Array, float]:
    levels = people.predictive.equation.levels

    def one(start: tuple[Array, np.random.Generator]) -> Array:
        answers = people.predictive.draw(*start)
        return cross_tabulate(people.low, answers, people.weights.values, (levels, levels))

    total, accuracies = np.zeros((levels, levels)), []
    starts = list(
        zip(people.predictive.parameters.plausible(repeats, rng), rng.spawn(repeats), strict=True)
    )
    for table in in_order(one, starts, threaded=len(people) > 20_000):
        total += table
        accuracies.append(np.trace(table) / table.sum())
    error = np.std(accuracies, ddof=1) / np.sqrt(repeats) if repeats > 1 else np.nan
    return total / repeats, float(error)


def _most_probable(predictive: Predictive) -> Array:
    distinct, places = predictive.distinct()
    # Over many rows the posterior mean serves, if in a subsample it picks the same answers.
    if distinct.length > 2 * _CHECKED_ROWS:
        theta = predictive.parameters.theta
        parts = (distinct.take(rows) for rows in slices(distinct.length, 8_192))
        answers = np.concatenate([part.probabilities(theta).argmax(axis=0) for part in parts])
        rows = spread_evenly(np.bincount(places), (np.arange(_CHECKED_ROWS) + 0.5) / _CHECKED_ROWS)
        exact = expected_probabilities(distinct.take(rows)).argmax(axis=0)
        if (answers[rows] != exact).mean() <= _MOST_DISAGREEMENT:
            return answers[places]
    return expected_probabilities(distinct).argmax(axis=0)[places]
