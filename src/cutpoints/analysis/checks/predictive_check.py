"""The observed answer shares beside those of surveys simulated from the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cutpoints.analysis.checks.answered import MAX_REPEATS, Answered
from cutpoints.analysis.effects.averages import Average
from cutpoints.analysis.findings import SIZE
from cutpoints.analysis.grouping import ByGroups, cross_tabulate
from cutpoints.analysis.predict.predictions import with_unused
from cutpoints.data.groups import By, column_names
from cutpoints.display import Block, Heading, Printable, percent
from cutpoints.errors import check_whole, listing
from cutpoints.estimates.estimate import Estimate, check_level
from cutpoints.likelihood.links import Array
from cutpoints.parallel import in_order, slices

MAX_GROUPS = 500
_MOST_PEOPLE_SIMULATED = 20_000
_DRAWS, _DRAWS_WITH_EFFECTS = 8, 32
_TOLERANCE = 0.2  # of a simulated share's sd, which such an error widens by 2%


@dataclass(frozen=True, repr=False, eq=False)
class PredictiveCheck(Printable):
    """Whether the model reproduces the share of each answer.

    Attributes
    ----------
    p_value
        The share of simulated surveys that lie at least as far from the model's expectation
        as the real one, by the sum of squared standardised gaps.
    """

    question: str
    by: tuple[str, ...]
    p_value: float
    level: float
    repeats: int
    design_based: bool
    _table: pd.DataFrame

    @property
    def passed(self) -> bool:
        """Whether the observed shares are like the simulated ones."""
        return self.p_value >= SIZE

    def tidy(self) -> pd.DataFrame:
        """Return each group's and answer's `observed` and `expected` share, and its range.

        `z` is their gap in standard deviations of the simulated shares.
        """
        return self._table.copy()

    @property
    def verdict(self) -> str:
        """The finding in words."""
        shares = "the answer shares" + (f" by {listing(self.by)}" if self.by else "")
        evidence = f"{percent(self.p_value)} of simulated surveys stray as far as this one"
        if self.p_value * (self.repeats + 1) < 1.5:
            evidence = f"none of {self.repeats:,} simulated surveys strays as far as this one"
        elif self.p_value == 1:
            evidence = "every simulated survey strays as far as this one"
        if self.passed:
            return f"The model reproduces {shares}: {evidence}."
        worst = self._table.iloc[self._table["z"].abs().argmax()]
        group, answer = worst.name
        return (
            f"The model does not reproduce {shares}: {evidence}. The clearest miss is answer "
            f"'{answer}'{f' in group {group!r}' * bool(self.by)}, with {worst['observed']:.1%} "
            f"observed and {worst['expected']:.1%} expected."
        )

    def blocks(self) -> Sequence[Block]:
        table = self._table[["observed", "expected", "low", "high"]].map("{:.1%}".format)
        table["outside"] = np.where(self._table["outside"], "*", "")
        notes = [f"Low to high holds {100 * self.level:g}% of {self.repeats:,} simulated surveys."]
        if self.design_based:
            notes.append("Their spread allows for the survey design.")
        if not self.by:
            notes.append("Cut points are fitted to the overall shares, so by= is a harder test.")
        return [
            Heading(f"Predictive check of '{self.question}'"),
            self.verdict,
            table if self.by else table.droplevel("group"),
            " ".join(notes),
        ]


def predictive_check(
    estimate: Estimate,
    by: By | None,
    question: str | None,
    repeats: int,
    level: float,
    rng: np.random.Generator,
) -> PredictiveCheck:
    """Simulate the survey `repeats` times, each from its own plausible parameters."""
    check_level(level)
    check_whole("repeats", repeats, 40, MAX_REPEATS)
    answered = Answered.for_table(estimate, question, None, "The predictive check")
    groups, labels = _groups(estimate, answered, by)
    if (groups < 0).any():
        answered, groups = answered.take(np.flatnonzero(groups >= 0)), groups[groups >= 0]
    cut_layout, shape = answered.cut_layout, (len(labels), answered.predictive.equation.levels)
    observed = _shares(cross_tabulate(groups, answered.low, answered.weights.values, shape))
    thetas = answered.predictive.parameters.plausible(repeats, rng)
    is_survey = bool(estimate.problem.spec.design)
    if answered.weights.nobs <= _MOST_PEOPLE_SIMULATED and not is_survey:
        people = answered.people()
        own = groups[np.searchsorted(answered.respondents, people.respondents)]
        answers = (people.predictive.draw(theta, rng) for theta in thetas)
        simulated = _shares(np.array([cross_tabulate(own, each, None, shape) for each in answers]))
    else:
        starts = list(
            zip(answered.members(groups, len(labels)), rng.spawn(len(labels)), strict=True)
        )
        by_group = in_order(lambda start: _simulate_group(estimate, thetas, *start), starts)
        simulated = np.stack(list(by_group), axis=1)

    expected = np.nanmean(simulated, axis=0)
    # The real survey counts towards the spread, so that it is judged exactly as the others are.
    surveys = np.concatenate([observed[None], simulated])
    spread = np.nanstd(surveys, axis=0)
    z = (surveys - np.nanmean(surveys, axis=0)) / np.where(spread > 0, spread, 1)
    distances = np.nansum(z * z, axis=(1, 2))
    tails = [(1 - level) / 2, (1 + level) / 2]
    low, high = np.nanquantile(simulated, tails, axis=0, method="nearest")
    columns = {"observed": observed, "expected": expected, "low": low, "high": high, "z": z[0]}
    table = pd.DataFrame(
        {name: with_unused(cut_layout, values, axis=1).ravel() for name, values in columns.items()},
        pd.MultiIndex.from_product([labels, cut_layout.levels], names=["group", "answer"]),
    )
    table["outside"] = (table["observed"] < table["low"]) | (table["observed"] > table["high"])
    return PredictiveCheck(
        answered.question,
        () if by is None else tuple(column_names(by)),
        float((distances >= distances[0]).mean()),
        level,
        repeats,
        is_survey,
        table,
    )


def _groups(estimate: Estimate, answered: Answered, by: By | None) -> tuple[Array, list[str]]:
    if by is None:
        return np.zeros(len(answered), np.intp), ["all"]
    grouping = ByGroups.of(estimate.problem, by, answered.respondents, MAX_GROUPS)
    return grouping.codes[answered.respondents], list(grouping.labels)


@np.errstate(invalid="ignore")
def _shares(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)


def _simulate_group(
    estimate: Estimate, thetas: Array, group: Answered, rng: np.random.Generator
) -> Array:
    """Simulate a group's shares whole, as (repeat, answer), at a cost free of the repeats.

    The expected shares follow the parameters to first order in their logs, if some whole draws
    bear that out. The answers are a multinomial sample of the size that gives the right
    variance, as in Rao and Scott.
    """
    average, parameters = (
        Average.of(group.predictive, group.weights.values),
        group.predictive.parameters,
    )
    theta = parameters.theta
    shares = average(theta)
    slopes = average.jacobian(theta) / np.where(shares > 0, shares, np.inf)[:, None]
    change = (thetas - theta) @ slopes.T
    growth = np.exp(change - change.max(axis=1, keepdims=True))
    exact = Average(group.predictive, average.weights).merged()
    has_effects = group.predictive.equation.group_effects is not None
    few = slice(_DRAWS_WITH_EFFECTS if has_effects else _DRAWS)
    truth, centre = exact(thetas[few]), shares
    if has_effects:
        # Central effects are shrunk. A fit's average allows for that, and here whole draws do.
        centre = np.nanmean(truth / np.exp(change[few]), axis=0)
        shares = centre if parameters.evaluations > 1 else shares
    variance = _variance_of_shares(estimate, group, average.weights)
    size = (
        max(1, round((1 - shares @ shares) / variance)) if variance > 1e-15 else group.weights.nobs
    )
    expected = _shares(shares * growth)
    spread = np.sqrt(expected.var(axis=0) + shares * (1 - shares) / size)
    errors = np.ma.masked_invalid(_shares(centre * growth[few]) - truth)
    if (np.sqrt((errors**2).mean(axis=0)) > _TOLERANCE * spread + 1e-9).any():
        whole = _shares(exact(thetas) * shares / np.where(centre > 0, centre, 1))
        expected = np.where(np.isnan(whole), expected, whole)  # NaN where linear cuts cross
    return rng.multinomial(size, expected) / size


def _variance_of_shares(estimate: Estimate, group: Answered, weights: Array) -> float:
    """Return the variance of the shares, summed over answers; `weights` sum to one."""
    data = estimate.problem.data
    squares = weights * weights / group.weights.people
    designed = estimate.problem.spec.design and data.units is not None
    gaps = np.zeros((len(data) if designed else 0, group.predictive.equation.levels))
    independent = 0.0
    for rows in slices(len(group), 8_192):
        probabilities = group.predictive.take(rows).probabilities(group.predictive.parameters.theta)
        independent += squares[rows] @ (1 - (probabilities * probabilities).sum(axis=0))
        if designed:
            gaps[group.respondents[rows]] = -probabilities.T
    if not designed or data.units is None:
        return independent
    gaps[group.respondents, group.low] += 1
    gaps[group.respondents] -= weights @ gaps[group.respondents]  # Misfit is not noise.
    # A group inside one cluster has no design variance of its own to show.
    return max(independent, np.trace(data.units.variance_of_total(gaps)) / group.weights.total**2)
