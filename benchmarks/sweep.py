"""Time every public feature at several sizes, with its peak memory.

Run `python -m benchmarks.sweep`. The simulated survey is awkward on purpose: text answers
in 11 categories, a 200-level factor, an interaction and missing values.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cutpoints as cp
from benchmarks.measure import timed
from cutpoints.plot.drawing.canvas import as_svg, figure_of

LEVELS = ["0 worst", *(f"{k} on the ladder" for k in range(1, 10)), "10 best"]
PLAIN = "ladder ~ age * sex + log(income)"
VIGNETTES = ["mild", "middling", "severe"]
MAN = {"age": 30, "sex": "male", "income": 30_000}
WOMAN = {"age": 28, "sex": "female", "income": 30_000}


def survey(rows: int) -> pd.DataFrame:
    """Simulate the survey."""
    rng = np.random.default_rng(rows)
    people = pd.DataFrame(
        {
            "age": rng.integers(18, 90, rows),
            "sex": rng.choice(["female", "male"], rows),
            "income": rng.lognormal(10, 0.7, rows).round(),
            "country": rng.choice(["Chile", "Ghana", "Nepal", "Poland"], rows),
            "town": np.char.add("town ", (np.arange(rows) % min(200, rows // 25)).astype(str)),
            "school": rng.integers(0, rows // 20, rows),
            "rater": rng.integers(0, 50, rows),
            "weight": rng.uniform(0.3, 3, rows),
        }
    )
    effects = {"age": 0.01, "sex[T.male]": -0.2, "log(income)": 0.1}
    groups = {"school": 0.4, "rater": 0.3}
    data = cp.simulate(
        people,
        coef=effects,
        cutpoints=np.linspace(-1, 3.5, 10),
        levels=LEVELS,
        answer="ladder",
        group_sd=groups,
        seed=1,
    )
    data = cp.simulate(
        data,
        coef={"age": 0.01},
        cutpoints=[-0.5, 0.2, 0.9, 1.6],
        thresholds={"country[T.Ghana]": [0.4, 0.1, 0, 0]},
        vignettes=dict(zip(VIGNETTES, [-0.3, 0.5, 1.3], strict=True)),
        answer="pain",
        seed=2,
    )
    data["ladder"] = data["ladder"].astype(str).mask(rng.random(rows) < 0.03)
    data["income"] = data["income"].mask(rng.random(rows) < 0.05)
    data["spend"] = (np.log(data["income"]) * 100 + rng.logistic(0, 100, rows)).round()
    trait = rng.standard_normal(rows) + 0.01 * data["age"]
    items = {
        f"item_{k}": np.digitize(1.5 * trait + rng.logistic(size=rows), [-1, 0, 1, 2.5]) + 1
        for k in range(6)
    }
    replicates = {f"rep_{k}": data["weight"] * rng.choice([0.5, 1.5], rows) for k in range(16)}
    return data.assign(**items, **replicates)


def features(
    data: pd.DataFrame, folder: Path
) -> dict[str, tuple[Callable[[], Any], Callable[[Any], Any]]]:
    """Return each feature as (what it starts from, which is not timed; the work)."""

    def ordinal(formula: str = PLAIN, **options: Any) -> cp.Ordinal:
        return cp.Ordinal(formula, data, **options)

    def chopit(**options: Any) -> cp.Chopit:
        return cp.Chopit("pain ~ age + sex + country", data, vignettes=VIGNETTES, **options)

    def saved() -> Path:
        data.to_csv(folder / "survey.csv", index=False)
        return folder / "survey.csv"

    def command(*arguments: Any) -> None:
        subprocess.run(
            [sys.executable, "-m", "cutpoints", *map(str, arguments)],
            check=True,
            capture_output=True,
        )

    def picture(name: str, *arguments: Any, **options: Any) -> Callable[[Any], str]:
        return lambda result: as_svg(figure_of(getattr(result.plot, name), *arguments, **options))

    def call(name: str, *arguments: Any, **options: Any) -> Callable[[Any], str]:
        return lambda result: repr(getattr(result, name)(*arguments, **options))

    fits: dict[str, Callable[[], Any]] = {
        **{
            link: partial(ordinal, link=link)
            for link in ("logit", "probit", "cloglog", "loglog", "cauchit")
        },
        "200-level factor": partial(ordinal, f"{PLAIN} + town"),
        "scale": partial(ordinal, scale="~ sex + age"),
        "partial odds": partial(ordinal, thresholds="~ country", form="linear"),
        "HOPIT": partial(ordinal, thresholds="~ country"),
        "survey design": partial(ordinal, weights="weight", cluster="school", strata="country"),
        "many values": partial(ordinal, "spend ~ age + log(income)"),
        "replicate weights": partial(
            ordinal,
            weights="weight",
            replicates=cp.Replicates(list(data.filter(like="rep_")), "fay", rho=0.5),
        ),
        "five imputations": partial(cp.Ordinal, PLAIN, [data] * 5),
        "graded, 6 items": partial(cp.Graded, "item_* ~ age + sex", data),
        "CHOPIT": chopit,
        "person shift": partial(chopit, person_shift=True),
        "random intercept": partial(ordinal, f"{PLAIN} + (1 | school)"),
        "random slope": partial(ordinal, f"{PLAIN} + (1 + age | rater)"),
        "crossed": partial(ordinal, f"{PLAIN} + (1 | school) + (1 | rater)"),
    }
    fitted = {name: cache(lambda make=make: make().fit()) for name, make in fits.items()}
    posterior, file = cache(lambda: ordinal().sample(seed=1)), cache(saved)
    listed: dict[str, tuple[Callable[[], Any], Callable[[Any], Any]]] = {
        "read": (file, cp.read),
        "describe": (lambda: data, lambda frame: repr(cp.describe(frame))),
        "likert": (
            lambda: data,
            lambda frame: as_svg(figure_of(cp.plot.likert, frame, "ladder", by=["sex", "age"])),
        ),
        "shares": (
            lambda: data,
            lambda frame: repr(cp.shares(frame, "item_*", by="country", weights="weight")),
        ),
        "fit_each": (lambda: data, lambda frame: repr(cp.fit_each("item_* ~ age + sex", frame))),
        "table": (fitted["logit"], lambda fit: cp.table(fit).save(folder / "table.tex")),
        "rank": (
            lambda: data,
            lambda frame: repr(cp.rank(frame, "pain", vignettes=VIGNETTES).distribution("country")),
        ),
        **{
            f"fit, {name}": (lambda make=make: make, lambda make: repr(make().fit()))
            for name, make in fits.items()
        },
        "fit, bias reduction": (ordinal, call("fit", bias_reduction=True)),
        "sample": (ordinal, call("sample", seed=1)),
    }
    either = {
        **{
            name: call(name)
            for name in ("predict", "predict_intervals", "latent_mean", "simulate", "residuals")
        },
        **{
            name: call(name)
            for name in ("classification", "predictive_check", "marginal_effects", "pseudo_r2")
        },
        "versus": call("versus", MAN, WOMAN),
        "pairwise": call("pairwise", "sex"),
        "plot.effects": picture("effects", "age", by="sex"),
        "plot.residuals": picture("residuals"),
        "plot.qq": picture("qq"),
        "report": call("report", folder / "report.html"),
    }
    tests = (
        "test_terms",
        "profile_intervals",
        "brant",
        "test_parallel",
        "test_scale",
        "goodness_of_fit",
    )
    of_chopit = {
        name: call(name)
        for name in (
            "test_assumptions",
            "choose_vignettes",
            "test_reporting",
            "naive",
            "thresholds",
            "latent_level",
        )
    }
    of_chopit |= {"adjusted_shares": call("adjusted_shares", "country"), "report": either["report"]}
    of_chopit |= {"league": call("league", "country"), "sensitivity": call("sensitivity", "age")}
    for title, start, works in (
        ("fit", fitted["logit"], either | {name: call(name) for name in tests}),
        ("posterior", posterior, either | {"loo": call("loo"), "to_arviz": call("to_arviz")}),
        (
            "200-level factor",
            fitted["200-level factor"],
            {name: either[name] for name in ("predict_intervals", "marginal_effects", "report")},
        ),
        (
            "many values",
            fitted["many values"],
            {name: call(name, data[:1_000]) for name in ("predict_mean", "predict_quantile")},
        ),
        (
            "HOPIT",
            fitted["HOPIT"],
            {"health_index": call("health_index", best=LEVELS[-1], bootstrap=20, seed=1)},
        ),
        ("CHOPIT", fitted["CHOPIT"], of_chopit),
        (
            "graded",
            fitted["graded, 6 items"],
            {"scores": call("scores"), "test_dif": call("test_dif", "sex")},
        ),
        (
            "multilevel",
            fitted["random intercept"],
            {
                name: call(name)
                for name in (
                    "group_effects",
                    "test_variances",
                    "predict_intervals",
                    "marginal_effects",
                )
            },
        ),
    ):
        listed |= {f"{title}: {name}": (start, work) for name, work in works.items()}
    return listed | {
        "command: fit": (file, lambda path: command("fit", path, PLAIN)),
        "command: describe": (file, lambda path: command("describe", path)),
        "command: shares": (file, lambda path: command("shares", path, "item_*", "--by", "sex")),
        "command: survey": (
            file,
            lambda path: command("survey", path, "--by", "country", "-o", folder / "survey.html"),
        ),
        "command: plot": (
            file,
            lambda path: command(
                "plot", path, "ladder", "--by", "sex", "--output", folder / "a.png"
            ),
        ),
        "command: predict": (
            file,
            lambda path: command("predict", path, PLAIN, path, "--output", folder / "b.csv"),
        ),
    }


def measure(work: Callable[[Any], Any], start: Any, memory: bool) -> str:
    """Return the best seconds of up to three runs, and from another the most megabytes held."""
    seconds = timed(partial(work, start), most_runs=3, patience=3).spent
    if not memory:
        return f"{seconds:.3g} s"
    tracemalloc.start()
    work(start)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.3g} s, {peak / 1e6:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 100_000, 1_000_000])
    parser.add_argument("--only", default="", help="a regular expression for the features to time")
    parser.add_argument("--no-memory", action="store_true", help="skip the second, traced run")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cp.CutpointsWarning)
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in options.rows]
        sizes = [
            features(survey(rows), folder)
            for rows, folder in zip(options.rows, folders, strict=True)
        ]
        print("| Feature |", *(f"{rows:,} rows |" for rows in options.rows))
        print("|---|" + "--:|" * len(sizes))
        for name in filter(re.compile(options.only).search, sizes[0]):
            memory = not (options.no_memory or name.startswith("command"))
            cells = [measure(size[name][1], size[name][0](), memory) for size in sizes]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
