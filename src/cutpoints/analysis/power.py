"""Sample size and power for two groups, under proportional odds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from cutpoints.display import Block, Heading, Printable
from cutpoints.errors import ModelError, listing, warn
from cutpoints.likelihood.links import Array

MOST_PEOPLE = 10**10
MOST_ANSWERS = 201
_STUDIES = 20_000  # A simulated power then has a standard error of at most 0.0035.
_TOLERATED = 0.02


@dataclass(frozen=True, repr=False, eq=False)
class Power(Printable):
    """A planned comparison of two groups.

    Attributes
    ----------
    n, power
        The size of both groups together, unrounded, and the power: one as given, and the other
        by Whitehead's formula.
    n_control, n_treated
        The groups in whole people, rounded up if the size was sought.
    simulated_power
        The share of simulated studies of those groups in which the rank-sum test finds the effect.
    simulated_n
        If the size was sought and the formula is off: the size at which simulated studies have
        the power. Otherwise None.
    """

    n: float
    power: float
    n_control: int
    n_treated: int
    odds_ratio: float
    alpha: float
    simulated_power: float
    simulated_n: int | None
    shares: pd.DataFrame

    def tidy(self) -> pd.DataFrame:
        """Return the attributes as one row."""
        return pd.DataFrame([{k: value for k, value in vars(self).items() if k != "shares"}])

    @property
    def verdict(self) -> str:
        """What the simulation says of the formula."""
        found = (
            f"In {_STUDIES:,} simulated studies of this size, the rank-sum test had a power of "
            f"{self.simulated_power:.1%}."
        )
        if abs(self.simulated_power - self.power) <= _TOLERATED:
            return found
        found += " The formula is rough for this design, so go by the simulation"
        if self.simulated_n is None:
            return f"{found}."
        return f"{found}: about {self.simulated_n:,} people give {self.power:.1%}."

    def blocks(self) -> Sequence[Block]:
        return [
            Heading("Power for two groups, by Whitehead's formula"),
            f"{self.n_control + self.n_treated:,} people ({self.n_control:,} control and "
            f"{self.n_treated:,} treated) give a power of {self.power:.1%} for an odds ratio of "
            f"{self.odds_ratio:g}, in a two-sided test at the {100 * self.alpha:g}% level.",
            self.verdict,
            Heading("Shares assumed, lowest answer first"),
            self.shares,
        ]


def power(
    shares: Any,
    odds_ratio: float,
    n: float | None = None,
    power: float | None = None,
    fraction: float = 0.5,
    alpha: float = 0.05,
) -> Power:
    """Find the sample size or the power for comparing two groups' answers.

    The formula is for large samples and moderate effects. Each call checks it by simulating the
    study, and warns if the two powers differ by more than 0.02.

    Parameters
    ----------
    shares
        The control group's shares, percentages or counts, from the lowest answer to the highest.
        A Series or mapping keyed by numbers or ordered categories is put in their order.
    odds_ratio
        The treated group's odds of a higher answer, over the control group's.
    n, power
        The size of both groups together, or the power wanted. Give one, and get the other.
    fraction
        The control group's share of the people.
    alpha
        The level of the two-sided test.

    Returns
    -------
    Power
        With `n` (unrounded), `power`, `n_control`, `n_treated` and `simulated_power`.

    References
    ----------
    Whitehead, J. (1993). Sample size calculations for ordered categorical data. Statistics in
    Medicine 12, 2257-2271.

    Examples
    --------
    >>> plan = cp.power([0.2, 0.5, 0.2, 0.1], odds_ratio=2, power=0.9)
    >>> round(plan.n, 1), plan.n_control, plan.n_treated
    (298.2, 150, 150)
    """
    given = _control_shares(shares)
    _check("odds_ratio", odds_ratio, 0, math.inf, 1.5)
    _check("fraction", fraction, 0, 1, 0.5)
    _check("alpha", alpha, 0, 1, 0.05)
    if (n is None) == (power is None):
        raise ModelError("Give either `n`, to find the power, or `power`, to find the sample size.")
    control, effect = given.to_numpy(), math.log(odds_ratio)
    below = special.expit(special.logit(control.cumsum()[:-1].clip(0, 1)) - effect)
    treated = np.diff(below, prepend=0, append=1).clip(0)
    # The information on the log odds ratio that each person adds: f (1 - f) (1 - sum p^3) / 3.
    information = fraction * (1 - fraction) * (1 - (((control + treated) / 2) ** 3).sum()) / 3
    critical = -special.ndtri(alpha / 2)

    def rounded_up(total: float) -> tuple[int, int]:
        return math.ceil(total * fraction), math.ceil(total * (1 - fraction))

    def simulate(sizes: tuple[int, int]) -> float:
        return _simulated_power(control, treated, sizes, critical, effect >= 0)

    simulated_n = None
    if power is None:
        assert n is not None
        _check("n", n, 1, MOST_PEOPLE, 200)
        sizes = round(n * fraction), round(n) - round(n * fraction)
        if not min(sizes):
            raise ModelError(f"{n:g} people at a fraction of {fraction:g} leave a group empty.")
        power = special.ndtr(abs(effect) * math.sqrt(information * n) * n / (n + 1) - critical)
        simulated = simulate(sizes)
    else:
        _check("power", power, alpha, 1, 0.8)
        needed = (critical + special.ndtri(power)) ** 2
        if needed > MOST_PEOPLE * information * effect**2:
            raise ModelError(
                f"An odds ratio of {odds_ratio:.10g} is no effect, or too small a one for "
                f"{MOST_PEOPLE:,} people to show. Give the smallest that would matter."
            )
        n = needed / (information * effect**2)
        simulated = simulate(sizes := rounded_up(n))
        if abs(simulated - power) > _TOLERATED:
            low, high = 0.0, n
            while simulate(rounded_up(high)) < power and high < MOST_PEOPLE:
                low, high = high, 2 * high
            while high - low > max(0.5, high / 200):
                middle = (low + high) / 2
                enough = simulate(rounded_up(middle)) >= power
                low, high = (low, middle) if enough else (middle, high)
            simulated_n = sum(rounded_up(high))
    table = pd.DataFrame({"control": control, "treated": treated}, given.index.rename("answer"))
    plan = Power(float(n), float(power), *sizes, odds_ratio, alpha, simulated, simulated_n, table)
    if abs(simulated - power) > _TOLERATED:
        warn(plan.verdict)
    return plan


def _simulated_power(
    control: Array, treated: Array, sizes: tuple[int, int], critical: float, upwards: bool
) -> float:
    """Run the tie-corrected rank-sum test, which is the score test of proportional odds.

    As in the formula, a result in the wrong direction does not count.
    """
    rng, n = np.random.default_rng(0), sum(sizes)
    first = rng.multinomial(sizes[0], control, _STUDIES)
    second = rng.multinomial(sizes[1], treated, _STUDIES)
    pooled = (first + second) / n
    ridits = pooled.cumsum(axis=1) - pooled / 2 - 0.5
    score = (second * ridits).sum(axis=1)
    variance = sizes[0] * sizes[1] / (n - 1) * (pooled * ridits**2).sum(axis=1)
    return float(np.mean((score if upwards else -score) > critical * np.sqrt(variance)))


def _check(name: str, value: object, low: float, high: float, example: float) -> None:
    if not isinstance(value, Real) or not low < float(value) < high:
        span = f"above {low:g}" + f" and below {high:g}" * math.isfinite(high)
        raise ModelError(f"`{name}` must be a number {span}, such as {example}, not {value}.")


def _control_shares(shares: Any) -> pd.Series:
    try:
        given = pd.Series(shares, dtype=float)
    except (TypeError, ValueError):
        raise ModelError("The shares must be a list of numbers, one for each answer.") from None
    if not isinstance(shares, pd.Series | Mapping):
        given.index += 1
    elif given.index.dtype.kind in "iuf" or getattr(given.index, "ordered", False):
        given = given.sort_index()
    elif given.name in ("count", "proportion") and given.is_monotonic_decreasing:
        raise ModelError(
            f"The answers {listing(given.index)} are in order of frequency, as value_counts() "
            "leaves them. Give the shares as a list, from the lowest answer to the highest."
        )
    if len(given) > MOST_ANSWERS:
        raise ModelError(
            f"There are {len(given):,} shares, and the limit is {MOST_ANSWERS}. Give one for each "
            "point of the scale, not one for each person."
        )
    if not (np.isfinite(given) & (given >= 0)).all() or (given > 0).sum() < 2:
        raise ModelError("No share may be negative or missing, and two or more must be above zero.")
    total = given.sum()
    if min(abs(total - 1), abs(total / 100 - 1)) > 0.025 and (given % 1).any():
        raise ModelError(
            f"The shares add up to {total:g}, not to 1 or 100. Give one for each answer, or counts."
        )
    return given / total
