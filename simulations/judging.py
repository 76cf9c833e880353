"""Turns trials into cells, and says which cells miss their targets."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from simulations.running import Record
from simulations.scenario import Scenario

CHANCE = 0.05
# What an exact method gives, and the lowest and highest that are acceptable.
TARGETS = {
    "bias": (0.0, -0.2, 0.2),
    "coverage": (0.95, 0.93, 0.97),
    "size": (0.05, 0.0, 0.07),
    "withheld": (0.0, 0.0, 0.05),
    "refused": (0.0, 0.0, 0.05),
    "crashed": (0.0, 0.0, 0.0),
}
RATES = {"covers": "coverage", "rejects": "size"}


@dataclass(frozen=True)
class Cell:
    """One figure: a bias in standard errors, or a share of `trials`."""

    scenario: Scenario
    check: str
    name: str  # The quantity, or for a refusal or crash the first message.
    measure: str
    value: float
    trials: int

    def beyond(self, truth: float, upwards: bool) -> float:
        """Return the chance of a value this far out, if the true value were `truth`."""
        if self.measure == "bias":
            distance = (self.value - truth) * np.sqrt(self.trials)
            return float(stats.t.sf(distance if upwards else -distance, self.trials - 1))
        count = round(self.value * self.trials)
        if upwards:
            return float(stats.binom.sf(count - 1, self.trials, truth))
        return float(stats.binom.cdf(count, self.trials, truth))

    def misses(self, cells: int) -> bool:
        """Say if it is off target, and further from exact than luck allows any of `cells`."""
        exact = TARGETS[self.measure][0]
        return self.is_off_target() and self.beyond(exact, self.value > exact) < CHANCE / 2 / cells

    def is_off_target(self) -> bool:
        """Say if it is past its target by more than its own simulation error."""
        _, lowest, highest = TARGETS[self.measure]
        upwards, scenario = self.value > highest, self.scenario
        if self.measure == "crashed":
            return True
        if lowest <= self.value <= highest or scenario.wrong:
            return False
        if self.measure == "coverage" and upwards and scenario.may_overcover:
            return False
        if self.measure == "withheld" and re.search(
            scenario.may_withhold or "$^", f"{self.check}: {self.name}"
        ):
            return False
        return self.beyond(highest if upwards else lowest, upwards) < CHANCE


def cells_of(scenario: Scenario, records: Sequence[Record]) -> Iterator[Cell]:
    """Yield a scenario's figures, and a count of everything that gave none."""
    values, messages = defaultdict(list), defaultdict(list)
    for record in records:
        for check, outcomes in record["outcomes"].items():
            for name, outcome in outcomes.items():
                for key, value in outcome.items():
                    values[check, name, key].append(value)
        for kind in ("refused", "crashed"):
            for check, message in record[kind].items():
                messages[check, kind].append(message)
    for (check, kind), found in messages.items():
        yield Cell(scenario, check, found[0], kind, len(found) / len(records), len(records))
    for (check, name, key), found in values.items():
        given = np.array(found)[np.isfinite(found)]
        if key == "error":
            if len(given) > 1 and given.std() > 0:
                bias = given.mean() / given.std(ddof=1)
                yield Cell(scenario, check, name, "bias", bias, len(given))
            continue
        if len(given):
            yield Cell(scenario, check, name, RATES[key], given.mean(), len(given))
        ran = sum(check in record["outcomes"] for record in records)
        if len(given) < ran:
            yield Cell(scenario, check, name, "withheld", 1 - len(given) / ran, ran)


def judged(cells: Sequence[Cell]) -> int:
    """Count the cells that could miss by luck."""
    return sum(c.measure in ("bias", *RATES.values()) and not c.scenario.wrong for c in cells)


def misses(cells: Sequence[Cell]) -> list[Cell]:
    """Return the cells that miss, allowing for how many there are."""
    count = max(judged(cells), 1)
    return [cell for cell in cells if cell.misses(count)]
