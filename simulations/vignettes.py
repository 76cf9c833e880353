"""Size and power of the vignette tests, and coverage of CHOPIT's intervals.

Run `python -m simulations.vignettes`. It prints the tables of docs/assumptions.md, and exits
with status 1 if a full run misses a target.
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import cutpoints as cp
from cutpoints.analysis.assumptions.score_tests import (
    GREENE,
    LEVEL,
    Options,
    score_tests,
    varied_tests,
)
from simulations.vignette_surveys import Truth

SIZE_TARGET = (3.5, 7.0)
COVERAGE_TARGET = (93.0, 97.0)


@dataclass(frozen=True)
class Case:
    """A row of a table: a truth, how it is analysed, and how often."""

    name: str
    truth: Truth
    replications: int
    model: dict[str, str] = field(default_factory=dict)
    robust: bool = False
    greene: bool = False
    p_values: str = "auto"
    holds_size: bool = False

    def models(self, share: float) -> Iterator[cp.Chopit]:
        """Yield a model for each replication. Cases with one truth see the same surveys."""
        for replication in range(max(1, round(share * self.replications))):
            rng = np.random.default_rng([replication, *repr(self.truth).encode()])
            survey = self.truth.draw(rng)
            yield cp.Chopit(
                self.truth.formula, survey, vignettes=self.truth.vignettes, **self.model
            )


_SPREAD = Truth(means=(-2, 0, 2), scale=0.8)
_CLUSTERED = Truth(clusters=100, correlation=0.1, informative=True)
_FEW_CLUSTERS = Truth(clusters=25, correlation=0.1, informative=True)
_DESIGN = {"weights": "weight", "cluster": "cluster"}
_RECOVERED = Truth(linear_first_cut=True, scale=0.8)

STUDIES = {
    "size": [
        Case("Both assumptions hold", Truth(), 2000, holds_size=True),
        Case("Vignette scale 0.8", Truth(scale=0.8), 2000, holds_size=True),
        Case("Linear first cut point", Truth(linear_first_cut=True), 2000, holds_size=True),
        Case("Vignette means −2, 0, 2 at scale 0.8", _SPREAD, 2000, holds_size=True),
        Case('The same with `p_values="chi2"`', _SPREAD, 2000, p_values="chi2"),
    ],
    "designs": [
        Case("Informative weights, 100 clusters", _CLUSTERED, 2000, _DESIGN, holds_size=True),
        Case("The same with the design ignored", _CLUSTERED, 300),
        Case("Informative weights, 25 clusters", _FEW_CLUSTERS, 2000, _DESIGN, holds_size=True),
        Case(
            "`robust=True`, a respondent's errors correlated 0.4",
            Truth(correlation=0.4),
            2000,
            robust=True,
            holds_size=True,
        ),
        Case("`robust=True`, vignette means −2, 0, 2", _SPREAD, 1000, robust=True),
    ],
    "power": [
        Case("RC fails: a gap 28% wider in one group", Truth(wider_gap=0.25), 400, greene=True),
        Case("VE fails: one vignette 0.3 higher", Truth(shifts=(0.3,)), 400, greene=True),
        Case("VE fails: both 0.3 higher", Truth(3000, shifts=(0.3, 0.3)), 300, greene=True),
        Case("Both hold", Truth(), 1000, greene=True),
        Case("Both hold, vignette scale 0.8", Truth(scale=0.8), 400, greene=True),
        Case("Both hold, linear first cut", Truth(3000, linear_first_cut=True), 400, greene=True),
    ],
    "sparse": [
        Case("Vignettes put to 30%", Truth(asked=0.3), 1000, holds_size=True),
        Case("20 countries, 3 skip an answer", Truth(2000, countries=20), 1000, holds_size=True),
    ],
}


def rejection_rates(case: Case, share: float) -> pd.Series:
    """Return the percentage of replications in which each test rejects at the 5% level."""
    rows, simulated = [], []
    for model in case.models(share):
        # The pieces of test_assumptions(), so that most cases can skip the amended refit.
        maximum = model.fit(robust=case.robust)._estimate
        options = Options.checked(maximum, "expected", case.p_values, 0)
        own = score_tests(maximum, options)
        p_values = own.table["p_value"]
        if case.greene:
            greene = varied_tests(maximum, options, **GREENE).table["p_value"]
            p_values = pd.concat([p_values, greene.add_prefix("Greene ")])
        rows.append(p_values)
        simulated.append(own.reference == "simulated")
    table = pd.DataFrame(rows)
    rates = 100 * (table <= LEVEL).sum() / table.count()
    rates["simulated p"] = 100 * np.mean(simulated)
    return pd.concat([pd.Series({"n": case.truth.respondents, "replications": len(rows)}), rates])


def recovery(method: str, share: float) -> pd.Series:
    """Return how often 95% intervals hold the truth, and how far estimates are off on average."""
    case = Case(method, _RECOVERED, 2000 if method == "fit" else 300)
    truth, covered, errors = case.truth.parameters, [], []
    for seed, model in enumerate(case.models(share)):
        result = model.fit() if method == "fit" else model.sample(seed=seed, draws=500)
        table = result.tidy().loc[truth.index]
        covered.append((table["low"] <= truth) & (truth <= table["high"]))
        errors.append((result.params - truth) / result.se)
    coverage = 100 * pd.DataFrame(covered).mean()
    return pd.Series(
        {
            "replications": len(covered),
            "mean coverage": coverage.mean(),
            "lowest": coverage.min(),
            "highest": coverage.max(),
            "largest bias, % of a standard error": 100 * pd.DataFrame(errors).mean().abs().max(),
        }
    )


def print_row(name: str, values: pd.Series, *, header: bool) -> None:
    """Print a row of a Markdown table as soon as it is known."""
    if header:
        print(f"\n| | {' | '.join(values.index)} |\n|---|{'---:|' * len(values)}")
    counts = ("n", "replications")
    cells = (f"{x:,.0f}" if key in counts else f"{x:.1f}" for key, x in values.items())
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def run(study: str, share: float) -> Iterator[str]:
    """Print one table, and yield the name of each row that misses its target."""
    if study == "recovery":
        for method in ("fit", "sample"):
            row = recovery(method, share)
            print_row(f"`{method}()`", row, header=method == "fit")
            if not COVERAGE_TARGET[0] <= row["mean coverage"] <= COVERAGE_TARGET[1]:
                yield f"coverage of {method}()"
        return
    for place, case in enumerate(STUDIES[study]):
        row = rejection_rates(case, share)
        print_row(case.name, row, header=not place)
        if case.holds_size and not row[["RC", "VE", "joint"]].between(*SIZE_TARGET).all():
            yield case.name


def main() -> int:
    names = [*STUDIES, "recovery"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", action="append", choices=names, help="by default, all")
    parser.add_argument("--share", type=float, default=1.0, help="of the full replications")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cp.CutpointsWarning)  # Fits at a limit are expected.
    misses = [miss for study in arguments.study or names for miss in run(study, arguments.share)]
    if misses and arguments.share >= 1:
        print(f"\nMissed the target: {'; '.join(misses)}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
