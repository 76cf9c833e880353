"""The graded response model, on simulated items with five answers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import cutpoints as cp
from benchmarks.agreement import Disagreement, recovers
from benchmarks.comparison import Comparison
from benchmarks.measure import Run, estimates, optional, resident_bytes, timed, timed_fit
from benchmarks.peers import r
from benchmarks.surveys import CUTS

PREDICTORS = ["x1", "x2", "x3"]


def _battery(rows: int, items: int = 20, slope: float = 0.0) -> tuple[pd.DataFrame, pd.Series]:
    """Return items q1, q2, ... with predictors and a group g, and the true loadings."""
    rng = np.random.default_rng(1)
    people = pd.DataFrame(rng.normal(size=(rows, 3)), columns=PREDICTORS)
    trait = slope * people.sum(axis=1).to_numpy() + rng.normal(size=rows)
    loadings = {f"q{k + 1}": each for k, each in enumerate(rng.uniform(1, 2.2, items))}
    answers = {
        name: 1 + np.searchsorted(1.4 * CUTS + rng.normal(0, 0.4), each * trait + noise)
        for (name, each), noise in zip(
            loadings.items(), rng.logistic(size=(items, rows)), strict=True
        )
    }
    data = pd.concat([pd.DataFrame(answers), people.assign(g=rng.integers(2, size=rows))], axis=1)
    return data, pd.Series(loadings).rename("loading[{}]".format)


def _near(ours: pd.Series, theirs: pd.Series, **limits: float) -> None:
    if not np.allclose(ours[theirs.index], theirs, **limits):
        raise Disagreement(f"the answers differ by up to {(ours - theirs).abs().max():.3g}")


def _similar_loadings(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """That peer's 21 nodes are too few for 20 items, and shrink the loadings by about a tenth."""
    _near(ours["estimate"], theirs["estimate"], rtol=0.2)


def _same_estimates(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """R's mirt stops short of the maximum, and understates a latent regression's errors."""
    _near(ours["estimate"] / ours["se"], theirs["estimate"] / ours["se"][theirs.index], atol=0.2)


def fits(quick: bool) -> Iterator[Comparison]:
    for rows in [500] if quick else [2_000, 50_000]:
        data = _battery(rows)[0].filter(like="q")
        yield Comparison(
            f"Graded response, {rows:,} × 20 items",
            "mirt (PyPI)",
            lambda data=data: timed_fit(lambda: cp.Graded("q*", data)),
            lambda data=data: timed(lambda: optional("irt", needs="mirt").graded(data)),
            _similar_loadings,
            faster=2,
        )


def regression(quick: bool) -> Iterator[Comparison]:
    rows, items = (500, 5) if quick else (2_000, 20)
    data = _battery(rows, items, slope=0.3)[0]
    right = " + ".join(PREDICTORS)
    yield Comparison(
        f"Graded response with 3 covariates, {rows:,} × {items} items",
        "mirt (R)",
        lambda: timed_fit(lambda: cp.Graded(f"q* ~ {right}", data)),
        lambda: r.fit("mirt", data, formula=f"~ {right}"),
        _same_estimates,
        faster=50,
    )


def dif(quick: bool) -> Iterator[Comparison]:
    rows, items = (500, 5) if quick else (2_000, 20)
    data = _battery(rows, items)[0]
    yield Comparison(
        f"DIF of every item, {rows:,} × {items} items",
        "mirt (R)",
        lambda: timed(lambda: cp.Graded("q*", data).fit().test_dif("g", anchors="others").tidy()),
        lambda: r.fit("mirt_dif", data),
        # The peer's statistics carry the error of two searches that stop early.
        lambda ours, theirs: _near(ours["statistic"], theirs["estimate"], atol=0.2),
        faster=20,
    )


def memory(quick: bool) -> Iterator[Comparison]:
    rows = 5_000 if quick else 50_000
    data, truth = _battery(rows, 100)

    def extra_memory() -> Run:
        cp.Graded("q1 + q2 + q3", data.head(1000)).fit()  # This loads the libraries.
        before = resident_bytes()
        answer = estimates(cp.Graded("q*", data).fit())
        return Run(resident_bytes(peak=True) - before, answer)

    yield Comparison(
        f"Peak extra memory of a graded fit, {rows:,} × 100 items",
        "the size of the data",
        extra_memory,
        lambda: Run(int(data.memory_usage().sum()), truth),
        recovers,
        at_most=4,
        unit="bytes",
    )
