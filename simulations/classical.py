"""Coverage of design-based intervals, and the size of each test when its hypothesis is true.

Run `python -m simulations.classical`. It prints the tables of docs/surveys.md and
docs/testing.md, and exits with status 1 if a figure misses its target.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import cutpoints as cp

SIZE_TARGET = (3.5, 7.0)
COVERAGE_TARGET = (93.0, 97.0)
TRUTH = pd.Series({"x": 0.8, "urban": 0.5, "1|2": -1.0, "2|3": 0.2, "3|4": 1.3})
FORMULA = "answer ~ x + urban + g"  # The factor g has no effect.
RESPONDENTS = 1_200
STRATA = 4


@dataclass(frozen=True)
class Survey:
    """A way to sample a population that follows an ordered logit exactly."""

    name: str
    informative: bool = False  # Who is sampled depends on their answer.
    clusters: int = 0

    @property
    def design(self) -> dict[str, str]:
        weights = {"weights": "weight"} if self.informative else {}
        return weights | ({"cluster": "unit", "strata": "stratum"} if self.clusters else {})

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        """Return one simulated survey, drawn without any of cutpoints' own code."""
        people = RESPONDENTS * (2 if self.informative else 1)
        units = self.clusters or people
        unit = np.arange(people) % units

        def normal(shared: float) -> np.ndarray:
            """Standard normal values, with this correlation inside a cluster."""
            own, common = rng.normal(size=people), rng.normal(size=units)[unit]
            return np.sqrt(1 - shared) * own + np.sqrt(shared) * common

        x, urban = normal(0.3), 1 * (normal(0.7) > 0)
        latent = TRUTH["x"] * x + TRUTH["urban"] * urban + special.logit(special.ndtr(normal(0.15)))
        answer = 1 + np.searchsorted(TRUTH.iloc[2:], latent)
        chance = np.ones(people)
        if self.informative:
            chance = 0.2 + 0.6 * special.expit((answer - 2.5) * (x + 2 * urban - 0.5))
        columns = {"answer": answer, "x": x, "urban": urban, "weight": 1 / chance}
        columns["g"] = np.array(list("abc"))[np.digitize(normal(0.3), [-0.43, 0.43])]
        frame = pd.DataFrame(columns | {"unit": unit, "stratum": unit % STRATA})
        return frame[rng.random(people) < chance]


SURVEYS = [
    Survey("Simple random"),
    Survey("Weights", informative=True),
    Survey("100 clusters", clusters=100),
    Survey("Weights, 100 clusters", informative=True, clusters=100),
    Survey("Weights, 32 clusters", informative=True, clusters=32),
]


def covers(intervals: pd.DataFrame, how: str) -> dict[tuple[str, str], float]:
    """Say whether the intervals of two slopes and a cut point hold the truth."""
    return {
        ("coverage", f"{how}, `{label}`".replace("|", "\\|")): float(
            intervals.loc[label, "low"] < TRUTH[label] < intervals.loc[label, "high"]
        )
        for label in ("x", "urban", "2|3")
    }


def rejects(p_values: dict[str, float]) -> dict[tuple[str, str], float]:
    """Say whether each test rejects at 5%; NaN if it gave no p-value."""
    return {
        ("size", name): np.nan if np.isnan(p) else 1.0 * (p < 0.05) for name, p in p_values.items()
    }


def analyse(survey: Survey, rng: np.random.Generator) -> dict[tuple[str, str], float]:
    """Run every interval and test on one survey."""
    data = survey.draw(rng)
    fit = cp.Ordinal(FORMULA, data, **survey.design).fit()
    smaller = cp.Ordinal("answer ~ x + urban", data, **survey.design).fit()
    found = covers(fit.tidy(), "Wald")
    if survey.design:
        found |= covers(cp.Ordinal(FORMULA, data).fit().tidy(), "Design ignored")
    else:
        found |= covers(fit.profile_intervals(["x", "urban", "2|3"]).tidy(), "Profile")
    parallel, scale, goodness = (
        result.tidy()["p_value"]
        for result in (fit.test_parallel(), fit.test_scale(), fit.goodness_of_fit())
    )
    return found | rejects(
        {
            "`test_terms`": fit.test_terms().tidy().loc["g", "p_value"],
            "`test_terms`, Wald": fit.test_terms("wald").tidy().loc["g", "p_value"],
            "`compare`": cp.compare(smaller, fit).tidy()["p_value"].iloc[1],
            "`brant`, all terms": fit.brant().tidy()["p_value"].iloc[0],
            "`test_parallel`, number": parallel["x"],
            "`test_parallel`, factor": parallel["g"],
            "`test_scale`, number": scale["x"],
            "`test_scale`, factor": scale["g"],
            "Lipsitz": goodness["Lipsitz"],
            "Hosmer-Lemeshow": goodness["Hosmer-Lemeshow"],
        }
    )


def analyse_variance(rng: np.random.Generator) -> dict[tuple[str, str], float]:
    """Test the variance of 60 groups that do not differ."""
    data = SURVEYS[0].draw(rng).assign(group=np.arange(RESPONDENTS) % 60)
    fits = (cp.Ordinal(FORMULA + extra, data).fit() for extra in ("", " + (1 | group)"))
    return rejects({"`compare`, a group variance": cp.compare(*fits).tidy()["p_value"].iloc[1]})


def percentages(work: Callable, name: str, replications: int) -> pd.Series:
    """Return how often each event happened. A test that sometimes fails to run is reported."""
    events = pd.DataFrame(
        [work(np.random.default_rng([k, *name.encode()])) for k in range(replications)]
    ).dropna(axis="columns", how="all")
    for (_, test), blank in events.isna().sum().items():
        if blank:
            print(f"{name}: {test} gave no p-value {blank} times", file=sys.stderr)
    return 100 * events.mean()


def markdown(table: pd.DataFrame, target: tuple[float, float]) -> tuple[str, int]:
    """Return a table with its misses in bold, and their number."""
    lines, misses = [["", *table.columns], ["---", *["---:"] * len(table.columns)]], 0
    for name, row in table.iterrows():
        missed = row.notna() & ~row.between(*target) & (not name.startswith("Design ignored"))
        cells = ["" if np.isnan(value) else f"{value:.1f}" for value in row]
        lines.append([name, *(f"**{c}**" if m else c for c, m in zip(cells, missed, strict=True))])
        misses += int(missed.sum())
    return "\n".join(f"| {' | '.join(line)} |" for line in lines), misses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=1000)
    replications = parser.parse_args().replications
    warnings.simplefilter("ignore", cp.CutpointsWarning)  # A group variance is often zero.
    columns = {}
    for survey in SURVEYS:
        print(f"{survey.name} ...", file=sys.stderr)
        columns[survey.name] = percentages(partial(analyse, survey), survey.name, replications)
    variance = percentages(analyse_variance, "variance", replications)
    columns[SURVEYS[0].name] = pd.concat([columns[SURVEYS[0].name], variance])
    rows = dict.fromkeys(row for column in columns.values() for row in column.index)
    table, missed = pd.DataFrame(columns).reindex(pd.MultiIndex.from_tuples(rows)), 0
    for part, target in (("coverage", COVERAGE_TARGET), ("size", SIZE_TARGET)):
        text, misses = markdown(table.loc[part], target)
        print(f"Percent {part}; target {target[0]} to {target[1]}, misses in bold\n\n{text}\n")
        missed += misses
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
